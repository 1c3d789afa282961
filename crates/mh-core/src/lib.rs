//! The Metropolis–Hastings accept rule, one driver for every kind of chain, error bars that
//! allow for correlation, and an audit that proves a small discrete sampler right.
//!
//! A [`Kernel`] works on a state type of your own. This one colours a ring of five vertices,
//! favouring colourings in which neighbours differ:
//!
//! ```
//! use mh_core::{Choices, Driver, Metropolis, Plan, Quantity, audit, symmetric};
//!
//! #[derive(Clone, Debug, PartialEq, Eq, Hash)]
//! struct Colouring([usize; 5]);
//!
//! impl Colouring {
//!     fn clashes(&self) -> f64 {
//!         (0..5).filter(|&i| self.0[i] == self.0[(i + 1) % 5]).count() as f64
//!     }
//!     fn with(&self, vertex: usize, colour: usize) -> Self {
//!         let mut next = self.clone();
//!         next.0[vertex] = colour;
//!         next
//!     }
//!     fn all() -> impl Iterator<Item = Self> {
//!         (0..243).map(|code| Self([1, 3, 9, 27, 81].map(|place| code / place % 3)))
//!     }
//! }
//!
//! let weight = |s: &Colouring| -s.clashes();
//! let recolour = symmetric(|s: &Colouring, c: &mut dyn Choices| s.with(c.one_of(5), c.one_of(3)));
//! let kernel = Metropolis::new(weight, recolour);
//!
//! // The exact transition matrix of that very code is in detailed balance.
//! let proof = audit(&kernel, Colouring::all())?;
//! assert!(proof.passed());
//!
//! // Sampling it agrees with the exact answer.
//! let run = Driver::start(&Plan::default()).walk(
//!     &kernel,
//!     |_| Colouring([0; 5]),
//!     &[Quantity::discrete("clashes")],
//!     |s, values| values[0] = s.clashes(),
//! )?;
//! let clashes = &run.estimates[0];
//! assert!(run.trusted());
//! assert!((clashes.mean - proof.expectation(Colouring::clashes)).abs() < 4.0 * clashes.se);
//! # Ok::<(), mh_core::Error>(())
//! ```
//!
//! | to | use |
//! | --- | --- |
//! | sample a state type of your own | [`Metropolis`], or [`Kernel`] to price moves cheaply |
//! | take one step by hand | [`Kernel::step`] with a [`stream`] |
//! | optimise | [`Driver::anneal`] with a [`Schedule`] |
//! | get R-hat and effective sizes for draws of your own | [`Run::from_draws`] |
//! | give a density to the samplers of the other crates | [`Target`] and [`Observe`] |
//! | cross between modes, or measure a mass or a rare event | [`population`] |
//! | pool runs made on several machines | [`Pool`] |
//! | run many chains in lockstep | [`Chains`] and [`Driver::sample`] |
//!
//! Work runs on rayon's current thread pool. A seed gives the same numbers on any number of
//! threads, unless the clock stops the run.

mod accept;
mod choices;
mod discrete;
mod error;
pub mod optimise;
pub mod parallel;
pub mod population;
mod quantity;
mod run;
mod stats;
mod streams;
mod target;
mod warning;

pub use accept::{Proposed, log_acceptance};
pub use choices::Choices;
pub use discrete::{
    Annealing, Audit, Failure, Finite, Kernel, Metropolis, Position, Schedule, audit, symmetric,
};
pub use error::{Error, MAX_AUDIT_STATES};
pub use mh_lanes::Lanes;
pub use quantity::Quantity;
pub use rand;
pub use run::{Budget, Chains, Driver, Effort, Plan, Progress, Run, Solution, Stopped};
pub use stats::{
    Batches, Draws, Estimate, Interval, Mean, Outlier, Pool, Tally, quantile, student_t_975,
    weighted_quantiles,
};
pub use streams::{Generator, Streams, stream};
pub use target::{
    Batch, Evaluate, Hints, Observe, Observer, Outputs, Support, Target, TargetError, Tempering,
};
pub use warning::{Caveat, Culprit, Warning};
