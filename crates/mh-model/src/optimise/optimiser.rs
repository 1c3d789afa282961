//! The search that callers set up.

use std::sync::Arc;
use std::time::Instant;

use mh_core::{Plan, Solution, Target};
use mh_formula::{Binary, Expression, Operation, Scope};

use super::best::Best;
use super::objective::Compiled;
use super::structure::Form;
use crate::error::{Error, Part, Result};
use crate::model::Model;
use crate::source::Values;

/// A search holds several copies of a point in every lane, at 256 bytes a coordinate.
const MOST_COORDINATES: usize = 100_000;

/// A search for the best point of a [`Model`], to be set up.
///
/// ```
/// use mh_model::{Discrete, Model};
///
/// let model = Model::builder()
///     .column("benefit", [9.0, 7.0, 6.0, 4.0])
///     .column("cost", [5.0, 4.0, 3.0, 2.0])
///     .variable("x", Discrete::bit().size(4))
///     .condition("dot(cost, x) <= 9")?
///     .estimate("spent", "dot(cost, x)")?
///     .build()?;
/// let best = model.maximise("dot(benefit, x)")?.run()?;
/// assert!(best.optimal && best.value == 17.0);
/// assert_eq!(best.get("x"), Some(&[0.0, 1.0, 1.0, 1.0][..]));
/// # Ok::<(), mh_model::Error>(())
/// ```
#[must_use]
pub struct Optimiser {
    model: Model,
    /// The formula times the sign, which is what is minimised.
    value: Expression,
    /// 1 to minimise, and −1 to maximise.
    sign: f64,
    code: Option<Arc<dyn Target>>,
    plan: Plan,
}

impl Model {
    /// Looks for the least value of a formula, or of a list that is added up, among the points that
    /// meet the conditions. The model must have no statements.
    pub fn minimise(&self, formula: impl Into<Values>) -> Result<Optimiser> {
        self.optimiser(&formula.into(), 1.0)
    }

    /// The same for the greatest.
    pub fn maximise(&self, formula: impl Into<Values>) -> Result<Optimiser> {
        self.optimiser(&formula.into(), -1.0)
    }

    fn optimiser(&self, formulas: &Values, sign: f64) -> Result<Optimiser> {
        // A simplex brings a factor of its own, which only matters to a density.
        if let Some(factor) = self.factors().iter().find(|factor| factor.is_statement()) {
            return Err(Error::invalid("a statement takes no part in optimising")
                .at(&factor.source)
                .remedy("give it to `maximise` instead"));
        }
        if let Some(variable) =
            self.variables().iter().find(|it| it.coordinates.end > MOST_COORDINATES)
        {
            let cause = "this takes the variables past the optimiser's limit of 100,000 numbers";
            return Err(Error::invalid(cause).at(variable.part()));
        }
        let (scope, mut terms) = (self.density.domain.scope(), Vec::new());
        for source in formulas.parse(&Part::Objective)? {
            let term = source.ask(&scope, Scope::expression)?;
            if term.size() > 1 {
                let cause =
                    format!("this must be one number, but it is a vector of {}", term.size());
                return Err(Error::invalid(cause)
                    .at(&source)
                    .remedy("add up its elements with `sum(…)`, or take their `max(…)`"));
            }
            terms.push(term);
        }
        let apply = |op, a, b| scope.apply(Operation::Binary(op), &[a, b]);
        let sum = terms.into_iter().reduce(|a, b| apply(Binary::Add, a, b));
        let sum = sum.ok_or_else(|| Error::invalid("there is no formula").at(Part::Objective))?;
        let value = if sign < 0.0 { scope.call("-", &[sum])? } else { sum };
        Ok(Optimiser { model: self.clone(), value, sign, code: None, plan: Plan::default() })
    }
}

impl Optimiser {
    /// Adds to the formula a function that is computed in code, in place of any added before.
    ///
    /// What `function` gives as its log density is that function's value. Its points are laid out as
    /// [`Model::variables`] says, and keep to their bounds but not always to the conditions.
    pub fn plus(self, function: impl Target + 'static) -> Self {
        Self { code: Some(Arc::new(function)), ..self }
    }

    /// Sets the seed, the budget and any goal.
    pub fn plan(self, plan: Plan) -> Self {
        Self { plan, ..self }
    }

    /// Searches. It fails with [`NoAnswer`](crate::ErrorKind::NoAnswer) if no point is found that
    /// meets the conditions and has a value, or if there is no best value.
    pub fn run(&self) -> Result<Solution<Best>> {
        let (began, sign) = (Instant::now(), self.sign);
        let domain = &self.model.density.domain;
        let code = self.code.clone().map(|code| (sign, code));
        let objective = Compiled::new(domain, self.value.clone(), code)?;
        let form = (!domain.is_real()).then(|| Form::of(&objective));

        let set_up = began.elapsed();
        let time = self.plan.time.map(|time| time.saturating_sub(set_up));
        let plan = Plan { time, goal: self.plan.goal.map(|goal| sign * goal), ..self.plan.clone() };
        let found = match form {
            Some(form) => form.search(&objective, &plan),
            None => mh_continuous::optimise::search(&objective, &plan),
        };
        let mut found = found.map_err(|failure| objective.refusal(failure, sign < 0.0))?;
        found.history.iter_mut().for_each(|(seconds, _)| *seconds += set_up.as_secs_f64());
        // Adding zero takes the sign from −0.
        found.best.value = sign * found.value + 0.0;
        Ok(found.map(|optimum| Best::new(&self.model, optimum), |value| sign * value + 0.0))
    }
}
