//! The exact check of a small discrete sampler.

use std::fmt::Display;

use markov_exact::{Chain, Moves};
use mh_core::{Audit, Driver, Failure};

use super::solved::Solved;
use crate::digits;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::result::{self, Answer, Expectation, Warning};

/// The matrix is given in full up to this many states.
const MOST_LISTED: usize = 200;

pub(super) fn nothing_to_audit(reason: &str) -> Error {
    Error::config(format!("this config has no discrete sampler to audit: {reason}")).remedy(
        "audit bits, permutations, a knapsack, a cut, a QUBO, a tour, or a chain with a `target`",
    )
}

/// `[1, 0, 1]`, as the name of a state.
pub(super) fn listed(entries: impl IntoIterator<Item: Display>) -> String {
    format!(
        "[{}]",
        entries.into_iter().map(|entry| entry.to_string()).collect::<Vec<_>>().join(", ")
    )
}

/// An audit's result. `expectations` are means under its target.
pub(super) fn solved<S>(
    job: &Job,
    audit: &Audit<S>,
    name: impl Fn(&S) -> String,
    expectations: Vec<(String, f64)>,
) -> Result<Solved> {
    let gap = spectral_gap(audit, job);
    let mut warnings: Vec<_> = audit.failures.iter().map(|failure| fault(failure, &name)).collect();
    if let Err(error) = &gap {
        let message = format!("The spectral gap is left out: {error}.");
        warnings.push(Warning::note("no-spectral-gap", message));
    }
    if let Some(period @ 2..) = audit.period {
        let message = format!(
            "The chain has period {period}. Averages converge, but the state at a given step doesn't."
        );
        warnings.push(Warning::note("periodic", message));
    }
    let listed = if audit.states.len() <= MOST_LISTED { audit.states.len() } else { 0 };
    let mut matrix = vec![vec![0.0; listed]; listed];
    for (from, to, chance) in moves(audit).take_while(|_| listed > 0) {
        matrix[from][to] = chance;
    }
    let answer = result::Audit {
        passed: audit.passed(),
        states: audit.states.len(),
        irreducible: audit.irreducible(),
        period: audit.period,
        balance_error: audit.balance_error,
        spectral_gap: gap.ok(),
        expectations: (expectations.into_iter().map(|(name, mean)| Expectation { name, mean }))
            .collect(),
        failures: audit.failures.iter().map(|failure| named(failure, &name)).collect(),
        state_names: audit.states[..listed].iter().map(&name).collect(),
        matrix,
        rows: audit.states.iter().map(&name).zip(audit.matrix.iter().cloned()).collect(),
    };
    Ok(Solved::new(Answer::Audit(answer)).warnings(warnings))
}

fn moves<S>(audit: &Audit<S>) -> impl Iterator<Item = (usize, usize, f64)> + Clone {
    let rows = audit.matrix.iter().enumerate();
    rows.flat_map(|(from, row)| row.iter().map(move |&(to, chance)| (from, to, chance)))
}

fn spectral_gap<S>(audit: &Audit<S>, job: &Job) -> Result<f64, markov_exact::Error> {
    if audit.period.is_some_and(|period| period > 1) {
        return Ok(0.0);
    }
    let driver = Driver::start(&job.plan());
    let chain = Chain::new(Moves::from_entries(audit.states.len(), moves(audit))?)?;
    chain.with_stop(move || driver.stopped().is_some()).spectral_gap()
}

fn fault<S>(failure: &Failure<S>, name: impl Fn(&S) -> String) -> Warning {
    let message = match failure {
        Failure::Escape { from, to } => {
            format!("A step leads from {} to {}, which has no weight.", name(from), name(to))
        }
        Failure::Imbalance { from, to, forward, backward } => format!(
            "The flow from {} to {} is {}, but the flow back is {}. Detailed balance needs them equal.",
            name(from),
            name(to),
            digits::short(*forward, 12),
            digits::short(*backward, 12)
        ),
        Failure::Unreachable { from, to } => {
            format!(
                "The chain is reducible: no run of steps leads from {} to {}.",
                name(from),
                name(to)
            )
        }
    };
    Warning::fault(code(failure), message)
}

fn code<S>(failure: &Failure<S>) -> &'static str {
    match failure {
        Failure::Escape { .. } => "escape",
        Failure::Imbalance { .. } => "imbalance",
        Failure::Unreachable { .. } => "reducible",
    }
}

fn named<S>(failure: &Failure<S>, name: impl Fn(&S) -> String) -> result::Failure {
    let (from, to, flows) = match failure {
        Failure::Escape { from, to } | Failure::Unreachable { from, to } => (from, to, None),
        Failure::Imbalance { from, to, forward, backward } => {
            (from, to, Some([*forward, *backward]))
        }
    };
    result::Failure { code: code(failure).to_owned(), from: name(from), to: name(to), flows }
}
