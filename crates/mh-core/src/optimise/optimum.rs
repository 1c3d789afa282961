//! What a search comes to.

use std::fmt;

use crate::run::Stopped;
use crate::target::TargetError;

/// The best feasible point that was found.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Optimum<E = f64> {
    /// The function's value there.
    pub value: f64,
    /// Each variable's elements in turn.
    pub point: Vec<E>,
    /// Whether every state was tried, so that none is better.
    pub optimal: bool,
}

impl<E: fmt::Debug> fmt::Display for Optimum<E> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let proof = if self.optimal { ", the best possible," } else { "" };
        write!(out, "Value {}{proof} at {:?}.", self.value, self.point)
    }
}

/// Why there is no [`Optimum`].
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum NoOptimum {
    /// The variables are none, of the wrong sort, or have no room between their bounds.
    #[error("{0}")]
    Invalid(&'static str),
    /// No point that was tried meets the constraints.
    #[error("no point was found that meets the constraints; the nearest was {nearest:?}")]
    Infeasible {
        /// The one whose violations add up to least.
        nearest: Vec<f64>,
        /// Whether every state was tried.
        is_proven: bool,
    },
    /// The function was NaN or +∞ at every feasible point that was tried.
    #[error("the function has no finite value at any feasible point tried, such as {0:?}")]
    Undefined(Vec<f64>),
    /// The function keeps falling on the way to this feasible point, which is a pole or far out.
    #[error("the function has no least value: it keeps falling on the way to {0:?}")]
    Unbounded(Vec<f64>),
    /// Time ran out, or the caller interrupted, before any point was tried.
    #[error("stopped before there was a result")]
    Stopped(Stopped),
    /// The function returned an error.
    #[error(transparent)]
    Target(#[from] TargetError),
}

/// A point that was tried, which may be infeasible.
#[derive(Clone, Debug, PartialEq)]
pub struct Found {
    /// The sum of its constraints' violations.
    pub violation: f64,
    /// Its value, with +∞ for NaN.
    pub value: f64,
    /// Its coordinates. There are none until a point has been tried.
    pub point: Vec<f64>,
}

impl Found {
    /// What any point is as good as.
    pub const NOTHING: Self =
        Self { violation: f64::INFINITY, value: f64::INFINITY, point: Vec::new() };

    /// Less is better: feasibility comes first, and then the value.
    pub fn rank(&self) -> (f64, f64) {
        (self.violation, self.value)
    }

    /// Whether it is feasible, and has a value.
    pub fn is_answer(&self) -> bool {
        self.violation == 0.0 && self.value < f64::INFINITY
    }

    /// Takes a point that is better than this one, or the first of all, and says if it did.
    #[inline]
    pub fn improve(
        &mut self,
        violation: f64,
        value: f64,
        point: impl FnOnce() -> Vec<f64>,
    ) -> bool {
        let value = if value.is_nan() { f64::INFINITY } else { value };
        let is_better = (violation, value) < self.rank() || self.point.is_empty();
        if is_better {
            *self = Self { violation, value, point: point() };
        }
        is_better
    }

    /// What it comes to, as the best point of a search that may have tried `every_state`.
    ///
    /// # Errors
    /// Unless it is feasible and its value is finite.
    pub fn verdict(self, every_state: bool) -> Result<Optimum, NoOptimum> {
        let Self { violation, value, point } = self;
        match value {
            _ if violation > 0.0 => {
                Err(NoOptimum::Infeasible { nearest: point, is_proven: every_state })
            }
            f64::INFINITY => Err(NoOptimum::Undefined(point)),
            f64::NEG_INFINITY => Err(NoOptimum::Unbounded(point)),
            _ => Ok(Optimum { value, point, optimal: every_state }),
        }
    }
}
