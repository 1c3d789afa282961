//! The entries of a chain, with what their digits say about rounding.

use markov_exact::{Fraction, parse_fraction};

use crate::error::Result;
use crate::input::table::Row;

/// Some moves as written. `rounding` and `fractions` are each empty, or run beside `moves`.
#[derive(Default)]
pub(super) struct Cells {
    pub(super) moves: Vec<(u32, u32, f64)>,
    /// How far each weight may be from the number that it was rounded from.
    pub(super) rounding: Vec<f32>,
    pub(super) fractions: Vec<Fraction>,
}

impl Cells {
    /// Adds a move whose weight is `value`, written as `text` in a plain form. A refusal gives the
    /// cause.
    #[inline]
    pub(super) fn add(
        &mut self,
        ends: (u32, u32),
        value: f64,
        text: &str,
        keep_fraction: bool,
    ) -> Result<(), String> {
        if !(value > 0.0 && value.is_finite()) {
            check_zero(value, text)?;
        }
        if keep_fraction {
            self.fractions.push(
                exact_number(text).ok_or_else(|| format!("`{text}` has too large an exponent"))?,
            );
        }
        self.moves.push((ends.0, ends.1, value));
        self.rounding.push(rounding(text, value));
        Ok(())
    }

    #[inline]
    pub(super) fn add_from(
        &mut self,
        ends: (u32, u32),
        row: &Row,
        column: usize,
        keep_fraction: bool,
    ) -> Result<()> {
        let (value, written) = (row.number(column)?, row.text(column));
        let is_plain = !keep_fraction
            && written.bytes().fold(true, |all, byte| all & (b'-'..=b'e').contains(&byte));
        let text = if is_plain { written.into() } else { row.exact(column)? };
        self.add(ends, value, &text, keep_fraction).map_err(|cause| row.error(column, cause))
    }
}

/// The value of a decimal, a fraction or a percentage.
pub(crate) fn exact_number(text: &str) -> Option<Fraction> {
    match text.trim().strip_suffix('%') {
        Some(percentage) => Some(parse_fraction(percentage)? / Fraction::from(100_u8)),
        None => parse_fraction(text),
    }
}

#[cold]
fn check_zero(value: f64, text: &str) -> Result<(), String> {
    let digits = text.split(['e', 'E', '/']).next().unwrap_or(text);
    if !value.is_finite() {
        Err(format!("`{text}` is not a finite number"))
    } else if value < 0.0 {
        Err(format!("`{text}` is negative, which no chance or count can be"))
    } else if digits.contains(|digit| matches!(digit, '1'..='9')) {
        Err(format!("`{text}` is too small: the least chance that can be held is 5e-324"))
    } else {
        Ok(())
    }
}

/// Half a unit in the last place of a decimal. Fractions and whole numbers are exact.
#[inline]
fn rounding(text: &str, value: f64) -> f32 {
    /// Programs print many digits of numbers that they held only in single precision.
    const SINGLE: f32 = 2.0 * f32::EPSILON;
    const LONG: usize = 12;
    let floor = SINGLE * value as f32;
    if text.len() > LONG && value > 0.0 && !text.as_bytes().contains(&b'/') {
        return floor;
    }
    let (number, shift) = text.strip_suffix('%').map_or((text, 0), |number| (number, 2));
    let (digits, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let decimals = digits.split_once('.').map_or(0, |(_, decimals)| decimals.len() as i32);
    let places = (decimals + shift).saturating_sub(exponent.parse().unwrap_or(0));
    if places <= 0 || text.contains('/') { 0.0 } else { floor.max(0.5 * 0.1_f32.powi(places)) }
}
