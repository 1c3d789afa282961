//! The text that a config comes from: a file, then settings from the command line.

use std::ops::Range;
use std::path::{Path, PathBuf};

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::error::{Error, Result};
use crate::excerpt::{Excerpt, line_around};

/// One `key = value` line of TOML, which overrides a config's own. The key may be dotted.
#[derive(Clone, Debug)]
pub struct Setting(String);

impl Setting {
    /// Gives `key` this value.
    pub fn new(key: &str, value: impl Into<toml::Value>) -> Self {
        Self(format!("{key} = {}", value.into()))
    }

    /// Takes `value` as TOML if it is valid TOML and no date, and otherwise as a string.
    pub fn typed(key: &str, value: &str) -> Self {
        let (key, value) = (key.trim(), value.trim());
        match DeValue::parse(value).map(Spanned::into_inner) {
            Ok(DeValue::Datetime(_)) | Err(_) => Self::new(key, value),
            Ok(_) => Self(format!("{key} = {value}")),
        }
    }

    /// A name as one part of a key, in quotes if it needs them.
    pub fn quoted(name: &str) -> String {
        let is_bare = |next: char| next.is_ascii_alphanumeric() || next == '_';
        match !name.is_empty() && name.chars().all(is_bare) {
            true => name.into(),
            false => toml::Value::from(name).to_string(),
        }
    }
}

/// The text of a config, and any [`Setting`]s that follow it.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    file: Option<PathBuf>,
    /// Every piece end to end, so that one byte range can point into any of them.
    text: String,
    /// The file, if there is one, comes first.
    pieces: Vec<Range<usize>>,
}

impl From<&str> for Sources {
    /// A config that has no file. Its paths are relative to the working directory.
    fn from(text: &str) -> Self {
        Self::from_file(Path::new("config"), text)
    }
}

impl Sources {
    /// The text of the config at `path`, to which the paths in it are relative.
    pub fn from_file(path: &Path, text: &str) -> Self {
        let mut sources = Self { file: Some(path.to_owned()), ..Self::default() };
        sources.push(text);
        sources
    }

    /// Adds settings that override everything before them.
    pub fn with(mut self, settings: impl IntoIterator<Item = Setting>) -> Self {
        for setting in settings {
            self.push(&setting.0);
        }
        self
    }

    fn push(&mut self, piece: &str) {
        let start = self.text.len();
        self.text.push_str(piece);
        self.pieces.push(start..self.text.len());
        self.text.push('\n');
    }

    pub(crate) fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    pub(crate) fn is_in_file(&self, span: &Range<usize>) -> bool {
        self.file.is_some() && span.start <= self.pieces[0].end
    }

    pub(crate) fn text(&self, span: Range<usize>) -> &str {
        self.text.get(span).unwrap_or_default()
    }

    /// Parses every piece, and lays each over those before it.
    pub(super) fn parse(&self) -> Result<DeTable<'_>> {
        let mut merged = DeTable::new();
        for piece in &self.pieces {
            let table = DeTable::parse(&self.text[piece.clone()])
                .map_err(|error| self.explain(&error, piece.start))?;
            self.overlay(&mut merged, shift_table(table.into_inner(), piece.start))?;
        }
        Ok(merged)
    }

    /// A fault in the syntax of the piece that begins at `offset`.
    fn explain(&self, error: &toml::de::Error, offset: usize) -> Error {
        let span = error.span().unwrap_or(0..0);
        let span = shift(span.start..span.end.max(1), offset);
        let line = &self.text[line_around(&self.text, span.start)];
        let error = Error::input(format!("this is not valid TOML: {}", error.message()))
            .in_config(span, None);
        if line.contains(['“', '”', '‘', '’', '\u{a0}']) {
            error.remedy("replace any curly quotes and no-break spaces by plain ones")
        } else if line.contains('\\') {
            error.remedy("put a path with backslashes in single quotes")
        } else {
            error
        }
    }

    fn overlay<'a>(&self, base: &mut DeTable<'a>, changes: DeTable<'a>) -> Result<()> {
        for (key, change) in changes {
            match base.get_mut(key.get_ref().as_ref()) {
                Some(old) => self.replace(old, change)?,
                None => drop(base.insert(key, change)),
            }
        }
        Ok(())
    }

    /// A dotted key reaches into a table, or into an array by a number from 1.
    /// Any other value, `{ … }` included, replaces the old one whole.
    fn replace<'a>(
        &self,
        old: &mut Spanned<DeValue<'a>>,
        change: Spanned<DeValue<'a>>,
    ) -> Result<()> {
        let span = change.span();
        let is_dotted = !self.text(span.clone()).starts_with('{');
        match (old.get_mut(), change.into_inner()) {
            (DeValue::Table(base), DeValue::Table(changes)) if is_dotted => {
                self.overlay(base, changes)?;
            }
            (DeValue::Array(items), DeValue::Table(changes)) if is_dotted => {
                let count = items.len();
                for (key, change) in changes {
                    let number = key.get_ref().parse::<usize>().ok();
                    let item = number.and_then(|number| items.get_mut(number.checked_sub(1)?));
                    let item = item.ok_or_else(|| {
                        Error::input(format!("this list has entries 1 to {count}"))
                            .in_config(key.span(), None)
                    })?;
                    self.replace(item, change)?;
                }
            }
            (_, value) => *old = Spanned::new(span, value),
        }
        Ok(())
    }

    /// Replaces an error's position in the config by the line that it lies on, ready for display.
    pub(crate) fn quote(&self, error: Error) -> Error {
        let Some((value, within)) = error.position_in_config() else { return error };
        match (self.excerpt(value, within), self.file()) {
            (Some(excerpt), _) => error.in_excerpt(excerpt),
            (None, Some(path)) => error.in_file(path),
            (None, None) => error,
        }
    }

    /// The line that holds `value`, marked at `within` if the value is a string.
    fn excerpt(&self, value: &Range<usize>, within: Option<&Range<usize>>) -> Option<Excerpt> {
        // A default value comes from nowhere.
        if value.end == 0 {
            return None;
        }
        let mark = within.map_or(value.clone(), |within| {
            let literal = self.text(value.clone());
            let at = |offset| value.start + offset_in_literal(literal, offset);
            at(within.start)..at(within.end)
        });
        Some(Excerpt::new(&self.text, mark, self.file().filter(|_| self.is_in_file(value))))
    }
}

fn shift_table(table: DeTable<'_>, offset: usize) -> DeTable<'_> {
    if offset == 0 {
        return table;
    }
    let shift_entry = |(key, value): (Spanned<_>, _)| {
        (Spanned::new(shift(key.span(), offset), key.into_inner()), shift_value(value, offset))
    };
    table.into_iter().map(shift_entry).collect()
}

fn shift_value(value: Spanned<DeValue<'_>>, offset: usize) -> Spanned<DeValue<'_>> {
    let span = shift(value.span(), offset);
    let value = match value.into_inner() {
        DeValue::Table(table) => DeValue::Table(shift_table(table, offset)),
        DeValue::Array(items) => {
            DeValue::Array(items.into_iter().map(|item| shift_value(item, offset)).collect())
        }
        scalar => scalar,
    };
    Spanned::new(span, value)
}

fn shift(span: Range<usize>, offset: usize) -> Range<usize> {
    span.start + offset..span.end + offset
}

/// Where byte `offset` of a string's value stands in its TOML literal, past quotes and escapes.
fn offset_in_literal(literal: &str, offset: usize) -> usize {
    let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| literal.starts_with(quote));
    let quote = quote.unwrap_or_default();
    let mut rest = &literal[quote.len()..];
    if quote.len() == 3 {
        rest = rest.strip_prefix('\n').unwrap_or(rest);
    }
    let mut decoded = 0;
    while let Some(next) = rest.chars().next() {
        let (written, meant) = match rest.strip_prefix('\\') {
            Some(escape) if quote.starts_with('"') => escape_lengths(escape),
            _ => (next.len_utf8(), next.len_utf8()),
        };
        if decoded + meant > offset {
            break;
        }
        decoded += meant;
        rest = rest.get(written..).unwrap_or_default();
    }
    literal.len() - rest.len()
}

/// The bytes that an escape takes as written, backslash included, and once decoded.
fn escape_lengths(escape: &str) -> (usize, usize) {
    let digits = match escape.bytes().next() {
        Some(b'x') => 2,
        Some(b'u') => 4,
        Some(b'U') => 8,
        Some(b' ' | b'\t' | b'\r' | b'\n') => {
            return (1 + escape.len() - escape.trim_ascii_start().len(), 0);
        }
        _ => return (2, 1),
    };
    let code = escape.get(1..=digits).and_then(|hex| u32::from_str_radix(hex, 16).ok());
    (2 + digits, code.and_then(char::from_u32).map_or(1, char::len_utf8))
}
