//! 95% intervals for a chain that was estimated from counts: the middle of the answers that come
//! from chains drawn at random among those that could have made them.

use std::iter::zip;

use markov_exact::{Chain, Counts, Error as Failure};
use mh_core::{Streams, parallel};
use rand::RngExt;
use rand_distr::Gamma;

use super::answers::{Scope, answer};
use super::examiner::{Examiner, Subject};
use super::problem::{Evidence, Problem};
use super::sources::SMALL;
use super::value::Value;
use crate::error::Result;
use crate::job::Job;
use crate::result::chain::{Conversion, Finding, Intervals, Numbers, Real};

/// How many chains are drawn, for up to `FEW_STATES` states and for more. An end of an interval is
/// then uncertain by about 1% or 2% of its width.
const DRAWS: [usize; 2] = [3999, 999];
const FEW_STATES: usize = 30;
/// Of every this many draws, one falls beyond each end.
const PER_MISS: usize = 40;
/// How many draws are held at a time.
const BATCH: usize = 100;

/// `None` if there are no counts, or else with the reason given to the `examiner` or the `job`.
pub(super) fn find(
    examiner: &mut Examiner,
    problem: &Problem,
    scope: Scope,
    job: &Job,
) -> Result<Option<Intervals>> {
    if problem.evidence.is_empty() {
        return Ok(None);
    }
    let states = problem.subject.states.len();
    let direct = match &problem.evidence[..] {
        [Evidence::Observed(counts)] if !problem.recipe.mixes_rows() => Some(counts),
        _ => None,
    };
    let has_matrix = scope.has_matrix && direct.is_none() && states <= SMALL;
    let scope = Scope { has_matrix, has_fundamental: states <= SMALL, has_passage: false };
    let draws = problem.driver.plan().draws.unwrap_or(DRAWS[usize::from(states > FEW_STATES)]);
    let found = from_draws(problem, scope, draws.max(PER_MISS - 1));
    let Some(mut found) = examiner.settle("the intervals", found)? else { return Ok(None) };
    match (&mut found, direct) {
        (None, _) => {
            let cause = "a move that was never seen would change this chain's closed classes";
            job.warn("no-intervals", format!("there are no intervals, because {cause}"));
        }
        (Some(intervals), Some(counts)) => {
            [intervals.low.matrix, intervals.high.matrix] =
                [0, 1].map(|end| matrix(counts, &problem.recipe.to, end));
        }
        (Some(_), None) => {}
    }
    Ok(found)
}

/// One `end` of each move's own interval.
fn matrix(counts: &Counts, absorbing: &[usize], end: usize) -> Finding<Vec<Vec<Real>>> {
    let row = |from: usize| {
        let (intervals, stays) =
            (counts.intervals(from).into_iter().enumerate(), absorbing.contains(&from));
        intervals
            .map(|(to, interval)| Real(if stays { f64::from(to == from) } else { interval[end] }))
            .collect()
    };
    Finding::Found((0..counts.seen().states()).map(row).collect())
}

/// `None` if most draws have other classes than the estimate, so that their answers don't compare.
fn from_draws(problem: &Problem, scope: Scope, draws: usize) -> Result<Option<Intervals>, Failure> {
    let estimate = &*problem.subject.float;
    let shape = answers_of(estimate.clone(), problem, scope)?;
    let draw = |number: usize| {
        let mut generator = Streams::Points.get(problem.driver.plan().seed, number as u64);
        let mut gamma =
            |shape| generator.sample(Gamma::new(shape, 1.0).expect("a count is positive"));
        let sources = problem.evidence.iter().map(|evidence| match evidence {
            Evidence::Observed(counts) => counts.draw(&mut gamma),
            Evidence::Given(moves) => moves.clone(),
        });
        let chain = problem.recipe.apply(sources.collect(), &problem.driver)?.chain;
        let is_alike = closed_classes(&chain).eq(closed_classes(estimate));
        is_alike.then(|| Ok(listed(&answers_of(chain, problem, scope)?))).transpose()
    };

    let (estimates, most_beyond) = (listed(&shape), (draws + 1) / PER_MISS);
    let (mut tails, mut kept) = (vec![Vec::new(); estimates.len()], 0);
    for first in (0..draws).step_by(BATCH) {
        let batch: Result<Vec<_>, Failure> =
            parallel::map(first..draws.min(first + BATCH), draw).into_iter().collect();
        let batch: Vec<_> = batch?.into_iter().flatten().collect();
        kept += batch.len();
        parallel::for_each(tails.iter_mut().enumerate(), |(place, tails)| {
            tails.extend(batch.iter().map(|numbers| numbers[place]));
            keep_tails(tails, most_beyond);
        });
    }
    if 2 * kept < draws {
        return Ok(None);
    }
    let beyond = ((kept + 1) / PER_MISS).max(1);
    tails.iter_mut().for_each(|tails| tails.sort_unstable_by(f64::total_cmp));
    let end = |pick: &dyn Fn(&[f64], f64) -> f64| {
        let mut ends =
            zip(&tails, &estimates).map(|(tails, &estimate)| Real(pick(tails, estimate)));
        Conversion { number: &mut |_| ends.next(), is_bare: true }.all(&shape)
    };
    let low = end(&|tails, estimate| tails[beyond - 1].min(estimate));
    let high = end(&|tails, estimate| tails[tails.len() - beyond].max(estimate));
    Ok(Some(Intervals { low, high }))
}

fn answers_of(chain: Chain, problem: &Problem, scope: Scope) -> Result<Numbers<Value>, Failure> {
    let (mut examiner, subject) =
        (Examiner::default(), Subject::new(problem.subject.states.clone(), chain));
    // The estimate has passed the same questions, so only the numbers themselves can fail.
    let numbers = answer(&mut examiner, &subject, &problem.questions, scope)
        .map_err(|_| Failure::NotConverged)?;
    examiner.failure().map_or(Ok(numbers), Err)
}

fn closed_classes(chain: &Chain) -> impl Iterator<Item = &[usize]> {
    chain.classes().filter(|class| class.closed).map(|class| class.states)
}

fn listed(numbers: &Numbers<Value>) -> Vec<f64> {
    let mut list = Vec::new();
    let mut note = |value: &Value| {
        list.push(value.float());
        Some(())
    };
    Conversion { number: &mut note, is_bare: true }.all(numbers);
    list
}

/// Drops all but the `count` least and the `count` greatest.
fn keep_tails(values: &mut Vec<f64>, count: usize) {
    if values.len() > 2 * count {
        let middle = count..values.len() - count;
        values.select_nth_unstable_by(middle.end, f64::total_cmp);
        values[..middle.end].select_nth_unstable_by(middle.start, f64::total_cmp);
        values.drain(middle);
    }
}
