//! The default optimiser: rounds of annealing, recombination and tabu search, on what is left of
//! the problem after elimination.

use std::time::Duration;

use mh_core::parallel;
use mh_core::{Budget, Driver, Effort, Generator, Plan, Solution, Stopped, Streams, quantile};
use rand::SeedableRng;

use super::anneal::{Anneal, Annealed};
use super::assignment::Assignment;
use super::best::Best;
use super::eliminate::Elimination;
use super::form::{Quadratic, Scored};
use super::layout::{AnyLayout, LANES};
use super::recombine::{Recombiner, is_sparse};
use super::rounds::{Report, Round, Rounds};
use super::tabu;
use super::temperatures::Temperatures;

/// If setting up takes more of the time limit than this, even the shortest anneal would overrun,
/// and the answer is a local optimum. No more than this is kept back for the answer, either.
const MOST_SET_UP: f64 = 0.3;
/// Until a sweep has been timed, laying out the problem is taken to have cost this many.
const SWEEPS_TO_SET_UP: f64 = 12.0;
/// Tabu search looks at the clock after this many moves.
const MOVES_PER_LOOK: u64 = 256;
/// Merging all of a block's chains would take longer than the first round's anneal.
const MERGED_ON_TRIAL: usize = 4;

impl Quadratic {
    /// Anneals many chains in vector lanes, at temperatures read off the instance, and makes one
    /// solution of their best parts. Where penalties defeat annealing, tabu search takes over.
    ///
    /// With the plan's `time` alone it uses all of that time, and every thread. Otherwise the work
    /// is fixed, by `steps` or else by the instance. A step is one attempt to flip one bit of one
    /// chain, or as much other work.
    pub fn optimise(&self, plan: &Plan) -> Solution<Assignment> {
        let clock = Driver::start(plan);
        let (temperatures, bits) = self.probe(&clock);
        // Scoring and reporting the answer take about as long as that did.
        let before = clock.elapsed();
        let left = |time: Duration| time - before.min(time.mul_f64(MOST_SET_UP));
        let time = plan.time.map(|time| left(time).saturating_sub(before));
        let driver = Driver::start(&Plan { time, ..plan.clone() });

        let elimination = Elimination::new(self, &driver);
        let core = elimination.core();
        let best = Best::new(self, &elimination, &clock, bits);
        let is_whole = core.size() == self.size();
        let temperatures = if is_whole { temperatures } else { core.probe(&driver).0 };
        match AnyLayout::new(core, &driver).filter(|_| driver.spent() < MOST_SET_UP) {
            Some(layout) => Search::new(best, &layout, temperatures, &driver).run(),
            None => {
                let stopped = best.reached(plan).or(driver.stopped()).unwrap_or(Stopped::Time);
                best.into_solution(Effort::none(stopped))
            }
        }
    }
}

struct Search<'a> {
    best: Best<'a>,
    core: &'a Quadratic,
    layout: &'a AnyLayout,
    temperatures: Temperatures,
    driver: &'a Driver,
    budget: Budget<'a>,
    generator: Generator,
    chains: usize,
    /// One for each block of chains, once any is needed.
    tabus: Vec<Box<dyn tabu::Search + 'a>>,
    by_annealing: f64,
    /// The share of the time limit that a sweep takes.
    sweep_time: f64,
    /// All the work done, in sweeps; the part that was annealing; and that part's acceptance.
    sweeps: f64,
    annealed: f64,
    accepted: f64,
}

impl<'a> Search<'a> {
    fn new(
        best: Best<'a>,
        layout: &'a AnyLayout,
        temperatures: Temperatures,
        driver: &'a Driver,
    ) -> Self {
        let (plan, size) = (driver.plan(), best.problem.size() as u64);
        // About half a second's work, but no more than a small instance can use.
        let affordable = 400_000_000 / (8 * size + best.problem.link_count() as u64);
        let budget = Budget::new(driver, size * affordable.min(50 * size + 500).max(200));
        // A run that can reach a goal must give the same answer on any number of threads.
        let is_free = budget.is_timed() && plan.goal.is_none();
        let blocks = if is_free { rayon::current_num_threads().max(2) } else { 2 };
        Self {
            core: best.elimination.core(),
            by_annealing: best.core.0,
            best,
            layout,
            temperatures,
            driver,
            budget,
            generator: Streams::Chains.get(plan.seed, 0),
            chains: plan.chains_or(blocks * LANES),
            tabus: Vec::new(),
            sweep_time: driver.spent() / SWEEPS_TO_SET_UP,
            sweeps: 0.0,
            annealed: 0.0,
            accepted: 0.0,
        }
    }

    fn run(mut self) -> Solution<Assignment> {
        let plan = self.driver.plan();
        let suits_tabu = self.core.size() <= tabu::MOST_VARIABLES;
        let mut rounds = Rounds::new(is_sparse(self.core), suits_tabu, self.budget.is_timed());
        while self.finished().is_none() {
            let round = rounds.next(self.sweeps_left());
            let (scores, recombined) = self.anneal(round);
            if round.tabu > 0.0 {
                let to_the_end = round.is_last && self.budget.is_timed();
                self.search_by_tabu(if to_the_end { f64::INFINITY } else { round.tabu });
            }
            if self.finished().is_none() {
                rounds.learn(round, &self.report(scores, recombined));
            }
            if round.is_last {
                break;
            }
        }
        if rounds.needs_tabu() && plan.steps.is_none() && plan.time.is_none() {
            // The default again: up to half a second's work, and less on a small instance.
            let size = self.core.size() as f64;
            self.search_by_tabu((4e7 / size).min(1000.0 * (size + 100.0)));
        }
        let used_up = if self.budget.is_timed() { Stopped::Time } else { Stopped::Steps };
        let steps = self.sweeps.round() * (self.chains * self.best.problem.size()) as f64;
        let effort = Effort {
            chains: self.chains,
            total_steps: steps as u64,
            acceptance: self.accepted / self.annealed,
            stopped: self.finished().unwrap_or(used_up),
        };
        self.best.into_solution(effort)
    }

    fn finished(&self) -> Option<Stopped> {
        self.best.reached(self.driver.plan()).or_else(|| self.driver.stopped())
    }

    fn sweeps_left(&self) -> f64 {
        if self.budget.is_timed() {
            (1.0 - self.budget.spent()) / self.sweep_time
        } else {
            self.budget.steps_left().div_ceil(self.best.problem.size() as u64).max(1) as f64
        }
    }

    fn spend(&mut self, sweeps: f64) {
        self.sweeps += sweeps;
        self.budget.spend(sweeps * self.best.problem.size() as f64);
    }

    /// Anneals every block afresh, and recombines what they find with the best so far. Returns the
    /// scores of the first block's chains, and of what was made of them.
    fn anneal(&mut self, round: Round) -> (Vec<f64>, f64) {
        let Self { core, layout, temperatures, driver, chains, .. } = *self;
        let (began, is_timed) = (driver.spent(), self.budget.is_timed());
        let share = round.annealing / (round.annealing + round.recombining + round.tabu);
        let anneal = Anneal {
            temperatures,
            sweeps: if is_timed && round.is_last {
                u64::MAX
            } else {
                round.annealing.ceil() as u64
            },
            deadline: is_timed.then_some(began + (1.0 - began) * share),
            resamples: false,
        };
        let run = |(block, generator): (usize, Generator)| {
            let lanes = LANES.min(chains - block * LANES);
            // Nothing is learnt from the last round, so it needs no independent chains.
            let resamples = round.resamples && (block % 2 == 1 || round.is_last) && lanes == LANES;
            let in_time = block == 0 || driver.stopped().is_none();
            let mut annealed =
                in_time.then(|| Anneal { resamples, ..anneal }.run(layout, generator, driver))?;
            annealed.states.truncate(lanes);
            Some(annealed)
        };
        let blocks: Vec<Annealed> = parallel::map(self.generators().into_iter().enumerate(), run)
            .into_iter()
            .flatten()
            .collect();
        let sweeps =
            blocks.iter().map(|block| block.sweeps as f64).sum::<f64>() / blocks.len() as f64;
        self.sweep_time = (driver.spent() - began) / sweeps;
        self.annealed += sweeps;
        self.accepted += sweeps * blocks[0].acceptance;
        self.spend(sweeps + if round.renormalises { round.recombining } else { 0.0 });

        let scores = blocks[0].states.iter().map(|state| state.0).collect();
        let is_thorough = round.renormalises;
        let best_of = |(states, generator)| {
            Recombiner { driver, temperatures, generator, is_thorough }.best_of(core, states)
        };
        // A short round's answer will soon be beaten, so unless it may reach a goal, it only shows
        // what merging is worth.
        let is_trial = !(is_thorough || round.is_last || driver.plan().goal.is_some());
        let most = if is_trial { MERGED_ON_TRIAL } else { LANES };
        let states = blocks.into_iter().map(|Annealed { mut states, .. }| {
            states.sort_by(|a, b| b.0.total_cmp(&a.0));
            states.truncate(most);
            states
        });
        let mut found: Vec<Scored> = parallel::map(states.zip(self.generators()), best_of);
        let recombined = found[0].0;
        self.by_annealing = found.iter().map(|state| state.0).fold(self.by_annealing, f64::max);
        found.push(self.best.core.clone());
        self.best.offer(best_of((found, Generator::from_rng(&mut self.generator))));
        (scores, recombined)
    }

    /// Goes on with every tabu search, for the equal of this many sweeps.
    fn search_by_tabu(&mut self, sweeps: f64) {
        if self.tabus.is_empty() && self.finished().is_none() {
            self.tabus = tabu::start(self.layout, self.generators());
        }
        let (rate, driver) = (tabu::moves_per_sweep(self.core.size()), self.driver);
        let (mut left, mut stretch) = ((sweeps * rate).ceil() as u64, MOVES_PER_LOOK);
        while left > 0 && self.finished().is_none() {
            // Stretches lengthen, so that an easy goal is seen soon but threads seldom wait.
            let moves = left.min(stretch);
            parallel::for_each(&mut self.tabus, |tabu| {
                let looks = (0..moves).step_by(MOVES_PER_LOOK as usize);
                let in_time = looks.take_while(|_| driver.stopped().is_none());
                in_time.for_each(|done| tabu.advance(MOVES_PER_LOOK.min(moves - done)));
            });
            self.tabus.iter().for_each(|tabu| self.best.offer(tabu.best()));
            self.spend(moves as f64 / rate);
            driver.report("searching", None);
            (left, stretch) = (left - moves, (2 * stretch).min(64 * MOVES_PER_LOOK));
        }
    }

    fn report(&self, scores: Vec<f64>, recombined: f64) -> Report {
        Report {
            scores,
            recombined,
            by_annealing: self.by_annealing,
            by_tabu: self.tabus.iter().map(|tabu| tabu.best().0).collect(),
            wall: quantile(self.core.costs_of_leaving(&self.best.core.1), 0.25),
            rounding: 1e-13 * self.core.magnitude(),
        }
    }

    /// New random numbers for each block.
    fn generators(&mut self) -> Vec<Generator> {
        (0..self.chains.div_ceil(LANES)).map(|_| Generator::from_rng(&mut self.generator)).collect()
    }
}
