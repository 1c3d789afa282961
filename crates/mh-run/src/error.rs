//! The one error type: where it went wrong, why, and what to do about it.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::excerpt::Excerpt;
use crate::text::printable;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// What sort of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// A mistake in the config or in a file.
    BadInput,
    /// A failure that the input did not cause, such as a full disk.
    Failed,
    /// The input is sound, but no answer could be had at all.
    NoAnswer,
    /// The run was interrupted before there was anything to report.
    Interrupted,
}

/// A reason why there is no result. It displays its place, its cause and a remedy.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    place: Place,
    cause: String,
    remedy: Option<String>,
}

#[derive(Clone, Debug)]
enum Place {
    Nowhere,
    /// A config value, and perhaps some bytes of the string that it holds.
    Config {
        value: Range<usize>,
        within: Option<Range<usize>>,
    },
    Excerpt(Excerpt),
    File {
        path: PathBuf,
        line: Option<u64>,
        column: Option<String>,
    },
}

impl Error {
    /// Bad input.
    pub fn input(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::BadInput, cause)
    }

    /// Bad input that is the fault of no one key of the config.
    pub(crate) fn config(cause: impl fmt::Display) -> Self {
        Self::input(cause).in_config(0..0, None)
    }

    /// A failure that the input did not cause, such as a full disk.
    pub fn failure(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Failed, cause)
    }

    /// The input is sound, but no answer could be had at all.
    pub(crate) fn no_answer(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::NoAnswer, cause)
    }

    /// Ctrl-C came before there was anything to report.
    pub(crate) fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "interrupted before there was a result")
    }

    fn new(kind: ErrorKind, cause: impl fmt::Display) -> Self {
        let cause = cause.to_string();
        Self(Box::new(Details { kind, place: Place::Nowhere, cause, remedy: None }))
    }

    /// Says what the user can do about it.
    pub fn remedy(mut self, remedy: impl fmt::Display) -> Self {
        self.0.remedy = Some(remedy.to_string());
        self
    }

    /// Suggests the name that `unknown` was probably meant to be, or else lists them.
    pub(crate) fn suggest<'a>(
        self,
        unknown: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        const MOST_LISTED: usize = 24;
        let known: Vec<&str> = known.into_iter().collect();
        if let Some(name) = nearest(unknown, &known) {
            return self.remedy(format!("did you mean `{name}`?"));
        }
        if known.is_empty() {
            return self;
        }
        let listed = known[..known.len().min(MOST_LISTED)].join("`, `");
        let more = if known.len() > MOST_LISTED { ", …" } else { "" };
        self.remedy(format!("the choices are `{listed}`{more}"))
    }

    /// Says in which of several runs it happened.
    pub fn during(mut self, circumstance: impl fmt::Display) -> Self {
        self.0.cause = format!("{circumstance}: {}", self.0.cause);
        self
    }

    /// The same error, as one that came too late to be called bad input.
    pub(crate) fn into_failure(mut self) -> Self {
        self.0.kind = ErrorKind::Failed;
        self
    }

    /// Places the error in a file.
    pub fn in_file(mut self, path: &Path) -> Self {
        self.0.place = Place::File { path: path.to_owned(), line: None, column: None };
        self
    }

    /// Places the error on a line of a file, counted from 1.
    pub(crate) fn on_line(mut self, path: &Path, line: u64) -> Self {
        self.0.place = Place::File { path: path.to_owned(), line: Some(line), column: None };
        self
    }

    /// Places the error in a cell of a table. The column is a name or a number from 1.
    pub(crate) fn in_cell(mut self, path: &Path, line: u64, column: impl fmt::Display) -> Self {
        let column = Some(column.to_string());
        self.0.place = Place::File { path: path.to_owned(), line: Some(line), column };
        self
    }

    pub(crate) fn in_config(mut self, value: Range<usize>, within: Option<Range<usize>>) -> Self {
        self.0.place = Place::Config { value, within };
        self
    }

    pub(crate) fn in_excerpt(mut self, excerpt: Excerpt) -> Self {
        self.0.place = Place::Excerpt(excerpt);
        self
    }

    /// What was given to [`in_config`](Self::in_config), if that is the error's place.
    pub(crate) fn position_in_config(&self) -> Option<(&Range<usize>, Option<&Range<usize>>)> {
        match &self.0.place {
            Place::Config { value, within } => Some((value, within.as_ref())),
            _ => None,
        }
    }

    /// What sort of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What went wrong, without the place or the remedy.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }
}

/// A known name that is spelt nearly alike, or else the shortest that holds `unknown` whole.
fn nearest<'a>(unknown: &str, known: &[&'a str]) -> Option<&'a str> {
    let part = unknown.to_lowercase();
    let holds = |name: &&str| part.len() > 2 && name.to_lowercase().contains(&part);
    let names = known.iter().copied();
    mh_formula::nearest_name(unknown, names.clone())
        .or_else(|| names.filter(holds).min_by_key(|name| name.len()))
}

impl std::error::Error for Error {}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { place, cause, remedy, .. } = &*self.0;
        write!(out, "error: {}", printable(cause))?;
        match place {
            Place::Nowhere | Place::Config { .. } => {}
            Place::Excerpt(excerpt) => write!(out, "\n{excerpt}")?,
            Place::File { path, line, column } => {
                write!(out, "\n --> {}", printable(&path.to_string_lossy()))?;
                if let Some(line) = line {
                    write!(out, ", line {line}")?;
                }
                if let Some(column) = column {
                    write!(out, ", column {}", printable(column))?;
                }
            }
        }
        match remedy {
            Some(remedy) => write!(out, "\nhelp: {}", printable(remedy)),
            None => Ok(()),
        }
    }
}
