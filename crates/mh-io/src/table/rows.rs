//! A table being read, and what its rows share.

use std::collections::VecDeque;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::comment::Hash;
use super::footer::Sums;
use super::mark;
use super::number::Mark;
use super::row::{Context, Row};
use super::split::Separator;
use super::stream::Stream;
use crate::error::{Error, Result};
use crate::input::Input;
use crate::record::Record;
use crate::source::Options;

/// The layout is judged on this many rows, or fewer if they are long.
const PREVIEW_ROWS: usize = 1000;
const PREVIEW_CELLS: usize = 200_000;
/// However long they are, it takes this many to tell a header from the body.
const FEWEST_PREVIEW_ROWS: usize = 4;
const MOST_COLUMNS: usize = 1_000_000;

/// A table being read, a row at a time.
pub(crate) struct Rows<'a> {
    pub(super) stream: Stream<'a>,
    pub(super) context: Arc<Context>,
    pub(super) header: Option<Row>,
    /// Rows that have been split but not handed out.
    pub(super) ahead: VecDeque<Row>,
    is_short: bool,
    /// Whether rows may be of any length. Such a table has no footer.
    pub(super) is_ragged: bool,
    pub(super) hash: Hash,
    pub(super) width: usize,
    /// `None` if no footer is looked for.
    pub(super) sums: Option<Sums>,
    pub(super) row: Row,
}

impl<'a> Rows<'a> {
    /// Splits the first rows, comments and all. Next comes `headed` or `ragged`.
    pub(crate) fn open(input: Input<'a>) -> Result<Self> {
        let context = Arc::new(Context { path: input.path().to_owned(), ..Context::default() });
        let mut stream = Stream::new(input)?;
        let (mut ahead, mut cells) = (VecDeque::new(), 0);
        let mut row = Row { context: Arc::clone(&context), ..Row::default() };
        let is_short = loop {
            if !stream.read(&mut row)? {
                break true;
            }
            cells += row.len();
            ahead.push_back(row.clone());
            let most = if ahead.len() < FEWEST_PREVIEW_ROWS { MOST_COLUMNS } else { PREVIEW_CELLS };
            if ahead.len() == PREVIEW_ROWS || cells > most {
                break false;
            }
        };
        if cells == 0 && is_short {
            return Err(stream.input.file_error("this file is empty"));
        }
        let (header, is_ragged, hash, width, sums) = (None, false, Hash::BeforePhrase, 0, None);
        Ok(Self { stream, context, header, ahead, is_short, is_ragged, hash, width, sums, row })
    }

    pub(super) fn check_width(&self) -> Result<()> {
        match self.preview().find(|row| row.len() > MOST_COLUMNS) {
            Some(row) => {
                Err(row.row_error(format!("this row is past the limit of {MOST_COLUMNS} columns")))
            }
            None => Ok(()),
        }
    }

    /// Says which columns will be read as numbers, and which as labels. Only the first decide the
    /// decimal mark, and whether a last row is their total.
    pub(crate) fn uses(&mut self, numbers: &[usize], labels: &[usize]) {
        if let Some(column) = self.settle_mark(numbers) {
            let message = format!(
                "numbers such as 1.234 or 1,234 in {} were read as decimals, but column {} has \
                 the other decimal mark; say which starts decimals, with `--set decimal=.` or `,`",
                self.path().display(),
                self.context.margin + column + 1
            );
            self.record().note("decimal-mark", message);
        }
        if let Some(sums) = &mut self.sums {
            *sums = Sums::of(numbers.iter().copied());
        }
        let mut columns = [numbers, labels].concat();
        columns.sort_unstable();
        columns.dedup();
        let header = self.header().unwrap_or_default();
        self.record().columns = columns.iter().filter_map(|&at| header.get(at).cloned()).collect();
    }

    /// Returns any other column that casts doubt on the mark.
    pub(super) fn settle_mark(&mut self, columns: &[usize]) -> Option<usize> {
        let (mark, against) = match self.options().decimal_comma {
            Some(true) => (Mark::Comma, None),
            Some(false) => (Mark::Point, None),
            None => mark::of(&Vec::from_iter(&self.ahead), columns, self.stream.separator),
        };
        self.share(Context { mark, ..Context::clone(&self.context) });
        against
    }

    /// Keeps only these of the first `width` columns, in this order.
    pub(super) fn choose_columns(&mut self, chosen: Vec<usize>, width: usize) {
        self.header.iter_mut().chain(&mut self.ahead).for_each(|row| row.choose(&chosen, width));
        self.width = width;
        self.share(Context { chosen, ..Context::clone(&self.context) });
    }

    /// Gives every row this context, with the header as it now stands.
    pub(super) fn share(&mut self, context: Context) {
        let header = self.header.as_ref().map(|row| row.texts().map(str::to_owned).collect());
        self.context = Arc::new(Context { header, ..context });
        for row in self.ahead.iter_mut().chain([&mut self.row]).chain(&mut self.header) {
            row.context = Arc::clone(&self.context);
        }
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

    /// Whether it has about as many rows as columns, as far as the preview shows.
    pub(crate) fn may_be_square(&self) -> bool {
        let rows = self.preview().len();
        if self.is_short { rows.abs_diff(self.width) <= 2 } else { self.width >= rows }
    }

    pub(crate) fn is_parted_by_blanks(&self) -> bool {
        self.stream.separator == Separator::Blanks
    }

    /// Bad input in the table as a whole.
    pub(crate) fn error(&self, cause: impl fmt::Display) -> Error {
        self.stream.input.file_error(cause)
    }

    pub(crate) fn path(&self) -> &Path {
        self.stream.input.path()
    }

    pub(crate) fn options(&self) -> &Options<'a> {
        &self.stream.input.options
    }

    pub(crate) fn record(&mut self) -> &mut Record {
        &mut self.stream.input.record
    }

    pub(crate) fn finish(self) -> Record {
        self.stream.input.record
    }
}
