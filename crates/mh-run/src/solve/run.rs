//! The way in: each kind to its solver.

use std::sync::Arc;

use mh_core::Target;
use mh_io::Meaning;
use mh_model::Pointwise;

use super::audit::nothing_to_audit;
use super::solved::Solved;
use super::{chain, integrate, knapsack, optimise, quadratic, sample, stan, tsp};
use crate::config::{Config, Experiment};
use crate::control::{Control, Disk, Files};
use crate::error::{Error, Result};
use crate::job::Job;
use crate::result::{Answer, Effort, Report};

/// Runs the experiment that a config describes.
///
/// # Errors
/// If the input is bad, or the run is stopped before it has any answer.
pub fn run(config: &Config, files: &dyn Files, control: &Control) -> Result<Report, Error> {
    report(config, files, control, |job| match &config.experiment {
        Experiment::Sample { config, model } => match &config.program {
            Some(file) => stan::run(file, config, model, job),
            None => sample::run(config, model, None, job),
        },
        Experiment::Integrate { config, model } => integrate::run(config, model, job),
        Experiment::Optimise { config, model } => optimise::run(config, model, None, job),
        Experiment::Tsp(config) => tsp::run(config, job),
        Experiment::Knapsack(config) => knapsack::run(config, job),
        Experiment::Maxcut(config) => quadratic::run(config, Meaning::Edges, job),
        Experiment::Qubo(config) => quadratic::run(config, Meaning::QuboTerms, job),
        Experiment::Chain(config) => chain::run(config, job),
    })
}

/// Derives the exact transition matrix of a config's sampler, and checks it.
///
/// # Errors
/// As for [`run`], and if the sampler isn't discrete or has too many states.
pub fn audit(config: &Config, files: &dyn Files, control: &Control) -> Result<Report, Error> {
    report(config, files, control, |job| match &config.experiment {
        Experiment::Sample { config, model } => sample::audit(config, model, job),
        Experiment::Integrate { .. } => Err(nothing_to_audit("it is an integral")),
        Experiment::Optimise { .. } => Err(nothing_to_audit("its search adapts as it goes")),
        Experiment::Tsp(config) => tsp::audit(config, job),
        Experiment::Knapsack(config) => knapsack::audit(config, job),
        Experiment::Maxcut(config) => quadratic::audit(config, Meaning::Edges, job),
        Experiment::Qubo(config) => quadratic::audit(config, Meaning::QuboTerms, job),
        Experiment::Chain(config) => chain::audit(config, job),
    })
}

/// Runs a config of `kind = "sample"` whose density is, or is multiplied by, code of your own.
///
/// The config gives the variables, so `density`'s own dimension and support are ignored. Its
/// points hold each variable's elements in turn.
///
/// # Errors
/// As for [`run`], and if `density` fails.
pub fn sample_target(
    config: &Config,
    density: Arc<dyn Target>,
    control: &Control,
) -> Result<Report, Error> {
    report(config, &Disk, control, |job| match &config.experiment {
        Experiment::Sample { config, model } => sample::run(config, model, Some(density), job),
        _ => Err(not_a_sample()),
    })
}

/// Runs a config of `kind = "optimise"`, with code of your own added to its formula.
///
/// The code's value is what `function` gives as its log density, and its points are as for
/// [`sample_target`]. To optimise it alone, write `minimise = 0` or `maximise = 0`.
///
/// # Errors
/// As for [`run`], and if `function` fails.
pub fn optimise_target(
    config: &Config,
    function: Arc<dyn Target>,
    control: &Control,
) -> Result<Report, Error> {
    report(config, &Disk, control, |job| match &config.experiment {
        Experiment::Optimise { config, model } => optimise::run(config, model, Some(function), job),
        _ => Err(Error::input("this needs a config of `kind = \"optimise\"`")),
    })
}

/// Each factor of a config's likelihood at the stored draws of its `report`, for LOO or WAIC.
///
/// # Errors
/// If the likelihood can't be told from the prior, or a variable that it reads has no draws.
pub fn log_likelihood(
    config: &Config,
    files: &dyn Files,
    report: &Report,
) -> Result<Vec<Pointwise>, Error> {
    let job = Job::new(config, files, &Control::default());
    match &config.experiment {
        Experiment::Sample { config, model } => sample::log_likelihood(config, model, report, &job),
        _ => Err(not_a_sample()),
    }
    .map_err(|error| config.sources.quote(error))
}

fn not_a_sample() -> Error {
    Error::input("this needs a config of `kind = \"sample\"`")
}

fn report(
    config: &Config,
    files: &dyn Files,
    control: &Control,
    solve: impl FnOnce(&Job) -> Result<Solved>,
) -> Result<Report> {
    let job = Job::new(config, files, control);
    let mut solved = solve(&job).map_err(|error| config.sources.quote(error))?;
    if let (Answer::Sample(sample), Some(shares)) = (&mut solved.answer, &job.run_keys().quantiles)
    {
        sample.add_quantiles(shares);
    }
    let (seconds, notes) = (job.seconds(), job.take_notes());
    Ok(Report {
        warnings: [notes.warnings, solved.warnings].concat(),
        effort: solved.effort.map(Effort::from),
        inputs: notes.inputs,
        ..Report::new(solved.answer, config.to_json(), seconds)
    })
}
