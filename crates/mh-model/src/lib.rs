//! Variables, data and statements, made into a model that can be sampled, integrated or optimised.
//!
//! ```
//! use mh_model::{Model, Real};
//!
//! let y = [4.2, 5.1, 3.8, 6.0, 4.9, 5.4, 4.4, 5.7, 3.9, 5.2, 4.6, 5.6];
//! let model = Model::builder()
//!     .column("y", y)
//!     .variable("mu", Real::new())
//!     .variable("sigma", Real::new().min(0.0))
//!     .statement("y ~ normal(mu, sigma)")?
//!     .build()?;
//! let run = model.sampler().run()?;
//! println!("{run}");
//!
//! let mu = run.estimate("mu").unwrap();
//! assert!(run.trusted() && (mu.mean - 4.9).abs() < 4.0 * mu.se);
//! # Ok::<(), mh_model::Error>(())
//! ```
//!
//! Formulas are in the language of `mh`'s configs, and are compiled with their gradients to vector
//! code. A bound is given once, on its variable, and reaches whatever is run.
//!
//! | to | use |
//! | --- | --- |
//! | give data, variables, statements, conditions and estimates | [`Builder`] |
//! | declare a variable | [`Real`], [`Discrete`] |
//! | find means and quantiles | [`Model::sampler`] |
//! | set the seed or the length of a run | [`Plan`] |
//! | integrate, or sum over bits and permutations | [`Model::integral`], [`Model::integral_of`] |
//! | find the marginal likelihood | [`Model::evidence`] |
//! | find where a formula is least or greatest | [`Model::minimise`], [`Model::maximise`] |
//! | cross-validate | [`Model::log_likelihood`] |
//! | give part of the density as code | [`Sampler::times`] |
//! | prove a discrete sampler right | [`Sampler::audit`] |
//! | see how the density is made up | [`Model::factors`] |
//! | use a kernel of your own | [`Model::target`], with `mh-continuous` |

// Each of these imports only those above it.
mod error;

mod source;

mod data;
mod declaration;
mod variable;

mod domain;
mod factor;

mod product;
mod quantities;
mod target;

mod slice;

mod model;

mod explain;
mod gibbs;
mod method;

mod discrete;
mod prior;

mod leads;

mod jumps;
mod necks;
mod sampled;
mod tail;

mod cut;
mod mass;
mod rare;
mod reals;

mod tolerance;

mod integration;

mod pieces;

mod evidence;
mod integral;
mod optimise;
mod pointwise;
mod sampler;

pub use data::Column;
pub use declaration::{Declaration, Discrete, Real};
pub use discrete::Sum;
pub use error::{Error, ErrorKind, Part, Place};
pub use evidence::{Evidence, EvidenceIntegral};
pub use factor::{Factor, Role};
pub use gibbs::Conditional;
pub use integral::Integral;
pub use method::Method;
pub use mh_continuous::integrate::Integrated;
pub use mh_core::{Estimate, Plan, Run, Solution, Warning};
pub use model::{Builder, Model};
pub use optimise::{Best, Named, Optimiser};
pub use pointwise::Pointwise;
pub use sampled::Sampled;
pub use sampler::{Audited, Sampler};
pub use source::Values;
pub use variable::Variable;

/// Runs the tutorial's Rust. Only doctests read that file, so the crate builds without it.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/tutorial.md")]
struct Tutorial;
