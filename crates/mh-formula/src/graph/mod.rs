//! Expressions as operations on flat vectors, and the values of those that are constant.
//!
//! Nothing here rewrites: the constructors only share equal nodes. A node's operands always have
//! smaller ids than it, which lets every walk be a loop, however deep the graph.

mod constant;
mod degree;
mod extreme;
mod node;
mod op;
mod print;
mod range;
mod watch;

pub(crate) use node::{
    Dependence, Graph, Id, Node, Piece, Predictor, Seam, joint_dependence, reach,
};
pub(crate) use op::{Direction, Op, Recurrence, Reduction, two_sum};
pub(crate) use watch::Watch;
