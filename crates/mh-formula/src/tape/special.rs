//! The costlier functions, kept out of the interpreter's loop so that it stays small.

use mh_lanes::{Lanes, Math, WIDTH, vectorised};

use crate::distributions::LN_ROOT_TAU;
use crate::graph::Unary;

/// The gamma function's recurrence is taken this many steps, to where Stirling's series is exact.
const SHIFT: u32 = 10;
/// The Bernoulli numbers B₂ to B₁₄.
const BERNOULLI: [f64; 7] =
    [1.0 / 6.0, -1.0 / 30.0, 1.0 / 42.0, -1.0 / 30.0, 5.0 / 66.0, -691.0 / 2730.0, 7.0 / 6.0];

#[inline(never)]
pub(super) fn unary(op: Unary, x: &Lanes) -> Lanes {
    match op {
        Unary::ExpM1 => x.exp_m1(),
        Unary::Ln1p => x.ln_1p(),
        Unary::Sin => x.sin_cos().0,
        Unary::Cos => x.sin_cos().1,
        Unary::Lgamma => lgamma(x),
        Unary::Digamma => digamma(x),
        _ => x.map(|x| op.apply(x)),
    }
}

pub(super) fn power(base: &Lanes, exponent: &Lanes) -> Lanes {
    vectorised!(|_| {
        let logs = base.ln() * *exponent;
        let mut result = logs.exp();
        // A whole exponent may have an exact answer, or a negative base.
        let is_special =
            |lane: usize| !logs[lane].is_finite() | (exponent[lane].floor() == exponent[lane]);
        if (0..WIDTH).fold(false, |any, lane| any | is_special(lane)) {
            for lane in (0..WIDTH).filter(|&lane| is_special(lane)) {
                result[lane] = base[lane].powf(exponent[lane]);
            }
        }
        result
    })
}

fn lgamma(x: &Lanes) -> Lanes {
    let series = vectorised!(|math| x.map(
        #[inline(always)]
        |x| {
            let (far, (product, _)) = (x + f64::from(SHIFT), rising_factorial(math, x));
            let tail = stirling_tail(math, far, |order| order * (order - 1.0)) * far;
            let leading = math.mul_add(far - 0.5, math.ln_moderate(far), LN_ROOT_TAU - far);
            leading + tail - math.ln_moderate(product)
        }
    ));
    where_moderate(series, x, Unary::Lgamma)
}

fn digamma(x: &Lanes) -> Lanes {
    let series = vectorised!(|math| x.map(
        #[inline(always)]
        |x| {
            let (far, (product, slope)) = (x + f64::from(SHIFT), rising_factorial(math, x));
            let tail = 0.5 / far + stirling_tail(math, far, |order| order);
            math.ln_moderate(far) - tail - slope / product
        }
    ));
    where_moderate(series, x, Unary::Digamma)
}

/// x (x + 1) … (x + SHIFT − 1), and its derivative.
#[inline(always)]
fn rising_factorial(math: Math, x: f64) -> (f64, f64) {
    let (mut product, mut slope) = (x, 1.0);
    for step in 1..SHIFT {
        let factor = x + f64::from(step);
        (product, slope) = (product * factor, math.mul_add(slope, factor, product));
    }
    (product, slope)
}

/// The sum of Bₙ / (divisor(n) xⁿ) over even n.
#[inline(always)]
fn stirling_tail(math: Math, x: f64, divisor: impl Fn(f64) -> f64) -> f64 {
    let (inverse_square, mut total) = (1.0 / (x * x), 0.0);
    for term in (0..BERNOULLI.len()).rev() {
        total =
            math.mul_add(total, inverse_square, BERNOULLI[term] / divisor(2.0 * (term + 1) as f64));
    }
    total * inverse_square
}

/// Keeps `series` where `x` is positive and its rising factorial is a normal number.
fn where_moderate(mut series: Lanes, x: &Lanes, op: Unary) -> Lanes {
    let is_outside = |x: f64| !((1e-300 < x) & (x < 1e30));
    if vectorised!(|_| x.any(is_outside)) {
        for lane in (0..WIDTH).filter(|&lane| is_outside(x[lane])) {
            series[lane] = op.apply(x[lane]);
        }
    }
    series
}
