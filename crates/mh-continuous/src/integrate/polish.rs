//! More work on a poor fit. A sampler can fall back on other moves, but an integral can't.

use mh_core::{Driver, Plan};
use nalgebra::{DMatrix, DVector};

use super::task::Task;
use crate::fit::Trial;
use crate::survey::Survey;
use crate::{Component, Error, Fit, Mixture, Proposal, Sampler};

/// A fit is left alone if this share of its draws are effective.
const GOOD_ENOUGH: f64 = 0.2;

/// In more variables than this, EM learns slowly from weighted draws, and chains do better.
const MOST_FOR_EM: usize = 16;

/// The draws in each round.
const BATCH: usize = 1 << 13;

const MOST_ROUNDS: usize = 16;

/// The fit, or something better if it is poor.
pub(super) fn polished(
    task: &Task,
    survey: &mut Survey,
    fit: Fit,
    seed: u64,
) -> Result<Trial, Error> {
    if fit.efficiency() > GOOD_ENOUGH {
        return Ok(fit.trial);
    }
    // Where a condition cuts off many of the fit's draws, it would stop Hamiltonian chains too.
    let suits_chains = task.domain.dimension() > MOST_FOR_EM
        && task.integrand.gradient().is_some()
        && is_seldom_zero(survey, fit.mixture())?;
    let mut best = fit.trial;
    let peaks = best.mixture.components().len();
    if suits_chains {
        if let Ok(Some(mixture)) = from_chains(task, seed) {
            best = better(best, Trial::new(survey, mixture, BATCH)?);
        }
    } else {
        // The edge of a condition stops each climb at a different place, though there is one peak.
        if peaks > 1 {
            let single = refined(survey, merged(best.mixture.components()))?;
            best = better(best, single);
        }
        if best.mixture.components().len() == peaks {
            best = refined(survey, best.mixture)?;
        }
    }
    Ok(best)
}

/// A rival with one peak may seem efficient only because it has lost the others.
fn better(holder: Trial, rival: Trial) -> Trial {
    let gain = rival.log_mass() - holder.log_mass();
    let is_sound = rival.efficiency() > holder.efficiency().max(0.01);
    if (is_sound && gain > -0.3) || (gain > 1.0 && holder.mixture.components().len() == 1) {
        rival
    } else {
        holder
    }
}

fn is_seldom_zero(survey: &mut Survey, mixture: &Mixture) -> Result<bool, Error> {
    let peak = &mixture.components()[0];
    let factor = peak.factor();
    let mut draw =
        || (&peak.mean + &factor * DVector::from_vec(survey.normals(peak.mean.len()))).data.into();
    let draws: Vec<_> = (0..32).map(|_| draw()).collect();
    Ok(survey.values(&draws)?.iter().filter(|value| value.is_finite()).count() > 28)
}

/// One peak with the mean and covariance of Hamiltonian chains' draws. In a hierarchical model the
/// mode, where the fit begins, lies far from them.
fn from_chains(task: &Task, seed: u64) -> Result<Option<Mixture>, Error> {
    let (bounds, dimension) = (task.domain.bounds, task.domain.dimension());
    let plan = task.driver.plan();
    let time = plan.time_limit().map(|limit| limit.saturating_sub(task.driver.elapsed()) / 2);
    let driver = Driver::start(&Plan {
        seed,
        time,
        ess: Some(1.0),
        interrupt: plan.interrupt.clone(),
        ..Plan::default()
    });
    let sampler = Sampler::from_density(task.integrand)
        .bounds(bounds.clone())
        .proposal(Proposal::Hamiltonian);
    let mut chains = sampler.warm_up(&driver)?;
    let mut draws = Vec::new();
    // The noise of a covariance costs efficiency as the square of the dimension over the draws.
    while draws.len() < (2 * dimension.pow(2)).clamp(4096, 1 << 15) && driver.stopped().is_none() {
        chains.step();
        draws.extend(
            chains.points().iter().map(|point| DVector::from_vec(bounds.unconstrain(point))),
        );
    }
    task.count_evaluations(draws.len() as u64);
    let count = draws.len() as f64;
    Ok((draws.len() > 2 * dimension).then(|| {
        let mean = draws.iter().sum::<DVector<f64>>() / count;
        draws.iter_mut().for_each(|draw| *draw = (&*draw - &mean) / count.sqrt());
        single(mean, &draws)
    }))
}

fn refined(survey: &mut Survey, mixture: Mixture) -> Result<Trial, Error> {
    let mut latest = Trial::new(survey, mixture, BATCH)?;
    let (mut best, mut stale) = (latest.clone(), 0);
    for _ in 0..MOST_ROUNDS.min(128 / best.mixture.components().len()) {
        let has_hits = latest.log_mass().is_finite();
        let next = if has_hits { latest.refitted() } else { halved(&latest.mixture) };
        latest = Trial::new(survey, next, BATCH)?;
        stale =
            if !has_hits || latest.efficiency() > 1.15 * best.efficiency() { 0 } else { stale + 1 };
        if latest.efficiency() >= 0.8 * best.efficiency() {
            best = latest.clone();
        }
        if stale == 3 || best.efficiency() > 2.0 * GOOD_ENOUGH {
            break;
        }
    }
    Ok(best)
}

/// The fit finds each axis's reach alone. Where a condition cuts a peak off, a draw that moves
/// along all the axes at once may always fall outside.
fn halved(mixture: &Mixture) -> Mixture {
    let halve =
        |peak: &Component| Component::new(peak.weight, peak.mean.clone(), &(peak.factor() / 2.0));
    Mixture::new(mixture.components().iter().map(halve).collect(), mixture.tail_share())
}

/// One peak with the mean and covariance of them all.
fn merged(peaks: &[Component]) -> Mixture {
    let mean: DVector<f64> = peaks.iter().map(|peak| &peak.mean * peak.weight).sum();
    let mut axes = Vec::new();
    for peak in peaks {
        axes.extend(peak.factor().column_iter().map(|axis| axis * peak.weight.sqrt()));
        axes.push((&peak.mean - &mean) * peak.weight.sqrt());
    }
    single(mean, &axes)
}

/// The peak whose covariance is the sum of the squares of `axes`.
fn single(mean: DVector<f64>, axes: &[DVector<f64>]) -> Mixture {
    Mixture::new(vec![Component::new(1.0, mean, &DMatrix::from_columns(axes))], 0.1)
}
