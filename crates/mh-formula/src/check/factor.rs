//! `~`, and the functions of a distribution, such as `normal_logpdf`.

use super::call::Call;
use super::chances::OF_VECTORS;
use super::value::Expression;
use crate::error::{Error, ErrorKind, Result};
use crate::ir::{Node, Statistic};
use crate::library::Distribution;

/// What other languages call a distribution, and how it is written here.
const FOREIGN: [(&[&str], &str); 5] = [
    (&["half_normal", "halfnormal"], "`normal(0, sd)`, and give the variable `min = 0`"),
    (&["half_cauchy", "halfcauchy"], "`cauchy(0, scale)`, and give the variable `min = 0`"),
    (&["std_normal", "N", "dnorm", "gaussian"], "`normal(mean, sd)`"),
    (&["laplace"], "`double_exponential(location, scale)`"),
    (&["negative_binomial", "neg_binomial"], "`neg_binomial_2(mean, phi)`"),
];

/// The distribution of this name, or else advice.
pub(crate) fn distribution(name: &str) -> Result<Distribution> {
    Distribution::named(name).ok_or_else(|| {
        let error = Error::new(ErrorKind::Name, format!("there is no distribution `{name}`"));
        if OF_VECTORS.contains(&name) {
            return Error::new(ErrorKind::Shape, format!("`{name}` can't be used here"));
        }
        if let Some((_, native)) = FOREIGN.iter().find(|(names, _)| names.contains(&name)) {
            return error.help(format!("write {native}"));
        }
        let names: Vec<&str> =
            Distribution::all().map(Distribution::name).chain(OF_VECTORS).collect();
        error.help(format!("the choices are {}", names.join(", "))).suggest(name, names.into_iter())
    })
}

impl<'a> Call<'a> {
    /// `x ~ distribution(…)`.
    pub(crate) fn statement(&self, distribution: Distribution) -> Result<Expression> {
        let each = self.factor(distribution, Statistic::LogDensity, true)?;
        Ok(Expression::of(self.checker.node(&each).sum()))
    }

    /// The operands, as the parameters of a distribution that has no subject.
    pub(crate) fn parameters(&self, distribution: Distribution) -> Result<Vec<Expression>> {
        if self.operands.len() != distribution.parameters() {
            return Err(wrong_parameters(distribution));
        }
        self.arguments()
    }

    /// The call, if `name` is a function of a distribution. Stan's spellings serve too.
    pub(super) fn statistic(&self, name: &str) -> Option<Result<Expression>> {
        let (name, ending) = name.rsplit_once('_')?;
        if let ("categorical", "logpmf" | "lpmf") | ("dirichlet", "logpdf" | "lpdf") =
            (name, ending)
        {
            return self.of_vector(name, false);
        }
        let distribution = Distribution::named(name)?;
        let (statistic, _) = distribution.statistics().find(|(_, ends)| ends.contains(&ending))?;
        Some(self.factor(distribution, statistic, false))
    }

    fn factor(
        &self,
        distribution: Distribution,
        statistic: Statistic,
        is_statement: bool,
    ) -> Result<Expression> {
        if self.operands.len() != 1 + distribution.parameters() {
            let (name, names) = (distribution.name(), parameter_names(distribution));
            let density = distribution.functions().next().unwrap_or_default();
            let help = format!("write `x ~ {name}({names})`, or `{density}(x, {names})`");
            return Err(wrong_parameters(distribution).help(help));
        }
        let arguments = self.arguments()?;
        let nodes = self.nodes(&arguments);
        let by_row = &arguments[..arguments.len() - usize::from(distribution.has_cuts())];
        let factor =
            self.element_wise(by_row, |_| distribution.factor(statistic, is_statement, &nodes))?;
        if !self.in_branch {
            self.check_constants(distribution, statistic, &nodes)?;
        }
        if let Some(cuts) = nodes.get(by_row.len()) {
            self.check_places(0, nodes[0], cuts.len() + 1).map_err(|error| {
                error.help("number the categories from 1, and give one cut fewer than there are")
            })?;
        }
        Ok(factor)
    }

    /// Refuses constant parameters that are out of range, in a call that has no subject.
    pub(super) fn check_parameters(
        &self,
        distribution: Distribution,
        x: &[Node<'a>],
    ) -> Result<()> {
        if self.in_branch {
            return Ok(());
        }
        // A tail takes any value, so the first parameter can stand in for one.
        let operands = self.operands[..1].iter().chain(&self.operands).cloned().collect();
        Call { operands, ..*self }.check_constants(
            distribution,
            Statistic::Cdf,
            &[&x[..1], x].concat(),
        )
    }

    /// Refuses data and constants that no point could make possible.
    fn check_constants(
        &self,
        distribution: Distribution,
        statistic: Statistic,
        arguments: &[Node<'a>],
    ) -> Result<()> {
        let refusal = |argument: usize, row: usize, demand: &str| {
            let node = arguments[argument];
            let Some(values) = self.checker.facts.values(node)? else { return Ok(()) };
            let value = values[row.min(values.len() - 1)];
            let role = |at: usize| format!("the `{}`", distribution.signature()[at].0);
            let role = argument.checked_sub(1).map_or("a value".into(), role);
            let name = distribution.name();
            let message = format!("{role} of `{name}` must be {demand}, but this is {value}");
            let error = Error::new(ErrorKind::Value, message).help(if value.is_nan() {
                "leave such rows out, as in `if(is_na(y), 0, normal_logpdf(y, m, s))`"
            } else {
                "correct it, or choose a distribution that allows it"
            });
            Err(self.blame(argument, self.checker.in_cell(error, node, row)))
        };
        let first = usize::from(statistic != Statistic::LogDensity);
        for (argument, &node) in arguments.iter().enumerate().skip(first) {
            if !node.reads().variables
                && let Some((row, _)) = self.checker.find(node, |value| !value.is_finite())?
            {
                refusal(argument, row, "a finite number")?;
            }
        }
        for rule in distribution.rules(statistic, arguments) {
            if !rule.broken.reads().variables
                && let Some((row, _)) = self.checker.find(rule.broken, |broken| broken != 0.0)?
            {
                refusal(rule.argument, row, &rule.demand)?;
            }
        }
        Ok(())
    }
}

fn parameter_names(distribution: Distribution) -> String {
    distribution.signature().iter().map(|&(name, _)| name).collect::<Vec<_>>().join(", ")
}

fn wrong_parameters(distribution: Distribution) -> Error {
    let (name, names) = (distribution.name(), parameter_names(distribution));
    Error::new(ErrorKind::Shape, format!("`{name}` has the parameters ({names})"))
}
