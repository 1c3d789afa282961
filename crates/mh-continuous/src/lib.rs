//! Sampling and integration of densities on real vectors.
//!
//! A [`Sampler`] takes the logarithm of a density, which needn't be normalised, and gives means
//! with error bars that allow for the correlation between steps:
//!
//! ```
//! use mh_continuous::{Normal, Sampler};
//!
//! let log_p = |x: &[f64]| {
//!     let (x, y) = (x[0], x[1]);
//!     -(x * x * y * y + x * x + y * y - 8.0 * x - 8.0 * y) / 2.0
//! };
//! let run = Sampler::new(2, log_p)
//!     .proposal(Normal::new(2.0)?)
//!     .estimate("x", |x| x[0])
//!     .run()?;
//!
//! let x = &run.estimates[0];
//! assert!(run.trusted());
//! assert!((x.mean - 1.85997).abs() < 4.0 * x.se);
//! # Ok::<(), mh_continuous::Error>(())
//! ```
//!
//! Without a proposal it finds the modes, and tunes itself. A gradient is optional:
//!
//! ```
//! use mh_continuous::{Bounds, Sampler};
//!
//! let run = Sampler::new(1, |x| 2.0 * x[0].ln() - x[0])
//!     .gradient(|x, gradient| {
//!         gradient[0] = 2.0 / x[0] - 1.0;
//!         2.0 * x[0].ln() - x[0]
//!     })
//!     .bounds(Bounds::new([(0.0, f64::INFINITY)])?)
//!     .run()?;
//! assert!((run.estimates[0].mean - 3.0).abs() < 4.0 * run.estimates[0].se);
//! # Ok::<(), mh_continuous::Error>(())
//! ```
//!
//! | to | use |
//! | --- | --- |
//! | set the seed or the length of a run | [`Plan`] |
//! | choose a proposal, or write one | [`Proposal`], [`Gibbs`], [`Custom`] |
//! | mix kernels of your own with the tuned one | [`kernel`] |
//! | state a cost, keep scratch space or fail | [`Sampler::cost`], [`Closure::fallible`] |
//! | take single steps | [`Sampler::warm_up`], then [`WarmSampler::step`] |
//! | evaluate many points at a time | [`Target`], and [`Sampler::from_target`] |
//! | cross between many modes, or reach a rare event | [`Particles`] |
//! | integrate | [`integrate`] |
//! | find the least value of a function | [`minimise`] |
//!
//! The feature `serde` makes the results serialisable.

// Each group of modules uses only those before it.
mod differences;
mod error;
mod matrix;
mod rows;
mod undefined;
mod warning;
mod weights;

mod closure;
mod function;

mod transform;

pub mod kernel;

mod approx;

mod adapt;

mod proposal;
mod start;
mod strategy;

mod setup;

mod auto;

mod population;
mod sampler;

pub mod integrate;
pub mod optimise;

pub use closure::Closure;
pub use error::Error;
pub use function::Function;
pub use kernel::{Custom, Family, Gibbs};
pub use mh_core::{
    Batch, Batches, Driver, Estimate, Evaluate, Generator, Hints, Observe, Outputs, Plan, Quantity,
    Run, Stopped, Support, Target, TargetError, Warning, rand,
};
pub use mh_lanes::{self as lanes, Lanes};
pub use optimise::minimise;
pub use population::{Jumps, Particles, Scout, Scouted, Tuning};
pub use proposal::{BoxStep, Normal, Proposal};
pub use sampler::{Sampled, Sampler, WarmSampler};
pub use strategy::{Starts, Strategy};
pub use transform::Bounds;
pub use warning::SamplingWarning;
