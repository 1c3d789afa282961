//! Weighted moves between states, before they are known to be chances.

use crate::limits::check_size;
use crate::lists::Lists;
use crate::{DMatrix, Error, Number};

/// A sparse square matrix of non-negative weights: chances, counts or links.
#[derive(Clone, Debug, PartialEq)]
pub struct Moves<T> {
    /// For each state, its targets in increasing order, with positive weights.
    pub(crate) rows: Lists<(u32, T)>,
}

impl<T: Number> Moves<T> {
    /// Collects `(from, to, weight)` entries, in any order. Repeated moves add up.
    ///
    /// It goes through `entries` more than once, so pass an iterator that borrows them.
    pub fn from_entries(
        states: usize,
        entries: impl Iterator<Item = (usize, usize, T)> + Clone,
    ) -> Result<Self, Error> {
        if states == 0 {
            return Err(Error::Empty);
        }
        check_size(states, 0)?;
        entries.clone().try_for_each(|(from, to, weight)| match from.max(to) {
            state if state >= states => Err(Error::NoSuchState { state, states }),
            _ if !weight.is_weight() => Err(Error::BadWeight { from, to }),
            _ => Ok(()),
        })?;
        let positive = entries.filter(|(_, _, weight)| !weight.is_zero());
        let mut rows =
            Lists::gather(states, positive.map(|(from, to, weight)| (from, (to as u32, weight))));
        rows.sort_and_merge(|(to, _)| *to, |(_, total), (_, weight)| *total += weight);
        check_size(states, rows.items.len())?;
        Ok(Self { rows })
    }

    /// Takes the entry in row `i` and column `j` as the weight of the move from `i` to `j`.
    pub fn from_matrix(matrix: &DMatrix<T>) -> Result<Self, Error> {
        let (rows, columns) = matrix.shape();
        if rows != columns {
            return Err(Error::NotSquare { rows, columns });
        }
        let row = |from| (0..columns).map(move |to| (from, to, matrix[(from, to)].clone()));
        Self::from_entries(rows, (0..rows).flat_map(row))
    }

    /// Counts the steps within each observed sequence. No step joins one sequence to the next.
    pub fn from_sequences<S: AsRef<[usize]>>(
        states: usize,
        sequences: &[S],
    ) -> Result<Self, Error> {
        let steps = sequences.iter().flat_map(|sequence| sequence.as_ref().windows(2));
        Self::from_entries(states, steps.map(|step| (step[0], step[1], T::one())))
    }

    /// How many states there are.
    pub fn states(&self) -> usize {
        self.rows.len()
    }

    /// How many moves have a positive weight.
    pub fn count(&self) -> usize {
        self.rows.items.len()
    }

    /// The moves out of a state, as `(to, weight)` in order of `to`.
    pub fn row(&self, from: usize) -> impl ExactSizeIterator<Item = (usize, &T)> + Clone {
        self.rows[from].iter().map(|(to, weight)| (*to as usize, weight))
    }

    /// Every move, as `(from, to, weight)`.
    pub fn entries(&self) -> impl Iterator<Item = (usize, usize, &T)> + Clone {
        (0..self.states())
            .flat_map(|from| self.row(from).map(move |(to, weight)| (from, to, weight)))
    }

    /// The weight of one move, if it is positive.
    pub fn weight(&self, from: usize, to: usize) -> Option<&T> {
        let row = &self.rows[from];
        row.binary_search_by_key(&to, |(to, _)| *to as usize).ok().map(|found| &row[found].1)
    }

    /// The sum of the weights out of a state.
    pub fn total(&self, from: usize) -> T {
        T::sum(self.row(from).map(|(_, weight)| weight))
    }

    /// The same moves, each turned round.
    pub fn transposed(&self) -> Self {
        let turned = self.entries().map(|(from, to, weight)| (to, (from as u32, weight.clone())));
        Self { rows: Lists::gather(self.states(), turned) }
    }

    /// Scales the weights out of each state to sum to 1. A state with no moves is left with none.
    pub fn normalise(&mut self) {
        for from in 0..self.states() {
            let total = self.total(from);
            // Dividing by a sum that misses 1 only through its own rounding would spoil tidy
            // inputs.
            if !total.is_near(&T::one(), 4.0 * f64::EPSILON) {
                self.rows.list_mut(from).iter_mut().for_each(|(_, weight)| *weight /= &total);
            }
        }
    }
}
