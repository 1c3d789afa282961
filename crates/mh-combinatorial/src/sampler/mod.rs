//! Expectations under any weight on bits and permutations.

mod builder;
mod closures;
mod cloud;
mod constraint;
mod incremental;
mod lockstep;
mod particles;
mod problem;
mod reach;
mod sampled;
mod solve;
mod start;
mod states;
mod sum;
mod table;

pub use builder::Sampler;
pub use closures::{Closures, Entry, Estimates};
pub use constraint::Constraint;
pub use particles::Particles;
pub(crate) use problem::Problem;
pub(crate) use reach::compare;
pub use sampled::{Sampled, Sum};
