//! Building expressions with no formula text, as another language's front end would.

use super::operations::Operation;
use super::store::Scope;
use crate::check::{Call, Expression};
use crate::error::{Error, ErrorKind};
use crate::ir::{Mark, Statistic};
use crate::library::Distribution;
use crate::syntax::{Infix, operator};
use crate::tape::Program;

/// These make the same checks, and the same nodes, as a formula does. Their errors have no place.
///
/// ```
/// use mh_formula::{Distribution, Role, Scope, Variable};
///
/// let mut scope = Scope::new();
/// let mu = scope.declare("mu", Variable::real(1));
/// let (y, sd) = (scope.data(vec![1.0, 2.0, 6.0])?, scope.number(2.0));
/// let mean = scope.call("+", &[mu, scope.number(1.0)])?;
/// let log = scope.statement(Distribution::named("normal").unwrap(), &[y, mean, sd])?;
/// assert_eq!(scope.role(&log), Role::Likelihood);
/// assert_eq!(scope.compile_with_gradient(&log)?.at(&[0.0])[1], 1.5);
/// # Ok::<(), mh_formula::Error>(())
/// ```
impl Scope {
    /// A constant.
    pub fn number(&self, value: f64) -> Expression {
        Expression::of(self.ir.number(value))
    }

    /// Observed numbers, of which there must be at least one.
    pub fn data(&self, values: Vec<f64>) -> Result<Expression, Error> {
        if values.is_empty() {
            return Err(Error::new(ErrorKind::Shape, "a vector needs at least one element"));
        }
        Ok(Expression::of(self.ir.data(values).marked(Mark::Data)))
    }

    /// An operator or a function, by the name that it has in formulas: `+`, `exp`, `normal_lcdf`.
    pub fn call(&self, name: &str, arguments: &[Expression]) -> Result<Expression, Error> {
        match (operator(name), arguments) {
            (Some(infix), [_, _]) => self.on(arguments).infix(infix),
            (Some(Infix::Subtract), [_]) => self.on(arguments).apply(|x| -x[0]),
            _ => self.on(arguments).named(name, &(0..0)),
        }
    }

    /// `[a, b, …]`.
    pub fn join(&self, items: &[Expression]) -> Result<Expression, Error> {
        self.on(items).join()
    }

    /// `vector[index]`.
    pub fn index(&self, vector: &Expression, index: &Expression) -> Result<Expression, Error> {
        self.on(&[vector.clone(), index.clone()]).index()
    }

    /// `subject ~ distribution(…)`, given the subject and then the parameters.
    pub fn statement(
        &self,
        distribution: Distribution,
        arguments: &[Expression],
    ) -> Result<Expression, Error> {
        self.on(arguments).statement(distribution)
    }

    fn on(&self, operands: &[Expression]) -> Call<'_> {
        Call::new(self.checker(), operands.to_vec())
    }
}

impl Distribution {
    /// The log density, as a program whose inputs are a value and then the parameters. That
    /// of `ordered_logistic` takes one cut.
    pub fn program(self) -> Program {
        Operation::Of(self, Statistic::LogDensity).program(1 + self.parameters())
    }
}
