//! Stan's functions and distributions, as its Functions Reference defines them.

mod algebra;
mod arrays;
mod categories;
mod covariances;
mod decompositions;
mod elements;
mod exponential;
mod function;
mod lookup;
mod markov;
mod multivariate;
mod rarer;
mod reductions;
mod regressions;
mod structures;
mod univariate;

pub(crate) use lookup::Builtin;
pub(crate) use structures::{breach, constrain, freedom};
pub(crate) use univariate::{common_len, stretched};
