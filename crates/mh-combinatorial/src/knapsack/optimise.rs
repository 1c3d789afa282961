//! Finding the most valuable set: greedily, then by annealing and by ever wider dynamic programs.

use std::fmt;

use mh_core::parallel;
use mh_core::{
    Annealing, Audit, Budget, Driver, Effort, Plan, Schedule, Solution, Stopped, Streams,
};
use rand::Rng;

use super::chain::{Chain, Packing, Target};
use super::instance::{Amount, Knapsack, real};
use super::margin::{Candidate, Margin};
use super::program::{self, Order};
use crate::error::Error;
use crate::method::Method;
use crate::schedule::Cooling;

/// The partial sets that the first dynamic program keeps. Each round keeps four times more.
const FIRST_WIDTH: usize = 256;
/// Rounds that are wider than this anneal for no longer.
const DEFAULT_WIDTH: usize = 1 << 14;
/// The most that memory is spent on.
const MAX_WIDTH: usize = 1 << 20;
/// How many items near the margin are annealed.
const CORE: usize = 200;
/// Annealing steps in a round, for each of its width.
const STEPS_PER_WIDTH: u64 = 256;
/// By default, the last round is the one of that width.
const DEFAULT_STEPS: u64 =
    STEPS_PER_WIDTH * (DEFAULT_WIDTH + DEFAULT_WIDTH / 4 + DEFAULT_WIDTH / 16) as u64;

/// A set of items that fits, and how good it is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Selection {
    /// The indices of its items, in order.
    pub items: Vec<usize>,
    /// Their total value.
    pub value: Amount,
    /// Their total weight.
    pub weight: Amount,
    /// No set that fits is worth more.
    pub upper_bound: Amount,
    /// What first found a set of this value.
    pub found_by: Stage,
}

impl Selection {
    /// Whether it is proven that no set is worth more.
    pub fn optimal(&self) -> bool {
        self.value == self.upper_bound
    }
}

/// Amounts are shown in whole units.
impl fmt::Display for Selection {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { items, value, weight, upper_bound, .. } = self;
        write!(out, "Value {value} (at most {upper_bound}) and weight {weight}, from {items:?}.")
    }
}

/// A part of the search.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "kebab-case"))]
pub enum Stage {
    /// Taking items in order of value for weight.
    Greedy,
    /// Annealing.
    Annealing,
    /// The dynamic program on the items near the margin.
    DynamicProgram,
}

impl Knapsack {
    /// Finds the most valuable set that fits, and proves it so where that is cheap.
    ///
    /// Short of a proof, it uses all of the plan's `time`, or else does a fixed amount of work.
    /// `steps` caps the annealing steps, and with them the rounds. The effort is the annealing's.
    pub fn optimise(&self, plan: &Plan) -> Solution<Selection> {
        let driver = Driver::start(plan);
        let mut search = Search::new(self, &driver);
        let mut width = FIRST_WIDTH;
        let stopped = loop {
            let ended = search.finished().or_else(|| search.round(width));
            if let Some(stopped) = ended.or_else(|| search.budget.check().err()) {
                break stopped;
            }
            width = width.saturating_mul(4).min(4 * MAX_WIDTH);
        };
        let total_steps = search.budget.steps_taken();
        let acceptance = search.accepted / total_steps as f64;
        search.into_solution(Effort { chains: 1, total_steps, acceptance, stopped })
    }

    /// Anneals by flipping one random item a step, from the greedy set. [`Knapsack::optimise`]
    /// does far better.
    ///
    /// # Errors
    /// If a setting of `cooling` is out of range.
    pub fn anneal(&self, cooling: Cooling, plan: &Plan) -> Result<Solution<Selection>, Error> {
        let driver = Driver::start(plan);
        let mut search = Search::new(self, &driver);
        let (hot, bound) = (self.typical_value(), self.real_value(search.margin.bound));
        let annealing = Annealing {
            schedule: cooling.schedule(hot, hot / 100.0)?,
            chains: 4,
            steps: (10_000 * self.items.len() as u64).min(10_000_000),
            goal: Some(plan.goal.map_or(bound, |goal| goal.min(bound))),
        };
        let annealed = driver.anneal(
            &Chain::for_annealing(self, Method::Flip, 0),
            |_| search.best.clone(),
            annealing,
        )?;
        search.consider(annealed.best.state, Stage::Annealing);
        let proven = search.finished().filter(|&stopped| stopped == Stopped::Optimal);
        let stopped = proven.unwrap_or(annealed.effort.stopped);
        search.history = annealed.history;
        Ok(search.into_solution(Effort { stopped, ..annealed.effort }))
    }

    /// Audits the moves that annealing makes, held at the first temperature: [`Method::Flip`] for
    /// [`Knapsack::anneal`], and [`Method::Auto`] for [`Knapsack::optimise`].
    ///
    /// # Errors
    /// If too many sets fit, or the temperature isn't positive.
    pub fn audit_annealing(
        &self,
        cooling: Cooling,
        method: Method,
        plan: &Plan,
    ) -> Result<Audit<Packing>, Error> {
        self.audit(
            Target::Boltzmann { beta: cooling.first_positive(self.typical_value())?.recip() },
            method,
            plan,
        )
    }

    fn typical_value(&self) -> f64 {
        let total: Amount = self.items.iter().map(|item| item.value.abs()).sum();
        self.real_value(total.max(1)) / self.items.len() as f64
    }
}

struct Search<'a> {
    knapsack: &'a Knapsack,
    driver: &'a Driver,
    margin: Margin,
    best: Packing,
    found_by: Stage,
    history: Vec<(f64, f64)>,
    budget: Budget<'a>,
    rounds: u64,
    accepted: f64,
}

impl<'a> Search<'a> {
    fn new(knapsack: &'a Knapsack, driver: &'a Driver) -> Self {
        let margin = Margin::new(knapsack);
        let best = knapsack.pack(margin.greedy());
        let history = vec![(driver.elapsed().as_secs_f64(), knapsack.real_value(best.value))];
        let (found_by, budget) = (Stage::Greedy, Budget::new(driver, DEFAULT_STEPS));
        Self { knapsack, driver, margin, best, found_by, history, budget, rounds: 0, accepted: 0.0 }
    }

    /// Anneals beside two dynamic programs, and says why to stop if there is a reason.
    fn round(&mut self, width: usize) -> Option<Stopped> {
        let driver = self.driver;
        let stopped = || driver.stopped().is_some();
        if width == FIRST_WIDTH {
            // Most instances end here, before anything costlier is tried.
            self.learn(program::search(
                &self.margin,
                self.best.value,
                Order::Nearest,
                width,
                &stopped,
            ));
            if self.finished().is_none() {
                self.margin.tighten(self.best.value, &stopped);
            }
            return self.finished();
        }
        let search = |order| {
            (width <= MAX_WIDTH)
                .then(|| program::search(&self.margin, self.best.value, order, width, &stopped))
        };
        let steps = self.budget.steps_left().min(STEPS_PER_WIDTH * width.min(DEFAULT_WIDTH) as u64);
        let (nearest, (heaviest, annealed)) = parallel::join(
            || search(Order::Nearest),
            || parallel::join(|| search(Order::Heaviest), || self.anneal_margin(steps)),
        );
        let (annealed, effort) = annealed.expect("the best set fits, and is short of the bound");
        self.rounds += 1;
        self.budget.spend(effort.total_steps as f64);
        self.accepted += effort.acceptance * effort.total_steps as f64;
        self.consider(annealed, Stage::Annealing);
        nearest.into_iter().chain(heaviest).for_each(|outcome| self.learn(outcome));
        self.finished()
    }

    /// Anneals the items that cost least to move across the margin, from the best set so far.
    fn anneal_margin(&self, steps: u64) -> Result<(Packing, Effort), mh_core::Error> {
        let Self { knapsack, margin, driver, .. } = self;
        let nearest = |side: &[Candidate]| -> Vec<usize> {
            side.iter().rev().take(CORE).map(|item| item.index).collect()
        };
        let core = [nearest(&margin.inside), nearest(&margin.outside)].concat();
        let chosen = || (0..core.len()).filter(|&at| self.best.chosen[core[at]]);
        let weight: Amount = chosen().map(|at| knapsack.items[core[at]].weight).sum();
        let part = knapsack.part(&core, weight + knapsack.capacity - self.best.weight);
        let start = part.pack(chosen());

        // A better set differs by moves that together lose less than the gap to the bound.
        let gap = real(margin.bound - self.best.value);
        let schedule = Schedule::between(gap / 16.0, gap / 16_384.0)?;
        let plan = Plan {
            // Each round needs random numbers of its own.
            seed: Streams::Starts.get(driver.plan().seed, self.rounds).next_u64(),
            steps: Some(steps),
            time: driver.time_left(),
            interrupt: driver.plan().interrupt.clone(),
            ..Plan::default()
        };
        let annealed = Driver::start(&plan).anneal(
            &Chain::for_annealing(&part, Method::Auto, start.value),
            |_| start.clone(),
            Annealing { schedule, chains: 1, steps, goal: None },
        )?;
        let mut best = self.best.clone();
        let changed = (0..core.len()).filter(|&at| annealed.state.chosen[at] != start.chosen[at]);
        changed.for_each(|at| knapsack.toggle(&mut best, core[at]));
        Ok((best, annealed.effort))
    }

    fn learn(&mut self, outcome: program::Outcome) {
        if let Some(changed) = outcome.changed {
            let split = self.margin.inside.iter().map(|item| item.index);
            self.consider(self.knapsack.pack(split.chain(changed)), Stage::DynamicProgram);
        }
        if outcome.proven {
            self.margin.bound = self.best.value;
        }
    }

    fn consider(&mut self, packing: Packing, stage: Stage) {
        if packing.value > self.best.value {
            let value = self.knapsack.real_value(packing.value);
            self.history.push((self.driver.elapsed().as_secs_f64(), value));
            (self.best, self.found_by) = (packing, stage);
        }
    }

    fn finished(&self) -> Option<Stopped> {
        let reached = |goal| self.knapsack.real_value(self.best.value) >= goal;
        let optimal = (self.best.value >= self.margin.bound).then_some(Stopped::Optimal);
        optimal
            .or(self.driver.plan().goal.is_some_and(reached).then_some(Stopped::Goal))
            .or(self.driver.stopped())
    }

    fn into_solution(self, effort: Effort) -> Solution<Selection> {
        let Packing { chosen, value, weight } = self.best;
        let items = (0..chosen.len()).filter(|&index| chosen[index]).collect();
        let (upper_bound, found_by) = (self.margin.bound, self.found_by);
        Solution::new(
            Selection { items, value, weight, upper_bound, found_by },
            self.history,
            effort,
        )
    }
}
