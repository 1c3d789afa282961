//! Expectations under a density, its evidence, and the audit of its sampler.

use std::slice;
use std::sync::Arc;

use mh_core::{Plan, Target};
use mh_model::{Builder, ErrorKind, Evidence, Model, Pointwise, Sampled, Sampler};

use super::audit;
use super::solved::Solved;
use crate::config::model::Config as Shared;
use crate::config::sample::{Config, Method};
use crate::error::{Error, Result};
use crate::job::Job;
use crate::model::{self, Blame, Written};
use crate::result::{Answer, Report, Sample, Warning};

/// Samples the config's density, times `code` if there is any.
pub(super) fn run(
    config: &Config,
    keys: &Shared,
    code: Option<Arc<dyn Target>>,
    job: &Job,
) -> Result<Solved> {
    match code {
        None => check_density_is_given(config, keys)?,
        Some(_) if *config.evidence => {
            let error = config.evidence.error("the evidence needs a density that is all formulas");
            return Err(error.remedy("drop `evidence`"));
        }
        Some(_) => {}
    }
    let (model, sampler, blame) = prepare(config, keys, job)?;
    let sampler = code.into_iter().fold(sampler, Sampler::times);
    let evidence = config.evidence.then(|| evidence(&model, config, job, &blame)).transpose()?;
    let Sampled { run, method, divergences, states, .. } =
        sampler.plan(job.plan()).run().map_err(|error| blame.of(error))?;
    let mut solved = Solved::from(run);
    let sample = &mut solved.answer;
    (sample.method, sample.divergences) = (Some(method.to_owned()), divergences);
    sample.states = states.map(|states| states as u64);
    if let Some(Evidence { log_value, se, prior_terms, warnings, .. }) = evidence {
        (sample.log_evidence, sample.log_evidence_se) = (Some(log_value), Some(se));
        sample.prior_terms = Some(prior_terms);
        solved.warnings.extend(warnings.into_iter().map(about_evidence));
    }
    Ok(solved.map(Answer::Sample))
}

pub(super) fn audit(config: &Config, keys: &Shared, job: &Job) -> Result<Solved> {
    if !keys.is_discrete() {
        return Err(audit::nothing_to_audit("its variables are real"));
    }
    let (_, sampler, blame) = prepare(config, keys, job)?;
    let audited = sampler.plan(job.plan()).audit().map_err(|error| blame.of(error))?;
    let means = audited.expectations.into_iter().map(|estimate| (estimate.name, estimate.mean));
    audit::solved(job, &audited.audit, |state| audit::listed(state), means.collect())
}

pub(super) fn log_likelihood(
    config: &Config,
    keys: &Shared,
    report: &Report,
    job: &Job,
) -> Result<Vec<Pointwise>> {
    let Answer::Sample(Sample { estimates, draws: Some(draws), .. }) = &report.answer else {
        return Err(Error::input("this result has no stored draws"));
    };
    let (model, _, blame) = prepare(config, keys, job)?;
    if !job
        .take_notes()
        .inputs
        .iter()
        .map(|it| &it.crc32)
        .eq(report.inputs.iter().map(|it| &it.crc32))
    {
        return Err(Error::input("the data have changed since this result was made"));
    }
    let estimates: Vec<_> = estimates.iter().cloned().map(Into::into).collect();
    model.log_likelihood(&estimates, draws).map_err(|error| blame.of(error))
}

fn prepare<'a>(
    config: &'a Config,
    keys: &'a Shared,
    job: &'a Job,
) -> Result<(Model, Sampler, Blame<'a>)> {
    let method = model::method(&config.sampler)?;
    check_density_is_given_once(config)?;
    let written = Written { estimates: &config.estimate, ..Written::new(keys, &config.sampler) }
        .with(Builder::statement, config.log_density.as_deref())
        .with(Builder::prior, config.prior.as_deref())
        .with(Builder::likelihood, config.likelihood.as_deref())
        .with(Builder::density, config.density.as_ref().map(slice::from_ref));
    let (model, blame) = model::build(written, job)?;
    let sampler = model.sampler().method(method).map_err(|error| blame.of(error))?;
    Ok((model, sampler, blame))
}

/// A flat density is taken for granted only on discrete states, or within a condition.
fn check_density_is_given(config: &Config, keys: &Shared) -> Result<()> {
    let Config { density, log_density, prior, likelihood, .. } = config;
    let is_given =
        density.is_some() || [log_density, prior, likelihood].iter().any(|it| it.is_some());
    if is_given || keys.is_discrete() || !keys.conditions().is_empty() {
        return Ok(());
    }
    let error = Error::config("there is no density to sample");
    Err(error.remedy("give `log_density` or `density`; `log_density = 0` is flat"))
}

fn check_density_is_given_once(config: &Config) -> Result<()> {
    let both = |one, other| format!("`{one}` and `{other}` are both given");
    let whole = match (&config.density, &config.log_density) {
        (Some(density), Some(_)) => {
            return Err(density.error(both("density", "log_density")).remedy("keep one of them"));
        }
        (Some(_), None) => "density",
        (None, Some(_)) => "log_density",
        (None, None) => return Ok(()),
    };
    let (key, texts) = match (&config.prior, &config.likelihood) {
        (Some(texts), _) => ("prior", texts),
        (None, Some(texts)) => ("likelihood", texts),
        (None, None) => return Ok(()),
    };
    let remedy = format!("drop `{whole}`, and list each term as `prior` or `likelihood`");
    Err(texts.error(both(key, whole)).remedy(remedy))
}

/// Takes at most half of the time that is left.
fn evidence(model: &Model, config: &Config, job: &Job, blame: &Blame) -> Result<Evidence> {
    let plan = job.plan();
    let plan = Plan { steps: None, time: plan.time.map(|left| left / 2), ..plan };
    let rtol = job.run_keys().rtol.as_deref().copied();
    let is_by_population = *config.sampler.method == Method::Smc;
    let evidence =
        if is_by_population { model.evidence().by_population() } else { model.evidence() };
    evidence.rtol(rtol).plan(plan).run().map_err(|error| {
        let is_about_key = error.place().is_none()
            && matches!(error.kind(), ErrorKind::NoLikelihood | ErrorKind::Improper);
        let error = blame.of(error);
        if is_about_key { error.in_config(config.evidence.span(), None) } else { error }
    })
}

fn about_evidence(warning: mh_core::Warning) -> Warning {
    let warning = Warning::from(warning);
    Warning { message: format!("In the integral for the evidence: {}", warning.message), ..warning }
}
