//! Why a file was refused: where, for what cause, and what to do about it.

use std::fmt;
use std::path::{Path, PathBuf};

/// The outcome of reading.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A reason why a file could not be read. Its texts may quote the file, control characters and all.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

/// Boxed, so that a `Result` for each cell stays cheap.
#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    place: Place,
    cause: String,
    remedy: Option<String>,
}

/// What a caller may want to treat differently.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The file is malformed, ambiguous, unreadable or past a limit.
    BadInput,
    /// A label in the file is not among those that it should be.
    UnknownLabel {
        /// The label.
        label: String,
        /// Those that it could have been.
        known: Vec<String>,
    },
    /// An entry of [`Options::columns`](crate::Options::columns) points to no column.
    UnknownHeader {
        /// The entry's name.
        name: String,
        /// The headers that the table has.
        known: Vec<String>,
    },
    /// [`Options::stop`](crate::Options::stop) said so.
    Stopped,
    /// The machine has no room for what the file holds.
    OutOfMemory,
}

/// Where an error lies.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// The name of the source.
    pub file: PathBuf,
    /// The line of a text file or the row of a sheet, from 1.
    pub line: Option<u64>,
    /// The column's number from 1, and its header if it has one.
    pub column: Option<String>,
}

impl Error {
    /// What sort of error it is.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// Where it lies.
    pub fn place(&self) -> &Place {
        &self.0.place
    }

    /// What is wrong.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// What the user can do about it.
    pub fn help(&self) -> Option<&str> {
        self.0.remedy.as_deref()
    }

    pub(crate) fn new(cause: impl fmt::Display) -> Self {
        let (kind, place) = (ErrorKind::BadInput, Place::default());
        Self(Box::new(Details { kind, place, cause: cause.to_string(), remedy: None }))
    }

    pub(crate) fn of_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    pub(crate) fn remedy(mut self, remedy: impl fmt::Display) -> Self {
        self.0.remedy = Some(remedy.to_string());
        self
    }

    pub(crate) fn in_file(mut self, file: &Path) -> Self {
        file.clone_into(&mut self.0.place.file);
        self
    }

    pub(crate) fn on_line(mut self, file: &Path, line: u64) -> Self {
        self.0.place.line = Some(line);
        self.in_file(file)
    }

    pub(crate) fn in_cell(mut self, file: &Path, line: u64, column: String) -> Self {
        self.0.place.column = Some(column);
        self.on_line(file, line)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { place, cause, remedy, .. } = &*self.0;
        write!(out, "{}", place.file.display())?;
        if let Some(line) = place.line {
            write!(out, ", line {line}")?;
        }
        if let Some(column) = &place.column {
            write!(out, ", column {column}")?;
        }
        write!(out, ": {cause}")?;
        remedy.iter().try_for_each(|remedy| write!(out, "; {remedy}"))
    }
}

impl std::error::Error for Error {}

/// Enough of a cell to recognise it in a message.
pub(crate) fn clipped(text: &str) -> String {
    const LONGEST: usize = 60;
    match text.chars().nth(LONGEST) {
        Some(_) => text.chars().take(LONGEST - 1).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

/// A count with its thousands marked, as in `12,345`.
pub fn count(number: impl TryInto<u64>) -> String {
    let mut text = number.try_into().unwrap_or(u64::MAX).to_string();
    for at in (1..text.len().saturating_sub(2)).rev().step_by(3) {
        text.insert(at, ',');
    }
    text
}

/// A count and its noun, as in `1 row`, `64 rows` or `20 cities`.
pub fn counted(number: impl TryInto<u64>, noun: &str) -> String {
    match (count(number), noun.strip_suffix('y')) {
        (one, _) if one == "1" => format!("1 {noun}"),
        (many, Some(stem)) => format!("{many} {stem}ies"),
        (many, None) if noun.ends_with('s') => format!("{many} {noun}es"),
        (many, None) => format!("{many} {noun}s"),
    }
}
