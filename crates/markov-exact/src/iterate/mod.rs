//! Iteration, for chains on which it is much quicker than elimination.
//!
//! A small change from one sweep to the next proves nothing: a chain in two nearly separate parts
//! hardly moves, whatever share each part has. So each method here has a test that such a chain
//! fails.

mod accelerated;
mod contraction;
mod costs;
mod stationary;
mod sweep;

pub(crate) use sweep::{Direction, Equations};

use crate::Error;
use crate::limits::Limits;

/// The relative error that every entry is taken to.
const TOLERANCE: f64 = 1e-11;
/// Entries below this have lost digits to underflow, and are not judged.
const NEGLIGIBLE: f64 = 1e-290;

/// How an iterative answer ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Convergence {
    /// Whether every entry is right to a relative 1e-10. If not, the answer can't be trusted.
    pub converged: bool,
    /// How many sweeps it took.
    pub sweeps: usize,
    /// How far the answer is from satisfying its equations: Σ|πP − π| for a stationary
    /// distribution, and the largest relative mismatch in x = c + Qx for absorption.
    pub residual: f64,
}

impl Convergence {
    /// The summary of two iterations, either of which may not have been needed.
    pub fn worst(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        first.into_iter().chain(second).reduce(|a, b| Self {
            converged: a.converged && b.converged,
            sweeps: a.sweeps.max(b.sweeps),
            residual: a.residual.max(b.residual),
        })
    }
}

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
    fn run(
        self,
        limits: &Limits,
        mut sweep: impl FnMut(usize) -> f64 + Send,
    ) -> Result<(bool, usize), Error> {
        let (mut sweeps, mut earlier) = (0, f64::INFINITY);
        // Looping inside the pool saves handing each stage over to it.
        rayon::scope(|_| {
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

/// A fixed number in (0, 1] with no pattern from one index to the next: SplitMix64's finaliser.
pub(crate) fn scramble(index: usize) -> f64 {
    let mut bits = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    ((bits >> 11) + 1) as f64 / (1_u64 << 53) as f64
}
