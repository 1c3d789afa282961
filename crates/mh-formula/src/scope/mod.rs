//! The crate's front door, which takes an expression through each stage in turn.

mod branches;
mod build;
mod concavity;
mod constraints;
mod density;
mod effects;
mod operations;
mod quadratic;
mod scales;
mod simplex;
mod store;
mod switches;

pub use concavity::Concavity;
pub use constraints::Constraint;
pub use density::{Factor, Prior, Term};
pub use effects::{Effect, Link};
pub use operations::Operation;
pub use quadratic::Quadratic;
pub use simplex::Simplex;
pub use store::{Column, Scope, Variable};
pub use switches::Switch;
