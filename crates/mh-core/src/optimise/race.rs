//! Independent searches, side by side, and the best that they find.

use std::sync::atomic::{AtomicU64, Ordering};

use super::optimum::{Found, NoOptimum, Optimum};
use crate::parallel;
use crate::run::{Budget, Driver, Effort, Plan, Solution, Stopped};
use crate::streams::{Generator, stream};
use crate::target::TargetError;

/// Unless the clock alone decides the work, there are this many searches on any number of threads.
const CHAINS: usize = 2;
/// Progress is reported once in this many looks at the clock.
const LOOKS_PER_REPORT: u64 = 64;

/// Runs `search` once for each chain, and gives the best point that any was offered.
///
/// Each has the plan's steps, or else its time, or else `default_steps`.
///
/// # Errors
/// If that point is no answer, or the function failed.
pub fn race(
    driver: &Driver,
    default_steps: u64,
    search: &(dyn Fn(&mut Searcher<'_>) + Sync),
) -> Result<Solution<Optimum>, NoOptimum> {
    let (plan, threads) = (driver.plan(), rayon::current_num_threads());
    let is_timed = Budget::new(driver, default_steps).is_timed();
    let chains = plan.chains_or(if is_timed { threads } else { CHAINS });
    let first_arrival = AtomicU64::new(u64::MAX);
    let run = |number: usize| {
        // Chains that must take turns on a thread share out the time.
        let turn =
            plan.time.filter(|_| is_timed).map(|time| time / chains.div_ceil(threads) as u32);
        let left = plan.time.map(|time| time.saturating_sub(driver.elapsed()));
        let own =
            turn.min(left).map(|time| Driver::start(&Plan { time: Some(time), ..plan.clone() }));
        let own = own.as_ref().unwrap_or(driver);
        let mut searcher = Searcher {
            number,
            generator: stream(plan.seed, number as u64),
            clock: driver,
            driver: own,
            budget: Budget::new(own, default_steps),
            first_arrival: &first_arrival,
            looks: 0,
            log: Log::new(),
        };
        if number == 0 || driver.stopped().is_none() {
            search(&mut searcher);
        }
        Log { stopped: own.stopped(), ..searcher.log }
    };
    conclude(parallel::map(0..chains, run), is_timed)
}

/// One search's share of a [`race`]: its random numbers, its budget and its best point.
pub struct Searcher<'a> {
    /// Which chain it is, from 0.
    pub number: usize,
    /// Its own random numbers.
    pub generator: Generator,
    clock: &'a Driver,
    driver: &'a Driver,
    budget: Budget<'a>,
    /// The fewest steps in which any search has reached the goal.
    first_arrival: &'a AtomicU64,
    looks: u64,
    log: Log,
}

struct Log {
    best: Found,
    history: Vec<(f64, f64)>,
    steps: u64,
    /// How many of the steps were accepted, if they are moves.
    accepted: Option<u64>,
    /// The steps that it took to reach the goal.
    arrival: Option<u64>,
    failure: Option<TargetError>,
    stopped: Option<Stopped>,
}

impl Log {
    fn new() -> Self {
        let (history, steps, accepted, arrival, failure, stopped) = Default::default();
        Self { best: Found::NOTHING, history, steps, accepted, arrival, failure, stopped }
    }
}

impl Searcher<'_> {
    /// The best point that it has been offered.
    pub fn best(&self) -> &Found {
        &self.log.best
    }

    /// The value that ends the race.
    pub fn goal(&self) -> f64 {
        self.driver.plan().goal.unwrap_or(f64::NEG_INFINITY)
    }

    /// Keeps a point if it is the best so far. Its numbers must have been computed from scratch.
    #[inline]
    pub fn offer(&mut self, violation: f64, value: f64, point: impl FnOnce() -> Vec<f64>) {
        if self.log.arrival.is_none() && self.log.best.improve(violation, value, point) {
            self.note_best();
        }
    }

    /// Puts a point that is as good as the best, but plainer, in its place.
    pub fn prefer(&mut self, found: Found) {
        if self.log.arrival.is_none() && found.rank() == self.log.best.rank() {
            self.log.best = found;
        }
    }

    /// Counts steps that were taken.
    pub fn spend(&mut self, steps: u64) {
        self.log.steps += steps;
        self.budget.spend(steps as f64);
    }

    /// Counts those of them that were accepted.
    pub fn count_accepted(&mut self, moves: u64) {
        *self.log.accepted.get_or_insert(0) += moves;
    }

    /// The steps taken so far.
    pub fn steps(&self) -> u64 {
        self.log.steps
    }

    /// The share of its budget that has gone.
    pub fn spent(&self) -> f64 {
        self.budget.spent()
    }

    /// Whether a `share` of its steps or of its time has gone, which may be more than 1, or the
    /// race is over.
    pub fn is_past(&mut self, share: f64) -> bool {
        self.looks += 1;
        if self.number == 0 && self.looks.is_multiple_of(LOOKS_PER_REPORT) {
            self.clock.report("searching", Some(self.spent().min(1.0)));
        }
        let limit = self.driver.plan().time_limit();
        // It goes on while it could still arrive in fewer steps, so the winner isn't the clock's.
        self.log.steps >= self.first_arrival.load(Ordering::Relaxed)
            || self.driver.plan().interrupt.load(Ordering::Relaxed)
            || limit.is_some_and(|limit| {
                self.driver.elapsed().as_secs_f64() >= share * limit.as_secs_f64()
            })
            || (!self.budget.is_timed() && self.spent() >= share)
    }

    /// Ends the race with an error of the function's.
    pub fn fail(&mut self, error: TargetError) {
        self.log.failure.get_or_insert(error);
        self.first_arrival.store(0, Ordering::Relaxed);
    }

    fn note_best(&mut self) {
        if !self.log.best.is_answer() {
            return;
        }
        self.log.history.push((self.clock.elapsed().as_secs_f64(), self.log.best.value));
        if self.log.best.value <= self.goal() {
            self.first_arrival.fetch_min(self.log.steps, Ordering::Relaxed);
            self.log.arrival = Some(self.log.steps);
        }
    }
}

fn conclude(mut logs: Vec<Log>, is_timed: bool) -> Result<Solution<Optimum>, NoOptimum> {
    if let Some(error) = logs.iter_mut().find_map(|log| log.failure.take()) {
        return Err(error.into());
    }
    let rank = |log: &Log| (log.arrival.unwrap_or(u64::MAX), log.best.rank());
    let winner = (0..logs.len()).fold(0, |winner, chain| {
        if rank(&logs[chain]) < rank(&logs[winner]) { chain } else { winner }
    });
    let used_up = if is_timed { Stopped::Time } else { Stopped::Steps };
    let stopped = (logs[winner].arrival.map(|_| Stopped::Goal))
        .or(logs.iter().find_map(|log| log.stopped.filter(|&why| why == Stopped::Interrupted)))
        .or(logs.iter().find_map(|log| log.stopped))
        .unwrap_or(used_up);
    let total_steps = logs.iter().map(|log| log.steps).sum();
    let accepted = logs.iter().filter_map(|log| log.accepted).reduce(u64::saturating_add);
    let acceptance = accepted.map_or(f64::NAN, |moves| moves as f64 / total_steps as f64);
    let effort = Effort { chains: logs.len(), total_steps, acceptance, stopped };

    let mut history: Vec<_> = logs.iter().flat_map(|log| &log.history).copied().collect();
    let best = logs.swap_remove(winner).best;
    if best.point.is_empty() || (stopped == Stopped::Interrupted && !best.is_answer()) {
        return Err(NoOptimum::Stopped(stopped));
    }
    history.sort_by(|a, b| a.0.total_cmp(&b.0));
    history.retain(|&(_, value)| value >= best.value);
    history.dedup_by(|later, kept| later.1 >= kept.1);
    Ok(Solution::new(best.verdict(false)?, history, effort))
}
