//! Choosing the metric, the step size and the length, with a pilot of many chains.
//!
//! Many chains say in a few steps what one says in hundreds, so the settings change after every
//! short window. While the chains travel to the bulk of the density, each has a step size of its
//! own, nudged by each trajectory as in Robbins and Monro's method. Then they share one, which is
//! cut while any diverges.

use std::f64::consts::PI;
use std::sync::Arc;

use mh_core::{Driver, Plan, TargetError, quantile};
use mh_lanes::WIDTH;
use nalgebra::DMatrix;

use super::ensemble::{Ensemble, Outcome};
use super::hmc::{MOST_LEAPFROGS, PILOT_CUT, TunedHmc};
use super::metric::step_cost;
use crate::approx::{Fit, Mixture};
use crate::kernel::Metric;
use crate::rows::Point;
use crate::transform::Transformed;

/// The chance of acceptance that step sizes aim for.
const TARGET_ACCEPTANCE: f64 = 0.82;
/// The mean rise in energy that a shared step aims for, with falls counted as 0. For a normal target
/// that comes to about the same. But a trajectory that fails outright counts for `FAILURE`, so a
/// stiff region, where chains would stick, shortens the step long before it lowers the acceptance.
const TARGET_RISE: f64 = 0.13;
const FAILURE: f64 = 10.0;
/// Steps that are accepted more often than this are far too short, as is one whose error is below
/// the second.
const TIMID: f64 = 0.95;
const TIMID_ERROR: f64 = 0.02;
/// The energy's error is a sum over the coordinates, so among many it keeps steps short. While the
/// chains travel they need not be exact, and the error is judged for each so many coordinates, as
/// in Robnik and Seljak's LAPS (arXiv 2601.16696). A divergence must still stand out.
const LENIENT_DIMENSION: f64 = 50.0;
const MOST_LENIENT: f64 = 200.0;
/// Chains are near the bulk once a window changes their log density by under this many times its noise.
const NEAR: f64 = 10.0;
/// The fewest and the most trajectories of each chain between two changes of the settings.
const SHORTEST_WINDOW: usize = 4;
const LONGEST_WINDOW: usize = 8;
const MOST_WINDOWS: usize = 60;
/// The fewest and the most directions that are examined for the metric.
const FEWEST_DIRECTIONS: usize = 24;
const MOST_DIRECTIONS: usize = 256;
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

/// Tunes from `starts`, which fill whole blocks. Also returns the points that they reach, and
/// how many steps that took.
///
/// A `guide` gives the first metric. With `jumps`, chains also try draws from that mixture.
pub(crate) fn tune_hmc(
    target: &Transformed,
    starts: Vec<Point>,
    guide: Option<&Fit>,
    jumps: Option<&Mixture>,
    driver: &Driver,
) -> Result<(TunedHmc, Vec<Point>, u64), TargetError> {
    let metric = match guide {
        Some(fit) => Metric::from_factor(fit.mixture().components()[0].factor(), target.cost()),
        None => Metric::identity(target.dimension()),
    };
    let first_step = if guide.is_some() { 0.5 } else { 0.05 };
    let has_modes = guide.is_some_and(|fit| fit.modes.len() > 1);
    let settings = TunedHmc {
        metric: Arc::new(metric),
        step_size: first_step,
        is_two_stage: false,
        longest: 1.0,
        jumps: jumps.cloned().map(Arc::new),
        single_steps: 0,
        cut: 1.0,
        settled_for: 0,
    };
    // Looping inside the pool saves handing each trajectory over to it.
    rayon::scope(|_| {
        let mut pilot = Pilot {
            target,
            driver,
            chains: Ensemble::new(target, &starts, &settings, driver)?,
            settings,
            step_sizes: vec![first_step; starts.len()],
            idle: vec![0; starts.len()],
            directions: FEWEST_DIRECTIONS,
            widest: 1.0,
            reach: 1.0,
            leniency: (target.dimension() as f64 / LENIENT_DIMENSION).clamp(1.0, MOST_LENIENT),
            steps: 0,
        };
        drop(starts);
        if guide.is_none() {
            pilot.chains.remember()?;
            pilot.learn(&Vec::from_iter(0..pilot.idle.len()), 100.0, None)?;
        }
        pilot.travel(!has_modes && !guide.is_some_and(Fit::beats_a_pilot), has_modes)?;
        pilot.become_exact();
        pilot.choose_integrator()?;
        pilot.avoid_divergences()?;
        Ok((pilot.settings, pilot.chains.points(), pilot.steps))
    })
}

struct Pilot<'a> {
    target: &'a Transformed<'a>,
    driver: &'a Driver,
    chains: Ensemble<'a>,
    settings: TunedHmc,
    step_sizes: Vec<f64>,
    /// For how many trajectories each chain hasn't moved.
    idle: Vec<usize>,
    /// How many directions are examined for the metric.
    directions: usize,
    /// The standard deviation of the widest direction that the metric leaves.
    widest: f64,
    /// The share of the usual length that walls leave room for.
    reach: f64,
    leniency: f64,
    steps: u64,
}

/// How step sizes change in a window.
#[derive(Clone, Copy, PartialEq)]
enum Steps {
    Own,
    Shared,
    Fixed,
}

/// What the chains did in a window.
struct Window {
    acceptance: f64,
    rise: f64,
    divergences: usize,
}

impl Pilot<'_> {
    /// Runs windows until the log density and the metric stop changing. No chain is restarted if
    /// the density `has_modes`.
    fn travel(&mut self, learns_metric: bool, has_modes: bool) -> Result<(), TargetError> {
        let (mut last_log_density, mut calm_windows) = (f64::NAN, 0);
        for number in 0..MOST_WINDOWS {
            let length = (SHORTEST_WINDOW + number / 3).min(LONGEST_WINDOW);
            // Long trajectories are wasted until the metric is roughly right.
            let longest = (6.0 * 1.3_f64.powi(number as i32)).min(256.0);
            let (steps, memory) = match calm_windows {
                0 => (Steps::Own, length / 2),
                _ => (Steps::Shared, length + length / 2),
            };
            let window =
                self.window(length, steps, longest, memory * usize::from(learns_metric))?;
            let logs = self.chains.log_densities();
            let log_density = quantile(logs.iter().copied(), 0.5);
            let spread = quantile(logs.iter().map(|log| (log - log_density).abs()), 0.5);
            let noise = 1.0 + 0.5 * spread.min(self.target.dimension() as f64);
            let mut is_calm = (log_density - last_log_density).abs() < noise;
            let is_near = (log_density - last_log_density).abs() < NEAR * noise;
            if log_density < last_log_density + NEAR * noise {
                self.become_exact();
            }
            last_log_density = log_density;
            // Chains that began against a wall or in a neck have steps that are still growing.
            is_calm &= window.acceptance < TIMID;
            // A chain is lost if it is stuck, or far below the rest with no mode to explain it.
            let depth = if has_modes { f64::INFINITY } else { 30.0 + 20.0 * noise };
            let is_lost = |&chain: &usize| {
                self.idle[chain] >= LONGEST_WINDOW || logs[chain] < log_density - depth
            };
            let (lost, sound): (Vec<usize>, Vec<usize>) = (0..logs.len()).partition(is_lost);
            is_calm &= lost.len() <= logs.len() / 10;
            if self.is_overdue() {
                break;
            }
            if sound.len() >= WIDTH / 2 && !has_modes {
                if learns_metric {
                    let leapfrogs = 0.6 * self.settings.longest * length as f64;
                    let leapfrogs = (is_near || number >= 3).then_some(leapfrogs);
                    is_calm &= self.learn(&sound, if is_calm { 2.0 } else { 100.0 }, leapfrogs)?;
                }
                for (&chain, &donor) in lost.iter().zip(sound.iter().cycle()) {
                    self.chains.restart(chain, donor);
                    (self.step_sizes[chain], self.idle[chain]) = (self.step_sizes[donor], 0);
                }
            }
            calm_windows = if is_calm { calm_windows + 1 } else { 0 };
            self.settings.settled_for =
                if is_calm { self.settings.settled_for + length as u64 } else { 0 };
            if calm_windows >= 2 + number / 12 {
                break;
            }
        }
        Ok(())
    }

    fn become_exact(&mut self) {
        // The mean error grows as the fourth power of the step.
        let factor = std::mem::replace(&mut self.leniency, 1.0).powf(-0.25);
        self.step_sizes.iter_mut().for_each(|size| *size *= factor);
    }

    /// Learns the metric and the length from the `sound` chains, and returns whether they are much
    /// as they were. Directions are looked for if the window's `leapfrogs` are given, with about as
    /// much work as those took.
    fn learn(
        &mut self,
        sound: &[usize],
        boldness: f64,
        leapfrogs: Option<f64>,
    ) -> Result<bool, TargetError> {
        let (dimension, cost) = (self.target.dimension(), self.target.cost());
        let (sample, old) = (self.chains.sample(sound), &self.settings.metric);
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
            let basis = if 2 * dimension <= 3 * count {
                DMatrix::identity(dimension, dimension)
            } else {
                self.chains.extreme_directions(&scales, sound, count)?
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
        self.settings.metric = Arc::new(metric);
        Ok(change < 2.0 && growth < 1.4)
    }

    /// Gives the chains one step size, and takes the two-stage integrator if it does better.
    fn choose_integrator(&mut self) -> Result<(), TargetError> {
        self.window(SHORTEST_WINDOW, Steps::Shared, MOST_LEAPFROGS, 0)?;
        let leapfrog = self.step_sizes[0];
        self.step_sizes.fill(TWO_STAGE_GAIN * leapfrog);
        self.settings.is_two_stage = true;
        let trial = self.window(2, Steps::Fixed, MOST_LEAPFROGS, 0)?;
        if trial.divergences == 0 && trial.rise < TARGET_RISE {
            self.window(SHORTEST_WINDOW, Steps::Shared, MOST_LEAPFROGS, 0)?;
        } else {
            self.step_sizes.fill(leapfrog);
            self.settings.is_two_stage = false;
        }
        self.settings.settled_for += SHORTEST_WINDOW as u64;
        Ok(())
    }

    /// Cuts the step size while the chains diverge.
    fn avoid_divergences(&mut self) -> Result<(), TargetError> {
        // Where the density is flat every step is accepted, so only the room to move limits it.
        let step_size = self.step_sizes[0].min(self.widest * self.reach * PI / 2.0);
        // A more precise run can afford fewer divergences, and a longer look for them.
        let cost = self.settings.cost(self.target.cost());
        let ess = self.driver.plan().ess_target_at(cost).unwrap_or(100.0 * Plan::DEFAULT_ESS);
        let trajectories = (16.0 * ess.sqrt()).min(DIVERGENCE_WORK / cost) as usize;
        let length = (trajectories / self.step_sizes.len()).max(SHORTEST_WINDOW);
        loop {
            self.step_sizes.fill(step_size * self.settings.cut);
            self.retune(MOST_LEAPFROGS);
            if self.settings.cut < PILOT_CUT || self.is_overdue() {
                return Ok(());
            }
            self.settings.settled_for += length as u64;
            if self.window(length, Steps::Fixed, MOST_LEAPFROGS, 0)?.divergences == 0 {
                return Ok(());
            }
            self.settings.cut *= CUT_FACTOR;
        }
    }

    fn is_overdue(&self) -> bool {
        self.driver.spent() > TIME_SHARE || self.driver.stopped().is_some()
    }

    /// Brings the settings up to date with the step sizes and the room to move.
    fn retune(&mut self, most_leapfrogs: f64) {
        // A quarter turn of the widest direction, on average, forgets where it began.
        let duration = 0.72 * PI * self.widest * self.reach;
        self.settings.step_size = quantile(self.step_sizes.iter().copied(), 0.5);
        self.settings.longest = (duration / self.settings.step_size).min(most_leapfrogs);
        // The less room there is, the more of the coordinates are likely to be against a wall.
        let single_steps = self.target.dimension().min((4.0 / self.reach) as usize);
        self.settings.single_steps = if self.reach < CRAMPED { single_steps } else { 0 };
        self.chains.tune(&self.settings, self.leniency);
    }

    /// Runs every chain for `length` trajectories, of which the last `memory` are remembered.
    fn window(
        &mut self,
        length: usize,
        steps: Steps,
        most_leapfrogs: f64,
        memory: usize,
    ) -> Result<Window, TargetError> {
        let mut all: Vec<Outcome> = Vec::new();
        for turn in (0..length).take_while(|_| self.driver.stopped().is_none()) {
            self.retune(most_leapfrogs);
            if steps == Steps::Shared {
                self.step_sizes.fill(self.settings.step_size);
            }
            let outcomes = self.chains.step(&self.step_sizes, memory)?;
            // The rise grows at least as the square of the step, and each look at it counts less.
            let shared = (TARGET_RISE / rise(&outcomes)).powf(0.35 / (1.0 + 0.5 * turn as f64));
            for (chain, outcome) in outcomes.iter().enumerate() {
                self.idle[chain] = if outcome.has_moved { 0 } else { self.idle[chain] + 1 };
                let factor = match steps {
                    Steps::Own => own_factor(outcome.error),
                    Steps::Shared => shared.clamp(0.6, 1.4),
                    Steps::Fixed => 1.0,
                };
                self.step_sizes[chain] = (self.step_sizes[chain] * factor).clamp(1e-30, 1e3);
            }
            all.extend(outcomes);
        }
        let count = |test: fn(&&Outcome) -> bool| all.iter().filter(test).count();
        let blocked = count(|it| it.was_blocked) as f64 / all.len().max(1) as f64;
        self.reach = (self.reach * (BLOCKED / blocked).clamp(0.5, 1.5)).clamp(1e-3, 1.0);
        self.steps += all.len() as u64;
        self.driver.report("tuning", None);
        Ok(Window {
            acceptance: acceptance(&all),
            rise: rise(&all),
            divergences: count(|it| it.has_diverged),
        })
    }
}

/// The mean chance of acceptance that the energy's errors allowed, were there no walls.
fn acceptance(outcomes: &[Outcome]) -> f64 {
    outcomes.iter().map(|it| (-it.error).exp().min(1.0)).sum::<f64>() / outcomes.len() as f64
}

fn rise(outcomes: &[Outcome]) -> f64 {
    outcomes.iter().map(|it| it.error.clamp(0.0, FAILURE)).sum::<f64>() / outcomes.len() as f64
}

/// What one trajectory's `error` does to its chain's own step size.
fn own_factor(error: f64) -> f64 {
    let chance = (-error).exp().min(1.0);
    let haste = match chance {
        // A trajectory that broke down altogether says that the step is far too long.
        0.0 => 0.5,
        _ if error.abs() < TIMID_ERROR => 1.6,
        _ => 1.0,
    };
    haste * (1.2 * (chance - TARGET_ACCEPTANCE)).exp()
}
