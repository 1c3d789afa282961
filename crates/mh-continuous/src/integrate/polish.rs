//! More work on a poor fit. A sampler can fall back on other moves, but an integral can't.

use nalgebra::{DMatrix, DVector};

use super::task::Task;
use crate::fit::Trial;
use crate::survey::Survey;
use crate::{Component, Error, Fit, Mixture, Unconstrained};

/// A fit is left alone if this share of its draws are effective.
const GOOD_ENOUGH: f64 = 0.2;

/// Past this many variables, no affordable batch can improve a covariance.
const MOST_VARIABLES: usize = 120;

const MOST_ROUNDS: usize = 16;

/// The best of the fit, its refits on larger batches, and those of all its peaks merged into one.
/// Merging helps where a condition's edge has stopped each climb at a different place.
pub(super) fn polished(task: &Task, fit: Fit, seed: u64) -> Result<Trial, Error> {
    if fit.efficiency() > GOOD_ENOUGH || task.domain.dimension() > MOST_VARIABLES {
        return Ok(fit.trial);
    }
    let target = Unconstrained::new(task.integrand, task.domain.bounds);
    let mut survey = Survey::new(target, task.driver, !seed);
    let mut best = refined(&mut survey, fit.mixture().clone())?;
    if fit.mixture().components().len() > 1 && best.efficiency() < GOOD_ENOUGH {
        let single = refined(&mut survey, merged(best.mixture.components()))?;
        // It may seem efficient only because it has lost a peak.
        if single.efficiency() > best.efficiency() && single.log_mass() > best.log_mass() - 0.3 {
            best = single;
        }
    }
    task.count_evaluations(survey.evaluations);
    Ok(best)
}

fn refined(survey: &mut Survey, mixture: Mixture) -> Result<Trial, Error> {
    let count = (32 * survey.dimension().pow(2)).clamp(1 << 13, 1 << 15).next_power_of_two();
    let mut latest = Trial::new(survey, mixture, count)?;
    let (mut best, mut stale) = (latest.clone(), 0);
    for _ in 0..MOST_ROUNDS {
        let has_hits = latest.log_mass().is_finite();
        let next = if has_hits { latest.refitted() } else { halved(&latest.mixture) };
        latest = Trial::new(survey, next, count)?;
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
    Mixture::new(vec![Component::new(1.0, mean, &DMatrix::from_columns(&axes))], 0.1)
}
