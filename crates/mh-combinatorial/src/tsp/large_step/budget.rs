//! One measure of how far a search has got, whether steps or the clock limit it.

use mh_core::{Driver, Stopped};

/// A kick is one step, and takes about as long as building a tour of this many nodes.
const BUILT_PER_STEP: f64 = 50.0;
/// Building a tour takes about as long as crossing it this many times.
pub(super) const CROSSINGS_PER_TOUR: f64 = 30.0;
/// However small a tour is, handling it costs as much as this many nodes.
const OVERHEAD: usize = 50;

pub(super) struct Budget<'a> {
    driver: &'a Driver,
    /// The steps to take, unless the clock alone decides.
    limit: Option<u64>,
    steps: f64,
    nodes: usize,
}

impl<'a> Budget<'a> {
    pub(super) fn new(driver: &'a Driver, nodes: usize) -> Self {
        // The default gives small problems a large population, and the largest a few seconds' kicks.
        let default = (15 * nodes).min(2_000 + 3 * nodes).min(50_000 + nodes / 16) as u64;
        let limit = driver.plan().steps.or(driver.plan().time.is_none().then_some(default));
        Self { driver, limit, steps: 0.0, nodes }
    }

    /// Whether the answer may depend on the clock, and so on the threads.
    pub(super) fn is_timed(&self) -> bool {
        self.limit.is_none()
    }

    pub(super) fn count_kicks(&mut self, kicks: u64) {
        self.steps += kicks as f64;
    }

    pub(super) fn count_tours(&mut self, tours: usize) {
        self.steps += (tours * (self.nodes + OVERHEAD)) as f64 / BUILT_PER_STEP;
    }

    pub(super) fn count_crossings(&mut self, crossings: usize) {
        self.steps +=
            (crossings * (self.nodes + OVERHEAD)) as f64 / (BUILT_PER_STEP * CROSSINGS_PER_TOUR);
    }

    pub(super) fn steps_taken(&self) -> u64 {
        (self.steps as u64).min(self.limit.unwrap_or(u64::MAX))
    }

    pub(super) fn steps_left(&self) -> u64 {
        self.limit.unwrap_or(u64::MAX) - self.steps_taken()
    }

    /// The share that has gone.
    pub(super) fn spent(&self) -> f64 {
        self.limit.map_or_else(|| self.driver.spent(), |limit| self.steps / limit as f64)
    }

    /// Reports progress, and gives the reason to stop if there is one.
    pub(super) fn check(&self) -> Result<(), Stopped> {
        self.driver.report("searching", Some(self.spent().min(1.0)));
        let used_up = (self.steps_left() == 0).then_some(Stopped::Steps);
        self.driver.stopped().or(used_up).map_or(Ok(()), Err)
    }
}
