//! Refitting one component from gradients, which works where weighted draws would be too few.

use nalgebra::{DMatrix, DVector};

use super::evaluator::BatchEvaluator;
use super::mixture::Component;
use crate::error::Error;
use crate::matrix::whitening;
use crate::rows::Point;

/// The component after one Newton step of Gaussian variational inference.
///
/// In many dimensions the mass lies on a shell far from the mode, so the gradient and the curvature
/// are averaged over points of that shell. They are the two ends of each of a random set of axes,
/// which makes the step exact for a normal target.
pub(super) fn newton_step(
    evaluator: &mut BatchEvaluator,
    component: &Component,
) -> Result<Option<Component>, Error> {
    let dimension = evaluator.dimension();
    let noise = DMatrix::from_vec(dimension, dimension, evaluator.normals(dimension * dimension));
    let axes = component.factor() * noise.qr().q();
    let radius = (dimension as f64).sqrt();
    let ends = axes.column_iter().flat_map(|axis| [axis * radius, axis * -radius]);
    let shell: Vec<Point> = ends.map(|end| (end + &component.mean).data.into()).collect();

    let gradients = evaluator.gradients(&shell, &component.scales())?;
    if !gradients.iter().flatten().all(|value| value.is_finite()) {
        return Ok(None);
    }
    let gradient = DVector::from_fn(dimension, |row, _| {
        gradients.iter().map(|gradients| gradients[row + 1]).sum::<f64>() / gradients.len() as f64
    });
    let hessian = DMatrix::from_fn(dimension, dimension, |row, axis| {
        (gradients[2 * axis + 1][row + 1] - gradients[2 * axis][row + 1]) / (2.0 * radius)
    });
    Ok(whitening(axes.transpose() * hessian).map(|(change, _)| {
        let axes = axes * change;
        Component::new(1.0, &component.mean + &axes * axes.tr_mul(&gradient), &axes)
    }))
}
