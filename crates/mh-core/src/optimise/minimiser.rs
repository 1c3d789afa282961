//! An objective and its constraints, made of plain closures.

use super::objective::{Evaluator, Objective, Relation};
use super::optimum::{NoOptimum, Optimum};
use crate::run::{Plan, Solution};
use crate::target::Support;

type Function<'a, E> = Box<dyn Fn(&[E]) -> f64 + Sync + 'a>;

/// A method for one sort of variables.
pub type Search = fn(&dyn Objective, &Plan) -> Result<Solution<Optimum>, NoOptimum>;

/// A closure to minimise, whose points are slices of `E`. To maximise one, negate it.
#[must_use]
pub struct Minimiser<'a, E> {
    support: Support,
    read: fn(f64) -> E,
    search: Search,
    /// The value, and then each gap.
    functions: Vec<Function<'a, E>>,
    relations: Vec<Relation>,
    start: Vec<Option<f64>>,
    plan: Plan,
}

impl<'a, E> Minimiser<'a, E> {
    /// Minimises `function` on `support` by `search`. `read` makes an element of a coordinate.
    pub fn new(
        support: Support,
        read: fn(f64) -> E,
        search: Search,
        function: impl Fn(&[E]) -> f64 + Sync + 'a,
    ) -> Self {
        let (relations, start, plan) = Default::default();
        Self { support, read, search, functions: vec![Box::new(function)], relations, start, plan }
    }

    /// Keeps to the points where `amount` is at most `limit`.
    pub fn at_most(self, amount: impl Fn(&[E]) -> f64 + Sync + 'a, limit: f64) -> Self {
        self.constrained(Relation::AtMost, move |point| amount(point) - limit)
    }

    /// Keeps to the points where `amount` is at least `limit`.
    pub fn at_least(self, amount: impl Fn(&[E]) -> f64 + Sync + 'a, limit: f64) -> Self {
        self.constrained(Relation::AtMost, move |point| limit - amount(point))
    }

    /// Keeps to the points where `amount` is `wanted`: on real variables, to within rounding.
    pub fn equal(self, amount: impl Fn(&[E]) -> f64 + Sync + 'a, wanted: f64) -> Self {
        self.constrained(Relation::Equal, move |point| amount(point) - wanted)
    }

    /// Keeps to the points where `holds`. The other constraints serve better, since they show the
    /// search how far off a point is.
    pub fn condition(self, holds: impl Fn(&[E]) -> bool + Sync + 'a) -> Self {
        self.constrained(Relation::AtMost, move |point| f64::from(!holds(point)))
    }

    /// Begins at this point, which needn't be feasible. A bit is 0 or 1.
    pub fn start(self, point: impl IntoIterator<Item = f64>) -> Self {
        Self { start: point.into_iter().map(Some).collect(), ..self }
    }

    /// Sets the seed, the budget and any goal.
    pub fn plan(self, plan: Plan) -> Self {
        Self { plan, ..self }
    }

    /// Searches.
    ///
    /// # Errors
    /// If no feasible point with a value is found, or there is no least value.
    pub fn run(&self) -> Result<Solution<Optimum<E>>, NoOptimum> {
        let typed = |Optimum { value, point, optimal }: Optimum| Optimum {
            value,
            point: point.into_iter().map(self.read).collect(),
            optimal,
        };
        Ok((self.search)(self, &self.plan)?.map(typed, |value| value))
    }

    fn constrained(mut self, relation: Relation, gap: impl Fn(&[E]) -> f64 + Sync + 'a) -> Self {
        self.functions.push(Box::new(gap));
        self.relations.push(relation);
        self
    }
}

impl<E> Objective for Minimiser<'_, E> {
    fn support(&self) -> Vec<Support> {
        vec![self.support.clone()]
    }

    fn relations(&self) -> &[Relation] {
        &self.relations
    }

    fn evaluator(&self) -> Evaluator<'_> {
        let mut point = Vec::new();
        Box::new(move |points, rows| {
            for lane in 0..points.len() {
                point.clear();
                point.extend(points.point(lane).map(self.read));
                for (row, function) in rows.iter_mut().zip(&self.functions) {
                    row[lane] = function(&point);
                }
            }
            Ok(())
        })
    }

    fn start(&self) -> Vec<Option<f64>> {
        self.start.clone()
    }
}
