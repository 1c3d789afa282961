//! The moves of annealing, and how often each is tried.
//!
//! Every move is proposed exactly as often as its reverse. Between windows of steps, effort shifts
//! to the kinds of move, and to the bits, that have lately got somewhere.

use mh_core::Choices;

use crate::space::Space;

/// How many of the bits that flipped last are remembered.
const LATELY: usize = 256;
/// The share of bits that are drawn from those.
const FOCUS: f64 = 0.75;
/// However little a kind achieves, it gets this much effort beside the best kind's 1.
const LEAST_EFFORT: f64 = 0.1;

/// A change at, or between, two positions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Move {
    pub(super) kind: Kind,
    pub(super) from: usize,
    pub(super) to: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Flip,
    FlipBoth,
    /// Trades a set bit for a clear one in the same group.
    Exchange,
    Swap,
    Reverse,
    /// Takes an entry out and puts it back elsewhere, shifting those between.
    Insert,
}

impl Move {
    /// Lists the positions that it alters, with their new entries.
    #[inline(always)]
    pub(super) fn edits(self, state: &[f64], edits: &mut Vec<(usize, f64)>) {
        let Self { kind, from, to } = self;
        let (low, high) = (from.min(to), from.max(to));
        edits.clear();
        match kind {
            Kind::Flip => edits.push((from, 1.0 - state[from])),
            Kind::FlipBoth => edits.extend([(from, 1.0 - state[from]), (to, 1.0 - state[to])]),
            Kind::Exchange | Kind::Swap => edits.extend([(from, state[to]), (to, state[from])]),
            Kind::Reverse => edits.extend((low..high + 1).map(|at| (at, state[low + high - at]))),
            Kind::Insert => {
                edits.push((to, state[from]));
                if from < to {
                    edits.extend((low..high).map(|at| (at, state[at + 1])));
                } else {
                    edits.extend((low..high).map(|at| (at + 1, state[at])));
                }
            }
        }
    }
}

pub(super) struct Moves<'a> {
    space: &'a Space,
    /// Sets of bits whose sum is constrained, so that they had best change two at a time.
    groups: &'a [Vec<usize>],
    /// The positions that are in permutations of two or more.
    entries: Vec<usize>,
    /// Each kind that applies, and its chance if no earlier one was drawn.
    kinds: Vec<(Kind, f64)>,
    tallies: [Tally; 6],
    /// Bits that flipped lately. When it is cold, few others can.
    lately: Vec<usize>,
    flips: usize,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    tried: f64,
    work: f64,
    useful: f64,
}

impl<'a> Moves<'a> {
    pub(super) fn new(space: &'a Space, groups: &'a [Vec<usize>], only_swaps: bool) -> Self {
        let entries = space.permutations().iter().filter(|it| it.len() > 1).cloned().flatten();
        let (entries, bits) = (Vec::from_iter(entries), space.bits());
        let reorders = !entries.is_empty() && !only_swaps;
        let kinds = [
            (Kind::Flip, !bits.is_empty()),
            (Kind::FlipBoth, bits.len() > 1),
            (Kind::Exchange, !groups.is_empty()),
            (Kind::Swap, !entries.is_empty()),
            (Kind::Reverse, reorders),
            (Kind::Insert, reorders),
        ];
        let kinds = kinds.into_iter().filter(|it| it.1).map(|(kind, _)| (kind, 1.0)).collect();
        let lately = bits.iter().copied().cycle().take(LATELY).collect();
        let mut moves =
            Self { space, groups, entries, kinds, tallies: Default::default(), lately, flips: 0 };
        moves.adapt();
        moves
    }

    /// Allows for the `work` of so many edits, before any move has been tried.
    pub(super) fn expecting(mut self, work: impl Fn(usize) -> usize) -> Self {
        for &(kind, _) in &self.kinds {
            let is_long = matches!(kind, Kind::Reverse | Kind::Insert);
            let edits = if is_long { self.entries.len() / 3 } else { 2 };
            self.tallies[kind as usize].work = work(edits) as f64;
        }
        self.adapt();
        self
    }

    /// `None` if the move that was drawn would change nothing.
    #[inline(always)]
    pub(super) fn draw(
        &self,
        state: &[f64],
        choices: &mut (impl Choices + ?Sized),
    ) -> Option<Move> {
        let is_drawn = |&&(_, chance): &&(Kind, f64)| chance >= 1.0 || choices.coin(chance);
        let kind = self.kinds.iter().find(is_drawn)?.0;
        let (from, to) = match kind {
            Kind::Flip => {
                let bit = self.bit(choices);
                return Some(Move { kind, from: bit, to: bit });
            }
            Kind::FlipBoth => (self.bit(choices), self.bit(choices)),
            Kind::Exchange => {
                let group = &self.groups[choices.one_of(self.groups.len())];
                let mut member = || group[choices.one_of(group.len())];
                let (from, to) = (member(), member());
                (from, if state[from] == state[to] { from } else { to })
            }
            Kind::Swap | Kind::Reverse | Kind::Insert => {
                let from = self.entries[choices.one_of(self.entries.len())];
                let positions = self.space.permutation_at(from)?;
                (from, positions.start + choices.one_of(positions.len()))
            }
        };
        (from != to).then_some(Move { kind, from, to })
    }

    /// Notes a move that was tried, and whether it was taken and made a difference.
    #[inline(always)]
    pub(super) fn note(&mut self, tried: Move, work: usize, was_useful: bool) {
        let tally = &mut self.tallies[tried.kind as usize];
        tally.tried += 1.0;
        tally.work += work as f64;
        if was_useful {
            tally.useful += 1.0;
            if matches!(tried.kind, Kind::Flip | Kind::FlipBoth | Kind::Exchange) {
                for bit in [tried.from, tried.to] {
                    self.lately[self.flips % LATELY] = bit;
                    self.flips += 1;
                }
            }
        }
    }

    /// Shares out work among the kinds by what they have lately achieved with it.
    pub(super) fn adapt(&mut self) {
        let tally = |kind: Kind| self.tallies[kind as usize];
        let rate = |kind| (tally(kind).useful + 1.0) / (tally(kind).work + 1.0);
        let best = self.kinds.iter().map(|it| rate(it.0)).fold(0.0, f64::max);
        let mut later = 0.0;
        for (kind, chance) in self.kinds.iter_mut().rev() {
            let work_each = (tally(*kind).work + 1.0) / (tally(*kind).tried + 1.0);
            let weight = (rate(*kind) / best).max(LEAST_EFFORT) / work_each;
            later += weight;
            *chance = weight / later;
        }
        for Tally { tried, work, useful } in &mut self.tallies {
            [tried, work, useful].into_iter().for_each(|count| *count *= 0.9);
        }
    }

    #[inline(always)]
    fn bit(&self, choices: &mut (impl Choices + ?Sized)) -> usize {
        let bits = if choices.coin(FOCUS) { &self.lately } else { self.space.bits() };
        bits[choices.one_of(bits.len())]
    }
}

#[cfg(test)]
mod tests {
    use mh_core::{Metropolis, audit, symmetric};

    use super::*;

    /// Whether some of the kinds, with uneven habits, pass the audit on a space.
    fn passes(space: &Space, kinds: &[Kind], spoil: fn(Move) -> Move) -> bool {
        let groups = [vec![0, 1, 2], vec![1, 3]];
        let mut moves = Moves::new(space, &groups, false);
        moves.kinds.retain(|(kind, _)| kinds.contains(kind));
        moves.lately.truncate(3);
        moves.tallies[kinds[0] as usize].useful = 2.0;
        moves.adapt();
        let propose = |state: &Vec<usize>, choices: &mut dyn Choices| {
            let (mut next, mut edits) = (state.clone(), Vec::new());
            let entries = Vec::from_iter(state.iter().map(|&entry| entry as f64));
            if let Some(drawn) = moves.draw(&entries, choices) {
                spoil(drawn).edits(&entries, &mut edits);
            }
            edits.into_iter().for_each(|(position, entry)| next[position] = entry as usize);
            next
        };
        let weight =
            |state: &Vec<usize>| (state.iter().fold(0, |code, it| 3 * code + it) as f64).sin();
        let states = (0..space.states().unwrap()).map(|number| space.state(number));
        audit(&Metropolis::new(weight, symmetric(propose)), states).unwrap().passed()
    }

    #[test]
    fn every_kind_of_move_passes_the_audit() {
        let orderings = Space::default().with_permutation(4).with_permutation(2);
        for kind in [Kind::Swap, Kind::Reverse, Kind::Insert] {
            assert!(passes(&orderings, &[kind], |drawn| drawn), "{kind:?}");
        }
        let mixed = Space::default().with_bits(4).with_permutation(3);
        let all =
            [Kind::Flip, Kind::FlipBoth, Kind::Exchange, Kind::Swap, Kind::Reverse, Kind::Insert];
        assert!(passes(&mixed, &all, |drawn| drawn));
    }

    #[test]
    fn insertions_that_only_go_forwards_fail_it() {
        let forwards = |it: Move| Move { from: it.from.min(it.to), to: it.from.max(it.to), ..it };
        assert!(!passes(&Space::default().with_permutation(4), &[Kind::Insert], forwards));
    }
}
