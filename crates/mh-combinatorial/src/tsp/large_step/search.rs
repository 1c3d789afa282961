//! How the budget is spent: in epochs, each of which builds a population, crosses it, and then
//! kicks the best tour so far.

use std::convert::Infallible;

use mh_core::parallel;
use mh_core::rand::Rng;
use mh_core::{Budget, Driver, Effort, Generator, Schedule, Solution, Stopped, stream};

use super::candidates::Candidates;
use super::chain::{Chain, Kicks};
use super::network::Network;
use super::optimiser::fresh_tour;
use super::population::{Population, generations, harvest};
use super::prepare::{Prepared, prepare};
use super::tour::Tour;
use super::units::MOST_NODES_HELD;
use crate::tsp::problem::Problem;
use crate::tsp::route::Route;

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
/// A kick is one step, and takes about as long as building a tour of this many nodes.
const BUILT_PER_STEP: f64 = 50.0;
/// Building a tour takes about as long as crossing it this many times.
const CROSSINGS_PER_TOUR: f64 = 30.0;
/// However small a tour is, handling it costs as much as this many nodes.
const OVERHEAD: usize = 50;

pub(crate) fn solve(
    problem: &Problem,
    schedule: Option<Schedule>,
    driver: &Driver,
) -> Solution<Route> {
    parallel::in_pool(|| {
        let mut network = Network::new(problem);
        let tour = network.rough_tour();
        let (length, span) = (problem.length(&tour), problem.costs().span(problem.rules().open));
        if network.size() < 3 || span.is_some_and(|span| length <= span * (1.0 + 1e-10)) {
            return problem.proven(tour);
        }
        let history = vec![(driver.elapsed().as_secs_f64(), length)];
        let rough = Route { tour, length, lower_bound: None };
        let mut solution = Solution::new(rough, history, Effort::none(Stopped::Time));
        let Some(prepared) = prepare(&mut network, driver) else {
            solution.effort.stopped = driver.stopped().unwrap_or(Stopped::Time);
            return solution;
        };
        let bound = prepared.bound.map(|bound| network.lower_bound(bound));
        solution.best.lower_bound = bound.map(|bound| span.map_or(bound, |span| span.max(bound)));
        Search::new(problem, &network, schedule, driver, solution).run(&prepared)
    })
}

/// A search under way. Its methods give `Err` when it must end, for whatever reason.
struct Search<'a> {
    problem: &'a Problem,
    network: &'a Network<'a>,
    schedule: Option<Schedule>,
    driver: &'a Driver,
    budget: Budget<'a>,
    generator: Generator,
    kicks: Kicks,
    best: Option<Tour>,
    solution: Solution<Route>,
}

impl<'a> Search<'a> {
    /// A search that has to beat `solution`, and may stop at its bound.
    fn new(
        problem: &'a Problem,
        network: &'a Network,
        schedule: Option<Schedule>,
        driver: &'a Driver,
        solution: Solution<Route>,
    ) -> Self {
        // The default gives small problems a large population, and the largest a few seconds' kicks.
        let nodes = network.size() as u64;
        let default_steps = (15 * nodes).min(2_000 + 3 * nodes).min(50_000 + nodes / 16);
        let budget = Budget::new(driver, default_steps);
        let (generator, kicks) = (stream(driver.plan().seed, 0), Kicks::default());
        Self { problem, network, schedule, driver, budget, generator, kicks, best: None, solution }
    }

    fn run(mut self, prepared: &Prepared) -> Solution<Route> {
        let Err(stopped) = self.epochs(prepared);
        let Solution { best: route, effort, .. } = &mut self.solution;
        if let Some(best) = self.best {
            let tour = self.network.cities_of(best.order());
            let length = self.problem.length(&tour);
            if length <= route.length {
                (route.tour, route.length) = (tour, length);
            }
        }
        if stopped == Stopped::Optimal {
            route.lower_bound = Some(route.length);
        }
        effort.total_steps = self.budget.steps_taken();
        effort.acceptance = self.kicks.accepted as f64 / self.kicks.made as f64;
        effort.stopped = stopped;
        self.solution
    }

    /// Counts the handling of some tours, at `nodes_per_step`.
    fn spend_on(&mut self, tours: usize, nodes_per_step: f64) {
        self.budget.spend((tours * (self.network.size() + OVERHEAD)) as f64 / nodes_per_step);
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
            self.spend_on(batch.len(), BUILT_PER_STEP);
            self.solution.effort.chains += batch.len();
            let built = parallel::map(batch, |index| {
                let generator = &mut stream(seed, index as u64);
                fresh_tour(self.network, sets[index % sets.len()], generator, self.driver)
            });
            tours.extend(built.into_iter().flatten());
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
            self.spend_on(population.tours.len(), BUILT_PER_STEP * CROSSINGS_PER_TOUR);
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
            self.budget.spend(round.made as f64);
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
        if history.last().is_none_or(|last| length < last.1) {
            history.push((self.driver.elapsed().as_secs_f64(), length));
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
