//! Minimising any function of bits and permutations, under any constraints.
//!
//! Up to [`Space::MAX_LISTED`](crate::Space::MAX_LISTED) states are all tried. More are annealed,
//! at temperatures that are read off the problem. [`minimise_bits`] has an example.

mod firmness;
mod moves;
mod pairs;
mod temperatures;

mod prices;
mod whole;

mod chain;
mod list;

mod anneal;

mod search;

pub use prices::{Incremental, Structure};
pub use search::{minimise_bits, minimise_permutation, search, search_with};
