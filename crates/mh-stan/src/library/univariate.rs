//! Distributions of one number, which all come from the table that formulas use.

use std::f64::consts::SQRT_2;

use mh_formula::{Binary, Distribution, Operation, Statistic};
use mh_lanes::Generator;

use crate::error::{Result, mistake};
use crate::syntax::tree::Kind;
use crate::trace::{self, Real, confine, fold, require, sum};
use crate::value::Value;

/// One of the table's distributions under another name, with other parameters.
struct Alias {
    name: &'static str,
    parameters: usize,
    original: &'static str,
    convert: fn(&[Real]) -> Vec<Real>,
}

const fn alias(
    name: &'static str,
    parameters: usize,
    original: &'static str,
    convert: fn(&[Real]) -> Vec<Real>,
) -> Alias {
    Alias { name, parameters, original, convert }
}

static ALIASES: [Alias; 6] = [
    alias("std_normal", 0, "normal", |_| vec![Real::ZERO, Real::ONE]),
    alias("inv_chi_square", 1, "inv_gamma", |p| vec![0.5 * p[0], 0.5.into()]),
    alias("scaled_inv_chi_square", 2, "inv_gamma", |p| {
        vec![0.5 * p[0], 0.5 * p[0] * p[1] * p[1].abs()]
    }),
    alias("rayleigh", 1, "weibull", |p| vec![2.0.into(), SQRT_2 * p[0]]),
    alias("beta_proportion", 2, "beta", |p| vec![p[0] * p[1], (1.0 - p[0]) * p[1]]),
    alias("neg_binomial", 2, "neg_binomial_2", |p| vec![p[0] / p[1], p[0]]),
];

#[derive(Clone, Copy)]
pub(crate) struct Family {
    distribution: Distribution,
    alias: Option<&'static Alias>,
}

impl Family {
    pub(super) fn named(name: &str) -> Option<Self> {
        let alias = ALIASES.iter().find(|alias| alias.name == name);
        let distribution = Distribution::named(alias.map_or(name, |alias| alias.original))?;
        Some(Self { distribution, alias })
    }

    /// One that this crate's own functions are built on.
    pub(super) fn of(name: &str) -> Self {
        Self::named(name).expect("it is in the table")
    }

    pub(super) fn names() -> impl Iterator<Item = &'static str> {
        Distribution::all().map(Distribution::name).chain(ALIASES.iter().map(|alias| alias.name))
    }

    fn name(self) -> &'static str {
        self.alias.map_or(self.distribution.name(), |alias| alias.name)
    }

    pub(super) fn parameters(self) -> usize {
        self.alias.map_or(self.distribution.parameters(), |alias| alias.parameters)
    }

    pub(super) fn is_discrete(self) -> bool {
        self.distribution.is_discrete()
    }

    pub(super) fn has(self, statistic: Statistic) -> bool {
        self.distribution.has(statistic)
    }

    /// The table's parameters. Points at which one is out of range are rejected.
    fn converted(self, parameters: Vec<Real>) -> Result<Vec<Real>> {
        let parameters = self.alias.map(|alias| (alias.convert)(&parameters)).unwrap_or(parameters);
        for (number, parameter) in parameters.iter().enumerate() {
            let value = match *parameter {
                Real::Known(value) => value,
                // The table's density would be zero, but a mixture would make light of that.
                Real::Traced(node) => {
                    confine(node, self.distribution.range(number));
                    continue;
                }
            };
            let Some((name, demand)) = self.distribution.objection(number, value) else { continue };
            let family = self.name();
            return Err(match self.alias {
                Some(_) => mistake!(Value, "a parameter of `{family}` is outside its range"),
                None => mistake!(Value, "`{name}` of `{family}` must be {demand}, but is {value}"),
            });
        }
        Ok(parameters)
    }

    /// A statistic of every element together: the sum of the logarithms, or the product.
    pub(super) fn of_all(self, statistic: Statistic, arguments: &[Value]) -> Result<Value> {
        let (subject, parameters) = (&arguments[0], &arguments[1..]);
        if self.is_discrete() && subject.kind() != Kind::Int {
            let (family, subject) = (self.name(), subject.described());
            return Err(mistake!(
                Type,
                "`{family}` is a distribution of integers, not of {subject}"
            )
            .remedy("declare the outcome as `int`"));
        }
        let shared = match common_len(parameters)? {
            None => Some(self.converted(stretched(parameters, 0).collect())?),
            Some(_) => None,
        };
        let term = |row| {
            let own = || self.converted(stretched(parameters, row).collect());
            let mut operands = shared.clone().map_or_else(own, Ok)?;
            operands.splice(..0, stretched(&arguments[..1], row));
            match operands[0].known() {
                Some(outcome) if outcome.is_nan() => {
                    Err(mistake!(Value, "the outcome of `{}` isn't a number", self.name()))
                }
                Some(outcome) if outcome.is_infinite() => {
                    Ok(at_infinity(statistic, outcome > 0.0).into())
                }
                _ => Ok(Real::apply(Operation::Of(self.distribution, statistic), &operands)),
            }
        };
        let Some(len) = common_len(arguments)? else { return term(0).map(Value::Real) };
        let terms = (0..len).map(term).collect::<Result<Vec<_>>>()?;
        Ok(if statistic == Statistic::Cdf { fold(Binary::Mul, 1.0, terms) } else { sum(terms) }
            .into())
    }

    pub(super) fn draw(self, parameters: &[Real], generator: &mut Generator) -> Result<Real> {
        let draw = trace::draw(self.distribution, &self.converted(parameters.to_vec())?, generator);
        let most = if self.is_discrete() { f64::from(i32::MAX) } else { f64::INFINITY };
        let cause = || format!("the parameters of `{}_rng` are out of range", self.name());
        require(draw.at_most(most).is_zero(), cause).map(|()| draw)
    }

    /// A random number between 0 and 1.
    pub(super) fn uniform(generator: &mut Generator) -> Result<Real> {
        Self::of("uniform").draw(&[Real::ZERO, Real::ONE], generator)
    }

    /// One draw, or an array with one for each element of the parameters.
    pub(super) fn draws(self, parameters: &[Value], generator: &mut Generator) -> Result<Value> {
        let kind = if self.is_discrete() { Kind::Int } else { Kind::Real };
        let mut draw = |row| self.draw(&stretched(parameters, row).collect::<Vec<_>>(), generator);
        match common_len(parameters)? {
            None => Ok(Value::scalar(kind, draw(0)?)),
            Some(len) => Ok(Value::list(kind, (0..len).map(draw).collect::<Result<Vec<_>>>()?)),
        }
    }
}

/// What any distribution gives there. Its formula might have no slope.
fn at_infinity(statistic: Statistic, is_above: bool) -> f64 {
    match statistic {
        Statistic::LogDensity => f64::NEG_INFINITY,
        Statistic::Cdf => f64::from(is_above),
        Statistic::LogCdf => f64::from(is_above).ln(),
        Statistic::LogCcdf => f64::from(!is_above).ln(),
    }
}

/// The length of those arguments that aren't scalars, if there are any.
pub(crate) fn common_len(arguments: &[Value]) -> Result<Option<usize>> {
    let mut common = None;
    for argument in arguments.iter().filter(|argument| !argument.is_scalar()) {
        let flat = |mistake: crate::error::Mistake| mistake.remedy("flatten it with `to_vector`");
        let len = argument.line().map_err(flat)?.len();
        let first = *common.get_or_insert(len);
        if first != len {
            return Err(mistake!(Type, "one argument has {first} numbers, and another has {len}")
                .remedy("give each the same size, or make it a single number"));
        }
    }
    Ok(common)
}

/// Each argument's number in one row.
pub(crate) fn stretched(arguments: &[Value], row: usize) -> impl Iterator<Item = Real> {
    arguments.iter().map(move |x| x.items()[if x.is_scalar() { 0 } else { row }])
}
