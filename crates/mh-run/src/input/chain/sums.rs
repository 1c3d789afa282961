//! A chain as it was written, and the checks on its rows.

use std::iter::zip;

use markov_exact::{Fraction, Number};
use mh_io::{Entries, Weights};

use super::names::Names;
use super::options::Options;
use crate::digits::{plain, short};
use crate::error::{Error, Result};
use crate::job::Job;

/// A row of doubles this close to 1 is taken to sum to 1.
pub(crate) const ROUNDING_OF_SUMS: f64 = 1e-10;
/// No row, and no start, is rescaled by more than this.
pub(crate) const MOST_RESCALED: f64 = 0.01;

/// Makes an error about a row, if the row has a place of its own, or else about the whole.
pub(super) type Blame<'a> = Box<dyn Fn(Option<usize>, String) -> Error + 'a>;

pub(super) struct Written<'a> {
    pub(super) names: Names,
    pub(super) entries: Entries,
    pub(super) weights: Weights,
    /// Whether it was a full table, in which a row of zeros is a mistake and not an omission.
    pub(super) is_table: bool,
    pub(super) blame: Blame<'a>,
}

impl Written<'_> {
    pub(super) fn row_sums(&self) -> Result<Vec<f64>> {
        let totals = self.totals(&self.entries.from, self.entries.weights.iter().copied());
        let Some(state) = totals.iter().position(|total| !total.is_finite()) else {
            return Ok(totals);
        };
        let name = self.names.get(state);
        Err((self.blame)(
            None,
            format!("the weights out of state `{name}` are too large to add up"),
        ))
    }

    /// Adds up one amount for each move, by the state at one of its `ends`.
    pub(super) fn totals<T: Number>(
        &self,
        ends: &[u32],
        amounts: impl Iterator<Item = T>,
    ) -> Vec<T> {
        let mut totals = vec![T::zero(); self.names.len()];
        zip(ends, amounts).for_each(|(&state, amount)| totals[state as usize] += &amount);
        totals
    }

    /// Refuses a row that misses 1 by more than its digits explain.
    pub(super) fn check_sums(&self, totals: &[f64], options: Options) -> Result<()> {
        let may_be_empty = options.jumps || !self.is_table;
        let misses_by_more = |total: f64, allowed: f64| {
            (total - 1.0).abs() > allowed + ROUNDING_OF_SUMS && !(total == 0.0 && may_be_empty)
        };
        if !totals.iter().any(|&total| misses_by_more(total, 0.0)) {
            return Ok(());
        }
        let allowed = self.totals(&self.entries.from, self.entries.roundings());
        let is_wrong =
            |(&total, allowed): (&f64, f64)| misses_by_more(total, allowed.min(MOST_RESCALED));
        match zip(totals, allowed).position(is_wrong) {
            Some(state) => Err(self.wrong_sum(state, totals, options)),
            None => Ok(()),
        }
    }

    fn wrong_sum(&self, state: usize, totals: &[f64], options: Options) -> Error {
        let (name, total) = (self.names.get(state), totals[state]);
        let mut cause = format!("the chances out of state `{name}` sum to {}, not 1", plain(total));
        let are_ones = |sums: &[f64]| {
            sums.iter().all(|sum| (sum - 1.0).abs() <= MOST_RESCALED + ROUNDING_OF_SUMS)
        };
        let inflows = self.totals(&self.entries.to, self.entries.weights.iter().copied());
        let remedy = if are_ones(&inflows) && !are_ones(totals) {
            let (lines, layout) = if options.is_by_columns() {
                ("rows", "matrix")
            } else {
                ("columns", "matrix-by-columns")
            };
            cause += &format!(", but the {lines} sum to 1");
            match self.is_table {
                true => &format!(
                    "read it with `--layout {layout}`, or `layout = \"{layout}\"` in a config"
                ),
                false => {
                    &format!("swap `from` and `to`; for Matrix Market, use `--layout {layout}`")
                }
            }
        } else if let Some([first, second]) = self.names.alike().filter(|_| !self.is_table) {
            &format!("if `{first}` and `{second}` are one state, spell them alike")
        } else if total == 0.0 {
            "to make the state absorbing, put 1 on the diagonal"
        } else if total > 1.5 {
            "if these are counts, weights or percentages, use `--counts`, or `counts = true` in a config"
        } else {
            "correct the entries, or have each state's divided by their sum with `--counts`; \
             for continuous time, use `--rates`"
        };
        (self.blame)(Some(state), cause).remedy(remedy)
    }

    pub(super) fn warn_of_rescaling(
        &self,
        job: &Job,
        totals: &[f64],
        exact: Option<&[Fraction]>,
        options: Options,
    ) {
        let exact = exact.map(|exact| self.totals(&self.entries.from, exact.iter().cloned()));
        let miss = |&state: &usize| (totals[state] - 1.0).abs();
        let is_rescaled = |state: &usize| match &exact {
            _ if totals[*state] == 0.0 => false,
            Some(exact) => exact[*state] != Fraction::ONE,
            None => miss(state) > ROUNDING_OF_SUMS,
        };
        let rescaled: Vec<_> = (0..totals.len()).filter(is_rescaled).collect();
        let worst = short(rescaled.iter().map(miss).fold(f64::EPSILON, f64::max), 2);
        let (line, listed) =
            (if options.is_by_columns() { "column" } else { "row" }, self.names.listed(&rescaled));
        let message = match rescaled.len() {
            0 => return,
            1 => {
                format!("{line} {listed} was rescaled, as rounding had left its sum {worst} from 1")
            }
            _ => format!(
                "{line}s {listed} were rescaled, as rounding had left their sums up to {worst} from 1"
            ),
        };
        job.warn("rescaled", message);
    }

    /// Points out what a mistyped name would cause.
    pub(super) fn warn_of_slips(
        &self,
        job: &Job,
        totals: &[f64],
        is_rates: bool,
        options: Options,
    ) {
        if let Some([first, second]) = self.names.alike().filter(|_| !self.is_table) {
            let message =
                format!("`{first}` and `{second}` look alike, but are taken as two states");
            job.warn("similar-names", message);
        }
        // A row of rates adds up to 0 anyway, and one that is all zeros was written on purpose.
        let sizes = self.entries.weights.iter().map(|weight| weight.abs());
        let sizes = is_rates.then(|| self.totals(&self.entries.from, sizes));
        let totals = sizes.as_deref().unwrap_or(totals);
        let is_meant = options.jumps || is_rates && self.is_table;
        let is_idle = |&state: &usize| totals[state] == 0.0 && !is_meant;
        let idle: Vec<_> = (0..totals.len()).filter(is_idle).collect();
        let listed = self.names.listed(&idle);
        let message = match idle.len() {
            0 => return,
            1 => format!("state {listed} is never left, so it is taken as absorbing"),
            _ => format!("states {listed} are never left, so they are taken as absorbing"),
        };
        job.warn("never-left", message);
    }
}
