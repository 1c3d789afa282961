//! Constants, and functions that work element by element.

use std::f64::consts::{E, FRAC_PI_2, LN_2, LN_10, PI, SQRT_2};

use mh_formula::{Binary, Special, Unary};

use super::function::Whole::{Always, AsAll};
use super::function::{Function, each, of};
use super::reductions::log_sum_exp;
use crate::error::{Result, mistake};
use crate::trace::{Real, fold, require, sum};
use crate::value::Value;

pub(super) static FUNCTIONS: &[Function] = &[
    each("pi", 0, |_| PI.into()),
    each("e", 0, |_| E.into()),
    each("sqrt2", 0, |_| SQRT_2.into()),
    each("not_a_number", 0, |_| f64::NAN.into()),
    each("positive_infinity", 0, |_| f64::INFINITY.into()),
    each("negative_infinity", 0, |_| f64::NEG_INFINITY.into()),
    each("machine_precision", 0, |_| f64::EPSILON.into()),
    each("log2", 0, |x| x.first().map_or(LN_2.into(), |x| x.unary(Unary::Log2))).up_to(1),
    each("log10", 0, |x| x.first().map_or(LN_10.into(), |x| x.unary(Unary::Log10))).up_to(1),
    // Steps and rounding.
    each("abs", 1, |x| x[0].abs()).whole(AsAll),
    each("fabs", 1, |x| x[0].abs()),
    each("floor", 1, |x| x[0].floor()),
    each("ceil", 1, |x| -(-x[0]).floor()),
    each("round", 1, |x| round(x[0])),
    each("trunc", 1, |x| x[0].trunc()),
    each("to_int", 1, |x| x[0].trunc()).whole(Always),
    each("step", 1, |x| 1.0 - x[0].less(0.0)),
    each("int_step", 1, |x| x[0].greater(0.0)).whole(Always),
    each("is_inf", 1, |x| x[0].abs().equal(f64::INFINITY)).whole(Always),
    each("is_nan", 1, |x| is_nan(x[0])).whole(Always),
    each("logical_negation", 1, |x| x[0].is_zero()).whole(Always),
    each("logical_and", 2, |x| x[0].truth() * x[1].truth()).whole(Always),
    each("logical_or", 2, |x| x[0].truth().max(x[1].truth())).whole(Always),
    each("logical_eq", 2, |x| x[0].equal(x[1])).whole(Always),
    each("logical_neq", 2, |x| x[0].equal(x[1]).is_zero()).whole(Always),
    each("logical_lt", 2, |x| x[0].less(x[1])).whole(Always),
    each("logical_lte", 2, |x| x[0].at_most(x[1])).whole(Always),
    each("logical_gt", 2, |x| x[1].less(x[0])).whole(Always),
    each("logical_gte", 2, |x| x[1].at_most(x[0])).whole(Always),
    each("if_else", 3, |x| x[0].select(x[1], x[2])),
    each("fdim", 2, |x| (x[0] - x[1]).max(0.0)),
    each("fmin", 2, |x| without_nan(x, Real::min)),
    each("fmax", 2, |x| without_nan(x, Real::max)),
    each("fmod", 2, |x| x[0] - x[1] * (x[0] / x[1]).trunc()),
    // Powers and logarithms.
    each("sqrt", 1, |x| x[0].sqrt()),
    each("cbrt", 1, |x| x[0].signing(x[0].abs().pow(1.0 / 3.0))),
    each("square", 1, |x| x[0].square()),
    each("inv", 1, |x| 1.0 / x[0]),
    each("inv_sqrt", 1, |x| 1.0 / x[0].sqrt()),
    each("inv_square", 1, |x| 1.0 / x[0].square()),
    each("pow", 2, |x| x[0].pow(x[1])),
    each("hypot", 2, |x| (x[0].square() + x[1].square()).sqrt()),
    each("fma", 3, |x| x[0] * x[1] + x[2]),
    each("ldexp", 2, |x| x[0] * Real::from(2.0).pow(x[1])),
    each("exp", 1, |x| x[0].exp()),
    each("exp2", 1, |x| Real::from(2.0).pow(x[0])),
    each("expm1", 1, |x| x[0].exp_m1()),
    each("log", 1, |x| x[0].ln()),
    each("log1p", 1, |x| x[0].ln_1p()),
    each("log1m", 1, |x| (-x[0]).ln_1p()),
    each("log1p_exp", 1, |x| x[0].softplus()),
    each("log1m_exp", 1, |x| x[0].ln_1m_exp()),
    each("log_diff_exp", 2, |x| x[0].log_sub_exp(x[1])),
    each("lmultiply", 2, |x| x[0].masking(x[1].ln())),
    each("multiply_log", 2, |x| x[0].masking(x[1].ln())),
    of("log_mix", 2, log_mix).up_to(3),
    // Angles.
    each("sin", 1, |x| x[0].sin()),
    each("cos", 1, |x| x[0].cos()),
    each("tan", 1, |x| x[0].sin() / x[0].cos()),
    each("asin", 1, |x| x[0].unary(Unary::Asin)),
    each("acos", 1, |x| x[0].unary(Unary::Acos)),
    each("atan", 1, |x| x[0].unary(Unary::Atan)),
    each("atan2", 2, |x| atan2(x[0], x[1])),
    each("sinh", 1, |x| 0.5 * (x[0].exp_m1() - (-x[0]).exp_m1())),
    each("cosh", 1, |x| 0.5 * (x[0].exp() + (-x[0]).exp())),
    each("tanh", 1, |x| x[0].tanh()),
    each("asinh", 1, |x| x[0].signing(asinh_of_size(x[0].abs()))),
    each("acosh", 1, |x| (x[0] + ((x[0] - 1.0) * (x[0] + 1.0)).sqrt()).ln()),
    each("atanh", 1, |x| 0.5 * (x[0].ln_1p() - (-x[0]).ln_1p())),
    // Links.
    each("logit", 1, |x| x[0].ln() - (-x[0]).ln_1p()),
    each("inv_logit", 1, |x| x[0].logistic()),
    each("log_inv_logit", 1, |x| x[0].ln_logistic()),
    each("log1m_inv_logit", 1, |x| -x[0].softplus()),
    each("log_inv_logit_diff", 2, |x| {
        (x[1] - x[0]).ln_1m_exp() + x[0].ln_logistic() - x[1].softplus()
    }),
    each("binary_log_loss", 2, |x| -x[0].select(x[1].ln(), (-x[1]).ln_1p())),
    each("inv_cloglog", 1, |x| -(-x[0].exp()).exp_m1()),
    each("erf", 1, |x| x[0].unary(Unary::Erf)),
    each("erfc", 1, |x| x[0].unary(Unary::Erfc)),
    each("inv_erfc", 1, |x| -Real::special(Special::NormalQuantile, &[0.5 * x[0]]) / SQRT_2),
    each("Phi", 1, |x| x[0].phi()),
    each("Phi_approx", 1, |x| (x[0] * (0.07056 * x[0].square() + 1.5976)).logistic()),
    each("inv_Phi", 1, |x| Real::special(Special::NormalQuantile, x)),
    each("std_normal_qf", 1, |x| Real::special(Special::NormalQuantile, x)),
    each("owens_t", 2, |x| Real::special(Special::OwensT, x)),
    // Gamma functions.
    each("lgamma", 1, |x| x[0].lgamma()),
    each("tgamma", 1, |x| gamma(x[0])),
    each("digamma", 1, |x| x[0].unary(Unary::Digamma)),
    each("lbeta", 2, |x| ln_beta(x[0], x[1])),
    each("beta", 2, |x| ln_beta(x[0], x[1]).exp()),
    each("lchoose", 2, |x| ln_choose(x[0], x[1])),
    each("binomial_coefficient_log", 2, |x| ln_choose(x[0], x[1])),
    each("choose", 2, |x| round(ln_choose(x[0], x[1]).exp())).whole(Always),
    each("log_rising_factorial", 2, |x| ln_rising(x[0], x[1])),
    each("log_falling_factorial", 2, |x| ln_rising(x[0] - x[1] + 1.0, x[1])),
    of("rising_factorial", 2, |x| factorial(x, 1.0)).whole(AsAll),
    of("falling_factorial", 2, |x| factorial(x, -1.0)).whole(AsAll),
    of("lmgamma", 2, |x| Ok(ln_multivariate_gamma(x[0].size()?, x[1].real()?).into())),
    each("gamma_p", 2, |x| Real::special(Special::LnLowerGamma, x).exp()),
    each("gamma_q", 2, |x| Real::special(Special::LnUpperGamma, x).exp()),
    each("inc_beta", 3, |x| Real::special(Special::LnIncompleteBeta, x).exp()),
    each("log_modified_bessel_first_kind", 2, |x| Real::special(Special::LnBesselI, x)),
    each("modified_bessel_first_kind", 2, |x| {
        let size = Real::special(Special::LnBesselI, &[x[0].abs(), x[1].abs()]).exp();
        x[1].signing(Real::ONE).pow(x[0]) * size
    }),
];

fn is_nan(x: Real) -> Real {
    1.0 - x.at_most(f64::INFINITY)
}

fn without_nan(x: &[Real], choose: fn(Real, Real) -> Real) -> Real {
    is_nan(x[0]).select(x[1], is_nan(x[1]).select(x[0], choose(x[0], x[1])))
}

/// Halves go away from zero.
fn round(x: Real) -> Real {
    let below = x.abs().floor();
    x.signing(below + Real::from(0.5).at_most(x.abs() - below))
}

fn asinh_of_size(x: Real) -> Real {
    (x + x.square() / (1.0 + (1.0 + x.square()).sqrt())).ln_1p()
}

/// The ratio is taken the way round that keeps it within ±1, so the slope is right on both axes.
fn atan2(y: Real, x: Real) -> Real {
    let steep = y.signing(FRAC_PI_2.into()) - (x / y).unary(Unary::Atan);
    let flat =
        y.masking(1.0 / x).unary(Unary::Atan) + x.less(0.0).select(y.signing(PI.into()), 0.0);
    x.abs().less(y.abs()).select(steep, flat)
}

fn gamma(x: Real) -> Real {
    if let Real::Known(x) = x {
        return libm::tgamma(x).into();
    }
    // Below zero its sign changes at each integer. Above, there must plainly be no wave to search.
    x.less(0.0).select((PI * x.min(0.0)).sin(), 1.0).signing(x.lgamma().exp())
}

pub(super) fn ln_beta(a: Real, b: Real) -> Real {
    a.lgamma() + b.lgamma() - (a + b).lgamma()
}

pub(super) fn ln_choose(all: Real, some: Real) -> Real {
    (all + 1.0).lgamma() - (some + 1.0).lgamma() - (all - some + 1.0).lgamma()
}

fn ln_rising(base: Real, count: Real) -> Real {
    (base + count).lgamma() - base.lgamma()
}

fn factorial(x: &[Value], step: f64) -> Result<Value> {
    // Past 170 factors the product has overflowed, or met a zero.
    let (first, count) = (x[0].real()?, x[1].size()?);
    if count > 1000 {
        return Err(mistake!(Limit, "this has more than 1,000 factors").remedy("use its logarithm"));
    }
    Ok(fold(Binary::Mul, 1.0, (0..count).map(|n| first + step * n as f64)).into())
}

pub(super) fn ln_multivariate_gamma(size: usize, x: Real) -> Real {
    let constant = (size as f64) * (size as f64 - 1.0) / 4.0 * PI.ln();
    constant + sum((0..size).map(|n| (x - 0.5 * n as f64).lgamma()))
}

fn log_mix(x: &[Value]) -> Result<Value> {
    for &weight in x[0].items() {
        let cause = || "the weights of `log_mix` must be from 0 to 1".to_owned();
        require(weight.less(0.0) + weight.greater(1.0), cause)?;
    }
    if let [weight, first, second] = x {
        let weight = weight.real()?;
        let (first, second) = (weight.ln() + first.real()?, (-weight).ln_1p() + second.real()?);
        return Ok(first.log_add_exp(second).into());
    }
    let logs: Vec<Real> = x[0].line()?.iter().map(|weight| weight.ln()).collect();
    let mixtures = if x[1].shape().len() == 1 { vec![x[1].items()] } else { x[1].lines()? };
    if mixtures.iter().any(|parts| parts.len() != logs.len()) {
        return Err(mistake!(Type, "`log_mix` needs a log density for each weight"));
    }
    let mixed = |parts: &[Real]| {
        log_sum_exp(&Vec::from_iter(parts.iter().zip(&logs).map(|(&a, &b)| a + b)))
    };
    Ok(sum(mixtures.into_iter().map(mixed)).into())
}
