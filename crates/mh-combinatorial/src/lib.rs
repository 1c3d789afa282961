//! Sampling and annealing on bit vectors, permutations, knapsacks, cuts and tours.
//!
//! A [`Sampler`] takes any weight and condition on bits or on a permutation. This one draws evenly
//! from the orderings of 1 to 7 that are nearly sorted:
//!
//! ```
//! use mh_combinatorial::{Method, Sampler};
//!
//! let sampler = Sampler::permutations(7, |_| 0.0)?
//!     .condition(|x| x.iter().zip(1..).map(|(entry, j)| j * entry).sum::<usize>() > 128)
//!     .estimate("last", |x| x[6] as f64);
//!
//! // By default, so few states are all summed.
//! let exact = sampler.run()?.run.estimates[0].mean;
//! assert!((exact - 181.0 / 30.0).abs() < 1e-12);
//!
//! // A named method really walks, and its exact transition matrix can be checked.
//! let sampler = sampler.method(Method::Neighbours);
//! assert!(sampler.audit()?.passed());
//! let last = &sampler.run()?.run.estimates[0];
//! assert!((last.mean - exact).abs() < 4.0 * last.se);
//! # Ok::<(), mh_combinatorial::Error>(())
//! ```
//!
//! | to | use |
//! | --- | --- |
//! | sample bits or permutations | [`Sampler`], with closures or a [`Target`](mh_core::Target) |
//! | minimise any function of them | [`minimise_bits`], [`minimise_permutation`], [`optimise`] |
//! | fill or sample a knapsack | [`knapsack`] |
//! | find a large cut, or minimise a QUBO or an Ising energy | [`quadratic`] |
//! | find a short tour | [`tsp`] |

mod doubt;
mod error;
pub mod knapsack;
mod method;
mod moves;
pub mod optimise;
pub mod quadratic;
mod sampler;
mod schedule;
mod space;
pub mod tsp;

pub use doubt::Doubt;
pub use error::Error;
pub use method::Method;
pub use mh_core::{
    Audit, Driver, Effort, Estimate, Failure, Plan, Quantity, Run, Solution, Stopped, Warning,
};
pub use optimise::{minimise_bits, minimise_permutation};
pub use sampler::{Closures, Constraint, Entry, Estimates, Particles, Sampled, Sampler, Sum};
pub use schedule::Cooling;
pub use space::Space;
