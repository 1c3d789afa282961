//! Choosing how to sample: the coordinates, the kernel, its tuning and the starts.
//!
//! Nothing else in the crate chooses a method.

use std::sync::Arc;

use mh_core::{Driver, Streams};
use mh_lanes::WIDTH;

use crate::adapt::{
    Pilot, Straightening, Tuned, check_gradient, find_funnels, shape_walk, tune_walk,
};
use crate::approx::{BatchEvaluator, Fit, Independent, Mixture, ShapedWalk, Shapes};
use crate::error::Error;
use crate::kernel::{Cycle, Every, Lookahead, RandomWalk, Refusals, Shape, State, Uniform};
use crate::matrix::standard_deviations;
use crate::proposal::{BoxStep, Normal, Proposal};
use crate::rows::Point;
use crate::setup::{CHAINS, Recipe, Setup, usual_chains};
use crate::start::{Start, given_points, restore, unconstrained};
use crate::strategy::{Starts, Strategy};
use crate::transform::Transformed;
use crate::warning::SamplingWarning;

/// A long run gets a chain for every so many effective draws, which is ample for R-hat.
const ESS_PER_CHAIN: f64 = 750.0;
const MOST_CHAINS: usize = 1024;
/// The most coordinates over all chains, beyond which more chains would only fill the cache.
const MOST_COORDINATES: usize = 1 << 20;
/// A guess that turns a time budget into effective draws. It must not depend on the machine.
const OPERATIONS_PER_SECOND: f64 = 1e10;

/// R-hat passes only once each chain has about this many effective draws. So a costly target gets
/// no more chains than its precision target pays for, though enough to compare.
const LEAST_ESS_PER_CHAIN: f64 = 100.0;
const FEWEST_CHAINS: usize = 4;

/// A fit this efficient is worth a draw after each trajectory, even if it has only one mode.
const WORTH_A_JUMP: f64 = 0.1;

/// Past this many variables a fit is tried only if the density costs more than its matrices do.
const MOST_FITTED: usize = 200;

/// After this many independent draws comes a random-walk step, which frees a chain from a point
/// that the fit slights.
const WALK_PERIOD: usize = 20;

/// Each funnel that is made non-centred costs another set-up, so their number is limited.
const MOST_FUNNELS: usize = 8;

/// What the caller asked for.
pub(crate) struct Request<'r, 'a> {
    /// In unconstrained coordinates.
    pub(crate) target: Transformed<'a>,
    pub(crate) starts: &'r [Start],
    pub(crate) leads: &'r [Start],
    pub(crate) shapes: &'r Shapes,
    pub(crate) proposal: &'r Proposal<'a>,
    /// Roughly how much arithmetic the reported quantities take.
    pub(crate) observing_cost: usize,
    /// Whether kernels of the caller's own will step the chains too.
    pub(crate) is_composed: bool,
}

/// Sets a run up. That is done again if it shows a wrong gradient or a funnel.
pub(crate) fn choose<'a>(request: &Request<'_, 'a>, driver: &Driver) -> Result<Setup<'a>, Error> {
    let mut evaluator = BatchEvaluator::new(request.target.clone(), driver, driver.plan().seed);
    let given =
        given_points(&mut evaluator, request.starts, usual_chains(request.target.dimension()))?;
    let lead = |lead| unconstrained(request.target.bounds(), lead);
    evaluator.leads = request.leads.iter().map(lead).collect::<Result<_, _>>()?;
    evaluator.shapes = request.shapes.clone();
    let mut chooser = Chooser {
        request,
        evaluator,
        given,
        funnel: None,
        reached: Vec::new(),
        non_centred: 0,
        wrong_gradient: None,
        many_modes: None,
        light_modes: Vec::new(),
    };
    chooser.check_gradient_at_first()?;
    let mut setup = chooser.attempt()?;
    loop {
        match chooser.attempt_better(&setup) {
            Ok(Some(better)) => setup = better,
            Err(error @ Error::Target(_)) => return Err(error),
            // The last set-up is still sound, if slow, and its run will say what is wrong with it.
            Ok(None) | Err(_) => return Ok(setup),
        }
    }
}

struct Chooser<'r, 'a> {
    request: &'r Request<'r, 'a>,
    evaluator: BatchEvaluator<'a>,
    /// The caller's starts in the evaluator's coordinates, with any gaps filled at random.
    given: Vec<Point>,
    /// One that the last set-up found, and where its chains were, in the non-centred coordinates.
    funnel: Option<Straightening>,
    reached: Vec<Point>,
    non_centred: usize,
    wrong_gradient: Option<SamplingWarning>,
    many_modes: Option<SamplingWarning>,
    light_modes: Vec<(f64, Point)>,
}

impl<'a> Chooser<'_, 'a> {
    fn attempt(&mut self) -> Result<Setup<'a>, Error> {
        match self.request.proposal {
            Proposal::Auto => self.automatic(true),
            Proposal::Hamiltonian => self.automatic(false),
            Proposal::Box(BoxStep(scale)) => self.walk("box", Shape::Box, *scale),
            Proposal::Normal(Normal(scale)) => self.walk("normal", Shape::Normal, *scale),
            Proposal::Uniform => {
                let uniform = Uniform::new(self.evaluator.target.bounds())?;
                self.untuned("uniform", Box::new(move |_| Box::new(uniform.clone())))
            }
            Proposal::Gibbs(gibbs) => {
                let (gibbs, refusals) = (gibbs.clone(), gibbs.begin(self.evaluator.dimension())?);
                let counts = refusals.clone();
                let setup =
                    self.untuned("gibbs", Box::new(move |_| Box::new(gibbs.kernel(&counts))));
                Ok(Setup { refusals, ..setup? })
            }
            Proposal::Custom(custom) => {
                let custom = custom.clone();
                self.untuned("custom", Box::new(move |chains| Box::new(custom.kernel(chains))))
            }
        }
    }

    /// Another set-up, if the points that `last` reached show a fault that it can mend.
    fn attempt_better(&mut self, last: &Setup<'a>) -> Result<Option<Setup<'a>>, Error> {
        if last.typical.is_empty() {
            return Ok(None);
        }
        // Far from the bulk, where it was checked first, a large term can hide a small one's fault.
        if self.check_gradient(&last.typical, &standard_deviations(&last.typical))? {
            return self.attempt().map(Some);
        }
        // Tuned chains have gone further into any neck, and may show one that was missed.
        if self.funnel.is_none() && last.hmc.is_some() {
            self.funnel = self.find_funnel(&last.typical)?;
        }
        let Some(change) = self.funnel.take() else { return Ok(None) };
        (self.reached, self.given) = (change.points(&last.typical), change.points(&self.given));
        // The chains have been wherever the leads were worth following.
        let leads = self.reached.iter().take(self.evaluator.leads.len());
        self.evaluator.leads = leads.map(|it| it.iter().copied().map(Some).collect()).collect();
        self.evaluator.change_target(change.target(&self.evaluator.target));
        self.non_centred += change.funnels;
        if !self.evaluator.values(&self.reached)?.iter().all(|log| log.is_finite()) {
            self.reached.clear();
        }
        let is_reached = self.evaluator.values(&self.given)?.iter().all(|log| log.is_finite());
        is_reached.then(|| self.attempt()).transpose()
    }

    /// A funnel to make non-centred, if chains that have spread out to `points` show one.
    fn find_funnel(&mut self, points: &[Point]) -> Result<Option<Straightening>, Error> {
        // A kernel of the caller's must be able to tell what its coordinates are.
        if self.non_centred >= MOST_FUNNELS || self.request.is_composed {
            return Ok(None);
        }
        match find_funnels(&mut self.evaluator, points) {
            Err(Error::Stopped) => Ok(None),
            found => found,
        }
    }

    /// A gradient that is far wrong would mislead the whole set-up, so it is checked before that.
    fn check_gradient_at_first(&mut self) -> Result<(), Error> {
        if matches!(self.request.proposal, Proposal::Auto | Proposal::Hamiltonian) {
            let dimension = self.evaluator.dimension();
            let point = self.given.first().cloned().unwrap_or_else(|| vec![0.0; dimension]);
            self.check_gradient(&[point], &vec![1.0; dimension])?;
        }
        Ok(())
    }

    /// Drops the gradient if it is wrong near `points`, and says whether it did.
    fn check_gradient(&mut self, points: &[Point], scales: &[f64]) -> Result<bool, Error> {
        let Some(warning) = check_gradient(&mut self.evaluator, points, scales)? else {
            return Ok(false);
        };
        self.wrong_gradient = Some(warning);
        self.evaluator.change_target(self.evaluator.target.without_gradient());
        Ok(true)
    }

    /// Draws from a fit if it is good and `may_draw`; Hamiltonian moves otherwise.
    fn automatic(&mut self, may_draw: bool) -> Result<Setup<'a>, Error> {
        let mut fit = self.fit()?;
        let is_reliable = match &mut fit {
            Some(fit) if may_draw => fit.make_reliable(&mut self.evaluator)?,
            _ => false,
        };
        // By finite differences, one trajectory costs as much as hundreds of draws. And a concave
        // density has no neck for the draws to miss. A walk reaches the tail that a good fit slights.
        let lacks_gradient = may_draw && !self.evaluator.target.hints().has_gradient;
        let is_of_use = |fit: &Fit| lacks_gradient && fit.efficiency() > WORTH_A_JUMP / 2.0;
        let is_well_fitted = fit
            .as_ref()
            .is_some_and(|fit| !fit.has_unseen_modes && fit.efficiency() > WORTH_A_JUMP);
        let mut setup = match fit {
            Some(fit) if is_reliable => self.independent(&fit, WALK_PERIOD),
            Some(fit)
                if is_of_use(&fit)
                    && (fit.sample.is_good() || fit.seems_concave(&mut self.evaluator)?) =>
            {
                self.independent(&fit, 2)
            }
            fit => self.hamiltonian(fit.filter(Fit::is_informative).as_ref(), may_draw)?,
        };
        setup.strategy.is_well_fitted = is_well_fitted && setup.strategy.components.is_some();
        self.count_tuning(self.evaluator.evaluations);
        self.evaluator.evaluations = 0;
        Ok(setup)
    }

    fn independent(&mut self, fit: &Fit, walk_period: usize) -> Setup<'a> {
        let (mixture, target) = (Arc::new(fit.mixture().clone()), self.evaluator.target.clone());
        let kernel: Recipe = Box::new(move |_| {
            let draws = Independent::new(Arc::clone(&mixture)).working_ahead(&target);
            let walk = Every::new(walk_period, ShapedWalk::new(Arc::clone(&mixture)));
            Box::new(Cycle::new().then(draws).then(walk))
        });
        let count = self.chains(false).max(CHAINS);
        let typical = fit.sample.resample(&mut self.evaluator, count);
        let starts = match self.given.is_empty() {
            true => (Starts::Fitted, typical.clone()),
            false => (Starts::Given, self.given.clone()),
        };
        let mut setup = Setup { typical, ..self.setup("independent", kernel, starts) };
        setup.strategy.components = Some(fit.mixture().components().len());
        setup
    }

    fn hamiltonian(&mut self, guide: Option<&Fit>, may_draw: bool) -> Result<Setup<'a>, Error> {
        let reached = std::mem::take(&mut self.reached);
        let goes_on = guide.is_none() && !reached.is_empty();
        let mut first = if goes_on { reached } else { self.unconstrained_starts(guide)?.1 };
        first.truncate(usual_chains(self.evaluator.dimension()));
        let can_jump =
            |fit: &&Fit| fit.modes.len() > 1 || (may_draw && fit.efficiency() > WORTH_A_JUMP);
        let jumps: Option<&Mixture> = guide.filter(can_jump).map(Fit::mixture);
        let BatchEvaluator { target, driver, .. } = &self.evaluator;
        let mut pilot = Pilot::new(target, first, guide, jumps, driver)?;
        // In a funnel the rest of the tuning would be slow, and of no use.
        self.funnel = self.find_funnel(&pilot.points())?;
        if self.funnel.is_none() {
            pilot.finish(!self.request.is_composed)?;
        }
        let (reached, Tuned { hmc, target, scaling, steps }) = (pilot.points(), pilot.into_tuned());
        self.count_tuning(steps);
        // A stated warm-up is counted from the start, and starts that differ are meant to.
        let keeps_given =
            self.evaluator.driver.plan().warmup.is_some() || self.request.starts.len() > 1;
        let starts = match keeps_given && !self.given.is_empty() {
            true => (
                Starts::Given,
                scaling.iter().fold(self.given.clone(), |it, by| by.unconstrain_all(it)),
            ),
            false => (Starts::Pilot, reached.clone()),
        };
        let typical = scaling.iter().fold(reached, |points, by| by.constrain_all(points));
        let untuned = self.setup("hmc", Box::new(|_| Box::new(Cycle::new())), starts);
        let mut setup = Setup { typical, target, ..untuned };
        setup.use_hmc(hmc);
        Ok(setup)
    }

    fn walk(
        &mut self,
        name: &'static str,
        shape: Shape,
        scale: Option<f64>,
    ) -> Result<Setup<'a>, Error> {
        let scales = vec![scale.unwrap_or(1.0); self.evaluator.dimension()];
        let mut walk = RandomWalk { shape, scales };
        let has_spare_lanes =
            self.evaluator.target.hints().is_vectorised && !self.request.is_composed;
        let recipe = |walk: RandomWalk| -> Recipe {
            Box::new(move |chains| match has_spare_lanes && chains.chains() == 1 {
                true => Box::new(Lookahead::new(walk.clone())),
                false => Box::new(walk.clone()),
            })
        };
        if scale.is_some() {
            return self.untuned(name, recipe(walk));
        }
        let fit = self.fit()?.filter(Fit::is_informative);
        let starts = self.own_scale_starts(fit.as_ref())?;
        let draws =
            fit.map_or(Vec::new(), |fit| fit.sample.resample(&mut self.evaluator, 4 * CHAINS));
        let BatchEvaluator { target, driver, .. } = &self.evaluator;
        let draws: Vec<Point> = draws.iter().map(|draw| target.point(draw)).collect();
        shape_walk(&mut walk, &draws);
        let first = &(if draws.is_empty() { &starts.1 } else { &draws })[..WIDTH];
        let mut pilot = State::new(&target.on_own_scale(), first, driver, (Streams::Pilots, 0))?;
        self.count_tuning(tune_walk(&mut walk, &mut pilot)?);
        Ok(Setup { target: target.on_own_scale(), ..self.setup(name, recipe(walk), starts) })
    }

    /// A kernel that needs no tuning, and works on the variables' own scale.
    fn untuned(&mut self, name: &'static str, kernel: Recipe<'a>) -> Result<Setup<'a>, Error> {
        let fit = if self.given.is_empty() { self.fit()? } else { None };
        let starts = self.own_scale_starts(fit.filter(Fit::is_informative).as_ref())?;
        Ok(Setup {
            target: self.evaluator.target.on_own_scale(),
            ..self.setup(name, kernel, starts)
        })
    }

    fn setup(
        &self,
        method: &'static str,
        kernel: Recipe<'a>,
        starts: (Starts, Vec<Point>),
    ) -> Setup<'a> {
        Setup {
            strategy: Strategy {
                method,
                starts: starts.0,
                non_centred: self.non_centred,
                components: None,
                is_well_fitted: false,
                step_size: None,
                most_leapfrogs: None,
            },
            target: self.evaluator.target.clone(),
            kernel,
            starts: starts.1.into_iter().cycle().take(self.chains(method == "hmc")).collect(),
            warnings: self.wrong_gradient.iter().chain(&self.many_modes).cloned().collect(),
            refusals: Refusals::default(),
            light_modes: self.light_modes.clone(),
            hmc: None,
            typical: Vec::new(),
        }
    }

    /// How many chains to run. A long run gets more, so that it has work for many cores.
    fn chains(&self, is_hamiltonian: bool) -> usize {
        let (plan, target) = (self.evaluator.driver.plan(), &self.evaluator.target);
        if self.request.starts.len() > 1 {
            return plan.chains_or(self.request.starts.len());
        }
        let evaluations_per_draw = if is_hamiltonian { 300.0 } else { 30.0 };
        let step = target.target_cost() + self.request.observing_cost + 100;
        let cost = step as f64 * evaluations_per_draw;
        let expected_ess = match (plan.ess_target(), plan.steps, plan.time) {
            (Some(ess), ..) => ess,
            (None, None, Some(time)) => time.as_secs_f64() * OPERATIONS_PER_SECOND / cost,
            _ => 0.0,
        };
        let usual = usual_chains(target.dimension());
        let fewest = match plan.ess_target().filter(|_| target.is_costly()) {
            Some(ess) => ((ess / LEAST_ESS_PER_CHAIN) as usize).clamp(FEWEST_CHAINS, usual),
            None => usual,
        };
        let most = (MOST_COORDINATES / target.dimension()).clamp(usual, MOST_CHAINS);
        let chains = ((expected_ess / ESS_PER_CHAIN) as usize).clamp(fewest, most);
        plan.chains_or(1 << chains.ilog2())
    }

    /// A fit, unless there are too many variables or there is no peak to put it on.
    fn fit(&mut self) -> Result<Option<Fit>, Error> {
        let (dimension, target) = (self.evaluator.dimension(), &self.evaluator.target);
        let is_dear = dimension <= Fit::MOST_VARIABLES && target.target_cost() > dimension.pow(2);
        (self.many_modes, self.light_modes) = (None, Vec::new());
        if dimension > MOST_FITTED && !is_dear {
            return Ok(None);
        }
        // Far from its start, a costly target is likely to be costlier still, or to fail.
        let stays_near = target.is_costly() && !self.given.is_empty();
        let hints =
            self.given.iter().take(self.request.starts.len().min(CHAINS)).cloned().collect();
        let fit = match Fit::new(&mut self.evaluator, hints, stays_near) {
            Err(Error::NoMode) => return Ok(None),
            fit => fit?,
        };
        let found = fit.modes.len();
        let on_own_scale = |(share, top): &(f64, Point)| (*share, self.evaluator.target.point(top));
        self.light_modes = fit.light_modes.iter().map(on_own_scale).collect();
        self.many_modes = fit.has_unseen_modes.then_some(SamplingWarning::ManyModes { found });
        Ok(Some(fit))
    }

    /// The given starts, or else draws from a fit, or else random points: enough for a pilot.
    fn unconstrained_starts(&mut self, fit: Option<&Fit>) -> Result<(Starts, Vec<Point>), Error> {
        if !self.given.is_empty() {
            return Ok((Starts::Given, self.given.clone()));
        }
        let mut starts =
            fit.map_or(Vec::new(), |fit| fit.sample.resample(&mut self.evaluator, CHAINS));
        if let Some(fit) = fit.filter(|fit| fit.modes.len() > 1 && !fit.sample.is_good()) {
            // A poor fit may misjudge the modes' weights. If chains can't leave them, R-hat shows
            // it.
            starts.iter_mut().zip(&fit.modes).for_each(|(start, mode)| start.clone_from(mode));
        }
        if !starts.is_empty() {
            return Ok((Starts::Fitted, starts));
        }
        let count = usual_chains(self.evaluator.dimension());
        if self.evaluator.dimension() > MOST_FITTED && !self.evaluator.leads.is_empty() {
            // No climb has weighed the leads. If chains can't leave them, R-hat shows it.
            let leads = self.evaluator.leads.clone();
            let lead = |chain: usize| &leads[chain * leads.len() / count];
            let near = (0..count).map(|chain| self.evaluator.modest_starts(1, lead(chain)));
            match near.collect::<Result<Vec<_>, _>>() {
                Ok(starts) => return Ok((Starts::Random, starts.concat())),
                Err(error @ Error::Target(_)) => return Err(error),
                Err(_) => {}
            }
        }
        let nothing_fixed = vec![None; self.evaluator.dimension()];
        Ok((Starts::Random, self.evaluator.modest_starts(count, &nothing_fixed)?))
    }

    fn own_scale_starts(&mut self, fit: Option<&Fit>) -> Result<(Starts, Vec<Point>), Error> {
        let (source, unconstrained) = self.unconstrained_starts(fit)?;
        let BatchEvaluator { target, driver, .. } = &self.evaluator;
        let mut points: Vec<Point> = unconstrained.iter().map(|it| target.point(it)).collect();
        for (point, start) in points.iter_mut().zip(self.request.starts.iter().cycle()) {
            *point = restore(std::mem::take(point), start);
        }
        // A start on a bound was moved just inside it when it was checked.
        let distinct = &points[..self.request.starts.len().clamp(1, points.len())];
        let values = BatchEvaluator::new(target.on_own_scale(), driver, 0).values(distinct)?;
        match distinct.iter().cloned().zip(values).find(|(_, value)| !value.is_finite()) {
            Some((point, value)) if value.is_nan() => Err(Error::Undefined { point }),
            Some((point, _)) => Err(Error::ZeroAtStart { point }),
            None => Ok((source, points)),
        }
    }

    /// Counts work done in tuning as warm-up, unless the plan says how long warm-up is.
    fn count_tuning(&self, steps: u64) {
        if self.evaluator.driver.plan().warmup.is_none() {
            self.evaluator.driver.count_warm_up(steps);
        }
    }
}
