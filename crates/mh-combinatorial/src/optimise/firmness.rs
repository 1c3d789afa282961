//! How stiff the constraints are: as soft as lets a chain come upon feasible states.
//!
//! Firmer ones leave it stuck. With five budgets, a chain that is kept feasible for a quarter of
//! its steps ends about 1% short of the optimum, and a soft one mostly reaches it.

/// A constraint that is broken by one typical move costs half of this many temperatures, at least.
const LEAST: f64 = 1.5;
const MOST: f64 = 1e6;
/// A chain needn't be feasible before this share of an anneal, nor more often than once in that.
const GRACE: f64 = 0.6;
const DROUGHT: f64 = 0.2;
/// It changes by a factor of `e` in this share of an anneal.
const PACE: f64 = 0.06;

pub(super) struct Firmness {
    pub(super) now: f64,
    /// What it was when this anneal last improved on itself, or until then what it is.
    at_peak: f64,
    /// The progress at which a feasible state was last seen, or the end of the grace.
    last_seen: f64,
}

impl Firmness {
    pub(super) fn new() -> Self {
        Self { now: LEAST, at_peak: LEAST, last_seen: GRACE }
    }

    /// That of the next anneal, which tries a little less than served this one.
    pub(super) fn next(&self) -> Self {
        let now = (self.at_peak / 2.0).max(LEAST);
        Self { now, at_peak: now, last_seen: GRACE }
    }

    pub(super) fn note_peak(&mut self) {
        self.at_peak = self.now;
    }

    pub(super) fn note_feasible(&mut self, progress: f64) {
        self.last_seen = self.last_seen.max(progress);
    }

    /// Stiffens in a drought, unless the chain is already stuck, and softens while it is feasible.
    pub(super) fn adapt(&mut self, progress: f64, step: f64, is_moving: bool, is_feasible: bool) {
        let is_dry = progress > self.last_seen + DROUGHT;
        let urge = f64::from(is_dry && is_moving) - f64::from(is_feasible);
        self.now = (self.now * (urge * step / PACE).exp()).clamp(LEAST, MOST);
    }
}
