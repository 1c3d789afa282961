//! From a syntax tree to the `ir`, with names resolved, and shapes, levels and constants checked.

mod advice;
mod call;
mod chances;
mod factor;
mod formula;
mod index;
mod names;
mod value;

pub(crate) use advice::Joined;
pub(crate) use call::Call;
pub(crate) use factor::distribution;
pub(crate) use names::{Binding, Checker, Facts, Names, not_constant};
pub(crate) use value::Value;
pub use value::{Expression, Levels};
