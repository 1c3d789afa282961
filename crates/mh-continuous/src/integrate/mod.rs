//! Integrals and normalising constants, with true error bars.
//!
//! ```
//! use mh_continuous::integrate::Integral;
//!
//! // A peak far from the origin, on the whole plane.
//! let line = (f64::NEG_INFINITY, f64::INFINITY);
//! let peak = |x: &[f64]| (-0.5 * ((x[0] - 20.0).powi(2) + (x[1] - 20.0).powi(2))).exp();
//! let result = Integral::new([line, line], peak).rtol(1e-6).run()?;
//!
//! assert!(result.trusted());
//! assert!((result.value - std::f64::consts::TAU).abs() < 4.0 * result.se);
//! # Ok::<(), mh_continuous::Error>(())
//! ```
//!
//! # The default method
//!
//! It is randomised quasi-Monte Carlo. A *map* takes the unit cube onto the range, a lattice
//! rule averages over the cube, and each of the 32 lanes shifts the lattice at random, so that the
//! spread between lanes gives the error bar. No one map suits every integrand, so a
//! *portfolio* of estimators shares the work, and each checks the others for missed mass. In up to
//! three dimensions, adaptive cubature takes over wherever it converges.
//!
//! | step | where |
//! | --- | --- |
//! | look around, search for modes, refine, and stop | `stages` |
//! | choose which estimator gets more points, and when to add one | `portfolio` |
//! | judge each estimate against the target and the others | `assessment` |
//! | add up a lattice rule for each part of a map | `estimator`, `rule`, `lattice`, `sums` |
//! | or subdivide the cube | `cubature` |
//! | map the cube onto the range | `cube`, `domain` |
//! | … by a mixture on the integrand's modes | `modes`, `importance`, `distributions` |
//! | … or by a density that is moved onto a rare event | `guide` |
//! | … and by a learnt map of each axis | `vegas`, `spline` |
//! | tell whether the integral exists | `divergence` |
//! | count a tail that rounding cuts off | `rounding`, `ends` |
//!
//! Apart from all that, `chains` holds the textbook estimators of [`Integral::sample`].

mod assessment;
mod chains;
mod cubature;
mod cube;
mod distributions;
mod divergence;
mod domain;
mod ends;
mod estimator;
mod generator;
mod guide;
mod importance;
mod integral;
mod lattice;
mod modes;
mod outcome;
mod parts;
mod portfolio;
mod problem;
mod rounding;
mod rule;
mod spline;
mod stages;
mod sums;
mod vegas;
mod warning;

pub use chains::Sampling;
pub use guide::Guide;
pub use integral::Integral;
pub use outcome::{Integrated, Method, Milestone};
pub use problem::DEFAULT_RTOL;
pub use warning::IntegralWarning;
