//! Which files a result is written as.

use std::path::PathBuf;
use std::{fs, io};

use super::checksum;
use crate::config::{Config, Experiment};
use crate::describe::{self, File};
use crate::file_names::{self, CHAIN_TABLES, DRAWS, REPORT, SOLUTION, TOUR, TSPLIB_TOUR};
use crate::html;
use crate::result::Report;

impl Config {
    /// The files that running this may give, beside `result.json` and `report.html`.
    pub fn tables(&self) -> Vec<&'static str> {
        match &self.experiment {
            Experiment::Knapsack(config) if config.target.is_some() => vec![DRAWS],
            Experiment::Sample { .. } => vec![DRAWS],
            Experiment::Tsp(_) => vec![TOUR, TSPLIB_TOUR],
            Experiment::Optimise { .. }
            | Experiment::Knapsack(_)
            | Experiment::Maxcut(_)
            | Experiment::Qubo(_) => {
                vec![SOLUTION]
            }
            Experiment::Chain(_) => CHAIN_TABLES.into(),
            Experiment::Integrate { .. } => Vec::new(),
        }
    }
}

impl Report {
    /// The files that this is written as, beside `result.json` and `report.html`.
    pub fn tables(&self) -> Vec<&'static str> {
        files(self).iter().map(|file| file.name).filter(|&name| name != REPORT).collect()
    }
}

/// Every file but `result.json`. Those that a stored result can't make again are copied.
pub(super) fn files(report: &Report) -> Vec<File<'_>> {
    let copies = report.merged.copies.iter().cloned().chain(stored(report)).map(|(name, path)| {
        File::new(name, move |out| io::copy(&mut fs::File::open(&path)?, out).map(drop))
    });
    let page = File::new(REPORT, |out| out.write_all(html::page(report).as_bytes()));
    let mut files = describe::files(report);
    for file in copies.chain([page]) {
        if files.iter().all(|earlier| earlier.name != file.name) {
            files.push(file);
        }
    }
    files
}

/// The files beside the one that it was opened from, unless they have been changed or replaced.
fn stored(report: &Report) -> impl Iterator<Item = (&'static str, PathBuf)> {
    file_names::all().filter_map(|name| {
        let place = report.files.iter().position(|listed| listed == name)?;
        let path = report.origin.as_ref()?.with_file_name("").join(name);
        let found = path.is_file().then(|| checksum::of_file(&path))?.ok()?;
        report.checksums.get(place).is_none_or(|&own| own == found).then_some((name, path))
    })
}
