//! Densities: their terms and factors, their conditions, and their logarithms.

use super::store::Scope;
use crate::check::{self, Expression, Facts, Joined};
use crate::error::{Error, ErrorKind};
use crate::ir::{Log, Node, Role, Statistic};
use crate::library::{Distribution, Domain};
use crate::syntax::{Form, Formula};

/// One of the terms that add up to a log density.
#[derive(Clone, Debug)]
pub struct Term {
    /// Its value, a scalar.
    pub log: Expression,
    /// Present if it has the form `variable ~ …`, with a continuous distribution whose
    /// parameters are sure to be in range.
    pub prior: Option<Prior>,
}

/// A term whose integral over one variable is 1, provided that its bounds cover `support`.
#[derive(Clone, Debug, PartialEq)]
pub struct Prior {
    /// The variable, numbered from 0 in the order of declaration. No parameter depends on it.
    pub variable: usize,
    /// The least and greatest values that the distribution can give.
    pub support: (f64, f64),
}

/// A use of a distribution: a `~`, or a call of a `_logpdf` or its kin.
#[derive(Clone, Debug)]
pub struct Factor {
    /// Which distribution.
    pub distribution: Distribution,
    /// What is taken of it.
    pub statistic: Statistic,
    /// What stands before `~`, or first in the call.
    pub subject: Expression,
    /// The distribution's parameters.
    pub arguments: Vec<Expression>,
    /// The variables that the subject or the arguments read, in the order of declaration.
    pub variables: Vec<usize>,
}

impl Scope {
    /// A formula as a density or an integrand: one number, and not a logarithm.
    pub fn function(&self, formula: &Formula) -> Result<Expression, Error> {
        if matches!(formula.root().form, Form::Draw(_)) {
            let error = Error::new(ErrorKind::Shape, "`~` gives the logarithm of a density");
            return Err(formula.blame(error.help("use it where a logarithm is asked for")));
        }
        self.fixed(self.checker().single(formula, Joined::Multiplied)?, formula)
    }

    /// A formula as a term of a log density.
    pub fn term(&self, formula: &Formula) -> Result<Term, Error> {
        let log = self.fixed(self.checker().single(formula, Joined::Added)?, formula)?;
        Ok(Term { prior: self.prior(self.node(&log)), log })
    }

    /// Whether a term of a log density belongs to the prior or to the likelihood.
    pub fn role(&self, log: &Expression) -> Role {
        self.node(log).role()
    }

    /// Each distinct use of a distribution in an expression, in the order written.
    pub fn factors(&self, expression: &Expression) -> Vec<Factor> {
        let factor = |node: Node<'_>| {
            let (factor, arguments) = node.as_factor()?;
            Some(Factor {
                distribution: Distribution(factor.row),
                statistic: factor.statistic,
                subject: Expression::of(arguments[0]),
                arguments: arguments[1..].iter().copied().map(Expression::of).collect(),
                variables: node.variables(),
            })
        };
        self.node(expression).factors().into_iter().filter_map(factor).collect()
    }

    /// The vector that an expression adds up, if it is a `~` or a `sum`; otherwise itself.
    pub fn summands(&self, expression: &Expression) -> Expression {
        Expression::of(self.node(expression).unsummed())
    }

    /// Whether an expression reads a column or a defined vector of numbers, even as an index.
    pub fn reads_data(&self, expression: &Expression) -> bool {
        self.node(expression).reads().any_data()
    }

    /// A formula such as `normal(m, s)`, taken apart into its distribution and its parameters.
    pub fn conditional(&self, formula: &Formula) -> Result<(Distribution, Vec<Expression>), Error> {
        let Form::Call(name) = &formula.root().form else {
            let error = Error::new(ErrorKind::Shape, "this must be a distribution");
            return Err(formula.blame(error.help("for example, `normal(m, s)`")));
        };
        let distribution =
            check::distribution(formula.slice(name)).map_err(|it| formula.blame(it.at(name)))?;
        let values = self.checker().parts(formula, formula.parts.len() - 1)?;
        let call = self.checker().call_at(formula, formula.root(), &values);
        let parameters = call.parameters(distribution).map_err(|error| formula.blame(error))?;
        let parameters = parameters.into_iter().map(|it| self.fixed(it, formula));
        Ok((distribution, parameters.collect::<Result<_, _>>()?))
    }

    /// The logarithm of an expression, which is NaN where the expression is negative.
    ///
    /// It is found factor by factor, so `exp(-1000 - x^2)` doesn't underflow.
    pub fn log(&self, expression: &Expression) -> Expression {
        Expression::of(self.node(expression).ln())
    }

    /// The [`log`](Self::log) of an expression's absolute value, and its sign, which is 1 or −1.
    pub fn signed_log(&self, expression: &Expression) -> (Expression, Expression) {
        let node = self.node(expression);
        (Expression::of(node.log(Log::Size)), Expression::of(node.sign()))
    }

    /// The sum of scalar logarithms, which is −∞ wherever any element of a condition is false.
    ///
    /// It is also −∞ outside the support of any `~` term, even if another term is NaN there.
    pub fn total(&self, logs: &[Expression], conditions: &[Expression]) -> Expression {
        let logs: Vec<Node> = logs.iter().map(|log| self.node(log)).collect();
        Expression::of(self.ir.total(self.failures(conditions), &logs))
    }

    /// 1 where every element of every condition is true, and otherwise 0.
    pub fn all(&self, conditions: &[Expression]) -> Expression {
        Expression::of(self.failures(conditions).equal(0.0))
    }

    /// How many elements of the conditions are false.
    fn failures(&self, conditions: &[Expression]) -> Node<'_> {
        self.ir.add_up(conditions.iter().map(|test| self.node(test).equal(0.0).sum()))
    }

    fn prior(&self, log: Node<'_>) -> Option<Prior> {
        let (variable, factor, x) = log.as_prior()?;
        Some(Prior { variable, support: self.support(Distribution(factor.row), &x[1..])? })
    }

    /// The least and greatest values that a distribution can give, if it is continuous and these
    /// parameters are sure to be in range almost everywhere.
    fn support(&self, distribution: Distribution, parameters: &[Node<'_>]) -> Option<(f64, f64)> {
        let range = |node: Node| self.lowering.range(node).ok();
        let is_positive = |node: Node| {
            let is_flat = node.rounding().has_plateau;
            !node.reads().variables
                || range(node).is_some_and(|it| it.low > 0.0 || (it.low == 0.0 && !is_flat))
        };
        let (mut least, mut greatest) = match distribution.support() {
            Domain::Real => (f64::NEG_INFINITY, f64::INFINITY),
            Domain::Positive | Domain::NotNegative => (0.0, f64::INFINITY),
            Domain::Fraction => (0.0, 1.0),
            _ => return None,
        };
        let mut floor = None;
        for (&parameter, &(_, domain)) in parameters.iter().zip(distribution.signature()) {
            match domain {
                _ if domain.own() != Domain::Real && !is_positive(parameter) => return None,
                Domain::Fraction if range(parameter)?.high > 1.0 => return None,
                Domain::Floor(_) => (floor, least) = (Some(parameter), range(parameter)?.low),
                Domain::Ceiling(_) if !is_positive(parameter - floor?) => return None,
                Domain::Ceiling(_) => greatest = range(parameter)?.high,
                _ => {}
            }
        }
        Some((least, greatest))
    }
}
