//! From any point to a feasible local minimum, by the method of multipliers (Hestenes; Powell, 1969).

use mh_core::optimise::{Found, Lagrangian, Relation};

use super::descend::descend;
use super::landscape::{LEAST_SIZE, Landscape};
use super::region::{FAR, clamp, is_bounded};

/// The most updates of the multipliers.
const MOST_ROUNDS: i32 = 40;
/// Past this firmness the value is lost in the costs' rounding.
const MOST_FIRMNESS: f64 = 1e13;
/// An equality holds if its gap is within this share of the size of its terms.
const EQUALITY: f64 = 1e-12;
/// How far inside the inequalities to aim, as shares of the same, until they hold as written.
const MARGINS: [f64; 4] = [0.0, 1e-15, 1e-13, 1e-9];
/// Restoring a point may overrun the budget by this factor, since without it there is no answer.
const OVERRUN: f64 = 1.05;

/// Descends from a point to the bottom of its basin, and offers a feasible point there.
pub(super) fn settle(land: &mut Landscape, mut point: Vec<f64>, scales: &[f64], mut firmness: f64) {
    if land.relations.is_empty() {
        descend(land, &mut point, scales, 0.0);
        return;
    }
    if !land.merit(&point).is_finite() {
        // The function may well be defined only where the constraints hold.
        restore(land, &mut point, scales);
    }
    let spans = land.calibrate(&point, scales, firmness);
    let mut last_miss = f64::INFINITY;
    for round in 0..MOST_ROUNDS {
        // While the multipliers are rough, so may the minimum be.
        let tolerance = spans[0] * 1e-7 * 0.01_f64.powi(round);
        let outputs = descend(land, &mut point, scales, tolerance);
        let mut miss = 0.0_f64;
        for ((cost, &gap), span) in land.costs.iter_mut().zip(&outputs[1..]).zip(&spans[1..]) {
            miss = miss.max(cost.counted(gap).abs() / span);
            cost.learn(gap, 1.0);
        }
        if (miss < 1e-11 && round >= 5) || firmness > MOST_FIRMNESS || land.is_over() {
            break;
        }
        if miss > 0.25 * last_miss {
            firmness *= 10.0;
            land.costs.iter_mut().for_each(|cost| cost.stiffness *= 10.0);
        }
        last_miss = miss;
    }
    restore(land, &mut point, scales);
}

/// Moves a point to a feasible one nearby, whatever that does to its value, and offers that.
/// Returns the value if it got there.
pub(super) fn restore(land: &mut Landscape, point: &mut Vec<f64>, scales: &[f64]) -> Option<f64> {
    let deadline = std::mem::replace(&mut land.deadline, OVERRUN);
    let spans = land.calibrate(point, scales, 1.0);
    let (mut sizes, mut value) = (vec![0.0; spans.len()], None);
    land.has_value = false;
    for margin in MARGINS {
        for (at, &relation) in land.relations.iter().enumerate() {
            let stiffness = spans[1 + at].powi(-2);
            let margin = if relation == Relation::Equal { 0.0 } else { margin * sizes[1 + at] };
            land.costs[at] = Lagrangian { relation, multiplier: stiffness * margin, stiffness };
        }
        let outputs = descend(land, point, scales, 0.0);
        sizes = sizes_of_terms(land, point, &outputs, scales);
        let holds_within = |share: f64, is_lenient: bool| {
            (land.relations.iter().zip(&outputs[1..]).zip(&sizes[1..])).all(
                |((&relation, &gap), size)| {
                    let is_allowed = is_lenient || relation == Relation::Equal;
                    relation.violation(gap)
                        <= if is_allowed { share * size + f64::MIN_POSITIVE } else { 0.0 }
                },
            )
        };
        if holds_within(EQUALITY, false) {
            land.searcher.offer(0.0, outputs[0], || point.clone());
            value = Some(outputs[0]);
        }
        if value.is_some() || !holds_within(MARGINS[3], true) {
            break;
        }
    }
    (land.has_value, land.deadline) = (true, deadline);
    value
}

/// For each output, how far it moves if every coordinate moves by its own size.
fn sizes_of_terms(
    land: &mut Landscape,
    point: &[f64],
    outputs: &[f64],
    scales: &[f64],
) -> Vec<f64> {
    let (mut sizes, gaps) = (vec![0.0; outputs.len()], Vec::from_iter(1..outputs.len()));
    land.differences(point, outputs, scales, &gaps, |at, output, derivative| {
        let least = LEAST_SIZE * scales[at].min(1.0);
        sizes[output] += derivative.abs() * point[at].abs().max(least);
    });
    sizes
}

/// Follows the best point outwards for as long as it gains by that, and if it gains for ever, says so.
///
/// A descent alone would stall far out, where its steps are lost to rounding.
pub(super) fn follow_outwards(land: &mut Landscape) {
    const LEAP: f64 = 100.0;
    // Constraints may hold it some way short of the edge.
    const GONE: f64 = 1e-10 * FAR;
    let restored = |land: &mut Landscape, point: &mut Vec<f64>| {
        let scales = Vec::from_iter(point.iter().map(|value| value.abs().max(1.0)));
        restore(land, point, &scales)
    };
    while land.searcher.best().is_answer() && !land.is_over() {
        let Found { value, mut point, .. } = land.searcher.best().clone();
        let open = Vec::from_iter((0..point.len()).filter(|&at| !is_bounded(land.ranges[at])));
        let farthest = open.iter().map(|&at| point[at].abs()).fold(0.0, f64::max);
        if farthest >= GONE {
            // It may only have drifted there, along a coordinate that no longer matters.
            let mut nearer = point.clone();
            for &at in open.iter().filter(|&&at| point[at].abs() > FAR.powf(0.25)) {
                nearer[at] = clamp(point[at].abs().sqrt().copysign(point[at]), land.ranges[at]);
            }
            match restored(land, &mut nearer).filter(|&own| own <= value) {
                Some(_) if nearer.iter().all(|it| it.abs() < GONE) => {
                    land.searcher.prefer(Found { violation: 0.0, value, point: nearer });
                }
                _ => land.searcher.offer(0.0, f64::NEG_INFINITY, || point),
            }
            return;
        }
        // Only the coordinates that are running away go on, and the others keep their places.
        for &at in &open {
            let (low, high) = land.ranges[at];
            if point[at].abs() > farthest.sqrt() {
                point[at] = (LEAP * point[at]).clamp(low, high);
            }
        }
        if point == land.searcher.best().point {
            return;
        }
        restored(land, &mut point);
        let best = land.searcher.best();
        if best.value >= value || open.iter().all(|&at| best.point[at].abs() < 2.0 * farthest) {
            return;
        }
    }
}
