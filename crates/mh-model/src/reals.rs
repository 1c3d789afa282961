//! The default method on real variables: chains, in whatever form of the model suits them, and
//! populations where they can't agree.

use std::sync::Arc;

use mh_continuous::kernel::Cycle;
use mh_continuous::{Normal, Particles, Proposal, SamplingWarning, Scout, Strategy, WarmSampler};
use mh_core::population::{Path, Smc};
use mh_core::{Draws, Driver, Plan, Quantity, Run, Stopped, Target, quantile};
use mh_formula::Concavity;

use crate::error::{Error, ErrorKind, Result};
use crate::leads::{Lead, brief};
use crate::model::Model;
use crate::quantities::Quantities;
use crate::sampled::Sampled;

/// The density times a factor that is code, if there is one.
type Product = Option<Arc<dyn Target>>;

/// No more unreported numbers than this are watched, since each must be stored and ranked.
const MOST_UNREPORTED: usize = 32;

/// Among this many modes, chains that lack a good fit cross too seldom. Ten spike-and-slab
/// effects take them a minute, and populations a second.
const MANY_MODES: usize = 32;
/// So many steps show where such chains are.
const GLANCE: usize = 32;

impl Model {
    /// Samples by the default method.
    pub(crate) fn sample_reals(&self, driver: &Driver) -> Result<Sampled> {
        let effects = self.density.effects();
        self.density.check_necks(&effects)?;
        let mut start = self.density.domain.start();
        let warm = self.warm_up(None, Proposal::Auto, &start, driver);
        let points = warm.as_ref().map_or(Vec::new(), WarmSampler::points);
        let strategy = warm.as_ref().ok().and_then(WarmSampler::strategy);
        let has_neck =
            self.has_neck(&effects, &points, strategy.is_some_and(|it| it.non_centred > 0));
        for effect in &effects {
            start[self.density.domain.variables[effect.variable()].coordinates()].fill(None);
        }
        let standardised = || {
            let model = self.standardised(&effects, &points)?;
            model.sample_or_rescue(model.warm_up(None, Proposal::Auto, &start, driver)?, driver)
        };
        if has_neck && let Ok(sampled) = standardised() {
            return Ok(sampled);
        }
        let first = warm.and_then(|warm| self.sample_or_rescue(warm, driver));
        let may_be_a_neck = match &first {
            Ok(sampled) => !sampled.trusted() && driver.can_try_again(),
            Err(error) => error.kind() == ErrorKind::Improper,
        };
        let second = (may_be_a_neck && !has_neck && !effects.is_empty()).then(standardised);
        second.filter(|it| it.as_ref().is_ok_and(|it| it.trusted())).unwrap_or(first)
    }

    /// Samples by a method that was named, or a `product` of the density and code by any method.
    pub(crate) fn sample_by(
        &self,
        product: Product,
        proposal: Proposal<'static>,
        driver: &Driver,
    ) -> Result<Sampled> {
        self.sample(self.checked_warm_up(product, proposal, driver)?)
    }

    /// Samples by populations alone.
    pub(crate) fn sample_by_population(
        &self,
        product: Product,
        driver: &Driver,
    ) -> Result<Sampled> {
        // A population would take a density that is undefined or improper for a sound one, so the
        // sampler first looks it over. A step of a given size leaves nothing to tune.
        let look = Driver::start(&Plan { warmup: Some(0), ..brief(driver) });
        self.checked_warm_up(
            product.clone(),
            Normal::new(1.0).map_err(Error::invalid)?.into(),
            &look,
        )?;
        let particles = match product {
            Some(product) => Scout::default().particles(product, driver).map_err(Error::invalid)?,
            None => self.density.particles(driver)?,
        };
        self.populations(&particles, driver)
    }

    fn checked_warm_up(
        &self,
        product: Product,
        proposal: Proposal<'static>,
        driver: &Driver,
    ) -> Result<WarmSampler<'static>> {
        if product.is_none() {
            self.density.check_necks(&self.density.effects())?;
        }
        self.warm_up(product, proposal, &self.density.domain.start(), driver)
    }

    fn warm_up(
        &self,
        product: Product,
        proposal: Proposal<'static>,
        start: &Lead,
        driver: &Driver,
    ) -> Result<WarmSampler<'static>> {
        // A lead may lie in a neck, which only the default goes on to standardise.
        let is_read = matches!(proposal, Proposal::Auto) && product.is_none();
        let target = product.unwrap_or_else(|| Arc::new(self.density.clone()));
        let mut sampler = mh_continuous::Sampler::from_target(target)
            .observe(self.quantities.clone())
            .start(start.iter().copied())
            .proposal(proposal);
        if is_read {
            let concavity = self.density.concavity();
            let leads = self.density.leads(&concavity, driver);
            let jumps = self.density.jumps(&concavity, &leads, driver);
            sampler = sampler.leads(leads);
            if !concavity.breakers.is_empty() && !concavity.are_plain_scales {
                sampler =
                    sampler.shapes(self.variables().iter().map(|it| vec![it.coordinates().len()]));
            }
            if let Some(unreported) = self.unreported(&concavity)? {
                sampler = sampler.observe(unreported);
            }
            if !jumps.is_empty() {
                sampler = sampler.kernel(move |own| Cycle::new().then(own).then(jumps.clone()));
            }
        }
        sampler.warm_up(driver).map_err(|failure| self.density.real_refusal(failure))
    }

    /// The variables in which modes may differ, and which aren't reported. Chains must agree about
    /// those too, since what is reported may differ too little between modes for R-hat to show it.
    fn unreported(&self, concavity: &Concavity) -> Result<Option<Quantities>> {
        let (domain, mut named, mut outputs) = (&self.density.domain, Vec::new(), Vec::new());
        let breakers = concavity.breakers.iter().map(|&number| &domain.variables[number]);
        for variable in breakers.filter(|it| !it.is_reported) {
            if named.len() + variable.len() <= MOST_UNREPORTED {
                let names = variable.element_names().into_iter();
                named
                    .extend(names.map(|name| Quantity::variable(name).light_tailed().unreported()));
                outputs.push(variable.expression.clone());
            }
        }
        (!named.is_empty()).then(|| Quantities::new(domain, named, outputs)).transpose()
    }

    fn sample(&self, warm: WarmSampler<'_>) -> Result<Sampled> {
        let mh_continuous::Sampled { run, strategy, divergences, .. } =
            warm.sample().map_err(|failure| self.density.real_refusal(failure))?;
        let method = strategy.map_or("none", |strategy| strategy.method);
        Ok(Sampled { run, method, divergences, states: None })
    }

    /// Samples, but by populations if the chains are held in different modes, or would be.
    fn sample_or_rescue(&self, mut warm: WarmSampler<'_>, driver: &Driver) -> Result<Sampled> {
        let is_rugged = |it: &Strategy| {
            it.method == "hmc" && it.components > Some(MANY_MODES) && !it.is_well_fitted
        };
        // A periodogram has placed modes that populations would need to be huge to find.
        if warm.strategy().is_some_and(is_rugged)
            && !self.density.concavity().is_periodic
            && let Some(sampled) = self.in_place_of(&mut warm, driver)?
        {
            return Ok(sampled);
        }
        let chains = self.sample(warm)?;
        let faults = chains.warnings.iter().filter(|warning| warning.is_fatal());
        let (many_modes, others): (Vec<_>, Vec<_>) = faults
            .filter_map(|warning| warning.downcast::<SamplingWarning>())
            .partition(|warning| matches!(warning, SamplingWarning::ManyModes { .. }));
        // Necks and bounds hide mass from populations as they do from chains.
        let is_held = others.is_empty() && (chains.is_unmixed() || !many_modes.is_empty());
        if !is_held || !driver.can_try_again() || self.density.concavity().breakers.is_empty() {
            return Ok(chains);
        }
        let rescued = self.populations(&self.density.particles(driver)?, driver)?;
        Ok(if rescued.trusted() && covers(&rescued, &chains.draws) { rescued } else { chains })
    }

    /// The populations' result, if they reach a precision target in half of the time that is left.
    fn in_place_of(&self, warm: &mut WarmSampler<'_>, driver: &Driver) -> Result<Option<Sampled>> {
        let plan = driver.plan();
        let Some(ess) = plan.ess_target() else { return Ok(None) };
        let time = driver.time_left().map(|left| left / 2);
        let half = Driver::start(&Plan { time, ess: Some(ess), ..plan.clone() });
        let sampled = self.populations(&self.density.particles(&half)?, &half)?;
        let step = |_| {
            warm.step();
            warm.points()
        };
        let steps = Vec::from_iter((0..GLANCE).map(step));
        let of_chain = |chain: usize| steps.iter().map(move |points| points[chain].clone());
        let points = Vec::from_iter((0..steps[0].len()).flat_map(of_chain));
        let visited = Draws::from_columns(steps[0].len(), self.quantities.at(&points));
        let is_done = sampled.trusted() && sampled.effort.stopped == Stopped::Precision;
        Ok((is_done && covers(&sampled, &visited)).then_some(sampled))
    }

    fn populations(&self, particles: &Particles<'static>, driver: &Driver) -> Result<Sampled> {
        let observed = particles.observing(self.quantities.clone());
        let run = Smc::new(particles, Path::Tempered(1.0), driver).sample(&observed);
        Ok(Sampled {
            run: run.map_err(Error::invalid)?,
            method: "smc",
            divergences: None,
            states: None,
        })
    }
}

/// Whether the populations reached every place where a chain was. If not, they may have lost a mode
/// on their way, and nothing says how much it weighs.
fn covers(populations: &Run, chains: &Draws) -> bool {
    (0..populations.estimates.len()).all(|quantity| {
        let reached = populations.draws.column(quantity);
        (0..chains.chains()).all(|chain| {
            let own = chains.chain(quantity, chain);
            let [low, high] = [0.1, 0.9].map(|share| quantile(own.iter().copied(), share));
            reached.iter().any(|&value| value >= low) && reached.iter().any(|&value| value <= high)
        })
    })
}
