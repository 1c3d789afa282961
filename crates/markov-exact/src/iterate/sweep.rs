//! Gauss–Seidel sweeps over a sparse region.

use std::iter::zip;
use std::ops::Range;

use rayon::prelude::*;

use super::NEGLIGIBLE;
use crate::Number;
use crate::region::Region;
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
    /// `tiles[a][b]` holds the moves from block `a` to block `b`. Both ends of a tile fit in the
    /// cache, which makes a sweep twice as quick as it is row by row.
    tiles: Vec<Vec<Vec<Move>>>,
    block_length: usize,
    /// The chance of leaving each state in one step.
    leaving: Vec<f64>,
}

/// Which states are on the right of a state's equation.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Direction {
    /// Those that lead to it, as for stationary weights.
    Inflow,
    /// Those that it leads to, as for costs.
    Outflow,
}

/// A move between places in two blocks. Sweeps wait on memory, so it has no padding.
#[derive(Clone, Copy, Debug)]
#[repr(C, packed(4))]
struct Move {
    from: u16,
    to: u16,
    weight: f64,
}

/// Gives a block's tiles, and its states' chances of leaving.
type Tiling<'a> = &'a (dyn Fn(&Range<usize>) -> (Vec<Vec<Move>>, Vec<f64>) + Sync);

impl Equations {
    pub(crate) fn new<T: Number>(region: &Region<'_, T>, direction: Direction) -> Self {
        let states = region.len();
        let block_length = states.div_ceil(2 * STAGES).min(LONGEST_BLOCK);
        let blocks: Vec<_> = spans(states, block_length).collect();
        let room = region.count() / blocks.len().pow(2) * 5 / 4;
        let tile = |block: &Range<usize>| {
            let mut tiles: Vec<_> = blocks.iter().map(|_| Vec::with_capacity(room)).collect();
            let mut leaving = Vec::with_capacity(block.len());
            for (state, from) in zip(block.clone(), 0..=u16::MAX) {
                let total: f64 = region.row(state).map(|(_, chance)| chance.to_f64()).sum();
                for (to, chance) in region.row(state).filter(|(to, _)| *to < states) {
                    let (tile, to) = (&mut tiles[to / block_length], (to % block_length) as u16);
                    tile.push(Move { from, to, weight: chance.to_f64() / total });
                }
                leaving.push(total);
            }
            if let Direction::Outflow = direction {
                // The values then stream in, and only the sums, which are cached, jump about.
                tiles.iter_mut().for_each(|tile| sort_by_target(tile));
            }
            (tiles, leaving)
        };
        Self::from_blocks(direction, &blocks, &tile)
    }

    /// Apart from `new`, so that rayon is compiled once and not for each kind of number.
    fn from_blocks(direction: Direction, blocks: &[Range<usize>], tile: Tiling<'_>) -> Self {
        let (tiles, leaving): (_, Vec<_>) = blocks.par_iter().map(tile).unzip();
        Self { direction, tiles, block_length: blocks[0].len(), leaving: leaving.concat() }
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
        let blocks = sums.par_chunks_mut(self.block_length).enumerate();
        blocks.for_each(|(block, sums)| self.write_sums(block, values, sums));
        sums
    }

    fn write_sums(&self, block: usize, values: &[f64], sums: &mut [f64]) {
        sums.fill(0.0);
        for (other, values) in values.chunks(self.block_length).enumerate() {
            match self.direction {
                Direction::Inflow => {
                    for &Move { from, to, weight } in &self.tiles[other][block] {
                        sums[usize::from(to)] += weight * values[usize::from(from)];
                    }
                }
                Direction::Outflow => {
                    for &Move { from, to, weight } in &self.tiles[block][other] {
                        sums[usize::from(from)] += weight * values[usize::from(to)];
                    }
                }
            }
        }
    }

    /// Updates every value, keeping the share `lazy` of the old one.
    pub(super) fn sweep(&self, values: &mut [f64], lazy: f64) {
        self.sweep_and(values, lazy, |_, _, _| Extremes::EMPTY);
    }

    /// Sweeps, and shows `visit` each block's states, new values and old values. Merges what it
    /// makes of them.
    ///
    /// A stage's blocks are updated in parallel from the values before it, so threads don't change
    /// the numbers.
    pub(super) fn sweep_and(
        &self,
        values: &mut [f64],
        lazy: f64,
        visit: impl Fn(Range<usize>, &mut [f64], &[f64]) -> Extremes + Sync,
    ) -> Extremes {
        let stage_length = values.len().div_ceil(STAGES).next_multiple_of(self.block_length);
        let mut updated = vec![0.0; stage_length];
        let mut merged = Extremes::EMPTY;
        for stage in spans(values.len(), stage_length) {
            let update = |(task, new): (usize, &mut [f64])| {
                let first = stage.start + task * self.block_length;
                let states = first..first + new.len();
                let old = &values[states.clone()];
                self.write_sums(first / self.block_length, values, new);
                if lazy > 0.0 {
                    zip(&mut *new, old)
                        .for_each(|(new, old)| *new = lazy * old + (1.0 - lazy) * *new);
                }
                visit(states, new, old)
            };
            let updated = &mut updated[..stage.len()];
            let tasks = updated.par_chunks_mut(self.block_length).enumerate();
            merged = merged.merge(tasks.map(update).reduce(|| Extremes::EMPTY, Extremes::merge));
            let blocks = values[stage].par_chunks_mut(self.block_length);
            let blocks = blocks.zip(updated.par_chunks(self.block_length));
            blocks.for_each(|(old, new)| old.copy_from_slice(new));
        }
        merged
    }
}

fn sort_by_target(tile: &mut [Move]) {
    tile.sort_unstable_by_key(|entry| entry.to);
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
