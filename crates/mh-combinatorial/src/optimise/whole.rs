//! Pricing moves by evaluating the whole objective.
//!
//! Most moves are refused, so a chain's next moves are mostly made from the same state. If lanes
//! are free, each prices one of them, and those after the first that is taken are dropped.

use mh_core::optimise::{Evaluator, Objective, Relation};
use mh_core::{Batch, TargetError};
use mh_lanes::{Lanes, WIDTH};

use super::moves::Move;
use super::prices::Prices;

pub(super) struct Whole<'a> {
    evaluator: Evaluator<'a>,
    relations: &'a [Relation],
    lookahead: usize,
    /// The chain's state, in every lane.
    entries: Vec<Lanes>,
    rows: Vec<Lanes>,
    edits: Vec<(usize, f64)>,
    /// The position and lane of each entry that a move has written over.
    written: Vec<(usize, usize)>,
}

impl<'a> Whole<'a> {
    pub(super) fn new(objective: &'a dyn Objective) -> Self {
        let (entries, edits, written) = Default::default();
        Self {
            evaluator: objective.evaluator(),
            relations: objective.relations(),
            lookahead: if objective.hints().is_vectorised { WIDTH } else { 1 },
            rows: vec![Lanes::ZERO; 1 + objective.relations().len()],
            entries,
            edits,
            written,
        }
    }

    /// A state's violation and value, from scratch.
    pub(super) fn judge(&mut self, state: &[f64]) -> Result<(f64, f64), TargetError> {
        self.entries.clear();
        self.entries.extend(state.iter().copied().map(Lanes::splat));
        (self.evaluator)(Batch::new(&self.entries, 1), &mut self.rows)?;
        let gaps = self.rows[1..].iter().map(|row| row[0]);
        Ok((Relation::total_violation(self.relations, gaps), self.rows[0][0]))
    }
}

impl Prices for Whole<'_> {
    fn lookahead(&self) -> usize {
        self.lookahead
    }

    fn work(&self, _: usize) -> usize {
        // Its cost may be unknown, and great.
        256
    }

    fn reset(&mut self, state: &[f64], outputs: &mut [f64]) -> Result<(), TargetError> {
        self.judge(state)?;
        outputs.iter_mut().zip(&self.rows).for_each(|(output, row)| *output = row[0]);
        Ok(())
    }

    fn expect(&mut self, state: &[f64], moves: &[Move]) -> Result<(), TargetError> {
        for (lane, expected) in moves.iter().enumerate() {
            expected.edits(state, &mut self.edits);
            for &(position, entry) in &self.edits {
                self.entries[position][lane] = entry;
                self.written.push((position, lane));
            }
        }
        let outcome = (self.evaluator)(Batch::new(&self.entries, moves.len()), &mut self.rows);
        for (position, lane) in self.written.drain(..) {
            self.entries[position][lane] = state[position];
        }
        outcome
    }

    #[inline]
    fn price(&mut self, number: usize, _: &[(usize, f64)], changed: &mut Vec<(usize, f64)>) {
        changed.extend(self.rows.iter().map(|row| row[number]).enumerate());
    }

    #[inline]
    fn settle(&mut self, edits: &[(usize, f64)], is_taken: bool) {
        for &(position, entry) in edits.iter().filter(|_| is_taken) {
            self.entries[position] = Lanes::splat(entry);
        }
    }
}
