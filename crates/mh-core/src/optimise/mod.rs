//! Minimising any function under constraints: what the searches on real and on discrete variables
//! share.
//!
//! An [`Objective`] gives a value and a *gap* for each constraint, which its [`Relation`] compares
//! with zero. [`race`] runs independent [`Searcher`]s on it, and keeps the best feasible point that
//! any of them saw. They are led there by a [`Lagrangian`], so they may cross infeasible ground.
//!
//! To minimise a closure, start from `mh_continuous::minimise` or `mh_combinatorial::minimise_bits`,
//! which give a [`Minimiser`].

mod objective;

mod lagrangian;
mod optimum;

mod minimiser;
mod race;

pub use lagrangian::Lagrangian;
pub use minimiser::{Minimiser, Search};
pub use objective::{Evaluator, Objective, Relation};
pub use optimum::{Found, NoOptimum, Optimum};
pub use race::{Searcher, race};
