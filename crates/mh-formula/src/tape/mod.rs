//! A graph as a flat list of loops over rows, and the interpreter that runs it.
//!
//! Memory is numbered in slots, each a [`Lanes`](mh_lanes::Lanes): the point, the outputs, and then
//! the scratch space. Most vectors exist only a tile of rows at a time, in registers that all loops
//! share. A scalar, or a vector that is indexed, has slots until its last reader has run.

mod choose;
mod combine;
mod eval;
mod instruction;
mod layout;
mod matrix;
mod parts;
mod print;
mod program;
mod schedule;
mod special;
mod tile;
mod totals;
mod usage;

pub(crate) use layout::compile;
pub use program::Program;
