//! The columns that a model names, from a file or from a table in memory.

use std::iter::zip;
use std::path::Path;

use mh_io::{Column, Table, Want};
use mh_stan::Data;

use super::blame::in_stan;
use super::join::join;
use super::sheet::{Needs, Read, Sheet};
use crate::config::Text;
use crate::control::Frame;
use crate::error::Result;
use crate::input::Input;
use crate::job::Job;
use crate::result;

const LARGEST_JSON: usize = 1 << 30;

/// The files that `data` names, and all their columns by name. Only those that are needed get read.
pub(super) fn read(files: &[Text], needs: &Needs, job: &Job) -> Result<(Vec<Sheet>, Vec<Named>)> {
    let (is_alone, mut tables) = (files.len() == 1, Vec::<Read>::new());
    for file in files {
        let mut read = match json(file, job)? {
            Some(arrays) => from_json(&arrays, file, is_alone, needs, job)?,
            None => table(file, is_alone, needs, job)?,
        };
        for earlier in &mut tables {
            join(earlier, &mut read, file)?;
        }
        tables.push(read);
    }
    let (sheets, columns): (Vec<_>, Vec<_>) = tables.into_iter().unzip();
    let all = zip(&sheets, columns).flat_map(|(sheet, used)| named(sheet, used)).collect();
    Ok((sheets, all))
}

type Named = (String, mh_model::Column);

fn named(sheet: &Sheet, used: Vec<Column>) -> impl Iterator<Item = Named> {
    let mut columns = vec![mh_model::Column::unread(); sheet.names.len()];
    for (&(column, _), cells) in zip(&sheet.used, used) {
        columns[column] = match cells {
            Column::Numbers(values) => mh_model::Column::with_gaps(values),
            Column::Labels { levels, codes } => {
                mh_model::Column::coded(levels, codes.into_iter().map(|code| code as usize))
            }
        };
    }
    zip(sheet.names.iter().cloned(), columns)
}

/// What a file holds, if its name says that it is JSON.
pub(crate) fn json(data: &Text, job: &Job) -> Result<Option<Data>> {
    let ending = Path::new(data.as_str()).extension().unwrap_or_default().to_ascii_lowercase();
    if ending == "r" || ending == "rdump" {
        let error = data.error("data in R's dump format aren't supported");
        return Err(error.remedy("write them as JSON, with `cmdstanr::write_stan_json`"));
    }
    if ending != "json" {
        return Ok(None);
    }
    let (name, text) = Input::open(job, data)?.text(LARGEST_JSON)?;
    Data::from_json(&name, &text).map(Some).map_err(|error| in_stan(&error, job))
}

/// From a file, or from memory.
pub(crate) fn table(data: &Text, is_alone: bool, needs: &Needs, job: &Job) -> Result<Read> {
    match job.frame(data) {
        Some(frame) => from_frame(frame, data, is_alone, needs, job),
        None => from_file(data, is_alone, needs, job),
    }
}

fn from_file(data: &Text, is_alone: bool, needs: &Needs, job: &Job) -> Result<Read> {
    // The reader would want every header of `[columns]` in each file.
    let input = Input::open(job, data)?;
    let input = if is_alone { input } else { input.without_renaming() };
    input.read(|source| {
        let table = Table::open(source, &Vec::from_iter(needs.names.iter().copied()))?;
        let (header, given) = (table.header().to_vec(), table.names().to_vec());
        let mut sheet = Sheet { header, names: given.clone(), used: Vec::new(), file: None };
        if !is_alone {
            sheet.rename(job);
        }
        sheet.select(needs, is_alone, job);
        let asked = sheet.used.iter().map(|&(column, want)| (given[column].as_str(), want));
        let (data, record) = table.read(&Vec::from_iter(asked))?;
        sheet.file = Some((record.name.clone(), data.lines));
        Ok(((sheet, data.columns), record))
    })
}

fn from_json(arrays: &Data, data: &Text, is_alone: bool, needs: &Needs, job: &Job) -> Result<Read> {
    let mut sheet = Sheet::renamed(arrays.names().map(str::to_owned).collect(), is_alone, job)?;
    sheet.select(needs, is_alone, job);
    let cells = |&(column, want): &(usize, Want)| {
        let name = &sheet.header[column];
        let values = arrays.vector(name).map_err(|what| {
            let error = data.error(format!("in this file, `{name}` holds {what}"));
            error.remedy("give a number or a list of numbers; a matrix needs a Stan program")
        })?;
        let cells = Column::Numbers(values.to_vec());
        check_gaps(&sheet, column, want, &cells).map(|()| cells)
    };
    let read = sheet.used.iter().map(cells).collect::<Result<_>>()?;
    Ok((sheet, read))
}

fn from_frame(
    frame: &dyn Frame,
    data: &Text,
    is_alone: bool,
    needs: &Needs,
    job: &Job,
) -> Result<Read> {
    let mut sheet = Sheet::renamed(frame.header(), is_alone, job)?;
    sheet.select(needs, is_alone, job);
    let (mut read, mut rows, mut checksum) = (Vec::new(), 0, crc32fast::Hasher::new());
    for &(column, want) in &sheet.used {
        job.check()?;
        let cells = frame.column(column, want == Want::Labels)?;
        check_gaps(&sheet, column, want, &cells)?;
        add_text(&mut checksum, &sheet.header[column]);
        let length = match &cells {
            Column::Numbers(values) => {
                add_words(&mut checksum, values, f64::to_bits);
                values.len()
            }
            Column::Labels { levels, codes } => {
                levels.iter().for_each(|level| add_text(&mut checksum, level));
                add_words(&mut checksum, codes, u64::from);
                codes.len()
            }
        };
        rows = rows.max(length);
        read.push(cells);
    }
    job.note_input(result::Input {
        file: data.to_string(),
        crc32: format!("{:08x}", checksum.finalize()),
        rows: Some(rows),
        columns: sheet.used.iter().map(|&(column, _)| sheet.header[column].clone()).collect(),
        ..result::Input::default()
    });
    Ok((sheet, read))
}

fn check_gaps(sheet: &Sheet, column: usize, want: Want, cells: &Column) -> Result<()> {
    let Some((row, remedy)) = unexpected_gap(cells, want) else { return Ok(()) };
    Err(sheet.error_at(column, row, "this cell is missing").remedy(remedy))
}

/// The first row that is missing where none may be, and what to do about it.
fn unexpected_gap(cells: &Column, want: Want) -> Option<(usize, &'static str)> {
    const FILL: &str = "fill it in, or drop the row";
    const OR_TEST: &str = "fill it in, drop the row, or test for gaps with `is_na(…)`";
    match (cells, want) {
        (Column::Numbers(_), Want::ValuesOrGaps) => None,
        (Column::Numbers(values), _) => {
            let row = values.iter().position(|value| value.is_nan())?;
            Some((row, if want == Want::Values { OR_TEST } else { FILL }))
        }
        (Column::Labels { codes, .. }, _) => {
            Some((codes.iter().position(|&code| code == u32::MAX)?, FILL))
        }
    }
}

fn add_text(checksum: &mut crc32fast::Hasher, text: &str) {
    checksum.update(text.as_bytes());
    checksum.update(b"\n");
}

/// The checksum is fast only on long runs of bytes, so they are gathered first.
fn add_words<T: Copy>(checksum: &mut crc32fast::Hasher, items: &[T], word: impl Fn(T) -> u64) {
    for run in items.chunks(4096) {
        let words: Vec<[u8; 8]> = run.iter().map(|&item| word(item).to_le_bytes()).collect();
        checksum.update(words.as_flattened());
    }
}
