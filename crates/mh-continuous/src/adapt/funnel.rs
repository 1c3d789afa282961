//! Finding the funnels that matter to some chains, and the change of variables that straightens them.

use std::sync::Arc;

use super::information::{MOST_VARIABLES, is_affordable, is_apart, partial_form};
use super::probe::{MOUTH, NECK, Probe};
use crate::approx::BatchEvaluator;
use crate::error::Error;
use crate::matrix::standard_deviations;
use crate::rows::Point;
use crate::transform::{Funnel, Transform, Transformed, Width};

/// The power of the scale that the effects' width follows, when the scale is a standard deviation,
/// a variance or a precision.
const POWERS: [f64; 3] = [1.0, 0.5, -0.5];

/// If the log of the width varies less than this, the chains don't come near the neck.
const LEAST_SPREAD: f64 = 0.2;

/// The non-centred form pays if the scale varies this many times more than it could with the
/// effects held still. Below that, the data pin the effects down.
const LEAST_FREEDOM: f64 = 1.5;

/// At the mouth, a non-centred form looks like a funnel too. Undoing it makes the scale at least this
/// many times stiffer.
const MOST_STIFFENING: f64 = 2.0;

const MOST_GUESSES: usize = 16 * POWERS.len();

/// A change of variables that takes the necks out of some funnels.
pub(crate) struct Straightening {
    /// The first gives the old coordinates, and each later one the coordinates of the one before.
    transforms: Vec<Arc<dyn Transform>>,
    pub(crate) funnels: usize,
}

impl Straightening {
    pub(crate) fn target<'a>(&self, old: &Transformed<'a>) -> Transformed<'a> {
        self.transforms.iter().fold(old.clone(), |target, it| target.through(Arc::clone(it)))
    }

    pub(crate) fn points(&self, old: &[Point]) -> Vec<Point> {
        let new =
            |old: &Point| self.transforms.iter().fold(old.clone(), |at, it| it.unconstrain(&at));
        old.iter().map(new).collect()
    }

    fn by(transform: impl Transform + 'static, funnels: usize) -> Self {
        Self { transforms: vec![Arc::new(transform)], funnels }
    }
}

/// There is one if some funnel's neck matters to chains that have spread out to `points`.
pub(crate) fn find_funnels(
    evaluator: &mut BatchEvaluator,
    points: &[Point],
) -> Result<Option<Straightening>, Error> {
    let chains = Chains::new(evaluator, points.to_vec())?;
    let is_free = |&(scale, _): &(usize, f64)| chains.freedom(scale) > LEAST_FREEDOM;
    let guesses = Vec::from_iter(chains.guesses().filter(is_free).take(MOST_GUESSES));
    for &(scale, power) in &guesses {
        // Holding `n` normal effects still leaves their log width a spread of `1 / √(2n)`.
        let width_spread = power.abs() * chains.spreads[scale];
        let matters = |it: &Funnel| width_spread * (2.0 * it.rank()).sqrt() > LEAST_FREEDOM;
        if let Some(funnel) = chains.funnel(evaluator, scale, power)?.filter(matters) {
            let partial = chains.partial(evaluator, &funnel)?;
            return Ok(Some(partial.unwrap_or_else(|| Straightening::by(funnel, 1))));
        }
    }
    chains.recentred(evaluator, &guesses)
}

/// Where some chains are, and the standard deviations of their coordinates and their gradients.
struct Chains {
    points: Vec<Point>,
    spreads: Vec<f64>,
    stiffness: Vec<f64>,
}

impl Chains {
    fn new(evaluator: &mut BatchEvaluator, points: Vec<Point>) -> Result<Self, Error> {
        let spreads = standard_deviations(&points);
        let stiffness = standard_deviations(&evaluator.gradients(&points, &spreads)?).split_off(1);
        Ok(Self { points, spreads, stiffness })
    }

    /// The same chains in other coordinates, and the density there.
    fn through<'a>(
        &self,
        change: &Straightening,
        evaluator: &BatchEvaluator<'a>,
    ) -> Result<(Self, BatchEvaluator<'a>), Error> {
        let mut changed =
            BatchEvaluator::new(change.target(&evaluator.target), &evaluator.driver, 0);
        Ok((Self::new(&mut changed, change.points(&self.points))?, changed))
    }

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
        if let Some(funnel) = self.probe(scale, power, NECK).funnel(evaluator)? {
            return Ok(Some(funnel));
        }
        // Between two bounds a scale has no mouth, and how it levels off would pass for one.
        if evaluator.target.bounds().ranges().nth(scale).is_some_and(|it| (it.1 - it.0).is_finite())
        {
            return Ok(None);
        }
        let Some(funnel) = self.probe(scale, power, MOUTH).funnel(evaluator)? else {
            return Ok(None);
        };
        let (after, _) = self.through(&Straightening::by(funnel.clone(), 1), evaluator)?;
        Ok((after.stiffness[scale] < MOST_STIFFENING * self.stiffness[scale]).then_some(funnel))
    }

    fn probe(&self, scale: usize, power: f64, widths: [f64; 2]) -> Probe<'_> {
        let Self { points, spreads, .. } = self;
        Probe { base: &points[0], other: &points[points.len() / 2], spreads, scale, power, widths }
    }

    /// A funnel of few effects is made only as non-centred as the data allow. That moves other
    /// variables, and would bend any other funnel, so those are all straightened with it.
    fn partial(
        &self,
        evaluator: &mut BatchEvaluator,
        first: &Funnel,
    ) -> Result<Option<Straightening>, Error> {
        if !is_affordable(first, evaluator) {
            return Ok(None);
        }
        let mut funnels = vec![first.clone()];
        for (scale, power) in self.guesses().take(2 * MOST_GUESSES) {
            if funnels.iter().all(|it| it.width.scale != scale && !it.effects.contains(&scale)) {
                let funnel = self.funnel(evaluator, scale, power)?;
                funnels.extend(funnel.filter(|it| is_apart(it, &funnels, &self.spreads)));
            }
        }
        let count = funnels.iter().filter(|it| is_affordable(it, evaluator)).count();
        let partial = partial_form(evaluator, &funnels, &self.points, &self.spreads)?;
        Ok(partial.map(|partial| Straightening::by(partial, count)))
    }

    /// Effects that were written non-centred have a neck where their scale is large, if the data pin
    /// them down. So they are centred, and then made only as non-centred as those allow.
    fn recentred(
        &self,
        evaluator: &mut BatchEvaluator,
        guesses: &[(usize, f64)],
    ) -> Result<Option<Straightening>, Error> {
        if evaluator.dimension() > MOST_VARIABLES {
            return Ok(None);
        }
        let mut stretched: Vec<Funnel> = Vec::new();
        for &(scale, power) in guesses {
            // Where it is least, a scale is furthest from any upper bound.
            let least = self.points.iter().min_by(|a, b| a[scale].total_cmp(&b[scale]));
            let probe = self.probe(scale, power, NECK);
            let found =
                Probe { base: least.unwrap_or(probe.base), ..probe }.stretched(evaluator)?;
            let is_new = |it: &Funnel| {
                is_affordable(it, evaluator) && is_apart(it, &stretched, &self.spreads)
            };
            stretched.extend(found.filter(is_new));
        }
        let Some(Width { scale, power, .. }) = stretched.first().map(|it| it.width) else {
            return Ok(None);
        };
        let transforms = stretched.into_iter().map(|it| Arc::new(it) as _).collect();
        let mut change = Straightening { transforms, funnels: 0 };
        let (centred, mut of_centred) = self.through(&change, evaluator)?;
        let Some(funnel) = centred.funnel(&mut of_centred, scale, -power)? else { return Ok(None) };
        let Some(partial) = centred.partial(&mut of_centred, &funnel)? else { return Ok(None) };
        change.transforms.extend(partial.transforms);
        change.funnels = partial.funnels;
        // What the data say may hang on other scales, as in a horseshoe or a Gaussian process, and then
        // nothing is gained.
        let (after, _) = self.through(&change, evaluator)?;
        let is_scale = |&at: &usize| at == scale || evaluator.target.bounds().is_bounded(at);
        let worst = |chains: &Self| {
            let scales = (0..self.spreads.len()).filter(is_scale);
            scales.map(|at| chains.freedom(at)).fold(0.0, f64::max)
        };
        Ok((LEAST_FREEDOM * worst(&after) < worst(self)).then_some(change))
    }
}
