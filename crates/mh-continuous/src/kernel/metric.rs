//! The inverse mass matrix, under which Hamiltonian moves see a target as nearly standard normal.

use mh_lanes::{Lanes, Math, row_by_row};
use nalgebra::{DMatrix, DVector};

/// This many rows stay in the first cache while every direction is measured on them.
const TILE: usize = 64;

/// The covariance `D (I + U (V - I) Uᵀ) D`: variances `V` along a few orthonormal directions `U`,
/// in coordinates that have been divided by their scales `D`.
#[derive(Clone, Debug)]
pub(crate) struct Metric {
    pub(crate) scales: DVector<f64>,
    pub(crate) directions: DMatrix<f64>,
    pub(crate) variances: DVector<f64>,
    /// The directions as rows, so that both products read memory in order.
    transposed: DMatrix<f64>,
}

impl Metric {
    pub(crate) fn new(
        scales: DVector<f64>,
        directions: DMatrix<f64>,
        variances: DVector<f64>,
    ) -> Self {
        Self { scales, transposed: directions.transpose(), directions, variances }
    }

    pub(crate) fn diagonal(scales: DVector<f64>) -> Self {
        let directions = DMatrix::zeros(scales.len(), 0);
        Self::new(scales, directions, DVector::zeros(0))
    }

    pub(crate) fn identity(dimension: usize) -> Self {
        Self::diagonal(DVector::repeat(dimension, 1.0))
    }

    /// How many directions it has.
    pub(crate) fn rank(&self) -> usize {
        self.variances.len()
    }

    /// The covariance of one coordinate with each.
    pub(crate) fn column(&self, at: usize) -> DVector<f64> {
        let along = self.transposed.column(at).component_mul(&self.variances.add_scalar(-1.0));
        let mut column = &self.directions * along;
        column[at] += 1.0;
        column.component_mul(&self.scales) * self.scales[at]
    }

    /// Writes `Uᵀ w` in `along`, where coordinate `i` of `w` is `factor(i) * rows[i]`.
    #[inline(always)]
    pub(super) fn project(
        &self,
        math: Math,
        rows: &[Lanes],
        factor: impl Fn(usize) -> f64,
        along: &mut [Lanes],
    ) {
        along.fill(Lanes::ZERO);
        let columns = self.directions.as_slice().chunks_exact(rows.len());
        for (first, tile) in (0..).step_by(TILE).zip(rows.chunks(TILE)) {
            for (along, direction) in along.iter_mut().zip(columns.clone()) {
                let mut total = *along;
                for ((index, row), share) in (first..).zip(tile).zip(&direction[first..]) {
                    row_by_row();
                    total = math.add_scaled(&total, share * factor(index), row);
                }
                *along = total;
            }
        }
    }

    /// `row` plus one coordinate of `U along`.
    #[inline(always)]
    pub(super) fn add_along(
        &self,
        math: Math,
        mut row: Lanes,
        index: usize,
        along: &[Lanes],
    ) -> Lanes {
        for (&share, along) in self.transposed.as_slice()[index * along.len()..].iter().zip(along) {
            row_by_row();
            row = math.add_scaled(&row, share, along);
        }
        row
    }
}
