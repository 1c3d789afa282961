//! Gauss–Seidel sweeps over a sparse region.

use std::iter::zip;
use std::ops::Range;

use crate::arithmetic::{NEGLIGIBLE, Number};
use crate::parallel;
use crate::region::{Direction, Region};
use crate::table::spans;

/// A sweep takes this many stages, each of which sees the new values from those before.
const STAGES: usize = 8;
/// The most states in a block, so that 16 bits can number them.
const LONGEST_BLOCK: usize = 1 << 16;

/// The equations xᵢ = Σ wᵢⱼ xⱼ, whose weights are the chances of a state's moves given that it is
/// left. So they are about arrivals, and take no account of how long each stay is.
#[derive(Debug)]
pub(crate) struct Equations {
    direction: Direction,
    blocks: Vec<Block>,
    block_length: usize,
    /// The chance of leaving each state in one step.
    leaving: Vec<f64>,
}

/// The moves out of a run of states.
#[derive(Debug)]
struct Block {
    /// The moves to each block. Both ends of such a tile fit in the cache, which makes a sweep
    /// twice as quick as it is row by row.
    tiles: Vec<Vec<Term>>,
    /// Those within this block whose input comes before their output, and so can be a new value.
    onward: Vec<Term>,
}

/// `weight` times the value at one place in a block, in the equation at a place in another. Terms
/// are kept in order of `input`. Sweeps wait on memory, so there is no padding.
#[derive(Clone, Copy, Debug)]
#[repr(C, packed(4))]
struct Term {
    input: u16,
    output: u16,
    weight: f64,
}

/// Gives a block, and its states' chances of leaving.
type Tiling<'a> = &'a (dyn Fn(&Range<usize>) -> (Block, Vec<f64>) + Sync);

/// Given a block's states, new values and old values.
type Measure<'a> = &'a (dyn Fn(Range<usize>, &[f64], &[f64]) -> Extremes + Sync);

impl Equations {
    pub(crate) fn new<T: Number>(region: &Region<'_, T>, direction: Direction) -> Self {
        let states = region.len();
        let block_length = states.div_ceil(2 * STAGES).min(LONGEST_BLOCK);
        let runs: Vec<_> = spans(states, block_length).collect();
        let room = region.count() / runs.len().pow(2) * 5 / 4;
        let tile = |run: &Range<usize>| {
            let mut tiles: Vec<_> = runs.iter().map(|_| Vec::with_capacity(room)).collect();
            let (mut onward, mut leaving) = (Vec::new(), Vec::with_capacity(run.len()));
            for (from, here) in zip(run.clone(), 0..=u16::MAX) {
                let total: f64 = region.row(from).map(|(_, chance)| chance.to_f64()).sum();
                for (to, chance) in region.row(from).filter(|(to, _)| *to < states) {
                    let (input, output) = direction.orient(here, (to % block_length) as u16);
                    let is_onward = run.contains(&to) && input < output;
                    let terms = if is_onward { &mut onward } else { &mut tiles[to / block_length] };
                    terms.push(Term { input, output, weight: chance.to_f64() / total });
                }
                leaving.push(total);
            }
            (Block { tiles, onward }, leaving)
        };
        Self::from_runs(direction, &runs, &tile)
    }

    /// Apart from `new`, so that it is compiled once and not for each kind of number.
    fn from_runs(direction: Direction, runs: &[Range<usize>], tile: Tiling<'_>) -> Self {
        let sorted = |(mut block, leaving): (Block, _)| {
            if let Direction::Outflow = direction {
                let lists = block.tiles.iter_mut().chain([&mut block.onward]);
                lists.for_each(|terms| terms.sort_unstable_by_key(|term| term.input));
            }
            (block, leaving)
        };
        let (blocks, leaving): (_, Vec<_>) =
            parallel::map(runs, |run| sorted(tile(run))).into_iter().unzip();
        Self { direction, blocks, block_length: runs[0].len(), leaving: leaving.concat() }
    }

    pub(super) fn len(&self) -> usize {
        self.leaving.len()
    }

    /// Amounts per step in each state, as amounts per stay in it.
    pub(super) fn per_stay(&self, amounts: &[f64]) -> Vec<f64> {
        zip(amounts, &self.leaving).map(|(amount, leaving)| amount / leaving).collect()
    }

    /// Σ wᵢⱼ xⱼ for each state.
    pub(super) fn sums(&self, values: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; values.len()];
        parallel::for_each(sums.chunks_mut(self.block_length).enumerate(), |(block, sums)| {
            self.add_tiles(block, values, sums);
            add_terms(&self.blocks[block].onward, &values[block * self.block_length..], sums);
        });
        sums
    }

    fn add_tiles(&self, block: usize, values: &[f64], sums: &mut [f64]) {
        for (other, values) in values.chunks(self.block_length).enumerate() {
            let (from, to) = self.direction.orient(other, block);
            add_terms(&self.blocks[from].tiles[to], values, sums);
        }
    }

    /// Updates every value, keeping the share `lazy` of the old one.
    pub(super) fn sweep(&self, values: &mut [f64], lazy: f64) {
        self.sweep_and(values, lazy, None, &|_, _, _| Extremes::EMPTY);
    }

    /// Sweeps, with `sources` added to the equations. Merges what `measure` makes of each block.
    ///
    /// A stage's blocks are updated in parallel from the values before it, so threads don't change
    /// the numbers.
    pub(super) fn sweep_and(
        &self,
        values: &mut [f64],
        lazy: f64,
        sources: Option<&[f64]>,
        measure: Measure<'_>,
    ) -> Extremes {
        let stage_length = values.len().div_ceil(STAGES).next_multiple_of(self.block_length);
        let mut updated = vec![0.0; stage_length];
        let mut merged = Extremes::EMPTY;
        for stage in spans(values.len(), stage_length) {
            let update = |(task, new): (usize, &mut [f64])| {
                let first = stage.start + task * self.block_length;
                let states = first..first + new.len();
                let old = &values[states.clone()];
                match sources {
                    Some(sources) => new.copy_from_slice(&sources[states.clone()]),
                    None => new.fill(0.0),
                }
                self.add_tiles(first / self.block_length, values, new);
                for &Term { input, output, weight } in
                    &self.blocks[first / self.block_length].onward
                {
                    new[usize::from(output)] += weight * new[usize::from(input)];
                }
                if lazy > 0.0 {
                    zip(&mut *new, old)
                        .for_each(|(new, old)| *new = lazy * old + (1.0 - lazy) * *new);
                }
                measure(states, new, old)
            };
            let updated = &mut updated[..stage.len()];
            let measured = parallel::map(updated.chunks_mut(self.block_length).enumerate(), update);
            merged = measured.into_iter().fold(merged, Extremes::merge);
            let blocks = values[stage].chunks_mut(self.block_length);
            let blocks = blocks.zip(updated.chunks(self.block_length));
            parallel::for_each(blocks, |(old, new)| old.copy_from_slice(new));
        }
        merged
    }
}

fn add_terms(terms: &[Term], values: &[f64], sums: &mut [f64]) {
    for &Term { input, output, weight } in terms {
        sums[usize::from(output)] += weight * values[usize::from(input)];
    }
}

/// The least and greatest of some non-negative numbers.
#[derive(Clone, Copy)]
pub(super) struct Extremes {
    pub(super) least: f64,
    pub(super) greatest: f64,
}

impl Extremes {
    pub(super) const EMPTY: Self = Self { least: f64::INFINITY, greatest: 0.0 };

    pub(super) fn of_ratios(above: &[f64], below: &[f64]) -> Self {
        let mut extremes = Self::EMPTY;
        for (above, below) in zip(above, below) {
            // Few ratios are records, so few need dividing out.
            let is_record = *above <= extremes.least * below || *above >= extremes.greatest * below;
            if is_record && above + below > NEGLIGIBLE {
                extremes = extremes.merge(Self { least: above / below, greatest: above / below });
            }
        }
        extremes
    }

    fn merge(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), greatest: self.greatest.max(other.greatest) }
    }

    /// How far apart they are, relatively; infinite if there are none.
    pub(super) fn spread(self) -> f64 {
        if self.least <= self.greatest { self.greatest / self.least - 1.0 } else { f64::INFINITY }
    }
}
