//! Means and quantiles under a model.

use std::sync::Arc;

use mh_continuous::Proposal;
use mh_core::{Audit, Driver, Estimate, Observe, Plan, Target};

use crate::error::{Error, ErrorKind, Result};
use crate::method::Method;
use crate::model::Model;
use crate::product::Product;
use crate::quantities::Quantities;
use crate::sampled::Sampled;

/// A run of chains on a [`Model`], to be set up. [`Model::sampler`] makes one.
#[must_use]
pub struct Sampler {
    model: Model,
    /// The model's density times the caller's own, if there is one.
    product: Option<Arc<dyn Target>>,
    moves: Moves,
    is_by_population: bool,
    plan: Plan,
}

enum Moves {
    Real(Proposal<'static>),
    Discrete(mh_combinatorial::Method),
}

/// The exact check of a discrete sampler.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Audited {
    /// The transition matrix and what is wrong with it, if anything. A state lists each coordinate.
    pub audit: Audit<Vec<usize>>,
    /// The exact mean of each reported quantity.
    pub expectations: Vec<Estimate>,
}

impl Model {
    /// Samples it, by default until each reported quantity has 10,000 effective draws, or as few
    /// as 1,000 if the model is costly.
    pub fn sampler(&self) -> Sampler {
        let moves = match self.density.domain.is_real() {
            true => Moves::Real(Proposal::Auto),
            false => Moves::Discrete(mh_combinatorial::Method::Auto),
        };
        Sampler {
            model: self.clone(),
            product: None,
            moves,
            is_by_population: false,
            plan: Plan::default(),
        }
    }
}

impl Sampler {
    /// Chooses how chains move. It fails if that doesn't suit the variables.
    pub fn method(self, method: Method) -> Result<Self> {
        let is_by_population = method == Method::Smc;
        let moves = match self.moves {
            Moves::Real(_) if is_by_population => Moves::Real(Proposal::Auto),
            Moves::Real(_) => Moves::Real(method.on_reals(&self.model.density.domain)?),
            Moves::Discrete(_) => Moves::Discrete(method.on_states()?),
        };
        Ok(Self { moves, is_by_population, ..self })
    }

    /// Multiplies the density by one that is computed in code, such as the fit of a simulation.
    ///
    /// `factor` is given points laid out as [`Model::variables`] says. Those keep to the variables'
    /// bounds, so its own dimension and support are ignored.
    pub fn times(self, factor: impl Target + 'static) -> Self {
        let formulas = self.product.unwrap_or_else(|| Arc::new(self.model.target()));
        Self { product: Some(Arc::new(Product { formulas, code: Arc::new(factor) })), ..self }
    }

    /// Sets the seed, and how long to run.
    pub fn plan(self, plan: Plan) -> Self {
        Self { plan, ..self }
    }

    /// Warms up and samples. Check [`trusted`](mh_core::Run::trusted) before believing the result.
    pub fn run(self) -> Result<Sampled> {
        if self.model.quantities.quantities().is_empty() {
            return Err(Error::new(ErrorKind::NothingToReport, "there is nothing to report")
                .remedy("add an estimate, or report a variable"));
        }
        // Nothing can be read of a factor that is code.
        if self.product.is_some() {
            return self.sample(&self.model, self.plan.clone());
        }
        self.model.sample_with_rare_events(&self.plan, &|model, plan| self.sample(model, plan))
    }

    fn sample(&self, model: &Model, plan: Plan) -> Result<Sampled> {
        let driver = Driver::start(&plan);
        match (&self.moves, self.product.clone()) {
            (Moves::Real(_), product) if self.is_by_population => {
                model.sample_by_population(product, &driver)
            }
            (Moves::Real(Proposal::Auto), None) => model.sample_reals(&driver),
            (Moves::Real(proposal), product) => model.sample_by(product, proposal.clone(), &driver),
            (Moves::Discrete(method), _) => {
                let sampled = self.on_states(model, *method)?.plan(plan).run();
                let mh_combinatorial::Sampled { run, method, sum } =
                    sampled.map_err(|failure| model.density.discrete_refusal(failure))?;
                Ok(Sampled { run, method, divergences: None, states: sum.map(|sum| sum.states) })
            }
        }
    }

    fn on_states(
        &self,
        model: &Model,
        method: mh_combinatorial::Method,
    ) -> Result<mh_combinatorial::Sampler<Arc<dyn Target>, Quantities>> {
        let sampler = model
            .density
            .discrete_sampler(self.product.clone(), model.quantities.clone())?
            .method(method);
        Ok(if self.is_by_population { sampler.by_population() } else { sampler })
    }

    /// Checks the exact transition matrix of the method's moves against the density. The variables
    /// must be discrete, and their states few.
    pub fn audit(self) -> Result<Audited> {
        let Moves::Discrete(method) = self.moves else {
            return Err(Error::invalid("only a sampler of bits and permutations can be audited"));
        };
        let (density, driver) = (&self.model.density, Driver::start(&self.plan));
        let sampler = self.on_states(&self.model, method)?.plan(self.plan.clone());
        let refusal = |failure| density.discrete_refusal(failure);
        let audit = sampler.audit().map_err(refusal)?;
        let exact = sampler.sum_within(&driver).map_err(refusal)?.ok_or_else(Error::stopped)?;
        Ok(Audited { audit, expectations: exact.run.estimates })
    }
}
