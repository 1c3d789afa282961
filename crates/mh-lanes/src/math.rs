//! Elementary functions without branches, so that a loop over them is vectorised.
//!
//! Each reduces its argument to a short interval and evaluates a polynomial there. The
//! coefficients are Chebyshev fits, lowest power first. Every `if` compiles to a select.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI, FRAC_PI_2, LOG2_E};

/// Functions of one number that vectorise when called in a loop; given out by [`vectorised!`].
///
/// They are within 2 ULP of the standard library's, and agree with it on infinities and NaN.
///
/// [`vectorised!`]: crate::vectorised
#[derive(Clone, Copy, Debug)]
pub struct Math {
    /// A constant after inlining. Without the instruction, `f64::mul_add` is a slow library call.
    fused: bool,
}

/// Adding this rounds a small number to an integer, and leaves that integer in the lowest bits.
const ROUNDER: f64 = 1.5 * (1_u64 << 52) as f64;
const MANTISSA_BITS: u32 = 52;
const ONE_BITS: u64 = 1.0_f64.to_bits();

/// ln 2 and π/2 in parts, the leading ones so short that their multiples are exact.
const LN_2_PARTS: [f64; 2] = [0.6931471803691238, 1.9082149292705877e-10];
const HALF_PI_PARTS: [f64; 3] =
    [1.5707963267923333, 2.5633441515839558e-12, 1.0562999066987428e-23];

/// (eʳ − 1 − r) / r², for |r| ≤ ln 2 / 2.
const EXP: [f64; 10] = [
    0.5000000000000001,
    0.16666666666666669,
    0.04166666666662413,
    0.008333333333330062,
    0.0013888888917213717,
    0.00019841269863053618,
    2.4801521295954376e-05,
    2.7557268459997064e-06,
    2.7620088445409746e-07,
    2.510038549551032e-08,
];
/// (2 atanh(s) / s − 2) / s², in s², for |s| ≤ 0.1716.
const LN: [f64; 7] = [
    0.666666666666667,
    0.3999999999989931,
    0.2857142862606338,
    0.22222211120449298,
    0.1818289017031397,
    0.15331686868638428,
    0.14616878919029822,
];
/// The same for |s| ≤ 1/3.
const LN_WIDE: [f64; 10] = [
    0.6666666666666666,
    0.40000000000014585,
    0.2857142856710876,
    0.22222222717427864,
    0.18181789436132859,
    0.15385570064958623,
    0.13314144209654935,
    0.12001072809590713,
    0.08800738486144674,
    0.1616404561194353,
];
/// (sin(r) / r − 1) / r², in r², for |r| ≤ π/4.
const SIN: [f64; 6] = [
    -0.16666666666666666,
    0.008333333333330925,
    -0.00019841269836722418,
    2.755731608381636e-06,
    -2.5051127944014188e-08,
    1.5917848524808262e-10,
];
/// (cos(r) − 1 + r²/2) / r⁴, in r², for |r| ≤ π/4.
const COS: [f64; 6] = [
    0.041666666666666664,
    -0.0013888888888887382,
    2.480158729874307e-05,
    -2.7557317260008837e-07,
    2.0876143827993133e-09,
    -1.1382456778061306e-11,
];

impl Math {
    /// The largest angle at which [`Math::sin_cos`] keeps its accuracy.
    pub const LARGEST_ANGLE: f64 = 32768.0;

    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    pub(crate) const FUSED: Self = Self { fused: true };
    pub(crate) const BASELINE: Self =
        Self { fused: cfg!(any(target_feature = "fma", target_arch = "aarch64")) };

    /// `a * b + c`, in one instruction where the CPU has it.
    #[inline(always)]
    pub fn mul_add(self, a: f64, b: f64, c: f64) -> f64 {
        if self.fused { a.mul_add(b, c) } else { a * b + c }
    }

    /// eˣ.
    #[inline(always)]
    pub fn exp(self, x: f64) -> f64 {
        let (rounded, mantissa) = self.exp_parts(x.clamp(-746.0, 710.0));
        // Two factors reach the subnormal numbers and infinity, which one power of two can't.
        let power = rounded - ROUNDER;
        let half = self.mul_add(power, 0.5, ROUNDER);
        mantissa * power_of_two(half) * power_of_two(power - (half - ROUNDER) + ROUNDER)
    }

    /// eˣ for |x| ≤ 708, where it is a normal number; a little faster than [`Math::exp`].
    #[inline(always)]
    pub fn exp_moderate(self, x: f64) -> f64 {
        let (rounded, mantissa) = self.exp_parts(x);
        mantissa * power_of_two(rounded)
    }

    /// exp(−|x|) as a numerator and a denominator, each below a million, which takes half the
    /// work of [`Math::exp`]. The numerator is zero if |x| passes 708, or is NaN.
    #[inline(always)]
    pub fn decay(self, x: f64) -> (f64, f64) {
        let (rounded, rest) = self.exp_reduced(-x.abs());
        // The even and odd parts of the Padé approximant of degree 6.
        let square = rest * rest;
        let even = self.mul_add(self.mul_add(square + 840.0, square, 75600.0), square, 665280.0);
        let odd = self.mul_add(self.mul_add(square, 42.0, 10080.0), square, 332640.0);
        let power = rounded.to_bits() << MANTISSA_BITS;
        let numerator = f64::from_bits(self.mul_add(rest, odd, even).to_bits().wrapping_add(power));
        let is_normal = x.abs() < 708.0;
        (
            if is_normal { numerator } else { 0.0 },
            if is_normal { self.mul_add(-rest, odd, even) } else { 1.0 },
        )
    }

    /// 1 / (1 + e⁻ˣ).
    #[inline(always)]
    pub fn logistic(self, x: f64) -> f64 {
        let (small, large) = self.decay(x);
        let value = (if x < 0.0 { small } else { large }) / (small + large);
        if x.is_nan() { x } else { value }
    }

    /// ln(eᵃ + eᵇ), without overflow.
    #[inline(always)]
    pub fn log_add_exp(self, a: f64, b: f64) -> f64 {
        // ln(1 + d) is 2 atanh(d / (2 + d)).
        let (small, large) = self.decay(a - b);
        let ratio = small / self.mul_add(2.0, large, small);
        let square = ratio * ratio;
        let larger = if (a > b) | a.is_nan() { a } else { b };
        self.mul_add(ratio, self.mul_add(square, self.polynomial(square, &LN_WIDE), 2.0), larger)
    }

    /// eˣ − 1, accurate near zero.
    #[inline(always)]
    pub fn exp_m1(self, x: f64) -> f64 {
        let clamped = x.clamp(-40.0, 710.0);
        let rounded = self.mul_add(clamped, LOG2_E, ROUNDER);
        let power = rounded - ROUNDER;
        let high = self.mul_add(power, -LN_2_PARTS[0], clamped);
        let low = power * -LN_2_PARTS[1];
        let rest = high + low;
        let tail = self.mul_add(rest * rest, self.polynomial(rest, &EXP), low);
        // Working at half scale keeps the largest finite results from overflowing early.
        let scale = power_of_two(rounded - 1.0);
        let result = 2.0 * self.mul_add(scale, tail, self.mul_add(scale, high, scale - 0.5));
        if x.abs() < 1e-20 { x } else { result }
    }

    /// The natural logarithm.
    #[inline(always)]
    pub fn ln(self, x: f64) -> f64 {
        let is_subnormal = x < f64::MIN_POSITIVE;
        let (power, mantissa) = self.split(if is_subnormal { x * (1_u64 << 54) as f64 } else { x });
        let power = if is_subnormal { power - 54.0 } else { power };
        with_ln_limits(x, self.ln_of_parts(power, mantissa, 0.0))
    }

    /// The natural logarithm of a positive, normal number; a little faster than [`Math::ln`].
    #[inline(always)]
    pub fn ln_moderate(self, x: f64) -> f64 {
        let (power, mantissa) = self.split(x);
        self.ln_of_parts(power, mantissa, 0.0)
    }

    /// ln(1 + x), accurate near zero.
    #[inline(always)]
    pub fn ln_1p(self, x: f64) -> f64 {
        let sum = 1.0 + x;
        let lost = (x - (sum - 1.0)) / sum;
        let (power, mantissa) = self.split(sum);
        let result = with_ln_limits(sum, self.ln_of_parts(power, mantissa, lost));
        if x == 0.0 { x } else { result }
    }

    /// Writes a positive, normal number as `2^power * mantissa`, with the mantissa in [√½, √2).
    #[inline(always)]
    pub fn split(self, x: f64) -> (f64, f64) {
        const LOWEST: u64 = FRAC_1_SQRT_2.to_bits();
        let shifted = x.to_bits().wrapping_add(ONE_BITS - LOWEST);
        let biased = f64::from_bits(ROUNDER.to_bits() | (shifted >> MANTISSA_BITS));
        let mantissa = f64::from_bits((shifted & ((1 << MANTISSA_BITS) - 1)) + LOWEST);
        (biased - (ROUNDER + 1023.0), mantissa)
    }

    /// The sine and cosine of an angle of at most [`Math::LARGEST_ANGLE`] in size.
    ///
    /// [`Lanes::sin_cos`](crate::Lanes::sin_cos) takes any angle.
    #[inline(always)]
    pub fn sin_cos(self, angle: f64) -> (f64, f64) {
        let rounded = self.mul_add(angle, FRAC_2_PI, ROUNDER);
        let quarters = rounded - ROUNDER;
        let coarse = self.mul_add(quarters, -HALF_PI_PARTS[0], angle);
        let step = quarters * HALF_PI_PARTS[1];
        let high = coarse - step;
        let low = self.mul_add(quarters, -HALF_PI_PARTS[2], (coarse - high) - step);
        let (sine, cosine) = self.turned_sin_cos(high + low, rounded.to_bits());
        (if angle == 0.0 { angle } else { sine }, cosine)
    }

    /// The sine and cosine of `turns` whole turns, for a modest number of turns.
    #[inline(always)]
    pub(crate) fn sin_cos_of_turns(self, turns: f64) -> (f64, f64) {
        let rounded = self.mul_add(turns, 4.0, ROUNDER);
        let rest = self.mul_add(turns, 4.0, ROUNDER - rounded);
        self.turned_sin_cos(rest * FRAC_PI_2, rounded.to_bits())
    }

    /// The sine and cosine of `rest` plus so many quarter turns.
    #[inline(always)]
    fn turned_sin_cos(self, rest: f64, quarters: u64) -> (f64, f64) {
        let square = rest * rest;
        let sine = self.mul_add(rest * square, self.polynomial(square, &SIN), rest);
        let bend = self.mul_add(square, self.polynomial(square, &COS), -0.5);
        let cosine = self.mul_add(square, bend, 1.0);
        let (sine, cosine) = if quarters & 1 == 0 { (sine, cosine) } else { (cosine, sine) };
        let signed = |value: f64, turn: u64| f64::from_bits(value.to_bits() ^ ((turn & 2) << 62));
        (signed(sine, quarters), signed(cosine, quarters.wrapping_add(1)))
    }

    /// x as a multiple of ln 2 (plus [`ROUNDER`]) and a small rest.
    #[inline(always)]
    fn exp_reduced(self, x: f64) -> (f64, f64) {
        let rounded = self.mul_add(x, LOG2_E, ROUNDER);
        let power = rounded - ROUNDER;
        (rounded, self.mul_add(power, -LN_2_PARTS[1], self.mul_add(power, -LN_2_PARTS[0], x)))
    }

    /// eˣ as a power of two (plus [`ROUNDER`]) and a factor near 1.
    #[inline(always)]
    fn exp_parts(self, x: f64) -> (f64, f64) {
        let (rounded, rest) = self.exp_reduced(x);
        let slope = self.mul_add(rest, self.polynomial(rest, &EXP), 1.0);
        (rounded, self.mul_add(rest, slope, 1.0))
    }

    /// `ln(2^power * mantissa) + correction`, with the small terms added first.
    #[inline(always)]
    fn ln_of_parts(self, power: f64, mantissa: f64, correction: f64) -> f64 {
        let excess = mantissa - 1.0;
        let ratio = excess / (mantissa + 1.0);
        let square = ratio * ratio;
        let shortfall = self.mul_add(square, self.polynomial(square, &LN), -excess);
        let small = self.mul_add(ratio, shortfall, self.mul_add(power, LN_2_PARTS[1], correction));
        self.mul_add(power, LN_2_PARTS[0], excess + small)
    }

    /// The polynomial in `x` with these coefficients, lowest power first.
    ///
    /// It takes Horner's rule on pairs of them, which halves the chain of dependent steps.
    #[inline(always)]
    pub fn polynomial<const N: usize>(self, x: f64, coefficients: &[f64; N]) -> f64 {
        let pair = |first: usize| match coefficients.get(first + 1) {
            Some(&next) => self.mul_add(next, x, coefficients[first]),
            None => coefficients[first],
        };
        let last = (N - 1) / 2;
        let mut total = pair(2 * last);
        for step in (0..last).rev() {
            total = self.mul_add(total, x * x, pair(2 * step));
        }
        total
    }

    #[inline(always)]
    pub(crate) fn single_mul_add(self, a: f32, b: f32, c: f32) -> f32 {
        if self.fused { a.mul_add(b, c) } else { a * b + c }
    }
}

/// 2ⁿ, given n + [`ROUNDER`].
#[inline(always)]
fn power_of_two(rounded: f64) -> f64 {
    f64::from_bits((rounded.to_bits() << MANTISSA_BITS).wrapping_add(ONE_BITS))
}

/// `logarithm`, or the right answer where `x` is not positive and finite.
#[inline(always)]
fn with_ln_limits(x: f64, logarithm: f64) -> f64 {
    let not_positive = if x == 0.0 { f64::NEG_INFINITY } else { f64::NAN };
    let positive = if x == f64::INFINITY { x } else { logarithm };
    if x > 0.0 { positive } else { not_positive }
}
