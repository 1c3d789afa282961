//! Tuned Hamiltonian moves, and the kernels that go between them.

use std::sync::Arc;

use mh_lanes::Lanes;

use super::metric::step_cost;
use crate::approx::{Independent, Mixture};
use crate::kernel::{Cycle, Every, Hmc, Metric, On, RandomWalk, Shape};

/// The most leapfrog steps in a trajectory.
pub(super) const MOST_LEAPFROGS: f64 = 1024.0;

/// Once divergences have cut the step size below this share, it is cut again only for a run in
/// which no more than a `CURABLE` share of the trajectories diverged.
pub(super) const PILOT_CUT: f64 = 0.4;
const CURABLE: f64 = 0.005;

/// Divergences cut the step size no further than this share of what acceptance asks for. Those that
/// outlast it come from a funnel, which no step size suits.
const DEEPEST_CUT: f64 = 0.12;

/// A step in one coordinate reaches up to this many of its scales.
const SINGLE_REACH: f64 = 5.0;

/// All that a block needs to make Hamiltonian moves.
#[derive(Clone)]
pub(crate) struct TunedHmc {
    pub(super) metric: Arc<Metric>,
    pub(crate) step_size: f64,
    pub(super) is_two_stage: bool,
    /// The most leapfrog steps in a trajectory.
    pub(crate) longest: f64,
    /// A fit to draw from after each trajectory, which can reach other modes.
    pub(crate) jumps: Option<Arc<Mixture>>,
    /// How many coordinates take a step on their own after each trajectory. Among many walls,
    /// nearly every move of all the coordinates at once is blocked.
    pub(super) single_steps: usize,
    /// The factor by which divergences have cut the step size.
    pub(super) cut: f64,
    /// How many trajectories the pilot's chains made once they seemed to have reached the bulk.
    pub(crate) settled_for: u64,
}

impl TunedHmc {
    /// The settings that a pilot begins with.
    pub(super) fn new(metric: Metric, step_size: f64, jumps: Option<&Mixture>) -> Self {
        Self {
            metric: Arc::new(metric),
            step_size,
            is_two_stage: false,
            longest: 1.0,
            jumps: jumps.cloned().map(Arc::new),
            single_steps: 0,
            cut: 1.0,
            settled_for: 0,
        }
    }

    pub(crate) fn kernel<'a>(&self) -> Cycle<'a> {
        Cycle::new().then(self.trajectories()).then(self.between_trajectories())
    }

    pub(super) fn trajectories(&self) -> Hmc {
        let mut hmc = Hmc::with_metric(Arc::clone(&self.metric), Lanes::splat(self.step_size), 1.0);
        self.apply(&mut hmc);
        hmc
    }

    /// Gives a kernel all these settings but the step size.
    pub(super) fn apply(&self, hmc: &mut Hmc) {
        hmc.tune(&self.metric, self.longest, self.is_two_stage);
    }

    /// The steps in a trajectory, on average.
    pub(super) fn leapfrogs(&self) -> f64 {
        (0.6 * self.longest).max(1.0)
    }

    /// Roughly how many arithmetic operations a trajectory takes, on a target of this `cost`.
    pub(crate) fn cost(&self, cost: usize) -> f64 {
        self.leapfrogs() * step_cost(cost, self.metric.scales.len(), self.metric.rank())
    }

    pub(super) fn between_trajectories<'a>(&self) -> Cycle<'a> {
        let mut cycle = Cycle::new();
        if let Some(mixture) = &self.jumps {
            cycle = cycle.then(Independent::new(Arc::clone(mixture)));
        }
        if self.single_steps > 0 {
            let period = self.metric.scales.len().div_ceil(self.single_steps);
            for (coordinate, scale) in self.metric.scales.iter().enumerate() {
                // The room that walls leave is unknown, so the steps vary widely in size.
                let walk = RandomWalk { shape: Shape::Squared, scales: vec![SINGLE_REACH * scale] };
                cycle =
                    cycle.then(Every::new(period, On::new([coordinate], walk)).at_turn(coordinate));
            }
        }
        cycle
    }

    /// The same with steps half as long, unless that is unlikely to cure this `share` of
    /// divergences.
    pub(crate) fn with_more_care(&self, share: f64) -> Option<Self> {
        let can = self.cut > PILOT_CUT || (share < CURABLE && self.cut / 2.0 > DEEPEST_CUT);
        can.then(|| Self {
            step_size: self.step_size / 2.0,
            longest: (2.0 * self.longest).min(MOST_LEAPFROGS),
            cut: self.cut / 2.0,
            ..self.clone()
        })
    }
}
