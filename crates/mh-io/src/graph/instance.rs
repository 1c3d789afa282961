//! A graph or a QUBO as a file gives it.

use crate::error::Result;
use crate::table::Row;

pub(super) const MOST_VARIABLES: usize = 1_000_000;
pub(super) const MOST_TERMS: usize = 50_000_000;
pub(super) const TOO_MANY_TERMS: &str = "this passes the limit of 50 million edges or terms";

/// What the rows of a file stand for, which their layout doesn't show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// The edges of a graph, whose weights are 1 unless they are given.
    Edges,
    /// The terms of a quadratic function. One with equal ends is linear.
    QuboTerms,
}

/// Weighted pairs of variables.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Graph {
    /// The number of variables.
    pub size: usize,
    /// Two variables, counted from 0, and a weight. Each counts once, and repeats add up.
    pub terms: Vec<(usize, usize, f64)>,
    /// Empty if the variables are simply 1 to `size`.
    pub names: Vec<String>,
    /// Whether the file says that its variables are −1 or 1, and not 0 or 1.
    pub spins: bool,
}

impl Graph {
    #[inline]
    pub(super) fn push(&mut self, term: (usize, usize, f64), row: &Row) -> Result<()> {
        if self.terms.len() == MOST_TERMS {
            return Err(row.row_error(TOO_MANY_TERMS));
        }
        self.terms.push(term);
        Ok(())
    }
}
