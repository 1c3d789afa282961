//! Sharing one integral's seed, time and tolerance among its parts.

use std::cell::Cell;
use std::time::Duration;

use mh_continuous::integrate::{self, Integrated};
use mh_core::{Driver, Plan};

use crate::error::Result;
use crate::leads::Lead;
use crate::target::Density;
use crate::tolerance::Tolerance;

/// One integration, which may have many parts.
pub(crate) struct Integration {
    pub(crate) driver: Driver,
    /// How many parts have been begun. Each has a seed of its own, so their errors are independent.
    begun: Cell<usize>,
}

impl Integration {
    pub(crate) fn start(plan: &Plan) -> Self {
        Self { driver: Driver::start(plan), begun: Cell::new(0) }
    }

    pub(crate) fn begun(&self) -> usize {
        self.begun.get()
    }

    pub(crate) fn by_lattice(
        &self,
        piece: &Density,
        start: &Lead,
        tolerance: Tolerance,
        sharing: usize,
    ) -> Result<Integrated> {
        let is_signed = piece.factors.iter().any(|factor| factor.sign().is_some());
        let leads = if is_signed || !piece.tests.is_empty() {
            Vec::new()
        } else {
            piece.leads(&piece.concavity(), &self.driver)
        };
        let integral = self.lattice(piece, start, tolerance, sharing).leads(leads);
        integral.run().map_err(|it| piece.real_refusal(it))
    }

    /// An integral with a seed of its own, and its share of the time.
    pub(crate) fn lattice<'a>(
        &self,
        piece: &'a Density,
        start: &Lead,
        tolerance: Tolerance,
        sharing: usize,
    ) -> integrate::Integral<'a> {
        let (plan, number) = (self.driver.plan(), self.begin());
        let left = |limit: Duration| limit.saturating_sub(self.driver.elapsed());
        let time = match plan.time {
            Some(time) => Some(left(time) / sharing as u32),
            None => plan.time_limit().filter(|_| number > 0).map(left),
        };
        let plan =
            Plan { seed: plan.seed.wrapping_add((number as u64) << 40), time, ..plan.clone() };
        let integral = integrate::Integral::from_target(piece).start(start.iter().copied());
        integral.rtol(tolerance.rtol).atol(tolerance.atol).plan(plan)
    }

    /// The number of a part that is about to begin.
    pub(crate) fn begin(&self) -> usize {
        self.begun.replace(self.begun.get() + 1)
    }

    /// Adds up the integrals of parts. One that is small beside those before it needs few digits.
    pub(crate) fn add_up<T>(
        &self,
        parts: &[T],
        tolerance: Tolerance,
        sharing: usize,
        integrate: impl Fn(&T, Tolerance, usize) -> Result<Integrated>,
    ) -> Result<Integrated> {
        if let [only] = parts {
            return integrate(only, tolerance, sharing);
        }
        // Three quarters of the variance go to parts that meet `rtol`, and the rest to those that
        // meet `atol`.
        let (root, mut done) = ((4.0 * parts.len() as f64).sqrt(), Vec::new());
        for (number, part) in parts.iter().enumerate() {
            let so_far = if done.is_empty() { 0.0 } else { Integrated::sum(&done).value.abs() };
            let atol = tolerance.half_width(so_far) / root;
            let own = Tolerance {
                rtol: tolerance.rtol.map(|rtol| rtol * 0.75_f64.sqrt()),
                atol: Some(atol).filter(|atol| atol.is_normal()),
            };
            done.push(integrate(part, own, sharing + parts.len() - number - 1)?);
        }
        // A part in which no point could be found is empty, unless nothing was found at all.
        if !done.iter().all(is_all_zero) {
            done.retain(|part| !is_all_zero(part));
        }
        Ok(Integrated::sum(&done))
    }
}

pub(crate) fn is_all_zero(result: &Integrated) -> bool {
    result.warnings.iter().any(|warning| warning.code() == "all-zero")
}
