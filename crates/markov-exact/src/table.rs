//! Dense matrices stored by rows, as the elimination wants them.

use std::hint::black_box;
use std::ops::{Index, IndexMut, Range};

use nalgebra::DMatrix;

use crate::arithmetic::{Arithmetic, sum};
use crate::block::{Block, BlockMut};
use crate::error::Error;
use crate::limits::Limits;
use crate::parallel;

/// Threads share the rows of a table of this many entries.
const SHARED_ENTRIES: usize = 1 << 16;
const ENTRIES_IN_A_TASK: usize = 1 << 12;
/// The depth of a product that is taken between two looks at the limits.
const SLICE: usize = 256;
/// Doubles in a page of memory.
const PAGE: usize = 512;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Table<T> {
    pub(crate) entries: Vec<T>,
    pub(crate) rows: usize,
    pub(crate) columns: usize,
}

impl<T: Arithmetic> Table<T> {
    pub(crate) fn zeros(rows: usize, columns: usize) -> Self {
        Self::from_rows(rows, columns, |_, _| ())
    }

    pub(crate) fn column(entries: Vec<T>) -> Self {
        Self { rows: entries.len(), columns: 1, entries }
    }

    pub(crate) fn identity(size: usize) -> Self {
        Self::from_rows(size, size, |index, row| row[index] = T::one())
    }

    /// Has `fill` write each row, which starts as zeros.
    pub(crate) fn from_rows(
        rows: usize,
        columns: usize,
        fill: impl Fn(usize, &mut [T]) + Sync,
    ) -> Self {
        let mut table = Self { entries: vec![T::zero(); rows * columns], rows, columns };
        table.for_each_row(&|index, row| {
            // A fresh page that is read before it is written faults twice, and stalls other
            // threads.
            row.iter_mut().step_by(PAGE).for_each(|entry| *entry = black_box(T::zero()));
            row.last_mut().into_iter().for_each(|entry| *entry = black_box(T::zero()));
            fill(index, row);
        });
        table
    }

    fn for_each_row(&mut self, visit: &(dyn Fn(usize, &mut [T]) + Sync)) {
        if self.entries.len() < SHARED_ENTRIES {
            (0..self.rows).for_each(|index| visit(index, &mut self[index]));
        } else {
            let (columns, run) = (self.columns, ENTRIES_IN_A_TASK.div_ceil(self.columns));
            let runs = self.entries.chunks_mut(run * columns).zip((0..).step_by(run));
            parallel::for_each(runs, |(rows, first)| {
                rows.chunks_mut(columns).zip(first..).for_each(|(row, index)| visit(index, row));
            });
        }
    }

    pub(crate) fn block(&self, rows: Range<usize>, columns: Range<usize>) -> Block<'_, T> {
        self.all().part(rows, columns)
    }

    pub(crate) fn block_mut(
        &mut self,
        rows: Range<usize>,
        columns: Range<usize>,
    ) -> BlockMut<'_, T> {
        self.all_mut().into_part(rows, columns)
    }

    pub(crate) fn all(&self) -> Block<'_, T> {
        Block::whole(&self.entries, self.rows, self.columns)
    }

    pub(crate) fn all_mut(&mut self) -> BlockMut<'_, T> {
        BlockMut::whole(&mut self.entries, self.rows, self.columns)
    }

    /// The listed rows.
    pub(crate) fn select(&self, rows: &[u32]) -> Self {
        let mut entries = Vec::with_capacity(rows.len() * self.columns);
        match self.columns {
            1 => entries.extend(rows.iter().map(|&row| self.entries[row as usize].clone())),
            _ => rows.iter().for_each(|&row| entries.extend_from_slice(&self[row as usize])),
        }
        Self { entries, rows: rows.len(), columns: self.columns }
    }

    pub(crate) fn truncate(&mut self, rows: usize) {
        self.rows = rows;
        self.entries.truncate(rows * self.columns);
        self.entries.shrink_to_fit();
    }

    pub(crate) fn map<U>(&self, convert: impl FnMut(&T) -> U) -> Table<U> {
        let entries = self.entries.iter().map(convert).collect();
        Table { entries, rows: self.rows, columns: self.columns }
    }

    /// The matrix product, in slices so that it can be stopped.
    pub(crate) fn times(&self, other: &Self, limits: &Limits) -> Result<Self, Error> {
        let mut product = Self::zeros(self.rows, other.columns);
        for slice in spans(self.columns, SLICE) {
            limits.check()?;
            let left = self.block(0..self.rows, slice.clone());
            product.all_mut().add_product(left, other.block(slice, 0..other.columns));
        }
        Ok(product)
    }

    /// The product of two transition matrices. Rows are rescaled, or repeated squaring would
    /// compound their rounding.
    pub(crate) fn then(&self, other: &Self, limits: &Limits) -> Result<Self, Error> {
        let mut product = self.times(other, limits)?;
        if T::EXACT {
            limits.check_all(&product.entries)?;
        } else {
            product.for_each_row(&|_, row| normalise(row));
        }
        Ok(product)
    }

    pub(crate) fn to_matrix(&self) -> DMatrix<T> {
        DMatrix::from_row_slice(self.rows, self.columns, &self.entries)
    }
}

impl<T> Index<usize> for Table<T> {
    type Output = [T];

    #[inline]
    fn index(&self, row: usize) -> &[T] {
        &self.entries[row * self.columns..][..self.columns]
    }
}

impl<T> IndexMut<usize> for Table<T> {
    #[inline]
    fn index_mut(&mut self, row: usize) -> &mut [T] {
        &mut self.entries[row * self.columns..][..self.columns]
    }
}

impl<T: Arithmetic> Block<'_, T> {
    pub(crate) fn to_table(self) -> Table<T> {
        let mut entries = Vec::with_capacity(self.rows * self.columns);
        if self.columns > 0 {
            (0..self.rows).for_each(|row| entries.extend_from_slice(self.row(row)));
        }
        Table { entries, rows: self.rows, columns: self.columns }
    }
}

impl<T: Arithmetic> BlockMut<'_, T> {
    /// Replaces this block with `left` times itself.
    pub(crate) fn multiply_from_left(&mut self, left: Block<'_, T>) {
        let old = self.as_block().to_table();
        (0..self.rows).for_each(|row| self.row_mut(row).fill(T::zero()));
        self.reborrow().add_product(left, old.all());
    }

    /// Adds `left` times `right`, sharing the rows among threads when there is enough work.
    /// Each entry is summed in the same order however the rows are shared.
    pub(crate) fn add_product(self, left: Block<'_, T>, right: Block<'_, T>) {
        // A thin product waits on memory, so it costs as much as a few columns more would.
        let work = self.rows * self.columns.next_multiple_of(4) * left.columns;
        if work > 0 {
            let tasks = if work < 2 * T::TASK_WORK { 1 } else { 2 * rayon::current_num_threads() };
            self.add_product_in_tasks(left, right, tasks.min(work / T::TASK_WORK));
        }
    }

    fn add_product_in_tasks(self, left: Block<'_, T>, right: Block<'_, T>, tasks: usize) {
        // Every task repacks `right`, and needs rows enough to spread that over.
        let half = self.rows / 2;
        if tasks < 2 || half < T::PANEL.div_ceil(2) {
            return T::add_block_product(self, left, right);
        }
        let (upper, lower) =
            (left.part(0..half, 0..left.columns), left.part(half..left.rows, 0..left.columns));
        let (top, bottom) = self.split_rows(half);
        parallel::join(
            || top.add_product_in_tasks(upper, right, tasks / 2),
            || bottom.add_product_in_tasks(lower, right, tasks / 2),
        );
    }
}

/// Cuts `0..length` into ranges of at most `width`.
pub(crate) fn spans(
    length: usize,
    width: usize,
) -> impl DoubleEndedIterator<Item = Range<usize>> + Clone {
    (0..length.div_ceil(width)).map(move |span| span * width..length.min((span + 1) * width))
}

/// Scales weights to sum to 1.
pub(crate) fn normalise<T: Arithmetic>(weights: &mut [T]) {
    let total = sum(weights);
    weights.iter_mut().for_each(|weight| *weight /= &total);
}
