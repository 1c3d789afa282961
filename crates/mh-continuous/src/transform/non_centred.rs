//! The non-centred form of a funnel: `a = centre + tau^power * z`.
//!
//! In `a ~ normal(mu, tau)`, the effects `a` are squeezed together as `tau` falls, into a neck that
//! no step size suits. Sampling `z = (a - mu) / tau` in their place removes the neck
//! (Papaspiliopoulos, Roberts and Sköld, 2007).

use mh_lanes::{Lanes, row_by_row, vectorised};
use nalgebra::{DMatrix, DVector};

use super::map::Transform;
use crate::rows::{Point, combine, mask, point_in, splat};

/// The neck is cut off where the log of its width has fallen to `DEEPEST`, since rounding would
/// soon swamp the effects' differences. Chains that go `DEEP` show that this leaves mass out.
const DEEPEST: f64 = -20.0;
const DEEP: f64 = -14.0;

/// Coordinates whose distance from a flat, the *spine*, is proportional to a power of a scale.
///
/// As a transform, it maps coordinates in which they keep one width to the centred ones.
#[derive(Clone)]
pub(crate) struct Funnel {
    /// How many coordinates there are in all.
    pub(crate) size: usize,
    pub(crate) width: Width,
    pub(crate) effects: Vec<usize>,
    /// The effects at one point of the spine.
    pub(crate) centre: DVector<f64>,
    /// Columns that span the spine, and their duals: `spine * dualᵀ` projects onto it.
    pub(crate) spine: DMatrix<f64>,
    pub(crate) dual: DMatrix<f64>,
    /// Columns of weights on the effects' offsets from the spine. At the base width, the prior makes
    /// their weighted sums independent and standard.
    pub(crate) scores: DMatrix<f64>,
}

/// The width of some effects, which is a power of a scale.
#[derive(Clone, Copy)]
pub(crate) struct Width {
    /// The coordinate that is the log of the scale.
    pub(crate) scale: usize,
    pub(crate) power: f64,
    /// A typical value of that coordinate, at which both forms are the same.
    pub(crate) base: f64,
}

impl Width {
    /// Its log, beside that at the base.
    pub(super) fn log(&self, points: &[Lanes]) -> Lanes {
        (points[self.scale] - self.base) * self.power
    }

    /// The log of a Jacobian, but `-inf` beyond the end of the neck.
    pub(super) fn cut_off(&self, points: &[Lanes], log_jacobian: &Lanes) -> Lanes {
        vectorised!(|_| {
            let log = self.log(points);
            mask(|lane| log[lane] < DEEPEST).select(&Lanes::splat(f64::NEG_INFINITY), log_jacobian)
        })
    }

    /// A mask of the points that are near that end.
    pub(super) fn is_deep(&self, points: &[Lanes]) -> Lanes {
        let log = self.log(points);
        mask(|lane| log[lane] < DEEP)
    }
}

impl Transform for Funnel {
    fn size(&self) -> usize {
        self.size
    }

    fn scratch_size(&self) -> usize {
        self.effects.len()
    }

    fn cost(&self) -> usize {
        4 * (self.effects.len() + self.spine.len())
    }

    fn constrain(
        &self,
        non_centred: &[Lanes],
        centred: &mut [Lanes],
        offsets: &mut [Lanes],
    ) -> Lanes {
        let log_width = self.width.log(non_centred);
        self.widen(non_centred, &log_width, offsets, centred);
        self.width.cut_off(non_centred, &(log_width * self.rank()))
    }

    fn unconstrain(&self, centred: &[f64]) -> Point {
        let (centred, mut offsets) = (splat(centred), vec![Lanes::ZERO; self.effects.len()]);
        let mut non_centred = centred.clone();
        self.widen(&centred, &-self.width.log(&centred), &mut offsets, &mut non_centred);
        point_in(&non_centred, 0)
    }

    fn pull_back(
        &self,
        non_centred: &[Lanes],
        _: &[Lanes],
        offsets: &mut [Lanes],
        gradient: &mut [Lanes],
    ) {
        let (log_width, mut outwards) = (self.width.log(non_centred), Lanes::ZERO);
        vectorised!(|math| for (offset, &index) in offsets.iter_mut().zip(&self.effects) {
            outwards = math.add_product(&outwards, offset, &gradient[index]);
            *offset = gradient[index];
        });
        gradient[self.width.scale] += (outwards * log_width.exp() + self.rank()) * self.width.power;
        remove(offsets, &self.spine, &self.dual);
        self.add_to_effects(gradient, &log_width.exp_m1(), offsets);
    }

    fn unresolved(&self, non_centred: &[Lanes], _: &[Lanes]) -> Lanes {
        self.width.is_deep(non_centred)
    }
}

impl Funnel {
    /// How many directions are squeezed.
    pub(crate) fn rank(&self) -> f64 {
        self.scores.ncols() as f64
    }

    /// Copies points, with the effects' `offsets` from the spine widened by a factor.
    fn widen(&self, from: &[Lanes], log_factor: &Lanes, offsets: &mut [Lanes], to: &mut [Lanes]) {
        for ((offset, &index), &centre) in offsets.iter_mut().zip(&self.effects).zip(&self.centre) {
            *offset = from[index] - centre;
        }
        remove(offsets, &self.dual, &self.spine);
        to.copy_from_slice(from);
        self.add_to_effects(to, &log_factor.exp_m1(), offsets);
    }

    fn add_to_effects(&self, rows: &mut [Lanes], factor: &Lanes, terms: &[Lanes]) {
        vectorised!(|math| for (&index, term) in self.effects.iter().zip(terms) {
            rows[index] = math.add_product(&rows[index], factor, term);
        });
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
            *row = math.add_scaled(row, -share, &amount);
        }
    });
}
