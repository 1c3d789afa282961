//! Recognising a funnel from the gradients of a density.
//!
//! The density is a black box, so which variable is the scale, which are the effects, and what they
//! are squeezed towards, are all read from how its gradient changes with each variable.

use std::sync::Arc;

use nalgebra::{DMatrix, DVector};

use crate::approx::BatchEvaluator;
use crate::error::Error;
use crate::matrix::{eigen, standard_deviations};
use crate::rows::Point;
use crate::transform::{Funnel, Transform};

/// The power of the scale that the effects' width follows, when the scale is a standard deviation,
/// a variance or a precision.
const POWERS: [f64; 3] = [1.0, 0.5, -0.5];

/// Two changes to the log of the width. The gradients at the first, less those at the second, are
/// those of the effects' own term. In the neck a normal term drowns all others, and at the mouth
/// any smooth term is nearly normal.
const NECK: [f64; 2] = [-10.0, 0.0];
const MOUTH: [f64; 2] = [6.0, 24.0];

/// If the log of the width varies less than this, the chains don't come near the neck.
const LEAST_SPREAD: f64 = 0.2;

/// The non-centred form pays if the scale varies this many times more than it could with the
/// effects held still. Below that, the data pin the effects down.
const LEAST_FREEDOM: f64 = 1.5;

/// At the mouth, a non-centred form looks like a funnel too. Undoing it makes the scale at least this
/// many times stiffer.
const MOST_STIFFENING: f64 = 2.0;

const MOST_CANDIDATES: usize = 16;

/// More effects than this would take too long to analyse, and leave their scale little spread.
const MOST_EFFECTS: usize = 400;

/// A funnel whose neck matters to chains that have spread out to `points`.
pub(crate) fn find_funnel(
    evaluator: &mut BatchEvaluator,
    points: &[Point],
) -> Result<Option<Funnel>, Error> {
    let spreads = &standard_deviations(points);
    let stiffness = standard_deviations(&evaluator.gradients(points, spreads)?);
    let freedom = |index: usize| spreads[index] * stiffness[index + 1];
    let mut scales: Vec<usize> = (0..spreads.len()).collect();
    scales.retain(|&index| freedom(index) > LEAST_FREEDOM);
    scales.sort_by(|&a, &b| freedom(b).total_cmp(&freedom(a)));
    let guesses = scales.into_iter().flat_map(|scale| POWERS.map(|power| (scale, power)));
    let guesses = guesses.map(|(scale, power)| (scale, power, power.abs() * spreads[scale]));
    let is_wide = |&(_, _, width_spread): &(usize, f64, f64)| width_spread > LEAST_SPREAD;
    for (scale, power, width_spread) in guesses.filter(is_wide).take(MOST_CANDIDATES * POWERS.len())
    {
        for widths in [NECK, MOUTH] {
            let probe = Probe {
                base: &points[0],
                other: &points[points.len() / 2],
                spreads,
                scale,
                power,
                widths,
            };
            // Holding `n` normal effects still leaves their log width a spread of `1 / √(2n)`.
            let matters = |it: &Funnel| width_spread * (2.0 * it.rank()).sqrt() > LEAST_FREEDOM;
            if let Some(funnel) = probe.funnel(evaluator)?.filter(matters)
                && (widths == NECK
                    || stiffness_through(&funnel, evaluator, points)?
                        < MOST_STIFFENING * stiffness[scale + 1])
            {
                return Ok(Some(funnel));
            }
        }
    }
    Ok(None)
}

/// The spread over the `points` of the gradient along a funnel's scale, once it is non-centred.
fn stiffness_through(
    funnel: &Funnel,
    evaluator: &BatchEvaluator,
    points: &[Point],
) -> Result<f64, Error> {
    let target = evaluator.target.through(Arc::new(funnel.clone()));
    let points = Vec::from_iter(points.iter().map(|point| funnel.unconstrain(point)));
    let mut evaluator = BatchEvaluator::new(target, &evaluator.driver, 0);
    let gradients = evaluator.gradients(&points, &standard_deviations(&points))?;
    Ok(standard_deviations(&gradients)[funnel.scale + 1])
}

/// A guess at a funnel's scale and power, to be tested near a typical point.
struct Probe<'a> {
    base: &'a Point,
    /// Another such point.
    other: &'a Point,
    spreads: &'a [f64],
    scale: usize,
    power: f64,
    widths: [f64; 2],
}

impl Probe<'_> {
    fn funnel(&self, evaluator: &mut BatchEvaluator) -> Result<Option<Funnel>, Error> {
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

    /// The funnel of these effects, if their term is quadratic in them.
    fn with_effects(
        &self,
        evaluator: &mut BatchEvaluator,
        effects: &[usize],
    ) -> Result<Option<Funnel>, Error> {
        if !(1..=MOST_EFFECTS).contains(&effects.len()) {
            return Ok(None);
        }
        // Each effect is measured in units of its spread.
        let of_effects = |values: &[f64]| DVector::from_column_slice(values).select_rows(effects);
        let units = of_effects(self.spreads);
        let pull_on = |pulls: &Point| of_effects(pulls).component_mul(&units);

        let beside = effects.iter().map(|&index| moved(self.base, index, self.spreads[index]));
        let stencil: Vec<Point> = std::iter::once(self.base.clone()).chain(beside).collect();
        let pulls = self.pulls(evaluator, &stencil)?;
        let pull = pull_on(&pulls[0]);
        let hessian: Vec<_> = pulls[1..].iter().map(|beside| &pull - pull_on(beside)).collect();
        let Some((step, flat)) = solve_singular(DMatrix::from_columns(&hessian), &pull) else {
            return Ok(None);
        };

        let centre = of_effects(self.base) + step.component_mul(&units);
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
        Ok(is_funnel.then(|| Funnel {
            base: self.base.clone(),
            scale: self.scale,
            power: self.power,
            effects: effects.to_vec(),
            centre,
            spine: DMatrix::from_diagonal(&units) * &flat,
            dual: DMatrix::from_diagonal(&units.map(f64::recip)) * flat,
        }))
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

/// The shortest solution of a symmetric system, and an orthonormal basis of its null space.
fn solve_singular(
    matrix: DMatrix<f64>,
    right: &DVector<f64>,
) -> Option<(DVector<f64>, DMatrix<f64>)> {
    /// An eigenvalue this far below the mean is only the error of measuring the matrix.
    const NULL: f64 = 1e-4;
    let mean = matrix.diagonal().mean();
    let (vectors, values) = eigen(matrix / mean)?;
    let inverses = values.map(|value| if value < NULL { 0.0 } else { 1.0 / (value * mean) });
    let null: Vec<usize> = (0..values.len()).filter(|&index| values[index] < NULL).collect();
    Some((&vectors * vectors.tr_mul(right).component_mul(&inverses), vectors.select_columns(&null)))
}

fn moved(point: &[f64], index: usize, by: f64) -> Point {
    let mut point = point.to_vec();
    point[index] += by;
    point
}
