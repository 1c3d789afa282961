//! What a run reports: the variables, and then the estimates.

use std::collections::HashSet;
use std::sync::Arc;

use mh_core::{Lanes, Observe, Observer, Quantity};
use mh_formula::{Expression, Program, Scope, WIDTH};

use crate::declaration::Kind;
use crate::domain::Domain;
use crate::error::{Error, Part, Result};
use crate::source::Source;
use crate::variable::element_names;

const MOST_QUANTITIES: usize = 2_000_000;

/// Some named functions of a point, compiled together.
#[derive(Clone)]
pub(crate) struct Quantities {
    named: Arc<[Quantity]>,
    /// Their elements, end to end, are the quantities.
    pub(crate) outputs: Arc<[Expression]>,
    program: Arc<Program>,
}

impl Quantities {
    pub(crate) fn new(
        domain: &Domain,
        named: Vec<Quantity>,
        outputs: Vec<Expression>,
    ) -> Result<Self> {
        let program = Arc::new(domain.compile(&outputs)?);
        Ok(Self { named: named.into(), outputs: outputs.into(), program })
    }

    /// The variables that are reported, and then each element of each estimate. Those that are
    /// `piled` against a bound have every moment, however their draws look.
    pub(crate) fn reported(
        domain: &Domain,
        estimates: &[(String, Source)],
        piled: &[usize],
    ) -> Result<Self> {
        let (mut named, mut outputs, mut variables) = (Vec::new(), Vec::new(), HashSet::new());
        for (number, variable) in domain.variables.iter().enumerate().filter(|it| it.1.is_reported)
        {
            let (names, values) = variable.reported();
            named.extend(names.into_iter().map(match variable.kind {
                _ if piled.contains(&number) => |name| Quantity::variable(name).light_tailed(),
                Kind::Real | Kind::Ordered => Quantity::variable,
                Kind::Simplex => |name| Quantity::variable(name).light_tailed(),
                Kind::Bits => Quantity::event,
                Kind::Permutation => Quantity::discrete,
            }));
            outputs.push(values.clone());
            variables.insert(variable.name());
        }
        let scope = domain.scope();
        for (name, source) in estimates {
            if variables.contains(name.as_str()) {
                if source.formula.text().trim() == name {
                    continue;
                }
                return Err(Error::invalid(format!("the variable `{name}` is already reported"))
                    .at(Part::Estimate(name.clone()))
                    .remedy("give this estimate another name"));
            }
            let estimate = source.ask(&scope, Scope::estimate)?;
            let is_random = scope.is_random(&estimate);
            if is_random && !domain.is_real() {
                return Err(Error::invalid(
                    "random numbers can be drawn only beside real variables",
                )
                .at(source)
                .remedy("estimate the mean or the chance that the draw would have"));
            }
            if named.len() + estimate.size() > MOST_QUANTITIES {
                return Err(Error::invalid("this passes the limit of 2 million reported numbers")
                    .at(source)
                    .remedy("report a summary, such as its `mean(…)`, or a part of it"));
            }
            let is_event = scope.is_yes_no(&estimate) && !scope.variables_in(&estimate).is_empty();
            let quantity = match (is_event, domain.is_real()) {
                _ if is_random => |name| Quantity::derived(name).auxiliary(),
                (true, _) => Quantity::event,
                (false, true) => Quantity::derived,
                (false, false) => Quantity::discrete,
            };
            named.extend(
                element_names(name, &estimate, estimate.size() > 1).into_iter().map(quantity),
            );
            outputs.push(estimate);
        }
        drop(scope);
        Self::new(domain, named, outputs)
    }

    /// The quantities that are the elements of one output.
    pub(crate) fn elements(&self, output: usize) -> std::ops::Range<usize> {
        let first = self.outputs[..output].iter().map(Expression::size).sum();
        first..first + self.outputs[output].size()
    }

    /// A scalar that a method needs for its own use.
    pub(crate) fn single(domain: &Domain, name: &str, value: Expression) -> Result<Self> {
        Self::new(domain, vec![Quantity::discrete(name)], vec![value])
    }

    /// Each one's values at some points.
    pub(crate) fn at(&self, points: &[Vec<f64>]) -> Vec<Vec<f64>> {
        columns(&self.program, points)
    }
}

/// A program's values at some points: a column for each output.
pub(crate) fn columns(program: &Program, points: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let mut rows = vec![Lanes::ZERO; program.outputs()];
    let mut columns = vec![Vec::new(); rows.len()];
    for block in points.chunks(WIDTH) {
        let row = |at: usize| Lanes::from_fn(|lane| block[lane % block.len()][at]);
        program.evaluate(&Vec::from_iter((0..block[0].len()).map(row)), &mut rows);
        columns.iter_mut().zip(&rows).for_each(|(column, row)| column.extend(&row[..block.len()]));
    }
    columns
}

impl Observe for Quantities {
    fn quantities(&self) -> &[Quantity] {
        &self.named
    }

    fn observer<'a>(&self) -> Observer<'a> {
        let program = Arc::clone(&self.program);
        Box::new(move |points, rows| program.evaluate(points.rows(), rows))
    }

    fn cost(&self) -> usize {
        self.program.cost()
    }
}
