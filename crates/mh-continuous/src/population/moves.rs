//! Real particles: Hamiltonian moves within a mode, and jumps between modes.

use std::sync::Arc;

use mh_core::population::{Level, Moved, Moves, Population};
use mh_core::rand::{RngExt, SeedableRng};
use mh_core::{
    Batch, Choices, Driver, Generator, Observe, Observer, Quantity, Streams, Target, TargetError,
    quantile,
};
use mh_lanes::{Lanes, WIDTH};
use nalgebra::DVector;

use super::jumps::{Differences, Redraw};
use super::path::{AtLevel, Base, Cloud, Ends};
use crate::error::Error;
use crate::kernel::{Hmc, Kernel, Metric, State, StepInfo};
use crate::rows::{Point, pack};
use crate::start::off_the_bound;
use crate::transform::{Bounds, Transformed};

/// A level's kernel is made from this many of the pilot's particles.
const STUDIED: usize = 8 * WIDTH;
/// Up to this many coordinates, jumps alone mix faster than trajectories for their cost.
const MOST_WITHOUT_GRADIENTS: usize = 3;
/// Past this many, hardly any jump is accepted.
const MOST_JUMPED: usize = 32;
/// Above a floor, each kind of step is tried this many times. The best is then taken until scores
/// keep this rank correlation with their start, within these limits.
const TRIAL_STEPS: usize = 4;
const MIXED: f64 = 0.15;
const STEPS_ABOVE_A_FLOOR: (f64, f64) = (2.0, 24.0);

/// [`Moves`] for a population on real variables.
///
/// ```
/// use mh_continuous::{Closure, Driver, Particles, Plan};
/// use mh_core::population::{Path, Smc};
///
/// // Two peaks, far apart, each of mass √π.
/// let peaks = Closure::new(1, |x| -(x[0].abs() - 300.0).powi(2));
/// let driver = Driver::start(&Plan::default());
/// let particles = Particles::from_cloud(peaks, 100.0, &driver)?;
/// let smc = Smc::new(&particles, Path::Tempered(1.0), &driver);
/// let mass = smc.measure(&smc.pilot()?, None, |_| 0.0)?.mass();
/// assert!((mass.log - (4.0 * std::f64::consts::PI).sqrt().ln()).abs() < 4.0 * mass.relative_se);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Particles<'a> {
    ends: Ends<'a>,
    /// The coordinates that are redrawn.
    focus: Vec<usize>,
    /// Redraws that serve at every level, from points that the caller knows of.
    landmarks: Vec<Redraw>,
    /// The kernel of the base, if particles begin at draws that they share.
    first: Option<Tuning<'a>>,
    driver: Driver,
}

/// The kernel of one level of [`Particles`].
pub struct Tuning<'a> {
    target: Transformed<'a>,
    /// The metric and the step size, if there are Hamiltonian moves.
    hmc: Option<(Arc<Metric>, f64)>,
    /// Their acceptance in a trial, if there was one.
    tried: Option<f64>,
    differences: Differences,
    redraws: Vec<Redraw>,
    /// How many steps of each kind make a round.
    round: Vec<(Step, usize)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Redraw,
    Landmarks,
    Differences,
    Trajectory,
}

impl<'a> Particles<'a> {
    /// For [`Path::Tempered`](mh_core::population::Path::Tempered): from a wide cloud of mass 1,
    /// which covers values up to about `reach` in size, to the target.
    ///
    /// # Errors
    /// If the target has no variables, or any that aren't real.
    pub fn from_cloud(
        target: impl Target + 'a,
        reach: f64,
        driver: &Driver,
    ) -> Result<Self, Error> {
        Ok(Self::in_cloud(unconstrained(Arc::new(target))?, reach, driver))
    }

    pub(super) fn in_cloud(target: Transformed<'a>, reach: f64, driver: &Driver) -> Self {
        let base = Base::Cloud(Arc::new(Cloud::new(target.bounds(), reach)));
        Self::new(Ends { target, base }, driver)
    }

    /// For [`Path::Above`](mh_core::population::Path::Above): from `draws` of the target, to where
    /// the one quantity of `margin` is high.
    ///
    /// # Errors
    /// Likewise, or if the target fails or there are no draws.
    pub fn from_draws(
        target: impl Target + 'a,
        draws: &[Vec<f64>],
        margin: impl Observe + 'a,
        driver: &Driver,
    ) -> Result<Self, Error> {
        let target = unconstrained(Arc::new(target))?;
        let draws: Arc<[Point]> = on_the_line(&target, draws).into();
        let spacing = draws.len().div_ceil(STUDIED).max(1);
        let studied: Vec<Point> = draws.iter().step_by(spacing).cloned().collect();
        if studied.is_empty() {
            return Err(Error::Stopped);
        }
        let base = Base::Target { draws, margin: Arc::new(margin) };
        let mut particles = Self::new(Ends { target, base }, driver);
        particles.first = Some(particles.tuned(Level::BASE, &studied, None)?);
        Ok(particles)
    }

    /// Spends the jumps in single coordinates on these, where the modes are thought to differ.
    #[must_use]
    pub fn focus(self, coordinates: impl IntoIterator<Item = usize>) -> Self {
        let dimension = self.dimension();
        Self { focus: coordinates.into_iter().filter(|&at| at < dimension).collect(), ..self }
    }

    /// Also redraws the coordinates in [`focus`](Self::focus) from the values of these points. A
    /// spike that gains its mass only late on the path is then found at once.
    #[must_use]
    pub fn landmarks(self, points: &[Vec<f64>]) -> Self {
        let points = on_the_line(&self.ends.target, points);
        let landmarks = self.focus.iter().filter_map(|&at| Redraw::new(at, &points)).collect();
        Self { landmarks, ..self }
    }

    /// Some of a population's particles, on the variables' own scale.
    pub fn points(&self, population: &Population, count: usize) -> Vec<Vec<f64>> {
        population.points(count).iter().map(|point| self.ends.target.point(point)).collect()
    }

    /// Quantities of the target's points, as quantities of the particles.
    pub fn observing<O: Observe + 'a>(&self, observed: O) -> impl Observe + use<'a, O> {
        Constrained { target: self.ends.target.clone(), observed }
    }

    fn new(ends: Ends<'a>, driver: &Driver) -> Self {
        Self {
            focus: (0..ends.target.dimension()).collect(),
            ends,
            landmarks: Vec::new(),
            first: None,
            driver: driver.clone(),
        }
    }

    fn at(&self, level: Level) -> AtLevel<'a> {
        AtLevel { ends: self.ends.clone(), level }
    }

    fn tuned(
        &self,
        level: Level,
        points: &[Point],
        last: Option<(&Tuning<'a>, f64)>,
    ) -> Result<Tuning<'a>, TargetError> {
        let (dimension, has_gradient) = (self.dimension(), self.ends.target.hints().has_gradient);
        let mut hmc = None;
        if dimension > MOST_WITHOUT_GRADIENTS && has_gradient {
            // Beside a wall, longer steps that fail more often get further.
            let wanted = if level.floor.is_finite() { 0.45 } else { 0.7 };
            let adapted = last.and_then(|(last, acceptance)| {
                Some(
                    last.hmc.as_ref()?.1
                        * (1.5 * (last.tried.unwrap_or(acceptance) - wanted)).exp(),
                )
            });
            let step_size = adapted.unwrap_or((dimension as f64).powf(-0.25));
            hmc = Some((Arc::new(self.metric(level, points)?), step_size));
        }
        let is_jumped = |count: usize| count <= MOST_JUMPED || !has_gradient;
        let redrawn = self.focus.iter().filter(|_| is_jumped(self.focus.len()));
        let redraws = Vec::from_iter(redrawn.filter_map(|&at| Redraw::new(at, points)));
        let round = [
            (!redraws.is_empty()).then_some((Step::Redraw, redraws.len().clamp(3, 8))),
            (1..=MOST_JUMPED).contains(&self.landmarks.len()).then_some((Step::Landmarks, 1)),
            is_jumped(dimension).then_some((Step::Differences, 3)),
            hmc.is_some().then_some((Step::Trajectory, 3)),
        ];
        let mut tuning = Tuning {
            target: Transformed::unconstrained(Arc::new(self.at(level)), &Bounds::none(dimension)),
            hmc,
            tried: None,
            differences: Differences::new(points),
            redraws,
            round: round.into_iter().flatten().collect(),
        };
        if level.floor.is_finite() {
            self.keep_the_best_step(level, &mut tuning, points)?;
        }
        Ok(tuning)
    }

    /// On the way to an event only the margin needs to mix, and hundreds of populations will follow.
    /// So a trial finds the kind of step that moves it furthest (Fearnhead and Taylor, 2013).
    fn keep_the_best_step(
        &self,
        level: Level,
        tuning: &mut Tuning<'a>,
        points: &[Point],
    ) -> Result<(), TargetError> {
        let blocks: Vec<Vec<Lanes>> = points.chunks(WIDTH).map(pack).collect();
        let before = blocks.iter().map(|block| self.scores(block));
        let before: Vec<Lanes> = before.collect::<Result<_, _>>()?;
        let mut sorted = Lanes::flatten(&before).to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let rank = |score| sorted.partition_point(|&it| it < score) as f64 / sorted.len() as f64;
        let mut generator = Streams::Incidental.get(self.driver.plan().seed, 1);
        let mut correlations = Vec::new();
        for (step, _) in std::mem::take(&mut tuning.round) {
            tuning.round = vec![(step, TRIAL_STEPS)];
            let (mut squares, mut acceptance) = (0.0, 0.0);
            for (block, before) in blocks.iter().zip(&before) {
                let moved = self.advance(level, tuning, &mut block.clone(), &mut generator)?;
                let gaps = moved.scores.map(rank) - before.map(rank);
                squares += gaps.iter().map(|gap| gap * gap).sum::<f64>() / sorted.len() as f64;
                acceptance += moved.acceptance / blocks.len() as f64;
            }
            tuning.tried = (step == Step::Trajectory).then_some(acceptance).or(tuning.tried);
            // Spearman's formula.
            correlations.push((step, (1.0 - 6.0 * squares).clamp(0.01, 0.99)));
        }
        let (fewest, most) = STEPS_ABOVE_A_FLOOR;
        let needed = |(step, correlation): (Step, f64)| {
            (step, (TRIAL_STEPS as f64 * MIXED.log(correlation)).clamp(fewest, most) as usize)
        };
        correlations.sort_by(|a, b| a.1.total_cmp(&b.1));
        tuning.round = correlations.first().copied().map(needed).into_iter().collect();
        // Redraws lead only to where the pilot is. A follower may have kept a region that it lost.
        if let ([(Step::Redraw, count)], Some(&(local, _))) =
            (&tuning.round[..], correlations.get(1))
        {
            tuning.round.push((local, *count));
        }
        Ok(())
    }

    fn scores(&self, block: &[Lanes]) -> Result<Lanes, TargetError> {
        self.at(Level::BASE).scorer().score(Batch::full(block), &mut [Lanes::ZERO])
    }

    /// The particles' spread is that between modes, so a scale is taken from their gradients where
    /// that is less. For a normal density, both give the standard deviation.
    fn metric(&self, level: Level, points: &[Point]) -> Result<Metric, TargetError> {
        const NORMAL_QUARTILE: f64 = 0.6745;
        let block = pack(&Vec::from_iter(points.iter().step_by(points.len().div_ceil(WIDTH))));
        let mut rows = vec![Lanes::ZERO; 1 + block.len()];
        self.at(level).scorer().score(Batch::full(&block), &mut rows)?;
        let scale = |coordinate: usize, _| {
            let values = || points.iter().map(|point| point[coordinate]);
            let spread = (quantile(values(), 0.75) - quantile(values(), 0.25)) / 2.0;
            let slope = quantile(rows[1 + coordinate].iter().map(|slope| slope.abs()), 0.5);
            let scales = [spread / NORMAL_QUARTILE, NORMAL_QUARTILE / slope];
            // A median of 32 slopes is noisy, so it is heeded only where it says far less.
            let scales = [scales[0], 2.0 * scales[1]].into_iter().filter(|it| it.is_normal());
            scales.reduce(f64::min).unwrap_or(1.0)
        };
        Ok(Metric::diagonal(DVector::from_fn(block.len(), scale)))
    }
}

impl<'a> Moves for Particles<'a> {
    type Tuning = Tuning<'a>;

    fn dimension(&self) -> usize {
        self.ends.target.dimension()
    }

    fn begin(&self, block: &mut [Lanes], generator: &mut Generator) -> Result<Lanes, TargetError> {
        match &self.ends.base {
            Base::Cloud(cloud) => cloud.draw(block, &mut in_lanes(generator)),
            Base::Target { draws, .. } => {
                let picks: [_; WIDTH] =
                    std::array::from_fn(|_| &draws[generator.one_of(draws.len())]);
                block.copy_from_slice(&pack(&picks));
            }
        }
        match &self.first {
            // Populations share the draws, so they must forget which they began at.
            Some(first) => Ok(self.advance(Level::BASE, first, block, generator)?.scores),
            None => self.scores(block),
        }
    }

    fn tune(
        &self,
        level: Level,
        population: &Population,
        last: Option<(&Tuning<'a>, f64)>,
    ) -> Result<Tuning<'a>, TargetError> {
        self.tuned(level, &population.points(STUDIED), last)
    }

    fn advance(
        &self,
        level: Level,
        tuning: &Tuning<'a>,
        block: &mut [Lanes],
        generator: &mut Generator,
    ) -> Result<Moved, TargetError> {
        let lanes = in_lanes(generator);
        let mut chains =
            State::of_rows(&tuning.target, block.to_vec(), WIDTH, &self.driver, lanes)?;
        let (mut jumped, mut flown) = (StepInfo::default(), StepInfo::default());
        let Tuning { redraws, differences, .. } = tuning;
        for &(step, count) in &tuning.round {
            let mut hmc =
                tuning.hmc.as_ref().filter(|_| step == Step::Trajectory).map(|(metric, size)| {
                    // A wall would end a longer trajectory before it was of any use.
                    let longest = if level.floor.is_finite() { 1.0 } else { 6.0 };
                    let sizes = Lanes::from_fn(|_| size * generator.random_range(0.5..1.5));
                    Hmc::with_metric(Arc::clone(metric), sizes, longest)
                });
            for _ in 0..count {
                match (step, &mut hmc) {
                    (_, Some(hmc)) => flown += hmc.step(&mut chains)?,
                    (Step::Redraw, _) => {
                        jumped += redraws[generator.one_of(redraws.len())].step(&mut chains)?;
                    }
                    (Step::Landmarks, _) => {
                        for redraw in &self.landmarks {
                            jumped += redraw.step(&mut chains)?;
                        }
                    }
                    _ => jumped += differences.step(&mut chains)?,
                }
            }
        }
        block.copy_from_slice(chains.points());
        Ok(Moved {
            scores: self.scores(block)?,
            acceptance: if flown.proposals > 0 { flown } else { jumped }.acceptance(),
            evaluations: 2 + (jumped.evaluations + flown.evaluations) / WIDTH as u64,
        })
    }
}

pub(super) fn unconstrained<'a>(target: Arc<dyn Target + 'a>) -> Result<Transformed<'a>, Error> {
    let bounds = Bounds::of(&*target)?;
    bounds.check(target.dimension())?;
    Ok(Transformed::unconstrained(target, &bounds))
}

fn on_the_line(target: &Transformed<'_>, points: &[Point]) -> Vec<Point> {
    let transform = target.bounds().transform();
    let free =
        |point: &Point| transform.unconstrain(point).into_iter().map(off_the_bound).collect();
    points.iter().map(free).collect()
}

fn in_lanes(generator: &mut Generator) -> mh_lanes::Generator {
    mh_lanes::Generator::new(|_| Generator::from_rng(generator))
}

struct Constrained<'a, O> {
    target: Transformed<'a>,
    observed: O,
}

impl<O: Observe> Observe for Constrained<'_, O> {
    fn quantities(&self) -> &[Quantity] {
        self.observed.quantities()
    }

    fn observer<'a>(&self) -> Observer<'a>
    where
        Self: 'a,
    {
        let (mut constrainer, mut observer) = (self.target.constrainer(), self.observed.observer());
        Box::new(move |points, rows| {
            observer(Batch::new(constrainer.values(points.rows()), points.len()), rows);
        })
    }
}
