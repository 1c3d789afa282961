//! What sampling gives back.

use std::fmt;
use std::ops::Deref;

use mh_core::Run;

use crate::strategy::Strategy;

/// A [`Run`], which it dereferences to, and how that was made.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Sampled {
    /// The estimates, the draws and the warnings.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub run: Run,
    /// What the sampler chose. There is none if it was stopped before it had.
    pub strategy: Option<Strategy>,
    /// How many trajectories diverged after warm-up, if there were Hamiltonian moves.
    pub divergences: Option<u64>,
}

impl Sampled {
    /// The name under which [`Draws::unreported`](mh_core::Draws::unreported) gives each draw's
    /// log density, in the coordinates that the chains moved in, if the sampler chose its kernel.
    pub const LOG_DENSITY: &str = "log density";
    /// The same for whether a draw's trajectory diverged, if there were Hamiltonian moves.
    pub const DIVERGED: &str = "diverged";
}

impl Deref for Sampled {
    type Target = Run;

    fn deref(&self) -> &Run {
        &self.run
    }
}

impl fmt::Display for Sampled {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.run.fmt(out)?;
        self.strategy.iter().try_for_each(|strategy| write!(out, "\n{strategy}"))
    }
}
