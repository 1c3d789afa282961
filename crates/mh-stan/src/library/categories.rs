//! Distributions of categories, of counts in them, and of their chances.

use mh_lanes::Generator;

use super::algebra::sized;
use super::function::Whole::Always;
use super::function::{Function, of, random};
use super::reductions::{cumulative_sum, log_softmax, log_sum_exp, pairs};
use super::structures::require_structure;
use super::univariate::{Family, common_len, stretched};
use crate::error::{Result, mistake};
use crate::syntax::tree::{Kind, Structure};
use crate::trace::{Real, memo, require, sum};
use crate::value::Value;

pub(super) static FUNCTIONS: &[Function] = &[
    of("categorical_lpmf", 2, |x| categorical(&x[0], &logs_of(x[1].line()?)?)),
    of("categorical_logit_lpmf", 2, |x| categorical(&x[0], &log_softmax(x[1].line()?))),
    of("multinomial_lpmf", 2, |x| multinomial(&x[0], &logs_of(x[1].line()?)?)),
    of("multinomial_logit_lpmf", 2, |x| multinomial(&x[0], &log_softmax(x[1].line()?))),
    of("dirichlet_lpdf", 2, dirichlet),
    of("dirichlet_multinomial_lpmf", 2, dirichlet_multinomial),
    of("ordered_logistic_lpmf", 3, |x| ordinal(x, logistic_between)),
    of("ordered_probit_lpmf", 3, |x| ordinal(x, normal_between)),
    random("categorical_rng", 1, |x, rng| Ok(category(&logs_of(x[0].line()?)?, rng)?.into()))
        .whole(Always),
    random("categorical_logit_rng", 1, |x, rng| {
        Ok(category(&log_softmax(x[0].line()?), rng)?.into())
    })
    .whole(Always),
    random("multinomial_rng", 2, |x, rng| counts(&logs_of(x[0].line()?)?, &x[1], rng))
        .whole(Always),
    random("multinomial_logit_rng", 2, |x, rng| counts(&log_softmax(x[0].line()?), &x[1], rng))
        .whole(Always),
    random("dirichlet_rng", 1, |x, rng| {
        let draws = x[0].lines()?.into_iter().map(|weights| log_chances(weights, rng));
        Ok(x[0].holding(draws.collect::<Result<Vec<_>>>()?.concat()).map(Real::exp))
    }),
    random("dirichlet_multinomial_rng", 2, |x, rng| {
        counts(&log_chances(x[0].line()?, rng)?, &x[1], rng)
    })
    .whole(Always),
    random("ordered_logistic_rng", 2, |x, rng| cut(x, "logistic", rng)).whole(Always),
    random("ordered_probit_rng", 2, |x, rng| cut(x, "normal", rng)).whole(Always),
];

/// The logarithms of a simplex.
pub(super) fn logs_of(chances: &[Real]) -> Result<Vec<Real>> {
    require_structure(Structure::Simplex, &[chances.len()], chances, "the chances")?;
    Ok(memo("logs", chances, || chances.iter().map(|chance| chance.ln()).collect()))
}

/// A category's position from 0.
pub(super) fn position(category: i64, count: usize) -> Result<usize> {
    match (1..=count as i64).contains(&category) {
        true => Ok(category as usize - 1),
        false => Err(mistake!(Value, "the category {category} is outside 1 to {count}")),
    }
}

fn categorical(categories: &Value, logs: &[Real]) -> Result<Value> {
    let log = |category| Ok(logs[position(category, logs.len())?]);
    Ok(sum(categories.ints()?.into_iter().map(log).collect::<Result<Vec<_>>>()?).into())
}

/// The logarithm of the number of orders in which some counts can come.
fn orders(counts: &Value) -> Result<Real> {
    if counts.ints()?.iter().any(|&count| count < 0) {
        return Err(mistake!(Value, "a count can't be negative"));
    }
    let counts = || counts.items().iter().copied();
    Ok((sum(counts()) + 1.0).lgamma() - sum(counts().map(|count| (count + 1.0).lgamma())))
}

fn multinomial(counts: &Value, logs: &[Real]) -> Result<Value> {
    let terms = sized(counts, logs.len())?.iter().zip(logs).map(|(count, &log)| count.masking(log));
    Ok((orders(counts)? + sum(terms)).into())
}

/// The logarithm of the multivariate beta function.
fn ln_beta(weights: &[Real]) -> Result<Real> {
    let both = memo("ln_beta", weights, || {
        let all = || weights.iter().copied();
        let broken = sum(all().map(|weight| weight.at_most(0.0)));
        vec![broken, sum(all().map(Real::lgamma)) - sum(all()).lgamma()]
    });
    require(both[0], || "the weights of a Dirichlet distribution must be above 0".to_owned())?;
    Ok(both[1])
}

/// Two vectors or arrays of them, side by side. A single vector goes with each of the other's.
pub(super) fn abreast<'a>(a: &'a Value, b: &'a Value) -> Result<Vec<(&'a [Real], &'a [Real])>> {
    let (left, right) = (a.lines()?, b.lines()?);
    let (is_array, count) = (|x: &Value| x.shape().len() == 2, left.len());
    if a.shape().last() != b.shape().last() || (is_array(a) && is_array(b) && count != right.len())
    {
        return Err(mistake!(
            Type,
            "the sizes of {} and {} don't fit",
            a.described(),
            b.described()
        ));
    }
    let count = if is_array(a) { count } else { right.len() };
    Ok(left.into_iter().cycle().zip(right.into_iter().cycle()).take(count).collect())
}

fn dirichlet(x: &[Value]) -> Result<Value> {
    let mut total = Real::ZERO;
    for (chances, weights) in abreast(&x[0], &x[1])? {
        let terms =
            weights.iter().zip(logs_of(chances)?).map(|(&weight, log)| (weight - 1.0) * log);
        total += sum(terms) - ln_beta(weights)?;
    }
    Ok(total.into())
}

fn dirichlet_multinomial(x: &[Value]) -> Result<Value> {
    let updated: Vec<Real> = pairs(&x[0], &x[1])?.map(|(count, weight)| count + weight).collect();
    Ok((orders(&x[0])? + ln_beta(&updated)? - ln_beta(x[1].items())?).into())
}

/// The log chance that a location plus noise lies between two cuts, either of which may be absent.
type Between = fn(Real, Option<Real>, Option<Real>) -> Real;

pub(super) fn logistic_between(location: Real, below: Option<Real>, above: Option<Real>) -> Real {
    let width = below.zip(above).map(|(below, above)| (below - above).exp_m1());
    let tails = [below.map(|cut| cut - location), above.map(|cut| location - cut)];
    width.map_or(Real::ZERO, |width| (-width).ln())
        - sum(tails.into_iter().flatten().map(Real::softplus))
}

fn normal_between(location: Real, below: Option<Real>, above: Option<Real>) -> Real {
    match (below.map(|cut| cut - location), above.map(|cut| cut - location)) {
        (Some(low), Some(high)) => {
            // By symmetry both ends can be put in the lower tail, where they keep their digits.
            let is_high = (low + high).greater(0.0);
            let (low, high) = (is_high.select(-high, low), is_high.select(-low, high));
            high.ln_phi().log_sub_exp(low.ln_phi())
        }
        (Some(low), None) => (-low).ln_phi(),
        (None, high) => high.map_or(Real::ZERO, Real::ln_phi),
    }
}

/// Given categories, locations, and a vector of cuts or an array with one for each.
pub(super) fn ordinal(x: &[Value], between: Between) -> Result<Value> {
    let (categories, all_cuts) = (x[0].ints()?, x[2].lines()?);
    let len = common_len(&x[..2])?.unwrap_or(1);
    if x[2].shape().len() == 2 && all_cuts.len() != len {
        return Err(x[2].is_not(&format!("an array of {len} vectors of cuts")));
    }
    for cuts in &all_cuts {
        require_structure(Structure::Ordered, &[cuts.len()], cuts, "the cuts")?;
    }
    let term = |row: usize| {
        let cuts = all_cuts[row % all_cuts.len()];
        let at = position(categories[row % categories.len()], cuts.len() + 1)?;
        let location = stretched(&x[1..], row).next().expect("it has a location");
        Ok(between(location, at.checked_sub(1).map(|at| cuts[at]), cuts.get(at).copied()))
    };
    Ok(sum((0..len).map(term).collect::<Result<Vec<_>>>()?).into())
}

/// A category from 1, drawn with these log chances.
pub(super) fn category(logs: &[Real], generator: &mut Generator) -> Result<Real> {
    let totals = cumulative_sum(&Vec::from_iter(logs.iter().map(|log| log.exp())));
    let total = totals.last().copied().unwrap_or(Real::ZERO);
    require(total.greater(0.0).is_zero(), || "no category has a chance".to_owned())?;
    let level = total * Family::uniform(generator)?;
    Ok(1.0 + sum(totals.iter().map(|total| total.less(level))))
}

/// Each count in turn is binomial, given those before it.
fn counts(logs: &[Real], trials: &Value, generator: &mut Generator) -> Result<Value> {
    let (mut left, mut counts) = (Real::from(trials.size()?), Vec::new());
    for (number, &log) in logs.iter().enumerate() {
        let chance = log.exp().select((log - log_sum_exp(&logs[number..])).exp().min(1.0), 0.0);
        counts.push(Family::of("binomial").draw(&[left, chance], generator)?);
        left = left - counts[number];
    }
    Ok(Value::list(Kind::Int, counts))
}

/// The logarithms of a Dirichlet draw. A gamma draw of shape a is one of shape a + 1 times U^(1/a),
/// and in that form a small shape doesn't underflow.
fn log_chances(weights: &[Real], generator: &mut Generator) -> Result<Vec<Real>> {
    ln_beta(weights)?;
    let log_gamma = |&weight: &Real| {
        let raised = Family::of("gamma").draw(&[weight + 1.0, Real::ONE], generator)?;
        Ok(raised.ln() + Family::uniform(generator)?.ln() / weight)
    };
    Ok(log_softmax(&weights.iter().map(log_gamma).collect::<Result<Vec<_>>>()?))
}

fn cut(x: &[Value], noise: &str, generator: &mut Generator) -> Result<Value> {
    require_structure(Structure::Ordered, &[x[1].line()?.len()], x[1].items(), "the cuts")?;
    let latent = Family::of(noise).draw(&[x[0].real()?, Real::ONE], generator)?;
    Ok((1.0 + sum(x[1].items().iter().map(|cut| cut.less(latent)))).into())
}
