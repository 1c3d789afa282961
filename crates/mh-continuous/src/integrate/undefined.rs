//! Telling an integrand that is really undefined or infinite from one that merely overflows.
//!
//! `x^3 / (exp(x) - 1)` has no finite value in doubles near either end of its range, yet nothing
//! is lost by taking it as zero there, because it has long faded away. `sqrt(x)` on `-1..1` has not.

use mh_lanes::Lanes;

use super::task::{Halt, Task};
use crate::rows::splat;
use crate::undefined::harmful_nan;
use crate::{Density, Evaluator, Unconstrained};

/// So many points are followed up each time that a stratum grows.
const CHECKED: usize = 6;

/// A path need go no further than this to show whether the integrand fades.
const FAR_ENOUGH: f64 = 1e25;

/// Passes if the integrand fades away on the path from `typical` to each of some of `points`.
pub(super) fn excuse(
    task: &Task,
    points: &[Vec<f64>],
    typical: Option<&[f64]>,
) -> Result<(), Halt> {
    if points.is_empty() {
        return Ok(());
    }
    let bounds = task.domain.bounds;
    let freed = |point: &[f64]| -> Vec<f64> {
        bounds.unconstrain(point).iter().map(|free| free.clamp(-FAR_ENOUGH, FAR_ENOUGH)).collect()
    };
    let typical = typical.map_or(vec![0.0; bounds.dimension()], freed);
    let unconstrained = Unconstrained::new(task.integrand, bounds);
    let mut log_density = unconstrained.log_density();
    let mut finite_or_nan: Evaluator = Box::new(move |points, active, values| {
        log_density(points, active, values);
        values[0] = values[0].map(|value| if value == f64::INFINITY { f64::NAN } else { value });
    });
    let mut checked = points.iter().step_by(points.len().div_ceil(CHECKED));
    let harmful =
        checked.find(|point| harmful_nan(&mut finite_or_nan, &typical, &freed(point)).is_some());
    match harmful.map(|point| fault_at(task, point)) {
        Some(Halt::Infinite) if task.lost_at_poles().is_some() => Ok(()),
        fault => fault.map_or(Ok(()), Err),
    }
}

fn fault_at(task: &Task, point: &[f64]) -> Halt {
    let mut values = [Lanes::ZERO; 2];
    task.integrand.signed()(&splat(point), 1, &mut values);
    if values[0][0].is_nan() { Halt::Undefined(point.to_vec()) } else { Halt::Infinite }
}
