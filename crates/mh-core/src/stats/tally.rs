//! What is kept of each step.

use std::ops::Range;
use std::sync::atomic::{Ordering, compiler_fence};

use super::aligned::Aligned;
use super::store::{Keeping, Picker, Store, append_live};
use crate::streams::Generator;

/// The running record of one block of [`Chains`](crate::Chains).
// Threads write to neighbouring tallies at every step, so they must not share a cache line.
#[repr(align(128))]
#[derive(Debug)]
pub struct Tally {
    pub(super) chains: usize,
    pub(super) width: usize,
    pub(super) records: u64,
    /// Each chain's first values. Sums are of offsets from them, so that a small spread about a
    /// large mean isn't lost to rounding.
    pub(super) origins: Aligned,
    pub(super) squares: Aligned,
    /// The sums of the batch being filled, and of the full ones before it, without padding.
    open: Aligned,
    closed: Vec<Vec<f64>>,
    batch_length: u64,
    batch_end: u64,
    batches_per_chain: usize,
    pub(super) store: Store,
    steps: u64,
    thinning: Picker,
}

impl Tally {
    /// For the chains with these `numbers`. They give `width` values for each quantity, and
    /// ask to be recorded at one step in `stride`.
    pub(crate) fn new(
        numbers: Range<usize>,
        width: usize,
        stride: u64,
        keeping: Keeping,
        mut generator: Generator,
    ) -> Self {
        let chains = numbers.len();
        let zeros = || Aligned::zeros(keeping.quantities * width);
        let batch_length = if keeping.batches_per_chain == 1 { u64::MAX } else { 1 };
        let stride = if keeping.every_step { 1 } else { stride.max(1) };
        let stored_chains = keeping.stored_chains.saturating_sub(numbers.start).min(chains);
        Self {
            chains,
            width,
            records: 0,
            origins: zeros(),
            squares: zeros(),
            open: zeros(),
            closed: Vec::new(),
            batch_length,
            batch_end: batch_length,
            batches_per_chain: keeping.batches_per_chain,
            store: Store::new(keeping, stored_chains, &mut generator),
            steps: 0,
            thinning: Picker::new(stride, &mut generator),
        }
    }

    /// Whether to record this step. A block with a [`stride`](crate::Chains::stride) asks once
    /// after each step.
    #[inline]
    pub fn wants(&mut self) -> bool {
        let wanted = self.thinning.spacing() == 1 || self.thinning.take(self.steps);
        self.steps += 1;
        wanted
    }

    /// Records one step. `values[q * width + c]` is quantity `q` in chain `c`.
    ///
    /// It is always inlined, so that it takes on the vector instructions of its caller.
    ///
    /// # Panics
    /// Unless there are [`width`](crate::Chains::width) values for each quantity.
    #[inline(always)]
    pub fn record(&mut self, values: &[f64]) {
        if self.records == 0 {
            self.origins.copy_from_slice(values);
        }
        add_offsets(values, &self.origins, &mut self.open, &mut self.squares);
        if self.store.is_due(self.records) {
            self.store.push(values, self.width);
        }
        self.records += 1;
        if self.records == self.batch_end {
            self.close_batch();
        }
    }

    /// Forgets every record.
    pub(crate) fn clear(&mut self) {
        self.records = 0;
        self.squares.fill(0.0);
        self.open.fill(0.0);
        self.closed.clear();
        self.batch_length = if self.batches_per_chain == 1 { u64::MAX } else { 1 };
        self.batch_end = self.batch_length;
        self.store.clear();
    }

    /// Batches double in length whenever there are twice as many as needed.
    #[cold]
    fn close_batch(&mut self) {
        let mut sums = Vec::new();
        append_live(&mut sums, &self.open, self.width, self.chains);
        self.closed.push(sums);
        self.open.fill(0.0);
        if self.closed.len() == 2 * self.batches_per_chain {
            let merge =
                |pair: &[Vec<f64>]| pair[0].iter().zip(&pair[1]).map(|(a, b)| a + b).collect();
            self.closed = self.closed.chunks(2).map(merge).collect();
            self.batch_length *= 2;
        }
        self.batch_end += self.batch_length;
    }

    /// How many numbers its draws come to.
    pub(crate) fn stored_values(&self) -> usize {
        self.store.kept_values()
    }

    /// Each batch's length, in order.
    pub(super) fn batch_lengths(&self) -> impl Iterator<Item = u64> {
        let closed = std::iter::repeat_n(self.batch_length, self.closed.len());
        closed.chain(Some(self.open_length()).filter(|&length| length > 0))
    }

    /// Each batch's sum of offsets, for one quantity in one chain.
    pub(super) fn batch_sums(&self, quantity: usize, chain: usize) -> impl Iterator<Item = f64> {
        let closed = self.closed.iter().map(move |sums| sums[quantity * self.chains + chain]);
        closed.chain((self.open_length() > 0).then(|| self.open[quantity * self.width + chain]))
    }

    fn open_length(&self) -> u64 {
        self.records - self.batch_length * self.closed.len() as u64
    }
}

/// Whole groups go through local arrays, which spares the checks for overlap that a vectorised
/// loop over slices begins with. For a few quantities those checks cost more than the sums.
#[inline(always)]
fn add_offsets(values: &[f64], origins: &[f64], sums: &mut [f64], squares: &mut [f64]) {
    const GROUP: usize = 32;
    let whole = values.len() - values.len() % GROUP;
    let inputs = values.as_chunks::<GROUP>().0.iter().zip(origins.as_chunks::<GROUP>().0);
    let outputs = sums.as_chunks_mut::<GROUP>().0.iter_mut().zip(squares.as_chunks_mut().0);
    for ((&values, &origins), (sums, squares)) in inputs.zip(outputs) {
        // Without this the compiler vectorises across groups, by slow gathers.
        compiler_fence(Ordering::SeqCst);
        let (mut new_sums, mut new_squares): (_, [f64; GROUP]) = (*sums, *squares);
        add_each(&values, &origins, &mut new_sums, &mut new_squares);
        (*sums, *squares) = (new_sums, new_squares);
    }
    add_each(&values[whole..], &origins[whole..], &mut sums[whole..], &mut squares[whole..]);
}

#[inline(always)]
fn add_each(values: &[f64], origins: &[f64], sums: &mut [f64], squares: &mut [f64]) {
    for (((value, origin), sum), square) in values.iter().zip(origins).zip(sums).zip(squares) {
        let offset = value - origin;
        *sum += offset;
        *square += offset * offset;
    }
}
