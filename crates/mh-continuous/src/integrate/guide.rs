//! An importance density for a rare event: the density without the event, moved onto it.
//!
//! The move is the cross-entropy method's (Rubinstein, 1997), for the mean alone. A covariance that
//! was fitted too would be narrower than the mass beyond the event's edge, and give weights with no
//! bound.

use mh_core::rand::Rng;
use nalgebra::DMatrix;

use super::problem::Problem;
use crate::approx::{BatchEvaluator, Component, Fit, ImportanceSample, Mixture};
use crate::error::Error;
use crate::matrix::centre;
use crate::rows::Point;
use crate::start::off_the_bound;

/// The draws in each round of refitting the mean, and the most rounds.
const BATCH: usize = 2048;
const MOST_ROUNDS: usize = 10;
/// Above this efficiency a round's draws can tell whether the next one gains.
const JUDGEABLE: f64 = 0.03;
/// Below this efficiency, populations are sooner.
const LEAST_EFFICIENCY: f64 = 0.005;
/// A correlation is noise below this many of the standard errors that independent draws would give.
const NOISE: f64 = 7.0;
pub(super) const TAIL_SHARE: f64 = 0.05;

/// Draws, on the variables' own scale, that show where an integrand with an event has its mass.
#[derive(Clone, Copy, Debug)]
pub struct Guide<'a> {
    /// From the integrand's absolute value. They must owe nothing to any fit, since they judge it.
    pub inside: &'a [Vec<f64>],
    /// From the same without its event.
    pub around: &'a [Vec<f64>],
}

impl Guide<'_> {
    /// The density, unless it would seldom reach some of the draws inside.
    pub(super) fn component(self, problem: &Problem) -> Result<Option<Component>, Error> {
        if problem.dimension() > Fit::MOST_VARIABLES || self.inside.is_empty() {
            return Ok(None);
        }
        let on_the_line = |points: &[Point]| -> Vec<Point> {
            let each = points.iter().map(|point| problem.domain.bounds.unconstrain(point));
            each.map(|point| point.into_iter().map(off_the_bound).collect()).collect()
        };
        let Some(factor) = factor(&on_the_line(self.around)) else { return Ok(None) };
        let (inside, seed) = (on_the_line(self.inside), problem.fresh_stream().next_u64());
        let mut evaluator =
            BatchEvaluator::new(problem.unconstrained.clone(), problem.driver, seed);
        let centred_on = |points: &[Point], evaluator: &mut BatchEvaluator| {
            let component = Component::new(1.0, columns(points).column_mean(), &factor);
            ImportanceSample::new(evaluator, Mixture::new(vec![component], TAIL_SHARE), BATCH)
        };
        let mut sample = centred_on(&inside, &mut evaluator)?;
        for _ in 0..MOST_ROUNDS {
            let picks = sample.resample(&mut evaluator, BATCH);
            if picks.is_empty() {
                return Ok(None);
            }
            let next = centred_on(&picks, &mut evaluator)?;
            if sample.efficiency() > JUDGEABLE.max(0.9 * next.efficiency()) {
                break;
            }
            sample = next;
        }
        // The mean weight under the integrand is the mass over the efficiency. Unlike the density's
        // own draws, these show what it misses (Chatterjee and Diaconis, 2018).
        let logs =
            evaluator.values(&inside)?.into_iter().zip(sample.mixture.log_densities(&inside));
        let total: f64 = logs.map(|(log, own)| (log - own - sample.log_mass()).exp()).sum();
        problem.count_evaluations(evaluator.evaluations);
        let is_efficient = LEAST_EFFICIENCY * total < inside.len() as f64;
        Ok(is_efficient.then(|| sample.mixture.components()[0].clone()))
    }
}

/// A factor of the points' covariance. It is diagonal if no correlation stands out, since the noise
/// of so many would cost more than they could gain.
fn factor(points: &[Point]) -> Option<DMatrix<f64>> {
    points.first()?;
    let (mut offsets, count) = (columns(points), points.len() as f64);
    let scales = centre(&mut offsets);
    let covariance = &offsets * offsets.transpose() / count;
    let stands_out = |row: usize, column: usize| {
        covariance[(row, column)].abs() * count.sqrt() > NOISE * scales[row] * scales[column]
    };
    if (0..scales.len()).any(|row| (0..row).any(|column| stands_out(row, column))) {
        return Some(covariance.cholesky()?.unpack());
    }
    scales.iter().all(|scale| scale.is_normal()).then(|| DMatrix::from_diagonal(&scales))
}

fn columns(points: &[Point]) -> DMatrix<f64> {
    DMatrix::from_iterator(points[0].len(), points.len(), points.iter().flatten().copied())
}
