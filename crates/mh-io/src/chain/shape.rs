//! Finds where the states stand in a file of observed sequences.

use foldhash::{HashMap, HashSet};

use super::subjects::{self, Watch, iso_date};
use super::{paths, wide};
use crate::error::Result;
use crate::record::Reason;
use crate::table::{Row, Rows, key};

const STATE: &[&str] = &["state", "states", "status", "sequence"];
/// Columns that give the order of the rows. Those in `CLOCK` do so only if they stand alone.
const DATE: &[&str] = &["timestamp", "date"];
const CLOCK: &[&str] = &["time", "t", "step", "day", "week", "month", "year"];
/// Other columns that are times, although their order is not checked.
const PERIOD: &[&str] = &[
    "datetime", "hour", "minute", "second", "quarter", "hours", "days", "weeks", "months", "years",
];
/// Columns that number the rows.
const INDEX: &[&str] = &["", "index", "unnamed0"];
/// A header may have this many lines of titles above it.
const MOST_TITLES: usize = 10;
/// A line may hold millions of states, and its start shows which recur.
const MOST_IN_A_ROW: usize = 10_000;

/// Where the states are.
pub(super) enum Shape {
    OneALine,
    /// One sequence a line, in every `step`th cell from the `first`.
    Lines {
        first: usize,
        step: usize,
    },
    /// One sequence a line with arrows in it: in this column, or in the whole line.
    Arrows(Option<usize>),
    /// One sequence a row, in these columns.
    Wide(Vec<usize>),
    /// One state a row.
    Long {
        state: usize,
        id: Option<usize>,
        time: Option<usize>,
        watch: Watch,
    },
}

/// Finds the shape, and takes any comments, titles and header off the table.
pub(super) fn find(table: &mut Rows) -> Result<Shape> {
    table.skip(Start::of(table).comments(), Reason::Comment);
    let start = Start::of(table);
    let has_arrows = paths::have_arrows(&start.rows);
    let header = start.header(has_arrows);
    let bare = (header.is_none() && !has_arrows).then(|| start.without_header()).transpose()?;
    let first_line = start.is_new(0).then(|| paths::joined(start.rows[0]));
    if let Some(titles) = header {
        table.skip(titles, Reason::Title);
        table.take_header()?;
        if table.preview().len() == 0 {
            return Err(table.error("this table has no rows under its header"));
        }
    }
    table.check_renamed_columns()?;
    match (bare, first_line) {
        (Some(Shape::OneALine), Some(line)) if table.holds_text(0) => {
            let message = format!("the first line, `{line}`, was taken for a state");
            table.record().note("first-line", message + "; a header must be `state`");
            Ok(Shape::OneALine)
        }
        (Some(shape), _) => Ok(shape),
        (None, _) if has_arrows => with_arrows(table),
        (None, _) => under_header(table),
    }
}

/// The first rows. States are seen again and again in them, unlike headers and names.
struct Start<'a> {
    table: &'a Rows<'a>,
    rows: Vec<&'a Row>,
    times_seen: HashMap<&'a str, usize>,
}

impl<'a> Start<'a> {
    fn of(table: &'a Rows) -> Self {
        let mut times_seen = HashMap::default();
        table
            .preview()
            .flat_map(|row| row.filled().take(MOST_IN_A_ROW))
            .for_each(|cell| *times_seen.entry(cell).or_default() += 1);
        Self { table, rows: table.preview().collect(), times_seen }
    }

    fn recurs(&self, cell: &str) -> bool {
        self.times_seen.get(cell).is_some_and(|&times| times > 1)
    }

    /// Whether none of a row's cells is seen again, although rows follow.
    fn is_new(&self, at: usize) -> bool {
        self.rows.len() > at + 2 && self.rows[at].filled().all(|cell| !self.recurs(cell))
    }

    fn is_one_a_line(&self) -> bool {
        2 * self.rows.iter().filter(|row| row.len() <= 1).count() > self.rows.len()
    }

    /// How many of the first lines begin with a word such as `#saved` that is never seen again.
    fn comments(&self) -> usize {
        let is_comment = |row: &&&Row| {
            let word = row.text(0);
            word.starts_with('#')
                && !row.is_quoted(0)
                && !self.recurs(word)
                && !self.names_a_column(row)
        };
        self.rows[..self.rows.len() - 1].iter().take_while(is_comment).count()
    }

    fn names_a_column(&self, row: &Row) -> bool {
        let given = ["state", "id"].map(|name| self.table.options().header_for(&[name]).map(key));
        let is_given =
            |cell| given.iter().flatten().any(|header| !header.is_empty() && *header == key(cell));
        row.filled().any(|cell| is_one_of(cell, STATE) || subjects::is_id(cell) || is_given(cell))
    }

    /// Where the header is, if there is one.
    fn header(&self, has_arrows: bool) -> Option<usize> {
        let (rows, mut top) = (&self.rows, 0..self.rows.len().min(MOST_TITLES));
        let is_named = |&at: &usize| {
            let row = rows[at];
            let is_word_seen_again = |column| row.is_text(column) && self.recurs(row.text(column));
            // Files that were joined have their header again at each seam.
            let is_repeated = || {
                row.len() > 1
                    && row.texts().any(|cell| is_one_of(cell, STATE))
                    && rows[at + 1..].iter().any(|later| later.texts().eq(row.texts()))
            };
            (!(0..row.len()).any(is_word_seen_again) || is_repeated()) && self.names_a_column(row)
        };
        if let Some(at) = top.clone().find(is_named) {
            Some(at)
        } else if has_arrows {
            let word = rows[0].text(rows[0].len().saturating_sub(1));
            let is_state = rows[1..]
                .iter()
                .any(|row| paths::states(&paths::joined(row)).any(|state| state == word));
            (!is_state && !paths::have_arrows(&rows[..1]) && paths::states(word).count() == 1)
                .then_some(0)
        } else if self.is_one_a_line() {
            // A word above numbers, or pandas' 0 above words.
            let differs =
                |row: &&Row| row.is_missing(0) || row.is_number(0) != rows[0].is_number(0);
            (self.is_new(0) && rows[1..].iter().all(differs)).then_some(0)
        } else {
            let is_title = |at: usize| rows[at].len() == 1 && self.is_new(at);
            top.find(|&at| self.heads_a_table(at) || !is_title(at))
                .filter(|&at| self.heads_a_table(at))
        }
    }

    /// Whether a row is a header, although it has no name that is known.
    fn heads_a_table(&self, at: usize) -> bool {
        let (header, body) = (self.rows[at], &self.rows[at + 1..]);
        // R leaves out the cell above the row names, and pandas leaves it empty.
        let lacks_corner = (self.is_new(at) || header.is_quoted(0))
            && body.iter().all(|row| row.written == header.written + 1)
            && begin_differently(body);
        let has_blank_corner =
            header.text(0).is_empty() && body.iter().all(|row| !row.text(0).is_empty());
        let is_new = match (0..header.len()).any(|column| header.is_number(column)) {
            false => self.is_new(at),
            // Columns may be numbered as states are, but one after another.
            true => {
                2 * header.filled().filter(|cell| !self.recurs(cell)).count() > header.len()
                    && is_series(header)
            }
        };
        let fits = body.iter().all(|row| row.len() <= header.len());
        !body.is_empty() && (lacks_corner || fits && (has_blank_corner || is_new))
    }

    fn without_header(&self) -> Result<Shape> {
        /// Of this many sequences, some two would begin alike.
        const MANY: usize = 5;
        let rows = &self.rows;
        if self.is_one_a_line() {
            return Ok(Shape::OneALine);
        } else if paths::alternate_with_sign(rows) {
            return Ok(Shape::Lines { first: 0, step: 2 });
        }
        let is_settled = self.table.options().header_for(&["id"]).is_some();
        if !is_settled && rows.len() > 3 && rows.iter().all(|row| row.len() == rows[0].len().min(3))
        {
            let cause = "this could be a table with no header, or one short sequence a line";
            return Err(self.table.error(cause).remedy(
                "head the column of states `state`, and any that tells sequences apart `id`; \
                 or, if each line is a sequence, add `--set columns.id=''`",
            ));
        }
        // Each line may begin with a name of its own, which is no state.
        let new = rows.iter().filter(|row| !self.recurs(row.text(0))).count();
        let count_up =
            (0..2).any(|start| rows.iter().zip(start..).all(|(row, n)| row.whole(0) == Some(n)));
        let has_names = !is_settled
            && begin_differently(rows)
            && match rows.len() {
                0 | 1 => false,
                2 => new == 2 && rows.iter().all(|row| row.len() > 3),
                3..MANY => new == rows.len() || count_up && new > 0,
                _ if count_up && new == 0 => {
                    let error =
                        self.table.error("the first numbers could be states, or number the lines");
                    return Err(error.remedy(
                        "add a header that begins with `id`; \
                         or, if they are states, `--set columns.id=''`",
                    ));
                }
                _ => 2 * new > rows.len() || count_up,
            };
        Ok(Shape::Lines { first: usize::from(has_names), step: 1 })
    }
}

fn is_one_of(header: &str, names: &[&str]) -> bool {
    names.contains(&&*key(header))
}

fn begin_differently(rows: &[&Row]) -> bool {
    rows.iter().map(|row| row.text(0)).collect::<HashSet<_>>().len() == rows.len()
}

/// Whether the numbers in a row only rise or only fall, as years do.
fn is_series(header: &Row) -> bool {
    let numbers: Vec<f64> = (0..header.len()).filter_map(|at| header.try_number(at)).collect();
    let mut steps = numbers.windows(2).map(|pair| pair[1] - pair[0]);
    steps.next().is_some_and(|first| first != 0.0 && steps.all(|step| step * first > 0.0))
}

/// Paths may have their names beside them, but nothing that could be a count of them.
fn with_arrows(table: &Rows) -> Result<Shape> {
    let is_whole = |row: &Row| row.len() <= 1 || table.is_parted_by_blanks() && !row.is_quoted(0);
    if table.preview().all(is_whole) {
        return Ok(Shape::Arrows(None));
    }
    let header = table.header().unwrap_or_default();
    let mut others = (0..header.len())
        .filter(|&at| !subjects::is_id(&header[at]) && !is_one_of(&header[at], INDEX));
    match (others.next(), table.find(&STATE[..1])?, others.next()) {
        (_, Some(column), _) | (Some(column), _, None) => Ok(Shape::Arrows(Some(column))),
        _ => Err(table.error("these paths have other columns beside them").remedy(
            "give one path a line; or, to count each row once, `--set columns.state=HEADER`",
        )),
    }
}

fn under_header(table: &mut Rows) -> Result<Shape> {
    let header = table.header().unwrap_or_default().to_vec();
    let state = table.find(STATE)?;
    let id = subjects::id_column(table, state)?;
    if header.len() == 1 {
        table.uses(&[], &[0]);
        return Ok(Shape::OneALine);
    }
    let headed =
        |names| (0..header.len()).filter(|&at| is_one_of(&header[at], names)).collect::<Vec<_>>();
    let clocks = headed(CLOCK);
    let lone_clock = clocks.first().copied().filter(|_| clocks.len() == 1);
    let time = table.find(DATE)?.or(lone_clock).filter(|&at| Some(at) != state && Some(at) != id);
    let holds_dates = |at| table.preview().all(|row| iso_date(row.text(at)).is_some());
    let is_time = |at: usize| {
        [DATE, CLOCK, PERIOD].iter().any(|names| is_one_of(&header[at], names)) || holds_dates(at)
    };
    let is_plain = |&at: &usize| Some(at) != id && !is_time(at) && !is_one_of(&header[at], INDEX);
    let mut others: Vec<usize> = (0..header.len()).filter(is_plain).collect();
    let times: Vec<usize> = (0..header.len()).filter(|&at| is_time(at)).collect();

    let state = match (state, &others[..]) {
        (Some(state), _) | (None, &[state]) => state,
        _ => match wide::columns(table, &others).filter(|_| times.is_empty()) {
            Some(columns) => {
                table.uses(&[], &columns);
                return Ok(Shape::Wide(columns));
            }
            None => {
                let error = table.error("none of these columns is headed `state`");
                return Err(
                    error.remedy("rename it, or point to it with `--set columns.state=HEADER`")
                );
            }
        },
    };
    let is_settled = id.is_some() || table.options().header_for(&["id"]).is_some();
    others.retain(|&at| at != state && !is_settled);
    table.uses(time.as_slice(), &Vec::from_iter([state].into_iter().chain(id)));
    let index = headed(INDEX).first().copied().filter(|&at| at != state && !is_settled);
    Ok(Shape::Long { state, id, time, watch: Watch::new(table, &others, &times, index) })
}
