//! A way of sampling that has been chosen and tuned, ready for chains to follow.

use mh_core::Plan;
use mh_lanes::WIDTH;

use crate::adapt::TunedHmc;
use crate::kernel::{Kernel, Refusals, State};
use crate::rows::Point;
use crate::strategy::{Starts, Strategy};
use crate::transform::Transformed;
use crate::warning::SamplingWarning;

/// How many chains tune a kernel, and by default how many sample.
pub(crate) const CHAINS: usize = 2 * WIDTH;

/// A block takes about 4 kB for each variable. Past this many, a second would take a quarter of a
/// gigabyte or more, and the two would mostly wait for memory.
const MOST_FOR_TWO_BLOCKS: usize = 1 << 16;

/// [`CHAINS`], unless there are very many variables.
pub(crate) fn usual_chains(dimension: usize) -> usize {
    if dimension > MOST_FOR_TWO_BLOCKS { WIDTH } else { CHAINS }
}

/// A [`Strategy`], with all that it takes to follow it.
pub(crate) struct Setup<'a> {
    pub(crate) strategy: Strategy,
    /// In the coordinates that the chains move in.
    pub(crate) target: Transformed<'a>,
    pub(crate) kernel: Recipe<'a>,
    /// A point for each chain.
    pub(crate) starts: Vec<Point>,
    pub(crate) warnings: Vec<SamplingWarning>,
    pub(crate) refusals: Refusals,
    /// The share of the mass and the top, on the variables' own scale, of each light and distant mode.
    pub(crate) light_modes: Vec<(f64, Point)>,
    pub(crate) hmc: Option<TunedHmc>,
    /// Unconstrained points in the bulk of the density, if the kernel was tuned there.
    pub(crate) typical: Vec<Point>,
}

/// Makes the kernel of a block of chains.
pub(crate) type Recipe<'a> = Box<dyn Fn(&State) -> Box<dyn Kernel + 'a> + Send + Sync + 'a>;

impl<'a> Setup<'a> {
    /// Whether the starts are already as good as draws.
    pub(crate) fn is_warm(&self) -> bool {
        self.strategy.starts == Starts::Fitted && !self.typical.is_empty()
    }

    /// Frees the points, which among very many variables take much memory.
    pub(crate) fn drop_points(&mut self) {
        (self.starts, self.typical) = (Vec::new(), Vec::new());
    }

    /// How many steps the starts have had in the bulk, if a pilot left them there and the plan lets
    /// the run itself find whether those were enough.
    pub(crate) fn settled_for(&self, plan: &Plan) -> Option<u64> {
        let may_tell = plan.warmup.is_none() && plan.ess_target().is_some();
        // More chains than the pilot had begin as copies, which take time to part.
        let is_pilot = self.strategy.starts == Starts::Pilot && self.starts.len() <= CHAINS;
        self.hmc.as_ref().filter(|_| may_tell && is_pilot).map(|hmc| hmc.settled_for)
    }

    /// Roughly how many arithmetic operations a step takes, if the sampler chose the kernel.
    pub(crate) fn cost(&self) -> Option<f64> {
        let cost = self.target.cost();
        let drawing = (self.strategy.method == "independent").then_some(cost as f64);
        self.hmc.as_ref().map(|hmc| hmc.cost(cost)).or(drawing)
    }

    /// Shortens the leapfrog steps, if that might cure this `share` of divergences.
    pub(crate) fn take_more_care(&mut self, share: f64) -> bool {
        let careful = self.hmc.as_ref().and_then(|hmc| hmc.with_more_care(share));
        careful.map(|hmc| self.use_hmc(hmc)).is_some()
    }

    pub(crate) fn use_hmc(&mut self, hmc: TunedHmc) {
        self.strategy.components = hmc.jumps.as_ref().map(|mixture| mixture.components().len());
        self.strategy.step_size = Some(hmc.step_size);
        self.strategy.most_leapfrogs = Some((hmc.longest.round() as usize).max(1));
        self.hmc = Some(hmc.clone());
        self.kernel = Box::new(move |_| Box::new(hmc.kernel()));
    }
}
