//! A sweep: its runs side by side, leading with the numbers that the key changes.

use std::collections::{HashMap, HashSet};
use std::io;

use super::csv::Csv;
use super::description::Description;
use super::grid::Grid;
use super::plot::{Axis, Plot, Series};
use super::show::{File, Show};
use crate::digits;
use crate::file_names::SWEEP_CSV;
use crate::result::{Measure, Report, Sweep};

const TABULATED_MEASURES: usize = 4;
const PLOTTED_MEASURES: usize = 12;
const NONE: &str = "–";

impl Show for Sweep {
    fn describe(&self, _: &Report) -> Description {
        let (points, runs) = (points(self), digits::counted(self.runs.len(), "run"));
        let mut description = Description::new(format!("{runs} over {}", self.key));
        description.grid(table(&self.key, &points, &leading(&points, TABULATED_MEASURES)));
        description
    }

    fn plots(&self, _: &Report) -> Vec<Plot> {
        let points = points(self);
        let names = leading(&points, PLOTTED_MEASURES);
        names.iter().map(|name| plot(&self.key, &points, name)).collect()
    }

    fn files<'a>(&'a self, _: &Report) -> Vec<File<'a>> {
        vec![File::csv(SWEEP_CSV, |csv| write_csv(csv, &self.key, &points(self)))]
    }
}

/// One run. A number that it lacks is NaN.
struct Point {
    value: String,
    measures: Vec<Measure>,
    seconds: f64,
    total_steps: f64,
    acceptance: f64,
    is_trusted: bool,
}

fn points(sweep: &Sweep) -> Vec<Point> {
    let points = sweep.runs.iter().zip(&sweep.values).enumerate().map(|(index, (run, value))| {
        let (report, typed) = (run.report(), sweep.typed.get(index).map(String::as_str));
        let effort = report.and_then(|report| report.effort);
        Point {
            value: typed.or(value.as_str()).map_or_else(|| value.to_string(), str::to_owned),
            measures: report.map_or(Vec::new(), |report| report.answer.measures()),
            seconds: report.map_or(f64::NAN, |report| report.seconds),
            total_steps: effort.map_or(f64::NAN, |effort| effort.total_steps as f64),
            acceptance: effort.map_or(f64::NAN, |effort| effort.acceptance),
            is_trusted: report.is_some_and(Report::trusted),
        }
    });
    points.collect()
}

/// The name of every measure that any run has.
fn names(points: &[Point]) -> Vec<&str> {
    let mut seen = HashSet::new();
    let measures = points.iter().flat_map(|point| &point.measures);
    measures.map(|measure| measure.name.as_str()).filter(|&name| seen.insert(name)).collect()
}

/// The first few measures, beginning with those that differ from run to run.
fn leading(points: &[Point], most: usize) -> Vec<&str> {
    let (mut first, mut varying) = (HashMap::new(), HashSet::new());
    for Measure { name, value, .. } in points.iter().flat_map(|point| &point.measures) {
        if *first.entry(name).or_insert(value) != value {
            varying.insert(name.as_str());
        }
    }
    let mut names = names(points);
    names.sort_by_key(|name| !varying.contains(name));
    names.truncate(most);
    names
}

fn table(key: &str, points: &[Point], names: &[&str]) -> Grid {
    let row = |point: &Point| {
        let least_ess = point.measures.iter().map(|measure| measure.ess).fold(f64::NAN, f64::min);
        let shown = |number: f64, text: String| if number.is_nan() { NONE.into() } else { text };
        let &Point { acceptance, seconds, .. } = point;
        let mut cells = vec![point.value.clone()];
        cells.extend(
            names.iter().map(|name| point.get(name).map_or(NONE.into(), Measure::to_string)),
        );
        cells.push(shown(least_ess, digits::count(least_ess as u64)));
        cells.push(shown(acceptance, format!("{:.1}%", 100.0 * acceptance)));
        cells.push(shown(seconds, digits::duration(seconds)));
        cells.push(if point.is_trusted { "yes" } else { "NO" }.into());
        cells
    };
    let mut header = vec![key];
    header.extend(names);
    header.extend(["least ess", "accepted", "time", "trusted"]);
    let mut rows: Vec<Vec<String>> = points.iter().map(row).collect();
    for column in (1..header.len()).rev() {
        if rows.iter().all(|row| row[column] == NONE) {
            header.remove(column);
            rows.iter_mut().for_each(|row| _ = row.remove(column));
        }
    }
    Grid::new("", header, rows)
}

fn plot(key: &str, points: &[Point], name: &str) -> Plot {
    let measured = points.iter().filter_map(|point| Some((&point.value, point.get(name)?)));
    let mut band = Vec::new();
    for (value, Measure { value: y, se, .. }) in measured.clone() {
        let Ok(x) = value.parse::<f64>() else {
            return Plot::bars(name, measured.map(|(value, measure)| (value, measure.value)));
        };
        band.push(([x, *y], [x, y - 2.0 * se, y + 2.0 * se]));
    }
    band.sort_unstable_by(|(a, _), (b, _)| a[0].total_cmp(&b[0]));
    let (line, band): (Vec<_>, Vec<_>) = band.into_iter().unzip();
    let [least, middle, greatest] =
        [0, (line.len() - 1) / 2, line.len() - 1].map(|index| line[index][0]);
    // Values such as 1, 10, 100 would crowd into one end of a linear axis.
    let is_geometric = least > 0.0 && greatest > 30.0 * least && greatest > 4.0 * middle;
    let x = if is_geometric { Axis::log(key) } else { Axis::linear(key) };
    Plot::lines(name, x, Axis::linear(""), vec![Series::line("", &line).with_band(&band)])
}

impl Point {
    fn get(&self, name: &str) -> Option<&Measure> {
        self.measures.iter().find(|measure| measure.name == name)
    }
}

/// A row for each run. A measure has columns for its `se` and `ess` if any run gives them.
fn write_csv(csv: &mut Csv, key: &str, points: &[Point]) -> io::Result<()> {
    const SUFFIXES: [&str; 3] = ["", "_se", "_ess"];
    let names = names(points);
    let places: HashMap<&str, usize> = names.iter().copied().zip(0..).collect();
    let mut rows = vec![vec![[f64::NAN; 3]; names.len()]; points.len()];
    for (row, point) in rows.iter_mut().zip(points) {
        for Measure { name, value, se, ess } in &point.measures {
            row[places[name.as_str()]] = [*value, *se, *ess];
        }
    }
    let is_used = |&column: &usize| rows.iter().any(|row| !row.as_flattened()[column].is_nan());
    let columns: Vec<usize> = (0..3 * names.len()).filter(is_used).collect();

    csv.text(key)?;
    for column in &columns {
        csv.text(&format!("{}{}", names[column / 3], SUFFIXES[column % 3]))?;
    }
    csv.row(["seconds", "total_steps", "acceptance", "trusted"])?;
    for (row, point) in rows.iter().zip(points) {
        csv.text(&point.value)?;
        columns.iter().try_for_each(|&column| csv.number(row.as_flattened()[column]))?;
        let effort = [point.seconds, point.total_steps, point.acceptance];
        effort.into_iter().try_for_each(|number| csv.number(number))?;
        csv.row([point.is_trusted.to_string()])?;
    }
    Ok(())
}
