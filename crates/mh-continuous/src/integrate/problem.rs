//! What all the parts of one integration share.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use mh_core::{
    Batch, Driver, Evaluate, Generator, Outputs, Plan, Stopped, Streams, Target, TargetError,
};
use mh_lanes::{Lanes, WIDTH};

use super::domain::Domain;
use super::lattice::Lattice;
use super::warning::IntegralWarning;
use crate::error::Error;
use crate::transform::{Bounds, Transformed};

/// The relative precision that is aimed for when nothing else is asked.
pub const DEFAULT_RTOL: f64 = 1e-4;

pub(super) struct Problem<'a> {
    pub(super) integrand: &'a dyn Target,
    /// Its absolute value in unconstrained coordinates, with the Jacobian.
    pub(super) unconstrained: Transformed<'a>,
    pub(super) domain: Domain<'a>,
    pub(super) tolerance: Tolerance,
    /// Unconstrained points that may lie on modes.
    pub(super) leads: Vec<Vec<Option<f64>>>,
    /// Whether it is given up as soon as its points prove inefficient.
    pub(super) is_attempt: bool,
    /// It ends once each lane has taken this many points, whatever the precision.
    pub(super) steps: Option<u64>,
    pub(super) driver: &'a Driver,
    /// Once integrable singularities are known, roughly the share of the mass that lies closer to
    /// them than doubles go.
    pub(super) lost_at_singularities: OnceLock<f64>,
    /// Once the ends of the range have been looked at, what rounding cuts off there.
    pub(super) cut_off: OnceLock<Correction>,
    streams: AtomicU64,
    evaluations: AtomicU64,
}

/// Bounds on the half-width of the 95% interval. Meeting either is enough, and zero is no bound.
#[derive(Clone, Copy)]
pub(super) struct Tolerance {
    pub(super) relative: f64,
    pub(super) absolute: f64,
}

/// An amount to add to an estimate, and its error, in units of `exp(log_unit)`.
#[derive(Clone, Copy, Default)]
pub(super) struct Correction {
    pub(super) log_unit: f64,
    pub(super) value: f64,
    pub(super) error: f64,
}

/// Why summing can't go on.
pub(super) enum Halt {
    Stopped(Stopped),
    /// The integrand has failed, or is NaN where that matters.
    Failed(Error),
    /// There is no integral, for this reason.
    Diverges(IntegralWarning),
}

impl Halt {
    /// A part of the range next to an end can't be measured.
    pub(super) const UNRESOLVED: Self = Self::Diverges(IntegralWarning::BeyondPrecision);
}

impl From<TargetError> for Halt {
    fn from(failure: TargetError) -> Self {
        Self::Failed(failure.into())
    }
}

impl<'a> Problem<'a> {
    pub(super) fn new(
        integrand: &'a dyn Target,
        bounds: &'a Bounds,
        tolerance: Tolerance,
        driver: &'a Driver,
    ) -> Self {
        Self {
            integrand,
            unconstrained: Transformed::unconstrained(Arc::new(integrand), bounds),
            domain: Domain::new(bounds),
            tolerance,
            leads: Vec::new(),
            is_attempt: false,
            steps: driver.plan().steps,
            driver,
            cut_off: OnceLock::new(),
            lost_at_singularities: OnceLock::new(),
            streams: AtomicU64::new(0),
            evaluations: AtomicU64::new(0),
        }
    }

    pub(super) fn dimension(&self) -> usize {
        self.domain.dimension()
    }

    /// Roughly how many arithmetic operations the integrand takes.
    pub(super) fn cost(&self) -> usize {
        self.unconstrained.target_cost()
    }

    /// The log of the absolute value at a point in each lane, unless the run must end.
    pub(super) fn probe(
        &self,
        evaluator: &mut dyn Evaluate,
        points: &[Lanes],
    ) -> Result<Lanes, Halt> {
        self.poll()?;
        self.count_evaluations(WIDTH as u64);
        let mut log = [Lanes::ZERO];
        evaluator.evaluate(Batch::full(points), Outputs::new(&mut log))?;
        Ok(log[0])
    }

    /// Random numbers that are independent of all earlier ones.
    pub(super) fn fresh_stream(&self) -> Generator {
        Streams::Points.get(self.driver.plan().seed, self.streams.fetch_add(1, Ordering::Relaxed))
    }

    pub(super) fn fresh_lattice(&self) -> Lattice {
        Lattice::new(self.dimension(), self.fresh_stream())
    }

    pub(super) fn poll(&self) -> Result<(), Halt> {
        self.driver.stopped().map_or(Ok(()), |reason| Err(Halt::Stopped(reason)))
    }

    pub(super) fn count_evaluations(&self, count: u64) {
        self.evaluations.fetch_add(count, Ordering::Relaxed);
    }

    pub(super) fn evaluations(&self) -> u64 {
        self.evaluations.load(Ordering::Relaxed)
    }
}

impl Correction {
    /// The amount and its error in another unit.
    pub(super) fn in_unit(self, log_unit: f64) -> [f64; 2] {
        let scaled = |size: f64| (size.abs().ln() + self.log_unit - log_unit).exp().copysign(size);
        [self.value, self.error].map(scaled)
    }
}

impl Tolerance {
    /// Steps replace the target, and so does a time budget that comes alone.
    pub(super) fn new(rtol: Option<f64>, atol: Option<f64>, plan: &Plan) -> Result<Self, Error> {
        let is_bad = |value: &f64| !(value.is_finite() && *value >= 0.0);
        if let Some(value) = rtol.into_iter().chain(atol).find(is_bad) {
            return Err(Error::BadTolerance(value));
        }
        let default = if atol.is_none() && plan.time.is_none() { DEFAULT_RTOL } else { 0.0 };
        Ok(match plan.steps {
            Some(_) => Self { relative: 0.0, absolute: 0.0 },
            None => Self { relative: rtol.unwrap_or(default), absolute: atol.unwrap_or(0.0) },
        })
    }

    pub(super) fn is_target(self) -> bool {
        self.relative > 0.0 || self.absolute > 0.0
    }

    /// The half-width wanted of an estimate, in the estimate's unit. One that can't be told from
    /// zero is held to `mass`, the integral of the absolute value.
    pub(super) fn half_width(self, value: f64, half_width: f64, mass: f64, log_unit: f64) -> f64 {
        let size = if value.abs() > half_width { value.abs() } else { mass };
        (self.relative * size).max((self.absolute.ln() - log_unit).exp())
    }
}
