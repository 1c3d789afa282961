//! One small population, tempered from a wide cloud, that looks for modes before chains begin.
//!
//! Chains that start alike agree, so the sampler also climbs from where this ends, which owes
//! nothing to any fit.

use std::sync::Arc;

use mh_core::population::{Halt, Path, Smc};
use mh_core::{Driver, Plan, Target};

use super::moves::{Particles, unconstrained};
use super::scan::scan;
use crate::approx::BatchEvaluator;
use crate::error::Error;
use crate::rows::Point;
use crate::transform::Transformed;

/// How many of its particles it gives.
const LEADS: usize = 128;
/// A path takes about this many evaluations of each particle.
const PATH_LENGTH: usize = 250;
/// With fewer than this for each coordinate, a population would stop too early to be worth sending.
const PATH_PER_COORDINATE: usize = 40;
/// The arithmetic that the population may take, and the most particles: as a rule, and where a
/// periodic term may hide a mode as narrow as one cycle in thousands.
const USUAL: (usize, usize) = (100_000_000, 256);
const PERIODIC: (usize, usize) = (10_000_000_000, 16_384);
/// If a periodic density's modes differ in no more coordinates than this, each is also scanned, at up
/// to this many places. That tells apart about 50,000 cycles.
const MOST_SCANNED: usize = 6;
const MOST_PLACES: usize = 1 << 18;
const FEWEST_PARTICLES: usize = 64;
/// However costly the density, it may have this many evaluations: fewer than sampling will take.
const FEWEST_EVALUATIONS: usize = 8192;
/// With its fit, a run takes at least this many evaluations for each effective draw.
const EVALUATIONS_PER_DRAW: f64 = 3.0;

/// What is known of where a density's modes may be. The default knows nothing.
///
/// [`Sampler`](crate::Sampler) sends that one itself, unless it is given its
/// [`leads`](crate::Sampler::leads).
#[derive(Clone, Debug)]
pub struct Scout {
    /// The cloud covers values up to about this size.
    pub reach: f64,
    /// The coordinates in which modes may differ, if not all.
    pub focus: Option<Vec<usize>>,
    /// Whether there may be thousands of narrow modes, which takes far more particles.
    pub is_periodic: bool,
}

/// Where a [`Scout`] ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scouted {
    /// Some of its particles, on the variables' own scale.
    pub points: Vec<Vec<f64>>,
    /// Whether it ran out of evaluations on its way to the density.
    pub is_cut_short: bool,
}

impl Default for Scout {
    fn default() -> Self {
        Self { reach: 1000.0, focus: None, is_periodic: false }
    }
}

impl Scout {
    /// Past this many coordinates, a population that is cut short says nothing.
    pub const MOST_FOR_A_GLANCE: usize = 12;

    /// There is nothing if the target is too large for a small share of the run to explore. Any
    /// fault that it meets is left for the sampler to find.
    pub fn send(&self, target: impl Target, driver: &Driver) -> Option<Scouted> {
        self.explore(&unconstrained(Arc::new(target)).ok()?, driver).ok()?
    }

    pub(crate) fn explore(
        &self,
        target: &Transformed<'_>,
        driver: &Driver,
    ) -> Result<Option<Scouted>, Error> {
        let (dimension, hints) = (target.dimension(), target.hints());
        let (work, most) = if self.is_periodic { PERIODIC } else { USUAL };
        let cost = target.target_cost() + 50 * dimension;
        let mut evaluations = (work / cost).max(FEWEST_EVALUATIONS);
        if !hints.is_vectorised && !self.is_periodic {
            // Code may cost any amount, so it gets no more evaluations than the rest of the run.
            let draws = driver.plan().ess_target().unwrap_or(Plan::DEFAULT_ESS);
            evaluations = evaluations.min((EVALUATIONS_PER_DRAW * draws) as usize);
        }
        if evaluations < FEWEST_PARTICLES * PATH_PER_COORDINATE * dimension && !self.is_periodic {
            return Ok(None);
        }
        let particles = self.focused(Particles::in_cloud(target.clone(), self.reach, driver));
        let mut smc = Smc::new(&particles, Path::Tempered(1.0), driver);
        smc.size = (evaluations / PATH_LENGTH).clamp(FEWEST_PARTICLES, most);
        (smc.most_rounds, smc.most_evaluations, smc.stream) = (1, evaluations as u64, 1);
        let pilot = smc.pilot().map_err(|halt| match halt {
            Halt::Stopped(_) => Error::Stopped,
            Halt::Target(failure) => failure.into(),
        })?;
        let mut evaluator = BatchEvaluator::new(target.clone(), driver, 0);
        let peaks =
            self.scanned(&mut evaluator, pilot.population.points(LEADS), 2 * evaluations)?;
        if driver.plan().warmup.is_none() {
            driver.count_warm_up(pilot.evaluations + evaluator.evaluations);
        }
        let is_small = dimension <= Self::MOST_FOR_A_GLANCE;
        let has_leads = pilot.has_arrived || is_small;
        let mut points = particles.points(&pilot.population, if has_leads { LEADS } else { 0 });
        // A mode too light to keep a particle can still move a mean, if it is far away.
        if let Some(warm) = pilot.warm.filter(|_| is_small && pilot.has_arrived) {
            points.extend(particles.points(&warm, smc.size.min(2 * LEADS)));
        }
        points.extend(peaks.iter().map(|peak| target.point(peak)));
        Ok(Some(Scouted { points, is_cut_short: !pilot.has_arrived }))
    }

    /// The peaks of periodograms through the highest of some `particles`.
    fn scanned(
        &self,
        evaluator: &mut BatchEvaluator,
        particles: Vec<Point>,
        evaluations: usize,
    ) -> Result<Vec<Point>, Error> {
        let all = 0..evaluator.dimension();
        let mut axes = self.focus.clone().unwrap_or_else(|| all.clone().collect());
        axes.retain(|axis| all.contains(axis));
        if !self.is_periodic || axes.len() > MOST_SCANNED {
            return Ok(Vec::new());
        }
        let heights = evaluator.values(&particles)?.into_iter().zip(particles);
        let highest = heights.filter(|it| it.0.is_finite()).max_by(|a, b| a.0.total_cmp(&b.0));
        let Some((_, through)) = highest else { return Ok(Vec::new()) };
        let mut peaks = Vec::new();
        for &axis in &axes {
            // The density is concave in what isn't in focus.
            let is_fitted =
                |at: &usize| *at != axis && (self.focus.is_none() || !axes.contains(at));
            let fitted = Vec::from_iter(all.clone().filter(is_fitted));
            let count = (evaluations / axes.len()).min(MOST_PLACES);
            peaks.extend(scan(evaluator, &through, axis, &fitted, count)?);
        }
        Ok(peaks)
    }

    /// Its particles, for populations of your own.
    ///
    /// # Errors
    /// If the target has no variables, or any that aren't real.
    pub fn particles<'a>(
        &self,
        target: impl Target + 'a,
        driver: &Driver,
    ) -> Result<Particles<'a>, Error> {
        Ok(self.focused(Particles::from_cloud(target, self.reach, driver)?))
    }

    fn focused<'a>(&self, particles: Particles<'a>) -> Particles<'a> {
        match &self.focus {
            Some(focus) => particles.focus(focus.iter().copied()),
            None => particles,
        }
    }
}

impl Scouted {
    /// Its points, as [`Sampler::leads`](crate::Sampler::leads) takes them.
    pub fn leads(&self) -> Vec<Vec<Option<f64>>> {
        self.points.iter().map(|point| point.iter().copied().map(Some).collect()).collect()
    }
}
