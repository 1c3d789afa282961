//! The chain itself, and what it remembers between questions.

use std::sync::{Arc, OnceLock};

use nalgebra::DMatrix;

use crate::answers::Stationary;
use crate::arithmetic::Number;
use crate::error::Error;
use crate::limits::{Limits, check_dense};
use crate::moves::Moves;
use crate::partition::Classes;
use crate::solver::Solver;
use crate::table::Table;

/// How far the floating-point chances out of a state may be from summing to 1.
const ROW_TOLERANCE: f64 = 1e-9;

/// A finite Markov chain, in discrete or continuous time.
///
/// In continuous time, what is said of chances and steps holds for rates and units of time.
///
/// Classes, stationary distributions and eliminations are worked out when first needed, and then
/// kept.
#[derive(Clone, Debug)]
pub struct Chain<T: Number = f64> {
    /// One row for each state, and one more for the hub if there is one.
    pub(crate) moves: Moves<T>,
    /// The hub is a last, hidden state that takes no time and leads evenly to the first states:
    /// all of them, but for the end of a discounted chain.
    /// It stands for "jump anywhere", which would otherwise make a sparse chain dense.
    pub(crate) has_hub: bool,
    /// Whether the weights are rates. No state then has a move to itself.
    pub(crate) is_continuous: bool,
    pub(crate) limits: Limits,
    pub(crate) classes: OnceLock<Classes>,
    pub(crate) long_run: OnceLock<LongRun<T>>,
    pub(crate) solver: OnceLock<Arc<Solver<T>>>,
}

#[derive(Clone, Debug)]
pub(crate) struct LongRun<T: Number> {
    pub(crate) distributions: Vec<Stationary<T>>,
    pub(crate) all_balanced: bool,
}

impl<T: Number> Chain<T> {
    /// Takes the weights as chances. Those out of each state must sum to 1: exactly for fractions,
    /// and to within 1e-9 for floats, which are then rescaled.
    #[inline(never)]
    pub fn new(mut moves: Moves<T>) -> Result<Self, Error> {
        for state in 0..moves.states() {
            let sum = moves.total(state);
            if !sum.is_near(&T::one(), ROW_TOLERANCE) {
                return Err(Error::RowSum { state, sum: sum.to_f64() });
            }
        }
        moves.normalise();
        Ok(Self::unchecked(moves, false, Limits::default()))
    }

    /// The chain whose chance of moving from `i` to `j` is in row `i` and column `j`.
    pub fn from_matrix(matrix: &DMatrix<T>) -> Result<Self, Error> {
        Self::new(Moves::from_matrix(matrix)?)
    }

    /// The chain in continuous time that makes each move at a rate given by its weight. Moves from
    /// a state to itself change nothing, and are dropped.
    ///
    /// ```
    /// use markov_exact::{Chain, Moves};
    ///
    /// // It fails once in 1,000 hours, and takes 4 to repair.
    /// let pump = Chain::from_rates(Moves::from_entries(2, [(0, 1, 0.001), (1, 0, 0.25)])?)?;
    /// assert!((pump.stationary()?[0].chances[1] - 4.0 / 1004.0_f64).abs() < 1e-17);
    /// # Ok::<(), markov_exact::Error>(())
    /// ```
    #[inline(never)]
    pub fn from_rates(mut rates: Moves<T>) -> Result<Self, Error> {
        if (0..rates.states()).any(|state| rates.weight(state, state).is_some()) {
            rates = Moves::from_rows(rates.states(), |from| {
                let away = rates.row(from).filter(move |(to, _)| *to != from);
                away.map(|(to, rate)| (to, rate.clone()))
            });
        }
        rates.check_totals()?;
        Ok(Self { is_continuous: true, ..Self::unchecked(rates, false, Limits::default()) })
    }

    pub(crate) fn unchecked(moves: Moves<T>, has_hub: bool, limits: Limits) -> Self {
        Self {
            moves,
            has_hub,
            is_continuous: false,
            limits,
            classes: OnceLock::new(),
            long_run: OnceLock::new(),
            solver: OnceLock::new(),
        }
    }

    /// A chain with other moves, and the same hub, kind of time and limits.
    pub(crate) fn with_moves<U: Number>(&self, moves: Moves<U>) -> Chain<U> {
        let chain = Chain::unchecked(moves, self.has_hub, self.limits.clone());
        Chain { is_continuous: self.is_continuous, ..chain }
    }

    /// Has long computations poll `stop`, and end with [`Error::Stopped`] once it returns `true`.
    /// Chains made from this one inherit it.
    pub fn with_stop(mut self, stop: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        self.limits.stop = Some(Arc::new(stop));
        self
    }

    /// Gives up with [`Error::TooManyDigits`] when fractions outgrow about this many digits, or
    /// proportionally fewer in tables of more than 2,500 entries. Chains made from this one inherit
    /// it.
    pub fn with_digit_limit(mut self, digits: usize) -> Self {
        self.limits.digits = Some(digits);
        self
    }

    /// How many states there are.
    pub fn states(&self) -> usize {
        self.moves.states() - usize::from(self.has_hub)
    }

    /// Whether it was made [from rates](Self::from_rates).
    pub fn is_continuous(&self) -> bool {
        self.is_continuous
    }

    /// The moves out of a state, as `(to, chance)` in order of `to`. Panics if there is no such
    /// state.
    pub fn moves_from(&self, state: usize) -> Vec<(usize, T)> {
        let listed = self.moves.row(state).map(|(to, chance)| (to, chance.clone()));
        let Some(jump) = self.moves.weight(state, self.states()) else {
            return listed.collect();
        };
        let mut row: Vec<_> = (0..self.states()).map(|to| (to, T::zero())).collect();
        self.moves.row(self.states()).for_each(|(to, share)| row[to].1 = jump.clone() * share);
        listed.filter(|(to, _)| *to < self.states()).for_each(|(to, chance)| row[to].1 += &chance);
        row.retain(|(_, chance)| !chance.is_zero());
        row
    }

    /// The transition matrix or, in continuous time, the generator, whose rows add up to 0.
    #[inline(never)]
    pub fn matrix(&self) -> Result<DMatrix<T>, Error> {
        let mut matrix = self.table()?.to_matrix();
        if self.is_continuous {
            (0..self.states()).for_each(|at| matrix[(at, at)] = T::zero() - &self.moves.total(at));
        }
        Ok(matrix)
    }

    /// The same chain in floating point. A chance too small for a double stays positive.
    #[inline(never)]
    pub fn to_float(&self) -> Chain<f64> {
        let least = f64::from_bits(1);
        let weights = self.moves.weights.iter().map(|chance| chance.to_f64().max(least)).collect();
        self.with_moves(Moves { targets: self.moves.targets.clone(), weights })
    }

    pub(crate) fn table(&self) -> Result<Table<T>, Error> {
        check_dense(self.states())?;
        Ok(Table::from_rows(self.states(), self.states(), |from, row| {
            if self.has_hub {
                self.moves_from(from).into_iter().for_each(|(to, chance)| row[to] = chance);
            } else {
                self.moves.add_row(from, &T::one(), row);
            }
        }))
    }

    /// The same chain with every jump through the hub written out.
    pub(crate) fn without_hub(&self) -> Result<Self, Error> {
        Ok(Self::unchecked(Moves::from_table(&self.table()?), false, self.limits.clone()))
    }

    pub(crate) fn check_discrete(&self) -> Result<(), Error> {
        if self.is_continuous { Err(Error::Continuous) } else { Ok(()) }
    }

    pub(crate) fn check_length(&self, found: usize) -> Result<(), Error> {
        let states = self.states();
        if found == states { Ok(()) } else { Err(Error::WrongLength { states, found }) }
    }

    pub(crate) fn check_distribution(&self, weights: &[T]) -> Result<(), Error> {
        self.check_length(weights.len())?;
        let valid = weights.iter().all(T::is_weight) && !weights.iter().all(T::is_zero);
        if valid { Ok(()) } else { Err(Error::BadDistribution) }
    }
}

/// The value in `cell`, computing it if need be. A failure is not kept.
pub(crate) fn cached<V>(
    cell: &OnceLock<V>,
    compute: impl FnOnce() -> Result<V, Error>,
) -> Result<&V, Error> {
    if let Some(value) = cell.get() {
        return Ok(value);
    }
    let value = compute()?;
    Ok(cell.get_or_init(|| value))
}
