//! Finite chains, from a file or from the config, checked and ready for `markov-exact`.

mod names;
mod options;
mod rates;
mod sums;
mod typed;
mod written;

pub(crate) use names::Names;
pub(crate) use options::{FRACTION_STATES, Options, past_limit};
pub(crate) use sums::{MOST_RESCALED, ROUNDING_OF_SUMS};
pub(crate) use typed::from_config;
pub(crate) use written::{Source, read};
