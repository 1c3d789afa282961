//! From the `ir` to a graph that is cheap to compute, and its gradient.
//!
//! [`lower`] walks the `ir` once, from the leaves up, and offers each node to the [`Pass`]es that
//! could improve it, so that each pass sees operands which all have finished with. Then the
//! matrices are collected, which needs the whole graph, and last comes the gradient.

mod algebra;
mod exact;
mod gradient;
mod log_space;
mod logits;
mod lower;
mod matrices;
mod pass;
mod qr;
mod repeats;
mod rows;
mod squares;
mod sums;
mod terms;
mod vector;

pub(crate) use lower::Lowering;
pub use pass::Pass;
