//! A periodogram for any model: one coordinate is scanned, with the others fitted at each place.
//!
//! A peak that is one cycle in tens of thousands is too narrow for a population to meet. At each of
//! many evenly spread values, Newton's step in the other coordinates would gain `Σ gᵢ² / 2hᵢ`, for
//! gradients `g` and curvatures `h`. For a wave's two amplitudes, that is Schuster's periodogram.

use crate::approx::BatchEvaluator;
use crate::error::Error;
use crate::rows::Point;

/// How many of the best places are given.
const KEPT: usize = 32;
/// How many places are evaluated together.
const CHUNK: usize = 1 << 13;
/// The places are the quantiles of a logistic distribution of this scale, as wide as the cloud.
const SPREAD: f64 = 2.0;

/// The highest of `count` places along an `axis` through a point, each after a step in the `fitted`
/// coordinates. All are unconstrained.
pub(super) fn scan(
    evaluator: &mut BatchEvaluator,
    through: &Point,
    axis: usize,
    fitted: &[usize],
    count: usize,
) -> Result<Vec<Point>, Error> {
    let scales = Vec::from_iter(through.iter().map(|value| 1e-3 * value.abs().max(1.0)));
    let moved = |at: usize, value: f64| {
        let mut point = through.clone();
        point[at] = value;
        point
    };
    let beside = fitted.iter().map(|&at| moved(at, through[at] + scales[at]));
    let stencil = Vec::from_iter([through.clone()].into_iter().chain(beside));
    let slopes = evaluator.gradients(&stencil, &scales)?;
    let curvature =
        |(&at, there): (&usize, &Point)| (at, (slopes[0][1 + at] - there[1 + at]) / scales[at]);
    let curvatures = fitted.iter().zip(&slopes[1..]).map(curvature);
    let curvatures = Vec::from_iter(curvatures.filter(|it| it.1 > 0.0));

    let is_bounded = evaluator.target.bounds().is_bounded(axis);
    let place = |number: usize| {
        let share = (number as f64 + 0.5) / count as f64;
        let value = SPREAD * (share / (1.0 - share)).ln();
        // A bounded coordinate is a logarithm already.
        moved(axis, if is_bounded { value } else { value.sinh() })
    };
    let mut best: Vec<(f64, Point)> = Vec::new();
    for first in (0..count).step_by(CHUNK) {
        let points = Vec::from_iter((first..count.min(first + CHUNK)).map(place));
        let gradients = evaluator.gradients(&points, &scales)?;
        for (mut point, gradient) in points.into_iter().zip(gradients) {
            let mut height = gradient[0];
            for &(at, curvature) in &curvatures {
                point[at] += gradient[1 + at] / curvature;
                height += gradient[1 + at].powi(2) / (2.0 * curvature);
            }
            if height.is_finite() && best.get(KEPT - 1).is_none_or(|last| height > last.0) {
                best.insert(best.partition_point(|other| other.0 >= height), (height, point));
                best.truncate(KEPT);
            }
        }
    }
    Ok(best.into_iter().map(|(_, point)| point).collect())
}
