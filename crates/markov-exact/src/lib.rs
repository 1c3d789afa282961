//! Finite Markov chains by linear algebra, accurate in every entry.
//!
//! A [`Chain`] is classified first, and each class is then solved by an elimination that never
//! subtracts (Grassmann, Taksar and Heyman). A chance of 1e-200 therefore has as many right digits
//! as a chance of a half. The same code runs on `f64` and, with the `fractions` feature, on exact
//! fractions, in discrete time and [with rates](Chain::from_rates). Sparse chains stay sparse.
//!
//! ```
//! use markov_exact::{Chain, DMatrix};
//!
//! let weather = Chain::from_matrix(&DMatrix::from_row_slice(2, 2, &[0.75, 0.25, 0.5, 0.5]))?;
//! assert!(weather.is_regular());
//!
//! let long_run = &weather.stationary()?[0].chances;
//! assert!((long_run[0] - 2.0 / 3.0_f64).abs() < 1e-15);
//!
//! let until_rain = weather.absorbing_at(&[1])?.absorption()?;
//! assert_eq!(until_rain.time[0], 4.0);
//! # Ok::<(), markov_exact::Error>(())
//! ```
//!
//! States count from 0. Large jobs use rayon's current pool, and give the same numbers on any
//! number of threads. With the `serde` feature, answers can be stored; a vector is then a list, and
//! a matrix a list of rows.

mod absorption;
mod answers;
mod arithmetic;
mod balance;
mod block;
mod build;
mod chain;
mod classes;
mod contraction;
mod counts;
mod eliminate;
mod error;
mod instances;
mod iterate;
mod limits;
mod lists;
mod moves;
mod multilevel;
mod number;
mod parallel;
mod partition;
mod passage;
mod region;
mod route;
mod search;
#[cfg(feature = "serde")]
mod serial;
mod sizes;
mod solver;
mod spectrum;
mod stationary;
mod steps;
mod table;
mod time;

pub use answers::{Absorption, AbsorptionCost, Convergence, Passage, Stationary};
pub use arithmetic::{Arithmetic, Number};
pub use chain::Chain;
pub use classes::Class;
pub use counts::Counts;
pub use error::Error;
pub use moves::Moves;
pub use nalgebra::{DMatrix, DVector};
#[cfg(feature = "fractions")]
pub use number::fraction::{Fraction, parse_fraction};
pub use sizes::{MAX_DENSE_STATES, MAX_MOVES, MAX_STATES};
