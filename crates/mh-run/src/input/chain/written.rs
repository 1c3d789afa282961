//! From a chain as it was written to the moves that `markov-exact` takes.

use std::iter::zip;

use markov_exact::{Arithmetic, Fraction, Moves, Number, parse_fraction};
use mh_io::{ChainOptions, Entries, Weights};

use super::names::Names;
use super::options::Options;
use super::sums::Written;
use crate::config::chain::Layout;
use crate::error::{Error, Result};
use crate::input::file::Input;
use crate::job::Job;

/// A chain as read. Each row is empty, or holds rates, or is to be divided by its sum.
pub(crate) struct Source {
    pub(crate) names: Names,
    pub(crate) floats: Moves<f64>,
    pub(crate) fractions: Option<Moves<Fraction>>,
    /// Whether the weights were counts or links, so that the user has not yet seen the chances.
    pub(crate) is_counted: bool,
    /// Whether they count moves that were observed, or are said to.
    pub(crate) is_observed: bool,
    /// Whether they are rates. There is then no move from a state to itself.
    pub(crate) is_rates: bool,
}

pub(crate) fn read(input: Input, options: Options) -> Result<Source> {
    let (job, path) = (input.job, input.path.clone());
    let evaluate = options.evaluate.map(|evaluate| {
        move |text: &str| {
            evaluate(text).map(|value| (Arithmetic::to_f64(&value), value.to_string()))
        }
    });
    let layout = options.layout.map(|layout| match layout {
        Layout::Matrix | Layout::MatrixByColumns => mh_io::Layout::Matrix,
        Layout::Edges => mh_io::Layout::Edges,
        Layout::Sequence => mh_io::Layout::Sequence,
    });
    let (exact_states, exact_entries) = options.fraction_limits();
    let evaluate = evaluate.as_ref().map(|evaluate| evaluate as mh_io::Evaluate);
    let asked = ChainOptions { layout, exact_states, exact_entries, evaluate };
    let mh_io::Chain { states, names, entries, weights, is_table, lines } = input.read_or_take(
        |source| mh_io::Chain::read(source, asked),
        |matrix| mh_io::Chain::from_matrix(matrix, asked),
    )?;

    let blame = Box::new(move |row: Option<usize>, cause| {
        match row.filter(|_| !options.is_by_columns()).and_then(|row| lines.get(row)) {
            Some(&line) => Error::input(cause).on_line(&path, line),
            None => Error::input(cause).in_file(&path),
        }
    });
    let names = names.map_or(Names::Numbered(states), Names::Given);
    checked(Written { names, entries, weights, is_table, blame }, job, options)
}

pub(super) fn checked(mut written: Written, job: &Job, options: Options) -> Result<Source> {
    if options.is_by_columns() {
        std::mem::swap(&mut written.entries.from, &mut written.entries.to);
    }
    let totals = written.row_sums()?;
    let fractions = fractions(&written)?;
    let is_rates = written.are_rates(&totals, options)?;
    let is_observed = options.counts || matches!(written.weights, Weights::Counts | Weights::Steps);
    let is_tallied = matches!(written.weights, Weights::Links | Weights::Steps);
    let is_counted = !is_rates && (is_observed || is_tallied);
    if !is_counted && !is_rates {
        written.check_sums(&totals, options)?;
        written.warn_of_rescaling(job, &totals, fractions.as_deref(), options);
    }
    written.warn_of_slips(job, &totals, is_rates, options);

    let Written { names, entries: Entries { from, to, weights, .. }, blame, .. } = written;
    let (states, blame) =
        (names.len(), |error: markov_exact::Error| blame(None, error.to_string()));
    let mut fractions = fractions.map(|all| moves(states, from.clone(), to.clone(), all, is_rates));
    let floats = moves(states, from, to, weights, is_rates).map_err(blame)?;
    if is_tallied && options.keeps_fractions(states, floats.count()) {
        let tallies =
            floats.entries().map(|(from, to, &tally)| (from, to, Fraction::from_f64(tally)));
        fractions = Some(Moves::from_entries(states, tallies));
    }
    let fractions = fractions.transpose().map_err(blame)?;
    Ok(Source { names, floats, fractions, is_counted, is_observed, is_rates })
}

fn moves<T: Number>(
    states: usize,
    from: Vec<u32>,
    to: Vec<u32>,
    mut weights: Vec<T>,
    is_rates: bool,
) -> Result<Moves<T>, markov_exact::Error> {
    if is_rates {
        let on_diagonal = zip(zip(&from, &to), &mut weights).filter(|((from, to), _)| from == to);
        on_diagonal.for_each(|(_, rate)| *rate = T::zero());
    }
    Moves::from_triplets(states, from, to, weights)
}

/// The weights as fractions, if the digits of all were kept.
fn fractions(written: &Written) -> Result<Option<Vec<Fraction>>> {
    let Entries { digits, weights, from, .. } = &written.entries;
    let exact = |(text, &state): (&str, &u32)| {
        let too_long = || format!("`{text}` has too large an exponent");
        exact_number(text).ok_or_else(|| (written.blame)(Some(state as usize), too_long()))
    };
    (digits.len() == weights.len())
        .then(|| zip(digits.iter(), from).map(exact).collect())
        .transpose()
}

/// The value of a decimal, a fraction or a percentage.
pub(super) fn exact_number(text: &str) -> Option<Fraction> {
    match text.trim().strip_suffix('%') {
        Some(percentage) => Some(parse_fraction(percentage)? / Fraction::from(100_u8)),
        None => parse_fraction(text),
    }
}
