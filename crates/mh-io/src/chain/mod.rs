//! Finite chains: matrices, lists of edges, Matrix Market files and observed sequences.

mod edges;
mod entries;
mod instance;
mod market;
mod matrix;
mod paths;
mod sequence;
mod shape;
mod subjects;
mod wide;

pub use entries::Entries;
pub use instance::{Chain, ChainOptions, Evaluate, Layout, Weights};

use crate::error::Result;
use crate::input::Input;
use crate::matrix::Matrix;
use crate::record::Record;
use crate::source::Source;
use crate::table::Rows;
use instance::{MOST_IN_TABLE, MOST_STATES};

impl Chain {
    /// Reads the moves of a chain as they are written. Nothing is checked about their sums.
    ///
    /// # Errors
    /// If the source is malformed or ambiguous, or has more than 10 million states, 10,000 in a
    /// square table, or 100 million moves.
    pub fn read(source: Source<'_>, options: ChainOptions<'_>) -> Result<(Self, Record)> {
        let input = Input::open(source)?;
        if market::is_matrix_market(input.head()) {
            return market::read(input, options);
        }
        if options.layout == Some(Layout::Sequence) {
            return sequence::read(Rows::open(input)?);
        }
        let table = Rows::open(input)?.headed(edges::sought())?;
        match options.layout {
            Some(Layout::Edges) => edges::read(table, options),
            None if edges::is_edge_list(&table) => edges::read(table, options),
            _ => matrix::read(table, options),
        }
    }

    /// Takes the entries of a square matrix as moves. Only the limits in `options` apply.
    ///
    /// # Errors
    /// If an entry is not finite or is negative off the diagonal, or past the limits of `read`.
    pub fn from_matrix(mut matrix: Matrix, options: ChainOptions<'_>) -> Result<(Self, Record)> {
        let (record, is_table) = (matrix.record()?, matrix.places.is_none());
        let states = matrix.size(if is_table { MOST_IN_TABLE } else { MOST_STATES })?;
        let names = matrix.labels.take().map(FromIterator::from_iter);
        let entries = Entries::of(matrix, |entries| options.keeps_digits(states, entries))?;
        let (weights, lines) = (Weights::Numbers, Vec::new());
        Ok((Self { states, names, entries, weights, is_table, lines }, record))
    }
}
