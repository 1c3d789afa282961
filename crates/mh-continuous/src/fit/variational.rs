//! Refitting one component from slopes, which works where weighted draws would be too few.

use nalgebra::{DMatrix, DVector};

use super::Component;
use super::climb::whitening;
use crate::Error;
use crate::survey::{Point, Survey};

/// The component after one Newton step of Gaussian variational inference.
///
/// In many dimensions the mass lies on a shell far from the mode, so the slope and the curvature
/// are averaged over points of that shell. They are the two ends of each of a random set of axes,
/// which makes the step exact for a normal target.
pub(super) fn newton_step(
    survey: &mut Survey,
    component: &Component,
) -> Result<Option<Component>, Error> {
    let dimension = survey.dimension();
    let noise = DMatrix::from_vec(dimension, dimension, survey.normals(dimension * dimension));
    let axes = component.factor() * noise.qr().q();
    let radius = (dimension as f64).sqrt();
    let ends = axes.column_iter().flat_map(|axis| [axis * radius, axis * -radius]);
    let shell: Vec<Point> = ends.map(|end| (end + &component.mean).data.into()).collect();

    let slopes = survey.slopes(&shell, &component.scales())?;
    if !slopes.iter().flatten().all(|value| value.is_finite()) {
        return Ok(None);
    }
    let slope = DVector::from_fn(dimension, |row, _| {
        slopes.iter().map(|slopes| slopes[row + 1]).sum::<f64>() / slopes.len() as f64
    });
    let falls = DMatrix::from_fn(dimension, dimension, |row, axis| {
        (slopes[2 * axis + 1][row + 1] - slopes[2 * axis][row + 1]) / (2.0 * radius)
    });
    Ok(whitening(axes.transpose() * falls).map(|(change, _)| {
        let axes = axes * change;
        Component::new(1.0, &component.mean + &axes * axes.tr_mul(&slope), &axes)
    }))
}
