//! From a config that names a program to its result.

use mh_continuous::{Proposal, Sampled, Sampler, Scout, WarmSampler};
use mh_core::{Draws, Driver, Estimate, Plan, Run, Stopped, Target};
use mh_stan::{Constant, Posterior};

use super::{generated, inputs};
use crate::config::Text;
use crate::config::model::Config as Shared;
use crate::config::sample::{Config, Method};
use crate::error::{Error, Result};
use crate::job::Job;
use crate::model::in_stan;
use crate::result::Answer;
use crate::solve::solved::Solved;

/// The share of a time limit that is kept for `generated quantities`.
const SHARE_TO_GENERATE: f64 = 0.2;
/// The independent draws of a program with no parameters count as this many chains, so that their
/// error bars have enough degrees of freedom.
const CHAINS_WITHOUT_PARAMETERS: usize = 40;

pub(in crate::solve) fn run(
    file: &Text,
    config: &Config,
    keys: &Shared,
    job: &Job,
) -> Result<Solved> {
    let proposal = check(file, config, keys)?;
    let posterior = inputs::compile(file, keys.data.as_ref(), job)?;
    let (generates, mut plan) = (!posterior.generated().is_empty(), job.plan());
    if let Some(draws) = job.run_keys().draws.as_ref().filter(|draws| generates && draws.0 == 0) {
        let error =
            draws.error("`generated quantities` runs on the stored draws, so it needs some");
        return Err(error.remedy("raise `draws`, or leave it out"));
    }
    let rows = plan.draws.unwrap_or_else(|| generated::usual_draws(&posterior));
    let (mut run, method, divergences, size) = if posterior.dimension() > 0 {
        plan.time = plan
            .time
            .map(|time| if generates { time.mul_f64(1.0 - SHARE_TO_GENERATE) } else { time });
        let Sampled { mut run, strategy, divergences, .. } =
            sample(&posterior, proposal, plan, job)?;
        if generates {
            run.draws = run.draws.at_most(rows);
        }
        let size = (run.draws.chains(), run.draws.per_chain());
        (run, strategy.map_or("none", |strategy| strategy.method), divergences, size)
    } else if generates {
        let chains = CHAINS_WITHOUT_PARAMETERS.min(rows).max(1);
        let draws = Draws::from_columns(chains, Vec::new());
        let run = Run { warnings: Vec::new(), draws, ..Run::empty(&[], Stopped::Steps) };
        (run, "fixed", None, (chains, rows / chains))
    } else {
        let error = file.error("this program has no parameters and no generated quantities");
        return Err(error.remedy("declare the unknowns in a `parameters` block"));
    };
    let warnings =
        if generates { generated::add(&posterior, &mut run, size, job) } else { Vec::new() };
    add_constants(posterior.constants(), &mut run);
    let mut solved = Solved::from(run).warnings(warnings);
    (solved.answer.method, solved.answer.divergences) = (Some(method.to_owned()), divergences);
    Ok(solved.map(Answer::Sample))
}

/// Refuses the keys that only formulas have, and gives the method.
fn check(file: &Text, config: &Config, keys: &Shared) -> Result<Proposal<'static>> {
    let given = [
        ("log_density", config.log_density.is_some()),
        ("prior", config.prior.is_some()),
        ("likelihood", config.likelihood.is_some()),
        ("density", config.density.is_some()),
        ("estimate", !config.estimate.is_empty()),
        ("evidence", *config.evidence),
        ("variables", !keys.variables.is_empty()),
        ("define", !keys.define.is_empty()),
        ("condition", keys.condition.is_some()),
        ("sampler.scale", config.sampler.scale.is_some()),
        ("sampler.conditionals", !config.sampler.conditionals.is_empty()),
    ];
    if let Some((key, _)) = given.iter().find(|(_, is_given)| *is_given) {
        let error = file.error(format!("`{key}` can't be given with a Stan program"));
        return Err(error.remedy("drop it: the program says all that there is of the model"));
    }
    match *config.sampler.method {
        Method::Auto => Ok(Proposal::Auto),
        Method::Hmc => Ok(Proposal::Hamiltonian),
        _ => Err(config
            .sampler
            .method
            .error("a Stan program can't use this method")
            .remedy("use auto or hmc")),
    }
}

fn sample(
    posterior: &Posterior,
    proposal: Proposal<'static>,
    plan: Plan,
    job: &Job,
) -> Result<Sampled> {
    use mh_continuous::Error as Failure;
    let is_default = matches!(proposal, Proposal::Auto);
    let sampler = Sampler::from_target(posterior).observe(posterior.clone()).proposal(proposal);
    let driver = Driver::start(&plan);
    let sampler = match scout(posterior).filter(|_| is_default) {
        Some(scout) => sampler
            .leads(scout.send(posterior, &driver).map_or(Vec::new(), |it| it.leads()))
            .shapes(posterior.shapes().to_vec()),
        None => sampler.leads([]),
    };
    sampler.warm_up(&driver).and_then(WarmSampler::sample).map_err(|failure| match failure {
        Failure::Stopped => job.check().err().unwrap_or_else(|| Error::no_answer(failure)),
        Failure::Improper { coordinate } => {
            let cause = "the density does not fall away along this, so its total is infinite";
            in_stan(&posterior.blame(coordinate, cause), job).remedy("give it a prior, or bounds")
        }
        _ => match posterior.diagnose() {
            Some(error) => in_stan(&error, job).during("the density is zero at every point tried"),
            None => Error::no_answer(failure),
        },
    })
}

/// The search for further modes, unless the program is concave but for its scales.
fn scout(posterior: &Posterior) -> Option<Scout> {
    match posterior.concavity() {
        Some(read) if read.are_plain_scales => None,
        Some(read) => Some(Scout { reach: read.reach, focus: None, is_periodic: read.is_periodic }),
        None => Some(Scout::default()),
    }
}

/// Puts the elements that never vary in their places. They have no part in the verdict.
fn add_constants(constants: &[Constant], run: &mut Run) {
    let rows = run.draws.chains() * run.draws.per_chain();
    run.draws = std::mem::take(&mut run.draws)
        .map_columns(|columns| Constant::interleave(constants, |it| vec![it.value; rows], columns));
    let exact = |&Constant { ref name, value, .. }: &Constant| {
        let [mean, low, high, q5, q50, q95] = [value; 6];
        let (name, se, sd) = (name.clone(), 0.0, 0.0);
        Estimate { name, mean, se, low, high, sd, q5, q50, q95, ess: None, rhat: None }
    };
    run.estimates = Constant::interleave(constants, exact, std::mem::take(&mut run.estimates));
}
