//! Where the chain is, and what it has cost, after a given number of steps.

use std::ops::Range;

use nalgebra::{DMatrix, DVector};

use crate::arithmetic::{MULTIPLICATIONS_PER_MOVE, Number, dot, sum};
use crate::chain::Chain;
use crate::error::Error;
use crate::limits::check_dense;
use crate::parallel;
use crate::sizes::MAX_DENSE_STATES;
use crate::table::{Table, normalise, spans};

/// How close to its limit a vector must be, relatively, for the remaining steps to be skipped.
const SETTLED: f64 = 1e-12;
/// A chance below this has no digits to keep.
const UNDERFLOWED: f64 = 1e-300;
/// With this many multiplications to go, it pays to find the limit and look whether it is near.
const LONG_WAY: f64 = 1e9;
/// Threads share a step of this many moves.
const SHARED_MOVES: usize = 100_000;
/// A step forward is cut into this many runs of rows, if they hold `LONG_ROW` moves on average.
const RUNS: usize = 8;
const LONG_ROW: usize = 100;

impl<T: Number> Chain<T> {
    /// The distribution after `steps` steps, from one in proportion to `start`.
    #[inline(never)]
    pub fn distribution_after(&self, start: &[T], steps: u64) -> Result<DVector<T>, Error> {
        self.check_discrete()?;
        self.check_distribution(start)?;
        let mut chances = start.to_vec();
        normalise(&mut chances);
        let single_steps = self.single_steps(steps);
        for done in 0..single_steps {
            let far_to_go = (steps - done) as f64 * self.moves.count() as f64 > LONG_WAY;
            if !T::EXACT
                && far_to_go
                && done.is_power_of_two()
                && let Some(limit) = self.skip_if_settled(&chances, steps - done, UNDERFLOWED)?
            {
                return Ok(DVector::from_vec(limit));
            }
            self.limits.check_all(&chances)?;
            chances = self.step_forward(&chances);
        }
        let mut row = Table { rows: 1, columns: chances.len(), entries: chances };
        self.for_each_square(steps - single_steps, |square, wanted| {
            if wanted {
                row = row.then(square, &self.limits)?;
            }
            Ok(())
        })?;
        Ok(DVector::from_vec(row.entries))
    }

    /// The matrix of `steps`-step chances.
    #[inline(never)]
    pub fn power(&self, steps: u64) -> Result<DMatrix<T>, Error> {
        Ok(self.power_table(steps)?.to_matrix())
    }

    pub(crate) fn power_table(&self, steps: u64) -> Result<Table<T>, Error> {
        self.check_discrete()?;
        check_dense(self.states())?;
        let mut power = Table::identity(self.states());
        self.for_each_square(steps, |square, wanted| {
            if wanted {
                power = power.then(square, &self.limits)?;
            }
            Ok(())
        })?;
        Ok(power)
    }

    /// The mean total cost of the first `steps` steps from each state, where a step begun in `i`
    /// costs `costs[i]`.
    #[inline(never)]
    pub fn cost_over(&self, costs: &[T], steps: u64) -> Result<DVector<T>, Error> {
        self.check_discrete()?;
        self.check_length(costs.len())?;
        let (mut total, mut next) = (vec![T::zero(); costs.len()], costs.to_vec());
        let single_steps = self.single_steps(steps);
        for done in 0..single_steps {
            if !T::EXACT && is_level(&next) {
                // Every later step is an average of these, so it costs the same.
                add(&mut total, &vec![next[0].clone() * &T::from_count(steps - done); costs.len()]);
                return Ok(DVector::from_vec(total));
            }
            self.limits.check_all(&next)?;
            add(&mut total, &next);
            next = self.step_back(&next);
        }
        // `run` is the cost of as many steps as the square takes, and `rest` that of all the runs
        // taken so far.
        let (mut run, mut rest) = (Table::column(next), Table::zeros(costs.len(), 1));
        self.for_each_square(steps - single_steps, |square, wanted| {
            if wanted {
                rest = square.times(&rest, &self.limits)?;
                add(&mut rest.entries, &run.entries);
            }
            let later = square.times(&run, &self.limits)?;
            add(&mut run.entries, &later.entries);
            Ok(())
        })?;
        add(&mut total, &rest.entries);
        Ok(DVector::from_vec(total))
    }

    /// How many of `steps` to take one at a time, before turning to repeated squaring.
    fn single_steps(&self, steps: u64) -> u64 {
        // A few steps first may show that the chain has settled.
        if self.is_worth_squaring(steps, 1) { self.as_costly_as_squaring(steps) / 8 } else { steps }
    }

    /// Whether to find the matrix of `steps` steps, in order to take that many `count` times.
    pub(crate) fn is_worth_squaring(&self, steps: u64, count: usize) -> bool {
        self.states() <= MAX_DENSE_STATES
            && steps.saturating_mul(count as u64) > self.as_costly_as_squaring(steps)
    }

    /// How many single steps cost as much as the power `steps` does.
    fn as_costly_as_squaring(&self, steps: u64) -> u64 {
        let squaring = self.work_of_squaring() * (steps as f64 + 1.0).log2();
        (squaring / self.moves.count() as f64) as u64
    }

    /// How many moves a sparse step goes through in the time that squaring the matrix takes.
    pub(crate) fn work_of_squaring(&self) -> f64 {
        (self.states() as f64).powi(3) / if T::EXACT { 1.0 } else { MULTIPLICATIONS_PER_MOVE }
    }

    /// Visits P, P², P⁴ and so on, saying whether each is one of the factors of the power `steps`.
    fn for_each_square(
        &self,
        mut steps: u64,
        mut visit: impl FnMut(&Table<T>, bool) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if steps == 0 {
            return Ok(());
        }
        let mut square = self.table()?;
        while steps > 1 {
            visit(&square, steps % 2 == 1)?;
            square = square.then(&square, &self.limits)?;
            steps /= 2;
        }
        visit(&square, true)
    }

    /// `chances` · P.
    pub(crate) fn step_forward(&self, chances: &[T]) -> Vec<T> {
        let spread = |rows: Range<usize>| {
            let mut next = vec![T::zero(); self.moves.states()];
            rows.for_each(|from| self.moves.add_row(from, &chances[from], &mut next));
            next
        };
        // Each thread needs sums of its own, which only long rows pay for.
        let mut next = if self.moves.count() < SHARED_MOVES.max(LONG_ROW * self.states()) {
            spread(0..self.states())
        } else {
            let mut parts =
                parallel::map(spans(self.states(), self.states().div_ceil(RUNS)), spread);
            let mut next = parts.remove(0);
            parts.iter().for_each(|part| add(&mut next, part));
            next
        };
        if let Some(jumping) = next.pop_if(|_| self.has_hub) {
            self.moves.add_row(self.states(), &jumping, &mut next);
        }
        next
    }

    /// P · `values`: their mean one step on, from each state.
    pub(crate) fn step_back(&self, values: &[T]) -> Vec<T> {
        let mut at_hub = T::zero();
        if self.has_hub {
            let landings = self.moves.targets[self.states()].len();
            at_hub = sum(&values[..landings]) / &T::from_count(landings as u64);
        }
        let mean = |from| {
            let row = self.moves.row(from);
            dot(row.map(|(to, chance)| (chance, values.get(to).unwrap_or(&at_hub))))
        };
        match self.moves.count() < SHARED_MOVES {
            true => (0..self.states()).map(mean).collect(),
            false => parallel::tabulate(
                self.states(),
                self.states().div_ceil(RUNS * rayon::current_num_threads()),
                mean,
            ),
        }
    }

    /// The distribution `steps` later, if all that still happens to `chances` is that the phases of
    /// each closed class take turns. That is so when each phase holds a multiple of the stationary
    /// distribution, but for a `negligible` chance in each state.
    pub(crate) fn skip_if_settled(
        &self,
        chances: &[T],
        steps: u64,
        negligible: f64,
    ) -> Result<Option<Vec<T>>, Error> {
        if self.transient_states().iter().any(|&state| chances[state].to_f64() > negligible) {
            return Ok(None);
        }
        let depth = &self.structure().depth;
        let mut later = vec![T::zero(); chances.len()];
        for (class, stationary) in
            self.classes().filter(|class| class.closed).zip(self.stationary()?)
        {
            let period = class.period.unwrap_or(1);
            let members = class.states.iter().zip(&stationary.chances).map(|(&state, share)| {
                (state, depth[state] as usize % period, share.to_f64() * period as f64)
            });
            let mut in_phase = vec![0.0; period];
            members
                .clone()
                .for_each(|(state, phase, _)| in_phase[phase] += chances[state].to_f64());
            let tolerance = if stationary.convergence.is_some() { 30.0 * SETTLED } else { SETTLED };
            let turn = period - (steps % period as u64) as usize;
            for (state, phase, share) in members {
                let settled = in_phase[phase] * share;
                if (chances[state].to_f64() - settled).abs() > tolerance * settled + negligible {
                    return Ok(None);
                }
                later[state] = T::from_f64(in_phase[(phase + turn) % period] * share);
            }
        }
        Ok(Some(later))
    }
}

/// Whether costs are all the same, or all as good as nothing.
pub(crate) fn is_level<T: Number>(costs: &[T]) -> bool {
    costs.iter().all(|cost| cost.is_near(&costs[0], SETTLED))
        || costs.iter().all(|cost| cost.to_f64().abs() < f64::MIN_POSITIVE)
}

fn add<T: Number>(sums: &mut [T], terms: &[T]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}
