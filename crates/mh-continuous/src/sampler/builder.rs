//! The builder that describes a sampling problem and runs it.

use std::sync::Arc;

use mh_core::{Driver, Observe, Plan, Quantity, Target};

use super::observed::Observed;
use super::sampled::Sampled;
use super::warm::{Composer, WarmSampler};
use crate::approx::Shapes;
use crate::auto::{Request, choose};
use crate::closure::Closure;
use crate::error::Error;
use crate::function::Function;
use crate::kernel::Kernel;
use crate::population::Scout;
use crate::proposal::Proposal;
use crate::start::Start;
use crate::transform::{Bounds, Transformed};
use crate::warning::SamplingWarning;

/// A density to sample, and how. The [crate's front page](crate) has examples.
#[must_use]
pub struct Sampler<'a, T = Closure<'a>> {
    target: Arc<T>,
    options: Options<'a>,
}

/// All but the target, which keeps the code that runs them from being compiled for each type.
#[derive(Default)]
struct Options<'a> {
    /// In place of the target's own.
    bounds: Option<Bounds>,
    observed: Observed<'a>,
    starts: Vec<Start>,
    /// If none were given, not even an empty list, the default method sends a [`Scout`].
    leads: Option<Vec<Start>>,
    shapes: Shapes,
    proposal: Proposal<'a>,
    composer: Option<Composer<'a>>,
    plan: Plan,
}

impl<'a> Sampler<'a> {
    /// Samples the density on `dimension` coordinates whose logarithm is `log_density`.
    pub fn new(dimension: usize, log_density: impl Fn(&[f64]) -> f64 + Send + Sync + 'a) -> Self {
        Self::from_target(Closure::new(dimension, log_density))
    }

    /// Gives the gradient: `with_gradient(x, gradient)` fills `gradient` and returns the log
    /// density.
    ///
    /// Without one, finite differences stand in. So they do, with a warning, for one that
    /// disagrees with the density.
    pub fn gradient(
        self,
        with_gradient: impl Fn(&[f64], &mut [f64]) -> f64 + Send + Sync + 'a,
    ) -> Self {
        let target = Arc::unwrap_or_clone(self.target).with_gradient(with_gradient);
        Self { target: Arc::new(target), ..self }
    }

    /// States roughly how many arithmetic operations one point takes.
    ///
    /// From 5,000 up the density counts as costly. It then gets a shorter search, in small steps
    /// and near any [`start`](Self::start), and no more chains than its precision target needs.
    pub fn cost(self, operations: usize) -> Self {
        Self { target: Arc::new(Arc::unwrap_or_clone(self.target).with_cost(operations)), ..self }
    }

    /// Confines the density to `bounds`. It is never evaluated outside them.
    pub fn bounds(self, bounds: Bounds) -> Self {
        self.within(bounds)
    }
}

impl<'a, T: Target + 'a> Sampler<'a, T> {
    /// Samples a target, or a reference to one, within its own [support](Target::support).
    pub fn from_target(target: T) -> Self {
        Self { target: Arc::new(target), options: Options::default() }
    }

    /// Adds a quantity whose mean is wanted. With none, the coordinates are reported.
    pub fn estimate(
        mut self,
        name: &str,
        quantity: impl Fn(&[f64]) -> f64 + Send + Sync + 'a,
    ) -> Self {
        self.options.observed.add(&[Quantity::derived(name)], Function::scalar(quantity));
        self
    }

    /// Adds an event whose chance is wanted. Its interval has a width even if it never happens.
    pub fn event(
        mut self,
        name: &str,
        happens: impl Fn(&[f64]) -> bool + Send + Sync + 'a,
    ) -> Self {
        let indicator = Function::scalar(move |point| f64::from(happens(point)));
        self.options.observed.add(&[Quantity::event(name)], indicator);
        self
    }

    /// Adds quantities that are computed in lanes.
    pub fn observe(mut self, quantities: impl Observe + 'a) -> Self {
        self.options.observed.add_all(quantities);
        self
    }

    /// Begins every chain at `start`. A coordinate that is `None` is chosen at random.
    pub fn start(mut self, start: impl IntoIterator<Item: Into<Option<f64>>>) -> Self {
        let start: Start = start.into_iter().map(Into::into).collect();
        self.options.starts = if start.is_empty() { Vec::new() } else { vec![start] };
        self
    }

    /// Begins a chain at each of several points. If the plan asks for more chains, they take the
    /// points in turn.
    pub fn starts(mut self, starts: impl IntoIterator<Item: AsRef<[f64]>>) -> Self {
        let given = |point: &[f64]| point.iter().copied().map(Some).collect();
        self.options.starts = starts.into_iter().map(|point| given(point.as_ref())).collect();
        self
    }

    /// Gives points that may lie on modes which the sampler's own search would miss. It climbs from
    /// those that the modes it knows don't explain. A coordinate that is `None` doesn't matter.
    ///
    /// They take the place of the default [`Scout`]'s, so an empty list spares that search.
    pub fn leads(mut self, leads: impl IntoIterator<Item = Vec<Option<f64>>>) -> Self {
        self.options.leads = Some(leads.into_iter().collect());
        self
    }

    /// Gives the shapes of the variables that fill a point in turn, each with its last index running
    /// fastest. The sampler then also climbs from relabellings of each mode that it finds, as when
    /// the components of a mixture change places.
    pub fn shapes(mut self, shapes: impl IntoIterator<Item = Vec<usize>>) -> Self {
        self.options.shapes = Shapes(shapes.into_iter().collect());
        self
    }

    /// Sets how chains move; by default [`Proposal::Auto`].
    pub fn proposal(mut self, proposal: impl Into<Proposal<'a>>) -> Self {
        self.options.proposal = proposal.into();
        self
    }

    /// Steps the chains by the kernel that `compose` makes of the proposal's, once that is tuned.
    /// It is called for each block of chains. [`kernel`](crate::kernel) has an example.
    ///
    /// No funnel is then made non-centred, so that the chains' coordinates are as
    /// [`State`](crate::kernel::State) says.
    pub fn kernel<K: Kernel + 'a>(
        mut self,
        compose: impl Fn(Box<dyn Kernel + 'a>) -> K + Send + Sync + 'a,
    ) -> Self {
        self.options.composer = Some(Arc::new(move |chosen| Box::new(compose(chosen))));
        self
    }

    /// Sets the seed, and how long to run.
    pub fn plan(mut self, plan: Plan) -> Self {
        self.options.plan = plan;
        self
    }

    /// Warms up and samples. Check [`trusted`](crate::Run::trusted) before believing the result.
    ///
    /// # Errors
    /// If the problem is ill-formed, or the target fails or can't be sampled.
    pub fn run(&self) -> Result<Sampled, Error> {
        self.warm_up(&Driver::start(&self.options.plan))?.sample()
    }

    /// Chooses a strategy, tunes it and warms up, by `driver`'s plan in place of its own.
    /// The chains can then be sampled to a target of your own, or stepped by hand.
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub fn warm_up(&self, driver: &Driver) -> Result<WarmSampler<'a>, Error> {
        self.options.warm_up(self.target.clone(), driver)
    }

    pub(crate) fn within(mut self, bounds: Bounds) -> Self {
        self.options.bounds = Some(bounds);
        self
    }

    pub(crate) fn reporting(
        mut self,
        quantity: Quantity,
        function: Function<'a>,
        cost: usize,
    ) -> Self {
        self.options.observed.add(&[quantity], function);
        self.options.observed.cost += cost;
        self
    }
}

impl<'a> Options<'a> {
    fn warm_up(
        &self,
        target: Arc<dyn Target + 'a>,
        driver: &Driver,
    ) -> Result<WarmSampler<'a>, Error> {
        let bounds = self.bounds.clone().map_or_else(|| Bounds::of(&*target), Ok)?;
        bounds.check(target.dimension())?;
        let target = Transformed::unconstrained(target, &bounds);
        // Far from its start, a costly target is likely to be costlier still, or to fail.
        let stays_near = target.is_costly() && self.starts.iter().flatten().any(Option::is_some);
        let may_scout =
            self.leads.is_none() && matches!(self.proposal, Proposal::Auto) && !stays_near;
        let scouted = match may_scout.then(|| Scout::default().explore(&target, driver)) {
            None | Some(Err(Error::Stopped)) => None,
            Some(scouted) => scouted?,
        };
        let is_cut_short = target.is_costly() && scouted.as_ref().is_some_and(|it| it.is_cut_short);
        let leads = self.leads.clone().or(scouted.map(|it| it.leads())).unwrap_or_default();
        let request = Request {
            target,
            starts: &self.starts,
            leads: &leads,
            shapes: &self.shapes,
            proposal: &self.proposal,
            observing_cost: self.observed.cost,
            is_composed: self.composer.is_some(),
        };
        let chooses = matches!(self.proposal, Proposal::Auto | Proposal::Hamiltonian);
        let driver = &if chooses { driver.with_overtime() } else { driver.clone() };
        let mut setup = match choose(&request, driver) {
            Err(Error::Stopped) => None,
            setup => Some(setup?),
        };
        if let Some(setup) = setup.as_mut().filter(|_| is_cut_short) {
            setup.warnings.push(SamplingWarning::ShortSearch);
        }
        let observed = (&self.observed, self.observed.quantities(bounds.dimension()));
        WarmSampler::new(setup, self.composer.clone(), observed, driver)
    }
}
