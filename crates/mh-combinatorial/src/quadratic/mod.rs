//! Max-cut, QUBO and Ising models: sparse quadratic scores on bits, and an annealer for them.
//!
//! ```
//! use mh_combinatorial::{Plan, quadratic::Quadratic};
//!
//! // No cut takes every edge of a ring of five.
//! let ring: Vec<_> = (0..5).map(|i| (i, (i + 1) % 5, 1.0)).collect();
//! let best = Quadratic::max_cut(5, &ring)?.optimise(&Plan::default());
//! assert_eq!(best.value, 4.0);
//! # Ok::<(), mh_combinatorial::Error>(())
//! ```
//!
//! | stage | modules |
//! | --- | --- |
//! | state the problem and its answer | `form`, `assignment` |
//! | make it smaller | `eliminate`, `contract` |
//! | anneal it | `temperatures`, `layout`, `replicas`, `anneal`; or plainly, `flip` |
//! | make one solution of many | `merge`, `recombine` |
//! | cross the walls of penalties | `tabu` |
//! | share out the budget among those | `rounds`, `best`, `search` |

mod anneal;
mod assignment;
mod best;
mod contract;
mod eliminate;
mod flip;
mod form;
mod layout;
mod merge;
mod recombine;
mod replicas;
mod rounds;
mod search;
mod tabu;
mod temperatures;

pub use assignment::Assignment;
pub use form::{Coefficient, Quadratic};
pub(crate) use layout::{LANES, Real, Row};
