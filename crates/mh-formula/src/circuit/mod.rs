//! Formulas as networks of scalar gates, for searches that change a few coordinates at a time.
//!
//! A change is carried only as far as it alters anything, and a sum takes it as a difference
//! without looking at its other terms. These are the *invariants* of constraint-based local search.

mod gate;

mod unroll;

mod network;
mod pairs;
mod running;

pub use network::Circuit;
pub use pairs::Pairs;
pub use running::Running;
