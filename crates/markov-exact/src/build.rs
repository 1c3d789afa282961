//! Chains made from counts, from links, and from other chains.

use crate::limits::{Limits, check_size};
use crate::lists::Lists;
use crate::{Chain, Error, Moves, Number};

/// Up to this many states, jumps are written out as moves.
const WRITTEN_JUMPS: usize = 200;

impl<T: Number> Chain<T> {
    /// Takes each move with a chance in proportion to its weight. A state with no moves is
    /// absorbing.
    pub fn from_counts(mut counts: Moves<T>) -> Self {
        counts.normalise();
        if (0..counts.states()).any(|state| counts.rows[state].is_empty()) {
            let mut rows = Lists::with_capacity(counts.count());
            for state in 0..counts.states() {
                let stay = counts.rows[state].is_empty().then(|| (state as u32, T::one()));
                rows.push(counts.rows[state].iter().cloned().chain(stay));
            }
            counts.rows = rows;
        }
        Self::unchecked(counts, false, Limits::default())
    }

    /// PageRank's surfer: with chance `damping` it follows a link, picked in proportion to weight,
    /// and otherwise jumps to any state evenly. From a state with no links it always jumps.
    pub fn page_rank(mut links: Moves<T>, damping: T) -> Result<Self, Error> {
        if !damping.is_weight() || damping > T::one() {
            return Err(Error::BadDamping);
        }
        links.normalise();
        let states = links.states();
        let jump = T::one() - &damping;
        let mut rows = Lists::with_capacity(links.count() + 2 * states);
        for state in 0..states {
            let followed =
                links.row(state).map(|(to, chance)| (to as u32, chance.clone() * &damping));
            let to_hub = if links.rows[state].is_empty() { T::one() } else { jump.clone() };
            rows.push(
                followed.chain([(states as u32, to_hub)]).filter(|(_, chance)| !chance.is_zero()),
            );
        }
        let share = T::one() / &T::from_count(states as u64);
        rows.push((0..states as u32).map(|to| (to, share.clone())));
        let chain = Self::unchecked(Moves { rows }, true, Limits::default());
        if states <= WRITTEN_JUMPS { chain.without_hub() } else { Ok(chain) }
    }

    /// The chances of all the moves, for building another chain.
    pub fn into_moves(self) -> Result<Moves<T>, Error> {
        Ok(if self.has_hub { self.without_hub()?.moves } else { self.moves })
    }

    /// Runs this chain and `other` side by side. State `i * other.states() + j` is this one in `i`
    /// and the other in `j`.
    pub fn joint(&self, other: &Self) -> Result<Self, Error> {
        if self.has_hub {
            return self.without_hub()?.joint(other);
        }
        if other.has_hub {
            return self.joint(&other.without_hub()?);
        }
        let moves = self.moves.count().saturating_mul(other.moves.count());
        check_size(self.states().saturating_mul(other.states()), moves)?;
        let mut rows = Lists::with_capacity(moves);
        for ours in 0..self.states() {
            self.limits.check()?;
            for theirs in 0..other.states() {
                rows.push(self.moves.row(ours).flat_map(|(i, first)| {
                    let pair = move |(j, second)| {
                        ((i * other.states() + j) as u32, first.clone() * second)
                    };
                    other.moves.row(theirs).map(pair).filter(|(_, chance)| !chance.is_zero())
                }));
            }
        }
        Ok(Self::unchecked(Moves { rows }, false, self.limits.clone()))
    }

    /// The same chain, except that it never leaves any of `targets`.
    pub fn absorbing_at(&self, targets: &[usize]) -> Result<Self, Error> {
        let states = self.states();
        let mut is_target = vec![false; self.moves.states()];
        for &state in targets {
            *is_target[..states].get_mut(state).ok_or(Error::NoSuchState { state, states })? = true;
        }
        let mut rows = Lists::with_capacity(self.moves.count());
        for (state, is_target) in is_target.into_iter().enumerate() {
            if is_target {
                rows.push([(state as u32, T::one())]);
            } else {
                rows.push(self.moves.rows[state].iter().cloned());
            }
        }
        Ok(Self::unchecked(Moves { rows }, self.has_hub, self.limits.clone()))
    }

    /// The Metropolis–Hastings chain that proposes from this one, and whose stationary distribution
    /// is in proportion to `target`.
    ///
    /// A proposal from `i` to `j` is accepted with chance min(1, sⱼPⱼᵢ / (sᵢPᵢⱼ)), and never if
    /// sⱼPⱼᵢ is zero.
    ///
    /// ```
    /// use markov_exact::{Chain, DMatrix};
    ///
    /// let swap = Chain::from_matrix(&DMatrix::from_row_slice(2, 2, &[0.0, 1.0, 1.0, 0.0]))?;
    /// let sampler = swap.metropolis_hastings(&[1.0, 4.0])?;
    /// assert_eq!(sampler.moves_from(1), [(0, 0.25), (1, 0.75)]);
    /// # Ok::<(), markov_exact::Error>(())
    /// ```
    pub fn metropolis_hastings(&self, target: &[T]) -> Result<Self, Error> {
        self.check_distribution(target)?;
        if self.has_hub {
            return self.without_hub()?.metropolis_hastings(target);
        }
        let mut rows = Lists::with_capacity(self.moves.count() + self.states());
        for from in 0..self.states() {
            let mut stay = T::zero();
            let mut row = Vec::new();
            for (to, proposed) in self.moves.row(from) {
                let taken =
                    if to == from { T::zero() } else { self.accepted(from, to, proposed, target) };
                stay += &(proposed.clone() - &taken);
                row.push((to as u32, taken));
            }
            row.insert(row.partition_point(|(to, _)| (*to as usize) < from), (from as u32, stay));
            rows.push(row.into_iter().filter(|(_, chance)| !chance.is_zero()));
        }
        Ok(Self::unchecked(Moves { rows }, false, self.limits.clone()))
    }

    /// The chance that a move is both proposed and accepted.
    fn accepted(&self, from: usize, to: usize, proposed: &T, target: &[T]) -> T {
        let Some(back) = self.moves.weight(to, from).filter(|_| !target[to].is_zero()) else {
            return T::zero();
        };
        if target[from].is_zero() {
            return proposed.clone();
        }
        let matching = target[to].clone() / &target[from] * back;
        // A tie lost to rounding would leave a chance of staying put, and so change the period.
        if matching > *proposed || matching.is_near(proposed, 4.0 * f64::EPSILON) {
            proposed.clone()
        } else {
            matching
        }
    }
}
