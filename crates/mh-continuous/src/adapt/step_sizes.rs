//! Tuning the size of a leapfrog step, from the errors in the energy of many chains.

use mh_core::quantile;

use super::ensemble::Outcome;

/// The chance of acceptance that a chain's own step size aims for.
const TARGET_ACCEPTANCE: f64 = 0.82;
/// The mean rise in energy that a shared one aims for, with falls counted as 0. On a normal target
/// that accepts nine in ten. But a trajectory that fails outright counts for `FAILURE`, so a stiff
/// region, where chains would stick, shortens the step long before it lowers the acceptance.
pub(super) const TARGET_RISE: f64 = 0.13;
const FAILURE: f64 = 10.0;
/// Steps are far too short if they are accepted this often, or if a trajectory's error is this small.
const TIMID: f64 = 0.95;
const TIMID_ERROR: f64 = 0.02;

/// How step sizes change after each trajectory.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rule {
    /// Each by its own chain's error, as in Robbins and Monro's method.
    Own,
    /// All alike, by the errors of all.
    Shared,
    Fixed,
}

impl Rule {
    /// Changes the `sizes` after the trajectory that is this `turn` of a window.
    pub(super) fn adapt(self, sizes: &mut [f64], outcomes: &[Outcome], turn: usize) {
        // The rise grows at least as the square of the step, and each look at it counts for less.
        let shared = (TARGET_RISE / rise(outcomes)).powf(0.35 / (1.0 + 0.5 * turn as f64));
        for (size, outcome) in sizes.iter_mut().zip(outcomes) {
            let factor = match self {
                Self::Own => own_factor(outcome.error),
                Self::Shared => shared.clamp(0.6, 1.4),
                Self::Fixed => 1.0,
            };
            *size = (*size * factor).clamp(1e-30, 1e3);
        }
    }

    /// Whether steps are still growing, as those of chains that began at a wall or in a neck are.
    pub(super) fn is_timid(self, outcomes: &[Outcome]) -> bool {
        let is_often = mean(outcomes, chance) > TIMID;
        is_often && (self == Self::Own || rise(outcomes) < TARGET_RISE / 3.0)
    }
}

pub(super) fn typical(sizes: &[f64]) -> f64 {
    quantile(sizes.iter().copied(), 0.5)
}

pub(super) fn rise(outcomes: &[Outcome]) -> f64 {
    mean(outcomes, |error| error.clamp(0.0, FAILURE))
}

fn own_factor(error: f64) -> f64 {
    let haste = match chance(error) {
        // A trajectory that broke down altogether says that the step is far too long.
        0.0 => 0.5,
        _ if error.abs() < TIMID_ERROR => 1.6,
        _ => 1.0,
    };
    haste * (1.2 * (chance(error) - TARGET_ACCEPTANCE)).exp()
}

/// The chance of acceptance that an error allows, were there no walls.
fn chance(error: f64) -> f64 {
    (-error).exp().min(1.0)
}

fn mean(outcomes: &[Outcome], of_error: fn(f64) -> f64) -> f64 {
    outcomes.iter().map(|outcome| of_error(outcome.error)).sum::<f64>() / outcomes.len() as f64
}
