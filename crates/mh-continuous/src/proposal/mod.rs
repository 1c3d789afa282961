//! The ways in which a chain proposes its next point.

mod custom;
mod fitted;
mod gibbs;
mod hamiltonian;
mod lookahead;
mod method;
mod walk;

pub use custom::Custom;
pub use gibbs::{Family, Gibbs};
pub(crate) use hamiltonian::tune;
pub(crate) use method::Method;
pub use walk::{BoxStep, Normal};
pub(crate) use walk::{Redraw, Shape, Walk};

/// How chains move. Whatever is proposed passes the Metropolis–Hastings accept rule.
///
/// Each proposal type converts into this, so [`Sampler::proposal`](crate::Sampler::proposal)
/// takes any of them.
#[derive(Default)]
#[non_exhaustive]
pub enum Proposal<'a> {
    /// Independent draws from a fitted mixture where that is good, and else Hamiltonian moves.
    #[default]
    Auto,
    /// Hamiltonian moves, tuned in warm-up.
    Hamiltonian,
    /// A fresh point from the whole box, whose bounds must be finite.
    Uniform,
    /// A uniform step within a box around the current point.
    Box(BoxStep),
    /// A normal step.
    Normal(Normal),
    /// Each coordinate in turn from its conditional distribution.
    Gibbs(Gibbs<'a>),
    /// A function of your own.
    Custom(Custom<'a>),
}

impl From<BoxStep> for Proposal<'_> {
    fn from(step: BoxStep) -> Self {
        Self::Box(step)
    }
}

impl From<Normal> for Proposal<'_> {
    fn from(step: Normal) -> Self {
        Self::Normal(step)
    }
}

impl<'a> From<Gibbs<'a>> for Proposal<'a> {
    fn from(gibbs: Gibbs<'a>) -> Self {
        Self::Gibbs(gibbs)
    }
}

impl<'a> From<Custom<'a>> for Proposal<'a> {
    fn from(custom: Custom<'a>) -> Self {
        Self::Custom(custom)
    }
}
