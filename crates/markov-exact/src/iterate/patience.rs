//! When an iteration has settled, and when to give it up.

use crate::error::Error;
use crate::limits::Limits;
use crate::parallel;

/// The relative error that every entry is taken to.
pub(super) const TOLERANCE: f64 = 1e-11;

/// When to give up: every `window` sweeps must bring the error down to `factor` of what it was.
#[derive(Clone, Copy)]
pub(crate) struct Patience {
    window: usize,
    factor: f64,
}

impl Patience {
    /// For when another way may yet be quicker.
    pub(crate) const BRIEF: Self = Self { window: 50, factor: 0.1 };
    /// For when there is no other way.
    pub(crate) const LONG: Self = Self { window: 400, factor: 0.8 };

    /// Gives `sweep` its number, until the error that it returns is small or stalls. Returns
    /// whether it became small, and after how many sweeps.
    pub(super) fn run(
        self,
        limits: &Limits,
        mut sweep: impl FnMut(usize) -> f64 + Send,
    ) -> Result<(bool, usize), Error> {
        let (mut sweeps, mut earlier) = (0, f64::INFINITY);
        parallel::in_pool(|| {
            loop {
                limits.check()?;
                sweeps += 1;
                let error = sweep(sweeps);
                if error <= TOLERANCE {
                    return Ok((true, sweeps));
                }
                if sweeps % self.window == 0 {
                    let improved = error < earlier * self.factor;
                    if !improved && sweeps > self.window {
                        return Ok((false, sweeps));
                    }
                    earlier = error;
                }
            }
        })
    }
}
