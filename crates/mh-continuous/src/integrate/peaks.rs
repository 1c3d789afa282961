//! Where the integrand's mass lies: the peaks of the sampler's fit, and any poles.

use super::cover::{Cover, Frame, Peak};
use super::mirror::completed;
use super::pole::Pole;
use super::polish::polished;
use super::task::{Halt, Task};
use crate::survey::Survey;
use crate::{Component, Error, Fit, Unconstrained};

/// A pole of this shape or more is taken to have no integral. Measuring it is good to a few percent.
const DIVERGENT: f64 = 0.92;

/// A peak this many times longer than it is wide is a level ridge, cut short only by rounding.
const ENDLESS: f64 = 1e8;

/// No more points than this are checked for a pole.
const MOST_PROBES: usize = 12;

/// A cover of the peaks and poles, if there are any. The search also climbs from `leads`.
///
/// An integrand that defeats the fit is left to the other rules, which find out for themselves
/// whether it is undefined or diverges, unless they are `is_lost` too.
pub(super) fn cover(task: &Task, leads: &[Vec<f64>], is_lost: bool) -> Result<Option<Cover>, Halt> {
    let domain = &task.domain;
    let mut peaks = match fitted(task, leads) {
        Ok(peaks) => peaks,
        // A warp can still learn each axis's place and scale from a standard bell.
        Err(Error::TooManyVariables { .. }) => {
            vec![Peak { weight: 1.0, tail_share: 0.1, frame: Frame::standard(domain.dimension()) }]
        }
        Err(Error::Improper { .. }) if is_lost => return Err(Halt::Unbounded),
        Err(_) => Vec::new(),
    };
    let leads = leads.iter().map(|lead| domain.bounds.unconstrain(lead));
    let poles = poles(task, leads.chain(peaks.iter().map(|peak| peak.frame.mean.clone())));
    if poles.iter().any(|pole| pole.shape >= DIVERGENT) {
        return Err(Halt::Infinite);
    }
    peaks.retain(|peak| !poles.iter().any(|pole| pole.is_at(&peak.frame.mean)));
    if poles.is_empty() && peaks.iter().any(|peak| is_endless(&peak.frame)) {
        return Err(Halt::Unbounded);
    }
    if let Some(steepest) = poles.iter().map(|pole| pole.shape).reduce(f64::max) {
        task.allow_poles(steepest);
    }
    let is_empty = peaks.is_empty() && poles.is_empty();
    Ok((!is_empty).then(|| Cover::around(domain.bounds, peaks, &poles)))
}

fn fitted(task: &Task, leads: &[Vec<f64>]) -> Result<Vec<Peak>, Error> {
    let Task { integrand, domain, driver, .. } = task;
    // A second search should start from other places than the first.
    let seed = driver.plan().seed ^ (task.evaluations() << 20);
    let fit = Fit::new(*integrand, domain.bounds, leads, driver, seed)?;
    task.count_evaluations(fit.evaluations());
    let mut survey = Survey::new(Unconstrained::new(*integrand, domain.bounds), driver, !seed);
    let trial = polished(task, &mut survey, fit, seed)?;
    // The worse the fit, the more is left to the heavy tails.
    let tail_share = (0.4 * (1.0 - trial.efficiency())).clamp(0.02, 0.25);
    let mixture = completed(&mut survey, trial.mixture, seed)?;
    task.count_evaluations(survey.evaluations);
    let peak = |peak: &Component| Peak { weight: peak.weight, tail_share, frame: frame(peak) };
    Ok(mixture.components().iter().map(peak).collect())
}

fn poles(task: &Task, starts: impl Iterator<Item = Vec<f64>>) -> Vec<Pole> {
    let mut poles: Vec<Pole> = Vec::new();
    for start in starts.filter(|start| start.iter().all(|free| free.is_finite())).take(MOST_PROBES)
    {
        let is_new = |free: &[f64]| !poles.iter().any(|pole| pole.is_at(free));
        let found = is_new(&start).then(|| Pole::near(task, &start)).flatten();
        poles.extend(found.filter(|pole| is_new(&pole.place)));
    }
    poles
}

fn is_endless(frame: &Frame) -> bool {
    let is_thin =
        |row: &Vec<f64>| row.iter().any(|entry| entry.abs() > ENDLESS * row[row.len() - 1].abs());
    frame.factor.iter().any(is_thin)
}

fn frame(peak: &Component) -> Frame {
    let factor = peak.factor();
    let row = |index: usize| {
        let entries = (0..=index).map(|column| factor[(index, column)]);
        let first = entries.clone().position(|entry| entry != 0.0).unwrap_or(index);
        entries.skip(first).collect()
    };
    Frame { mean: peak.mean.as_slice().to_vec(), factor: (0..factor.nrows()).map(row).collect() }
}
