//! Decides a table's decimal mark.

use super::number::{self, Fault, Mark};
use super::row::Row;
use super::split::Separator;
use crate::cell::Form;

/// A square table has far more cells than it takes to see the mark.
const MOST_CELLS: usize = 20_000;

/// What `1,234` and `1.234` mean in these columns, going by their numbers that can be read only
/// one way, and failing those by the separator.
///
/// Other columns never decide, since `1,2` may be a list and `1.3` a date. But the second value is
/// one that is full of the other mark, where only the separator was left to go by.
pub(super) fn of(rows: &[&Row], columns: &[usize], separator: Separator) -> (Mark, Option<usize>) {
    let mark = match shown(cells(rows, columns)) {
        Mark::Unknown => usual(rows, columns, separator),
        shown => return (shown, None),
    };
    let other = match (separator, mark) {
        (Separator::Byte(b','), _) | (_, Mark::Conflicting) => return (mark, None),
        (_, Mark::Comma) => Mark::Point,
        _ => Mark::Comma,
    };
    let width = rows.first().map_or(0, |row| row.len()).min(MOST_CELLS / rows.len().max(1));
    let is_ambiguous = |cell| number::value(cell, Mark::Conflicting) == Err(Fault::Ambiguous);
    let against = (0..width).find(|&column| is_full_of(rows, column, other));
    match against.filter(|_| cells(rows, columns).any(is_ambiguous)) {
        // The separator is then against the point too, which leaves nothing to say for it.
        Some(_) if separator == Separator::Byte(b';') && other == Mark::Comma => {
            (Mark::Conflicting, None)
        }
        against => (mark, against),
    }
}

/// The cells that hold text. A sheet's true numbers say nothing about those.
fn cells<'a>(rows: &'a [&Row], columns: &'a [usize]) -> impl Iterator<Item = &'a str> + Clone {
    let places = rows.iter().flat_map(|row| columns.iter().map(move |&column| (row, column)));
    let written = places.take(MOST_CELLS).filter(|&(row, column)| row.form(column) != Form::Typed);
    written.map(|(row, column)| row.text(column))
}

fn shown<'a>(cells: impl Iterator<Item = &'a str>) -> Mark {
    let agreed = |all, mark| if all == mark { all } else { Mark::Conflicting };
    cells.filter_map(number::evidence).reduce(agreed).unwrap_or_default()
}

fn usual(rows: &[&Row], columns: &[usize], separator: Separator) -> Mark {
    let has =
        |mark| cells(rows, columns).any(|cell| cell.contains(mark) && number::is_numeric(cell));
    match separator {
        Separator::Byte(b',') => Mark::Point,
        // Semicolons are the sign of a language that writes decimal commas.
        Separator::Byte(b';') => match (has('.'), has(',')) {
            (false, true) => Mark::Comma,
            (true, true) => Mark::Conflicting,
            (true, false) if columns.iter().take(MOST_CELLS).any(|&at| looks_grouped(rows, at)) => {
                Mark::Conflicting
            }
            _ => Mark::Unknown,
        },
        _ => Mark::Unknown,
    }
}

/// Whether a column is all numbers, and at least half of them show `mark`.
fn is_full_of(rows: &[&Row], column: usize, mark: Mark) -> bool {
    let column = [column];
    let present = cells(rows, &column).filter(|cell| !number::is_missing(cell));
    present.clone().all(|cell| number::is_numeric(cell) && !number::is_padded(cell)) && {
        let showing = present.clone().filter(|cell| number::evidence(cell) == Some(mark)).count();
        showing > 0 && 2 * showing >= present.count()
    }
}

/// Whether a column reads like `950`, `1.200`: decimals are not padded in some cells only,
/// and do not all end in a zero.
fn looks_grouped(rows: &[&Row], column: usize) -> bool {
    let cells = rows.iter().map(|row| row.text(column)).filter(|cell| number::is_numeric(cell));
    let (pointed, whole): (Vec<_>, Vec<_>) = cells.partition(|cell| cell.contains('.'));
    !pointed.is_empty() && (!whole.is_empty() || pointed.iter().all(|cell| cell.ends_with('0')))
}
