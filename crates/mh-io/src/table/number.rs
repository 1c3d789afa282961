//! Numbers as people write them: `1,5`, `1 234.5`, `−2`, `(2)`, `1/6`, `25%`.

use std::borrow::Cow;

const MINUS: [char; 3] = ['-', '−', '–'];

/// What a file takes `1,234` and `1.234` to mean. Every other number speaks for itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Mark {
    /// The point marks decimals, and commas group thousands.
    Point,
    /// The comma marks decimals, and points group thousands.
    Comma,
    /// `1.234` is read in the usual way, and `1,234` is refused.
    #[default]
    Unknown,
    /// Both are refused.
    Conflicting,
}

impl Mark {
    /// Whether a number such as `1.234` is read as programs read it.
    pub(super) fn trusts_points(self) -> bool {
        matches!(self, Self::Point | Self::Unknown)
    }
}

/// Why a cell is not a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    NotANumber,
    Ambiguous,
}

/// The value of a cell. It may be infinite, but is never NaN.
pub(super) fn value(cell: &str, mark: Mark) -> Result<f64, Fault> {
    if let Some(number) = with_decimal_comma(cell.as_bytes(), mark) {
        return Ok(number);
    }
    let text = plain(cell, mark)?;
    let parse = |text: &str| fast_float2::parse::<f64, _>(text).map_err(|_| Fault::NotANumber);
    let number = if let Some((numerator, denominator)) = text.split_once('/') {
        Some(parse(numerator)? / parse(denominator)?).filter(|ratio| ratio.is_finite())
    } else if let Some(percentage) = text.strip_suffix('%') {
        Some(parse(percentage)? / 100.0)
    } else {
        Some(parse(&text)?)
    };
    number.filter(|number| !number.is_nan()).ok_or(Fault::NotANumber)
}

/// Most decimal commas need no closer look, which is several times slower.
fn with_decimal_comma(cell: &[u8], mark: Mark) -> Option<f64> {
    let comma = cell.iter().position(|&byte| byte == b',')?;
    let decimals = &cell[comma + 1..];
    if mark != Mark::Comma && decimals.len() == 3 || !decimals.iter().all(u8::is_ascii_digit) {
        return None;
    }
    let mut buffer = [0; 32];
    let with_point = buffer.get_mut(..cell.len())?;
    with_point.copy_from_slice(cell);
    with_point[comma] = b'.';
    fast_float2::parse(with_point).ok()
}

/// A number rewritten with ASCII signs, a decimal point and no grouping. Every digit is kept,
/// and so are the `/` of a fraction and a final `%`.
pub(super) fn plain(cell: &str, mark: Mark) -> Result<Cow<'_, str>, Fault> {
    if let Some((numerator, denominator)) = cell.split_once('/') {
        if is_padded(numerator) || is_padded(denominator) {
            return Err(Fault::NotANumber);
        }
        let (above, below) = (decimal(numerator.trim(), mark)?, decimal(denominator.trim(), mark)?);
        Ok(format!("{above}/{below}").into())
    } else if let Some(percentage) = cell.strip_suffix('%') {
        Ok(format!("{}%", decimal(percentage.trim_end(), mark)?).into())
    } else {
        decimal(cell, mark)
    }
}

/// Only the parts of dates are padded, as in `01/2024`.
pub(super) fn is_padded(text: &str) -> bool {
    matches!(text.trim().as_bytes(), [b'0', b'0'..=b'9', ..])
}

fn decimal(text: &str, mark: Mark) -> Result<Cow<'_, str>, Fault> {
    let is_plain = |text: &str| fast_float2::parse::<f64, _>(text).is_ok_and(|n| !n.is_nan());
    if (mark.trusts_points() || !text.contains('.')) && is_plain(text) {
        return Ok(text.into());
    }
    // Accountants put a negative in brackets, but `(1,2)` is more likely a pair.
    let bracketed = (text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')))
        .filter(|inner| mark == Mark::Comma || evidence(inner) != Some(Mark::Comma));
    let (sign, digits, exponent) = parts(bracketed.unwrap_or(text));
    let sign = if bracketed.is_some() { "-" } else { sign };
    let digits = match (with_mark(digits, '.'), with_mark(digits, ','), mark) {
        (Some(by_point), Some(by_comma), _) if by_point == by_comma => by_point,
        (Some(only), None, _) | (None, Some(only), _) => only,
        (Some(by_point), Some(_), Mark::Point) => by_point,
        (Some(by_point), Some(_), Mark::Unknown) if digits.contains('.') => by_point,
        (Some(_), Some(by_comma), Mark::Comma) => by_comma,
        (Some(_), Some(_), _) => return Err(Fault::Ambiguous),
        (None, None, _) if digits == "∞" => "inf".to_owned(),
        (None, None, _) => return Err(Fault::NotANumber),
    };
    let rewritten = format!("{sign}{digits}{}", exponent.replace('−', "-"));
    if is_plain(&rewritten) { Ok(rewritten.into()) } else { Err(Fault::NotANumber) }
}

/// Sign, digits and exponent, without any currency or degree sign.
fn parts(text: &str) -> (&str, &str, &str) {
    let is_ornament = |next: char| "$€£¥°".contains(next) || next.is_whitespace();
    let text = text.trim_matches(is_ornament);
    let (sign, unsigned) = match text.strip_prefix(MINUS).or(text.strip_suffix(MINUS)) {
        Some(unsigned) => ("-", unsigned),
        None => ("", text.strip_prefix('+').unwrap_or(text)),
    };
    let unsigned = unsigned.trim_matches(is_ornament);
    let (digits, exponent) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    (sign, digits, exponent)
}

/// The digits with a decimal point, if they make sense with `mark` before the decimals.
fn with_mark(digits: &str, mark: char) -> Option<String> {
    let all_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
    let mut groups = whole.split(['.', ',', ' ', '\'', '’', '\u{a0}', '\u{2009}', '\u{202f}']);
    let first = groups.next()?;
    let mut plain = first.to_owned();
    for group in groups {
        if group.len() != 3 || !(1..=3).contains(&first.len()) || first.starts_with('0') {
            return None;
        }
        plain.push_str(group);
    }
    if !all_digits(&plain) || !all_digits(fraction) || plain.len() + fraction.len() == 0 {
        return None;
    }
    if !fraction.is_empty() {
        plain.push('.');
        plain.push_str(fraction);
    }
    Some(plain)
}

/// The decimal mark that a cell proves, if it makes sense with only one of them.
pub(super) fn evidence(cell: &str) -> Option<Mark> {
    if !cell.contains(['.', ',']) {
        return None;
    }
    let (_, digits, exponent) = parts(cell.trim_end_matches('%'));
    match (with_mark(digits, '.'), with_mark(digits, ',')) {
        (Some(_), None) => Some(Mark::Point),
        (None, Some(_)) => Some(Mark::Comma),
        // Nobody groups thousands before an exponent.
        (Some(_), Some(_)) if !exponent.is_empty() => {
            Some(if digits.contains('.') { Mark::Point } else { Mark::Comma })
        }
        _ => None,
    }
}

/// Whether a cell is one of the usual ways to say that there is no value.
pub(super) fn is_missing(cell: &str) -> bool {
    const WORDS: [&str; 11] = ["", "-", "–", "—", "?", ".", "na", "n/a", "#n/a", "nan", "null"];
    cell.len() <= 4 && WORDS.iter().any(|word| word.eq_ignore_ascii_case(cell))
}

/// Whether a cell is a number under either decimal mark.
pub(super) fn is_numeric(cell: &str) -> bool {
    value(cell, Mark::Point).is_ok()
}

/// Whether a cell that reads as a fraction could be a month or a season: `12/2023`, `2023/24`.
pub(super) fn could_be_date(cell: &str) -> bool {
    let parts = cell.split_once('/').and_then(|(a, b)| a.parse().ok().zip(b.parse().ok()));
    matches!(parts, Some((1..=12_u16, 1901..=2099_u16) | (1901..=2099, 0..=99 | 1901..=2099)))
}
