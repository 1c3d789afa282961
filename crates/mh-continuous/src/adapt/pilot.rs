//! Choosing the coordinates, the metric, the step size and the length, with a pilot of many chains.
//!
//! Many chains say in a few steps what one says in hundreds, so the settings change after every
//! short window. While the chains travel to the bulk of the density, each has a step size of its
//! own. Then they share one, which is cut while any diverges.

use std::f64::consts::PI;
use std::sync::Arc;

use mh_core::{Driver, Plan, TargetError, quantile};
use mh_lanes::WIDTH;
use nalgebra::DMatrix;

use super::ensemble::{Ensemble, Outcome};
use super::hmc::{MOST_LEAPFROGS, PILOT_CUT, TunedHmc};
use super::metric::step_cost;
use super::scaling::find_scaling;
use super::step_sizes::{Rule, TARGET_RISE, rise, typical};
use crate::approx::{Fit, Mixture};
use crate::kernel::Metric;
use crate::rows::Point;
use crate::transform::{Scaling, Transformed};

/// The fewest and the most trajectories of each chain between two changes of the settings.
const SHORTEST_WINDOW: usize = 4;
const LONGEST_WINDOW: usize = 8;
const MOST_WINDOWS: usize = 60;
/// Chains are near the bulk once a window moves their log density by under this times its noise.
const NEAR: f64 = 10.0;
/// The energy's error is a sum over the coordinates, so among many it keeps steps short. Until the
/// chains are near they need not be exact, and the error is judged for each so many coordinates, as
/// in Robnik and Seljak's LAPS (arXiv 2601.16696). A divergence must still stand out.
const LENIENT_DIMENSION: f64 = 50.0;
const MOST_LENIENT: f64 = 200.0;
/// The fewest and the most directions that are examined for the metric.
const FEWEST_DIRECTIONS: usize = 24;
const MOST_DIRECTIONS: usize = 256;
/// The longest trajectory, in half periods of the widest direction. Nearer 1, a draw lands opposite
/// the last, and distances from the centre hardly mix.
const DURATION: f64 = 0.72;
/// The two-stage integrator is used if it can take steps this much longer than leapfrog's.
const TWO_STAGE_GAIN: f64 = 1.3;
/// The most arithmetic that one look for divergences takes, and what finding any does to the step.
const DIVERGENCE_WORK: f64 = 4e9;
const CUT_FACTOR: f64 = 0.65;
/// The share of trajectories that walls may block.
const BLOCKED: f64 = 0.35;
/// Where walls leave less than this share of the usual length, coordinates also move singly.
const CRAMPED: f64 = 0.25;
/// The share of a time limit after which tuning makes do with what it has.
const TIME_SHARE: f64 = 0.35;

/// Chains that tune Hamiltonian moves to a target.
pub(crate) struct Pilot<'a> {
    tuned: Tuned<'a>,
    driver: Driver,
    chains: Ensemble<'a>,
    step_sizes: Vec<f64>,
    /// For how many trajectories each chain hasn't moved.
    idle: Vec<usize>,
    /// Whether the density has several, whose gaps would look like wide directions.
    has_modes: bool,
    learns_metric: bool,
    /// How many directions are examined for the metric.
    directions: usize,
    /// The standard deviation of the widest direction that the metric leaves.
    widest: f64,
    /// The share of the usual length that walls leave room for.
    reach: f64,
    leniency: f64,
    windows: usize,
    /// The chains' median after the last window.
    log_density: f64,
}

/// What a pilot has found.
pub(crate) struct Tuned<'a> {
    pub(crate) hmc: TunedHmc,
    /// In the coordinates that the chains move in.
    pub(crate) target: Transformed<'a>,
    /// What takes those to the ones that the pilot was given, if they differ.
    pub(crate) scaling: Option<Arc<Scaling>>,
    /// How many trajectories it took, over all chains.
    pub(crate) steps: u64,
}

impl<'a> Pilot<'a> {
    /// Takes chains from `starts`, which fill whole blocks, to the bulk of the density.
    ///
    /// A `guide` gives the first metric. With `jumps`, chains also try draws from that mixture.
    pub(crate) fn new(
        target: &Transformed<'a>,
        starts: Vec<Point>,
        guide: Option<&Fit>,
        jumps: Option<&Mixture>,
        driver: &Driver,
    ) -> Result<Self, TargetError> {
        let metric = match guide {
            Some(fit) => Metric::from_factor(fit.mixture().components()[0].factor(), target.cost()),
            None => Metric::identity(target.dimension()),
        };
        let hmc = TunedHmc::new(metric, if guide.is_some() { 0.5 } else { 0.05 }, jumps);
        let has_modes = guide.is_some_and(|fit| fit.modes.len() > 1);
        let mut pilot = Self {
            driver: driver.clone(),
            chains: Ensemble::new(target, &starts, &hmc, (driver, 0))?,
            step_sizes: vec![hmc.step_size; starts.len()],
            idle: vec![0; starts.len()],
            tuned: Tuned { hmc, target: target.clone(), scaling: None, steps: 0 },
            has_modes,
            learns_metric: !has_modes && !guide.is_some_and(Fit::beats_a_pilot),
            directions: FEWEST_DIRECTIONS,
            widest: 1.0,
            reach: 1.0,
            leniency: (target.dimension() as f64 / LENIENT_DIMENSION).clamp(1.0, MOST_LENIENT),
            windows: 0,
            log_density: f64::NAN,
        };
        drop(starts);
        // Looping inside the pool saves handing each trajectory over to it.
        rayon::scope(|_| {
            if guide.is_none() {
                pilot.chains.remember()?;
                pilot.learn(&pilot.all(), false, None)?;
            }
            // The longer that the chains have wandered, the less one calm window proves.
            pilot.travel(|windows| 1 + windows / 12)
        })?;
        Ok(pilot)
    }

    /// Settles the metric, the integrator and the step size. If it `may_rescale`, it first looks
    /// for coordinates in which that goes better.
    pub(crate) fn finish(&mut self, may_rescale: bool) -> Result<(), TargetError> {
        rayon::scope(|_| {
            if may_rescale {
                self.rescale()?;
            }
            self.travel(|_| 1)?;
            self.choose_integrator()?;
            self.avoid_divergences()
        })
    }

    /// Where the chains are.
    pub(crate) fn points(&self) -> Vec<Point> {
        self.chains.points()
    }

    pub(crate) fn into_tuned(self) -> Tuned<'a> {
        self.tuned
    }

    /// Runs windows until so many in a row are calm as are `needed` after that number in all.
    fn travel(&mut self, needed: fn(usize) -> usize) -> Result<(), TargetError> {
        let mut calm_windows = 0;
        loop {
            let length = (SHORTEST_WINDOW + self.windows / 3).min(LONGEST_WINDOW);
            let is_calm = self.adapt(length)?;
            let settled_for = &mut self.tuned.hmc.settled_for;
            *settled_for = if is_calm { *settled_for + length as u64 } else { 0 };
            calm_windows = if is_calm { calm_windows + 1 } else { 0 };
            self.windows += 1;
            let is_last = self.windows >= MOST_WINDOWS || self.is_overdue();
            if is_last || calm_windows >= needed(self.windows) {
                self.become_exact();
                self.retune(MOST_LEAPFROGS);
                return Ok(());
            }
        }
    }

    /// Runs a window and learns from it. Returns whether it was calm: whether the log density and
    /// the metric stayed much as they were.
    fn adapt(&mut self, length: usize) -> Result<bool, TargetError> {
        // Long trajectories are wasted until the metric is roughly right.
        let longest = (6.0 * 1.3_f64.powi(self.windows as i32)).min(256.0);
        let (rule, memory) = match self.tuned.hmc.settled_for {
            0 => (Rule::Own, length / 2),
            _ => (Rule::Shared, length + length / 2),
        };
        let outcomes = self.run(length, rule, longest, memory * usize::from(self.learns_metric))?;
        let logs = self.chains.log_densities();
        let median = quantile(logs.iter().copied(), 0.5);
        let spread = quantile(logs.iter().map(|log| (log - median).abs()), 0.5);
        let noise = 1.0 + 0.5 * spread.min(self.tuned.target.dimension() as f64);
        let change = (median - std::mem::replace(&mut self.log_density, median)) / noise;
        if change < NEAR {
            self.become_exact();
        }
        // A chain is lost if it is stuck, or far below the rest with no other mode to explain it.
        let depth = if self.has_modes { f64::INFINITY } else { 30.0 + 20.0 * noise };
        let is_lost =
            |&chain: &usize| self.idle[chain] >= LONGEST_WINDOW || logs[chain] < median - depth;
        let (lost, sound): (Vec<usize>, Vec<usize>) = self.all().into_iter().partition(is_lost);
        let mut is_calm =
            change.abs() < 1.0 && !rule.is_timid(&outcomes) && lost.len() <= logs.len() / 10;
        if sound.len() < WIDTH / 2 || self.has_modes || self.driver.stopped().is_some() {
            return Ok(is_calm);
        }
        if self.learns_metric {
            // Far from the bulk, the curvature says little of the directions that will matter.
            let is_near = change.abs() < NEAR || self.windows >= 3;
            let leapfrogs = self.tuned.hmc.leapfrogs() * length as f64;
            is_calm &= self.learn(&sound, is_calm, is_near.then_some(leapfrogs))?;
        }
        for (&chain, &donor) in lost.iter().zip(sound.iter().cycle()) {
            self.chains.restart(chain, donor);
            (self.step_sizes[chain], self.idle[chain]) = (self.step_sizes[donor], 0);
        }
        Ok(is_calm)
    }

    /// Learns the metric and the length from the `sound` chains, and returns whether they are much
    /// as they were. Directions are looked for if the window's `leapfrogs` are given, with about as
    /// much work as those took.
    fn learn(
        &mut self,
        sound: &[usize],
        is_calm: bool,
        leapfrogs: Option<f64>,
    ) -> Result<bool, TargetError> {
        let (dimension, cost) = (self.tuned.target.dimension(), self.tuned.target.cost());
        let (sample, old) = (self.chains.sample(sound), &self.tuned.hmc.metric);
        let boldness = if is_calm { 2.0 } else { 100.0 };
        let scales = sample.scales(&old.scales, boldness);
        let changes = scales.component_div(&old.scales);
        let change = changes.max().max(1.0 / changes.min());
        // Measured by the old metric, this shows whether the chains are still spreading.
        let growth = sample.widest(old) / self.widest;
        let metric = if let Some(leapfrogs) = leapfrogs {
            let work = leapfrogs * sound.len() as f64 * step_cost(cost, dimension, old.rank());
            // Two eigendecompositions, in scalar code, and keeping the basis orthogonal.
            let affordable = (work / 200.0).cbrt().min((work / (100 * dimension) as f64).sqrt());
            let wanted = (affordable.min(leapfrogs / 2.0) as usize).min(MOST_DIRECTIONS);
            self.directions = self.directions.max(wanted);
            let count = self.directions.min(sample.len() / 2);
            let basis = match 2 * dimension <= 3 * count {
                true => DMatrix::identity(dimension, dimension),
                false => self.chains.extreme_directions(&scales, sound, count)?,
            };
            sample.metric(scales, &basis, boldness, cost)
        } else {
            Metric::diagonal(scales)
        };
        if change > 10.0 {
            // The old step sizes made up for the old metric.
            self.step_sizes.iter_mut().for_each(|size| *size = size.clamp(0.1, 0.5));
        }
        let widest = sample.widest(&metric);
        self.widest = if widest > 1.0 { widest.min(MOST_LEAPFROGS) } else { 1.0 };
        self.tuned.hmc.metric = Arc::new(metric);
        Ok(change < 2.0 && growth < 1.4)
    }

    fn become_exact(&mut self) {
        // The mean error grows as the fourth power of the step.
        let factor = std::mem::replace(&mut self.leniency, 1.0).powf(-0.25);
        self.step_sizes.iter_mut().for_each(|size| *size *= factor);
    }

    /// Moves the chains to coordinates whose widths don't follow any scale, if some do.
    fn rescale(&mut self) -> Result<(), TargetError> {
        // A fit's draws and its metric belong to the coordinates as they are.
        let is_free = self.learns_metric && self.tuned.hmc.jumps.is_none();
        if !is_free || !self.tuned.target.hints().has_gradient || self.is_overdue() {
            return Ok(());
        }
        let moments = self.chains.sample(&self.all()).into_moments();
        let Tuned { hmc, target, scaling, .. } = &mut self.tuned;
        *scaling = find_scaling(&mut self.chains, moments, &hmc.metric)?.map(Arc::new);
        let Some(scaling) = scaling else { return Ok(()) };
        *target = target.through(scaling.clone());
        let points = scaling.unconstrain_all(std::mem::take(&mut self.chains).points());
        self.chains = Ensemble::new(target, &points, hmc, (&self.driver, points.len() as u64))?;
        Ok(())
    }

    /// Gives the chains one step size, and takes the two-stage integrator if it does better.
    fn choose_integrator(&mut self) -> Result<(), TargetError> {
        self.settle(SHORTEST_WINDOW, Rule::Shared)?;
        let leapfrog = typical(&self.step_sizes);
        self.step_sizes.fill(TWO_STAGE_GAIN * leapfrog);
        self.tuned.hmc.is_two_stage = true;
        if rise(&self.settle(2, Rule::Fixed)?) < TARGET_RISE {
            self.settle(SHORTEST_WINDOW, Rule::Shared)?;
        } else {
            self.step_sizes.fill(leapfrog);
            self.tuned.hmc.is_two_stage = false;
        }
        Ok(())
    }

    /// Cuts the step size while the chains diverge.
    fn avoid_divergences(&mut self) -> Result<(), TargetError> {
        // Where the density is flat every step is accepted, so only the room to move limits it.
        let step_size = typical(&self.step_sizes).min(self.widest * self.reach * PI / 2.0);
        // A more precise run can afford fewer divergences, and a longer look for them.
        let cost = self.tuned.hmc.cost(self.tuned.target.cost());
        let ess = self.driver.plan().ess_target_at(cost).unwrap_or(100.0 * Plan::DEFAULT_ESS);
        let trajectories = (16.0 * ess.sqrt()).min(DIVERGENCE_WORK / cost) as usize;
        let length = (trajectories / self.step_sizes.len()).max(SHORTEST_WINDOW);
        loop {
            self.step_sizes.fill(step_size * self.tuned.hmc.cut);
            self.retune(MOST_LEAPFROGS);
            if self.tuned.hmc.cut < PILOT_CUT
                || self.is_overdue()
                || !self.settle(length, Rule::Fixed)?.iter().any(|outcome| outcome.has_diverged)
            {
                return Ok(());
            }
            self.tuned.hmc.cut *= CUT_FACTOR;
        }
    }

    /// Runs whole trajectories in the bulk, which count as warm-up.
    fn settle(&mut self, length: usize, rule: Rule) -> Result<Vec<Outcome>, TargetError> {
        self.tuned.hmc.settled_for += length as u64;
        self.run(length, rule, MOST_LEAPFROGS, 0)
    }

    /// Runs every chain for `length` trajectories, of which the last `memory` are remembered.
    fn run(
        &mut self,
        length: usize,
        rule: Rule,
        most_leapfrogs: f64,
        memory: usize,
    ) -> Result<Vec<Outcome>, TargetError> {
        let mut all: Vec<Outcome> = Vec::new();
        for turn in 0..length {
            if self.driver.stopped().is_some() {
                break;
            }
            self.retune(most_leapfrogs);
            if rule == Rule::Shared {
                self.step_sizes.fill(self.tuned.hmc.step_size);
            }
            let outcomes = self.chains.step(&self.step_sizes, memory)?;
            rule.adapt(&mut self.step_sizes, &outcomes, turn);
            for (idle, outcome) in self.idle.iter_mut().zip(&outcomes) {
                *idle = if outcome.has_moved { 0 } else { *idle + 1 };
            }
            all.extend(outcomes);
        }
        let blocked =
            all.iter().filter(|it| it.was_blocked).count() as f64 / all.len().max(1) as f64;
        self.reach = (self.reach * (BLOCKED / blocked).clamp(0.5, 1.5)).clamp(1e-3, 1.0);
        self.tuned.steps += all.len() as u64;
        self.driver.report("tuning", None);
        Ok(all)
    }

    /// Brings the settings up to date with the step sizes and the room to move.
    fn retune(&mut self, most_leapfrogs: f64) {
        let Tuned { hmc, target, .. } = &mut self.tuned;
        hmc.step_size = typical(&self.step_sizes);
        hmc.longest =
            (DURATION * PI * self.widest * self.reach / hmc.step_size).min(most_leapfrogs);
        // The less room there is, the more of the coordinates are likely to be against a wall.
        let single_steps = target.dimension().min((4.0 / self.reach) as usize);
        hmc.single_steps = if self.reach < CRAMPED { single_steps } else { 0 };
        self.chains.tune(hmc, self.leniency);
    }

    fn all(&self) -> Vec<usize> {
        (0..self.step_sizes.len()).collect()
    }

    fn is_overdue(&self) -> bool {
        self.driver.spent() > TIME_SHARE || self.driver.stopped().is_some()
    }
}
