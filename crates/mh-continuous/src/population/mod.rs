//! What [`mh_core::population`] needs on real variables: where particles begin, and their moves.

mod path;

mod jumps;

mod moves;
mod scan;

mod scout;

pub use jumps::Jumps;
pub use moves::{Particles, Tuning};
pub use scout::{Scout, Scouted};
