//! Small linear systems, by Gaussian elimination in which each lane has its own pivots.

use mh_core::Lanes;
use mh_lanes::{row_by_row, vectorised};

/// Replaces `right`, a matrix of `size` rows, by A⁻¹ times it. A is spoilt. Both lie row by row.
pub(super) fn solve(size: usize, matrix: &mut [Lanes], right: &mut [Lanes]) {
    let width = right.len() / size;
    vectorised!(|math| for k in 0..size {
        for i in k + 1..size {
            let (own, pivot) = (&matrix[i * size + k], &matrix[k * size + k]);
            let is_larger = Lanes::from_fn(|lane| f64::from(own[lane].abs() > pivot[lane].abs()));
            if is_larger.any(|it| it > 0.0) {
                swap_rows(matrix, size, (i, k), &is_larger);
                swap_rows(right, width, (i, k), &is_larger);
            }
        }
        let inverse = 1.0 / matrix[k * size + k];
        for (rows, width) in [(&mut *matrix, size), (&mut *right, width)] {
            for item in &mut rows[k * width..][..width] {
                *item *= inverse;
                row_by_row();
            }
        }
        for i in (0..size).filter(|&i| i != k) {
            let factor = -matrix[i * size + k];
            for (rows, width) in [(&mut *matrix, size), (&mut *right, width)] {
                for j in 0..width {
                    rows[i * width + j] =
                        math.add_product(&rows[i * width + j], &factor, &rows[k * width + j]);
                }
            }
        }
    });
}

#[inline(always)]
fn swap_rows(rows: &mut [Lanes], width: usize, (i, k): (usize, usize), where_to: &Lanes) {
    for j in 0..width {
        let (a, b) = (rows[i * width + j], rows[k * width + j]);
        (rows[i * width + j], rows[k * width + j]) =
            (where_to.select(&b, &a), where_to.select(&a, &b));
    }
}
