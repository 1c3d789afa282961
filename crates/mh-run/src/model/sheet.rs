//! Which columns of a table the formulas name, and where its cells stood.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use mh_formula::{Cell, Formula, is_name};
use mh_io::{Column, Lines, Want};

use crate::config::Text;
use crate::config::model::Config;
use crate::error::{Error, Result};
use crate::job::Job;

/// What a model asks of a table.
pub(crate) struct Needs<'a> {
    /// Absent for a Stan program.
    config: Option<&'a Config>,
    formulas: &'a [Formula],
    /// The names that only a column or a built-in constant could explain.
    pub(super) names: HashSet<&'a str>,
    with_gaps: HashSet<&'a str>,
}

/// What is needed to point at a cell after the table has been read.
pub(crate) struct Sheet {
    pub(super) header: Vec<String>,
    /// What formulas call each column.
    pub(crate) names: Vec<String>,
    /// The columns that are used, in order, and how each is to be read.
    pub(crate) used: Vec<(usize, Want)>,
    /// The file and the line of each row, unless the table was in memory.
    pub(super) file: Option<(PathBuf, Lines)>,
}

/// A table, and the columns that it says are used.
pub(super) type Read = (Sheet, Vec<Column>);

impl<'a> Needs<'a> {
    pub(super) fn of(formulas: &'a [Formula], config: &'a Config) -> Self {
        let ends = formulas.iter().flat_map(Formula::runs).flat_map(<[&str; 2]>::from);
        let mut names: HashSet<&str> =
            formulas.iter().flat_map(Formula::names).chain(ends).collect();
        let variables = config.variables.iter().map(|(name, _)| name);
        for declared in variables.chain(config.define.iter().map(|(name, _)| name)) {
            names.remove(declared.as_str());
        }
        let with_gaps = formulas.iter().flat_map(Formula::names_with_gaps).collect();
        Self { config: Some(config), formulas, names, with_gaps }
    }

    /// The columns of just these names.
    pub(crate) fn named(names: impl Iterator<Item = &'a str>) -> Self {
        Self { config: None, formulas: &[], names: names.collect(), with_gaps: HashSet::new() }
    }

    fn want(&self, name: &str) -> Want {
        let mut variables = self.config.iter().flat_map(|config| config.variables.iter());
        match variables.any(|(_, keys)| keys.is_sized_by(name)) {
            true => Want::Labels,
            false if self.with_gaps.contains(name) => Want::ValuesOrGaps,
            false => Want::Values,
        }
    }
}

impl Sheet {
    /// With the names that `[columns]` gives. A file that `is_alone` must have each of its headers.
    pub(super) fn renamed(header: Vec<String>, is_alone: bool, job: &Job) -> Result<Self> {
        let is_missing = |(_, written): &&(Text, Text)| !header.contains(&written.to_string());
        if let Some((_, written)) = job.columns().iter().find(is_missing).filter(|_| is_alone) {
            let error = written.error(format!("the data have no column headed `{written}`"));
            return Err(error.suggest(written.as_str(), header.iter().map(String::as_str)));
        }
        let mut sheet = Self { names: header.clone(), header, used: Vec::new(), file: None };
        sheet.rename(job);
        Ok(sheet)
    }

    pub(super) fn rename(&mut self, job: &Job) {
        for (name, written) in job.columns().iter() {
            if let Some(column) = self.header.iter().position(|it| it == written.as_str()) {
                self.names[column] = name.to_string();
            }
        }
    }

    /// Notes the columns that are needed. Among several files, a name must match exactly.
    pub(super) fn select(&mut self, needs: &Needs, is_alone: bool, job: &Job) {
        if is_alone && needs.config.is_some() {
            self.adopt_letter_case(&needs.names, job);
        }
        let mut is_used: Vec<bool> =
            self.names.iter().map(|name| needs.names.contains(name.as_str())).collect();
        for (first, last) in needs.formulas.iter().flat_map(Formula::runs) {
            if let (Some(first), Some(last)) = (self.column(first), self.column(last)) {
                (first..=last).for_each(|column| is_used[column] = true);
            }
        }
        let used = (0..is_used.len()).filter(|&column| is_used[column]);
        self.used = used.map(|column| (column, needs.want(&self.names[column]))).collect();
    }

    /// Lets a name stand for the one column whose header differs from it only in letter case.
    ///
    /// A lone capital is left alone, since `N` is more often a count than the column `n`.
    fn adopt_letter_case(&mut self, wanted: &HashSet<&str>, job: &Job) {
        let mut alike: HashMap<String, Vec<usize>> = HashMap::new();
        for (column, name) in self.names.iter().enumerate() {
            alike.entry(name.to_lowercase()).or_default().push(column);
        }
        let is_lone_capital = |name: &str| name.chars().count() == 1 && name != name.to_lowercase();
        let may_adopt = |name: &&str| !is_lone_capital(name) && !["pi", "e", "inf"].contains(name);
        for name in wanted.iter().copied().filter(may_adopt).collect::<BTreeSet<_>>() {
            if let Some(&[column]) = alike.get(&name.to_lowercase()).map(Vec::as_slice)
                && !wanted.contains(self.names[column].as_str())
            {
                let header = std::mem::replace(&mut self.names[column], name.to_owned());
                job.warn("column-case", format!("`{name}` is taken to mean the column `{header}`"));
            }
        }
    }

    fn column(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|known| known == name)
    }

    /// An error at a cell, if that is one of its own.
    pub(super) fn error(&self, cell: &Cell, cause: &str) -> Option<Error> {
        Some(self.error_at(self.column(&cell.column)?, cell.row, cause))
    }

    pub(super) fn error_at(&self, column: usize, row: usize, cause: &str) -> Error {
        let (error, header) = (Error::input(cause), &self.header[column]);
        match &self.file {
            Some((path, lines)) => {
                error.in_cell(path, lines.of(row), format!("{} (`{header}`)", column + 1))
            }
            None => error.during(format!("in row {} of the column `{header}`", row + 1)),
        }
    }

    /// How to reach a column that `unknown` seems to mean, if its header is no use as a name.
    pub(super) fn advice_on(&self, unknown: &str) -> Option<String> {
        let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let wanted = Some(letters(unknown)).filter(|wanted| wanted.len() > 1)?;
        let header =
            self.names.iter().find(|name| !is_name(name) && letters(name).starts_with(&wanted))?;
        Some(format!(
            "to use the column `{header}`, put `{unknown} = {header:?}` under `[columns]`"
        ))
    }
}
