//! `~`, and the functions of a distribution, such as `normal_logpdf`.

use std::ops::Range;

use super::Expression;
use super::lower::{Lowering, common_len};
use crate::distributions::{FAMILIES, Family, Side};
use crate::error::{Error, ErrorKind, Result};
use crate::graph::Node;

/// What other languages call a distribution, and how it is written here.
const FOREIGN: [(&[&str], &str); 6] = [
    (&["half_normal", "halfnormal"], "`normal(0, sd)`, and give the variable `min = 0`"),
    (&["half_cauchy", "halfcauchy"], "`cauchy(0, scale)`, and give the variable `min = 0`"),
    (&["std_normal", "N", "dnorm", "gaussian"], "`normal(mean, sd)`"),
    (&["laplace"], "`double_exponential(location, scale)`"),
    (&["negative_binomial", "neg_binomial"], "`neg_binomial_2(mean, phi)`"),
    (&["categorical"], "`sum(ln(p[y]))`"),
];

/// The names of the functions of distributions, for suggestions.
pub(super) fn function_names() -> Vec<String> {
    let with_cdf = FAMILIES.iter().filter(|family| family.has_cdf());
    let tails =
        |family: &Family| ["cdf", "logcdf", "logccdf"].map(|end| format!("{}_{end}", family.name));
    FAMILIES.iter().map(Family::function).chain(with_cdf.flat_map(tails)).collect()
}

impl<'a> Lowering<'a> {
    /// The call, if `name` is a function of a distribution. Stan's spellings serve too.
    pub(super) fn of_distribution(&self, name: &str) -> Option<Result<Expression>> {
        let (family, ending) = name.rsplit_once('_')?;
        let family = Family::named(family)?;
        let tail = |side| -> Result<Expression> {
            let arguments = self.checked_arguments(family, 1)?;
            self.scope.element_wise(&arguments, |nodes| family.tail(side, nodes))
        };
        let log = |chance: Expression| Expression { id: self.scope.log(&chance).id, ..chance };
        Some(match ending {
            "logpdf" | "lpdf" if !family.is_discrete() => self.log_density(family),
            "logpmf" | "lpmf" if family.is_discrete() => self.log_density(family),
            _ if !family.has_cdf() => return None,
            "cdf" => tail(Side::Below),
            "logcdf" | "lcdf" => tail(Side::Below).map(log),
            "logccdf" | "lccdf" => tail(Side::Above).map(log),
            _ => return None,
        })
    }

    /// `x ~ family(…)`.
    pub(super) fn draw(&self, span: &Range<usize>) -> Result<Expression> {
        let each = self.log_density(self.family(span)?)?;
        Ok(Expression::of(self.scope.node(&each).sum(each.len), 1))
    }

    pub(super) fn family(&self, span: &Range<usize>) -> Result<&'static Family> {
        let name = self.formula.slice(span);
        Family::named(name).ok_or_else(|| {
            let error =
                Error::new(ErrorKind::Name, format!("there is no distribution `{name}`")).at(span);
            if let Some((_, native)) = FOREIGN.iter().find(|(names, _)| names.contains(&name)) {
                return error.help(format!("write {native}"));
            }
            let names = FAMILIES.each_ref().map(|family| family.name);
            error
                .help(format!("the choices are {}", names.join(", ")))
                .suggest(name, names.into_iter())
        })
    }

    fn expect_parameters(&self, family: &Family) -> Result<()> {
        if self.part.operands.len() == 1 + family.parameters.len() {
            return Ok(());
        }
        let names: Vec<&str> = family.parameters.iter().map(|&(name, _)| name).collect();
        let (name, names) = (family.name, names.join(", "));
        let error = Error::new(ErrorKind::Shape, format!("`{name}` has the parameters ({names})"));
        Err(error
            .help(format!("write `x ~ {name}({names})`, or `{}(x, {names})`", family.function())))
    }

    fn log_density(&self, family: &Family) -> Result<Expression> {
        let arguments = self.checked_arguments(family, 0)?;
        if !family.has_cuts() {
            return self.scope.element_wise(&arguments, |nodes| family.log_density(nodes));
        }
        let cuts = self.scope.node(&self.scope.join(&arguments[2..])?);
        let categories = self.places(0, &arguments[0], cuts.len() + 1).map_err(|error| {
            error.help("number the categories from 1, and give one cut fewer than there are")
        })?;
        self.scope.element_wise(&arguments[..2], |nodes| {
            family.log_density(&[categories, nodes[1], cuts])
        })
    }

    /// A value and then the parameters. Those from `first_checked` on must be possible.
    fn checked_arguments(&self, family: &Family, first_checked: usize) -> Result<Vec<Expression>> {
        self.expect_parameters(family)?;
        let arguments = self.arguments()?;
        common_len(&arguments[..arguments.len() - usize::from(family.has_cuts())])?;
        if !self.part.in_branch {
            let nodes: Vec<Node> =
                arguments.iter().map(|argument| self.scope.node(argument)).collect();
            self.check_constants(family, &nodes, first_checked)?;
        }
        Ok(arguments)
    }

    /// Refuses data and constants that no point could make possible.
    fn check_constants(&self, family: &Family, arguments: &[Node<'a>], first: usize) -> Result<()> {
        let refusal = |argument: usize, row: usize, demand: &str| {
            let node = arguments[argument];
            let value = node.values()[row.min(node.len() - 1)];
            let role =
                argument.checked_sub(1).map(|at| format!("the `{}`", family.parameters[at].0));
            let (role, name) = (role.unwrap_or("a value".into()), family.name);
            let message = format!("{role} of `{name}` must be {demand}, but this is {value}");
            let error = Error::new(ErrorKind::Value, message);
            let error = error.help(if value.is_nan() {
                "leave such rows out, as in `if(is_na(y), 0, normal_logpdf(y, m, s))`"
            } else {
                "correct it, or choose a distribution that allows it"
            });
            Err(self.blame(argument, self.scope.in_cell(error, node, row)))
        };
        for (argument, node) in arguments.iter().enumerate().skip(first) {
            if node.is_constant()
                && let Some((row, _)) = node.position(|value| !value.is_finite())
            {
                return refusal(argument, row, "a finite number");
            }
        }
        for rule in family.rules(arguments).iter().filter(|rule| rule.argument >= first) {
            if rule.broken.is_constant()
                && arguments[rule.argument].is_constant()
                && let Some((row, _)) = rule.broken.position(|broken| broken != 0.0)
            {
                return refusal(rule.argument, row, rule.demand);
            }
        }
        Ok(())
    }
}
