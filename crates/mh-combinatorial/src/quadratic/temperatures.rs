//! The range of temperatures to anneal over, read off the problem.

use mh_core::{Choices, Driver, Streams};

use super::form::Quadratic;

/// A range is wide if its ends differ by this factor.
const WIDE: f64 = 6.0;
/// The part of a wide range, on a log scale, in which a sparse random graph's cut is decided.
const MIDDLE: (f64, f64) = (0.12, 0.75);

/// The ends of a geometric schedule.
#[derive(Clone, Copy)]
pub(super) struct Temperatures {
    pub(super) hot: f64,
    pub(super) cold: f64,
}

impl Temperatures {
    /// Starts where the stiffest bits of a local optimum begin to freeze, and ends where even the
    /// loosest have.
    fn from_costs(mut costs: Vec<f64>) -> Self {
        let largest = costs.iter().copied().fold(0.0, f64::max);
        // What rounding leaves of a tie is no cost.
        costs.retain(|&cost| cost > 1e-12 * largest);
        costs.sort_unstable_by(f64::total_cmp);
        let quantile =
            |level: f64| costs.get((level * costs.len() as f64) as usize).copied().unwrap_or(1.0);
        let hot = quantile(0.9) * 0.18;
        Self { hot, cold: (quantile(0.05) * 0.11).min(hot / 3.0) }
    }

    pub(super) fn at(self, progress: f64) -> f64 {
        // Over a wide range, little is decided near either end, so those are passed quickly.
        let middle = MIDDLE.0 + progress * (MIDDLE.1 - MIDDLE.0);
        let at_an_end =
            if self.hot > WIDE * self.cold { (2.0 * progress - 1.0).powi(16) } else { 1.0 };
        self.hot * (self.cold / self.hot).powf(middle + at_an_end * (progress - middle))
    }
}

impl Quadratic {
    /// A rough local optimum, and the range to anneal over, read off the costs of leaving it.
    pub(super) fn probe(&self, driver: &Driver) -> (Temperatures, Vec<bool>) {
        let mut bits = self.random_bits(&mut Streams::Incidental.get(driver.plan().seed, 0));
        self.improve(&mut bits);
        (0..3).take_while(|_| driver.stopped().is_none()).for_each(|_| self.improve(&mut bits));
        (Temperatures::from_costs(self.costs_of_leaving(&bits)), bits)
    }

    /// What single flips would lose. Ten thousand show their spread as well as all would.
    pub(super) fn costs_of_leaving(&self, bits: &[bool]) -> Vec<f64> {
        let sample = (0..self.size()).step_by(self.size().div_ceil(10_000) | 1);
        sample.map(|variable| -self.gain(variable, |bit| f64::from(bits[bit]))).collect()
    }

    pub(super) fn random_bits(&self, choices: &mut impl Choices) -> Vec<bool> {
        (0..self.size()).map(|_| choices.coin(0.5)).collect()
    }

    /// Sweeps once, flipping every bit that gains.
    fn improve(&self, bits: &mut [bool]) {
        for variable in 0..self.size() {
            bits[variable] ^= self.gain(variable, |bit| f64::from(bits[bit])) > 0.0;
        }
    }
}
