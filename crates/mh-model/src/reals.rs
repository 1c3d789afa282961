//! The default method on real variables: chains, in whatever form of the model suits them, and
//! populations where they can't agree.

use std::sync::Arc;

use mh_continuous::kernel::Cycle;
use mh_continuous::{Normal, Particles, Proposal, SamplingWarning, Scout, WarmSampler};
use mh_core::population::{Path, Smc};
use mh_core::{Driver, Plan, Quantity, Run, Target, quantile};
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

    /// Samples, and again by populations if the chains are held in different modes.
    fn sample_or_rescue(&self, warm: WarmSampler<'_>, driver: &Driver) -> Result<Sampled> {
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
        Ok(if rescued.trusted() && covers(&rescued, &chains) { rescued } else { chains })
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
fn covers(populations: &Run, chains: &Run) -> bool {
    (0..chains.estimates.len()).all(|quantity| {
        let reached = populations.draws.column(quantity);
        (0..chains.draws.chains()).all(|chain| {
            let own = chains.draws.chain(quantity, chain);
            let [low, high] = [0.1, 0.9].map(|share| quantile(own.iter().copied(), share));
            reached.iter().any(|&value| value >= low) && reached.iter().any(|&value| value <= high)
        })
    })
}
