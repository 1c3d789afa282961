//! From a problem to a tuned way of moving, and points to begin at.

use mh_core::{Driver, Plan, Warning};
use mh_lanes::{Lanes, WIDTH};

use crate::chains::{Move, State};
use crate::proposal::{Redraw, Shape, Tuned, Walk, tune};
use crate::rows::quantile;
use crate::survey::{Point, Survey};
use crate::{
    Bounds, BoxStep, Custom, Density, Error, Fit, Gibbs, Mixture, Normal, Proposal, Unconstrained,
};

/// Streams from this number up belong to pilot chains, not to the run's own.
pub(crate) const PILOT_STREAMS: u64 = 1 << 40;

/// How many chains tune a proposal, and by default how many sample.
const CHAINS: usize = 2 * WIDTH;

/// Past this many variables a fit is tried only if the density costs more than its matrices do.
const MOST_FITTED: usize = 200;

/// A proposal with nothing left to choose.
pub(crate) enum Method<'s> {
    Fitted(Mixture),
    Hamiltonian(Box<Tuned>),
    Walk(Walk<'s>),
    Uniform,
    Gibbs(&'s Gibbs<'s>),
    Custom(&'s Custom<'s>),
}

impl Method<'_> {
    /// Whether its chains live in free coordinates, and not on the variables' own scale.
    pub(crate) fn is_free(&self) -> bool {
        matches!(self, Self::Fitted(_) | Self::Hamiltonian(_))
    }
}

pub(crate) struct Setup<'s> {
    pub(crate) method: Method<'s>,
    /// A point for each chain, in the method's coordinates.
    pub(crate) starts: Vec<Point>,
    /// Whether the starts are already as good as draws.
    pub(crate) is_warm: bool,
    pub(crate) warnings: Vec<Warning>,
}

/// A problem that is being set up.
pub(crate) struct Planner<'s> {
    density: &'s dyn Density,
    bounds: &'s Bounds,
    survey: Survey<'s>,
    start: &'s [Option<f64>],
    /// The free coordinates of the given start, with any gaps filled at random.
    given: Option<Vec<Point>>,
    warnings: Vec<Warning>,
}

impl<'s> Planner<'s> {
    pub(crate) fn new(
        density: &'s dyn Density,
        bounds: &'s Bounds,
        start: &'s [Option<f64>],
        driver: &'s Driver,
    ) -> Result<Self, Error> {
        let mut survey =
            Survey::new(Unconstrained::new(density, bounds), driver, driver.plan().seed);
        let fixed = survey.free_start(start)?;
        let is_given = fixed.iter().any(Option::is_some);
        let given = is_given.then(|| survey.modest_starts(CHAINS, &fixed)).transpose();
        let planner = |given| Self { density, bounds, survey, start, given, warnings: Vec::new() };
        // The start is named as it was given, and not as rounding brought it back.
        let as_given = |point: Point| restore(point, start);
        given.map(planner).map_err(|error| match error {
            Error::ZeroAtStart { point } => Error::ZeroAtStart { point: as_given(point) },
            Error::Undefined { point } => Error::Undefined { point: as_given(point) },
            other => other,
        })
    }

    pub(crate) fn plan(mut self, proposal: &'s Proposal<'s>) -> Result<Setup<'s>, Error> {
        let (method, starts) = match proposal {
            Proposal::Auto => self.automatic(true)?,
            Proposal::Hamiltonian => self.automatic(false)?,
            Proposal::Box(BoxStep(scale)) => self.walk(Shape::Box, *scale)?,
            Proposal::Normal(Normal(scale)) => self.walk(Shape::Normal, *scale)?,
            Proposal::Uniform => {
                Redraw::check(self.bounds)?;
                (Method::Uniform, self.own_scale_starts()?)
            }
            Proposal::Gibbs(gibbs) => {
                gibbs.check(self.density.dimension())?;
                (Method::Gibbs(gibbs), self.own_scale_starts()?)
            }
            Proposal::Custom(custom) => (Method::Custom(custom), self.own_scale_starts()?),
        };
        if method.is_free() {
            count_tuning(self.survey.driver, self.survey.evaluations);
        }
        let chains = self.chains(matches!(method, Method::Hamiltonian(_)));
        Ok(Setup {
            is_warm: self.given.is_none() && matches!(method, Method::Fitted(_)),
            starts: starts.into_iter().cycle().take(chains).collect(),
            method,
            warnings: self.warnings,
        })
    }

    /// How many chains to run. A long run gets more, so that it has work for many cores.
    fn chains(&self, is_hamiltonian: bool) -> usize {
        let plan: &Plan = self.survey.driver.plan();
        let cost = (self.density.cost() + 100) as f64 * if is_hamiltonian { 300.0 } else { 30.0 };
        let expected_ess = match (plan.ess_target(), plan.steps, plan.time) {
            (Some(ess), ..) => ess,
            (None, None, Some(time)) => time.as_secs_f64() * 1e10 / cost,
            _ => 0.0,
        };
        let most = ((1 << 20) / self.density.dimension()).clamp(CHAINS, 1024);
        let chains = ((expected_ess / 2000.0) as usize).clamp(CHAINS, most);
        plan.chains_or(1 << chains.ilog2())
    }

    /// Draws from a fit if it is good and `may_draw`; Hamiltonian moves otherwise.
    fn automatic(&mut self, may_draw: bool) -> Result<(Method<'s>, Vec<Point>), Error> {
        let mut fit = self.fit()?;
        if let Some(fit) = fit.as_mut().filter(|_| may_draw) {
            fit.grow(&mut self.survey)?;
        }
        if let Some(fit) = fit.as_ref().filter(|fit| may_draw && fit.trial.is_good()) {
            let chains = self.chains(false);
            let starts =
                self.given.clone().unwrap_or_else(|| fit.trial.resample(&mut self.survey, chains));
            return Ok((Method::Fitted(fit.mixture().clone()), starts));
        }
        let guide = fit.as_ref().filter(|fit| is_informative(fit));
        let starts = self.free_starts(guide)?;
        let can_jump = |fit: &&Fit| fit.modes.len() > 1 || (may_draw && fit.efficiency() > 0.1);
        let jumps = guide.filter(can_jump).map(Fit::mixture);
        let Survey { target, driver, .. } = self.survey;
        let (tuned, reached) = tune(target, starts, guide, jumps, driver);
        let counted_from_start = self.given.clone().filter(|_| driver.plan().warmup.is_some());
        Ok((Method::Hamiltonian(Box::new(tuned)), counted_from_start.unwrap_or(reached)))
    }

    /// A fit, unless there are too many variables or there is no peak to put it on.
    fn fit(&mut self) -> Result<Option<Fit>, Error> {
        let dimension = self.density.dimension();
        let is_dear = dimension <= Fit::MOST_VARIABLES && self.density.cost() > dimension.pow(2);
        if dimension > MOST_FITTED && !is_dear {
            return Ok(None);
        }
        let hints = self.given.iter().flat_map(|points| points.first()).cloned().collect();
        let fit = match Fit::from_survey(&mut self.survey, hints) {
            Err(Error::NoMode) => return Ok(None),
            fit => fit?,
        };
        if fit.has_unseen_modes {
            let message = format!(
                "The search found {} modes and was still finding more, so the chains may have missed \
                 some. If they are relabellings of one another, make a variable `ordered`.",
                fit.modes.len()
            );
            self.warnings.push(Warning::fault("many-modes", message));
        }
        Ok(Some(fit))
    }

    /// The given start, or else draws from a fit, or else random points.
    fn free_starts(&mut self, fit: Option<&Fit>) -> Result<Vec<Point>, Error> {
        if let Some(given) = &self.given {
            return Ok(given.clone());
        }
        let mut starts = fit.map_or(Vec::new(), |fit| fit.trial.resample(&mut self.survey, CHAINS));
        if let Some(fit) = fit.filter(|fit| fit.modes.len() > 1 && !fit.trial.is_good()) {
            // A poor fit may misjudge the modes' weights. If chains can't leave them, R-hat shows it.
            starts.iter_mut().zip(&fit.modes).for_each(|(start, mode)| start.clone_from(mode));
        }
        if starts.is_empty() {
            return self.survey.modest_starts(CHAINS, &vec![None; self.density.dimension()]);
        }
        Ok(starts)
    }

    fn own_scale_starts(&mut self) -> Result<Vec<Point>, Error> {
        let fit = if self.given.is_some() { None } else { self.fit()? };
        self.own_scale_starts_from(fit.as_ref())
    }

    fn own_scale_starts_from(&mut self, fit: Option<&Fit>) -> Result<Vec<Point>, Error> {
        let free = self.free_starts(fit.filter(|fit| is_informative(fit)))?;
        let points: Vec<Point> =
            free.iter().map(|free| restore(self.bounds.point(free), self.start)).collect();
        // A start on a bound was moved just inside it when it was checked.
        let state = State::new(self.density.log_density(), &points[..1], 0, 0);
        let point = points[0].clone();
        match state.log_density[0] {
            value if value.is_finite() => Ok(points),
            value if value.is_nan() => Err(Error::Undefined { point }),
            _ => Err(Error::ZeroAtStart { point }),
        }
    }

    fn walk(
        &mut self,
        shape: Shape,
        scale: Option<f64>,
    ) -> Result<(Method<'s>, Vec<Point>), Error> {
        let bounds = self.bounds;
        let mut walk = Walk::new(shape, scale.unwrap_or(1.0), bounds);
        if scale.is_some() {
            return Ok((Method::Walk(walk), self.own_scale_starts()?));
        }
        let fit = self.fit()?;
        let starts = self.own_scale_starts_from(fit.as_ref())?;
        let mut pilot = starts.clone();
        if let Some(fit) = fit.filter(is_informative) {
            let draws = fit.trial.resample(&mut self.survey, 4 * CHAINS);
            let draws: Vec<Point> = draws.iter().map(|free| bounds.point(free)).collect();
            for (index, scale) in walk.scales.iter_mut().enumerate() {
                let at = |share: f64| quantile(draws.iter().map(|draw| draw[index]), share);
                *scale = Some(at(0.84) - at(0.16)).filter(|range| range.is_normal()).unwrap_or(1.0);
            }
            pilot = if draws.is_empty() { pilot } else { draws };
        }
        self.tune_walk(&mut walk, &pilot[..WIDTH]);
        Ok((Method::Walk(walk), starts))
    }

    /// Scales a walk's steps until it accepts about the share that is best for a normal target.
    fn tune_walk(&self, walk: &mut Walk, starts: &[Point]) {
        const STEPS: usize = 16;
        let driver = self.survey.driver;
        let wanted = 0.234 + 0.2 / walk.scales.len() as f64;
        let mut state =
            State::new(self.density.log_density(), starts, driver.plan().seed, PILOT_STREAMS);
        for round in 0..60 {
            let steps = (0..STEPS).take_while(|_| driver.stopped().is_none());
            let taken = steps.fold(Lanes::ZERO, |taken, _| taken + walk.step(&mut state));
            let acceptance = taken.iter().sum::<f64>() / (STEPS * WIDTH) as f64;
            let change = ((acceptance - wanted) * if round < 40 { 3.0 } else { 0.5 }).exp();
            walk.scales.iter_mut().for_each(|scale| *scale *= change);
            count_tuning(driver, (STEPS * WIDTH) as u64);
        }
    }
}

/// Counts work done in tuning as warm-up, unless the plan says how long warm-up is.
pub(crate) fn count_tuning(driver: &Driver, steps: u64) {
    if driver.plan().warmup.is_none() {
        driver.count_warm_up(steps);
    }
}

/// Whether a fit says more about where the mass lies than random points do. One that sits in the
/// neck of a funnel doesn't.
fn is_informative(fit: &Fit) -> bool {
    let dimension = fit.mixture().components()[0].mean.len();
    match &fit.modes[..] {
        // A climb that found no smooth top and no wall may have run down a neck, where a bump fits
        // its surroundings well and holds no mass.
        [] => fit.efficiency() > 0.05 && (dimension <= 5 || fit.trial.meets_a_wall()),
        // In many dimensions even a useful fit has next to no efficiency.
        [_] if dimension > 30 => fit.trial.roughness() < 8.0 + 0.25 * dimension as f64,
        [_] => fit.efficiency() > 0.01,
        _ => true,
    }
}

/// Puts the given coordinates of a start back into a point.
fn restore(mut point: Point, start: &[Option<f64>]) -> Point {
    point.iter_mut().zip(start).for_each(|(value, given)| *value = given.unwrap_or(*value));
    point
}
