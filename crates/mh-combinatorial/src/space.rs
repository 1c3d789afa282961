//! Sets of discrete states, and how to list them.

use std::ops::Range;

use mh_core::{Choices, Support, Target};

use crate::error::Error;

/// Bit vectors and permutations, side by side.
///
/// A state is one list of entries: 0 or 1 for a bit, and 1 to `n` for a permutation of `n`.
///
/// ```
/// use mh_combinatorial::Space;
///
/// let space = Space::default().with_bits(2).with_permutation(3);
/// assert_eq!(space.states(), Some(4 * 6));
/// assert!(space.contains(&[1, 1, 3, 1, 2]));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Space {
    /// The positions of the bits.
    bits: Vec<usize>,
    permutations: Vec<Range<usize>>,
    size: usize,
}

impl Space {
    /// The most states that are listed one by one, for an exact sum or an audit.
    pub const MAX_LISTED: usize = 1 << 20;

    /// The states of a target.
    ///
    /// # Errors
    /// If it has no variables, or any that are real.
    pub fn of(target: &dyn Target) -> Result<Self, Error> {
        if target.dimension() == 0 {
            return Err(Error::Empty("entry"));
        }
        let space = Self::on(&target.support());
        space.filter(|space| space.size == target.dimension()).ok_or(Error::NotDiscrete)
    }

    /// The states of some variables, unless any is real.
    pub fn on(supports: &[Support]) -> Option<Self> {
        supports.iter().try_fold(Self::default(), |space, support| match *support {
            Support::Bits(count) => Some(space.with_bits(count)),
            Support::Permutation(size) => Some(space.with_permutation(size)),
            _ => None,
        })
    }

    /// Adds `count` bits after the entries so far.
    pub fn with_bits(mut self, count: usize) -> Self {
        self.bits.extend(self.size..self.size + count);
        self.size += count;
        self
    }

    /// Adds a permutation of 1 to `size` after the entries so far.
    pub fn with_permutation(mut self, size: usize) -> Self {
        self.permutations.push(self.size..self.size + size);
        self.size += size;
        self
    }

    /// How many entries a state has.
    pub fn size(&self) -> usize {
        self.size
    }

    /// How many states there are, unless that is more than [`Space::MAX_LISTED`].
    pub fn states(&self) -> Option<usize> {
        let orderings = self.permutations.iter().flat_map(|positions| 1..=positions.len());
        let mut factors = self.bits.iter().map(|_| 2).chain(orderings);
        factors.try_fold(1, |count, factor| Some(count * factor).filter(|&n| n <= Self::MAX_LISTED))
    }

    /// Whether `state` is a member.
    pub fn contains(&self, state: &[usize]) -> bool {
        let is_permutation = |positions: &Range<usize>| {
            let mut entries = state[positions.clone()].to_vec();
            entries.sort_unstable();
            entries.into_iter().eq(1..=positions.len())
        };
        state.len() == self.size
            && self.bits.iter().all(|&position| state[position] <= 1)
            && self.permutations.iter().all(is_permutation)
    }

    pub(crate) fn bits(&self) -> &[usize] {
        &self.bits
    }

    pub(crate) fn permutations(&self) -> &[Range<usize>] {
        &self.permutations
    }

    /// The positions of the permutation that `position` belongs to, unless it holds a bit.
    #[inline]
    pub(crate) fn permutation_at(&self, position: usize) -> Option<&Range<usize>> {
        self.permutations.iter().find(|positions| positions.contains(&position))
    }

    /// Writes the state with this number. The bits are its low binary digits, and the rest are
    /// the choices of a Fisher–Yates shuffle.
    pub(crate) fn write_state(&self, number: usize, state: &mut [usize]) {
        for (digit, &position) in self.bits.iter().enumerate() {
            state[position] = number >> digit & 1;
        }
        let mut rest = number >> self.bits.len();
        self.shuffle(state, |ways| {
            let choice = rest % ways;
            rest /= ways;
            choice
        });
    }

    /// The inverse of [`Space::write_state`], in a space small enough to list.
    pub(crate) fn number_of(&self, state: &[usize]) -> usize {
        let mut number = 0;
        for positions in self.permutations.iter().rev() {
            // Undoes the shuffle, last choice first. A listed permutation has at most 9 entries.
            let (mut entries, mut places) = ([0; 16], [0; 16]);
            for (place, &entry) in state[positions.clone()].iter().enumerate() {
                (entries[place], places[entry - 1]) = (entry - 1, place);
            }
            for last in (0..positions.len()).rev() {
                let (choice, moved) = (places[last], entries[last]);
                (entries[choice], places[moved]) = (moved, choice);
                number = number * (last + 1) + choice;
            }
        }
        self.bits.iter().rev().fold(number, |number, &position| 2 * number + state[position])
    }

    pub(crate) fn state(&self, number: usize) -> Vec<usize> {
        let mut state = vec![0; self.size];
        self.write_state(number, &mut state);
        state
    }

    /// A state with even permutations, and bits that are set with chance `density`.
    pub(crate) fn random_state(&self, density: f64, choices: &mut impl Choices) -> Vec<usize> {
        let mut state = vec![0; self.size];
        for &position in &self.bits {
            state[position] = usize::from(choices.coin(density));
        }
        self.shuffle(&mut state, |ways| choices.one_of(ways));
        state
    }

    /// The state whose bits are clear and whose permutations increase, or else the opposite.
    pub(crate) fn ordered_state(&self, is_opposite: bool) -> Vec<usize> {
        let mut state = vec![usize::from(is_opposite); self.size];
        self.shuffle(&mut state, |ways| ways - 1);
        for positions in self.permutations.iter().filter(|_| is_opposite) {
            state[positions.clone()].reverse();
        }
        state
    }

    fn shuffle(&self, state: &mut [usize], mut one_of: impl FnMut(usize) -> usize) {
        for positions in &self.permutations {
            let entries = &mut state[positions.clone()];
            for last in 0..entries.len() {
                entries[last] = last + 1;
                entries.swap(last, one_of(last + 1));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbering_lists_every_state_once() {
        let space = Space::default().with_permutation(4).with_bits(2).with_permutation(3);
        assert_eq!(space.states(), Some(24 * 4 * 6));
        for number in 0..24 * 4 * 6 {
            let state = space.state(number);
            assert!(space.contains(&state));
            assert_eq!(space.number_of(&state), number);
        }
    }

    #[test]
    fn large_spaces_are_not_counted() {
        assert_eq!(Space::default().with_bits(20).states(), Some(1 << 20));
        assert_eq!(Space::default().with_bits(21).states(), None);
        assert_eq!(Space::default().with_permutation(10_000).states(), None);
    }
}
