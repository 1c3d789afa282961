//! The operators, functions and distributions that every front end shares, as nodes of the `ir`.

mod densities;
mod distribution;
mod draws;
mod family;
mod functions;
mod table;
mod tails;

pub(crate) use densities::LN_ROOT_TAU;
pub use distribution::Distribution;
pub(crate) use family::Domain;
pub(crate) use functions::{Function, infix, log_sum_exp, log_sum_exp_across};
