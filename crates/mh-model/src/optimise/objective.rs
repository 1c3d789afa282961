//! A formula and a model's conditions, compiled into what the searches evaluate.

use std::sync::Arc;

use mh_core::optimise::{Evaluator, Objective, Relation};
use mh_core::{Hints, Lanes, Outputs, Support, Target};
use mh_formula::{Binary, Constraint, Expression, Program, Scope};

use crate::domain::Domain;
use crate::error::Result;
use crate::variable::Variable;

/// Something to minimise: a formula, and any code times a sign.
pub(super) struct Compiled<'a> {
    pub(super) domain: &'a Domain,
    pub(super) value: Expression,
    pub(super) code: Option<(f64, Arc<dyn Target>)>,
    pub(super) constraints: Vec<Constraint>,
    /// One for each element of each constraint.
    relations: Vec<Relation>,
    /// Its outputs are the value and then the gaps.
    pub(super) program: Program,
    with_gradient: Option<Program>,
}

impl<'a> Compiled<'a> {
    pub(super) fn new(
        domain: &'a Domain,
        value: Expression,
        code: Option<(f64, Arc<dyn Target>)>,
    ) -> Result<Self> {
        let scope = domain.scope();
        let mut tests = domain.tests();
        for variable in &domain.variables {
            tests.extend(implied(variable, &scope)?);
        }
        let constraints = Vec::from_iter(tests.iter().flat_map(|test| scope.constraints(test)));
        let relations = relations(&constraints);
        let gaps = constraints.iter().map(|it| it.gap.clone());
        let program = scope.compile(&Vec::from_iter([value.clone()].into_iter().chain(gaps)))?;
        let wants_gradient = domain.is_real() && constraints.is_empty() && code.is_none();
        let with_gradient =
            wants_gradient.then(|| scope.compile_with_gradient(&value).ok()).flatten();
        Ok(Self { domain, value, code, constraints, relations, program, with_gradient })
    }
}

/// One for each element of each constraint.
pub(super) fn relations(constraints: &[Constraint]) -> Vec<Relation> {
    let relation = |constraint: &Constraint| match constraint.comparison {
        Binary::Equal => Relation::Equal,
        Binary::Less => Relation::Below,
        _ => Relation::AtMost,
    };
    constraints.iter().flat_map(|it| vec![relation(it); it.gap.size()]).collect()
}

/// The condition that a variable's type stands for, beyond the range of each element.
fn implied(variable: &Variable, scope: &Scope) -> Result<Option<Expression>> {
    let places = Vec::from_iter(0..variable.len() as u32);
    Ok(match variable.support() {
        Support::Ordered(_) if places.len() > 1 => {
            let sides = [&places[..places.len() - 1], &places[1..]];
            Some(scope.call("<", &sides.map(|it| scope.pick(&variable.expression, it)))?)
        }
        _ => None,
    })
}

impl Objective for Compiled<'_> {
    fn support(&self) -> Vec<Support> {
        let support = |variable: &Variable| match variable.kind.is_real() {
            true => Support::Real(variable.ranges.clone()),
            false => variable.support(),
        };
        self.domain.variables.iter().map(support).collect()
    }

    fn relations(&self) -> &[Relation] {
        &self.relations
    }

    fn evaluator(&self) -> Evaluator<'_> {
        let mut code = self.code.as_ref().map(|(sign, code)| (*sign, code.evaluator()));
        Box::new(move |points, rows| {
            self.program.evaluate(points.rows(), rows);
            if let Some((sign, code)) = &mut code {
                let mut own = [Lanes::ZERO];
                code.evaluate(points, Outputs::new(&mut own))?;
                rows[0] += own[0] * *sign;
            }
            Ok(())
        })
    }

    fn gradient(&self) -> Option<Evaluator<'_>> {
        let program = self.with_gradient.as_ref()?;
        Some(Box::new(move |points, rows| {
            program.evaluate(points.rows(), rows);
            Ok(())
        }))
    }

    fn hints(&self) -> Hints {
        let code = self.code.as_ref().map(|(_, code)| code.hints());
        Hints {
            cost: code.map_or(Some(0), |it| it.cost).map(|cost| cost + self.program.cost()),
            is_vectorised: code.is_none_or(|it| it.is_vectorised),
            ..Hints::default()
        }
    }

    fn start(&self) -> Vec<Option<f64>> {
        match self.domain.start() {
            start if self.domain.is_real() => start,
            start if start.iter().all(Option::is_none) => Vec::new(),
            _ => self.domain.first_state().into_iter().map(|entry| Some(entry as f64)).collect(),
        }
    }
}
