//! `dirichlet` and `categorical`, which take a whole vector of chances, and the `_rng` functions.

use super::call::Call;
use super::value::Expression;
use crate::error::{Error, ErrorKind, Result};
use crate::ir::{Binary, Node, Statistic};
use crate::library::Distribution;

/// The distributions that aren't in the table, since they aren't element-wise.
pub(super) const OF_VECTORS: [&str; 2] = ["categorical", "dirichlet"];
/// How far the sum of some chances may be from 1, as in Stan.
const TOLERANCE: f64 = 1e-8;

fn tabled(name: &str) -> Distribution {
    Distribution::named(name).expect("it is in the table")
}

impl<'a> Call<'a> {
    /// The log density of one of [`OF_VECTORS`], if that is what `name` is.
    pub(super) fn of_vector(&self, name: &str, is_statement: bool) -> Option<Result<Expression>> {
        let (log, usage) = match name {
            "categorical" => {
                (Self::categorical as fn(&Self, bool) -> _, "y ~ categorical(chances)")
            }
            "dirichlet" => (Self::dirichlet as _, "chances ~ dirichlet(weights)"),
            _ => return None,
        };
        if self.operands.len() != 2 {
            let error = Error::new(ErrorKind::Shape, format!("`{name}` has one parameter"));
            return Some(Err(error.help(format!("write `{usage}`"))));
        }
        Some(log(self, is_statement))
    }

    /// For each row, the chance that its own category comes up.
    fn categorical(&self, is_statement: bool) -> Result<Expression> {
        let operands = self.operands.iter().rev().cloned().collect();
        let own = self.checker.node(&Call { operands, ..*self }.index()?);
        let arguments = [self.derived(own.ir.number(1.0)), own];
        let log = tabled("bernoulli").factor(Statistic::LogDensity, is_statement, &arguments);
        Ok(Expression::of(self.unless_off_simplex(1, log)?))
    }

    /// It is the density of independent gamma variables, given that their sum is 1.
    fn dirichlet(&self, is_statement: bool) -> Result<Expression> {
        let (chances, weights) = (self.node(0)?, self.node(1)?);
        if weights.len() > 1 && weights.len() != chances.len() {
            let message =
                format!("there are {} chances, but {} weights", chances.len(), weights.len());
            return Err(
                Error::new(ErrorKind::Shape, message).help("give one for each, or one for all")
            );
        }
        if let Some((_, weight)) = self.checker.find(weights, |it| it <= 0.0 || !it.is_finite())? {
            let message =
                format!("the weights of `dirichlet` must be above 0, but this is {weight}");
            return Err(self.blame(1, Error::new(ErrorKind::Value, message)));
        }
        let arguments = [chances, weights, chances.ir.number(1.0)];
        let each = tabled("gamma").factor(Statistic::LogDensity, is_statement, &arguments);
        let total = weights.sum() * (chances.len() / weights.len()) as f64;
        let of_sum = total.lgamma() + 1.0;
        let of_sum = if chances.reads().data { self.derived(of_sum) } else { of_sum };
        Ok(Expression::of(self.unless_off_simplex(0, each.sum() + of_sum)?))
    }

    /// `log`, but −∞ wherever an operand isn't a simplex. A constant that isn't is refused.
    fn unless_off_simplex(&self, operand: usize, log: Node<'a>) -> Result<Node<'a>> {
        let chances = self.node(operand)?;
        if chances.is_simplex() {
            return Ok(log);
        }
        let is_off = chances.ir.number(TOLERANCE).guard(Binary::Less, (chances.sum() - 1.0).abs());
        let broken = is_off + chances.guard(Binary::Less, 0.0).sum();
        if self.checker.find(broken, |broken| broken != 0.0)?.is_some() {
            let message = "these chances must be at least 0, and add up to 1";
            let error = Error::new(ErrorKind::Value, message).help("divide them by their `sum`");
            return Err(self.blame(operand, error));
        }
        Ok(broken.select(f64::NEG_INFINITY, log))
    }

    /// The call, if `name` is a distribution's and then `_rng`.
    pub(super) fn draw(&self, name: &str) -> Option<Result<Expression>> {
        let name = name.strip_suffix("_rng")?;
        if !OF_VECTORS.contains(&name) {
            return Some(self.tabled_draw(Distribution::named(name)?));
        }
        if self.operands.len() != 1 {
            return Some(Err(Error::new(
                ErrorKind::Shape,
                format!("`{name}_rng` takes one vector"),
            )));
        }
        let ir = self.checker.ir;
        Some(self.argument(0).map(|argument| {
            let vector = self.checker.node(&argument);
            if name == "dirichlet" {
                let parts = tabled("gamma").random(ir, &[vector, ir.number(1.0)]);
                return Expression { id: (parts / parts.sum()).id, ..argument };
            }
            let level = tabled("uniform").random(ir, &[ir.number(0.0), vector.sum()]);
            let category = 1.0 + vector.scan(1.0).guard(Binary::Less, level).sum();
            Expression::of(category.binary(Binary::Min, vector.len() as f64))
        }))
    }

    fn tabled_draw(&self, distribution: Distribution) -> Result<Expression> {
        let (ir, parameters) = (self.checker.ir, self.parameters(distribution)?);
        self.check_parameters(distribution, &self.nodes(&parameters))?;
        if !distribution.has_cuts() {
            return self.element_wise(&parameters, |x| distribution.random(ir, x));
        }
        let cuts = self.node(1)?;
        self.element_wise(&parameters[..1], |x| {
            let latent = tabled("logistic").random(ir, &[x[0], ir.number(1.0)]);
            let below = |cut: usize| cuts.index(ir.number(cut as f64)).guard(Binary::Less, latent);
            1.0 + ir.add_up((1..=cuts.len()).map(below))
        })
    }
}
