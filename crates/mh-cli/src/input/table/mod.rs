//! The one table reader: CSV, TSV, blank-separated text and xlsx, as people really save them.
//!
//! The first rows decide the separator, the header and the decimal mark. The rest stream
//! through one reused [`Row`].
//!
//! ```text
//! let mut table = Table::read(job.open(&config.cities)?)?;
//! let latitude = table.require(&["lat", "latitude"])?;
//! while let Some(row) = table.next_row()? {
//!     latitudes.push(row.number(latitude)?);
//! }
//! ```

mod columns;
mod footer;
mod layout;
mod mark;
mod number;
mod row;
mod split;
mod square;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use row::Context;
pub(crate) use row::Row;
use split::Separator;
pub(crate) use square::Square;

use super::Input;
use crate::error::{Error, Result};

/// The layout is judged on this many rows, or fewer if they are long.
const PREVIEW_ROWS: usize = 1000;
const PREVIEW_CELLS: usize = 200_000;
/// However long they are, it takes this many to tell a header from the body.
const FEWEST_PREVIEW_ROWS: usize = 4;
const MOST_COLUMNS: usize = 1_000_000;
const MOST_FOOTER_ROWS: usize = 40;

/// A table being read, a row at a time. Empty rows, comments and a footer are passed over.
pub(crate) struct Table<'job> {
    input: Input<'job>,
    separator: Separator,
    context: Arc<Context>,
    header: Option<Row>,
    /// Rows that have been split but not handed out.
    ahead: VecDeque<Row>,
    /// Whether the file ended within the preview.
    is_short: bool,
    /// Whether rows may be of any length.
    is_ragged: bool,
    width: usize,
    /// Set if a column was asked for by a name that two of them have.
    ambiguity: OnceLock<Error>,
    row: Row,
}

impl<'job> Table<'job> {
    /// Starts on a table of columns, which may have titles and a header above it.
    pub(crate) fn read(input: Input<'job>) -> Result<Self> {
        let (mut table, mut rows) = Self::start(input)?;
        if let Some(row) = rows.iter().find(|row| row.len() > MOST_COLUMNS) {
            let cause = format!("this row is past the limit of {MOST_COLUMNS} columns");
            return Err(Error::input(cause).on_line(table.path(), row.line));
        }
        table.header = layout::take_header(&mut rows);
        table.align_header(&rows);
        table.settle(rows);
        if table.is_short {
            table.drop_footer()?;
        }
        if table.ahead.is_empty() {
            return Err(table.error("this table has no rows under its header"));
        }
        table.check_renamed_columns()?;
        Ok(table)
    }

    /// Starts on rows of any length, taking none of them for a title or a header.
    pub(crate) fn read_ragged(input: Input<'job>) -> Result<Self> {
        let (mut table, mut rows) = Self::start(input)?;
        rows.retain(|row| !layout::is_comment(row));
        table.is_ragged = true;
        table.settle(rows);
        Ok(table)
    }

    fn start(mut input: Input<'job>) -> Result<(Self, Vec<Row>)> {
        let separator = if input.is_workbook() {
            Separator::Byte(b'\t')
        } else {
            Separator::detect(input.head())
        };
        if Separator::declared(input.head()).is_some() {
            input.next_line()?;
        }
        let (mut rows, mut cells) = (Vec::new(), 0);
        let mut row = Row::default();
        let is_short = loop {
            if !separator.read(&mut input, &mut row)? {
                break true;
            }
            cells += row.len();
            rows.push(row.clone());
            let most = if rows.len() < FEWEST_PREVIEW_ROWS { MOST_COLUMNS } else { PREVIEW_CELLS };
            if rows.len() == PREVIEW_ROWS || cells > most {
                break false;
            }
        };
        if rows.is_empty() {
            return Err(input.file_error("this file is empty"));
        }
        let table = Self {
            input,
            separator,
            context: Arc::default(),
            header: None,
            ahead: VecDeque::new(),
            is_short,
            is_ragged: false,
            width: 0,
            ambiguity: OnceLock::new(),
            row,
        };
        Ok((table, rows))
    }

    /// R and pandas leave out the header's cell above the row names.
    fn align_header(&mut self, rows: &[Row]) {
        let Some(header) = &mut self.header else { return };
        let is_named = |(index, row): (usize, &Row)| {
            let is_numbered =
                row.text(0).parse().is_ok_and(|n: usize| n == index || n == index + 1);
            row.len() == header.len() + 1 && (row.is_text(0) || is_numbered)
        };
        // In a sheet, or after a final separator, it is the last column that has no name.
        let is_short = header.written == header.len() || self.separator == Separator::Blanks;
        if is_short
            && !self.input.is_workbook()
            && !header.text(0).is_empty()
            && rows.iter().enumerate().all(is_named)
        {
            header.cells.insert(0, 0..0);
        }
    }

    /// Fixes what all rows share, once the header and the first rows of the body are known.
    fn settle(&mut self, mut rows: Vec<Row>) {
        let indent = |row: &Row| row.texts().take_while(|cell| cell.is_empty()).count();
        let mut margin = self.header.iter().chain(&rows).map(indent).min().unwrap_or(0);
        // With no header, an empty first column may be a triangle of a square table.
        if self.header.is_none() && rows.len() < 2 + rows.first().map_or(0, Row::len) {
            margin = if self.separator == Separator::Byte(b'|') { margin.min(1) } else { 0 };
        }
        self.header.iter_mut().chain(&mut rows).for_each(|row| row.skip(margin));
        let header = self.header.as_ref().map(|row| row.texts().map(str::to_owned).collect());
        let mark = if self.input.is_workbook() {
            mark::of_workbook(&rows)
        } else {
            mark::of_text(&rows, self.separator)
        };
        self.width = match &self.header {
            Some(header) => header.len(),
            None => rows.iter().map(Row::len).max().unwrap_or(0),
        };
        self.ahead = rows.into();
        let path = self.path().to_owned();
        self.share(Context { path, header, mark, margin, ..Context::default() });
    }

    /// Takes any footer out of a preview that holds the whole table.
    fn drop_footer(&mut self) -> Result<()> {
        let mut body = Vec::new();
        while self.advance()? {
            body.push(self.row.clone());
        }
        if let Some((last, above)) = body.split_last()
            && footer::is_unusual_total(last, above)
        {
            self.warn_of_footer(last.line);
            body.pop();
        }
        self.ahead = body.into();
        Ok(())
    }

    /// Keeps only these of the first `width` columns, in this order.
    fn choose_columns(&mut self, chosen: Vec<usize>, width: usize) {
        self.header.iter_mut().chain(&mut self.ahead).for_each(|row| row.choose(&chosen, width));
        self.width = width;
        let header = self.header.as_ref().map(|row| row.texts().map(str::to_owned).collect());
        self.share(Context { header, chosen, ..Context::clone(&self.context) });
    }

    fn share(&mut self, context: Context) {
        self.context = Arc::new(context);
        for row in self.ahead.iter_mut().chain([&mut self.row]).chain(&mut self.header) {
            row.context = Arc::clone(&self.context);
        }
    }

    /// Takes the header for a row of the body after all: in a table of words alone, only the
    /// reader can tell.
    pub(crate) fn without_header(mut self) -> Self {
        if let Some(header) = self.header.take() {
            self.ahead.push_front(header);
        }
        self.share(Context { header: None, ..Context::clone(&self.context) });
        self
    }

    /// The columns' names as written, if the table has a header.
    pub(crate) fn header(&self) -> Option<&[String]> {
        self.context.header.as_deref()
    }

    /// The number of columns.
    pub(crate) fn width(&self) -> usize {
        self.width
    }

    /// The first rows of the body, without reading past them: up to a thousand.
    pub(crate) fn preview(&self) -> impl ExactSizeIterator<Item = &Row> + Clone {
        self.ahead.iter()
    }

    /// Whether [`preview`](Self::preview) reaches the end of the table.
    pub(crate) fn is_short(&self) -> bool {
        self.is_short
    }

    /// The next row of the body. It has no more cells than the table has columns.
    #[inline]
    pub(crate) fn next_row(&mut self) -> Result<Option<&Row>> {
        if let Some(error) = self.ambiguity.get() {
            return Err(error.clone());
        }
        loop {
            if !self.advance()? {
                return Ok(None);
            }
            if !self.repeats_header() {
                break;
            }
        }
        if self.row.len() > self.width && !self.is_ragged {
            self.drop_side_note()?;
        }
        Ok(Some(&self.row))
    }

    /// Cuts off what stands to the right of the table, unless it may have been pushed there by a
    /// separator within a cell, or be a column of numbers that lacks its name.
    fn drop_side_note(&mut self) -> Result<()> {
        let (row, width) = (&mut self.row, self.width);
        let is_in_place = self.input.is_workbook()
            || self.header.as_ref().is_some_and(|header| header.written == row.written);
        if row.text(width).is_empty() || is_in_place && row.is_text(width) {
            row.cells.truncate(width);
            row.trim_end();
            return Ok(());
        }
        let cause = format!("this row has {} cells, but the table has {width} columns", row.len());
        let remedy =
            "give every column a header, and put quotes round text that holds the separator";
        Err(row.row_error(cause).remedy(remedy))
    }

    /// Files that were joined end to end have their header again at each seam.
    #[inline]
    fn repeats_header(&self) -> bool {
        self.header.as_ref().is_some_and(|row| row.len() > 1 && row.texts().eq(self.row.texts()))
    }

    /// Moves to the next row of the body, if there is one.
    #[inline]
    fn advance(&mut self) -> Result<bool> {
        if !self.fetch()? {
            return Ok(false);
        }
        if self.is_ragged || !footer::may_open(&self.row, self.width) {
            return Ok(true);
        }
        self.look_past_footer()
    }

    /// Whether the body goes on after the current row, which is then part of it.
    fn look_past_footer(&mut self) -> Result<bool> {
        let (first, mut later) = (self.row.clone(), Vec::new());
        while self.fetch()? {
            later.push(self.row.clone());
            if !footer::continues(&self.row) || later.len() == MOST_FOOTER_ROWS {
                if footer::is_total(&first) {
                    let path = self.path().display();
                    let message = format!("{path} has a total among its rows, read like any other");
                    self.input.job().warn("inner-total", message);
                }
                later.into_iter().rev().for_each(|row| self.ahead.push_front(row));
                self.row = first;
                return Ok(true);
            }
        }
        self.warn_of_footer(first.line);
        Ok(false)
    }

    fn warn_of_footer(&self, line: u64) {
        let path = self.path().display();
        let message = format!("{path} ends in a total or a note, left out from line {line} on");
        self.input.job().warn("footer", message);
    }

    fn fetch(&mut self) -> Result<bool> {
        if let Some(row) = self.ahead.pop_front() {
            self.row = row;
            return Ok(true);
        }
        while self.separator.read(&mut self.input, &mut self.row)? {
            if layout::is_comment(&self.row) || !self.is_ragged && layout::is_rule(&self.row) {
                continue;
            }
            let Context { margin, ref chosen, .. } = *self.context;
            if margin > 0 {
                if self.row.texts().take(margin).any(|cell| !cell.is_empty()) {
                    return Err(self.row.row_error("this row begins to the left of the table"));
                }
                self.row.skip(margin);
            }
            if !chosen.is_empty() {
                self.row.choose(chosen, self.width);
            }
            return Ok(true);
        }
        Ok(false)
    }

    /// Bad input in the table as a whole.
    pub(crate) fn error(&self, cause: impl fmt::Display) -> Error {
        self.input.file_error(cause)
    }

    pub(crate) fn path(&self) -> &Path {
        self.input.path()
    }
}
