//! Where the integrand's mass lies: the peaks of the sampler's fit, and any poles.

use super::cover::{Cover, Frame};
use super::pole::Pole;
use super::task::{Halt, Task};
use crate::{Component, Error, Fit};

/// A pole of this shape or more is taken to have no integral. Measuring it is good to a few percent.
const DIVERGENT: f64 = 0.92;

/// A peak this many times longer than it is wide is a level ridge, cut short only by rounding.
const ENDLESS: f64 = 1e8;

/// No more points than this are checked for a pole.
const MOST_PROBES: usize = 12;

/// A cover of the peaks and poles, if there are any. The search also climbs from `leads`.
///
/// An integrand that defeats the fit is left to the other rules, which find out for themselves
/// whether it is undefined or diverges.
pub(super) fn cover(task: &Task, leads: &[Vec<f64>]) -> Result<Option<Cover>, Halt> {
    let Task { integrand, domain, driver, .. } = task;
    let mut peaks = match Fit::new(*integrand, domain.bounds, leads, driver, driver.plan().seed) {
        Ok(fit) => {
            task.count_evaluations(fit.evaluations());
            // The fit finds each axis's reach alone. Where a condition cuts the peak off, a
            // typical point, which moves along all the axes at once, may always fall outside.
            let always_misses = !fit.log_mass().is_finite();
            let scale =
                if always_misses { (domain.dimension() as f64).sqrt().recip() } else { 1.0 };
            fit.mixture()
                .components()
                .iter()
                .map(|peak| (peak.weight, frame(peak, scale)))
                .collect()
        }
        // A warp can still learn each axis's place and scale from a standard bell.
        Err(Error::TooManyVariables { .. }) => vec![(1.0, Frame::standard(domain.dimension()))],
        Err(_) => Vec::new(),
    };
    let leads = leads.iter().map(|lead| domain.bounds.unconstrain(lead));
    let poles = poles(task, leads.chain(peaks.iter().map(|(_, frame)| frame.mean.clone())));
    if poles.iter().any(|pole| pole.shape >= DIVERGENT) {
        return Err(Halt::Infinite);
    }
    peaks.retain(|(_, frame)| !poles.iter().any(|pole| pole.is_at(&frame.mean)));
    if poles.is_empty() && peaks.iter().any(|(_, frame)| is_endless(frame)) {
        return Err(Halt::Unbounded);
    }
    if let Some(steepest) = poles.iter().map(|pole| pole.shape).reduce(f64::max) {
        task.allow_poles(steepest);
    }
    let is_empty = peaks.is_empty() && poles.is_empty();
    Ok((!is_empty).then(|| Cover::around(domain.bounds, peaks, &poles)))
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

fn frame(peak: &Component, scale: f64) -> Frame {
    let factor = peak.factor() * scale;
    let row = |index: usize| {
        let entries = (0..=index).map(|column| factor[(index, column)]);
        let first = entries.clone().position(|entry| entry != 0.0).unwrap_or(index);
        entries.skip(first).collect()
    };
    Frame { mean: peak.mean.as_slice().to_vec(), factor: (0..factor.nrows()).map(row).collect() }
}
