//! The entries of a chain, with what their digits say about rounding.

use crate::error::{Error, Result, count};
use crate::labels::Labels;
use crate::matrix::{Matrix, bad_entry, shortest};
use crate::table::Row;

const MOST_ENTRIES: usize = 100_000_000;

/// Moves as they were written, in lists that run side by side.
#[derive(Clone, Debug, Default)]
pub struct Entries {
    /// The state that each leaves, counted from 0.
    pub from: Vec<u32>,
    /// The state that it enters.
    pub to: Vec<u32>,
    /// Its weight.
    pub weights: Vec<f64>,
    /// The weights with every digit, in a plain form: `0.250`, `2e-3`, `1/6` or `12.5%`. This list
    /// ends wherever they stopped being kept, and is empty if no weights were written.
    pub digits: Labels,
    /// The decimal places of each written weight; 0 for whole numbers and fractions. It is empty
    /// if no weights were written.
    places: Vec<u8>,
}

impl Entries {
    pub(super) fn of(matrix: Matrix, keeps_digits: impl Fn(usize) -> bool) -> Result<Self> {
        let ([from, to], weights) = matrix.into_entries()?;
        check_count(weights.len())?;
        let (mut digits, mut buffer) = (Labels::default(), zmij::Buffer::new());
        for (at, &weight) in weights.iter().enumerate().filter(|(_, weight)| **weight < 0.0) {
            check_unusual(weight, shortest(weight, &mut buffer), from[at] == to[at])
                .map_err(|cause| bad_entry(from[at] as usize, to[at] as usize, &cause))?;
        }
        if keeps_digits(weights.len()) {
            weights.iter().for_each(|&weight| digits.push(shortest(weight, &mut buffer)));
        }
        Ok(Self { from, to, weights, digits, places: Vec::new() })
    }

    pub(super) fn len(&self) -> usize {
        self.weights.len()
    }

    /// Adds a move whose weight was not written.
    #[inline]
    pub(super) fn push(&mut self, (from, to): (u32, u32), weight: f64) {
        if self.len() == MOST_ENTRIES.next_power_of_two() / 2 {
            self.reserve_to_limit();
        }
        self.from.push(from);
        self.to.push(to);
        self.weights.push(weight);
    }

    /// Doubling once more would ask for far more memory than the largest chain needs.
    #[cold]
    fn reserve_to_limit(&mut self) {
        let room = MOST_ENTRIES + 1 - self.len();
        self.from.reserve_exact(room);
        self.to.reserve_exact(room);
        self.weights.reserve_exact(room);
    }

    /// Adds a move whose weight is written as `text`, in a plain form.
    ///
    /// # Errors
    /// The cause, if the weight is not finite, too small to hold, or negative off the diagonal.
    #[inline]
    pub fn add(
        &mut self,
        ends: (u32, u32),
        weight: f64,
        text: &str,
        keep_digits: bool,
    ) -> Result<(), String> {
        if !(weight > 0.0 && weight.is_finite()) {
            check_unusual(weight, text, ends.0 == ends.1)?;
        }
        if keep_digits {
            self.digits.push(text);
        }
        self.push(ends, weight);
        self.places.push(decimal_places(text));
        Ok(())
    }

    /// Adds a move whose weight is in a table.
    #[inline]
    pub(super) fn add_cell(
        &mut self,
        ends: (u32, u32),
        row: &Row,
        column: usize,
        keep_digits: bool,
    ) -> Result<()> {
        let (weight, written) = (row.number(column)?, row.text(column));
        // That range holds all of `-1.5e-3` and `1/6`, and no comma, blank or per cent sign.
        let is_plain = written.bytes().fold(true, |all, byte| all & (b'-'..=b'e').contains(&byte));
        let text = if is_plain && !keep_digits { written.into() } else { row.exact(column)? };
        self.add(ends, weight, &text, keep_digits).map_err(|cause| row.error(column, cause))
    }

    /// Moves all of `other` to the end.
    pub(super) fn append(&mut self, other: &mut Self) {
        self.from.append(&mut other.from);
        self.to.append(&mut other.to);
        self.weights.append(&mut other.weights);
        self.places.append(&mut other.places);
        std::mem::take(&mut other.digits).iter().for_each(|text| self.digits.push(text));
    }

    /// Adds the reverse of a move, with the same weight.
    pub(super) fn mirror(&mut self, index: usize) {
        self.push((self.to[index], self.from[index]), self.weights[index]);
        self.places.extend(self.places.get(index).copied());
        if index < self.digits.len() {
            let text = self.digits.get(index).to_owned();
            self.digits.push(&text);
        }
    }

    /// How far each weight may be from the number that it was rounded from.
    pub fn roundings(&self) -> impl Iterator<Item = f64> {
        /// Programs print many digits of numbers that they held only in single precision.
        const SINGLE: f64 = 2.0 * f32::EPSILON as f64;
        self.weights.iter().enumerate().map(|(at, &weight)| {
            let unwritten = || decimal_places(shortest(weight, &mut zmij::Buffer::new()));
            match self.places.get(at).copied().unwrap_or_else(unwritten) {
                0 => 0.0,
                places => (SINGLE * weight.abs()).max(0.5 * 0.1_f64.powi(places.into())),
            }
        })
    }
}

/// Refuses more entries than a chain may have.
pub(super) fn check_count(entries: usize) -> Result<()> {
    if entries > MOST_ENTRIES { Err(Error::new(past_limit(MOST_ENTRIES, "moves"))) } else { Ok(()) }
}

pub(super) fn past_limit(limit: usize, what: &str) -> String {
    format!("this chain is past the limit of {} {what}", count(limit))
}

#[cold]
fn check_unusual(weight: f64, text: &str, is_on_diagonal: bool) -> Result<(), String> {
    let digits = text.split(['e', 'E', '/']).next().unwrap_or(text);
    if !weight.is_finite() {
        Err(format!("`{text}` is not a finite number"))
    } else if weight < 0.0 && !is_on_diagonal {
        Err(format!("`{text}` is negative, which no chance, count or rate of a move can be"))
    } else if weight == 0.0 && digits.contains(|digit| matches!(digit, '1'..='9')) {
        Err(format!("`{text}` is too small: the least chance that can be held is 5e-324"))
    } else {
        Ok(())
    }
}

#[inline]
fn decimal_places(text: &str) -> u8 {
    /// A decimal this long has more places than single precision, so they need no counting.
    const LONG: usize = 13;
    if text.len() >= LONG && text.as_bytes()[1] == b'.' {
        return u8::MAX;
    }
    let (mut places, mut is_after_point) = (0_i32, false);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'/' => return 0,
            b'.' => is_after_point = true,
            b'%' => places += 2,
            b'e' | b'E' => {
                let exponent = text[at + 1..].trim_end_matches('%').parse().unwrap_or(0_i16);
                (places, is_after_point) = (places - i32::from(exponent), false);
            }
            _ => places += i32::from(is_after_point),
        }
    }
    places.clamp(0, u8::MAX.into()) as u8
}
