//! The exact transition matrix of the code that really samples, and checks on it.

mod enumerate;
mod reach;

use std::fmt;
use std::hash::Hash;
use std::time::Duration;

use foldhash::HashMap;

use super::audit::reach::Row;
use super::kernel::{Kernel, Position};
use crate::error::{Error, MAX_AUDIT_STATES};
use crate::parallel;
use crate::run::{Driver, Plan};

/// Follows every branch of one step from every state, then checks that the chain is in detailed
/// balance with the kernel's from-scratch weights and can get from any state to any other.
///
/// `states` must list the whole space. Repeats and states of weight zero are dropped.
///
/// # Errors
/// If there are no states or too many, a weight is infinite or undefined, or a step has too many
/// branches. A sampler that is wrong is no error: see [`Audit::failures`].
pub fn audit<K>(
    kernel: &K,
    states: impl IntoIterator<Item = K::State>,
) -> Result<Audit<K::State>, Error>
where
    K: Kernel<State: Clone + Eq + Hash + Send + Sync> + Sync,
{
    Driver::start(&Plan { time: Some(Duration::MAX), ..Plan::default() }).audit(kernel, states)
}

impl Driver {
    /// An [`audit`] that heeds the plan's time limit and interrupt.
    ///
    /// # Errors
    /// As for [`audit`], or if it is stopped.
    pub fn audit<K>(
        &self,
        kernel: &K,
        states: impl IntoIterator<Item = K::State>,
    ) -> Result<Audit<K::State>, Error>
    where
        K: Kernel<State: Clone + Eq + Hash + Send + Sync> + Sync,
    {
        let in_time = || self.stopped().map_or(Ok(()), |why| Err(Error::Stopped(why)));
        let mut numbers = HashMap::default();
        let mut starts = Vec::new();
        for state in states {
            in_time()?;
            if kernel.log_weight(&state) != f64::NEG_INFINITY && !numbers.contains_key(&state) {
                if starts.len() == MAX_AUDIT_STATES {
                    return Err(Error::TooManyStates);
                }
                numbers.insert(state.clone(), starts.len());
                starts.push(kernel.start(state)?);
            }
        }
        if starts.is_empty() {
            return Err(Error::NoStates);
        }
        let (rows, escapes): (Vec<Row>, Vec<_>) =
            parallel::map(&starts, |start| in_time().and_then(|()| row(kernel, start, &numbers)))
                .into_iter()
                .collect::<Result<_, _>>()?;
        let (states, log_weights): (Vec<_>, Vec<_>) =
            starts.into_iter().map(|start| (start.state, start.log_weight)).unzip();

        let (balance_error, imbalance) = check_balance(&states, &log_weights, &rows);
        let period = reach::period(&rows);
        let unreachable = period.err().map(|(from, to)| Failure::Unreachable {
            from: states[from].clone(),
            to: states[to].clone(),
        });
        let escape = escapes.into_iter().flatten().next();
        Ok(Audit {
            failures: [escape, imbalance, unreachable].into_iter().flatten().collect(),
            states,
            target: log_shares(&log_weights).into_iter().map(f64::exp).collect(),
            matrix: parallel::map(rows, chances),
            balance_error,
            period: period.ok(),
        })
    }
}

/// What [`audit`] found.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Audit<S> {
    /// What is wrong with the sampler: one example of each kind of fault.
    pub failures: Vec<Failure<S>>,
    /// The states of positive weight, in the order given.
    pub states: Vec<S>,
    /// Each state's share of the total weight.
    pub target: Vec<f64>,
    /// The transition matrix: for each state, the `(to, chance)` of its moves, in order.
    pub matrix: Vec<Vec<(usize, f64)>>,
    /// The largest gap between the flows each way between two states, relative to the larger.
    pub balance_error: f64,
    /// The chain's period, or `None` if it is reducible.
    pub period: Option<usize>,
}

impl<S> Audit<S> {
    /// Whether long-run averages converge to the target's, from any start.
    pub fn passed(&self) -> bool {
        self.failures.is_empty()
    }

    /// Whether every state can reach every other.
    pub fn irreducible(&self) -> bool {
        self.period.is_some()
    }

    /// The exact mean of `quantity` under the target.
    pub fn expectation(&self, mut quantity: impl FnMut(&S) -> f64) -> f64 {
        self.states.iter().zip(&self.target).map(|(state, share)| share * quantity(state)).sum()
    }
}

impl<S: fmt::Debug> fmt::Display for Audit<S> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = if self.passed() { "Passed" } else { "Failed" };
        write!(out, "{verdict}. States: {}.", self.states.len())?;
        self.failures.iter().try_for_each(|failure| match failure {
            Failure::Escape { from, to } => {
                write!(out, "\nA step leads from {from:?} to {to:?}, which has no weight.")
            }
            Failure::Imbalance { from, to, forward, backward } => write!(
                out,
                "\nThe flow from {from:?} to {to:?} is {forward:.3e}, but back is {backward:.3e}."
            ),
            Failure::Unreachable { from, to } => {
                write!(out, "\nNo steps lead from {from:?} to {to:?}.")
            }
        })
    }
}

/// Two states that show a sampler to be wrong.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum Failure<S> {
    /// A step can land on a state that has weight zero or isn't in the list.
    Escape {
        /// A listed state.
        from: S,
        /// Where the step landed.
        to: S,
    },
    /// Detailed balance fails, as when a move is mispriced or lacks its Hastings term.
    Imbalance {
        /// The state with the larger flow out.
        from: S,
        /// The other state.
        to: S,
        /// The target's share of `from`, times the chance of stepping to `to`.
        forward: f64,
        /// The same, the other way.
        backward: f64,
    },
    /// No number of steps leads from one state to another.
    Unreachable {
        /// Where the chain begins.
        from: S,
        /// Where it never arrives.
        to: S,
    },
}

/// The moves out of `start`, and the first that leaves the listed states.
fn row<S: Clone + Eq + Hash>(
    kernel: &impl Kernel<State = S>,
    start: &Position<S>,
    numbers: &HashMap<S, usize>,
) -> Result<(Row, Option<Failure<S>>), Error> {
    let mut branches = Row::new();
    let mut escape = None;
    enumerate::each_branch(
        |choices| {
            let mut position = start.clone();
            kernel.step(&mut position, 1.0, choices);
            position.state
        },
        |end, log_chance| {
            if let Some(&to) = numbers.get(&end) {
                branches.push((to, log_chance));
            } else if escape.is_none() {
                escape = Some(Failure::Escape { from: start.state.clone(), to: end });
            }
        },
    )?;
    branches.sort_unstable_by_key(|&(to, _)| to);
    let merge = |same: &[(usize, f64)]| (same[0].0, log_sum(same.iter().map(|&(_, log)| log)));
    Ok((branches.chunk_by(|a, b| a.0 == b.0).map(merge).collect(), escape))
}

/// The worst relative gap between opposite flows, and its states if rounding can't explain it.
fn check_balance<S: Clone>(
    states: &[S],
    log_weights: &[f64],
    rows: &[Row],
) -> (f64, Option<Failure<S>>) {
    let log_flow = |weights: &[f64], from: usize, to: usize| {
        let found = rows[from].binary_search_by_key(&to, |&(to, _)| to);
        weights[from] + found.map_or(f64::NEG_INFINITY, |at| rows[from][at].1)
    };
    let worse = |worst: (f64, _, _), next: (f64, _, _)| if next.0 > worst.0 { next } else { worst };
    let gaps = parallel::map(rows.iter().enumerate(), |(from, row)| {
        let gap =
            move |to, log_chance| log_weights[from] + log_chance - log_flow(log_weights, to, from);
        row.iter()
            .map(move |&(to, log_chance)| (gap(to, log_chance), from, to))
            .fold((0.0, 0, 0), worse)
    });
    let (log_gap, from, to) = gaps.into_iter().fold((0.0, 0, 0), worse);
    let error = -(-log_gap).exp_m1();
    let largest = log_weights.iter().fold(0.0, |largest, weight| weight.abs().max(largest));
    let failure = (error > 1e-11 + 16.0 * f64::EPSILON * largest).then(|| {
        let shares = log_shares(log_weights);
        Failure::Imbalance {
            from: states[from].clone(),
            to: states[to].clone(),
            forward: log_flow(&shares, from, to).exp(),
            backward: log_flow(&shares, to, from).exp(),
        }
    });
    (error, failure)
}

fn log_shares(log_weights: &[f64]) -> Vec<f64> {
    // Shifting first keeps a large common offset from costing the shares any digits.
    let largest = log_weights.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let shifted = log_weights.iter().map(|weight| weight - largest);
    let log_total = log_sum(shifted.clone());
    shifted.map(|weight| weight - log_total).collect()
}

fn log_sum(logs: impl Iterator<Item = f64> + Clone) -> f64 {
    let largest = logs.clone().fold(f64::NEG_INFINITY, f64::max);
    largest + logs.map(|log| (log - largest).exp()).sum::<f64>().ln()
}

fn chances(mut row: Row) -> Vec<(usize, f64)> {
    row.iter_mut().for_each(|(_, log)| *log = log.exp());
    row.retain(|&(_, chance)| chance > 0.0);
    row
}
