//! Minimising any function of real variables, under bounds and constraints.
//!
//! Three searches take turns, since each has functions that defeat it. Whatever one finds is taken
//! to the bottom of its basin, and made feasible. [`minimise`] has an example.
//!
//! | module | its job | it suits |
//! | --- | --- | --- |
//! | `coordinates` | anneals one coordinate at a time | many minima, in variables that interact little |
//! | `refit` | draws a population from a normal that is refitted to its best members | ridges, kinks, steps, and ripples on a bowl |
//! | `search` | hops from basin to basin | smooth functions with minima in no order |
//! | `descend`, `settle` | quasi-Newton descent, and the method of multipliers | the last digits |

mod region;

mod landscape;

mod coordinates;
mod descend;
mod refit;

mod settle;

mod search;

pub use search::{minimise, search};
