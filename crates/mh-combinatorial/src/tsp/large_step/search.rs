//! How the budget is spent: in epochs, each of which builds a population, crosses it, and then
//! kicks the best tour so far.

use std::convert::Infallible;

use mh_core::rand::Rng;
use mh_core::{Driver, Generator, Schedule, Stopped, stream};
use rayon::prelude::*;

use super::MOST_NODES_HELD;
use super::budget::{Budget, CROSSINGS_PER_TOUR};
use super::candidates::Candidates;
use super::chain::{Chain, Kicks};
use super::network::Network;
use super::optimiser::fresh_tour;
use super::population::{Population, generations, harvest};
use super::prepare::Prepared;
use super::tour::Tour;
use crate::tsp::{Problem, Solution};

/// The first population is small, so that a good tour comes early. Each is `GROWTH` times the last.
const FIRST_SIZE: usize = 32;
const GROWTH: usize = 4;
/// Past this size, another epoch with other candidates does more good than a larger one.
const LARGEST_SIZE: usize = 256;
/// Unless the budget would pay for this many populations, it all goes on one.
const LEAST_REPEATS: f64 = 8.0;
/// Of the budget that is left when an epoch begins, building and crossing may take this share.
const POPULATION_SHARE: f64 = 0.85;
/// A tour under construction takes about three times the memory of a finished one.
const MOST_NODES_BUILT: usize = MOST_NODES_HELD / 3;
/// How many sets of candidates are drawn for each epoch after the first.
const DRAWN_SETS: usize = 4;
/// A chain is stale after this many kicks without a gain.
const PATIENCE: u64 = 200;

/// A search under way. Its methods give `Err` when it must end, for whatever reason.
pub(super) struct Search<'a> {
    problem: &'a Problem,
    network: &'a Network<'a>,
    schedule: Option<Schedule>,
    driver: &'a Driver,
    budget: Budget<'a>,
    generator: Generator,
    kicks: Kicks,
    best: Option<Tour>,
    solution: Solution,
}

impl<'a> Search<'a> {
    /// A search that has to beat `solution`, and may stop at its bound.
    pub(super) fn new(
        problem: &'a Problem,
        network: &'a Network,
        schedule: Option<Schedule>,
        driver: &'a Driver,
        solution: Solution,
    ) -> Self {
        let budget = Budget::new(driver, network.size());
        let (generator, kicks) = (stream(driver.plan().seed, 0), Kicks::default());
        Self { problem, network, schedule, driver, budget, generator, kicks, best: None, solution }
    }

    pub(super) fn run(mut self, prepared: &Prepared) -> Solution {
        let Err(stopped) = self.epochs(prepared);
        let mut solution = self.solution;
        if let Some(best) = self.best {
            let tour = self.network.cities_of(best.order());
            let length = self.problem.length(&tour);
            if length <= solution.length {
                (solution.tour, solution.length) = (tour, length);
            }
        }
        if stopped == Stopped::Optimal {
            solution.lower_bound = Some(solution.length);
        }
        solution.effort.total_steps = self.budget.steps_taken();
        solution.effort.acceptance = self.kicks.accepted as f64 / self.kicks.made as f64;
        solution.effort.stopped = stopped;
        solution
    }

    fn epochs(&mut self, prepared: &Prepared) -> Result<Infallible, Stopped> {
        let mut size = FIRST_SIZE;
        self.epoch(size, &[&prepared.candidates])?;
        let pool = prepared.pool(self.network, self.driver);
        loop {
            let pools = pool.iter().cycle().take(DRAWN_SETS);
            let drawn =
                Vec::from_iter(pools.map(|pool| Candidates::drawn(pool, &mut self.generator)));
            // Half the tours keep to the best candidates.
            let mut sets = vec![&prepared.candidates; DRAWN_SETS];
            sets.extend(&drawn);
            size = LARGEST_SIZE.min(GROWTH * size);
            self.epoch(size, &sets)?;
        }
    }

    /// Tours and generations take the `sets` of candidates in turn, and the kicks take the last.
    fn epoch(&mut self, size: usize, sets: &[&Candidates]) -> Result<(), Stopped> {
        let began = self.budget.spent();
        let deadline = began + POPULATION_SHARE * (1.0 - began);
        let mut tours = self.build(size, sets, deadline)?;
        if tours.len() > 1 {
            tours = self.cross(tours, sets, deadline)?;
        }
        tours.extend(self.best.clone());
        let tour = harvest(self.network, sets[0], tours, &mut self.generator, self.driver);
        self.offer(&tour)?;
        self.kick(Chain::new(self.network, sets[sets.len() - 1], tour, self.driver), began)
    }

    /// Builds about `wanted` tours, and no more than can also be crossed before the share
    /// `deadline` of the budget is spent.
    fn build(
        &mut self,
        wanted: usize,
        sets: &[&Candidates],
        deadline: f64,
    ) -> Result<Vec<Tour>, Stopped> {
        let (began, nodes) = (self.budget.spent(), self.network.size());
        // Fixed work must not depend on the threads, so it goes by pairs.
        let threads = if self.budget.is_timed() { rayon::current_num_threads() } else { 2 };
        let at_once = threads.min(MOST_NODES_BUILT / nodes);
        let (mut tours, mut size) = (Vec::new(), at_once);
        while tours.len() < size {
            let (seed, batch) = (self.generator.next_u64(), tours.len()..size);
            self.budget.count_tours(batch.len());
            self.solution.effort.chains += batch.len();
            tours.par_extend(batch.into_par_iter().with_max_len(1).filter_map(|index| {
                let generator = &mut stream(seed, index as u64);
                fresh_tour(self.network, sets[index % sets.len()], generator, self.driver)
            }));
            self.offer_best(&tours)?;
            // The pace so far tells how many there is room for, and is soon measured again.
            let room = size as f64 * (deadline - began) / (self.budget.spent() - began);
            let fits = |size: &usize| population_cost(*size) <= room;
            let goal = if room < LEAST_REPEATS * population_cost(wanted) {
                (1..).take_while(fits).count()
            } else {
                wanted
            };
            let next = (8 * size).min(size + MOST_NODES_BUILT / nodes);
            size = goal.min(next).min(MOST_NODES_HELD / nodes) / at_once * at_once;
        }
        Ok(tours)
    }

    /// Cools a population, in a hurry if the share `deadline` of the budget draws near.
    fn cross(
        &mut self,
        tours: Vec<Tour>,
        sets: &[&Candidates],
        deadline: f64,
    ) -> Result<Vec<Tour>, Stopped> {
        let began = self.budget.spent();
        let mut population = Population::new(self.network, tours, self.driver);
        let generations = generations(population.tours.len());
        for (generation, candidates) in (0..generations).zip(sets.iter().cycle()) {
            let spent = (self.budget.spent() - began) / (deadline - began).max(0.0);
            let progress = spent.max(generation as f64 / generations as f64);
            if progress >= 1.0 {
                break;
            }
            population.breed(candidates, progress, &mut self.generator);
            self.budget.count_crossings(population.tours.len());
            self.offer_best(&population.tours)?;
        }
        Ok(population.tours)
    }

    /// Runs a chain until it is stale, or to the end if what is left of the budget is less than
    /// half of what has gone since the epoch `began`.
    fn kick(&mut self, mut chain: Chain, began: f64) -> Result<(), Stopped> {
        let (mut shortest, mut last_gain) = (chain.tour.length(), self.kicks.made);
        loop {
            let spent = self.budget.spent();
            if self.kicks.made - last_gain >= PATIENCE && 1.0 - spent > 0.5 * (spent - began) {
                return Ok(());
            }
            let scheduled = |schedule: Schedule| schedule.temperature(self.kicks.made, 0.0);
            let temperature = self.schedule.map_or(0.0, scheduled) * self.network.scale;
            let round = chain.advance(self.budget.steps_left(), temperature, &mut self.generator);
            self.budget.count_kicks(round.made);
            self.kicks.made += round.made;
            self.kicks.accepted += round.accepted;
            if chain.tour.length() < shortest {
                (shortest, last_gain) = (chain.tour.length(), self.kicks.made);
            }
            self.offer(&chain.tour)?;
        }
    }

    fn offer_best(&mut self, tours: &[Tour]) -> Result<(), Stopped> {
        match tours.iter().min_by_key(|tour| tour.length()) {
            Some(tour) => self.offer(tour),
            None => self.budget.check(),
        }
    }

    /// Keeps a tour if it is the best so far.
    fn offer(&mut self, tour: &Tour) -> Result<(), Stopped> {
        if self.best.as_ref().is_some_and(|best| best.length() <= tour.length()) {
            return self.budget.check();
        }
        self.best.get_or_insert_default().copy_from(tour);
        let (length, history) = (self.network.length(tour.length()), &mut self.solution.history);
        if history.last().is_none_or(|last| length < last[1]) {
            history.push([self.driver.elapsed().as_secs_f64(), length]);
        }
        // The network's lengths are rounded, so a near thing is measured again.
        let reaches = |target: f64| {
            self.solution.length <= target
                || (length <= target + 1e-9 * target.abs()
                    && self.problem.length(&self.network.cities_of(tour.order())) <= target)
        };
        let bound = self.solution.lower_bound;
        if bound.is_some_and(|bound| reaches(bound + self.network.tolerance(bound))) {
            Err(Stopped::Optimal)
        } else if self.driver.plan().goal.is_some_and(reaches) {
            Err(Stopped::Goal)
        } else {
            self.budget.check()
        }
    }
}

/// What it takes to build and cross a population, in units of building one tour.
fn population_cost(size: usize) -> f64 {
    size as f64 * (1.0 + generations(size) as f64 / CROSSINGS_PER_TOUR)
}
