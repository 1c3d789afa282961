//! Small operations on matrices, whose columns are usually points.

use nalgebra::{DMatrix, DVector};

/// Subtracts each row's mean, and returns its standard deviation.
pub(crate) fn centre(columns: &mut DMatrix<f64>) -> DVector<f64> {
    let mean = columns.column_mean();
    let mut squares = DVector::zeros(mean.len());
    for mut column in columns.column_iter_mut() {
        column -= &mean;
        squares.cmpy(1.0, &column, &column, 1.0);
    }
    (squares / columns.ncols() as f64).map(f64::sqrt)
}

pub(crate) fn divide_rows(matrix: &mut DMatrix<f64>, divisors: &DVector<f64>) {
    matrix.column_iter_mut().for_each(|mut column| column.component_div_assign(divisors));
}

/// The eigenvectors and eigenvalues of a symmetric matrix, if it is finite.
pub(crate) fn eigen(symmetric: DMatrix<f64>) -> Option<(DMatrix<f64>, DVector<f64>)> {
    let (is_finite, size) = (symmetric.iter().all(|entry| entry.is_finite()), symmetric.nrows());
    let eigen = is_finite.then(|| symmetric.try_symmetric_eigen(1e-15, 100 * size))??;
    Some((eigen.eigenvectors, eigen.eigenvalues))
}

/// The standard deviation of each coordinate of `points`.
pub(crate) fn standard_deviations(points: &[Vec<f64>]) -> Vec<f64> {
    centre(&mut DMatrix::from_vec(points[0].len(), points.len(), points.concat())).data.into()
}

/// A matrix `W` for which `Wᵀ |curvature| W` is the identity, and whether the curvature is
/// positive.
///
/// Taking the size of each eigenvalue makes Newton's step lead away from saddles.
pub(crate) fn whitening(curvature: DMatrix<f64>) -> Option<(DMatrix<f64>, bool)> {
    /// Where there is no curvature, an axis grows by the inverse square root of this.
    const FLATTEST: f64 = 1e-8;
    let size = curvature.nrows();
    let scales = curvature.diagonal().map(|entry| 1.0 / entry.abs().max(FLATTEST).sqrt());
    let scaled = DMatrix::from_fn(size, size, |row, column| {
        0.5 * (curvature[(row, column)] + curvature[(column, row)]) * scales[row] * scales[column]
    });
    if !scaled.iter().all(|entry| entry.is_finite()) {
        return None;
    }
    let cholesky = scaled.clone().cholesky().map(|cholesky| cholesky.unpack());
    let (mut change, is_concave) = match cholesky.filter(|it| it.diagonal().min() > 1e-5) {
        Some(lower) => {
            (lower.solve_lower_triangular(&DMatrix::identity(size, size))?.transpose(), true)
        }
        None => {
            let (mut vectors, values) = eigen(scaled)?;
            for (mut vector, value) in vectors.column_iter_mut().zip(&values) {
                vector /= value.abs().max(FLATTEST.sqrt()).sqrt();
            }
            (vectors, false)
        }
    };
    change.row_iter_mut().zip(&scales).for_each(|(mut row, &scale)| row *= scale);
    Some((change, is_concave))
}
