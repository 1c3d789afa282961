//! Observed states: one a line, a column of a table, or one sequence a line.

use foldhash::{HashMap, HashMapExt};

use super::Register;
use super::cells::Cells;
use super::written::{Weights, Written, check_count};
use crate::error::Result;
use crate::input::Input;
use crate::input::table::{Row, Table};
use crate::job::Job;
use crate::output::digits::counted;

const STATE: &[&str] = &["state", "states", "status", "sequence"];
const ID: &[&str] = &["id", "subject", "patient", "user", "session"];
const TIME: &[&str] =
    &["", "time", "t", "step", "date", "day", "week", "month", "year", "timestamp", "index"];
/// A header may have this many lines of titles above it.
const MOST_TITLES: usize = 10;

/// Where the states are.
#[derive(Clone, Copy)]
enum Shape {
    OneALine,
    SequenceALine,
    Column { state: usize, id: Option<usize> },
}

pub(super) fn read(input: Input) -> Result<Written<'static>> {
    let job = input.job();
    let mut table = Table::read_ragged(input)?;
    let (skipped, shape) = find_shape(job, &table)?;
    for _ in 0..skipped {
        table.next_row()?;
    }
    let path = table.path().to_owned();
    let mut steps = Steps::default();
    let mut last_by_id = HashMap::<String, Option<u32>>::new();
    let mut last = None;
    while let Some(row) = table.next_row()? {
        if row.follows_gap() {
            last = None;
        }
        let observed = match shape {
            Shape::OneALine if row.len() == 1 => steps.observe(&mut last, row.text(0)),
            Shape::OneALine => steps.observe(&mut last, &row.texts().collect::<Vec<_>>().join(" ")),
            Shape::SequenceALine => {
                last = None;
                row.texts().try_for_each(|name| steps.observe(&mut last, name))
            }
            Shape::Column { state, id: None } => steps.observe(&mut last, row.text(state)),
            Shape::Column { id: Some(id), .. } if row.text(id).is_empty() => {
                return Err(row.error(id, "this id is empty").remedy("give every row an id"));
            }
            Shape::Column { state, id: Some(id) } => steps
                .observe(last_by_id.entry(row.text(id).to_owned()).or_default(), row.text(state)),
        };
        observed.map_err(|error| error.on_line(&path, row.line()))?;
    }
    if steps.tallies.is_empty() {
        let error = table.error("no state here is followed by another");
        return Err(error.remedy("put blank lines only between sequences"));
    }
    if steps.missing > 0 {
        let missing = counted(steps.missing, "missing observation");
        job.warn("missing-states", format!("no step was counted into or out of {missing}"));
    }
    let mut cells = Cells::default();
    steps.tallies.into_iter().for_each(|(ends, tally)| cells.push(ends, tally));
    Ok(Written::registered(steps.register, cells, Weights::Tallies, &path))
}

#[derive(Default)]
struct Steps {
    register: Register,
    tallies: HashMap<(u32, u32), f64>,
    missing: usize,
}

impl Steps {
    /// Counts the step from `last`, if the sequence has begun, to the state called `name`.
    fn observe(&mut self, last: &mut Option<u32>, name: &str) -> Result<()> {
        // Signs such as `-` and `?` are often real states.
        if ["", "NA", "N/A", "#N/A", "NaN", "nan"].contains(&name) {
            self.missing += 1;
            *last = None;
            return Ok(());
        }
        let state = self.register.number(name)?;
        if let Some(last) = last.replace(state) {
            *self.tallies.entry((last, state)).or_default() += 1.0;
        }
        check_count(self.tallies.len())
    }
}

/// How many rows stand above the observations, and how those are laid out.
fn find_shape(job: &Job, table: &Table) -> Result<(usize, Shape)> {
    let rows: Vec<&Row> = table.preview().collect();
    // The words of a header, unlike states, are never seen again.
    let is_unique = |at: usize| {
        let mut later = rows[at + 1..].iter().flat_map(|row| row.texts());
        !later.any(|cell| !cell.is_empty() && rows[at].texts().any(|name| name == cell))
    };
    let is_header = |&at: &usize| {
        [STATE, ID].iter().any(|names| column(job, rows[at], names).is_some()) && is_unique(at)
    };
    let all_words =
        rows[0].texts().enumerate().all(|(at, cell)| cell.is_empty() || rows[0].is_text(at));
    let looks_like_header = rows.len() > 2 && all_words && is_unique(0);
    let mostly_single = 2 * rows.iter().filter(|row| row.len() == 1).count() > rows.len();

    let at = match (0..rows.len().min(MOST_TITLES)).find(is_header) {
        Some(at) => at,
        None if mostly_single => {
            let above_numbers = looks_like_header && rows[1..].iter().all(|row| !row.is_text(0));
            if looks_like_header && !above_numbers {
                let first = rows[0].texts().collect::<Vec<_>>().join(" ");
                let message = format!("the first line, `{first}`, was taken for a state");
                job.warn("first-line", message + "; a header must be `state`");
            }
            return Ok((usize::from(above_numbers), Shape::OneALine));
        }
        None if looks_like_header && rows.iter().all(|row| row.len() <= rows[0].len()) => 0,
        None if rows.len() > 3 && rows.iter().all(|row| row.len() == rows[0].len().min(3)) => {
            let cause = "this could be a table with no header, or one short sequence a line";
            let remedy =
                "head the column of states `state`, and any that tells sequences apart `id`";
            return Err(table.error(cause).remedy(remedy));
        }
        None => return Ok((0, Shape::SequenceALine)),
    };
    Ok((at + 1, shape_below(job, rows[at])?))
}

fn shape_below(job: &Job, header: &Row) -> Result<Shape> {
    let id = column(job, header, ID);
    if header.len() == 1 && id.is_none() {
        return Ok(Shape::OneALine);
    }
    let is_time = |at: usize| TIME.iter().any(|name| name.eq_ignore_ascii_case(header.text(at)));
    let others: Vec<_> = (0..header.len()).filter(|&at| Some(at) != id && !is_time(at)).collect();
    match (column(job, header, STATE), &others[..]) {
        (Some(state), _) | (None, &[state]) => Ok(Shape::Column { state, id }),
        _ => Err(header
            .row_error("none of these columns is headed `state`")
            .remedy("rename it, or point to it with `--set columns.state=HEADER`")),
    }
}

/// Where `header` has the first of `names`, or what the config calls that.
fn column(job: &Job, header: &Row, names: &[&str]) -> Option<usize> {
    let find = |name: &str| header.texts().position(|cell| cell.eq_ignore_ascii_case(name));
    match job.columns().get(names[0]) {
        Some(written) => find(written.as_str()),
        None => names.iter().copied().find_map(find),
    }
}
