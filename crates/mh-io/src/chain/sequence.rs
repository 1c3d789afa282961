//! Counts the steps in observed sequences of states.

use foldhash::HashMap;

use super::entries::{Entries, check_count};
use super::instance::{Chain, Weights, state};
use super::paths;
use super::shape::{self, Shape};
use super::subjects::iso_date;
use crate::error::{Result, counted};
use crate::labels::Register;
use crate::record::Record;
use crate::table::{Hash, Row, Rows};

/// Signs such as `-` and `?` are not among these, being often real states.
const MISSING: &[&str] = &["", "NA", "N/A", "#N/A", "NaN", "nan", "<NA>"];

pub(super) fn read(table: Rows) -> Result<(Chain, Record)> {
    let mut table = table.ragged(Hash::BeforePhrase)?;
    let mut shape = shape::find(&mut table)?;
    let width = table.header().map(<[String]>::len);
    let mut steps = Steps::default();
    let (mut subjects, mut trails) = (Register::default(), vec![Trail::default()]);
    while let Some(row) = table.next_row()? {
        let mut trail = &mut trails[0];
        if row.follows_gap() || !matches!(shape, Shape::OneALine | Shape::Long { .. }) {
            *trail = Trail::default();
        }
        if matches!(shape, Shape::Long { .. } | Shape::Wide(_)) && Some(row.len()) > width {
            let error = row.row_error("this row has more cells than the header");
            return Err(error.remedy("put quotes round text that holds the separator"));
        }
        match shape {
            Shape::OneALine if row.len() > 1 => steps.observe(trail, &paths::joined(row), row)?,
            Shape::OneALine => steps.observe(trail, row.label(0)?, row)?,
            Shape::Lines { first, step } => {
                let mut columns = (first..row.len()).step_by(step);
                columns.try_for_each(|at| steps.observe(trail, row.label(at)?, row))?;
            }
            Shape::Wide(ref columns) => {
                columns.iter().try_for_each(|&at| steps.observe(trail, row.label(at)?, row))?;
            }
            Shape::Arrows(column) => {
                let line = column.map_or_else(|| paths::joined(row), |at| row.text(at).to_owned());
                paths::states(&line).try_for_each(|name| steps.observe(trail, name, row))?;
            }
            Shape::Long { state, id, time, ref mut watch } => {
                if let Some(id) = id {
                    if row.label(id)?.is_empty() {
                        return Err(row
                            .error(id, "this id is empty")
                            .remedy("give every row an id"));
                    }
                    let subject = 1 + subjects.number(row.text(id)) as usize;
                    trails.resize_with(trails.len().max(subject + 1), Trail::default);
                    trail = &mut trails[subject];
                }
                watch.see(row);
                time.map_or(Ok(()), |time| steps.check_order(trail, row, time))?;
                steps.observe(trail, row.label(state)?, row)?;
            }
        }
    }
    if let Shape::Long { watch, .. } = &shape {
        watch.verdict(&table)?;
    }
    // Only by being seen again do bare states differ from prose, or from a header with no rows.
    let are_bare = matches!(shape, Shape::OneALine | Shape::Lines { step: 1, .. });
    if steps.tallies.is_empty() || are_bare && steps.seen == steps.register.len() {
        let error = table.error("no state here is seen again, or none is followed by another");
        return Err(error.remedy(match shape {
            Shape::Long { id: Some(_), .. } => {
                "if the ids only number the rows, add `--set columns.id=''`"
            }
            Shape::Lines { .. } => "if this is a header, add the rows under it",
            _ => "put blanks between states, and empty lines only between sequences",
        }));
    }
    let mut record = table.finish();
    if matches!(shape, Shape::Lines { first: 1, .. }) {
        let message = "the first cell of each line was taken for the name of its sequence; \
                       if it is a state, add `--set columns.id=''`";
        record.note("row-names", message);
    }
    if steps.missing > 0 {
        let missing = counted(steps.missing, "missing observation");
        record.note("missing-states", format!("no step was counted into or out of {missing}"));
    }
    let mut entries = Entries::default();
    steps.tallies.into_iter().for_each(|(ends, tally)| entries.push(ends, tally));
    if steps.is_newest_first == Some(true) {
        std::mem::swap(&mut entries.from, &mut entries.to);
    }
    Ok((Chain::registered(steps.register, entries, Weights::Steps), record))
}

/// The latest state and time of one sequence.
#[derive(Default)]
struct Trail {
    state: Option<u32>,
    time: Option<f64>,
}

#[derive(Default)]
struct Steps {
    register: Register,
    tallies: HashMap<(u32, u32), f64>,
    seen: usize,
    missing: usize,
    is_newest_first: Option<bool>,
}

impl Steps {
    /// Counts the step to the state called `name`, if the sequence has begun.
    fn observe(&mut self, trail: &mut Trail, name: &str, row: &Row) -> Result<()> {
        if MISSING.contains(&name) {
            (self.missing, trail.state) = (self.missing + 1, None);
            return Ok(());
        }
        let state =
            state(&mut self.register, name).map_err(|error| row.row_error(error.cause()))?;
        self.seen += 1;
        if let Some(last) = trail.state.replace(state) {
            *self.tallies.entry((last, state)).or_default() += 1.0;
        }
        check_count(self.tallies.len()).map_err(|error| row.row_error(error.cause()))
    }

    /// Time may run either way, but the same way throughout.
    fn check_order(&mut self, trail: &mut Trail, row: &Row, column: usize) -> Result<()> {
        // `1/2` is a day and a month, in one order or the other.
        let text = Some(row.text(column)).filter(|text| !text.contains('/'));
        let time = text.and_then(|text| iso_date(text).or_else(|| row.try_number(column)));
        let Some(time) = time else { return Ok(()) };
        match trail.time.replace(time).filter(|&last| last != time).map(|last| time < last) {
            Some(falls) if *self.is_newest_first.get_or_insert(falls) != falls => {
                let remedy = "sort the rows by time, and tell sequences apart with an `id` \
                 column or `--set columns.id=HEADER`; if they are in order, delete this column";
                Err(row.error(column, "this time is out of order").remedy(remedy))
            }
            _ => Ok(()),
        }
    }
}
