//! Effects whose spread other variables govern, and the change of variables that frees them of it.
//!
//! On the scale `u` of its link, an effect's prior has a centre `c` and a spread `s`. If the rest of
//! the density is about `exp(h u - I u² / 2)`, then given all else `u` has about the variance
//! `s² w` and the mean `c + s² w (h - I c)`, where `w = 1 / (1 + I s²)`. Standardising by those is
//! the non-centred form where the data say little, the centred form where they say much, and
//! between the two for each element as it needs (Papaspiliopoulos, Roberts and Sköld, 2007).

use super::store::Scope;
use crate::check::{Expression, Facts};
use crate::ir::{Binary, Log, Node, Op, Statistic, Unary};
use crate::library::Distribution;

/// A variable whose prior is a `~` that has a centre and a spread.
#[derive(Clone, Debug)]
pub struct Effect {
    /// The variable, numbered from 0 in the order of declaration.
    pub variable: usize,
    /// The scale on which its prior is nearest to normal.
    pub link: Link,
    /// Its prior's centre, on that scale.
    pub centre: Expression,
    /// Its prior's spread, on that scale.
    pub spread: Expression,
    /// What it is multiplied by wherever else it is used, if it is already written non-centred.
    pub stretch: Option<Expression>,
    family: Family,
    /// The subject, and then the parameters.
    arguments: Vec<Expression>,
}

/// A map from a range to the whole line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// For the whole line.
    Identity,
    /// For the positive numbers.
    Log,
    /// For the numbers between 0 and 1.
    Logit,
}

impl Link {
    /// Takes a value to the line.
    pub fn of(self, value: f64) -> f64 {
        match self {
            Self::Identity => value,
            Self::Log => value.ln(),
            Self::Logit => (value / (1.0 - value)).ln(),
        }
    }

    /// The inverse.
    pub fn back(self, linked: f64) -> f64 {
        match self {
            Self::Identity => linked,
            Self::Log => linked.exp(),
            Self::Logit => Unary::Logistic.apply(linked),
        }
    }

    /// The slope of the inverse, where it gives `value`.
    pub fn slope(self, value: f64) -> f64 {
        match self {
            Self::Identity => 1.0,
            Self::Log => value,
            Self::Logit => value * (1.0 - value),
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Family {
    /// The last two parameters are a location and a scale of this distribution.
    LocationScale(Distribution),
    /// The logarithm, times this sign, is that of a gamma variable.
    Gamma(f64),
    Beta,
}

impl Scope {
    /// The effect that a term of a log density is the prior of. `all` are all the terms.
    pub fn effect(&self, log: &Expression, all: &[Expression]) -> Option<Effect> {
        let log = self.node(log);
        let (variable, factor, x) = log.as_prior()?;
        let (link, family, centre, spread) = match (factor.name, &x[1..]) {
            (
                "normal" | "cauchy" | "student_t" | "double_exponential" | "logistic",
                &[.., location, scale],
            ) => (Link::Identity, Family::LocationScale(Distribution(factor.row)), location, scale),
            ("lognormal", &[mu, sigma]) => {
                (Link::Log, Family::LocationScale(Distribution::named("normal")?), mu, sigma)
            }
            ("gamma" | "inv_gamma", &[shape, rate]) => {
                let sign = if factor.name == "gamma" { 1.0 } else { -1.0 };
                let spread = 1.0 / shape.unary(Unary::Sqrt);
                (Link::Log, Family::Gamma(sign), sign * (shape.ln() - rate.ln()), spread)
            }
            ("beta", &[a, b]) => {
                (Link::Logit, Family::Beta, a.ln() - b.ln(), (1.0 / a + 1.0 / b).unary(Unary::Sqrt))
            }
            _ => return None,
        };
        // A parameter out of range must go on making the density zero, which only its rules do.
        let positive = if let Family::LocationScale(_) = family { &[spread][..] } else { &x[1..] };
        if !positive.iter().all(|&it| self.lowering.range(it).is_ok_and(|range| range.low >= 0.0)) {
            return None;
        }
        let is_standard = link == Link::Identity && x[0].len() > 1 && !spread.reads().variables;
        let others = all.iter().map(|other| self.node(other)).filter(|other| other.id != log.id);
        let rest = || self.ir.add_up(others);
        Some(Effect {
            variable,
            link,
            centre: Expression::of(centre),
            spread: Expression::of(spread),
            stretch: is_standard.then(|| stretch(x[0], rest())).flatten().map(Expression::of),
            family,
            arguments: x.into_iter().map(Expression::of).collect(),
        })
    }

    /// Whether an effect's prior has a fixed shape that piles its mass against a bound, as a vague
    /// gamma's does. Its draws look heavy-tailed, though every moment exists.
    pub fn is_piled(&self, effect: &Effect) -> bool {
        let is_wide = |spreads: Vec<f64>| spreads.iter().any(|&spread| spread > 2.0);
        matches!(effect.family, Family::Gamma(1.0) | Family::Beta)
            && self.values(&effect.spread).is_some_and(is_wide)
    }

    /// Lets an effect's variable stand for its standardised form, taken back through the link.
    /// Returns the effect's value in those terms, and the log prior that the variable then has.
    ///
    /// `information` and `pull` are `I` and `h` for each element, before any stretch.
    pub fn standardised(
        &self,
        effect: &Effect,
        information: Vec<f64>,
        pull: Vec<f64>,
    ) -> (Expression, Expression) {
        let x: Vec<Node> = effect.arguments.iter().map(|it| self.node(it)).collect();
        let (centre, spread) = (self.node(&effect.centre), self.node(&effect.spread));
        let (mut information, mut pull) = (self.ir.data(information), self.ir.data(pull));
        if let Some(stretch) = effect.stretch.as_ref().map(|it| self.node(it)) {
            (information, pull) = (information * stretch.square(), pull * stretch);
        }
        let (standard, log_slope) = match effect.link {
            Link::Identity => (x[0], self.ir.number(0.0)),
            Link::Log => (x[0].ln(), -x[0].ln()),
            Link::Logit => {
                let [log, log_rest] = [x[0].ln(), x[0].log(Log::OneMinus)];
                (log - log_rest, -log - log_rest)
            }
        };
        let excess = information * spread.square();
        let root = 1.0 / (1.0 + excess).unary(Unary::Sqrt);
        // In units of the spread, which keeps its digits however narrow the neck.
        let score = root * (root * spread * (pull - information * centre) + standard);
        let (offset, linked) = (spread * score, centre + spread * score);
        let log_of_score = match effect.family {
            Family::LocationScale(distribution) => {
                let unit = [self.ir.number(0.0), self.ir.number(1.0)];
                let arguments = [&[score], &x[1..x.len() - 2], &unit].concat();
                distribution.factor(Statistic::LogDensity, true, &arguments)
            }
            Family::Gamma(sign) => {
                let offset = sign * offset;
                let fall = x[1] * (offset - offset.unary(Unary::ExpM1));
                nearly_normal(fall, score, offset, self.ir.number(1.0)) - stirling_gap(x[1])
            }
            Family::Beta => {
                let total = x[1] + x[2];
                let fall = x[1] * offset - total * (linked.softplus() - centre.softplus());
                let gaps = stirling_gap(x[1]) + stirling_gap(x[2]) - stirling_gap(total);
                nearly_normal(fall, score, offset, (x[2] - x[1]) / total) - gaps
            }
        };
        let log_prior = log_of_score - 0.5 * excess.unary(Unary::Ln1p) + log_slope;
        let value = match effect.link {
            Link::Identity => linked,
            Link::Log => linked.exp(),
            Link::Logit => linked.unary(Unary::Logistic),
        };
        (Expression::of(value), Expression::of(log_prior.sum()))
    }

    /// An expression with `new` wherever it has `old`, such as a variable.
    pub fn replaced(&self, whole: &Expression, old: &Expression, new: &Expression) -> Expression {
        let id = self.node(whole).replacing(self.node(old), self.node(new)).id;
        Expression { id, ..whole.clone() }
    }
}

/// The `fall` of a log density from its top, or its series where the `offset` from there is so small
/// that its terms cancel. Their rounding would otherwise make false peaks deep in a neck.
fn nearly_normal<'a>(
    fall: Node<'a>,
    score: Node<'a>,
    offset: Node<'a>,
    skew: Node<'a>,
) -> Node<'a> {
    let series = -0.5 * score.square() * (1.0 + skew * offset / 3.0);
    offset.square().guard(Binary::Less, offset.ir.number(1e-8)).select(series, fall)
}

/// `ln Γ(k) - (k - ½) ln k + k`, by Stirling's series where the terms would cancel.
fn stirling_gap(k: Node<'_>) -> Node<'_> {
    let series = 0.5 * std::f64::consts::TAU.ln() + 1.0 / (12.0 * k);
    k.ir.number(1e3).guard(Binary::Less, k).select(series, k.lgamma() - (k - 0.5) * k.ln() + k)
}

/// The product of the other variables' expressions by which `log` multiplies every use of `effect`.
fn stretch<'a>(effect: Node<'a>, log: Node<'a>) -> Option<Node<'a>> {
    let parts = log.written_parts();
    let (mut reached, mut product) = (effect, None::<Node>);
    let (own, mut is_indexed) = (effect.variables()[0], false);
    loop {
        let mut users =
            parts.iter().filter(|it| it.written_operands().iter().any(|it| it.id == reached.id));
        let (Some(&user), None) = (users.next(), users.next()) else { break };
        match (user.op(), &user.operands()[..]) {
            (Op::Index, &[vector, _]) if vector.id == reached.id => is_indexed = true,
            (Op::Binary(op @ (Binary::Mul | Binary::Div)), &[a, b]) => {
                let other = if a.id == reached.id { b } else { a };
                let other = if op == Binary::Div { 1.0 / b } else { other };
                let fits = other.len() == 1 || (!is_indexed && other.len() == effect.len());
                if !fits || other.variables().contains(&own) {
                    break;
                }
                product = Some(product.map_or(other, |product| product * other));
            }
            _ => break,
        }
        reached = user;
    }
    product.filter(|product| product.reads().variables)
}
