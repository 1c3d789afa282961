//! Cuts lines into cells.
//!
//! A CSV library would not do: tables here may be parted by runs of blanks, may have a blank
//! before a quote, and give a meaning to empty lines.

use std::ops::Range;

use super::number;
use super::row::Row;
use crate::error::{Error, Result};
use crate::input::Input;

/// A quoted cell may run over this many lines before its quote is taken to be a stray one.
const MOST_LINES_IN_A_CELL: u64 = 100;
/// The separator is judged on the first bytes of the first lines.
const JUDGED_LINES: usize = 60;
const JUDGED_BYTES: usize = 2000;
/// Names hold blanks more often than any other separator, so blanks must win by this much.
const HANDICAP_OF_BLANKS: f64 = 0.2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Separator {
    Byte(u8),
    Blanks,
}

impl Separator {
    /// The separator that makes the most orderly and most numeric table of these lines.
    pub(super) fn detect(head: &str) -> Self {
        if let Some(declared) = Self::declared(head) {
            return declared;
        }
        let mut lines: Vec<&str> = head
            .lines()
            .filter(|line| !line.trim().is_empty() && !line.starts_with("# "))
            .take(JUDGED_LINES)
            .collect();
        if is_column_of_decimal_commas(&lines) {
            return Self::Byte(b'\t');
        }
        // Titles come first, so the later lines say more.
        lines.drain(..if lines.len() > 8 { lines.len() / 3 } else { 0 });
        let candidates =
            [b'\t', b';', b'|', b','].map(Self::Byte).into_iter().chain([Self::Blanks]);
        let mut best = (0.0, Self::Byte(b'\t'));
        for candidate in candidates {
            let score = candidate.score(&lines);
            if score > best.0 + if candidate == Self::Blanks { HANDICAP_OF_BLANKS } else { 0.0 } {
                best = (score, candidate);
            }
        }
        best.1
    }

    /// Excel's `sep=;` on the first line.
    pub(super) fn declared(head: &str) -> Option<Self> {
        match head.trim_start_matches('"').as_bytes() {
            [b's', b'e', b'p', b'=', byte, b'\n' | b'"', ..] if byte.is_ascii() => {
                Some(Self::Byte(*byte))
            }
            _ => None,
        }
    }

    /// A point each for splitting every line and for giving only numbers; half for equal widths.
    fn score(self, lines: &[&str]) -> f64 {
        let mut row = Row::default();
        let mut widths = Vec::new();
        let mut numeric = 0.0;
        for line in lines {
            row.text.clear();
            row.cells.clear();
            self.split(&line[..line.floor_char_boundary(JUDGED_BYTES)], &mut row, false);
            if row.len() > 1 {
                widths.push(row.len());
                let numbers = row.filled().filter(|cell| number::is_numeric(cell)).count();
                numeric += numbers as f64 / row.filled().count().max(1) as f64;
            }
        }
        if 2 * widths.len() < lines.len().max(1) {
            return 0.0;
        }
        let alike = widths.iter().map(|width| widths.iter().filter(|w| *w == width).count()).max();
        (widths.len() as f64 + 0.5 * alike.unwrap_or(0) as f64 + numeric) / lines.len() as f64
    }

    /// Reads the next row that is not empty into `row`. False at the end of the file.
    pub(super) fn read(self, input: &mut Input, row: &mut Row) -> Result<bool> {
        row.follows_gap = false;
        loop {
            row.text.clear();
            row.cells.clear();
            row.line = input.line() + 1;
            let Some(line) = input.next_line()? else { return Ok(false) };
            let mut in_quotes = self.split(line, row, false);
            while in_quotes {
                let has_room = input.line() - row.line < MOST_LINES_IN_A_CELL;
                match input.next_line()? {
                    Some(line) if has_room => in_quotes = self.split(line, row, true),
                    _ => {
                        return Err(Error::input("a quote opens here and is never closed")
                            .on_line(input.path(), row.line)
                            .remedy("close it, or delete it"));
                    }
                }
            }
            row.written = row.cells.len();
            row.trim_end();
            if !row.cells.is_empty() {
                return Ok(true);
            }
            row.follows_gap = true;
        }
    }

    /// Adds a line's cells to `row`, and says whether the line ends inside quotes.
    #[inline]
    fn split(self, line: &str, row: &mut Row, in_quotes: bool) -> bool {
        if in_quotes || memchr::memchr(b'"', line.as_bytes()).is_some() {
            return self.split_quoted(line, row, in_quotes);
        }
        row.text.push_str(line);
        let mut start = 0;
        for (end, byte) in line.bytes().enumerate() {
            if self.matches(byte) {
                if self != Self::Blanks || start < end {
                    row.cells.push(trimmed(line, start..end));
                }
                start = end + 1;
            }
        }
        if self != Self::Blanks || start < line.len() {
            row.cells.push(trimmed(line, start..line.len()));
        }
        false
    }

    fn split_quoted(self, line: &str, row: &mut Row, mut in_quotes: bool) -> bool {
        let mut start = row.text.len();
        if in_quotes {
            start = row.cells.pop().map_or(start, |unfinished| unfinished.start);
            row.text.push(' ');
        }
        let mut has_begun = in_quotes;
        let mut characters = line.chars().peekable();
        while let Some(next) = characters.next() {
            match next {
                '"' if in_quotes && characters.next_if_eq(&'"').is_some() => row.text.push('"'),
                '"' if in_quotes => in_quotes = false,
                '"' if !has_begun => (in_quotes, has_begun) = (true, true),
                _ if !in_quotes && next.is_ascii() && self.matches(next as u8) => {
                    if has_begun || self != Self::Blanks {
                        row.cells.push(trimmed(&row.text, start..row.text.len()));
                    }
                    (start, has_begun) = (row.text.len(), false);
                }
                _ => {
                    has_begun |= !next.is_whitespace();
                    row.text.push(next);
                }
            }
        }
        row.cells.push(trimmed(&row.text, start..row.text.len()));
        in_quotes
    }

    #[inline]
    fn matches(self, byte: u8) -> bool {
        match self {
            Self::Byte(separator) => byte == separator,
            Self::Blanks => byte == b' ' || byte == b'\t',
        }
    }
}

#[inline]
fn trimmed(text: &str, cell: Range<usize>) -> Range<usize> {
    match &text.as_bytes()[cell.clone()] {
        [first, .., last] if first.is_ascii_graphic() && last.is_ascii_graphic() => cell,
        [only] if only.is_ascii_graphic() => cell,
        _ => without_blanks(text, cell),
    }
}

/// Kept out of line, so that the test above is inlined into the loop over bytes.
#[inline(never)]
fn without_blanks(text: &str, cell: Range<usize>) -> Range<usize> {
    let is_blank = |next: char| {
        next.is_whitespace() || matches!(next, '\0' | '\u{1a}' | '\u{200b}' | '\u{feff}')
    };
    let from_start = text[cell.clone()].trim_start_matches(is_blank);
    let start = cell.end - from_start.len();
    start..start + from_start.trim_end_matches(is_blank).len()
}

/// One header over numbers such as `1,5`, which commas would cut in two.
fn is_column_of_decimal_commas(lines: &[&str]) -> bool {
    let Some((header, body)) = lines.split_first() else { return false };
    !header.contains([',', ';', '\t', '|'])
        && !header.split(' ').all(number::is_numeric)
        && body.iter().all(|line| !line.trim().contains(' ') && number::is_numeric(line.trim()))
}
