//! Weighted moves between states, before they are known to be chances.

use std::iter::zip;

use nalgebra::DMatrix;

use crate::arithmetic::{Arithmetic, Number, ROUNDING, add_scaled, sum};
use crate::error::Error;
use crate::limits::check_size;
use crate::lists::Lists;
use crate::parallel;
use crate::table::Table;

/// A sparse square matrix of non-negative weights: chances, rates, counts or links.
#[derive(Clone, Debug, PartialEq)]
pub struct Moves<T> {
    /// For each state, where it leads, in increasing order.
    pub(crate) targets: Lists<u32>,
    /// A positive weight for each item of `targets`.
    pub(crate) weights: Vec<T>,
}

impl<T: Number> Moves<T> {
    /// Collects `(from, to, weight)` entries, in any order. Repeated moves add up.
    pub fn from_entries(
        states: usize,
        entries: impl IntoIterator<Item = (usize, usize, T)>,
    ) -> Result<Self, Error> {
        let narrow = |state: usize| u32::try_from(state).unwrap_or(u32::MAX);
        let entries =
            entries.into_iter().map(|(from, to, weight)| (narrow(from), narrow(to), weight));
        let (from, to, weights) = entries.collect();
        Self::from_triplets(states, from, to, weights)
    }

    /// Like [`Self::from_entries`], from three lists that run side by side. They are not copied
    /// if `from` is in order.
    #[inline(never)]
    pub fn from_triplets(
        states: usize,
        from: Vec<u32>,
        to: Vec<u32>,
        weights: Vec<T>,
    ) -> Result<Self, Error> {
        if states == 0 {
            return Err(Error::Empty);
        }
        if from.len() != weights.len() || to.len() != weights.len() {
            return Err(Error::UnequalLists);
        }
        check_size(states, 0)?;
        for ((&from, &to), weight) in zip(&from, &to).zip(&weights) {
            let (from, to) = (from as usize, to as usize);
            if from.max(to) >= states {
                return Err(Error::NoSuchState { state: from.max(to), states });
            }
            if !weight.is_weight() {
                return Err(Error::BadWeight { from, to });
            }
        }
        let mut moves = if from.is_sorted() {
            Self { targets: Lists::from_sorted(states, &from, to), weights }
        } else {
            let rows = from.iter().map(|&from| from as usize);
            let (targets, weights) = parallel::join(
                || Lists::gather(states, rows.clone().zip(to.iter().copied())),
                || Lists::gather(states, rows.clone().zip(weights.iter().cloned())).items,
            );
            Self { targets, weights }
        };
        moves.tidy();
        check_size(states, moves.count())?;
        Ok(moves)
    }

    /// Sorts each row, adds up its repeats, and drops its zeros.
    fn tidy(&mut self) {
        let (weights, mut row) = (&mut self.weights, Vec::new());
        self.targets.shorten_each(|targets, range, start| {
            let is_tidy = targets[range.clone()].is_sorted_by(|a, b| a < b)
                && !weights[range.clone()].iter().any(T::is_zero);
            if is_tidy && start == range.start {
                return range.len();
            }
            row.extend(range.map(|index| (targets[index], std::mem::take(&mut weights[index]))));
            row.sort_unstable_by_key(|&(to, _)| to);
            let mut end = start;
            for (to, weight) in row.drain(..).filter(|(_, weight)| !weight.is_zero()) {
                if end > start && targets[end - 1] == to {
                    weights[end - 1] += &weight;
                } else {
                    (targets[end], weights[end], end) = (to, weight, end + 1);
                }
            }
            end - start
        });
        self.weights.truncate(self.targets.items.len());
    }

    /// Takes the entry in row `i` and column `j` as the weight of the move from `i` to `j`.
    pub fn from_matrix(matrix: &DMatrix<T>) -> Result<Self, Error> {
        let (rows, columns) = matrix.shape();
        if rows != columns {
            return Err(Error::NotSquare { rows, columns });
        }
        if rows == 0 {
            return Err(Error::Empty);
        }
        if let Some(index) = matrix.iter().position(|weight| !weight.is_weight()) {
            return Err(Error::BadWeight { from: index % rows, to: index / rows });
        }
        Ok(Self::from_rows(rows, |from| {
            (0..columns).map(move |to| (to, matrix[(from, to)].clone()))
        }))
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
        self.targets.len()
    }

    /// How many moves have a positive weight.
    pub fn count(&self) -> usize {
        self.weights.len()
    }

    /// Every move, as `(from, to, weight)`.
    pub fn entries(&self) -> impl Iterator<Item = (usize, usize, &T)> + Clone {
        (0..self.states())
            .flat_map(|from| self.row(from).map(move |(to, weight)| (from, to, weight)))
    }

    /// The moves out of a state, as `(to, weight)` in order of `to`.
    #[inline]
    pub(crate) fn row(&self, from: usize) -> impl Iterator<Item = (usize, &T)> + Clone {
        let range = self.targets.range(from);
        zip(&self.targets.items[range.clone()], &self.weights[range])
            .map(|(&to, weight)| (to as usize, weight))
    }

    /// The weight of one move, if it is positive.
    pub(crate) fn weight(&self, from: usize, to: usize) -> Option<&T> {
        let place = self.targets[from].binary_search(&(to as u32)).ok()?;
        Some(&self.weights[self.targets.range(from)][place])
    }

    /// The sum of the weights out of a state.
    pub(crate) fn total(&self, from: usize) -> T {
        sum(&self.weights[self.targets.range(from)])
    }

    /// Refuses weights whose sum out of a state overflows.
    pub(crate) fn check_totals(&self) -> Result<(), Error> {
        let overflows = (0..self.states()).find(|&state| !self.total(state).is_weight());
        overflows.map_or(Ok(()), |state| Err(Error::RatesOverflow { state }))
    }

    /// The moves among `states`, which are in increasing order, renumbered from 0.
    pub(crate) fn within(&self, states: &[usize]) -> Self {
        if states.len() == self.states() {
            return self.clone();
        }
        Self::from_rows(states.len(), |from| {
            let placed =
                |(to, weight): (usize, &T)| Some((states.binary_search(&to).ok()?, weight.clone()));
            self.row(states[from]).filter_map(placed)
        })
    }

    /// The same moves, each turned round, but for any that lead past the last state.
    pub(crate) fn transposed(&self) -> Self {
        let entries = || self.entries().filter(|(_, to, _)| *to < self.states());
        let sources = || entries().map(|(from, to, _)| (to, from as u32));
        let weights = || entries().map(|(_, to, weight)| (to, weight.clone()));
        let (targets, weights) = parallel::join(
            || Lists::gather(self.states(), sources()),
            || Lists::gather(self.states(), weights()).items,
        );
        Self { targets, weights }
    }

    /// Adds `factor` times a state's weights to `sums`, which has a place for every state.
    pub(crate) fn add_row(&self, from: usize, factor: &T, sums: &mut [T]) {
        let weights = &self.weights[self.targets.range(from)];
        if weights.len() == sums.len() {
            add_scaled(sums, factor, weights);
        } else if !factor.is_zero() {
            self.row(from).for_each(|(to, weight)| sums[to] += &(factor.clone() * weight));
        }
    }

    /// Scales the weights out of each state to sum to 1. A state with no moves is left with none.
    pub(crate) fn normalise(&mut self) {
        for from in 0..self.states() {
            let total = self.total(from);
            // Dividing by a sum that misses 1 only through rounding would spoil tidy inputs.
            if !total.is_near(&T::one(), ROUNDING) {
                let weights = &mut self.weights[self.targets.range(from)];
                weights.iter_mut().for_each(|weight| *weight /= &total);
            }
        }
    }
}

impl<T: Arithmetic> Moves<T> {
    pub(crate) fn from_table(table: &Table<T>) -> Self {
        Self::from_rows(table.rows, |from| table[from].iter().cloned().enumerate())
    }

    /// Has `row` list each state's moves, in order. Those of no weight are dropped.
    pub(crate) fn from_rows<Row: IntoIterator<Item = (usize, T)>>(
        states: usize,
        mut row: impl FnMut(usize) -> Row,
    ) -> Self {
        let (mut targets, mut weights) = (Lists::new(), Vec::new());
        for from in 0..states {
            let positive = row(from).into_iter().filter(|(_, weight)| !weight.is_zero());
            targets.push(positive.map(|(to, weight)| {
                weights.push(weight);
                to as u32
            }));
        }
        Self { targets, weights }
    }
}

/// Lists a state's moves, as `(to, weight)` in order.
type FillRow<'a> = &'a (dyn Fn(usize, &mut Vec<(u32, f64)>) + Sync);

impl Moves<f64> {
    /// Like [`Self::from_rows`], on all threads.
    pub(crate) fn from_rows_in_parallel(states: usize, fill: FillRow<'_>) -> Self {
        const RUN: usize = 1 << 13;
        let run = |first: usize| {
            let (mut part, mut row) =
                (Self { targets: Lists::new(), weights: Vec::new() }, Vec::new());
            for from in first..states.min(first + RUN) {
                row.clear();
                fill(from, &mut row);
                part.targets.push(row.iter().map(|&(to, _)| to));
                part.weights.extend(row.iter().map(|&(_, weight)| weight));
            }
            (part.targets, part.weights)
        };
        let (targets, weights): (Vec<_>, Vec<_>) =
            parallel::map((0..states).step_by(RUN), run).into_iter().unzip();
        let (targets, weights) = parallel::join(|| Lists::concat(&targets), || weights.concat());
        Self { targets, weights }
    }
}
