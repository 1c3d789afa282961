//! The range of temperatures in which an anneal does its work, learnt from the one before.

use mh_core::{Schedule, quantile};

/// An anneal is summed up in this many stages.
const STAGES: usize = 32;
/// The last share of an anneal, in which the temperature plunges by [`PLUNGE`].
const QUENCH: f64 = 0.05;
const PLUNGE: f64 = 1e-4;
/// Little is settled while the value is this share of the way from the best to a random state's.
const DISORDER: f64 = 0.25;
/// A chain has frozen once it climbs this many times in a step for each entry.
const FROZEN: f64 = 0.02;

pub(super) struct Temperatures {
    pub(super) hot: f64,
    cold: f64,
    /// The temperature above which the last anneal had done little, if that is known.
    thaw: f64,
    stages: [Stage; STAGES],
    is_measured: bool,
}

#[derive(Clone, Copy, Default)]
struct Stage {
    steps: f64,
    climbs: f64,
    /// The sum of the value after each step.
    values: f64,
}

impl Temperatures {
    pub(super) fn new() -> Self {
        let stages = [Stage::default(); STAGES];
        Self { hot: 1.0, cold: 0.01, thaw: f64::INFINITY, stages, is_measured: false }
    }

    /// Sets the range for the next anneal, given by how much some moves would alter the value.
    pub(super) fn measure(&mut self, changes: &[f64]) {
        if !changes.is_empty() {
            // As for cuts, it begins where the stiffest entries begin to freeze.
            self.hot = (0.18 * quantile(changes.iter().copied(), 0.9)).min(self.thaw).min(1e300);
            if !std::mem::replace(&mut self.is_measured, true) {
                self.cold = 0.1 * quantile(changes.iter().copied(), 0.05);
            }
        }
        self.cold = self.cold.clamp(1e-12 * self.hot, self.hot / 2.0);
    }

    /// The temperature at some progress through an anneal, and the share of it that a quench leaves.
    pub(super) fn at(&self, progress: f64) -> (f64, f64) {
        let cooling = Schedule::between(self.hot, self.cold).expect("both are finite and positive");
        let quenched = (1.0 - (1.0 - progress) / QUENCH).max(0.0);
        (cooling.temperature(0, (progress / (1.0 - QUENCH)).min(1.0)), PLUNGE.powf(quenched))
    }

    /// Notes some steps, how many of them climbed, and the value after them.
    pub(super) fn note(&mut self, progress: f64, steps: u64, climbs: u64, value: f64) {
        if let Some(stage) =
            self.stages.get_mut((progress / (1.0 - QUENCH) * STAGES as f64) as usize)
        {
            stage.steps += steps as f64;
            stage.climbs += climbs as f64;
            stage.values += steps as f64 * value;
        }
    }

    /// Learns from an anneal on `size` entries that has ended with a `peak`, given the value of a
    /// `random` state.
    pub(super) fn learn(&mut self, peak: f64, random: Option<f64>, size: usize) {
        let random = random.filter(|&random| random > peak && random.is_finite());
        let disordered = random.map(|random| peak + DISORDER * (random - peak));
        let stages = std::mem::take(&mut self.stages);
        let after_last =
            |test: &dyn Fn(&Stage) -> bool| stages.iter().rposition(test).map_or(0, |at| at + 1);
        let temperature = |stage: usize| self.at(stage as f64 / STAGES as f64 * (1.0 - QUENCH)).0;
        let frozen = FROZEN / size as f64;
        let cold = match after_last(&|stage| stage.climbs > frozen * stage.steps) {
            STAGES => self.cold / 2.0,
            stage => temperature(stage),
        };
        self.thaw =
            match disordered.map(|value| after_last(&|stage| stage.values > value * stage.steps)) {
                None => f64::INFINITY,
                Some(0) => 1.5 * self.hot,
                Some(stage) => temperature(stage - 1),
            };
        self.cold = cold;
    }
}
