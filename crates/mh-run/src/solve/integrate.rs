//! Integrals, and sums over every state.

use mh_continuous::integrate::Method;
use mh_model::{Builder, ErrorKind, Integrated, Model, Sum};

use super::solved::Solved;
use crate::config::integrate::Config;
use crate::config::model::Config as Shared;
use crate::config::sample;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::model::{self, Written};
use crate::result::{self, Answer};

pub(super) fn run(config: &Config, keys: &Shared, job: &Job) -> Result<Solved> {
    let method = model::method(&config.sampler)?;
    check(config, keys)?;
    let written = Written {
        integrand: config.integrand.as_ref(),
        sampled_density: config.density.as_ref(),
        normaliser: config.normalizer.as_ref(),
        ..Written::new(keys, &config.sampler)
    };
    let written = written.with(Builder::statement, config.log_integrand.as_deref());
    let (model, blame) = model::build(written, job)?;
    let solved = integral(&model, config, job).and_then(|integral| match &config.density {
        _ if keys.is_discrete() => match integral.sum() {
            Err(error) if error.kind() == ErrorKind::TooManyStates && is_loose(job) => {
                integral.run().map(integrated)
            }
            sum => sum.map(summed),
        },
        Some(density) => integral.sample(density.as_str(), method).map(integrated),
        None => integral.run().map(integrated),
    });
    solved.map_err(|error| blame.of(error))
}

/// Whether the tolerance is one that populations can meet, in place of an exact sum.
fn is_loose(job: &Job) -> bool {
    job.run_keys().rtol.as_deref().is_some_and(|&rtol| rtol >= 1e-3)
}

fn integral(
    model: &Model,
    config: &Config,
    job: &Job,
) -> Result<mh_model::Integral, mh_model::Error> {
    let mut integral = match &config.integrand {
        Some(integrand) => model.integral_of(integrand.as_str())?,
        None => model.integral(),
    };
    if let Some(normaliser) = &config.normalizer {
        integral = integral.normaliser(normaliser.as_str())?;
    }
    let [rtol, atol] =
        [&job.run_keys().rtol, &job.run_keys().atol].map(|key| key.as_deref().copied());
    Ok(integral.rtol(rtol).atol(atol).plan(job.plan()))
}

/// Refuses keys that contradict each other, or that would be ignored.
fn check(config: &Config, keys: &Shared) -> Result<()> {
    let method = &config.sampler.method;
    match config {
        Config { integrand: None, log_integrand: None, .. } => {
            let error = Error::config("there is nothing to integrate");
            Err(error.remedy("give `integrand` or `log_integrand`"))
        }
        Config { integrand: Some(integrand), log_integrand: Some(_), .. } => {
            let error = integrand.error("`integrand` and `log_integrand` are both given");
            Err(error.remedy("keep one of them"))
        }
        Config { density: Some(density), .. } if keys.is_discrete() => {
            let error = density.error("discrete variables are summed exactly, not sampled");
            Err(error.remedy("drop `density`"))
        }
        Config { density: None, normalizer: Some(normalizer), .. } => {
            let error = normalizer.error("there is no `density` for this to normalise");
            Err(error.remedy("give one, or drop `normalizer`"))
        }
        Config { density: None, .. } if **method != sample::Method::Auto => {
            let error = method.error("this method needs a `density` to sample");
            Err(error.remedy("give one, or drop `method` for the default, which is faster"))
        }
        _ => Ok(()),
    }
}

fn integrated(result: Integrated) -> Solved {
    let Integrated { value, se, low, high, log_abs_value, relative_se, evaluations, .. } = result;
    let integral = result::Integral {
        value,
        se,
        low,
        high,
        log_abs_value,
        relative_se,
        evaluations,
        cubature: Some(result.method == Method::Cubature),
        method: Some(result.method),
        history: result.history,
    };
    let effort = result.run.map(|run| run.effort);
    Solved::new(Answer::Integral(integral)).effort(effort).warnings(result.warnings)
}

fn summed(Sum { value, log_abs_value, states, .. }: Sum) -> Solved {
    Solved::new(Answer::Integral(result::Integral {
        value,
        se: 0.0,
        low: value,
        high: value,
        log_abs_value,
        relative_se: 0.0,
        evaluations: states,
        cubature: None,
        method: None,
        history: Vec::new(),
    }))
}
