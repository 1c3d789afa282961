//! What a move does to the value and the gaps, and how to learn it from the little that it touches.

use mh_core::{Generator, TargetError};

use super::moves::{Kind, Move};
use super::pairs::{PairSum, pair_sum};

/// An objective's value and gaps at one state, which follow it through small changes.
///
/// Its outputs are numbered as the objective's rows are: the value, and then each gap.
pub trait Incremental {
    /// Goes to a state, and writes every output from scratch.
    fn reset(&mut self, state: &[f64], outputs: &mut [f64]);

    /// Gives some positions new entries, and adds to `changed` the outputs that alter.
    fn try_change(&mut self, edits: &[(usize, f64)], changed: &mut Vec<(usize, f64)>);

    /// Keeps the change that was tried, or undoes it.
    fn settle(&mut self, is_kept: bool);
}

/// What is known of an objective's form. Every state that is returned is checked against the
/// objective itself, and a search that finds this wrong goes on without it.
pub struct Structure<'a> {
    /// Makes one for each chain. Its value leaves out the `pairs`.
    pub incremental: Box<dyn Fn() -> Box<dyn Incremental + 'a> + Sync + 'a>,
    /// About how many terms are touched by a change in one entry.
    pub reach: usize,
    /// For a state that is one permutation `x`: the sums `Σ weights[i][j] · table[x[i] − 1][x[j] − 1]`
    /// in the value, as `[weights, table]`. Both are row after row, with zeros down the diagonal.
    pub pairs: Vec<[Vec<f64>; 2]>,
    /// Sets of bits whose sum is fixed by a constraint.
    pub groups: Vec<Vec<usize>>,
    /// For each gap, whether its running value is free of rounding.
    pub are_exact: Vec<bool>,
}

/// One chain's way of pricing moves.
pub(super) trait Prices {
    /// How many moves from one state are best priced together.
    fn lookahead(&self) -> usize;

    /// The work of pricing a move that alters this many positions, counted in those.
    fn work(&self, edits: usize) -> usize;

    fn only_swaps(&self) -> bool {
        false
    }

    fn reset(&mut self, state: &[f64], outputs: &mut [f64]) -> Result<(), TargetError>;

    /// If it has a quicker way than a chain's own, tries up to `most` moves until one is accepted.
    /// Gives how many were tried, and that one, which is yet to be priced and taken.
    fn scan(&mut self, _most: u64, _beta: f64, _: &mut Generator) -> Option<(u64, Option<Move>)> {
        None
    }

    /// Is told of the moves that will be priced next, until one is taken.
    fn expect(&mut self, _state: &[f64], _moves: &[Move]) -> Result<(), TargetError> {
        Ok(())
    }

    /// Lists the outputs that the expected move of this number alters, with their new values. If the
    /// value is listed twice, the later one holds.
    fn price(&mut self, number: usize, edits: &[(usize, f64)], changed: &mut Vec<(usize, f64)>);

    /// Takes or drops the move that was priced last.
    fn settle(&mut self, edits: &[(usize, f64)], is_taken: bool);
}

/// Prices from a [`Structure`].
pub(super) struct Local<'a> {
    rest: Box<dyn Incremental + 'a>,
    /// Whether there is anything but the pairs to follow.
    has_rest: bool,
    pairs: Option<Box<dyn PairSum>>,
    /// The value's two parts, the pairs' and the rest's: as they are, and after the move.
    parts: [f64; 2],
    proposed: [f64; 2],
}

impl<'a> Local<'a> {
    pub(super) fn new(structure: &Structure<'a>, size: usize) -> Self {
        let (rest, pairs) = ((structure.incremental)(), &structure.pairs);
        let has_rest = structure.reach > 0 || pairs.is_empty();
        let pairs = (!pairs.is_empty()).then(|| pair_sum(size, pairs));
        Self { rest, has_rest, pairs, parts: [0.0; 2], proposed: [0.0; 2] }
    }
}

impl Prices for Local<'_> {
    fn lookahead(&self) -> usize {
        1
    }

    fn work(&self, edits: usize) -> usize {
        1 + edits
    }

    fn only_swaps(&self) -> bool {
        self.pairs.is_some()
    }

    fn reset(&mut self, state: &[f64], outputs: &mut [f64]) -> Result<(), TargetError> {
        self.rest.reset(state, outputs);
        self.parts = [self.pairs.as_mut().map_or(0.0, |pairs| pairs.reset(state)), outputs[0]];
        outputs[0] += self.parts[0];
        Ok(())
    }

    #[inline(always)]
    fn scan(
        &mut self,
        most: u64,
        beta: f64,
        generator: &mut Generator,
    ) -> Option<(u64, Option<Move>)> {
        let (tried, swap) =
            self.pairs.as_mut().filter(|_| !self.has_rest)?.scan(most, beta, generator);
        Some((tried, swap.map(|[from, to]| Move { kind: Kind::Swap, from, to })))
    }

    #[inline(always)]
    fn price(&mut self, _: usize, edits: &[(usize, f64)], changed: &mut Vec<(usize, f64)>) {
        if self.has_rest {
            self.rest.try_change(edits, changed);
        }
        if let Some(pairs) = &self.pairs {
            let rest = changed.iter().find(|it| it.0 == 0).map_or(self.parts[1], |it| it.1);
            self.proposed = [self.parts[0] + pairs.price(edits[0].0, edits[1].0), rest];
            changed.push((0, self.proposed[0] + rest));
        }
    }

    #[inline(always)]
    fn settle(&mut self, edits: &[(usize, f64)], is_taken: bool) {
        if self.has_rest {
            self.rest.settle(is_taken);
        }
        if is_taken && let Some(pairs) = &mut self.pairs {
            pairs.swap(edits[0].0, edits[1].0);
            self.parts = self.proposed;
        }
    }
}
