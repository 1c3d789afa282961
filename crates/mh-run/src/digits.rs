//! Numbers for people: no more digits than mean something.

pub(crate) use mh_io::{count, counted};

/// Sizes outside these powers of ten are written with an exponent.
const POSITIONAL: std::ops::Range<i32> = -4..10;

/// An estimate and its standard error, as in `1.860 ± 0.017`.
pub(crate) fn with_error(value: f64, se: f64) -> String {
    if se > 0.0 {
        format!("{} ± {}", rounded(value, se), significant(se, 2))
    } else {
        plain(value)
    }
}

/// `value` down to the place of the second digit of its standard error.
pub(crate) fn rounded(value: f64, se: f64) -> String {
    if !(se > 0.0 && se.is_finite() && value.is_finite()) {
        return if se == 0.0 { plain(value) } else { significant(value, 4) };
    }
    let last_place = exponent(se, 2) - 1;
    let first_place = exponent(value.abs().max(se), 16);
    if POSITIONAL.contains(&first_place) {
        positional(value, last_place.max(first_place - 15))
    } else {
        let digits = exponent(value, 16) - last_place + 1;
        if digits < 1 || value == 0.0 { "0".into() } else { scientific(value, digits.min(16)) }
    }
}

/// `value` to this many significant digits, trailing zeros included.
pub(crate) fn significant(value: f64, digits: usize) -> String {
    if value.is_nan() {
        return "–".into();
    }
    if value == 0.0 || value.is_infinite() {
        return (value + 0.0).to_string();
    }
    let digits = digits.max(1) as i32;
    let first_place = exponent(value, digits);
    if POSITIONAL.contains(&first_place) {
        positional(value, first_place - digits + 1)
    } else {
        scientific(value, digits)
    }
}

/// `value` to at most this many significant digits, with no trailing zeros.
pub(crate) fn short(value: f64, digits: usize) -> String {
    let text = significant(value, digits);
    let (mantissa, power) = text.split_at(text.find('e').unwrap_or(text.len()));
    if mantissa.contains('.') {
        format!("{}{power}", mantissa.trim_end_matches('0').trim_end_matches('.'))
    } else {
        text
    }
}

/// A value that has no error bar: a whole number in full, and otherwise ten digits at most.
pub(crate) fn plain(value: f64) -> String {
    if value.fract() == 0.0 && value.abs() < 1e15 {
        (value + 0.0).to_string()
    } else {
        short(value, 10)
    }
}

pub(crate) fn duration(seconds: f64) -> String {
    if seconds < 1.0 {
        format!("{} ms", short(1e3 * seconds, 2))
    } else {
        format!("{} s", short(seconds, 3))
    }
}

/// The power of ten of the first digit, once `value` is rounded to this many digits.
fn exponent(value: f64, digits: i32) -> i32 {
    let text = scientific(value, digits);
    text.split_once('e').and_then(|(_, power)| power.parse().ok()).unwrap_or(0)
}

fn scientific(value: f64, digits: i32) -> String {
    format!("{value:.*e}", (digits - 1) as usize)
}

fn positional(value: f64, last_place: i32) -> String {
    let unit = 10f64.powi(last_place.max(0));
    let value = if last_place > 0 { (value / unit).round() * unit } else { value };
    let text = format!("{value:.*}", (-last_place).max(0) as usize);
    // A value that rounds to zero has no sign.
    match text.strip_prefix('-') {
        Some(size) if size.bytes().all(|byte| matches!(byte, b'0' | b'.')) => size.to_owned(),
        _ => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_estimate_keeps_the_digits_that_its_error_supports() {
        assert_eq!(with_error(1.859_965_7, 0.016_6), "1.860 ± 0.017");
        assert_eq!(with_error(20_216.335, 312.0), "20220 ± 310");
        assert_eq!(with_error(1e6 + 1.23e-4, 1e-5), "1000000.000123 ± 1.0e-5");
        assert_eq!(with_error(9.998_3e-12, 2.1e-14), "9.998e-12 ± 2.1e-14");
        assert_eq!(with_error(-0.000_04, 0.099_9), "0.00 ± 0.10");
        assert_eq!(with_error(2.0, 0.0), "2");
    }

    #[test]
    fn counts_are_grouped_and_take_plurals() {
        assert_eq!(count(999), "999");
        assert_eq!(count(1_234_567), "1,234,567");
        assert_eq!(counted(1, "city"), "1 city");
        assert_eq!(counted(1000, "city"), "1,000 cities");
    }
}
