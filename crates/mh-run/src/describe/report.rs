//! A whole result: its answer, the runs that it was merged from, and the work that was done.

use mh_core::Stopped;

use super::description::Description;
use super::grid::Grid;
use super::plot::Plot;
use super::show::{File, Show};
use crate::digits;
use crate::result::{Answer, Effort, Input, LeftOut, Part, Report};

pub(crate) fn describe(report: &Report) -> Description {
    let mut description = shown(report).describe(report);
    for read in report.inputs.iter().filter_map(what_was_read) {
        description.fact("read", read);
    }
    let runs = &report.merged.runs;
    if let Some(best) = &report.merged.best {
        description.fact("best run", format!("{best}, of {}", digits::count(runs.len())));
    }
    if !runs.is_empty() {
        description.grid(merged_runs(runs));
    }
    description
}

pub(crate) fn plots(report: &Report) -> Vec<Plot> {
    shown(report).plots(report)
}

/// The files that go beside `result.json` and `report.html`.
pub(crate) fn files(report: &Report) -> Vec<File<'_>> {
    shown(report).files(report)
}

fn shown(report: &Report) -> &dyn Show {
    match &report.answer {
        Answer::Sample(sample) => sample,
        Answer::Integral(integral) => integral,
        Answer::Optimum(best) => best,
        Answer::Tour(tour) => tour,
        Answer::Knapsack(knapsack) => knapsack,
        Answer::Cut(best) | Answer::Qubo(best) => best,
        Answer::Chain(chain) => chain,
        Answer::Audit(audit) => audit,
        Answer::Sweep(sweep) => sweep,
    }
}

/// As in `25 rows of kit.csv (name, value, weight); left out line 1 (title), line 28 (total)`.
fn what_was_read(input: &Input) -> Option<String> {
    const MOST_COLUMNS: usize = 8;
    const MOST_STRETCHES: usize = 4;
    let mut text = format!("{} of {}", digits::counted(input.rows?, "row"), input.file);
    if !input.columns.is_empty() {
        let shown = &input.columns[..input.columns.len().min(MOST_COLUMNS)];
        let more = if shown.len() < input.columns.len() { ", …" } else { "" };
        text += &format!(" ({}{more})", shown.join(", "));
    }
    let mut unlisted = input.lines_left_out;
    for (at, LeftOut { first, last, reason }) in
        input.left_out.iter().take(MOST_STRETCHES).enumerate()
    {
        let lines = if first == last {
            format!("line {first}")
        } else {
            format!("lines {first} to {last}")
        };
        text += &format!("{} {lines} ({reason})", if at == 0 { "; left out" } else { "," });
        unlisted = unlisted.saturating_sub(last.saturating_sub(*first).saturating_add(1));
    }
    if unlisted > 0 {
        text += &format!(" and {} more", digits::count(unlisted));
    }
    Some(text)
}

fn merged_runs(runs: &[Part]) -> Grid {
    let name = runs[0].leading.as_ref().map_or("", |measure| &measure.name);
    let row = |run: &Part| {
        let seeds: Vec<String> = run.seeds.iter().map(u64::to_string).collect();
        [
            run.name.clone(),
            seeds.join(", "),
            run.leading.as_ref().map_or(String::new(), ToString::to_string),
            digits::duration(run.seconds),
            if run.is_trusted { "yes" } else { "NO" }.to_owned(),
        ]
    };
    Grid::new("Runs", ["directory", "seed", name, "time", "trusted"], runs.iter().map(row))
}

/// The work done, in one line.
pub(crate) fn footnote(report: &Report) -> String {
    let time = digits::duration(report.seconds);
    let Some(Effort { chains, total_steps, acceptance, stopped }) = report.effort else {
        return format!("Computed in {time}.");
    };
    let chains = digits::counted(chains, "chain");
    let steps = digits::counted(total_steps, "step");
    let accepted = if acceptance.is_finite() {
        format!(", {:.1}% accepted", 100.0 * acceptance)
    } else {
        String::new()
    };
    let ending = match stopped {
        Stopped::Precision => "Reached the precision target",
        Stopped::Steps => "Took all its steps",
        Stopped::Time => "Stopped by the clock",
        Stopped::GaveUp => "Gave up",
        Stopped::Goal => "Reached the goal",
        Stopped::Optimal => "Proved optimal",
        Stopped::Interrupted => "Interrupted",
    };
    match total_steps {
        0 => format!("{ending} after {time}, before any chain ran."),
        _ => format!("{chains}, {steps}{accepted}. {ending} after {time}."),
    }
}
