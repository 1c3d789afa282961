//! A sampler's complaint about a point or a coordinate, told in terms of the model.

use mh_formula::{Expression, Scope};

use crate::error::{Error, ErrorKind, Part, Result};
use crate::factor::Factor;
use crate::target::Density;
use crate::variable::Variable;

const START_ELSEWHERE: &str = "give the variables a `start` where the density is positive";

impl Density {
    /// Why it couldn't be sampled or integrated on real variables.
    pub(crate) fn real_refusal(&self, failure: mh_continuous::Error) -> Error {
        use mh_continuous::Error as Failure;
        let about = |kind, coordinate: usize, cause: &str| {
            let (variable, name) = self.element(coordinate);
            Error::new(kind, cause.replace("{}", &format!("`{name}`"))).at(variable.part())
        };
        match failure {
            Failure::Undefined { point } => self.explain(&point, "at"),
            Failure::ZeroAtStart { point } => self.explain(&point, "at the start,"),
            Failure::NoStart { point } => self.explain(&point, "at every point tried, such as"),
            Failure::Improper { coordinate } => {
                let cause = "the density does not fall away along {}, so its total is infinite";
                about(ErrorKind::Improper, coordinate, cause)
                    .remedy("give it a prior, or a `min` and a `max`")
            }
            Failure::Unbounded { coordinate } => {
                about(ErrorKind::Invalid, coordinate, "the uniform proposal needs bounds on {}")
                    .remedy("give it a finite `min` and `max`")
            }
            Failure::NoConditional { coordinate } => {
                about(ErrorKind::NoConditional, coordinate, "{} has no conditional distribution")
            }
            Failure::StartOutOfBounds { coordinate } => {
                about(ErrorKind::Invalid, coordinate, "{} can't start there")
                    .remedy("choose a `start` strictly within its bounds")
            }
            Failure::Stopped => Error::stopped(),
            Failure::NoMode => Error::new(ErrorKind::NoAnswer, failure),
            _ => Error::invalid(failure),
        }
    }

    /// Why it couldn't be sampled or summed on discrete variables.
    pub(crate) fn discrete_refusal(&self, failure: mh_combinatorial::Error) -> Error {
        use mh_combinatorial::Error as Failure;
        let start = &self.domain.first_state();
        let explain = |state: &[usize], place| {
            self.explain(&state.iter().map(|&entry| entry as f64).collect::<Vec<_>>(), place)
        };
        match failure {
            Failure::UndefinedWeight(state) => explain(&state, "at"),
            Failure::ImpossibleStart => explain(start, "at the start,"),
            Failure::NoStates => explain(start, "and no state has any weight; for instance")
                .remedy("loosen the condition, or check the density"),
            Failure::NoStartFound => explain(start, "at every state tried, such as"),
            Failure::WrongMethod { .. } | Failure::TooLarge { .. } => {
                Error::new(ErrorKind::WrongMethod, failure)
                    .at(Part::Method)
                    .remedy("`auto` takes any bits and permutations")
            }
            Failure::Core(mh_core::Error::Stopped(_)) => Error::stopped(),
            _ => Error::invalid(failure),
        }
    }

    /// Points at the condition that fails at `point`, or the factor that isn't finite there.
    ///
    /// `place` leads up to the point in the message, as in "at" or "at the start,".
    fn explain(&self, point: &[f64], place: &str) -> Error {
        self.find_fault(point, place).unwrap_or_else(|error| error)
    }

    fn find_fault(&self, point: &[f64], place: &str) -> Result<Error> {
        let scope = self.domain.scope();
        let values = |outputs: &[Expression]| scope.compile(outputs).map(|it| it.at(point));
        for condition in &self.domain.conditions {
            if values(&[scope.all(std::slice::from_ref(&condition.test))])?[0] == 0.0 {
                let point = self.describe(&scope.variables_in(&condition.test), point, &scope);
                let cause = format!("this condition is false {place} {point}");
                let error = Error::new(ErrorKind::NoStart, cause).at(&condition.source);
                return Ok(error.remedy(START_ELSEWHERE));
            }
        }
        let logs = values(&self.factors.iter().map(|it| it.log.clone()).collect::<Vec<_>>())?;
        let first = |test: fn(f64) -> bool| self.factors.iter().zip(&logs).find(|it| test(*it.1));
        let Some((factor, &log)) = first(f64::is_nan).or_else(|| first(f64::is_infinite)) else {
            // The sum overflowed, or the fault is in a factor that is the caller's code.
            let point = self.describe(&[], point, &scope);
            let cause =
                format!("the density is zero, infinite or not a number (NaN) {place} {point}");
            return Ok(Error::new(ErrorKind::Undefined, cause));
        };
        let is_negative =
            |function| values(&[scope.signed_log(function).1]).is_ok_and(|sign| sign[0] < 0.0);
        let (fault, remedy) = match log {
            f64::NEG_INFINITY => ("makes the density zero", START_ELSEWHERE.to_owned()),
            f64::INFINITY => {
                ("is infinite", "give the variables a `start` where it is finite".to_owned())
            }
            _ if factor.positive().is_some_and(is_negative) => {
                ("is negative", self.advice_on_bounds(factor, point))
            }
            _ => ("is not a number (NaN)", self.advice_on_bounds(factor, point)),
        };
        let kind = if log.is_nan() { ErrorKind::Undefined } else { ErrorKind::NoStart };
        let cause =
            format!("this {fault} {place} {}", self.describe(factor.variables(), point, &scope));
        Ok(Error::new(kind, cause).at(&factor.source).remedy(remedy))
    }

    /// How to keep the variables to where a factor is defined.
    fn advice_on_bounds(&self, factor: &Factor, point: &[f64]) -> String {
        const IN_GENERAL: &str =
            "keep the variables to where it is defined, with `min`, `max` or a `condition`";
        let variables = factor.variables().iter().map(|&number| &self.domain.variables[number]);
        let is_negative = |it: &&Variable| point[it.coordinates()].iter().any(|&x| x < 0.0);
        match variables.filter(is_negative).map(Variable::name).collect::<Vec<_>>()[..] {
            [] => IN_GENERAL.to_owned(),
            [name] => {
                format!("if `{name}` must be positive, give it `min = 0`; otherwise {IN_GENERAL}")
            }
            _ => format!(
                "give `min = 0` to any variable that must be positive; otherwise {IN_GENERAL}"
            ),
        }
    }

    /// `x = 1.5, y = -2`: the values of some variables, or of all if none is named.
    fn describe(&self, variables: &[usize], point: &[f64], scope: &Scope) -> String {
        const MOST_SHOWN: usize = 10;
        let all = self.domain.variables.iter().enumerate();
        let chosen = all.filter(|(number, _)| variables.is_empty() || variables.contains(number));
        let elements = chosen.flat_map(|(_, it)| it.elements_at(point, scope));
        let mut shown: Vec<String> = elements
            .take(MOST_SHOWN + 1)
            .map(|(name, value)| format!("{name} = {}", six_digits(value)))
            .collect();
        if let Some(surplus) = shown.get_mut(MOST_SHOWN) {
            "…".clone_into(surplus);
        }
        shown.join(", ")
    }

    /// The variable that holds a coordinate, and the name of that element.
    fn element(&self, coordinate: usize) -> (&Variable, String) {
        let variables = &self.domain.variables;
        let variable = &variables[variables.partition_point(|it| it.coordinates.end <= coordinate)];
        (variable, variable.element_names().swap_remove(coordinate - variable.coordinates.start))
    }
}

pub(crate) fn six_digits(value: f64) -> String {
    let rounded: f64 = format!("{value:.5e}").parse().unwrap_or(value);
    let is_positional = rounded == 0.0 || (1e-4..1e10).contains(&rounded.abs());
    if is_positional { (rounded + 0.0).to_string() } else { format!("{rounded:e}") }
}
