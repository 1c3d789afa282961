//! Ever longer anneals of one chain, each of which sets the temperatures of the next.
//!
//! Constraints are soft, so the chain can cross from one feasible state to another. Their
//! multipliers are learnt as it goes, as in the discrete Lagrangian method of Shang and Wah (1998).

use mh_core::TargetError;
use mh_core::optimise::Searcher;

use super::chain::Chain;
use super::firmness::Firmness;
use super::prices::Prices;
use super::temperatures::Temperatures;

/// Each anneal is this many times longer than the one before.
const GROWTH: f64 = 3.0;
/// The windows of the first. Short anneals reach an easy goal soon.
const FIRST_WINDOWS: u64 = 100;
/// Moves adapt once in this many windows.
const WINDOWS_PER_ADAPTING: u64 = 8;
/// The share of the way that a multiplier goes in each window. At a twentieth of this, assignments
/// of jobs to machines end several percent short.
const LEARNING: f64 = 0.2;
/// A running gap is trusted to this share of what one move adds to it.
const ROUNDING: f64 = 1e-6;

/// Why annealing ended before its budget did.
pub(super) enum Halt {
    Target(TargetError),
    /// The prices of moves disagree with the objective.
    Mispriced,
}

impl From<TargetError> for Halt {
    fn from(error: TargetError) -> Self {
        Self::Target(error)
    }
}

pub(super) struct Annealer<'a, 'b, P> {
    chain: Chain<'a, P>,
    searcher: &'a mut Searcher<'b>,
    /// For each gap, whether its running value is free of rounding.
    are_exact: &'a [bool],
    /// The steps between changes of the temperature and of the constraints' costs.
    window: u64,
    /// The fewest steps between two checks of a peak, each of which evaluates the whole objective.
    steps_per_check: u64,
    temperatures: Temperatures,
    /// The value of a random state. With constraints it tells nothing.
    random_value: Option<f64>,
    firmness: Firmness,
    /// About how much one move alters each gap.
    strides: Vec<f64>,
}

impl<'a, 'b, P: Prices> Annealer<'a, 'b, P> {
    pub(super) fn new(
        chain: Chain<'a, P>,
        searcher: &'a mut Searcher<'b>,
        are_exact: &'a [bool],
        steps_per_check: u64,
        random_value: Option<f64>,
    ) -> Self {
        let window = chain.state.len().max(chain.limits.len() / 2).max(100) as u64;
        let strides = vec![1.0; chain.limits.len()];
        let (temperatures, firmness) = (Temperatures::new(), Firmness::new());
        Self {
            chain,
            searcher,
            are_exact,
            window,
            steps_per_check,
            temperatures,
            random_value,
            firmness,
            strides,
        }
    }

    pub(super) fn run(&mut self) -> Result<(), Halt> {
        self.offer_state()?;
        let (mut share, mut most_windows) = (1.0 / GROWTH.powi(3), FIRST_WINDOWS);
        while !self.searcher.is_past(1.0) {
            self.measure()?;
            let began = self.searcher.spent();
            // If too little would be left for a longer one after it, it takes all there is.
            let is_last = began + share * GROWTH > 1.0;
            self.anneal(if is_last { 1.0 - began } else { share }, most_windows)?;
            (share, most_windows) = (GROWTH * (self.searcher.spent() - began), u64::MAX);
        }
        Ok(())
    }

    /// Sees what moves from here do to the value and to each gap.
    fn measure(&mut self) -> Result<(), TargetError> {
        self.chain.reset()?;
        let (mut costs, mut sums) = (Vec::new(), vec![(0.0, 0.0); self.strides.len()]);
        let end = self.searcher.steps() + 4 * self.window;
        while self.searcher.steps() < end && !self.searcher.is_past(1.0) {
            self.chain.probe(self.searcher, |output, change| match output {
                _ if !change.is_normal() => {}
                0 => costs.push(change.abs()),
                _ => {
                    sums[output - 1] = (sums[output - 1].0 + change.abs(), sums[output - 1].1 + 1.0)
                }
            })?;
        }
        for (at, (sum, count)) in sums.into_iter().enumerate() {
            self.strides[at] = if count > 0.0 { sum / count } else { self.strides[at] };
            let is_exact = self.are_exact.get(at).is_none_or(|&is_exact| is_exact);
            self.chain.limits[at].rounding =
                if is_exact { 0.0 } else { ROUNDING * self.strides[at] };
        }
        self.temperatures.measure(&costs);
        self.chain.reset()
    }

    /// Anneals for a share of the budget, or for so many windows if that is less.
    fn anneal(&mut self, share: f64, most_windows: u64) -> Result<(), Halt> {
        let (began, mut progress) = (self.searcher.spent(), 0.0);
        let (mut last_check, mut checked) = (0, f64::INFINITY);
        self.chain.peak.value = f64::INFINITY;
        self.chain.limits.iter_mut().for_each(|limit| limit.lagrangian.multiplier = 0.0);
        for window in 1.. {
            self.advance(progress)?;
            if window % WINDOWS_PER_ADAPTING == 0 {
                self.chain.moves.adapt();
            }
            let peak = self.chain.peak.value;
            let is_due = self.searcher.steps() > last_check + self.steps_per_check;
            let is_at_goal = peak <= self.searcher.goal() + ROUNDING * self.temperatures.hot;
            if peak < checked.min(self.searcher.best().value) && (is_due || is_at_goal) {
                self.offer_peak()?;
                (last_check, checked) = (self.searcher.steps(), peak);
            }
            let by_budget = (self.searcher.spent() - began) / share;
            let step = by_budget.max(window as f64 / most_windows as f64) - progress;
            progress += step;
            if progress >= 1.0 || self.searcher.is_past(1.0) {
                break;
            }
            self.firmness.adapt(progress, step, self.chain.climbs > 0, self.chain.is_feasible());
        }
        self.temperatures.learn(self.chain.peak.value, self.random_value, self.chain.state.len());
        self.firmness = self.firmness.next();
        self.offer_peak()?;
        Ok(self.offer_state()?)
    }

    /// Takes one window of steps.
    fn advance(&mut self, progress: f64) -> Result<(), TargetError> {
        let (temperature, quench) = self.temperatures.at(progress);
        for (limit, stride) in self.chain.limits.iter_mut().zip(&self.strides) {
            limit.lagrangian.stiffness = self.firmness.now * temperature / (stride * stride);
            // A start that is far from feasible says little about a price.
            limit.lagrangian.learn(limit.gap.clamp(-3.0 * stride, 3.0 * stride), LEARNING);
        }
        let before = self.chain.peak.value;
        self.chain.advance(self.window, (temperature * quench).recip(), self.searcher)?;
        self.temperatures.note(progress, self.window, self.chain.climbs, self.chain.value);
        if self.chain.peak.value < before || before == f64::INFINITY {
            self.firmness.note_peak();
        }
        if self.chain.has_seen_feasible {
            self.firmness.note_feasible(progress);
        }
        Ok(())
    }

    fn offer_peak(&mut self) -> Result<(), Halt> {
        let peak = &self.chain.peak;
        if peak.value == f64::INFINITY {
            return Ok(());
        }
        let (violation, value) = self.chain.judge.judge(&peak.state)?;
        self.searcher.offer(violation, value, || peak.state.clone());
        let is_near =
            (value - peak.value).abs() <= ROUNDING * (value.abs() + self.temperatures.hot);
        let agrees = violation == 0.0 && (value == peak.value || is_near);
        if agrees { Ok(()) } else { Err(Halt::Mispriced) }
    }

    /// Offers the state that it is at, which may be the nearest that it comes to being feasible.
    fn offer_state(&mut self) -> Result<(), TargetError> {
        let (violation, value) = self.chain.judge.judge(&self.chain.state)?;
        self.searcher.offer(violation, value, || self.chain.state.clone());
        Ok(())
    }
}
