//! A log density's slope and curvature at several points at once, each along axes of its own.

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::evaluator::BatchEvaluator;
use crate::error::Error;
use crate::rows::Point;

/// The most coordinates that are held at once. Second differences in 500 variables take 60 million.
const MOST_HELD: usize = 1 << 20;

/// Where to measure: at a point, and `nudge` times each of the `axes` away from it.
pub(super) struct Stencil<'s> {
    pub(super) point: &'s DVector<f64>,
    pub(super) axes: &'s DMatrix<f64>,
    pub(super) nudge: f64,
}

/// The log density to second order, in multiples of a stencil's axes.
pub(super) struct Expansion {
    pub(super) log_density: f64,
    pub(super) slope: DVector<f64>,
    /// Minus the Hessian, unless the stencil met a wall.
    pub(super) curvature: Option<DMatrix<f64>>,
}

/// The expansion about each stencil.
pub(super) fn expand(
    evaluator: &mut BatchEvaluator,
    stencils: &[Stencil<'_>],
) -> Result<Vec<Expansion>, Error> {
    if evaluator.target.hints().has_gradient {
        by_gradients(evaluator, stencils)
    } else {
        by_values(evaluator, stencils)
    }
}

/// The fewest stencils whose matrices are worth handing to another thread.
pub(super) fn stencils_per_task(dimension: usize) -> usize {
    1 + 256 / (dimension * dimension)
}

fn by_gradients(
    evaluator: &mut BatchEvaluator,
    stencils: &[Stencil<'_>],
) -> Result<Vec<Expansion>, Error> {
    let dimension = evaluator.dimension();
    let points: Vec<Point> = stencils.iter().flat_map(Stencil::star).collect();
    let gradients = evaluator.gradients(&points, &[])?;
    let work = stencils.par_iter().zip(gradients.par_chunks(dimension + 1));
    work.with_min_len(stencils_per_task(dimension))
        .map(|(stencil, gradients)| evaluator.poll().map(|()| stencil.first_differences(gradients)))
        .collect()
}

/// This takes a quarter of the evaluations that differences of differenced gradients would.
fn by_values(
    evaluator: &mut BatchEvaluator,
    stencils: &[Stencil<'_>],
) -> Result<Vec<Expansion>, Error> {
    let dimension = evaluator.dimension();
    let (mut points, mut values) = (stencils.iter().flat_map(Stencil::mesh).peekable(), Vec::new());
    while points.peek().is_some() {
        let held = Vec::from_iter(points.by_ref().take(MOST_HELD / dimension));
        values.extend(evaluator.values(&held)?);
    }
    let meshes = stencils.iter().zip(values.chunks(1 + 2 * dimension + pairs_below(dimension)));
    Ok(meshes.map(|(stencil, values)| stencil.second_differences(values)).collect())
}

/// How many pairs can be made of this many axes.
fn pairs_below(axis: usize) -> usize {
    (axis * axis - axis) / 2
}

impl Stencil<'_> {
    /// Its point, then one along each axis.
    fn star(&self) -> impl Iterator<Item = Point> {
        let beside = self.axes.column_iter().map(|axis| self.point + axis * self.nudge);
        std::iter::once(self.point.clone()).chain(beside).map(|point| point.data.into())
    }

    /// From the log density and its gradient at each point of the star.
    fn first_differences(&self, star: &[Point]) -> Expansion {
        let gradient = DVector::from_column_slice(&star[0][1..]);
        let changes = DMatrix::from_fn(gradient.len(), gradient.len(), |row, axis| {
            (gradient[row] - star[axis + 1][row + 1]) / self.nudge
        });
        let is_measured = star.iter().flatten().all(|value| value.is_finite());
        Expansion {
            log_density: star[0][0],
            slope: self.axes.tr_mul(&gradient),
            curvature: is_measured.then(|| self.axes.transpose() * changes),
        }
    }

    /// The star, then a point back along each axis, then one along each pair of axes.
    fn mesh(&self) -> impl Iterator<Item = Point> {
        // Steps that are rounded first add up exactly, however far the point is from the origin.
        let step = move |axis: usize| self.point + self.axes.column(axis) * self.nudge - self.point;
        let axes = 0..self.point.len();
        let back = axes.clone().map(move |axis| self.point - step(axis));
        let pairs = axes.flat_map(move |axis| {
            let along = self.point + step(axis);
            (0..axis).map(move |other| &along + step(other))
        });
        self.star().chain(back.chain(pairs).map(|point| point.data.into()))
    }

    /// From the log density at each point of the mesh.
    fn second_differences(&self, mesh: &[f64]) -> Expansion {
        let (size, middle) = (self.point.len(), mesh[0]);
        let (along, rest) = mesh[1..].split_at(size);
        let (back, pairs) = rest.split_at(size);
        let bend = |row: usize, column: usize| {
            let (axis, other) = (row.max(column), row.min(column));
            let fall = match axis == other {
                true => (middle - back[axis]) - (along[axis] - middle),
                false => (along[axis] - middle) - (pairs[pairs_below(axis) + other] - along[other]),
            };
            fall / self.nudge.powi(2)
        };
        let is_measured = mesh.iter().all(|value| value.is_finite());
        Expansion {
            log_density: middle,
            slope: DVector::from_fn(size, |axis, _| (along[axis] - back[axis]) / 2.0 / self.nudge),
            curvature: is_measured.then(|| DMatrix::from_fn(size, size, bend)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_and_gradients_give_one_expansion_even_far_from_the_origin() {
        let precision = DMatrix::from_row_slice(3, 3, &[4., 1., -1., 1., 3., 0.5, -1., 0.5, 2.]);
        let axes = DMatrix::from_row_slice(3, 3, &[1., 0.3, 0., -0.2, 0.7, 0.1, 0.4, 0., 1.3]);
        let top = DVector::from_element(3, 1e9);
        let point = &top + DVector::from_vec(vec![2.0, -1.0, 3.0]);
        let with_gradient = |point: Point| -> Point {
            let offset = DVector::from_vec(point) - &top;
            let gradient = -&precision * &offset;
            [gradient.dot(&offset) / 2.0].iter().chain(&gradient).copied().collect()
        };
        let stencil = Stencil { point: &point, axes: &axes, nudge: 1e-3 };
        let star = Vec::from_iter(stencil.star().map(with_gradient));
        let mesh = Vec::from_iter(stencil.mesh().map(|point| with_gradient(point)[0]));
        for found in [stencil.first_differences(&star), stencil.second_differences(&mesh)] {
            assert!((found.slope - axes.tr_mul(&(&precision * (&top - &point)))).amax() < 0.01);
            assert!((found.curvature.unwrap() - axes.tr_mul(&precision) * &axes).amax() < 0.01);
        }
    }
}
