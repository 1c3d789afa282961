//! What a config asks about its chain: from where, for how long, and at what cost.

use std::iter::zip;

use markov_exact::{Arithmetic, Fraction};

use super::definitions::Definitions;
use crate::config::chain::{Config, Start};
use crate::config::{Entries, Located, Text};
use crate::digits::plain;
use crate::error::Result;
use crate::input::chain::{MOST_RESCALED, Names, ROUNDING_OF_SUMS};
use crate::job::Job;

/// The most steps.
const LONGEST: u64 = 10_u64.pow(19);

/// Some states, each with a number.
pub(super) type ByState = Vec<(usize, Fraction)>;

pub(super) struct Questions {
    /// Positive chances that add up to 1.
    pub(super) start: Option<ByState>,
    pub(super) after: Option<After>,
    pub(super) costs: ByState,
    pub(super) discount: Option<Fraction>,
}

#[derive(Clone, Copy)]
pub(super) enum After {
    Steps(u64),
    Time(f64),
}

impl After {
    pub(super) fn time(self) -> f64 {
        match self {
            Self::Steps(steps) => steps as f64,
            Self::Time(time) => time,
        }
    }
}

impl Questions {
    pub(super) fn new(
        config: &Config,
        definitions: &Definitions,
        names: &Names,
        is_continuous: bool,
        job: &Job,
    ) -> Result<Self> {
        let start = config.from.as_ref().map(|from| start(from, definitions, names, job));
        let after =
            config.after.as_ref().map(|text| after(text, definitions.number(text)?, is_continuous));
        let discount = config
            .discount
            .as_ref()
            .map(|text| discount(text, definitions.number(text)?, config, job));
        Ok(Self {
            start: start.transpose()?,
            after: after.transpose()?,
            costs: by_state(&config.cost, definitions, names)?,
            discount: discount.transpose()?,
        })
    }
}

fn by_state(table: &Entries<Text>, definitions: &Definitions, names: &Names) -> Result<ByState> {
    let states = names.find_all(table.iter().map(|(state, _)| state))?;
    let mut seen = std::collections::HashSet::new();
    if let Some(again) = states.iter().position(|&state| !seen.insert(state)) {
        let cause = format!("the state `{}` is here twice", names.get(states[again]));
        return Err(table[again].0.error(cause).remedy("keep one"));
    }
    zip(states, table.iter())
        .map(|(state, (_, text))| Ok((state, definitions.number(text)?)))
        .collect()
}

fn start(
    from: &Located<Start>,
    definitions: &Definitions,
    names: &Names,
    job: &Job,
) -> Result<ByState> {
    let table = match &**from {
        Start::Mixed(table) => table,
        Start::State(name) => {
            let found = names.find_all([&Text::from(name.clone())].into_iter());
            let state = found.map_err(|error| error.in_config(from.span(), None))?[0];
            return Ok(vec![(state, Fraction::ONE)]);
        }
    };
    let mut weights = by_state(table, definitions, names)?;
    if let Some(negative) = weights.iter().position(|(_, weight)| *weight < Fraction::ZERO) {
        return Err(table[negative].1.error("a chance can't be negative"));
    }
    weights.retain(|(_, weight)| !weight.is_zero());
    let total = weights.iter().fold(Fraction::ZERO, |total, (_, weight)| total + weight);
    let (sum, are_whole) =
        (Arithmetic::to_f64(&total), weights.iter().all(|(_, weight)| weight.is_int()));
    if weights.is_empty() || !are_whole && (sum - 1.0).abs() > MOST_RESCALED * (1.0 + 1e-9) {
        let error = from.error(format!("these chances sum to {}, not 1", plain(sum)));
        return Err(error.remedy("correct them, or give whole numbers to be taken in proportion"));
    }
    if (sum - 1.0).abs() > ROUNDING_OF_SUMS {
        let message =
            format!("`from` was divided by its sum, {}, so answers are for one member", plain(sum));
        job.warn("rescaled-start", message);
    }
    Ok(weights.into_iter().map(|(state, weight)| (state, weight / &total)).collect())
}

fn after(text: &Text, value: Fraction, is_continuous: bool) -> Result<After> {
    if is_continuous {
        let time = Some(Arithmetic::to_f64(&value)).filter(|time| *time >= 0.0);
        return time.map(After::Time).ok_or_else(|| text.error("a time can't be negative"));
    }
    let steps =
        u64::try_from(value.numerator()).ok().filter(|&steps| value.is_int() && steps < LONGEST);
    steps.map(After::Steps).ok_or_else(|| {
        let error = text.error(format!("expected a whole number from 0 to 1e19, not `{text}`"));
        error.remedy("this chain takes steps; only one with `rates` has times between them")
    })
}

fn discount(text: &Text, factor: Fraction, config: &Config, job: &Job) -> Result<Fraction> {
    const HOW: &str = "for 3% a step, write 0.97 or \"1 / 1.03\"";
    // Judged as a double, since a factor that rounds to 1 or 0 is no use in floating point.
    let rounded = Arithmetic::to_f64(&factor);
    if config.cost.is_empty() {
        return Err(text.error("there are no costs to discount").remedy("give a `cost` table"));
    }
    if rounded <= 0.0 || factor > Fraction::ONE || rounded == 1.0 && config.after.is_none() {
        let cause = "`discount` must be above 0 and below 1, or at most 1 with `after`";
        return Err(text.error(cause).remedy(HOW));
    }
    if rounded < 0.25 {
        let message =
            format!("`discount` is what a later cost is worth, not a rate of interest: {HOW}");
        job.warn("steep-discount", message);
    }
    Ok(factor)
}
