//! Integrals and normalising constants, with true error bars.
//!
//! ```
//! use mh_continuous::integrate::Integral;
//!
//! // A peak far from the origin, on the whole plane.
//! let line = (f64::NEG_INFINITY, f64::INFINITY);
//! let peak = |x: &[f64]| (-0.5 * ((x[0] - 20.0).powi(2) + (x[1] - 20.0).powi(2))).exp();
//! let result = Integral::new([line, line], peak).rtol(1e-6).run()?;
//!
//! assert!(result.trusted());
//! assert!((result.value - std::f64::consts::TAU).abs() < 4.0 * result.se);
//! # Ok::<(), mh_continuous::Error>(())
//! ```
//!
//! The default method is importance sampling with a randomly shifted lattice. Each of the 32
//! lanes has its own shift, and the spread between the lanes gives the error bar. Several ways to
//! lay the lattice over the range race to the target, and each checks the others for missed mass.

// From the top down: a `race` of `rule`s, ranked by `standing`. A rule adds up `stratum`s, each of
// which sends a `lattice` through a `warp` and a `cover` into the `domain`, and keeps `sums`.
// A fitted cover comes from `peaks`, with help from `polish`, `mirror` and `pole`.
mod chains;
mod cover;
mod domain;
mod generator;
mod integrand;
mod lattice;
mod mirror;
mod outcome;
mod peaks;
mod pole;
mod polish;
mod race;
mod rule;
mod shape;
mod standing;
mod stratum;
mod sums;
mod task;
mod tolerance;
mod undefined;
mod warp;

use mh_core::{Driver, Plan};

use self::chains::Problem;
pub use self::chains::Sampling;
pub use self::integrand::Integrand;
use self::integrand::{Held, Plain};
pub use self::outcome::{Integrated, Method, Milestone};
use self::race::Race;
use self::task::Task;
pub use self::tolerance::DEFAULT_RTOL;
use self::tolerance::Tolerance;
use crate::error::check_length;
use crate::{Bounds, Closure, Error, Function};

/// An integral to be estimated, and how.
#[must_use]
pub struct Integral<'a> {
    integrand: Held<'a>,
    bounds: Result<Bounds, Error>,
    rtol: Option<f64>,
    atol: Option<f64>,
    start: Vec<Option<f64>>,
    plan: Plan,
}

impl<'a> Integral<'a> {
    /// The integral of `function` over a `(min, max)` for each coordinate. Ends may be infinite,
    /// and the function is only ever called strictly between them.
    pub fn new(
        ranges: impl IntoIterator<Item = (f64, f64)>,
        function: impl Fn(&[f64]) -> f64 + Send + Sync + 'a,
    ) -> Self {
        let bounds = Bounds::new(ranges);
        let dimension = bounds.as_ref().map_or(0, Bounds::dimension);
        let plain = Plain { dimension, function: Function::scalar(function) };
        Self::of(Held::Owned(Box::new(plain)), bounds)
    }

    /// The integral of `exp(log_function)`. Prefer this form where it applies: a logarithm doesn't
    /// underflow, so the search for peaks can follow it from far away.
    pub fn from_log(
        ranges: impl IntoIterator<Item = (f64, f64)>,
        log_function: impl Fn(&[f64]) -> f64 + Send + Sync + 'a,
    ) -> Self {
        let bounds = Bounds::new(ranges);
        let dimension = bounds.as_ref().map_or(0, Bounds::dimension);
        Self::of(Held::Owned(Box::new(Closure::new(dimension, log_function))), bounds)
    }

    /// The integral of a function that works in lanes.
    pub fn from_integrand(integrand: &'a dyn Integrand, bounds: Bounds) -> Self {
        Self::of(Held::Lent(integrand), Ok(bounds))
    }

    /// Stops once the half-width of the 95% interval is within this share of the value. A value
    /// that can't be told from zero is held to this share of the integral of the absolute value.
    ///
    /// It is [`DEFAULT_RTOL`] unless [`atol`](Self::atol) or a time budget is given.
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

    /// Sets the seed, the time limit, the interrupt and the progress callback. With `steps`, each
    /// of the 32 lanes takes at least that many points, whatever the precision.
    pub fn plan(self, plan: Plan) -> Self {
        Self { plan, ..self }
    }

    /// Estimates the integral.
    ///
    /// # Errors
    /// If the ranges, start or tolerances make no sense, or the integrand is NaN where that
    /// matters. An integral that diverges is no error: its result is untrusted.
    pub fn run(&self) -> Result<Integrated, Error> {
        let driver = Driver::start(&self.plan);
        let Problem { integrand, bounds, tolerance, lead, .. } = self.checked(&driver)?;
        Race::new(Task::new(integrand, bounds, &driver), tolerance, lead).run()
    }

    /// Estimates the integral by Markov chains on a given density. That converges far more slowly
    /// than [`run`](Self::run), which is also called, to check that the chains miss nothing.
    ///
    /// # Errors
    /// As for `run`, and if the density can't be sampled.
    pub fn sample(&self, sampling: Sampling) -> Result<Integrated, Error> {
        self.checked(&Driver::start(&self.plan))?.sample(sampling)
    }

    fn checked<'s>(&'s self, driver: &'s Driver) -> Result<Problem<'s>, Error> {
        let (integrand, bounds) =
            (self.integrand.get(), self.bounds.as_ref().map_err(Error::clone)?);
        check_length("the bounds", integrand.dimension(), bounds.dimension())?;
        if bounds.dimension() == 0 {
            return Err(Error::NoVariables);
        }
        let tolerance = Tolerance::new(self.rtol, self.atol, &self.plan)?;
        Ok(Problem {
            integrand,
            bounds,
            start: &self.start,
            lead: self.lead(bounds)?,
            tolerance,
            driver,
        })
    }

    fn of(integrand: Held<'a>, bounds: Result<Bounds, Error>) -> Self {
        Self { integrand, bounds, rtol: None, atol: None, start: Vec::new(), plan: Plan::default() }
    }

    /// The start, with the middle of its range for each coordinate that isn't given.
    fn lead(&self, bounds: &Bounds) -> Result<Option<Vec<f64>>, Error> {
        if self.start.iter().all(Option::is_none) {
            return Ok(None);
        }
        check_length("the start", bounds.dimension(), self.start.len())?;
        let middle = bounds.point(&vec![0.0; bounds.dimension()]);
        let point: Vec<_> =
            self.start.iter().zip(middle).map(|(given, middle)| given.unwrap_or(middle)).collect();
        match bounds.unconstrain(&point).iter().position(|free| free.is_nan()) {
            Some(coordinate) => Err(Error::StartOutOfBounds { coordinate }),
            None => Ok(Some(point)),
        }
    }
}
