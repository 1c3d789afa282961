//! The costlier functions, kept out of the interpreter's loop so that it stays small.

use mh_lanes::rand_core::SeedableRng;
use mh_lanes::{Generator, Lanes, Math, WIDTH, Xoshiro256PlusPlus, vectorised};

use crate::graph::Recurrence;
use crate::ir::{Special, Unary};
use crate::library::{Distribution, LN_ROOT_TAU};

/// The gamma function's recurrence is taken this many steps, to where Stirling's series is exact.
const SHIFT: f64 = 8.0;
/// The Bernoulli numbers B₂ to B₁₄.
const BERNOULLI: [f64; 7] =
    [1.0 / 6.0, -1.0 / 30.0, 1.0 / 42.0, -1.0 / 30.0, 5.0 / 66.0, -691.0 / 2730.0, 7.0 / 6.0];

/// A Chebyshev fit to (x + 4) exp(x²) erfc(x) in (x − 4) / (x + 4), for x ≥ 0, lowest power first.
const ERFC: [f64; 22] = [
    1.0959956610004917,
    -0.9765487290808821,
    0.773208702265087,
    -0.5408538313132265,
    0.33085158788403357,
    -0.17401093724027128,
    0.07638151481492944,
    -0.02637005333530504,
    0.00611205641582098,
    -0.0002809589027232773,
    -0.00045505626172326444,
    0.0001768129723057041,
    -3.624661258673423e-06,
    -1.886125175868638e-05,
    4.674603923675233e-06,
    1.4246600917926605e-06,
    -8.223652366675742e-07,
    -7.574212784148622e-08,
    1.0670130275362857e-07,
    7.231975946692043e-10,
    -8.623492880969132e-09,
    2.84577746713224e-10,
];
/// Likewise erf(x) / x in x², for |x| ≤ 1/2.
const ERF: [f64; 9] = [
    std::f64::consts::FRAC_2_SQRT_PI,
    -0.37612638903183476,
    0.11283791670925353,
    -0.026866170632887928,
    0.00522397737302147,
    -0.0008548297753674966,
    0.00012053335124353741,
    -1.4845849259707869e-05,
    1.4725865480556744e-06,
];

/// A lane that repeats the one before, as all do at a single point, isn't computed again.
#[inline(never)]
pub(super) fn by_lane(function: Special, along: Option<u8>, x: [&Lanes; 3]) -> Lanes {
    let mut last = None;
    Lanes::from_fn(|lane| {
        let operands = x.map(|x| x[lane]);
        last.take_if(|(known, _)| *known != operands);
        last.get_or_insert_with(|| (operands, function.apply(along, operands))).1
    })
}

/// The finaliser of Steele, Lea and Flood's SplitMix64, on a hash so far and one more number.
fn mixed(hash: f64, number: f64) -> u64 {
    let word = (hash.to_bits() ^ number.to_bits()).wrapping_add(0x9e37_79b9_7f4a_7c15);
    let word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ (word >> 31)
}

/// A hash of each lane's point, as the bits of a number. Chains on real variables never come back to
/// a point that they have left, so it serves as a fresh seed, and needs no stream of its own.
#[inline(never)]
pub(super) fn seed(point: &[Lanes]) -> Lanes {
    let mix =
        |hash: Lanes, row: &Lanes| Lanes::from_fn(|at| f64::from_bits(mixed(hash[at], row[at])));
    point.iter().fold(Lanes::ZERO, mix)
}

pub(super) fn draw(
    distribution: Distribution,
    [seed, number, parameters @ ..]: [Lanes; 5],
) -> Lanes {
    let stream = |lane: usize| Xoshiro256PlusPlus::seed_from_u64(mixed(seed[lane], number[lane]));
    distribution.draw(&parameters, &mut Generator::new(stream))
}

#[inline(never)]
pub(super) fn unary(op: Unary, x: &Lanes) -> Lanes {
    match op {
        Unary::ExpM1 => x.exp_m1(),
        Unary::Ln1p => x.ln_1p(),
        Unary::Sin => x.sin_cos().0,
        Unary::Cos => x.sin_cos().1,
        Unary::Erf => erf(x),
        Unary::Erfc => erfc(x),
        Unary::LnErfc => ln_erfc(x),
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

#[inline(never)]
pub(super) fn scan(out: &mut [Lanes], values: &[Lanes], how: Recurrence, carry: &Lanes) {
    if how.is_exact {
        return vectorised!(|_| how.direction.accumulate(
            out,
            values,
            #[inline(always)]
            |value, before| value + *carry * before
        ));
    }
    vectorised!(|math| how.direction.accumulate(
        out,
        values,
        #[inline(always)]
        |value, before| math.add_product(&value, carry, &before)
    ));
}

fn erf(x: &Lanes) -> Lanes {
    let tails = erfc(x);
    vectorised!(|math| {
        let central = x.map(
            #[inline(always)]
            |x| x * math.polynomial(x * x, &ERF),
        );
        x.map(|x| f64::from(x.abs() < 0.5)).select(&central, &(1.0 - tails))
    })
}

fn erfc(x: &Lanes) -> Lanes {
    vectorised!(|math| x.map(
        #[inline(always)]
        |x| {
            let tail = scaled_erfc(math, x.abs()) * math.exp(-x * x);
            if x < 0.0 { 2.0 - tail } else { tail }
        }
    ))
}

fn ln_erfc(x: &Lanes) -> Lanes {
    vectorised!(|math| {
        let scaled = x.map(
            #[inline(always)]
            |x| scaled_erfc(math, x.abs()),
        );
        let below = x.map(
            #[inline(always)]
            |x| math.exp_moderate((-x * x).max(-700.0)),
        );
        let is_negative = x.map(|x| f64::from(x < 0.0));
        let inner = is_negative.select(&(2.0 - scaled * below), &scaled);
        inner.map(
            #[inline(always)]
            |inner| math.ln_moderate(inner),
        ) - is_negative.select(&Lanes::ZERO, &(*x * *x))
    })
}

/// exp(x²) erfc(x), for x ≥ 0.
#[inline(always)]
fn scaled_erfc(math: Math, x: f64) -> f64 {
    let inverse = 1.0 / (x + 4.0);
    inverse * math.polynomial(math.mul_add(-8.0, inverse, 1.0), &ERFC)
}

fn lgamma(x: &Lanes) -> Lanes {
    let series = vectorised!(|math| x.map(
        #[inline(always)]
        |x| {
            let (far, (product, _)) = (x + SHIFT, rising_factorial(math, x));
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
            let (far, (product, slope)) = (x + SHIFT, rising_factorial(math, x));
            let tail = 0.5 / far + stirling_tail(math, far, |order| order);
            math.ln_moderate(far) - tail - slope / product
        }
    ));
    where_moderate(series, x, Unary::Digamma)
}

/// x (x + 1) … (x + SHIFT − 1), and its derivative.
#[inline(always)]
fn rising_factorial(math: Math, x: f64) -> (f64, f64) {
    // Factors from opposite ends pair off as `pair`, `pair + 6`, `pair + 10` and `pair + 12`.
    let pair = x * (x + 7.0);
    let (first, second) = (pair * (pair + 6.0), (pair + 10.0) * (pair + 12.0));
    let slope = math.mul_add(first, 2.0 * pair + 22.0, second * (2.0 * pair + 6.0));
    (first * second, slope * (2.0 * x + 7.0))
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
