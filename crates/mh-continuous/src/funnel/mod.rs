//! Finding a funnel, and straightening it by a change of variables.
//!
//! In `a ~ normal(mu, tau)`, the effects `a` are squeezed together as `tau` falls, into a neck that
//! no step size suits. Sampling `(a - mu) / tau` in their place removes the neck. The density is a
//! black box, so which variable is the scale, which are the effects, and what they are squeezed
//! towards, are all read from its slopes.

mod find;

use mh_core::Quantity;
use mh_lanes::{Lanes, row_by_row, vectorised};
use nalgebra::{DMatrix, DVector};

pub(crate) use self::find::find;
use crate::rows::{add_product, add_scaled, combine};
use crate::survey::Point;
use crate::{Density, Evaluator, Unconstrained};

/// Coordinates whose distance from a flat, the *spine*, is proportional to a power of a scale.
pub(crate) struct Funnel {
    /// A typical point, which straightening leaves where it is.
    base: Point,
    /// The coordinate that is the log of the scale.
    scale: usize,
    power: f64,
    effects: Vec<usize>,
    /// The effects at one point of the spine.
    centre: DVector<f64>,
    /// Columns that span the spine, and their duals: `spine * dualᵀ` projects onto it.
    spine: DMatrix<f64>,
    dual: DMatrix<f64>,
}

impl Funnel {
    /// The density of coordinates in which the effects keep the same width at every scale.
    pub(crate) fn straighten<'a>(&'a self, target: Unconstrained<'a>) -> impl Density + 'a {
        Straightened { funnel: self, target }
    }

    /// A typical point that has the same coordinates before and after straightening.
    pub(crate) fn fixed_point(&self) -> impl Iterator<Item = f64> {
        self.base.iter().copied()
    }

    /// How many directions are squeezed.
    fn rank(&self) -> f64 {
        (self.effects.len() - self.spine.ncols()) as f64
    }

    /// Maps straightened coordinates to `points`, by widening the effects' `offsets` from the
    /// spine. Returns the log of the factor by which it widened them.
    fn bend(&self, straight: &[Lanes], offsets: &mut [Lanes], points: &mut [Lanes]) -> Lanes {
        for ((offset, &index), &centre) in offsets.iter_mut().zip(&self.effects).zip(&self.centre) {
            *offset = straight[index] - centre;
        }
        remove(offsets, &self.dual, &self.spine);
        let log_factor = (straight[self.scale] - self.base[self.scale]) * self.power;
        points.copy_from_slice(straight);
        self.add_to_effects(points, &log_factor.exp_m1(), offsets);
        log_factor
    }

    /// Turns slopes at the points that [`bend`](Self::bend) made into straightened ones.
    fn pull_back(&self, log_factor: &Lanes, offsets: &mut [Lanes], slopes: &mut [Lanes]) {
        let mut outwards = Lanes::ZERO;
        vectorised!(|math| for (offset, &index) in offsets.iter_mut().zip(&self.effects) {
            outwards = add_product(math, &outwards, offset, &slopes[index]);
            *offset = slopes[index];
        });
        slopes[self.scale] += (outwards * log_factor.exp() + self.rank()) * self.power;
        remove(offsets, &self.spine, &self.dual);
        self.add_to_effects(slopes, &log_factor.exp_m1(), offsets);
    }

    fn add_to_effects(&self, rows: &mut [Lanes], factor: &Lanes, terms: &[Lanes]) {
        vectorised!(|math| for (&index, term) in self.effects.iter().zip(terms) {
            rows[index] = add_product(math, &rows[index], factor, term);
        });
    }
}

struct Straightened<'a> {
    funnel: &'a Funnel,
    target: Unconstrained<'a>,
}

impl<'a> Straightened<'a> {
    /// Evaluates `inner` at the bent points, and then lets `finish` change its values.
    fn bent(
        &self,
        mut inner: Evaluator<'a>,
        finish: fn(&Funnel, &Lanes, &mut [Lanes], &mut [Lanes]),
    ) -> Evaluator<'a> {
        let funnel = self.funnel;
        let mut offsets = vec![Lanes::ZERO; funnel.effects.len()];
        let mut points = vec![Lanes::ZERO; self.dimension()];
        Box::new(move |straight, active, values| {
            let log_factor = funnel.bend(straight, &mut offsets, &mut points);
            inner(&points, active, values);
            finish(funnel, &log_factor, &mut offsets, values);
        })
    }
}

impl Density for Straightened<'_> {
    fn dimension(&self) -> usize {
        self.target.dimension()
    }

    fn log_density(&self) -> Evaluator<'_> {
        self.bent(self.target.values(), |funnel, log_factor, _, values| {
            values[0] += *log_factor * funnel.rank();
        })
    }

    fn gradient(&self) -> Option<Evaluator<'_>> {
        Some(self.bent(self.target.exact_slopes()?, |funnel, log_factor, offsets, values| {
            values[0] += *log_factor * funnel.rank();
            funnel.pull_back(log_factor, offsets, &mut values[1..]);
        }))
    }

    fn reported(&self) -> Vec<Quantity> {
        self.target.reported()
    }

    fn quantities(&self) -> Evaluator<'_> {
        self.bent(self.target.report(), |_, _, _, _| {})
    }

    fn cost(&self) -> usize {
        self.target.cost() + 4 * (self.funnel.effects.len() + self.funnel.spine.len())
    }

    fn quantities_cost(&self) -> usize {
        self.target.density().quantities_cost()
    }
}

/// Subtracts `along * measuresᵀ * rows` from `rows`, where `measuresᵀ * along` is the identity.
fn remove(rows: &mut [Lanes], measures: &DMatrix<f64>, along: &DMatrix<f64>) {
    let columns = |matrix| DMatrix::as_slice(matrix).chunks_exact(rows.len());
    let pairs = columns(measures).zip(columns(along));
    vectorised!(|math| for (measure, along) in pairs {
        let amount = combine(math, measure, rows);
        for (row, &share) in rows.iter_mut().zip(along) {
            row_by_row();
            *row = add_scaled(math, row, -share, &amount);
        }
    });
}
