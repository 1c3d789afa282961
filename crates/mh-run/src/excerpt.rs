//! A line of a config or a program, with carets under part of it.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::text::printable;

#[derive(Clone, Debug)]
pub(crate) struct Excerpt {
    /// `None` for a setting on the command line.
    pub(crate) origin: Option<Origin>,
    pub(crate) text: String,
    pub(crate) mark: Range<usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct Origin {
    pub(crate) path: PathBuf,
    pub(crate) line: usize,
    pub(crate) column: usize,
}

impl Excerpt {
    /// The line of `text` on which `mark` begins. Without a `file`, it is from the command line.
    pub(crate) fn new(text: &str, mark: Range<usize>, file: Option<&Path>) -> Self {
        /// Long lines are cut to this many bytes on each side of the mark.
        const CONTEXT: usize = 200;
        let start = text.floor_char_boundary(mark.start);
        let Range { start: line_start, end: line_end } = line_around(text, start);
        let from = text.floor_char_boundary(line_start.max(start.saturating_sub(CONTEXT)));
        let to = text.floor_char_boundary(line_end.min(start + 2 * CONTEXT));
        let end = text.floor_char_boundary(mark.end.clamp(start, to));
        let origin = file.map(|path| Origin {
            path: path.to_owned(),
            line: text[..start].matches('\n').count() + 1,
            column: text[line_start..start].chars().count() + 1,
        });
        Self { origin, text: text[from..to].to_owned(), mark: start - from..end - from }
    }
}

pub(crate) fn line_around(text: &str, offset: usize) -> Range<usize> {
    let (before, after) = text.split_at(text.floor_char_boundary(offset));
    let start = before.rfind('\n').map_or(0, |at| at + 1);
    start..before.len() + after.find('\n').unwrap_or(after.len())
}

impl fmt::Display for Excerpt {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut snippet =
            Snippet::source(&self.text).annotation(AnnotationKind::Primary.span(self.mark.clone()));
        match &self.origin {
            Some(Origin { path, line, column }) => {
                let path = path.to_string_lossy();
                writeln!(out, " --> {}:{line}:{column}", printable(&path))?;
                snippet = snippet.line_start(*line);
            }
            None => {
                writeln!(out, " --> the command line")?;
                snippet = snippet.line_numbering(false);
            }
        }
        let drawn = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]);
        // The renderer makes only ASCII's control characters visible.
        out.write_str(&Vec::from_iter(drawn.trim_end().lines().map(printable)).join("\n"))
    }
}
