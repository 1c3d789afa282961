//! Choosing a method, and what comes back.

use mh_core::rand::seq::SliceRandom;
use mh_core::{
    Annealing, Audit, Driver, Effort, Generator, Kernel, MAX_AUDIT_STATES, Plan, Schedule, Stopped,
};

use super::{Error, Problem, Swap, TwoOpt, large_step};

/// Up to this many cities, trying every order is quicker than any search.
const FEW: usize = 7;

/// A way of moving from tour to tour.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// A kick, a Lin–Kernighan descent, and then the accept rule, from the best of a population
    /// of tours. By far the best optimiser.
    #[default]
    LargeStep,
    /// Annealing with [`Swap`].
    Swap,
    /// Annealing with [`TwoOpt`].
    TwoOpt,
}

/// A method and its temperatures. Whatever is `None` is read off the problem.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Settings {
    /// The moves to make.
    pub method: Method,
    /// The first temperature, in units of cost.
    pub temperature: Option<f64>,
    /// The factor by which the temperature falls at each step.
    pub cooling: Option<f64>,
}

/// The best tour that a run saw.
#[derive(Clone, Debug)]
pub struct Solution {
    /// Every city once, in order.
    pub tour: Vec<usize>,
    /// Its total cost; infinite if it takes a forbidden leg.
    pub length: f64,
    /// No tour is shorter than this. It equals `length` when that is proven the least.
    pub lower_bound: Option<f64>,
    /// The seconds at which the best length fell, and its new value.
    pub history: Vec<[f64; 2]>,
    /// The work done.
    pub effort: Effort,
}

impl Problem {
    /// Finds a short tour, and a lower bound, by the large-step chain.
    pub fn solve(&self, plan: &Plan) -> Solution {
        self.large_step(None, &Driver::start(plan))
    }

    /// Finds a short tour by the given method.
    ///
    /// # Errors
    /// If the temperature or the cooling factor is out of range.
    pub fn solve_with(&self, settings: Settings, plan: &Plan) -> Result<Solution, Error> {
        let driver = Driver::start(plan);
        match settings.method {
            Method::Swap => self.anneal(&Swap::new(self, 1.0), settings, &driver),
            Method::TwoOpt => self.anneal(&TwoOpt::new(self, 1.0), settings, &driver),
            Method::LargeStep if settings == Settings::default() => {
                Ok(self.large_step(None, &driver))
            }
            Method::LargeStep => {
                let first = settings.temperature.unwrap_or_else(|| self.spacing() / 10.0);
                let schedule = Schedule::geometric(first, settings.cooling.unwrap_or(1.0))?;
                Ok(self.large_step(Some(schedule), &driver))
            }
        }
    }

    /// Derives the exact transition matrix of an annealer held at its first temperature, and
    /// checks that it samples tours in proportion to `exp(-length / temperature)`.
    ///
    /// # Errors
    /// If there are too many tours, the temperature isn't positive, or the method is no sampler.
    pub fn audit(&self, settings: Settings, plan: &Plan) -> Result<Audit<Vec<usize>>, Error> {
        let pinned =
            self.rules().start.iter().chain(&self.rules().end).filter(|_| self.rules().open);
        let free = self.size().saturating_sub(pinned.count());
        if (1..=free).fold(1, usize::saturating_mul) > MAX_AUDIT_STATES {
            return Err(mh_core::Error::TooManyStates.into());
        }
        let value = settings.temperature.unwrap_or_else(|| self.spacing());
        if !(value > 0.0 && value.is_finite()) {
            let range = "finite, and above zero";
            return Err(mh_core::Error::OutOfRange { name: "temperature", value, range }.into());
        }
        Ok(match settings.method {
            Method::Swap => {
                Driver::start(plan).audit(&Swap::new(self, value), self.every_tour())?
            }
            Method::TwoOpt => {
                Driver::start(plan).audit(&TwoOpt::new(self, value), self.every_tour())?
            }
            Method::LargeStep => return Err(Error::NotASampler),
        })
    }

    fn large_step(&self, schedule: Option<Schedule>, driver: &Driver) -> Solution {
        let first_tour = || self.conform((0..self.size()).collect());
        let mut solution = if self.is_decided() {
            self.proven(first_tour())
        } else if self.size() <= FEW {
            let ranked = self.every_tour().map(|tour| (self.rank(&tour), tour));
            let best = ranked.reduce(|best, next| if next.0 < best.0 { next } else { best });
            self.proven(best.map_or_else(first_tour, |best| best.1))
        } else {
            large_step::solve(self, schedule, driver)
        };
        self.normalise(&mut solution.tour);
        // Summing from another city can change the last digit, which a proven bound must follow.
        let is_proven = solution.lower_bound == Some(solution.length);
        solution.length = self.length(&solution.tour);
        if is_proven {
            solution.lower_bound = Some(solution.length);
        }
        solution
    }

    /// How many forbidden legs a tour takes, and then what its other legs cost.
    fn rank(&self, tour: &[usize]) -> (usize, f64) {
        let costs = self.legs(tour).map(|[from, to]| self.costs().leg(from, to));
        costs.fold((0, 0.0), |(forbidden, sum), cost| match cost {
            f64::INFINITY => (forbidden + 1, sum),
            _ => (forbidden, sum + cost),
        })
    }

    /// The solution for a tour that is known to be the best without any search.
    pub(super) fn proven(&self, tour: Vec<usize>) -> Solution {
        let length = self.length(&tour);
        let effort =
            Effort { chains: 0, total_steps: 0, acceptance: f64::NAN, stopped: Stopped::Optimal };
        Solution { tour, length, lower_bound: Some(length), history: Vec::new(), effort }
    }

    fn anneal(
        &self,
        kernel: &(impl Kernel<State = Vec<usize>> + Sync),
        settings: Settings,
        driver: &Driver,
    ) -> Result<Solution, Error> {
        let spacing = self.spacing();
        let hot = settings.temperature.unwrap_or(spacing);
        let schedule = match settings.cooling {
            Some(cooling) => Schedule::geometric(hot, cooling)?,
            None => Schedule::between(hot, spacing / 30.0)?,
        };
        let size = self.size() as u64;
        let steps = (400 * size * size).min(20_000_000);
        let goal = driver.plan().goal.map(|goal| -goal);
        let shuffled = |generator: &mut Generator| {
            let mut order: Vec<usize> = (0..self.size()).collect();
            order.shuffle(generator);
            self.conform(order)
        };
        let annealed =
            driver.anneal(kernel, shuffled, Annealing { schedule, chains: 4, steps, goal })?;
        let mut tour = annealed.best.state;
        self.normalise(&mut tour);
        let history =
            annealed.history.iter().map(|&(seconds, weight)| [seconds, -weight]).collect();
        Ok(Solution {
            length: self.length(&tour),
            tour,
            lower_bound: None,
            history,
            effort: annealed.effort,
        })
    }

    /// What it typically costs to go to the wrong near neighbour, which sets the temperatures.
    fn spacing(&self) -> f64 {
        let size = self.size();
        let samples = (4_000_000 / size).clamp(1, 64);
        let spread = |from: usize| {
            let legs = (0..size).filter(|&to| to != from).map(|to| self.costs().leg(from, to));
            let mut costs: Vec<f64> = legs.filter(|cost| cost.is_finite()).collect();
            let least = costs.iter().copied().reduce(f64::min)?;
            costs.retain(|&cost| cost > least);
            let rank = costs.len().checked_sub(1)?.min(3);
            Some(*costs.select_nth_unstable_by(rank, f64::total_cmp).1 - least)
        };
        let mut spreads: Vec<f64> =
            (0..size).step_by(size.div_ceil(samples)).filter_map(spread).collect();
        spreads.sort_unstable_by(f64::total_cmp);
        spreads.get(spreads.len() / 2).copied().unwrap_or(1.0)
    }

    /// Every order of the cities that keeps the rules.
    fn every_tour(&self) -> impl Iterator<Item = Vec<usize>> {
        let (start, end) = (self.rules().start.filter(|_| self.rules().open), self.rules().end);
        let end = end.filter(|_| end != start);
        let free: Vec<usize> =
            (0..self.size()).filter(|&c| ![start, end].contains(&Some(c))).collect();
        let tour = move |mut code: usize| {
            let mut order = free.clone();
            for last in 1..order.len() {
                order.swap(last, code % (last + 1));
                code /= last + 1;
            }
            (code == 0).then(|| start.into_iter().chain(order).chain(end).collect::<Vec<_>>())
        };
        (0..).map_while(tour).filter(|tour| self.allows(tour))
    }
}
