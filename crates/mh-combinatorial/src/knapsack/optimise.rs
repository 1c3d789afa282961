//! Finding the most valuable set: greedily, then by annealing and by ever wider dynamic programs.

use mh_core::{Annealing, Audit, Driver, Effort, Kernel, Plan, Position, Stopped, stream};

use super::chain::Chain;
use super::margin::{Candidate, Margin};
use super::program::{self, Order};
use super::{Amount, Item, Knapsack, Packing, Target};
use crate::{Cooling, Error, Method};

/// The partial sets that the first dynamic program keeps. Each round keeps four times more.
const FIRST_WIDTH: usize = 256;
/// The last round's, when the plan gives no time.
const DEFAULT_WIDTH: usize = 1 << 14;
/// The most that memory is spent on.
const MAX_WIDTH: usize = 1 << 20;
/// How many items near the margin are annealed.
const CORE: usize = 200;
/// Annealing steps in a round, for each of its width.
const STEPS_PER_WIDTH: u64 = 256;

/// The best set found.
#[derive(Clone, Debug)]
pub struct Solution {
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
    /// The work done by annealing, and why the search ended.
    pub effort: Effort,
}

impl Solution {
    /// Whether it is proven that no set is worth more.
    pub fn optimal(&self) -> bool {
        self.value == self.upper_bound
    }
}

/// A part of the search.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    /// `steps` caps the annealing steps, and with them the rounds.
    pub fn optimise(&self, plan: &Plan) -> Solution {
        let driver = Driver::start(plan);
        let mut search = Search::new(self, &driver);
        let mut width = FIRST_WIDTH;
        let stopped = loop {
            if let Some(stopped) = search.finished().or_else(|| search.round(width)) {
                break stopped;
            }
            let exhausted = match plan.steps {
                Some(steps) => search.steps >= steps,
                None => plan.time.is_none() && width >= DEFAULT_WIDTH,
            };
            if exhausted {
                break Stopped::Steps;
            }
            width = width.saturating_mul(4).min(4 * MAX_WIDTH);
        };
        let acceptance = search.accepted as f64 / search.steps as f64;
        let effort = Effort { chains: 1, total_steps: search.steps, acceptance, stopped };
        search.into_solution(effort)
    }

    /// Anneals by flipping one random item a step, from the greedy set. [`Knapsack::optimise`]
    /// does far better.
    ///
    /// # Errors
    /// If a setting of `cooling` is out of range.
    pub fn anneal(&self, cooling: Cooling, plan: &Plan) -> Result<Solution, Error> {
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
            &Chain::for_annealing(self, Method::Flip),
            |_| search.best.clone(),
            annealing,
        )?;
        search.consider(annealed.best.state, Stage::Annealing);
        let proven = search.finished().filter(|&stopped| stopped == Stopped::Optimal);
        let stopped = proven.unwrap_or(annealed.effort.stopped);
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
    steps: u64,
    accepted: u64,
}

impl<'a> Search<'a> {
    fn new(knapsack: &'a Knapsack, driver: &'a Driver) -> Self {
        let margin = Margin::new(knapsack);
        let best = knapsack.pack(margin.greedy());
        Self { knapsack, driver, margin, best, found_by: Stage::Greedy, steps: 0, accepted: 0 }
    }

    /// Anneals beside two dynamic programs, and says why to stop if there is a reason.
    fn round(&mut self, width: usize) -> Option<Stopped> {
        let driver = self.driver;
        let stopped = || driver.stopped().is_some();
        driver.report("searching", None);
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
        let left = driver.plan().steps.map_or(u64::MAX, |steps| steps.saturating_sub(self.steps));
        let steps = left.min(STEPS_PER_WIDTH * width.min(DEFAULT_WIDTH) as u64);
        let (nearest, (heaviest, annealed)) = rayon::join(
            || search(Order::Nearest),
            || rayon::join(|| search(Order::Heaviest), || self.anneal_core(steps)),
        );
        self.steps += annealed.steps;
        self.accepted += annealed.accepted;
        self.consider(annealed.best, Stage::Annealing);
        nearest.into_iter().chain(heaviest).for_each(|outcome| self.learn(outcome));
        self.finished()
    }

    /// Anneals the items that cost least to move across the margin, from the best set so far.
    fn anneal_core(&self, steps: u64) -> Annealed {
        let Self { knapsack, margin, .. } = self;
        let nearest = |side: &[Candidate]| -> Vec<usize> {
            side.iter().rev().take(CORE).map(|item| item.index).collect()
        };
        let core = [nearest(&margin.inside), nearest(&margin.outside)].concat();
        let items: Vec<Item> = core.iter().map(|&index| knapsack.items[index]).collect();
        let mut part = Knapsack { items, capacity: 0, value_scale: 1.0, weight_scale: 1.0 };
        let start = part.pack((0..core.len()).filter(|&at| self.best.chosen[core[at]]));
        part.capacity = start.weight + knapsack.capacity - self.best.weight;

        // A better set differs by moves that together lose less than the gap to the bound.
        let gap = super::real(margin.bound - self.best.value);
        let (hot, cold) = (gap / 16.0, gap / 16_384.0);
        let chain = Chain::for_annealing(&part, Method::Auto);
        let mut generator = stream(self.driver.plan().seed, self.steps);
        let mut position = Position { state: start.clone(), log_weight: 0.0 };
        let (mut peak, mut taken, mut accepted) = (start.clone(), 0, 0);
        while taken < steps && self.driver.stopped().is_none() {
            let beta = (hot / cold).powf(taken as f64 / steps as f64) / hot;
            let stretch = (steps - taken).min(4096);
            for _ in 0..stretch {
                accepted += u64::from(chain.step(&mut position, beta, &mut generator));
                if position.state.value > peak.value {
                    peak.clone_from(&position.state);
                }
            }
            taken += stretch;
        }
        let mut best = self.best.clone();
        let changed = (0..core.len()).filter(|&at| peak.chosen[at] != start.chosen[at]);
        changed.for_each(|at| knapsack.toggle(&mut best, core[at]));
        Annealed { best, steps: taken, accepted }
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

    fn into_solution(self, effort: Effort) -> Solution {
        let Packing { chosen, value, weight } = self.best;
        let items = (0..chosen.len()).filter(|&index| chosen[index]).collect();
        Solution {
            items,
            value,
            weight,
            upper_bound: self.margin.bound,
            found_by: self.found_by,
            effort,
        }
    }
}

struct Annealed {
    best: Packing,
    steps: u64,
    accepted: u64,
}
