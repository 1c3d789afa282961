//! The point at which a formula is least or greatest.

mod objective;

mod best;
mod refusal;
mod structure;

mod optimiser;

pub use best::{Best, Named};
pub use optimiser::Optimiser;
