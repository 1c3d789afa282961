//! Matrix Market files, parsed a block to a thread.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use markov_exact::{MAX_DENSE_STATES, MAX_STATES};
use rayon::prelude::*;

use super::cells::Cells;
use super::written::{Weights, Written, check_count};
use super::{Layout, Names, Options};
use crate::error::{Error, Result};
use crate::input::Input;
use crate::output::digits::count;

const BANNER: &str = "%%matrixmarket";

pub(super) fn is_matrix_market(head: &str) -> bool {
    head.trim_start().get(..BANNER.len()).is_some_and(|start| start.eq_ignore_ascii_case(BANNER))
}

pub(super) fn read(mut input: Input, options: Options) -> Result<Written<'static>> {
    if options.layout == Some(Layout::Sequence) {
        return Err(input
            .file_error("this is a Matrix Market file, not a sequence")
            .remedy("leave out the layout"));
    }
    let header = Header::read(&mut input, options)?;
    let path = input.path().to_owned();
    let found = AtomicUsize::new(0);
    let next_block = || {
        let block =
            (found.load(Ordering::Relaxed) <= header.entries).then(|| input.next_block())?;
        block.transpose().map(|block| block.map(|(line, text)| (line, text.to_owned())))
    };
    let parse = |block: Result<(u64, String)>| {
        let (line, parsed) = match block {
            Ok((line, text)) => (line, header.parse(&text, line, &path)),
            Err(error) => (u64::MAX, Err(error)),
        };
        // A fault counts as too many entries, so that reading stops.
        found.fetch_add(
            parsed.as_ref().map_or(header.entries + 1, |cells| cells.moves.len()),
            Ordering::Relaxed,
        );
        (line, parsed)
    };
    let mut parsed: Vec<_> = std::iter::from_fn(next_block).par_bridge().map(parse).collect();
    parsed.sort_by_key(|(line, _)| *line);
    let mut batches = parsed.into_iter().map(|(_, cells)| cells).collect::<Result<Vec<_>>>()?;

    let (found, promised) = (found.into_inner(), count(header.entries));
    if found != header.entries {
        let found = if found > header.entries { "more".to_owned() } else { count(found) };
        let error = input
            .file_error(format!("the header promises {promised} entries, but there are {found}"));
        return Err(error.remedy("check that the file is complete"));
    }
    header.complete(&mut batches);
    Ok(Written {
        names: Names::Numbered(header.size),
        batches,
        weights: if header.has_values { Weights::Numbers } else { Weights::Ones },
        is_table: header.is_array,
        blame: Box::new(move |_, cause| Error::input(cause).in_file(&path)),
    })
}

struct Header {
    /// Whether every entry is given, a column at a time, with no indices.
    is_array: bool,
    has_values: bool,
    is_symmetric: bool,
    size: usize,
    entries: usize,
    keeps_fractions: bool,
}

impl Header {
    fn read(input: &mut Input, options: Options) -> Result<Self> {
        let banner = next_words(input, |line| !line.is_empty())?;
        let (format, field, symmetry) = match banner.iter().map(String::as_str).collect::<Vec<_>>()
            [..]
        {
            [
                _,
                "matrix",
                format @ ("coordinate" | "array"),
                field @ ("real" | "double" | "integer"),
                symmetry @ ("general" | "symmetric"),
            ]
            | [
                _,
                "matrix",
                format @ "coordinate",
                field @ "pattern",
                symmetry @ ("general" | "symmetric"),
            ] => (format, field, symmetry),
            _ => {
                let remedy = "a chain is a `matrix`; `coordinate` or `array`; `real`, `integer` or `pattern`; and `general` or `symmetric`";
                return Err(input
                    .error("this kind of Matrix Market file can't hold a chain")
                    .remedy(remedy));
            }
        };
        let (is_array, is_symmetric) = (format == "array", symmetry == "symmetric");

        let sizes = next_words(input, |line| !line.is_empty() && !line.starts_with('%'))?;
        let sizes: Option<Vec<usize>> = sizes.iter().map(|word| word.parse().ok()).collect();
        let (size, columns, entries) = match (is_array, sizes.as_deref()) {
            (true, Some(&[rows, columns])) => (rows, columns, None),
            (false, Some(&[rows, columns, entries])) => (rows, columns, Some(entries)),
            (true, _) => return Err(input.error("expected the numbers of rows and columns")),
            (false, _) => {
                return Err(input.error("expected the numbers of rows, columns and entries"));
            }
        };
        if size != columns {
            return Err(input.error(format!(
                "this matrix is not square: it has {size} rows and {columns} columns"
            )));
        }
        let most = if is_array { MAX_DENSE_STATES } else { MAX_STATES };
        if size > most {
            return Err(
                input.error(format!("this chain is past the limit of {} states", count(most)))
            );
        }
        let entries =
            entries.unwrap_or(if is_symmetric { size * (size + 1) / 2 } else { size * size });
        check_count(entries).map_err(|error| error.on_line(input.path(), input.line()))?;
        let (has_values, keeps_fractions) = (field != "pattern", options.keeps_fractions(size));
        Ok(Self { is_array, has_values, is_symmetric, size, entries, keeps_fractions })
    }

    fn parse(&self, text: &str, first_line: u64, path: &Path) -> Result<Cells> {
        let lines = memchr::memchr_iter(b'\n', text.as_bytes()).count() + 1;
        let mut cells = Cells {
            moves: Vec::with_capacity(lines),
            rounding: Vec::with_capacity(lines),
            ..Cells::default()
        };
        let mut start = 0;
        for (end, number) in
            memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]).zip(first_line..)
        {
            let line = text[start..end].trim_ascii();
            start = end + 1;
            if !line.is_empty() && !line.starts_with('%') {
                self.parse_line(line, &mut cells)
                    .map_err(|cause| Error::input(cause).on_line(path, number))?;
            }
        }
        Ok(cells)
    }

    #[inline]
    fn parse_line(&self, mut line: &str, cells: &mut Cells) -> Result<(), String> {
        let ends = if self.is_array {
            (0, 0)
        } else {
            (self.take_index(&mut line)?, self.take_index(&mut line)?)
        };
        if !self.has_values {
            cells.moves.push((ends.0, ends.1, 1.0));
            return if line.is_empty() {
                Ok(())
            } else {
                Err("a `pattern` has two numbers a line".into())
            };
        }
        let value = fast_float2::parse(line).map_err(|_| match line {
            "" => "this entry has no value".to_owned(),
            _ => format!("`{}` is not a number", &line[..line.floor_char_boundary(60)]),
        })?;
        cells.add(ends, value, line, self.keeps_fractions)
    }

    /// Takes a row or column number, and the blanks after it, off the front of a line.
    #[inline]
    fn take_index(&self, line: &mut &str) -> Result<u32, String> {
        let (mut index, mut length) = (0_usize, 0);
        for digit in line.bytes().take_while(u8::is_ascii_digit).take(18) {
            (index, length) = (index * 10 + usize::from(digit - b'0'), length + 1);
        }
        let rest = &line[length..];
        *line = rest.trim_ascii_start();
        match (1..=self.size).contains(&index) && (line.len() < rest.len() || rest.is_empty()) {
            true => Ok(index as u32 - 1),
            false => Err(format!("expected a row and a column, each from 1 to {}", self.size)),
        }
    }

    /// Gives the entries of an array their places, and those of a triangle their mirror images.
    fn complete(&self, batches: &mut [Cells]) {
        if self.is_array {
            let size = self.size as u32;
            let column =
                |to| (if self.is_symmetric { to } else { 0 }..size).map(move |from| (from, to));
            let moves = batches.iter_mut().flat_map(|cells| &mut cells.moves);
            moves
                .zip((0..size).flat_map(column))
                .for_each(|((from, to, _), place)| (*from, *to) = place);
        }
        for cells in batches.iter_mut().filter(|_| self.is_symmetric) {
            for index in 0..cells.moves.len() {
                let (from, to, weight) = cells.moves[index];
                if from != to {
                    cells.moves.push((to, from, weight));
                    cells.rounding.extend(cells.rounding.get(index).copied());
                    cells.fractions.extend(cells.fractions.get(index).cloned());
                }
            }
        }
    }
}

/// The words of the next wanted line, in lower case.
fn next_words(input: &mut Input, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<String>> {
    while let Some(line) = input.next_line()? {
        if is_wanted(line.trim()) {
            return Ok(line.split_whitespace().map(str::to_lowercase).collect());
        }
    }
    Err(input.file_error("this file ends before the size of its matrix"))
}
