//! The weight of every state of a small space, and the chain that moves among them.

use mh_core::parallel;
use mh_core::{Choices, Driver, Kernel, Proposed};
use mh_lanes::WIDTH;

use super::problem::{Form, Problem};
use super::states::States;
use crate::error::Error;
use crate::method::Method;
use crate::moves::{self, Change};

/// How many states a thread takes at a time.
pub(super) const CHUNK: usize = 4096;

pub(super) struct Table<'a> {
    pub(super) problem: Problem<'a>,
    /// By state number. At least one is finite.
    pub(super) log_weights: Vec<f64>,
}

impl<'a> Table<'a> {
    /// `None` if there are too many states, or the driver stops first.
    pub(super) fn new(problem: &Problem<'a>, driver: &Driver) -> Result<Option<Self>, Error> {
        let space = problem.space;
        let Some(count) = space.states() else { return Ok(None) };
        let mut log_weights = vec![0.0; count];
        let weigh = |(chunk, log_weights): (usize, &mut [f64])| {
            let mut states = States::new(problem, &[space.state(0)]);
            for (batch, first) in
                log_weights.chunks_mut(WIDTH).zip((chunk * CHUNK..).step_by(WIDTH))
            {
                if first > 0 && driver.stopped().is_some() {
                    return Ok(false);
                }
                states.load(space, first..first + batch.len());
                batch.copy_from_slice(&states.log_weights()?[..batch.len()]);
            }
            Ok(true)
        };
        let finished: Vec<Result<bool, Error>> =
            parallel::map(log_weights.chunks_mut(CHUNK).enumerate(), weigh);
        if finished.into_iter().collect::<Result<Vec<_>, _>>()?.contains(&false) {
            return Ok(None);
        }
        let table = Self { problem: *problem, log_weights };
        if table.support().next().is_none() {
            return Err(Error::NoStates);
        }
        Ok(Some(table))
    }

    /// The numbers of the states that have weight.
    pub(super) fn support(&self) -> impl Iterator<Item = usize> {
        (0..self.log_weights.len()).filter(|&number| self.log_weights[number].is_finite())
    }

    /// States drawn evenly from those that have weight.
    pub(super) fn random_states(
        &self,
        count: usize,
        choices: &mut impl Choices,
    ) -> Vec<Vec<usize>> {
        let support: Vec<usize> = self.support().collect();
        (0..count)
            .map(|_| self.problem.space.state(support[choices.one_of(support.len())]))
            .collect()
    }

    /// A state that has weight, but that no run of the method's moves leads to from `start`.
    /// `None` too if the driver stops first.
    pub(super) fn unreachable_from(&self, start: &[usize], driver: &Driver) -> Option<Vec<usize>> {
        let method = self.problem.method;
        let mut unseen: Vec<bool> =
            self.log_weights.iter().map(|weight| weight.is_finite()).collect();
        if method == Method::Auto || (method != Method::Exchange && !unseen.contains(&false)) {
            return None;
        }
        let mut pending = vec![self.problem.space.number_of(start)];
        unseen[pending[0]] = false;
        while let Some(number) = pending.pop() {
            if driver.stopped().is_some() {
                return None;
            }
            let mut state = self.problem.space.state(number);
            for change in method.changes(self.problem.space, &state) {
                change.apply(&mut state);
                let next = self.problem.space.number_of(&state);
                change.apply(&mut state);
                if std::mem::take(&mut unseen[next]) {
                    pending.push(next);
                }
            }
        }
        unseen.iter().position(|&unseen| unseen).map(|number| self.problem.space.state(number))
    }

    /// One chain that moves as the lanes do, for the audit to follow.
    pub(super) fn kernel(&'a self) -> impl Kernel<State = Vec<usize>> + Sync {
        Listed { table: self, problem: self.problem, swaps: moves::swaps(self.problem.space) }
    }
}

struct Listed<'a> {
    table: &'a Table<'a>,
    problem: Problem<'a>,
    swaps: Vec<Change>,
}

impl Listed<'_> {
    fn price(&self, state: &Vec<usize>, change: Change) -> f64 {
        let next = after(state, change);
        match self.problem.form {
            None => self.log_weight(&next) - self.log_weight(state),
            Some(Form { quadratic, constraints })
                if constraints.iter().all(|rule| rule.holds(&next)) =>
            {
                quadratic.price(change, |bit| state[bit] as f64)
            }
            Some(_) => f64::NEG_INFINITY,
        }
    }

    /// The swaps that keep the weight of `state` positive.
    fn neighbours(&self, mut state: Vec<usize>) -> Vec<Change> {
        let keeps_weight = |&swap: &Change| {
            swap.apply(&mut state);
            let has_weight = self.log_weight(&state).is_finite();
            swap.apply(&mut state);
            has_weight
        };
        self.swaps.iter().copied().filter(keeps_weight).collect()
    }
}

fn after(state: &[usize], change: Change) -> Vec<usize> {
    let mut next = state.to_vec();
    change.apply(&mut next);
    next
}

impl Kernel for Listed<'_> {
    type State = Vec<usize>;
    type Move = Change;

    fn log_weight(&self, state: &Vec<usize>) -> f64 {
        self.table.log_weights[self.problem.space.number_of(state)]
    }

    fn propose(&self, state: &Vec<usize>, choices: &mut impl Choices) -> Option<Proposed<Change>> {
        if self.problem.method == Method::Neighbours {
            let here = self.neighbours(state.clone());
            let swap = moves::draw_neighbour(&here, choices)?;
            let there = self.neighbours(after(state, swap));
            return Some(moves::offer_neighbour(
                swap,
                self.price(state, swap),
                here.len(),
                there.len(),
            ));
        }
        let change =
            self.problem.method.draw(self.problem.space, |bit| state[bit] == 1, choices)?;
        let rule = if self.problem.redraws() { Method::Gibbs } else { self.problem.method };
        Some(rule.offer(change, self.price(state, change), choices))
    }

    fn apply(&self, state: &mut Vec<usize>, change: Change) {
        change.apply(state);
    }
}
