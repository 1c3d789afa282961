//! The elimination itself, on a dense table.
//!
//! Watch a chain only while it is outside a few of its states, the *panel*, and it is still a
//! chain:
//!
//! ```text
//! P'(rest, rest) = P(rest, rest) + P(rest, panel) · N · P(panel, rest)
//! ```
//!
//! where N counts the visits to the panel's states before it is left. All of these are
//! non-negative. N needs the chance of leaving a state, and taking that as the sum of its moves,
//! not as one minus the chance of staying, is what removes the last subtraction. The diagonal is
//! never read.

use std::ops::Range;

use crate::arithmetic::{Arithmetic, add_scaled, sum};
use crate::block::{Block, BlockMut};
use crate::error::Error;
use crate::limits::Limits;
use crate::parallel;
use crate::table::{Table, spans};

/// A table whose first states, the pivots, have been eliminated. The others are its border.
///
/// Each panel has N on the diagonal, N · P(panel, rest) to its right, and P(rest, panel) below.
#[derive(Debug)]
pub(crate) struct Front<T> {
    pivot_rows: Table<T>,
    /// The border's rows, in the pivots' columns.
    border_rows: Table<T>,
}

impl<T: Arithmetic> Front<T> {
    /// Eliminates the first `pivots` states of `table`, whose extra last column is the chance of
    /// leaking out. Also returns the like table for the border.
    pub(crate) fn eliminate(
        mut table: Table<T>,
        pivots: usize,
        limits: &Limits,
    ) -> Result<(Self, Table<T>), Error> {
        let (size, width) = (table.rows, table.columns);
        solve_panel(table.block_mut(0..pivots.min(T::PANEL), 0..width));
        for panel in spans(pivots, T::PANEL) {
            let rest = size - panel.end;
            if T::EXACT || rest > T::PANEL {
                limits.check()?;
            }
            limits.check_digits(&table[panel.start][panel.start], rest * rest)?;

            let (own, others) =
                table.block_mut(panel.start..size, panel.start..width).split_rows(panel.len());
            let own = own.without_columns(panel.len());
            let (next, others) = others.split_rows(T::PANEL.min(pivots - panel.end));
            // The next panel is got ready while other threads are still busy with this one.
            let prepare = || solve_panel(pass_through(next, own.as_block()));
            let update = || pass_through(others, own.as_block());
            if rest * rest * panel.len() > 2 * T::TASK_WORK {
                parallel::join(prepare, update);
            } else {
                prepare();
                update();
            }
        }
        let border = table.block(pivots..size, pivots..width).to_table();
        let border_rows = table.block(pivots..size, 0..pivots).to_table();
        table.truncate(pivots);
        Ok((Self { pivot_rows: table, border_rows }, border))
    }

    pub(crate) fn pivots(&self) -> usize {
        self.pivot_rows.rows
    }

    fn size(&self) -> usize {
        self.pivots() + self.border_rows.rows
    }

    /// The most visits that any state gets before its panel is left.
    pub(crate) fn longest_stay(&self) -> f64 {
        (0..self.pivots()).map(|state| self.pivot_rows[state][state].to_f64()).fold(0.0, f64::max)
    }

    /// Turns costs per visit, a row for each state, into costs until the next state that was not
    /// yet eliminated.
    pub(crate) fn pass_costs_on(&self, costs: &mut Table<T>, limits: &Limits) -> Result<(), Error> {
        for panel in spans(self.pivots(), T::PANEL) {
            self.check(costs, limits)?;
            let block = costs.block_mut(panel.start..self.size(), 0..costs.columns);
            let (mut own, rest) = block.split_rows(panel.len());
            own.multiply_from_left(self.visits(&panel));
            let (later_pivots, border) = rest.split_rows(self.pivots() - panel.end);
            let [from_pivots, from_border] = self.entering(&panel);
            later_pivots.add_product(from_pivots, own.as_block());
            border.add_product(from_border, own.as_block());
        }
        Ok(())
    }

    /// After [`Self::pass_costs_on`], and given the border's total costs, completes those of the
    /// pivots.
    pub(crate) fn collect_costs(&self, costs: &mut Table<T>, limits: &Limits) -> Result<(), Error> {
        for panel in spans(self.pivots(), T::PANEL).rev() {
            self.check(costs, limits)?;
            let (own, rest) =
                costs.block_mut(panel.start..self.size(), 0..costs.columns).split_rows(panel.len());
            own.add_product(self.leaving(&panel), rest.as_block());
        }
        Ok(())
    }

    /// Carries the chance of starting in each pivot on to the states where the chain next is.
    pub(crate) fn pass_starts_on(&self, starts: &mut [T]) {
        for panel in spans(self.pivots(), T::PANEL) {
            let (own, rest) = starts[panel.start..].split_at_mut(panel.len());
            add_weighted_rows(rest, own, self.leaving(&panel));
        }
    }

    /// After [`Self::pass_starts_on`], and given the visits to the border, counts those to the
    /// pivots.
    pub(crate) fn collect_visits(&self, visits: &mut [T]) {
        for panel in spans(self.pivots(), T::PANEL).rev() {
            let mut arrivals = visits[panel.clone()].to_vec();
            let [from_pivots, from_border] = self.entering(&panel);
            add_weighted_rows(&mut arrivals, &visits[panel.end..self.pivots()], from_pivots);
            add_weighted_rows(&mut arrivals, &visits[self.pivots()..], from_border);
            visits[panel.clone()].fill(T::zero());
            add_weighted_rows(&mut visits[panel.clone()], &arrivals, self.visits(&panel));
        }
    }

    fn visits(&self, panel: &Range<usize>) -> Block<'_, T> {
        self.pivot_rows.block(panel.clone(), panel.clone())
    }

    fn leaving(&self, panel: &Range<usize>) -> Block<'_, T> {
        self.pivot_rows.block(panel.clone(), panel.end..self.size())
    }

    fn entering(&self, panel: &Range<usize>) -> [Block<'_, T>; 2] {
        let from_pivots = self.pivot_rows.block(panel.end..self.pivots(), panel.clone());
        [from_pivots, self.border_rows.block(0..self.border_rows.rows, panel.clone())]
    }

    fn check(&self, costs: &Table<T>, limits: &Limits) -> Result<(), Error> {
        // Looking at the clock would take longer than the work on a small front.
        if T::EXACT || costs.entries.len() > T::PANEL * T::PANEL { limits.check() } else { Ok(()) }
    }
}

/// Turns a panel's rows, from its diagonal on, into N and N · P(panel, rest).
fn solve_panel<T: Arithmetic>(mut rows: BlockMut<'_, T>) {
    let size = rows.rows;
    if size == 0 {
        return;
    }
    let mut visits = rows.as_block().part(0..size, 0..size).to_table();
    T::vectorised(
        #[inline(always)]
        || {
            let mut leaks = Vec::with_capacity(size);
            for row in 0..size {
                leaks.push(sum(&rows.row_mut(row)[size..]));
            }
            invert(&mut visits, &mut leaks);
        },
    );
    (0..size).for_each(|row| rows.row_mut(row)[..size].clone_from_slice(&visits[row]));
    rows.without_columns(size).multiply_from_left(visits.all());
}

/// Adds to some rows their routes through a panel, whose columns come first. Returns their other
/// columns.
fn pass_through<'a, T: Arithmetic>(
    rows: BlockMut<'a, T>,
    leaving: Block<'_, T>,
) -> BlockMut<'a, T> {
    let entering = rows.as_block().part(0..rows.rows, 0..leaving.rows).to_table();
    let mut rest = rows.without_columns(leaving.rows);
    rest.reborrow().add_product(entering.all(), leaving);
    rest
}

/// Replaces the moves among some states with their fundamental matrix, by Gauss–Jordan elimination.
#[inline(always)]
fn invert<T: Arithmetic>(moves: &mut Table<T>, leaks: &mut [T]) {
    let mut pivot_row = vec![T::zero(); moves.rows];
    for pivot in 0..moves.rows {
        let leaving = sum(&moves[pivot][pivot + 1..]) + &leaks[pivot];
        moves[pivot][pivot] = T::one();
        moves[pivot].iter_mut().for_each(|entry| *entry /= &leaving);
        pivot_row.clone_from_slice(&moves[pivot]);
        let pivot_leak = leaks[pivot].clone() / &leaving;
        for row in (0..moves.rows).filter(|&row| row != pivot) {
            let factor = moves[row][pivot].clone();
            add_scaled(&mut moves[row], &factor, &pivot_row);
            leaks[row] += &(factor.clone() * &pivot_leak);
            moves[row][pivot] = factor * &pivot_row[pivot];
        }
    }
}

fn add_weighted_rows<T: Arithmetic>(sums: &mut [T], weights: &[T], rows: Block<'_, T>) {
    T::vectorised(
        #[inline(always)]
        || {
            for (row, weight) in weights.iter().enumerate() {
                add_scaled(sums, weight, rows.row(row));
            }
        },
    );
}
