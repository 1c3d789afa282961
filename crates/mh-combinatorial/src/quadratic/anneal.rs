//! The default optimiser: ever longer anneals of many chains, merged into one best solution.

use std::time::Duration;

use mh_core::{Driver, Effort, Plan, Stopped, stream};
use rayon::prelude::*;

use super::replicas::{LANES, Layout, Real, Replicas};
use super::{Quadratic, Solution};

/// How many times longer each anneal is than the one before. Short ones reach an easy goal soon,
/// and leave an answer to give if the run is interrupted.
const GROWTH: u64 = 6;
/// The sweeps of the first anneal.
const FIRST_SWEEPS: u64 = 24;
/// Sweeps at zero temperature that end each anneal.
const QUENCH: u64 = 3;
/// Chains are merged when variables have up to this many neighbours on average. With more, the
/// regions in which two chains differ all join up.
const SPARSE: usize = 12;

/// The ends of a geometric schedule.
#[derive(Clone, Copy)]
pub(super) struct Temperatures {
    pub(super) hot: f64,
    pub(super) cold: f64,
}

impl Temperatures {
    /// Starts where the stiffest bits of a local optimum begin to freeze, and ends where even the
    /// loosest have.
    pub(super) fn from_costs(mut costs: Vec<f64>) -> Self {
        let largest = costs.iter().copied().fold(0.0, f64::max);
        // What rounding leaves of a tie is no cost.
        costs.retain(|&cost| cost > 1e-12 * largest);
        costs.sort_unstable_by(f64::total_cmp);
        let quantile =
            |level: f64| costs.get((level * costs.len() as f64) as usize).copied().unwrap_or(1.0);
        let hot = quantile(0.9) * 0.18;
        Self { hot, cold: (quantile(0.05) * 0.11).min(hot / 3.0) }
    }

    fn at(self, progress: f64) -> f64 {
        self.hot * (self.cold / self.hot).powf(progress)
    }
}

/// How long one anneal lasts.
#[derive(Clone, Copy)]
enum Length {
    Sweeps(u64),
    /// Until this long after the driver's start.
    Until(Duration),
}

impl Quadratic {
    /// Anneals many chains in vector lanes, at temperatures read off the instance.
    ///
    /// With the plan's `time` alone it uses all of that time, and every thread. Otherwise the work
    /// is fixed, by `steps` or else by the size of the instance.
    pub fn optimise(&self, plan: &Plan) -> Solution {
        let driver = Driver::start(plan);
        // Single precision is twice as fast, and loses nothing while all sums are small integers.
        let exact_in_single = (0..self.size()).into_par_iter().all(|variable| {
            let numbers =
                || self.links(variable).map(|(_, coupling)| coupling).chain([self.bias[variable]]);
            numbers().all(|number| f64::from(number as i32) == number)
                && numbers().map(f64::abs).sum::<f64>() < 16e6
        });
        if exact_in_single { self.search::<f32>(&driver) } else { self.search::<f64>(&driver) }
    }

    fn search<R: Real>(&self, driver: &Driver) -> Solution {
        let plan = driver.plan();
        let (layout, temperatures) =
            rayon::join(|| Layout::<R>::new(self), || self.temperatures(plan.seed));
        let timed = plan.time.filter(|_| plan.steps.is_none());
        // A run that can reach a goal must give the same answer on any number of threads.
        let blocks =
            if timed.is_some() && plan.goal.is_none() { rayon::current_num_threads() } else { 2 };
        let chains = plan.chains_or(blocks * LANES);
        let mut workers: Vec<Worker<R>> = (0..chains.div_ceil(LANES))
            .into_par_iter()
            .map(|block| Worker {
                replicas: Replicas::new(&layout, stream(plan.seed, block as u64)),
                chains: LANES.min(chains - block * LANES),
                sweeps: 0,
                flips: 0.0,
            })
            .collect();

        let mut best = (0.0, vec![false; self.size()]);
        let mut history = Vec::new();
        let mut budget = Budget::new(self, plan, timed);
        let stopped = loop {
            let began = driver.elapsed();
            let (length, last) = budget.next(began);
            let found: Vec<_> = (workers.par_iter_mut())
                .map(|worker| {
                    worker.anneal(self, temperatures, length, driver);
                    let annealed = driver.elapsed();
                    (self.best_of(worker.states(), driver), annealed)
                })
                .collect();
            let annealed = found.iter().map(|(_, annealed)| *annealed).max().unwrap_or(began);
            let before = best.0;
            best = self
                .best_of(found.into_iter().map(|(state, _)| state).chain([best]).collect(), driver);
            budget.note(annealed - began, driver.elapsed() - annealed);
            if history.is_empty() || best.0 > before {
                history.push((driver.elapsed().as_secs_f64(), best.0));
            }
            let goal = plan
                .goal
                .is_some_and(|goal| best.0 >= self.oriented(goal))
                .then_some(Stopped::Goal);
            let optimal = self.satisfies_every_term(&best.1).then_some(Stopped::Optimal);
            let done = last.then_some(if timed.is_some() { Stopped::Time } else { Stopped::Steps });
            if let Some(stopped) = optimal.or(goal).or(driver.stopped()).or(done) {
                break stopped;
            }
        };

        let sweeps = |chains: fn(&Worker<R>) -> usize| {
            workers.iter().map(|w| w.sweeps * chains(w) as u64).sum::<u64>()
        };
        let flips: f64 = workers.iter().map(|worker| worker.flips).sum();
        let acceptance = flips / (sweeps(|_| LANES) as f64 * self.size() as f64);
        let total_steps = sweeps(|worker| worker.chains) * self.size() as u64;
        self.solution(best.1, history, Effort { chains, total_steps, acceptance, stopped })
    }

    /// The best of some scored states, improved with parts of the others where that pays.
    fn best_of(&self, mut states: Vec<(f64, Vec<bool>)>, driver: &Driver) -> (f64, Vec<bool>) {
        states.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (_, mut bits) = states.remove(0);
        if self.link_count() <= SPARSE * self.size() {
            let in_time = states
                .iter()
                .enumerate()
                .take_while(|(rank, _)| *rank == 0 || driver.stopped().is_none());
            in_time.for_each(|(_, (_, other))| self.merge(&mut bits, other));
        }
        (self.score(&bits), bits)
    }

    /// Takes a `history` of scores.
    pub(super) fn solution(
        &self,
        bits: Vec<bool>,
        history: Vec<(f64, f64)>,
        effort: Effort,
    ) -> Solution {
        let history =
            history.into_iter().map(|(seconds, score)| (seconds, self.oriented(score))).collect();
        Solution {
            value: self.value(&bits),
            optimal: self.satisfies_every_term(&bits),
            bits,
            history,
            effort,
        }
    }
}

/// Deals out the run's time or sweeps among anneals.
struct Budget {
    time: Option<Duration>,
    sweeps_left: u64,
    next_sweeps: u64,
    /// How long the last anneal took, and the merging after it.
    annealing: Duration,
    merging: Duration,
}

impl Budget {
    fn new(problem: &Quadratic, plan: &Plan, time: Option<Duration>) -> Self {
        let size = problem.size() as u64;
        // About a third of a second's work, but no more than a small instance can use.
        let affordable = 400_000_000 / (8 * size + problem.link_count() as u64);
        let default = affordable.min(50 * size + 500).max(200);
        let sweeps_left = plan.steps.map_or(default, |steps| steps.div_ceil(size).max(1));
        Self {
            time,
            sweeps_left,
            next_sweeps: FIRST_SWEEPS,
            annealing: Duration::ZERO,
            merging: Duration::ZERO,
        }
    }

    /// The next anneal, and whether it is the last. That one takes all that is left.
    fn next(&mut self, now: Duration) -> (Length, bool) {
        let sweeps = self.next_sweeps;
        self.next_sweeps = sweeps.saturating_mul(GROWTH);
        let room_for_more = GROWTH + 1;
        let Some(time) = self.time else {
            let last = self.sweeps_left / room_for_more < sweeps;
            let sweeps = if last { self.sweeps_left } else { sweeps };
            self.sweeps_left -= sweeps;
            return (Length::Sweeps(sweeps), last);
        };
        let end = time.saturating_sub(self.merging.mul_f64(1.25));
        let last = now + self.annealing * (GROWTH * room_for_more) as u32 > end;
        (if last { Length::Until(end) } else { Length::Sweeps(sweeps) }, last)
    }

    fn note(&mut self, annealing: Duration, merging: Duration) {
        (self.annealing, self.merging) = (annealing, merging);
    }
}

struct Worker<'a, R> {
    replicas: Replicas<'a, R>,
    /// How many of its lanes count.
    chains: usize,
    sweeps: u64,
    flips: f64,
}

impl<R: Real> Worker<'_, R> {
    fn anneal(
        &mut self,
        problem: &Quadratic,
        temperatures: Temperatures,
        length: Length,
        driver: &Driver,
    ) {
        let sweeps_per_look = 1 + 20_000 / (problem.size() + problem.link_count()) as u64;
        let (began, mut now) = (driver.elapsed(), driver.elapsed());
        let mut quench = QUENCH;
        for sweep in 0.. {
            if sweep % sweeps_per_look == 0 {
                now = driver.elapsed();
                if driver.stopped().is_some() {
                    quench = 1;
                    break;
                }
            }
            let progress = match length {
                Length::Sweeps(sweeps) => {
                    quench = QUENCH.min(sweeps);
                    (sweep + quench) as f64 / sweeps as f64
                }
                Length::Until(end) => {
                    let spent = (now - began).mul_f64(1.0 + QUENCH as f64 / (sweep + 1) as f64);
                    spent.div_duration_f64(end.saturating_sub(began))
                }
            };
            if progress.is_nan() || progress >= 1.0 {
                break;
            }
            if sweep % (16 * sweeps_per_look) == 0 {
                driver.report("annealing", None);
            }
            self.sweep(temperatures.at(progress));
        }
        (0..quench).for_each(|_| self.sweep(0.0));
    }

    fn sweep(&mut self, temperature: f64) {
        self.flips += self.replicas.sweep(temperature);
        self.sweeps += 1;
    }

    fn states(&self) -> Vec<(f64, Vec<bool>)> {
        let mut states = self.replicas.states();
        states.truncate(self.chains);
        states
    }
}
