//! Stored draws, read back from `draws.csv`.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use mh_core::Draws;

use super::runs::Run;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::file_names::DRAWS;
use crate::result::Sample;

/// Draws are thinned to about this many numbers in all.
const MOST_NUMBERS: usize = 20_000_000;
/// The columns `chain` and `draw`.
const LEADING_COLUMNS: usize = 2;

/// The draws of every run, unless one of them has none.
pub(super) fn of_all(
    runs: &[Run],
    samples: &[&Sample],
    control: &Control,
) -> Result<Option<Vec<Draws>>> {
    let most_rows = MOST_NUMBERS / (samples[0].estimates.len() * runs.len()).max(1);
    let mut all = Vec::new();
    for (run, sample) in runs.iter().zip(samples) {
        if control.is_interrupted() {
            return Err(Error::interrupted());
        }
        let draws = match (&sample.draws, run.file(DRAWS)) {
            // In the chains that `draws.csv` would have, since all are thinned to the shortest.
            (Some(draws), _) => {
                Some(Draws::from_columns(draws.superchains(), draws.clone().into_columns()))
            }
            (None, Some(path)) => Some(read(&path, run, sample).map_err(|cause| {
                let error = Error::input(format!("these draws are damaged: {cause}"));
                error.in_file(&path).remedy("copy the file again, or leave that run out")
            })?),
            (None, None) => None,
        };
        all.push(draws.map(|draws| draws.at_most(most_rows.max(1))));
    }
    Ok(all.into_iter().collect())
}

fn read(path: &Path, run: &Run, sample: &Sample) -> Result<Draws, Box<dyn std::error::Error>> {
    let mut table = csv::Reader::from_path(path)?;
    if table.headers()?.len() != LEADING_COLUMNS + sample.estimates.len() {
        return Err("their columns are not those of the result".into());
    }
    let (mut lengths, mut columns) = (Vec::new(), vec![Vec::new(); sample.estimates.len()]);
    let mut row = csv::StringRecord::new();
    while table.read_record(&mut row)? {
        let draw: usize = row[1].parse()?;
        lengths.extend((draw == 1).then_some(0));
        match lengths.last_mut() {
            Some(length) if *length + 1 == draw => *length = draw,
            _ => {
                return Err(
                    format!("those before draw {draw} of chain {} are gone", &row[0]).into()
                );
            }
        }
        for (cell, values) in row.iter().skip(LEADING_COLUMNS).zip(&mut columns) {
            values.push(if cell.is_empty() { f64::NAN } else { cell.parse()? });
        }
    }
    let is_whole = !lengths.is_empty()
        && lengths.iter().all(|&length| length == lengths[0])
        && is_all(run, sample, lengths.len(), lengths[0])
        && ends_its_line(table.get_mut())?;
    if !is_whole {
        return Err("the file has been cut short".into());
    }
    Ok(Draws::from_columns(lengths.len(), columns))
}

fn is_all(run: &Run, sample: &Sample, chains: usize, per_chain: usize) -> bool {
    match (sample.stored_draws, run.effort) {
        (Some(stored), _) => chains * per_chain == stored,
        // Version 0.1.0 kept no count, but it stored every chain that `run.draws` had room for.
        (None, Some(effort)) if run.report.seeds.is_empty() => {
            let room = run.config["run"]["draws"].as_u64().unwrap_or(u64::MAX);
            chains as u64 == room.min(effort.chains as u64)
        }
        (None, _) => true,
    }
}

fn ends_its_line(file: &mut File) -> std::io::Result<bool> {
    let mut last = [0];
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut last)?;
    Ok(last == *b"\n")
}
