//! Integrals and sums over a model's variables.

use mh_continuous::Error as Failure;
use mh_continuous::integrate::{self, Integrated, Sampling};
use mh_core::{Caveat, Driver, Plan};

use crate::discrete::Sum;
use crate::error::{Error, Part, Result};
use crate::factor::{Factor, Written};
use crate::integration::Integration;
use crate::method::Method;
use crate::model::Model;
use crate::source::{Source, Values};
use crate::target::Density;
use crate::tolerance::Tolerance;

/// An integral over a [`Model`]'s variables, within their bounds and conditions, to be set up.
///
/// ```
/// use mh_model::{Model, Real};
///
/// let model = Model::builder().variable("x", Real::new().min(0).max("pi")).build()?;
/// let integral = model.integral_of("x * cos(x)")?.rtol(1e-8).run()?;
/// assert!(integral.trusted() && (integral.value + 2.0).abs() < 1e-8);
/// # Ok::<(), mh_model::Error>(())
/// ```
#[must_use]
pub struct Integral {
    integrand: Density,
    rtol: Option<f64>,
    atol: Option<f64>,
    normaliser: Option<f64>,
    plan: Plan,
}

impl Model {
    /// The integral of its density as written, with no factor left out or normalised.
    pub fn integral(&self) -> Integral {
        let (integrand, plan) = (self.density.clone(), Plan::default());
        Integral { integrand, rtol: None, atol: None, normaliser: None, plan }
    }

    /// The integral of `function`, of either sign, times its density. With no statement, that is 1.
    pub fn integral_of(&self, function: &str) -> Result<Integral> {
        let integrand = self.density.signed(&self.density.factors, Part::Integrand, function)?;
        Ok(Integral { integrand, ..self.integral() })
    }
}

impl Integral {
    /// Stops once the half-width of the 95% interval is within this share of the value. It is 1e-4
    /// unless [`atol`](Self::atol) or a time limit is given.
    pub fn rtol(self, rtol: impl Into<Option<f64>>) -> Self {
        Self { rtol: rtol.into(), ..self }
    }

    /// Stops once the half-width of the 95% interval is within this.
    pub fn atol(self, atol: impl Into<Option<f64>>) -> Self {
        Self { atol: atol.into(), ..self }
    }

    /// Sets the seed and the budget.
    pub fn plan(self, plan: Plan) -> Self {
        Self { plan, ..self }
    }

    /// Gives the integral of the absolute value of [`sample`](Self::sample)'s density, which is
    /// otherwise estimated.
    pub fn normaliser(self, value: impl Into<Values>) -> Result<Self> {
        let values = value.into().constant(&Part::Normaliser, &self.integrand.domain.scope())?;
        match values[..] {
            [value] if value > 0.0 && value.is_finite() => {
                Ok(Self { normaliser: Some(value), ..self })
            }
            _ => Err(Error::invalid("a normaliser must be one positive number")
                .at(Part::Normaliser)
                .remedy("give the integral of the density's absolute value, or drop it")),
        }
    }

    /// Integrates over real variables or, given an [`rtol`](Self::rtol), estimates a sum over any
    /// number of discrete ones. Check [`Integrated::trusted`] before believing the result.
    pub fn run(&self) -> Result<Integrated> {
        let tolerance = Tolerance { rtol: self.rtol, atol: self.atol };
        let result = match self.rtol {
            Some(rtol) if !self.integrand.domain.is_real() => {
                self.integrand.mass(rtol, &self.plan)?
            }
            _ => self
                .on_reals()
                .and_then(|_| Integration::run(&self.integrand, tolerance, &self.plan))?,
        };
        Ok(self.knowing_zero(result))
    }

    /// Integrates by the textbook method, which is far slower than [`run`](Self::run): chains
    /// sample the absolute value of `density`, and average the integrand's ratio to it.
    pub fn sample(&self, density: &str, method: Method) -> Result<Integrated> {
        let integral = self.on_reals()?;
        let density = self.integrand.signed(&[], Part::SampledDensity, density)?;
        let proposal = method.on_reals(&density.domain)?;
        let sampling = Sampling::new(&density).normaliser(self.normaliser).proposal(proposal);
        let result = integral.sample(sampling).map_err(|failure| match &failure {
            Failure::Undefined { point } if self.integrand.log_at(point).is_nan() => {
                self.integrand.real_refusal(failure)
            }
            _ => density.real_refusal(failure),
        })?;
        Ok(self.knowing_zero(result))
    }

    /// Adds up over every state of discrete variables, if there are 2^20 at most.
    pub fn sum(&self) -> Result<Sum> {
        if self.integrand.domain.is_real() {
            return Err(Error::invalid("real variables can't be summed").remedy("call `run`"));
        }
        self.integrand.sum(&Driver::start(&self.plan))
    }

    fn on_reals(&self) -> Result<integrate::Integral<'_>> {
        if !self.integrand.domain.is_real() {
            return Err(
                Error::invalid("discrete variables are summed exactly").remedy("call `sum`")
            );
        }
        let integral = integrate::Integral::from_target(&self.integrand);
        let integral = integral.start(self.integrand.domain.start());
        Ok(integral.rtol(self.rtol).atol(self.atol).plan(self.plan.clone()))
    }

    fn knowing_zero(&self, mut result: Integrated) -> Integrated {
        if self.integrand.is_zero() {
            result.warnings = vec![ZeroEverywhere.into()];
        }
        result
    }
}

impl Density {
    /// The product of `factors` and a function of either sign, on the same variables.
    fn signed(&self, factors: &[Factor], part: Part, function: &str) -> Result<Self> {
        let own =
            Factor::new(Written::Signed, Source::parse(part, function)?, &self.domain.scope())?;
        Self::new(&self.domain, [factors, &[own]].concat())
    }
}

/// The formula itself reduces to 0, so to have met no other value is no cause for doubt.
#[derive(Debug)]
struct ZeroEverywhere;

impl std::fmt::Display for ZeroEverywhere {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("The integrand is nonzero at no point.")
    }
}

impl Caveat for ZeroEverywhere {
    fn code(&self) -> &'static str {
        "all-zero"
    }

    fn is_fatal(&self) -> bool {
        false
    }
}
