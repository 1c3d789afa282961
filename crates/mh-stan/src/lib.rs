//! A Stan program and its data, made into a target that `mh`'s samplers can run.
//!
//! There is no C++ compiler. The program is run once, with its data known, and the arithmetic
//! that it does on its parameters is compiled to vector code, with its gradient.
//!
//! ```
//! use mh_stan::{Data, Program, Settings};
//!
//! let text = "
//!     data { int N; vector[N] y; }
//!     parameters { real mu; }
//!     model { for (n in 1:N) y[n] ~ normal(mu, 1); }
//! ";
//! let data = Data::from_json("data.json", r#"{"N": 3, "y": [1, 2, 6]}"#)?;
//! let posterior = Program::parse("mean.stan", text)?.compile(&data, Settings::default())?;
//! let slope = posterior.log_density_and_gradient(&[2.0])[1];
//! assert!((slope - 3.0).abs() < 1e-12);
//! # Ok::<(), mh_stan::Error>(())
//! ```
//!
//! A [`Posterior`] is an `mh_core::Target`, which `mh_continuous::Sampler` samples.

// Each of these imports only those above it.
mod error;

mod syntax;
mod trace;

mod roll;
mod value;

mod data;
mod library;
mod solvers;

mod check;

mod evaluate;
mod generated;
mod program;

mod reported;

mod posterior;

pub use data::Data;
pub use error::{Error, ErrorKind, Place};
pub use mh_formula::Concavity;
pub use posterior::{Posterior, Settings};
pub use program::Program;
pub use reported::Constant;
pub use syntax::{Include, MAX_NESTING};
