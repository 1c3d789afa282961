//! Recognising a funnel from the gradients of a density.
//!
//! The density is a black box, so which variable is the scale, which are the effects, and what they
//! are squeezed towards, are all read from how its gradient changes with each variable.

use std::sync::Arc;

use nalgebra::{DMatrix, DVector};

use super::information::{is_affordable, is_apart, partial_form};
use crate::approx::BatchEvaluator;
use crate::error::Error;
use crate::matrix::{divide_rows, eigen, standard_deviations};
use crate::rows::Point;
use crate::transform::{Funnel, Transform, Width};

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

const MOST_GUESSES: usize = 16 * POWERS.len();

/// More effects than this would take too long to analyse, and leave their scale little spread.
const MOST_EFFECTS: usize = 400;

/// A change of variables that takes the necks out of some funnels.
pub(crate) struct Straightening {
    pub(crate) transform: Arc<dyn Transform>,
    pub(crate) funnels: usize,
}

/// There is one if some funnel's neck matters to chains that have spread out to `points`.
pub(crate) fn find_funnels(
    evaluator: &mut BatchEvaluator,
    points: &[Point],
) -> Result<Option<Straightening>, Error> {
    let spreads = standard_deviations(points);
    let stiffness = standard_deviations(&evaluator.gradients(points, &spreads)?).split_off(1);
    let chains = Chains { points, spreads, stiffness };
    let is_free = |&(scale, _): &(usize, f64)| chains.freedom(scale) > LEAST_FREEDOM;
    for (scale, power) in chains.guesses().filter(is_free).take(MOST_GUESSES) {
        // Holding `n` normal effects still leaves their log width a spread of `1 / √(2n)`.
        let width_spread = power.abs() * chains.spreads[scale];
        let matters = |it: &Funnel| width_spread * (2.0 * it.rank()).sqrt() > LEAST_FREEDOM;
        if let Some(funnel) = chains.funnel(evaluator, scale, power)?.filter(matters) {
            return chains.straighten(evaluator, funnel).map(Some);
        }
    }
    Ok(None)
}

/// Where some chains are, and the standard deviations of their coordinates and their gradients.
struct Chains<'a> {
    points: &'a [Point],
    spreads: Vec<f64>,
    stiffness: Vec<f64>,
}

impl Chains<'_> {
    /// Scales and their powers, the likeliest first.
    fn guesses(&self) -> impl Iterator<Item = (usize, f64)> {
        let mut scales: Vec<usize> = (0..self.spreads.len()).collect();
        scales.sort_by(|&a, &b| self.freedom(b).total_cmp(&self.freedom(a)));
        let guesses = scales.into_iter().flat_map(|scale| POWERS.map(|power| (scale, power)));
        guesses.filter(|&(scale, power)| power.abs() * self.spreads[scale] > LEAST_SPREAD)
    }

    /// How many times more a coordinate varies than it could with the rest held still.
    fn freedom(&self, index: usize) -> f64 {
        self.spreads[index] * self.stiffness[index]
    }

    fn funnel(
        &self,
        evaluator: &mut BatchEvaluator,
        scale: usize,
        power: f64,
    ) -> Result<Option<Funnel>, Error> {
        let Self { points, spreads, stiffness } = self;
        let (base, other) = (&points[0], &points[points.len() / 2]);
        for widths in [NECK, MOUTH] {
            let probe = Probe { base, other, spreads, scale, power, widths };
            if let Some(funnel) = probe.funnel(evaluator)?
                && (widths == NECK
                    || stiffness_through(&funnel, evaluator, points)?
                        < MOST_STIFFENING * stiffness[scale])
            {
                return Ok(Some(funnel));
            }
        }
        Ok(None)
    }

    /// A funnel of few effects is made only as non-centred as the data allow. That moves other
    /// variables, and would bend any other funnel, so those are all straightened with it.
    fn straighten(
        &self,
        evaluator: &mut BatchEvaluator,
        first: Funnel,
    ) -> Result<Straightening, Error> {
        let mut funnels = vec![first];
        if is_affordable(&funnels[0], evaluator) {
            for (scale, power) in self.guesses().take(2 * MOST_GUESSES) {
                if funnels.iter().all(|it| it.width.scale != scale && !it.effects.contains(&scale))
                {
                    let funnel = self.funnel(evaluator, scale, power)?;
                    funnels.extend(funnel.filter(|it| is_apart(it, &funnels, &self.spreads)));
                }
            }
            if let Some(partial) = partial_form(evaluator, &funnels, self.points, &self.spreads)? {
                let funnels = funnels.iter().filter(|it| is_affordable(it, evaluator)).count();
                return Ok(Straightening { transform: Arc::new(partial), funnels });
            }
        }
        Ok(Straightening { transform: Arc::new(funnels.swap_remove(0)), funnels: 1 })
    }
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
    Ok(standard_deviations(&gradients)[funnel.width.scale + 1])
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
        let Some(hessian) = Singular::new(DMatrix::from_columns(&hessian)) else { return Ok(None) };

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
        let mean = matrix.diagonal().mean();
        let (vectors, values) = eigen(matrix / mean)?;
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
