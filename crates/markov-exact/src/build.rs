//! Chains made from counts, from links, and from other chains.

use std::cmp::Ordering;

use crate::arithmetic::{Number, ROUNDING};
use crate::chain::Chain;
use crate::error::Error;
use crate::limits::{Limits, check_size};
use crate::moves::Moves;

/// Up to this many states, jumps are written out as moves.
const WRITTEN_JUMPS: usize = 200;

impl<T: Number> Chain<T> {
    /// Takes each move with a chance in proportion to its weight. A state with no moves is
    /// absorbing.
    #[inline(never)]
    pub fn from_counts(counts: Moves<T>) -> Self {
        Self::unchecked(chances(counts), false, Limits::default())
    }

    /// PageRank's surfer: with chance `damping` it follows a link, picked in proportion to weight,
    /// and otherwise jumps to any state evenly. From a state with no links it always jumps.
    #[inline(never)]
    pub fn page_rank(mut links: Moves<T>, damping: T) -> Result<Self, Error> {
        if !damping.is_weight() || damping > T::one() {
            return Err(Error::BadDamping);
        }
        links.normalise();
        let hub = links.states();
        let mut moves = Moves::from_rows(hub, |state| {
            let jump = if links.targets[state].is_empty() { T::one() } else { T::one() - &damping };
            let followed = links.row(state).map(|(to, chance)| (to, chance.clone() * &damping));
            followed.chain([(hub, jump)])
        });
        moves.targets.push(0..hub as u32);
        moves.weights.resize(moves.count() + hub, T::one() / &T::from_count(hub as u64));
        let chain = Self::unchecked(moves, true, Limits::default());
        if hub <= WRITTEN_JUMPS { chain.without_hub() } else { Ok(chain) }
    }

    /// The chances or rates of all the moves, for building another chain.
    pub fn into_moves(self) -> Result<Moves<T>, Error> {
        Ok(if self.has_hub { self.without_hub()?.moves } else { self.moves })
    }

    /// Runs this chain and `other` side by side. State `i * other.states() + j` is this one in `i`
    /// and the other in `j`. They step together or, if both are in continuous time, move apart.
    #[inline(never)]
    pub fn joint(&self, other: &Self) -> Result<Self, Error> {
        if self.has_hub {
            return self.without_hub()?.joint(other);
        }
        if other.has_hub {
            return self.joint(&other.without_hub()?);
        }
        let (states, width) = (self.states().saturating_mul(other.states()), other.states());
        if self.is_continuous && other.is_continuous {
            return self.joint_rates(other);
        }
        self.check_discrete().and(other.check_discrete())?;
        check_size(states, self.moves.count().saturating_mul(other.moves.count()))?;
        self.with_rows(states, |state| {
            self.moves.row(state / width).flat_map(move |(ours, first)| {
                let pair = move |(theirs, second)| (ours * width + theirs, first.clone() * second);
                other.moves.row(state % width).map(pair)
            })
        })
    }

    /// The Kronecker sum: two moves never fall at the same instant.
    fn joint_rates(&self, other: &Self) -> Result<Self, Error> {
        let (height, width) = (self.states(), other.states());
        let moves = self.moves.count() * width + other.moves.count() * height;
        check_size(height * width, moves)?;
        let joint = self.with_rows(height * width, |state| {
            let (i, j) = (state / width, state % width);
            let ours = self.moves.row(i).map(move |(to, rate)| (to * width + j, rate.clone()));
            let theirs = other.moves.row(j).map(move |(to, rate)| (i * width + to, rate.clone()));
            let earlier = ours.clone().filter(move |(to, _)| *to < state);
            earlier.chain(theirs).chain(ours.filter(move |(to, _)| *to > state))
        })?;
        joint.moves.check_totals().map(|()| joint)
    }

    /// [`Moves::from_rows`], for a job long enough to be stopped.
    fn with_rows<Row: Iterator<Item = (usize, T)>>(
        &self,
        states: usize,
        row: impl Fn(usize) -> Row,
    ) -> Result<Self, Error> {
        let mut progress = Ok(());
        let moves = Moves::from_rows(states, |state| {
            progress = progress.clone().and_then(|()| self.limits.check_now_and_then(state));
            progress.is_ok().then(|| row(state)).into_iter().flatten()
        });
        progress.map(|()| self.with_moves(moves))
    }

    /// The same chain, except that it never leaves any of `targets`.
    #[inline(never)]
    pub fn absorbing_at(&self, targets: &[usize]) -> Result<Self, Error> {
        let states = self.states();
        let mut is_target = vec![false; self.moves.states()];
        for &state in targets {
            *is_target[..states].get_mut(state).ok_or(Error::NoSuchState { state, states })? = true;
        }
        Ok(self.with_moves(with_loops(&self.moves, |state| is_target[state], self.staying())))
    }

    /// The same chain with one more state, the last, in which it ends. It outlasts each step or
    /// unit of time with chance `factor`, so its costs are this chain's, discounted by that factor.
    ///
    /// ```
    /// use markov_exact::{Chain, DMatrix};
    ///
    /// let forever = Chain::from_matrix(&DMatrix::from_element(1, 1, 1.0))?;
    /// let discounted = forever.discounted(&0.75)?;
    /// assert_eq!(discounted.cost_until_absorption(&[10.0, 0.0])?.mean[0], 40.0);
    /// assert_eq!(discounted.cost_over(&[10.0, 0.0], 2)?[0], 17.5);
    /// # Ok::<(), markov_exact::Error>(())
    /// ```
    #[inline(never)]
    pub fn discounted(&self, factor: &T) -> Result<Self, Error> {
        if !(*factor > T::zero() && *factor <= T::one()) {
            return Err(Error::BadDiscount);
        }
        match self.is_continuous {
            true if T::EXACT => Err(Error::Irrational),
            true => Ok(self.ending(&T::one(), &T::from_f64(-factor.to_f64().ln()))),
            false => Ok(self.ending(factor, &(T::one() - factor))),
        }
    }

    /// Scales every move by `kept`, and adds one of weight `leak` to a new, absorbing state.
    pub(crate) fn ending(&self, kept: &T, leak: &T) -> Self {
        let end = self.states();
        self.with_moves(Moves::from_rows(self.moves.states() + 1, |from| {
            // The hub stays last, and takes no time in which to end.
            let scaled =
                |(to, weight): (usize, &T)| (to + usize::from(to == end), weight.clone() * kept);
            let mut row: Vec<_> = match from.cmp(&end) {
                Ordering::Less => self.moves.row(from).map(scaled).collect(),
                Ordering::Equal => return vec![(end, self.staying())],
                Ordering::Greater => {
                    return self.moves.row(end).map(|(to, share)| (to, share.clone())).collect();
                }
            };
            row.insert(row.partition_point(|(to, _)| *to < end), (end, leak.clone()));
            row
        }))
    }

    /// The weight of an absorbing state's move to itself.
    fn staying(&self) -> T {
        T::from_count(u64::from(!self.is_continuous))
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
    #[inline(never)]
    pub fn metropolis_hastings(&self, target: &[T]) -> Result<Self, Error> {
        self.check_distribution(target)?;
        if self.has_hub {
            return self.without_hub()?.metropolis_hastings(target);
        }
        let moves = Moves::from_rows(self.states(), |from| {
            let (mut row, mut stay) = (Vec::new(), T::zero());
            for (to, proposed) in self.moves.row(from) {
                let taken =
                    if to == from { T::zero() } else { self.accepted(from, to, proposed, target) };
                stay += &(proposed.clone() - &taken);
                row.push((to, taken));
            }
            row.insert(row.partition_point(|(to, _)| *to < from), (from, stay * &self.staying()));
            row
        });
        Ok(self.with_moves(moves))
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
        if matching > *proposed || matching.is_near(proposed, ROUNDING) {
            proposed.clone()
        } else {
            matching
        }
    }
}

/// Weights over their sum out of each state. A state with none is absorbing.
pub(crate) fn chances<T: Number>(mut weights: Moves<T>) -> Moves<T> {
    weights.normalise();
    let is_stuck = |state: usize| weights.targets[state].is_empty();
    match (0..weights.states()).any(is_stuck) {
        true => with_loops(&weights, is_stuck, T::one()),
        false => weights,
    }
}

/// The same moves, except that the chosen states lead only to themselves, with weight `staying`.
fn with_loops<T: Number>(
    moves: &Moves<T>,
    is_chosen: impl Fn(usize) -> bool,
    staying: T,
) -> Moves<T> {
    Moves::from_rows(moves.states(), |state| {
        let stays = is_chosen(state);
        let kept =
            moves.row(state).filter(move |_| !stays).map(|(to, chance)| (to, chance.clone()));
        kept.chain(stays.then(|| (state, staying.clone())))
    })
}
