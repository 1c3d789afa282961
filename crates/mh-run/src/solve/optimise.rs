//! The point at which a formula is least or greatest.

use std::sync::Arc;

use mh_core::{Solution, Target};
use mh_model::{Best, ErrorKind, Model, Named, Optimiser};

use super::solved::Solved;
use crate::config::Texts;
use crate::config::model::Config as Shared;
use crate::config::optimise::Config;
use crate::config::sample::SamplerKeys;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::model::{self, Written};
use crate::result::{Answer, Elements, Optimum, Values};

/// Optimises the config's formula, plus `code` if there is any.
pub(super) fn run(
    config: &Config,
    keys: &Shared,
    code: Option<Arc<dyn Target>>,
    job: &Job,
) -> Result<Solved> {
    let (texts, maximised) = objective(config)?;
    check_types(keys)?;
    let sampler = SamplerKeys::default();
    let written = Written {
        estimates: &config.estimate,
        objective: Some(texts),
        ..Written::new(keys, &sampler)
    };
    let (model, blame) = model::build(written, job)?;
    let aim = if maximised { Model::maximise } else { Model::minimise };
    let optimiser = aim(&model, Vec::from_iter(texts.iter().map(|text| text.as_str())));
    let found =
        optimiser.and_then(|it| code.into_iter().fold(it, Optimiser::plus).plan(job.plan()).run());
    let Solution { best, history, effort, warnings } =
        found.map_err(|error| match error.kind() {
            ErrorKind::NoAnswer => {
                error.help().into_iter().fold(Error::no_answer(error.message()), Error::remedy)
            }
            _ => blame.of(error),
        })?;

    let Best { value, point, estimates, optimal, .. } = best;
    let labelled = point.iter().chain(&estimates).filter(|named| !named.labels.is_empty());
    let optimum = Optimum {
        value,
        labels: labelled.map(|named| (named.name.clone(), named.labels.clone())).collect(),
        point: values(point),
        estimates: values(estimates),
        optimal,
        maximised,
        history: history.into_iter().map(<[f64; 2]>::from).collect(),
    };
    Ok(Solved::new(Answer::Optimum(optimum)).effort(effort).warnings(warnings))
}

/// The formulas, and whether their sum is to be greatest.
fn objective(config: &Config) -> Result<(&Texts, bool)> {
    match (&config.minimise, &config.maximise) {
        (Some(texts), None) => Ok((texts, false)),
        (None, Some(texts)) => Ok((texts, true)),
        (Some(_), Some(texts)) => Err(texts
            .error("`minimise` and `maximise` are both given")
            .remedy("keep one; to weigh two aims, subtract one from the other")),
        (None, None) => Err(Error::config("there is nothing to optimise")
            .remedy("give a formula as `minimise` or `maximise`")),
    }
}

/// The model would refuse this too, but with advice that is meant for a density.
fn check_types(keys: &Shared) -> Result<()> {
    let first = keys.variables.first().map(|(_, first)| first.is_discrete());
    match keys.variables.iter().find(|(_, own)| Some(own.is_discrete()) != first) {
        Some((name, _)) => Err(name.error("real and discrete variables can't be mixed").remedy(
            "make them all real, and write a whole number as `round(n)` and a choice as `b > 0.5`",
        )),
        None => Ok(()),
    }
}

fn values(all: Vec<Named>) -> Values {
    let entry = |Named { name, values, is_vector, .. }| {
        (name, if is_vector { Elements::Many(values) } else { Elements::One(values[0]) })
    };
    Values(all.into_iter().map(entry).collect())
}
