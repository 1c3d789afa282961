//! Puts each question to the chain: in fractions while they stay short, and until the clock stops.

use markov_exact::{Chain, Convergence, Error as Failure, Fraction};
use mh_core::{Stopped, Warning};

use super::build::{Problem, Subject};
use super::value::{Entry, Row, Rows, Value, row, rows};
use crate::error::{Error, Result};
use crate::output::digits::short;

/// All that was found. `None` is whatever was not asked for, does not apply, or was cut short.
#[derive(Default)]
pub(super) struct Answers {
    pub(super) matrix: Option<Rows>,
    /// A row for each closed class.
    pub(super) stationary: Option<Rows>,
    pub(super) reversible: Option<bool>,
    pub(super) absorption: Option<Absorption>,
    /// A row for each start, or for `from` alone.
    pub(super) distribution: Option<Rows>,
    pub(super) cost: Cost,
    /// The stationary distributions of each part of a joint chain.
    pub(super) parts: Vec<Option<Rows>>,
    pub(super) fundamental: Option<Rows>,
    pub(super) first_passage: Option<Rows>,
    pub(super) kemeny: Option<Value>,
    pub(super) diameter: Option<usize>,
    pub(super) spectral_gap: Option<f64>,
    pub(super) mixing_time: Option<f64>,
    pub(super) convergence: Option<Convergence>,
}

/// A row for each transient state.
pub(super) struct Absorption {
    pub(super) time: Row,
    pub(super) time_variance: Row,
    pub(super) probability: Option<Rows>,
}

#[derive(Default)]
pub(super) struct Cost {
    /// From each transient state.
    pub(super) until_absorption: Option<Row>,
    /// From each state.
    pub(super) after: Option<Row>,
    /// In each closed class.
    pub(super) per_step: Option<Row>,
}

/// Asks a question that is written once for both kinds of arithmetic.
macro_rules! ask {
    ($examiner:expr, $subject:expr, $what:expr, |$chain:ident| $question:expr) => {
        $examiner.ask(
            $subject,
            $what,
            &|$chain: &Chain<Fraction>| $question,
            &|$chain: &Chain<f64>| $question,
        )?
    };
}

pub(super) fn answer(problem: &Problem) -> Result<(Answers, Vec<Warning>)> {
    let mut examiner =
        Examiner { problem, answers: Answers::default(), inexact: Vec::new(), missing: Vec::new() };
    examiner.long_run()?;
    examiner.steps()?;
    if !problem.costs.is_empty() {
        examiner.costs()?;
    }
    if problem.is_full() {
        examiner.square_tables()?;
    }
    let warnings = examiner.warnings();
    Ok((examiner.answers, warnings))
}

struct Examiner<'a> {
    problem: &'a Problem<'a>,
    answers: Answers,
    /// What fell back to floating point.
    inexact: Vec<&'static str>,
    /// What has no answer, and why.
    missing: Vec<(&'static str, Failure)>,
}

type Question<'a, T, A> = &'a dyn Fn(&Chain<T>) -> Result<A, Failure>;

impl Examiner<'_> {
    fn long_run(&mut self) -> Result<()> {
        let subject = &self.problem.chain;
        if self.problem.is_full()
            && (self.problem.is_built || subject.names.len() <= super::worked::SHOWN_SQUARE)
        {
            self.answers.matrix =
                ask!(self, subject, "the matrix", |chain| Ok(rows(&chain.matrix()?, Entry::value)));
        }
        self.answers.stationary = self.stationary(subject)?;
        if self.answers.stationary.is_some() {
            self.answers.reversible =
                ask!(self, subject, "reversibility", |chain| chain.is_reversible());
        }
        if !subject.float.transient_states().is_empty() {
            let found = ask!(self, subject, "absorption", |chain| {
                let found = chain.absorption()?;
                let probability = found.probability.map(|chances| rows(&chances, Entry::value));
                Ok((
                    Absorption {
                        time: row(&found.time),
                        time_variance: row(&found.time_variance),
                        probability,
                    },
                    found.convergence,
                ))
            });
            self.answers.absorption = self.note_convergence(found);
        }
        for part in &self.problem.parts {
            let stationary = self.stationary(part)?;
            self.answers.parts.push(stationary);
        }
        Ok(())
    }

    fn stationary(&mut self, subject: &Subject) -> Result<Option<Rows>> {
        let found = ask!(self, subject, "the stationary distribution", |chain| {
            let classes = chain.stationary()?;
            let convergence =
                classes.iter().map(|class| class.convergence).fold(None, Convergence::worst);
            Ok((classes.iter().map(|class| row(&class.chances)).collect(), convergence))
        });
        Ok(self.note_convergence(found))
    }

    fn steps(&mut self) -> Result<()> {
        let Problem { chain: subject, from, .. } = self.problem;
        let Some(steps) = self.problem.after() else { return Ok(()) };
        self.answers.distribution =
            ask!(self, subject, "the distribution after those steps", |chain| match from {
                Some(from) =>
                    Ok(vec![row(&chain
                        .distribution_after(&spread(chain, &[(*from, Fraction::ONE)]), steps)?)]),
                None => Ok(rows(&chain.power(steps)?, Entry::value)),
            });
        Ok(())
    }

    fn costs(&mut self) -> Result<()> {
        let Problem { chain: subject, costs, .. } = self.problem;
        if self.answers.absorption.is_some() {
            let found = ask!(self, subject, "the cost until absorption", |chain| {
                let found = chain.cost_until_absorption(&spread(chain, costs))?;
                Ok((row(&found.mean), found.convergence))
            });
            self.answers.cost.until_absorption = self.note_convergence(found);
        }
        self.answers.cost.per_step = ask!(self, subject, "the cost per step", |chain| Ok(row(
            &chain.cost_per_step(&spread(chain, costs))?
        )));
        if let Some(steps) = self.problem.after() {
            self.answers.cost.after = ask!(self, subject, "the cost of those steps", |chain| Ok(
                row(&chain.cost_over(&spread(chain, costs), steps)?)
            ));
        }
        Ok(())
    }

    fn square_tables(&mut self) -> Result<()> {
        let subject = &self.problem.chain;
        if self.answers.absorption.is_some() {
            self.answers.fundamental = ask!(self, subject, "the fundamental matrix", |chain| Ok(
                rows(&chain.fundamental()?, Entry::value)
            ));
        }
        let passage = ask!(self, subject, "the first passage times", |chain| {
            let found = chain.first_passage()?;
            Ok((
                rows(&found.times, |time| time.as_ref().map_or(Value::Never, Entry::value)),
                found.kemeny.map(|time| time.value()),
            ))
        });
        if let Some((times, kemeny)) = passage {
            (self.answers.first_passage, self.answers.kemeny) = (Some(times), kemeny);
        }
        self.answers.diameter = self.settle("the diameter", subject.float.diameter())?.flatten();
        self.answers.spectral_gap =
            self.settle("the spectral gap", subject.float.spectral_gap())?;
        self.answers.mixing_time =
            self.settle("the mixing time", subject.float.mixing_time())?.flatten();
        Ok(())
    }

    fn ask<A>(
        &mut self,
        subject: &Subject,
        what: &'static str,
        exact: Question<Fraction, A>,
        float: Question<f64, A>,
    ) -> Result<Option<A>> {
        let answer = match subject.exact.as_ref().map(exact) {
            None => float(&subject.float),
            Some(Err(Failure::TooManyDigits)) => {
                self.inexact.push(what);
                float(&subject.float)
            }
            Some(answer) => answer,
        };
        self.settle(what, answer)
    }

    /// The rest of the result is still worth having when one answer can't be had.
    fn settle<A>(&mut self, what: &'static str, answer: Result<A, Failure>) -> Result<Option<A>> {
        match answer {
            Ok(answer) => Ok(Some(answer)),
            Err(failure @ (Failure::Stopped | Failure::NotConverged)) => {
                self.missing.push((what, failure));
                Ok(None)
            }
            Err(failure) => Err(Error::input(format!("cannot find {what}: {failure}"))),
        }
    }

    fn note_convergence<A>(&mut self, found: Option<(A, Option<Convergence>)>) -> Option<A> {
        let (answer, convergence) = found?;
        self.answers.convergence = Convergence::worst(self.answers.convergence, convergence);
        Some(answer)
    }

    fn warnings(&self) -> Vec<Warning> {
        let mut warnings = Vec::new();
        let missing = |wanted: Failure| {
            listed(
                self.missing
                    .iter()
                    .filter(|(_, failure)| *failure == wanted)
                    .map(|(what, _)| *what),
            )
        };
        if let Some(what) = missing(Failure::Stopped) {
            warnings.push(match self.problem.driver.stopped() {
                Some(Stopped::Interrupted) => {
                    Warning::fault("interrupted", format!("interrupted before finding {what}"))
                }
                _ => Warning::fault(
                    "time",
                    format!("time ran out before finding {what}; allow more with `--time`"),
                ),
            });
        }
        if let Some(what) = missing(Failure::NotConverged) {
            warnings.push(Warning::fault(
                "not-converged",
                format!("the iteration for {what} did not converge"),
            ));
        }
        if let Some(Convergence { converged: false, residual, .. }) = self.answers.convergence {
            let message = format!(
                "the chain is too large to eliminate and mixes too slowly to iterate; the answer may be far out, whatever its residual of {}",
                short(residual, 2)
            );
            warnings.push(Warning::fault("not-converged", message));
        }
        if let Some(what) = listed(self.inexact.iter().copied()) {
            let remedy = if self.problem.config.exact.is_none() {
                "; `--exact` allows longer ones"
            } else {
                ""
            };
            warnings.push(Warning::note(
                "floating-point",
                format!("fractions grew too long, so floating point was used for {what}{remedy}"),
            ));
        }
        let absorption = self.answers.absorption.as_ref();
        if absorption.is_some_and(|absorption| absorption.probability.is_none()) {
            let message = "there are too many transient states and closed classes to list the chance of each from each";
            warnings.push(Warning::note("too-many-classes", message));
        }
        let times = absorption.into_iter().flat_map(|found| [&found.time, &found.time_variance]);
        let mut times = times.chain(self.answers.first_passage.iter().flatten()).flatten();
        if times.any(|time| !matches!(time, Value::Never) && time.float().is_infinite()) {
            warnings.push(Warning::note(
                "overflow",
                "some times or variances are finite but above 1.8e308, and are shown as inf",
            ));
        }
        warnings
    }
}

/// A number for each state: zero, but for those `given`.
fn spread<T: Entry>(chain: &Chain<T>, given: &[(usize, Fraction)]) -> Vec<T> {
    let mut values = vec![T::zero(); chain.states()];
    given.iter().for_each(|(state, value)| values[*state] = T::of(value));
    values
}

/// `a, b and c`.
fn listed<'a>(items: impl Iterator<Item = &'a str>) -> Option<String> {
    let mut items: Vec<_> = items.collect();
    items.dedup();
    let last = items.pop()?;
    Some(if items.is_empty() {
        last.to_owned()
    } else {
        format!("{} and {last}", items.join(", "))
    })
}
