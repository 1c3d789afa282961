//! The builder that describes an integral and runs it.

use mh_core::{Driver, Plan, Stopped, Target};

use super::guide::Guide;
use super::outcome::Integrated;
use super::portfolio::Portfolio;
use super::problem::{Correction, Problem, Tolerance};
use super::stages;
use crate::closure::Closure;
use crate::error::{Error, check_length};
use crate::function::Function;
use crate::start::{Start, unconstrained};
use crate::transform::Bounds;

/// An integral to be estimated, and how.
#[must_use]
pub struct Integral<'a> {
    pub(super) integrand: Box<dyn Target + 'a>,
    bounds: Result<Bounds, Error>,
    pub(super) rtol: Option<f64>,
    pub(super) atol: Option<f64>,
    pub(super) start: Start,
    leads: Vec<Start>,
    pub(super) plan: Plan,
}

impl<'a> Integral<'a> {
    /// The integral of `function` over a `(min, max)` for each coordinate. Ends may be infinite,
    /// and the function is never called beyond them. The search for peaks may call it at an end.
    pub fn new(
        ranges: impl IntoIterator<Item = (f64, f64)>,
        function: impl Fn(&[f64]) -> f64 + Send + Sync + 'a,
    ) -> Self {
        let bounds = Bounds::new(ranges);
        let dimension = bounds.as_ref().map_or(0, Bounds::dimension);
        Self::of(Closure::signed(dimension, Function::scalar(function)), bounds)
    }

    /// The integral of `exp(log_function)`. Prefer this form where it applies: a logarithm doesn't
    /// underflow, so the search for peaks can follow it from far away.
    pub fn from_log(
        ranges: impl IntoIterator<Item = (f64, f64)>,
        log_function: impl Fn(&[f64]) -> f64 + Send + Sync + 'a,
    ) -> Self {
        let bounds = Bounds::new(ranges);
        let dimension = bounds.as_ref().map_or(0, Bounds::dimension);
        Self::of(Closure::new(dimension, log_function), bounds)
    }

    /// The integral of a target over its own [support](Target::support). It may be negative: see
    /// [`Outputs::sign`](crate::Outputs::sign).
    pub fn from_target(target: impl Target + 'a) -> Self {
        let bounds = Bounds::of(&target);
        Self::of(target, bounds)
    }

    /// Stops once the half-width of the 95% interval is within this share of the value. A value
    /// that can't be told from zero is held to this share of the integral of the absolute value.
    ///
    /// It is [`DEFAULT_RTOL`](super::DEFAULT_RTOL) unless [`atol`](Self::atol) or a time budget is
    /// given.
    pub fn rtol(self, rtol: impl Into<Option<f64>>) -> Self {
        Self { rtol: rtol.into(), ..self }
    }

    /// Stops once the half-width of the 95% interval is within this.
    pub fn atol(self, atol: impl Into<Option<f64>>) -> Self {
        Self { atol: atol.into(), ..self }
    }

    /// A point where the integrand is large, for when such points are hard to find.
    pub fn start(self, start: impl IntoIterator<Item = impl Into<Option<f64>>>) -> Self {
        Self { start: start.into_iter().map(Into::into).collect(), ..self }
    }

    /// Points that may lie on peaks, as for [`Sampler::leads`](crate::Sampler::leads).
    pub fn leads(self, leads: impl IntoIterator<Item = Vec<Option<f64>>>) -> Self {
        Self { leads: leads.into_iter().collect(), ..self }
    }

    /// Sets the seed, the time limit, the interrupt and the progress callback. With `steps`, each
    /// of the 32 lanes takes at least that many points, whatever the precision.
    pub fn plan(self, plan: Plan) -> Self {
        Self { plan, ..self }
    }

    /// Estimates the integral.
    ///
    /// # Errors
    /// If the ranges, start or tolerances make no sense, or the integrand fails or is NaN where
    /// that matters. An integral that diverges is no error: its result is untrusted.
    pub fn run(&self) -> Result<Integrated, Error> {
        let tolerance = Tolerance::new(self.rtol, self.atol, &self.plan)?;
        self.run_on(self.integrand.as_ref(), tolerance, &self.plan)
    }

    /// Like [`run`](Self::run), but with no search for where the mass lies. The points are spread
    /// over the whole range or, given a `guide`, where that shows.
    ///
    /// If too few of them carry the estimate, there is soon no result.
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub fn attempt(&self, guide: Option<Guide<'_>>) -> Result<Option<Integrated>, Error> {
        let tolerance = Tolerance::new(self.rtol, self.atol, &self.plan)?;
        let (bounds, driver) = (self.bounds()?, Driver::start(&self.plan));
        let mut problem = Problem::new(self.integrand.as_ref(), bounds, tolerance, &driver);
        problem.is_attempt = true;
        let portfolio = match guide.map(|guide| guide.component(&problem)) {
            None => Portfolio::new(&problem, self.unconstrained_start(bounds)?),
            Some(Ok(Some(component))) => {
                // Every axis may meet the event's edge, which is no fault of rounding.
                problem.cut_off = Correction::default().into();
                Portfolio::guided(&problem, component)
            }
            Some(Err(error @ Error::Target(_))) => return Err(error),
            Some(_) => return Ok(None),
        };
        Ok(Some(stages::run(&problem, portfolio)?).filter(|it| it.stopped != Stopped::GaveUp))
    }

    fn of(integrand: impl Target + 'a, bounds: Result<Bounds, Error>) -> Self {
        let (integrand, plan) = (Box::new(integrand), Plan::default());
        Self {
            integrand,
            bounds,
            rtol: None,
            atol: None,
            start: Vec::new(),
            leads: Vec::new(),
            plan,
        }
    }

    /// The default method, for any integrand on this range.
    pub(super) fn run_on(
        &self,
        integrand: &dyn Target,
        tolerance: Tolerance,
        plan: &Plan,
    ) -> Result<Integrated, Error> {
        let (bounds, driver) = (self.bounds()?, Driver::start(plan));
        let mut problem = Problem::new(integrand, bounds, tolerance, &driver);
        let leads = self.leads.iter().map(|lead| unconstrained(bounds, lead));
        problem.leads = leads.collect::<Result<_, _>>()?;
        stages::integrate(&problem, self.unconstrained_start(bounds)?)
    }

    pub(super) fn bounds(&self) -> Result<&Bounds, Error> {
        let bounds = self.bounds.as_ref().map_err(Error::clone)?;
        bounds.check(self.integrand.dimension())?;
        Ok(bounds)
    }

    /// The start in unconstrained coordinates, with the middle of its range for any that isn't
    /// given.
    fn unconstrained_start(&self, bounds: &Bounds) -> Result<Option<Vec<f64>>, Error> {
        if self.start.iter().all(Option::is_none) {
            return Ok(None);
        }
        check_length("the start", bounds.dimension(), self.start.len())?;
        let middle = bounds.point(&vec![0.0; bounds.dimension()]);
        let point: Vec<_> =
            self.start.iter().zip(middle).map(|(given, middle)| given.unwrap_or(middle)).collect();
        let unconstrained = bounds.unconstrain(&point);
        match unconstrained.iter().position(|unconstrained| unconstrained.is_nan()) {
            Some(coordinate) => Err(Error::StartOutOfBounds { coordinate }),
            None => Ok(Some(unconstrained)),
        }
    }
}
