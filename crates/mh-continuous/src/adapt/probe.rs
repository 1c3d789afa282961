//! Testing whether a variable is the scale of a funnel.
//!
//! The density is a black box, so which are the effects, and what they are squeezed towards, are read
//! from how its gradient changes with each variable.

use std::f64::consts::LN_2;

use mh_lanes::WIDTH;
use nalgebra::{DMatrix, DVector};

use crate::approx::BatchEvaluator;
use crate::error::Error;
use crate::matrix::{divide_rows, eigen};
use crate::rows::Point;
use crate::transform::{Funnel, Width};

/// Two changes to the log of the width. The gradients at the first, less those at the second, are
/// those of the effects' own term. In the neck a normal term drowns all others, and at the mouth
/// any smooth term is nearly normal.
pub(super) const NECK: [f64; 2] = [-10.0, 0.0];
pub(super) const MOUTH: [f64; 2] = [6.0, 24.0];

/// At this log of a width, whatever it stretches has no say in the rest of the density.
const CLOSED: f64 = -25.0;

/// More effects than this would take too long to analyse, and leave their scale little spread.
const MOST_EFFECTS: usize = 400;
/// The gradients beside so many, and at the point itself, at both widths, fill one block of lanes.
const FEW_EFFECTS: usize = WIDTH / 2 - 1;

/// A guess at a funnel's scale and power, to be tested near a typical point.
pub(super) struct Probe<'a> {
    pub(super) base: &'a Point,
    /// Another such point.
    pub(super) other: &'a Point,
    pub(super) spreads: &'a [f64],
    pub(super) scale: usize,
    pub(super) power: f64,
    pub(super) widths: [f64; 2],
}

impl Probe<'_> {
    pub(super) fn funnel(&self, evaluator: &mut BatchEvaluator) -> Result<Option<Funnel>, Error> {
        // Half a nat less width makes an effect's slope e times steeper.
        let narrower = moved(self.base, self.scale, -0.5 / self.power);
        let pulls = self.pulls(evaluator, &[self.base.clone(), narrower])?;
        let is_effect =
            |index: usize| ((pulls[1][index] / pulls[0][index]).ln() - 1.0).abs() < 0.01;
        let mut effects: Vec<usize> = (0..self.base.len()).collect();
        effects.retain(|&index| index != self.scale && is_effect(index));
        if let Some(funnel) = self.with_effects(evaluator, &effects)? {
            return Ok(Some(funnel));
        }
        // A bounded variable may instead shape the term, as the coefficient of an autoregression
        // does.
        let bounds = evaluator.target.bounds();
        effects.retain(|&index| !bounds.is_bounded(index));
        self.with_effects(evaluator, &effects)
    }

    /// The map from the centred form, if the scale stretches some standard normal effects, as in
    /// `tau * z`. It is a funnel that opens the other way.
    pub(super) fn stretched(
        &self,
        evaluator: &mut BatchEvaluator,
    ) -> Result<Option<Funnel>, Error> {
        // What the rest of the density adds to the gradient of such a prior.
        let mut rest_at = |points: [Point; 2]| {
            let gradients = evaluator.gradients(&points, self.spreads)?;
            let rest = |at: usize| {
                DVector::from_column_slice(&gradients[at][1..])
                    + DVector::from_column_slice(&points[at])
            };
            Ok::<_, Error>([rest(0), rest(1)])
        };
        let closed = |point| moved(point, self.scale, CLOSED / self.power);
        let [here, there] = rest_at([closed(self.base), closed(self.other)])?;
        let mut effects: Vec<usize> = (0..self.base.len()).collect();
        effects.retain(|&at| at != self.scale && here[at].abs().max(there[at].abs()) < 1e-4);
        if !(1..=MOST_EFFECTS).contains(&effects.len()) {
            return Ok(None);
        }
        // With half the width and twice the effects, the rest is the same, and half as steep.
        let mut traded = moved(self.base, self.scale, -LN_2 / self.power);
        effects.iter().for_each(|&at| traded[at] *= 2.0);
        let [before, after] =
            rest_at([self.base.clone(), traded])?.map(|it| it.select_rows(&effects));
        let count = effects.len();
        Ok(((&before - after * 2.0).norm() < 0.05 * before.norm()).then(|| Funnel {
            size: self.base.len(),
            width: Width { scale: self.scale, power: -self.power, base: self.base[self.scale] },
            effects,
            centre: DVector::zeros(count),
            spine: DMatrix::zeros(count, 0),
            dual: DMatrix::zeros(count, 0),
            scores: DMatrix::identity(count, count),
        }))
    }

    /// The funnel of these effects, if their term is quadratic in them.
    fn with_effects(
        &self,
        evaluator: &mut BatchEvaluator,
        effects: &[usize],
    ) -> Result<Option<Funnel>, Error> {
        if !(1..=MOST_EFFECTS).contains(&effects.len()) {
            return Ok(None);
        }
        // Any part of such a term is one too, and a part that fits the lanes refutes most guesses.
        if effects.len() > FEW_EFFECTS
            && self.quadratic(evaluator, &effects[..FEW_EFFECTS])?.is_none()
        {
            return Ok(None);
        }
        let Some((pull, hessian)) = self.quadratic(evaluator, effects)? else { return Ok(None) };
        let of_effects = |values: &[f64]| DVector::from_column_slice(values).select_rows(effects);
        let units = of_effects(self.spreads);
        let pull_on = |pulls: &Point| of_effects(pulls).component_mul(&units);
        let centre = of_effects(self.base) + hessian.solve(&pull).component_mul(&units);
        let [on_spine, mut elsewhere] = [self.base, self.other].map(|point| {
            let mut point = point.clone();
            effects.iter().zip(&centre).for_each(|(&index, &value)| point[index] = value);
            point
        });
        elsewhere[self.scale] = self.base[self.scale];
        // The spine must stay put as the scale changes. In `y ~ normal(tau * z, 1)` the term is
        // quadratic in `z` too, but about `y / tau`. Nor may it move with any other variable.
        let narrower = moved(&on_spine, self.scale, -0.5 / self.power);
        let left = self.pulls(evaluator, &[on_spine, narrower, elsewhere])?;
        let is_nil = |left: &Point, growth: f64| pull_on(left).norm() < 1e-3 * growth * pull.norm();
        let is_funnel =
            left.iter().zip([1.0, std::f64::consts::E, 1.0]).all(|(left, by)| is_nil(left, by));
        let [at_first, at_second] = self.widths.map(|width| (-2.0 * width).exp());
        let precisions = hessian.values / (at_first - at_second);
        let mut scores = hessian.vectors * DMatrix::from_diagonal(&precisions.map(f64::sqrt));
        divide_rows(&mut scores, &units);
        Ok(is_funnel.then(|| Funnel {
            size: self.base.len(),
            width: Width { scale: self.scale, power: self.power, base: self.base[self.scale] },
            effects: effects.to_vec(),
            centre,
            spine: DMatrix::from_diagonal(&units) * &hessian.null,
            dual: DMatrix::from_diagonal(&units.map(f64::recip)) * hessian.null,
            scores,
        }))
    }

    /// The slope and curvature of the effects' own term, in units of their spreads, if it is concave.
    fn quadratic(
        &self,
        evaluator: &mut BatchEvaluator,
        effects: &[usize],
    ) -> Result<Option<(DVector<f64>, Singular)>, Error> {
        let beside = effects.iter().map(|&index| moved(self.base, index, self.spreads[index]));
        let stencil: Vec<Point> = std::iter::once(self.base.clone()).chain(beside).collect();
        let pulls = self.pulls(evaluator, &stencil)?;
        let pull_on = |pulls: &Point| {
            DVector::from_iterator(
                effects.len(),
                effects.iter().map(|&at| pulls[at] * self.spreads[at]),
            )
        };
        let pull = pull_on(&pulls[0]);
        let hessian: Vec<_> = pulls[1..].iter().map(|beside| &pull - pull_on(beside)).collect();
        Ok(Singular::new(DMatrix::from_columns(&hessian)).map(|hessian| (pull, hessian)))
    }

    /// The gradients of the effects' own term at each point, once its width has been changed.
    fn pulls(&self, evaluator: &mut BatchEvaluator, points: &[Point]) -> Result<Vec<Point>, Error> {
        let at_both = |point| self.widths.map(|width| moved(point, self.scale, width / self.power));
        let pairs: Vec<Point> = points.iter().flat_map(|point| at_both(point)).collect();
        let gradients = evaluator.gradients(&pairs, self.spreads)?;
        let difference =
            |pair: &[Point]| pair[0].iter().zip(&pair[1]).skip(1).map(|(a, b)| a - b).collect();
        Ok(gradients.chunks(2).map(difference).collect())
    }
}

/// A symmetric matrix with no negative eigenvalue, parted into its range and its null space.
struct Singular {
    /// Orthonormal eigenvectors, and their eigenvalues.
    vectors: DMatrix<f64>,
    values: DVector<f64>,
    null: DMatrix<f64>,
}

impl Singular {
    fn new(matrix: DMatrix<f64>) -> Option<Self> {
        /// An eigenvalue this far below the mean is only the error of measuring the matrix.
        const NULL: f64 = 1e-4;
        /// One this far below zero is no such error.
        const NEGATIVE: f64 = 1e-2;
        let (mean, size) = (matrix.diagonal().mean(), matrix.nrows());
        let matrix = matrix / mean;
        (&matrix + DMatrix::identity(size, size) * NEGATIVE).cholesky()?;
        let (vectors, values) = eigen(matrix)?;
        let (null, range): (Vec<usize>, Vec<usize>) =
            (0..values.len()).partition(|&index| values[index] < NULL);
        Some(Self {
            null: vectors.select_columns(&null),
            vectors: vectors.select_columns(&range),
            values: values.select_rows(&range) * mean,
        })
    }

    /// The shortest solution.
    fn solve(&self, right: &DVector<f64>) -> DVector<f64> {
        &self.vectors * self.vectors.tr_mul(right).component_div(&self.values)
    }
}

fn moved(point: &[f64], index: usize, by: f64) -> Point {
    let mut point = point.to_vec();
    point[index] += by;
    point
}
