//! Functions in single precision, of which a vector register holds twice as many.
//!
//! They are good to about six digits. Their coefficients are Taylor's, lowest power first.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, PI};

use crate::Math;

/// `2 atanh(s) / s`, `sin(a) / a` and `cos(a)`, in the square of the argument.
const LN: [f32; 4] = [2.0, 2.0 / 3.0, 2.0 / 5.0, 2.0 / 7.0];
const SIN: [f32; 6] =
    [1.0, -1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0, -1.0 / 39_916_800.0];
const COS: [f32; 6] =
    [1.0, -1.0 / 2.0, 1.0 / 24.0, -1.0 / 720.0, 1.0 / 40_320.0, -1.0 / 3_628_800.0];

const MANTISSA_BITS: u32 = f32::MANTISSA_DIGITS - 1;
/// Takes a positive `i32` to between 0 and 1.
const TO_UNIT: f32 = 1.0 / (1_u32 << 31) as f32;

/// Two normal numbers from random bits. The angle covers half a turn, and the radius takes a sign.
#[inline(always)]
pub(crate) fn rough_box_muller(math: Math, for_radius: i32, for_angle: i32) -> (f32, f32) {
    let uniform = ((for_radius & i32::MAX) | 1) as f32 * TO_UNIT;
    let radius =
        (-2.0 * rough_ln(math, uniform)).sqrt().copysign(f32::from_bits(for_radius as u32));
    let angle = for_angle as f32 * (TO_UNIT * PI / 2.0);
    let square = angle * angle;
    (radius * polynomial(math, square, &COS), radius * angle * polynomial(math, square, &SIN))
}

/// The logarithm of a positive, normal number.
#[inline(always)]
pub(crate) fn rough_ln(math: Math, x: f32) -> f32 {
    // It is a power of two times a mantissa from √½ to √2.
    const LOWEST: i32 = FRAC_1_SQRT_2.to_bits() as i32;
    let shifted = x.to_bits() as i32 - LOWEST;
    let mantissa = f32::from_bits(((shifted & ((1 << MANTISSA_BITS) - 1)) + LOWEST) as u32);
    let (power, ratio) = ((shifted >> MANTISSA_BITS) as f32, (mantissa - 1.0) / (mantissa + 1.0));
    math.single_mul_add(ratio, polynomial(math, ratio * ratio, &LN), power * LN_2)
}

#[inline(always)]
fn polynomial<const N: usize>(math: Math, x: f32, coefficients: &[f32; N]) -> f32 {
    let mut total = coefficients[N - 1];
    for step in (0..N - 1).rev() {
        total = math.single_mul_add(total, x, coefficients[step]);
    }
    total
}
