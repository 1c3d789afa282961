//! The log likelihood of each observation at each draw, as cross-validation needs it.

use std::ops::Range;

use mh_core::{Draws, Estimate, Lanes, Observe, Quantity};
use mh_formula::Simplex;
use mh_lanes::WIDTH;

use crate::error::{Error, Result};
use crate::factor::{Factor, Role};
use crate::model::Model;

/// The most values in all, which take 2 GB.
const MOST_VALUES: usize = 250_000_000;
/// It stands for a smaller chance in a simplex, such as 0, whose coordinates would be infinite.
const LEAST_CHANCE: f64 = 1e-300;

/// One factor of a likelihood, observation by observation.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Pointwise {
    /// The factor's subject as it was written, or its whole formula if it has none.
    pub subject: String,
    /// How many terms its `~` or its outermost `sum` adds up. Any other factor is one observation.
    pub observations: usize,
    /// The log likelihoods: by observation, then by chain, then by draw.
    pub values: Vec<f64>,
}

impl Model {
    /// Each factor of the likelihood for LOO or WAIC, given the `estimates` and the `draws` of a
    /// run of this model.
    ///
    /// Each factor's [`Role`] must be clear, and the variables of the likelihood reported.
    pub fn log_likelihood(&self, estimates: &[Estimate], draws: &Draws) -> Result<Vec<Pointwise>> {
        self.density.check_roles("pointwise likelihood")?;
        let names = self.quantities.quantities().iter().map(Quantity::name);
        if !names.eq(estimates.iter().map(|estimate| estimate.name.as_str())) {
            return Err(Error::invalid("these draws are of another model's quantities"));
        }
        let (domain, count) = (&self.density.domain, draws.chains() * draws.per_chain());
        let mut room = MOST_VALUES;
        let pointwise = |factor: &Factor| {
            let mut read = factor.variables().iter().map(|&number| &domain.variables[number]);
            if let Some(hidden) = read.find(|variable| !variable.is_reported) {
                let cause = format!("the likelihood reads `{}`, which has no draws", hidden.name);
                return Err(Error::invalid(cause).at(hidden.part()).remedy("report it"));
            }
            let each = domain.scope().summands(&factor.log);
            let observations = each.size();
            room = room.checked_sub(observations.saturating_mul(count)).ok_or_else(|| {
                Error::invalid("observations times draws pass the limit of 250 million")
                    .at(&factor.source)
                    .remedy("store fewer `draws`")
            })?;
            let program = domain.compile(&[each])?;
            let mut points = vec![Lanes::ZERO; program.inputs()];
            let mut rows = vec![Lanes::ZERO; observations];
            let mut values = vec![0.0; observations * count];
            for first in (0..count).step_by(WIDTH) {
                let len = WIDTH.min(count - first);
                self.load(draws, first..first + len, &mut points);
                program.evaluate(&points, &mut rows);
                for (of_observation, row) in values.chunks_mut(count).zip(&rows) {
                    of_observation[first..first + len].copy_from_slice(&row[..len]);
                }
            }
            let subject = factor.source.formula.subject().unwrap_or(factor.text()).to_owned();
            Ok(Pointwise { subject, observations, values })
        };
        self.density.having(Role::Likelihood).map(pointwise).collect()
    }

    /// Writes the coordinates of the reported variables at some draws, one draw to a lane.
    fn load(&self, draws: &Draws, batch: Range<usize>, points: &mut [Lanes]) {
        let in_lanes = |quantity: usize| {
            let values = &draws.column(quantity)[batch.clone()];
            Lanes::from_fn(|lane| values[lane.min(values.len() - 1)])
        };
        // They are the first outputs.
        let reported = self.variables().iter().filter(|variable| variable.is_reported);
        for (output, variable) in reported.enumerate() {
            let values = Vec::from_iter(self.quantities.elements(output).map(in_lanes));
            let own = &mut points[variable.coordinates()];
            if variable.simplex.is_none() {
                own.copy_from_slice(&values);
                continue;
            }
            for lane in 0..WIDTH {
                let chances = Vec::from_iter(values.iter().map(|it| it[lane].max(LEAST_CHANCE)));
                for (row, coordinate) in own.iter_mut().zip(Simplex::coordinates_of(&chances)) {
                    row[lane] = coordinate;
                }
            }
        }
    }
}
