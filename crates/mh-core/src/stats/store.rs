//! A bounded, evenly spread store of the draws.

use rand::SeedableRng;

use crate::choices::Choices;
use crate::streams::Generator;

/// The fewest batches, over all chains, that an error bar is taken from.
const BATCHES: usize = 64;
/// Fewer than the usual draws are stored where they would come to more numbers than this.
const STORED_VALUES: usize = 10_000_000;
/// R-hat needs this many draws of each chain that it compares.
pub(crate) const FEWEST_DRAWS: usize = 32;
/// Past this many chains, or this many numbers, only the first chains' draws are stored. The
/// running sums still cover them all, so a stray chain shows in the error bar.
const MOST_CHAINS: usize = 1024;
pub(crate) const MOST_VALUES: usize = 25_000_000;
/// However many quantities there are, the draws of this many chains are stored.
const FEWEST_CHAINS: usize = 4;

/// How much a run's tallies keep.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Keeping {
    pub(super) quantities: usize,
    pub(super) batches_per_chain: usize,
    /// How many chains, from the first, have their draws stored.
    pub(super) stored_chains: usize,
    pub(super) draws_per_chain: usize,
    pub(super) every_step: bool,
}

impl Keeping {
    pub(crate) fn sums_only(chains: usize, quantities: usize) -> Self {
        let batches_per_chain = BATCHES.div_ceil(chains);
        Self {
            quantities,
            batches_per_chain,
            stored_chains: 0,
            draws_per_chain: 0,
            every_step: false,
        }
    }

    /// Also stores draws: those `asked` for, but at least the `usual` number that the diagnostics
    /// need. `steps` is the length of each chain, if that is known.
    pub(crate) fn with_draws(
        self,
        chains: usize,
        usual: usize,
        asked: usize,
        steps: Option<u64>,
    ) -> Self {
        let quantities = self.quantities.max(1);
        let wanted = usual.min(STORED_VALUES / quantities).max(asked);
        let draws_per_chain = (wanted / chains).max(FEWEST_DRAWS);
        let length = steps.unwrap_or(u64::MAX).clamp(1, draws_per_chain as u64) as usize;
        let affordable = (MOST_CHAINS * FEWEST_DRAWS).min(MOST_VALUES / quantities);
        // Whole superchains, unless draws that were asked for would be lost.
        let chains_in = |most: usize| if asked > 0 { most } else { most - most % FEWEST_CHAINS };
        Self {
            stored_chains: chains_in(wanted.max(affordable) / length).max(FEWEST_CHAINS),
            draws_per_chain,
            every_step: steps.is_some_and(|steps| steps <= draws_per_chain as u64),
            ..self
        }
    }
}

/// One block's draws. When it holds twice as many as are wanted, it keeps one of each pair.
#[derive(Debug)]
pub(super) struct Store {
    wanted: usize,
    pub(super) chains: usize,
    pub(super) rows: usize,
    /// Row after row. A row has each quantity's value in each chain.
    values: Vec<f64>,
    row_length: usize,
    picker: Picker,
}

impl Store {
    pub(super) fn new(keeping: Keeping, chains: usize, generator: &mut Generator) -> Self {
        let mut picker = Picker::new(1, generator);
        if chains == 0 {
            picker.next = u64::MAX;
        }
        let (wanted, row_length) = (keeping.draws_per_chain, chains * keeping.quantities);
        Self { wanted, chains, rows: 0, values: Vec::new(), row_length, picker }
    }

    pub(super) fn clear(&mut self) {
        self.values.clear();
        (self.rows, self.picker.spacing) = (0, 1);
        self.picker.next = if self.chains == 0 { u64::MAX } else { 0 };
    }

    /// How many of its rows a run would return.
    pub(super) fn kept(&self) -> usize {
        self.rows.min(self.wanted)
    }

    /// How many numbers those rows hold.
    pub(super) fn kept_values(&self) -> usize {
        self.kept() * self.row_length
    }

    pub(super) fn value(&self, row: usize, quantity: usize, chain: usize) -> f64 {
        self.values[row * self.row_length + quantity * self.chains + chain]
    }

    #[inline(always)]
    pub(super) fn is_due(&self, record: u64) -> bool {
        record == self.picker.next
    }

    #[cold]
    pub(super) fn push(&mut self, values: &[f64], width: usize) {
        append_live(&mut self.values, values, width, self.chains);
        self.rows += 1;
        if self.rows / 2 == self.wanted {
            let length = self.row_length;
            for pair in 0..self.wanted {
                let picked = 2 * pair + self.picker.generator.one_of(2);
                self.values.copy_within(picked * length..(picked + 1) * length, pair * length);
            }
            self.rows = self.wanted;
            self.values.truncate(self.rows * length);
            self.picker.spacing *= 2;
        }
        self.picker.pick_in_window(self.rows as u64);
    }
}

/// Appends the first `live` of every `width` values, so that no padding is kept.
pub(super) fn append_live(kept: &mut Vec<f64>, values: &[f64], width: usize, live: usize) {
    if live == width {
        return kept.extend_from_slice(values);
    }
    kept.reserve(values.len() / width * live);
    values.chunks(width).for_each(|lanes| kept.extend_from_slice(&lanes[..live]));
}

/// Picks one index at random from each window. A fixed stride would alias a periodic chain.
#[derive(Debug)]
pub(super) struct Picker {
    spacing: u64,
    next: u64,
    generator: Generator,
}

impl Picker {
    pub(super) fn new(spacing: u64, seeds: &mut Generator) -> Self {
        // The first index is always picked, so that even one step leaves a record.
        Self { spacing, next: 0, generator: Generator::from_rng(seeds) }
    }

    #[inline]
    pub(super) fn spacing(&self) -> u64 {
        self.spacing
    }

    /// Whether `index` is picked. Call it for every index in turn.
    #[inline]
    pub(super) fn take(&mut self, index: u64) -> bool {
        let picked = index == self.next;
        if picked {
            self.pick_in_window(index / self.spacing + 1);
        }
        picked
    }

    fn pick_in_window(&mut self, window: u64) {
        self.next = window * self.spacing + self.generator.one_of(self.spacing as usize) as u64;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The most numbers that a long run returns.
    fn stored(chains: usize, quantities: usize, asked: usize) -> usize {
        let keeping =
            Keeping::sums_only(chains, quantities).with_draws(chains, 10_000, asked, None);
        keeping.stored_chains.min(chains) * keeping.draws_per_chain * quantities
    }

    #[test]
    fn the_store_grows_only_with_the_draws_asked_for() {
        for chains in [1, 64, 1000, 1_000_000] {
            for quantities in [1, 100, 100_000] {
                assert!(stored(chains, quantities, 0) <= MOST_VALUES.min(33_000 * quantities));
                let share =
                    stored(chains, quantities, 2_000_000) as f64 / (2e6 * quantities as f64);
                assert!((0.99..=1.0).contains(&share), "{chains} by {quantities}: {share}");
            }
        }
    }
}
