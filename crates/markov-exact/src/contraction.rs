//! The stationary distribution of a dense chain that is proved to forget its start within a few
//! steps. Taking those costs n² each, where elimination costs n³.

use std::iter::zip;

use crate::arithmetic::{NEGLIGIBLE, Number};
use crate::chain::Chain;
use crate::error::Error;
use crate::parallel;
use crate::table::spans;

/// Fewer states than this are eliminated just as quickly.
const FEWEST_STATES: usize = 500;
/// The steps that are worth trying.
const MOST_STEPS: usize = 40;
/// The bound that must be proved on the relative error of every entry.
const PROVED: f64 = 1e-13;

impl<T: Number> Chain<T> {
    /// Steps until Dobrushin's bound proves every entry, or returns `None` if it can't.
    pub(crate) fn stationary_by_contraction(&self) -> Result<Option<Vec<T>>, Error> {
        let states = self.states();
        // Rows that are half empty can't overlap enough.
        let is_dense = states >= FEWEST_STATES && 2 * self.moves.count() > states * states;
        if T::EXACT || self.has_hub || self.is_continuous || !is_dense {
            return Ok(None);
        }
        let mut chances = self.step_forward(&vec![T::from_f64(1.0 / states as f64); states]);
        let typical: Vec<_> = chances.iter().map(T::to_f64).collect();
        let Some(amplification) = self.amplification(&typical) else { return Ok(None) };
        for _ in 0..MOST_STEPS {
            self.limits.check()?;
            let next = self.step_forward(&chances);
            let change: f64 =
                zip(&next, &chances).map(|(a, b)| (a.to_f64() - b.to_f64()).abs()).sum();
            let is_proved = |(chance, typical): (&T, &f64)| {
                amplification * change * typical + NEGLIGIBLE <= PROVED * chance.to_f64()
            };
            if zip(&next, &typical).all(is_proved) {
                return Ok(Some(next));
            }
            chances = next;
        }
        Ok(None)
    }

    /// A bound on an entry's error after a step, over its `typical` value and the step's total
    /// change.
    ///
    /// If every row shares the part s with `typical`, any two rows share 2s − 1, and a step removes
    /// that part of the total error. No more than half of what there was can land in one state.
    fn amplification(&self, typical: &[f64]) -> Option<f64> {
        const ROWS_IN_A_TASK: usize = 64;
        let compare = |(least, mut peak): (f64, f64), from| {
            let mut shared = 0.0;
            for (to, chance) in self.moves.row(from) {
                shared += chance.to_f64().min(typical[to]);
                if chance.to_f64() > peak * typical[to] {
                    peak = chance.to_f64() / typical[to];
                }
            }
            (shared > 0.5).then_some((least.min(shared), peak))
        };
        let runs = spans(self.states(), ROWS_IN_A_TASK);
        let runs = parallel::map(runs, |mut rows| rows.try_fold((1.0, 0.0), compare));
        let worse = |a: (f64, f64), b: Option<(f64, f64)>| b.map(|b| (a.0.min(b.0), a.1.max(b.1)));
        let (shared, peak) = runs.into_iter().try_fold((1.0, 0.0), worse)?;
        Some(peak / 2.0 / (2.0 * shared - 1.0))
    }
}
