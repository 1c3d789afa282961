//! What can be wrong with a formula, and where.

use std::ops::Range;
use std::sync::Arc;

/// The most bytes in one formula.
pub const MAX_BYTES: usize = 1 << 20;
/// The deepest nesting of brackets, calls, signs and powers.
pub const MAX_NESTING: usize = 200;
/// The most elements in one vector.
pub const MAX_ELEMENTS: usize = 10_000_000;

/// A mistake in a formula: its place, its cause and, where there is one, a remedy.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// What sort of mistake it is.
    pub kind: ErrorKind,
    /// The cause, in a sentence.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
    /// The name given to [`Formula::parse`](crate::Formula::parse) for the formula at fault, which
    /// may be a definition that the formula in hand refers to.
    pub origin: Arc<str>,
    /// The bytes of that formula which are at fault.
    pub span: Range<usize>,
    /// The datum at fault, when the mistake is in a column.
    pub cell: Option<Cell>,
}

/// The sorts of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The text isn't a formula.
    Syntax,
    /// A name, a function or a level isn't known.
    Name,
    /// Definitions refer to each other in a circle.
    Cycle,
    /// Lengths don't match, or a function has the wrong arguments.
    Shape,
    /// A constant or a datum is outside its range.
    Value,
    /// The formula is past one of the stated limits.
    Limit,
    /// Nothing is wrong with the formula, but [`Scope::stop_when`](crate::Scope::stop_when) gave up.
    Stopped,
}

/// A place in the data.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cell {
    /// The column's name.
    pub column: Arc<str>,
    /// The row, counted from 0.
    pub row: usize,
}

impl Error {
    /// An error that is yet to be placed.
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let (help, origin, span, cell) = (None, Arc::default(), 0..0, None);
        Self { kind, message: message.into(), help, origin, span, cell }
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Places the error, unless something that knew better already has.
    pub(crate) fn at(self, span: &Range<usize>) -> Self {
        if self.span == (0..0) { Self { span: span.clone(), ..self } } else { self }
    }

    /// Names the formula, unless the error came from another one.
    pub(crate) fn within(self, origin: &Arc<str>) -> Self {
        if self.origin.is_empty() { Self { origin: origin.clone(), ..self } } else { self }
    }

    /// Suggests the candidate nearest to `word`, if any is near.
    pub(crate) fn suggest<'a>(self, word: &str, candidates: impl Iterator<Item = &'a str>) -> Self {
        match nearest_name(word, candidates) {
            Some(candidate) => self.help(format!("did you mean `{candidate}`?")),
            None => self,
        }
    }
}

/// The candidate that `word` is most likely a misspelling of, if any is near.
pub fn nearest_name<'a>(word: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST_COMPARED: usize = 100;
    let lower = Some(word.to_lowercase()).filter(|lower| lower.len() < LONGEST_COMPARED)?;
    let reach = word.chars().count().div_ceil(3);
    candidates
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= reach)
        .map(|candidate| (strsim::osa_distance(&lower, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= reach && distance < lower.chars().count())
        .min_by_key(|&(distance, candidate)| (distance, candidate.len(), candidate))
        .map(|(_, candidate)| candidate)
}

pub(crate) type Result<T> = std::result::Result<T, Error>;
