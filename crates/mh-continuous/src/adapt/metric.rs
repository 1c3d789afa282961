//! Learning a metric, from a fit or from draws and their gradients.
//!
//! From draws with covariance `C` and gradients with covariance `G`, it is the `M` that solves
//! `M G M = C`, which minimises the Fisher divergence from a standard normal, as in nutpie. For a
//! normal target that is exact even before the chains have spread out.
//!
//! Here a draw is a row of a matrix, so each coordinate's values lie together as they do in lanes.

use nalgebra::{DMatrix, DVector};

use crate::kernel::Metric;
use crate::matrix::{divide_rows, eigen};

/// A direction whose variance is within this factor of 1 may be only noise.
const TOLERANCE: f64 = 1.5;
/// Beyond this factor, rounding would swamp the other directions' share of the kinetic energy.
const MOST_STRETCH: f64 = 1e12;

/// Draws and their gradients, centred.
pub(super) struct Sample {
    draws: DMatrix<f64>,
    gradients: DMatrix<f64>,
    means: DVector<f64>,
    /// Their standard deviations.
    spreads: DVector<f64>,
    stiffnesses: DVector<f64>,
}

impl Sample {
    pub(super) fn new(mut draws: DMatrix<f64>, mut gradients: DMatrix<f64>) -> Self {
        let ((means, spreads), (_, stiffnesses)) = (centre(&mut draws), centre(&mut gradients));
        Self { draws, gradients, means, spreads, stiffnesses }
    }

    pub(super) fn len(&self) -> usize {
        self.draws.nrows()
    }

    /// The draws' means and standard deviations.
    pub(super) fn into_moments(self) -> [DVector<f64>; 2] {
        [self.means, self.spreads]
    }

    /// Each coordinate's scale, or else its `old` one. No variance exceeds `boldness` times that of
    /// the draws.
    pub(super) fn scales(&self, old: &DVector<f64>, boldness: f64) -> DVector<f64> {
        old.zip_zip_map(&self.spreads, &self.stiffnesses, |old, spread, stiffness| {
            let scale = (spread / stiffness).sqrt().min(boldness.sqrt() * spread);
            if scale.is_normal() { scale } else { old }
        })
    }

    /// The metric with these `scales`, and with those directions in the span of an orthonormal
    /// `basis` that repay their arithmetic on a target of this `cost`.
    pub(super) fn metric(
        &self,
        scales: DVector<f64>,
        basis: &DMatrix<f64>,
        boldness: f64,
        cost: usize,
    ) -> Metric {
        let wide = covariance(&(&self.draws * divided(basis, &scales)));
        let stiff = covariance(&(&self.gradients * divided(basis, &scales.map(f64::recip))));
        match geometric_mean(&wide, stiff).and_then(eigen) {
            Some((directions, variances)) => {
                let seen = (directions.transpose() * wide * &directions).diagonal() * boldness;
                let (kept, variances) = worth_keeping(&variances.inf(&seen), scales.len(), cost);
                Metric::new(scales, basis * directions.select_columns(&kept), variances)
            }
            None => Metric::diagonal(scales),
        }
    }

    /// About the greatest standard deviation that a metric leaves in any direction.
    pub(super) fn widest(&self, metric: &Metric) -> f64 {
        let Metric { scales, directions, variances, .. } = metric;
        let stretches = variances.map(f64::sqrt);
        let own = DVector::from_fn(scales.len(), |row, _| {
            let extra =
                directions.row(row).transpose().zip_map(variances, |u, v| u * u * (v - 1.0));
            self.spreads[row] / (scales[row] * (1.0 + extra.sum()).sqrt())
        });
        let whiten = |vector: DVector<f64>| {
            let along = directions.tr_mul(&vector).zip_map(&stretches, |u, s| u * (1.0 / s - 1.0));
            vector + directions * along
        };
        // Among many directions some look wide by chance, so other chains measure the one found.
        let half = self.len() / 2;
        let [early, late] = [0, half].map(|first| self.draws.rows(first, half));
        let mut direction = own.map(|width| width.powi(4));
        for _ in 0..4 {
            let scores = early * whiten(direction).component_div(scales);
            direction = whiten(early.tr_mul(&scores).component_div(scales)).normalize();
        }
        let scores = late * whiten(direction).component_div(scales);
        (scores.norm() / (half as f64).sqrt()).max(own.max())
    }
}

impl Metric {
    /// For a normal density with covariance `factor * factorᵀ`, and of this `cost`.
    pub(super) fn from_factor(mut factor: DMatrix<f64>, cost: usize) -> Self {
        let scales = DVector::from_fn(factor.nrows(), |row, _| factor.row(row).norm());
        divide_rows(&mut factor, &scales);
        let Some((directions, variances)) = eigen(&factor * factor.transpose()) else {
            return Self::diagonal(scales);
        };
        let (kept, variances) = worth_keeping(&variances, scales.len(), cost);
        Self::new(scales, directions.select_columns(&kept), variances)
    }
}

/// Roughly the arithmetic of a leapfrog step under a metric of `rank` directions, on a target of
/// this `cost`.
pub(super) fn step_cost(cost: usize, dimension: usize, rank: usize) -> f64 {
    (3 * cost + dimension * (10 + 3 * rank)) as f64
}

/// The places of the `variances` to correct, from the two ends. A trajectory's steps grow as
/// the square root of the ratio of the extremes that are left.
fn worth_keeping(
    variances: &DVector<f64>,
    dimension: usize,
    cost: usize,
) -> (Vec<usize>, DVector<f64>) {
    let count = variances.len();
    let mut order: Vec<usize> = (0..count).collect();
    order.sort_by(|&a, &b| variances[a].total_cmp(&variances[b]));
    // If only some directions were examined, the rest are as extreme as the middle ones.
    let most = if count < dimension { count / 3 } else { count };
    let work = |&(narrow, wide): &(usize, usize)| {
        let left = &order[narrow..count - wide];
        let least = left.first().map_or(1.0, |&at| variances[at]).min(1.0 / TOLERANCE);
        let greatest = left.last().map_or(1.0, |&at| variances[at]).max(TOLERANCE);
        step_cost(cost, dimension, narrow + wide) * (greatest / least).sqrt()
    };
    let choices = (0..=most)
        .flat_map(|narrow| (0..=most.min(count - narrow)).map(move |wide| (narrow, wide)));
    let choices = choices.map(|choice| (work(&choice), choice));
    let (narrow, wide) = choices.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default().1;
    let kept = [&order[..narrow], &order[count - wide..]].concat();
    let variances = variances.select_rows(&kept);
    (kept, variances.map(|it| it.clamp(1.0 / MOST_STRETCH, MOST_STRETCH)))
}

/// Subtracts each column's mean. Returns those, and the standard deviations.
fn centre(rows: &mut DMatrix<f64>) -> (DVector<f64>, DVector<f64>) {
    let (count, ones) = (rows.nrows() as f64, DVector::repeat(rows.nrows(), 1.0));
    let moments = rows.column_iter_mut().map(|mut column| {
        let mean = column.dot(&ones) / count;
        column.axpy(-mean, &ones, 1.0);
        (mean, (column.dot(&column) / count).sqrt())
    });
    let (means, spreads): (Vec<f64>, Vec<f64>) = moments.unzip();
    (means.into(), spreads.into())
}

fn divided(matrix: &DMatrix<f64>, divisors: &DVector<f64>) -> DMatrix<f64> {
    let mut matrix = matrix.clone();
    divide_rows(&mut matrix, divisors);
    matrix
}

/// The covariance of centred rows, kept just positive definite.
fn covariance(rows: &DMatrix<f64>) -> DMatrix<f64> {
    let size = rows.ncols();
    let covariance = rows.transpose() * rows / rows.nrows() as f64;
    let floor = 1e-12 * (1.0 + covariance.diagonal().max());
    covariance + DMatrix::identity(size, size) * floor
}

/// The matrix `G` for which `G * stiff * G = wide`.
fn geometric_mean(wide: &DMatrix<f64>, stiff: DMatrix<f64>) -> Option<DMatrix<f64>> {
    let lower = stiff.cholesky()?.unpack();
    let (vectors, values) = eigen(lower.transpose() * wide * &lower)?;
    let half = vectors * DMatrix::from_diagonal(&values.map(|value| value.abs().sqrt().sqrt()));
    let half = lower.tr_solve_lower_triangular(&half)?;
    Some(&half * half.transpose())
}
