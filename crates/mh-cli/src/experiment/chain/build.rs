//! From a config to the chain that it describes.

use std::sync::Arc;

use markov_exact::{Arithmetic, Chain, Fraction, MAX_DENSE_STATES, MAX_MOVES, MAX_STATES, Moves};
use mh_core::Driver;

use super::value::Entry;
use super::{Config, Part, SMALL};
use crate::config::Text;
use crate::error::{Error, Result};
use crate::input::chain::{self as input, FRACTION_STATES, Names, Options, Source, exact_number};
use crate::job::Job;
use crate::output::digits::count;

/// How long fractions may grow: by default, and when they are asked for.
const DIGITS: (usize, usize) = (200, 5000);

/// A chain in floating point and, if wanted, in fractions.
pub(super) struct Subject {
    pub(super) names: Names,
    pub(super) float: Chain<f64>,
    pub(super) exact: Option<Chain<Fraction>>,
}

/// A chain, and what is asked about it.
pub(super) struct Problem<'a> {
    pub(super) config: &'a Config,
    pub(super) job: &'a Job,
    pub(super) driver: Arc<Driver>,
    pub(super) chain: Subject,
    /// The chains that a joint one was made of.
    pub(super) parts: Vec<Subject>,
    /// The chain before `target` was applied, and those weights.
    pub(super) proposal: Option<(Chain<f64>, Vec<f64>)>,
    pub(super) to: Vec<usize>,
    pub(super) from: Option<usize>,
    /// The states that have a cost.
    pub(super) costs: Vec<(usize, Fraction)>,
    /// Whether the chances were worked out here, and not given.
    pub(super) is_built: bool,
}

impl Problem<'_> {
    /// Whether square tables are wanted.
    pub(super) fn is_full(&self) -> bool {
        *self.config.full || self.chain.names.len() <= SMALL
    }

    pub(super) fn after(&self) -> Option<u64> {
        self.config.after.as_ref().map(|steps| steps.0)
    }
}

pub(super) fn problem<'a>(config: &'a Config, job: &'a Job) -> Result<Problem<'a>> {
    let sources = read_sources(config, job)?;
    let is_counted = sources.iter().any(|source| source.is_counted);
    let (mut part_names, mut floats, mut fractions) = (Vec::new(), Vec::new(), Vec::new());
    for source in sources {
        part_names.push(source.names);
        floats.push(source.floats);
        fractions.push(source.fractions);
    }
    let names =
        if part_names.len() == 1 { part_names.remove(0) } else { Names::Joint(part_names.clone()) };
    check_sizes(
        config,
        names.len(),
        floats.iter().map(Moves::count).fold(1, usize::saturating_mul),
    )?;
    let recipe = Recipe {
        damping: config.damping.as_ref().map(|damping| damping_factor(job, damping)).transpose()?,
        target: target_weights(config, job, names.len())?,
        to: names.find_all(config.to.iter())?,
        digits: if config.exact == Some(true) { DIGITS.1 } else { DIGITS.0 },
        driver: Arc::new(Driver::start(&job.plan())),
    };
    let from = names.find_all(config.from.iter())?.pop();
    let charged = names.find_all(config.cost.iter().map(|(state, _)| state))?;
    let costs =
        config.cost.iter().map(|(_, cost)| number(job, cost)).collect::<Result<Vec<_>>>()?;

    let fractions: Option<Vec<_>> = fractions.into_iter().collect();
    let refuse = |error| job.check().err().unwrap_or_else(|| Error::input(error));
    let made = match fractions.filter(|_| config.exact.unwrap_or(names.len() <= FRACTION_STATES)) {
        Some(fractions) => {
            recipe.follow(fractions).map_err(refuse)?.map(|exact| (exact.to_float(), Some(exact)))
        }
        None => recipe.follow(floats).map_err(refuse)?.map(|float| (float, None)),
    };
    let subject = |(names, (float, exact))| Subject { names, float, exact };
    let target = recipe.target.as_ref().map(|target| scaled(target));
    Ok(Problem {
        config,
        job,
        is_built: is_counted
            || !made.parts.is_empty()
            || recipe.damping.is_some()
            || target.is_some()
            || !recipe.to.is_empty(),
        chain: subject((names, made.chain)),
        parts: part_names.into_iter().zip(made.parts).map(subject).collect(),
        proposal: made.proposal.map(|(float, _)| float).zip(target),
        to: recipe.to,
        from,
        costs: charged.into_iter().zip(costs).collect(),
        driver: recipe.driver,
    })
}

/// The steps that turn the chains that were read into the one to analyse.
struct Recipe {
    damping: Option<Fraction>,
    target: Option<Vec<Fraction>>,
    to: Vec<usize>,
    digits: usize,
    driver: Arc<Driver>,
}

struct Made<C> {
    chain: C,
    parts: Vec<C>,
    proposal: Option<C>,
}

impl Recipe {
    fn follow<T: Entry>(
        &self,
        mut sources: Vec<Moves<T>>,
    ) -> Result<Made<Chain<T>>, markov_exact::Error> {
        let limited = |chain: Chain<T>| {
            let driver = Arc::clone(&self.driver);
            chain.with_stop(move || driver.stopped().is_some()).with_digit_limit(self.digits)
        };
        let mut parts = Vec::new();
        let moves = if sources.len() == 1 {
            sources.remove(0)
        } else {
            parts.extend(sources.into_iter().map(|moves| limited(Chain::from_counts(moves))));
            parts[2..]
                .iter()
                .try_fold(parts[0].joint(&parts[1])?, |joint, part| joint.joint(part))?
                .into_moves()?
        };
        let mut chain = limited(match &self.damping {
            Some(damping) => Chain::page_rank(moves, T::of(damping))?,
            None => Chain::from_counts(moves),
        });
        let mut proposal = None;
        if let Some(target) = &self.target {
            let sampler = chain.metropolis_hastings(&scaled(target))?;
            proposal = Some(std::mem::replace(&mut chain, sampler));
        }
        if !self.to.is_empty() {
            chain = chain.absorbing_at(&self.to)?;
        }
        Ok(Made { chain, parts, proposal })
    }
}

impl<C> Made<C> {
    fn map<D>(self, convert: impl Fn(C) -> D) -> Made<D> {
        let parts = self.parts.into_iter().map(&convert).collect();
        Made { chain: convert(self.chain), parts, proposal: self.proposal.map(convert) }
    }
}

/// Weights over the largest of them, which a double can hold however large they were.
fn scaled<T: Entry>(weights: &[Fraction]) -> Vec<T> {
    let largest = weights.iter().max().unwrap_or(&Fraction::ONE).clone();
    weights.iter().map(|weight| T::of(&(weight / &largest))).collect()
}

fn read_sources(config: &Config, job: &Job) -> Result<Vec<Source>> {
    let Config { matrix, states, file, layout, counts, .. } = config;
    let own = Part {
        matrix: matrix.clone(),
        states: states.clone(),
        file: file.clone(),
        layout: *layout,
        counts: *counts,
    };
    let Some(joint) = &config.joint else {
        let options =
            Options { exact: config.exact, jumps: config.damping.is_some(), ..Options::default() };
        let missing = || {
            Error::input("there is no chain here")
                .remedy("give a `matrix`, a `file` or several `[[joint]]` tables")
        };
        return Ok(vec![read_part(&own, job, options)?.ok_or_else(missing)?]);
    };
    if matrix.is_some() || states.is_some() || file.is_some() || layout.is_some() || *counts {
        let error = joint.error("a joint chain is made of its `[[joint]]` tables alone");
        return Err(
            error.remedy("move `matrix`, `states`, `file`, `layout` and `counts` into those")
        );
    }
    if joint.len() < 2 {
        return Err(joint
            .error("a joint chain needs two parts or more")
            .remedy("add another `[[joint]]` table"));
    }
    let options = Options { exact: config.exact, ..Options::default() };
    joint
        .iter()
        .map(|part| {
            read_part(part, job, options)?
                .ok_or_else(|| part.error("this part needs a `matrix` or a `file`"))
        })
        .collect()
}

fn read_part(part: &Part, job: &Job, options: Options) -> Result<Option<Source>> {
    let options = Options { layout: part.layout, counts: part.counts, ..options };
    match (&part.matrix, &part.file, &part.states) {
        (Some(_), Some(file), _) => {
            Err(file.error("there is both a `matrix` and a `file`").remedy("keep one"))
        }
        (Some(matrix), None, states) => {
            input::from_config(job, matrix, states.as_ref(), options).map(Some)
        }
        (None, Some(_), Some(states)) => Err(states
            .error("`states` names the rows of a `matrix`")
            .remedy("label the states in the file")),
        (None, Some(file), None) => input::read(job.open(file)?, options).map(Some),
        (None, None, _) => Ok(None),
    }
}

fn check_sizes(config: &Config, states: usize, moves: usize) -> Result<()> {
    /// A walk needs every jump written out.
    const MOST_SURFED: usize = 3000;
    let past = |limit: usize, what: &str| format!("is past the limit of {} {what}", count(limit));
    if let Some(joint) = config.joint.as_ref().filter(|_| states > MAX_STATES || moves > MAX_MOVES)
    {
        let limit =
            if states > MAX_STATES { past(MAX_STATES, "states") } else { past(MAX_MOVES, "moves") };
        return Err(joint.error(format!("the joint chain {limit}")));
    }
    if *config.full && states > MAX_DENSE_STATES {
        let cause = format!("this chain {} for square tables", past(MAX_DENSE_STATES, "states"));
        return Err(config
            .full
            .error(cause)
            .remedy("leave out `full`; `--to` gives the times to one state"));
    }
    if let Some(after) =
        config.after.as_ref().filter(|_| config.from.is_none() && states > SMALL && !*config.full)
    {
        let error = after
            .error(format!("with {} states, `after` needs a state to start from", count(states)));
        return Err(error.remedy("name one with `--from`, or ask for every start with `--full`"));
    }
    match &config.simulate {
        Some(steps) if steps.0 == 0 => Err(steps.error("a walk needs at least one step")),
        Some(steps) if config.damping.is_some() && states > MOST_SURFED => Err(steps.error(
            format!("this chain {} for a walk with `damping`", past(MOST_SURFED, "states")),
        )),
        _ => Ok(()),
    }
}

fn damping_factor(job: &Job, text: &Text) -> Result<Fraction> {
    let damping = number(job, text)?;
    match (Fraction::ZERO..=Fraction::ONE).contains(&damping) {
        true => Ok(damping),
        false => Err(text.error("`damping` must be from 0 to 1").remedy("0.85 is usual")),
    }
}

fn target_weights(config: &Config, job: &Job, states: usize) -> Result<Option<Vec<Fraction>>> {
    let Some(target) = &config.target else { return Ok(None) };
    if target.len() != states {
        let cause = format!(
            "the chain has {} states, but the target has {} weights",
            count(states),
            count(target.len())
        );
        return Err(target.error(cause).remedy("give one for each state, in order"));
    }
    let weights = target.iter().map(|weight| number(job, weight)).collect::<Result<Vec<_>>>()?;
    if let Some(negative) = weights.iter().position(|weight| *weight < Fraction::ZERO) {
        return Err(target[negative].error("a weight can't be negative"));
    }
    if weights.iter().all(Fraction::is_zero) {
        return Err(target.error("the target needs a positive weight"));
    }
    match scaled::<f64>(&weights)
        .iter()
        .zip(&weights)
        .position(|(float, exact)| !float.is_normal() && !exact.is_zero())
    {
        Some(tiny) => Err(target[tiny]
            .error("this weight is less than 1e-307 of the largest")
            .remedy("make it 0")),
        None => Ok(Some(weights)),
    }
}

fn number(job: &Job, text: &Text) -> Result<Fraction> {
    let finite =
        exact_number(&job.as_typed(text)).filter(|number| Arithmetic::to_f64(number).is_finite());
    finite.ok_or_else(|| {
        text.error(format!("`{text}` is not a finite number"))
            .remedy("write 0.25, \"1/4\" or \"25%\"")
    })
}
