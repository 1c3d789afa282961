//! A model's marginal likelihood: Z = ∫ prior × likelihood / ∫ prior.
//!
//! Both integrals keep to the bounds and the conditions, so those cut the prior, and it needn't be
//! normalised. That also means that a factor which is wrongly taken as prior is divided out again,
//! and the answer can be wrong by any amount. So nothing is guessed: what might be either is refused.

use std::fmt;

use mh_continuous::integrate::{Integral, Integrated};
use mh_core::{Driver, Plan, Target, Warning};

use crate::error::{Error, ErrorKind, Place, Result};
use crate::factor::Role;
use crate::integration::Integration;
use crate::model::Model;
use crate::prior::Remainder;
use crate::target::Density;
use crate::tolerance::Tolerance;

/// The relative precision for a small model, and for one where each point costs much more.
const RTOL: [f64; 2] = [1e-3, 1e-2];

/// A model is small if its coordinates times its arithmetic come to less than this.
const SMALL: usize = 20_000;

/// No mixture is fitted in more coordinates than this, so populations find the evidence.
const MOST_FOR_A_LATTICE: usize = 500;
/// Their precision by default, which is ample for a Bayes factor.
const POPULATION_RTOL: f64 = 0.1;

/// A computation of a [`Model`]'s marginal likelihood, to be set up.
///
/// ```
/// use mh_model::{Model, Real};
///
/// // Under a uniform prior, each count of heads from 0 to 10 is as likely as any other.
/// let model = Model::builder()
///     .variable("p", Real::new().min(0).max(1))
///     .statement("7 ~ binomial(10, p)")?
///     .build()?;
/// let evidence = model.evidence().run()?;
/// assert!((evidence.log_value.exp() - 1.0 / 11.0).abs() < 1e-4);
/// # Ok::<(), mh_model::Error>(())
/// ```
#[must_use]
pub struct EvidenceIntegral {
    posterior: Density,
    rtol: Option<f64>,
    is_by_population: bool,
    plan: Plan,
}

/// A marginal likelihood: the probability, or the density, of the data under a model.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Evidence {
    /// Its natural logarithm.
    pub log_value: f64,
    /// The standard error of that, which is 0 for an exact sum.
    pub se: f64,
    /// The text of each statement that was taken as prior.
    pub prior_terms: Vec<String>,
    /// Anything that the reader should know about its integrals.
    pub warnings: Vec<Warning>,
}

impl Model {
    /// Its marginal likelihood. Each factor's [`Role`] must be clear, and the prior proper.
    ///
    /// Bounds and conditions cut the prior. But one that reads data may be the likelihood's, as in
    /// `theta > max(y)`, so it is refused unless every factor's role was stated.
    pub fn evidence(&self) -> EvidenceIntegral {
        EvidenceIntegral {
            posterior: self.density.clone(),
            rtol: None,
            is_by_population: false,
            plan: Plan::default(),
        }
    }
}

impl EvidenceIntegral {
    /// Sets the half-width of the logarithm's 95% interval: by default 0.001 for a small model, and
    /// 0.01 for a large one.
    pub fn rtol(self, rtol: impl Into<Option<f64>>) -> Self {
        Self { rtol: rtol.into(), ..self }
    }

    /// Finds it by populations, in any number of variables, real or discrete, and by default to 0.1.
    pub fn by_population(self) -> Self {
        Self { is_by_population: true, ..self }
    }

    /// Sets the seed and the budget.
    pub fn plan(self, plan: Plan) -> Self {
        Self { plan, ..self }
    }

    /// Integrates over real variables, or sums exactly over up to 2^20 discrete states. More need
    /// [`by_population`](Self::by_population).
    pub fn run(&self) -> Result<Evidence> {
        self.posterior.check_roles("evidence")?;
        self.check_conditions()?;
        let [prior, joint] =
            if self.posterior.domain.is_real() { self.integrals()? } else { self.sums()? };
        let priors = self.posterior.having(Role::Prior).filter(|it| it.is_statement());
        Ok(Evidence {
            log_value: joint.log - prior.log,
            se: joint.se.hypot(prior.se),
            prior_terms: priors.map(|it| it.text().to_owned()).collect(),
            warnings: [prior.warnings, joint.warnings].concat(),
        })
    }

    fn check_conditions(&self) -> Result<()> {
        let domain = &self.posterior.domain;
        match domain.conditions.iter().find(|it| domain.scope().reads_data(&it.test)) {
            Some(it) if !self.are_roles_stated() => Err(limit_from_data("condition", &it.source)),
            _ => Ok(()),
        }
    }

    fn are_roles_stated(&self) -> bool {
        self.posterior.factors.iter().all(|factor| factor.is_role_stated)
    }

    /// The masses of the prior, and of the prior times the likelihood.
    fn integrals(&self) -> Result<[Mass; 2]> {
        let posterior = &self.posterior;
        let work = posterior.dimension() * posterior.hints().cost.unwrap_or(0);
        let rtol = self.rtol.unwrap_or(RTOL[usize::from(work > SMALL)]);
        let plan = Plan { time: self.plan.time.map(|time| time / 2), ..self.plan.clone() };
        let prior = match Remainder::of(posterior)? {
            // It is the easier integral, so it is given the smaller share of the error.
            Some(prior) => self.prior_mass(&prior, rtol / 4.0, &plan)?,
            None => Mass::exact(0.0),
        };
        let joint = match self.is_by_population || posterior.dimension() > MOST_FOR_A_LATTICE {
            true => posterior.mass(self.rtol.unwrap_or(POPULATION_RTOL), &plan)?,
            false => {
                Integration::run(posterior, Tolerance { rtol: Some(rtol), atol: None }, &plan)?
            }
        };
        Ok([prior, joint.into()])
    }

    fn prior_mass(&self, prior: &Remainder, rtol: f64, plan: &Plan) -> Result<Mass> {
        let from_data = prior.0.variables.iter().find_map(|it| it.bound_from_data.clone());
        if let Some(bound) = from_data.filter(|_| !self.are_roles_stated()) {
            return Err(limit_from_data("bound", bound));
        }
        if let Some(log) = prior.constant_log() {
            return Ok(Mass::exact(log));
        }
        let integral =
            Integral::from_target(&prior.0).start(prior.start()).rtol(rtol).plan(plan.clone());
        let mass = integral.run().map_err(|failure| prior.refusal(failure))?;
        if mass.diverges() {
            let cause = "the prior seems to be improper: its integral doesn't converge";
            return Err(Error::new(ErrorKind::Improper, cause)
                .remedy("give every variable a proper prior, or a `min` and a `max`"));
        }
        Ok(mass.into())
    }

    fn sums(&self) -> Result<[Mass; 2]> {
        let (posterior, driver) = (&self.posterior, Driver::start(&self.plan));
        let mass = |density: &Density, seed: u64| match density.sum(&driver) {
            Err(error) if error.kind() == ErrorKind::TooManyStates && self.is_by_population => {
                let time = self.plan.time.map(|time| time / 2);
                let rtol = self.rtol.unwrap_or(POPULATION_RTOL) / 2.0_f64.sqrt();
                Ok(density.mass(rtol, &Plan { seed, time, ..self.plan.clone() })?.into())
            }
            sum => sum.map(|sum| Mass::exact(sum.log_abs_value)),
        };
        let joint = mass(posterior, self.plan.seed)?;
        let priors = posterior.having(Role::Prior).cloned().collect();
        let prior = mass(&Density::new(&posterior.domain, priors)?, !self.plan.seed)?;
        if prior.log == f64::NEG_INFINITY {
            return Err(posterior.discrete_refusal(mh_combinatorial::Error::NoStates));
        }
        Ok([prior, joint])
    }
}

fn limit_from_data(what: &str, place: impl Into<Place>) -> Error {
    let cause = format!(
        "this {what} reads data, so it could be prior or likelihood, and the evidence depends on \
         which"
    );
    Error::new(ErrorKind::UnclearLimit, cause).at(place).remedy(
        "give the terms as `prior` and `likelihood`, and it will cut the prior; if it is what the \
         data rule out, drop it, and give the likelihood a term such as `ln(theta > max(y))`",
    )
}

/// The logarithm of an integral or a sum.
struct Mass {
    log: f64,
    se: f64,
    warnings: Vec<Warning>,
}

impl Mass {
    fn exact(log: f64) -> Self {
        Self { log, se: 0.0, warnings: Vec::new() }
    }
}

impl From<Integrated> for Mass {
    fn from(integral: Integrated) -> Self {
        Self { log: integral.log_abs_value, se: integral.relative_se, warnings: integral.warnings }
    }
}

impl Evidence {
    /// Whether the error bar can be believed. If not, a fatal warning says why.
    pub fn trusted(&self) -> bool {
        !self.warnings.iter().any(Warning::is_fatal)
    }
}

impl fmt::Display for Evidence {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Log evidence {:.4} ± {:.4}", self.log_value, self.se)?;
        self.warnings.iter().try_for_each(|warning| write!(out, "\nWarning: {warning}"))
    }
}
