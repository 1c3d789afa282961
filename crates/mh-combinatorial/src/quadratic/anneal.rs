//! One anneal of a block of chains, from random bits.
//!
//! The chains may be independent, or a population that is resampled as it cools (Hukushima and
//! Iba, 2003). A population does better than its best independent chain would, but ends all alike.

use mh_core::{Driver, Generator};

use super::form::Scored;
use super::layout::{AnyLayout, LANES, Layout, Real};
use super::replicas::Replicas;
use super::temperatures::Temperatures;

/// Sweeps at zero temperature that end each anneal.
const QUENCH: u64 = 3;
/// Resampling takes about as long as two sweeps, and comes after at least this many.
const SWEEPS_PER_RESAMPLING: u64 = 32;
/// Each loses some variety by chance alone, so a long anneal has no more than this.
const MOST_RESAMPLINGS: f64 = 256.0;

#[derive(Clone, Copy)]
pub(super) struct Anneal {
    pub(super) temperatures: Temperatures,
    pub(super) sweeps: u64,
    /// It hurries, if it must, to end by this share of the time limit.
    pub(super) deadline: Option<f64>,
    pub(super) resamples: bool,
}

/// What a block came to.
pub(super) struct Annealed {
    pub(super) states: Vec<Scored>,
    pub(super) sweeps: u64,
    /// The share of flips that were taken.
    pub(super) acceptance: f64,
}

impl Anneal {
    pub(super) fn run(self, layout: &AnyLayout, generator: Generator, driver: &Driver) -> Annealed {
        match layout {
            AnyLayout::Single(layout) => self.run_in(layout, generator, driver),
            AnyLayout::Double(layout) => self.run_in(layout, generator, driver),
        }
    }

    fn run_in<R: Real>(
        self,
        layout: &Layout<R>,
        generator: Generator,
        driver: &Driver,
    ) -> Annealed {
        let mut replicas = Replicas::new(layout, generator);
        let sweeps_per_look = 1 + 20_000 / (layout.bias.len() + layout.links.len()) as u64;
        let (began, mut time_gone) = (driver.spent(), 0.0);
        let (mut quench, mut beta) = (QUENCH.min(self.sweeps), self.temperatures.hot.recip());
        let (mut sweeps, mut flips, mut resampled_at) = (0_u64, 0.0, 0.0);
        loop {
            if sweeps.is_multiple_of(sweeps_per_look) {
                if driver.stopped().is_some() {
                    quench = 1;
                    break;
                }
                let share = |deadline: f64| (driver.spent() - began) / (deadline - began).max(0.0);
                time_gone = self.deadline.map_or(0.0, share);
            }
            // The quench must fit in too.
            let by_clock = time_gone * (1.0 + quench as f64 / (sweeps + 1) as f64);
            let progress = ((sweeps + quench) as f64 / self.sweeps as f64).max(by_clock);
            if progress >= 1.0 {
                break;
            }
            if sweeps.is_multiple_of(16 * sweeps_per_look) {
                driver.report("annealing", None);
            }
            let temperature = self.temperatures.at(progress);
            flips += replicas.sweep(temperature);
            sweeps += 1;
            let is_due = progress >= resampled_at + MOST_RESAMPLINGS.recip();
            if self.resamples && is_due && sweeps.is_multiple_of(SWEEPS_PER_RESAMPLING) {
                replicas.resample(temperature.recip() - beta);
                (beta, resampled_at) = (temperature.recip(), progress);
            }
        }
        flips += (0..quench).map(|_| replicas.sweep(0.0)).sum::<f64>();
        sweeps += quench;
        let acceptance = flips / (sweeps as f64 * (LANES * layout.bias.len()) as f64);
        Annealed { states: replicas.states(), sweeps, acceptance }
    }
}
