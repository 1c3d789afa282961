//! Why a sample of bits or permutations can't be trusted.

use std::fmt;

use mh_core::Caveat;

use crate::method::Method;

/// A fault that only discrete samplers have. [`Warning::downcast`](mh_core::Warning::downcast)
/// finds it. Items are counted from 1 in messages, and from 0 in fields.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Doubt {
    /// The method's moves don't lead from one state of positive weight to another.
    Reducible {
        /// The method.
        method: Method,
        /// Where a chain begins.
        from: Vec<usize>,
        /// Where it can't get.
        to: Vec<usize>,
    },
    /// Chains that began with all bits clear never came to overlap those that began with all set.
    PhasesApart,
    /// Exchanges alone never alter how many items a knapsack holds.
    FixedCount,
    /// Single flips don't lead from the first of these items of a knapsack to the second.
    ItemsApart([usize; 2]),
    /// The chains' estimate is further from the exact sum than chance explains.
    Stuck {
        /// The quantity.
        name: String,
        /// Its mean by the chains.
        sampled: f64,
        /// Its mean by the sum.
        exact: f64,
    },
    /// The quantity of this name is NaN or infinite at a state that was summed.
    Undefined(String),
}

impl Caveat for Doubt {
    fn code(&self) -> &'static str {
        match self {
            Self::Reducible { .. } | Self::PhasesApart | Self::FixedCount | Self::ItemsApart(_) => {
                "reducible"
            }
            Self::Stuck { .. } => "stuck",
            Self::Undefined(_) => "undefined",
        }
    }

    fn is_fatal(&self) -> bool {
        true
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const PARTIAL: &str = "chains see only part of the target.";
        const REMEDY: &str = "Try the default method.";
        match self {
            Self::Reducible { method, from, to } => write!(
                out,
                "`{method}` finds no way from {} to {} that keeps to states of positive weight, \
                 so its {PARTIAL} {}",
                abridged(from),
                abridged(to),
                if *method == Method::Auto {
                    "Choose variables in which the allowed states are a small change apart."
                } else {
                    REMEDY
                }
            ),
            Self::PhasesApart => write!(
                out,
                "Chains that began with every bit clear haven't met those that began with every bit \
                 set, so the {PARTIAL} Run for longer, or try the method `smc`."
            ),
            Self::FixedCount => {
                write!(out, "Exchanges never alter the number of items, so the {PARTIAL} {REMEDY}")
            }
            Self::ItemsApart([from, to]) => write!(
                out,
                "Single flips can't get from item {} to item {}, because they don't fit together \
                 and the empty set has no value, so the {PARTIAL} {REMEDY}",
                from + 1,
                to + 1
            ),
            Self::Stuck { name, sampled, exact } => write!(
                out,
                "The chains put `{name}` at {sampled}, but a sum over all states gives {exact}: \
                 they are stuck in part of the target. {REMEDY}"
            ),
            Self::Undefined(name) => {
                write!(out, "`{name}` is undefined or infinite at a state that has weight.")
            }
        }
    }
}

fn abridged(state: &[usize]) -> String {
    let entries: Vec<String> = state.iter().take(24).map(usize::to_string).collect();
    format!("[{}{}]", entries.join(", "), if state.len() > entries.len() { ", …" } else { "" })
}
