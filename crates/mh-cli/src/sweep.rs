//! `--sweep`: one run for each value of a key, gathered into one result.

use mh_run::result::Attempt;
use mh_run::{Config, Control, Error, ErrorKind, Files, Report, Setting, Sources};

const MOST_VALUES: usize = 10_000;
/// A run must have some time, even once the budget is spent.
const LEAST_SECONDS: f64 = 1e-6;

/// Runs a config, or audits it.
pub(crate) type Solver = fn(&Config, &dyn Files, &Control) -> Result<Report, Error>;

/// A config, a key, and the values to give it, as typed.
pub(crate) struct Sweep {
    sources: Sources,
    key: String,
    values: Vec<String>,
    /// Whether the time budget is for all the runs together.
    shares_time: bool,
}

impl Sweep {
    pub(crate) fn new(sweep: &str, sources: Sources, shares_time: bool) -> Result<Self, Error> {
        let (key, values) = parse(sweep)?;
        let sweep = Self { sources, shares_time: shares_time && key != "run.time", key, values };
        // A mistake in the last value should not wait for all the other runs.
        sweep.values.iter().try_for_each(|value| sweep.config(value, None).map(drop))?;
        Ok(sweep)
    }

    /// Runs every value. The error beside the result is that of the first run that was refused.
    pub(crate) fn run(
        &self,
        solver: Solver,
        files: &dyn Files,
        control: &Control,
    ) -> Result<(Report, Option<Error>), Error> {
        let first = self.config(&self.values[0], None)?;
        let budget = first.time().filter(|_| self.shares_time).zip(control.started);
        let each = Control { started: None, ..control.clone() };
        let (mut attempts, mut failure) = (Vec::new(), None);
        for (done, value) in self.values.iter().enumerate() {
            let share = budget.map(|(budget, started)| {
                let left = budget.saturating_sub(started.elapsed()).as_secs_f64();
                let share = left / (self.values.len() - done) as f64;
                Setting::new("run.time", share.max(LEAST_SECONDS))
            });
            let attempt = match solver(&self.config(value, share)?, files, &each) {
                Ok(report) => Attempt::from(report),
                Err(error) if error.kind() == ErrorKind::NoAnswer => Attempt::from(&error),
                Err(error) if error.kind() == ErrorKind::Interrupted && done > 0 => break,
                Err(error) => {
                    let attempt = Attempt::from(&error);
                    let error = error.during(format!("with {} = {value}", self.key));
                    // The first run's fault is likely that of all, and no work is lost with it.
                    if done == 0 {
                        return Err(error);
                    }
                    failure.get_or_insert(error);
                    attempt
                }
            };
            attempts.push((value.clone(), attempt));
            if control.is_interrupted() {
                break;
            }
        }
        Ok((mh_run::sweep(&first, &self.key, attempts), failure))
    }

    fn config(&self, value: &str, time: Option<Setting>) -> Result<Config, Error> {
        Config::parse(self.sources.clone().with([Setting::typed(&self.key, value)]).with(time))
    }
}

/// Reads `KEY=a,b,c` or `KEY=1:10`.
fn parse(sweep: &str) -> Result<(String, Vec<String>), Error> {
    let malformed = |cause: &str| {
        Error::input(format!("`--sweep {sweep}` {cause}"))
            .remedy("write KEY=a,b,c, or KEY=1:10 for a run of whole numbers")
    };
    let (key, list) = sweep.split_once('=').ok_or_else(|| malformed("has no values"))?;
    let mut values = Vec::new();
    for item in split_list(list) {
        let ends = item.split_once(':').map(|(first, last)| (first.trim(), last.trim()));
        match ends.map(|(first, last)| (first.parse::<i64>(), last.parse::<i64>())) {
            Some((Ok(first), Ok(last))) if first <= last => {
                values.extend((first..=last).take(MOST_VALUES + 1).map(|value| value.to_string()));
            }
            Some((Ok(_), Ok(_))) => return Err(malformed("counts backwards")),
            Some(_) if item.split(':').all(|end| end.trim().parse::<f64>().is_ok()) => {
                return Err(malformed("has a range that is not of whole numbers in steps of 1"));
            }
            _ if item.is_empty() => return Err(malformed("has an empty value")),
            _ => values.push(item.to_owned()),
        }
        if values.len() > MOST_VALUES {
            return Err(Error::input(format!(
                "this sweep is past the limit of {MOST_VALUES} runs"
            )));
        }
    }
    Ok((key.trim().to_owned(), values))
}

/// Splits at the commas that are outside brackets and quotes.
fn split_list(list: &str) -> impl Iterator<Item = &str> {
    let (mut depth, mut in_quotes) = (0, false);
    let is_boundary = move |next: char| {
        match next {
            '"' => in_quotes = !in_quotes,
            '(' | '[' | '{' if !in_quotes => depth += 1,
            ')' | ']' | '}' if !in_quotes => depth -= 1,
            _ => {}
        }
        next == ',' && depth == 0 && !in_quotes
    };
    list.split(is_boundary).map(str::trim)
}
