//! Changes of variables, which let chains move where nothing constrains them.

mod bounds;
mod interval;
mod map;
mod non_centred;
mod partial;
mod scaling;
#[cfg(test)]
mod tests;
mod transformed;

pub use bounds::Bounds;
pub(crate) use map::Transform;
pub(crate) use non_centred::{Funnel, Width};
pub(crate) use partial::{Contrast, Group, Partial};
pub(crate) use scaling::{Scale, Scaling};
pub(crate) use transformed::{Constrainer, Evaluator, Transformed};
