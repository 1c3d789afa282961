//! Finds the table among a file's first rows: past titles and comments, to its header and body.

use super::number::{self, Mark};
use super::row::Row;
use super::split::Separator;

/// The header is looked for among this many rows.
const MOST_ROWS_ABOVE: usize = 40;

/// Removes all that stands above the body from `rows`, and returns the header if there is one.
pub(super) fn take_header(rows: &mut Vec<Row>) -> Option<Row> {
    let last_comment = rows.iter().take_while(|row| is_comment(row)).last().cloned();
    rows.retain(|row| !is_comment(row) && !is_rule(row));
    let body = Body::of(rows);
    let top = &rows[..rows.len().min(MOST_ROWS_ABOVE)];
    let Some(at) = body.find_header(top) else {
        let titles = top.iter().take_while(|row| body.is_title(row)).count();
        rows.drain(..if titles < rows.len() { titles } else { 0 });
        return last_comment.map(uncommented).filter(|comment| {
            comment.len() == body.width && body.width > 1 && body.could_be_header(comment)
        });
    };
    let units = rows[at + 1..].iter().take(1).filter(|row| body.is_units(row)).count();
    rows.drain(..=at + units).nth(at)
}

/// What the rows of the table proper look like.
struct Body {
    width: usize,
    /// The columns that hold mostly numbers.
    numeric: Vec<usize>,
    /// How many columns hold anything at all.
    used: usize,
}

impl Body {
    fn of(rows: &[Row]) -> Self {
        const SAMPLE: usize = 2 * MOST_ROWS_ABOVE;
        let rows = &rows[..rows.len().min(SAMPLE)];
        let later = &rows[rows.len() / 2..];
        let width = later.iter().map(Row::len).max().unwrap_or(0);
        let count = |test: &dyn Fn(&Row) -> bool| later.iter().filter(|row| test(row)).count();
        let is_numeric = |&column: &usize| {
            let numbers = count(&|row| number::is_numeric(row.text(column)));
            numbers > 0 && numbers >= count(&|row| row.is_text(column))
        };
        let is_used = |&column: &usize| count(&|row| !row.text(column).is_empty()) > 0;
        Self {
            width,
            numeric: (0..width).filter(is_numeric).collect(),
            used: (0..width).filter(is_used).count(),
        }
    }

    fn find_header(&self, top: &[Row]) -> Option<usize> {
        if self.numeric.is_empty() {
            // Among rows of words alone, only its width and a gap above tell the header.
            let is_full = |row: &Row| row.filled().count() >= self.used.min(2);
            let first = top.iter().position(is_full)?;
            let is_named = |at: &usize| top[*at].follows_gap && is_edge_header(&top[*at]);
            return (first..top.len()).find(is_named).or(Some(first));
        }
        // Lines such as `Rows,25` above a gap may look like the body, but a header follows them.
        let is_note = |row: &Row| row.filled().count() <= 2 && row.is_text(0);
        let notes = top.iter().take(10).take_while(|row| !self.holds(row) || is_note(row)).count();
        let restart = (1..notes)
            .rfind(|&at| top[at].follows_gap && self.could_be_header(&top[at]))
            .filter(|&at| top[at..].iter().any(|row| self.holds(row)));
        let start = restart.unwrap_or(0);
        let end = (start..top.len()).find(|&at| self.holds(&top[at])).unwrap_or(top.len());
        let candidates = (start..end).filter(|&at| self.could_be_header(&top[at]));
        // The last of the fullest, as a title may be just as wide.
        let fullness = |row: &Row| row.filled().count().min(self.used);
        candidates.max_by_key(|&at| {
            (is_edge_header(&top[at]), !self.is_units(&top[at]), fullness(&top[at]))
        })
    }

    /// Whether a row has numbers where the body has them.
    fn holds(&self, row: &Row) -> bool {
        let numbers = self.numeric.iter().filter(|&&at| number::is_numeric(row.text(at))).count();
        let is_short_note = row.is_text(0) && row.len() == 2 && self.numeric.len() > 1;
        numbers > 0 && !self.could_be_header(row) && !(is_short_note && self.width <= 4)
    }

    fn could_be_header(&self, row: &Row) -> bool {
        let words = self.numeric.iter().filter(|&&column| row.is_text(column)).count();
        let numbers = self.numeric.iter().filter(|&&at| number::is_numeric(row.text(at))).count();
        // A column of row numbers often has no name.
        let spans_table = row.filled().count() >= self.used.min(2) || row.len() == self.width;
        words > numbers && spans_table
    }

    fn is_title(&self, row: &Row) -> bool {
        let has_words = (0..row.len()).any(|column| row.is_text(column));
        has_words && !self.holds(row) && 2 * row.filled().count() <= self.used.max(2)
    }

    /// A row such as `,kg,(m)` under the header.
    fn is_units(&self, row: &Row) -> bool {
        const UNITS: [&str; 23] = [
            "kg", "g", "mg", "lb", "lbs", "km", "m", "cm", "mm", "mi", "s", "ms", "min", "h",
            "deg", "degrees", "°", "%", "$", "€", "usd", "eur", "units",
        ];
        let is_unit = |cell: &str| {
            cell.starts_with(['(', '[']) && cell.ends_with([')', ']'])
                || UNITS.iter().any(|unit| unit.eq_ignore_ascii_case(cell))
        };
        let cells = || self.numeric.iter().map(|&column| row.text(column));
        let has_none =
            self.numeric.len() > 1 && row.filled().eq(cells()) && cells().all(|cell| cell == "-");
        has_none
            || cells().any(is_unit) && cells().all(|cell| number::is_missing(cell) || is_unit(cell))
    }
}

fn is_edge_header(row: &Row) -> bool {
    let has = |name: &str| row.texts().any(|cell| cell.eq_ignore_ascii_case(name));
    has("from") && has("to") || has("source") && has("target")
}

/// `# like this`. A name such as `#1` and a column headed `#` are not comments.
#[inline]
pub(super) fn is_comment(row: &Row) -> bool {
    let Some(rest) = row.text(0).strip_prefix('#') else { return false };
    let is_spaced = row.text.trim_start().starts_with("# ") && !row.text(1).is_empty();
    rest.starts_with([' ', '#'])
        || row.len() == 1 && !row.is_missing(0)
        || rest.is_empty() && is_spaced
}

/// NumPy writes its header as a comment.
fn uncommented(mut row: Row) -> Row {
    let name = row.text(0).trim_start_matches(['#', ' ']).len();
    row.cells[0].start = row.cells[0].end - name;
    row.skip(usize::from(name == 0));
    row
}

/// A line drawn with dashes, or a fence, as in Markdown.
#[inline]
pub(super) fn is_rule(row: &Row) -> bool {
    row.text(0).starts_with("```")
        || row
            .filled()
            .all(|cell| cell.len() >= 3 && cell.bytes().all(|byte| b"-=_:+ ".contains(&byte)))
}

/// A row that adds up those above it, if it is the last.
#[inline]
pub(super) fn is_total(row: &Row) -> bool {
    const LABELS: [&str; 4] = ["total", "totals", "sum", "grand total"];
    let mut cells = row.filled();
    let label = cells.next().unwrap_or_default().trim_end_matches(':');
    LABELS.iter().any(|total| total.eq_ignore_ascii_case(label))
        && cells.clone().next().is_some()
        && cells.all(number::is_numeric)
}

/// What `1,234` and `1.234` mean in this table, going by the numbers that can be read only one way.
pub(super) fn decimal_mark(rows: &[Row], separator: Separator) -> Mark {
    const MOST_CELLS: usize = 20_000;
    let cells = || rows.iter().flat_map(Row::texts).take(MOST_CELLS);
    let (mut points, mut commas) = (false, false);
    for mark in cells().filter_map(number::evidence) {
        points |= mark == Mark::Point;
        commas |= mark == Mark::Comma;
    }
    let has = |mark: char| cells().any(|cell| cell.contains(mark) && number::is_numeric(cell));
    match (points, commas, separator) {
        (true, true, _) => Mark::Conflicting,
        (true, false, _) | (false, false, Separator::Byte(b',')) => Mark::Point,
        (false, true, _) => Mark::Comma,
        // Semicolons are the sign of a language that writes decimal commas.
        (false, false, Separator::Byte(b';')) => match (has('.'), has(',')) {
            (false, true) => Mark::Comma,
            (true, true) => Mark::Conflicting,
            (true, false) if looks_grouped(rows) => Mark::Conflicting,
            _ => Mark::Unknown,
        },
        (false, false, _) => Mark::Unknown,
    }
}

/// The same for a workbook, whose true numbers say nothing about those that it holds as text.
pub(super) fn decimal_mark_of_text(rows: &[Row]) -> Mark {
    let with_commas = rows.iter().flat_map(Row::texts).filter(|cell| cell.contains(','));
    let mut marks = with_commas.filter_map(number::evidence);
    let first = marks.next().unwrap_or_default();
    if marks.all(|mark| mark == first) { first } else { Mark::Conflicting }
}

/// Whether some column reads like `950`, `1.200`: decimals are not padded in some cells only,
/// and do not all end in a zero.
fn looks_grouped(rows: &[Row]) -> bool {
    let width = rows.first().map_or(0, Row::len);
    (0..width).any(|column| {
        let cells = rows.iter().map(|row| row.text(column)).filter(|cell| number::is_numeric(cell));
        let (pointed, whole): (Vec<_>, Vec<_>) = cells.partition(|cell| cell.contains('.'));
        !pointed.is_empty() && (!whole.is_empty() || pointed.iter().all(|cell| cell.ends_with('0')))
    })
}
