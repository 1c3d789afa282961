//! A block of chains with its kernel, as the driver sees it.

use mh_core::{Batch, Chains, Quantity, Tally, TargetError};
use mh_lanes::{Lanes, WIDTH, vectorised};

use super::sampled::Sampled;
use crate::function::Instance;
use crate::kernel::{Kernel, State, StepInfo};
use crate::rows::{Point, point_in};
use crate::transform::Constrainer;

/// How many steps pass between looks at how near the chains are to the limits of floating point.
const LIMITS_PERIOD: u64 = 8;

/// A run is hopeless once there are this many divergences, and this share of steps have one.
const HOPELESS: (u64, f64) = (30, 0.003);

/// What the sampler can record of each step, beside what it was asked to.
pub(super) fn statistics() -> [Quantity; 2] {
    [
        Quantity::derived(Sampled::LOG_DENSITY).unreported(),
        Quantity::discrete(Sampled::DIVERGED).unreported().auxiliary(),
    ]
}

/// Up to [`WIDTH`] chains that advance together.
pub(super) struct Block<'a> {
    pub(super) state: State<'a>,
    pub(super) kernel: Box<dyn Kernel + 'a>,
    pub(super) counts: Counts,
    /// Why it can't go on, if it can't.
    pub(super) failure: Option<TargetError>,
    pub(super) cost: Option<f64>,
    pub(super) settled_for: Option<u64>,
    observer: Instance<'a>,
    /// The quantities, as of this version of the chains. The `observed` ones come first, and then
    /// any of the [`statistics`].
    values: Vec<Lanes>,
    observed: usize,
    version: u64,
}

/// What a block has done since it was last cleared.
#[derive(Default)]
pub(super) struct Counts {
    /// Of each chain.
    pub(super) steps: u64,
    pub(super) divergences: u64,
    /// Over all chains, about how many steps belonged beyond the limits of floating point: at
    /// bounds, and in the necks of funnels.
    pub(super) unresolved: [f64; 2],
    /// A step of several proposals counts by the share that it accepted.
    accepted: f64,
}

impl<'a> Block<'a> {
    pub(super) fn new(
        state: State<'a>,
        kernel: Box<dyn Kernel + 'a>,
        (observer, observed): (Instance<'a>, usize),
        quantities: usize,
    ) -> Self {
        Self {
            state,
            kernel,
            counts: Counts::default(),
            failure: None,
            cost: None,
            settled_for: None,
            observer,
            values: vec![Lanes::ZERO; quantities],
            observed,
            version: 0,
        }
    }

    /// Takes one step in every chain, unless the target has failed.
    #[inline(always)]
    pub(super) fn step(&mut self) -> StepInfo {
        if self.failure.is_some() {
            return StepInfo::default();
        }
        let info = self.kernel.step(&mut self.state).unwrap_or_else(|failure| {
            self.failure = Some(failure);
            StepInfo::default()
        });
        self.counts.steps += 1;
        self.counts.divergences += info.divergences;
        self.counts.accepted += info.acceptance() * self.state.chains() as f64;
        info
    }

    /// Where each chain is, on the variables' own scale.
    pub(super) fn points(&self, constrainer: &mut Constrainer) -> Vec<Point> {
        let rows = constrainer.values(&self.state.points);
        (0..self.state.chains()).map(|lane| point_in(rows, lane)).collect()
    }

    #[inline(always)]
    fn observe(&mut self) {
        let (chains, is_due) =
            (self.state.chains(), self.counts.steps.is_multiple_of(LIMITS_PERIOD));
        if std::mem::replace(&mut self.version, self.state.version) != self.state.version {
            let (points, constrainer) = self.state.with_constrainer();
            let (observed, own) = self.values.split_at_mut(self.observed);
            if let Err(failure) =
                (self.observer)(Batch::new(constrainer.values(points), chains), observed)
            {
                self.failure = Some(failure);
            }
            if is_due && constrainer.moves_points() {
                self.counts.add_unresolved(&constrainer.unresolved(points), chains);
            }
            for (row, value) in own.iter_mut().zip([&self.state.log_density, &self.state.diverged])
            {
                *row = *value;
            }
        }
    }
}

impl Counts {
    fn add_unresolved(&mut self, unresolved: &[Lanes; 2], chains: usize) {
        for (total, lanes) in self.unresolved.iter_mut().zip(unresolved) {
            *total += LIMITS_PERIOD as f64 * lanes[..chains].iter().sum::<f64>();
        }
    }
}

impl Chains for Block<'_> {
    fn chains(&self) -> usize {
        self.state.chains()
    }

    fn width(&self) -> usize {
        WIDTH
    }

    fn cost(&self) -> Option<f64> {
        self.cost
    }

    fn settled_for(&self) -> Option<u64> {
        self.settled_for
    }

    fn forget(&mut self) {
        self.counts = Counts::default();
    }

    fn is_failing(&self) -> bool {
        let Counts { steps, divergences, .. } = self.counts;
        let share = divergences as f64 / (steps * self.chains() as u64) as f64;
        divergences >= HOPELESS.0 && share > HOPELESS.1
    }

    fn is_broken(&self) -> bool {
        self.failure.is_some()
    }

    fn advance(&mut self, steps: u64, tally: &mut Tally) -> u64 {
        let before = self.counts.accepted.round();
        vectorised!(|_| for _ in 0..steps {
            self.step();
            self.observe();
            tally.record(Lanes::flatten(&self.values));
        });
        (self.counts.accepted.round() - before) as u64
    }
}
