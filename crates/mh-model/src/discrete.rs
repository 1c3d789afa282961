//! A density on bits and permutations, handed to their sampler or summed.

use std::sync::Arc;

use mh_combinatorial::quadratic::Quadratic;
use mh_combinatorial::{Constraint, Error as Failure, Sampled, Sampler, Space};
use mh_core::{Driver, Target};

use crate::declaration::Kind;
use crate::error::{Error, ErrorKind, Result};
use crate::quantities::Quantities;
use crate::target::Density;

/// The exact sum of a function over every state.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sum {
    /// The sum, which is zero or infinite if it lies beyond a double's range.
    pub value: f64,
    /// The natural logarithm of its absolute value.
    pub log_abs_value: f64,
    /// How many states there are, those that break a condition included.
    pub states: u64,
}

impl Density {
    /// A sampler that knows all that the formulas say. It samples this density, or else `product`,
    /// of which this is a factor.
    pub(crate) fn discrete_sampler(
        &self,
        product: Option<Arc<dyn Target>>,
        observed: Quantities,
    ) -> Result<Sampler<Arc<dyn Target>, Quantities>> {
        let violation = self.domain.scope().violation(&self.domain.tests());
        let violation = Quantities::single(&self.domain, "violation", violation)?;
        let form = if product.is_none() { self.quadratic() } else { None };
        let target = product.unwrap_or_else(|| Arc::new(self.clone()));
        let mut sampler =
            Sampler::from_target(target, observed).map_err(Error::invalid)?.violations(violation);
        if let Some((quadratic, constraints)) = form {
            sampler = sampler.quadratic(quadratic, constraints);
        }
        let has_start = self.domain.variables.iter().any(|variable| variable.start.is_some());
        Ok(if has_start { sampler.start(self.domain.first_state()) } else { sampler })
    }

    /// The logarithm and the conditions, if the variables are bits, the one is quadratic in them,
    /// and the others are linear.
    fn quadratic(&self) -> Option<(Quadratic, Vec<Constraint>)> {
        if self.domain.variables.iter().any(|variable| variable.kind != Kind::Bits) {
            return None;
        }
        let scope = self.domain.scope();
        let form = scope.quadratic(&scope.total(&self.logs(), &[]))?;
        let conditions = scope.linear_conditions(&self.domain.tests())?.into_iter();
        let constraints = conditions.map(|(weights, allowed)| Constraint { weights, allowed });
        let linear = form.linear.iter().enumerate().map(|(bit, &weight)| (bit, bit, weight));
        let terms: Vec<_> = linear.chain(form.pairs).collect();
        Some((Quadratic::maximising(self.dimension(), &terms).ok()?, constraints.collect()))
    }

    /// Adds it up over every state, with its sign.
    pub(crate) fn sum(&self, driver: &Driver) -> Result<Sum> {
        let Some(states) = Space::of(self).map_err(Error::invalid)?.states() else {
            let cause =
                "this needs a sum over every state, and there are more than the limit of 2^20";
            return Err(Error::new(ErrorKind::TooManyStates, cause)
                .at(self.domain.variables[0].part())
                .remedy("use 20 bits or fewer, or have it estimated: give an integral an `rtol` of 0.001 or \
                     more, and evidence the method `smc`"));
        };
        // The sum is that of the absolute values, times the mean of the sign under them.
        let observed = Quantities::single(&self.domain, "sign", self.sign())?;
        let sampler = Sampler::from_target(self, observed).map_err(Error::invalid)?;
        let (log_total, sign) = match sampler.sum_within(driver) {
            Ok(Some(Sampled { run, sum: Some(sum), .. })) => (sum.log_total, run.estimates[0].mean),
            Ok(_) => return Err(Error::stopped()),
            Err(Failure::NoStates) => (f64::NEG_INFINITY, 1.0),
            Err(failure) => return Err(self.discrete_refusal(failure)),
        };
        let log_abs_value = log_total + sign.abs().ln();
        let value = if sign < 0.0 { -log_abs_value.exp() } else { log_abs_value.exp() };
        Ok(Sum { value, log_abs_value, states: states as u64 })
    }
}
