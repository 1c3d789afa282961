//! A chain's tables in full, as CSV.

use std::io;
use std::iter::{once, zip};

use super::grids::kind_of;
use super::tables::{Columns, Table};
use super::words::Page;
use crate::describe::csv::Csv;
use crate::describe::show::File;
use crate::result::chain::{Course, Figure, Place};

impl<'a> Page<'a> {
    pub(super) fn files(self) -> Vec<File<'a>> {
        let chain = self.chain;
        let mut files = vec![File::csv("classes.csv", move |csv| self.write_classes(csv))];
        if chain.numbers.stationary.get().is_some() {
            files.push(File::csv("stationary.csv", move |csv| self.write_stationary(csv)));
        }
        for (name, table) in self.tables() {
            files.push(File::csv(name, move |csv| write_table(csv, &table)));
        }
        if chain.intervals.is_some() {
            files.push(File::csv("intervals.csv", move |csv| self.write_intervals(csv)));
        }
        if let Some(counts) = &chain.counts {
            files.push(File::csv("counts.csv", move |csv| {
                csv.row(once(String::new()).chain(self.states().names()))?;
                zip(self.states().names(), counts).try_for_each(|(name, row)| {
                    write_row(csv, &[name], row.iter().map(|count| count.0))
                })
            }));
        }
        if let Some(visits) = &chain.visits {
            files.push(File::csv("visits.csv", move |csv| {
                csv.row(["state", "share"])?;
                zip(self.states().names(), visits)
                    .try_for_each(|(name, share)| write_row(csv, &[name], [share.0]))
            }));
        }
        if let Some(shown) = chain.shown.as_ref().filter(|shown| !shown.courses.is_empty()) {
            files.push(File::csv("distribution_over_time.csv", move |csv| {
                self.write_courses(csv, &shown.courses)
            }));
        }
        files
    }

    fn tables(self) -> impl Iterator<Item = (&'static str, Table<'a>)> {
        let has_chances = self.chain.numbers.at(Place::Probability(Some(0), 0)).is_some();
        let tables = [
            ("matrix.csv", self.matrix()),
            ("absorption.csv", self.absorption(if has_chances { usize::MAX } else { 0 })),
            ("fundamental.csv", self.fundamental()),
            ("distribution.csv", self.distribution()),
            ("cost.csv", self.costs()),
            ("first_passage.csv", self.first_passage()),
        ];
        tables.into_iter().filter_map(|(name, table)| Some((name, table?)))
    }

    fn write_classes(self, csv: &mut Csv) -> io::Result<()> {
        csv.row(["state", "kind", "class", "period"])?;
        for (number, class) in zip(1_u32.., &self.chain.structure.classes) {
            let numbers = [number.into(), class.period.map_or(f64::NAN, |period| period as f64)];
            class
                .states
                .names()
                .try_for_each(|name| write_row(csv, &[name, kind_of(class).into()], numbers))?;
        }
        Ok(())
    }

    /// Classes are numbered as in `classes.csv`.
    fn write_stationary(self, csv: &mut Csv) -> io::Result<()> {
        let ends =
            if self.chain.intervals.is_some() { &["chance low", "chance high"][..] } else { &[] };
        csv.row([&["state", "class", "chance"], ends].concat())?;
        let closed = zip(1_u32.., &self.chain.structure.classes).filter(|(_, class)| class.closed);
        for (among_closed, (number, class)) in closed.enumerate() {
            for (place, name) in class.states.names().enumerate() {
                let figure = self.chain.figure(Place::Stationary(among_closed, place));
                write_row(
                    csv,
                    &[name],
                    once(number.into()).chain(figure.into_iter().flat_map(with_ends)),
                )?;
            }
        }
        Ok(())
    }

    /// The square tables' intervals, for which they have no room themselves.
    fn write_intervals(self, csv: &mut Csv) -> io::Result<()> {
        csv.row(["table", "from", "to", "estimate", "low", "high"])?;
        let squares =
            self.tables().filter(|(_, table)| matches!(table.columns, Columns::Square(_)));
        for (file, table) in squares.filter(|(_, table)| table.has_intervals()) {
            for (row, column) in
                (0..table.width().pow(2)).map(|at| (at / table.width(), at % table.width()))
            {
                let labels = [
                    file.trim_end_matches(".csv").into(),
                    table.rows.name(row),
                    table.heading(column),
                ];
                write_row(csv, &labels, with_ends(table.figure(row, column)))?;
            }
        }
        Ok(())
    }

    fn write_courses(self, csv: &mut Csv, courses: &[Course]) -> io::Result<()> {
        let own =
            courses[0].from.map(|_| "from").into_iter().chain([self.by_clock("step", "time")]);
        csv.row(own.map(str::to_owned).chain(self.states().names()))?;
        for course in courses {
            let from = Vec::from_iter(course.from.map(|state| self.states().name(state)));
            for (time, chances) in &course.points {
                write_row(csv, &from, once(*time).chain(chances.iter().copied()))?;
            }
        }
        Ok(())
    }
}

/// A square table is written as `mh chain` reads one.
fn write_table(csv: &mut Csv, table: &Table) -> io::Result<()> {
    let is_square = matches!(table.columns, Columns::Square(_));
    let forms =
        if table.has_intervals() && !is_square { &["", " low", " high"][..] } else { &[""] };
    let headings = (0..table.width())
        .flat_map(|column| forms.iter().map(move |form| table.heading(column) + form));
    csv.row(once(if is_square { "" } else { "state" }.to_owned()).chain(headings))?;
    for (row, name) in table.rows.names().enumerate() {
        let cells = (0..table.width())
            .flat_map(|column| with_ends(table.figure(row, column)).take(forms.len()));
        write_row(csv, &[name], cells)?;
    }
    Ok(())
}

fn with_ends(figure: Figure) -> impl Iterator<Item = f64> + use<> {
    once(figure.value).chain(figure.interval.into_iter().flatten())
}

fn write_row(
    csv: &mut Csv,
    labels: &[String],
    numbers: impl IntoIterator<Item = f64>,
) -> io::Result<()> {
    labels.iter().try_for_each(|label| csv.text(label))?;
    numbers.into_iter().try_for_each(|number| csv.number(number))?;
    csv.end_row()
}
