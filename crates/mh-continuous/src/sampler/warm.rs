//! All of a run's chains, warmed up and ready to sample.

use std::sync::Arc;

use mh_core::{Batches, Caveat, Chains, Driver, Quantity, Run, Stopped, Streams, Warning};
use mh_lanes::WIDTH;

use super::block::{Block, statistics};
use super::light::LightModes;
use super::observed::Observed;
use super::sampled::Sampled;
use crate::error::Error;
use crate::kernel::{Kernel, OnAll, State, StepInfo};
use crate::setup::Setup;
use crate::strategy::Strategy;
use crate::warning::{SamplingWarning, could_bias};

/// Steps dropped from chains that begin at draws from a good fit.
const SHORT_WARM_UP: u64 = 6;

/// A run that diverged is tried again only within this share of its time limit.
const RETRY_SHARE: f64 = 0.2;

/// Makes the caller's kernel from the one that the sampler chose.
pub(super) type Composer<'a> =
    Arc<dyn Fn(Box<dyn Kernel + 'a>) -> Box<dyn Kernel + 'a> + Send + Sync + 'a>;

/// Chains that have been warmed up, by [`Sampler::warm_up`](crate::Sampler::warm_up). They own
/// their target.
///
/// ```
/// use mh_continuous::{Driver, Normal, Plan, Sampler};
///
/// let sampler = Sampler::new(1, |x| -0.5 * x[0] * x[0]).proposal(Normal::new(2.0)?).start([3.0]);
/// let driver = Driver::start(&Plan { chains: Some(1), warmup: Some(0), ..Plan::default() });
/// let mut chain = sampler.warm_up(&driver)?;
/// while chain.step() == 0.0 {
///     assert_eq!(chain.points(), [[3.0]]);
/// }
/// assert_ne!(chain.points(), [[3.0]]);
/// # Ok::<(), mh_continuous::Error>(())
/// ```
pub struct WarmSampler<'a> {
    /// If the run was stopped before it was set up, there is none, and there are no blocks.
    setup: Option<Setup<'a>>,
    blocks: Vec<Block<'a>>,
    composer: Option<Composer<'a>>,
    quantities: Vec<Quantity>,
    light_modes: LightModes,
    driver: Driver,
}

/// Runs blocks of chains to the end of a plan.
type Sample<'f, 'a> = &'f dyn Fn(&Driver, &mut [Block<'a>], &[Quantity]) -> Run;

impl<'a> WarmSampler<'a> {
    /// Samples for as long as the plan says.
    ///
    /// # Errors
    /// If the target fails, or is NaN where that matters.
    pub fn sample(self) -> Result<Sampled, Error> {
        self.sample_by(&Driver::sample)
    }

    /// Samples to a precision target of your own: see [`Driver::sample_until`].
    ///
    /// # Errors
    /// As for [`sample`](Self::sample).
    pub fn sample_until(self, shortfall: impl Fn(&Batches) -> f64) -> Result<Sampled, Error> {
        let shortfall: &dyn Fn(&Batches) -> f64 = &shortfall;
        self.sample_by(&|driver, blocks, quantities| {
            driver.sample_until(blocks, quantities, shortfall)
        })
    }

    /// Takes one step in every chain, and returns the share of proposals that were accepted.
    ///
    /// That is NaN if there are no chains, or once the target has failed. Then
    /// [`sample`](Self::sample) says why, at once. Past the plan's time limit, a step may be cut
    /// short.
    pub fn step(&mut self) -> f64 {
        let mut info = StepInfo::default();
        self.blocks.iter_mut().for_each(|block| info += block.step());
        let is_stuck = self.blocks.is_empty() || self.blocks.iter().any(Block::is_broken);
        if is_stuck { f64::NAN } else { info.acceptance() }
    }

    /// Where each chain is.
    pub fn points(&self) -> Vec<Vec<f64>> {
        let Some(setup) = &self.setup else { return Vec::new() };
        let mut constrainer = setup.target.constrainer();
        self.blocks.iter().flat_map(|block| block.points(&mut constrainer)).collect()
    }

    /// What the sampler chose. There is none if it was stopped before it had, and then no chains.
    pub fn strategy(&self) -> Option<&Strategy> {
        self.setup.as_ref().map(|setup| &setup.strategy)
    }

    pub(super) fn new(
        setup: Option<Setup<'a>>,
        composer: Option<Composer<'a>>,
        (observed, quantities): (&Observed<'a>, Vec<Quantity>),
        driver: &Driver,
    ) -> Result<Self, Error> {
        let (blocks, light_modes) = Default::default();
        let mut warm =
            Self { setup, blocks, composer, quantities, light_modes, driver: driver.clone() };
        let Some(setup) = &warm.setup else { return Ok(warm) };
        if !setup.light_modes.is_empty() {
            warm.light_modes =
                LightModes::new(&setup.light_modes, observed, warm.quantities.len())?;
            // Their few draws would pass for a heavy tail.
            warm.quantities.iter_mut().for_each(|it| *it = it.clone().light_tailed());
        }
        let (count, cost) = (warm.quantities.len(), setup.cost());
        let own = usize::from(cost.is_some()) + usize::from(setup.strategy.step_size.is_some());
        warm.quantities.extend(statistics().into_iter().take(own));
        // A kernel of the caller's may leave the chains far from where the pilot did.
        let settled_for = setup.settled_for(driver.plan()).filter(|_| warm.composer.is_none());
        for (starts, first) in setup.starts.chunks(WIDTH).zip((0..).step_by(WIDTH)) {
            let state = State::new(&setup.target, starts, driver, (Streams::Chains, first))?;
            let kernel = kernel_for(&state, setup, warm.composer.as_ref());
            let mut block = Block::new(state, kernel, (observed.instance(), count), count + own);
            (block.cost, block.settled_for) = (cost, settled_for);
            warm.blocks.push(block);
        }
        if setup.is_warm() && driver.plan().warmup.is_none() {
            let advance = |block: &mut Block, steps| (0..steps).for_each(|_| _ = block.step());
            let (steps, _) = driver.rounds(&mut warm.blocks, SHORT_WARM_UP, advance);
            driver.count_warm_up(steps * setup.starts.len() as u64);
        } else if settled_for.is_none() {
            driver.warm_up(&mut warm.blocks, &warm.quantities);
        }
        check(&mut warm.blocks, setup)?;
        warm.setup.iter_mut().for_each(Setup::drop_points);
        Ok(warm)
    }

    /// Fails if the target has.
    pub(crate) fn check(&mut self) -> Result<(), Error> {
        self.setup.as_ref().map_or(Ok(()), |setup| check(&mut self.blocks, setup))
    }

    /// Samples, and again with shorter leapfrog steps while that may cure divergences.
    fn sample_by(mut self, sample: Sample<'_, 'a>) -> Result<Sampled, Error> {
        self.check()?;
        let Self { setup, mut blocks, composer, quantities, light_modes, driver } = self;
        let Some(mut setup) = setup else {
            let run = Run::empty(&quantities, driver.stopped().unwrap_or(Stopped::Time));
            return Ok(Sampled { run, strategy: None, divergences: None });
        };
        loop {
            blocks.iter_mut().for_each(Block::forget);
            setup.refusals.clear();
            let mut run = sample(&driver, &mut blocks, &quantities);
            light_modes.widen(&mut run.estimates);
            check(&mut blocks, &setup)?;
            let totals = Totals::of(&blocks);
            let share = totals.divergences as f64 / totals.steps as f64;
            let has_time = driver.plan().steps.is_none()
                && driver.spent() < RETRY_SHARE
                && driver.stopped().is_none();
            let has_heavy_tails =
                run.warnings.iter().any(|it| matches!(it, Warning::HeavyTails { .. }));
            if !(could_bias(share, &run)
                && has_time
                && !has_heavy_tails
                && setup.take_more_care(share))
            {
                return Ok(totals.judge(run, setup));
            }
            driver.count_warm_up(totals.steps);
            for block in &mut blocks {
                block.kernel = kernel_for(&block.state, &setup, composer.as_ref());
                block.settled_for = block.settled_for.map(|steps| steps + block.counts.steps);
            }
        }
    }
}

fn kernel_for<'a>(
    state: &State,
    setup: &Setup<'a>,
    composer: Option<&Composer<'a>>,
) -> Box<dyn Kernel + 'a> {
    let chosen = (setup.kernel)(state);
    match composer {
        Some(compose) => compose(Box::new(OnAll(chosen))),
        None => chosen,
    }
}

/// Fails if the target has, or if it was NaN at a proposal that matters.
fn check(blocks: &mut [Block], setup: &Setup) -> Result<(), Error> {
    if let Some(failure) = blocks.iter().find_map(|block| block.failure.clone()) {
        return Err(failure.into());
    }
    for block in blocks {
        if let Some(point) = block.state.harmful_nan()? {
            return Err(Error::Undefined { point: setup.target.point(&point) });
        }
    }
    Ok(())
}

/// The blocks' counts, over all chains.
struct Totals {
    steps: u64,
    divergences: u64,
    unresolved: [f64; 2],
}

impl Totals {
    fn of(blocks: &[Block]) -> Self {
        Self {
            steps: blocks.iter().map(|block| block.counts.steps * block.chains() as u64).sum(),
            divergences: blocks.iter().map(|block| block.counts.divergences).sum(),
            unresolved: [0, 1].map(|at| blocks.iter().map(|it| it.counts.unresolved[at]).sum()),
        }
    }

    /// Adds what only the kernels and the transforms can know to the run's warnings.
    fn judge(self, mut run: Run, setup: Setup) -> Sampled {
        let Self { steps, divergences, unresolved: [at_bound, in_neck] } = self;
        // A region where trajectories diverge holds about as much mass as the share that do.
        let matters = |count: f64| could_bias(count / steps as f64, &run);
        let diverged = SamplingWarning::Divergences {
            count: divergences,
            trajectories: steps,
            could_bias: matters(divergences as f64),
        };
        let has_stalled = run.effort.acceptance == 0.0 && run.trusted();
        let own = [
            matters(in_neck).then_some(SamplingWarning::InNeck),
            (divergences > 0).then(|| diverged.clone()),
            setup.refusals.warning(steps),
            matters(at_bound).then_some(SamplingWarning::AtBound),
            has_stalled.then_some(SamplingWarning::NeverAccepted),
        ];
        if diverged.is_fatal() {
            // More time is no remedy for divergences.
            run.warnings.retain(|warning| warning.code() != "time-limit");
        }
        // These are causes, and the driver's warnings may be only their symptoms.
        let own = setup.warnings.into_iter().chain(own.into_iter().flatten());
        run.warnings.splice(0..0, own.map(Warning::from));
        let is_hamiltonian = setup.strategy.step_size.is_some() || divergences > 0;
        Sampled {
            run,
            strategy: Some(setup.strategy),
            divergences: is_hamiltonian.then_some(divergences),
        }
    }
}
