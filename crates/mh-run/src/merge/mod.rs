//! One result from runs of one config that were made with different seeds.

mod alike;
mod best;
mod draws;
mod pool;
mod runs;

use mh_core::Stopped;

use crate::control::Control;
use crate::error::{Error, Result};
use crate::result::{Answer, Effort, Merged, Part, Report, are_harmless};
use runs::Run;

/// Pools the means or integrals of several runs, or keeps the best that an optimiser found.
///
/// # Errors
/// If the runs are of different problems or share a seed, if their draws have been cut, or if they
/// are of a kind that has nothing to pool.
pub fn merge(reports: &[Report], control: &Control) -> Result<Report, Error> {
    let runs: Vec<Run> = reports.iter().enumerate().map(Run::new).collect();
    let first = runs.first().ok_or_else(|| Error::input("there are no results to merge"))?;
    alike::check(&runs)?;
    let mut merged = Merged { runs: runs.iter().map(part).collect(), ..Merged::default() };
    let (answer, warnings) = match first.answer {
        Answer::Sample(_) => pool::samples(&runs, control)?,
        Answer::Integral(_) => pool::integrals(&runs),
        Answer::Optimum(_)
        | Answer::Tour(_)
        | Answer::Knapsack(_)
        | Answer::Cut(_)
        | Answer::Qubo(_) => best::keep(&runs, &mut merged),
        Answer::Chain(_) | Answer::Audit(_) | Answer::Sweep(_) => {
            let error = first.error(format!("a `{}` result has nothing to pool", first.kind()));
            return Err(error.remedy("merge the results of sampling, integrating or optimising"));
        }
    };
    let seconds = reports.iter().map(|report| report.seconds).sum();
    Ok(Report {
        warnings,
        effort: total_effort(reports),
        inputs: first.inputs.clone(),
        seeds: runs.iter().flat_map(Run::seeds).collect(),
        merged,
        ..Report::new(answer, first.config.clone(), seconds)
    })
}

fn part(run: &Run) -> Part {
    Part {
        name: run.name(),
        seeds: run.seeds(),
        leading: run.answer.measures().into_iter().next(),
        seconds: run.seconds,
        is_trusted: are_harmless(&run.warnings),
    }
}

fn total_effort(reports: &[Report]) -> Option<Effort> {
    let efforts = || reports.iter().filter_map(|report| report.effort);
    let total_steps = efforts().fold(0, |total, it| it.total_steps.saturating_add(total));
    let accepted: f64 = efforts().map(|it| it.total_steps as f64 * it.acceptance).sum();
    // What one run proved or reached holds for all; otherwise the least tidy ending is told.
    let rank = |stopped: &Stopped| match stopped {
        Stopped::Optimal => 0,
        Stopped::Goal => 1,
        Stopped::Interrupted => 2,
        Stopped::GaveUp => 3,
        Stopped::Time => 4,
        Stopped::Steps => 5,
        Stopped::Precision => 6,
    };
    Some(Effort {
        chains: efforts().fold(0, |total, it| it.chains.saturating_add(total)),
        total_steps,
        acceptance: accepted / total_steps as f64,
        stopped: efforts().map(|it| it.stopped).min_by_key(rank)?,
    })
}
