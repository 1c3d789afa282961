//! A run from start to finish: describe it, warm it up, and sample.

mod block;
mod builder;
mod light;
mod observed;
mod sampled;
mod warm;

pub use builder::Sampler;
pub use sampled::Sampled;
pub use warm::WarmSampler;
