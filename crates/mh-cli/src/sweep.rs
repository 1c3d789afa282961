//! `--sweep`: one run for each value of a key, gathered into one result.

use std::collections::HashMap;
use std::time::Instant;

use serde_json::{Value, json};

use crate::command::solve;
use crate::config::{Config, Setting, Sources};
use crate::error::{Error, Result, Status};
use crate::experiment::Action;
use crate::job::Session;
use crate::measures::{Measure, relayed_warning};
use crate::output::{Axis, Csv, Grid, Json, Outcome, Plot, Report, Series, digits, number};

const MOST_VALUES: usize = 10_000;
const TABULATED_MEASURES: usize = 4;
const PLOTTED_MEASURES: usize = 12;

/// A key, and the values to give it, as typed.
pub(crate) struct Sweep {
    key: String,
    values: Vec<String>,
}

/// One run of a sweep.
struct Point {
    value: String,
    result: Value,
    measures: HashMap<String, Measure>,
}

impl Sweep {
    /// Reads `KEY=a,b,c` or `KEY=1:10`.
    pub(crate) fn parse(sweep: &str) -> Result<Self> {
        let malformed = |cause: &str| {
            Error::input(format!("`--sweep {sweep}` {cause}"))
                .remedy("write KEY=a,b,c, or KEY=1:10 for a run of whole numbers")
        };
        let (key, list) = sweep.split_once('=').ok_or_else(|| malformed("has no values"))?;
        let mut values = Vec::new();
        for item in split_list(list) {
            let ends = item.split_once(':').map(|(first, last)| (first.trim(), last.trim()));
            match ends.map(|(first, last)| (first.parse::<i64>(), last.parse::<i64>())) {
                Some((Ok(first), Ok(last))) if first <= last => {
                    values.extend(
                        (first..=last).take(MOST_VALUES + 1).map(|value| value.to_string()),
                    );
                }
                Some((Ok(_), Ok(_))) => return Err(malformed("counts backwards")),
                _ if item.is_empty() => return Err(malformed("has an empty value")),
                _ => values.push(item.to_owned()),
            }
            if values.len() > MOST_VALUES {
                return Err(Error::input(format!(
                    "this sweep is past the limit of {MOST_VALUES} runs"
                )));
            }
        }
        Ok(Self { key: key.trim().to_owned(), values })
    }

    /// Runs every value. If `shares_time`, the time budget is for all of them together.
    pub(crate) fn run(
        &self,
        session: &Session,
        sources: &Sources,
        action: Action,
        shares_time: bool,
        started: Instant,
    ) -> Result<Report> {
        let sources_for = |value: &str| sources.clone().with([Setting::typed(&self.key, value)]);
        let parse = |value: &String| {
            let sources = sources_for(value);
            Config::parse(&sources).map_err(|error| error.quoting(&sources))
        };
        // A mistake in the last value should not wait for all the other runs.
        self.values[1..].iter().try_for_each(|value| parse(value).map(drop))?;
        let first = parse(&self.values[0])?;
        let budget = first.common.run.time.filter(|_| shares_time && self.key != "run.time");

        let mut points = Vec::new();
        for (done, value) in self.values.iter().enumerate() {
            let share = budget.map(|budget| {
                let left = budget.0.saturating_sub(started.elapsed()).as_secs_f64();
                Setting::new("run.time", (left / (self.values.len() - done) as f64).max(1e-6))
            });
            let result =
                match solve(session, &sources_for(value).with(share), action, Instant::now()) {
                    Ok(report) => serde_json::to_value(&report).map_err(Error::failure)?,
                    Err(error) if error.status() == Status::Untrusted => unanswered(&error),
                    Err(error) if error.status() == Status::Interrupted && done > 0 => break,
                    Err(error) => return Err(error.during(format!("with {} = {value}", self.key))),
                };
            points.push((value.clone(), result));
            if session.is_interrupted() {
                break;
            }
        }
        Ok(Report {
            kind: "sweep".into(),
            title: first.common.title.as_ref().map(ToString::to_string),
            config: first.to_json(),
            inputs: points[0].1["inputs"].clone(),
            outcome: self.describe(points),
        })
    }

    fn describe(&self, results: Vec<(String, Value)>) -> Outcome {
        let mut names: Vec<String> = Vec::new();
        let mut points: Vec<Point> = Vec::new();
        for (value, result) in results {
            let all = Measure::all_of(&result);
            let is_new =
                |name: &String| points.iter().all(|point| !point.measures.contains_key(name));
            names.extend(all.iter().map(|measure| measure.name.clone()).filter(is_new));
            let measures = all.into_iter().map(|measure| (measure.name.clone(), measure)).collect();
            points.push(Point { value, result, measures });
        }
        let mut outcome = Outcome::default();
        outcome.headline(format!("{} over {}", digits::counted(points.len(), "run"), self.key));
        outcome.seconds(points.iter().filter_map(|point| point.result["seconds"].as_f64()).sum());
        outcome.field("key", &self.key);
        outcome.field("values", points.iter().map(|point| typed(&point.value)).collect::<Json>());
        outcome.field("runs", points.iter().map(|point| point.result.clone()).collect::<Json>());
        for Point { value, result, .. } in &points {
            outcome.warnings(relayed_warning(result, &format!("With {} = {value}", self.key)));
        }
        outcome.grid(self.table(&points, &names[..names.len().min(TABULATED_MEASURES)]));
        for name in names.iter().take(PLOTTED_MEASURES) {
            outcome.plot(self.plot(&points, name));
        }
        let key = self.key.clone();
        outcome.csv("sweep.csv", move |csv| write_csv(csv, &key, &names, &points));
        outcome
    }

    fn table(&self, points: &[Point], names: &[String]) -> Grid {
        let least_ess = |point: &Point| {
            point.measures.values().map(|measure| measure.ess).fold(f64::NAN, f64::min)
        };
        let acceptance = |point: &Point| number(&point.result["acceptance"]);
        let has_ess = points.iter().any(|point| !least_ess(point).is_nan());
        let has_acceptance = points.iter().any(|point| !acceptance(point).is_nan());
        let mut header = vec![self.key.as_str()];
        header.extend(names.iter().map(String::as_str));
        header.extend(
            [has_ess.then_some("least ess"), has_acceptance.then_some("accepted")]
                .into_iter()
                .flatten(),
        );
        header.extend(["time", "trusted"]);
        let row = |point: &Point| {
            let mut cells = vec![point.value.clone()];
            cells.extend(
                names
                    .iter()
                    .map(|name| point.measures.get(name).map_or("–".into(), Measure::shown)),
            );
            cells.extend(has_ess.then(|| digits::count(least_ess(point) as u64)));
            cells.extend(
                has_acceptance
                    .then(|| format!("{}%", digits::significant(100.0 * acceptance(point), 3))),
            );
            cells.push(digits::duration(number(&point.result["seconds"])));
            cells.push(if point.result["trusted"] == true { "yes" } else { "NO" }.into());
            cells
        };
        Grid::new("", header, points.iter().map(row))
    }

    fn plot(&self, points: &[Point], name: &str) -> Plot {
        let measured =
            points.iter().filter_map(|point| Some((&point.value, point.measures.get(name)?)));
        let numeric =
            measured.clone().map(|(value, measure)| Some((value.parse::<f64>().ok()?, measure)));
        let Some(mut numeric) = numeric.collect::<Option<Vec<_>>>() else {
            return Plot::bars(name, measured.map(|(value, measure)| (value, measure.value)));
        };
        numeric.sort_by(|a, b| a.0.total_cmp(&b.0));
        let line: Vec<_> = numeric.iter().map(|(x, measure)| [*x, measure.value]).collect();
        let band: Vec<_> = (numeric.iter())
            .map(|(x, Measure { value, se, .. })| [*x, value - 2.0 * se, value + 2.0 * se])
            .collect();
        let (least, middle, greatest) =
            (line[0][0], line[(line.len() - 1) / 2][0], line[line.len() - 1][0]);
        let is_geometric = least > 0.0 && greatest > 30.0 * least && greatest > 4.0 * middle;
        let x = if is_geometric { Axis::log(&self.key) } else { Axis::linear(&self.key) };
        Plot::lines(name, x, Axis::linear(""), vec![Series::line("", &line).with_band(&band)])
    }
}

fn write_csv(csv: &mut Csv, key: &str, names: &[String], points: &[Point]) -> std::io::Result<()> {
    const EFFORT: [&str; 3] = ["seconds", "total_steps", "acceptance"];
    type Part = (&'static str, fn(&Measure) -> f64);
    const PARTS: [Part; 3] = [
        ("", |measure| measure.value),
        ("_se", |measure| measure.se),
        ("_ess", |measure| measure.ess),
    ];
    let read =
        |point: &Point, name: &str, part: Part| point.measures.get(name).map_or(f64::NAN, part.1);
    let columns: Vec<(&String, Part)> =
        (names.iter().flat_map(|name| PARTS.map(|part| (name, part))))
            .filter(|&(name, part)| points.iter().any(|point| !read(point, name, part).is_nan()))
            .collect();
    csv.text(key)?;
    for (name, (suffix, _)) in &columns {
        csv.text(&format!("{name}{suffix}"))?;
    }
    csv.row(EFFORT.into_iter().chain(["trusted"]))?;
    for point in points {
        csv.text(&point.value)?;
        columns.iter().try_for_each(|&(name, part)| csv.number(read(point, name, part)))?;
        EFFORT.iter().try_for_each(|key| csv.number(number(&point.result[key])))?;
        csv.row([point.result["trusted"].to_string()])?;
    }
    Ok(())
}

/// The result of a run that ended with no answer.
fn unanswered(error: &Error) -> Value {
    json!({ "trusted": false, "warnings": [{ "code": "no-answer", "message": error.cause() }] })
}

fn typed(value: &str) -> Value {
    serde_json::from_str(value).unwrap_or_else(|_| value.into())
}

/// Splits at the commas that are outside brackets and quotes.
fn split_list(list: &str) -> impl Iterator<Item = &str> {
    let (mut depth, mut in_quotes) = (0, false);
    let is_boundary = move |next: char| {
        match next {
            '"' => in_quotes = !in_quotes,
            '(' | '[' | '{' if !in_quotes => depth += 1,
            ')' | ']' | '}' if !in_quotes => depth -= 1,
            _ => {}
        }
        next == ',' && depth == 0 && !in_quotes
    };
    list.split(is_boundary).map(str::trim)
}
