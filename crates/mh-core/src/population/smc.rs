//! Carrying a population along a path: first a pilot, and then those that follow it.

use mh_lanes::{Lanes, WIDTH};
use rand::{RngExt, SeedableRng};

use super::moves::{Halt, Moves};
use super::particles::Population;
use super::path::{Level, Path};
use super::replicates::{Replicate, Replicates};
use crate::parallel;
use crate::run::Driver;
use crate::stats::quantile;
use crate::streams::{Generator, Streams};
use crate::target::{Batch, Observe};

/// A pilot moves its particles until their scores keep less than this correlation with those that
/// they were resampled at.
const MIXED: f64 = 0.4;
/// At this `beta`, a mode that is 15 nats lighter than the heaviest still holds a particle in 200.
const WARM: f64 = 0.35;
/// A path that takes more levels than this leads nowhere, as when the last target has no total.
const MOST_LEVELS: usize = 2000;
/// Populations are added this many at a time, or a multiple.
pub(super) const BATCH: usize = 32;
/// The first populations keep some draws: at most this many each, and this many numbers in all.
const KEPT: (usize, usize) = (256, 10_000_000);
pub(super) const KEEPERS: usize = 4 * BATCH;

/// Sequential Monte Carlo along one path. The [module](super) has an example.
#[derive(Debug)]
pub struct Smc<'a, M> {
    pub(super) moves: &'a M,
    path: Path,
    pub(super) driver: &'a Driver,
    /// How many particles a population has; by default 1,024.
    pub size: usize,
    /// The most rounds of moves at one level; by default 16.
    pub most_rounds: usize,
    /// A pilot stops short once it has evaluated this many particles.
    pub most_evaluations: u64,
    /// A pilot stops short once the log of its mass is below this.
    pub least_log_mass: f64,
    /// With the plan's seed, this decides the random numbers. Give each path of a run its own.
    pub stream: u16,
}

/// A population that chose its own way, and the levels and kernels that it chose.
#[derive(Debug)]
pub struct Pilot<T> {
    /// Where its particles ended.
    pub population: Population,
    /// Where they were while a tempered path was still warm, and light modes still held some.
    pub warm: Option<Population>,
    /// The log of its last level's mass, slightly biased.
    pub log_mass: f64,
    /// Whether that level is the end of the path.
    pub has_arrived: bool,
    /// How many times a particle was evaluated.
    pub evaluations: u64,
    stages: Vec<Stage<T>>,
}

#[derive(Debug)]
struct Stage<T> {
    level: Level,
    tuning: T,
    rounds: usize,
    acceptance: f64,
}

/// A population under way.
struct Journey {
    population: Population,
    level: Level,
    log_mass: f64,
    evaluations: u64,
    generator: Generator,
}

impl<M> Clone for Smc<'_, M> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

impl<'a, M: Moves> Smc<'a, M> {
    /// Populations that go along `path` by `moves`, on the driver's seed and clock.
    pub fn new(moves: &'a M, path: Path, driver: &'a Driver) -> Self {
        let (most_evaluations, least_log_mass) = (u64::MAX, f64::NEG_INFINITY);
        let (size, most_rounds) = (1024, 16);
        Self { moves, path, driver, size, most_rounds, most_evaluations, least_log_mass, stream: 0 }
    }

    /// Takes one population along the path, in steps that it chooses as it goes.
    ///
    /// # Errors
    /// If the driver stops, or the target fails.
    pub fn pilot(&self) -> Result<Pilot<M::Tuning>, Halt> {
        let mut journey = self.begin(0)?;
        let (mut stages, mut warm): (Vec<Stage<M::Tuning>>, _) = (Vec::new(), None);
        while journey.level != self.path.end()
            && stages.len() < MOST_LEVELS
            && journey.evaluations < self.most_evaluations
            && journey.log_mass > self.least_log_mass
            && let Some(level) = self.path.next(journey.level, journey.population.scores())
            && journey.reweight(level)
        {
            self.driver.report("exploring", None);
            let last = stages.last().map(|stage| (&stage.tuning, stage.acceptance));
            let tuning = self.moves.tune(level, &journey.population, last)?;
            let mut stage = Stage { level, tuning, rounds: 0, acceptance: 0.0 };
            let before = journey.population.scores().to_vec();
            while stage.rounds == 0
                || (stage.rounds < self.most_rounds
                    && correlation(&before, journey.population.scores()) > MIXED)
            {
                stage.acceptance = self.advance(&mut journey, &stage.tuning)?;
                stage.rounds += 1;
            }
            stages.push(stage);
            if level.beta > 0.0 && level.beta <= WARM {
                warm = Some(journey.population.clone());
            }
        }
        let Journey { population, level, log_mass, evaluations, .. } = journey;
        let has_arrived = level == self.path.end() && log_mass.is_finite();
        Ok(Pilot { population, warm, log_mass, has_arrived, evaluations, stages })
    }

    /// Sends populations after the pilot, and averages what is `observed` where they end.
    ///
    /// `shortfall` says how many times more of them are needed, so 1 or less means precise enough.
    /// If the driver stops first, the result is of those that had arrived.
    ///
    /// # Errors
    /// If none had, or the target fails.
    pub fn measure(
        &self,
        pilot: &Pilot<M::Tuning>,
        observed: Option<&dyn Observe>,
        shortfall: impl Fn(&Replicates) -> f64,
    ) -> Result<Replicates, Halt> {
        let acceptances = pilot.stages.iter().map(|stage| stage.acceptance);
        let acceptance = acceptances.sum::<f64>() / pilot.stages.len() as f64;
        let mut all =
            Replicates { evaluations: pilot.evaluations, acceptance, ..Replicates::default() };
        let mut wanted = BATCH;
        loop {
            let follow = |number| self.follow(pilot, number, observed);
            let ends = parallel::map(all.each.len()..wanted, follow);
            // Those after one that was stopped are dropped too, so that the numbers have no gap.
            for end in ends {
                match end {
                    Ok((replicate, evaluations)) => {
                        all.each.push(replicate);
                        all.evaluations += evaluations;
                    }
                    Err(Halt::Stopped(_)) => break,
                    Err(failure) => return Err(failure),
                }
            }
            if let Some(stopped) = self.driver.stopped() {
                return if all.each.is_empty() { Err(Halt::Stopped(stopped)) } else { Ok(all) };
            }
            let needed = shortfall(&all);
            if needed.is_nan() || needed <= 1.0 {
                return Ok(all);
            }
            self.driver.report("sampling", Some(1.0 / needed));
            // Stopping at the first small error bar would favour those that are too small.
            wanted = (wanted as f64 * (1.3 * needed).clamp(1.5, 4.0)) as usize;
        }
    }

    /// The end of one population, and how many evaluations it took.
    fn follow(
        &self,
        pilot: &Pilot<M::Tuning>,
        number: usize,
        observed: Option<&dyn Observe>,
    ) -> Result<(Replicate, u64), Halt> {
        let mut journey = self.begin(1 + number as u64)?;
        for stage in &pilot.stages {
            if !journey.reweight(stage.level) {
                break;
            }
            for _ in 0..stage.rounds {
                self.advance(&mut journey, &stage.tuning)?;
            }
        }
        let columns = observed.map_or(Vec::new(), |it| columns(&journey.population, it));
        let kept = (KEPT.1 / KEEPERS / columns.len().max(1)).clamp(4, KEPT.0);
        let spacing = journey.population.scores().len().div_ceil(kept);
        let keep = |column: &Vec<f64>| column.iter().copied().step_by(spacing).collect();
        let replicate = Replicate {
            log_mass: journey.log_mass,
            moments: columns.iter().map(|column| moments(column)).collect(),
            draws: columns.iter().filter(|_| number < KEEPERS).map(keep).collect(),
        };
        Ok((replicate, journey.evaluations))
    }

    fn begin(&self, number: u64) -> Result<Journey, Halt> {
        let index = (u64::from(self.stream) << 24) + number;
        let mut journey = Journey {
            population: Population::new(self.moves.dimension(), self.size),
            level: Level::BASE,
            log_mass: 0.0,
            evaluations: 0,
            generator: Streams::Populations.get(self.driver.plan().seed, index),
        };
        self.each_block(&mut journey, |block, generator| {
            Ok((self.moves.begin(block, generator)?, 0.0, 1))
        })?;
        Ok(journey)
    }

    /// Takes a round of moves, and returns their acceptance.
    fn advance(&self, journey: &mut Journey, tuning: &M::Tuning) -> Result<f64, Halt> {
        let level = journey.level;
        self.each_block(journey, |block, generator| {
            let moved = self.moves.advance(level, tuning, block, generator)?;
            Ok((moved.scores, moved.acceptance, moved.evaluations))
        })
    }

    /// Does `work`, which gives scores, an acceptance and a count of evaluations, on every block.
    fn each_block(
        &self,
        journey: &mut Journey,
        work: impl Fn(&mut [Lanes], &mut Generator) -> Result<(Lanes, f64, u64), Halt> + Sync,
    ) -> Result<f64, Halt> {
        let Population { dimension, rows, scores } = &mut journey.population;
        let fork = |_| Generator::from_rng(&mut journey.generator);
        let generators: Vec<Generator> = (0..scores.len()).map(fork).collect();
        let blocks = rows.chunks_mut(*dimension).zip(generators);
        let done = parallel::map(blocks, |(block, mut generator)| match self.driver.stopped() {
            Some(stopped) => Err(Halt::Stopped(stopped)),
            None => work(block, &mut generator),
        });
        let done: Vec<_> = done.into_iter().collect::<Result<_, Halt>>()?;
        *scores = done.iter().map(|it| it.0).collect();
        journey.evaluations += done.iter().map(|it| it.2 * WIDTH as u64).sum::<u64>();
        Ok(done.iter().map(|it| it.1).sum::<f64>() / done.len() as f64)
    }
}

impl Journey {
    /// Takes the particles to another level. Returns false if none has any weight there.
    fn reweight(&mut self, next: Level) -> bool {
        let (weights, log_mean) = self.level.weights(next, self.population.scores());
        (self.level, self.log_mass) = (next, self.log_mass + log_mean);
        if log_mean.is_finite() {
            self.population.resample(&weights, self.generator.random());
        }
        log_mean.is_finite()
    }
}

/// Each quantity's value at every particle.
fn columns(population: &Population, observed: &dyn Observe) -> Vec<Vec<f64>> {
    let count = observed.quantities().len();
    let (mut observer, mut rows) = (observed.observer(), vec![Lanes::ZERO; count]);
    let mut columns = vec![Vec::new(); count];
    for block in population.blocks() {
        observer(Batch::full(block), &mut rows);
        columns.iter_mut().zip(&rows).for_each(|(column, row)| column.extend(row.0));
    }
    columns
}

/// The mean and the variance.
fn moments(values: &[f64]) -> (f64, f64) {
    let count = values.len() as f64;
    let mean = values[0] + values.iter().map(|value| value - values[0]).sum::<f64>() / count;
    (mean, values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count)
}

/// The correlation of two lists, with their far values drawn in. It is NaN if either is constant.
fn correlation(one: &[f64], other: &[f64]) -> f64 {
    let [one, other] = [one, other].map(|values| {
        let [low, high] = [0.05, 0.95].map(|share| quantile(values.iter().copied(), share));
        Vec::from_iter(values.iter().map(|value| value.max(low).min(high)))
    });
    let [(mean, variance), (other_mean, other_variance)] = [moments(&one), moments(&other)];
    let products = one.iter().zip(&other).map(|(a, b)| (a - mean) * (b - other_mean));
    products.sum::<f64>() / one.len() as f64 / (variance.sqrt() * other_variance.sqrt())
}
