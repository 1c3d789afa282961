//! The large-step Markov chain of Martin, Otto and Felten: a kick, a descent, then the accept rule.
//!
//! | stage | modules |
//! | --- | --- |
//! | restate the problem as a symmetric closed tour | `network`, `space` |
//! | bound it, and learn which edges are promising | `prepare`, `graph`, `bridges`, `one_tree`, `assignment`, `ascent`, `nearness` |
//! | build a tour and improve it | `greedy`, `tour`, `candidates`, `descent`, `patterns` |
//! | kick, repair and merge, on every core | `chain`, `crew`, `kick`, `exchange` |

mod ascent;
mod assignment;
mod bridges;
mod candidates;
mod chain;
mod crew;
mod descent;
mod exchange;
mod graph;
mod greedy;
mod kick;
mod nearness;
mod network;
mod one_tree;
mod patterns;
mod prepare;
mod space;
#[cfg(test)]
mod tests;
mod tour;

use mh_core::rand::Rng;
use mh_core::{Driver, Effort, Plan, Schedule, Stopped, stream};

use self::candidates::Candidates;
use self::chain::Chain;
use self::network::Network;
use self::prepare::{Prepared, prepare};
use self::tour::Tour;
use super::{Problem, Settings, Solution, TwoOpt};

/// A vertex of the [`Network`].
type Node = u32;
/// Costs are whole numbers inside, so that gains are exact and the search can't go in circles.
type Cost = i64;

const NONE: Node = Node::MAX;
/// Up to this many cities, annealing from scratch costs about as much as one chain of kicks.
const ANNEALABLE: usize = 64;

pub(super) fn solve(problem: &Problem, schedule: Option<Schedule>, driver: &Driver) -> Solution {
    // Running inside the pool saves handing each round over to it.
    rayon::scope(|_| {
        let mut network = Network::new(problem);
        let rough = network.rough_tour();
        let (length, span) = (problem.length(&rough), problem.costs().span(problem.rules().open));
        if network.size() < 3 || span.is_some_and(|span| length <= span * (1.0 + 1e-10)) {
            return problem.proven(rough);
        }
        let history = vec![[driver.elapsed().as_secs_f64(), length]];
        let effort =
            Effort { chains: 0, total_steps: 0, acceptance: f64::NAN, stopped: Stopped::Time };
        let mut solution = Solution { tour: rough, length, lower_bound: None, history, effort };
        match prepare(&mut network, driver) {
            Some(prepared) => Run { problem, network: &network, schedule, driver }.search(
                &prepared,
                span,
                &mut solution,
            ),
            None => solution.effort.stopped = driver.stopped().unwrap_or(Stopped::Time),
        }
        solution
    })
}

/// What stays the same through the search.
struct Run<'a> {
    problem: &'a Problem,
    network: &'a Network<'a>,
    schedule: Option<Schedule>,
    driver: &'a Driver,
}

impl Run<'_> {
    /// Runs one chain after another, each until it goes stale, and merges their best tours.
    fn search(&self, prepared: &Prepared, span: Option<f64>, solution: &mut Solution) {
        let bound = prepared.bound.map(|bound| self.network.lower_bound(bound));
        solution.lower_bound = bound.map(|bound| span.map_or(bound, |span| span.max(bound)));
        let (mut champion, mut pool, mut accepted) = (None, None, 0);
        let stopped = loop {
            let number = solution.effort.chains;
            let mut generator = stream(self.driver.plan().seed, number as u64);
            if number == 1 {
                pool = prepared.pool(self.network, self.driver);
            }
            // Every other chain tries other candidates.
            let drawn = pool.as_ref().filter(|_| number % 2 == 1);
            let drawn = drawn.map(|pool| Candidates::drawn(pool, &mut generator));
            let candidates = drawn.as_ref().unwrap_or(&prepared.candidates);
            if drawn.is_some() && self.network.is_directed() && self.problem.size() <= ANNEALABLE {
                self.anneal(generator.next_u64(), solution);
            }
            let Some(mut chain) = Chain::start(self.network, candidates, generator, self.driver)
            else {
                break self.driver.stopped().unwrap_or(Stopped::Time);
            };
            let best = champion.get_or_insert_with(|| chain.best().clone());
            let stopped = self.follow(&mut chain, best, solution);
            solution.effort.chains += 1;
            solution.effort.total_steps += chain.kicks;
            accepted += chain.accepted;
            if let Some(stopped) = stopped {
                break stopped;
            }
        };
        if let Some(champion) = champion {
            let tour = self.network.cities_of(champion.order());
            let length = self.problem.length(&tour);
            if length <= solution.length {
                (solution.tour, solution.length) = (tour, length);
            }
        }
        if stopped == Stopped::Optimal {
            solution.lower_bound = Some(solution.length);
        }
        solution.effort.acceptance = accepted as f64 / solution.effort.total_steps as f64;
        solution.effort.stopped = stopped;
    }

    /// Annealing needs no candidates, so it finds what they hide where asymmetric costs tie.
    fn anneal(&self, seed: u64, solution: &mut Solution) {
        let plan = self.driver.plan();
        let driver = Driver::start(&Plan {
            seed,
            chains: Some(2),
            steps: Some(100 * self.problem.size().pow(2) as u64),
            time: plan.time.map(|time| time.saturating_sub(self.driver.elapsed())),
            interrupt: plan.interrupt.clone(),
            ..Plan::default()
        });
        let kernel = TwoOpt::new(self.problem, 1.0);
        if let Ok(found) = self.problem.anneal(&kernel, Settings::default(), &driver)
            && found.length < solution.length
        {
            (solution.tour, solution.length) = (found.tour, found.length);
            self.record(found.length, &mut solution.history);
        }
    }

    /// Advances a chain until it goes stale, or there is a reason to end the search.
    fn follow(
        &self,
        chain: &mut Chain,
        champion: &mut Tour,
        solution: &mut Solution,
    ) -> Option<Stopped> {
        loop {
            let (kicks, budget) = (solution.effort.total_steps + chain.kicks, self.budget());
            chain.merge_into(champion);
            self.record(self.network.length(champion.length()), &mut solution.history);
            let stopped = self.verdict(champion, solution, kicks);
            if stopped.is_some() || chain.is_stale() {
                return stopped;
            }
            self.driver.report("searching", budget.map(|budget| kicks as f64 / budget as f64));
            let temperature =
                self.schedule.map_or(0.0, |schedule| schedule.temperature(kicks, 0.0));
            chain.advance(budget.unwrap_or(u64::MAX) - kicks, temperature * self.network.scale);
        }
    }

    /// How many kicks to make, unless the clock alone decides.
    fn budget(&self) -> Option<u64> {
        let (plan, size) = (self.driver.plan(), self.problem.size() as u64);
        let default = (15 * size).min(2_000 + 2 * size).min(40_000);
        plan.steps.or(plan.time.is_none().then_some(default))
    }

    fn record(&self, length: f64, history: &mut Vec<[f64; 2]>) {
        if history.last().is_none_or(|last| length < last[1]) {
            history.push([self.driver.elapsed().as_secs_f64(), length]);
        }
    }

    /// Why the search should end now, if it should.
    fn verdict(&self, best: &Tour, solution: &Solution, kicks: u64) -> Option<Stopped> {
        let length = self.network.length(best.length());
        // The network's lengths are rounded, so a near thing is measured again.
        let reaches = |target: f64| {
            solution.length <= target
                || (length <= target + 1e-9 * target.abs()
                    && self.problem.length(&self.network.cities_of(best.order())) <= target)
        };
        let bound = solution.lower_bound;
        if bound.is_some_and(|bound| reaches(bound + self.network.tolerance(bound))) {
            Some(Stopped::Optimal)
        } else if self.driver.plan().goal.is_some_and(reaches) {
            Some(Stopped::Goal)
        } else {
            let is_done = self.budget().is_some_and(|budget| kicks >= budget);
            self.driver.stopped().or(is_done.then_some(Stopped::Steps))
        }
    }
}
