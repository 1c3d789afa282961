//! One level's equations, x = b + W x, and Gauss–Seidel sweeps over them.
//!
//! The states are cut into blocks, which are swept side by side, each from the others' old values.
//! The blocks depend on the chain alone, so threads don't change the numbers.

use std::iter::zip;

use crate::moves::Moves;
use crate::parallel;
use crate::region::Direction;

/// The most blocks, and the fewest states that are worth a block of their own.
const BLOCKS: usize = 8;
const SHORTEST_BLOCK: usize = 1 << 13;

#[derive(Debug)]
pub(super) struct Level {
    blocks: Vec<Block>,
    pub(super) block_length: usize,
    /// The flow out of each state, by which its equation has been divided.
    pub(super) totals: Vec<f64>,
}

/// Some rows of W.
#[derive(Debug, Default)]
struct Block {
    /// The terms in this block's earlier states, and in its later ones, the nearest last.
    before: Rows,
    after: Rows,
    /// Those in other blocks' states, as `(row, state, weight)`.
    across: Vec<(u32, u32, f64)>,
}

#[derive(Debug, Default)]
struct Rows {
    ends: Vec<u32>,
    terms: Vec<Term>,
}

/// Sweeps wait on memory, so there is no padding.
#[derive(Clone, Copy, Debug)]
#[repr(C, packed(4))]
struct Term {
    place: u32,
    weight: f64,
}

impl Level {
    pub(super) fn new(network: &Moves<f64>, direction: Direction) -> Self {
        let states = network.states();
        let totals: Vec<_> = (0..states).map(|state| network.total(state)).collect();
        let rows = match direction {
            Direction::Outflow => network,
            Direction::Inflow => &network.transposed(),
        };
        let block_length = states.div_ceil(BLOCKS).max(SHORTEST_BLOCK);
        let block = |first: usize| {
            let (mut block, end) = (Block::default(), states.min(first + block_length));
            let room = rows.targets.range(end - 1).end - rows.targets.range(first).start;
            block.before.terms.reserve(room);
            block.after.terms.reserve(room);
            for (row, state) in zip(0.., first..end) {
                let later = block.after.terms.len();
                for (other, flow) in rows.row(state).filter(|(other, _)| *other < states) {
                    let weight = flow / totals[state];
                    if (first..end).contains(&other) {
                        let side = if other < state { &mut block.before } else { &mut block.after };
                        side.terms.push(Term { place: (other - first) as u32, weight });
                    } else {
                        block.across.push((row, other as u32, weight));
                    }
                }
                block.after.terms[later..].reverse();
                block.before.ends.push(block.before.terms.len() as u32);
                block.after.ends.push(block.after.terms.len() as u32);
            }
            block
        };
        let blocks = parallel::map((0..states).step_by(block_length), block);
        Self { blocks, block_length, totals }
    }

    /// Sweeps forwards from zero into `values`, and writes the `residual` that is left.
    pub(super) fn sweep_forwards(&self, sources: &[f64], values: &mut [f64], residual: &mut [f64]) {
        self.for_each_block(values, residual, |block, first, values, residual| {
            for (row, (terms, source)) in zip(block.before.rows(), &sources[first..]).enumerate() {
                values[row] = add_terms(*source, terms, values);
            }
            zip(residual, block.after.rows())
                .for_each(|(sum, terms)| *sum = add_terms(0.0, terms, values));
        });
        self.add_across(values, residual);
    }

    /// Sweeps backwards from `old` to `values`, and writes their `image`, x − W x. `old` is spoilt.
    pub(super) fn sweep_backwards(
        &self,
        sources: &[f64],
        old: &mut [f64],
        values: &mut [f64],
        image: &mut [f64],
    ) {
        self.for_each_block(values, image, |block, first, values, _| {
            values.copy_from_slice(&sources[first..][..values.len()]);
            block.add_across(old, values);
            for row in (0..values.len()).rev() {
                let known = add_terms(values[row], block.before.row(row), &old[first..]);
                values[row] = add_terms(known, block.after.row(row), values);
            }
        });
        // An equation misses only by the terms that have changed since it was solved.
        self.for_each_block(old, image, |block, first, change, image| {
            zip(&mut *change, &values[first..]).for_each(|(old, new)| *old -= new);
            for ((image, terms), source) in zip(image, block.before.rows()).zip(&sources[first..]) {
                *image = add_terms(*source, terms, change);
            }
        });
        self.add_across(old, image);
    }

    fn add_across(&self, values: &[f64], sums: &mut [f64]) {
        let blocks = self.blocks.iter().zip(sums.chunks_mut(self.block_length));
        parallel::for_each(blocks, |(block, sums)| block.add_across(values, sums));
    }

    /// Shows `visit` each block, its first state, and its parts of two vectors.
    fn for_each_block(
        &self,
        one: &mut [f64],
        other: &mut [f64],
        visit: impl Fn(&Block, usize, &mut [f64], &mut [f64]) + Sync,
    ) {
        let parts = one.chunks_mut(self.block_length).zip(other.chunks_mut(self.block_length));
        parallel::for_each(parts.enumerate(), |(at, (one, other))| {
            visit(&self.blocks[at], at * self.block_length, one, other)
        });
    }
}

impl Block {
    fn add_across(&self, values: &[f64], sums: &mut [f64]) {
        for &(row, state, weight) in &self.across {
            sums[row as usize] += weight * values[state as usize];
        }
    }
}

impl Rows {
    #[inline]
    fn row(&self, row: usize) -> &[Term] {
        let start = if row == 0 { 0 } else { self.ends[row - 1] };
        &self.terms[start as usize..self.ends[row] as usize]
    }

    #[inline]
    fn rows(&self) -> impl Iterator<Item = &[Term]> {
        let mut start = 0;
        self.ends
            .iter()
            .map(move |&end| &self.terms[std::mem::replace(&mut start, end) as usize..end as usize])
    }
}

#[inline]
fn add_terms(sum: f64, terms: &[Term], values: &[f64]) -> f64 {
    terms.iter().fold(sum, |sum, &Term { place, weight }| sum + weight * values[place as usize])
}
