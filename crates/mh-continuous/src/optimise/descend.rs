//! Descent by limited-memory BFGS (Nocedal, 1980), projected onto the bounds.
//!
//! The line search tries 32 lengths at once, over thirteen powers of ten. It is nearly exact, needs
//! no slopes, and doesn't mind kinks, walls or a first step of quite the wrong size.

use std::collections::VecDeque;
use std::sync::LazyLock;

use mh_lanes::{Lanes, WIDTH};
use nalgebra::DVector;

use super::landscape::Landscape;

/// The steps that are remembered. Badly scaled problems need about one for each variable.
const MEMORY: usize = 60;
/// A descent ends once this many steps in a row have gained next to nothing.
const PATIENCE: usize = 3;

/// The multiples of a step that are tried. They lie closest together near 1.
static LADDER: LazyLock<Lanes> = LazyLock::new(|| {
    Lanes::from_fn(|lane| {
        let rung = lane as f64 - 20.0;
        (rung * (0.25 + 0.07 * rung.abs())).exp2()
    })
});

/// Takes a point downhill until steps gain less than `tolerance`, or than rounding. Returns the
/// value and the gaps there.
pub(super) fn descend(
    land: &mut Landscape,
    point: &mut Vec<f64>,
    scales: &[f64],
    tolerance: f64,
) -> Vec<f64> {
    let (size, mut merit) = (point.len(), land.merit(point));
    let mut outputs = land.outputs(0);
    // Steps and gradients are in units of the scales.
    let mut memory: VecDeque<[DVector<f64>; 2]> = VecDeque::new();
    let mut last: Option<[DVector<f64>; 2]> = None;
    let (mut stride, mut idle) = (0.01, 0);
    for _ in 0..500 + 50 * size {
        if idle == PATIENCE || !merit.is_finite() || land.is_over() {
            break;
        }
        let gradient = land.gradient(point, &outputs, scales);
        let gradient = DVector::from_fn(size, |at, _| gradient[at] * scales[at]);
        if let Some([step, before]) = last.take() {
            memory.truncate(MEMORY - 1);
            memory.push_front([step, &gradient - before]);
        }
        let free = DVector::from_fn(size, |at, _| {
            let (low, high) = land.ranges[at];
            f64::from(point[at] != if gradient[at] > 0.0 { low } else { high })
        });
        let downhill = -gradient.component_mul(&free);
        let Some(steepest) = (&downhill / downhill.amax()).try_normalize(0.0) else { break };

        let newton = quasi_newton(downhill, &free, &memory);
        let directions =
            newton.into_iter().chain([stride, stride * LADDER[0]].map(|it| &steepest * it));
        let mut tries = directions.enumerate().filter_map(|(attempt, direction)| {
            let (lane, lower) = along(land, point, &direction, scales);
            (lower < merit).then_some((attempt, lane, lower))
        });
        let Some((attempt, lane, lower)) = tries.next() else { break };
        if attempt > 0 {
            memory.clear();
        }
        let next = land.point(lane);
        let step = DVector::from_fn(size, |at, _| (next[at] - point[at]) / scales[at]);
        let is_idle = merit - lower <= tolerance.max(4.0 * f64::EPSILON * merit.abs());
        idle = if is_idle { idle + 1 } else { 0 };
        (*point, merit, outputs, stride) = (next, lower, land.outputs(lane), step.norm());
        last = Some([step, gradient]);
    }
    outputs
}

/// The lane and merit of the best rung of the ladder along a direction.
fn along(
    land: &mut Landscape,
    point: &[f64],
    direction: &DVector<f64>,
    scales: &[f64],
) -> (usize, f64) {
    let (ladder, direction) = (&*LADDER, direction.as_slice());
    land.best_of(
        WIDTH,
        #[inline(always)]
        |at, lane| point[at] + ladder[lane] * (direction[at] * scales[at]),
    )
}

/// The two-loop recursion on the `free` coordinates. `None` if no step has shown any curvature.
fn quasi_newton(
    mut direction: DVector<f64>,
    free: &DVector<f64>,
    memory: &VecDeque<[DVector<f64>; 2]>,
) -> Option<DVector<f64>> {
    let confine = |vector: &mut DVector<f64>| vector.component_mul_assign(free);
    let (mut used, mut scale, mut own) = (Vec::new(), None, free.clone());
    for [step, change] in memory {
        own.copy_from(change);
        confine(&mut own);
        let (curvature, square) = (step.dot(&own), own.norm_squared());
        if curvature > 0.0 && square > 0.0 {
            let share = step.dot(&direction) / curvature;
            direction.axpy(-share, &own, 1.0);
            scale.get_or_insert(curvature / square);
            used.push((step, change, curvature, share));
        }
    }
    direction *= scale?;
    for (step, change, curvature, share) in used.into_iter().rev() {
        direction.axpy(share - change.dot(&direction) / curvature, step, 1.0);
        confine(&mut direction);
    }
    Some(direction)
}
