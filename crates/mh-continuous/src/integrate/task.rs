//! What all the parts of one integration share.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use mh_core::{Driver, Stopped};

use super::Integrand;
use super::domain::Domain;
use super::lattice::Lattice;
use crate::Bounds;

/// The lattices' random streams start here, clear of those that chains and the fit use.
const FIRST_STREAM: u64 = 1 << 48;

pub(super) struct Task<'a> {
    pub(super) integrand: &'a dyn Integrand,
    pub(super) domain: Domain<'a>,
    pub(super) driver: &'a Driver,
    lattices: AtomicU64,
    evaluations: AtomicU64,
    /// The shape of the steepest pole, once all have been found to have an integral.
    pole_shape: OnceLock<f64>,
}

/// Why summing can't go on.
pub(super) enum Halt {
    Stopped(Stopped),
    /// The integrand is NaN at this point.
    Undefined(Vec<f64>),
    /// The integrand is infinite somewhere that matters.
    Infinite,
    /// The integrand doesn't fade in some direction.
    Unbounded,
}

impl<'a> Task<'a> {
    pub(super) fn new(
        integrand: &'a dyn Integrand,
        bounds: &'a Bounds,
        driver: &'a Driver,
    ) -> Self {
        let (lattices, evaluations) = (AtomicU64::new(FIRST_STREAM), AtomicU64::new(0));
        Self {
            integrand,
            domain: Domain::new(bounds),
            driver,
            lattices,
            evaluations,
            pole_shape: OnceLock::new(),
        }
    }

    /// A lattice whose shifts are independent of all earlier ones.
    pub(super) fn fresh_lattice(&self) -> Lattice {
        let serial = self.lattices.fetch_add(1, Ordering::Relaxed);
        Lattice::new(self.domain.dimension(), self.driver.plan().seed, serial)
    }

    pub(super) fn poll(&self) -> Result<(), Halt> {
        self.driver.stopped().map_or(Ok(()), |reason| Err(Halt::Stopped(reason)))
    }

    /// From now on a point that lands right on a pole is no cause for alarm.
    pub(super) fn allow_poles(&self, steepest: f64) {
        self.pole_shape.get_or_init(|| steepest);
    }

    /// Roughly the share of the mass that lies closer to a pole than doubles can resolve.
    pub(super) fn lost_at_poles(&self) -> Option<f64> {
        self.pole_shape.get().map(|shape| (16.0 * f64::EPSILON).powf(1.0 - shape))
    }

    pub(super) fn count_evaluations(&self, count: u64) {
        self.evaluations.fetch_add(count, Ordering::Relaxed);
    }

    pub(super) fn evaluations(&self) -> u64 {
        self.evaluations.load(Ordering::Relaxed)
    }
}
