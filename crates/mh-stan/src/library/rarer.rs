//! Distributions of one number that only Stan programs have.

use std::f64::consts::{PI, TAU};

use mh_formula::Statistic;

use super::elements::ln_choose;
use super::function::Whole::Always;
use super::function::{Function, of, random};
use super::reductions::log_sum_exp;
use super::univariate::{Family, common_len, stretched};
use crate::error::{Result, mistake};
use crate::syntax::tree::Kind;
use crate::trace::{Real, require, sum};
use crate::value::{Value, elements};

pub(super) static FUNCTIONS: &[Function] = &[
    of("wiener_lpdf", 5, |x| total(x, wiener)).up_to(9),
    of("beta_binomial_lcdf", 4, |x| total(x, |x| beta_binomial_tail(x, false))),
    of("beta_binomial_lccdf", 4, |x| total(x, |x| beta_binomial_tail(x, true))),
    of("beta_binomial_cdf", 4, |x| Ok(total(x, |x| beta_binomial_tail(x, false))?.map(Real::exp))),
    of("hypergeometric_lpmf", 4, |x| total(x, hypergeometric)),
    of("discrete_range_lpmf", 3, |x| {
        total(x, |x| {
            let is_outside = x[0].less(x[1]) + x[0].greater(x[2]);
            Ok(is_outside.select(f64::NEG_INFINITY, -span(&x[1..])?.ln()))
        })
    }),
    random("discrete_range_rng", 2, |x, rng| {
        let mut draw = |x: Vec<Real>| Ok(x[0] + (span(&x)? * Family::uniform(rng)?).floor());
        let Some(len) = common_len(x)? else { return Ok(draw(row(x, 0))?.into()) };
        Ok(Value::list(Kind::Int, (0..len).map(|n| draw(row(x, n))).collect::<Result<Vec<_>>>()?))
    })
    .whole(Always),
];

fn row(arguments: &[Value], row: usize) -> Vec<Real> {
    stretched(arguments, row).collect()
}

/// The sum of a function of each row of the arguments.
fn total(x: &[Value], term: fn(&[Real]) -> Result<Real>) -> Result<Value> {
    let terms = (0..common_len(x)?.unwrap_or(1)).map(|n| term(&row(x, n)));
    Ok(sum(terms.collect::<Result<Vec<_>>>()?).into())
}

/// How many integers lie from one end to the other.
fn span(ends: &[Real]) -> Result<Real> {
    require(ends[1].less(ends[0]), || "the upper end is below the lower".to_owned())?;
    Ok(ends[1] - ends[0] + 1.0)
}

/// The time at which a diffusion first reaches its upper boundary, by the two series of Navarro and
/// Fuss (2009). On its own side of a scaled time of a half, each is exact to rounding.
fn wiener(x: &[Real]) -> Result<Real> {
    let &[y, width, delay, bias, drift] = x else {
        return Err(mistake!(
            Unsupported,
            "`wiener` with more than four parameters isn't supported"
        )
        .remedy("leave out the variabilities between trials"));
    };
    let is_outside = [width.at_most(0.0), delay.less(0.0), bias.less(0.0), bias.greater(1.0)];
    require(sum(is_outside), || "a parameter of `wiener` is outside its range".to_owned())?;
    require(y.at_most(delay), || "the outcome of `wiener` must be above its `tau`".to_owned())?;
    let (time, start) = (y - delay, 1.0 - bias);
    let scaled = time / width.square();
    let images = (-3..=3).map(|k| start + f64::from(2 * k));
    let images = images.map(|far| far * ((start.square() - far.square()) * (0.5 / scaled)).exp());
    let early = sum(images).ln() - 0.5 * (start.square() / scaled + 3.0 * scaled.ln() + TAU.ln());
    let decay = -0.5 * PI * PI * scaled;
    let waves =
        (1..=4).map(f64::from).map(|k| k * (k * PI * start).sin() * ((k * k - 1.0) * decay).exp());
    let late = sum(waves).ln() + decay + PI.ln();
    let tilt = drift * (width * start - 0.5 * drift * time);
    Ok(scaled.less(0.5).select(early, late) + tilt - 2.0 * width.ln())
}

/// By adding up the chances of the counts on one side.
fn beta_binomial_tail(x: &[Real], is_above: bool) -> Result<Real> {
    let [count, trials] = [Value::Int(x[0]).int()?, Value::Int(x[1]).size()? as i64];
    let side = if is_above { (count + 1).max(0)..=trials } else { 0..=count.min(trials) };
    elements(&[trials as usize])?;
    let log = |count: i64| {
        let arguments = [Value::count(count as usize), Value::Int(x[1]), x[2].into(), x[3].into()];
        Family::of("beta_binomial").of_all(Statistic::LogDensity, &arguments)?.real()
    };
    Ok(log_sum_exp(&side.map(log).collect::<Result<Vec<_>>>()?))
}

fn hypergeometric(x: &[Real]) -> Result<Real> {
    let &[successes, draws, good, bad] = x else { unreachable!("it takes four") };
    let known = [successes, draws - successes, good - successes, bad - draws + successes];
    if known.into_iter().any(|count| count.known().is_none_or(|count| count < 0.0)) {
        return Err(mistake!(Value, "these counts are impossible for `hypergeometric`"));
    }
    Ok(ln_choose(good, successes) + ln_choose(bad, draws - successes)
        - ln_choose(good + bad, draws))
}
