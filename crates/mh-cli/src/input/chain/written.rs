//! A chain as it was written, and the checks that make it a chain.

use std::path::Path;

use markov_exact::{Fraction, MAX_MOVES, Moves, Number};

use super::cells::Cells;
use super::{Layout, Names, Options, Register, Source};
use crate::error::{Error, Result};
use crate::job::Job;
use crate::output::digits::{count, plain, short};

/// A row of doubles this close to 1 is taken to sum to 1.
const ROUNDING_OF_SUMS: f64 = 1e-12;
/// No row is rescaled by more than this.
const MOST_RESCALED: f64 = 0.01;

/// Makes an error about a row, if the row has a place of its own, or else about the whole.
pub(super) type Blame<'a> = Box<dyn Fn(Option<usize>, String) -> Error + 'a>;

pub(super) struct Written<'a> {
    pub(super) names: Names,
    pub(super) batches: Vec<Cells>,
    pub(super) weights: Weights,
    /// Whether it was a full table, in which a row of zeros is a mistake and not an omission.
    pub(super) is_table: bool,
    pub(super) blame: Blame<'a>,
}

/// What the file itself says that its weights are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Weights {
    /// Chances, unless the user says that they are counts.
    Numbers,
    Counts,
    /// There are none: each entry counts once.
    Ones,
}

impl Written<'_> {
    /// The moves of a file that names its states as it goes.
    pub(super) fn registered(
        register: Register,
        mut cells: Cells,
        weights: Weights,
        path: &Path,
    ) -> Self {
        let (names, places) = register.finish();
        for (from, to, _) in &mut cells.moves {
            (*from, *to) = (places[*from as usize], places[*to as usize]);
        }
        let path = path.to_owned();
        let blame = Box::new(move |_, cause| Error::input(cause).in_file(&path));
        Self { names, batches: vec![cells], weights, is_table: false, blame }
    }

    pub(super) fn check(mut self, job: &Job, options: Options) -> Result<Source> {
        let by_columns = options.layout == Some(Layout::MatrixByColumns);
        if by_columns {
            let moves = self.batches.iter_mut().flat_map(|cells| &mut cells.moves);
            moves.for_each(|(from, to, _)| std::mem::swap(from, to));
        }
        let entries = self.moves().map(|&(from, to, weight)| (from as usize, to as usize, weight));
        let floats = Moves::from_entries(self.names.len(), entries)
            .map_err(|error| (self.blame)(None, error.to_string()))?;
        job.check()
            .or_else(|stopped| if floats.count() > 100_000 { Err(stopped) } else { Ok(()) })?;
        let fractions =
            options.keeps_fractions(self.names.len()).then(|| self.fractions(&floats)).flatten();

        let totals: Vec<f64> = (0..floats.states()).map(|state| floats.total(state)).collect();
        if let Some(state) = totals.iter().position(|total| total.is_infinite()) {
            return Err((self.blame)(
                None,
                format!(
                    "the weights out of state `{}` are too large to add up",
                    self.names.get(state)
                ),
            ));
        }
        let is_counted = options.counts || self.weights != Weights::Numbers;
        if !is_counted {
            self.check_sums(&totals, options)?;
            let misses = |&state: &usize| match &fractions {
                Some(fractions) => fractions.total(state) != Fraction::ONE,
                None => (totals[state] - 1.0).abs() > ROUNDING_OF_SUMS,
            };
            let rescaled: Vec<_> =
                (0..totals.len()).filter(|&state| totals[state] > 0.0).filter(misses).collect();
            self.warn_of_rescaling(job, &rescaled, &totals, by_columns);
        }
        if let Some([first, second]) = self.names.alike().filter(|_| !self.is_table) {
            job.warn("alike-states", format!("`{first}` and `{second}` differ only in letter case, but are taken as two states"));
        }
        let idle: Vec<_> =
            (0..totals.len()).filter(|&state| totals[state] == 0.0 && !options.jumps).collect();
        if let Some(listed) = self.listed(&idle) {
            let message = match idle.len() {
                1 => format!("state {listed} is never left, so it is taken as absorbing"),
                _ => format!("states {listed} are never left, so they are taken as absorbing"),
            };
            job.warn("never-left", message);
        }
        Ok(Source { names: self.names, floats, fractions, is_counted })
    }

    fn moves(&self) -> impl Iterator<Item = &(u32, u32, f64)> + Clone {
        self.batches.iter().flat_map(|cells| &cells.moves)
    }

    fn fractions(&self, floats: &Moves<f64>) -> Option<Moves<Fraction>> {
        if self.weights == Weights::Ones {
            let tallies =
                floats.entries().map(|(from, to, tally)| (from, to, Fraction::from_f64(*tally)));
            return Moves::from_entries(floats.states(), tallies).ok();
        }
        let weights = self.batches.iter().flat_map(|cells| &cells.fractions);
        let entries = self
            .moves()
            .zip(weights)
            .map(|(&(from, to, _), weight)| (from as usize, to as usize, weight.clone()));
        Moves::from_entries(floats.states(), entries).ok()
    }

    /// Refuses a row that misses 1 by more than its digits explain.
    fn check_sums(&self, totals: &[f64], options: Options) -> Result<()> {
        let may_be_empty = options.jumps || !self.is_table;
        let miss = |total: f64| {
            if total == 0.0 && may_be_empty { 0.0 } else { (total - 1.0).abs() - ROUNDING_OF_SUMS }
        };
        if totals.iter().all(|&total| miss(total) <= 0.0) {
            return Ok(());
        }
        let (mut allowed, mut inflows) = (vec![0.0; totals.len()], vec![0.0; totals.len()]);
        for (&(from, to, weight), &rounding) in
            self.moves().zip(self.batches.iter().flat_map(|cells| &cells.rounding))
        {
            // The margin covers the single precision in which the rounding is kept.
            allowed[from as usize] += f64::from(rounding) * 1.0001;
            inflows[to as usize] += weight;
        }
        let is_wrong = |&state: &usize| miss(totals[state]) > allowed[state].min(MOST_RESCALED);
        let Some(state) = (0..totals.len()).find(is_wrong) else { return Ok(()) };

        let by_columns = options.layout == Some(Layout::MatrixByColumns);
        let blame = |cause| (self.blame)(Some(state).filter(|_| !by_columns), cause);
        let cause = format!(
            "the chances out of state `{}` sum to {}, not 1",
            self.names.get(state),
            plain(totals[state])
        );
        let is_near = |totals: &[f64], sum: f64| {
            totals.iter().all(|total| (total / sum - 1.0).abs() <= MOST_RESCALED + 1e-9)
        };
        Err(if is_near(&inflows, 1.0) && !is_near(totals, 1.0) {
            let (sums, layout) =
                if by_columns { ("rows", "matrix") } else { ("columns", "matrix-by-columns") };
            blame(format!("{cause}, but the {sums} sum to 1")).remedy(match self.is_table {
                true => format!(
                    "read it with `--layout {layout}`, or `layout = \"{layout}\"` in a config"
                ),
                false => {
                    format!("swap `from` and `to`; for Matrix Market, use `--layout {layout}`")
                }
            })
        } else if totals[state] == 0.0 {
            blame(cause).remedy("to make the state absorbing, put 1 on the diagonal")
        } else if totals[state] > 1.5 {
            blame(cause).remedy("if these are counts, weights or percentages, use `--counts`, or `counts = true` in a config")
        } else {
            blame(cause).remedy(
                "correct the entries, or have each state's divided by their sum with `--counts`",
            )
        })
    }

    fn warn_of_rescaling(&self, job: &Job, rescaled: &[usize], totals: &[f64], by_columns: bool) {
        let Some(listed) = self.listed(rescaled) else { return };
        let worst =
            rescaled.iter().map(|&state| (totals[state] - 1.0).abs()).fold(f64::EPSILON, f64::max);
        let (line, worst) = (if by_columns { "column" } else { "row" }, short(worst, 2));
        let message = match rescaled.len() {
            1 => {
                format!("{line} {listed} was rescaled, as rounding had left its sum {worst} from 1")
            }
            _ => format!(
                "{line}s {listed} were rescaled, as rounding had left their sums up to {worst} from 1"
            ),
        };
        job.warn("rescaled", message);
    }

    /// The first few of some states by name, if there are any.
    fn listed(&self, states: &[usize]) -> Option<String> {
        const SHOWN: usize = 8;
        let names: Vec<_> = states.iter().take(SHOWN).map(|&state| self.names.get(state)).collect();
        match states.len() {
            0 => None,
            1..=SHOWN => Some(names.join(", ")),
            many => Some(format!("{} and {} more", names.join(", "), count(many - SHOWN))),
        }
    }
}

/// Refuses more entries than a chain may have.
pub(super) fn check_count(entries: usize) -> Result<()> {
    match entries > MAX_MOVES {
        true => {
            Err(Error::input(format!("this chain is past the limit of {} moves", count(MAX_MOVES))))
        }
        false => Ok(()),
    }
}
