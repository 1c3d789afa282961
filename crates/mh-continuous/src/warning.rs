//! What can be wrong with a run on real variables, beyond what its draws show.

use std::fmt;

use mh_core::{Caveat, Plan, Run};

/// A warning of the sampler's own. [`Warning::downcast`](crate::Warning::downcast) gives it back.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum SamplingWarning {
    /// The search gave up while it was still finding modes.
    ManyModes {
        /// How many it had found.
        found: usize,
    },
    /// The density is costly, so the population that looks for further modes was stopped on its way.
    /// This isn't fatal.
    ShortSearch,
    /// Hamiltonian trajectories broke down.
    Divergences {
        /// How many did.
        count: u64,
        /// How many there were in all.
        trajectories: u64,
        /// Whether the region that they bar could move a mean.
        could_bias: bool,
    },
    /// Mass that matters lies nearer to a bound than floating point resolves.
    AtBound,
    /// Mass that matters lies deeper in the neck of a funnel than floating point resolves.
    InNeck,
    /// No proposal was accepted.
    NeverAccepted,
    /// The name of each stated conditional that isn't the density's own, and the share of its
    /// draws that were refused. This isn't fatal.
    WrongConditionals(Vec<(String, f64)>),
    /// The gradient isn't the density's, so finite differences took its place. This isn't fatal.
    WrongGradient {
        /// Where it is most wrong, counting from 0. There is none if it is the log density that
        /// comes with the gradient that differs.
        coordinate: Option<usize>,
    },
}

impl Caveat for SamplingWarning {
    fn code(&self) -> &'static str {
        match self {
            Self::ManyModes { .. } => "many-modes",
            Self::ShortSearch => "short-search",
            Self::Divergences { .. } => "divergences",
            Self::AtBound | Self::InNeck => "at-bound",
            Self::NeverAccepted => "never-moved",
            Self::WrongConditionals(_) => "wrong-conditional",
            Self::WrongGradient { .. } => "wrong-gradient",
        }
    }

    fn is_fatal(&self) -> bool {
        match self {
            Self::Divergences { could_bias, .. } => *could_bias,
            Self::ShortSearch | Self::WrongConditionals(_) | Self::WrongGradient { .. } => false,
            _ => true,
        }
    }
}

impl fmt::Display for SamplingWarning {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ManyModes { found } => write!(
                out,
                "The search had found {found} of the modes and was still finding others, so the chains \
                 may have missed some. If they are relabellings of one another, make a variable `ordered`."
            ),
            Self::ShortSearch => out.write_str(
                "The density is costly, so the search for further modes was cut short, at as many \
                 evaluations as sampling takes. A higher `ess` lengthens it.",
            ),
            Self::Divergences { count, trajectories, could_bias: false } => write!(
                out,
                "{count} of {trajectories} trajectories diverged: too few to move the result."
            ),
            Self::Divergences { count, trajectories, could_bias: true } => write!(
                out,
                "{count} of {trajectories} trajectories diverged: the density has a region too \
                 sharply curved for the chains to enter, so the result may be biased. If a scale \
                 such as `tau` governs other variables, write those as `mu + tau * z` for a \
                 standard `z`, or give it a prior that keeps it from 0."
            ),
            Self::AtBound => out.write_str(
                "The density piles up closer to a bound than floating point can tell apart, so \
                 some of its mass was left out. Sample the logarithm of the distance from that \
                 bound, or use a prior that falls away there.",
            ),
            Self::InNeck => out.write_str(
                "A scale that governs other variables piles up closer to 0 than floating point \
                 can follow, so the density's total may be infinite. Give the scale a prior that \
                 falls away there, or is flat.",
            ),
            Self::NeverAccepted => out.write_str(
                "No proposal was ever accepted. Try a smaller scale, or the default method.",
            ),
            Self::WrongConditionals(wrong) => {
                let each =
                    |(name, share): &(String, f64)| format!("`{name}` ({:.2}%)", 100.0 * share);
                write!(
                    out,
                    "The accept rule refused draws from the stated conditional of {}, so that is \
                     not the density's own conditional. It costs speed and not truth, but check it.",
                    wrong.iter().map(each).collect::<Vec<_>>().join(", ")
                )
            }
            Self::WrongGradient { coordinate } => {
                match coordinate {
                    Some(at) => {
                        write!(out, "The gradient disagrees with the density in coordinate {at}")
                    }
                    None => write!(
                        out,
                        "The gradient comes with another log density than the one given"
                    ),
                }?;
                out.write_str(", so finite differences took its place, which is slower.")
            }
        }
    }
}

/// Whether leaving out a `share` of the mass could move a mean by a tenth of its standard error.
pub(crate) fn could_bias(share: f64, run: &Run) -> bool {
    let least_ess = run.estimates.iter().filter_map(|estimate| estimate.ess).reduce(f64::min);
    share * least_ess.unwrap_or(0.0).max(Plan::DEFAULT_ESS).sqrt() > 0.1
}
