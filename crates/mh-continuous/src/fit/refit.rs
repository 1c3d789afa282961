//! Judging a mixture by importance sampling, and improving it by weighted EM.

use mh_lanes::{Lanes, WIDTH, vectorised};
use nalgebra::{DMatrix, DVector};

use super::{Component, Mixture};
use crate::rows::{add_product, point_in, quantile};
use crate::survey::{Point, Survey};
use crate::undefined::harmful_nan;
use crate::{Density, Error};

/// The least and greatest shares of Student's t.
pub(super) const TAIL_SHARES: (f64, f64) = (0.05, 0.5);

/// Draws from a mixture, weighted by the target.
#[derive(Clone, Debug)]
pub(crate) struct Trial {
    pub(crate) mixture: Mixture,
    /// Consecutive blocks of lanes.
    rows: Vec<Lanes>,
    log_proposal: Vec<Lanes>,
    log_weights: Vec<f64>,
}

impl Trial {
    /// Draws `count` points, a multiple of [`WIDTH`], and weighs them.
    pub(crate) fn new(survey: &mut Survey, mixture: Mixture, count: usize) -> Result<Self, Error> {
        let dimension = survey.dimension();
        let mut rows = vec![Lanes::ZERO; count / WIDTH * dimension];
        let (mut normals, mut uniforms) = (vec![Lanes::ZERO; dimension], [Lanes::ZERO; 2]);
        let mut log_proposal = Vec::new();
        for block in rows.chunks_mut(dimension) {
            survey.generator.fill_normal(&mut normals);
            survey.generator.fill_uniform(&mut uniforms);
            mixture.draw(&normals, &uniforms, block);
            log_proposal.push(mixture.log_density(block, &mut normals));
        }
        let values = survey.values_in_lanes(&rows, count)?;
        let log_weights = std::iter::zip(&values, log_proposal.iter().flat_map(|lanes| lanes.0))
            .map(|(value, proposal)| value - proposal)
            .map(|weight| if weight.is_finite() { weight } else { f64::NEG_INFINITY })
            .collect();
        let trial = Self { mixture, rows, log_proposal, log_weights };
        trial.check_defined(survey, &values)?;
        Ok(trial)
    }

    /// Fails if the NaN nearest to the bulk of the draws cuts off mass that matters.
    fn check_defined(&self, survey: &Survey, values: &[f64]) -> Result<(), Error> {
        let centrality = |index: usize| self.log_proposal[index / WIDTH][index % WIDTH];
        let undefined = (0..values.len()).filter(|&index| values[index].is_nan());
        let defined = (0..values.len()).filter(|&index| values[index].is_finite());
        let nearest = undefined.max_by(|&a, &b| centrality(a).total_cmp(&centrality(b)));
        let highest = defined.max_by(|&a, &b| values[a].total_cmp(&values[b]));
        let Some((nearest, highest)) = nearest.zip(highest) else { return Ok(()) };
        let mut log_density = survey.target.log_density();
        match harmful_nan(&mut log_density, &self.point(highest), &self.point(nearest)) {
            Some(free) => Err(Error::Undefined { point: survey.target.bounds().point(&free) }),
            None => Ok(()),
        }
    }

    fn point(&self, index: usize) -> Point {
        let dimension = self.rows.len() / self.log_proposal.len();
        point_in(&self.rows[index / WIDTH * dimension..][..dimension], index % WIDTH)
    }

    fn largest_log_weight(&self) -> f64 {
        self.log_weights.iter().copied().fold(f64::MIN, f64::max)
    }

    /// The weights to the given power, scaled so that the largest is 1.
    fn weights(&self, power: f64) -> Vec<Lanes> {
        let largest = self.largest_log_weight();
        let blocks = self.log_weights.as_chunks::<WIDTH>().0;
        blocks.iter().map(|&block| ((Lanes(block) - largest) * power).exp()).collect()
    }

    /// How many draws there are.
    pub(super) fn len(&self) -> usize {
        self.log_weights.len()
    }

    /// The effective share of the draws: 1 for a perfect fit.
    pub(crate) fn efficiency(&self) -> f64 {
        effective_size(&self.weights(1.0)) / self.log_weights.len() as f64
    }

    /// The largest weight over the mean: about how many steps a chain would stick there.
    pub(crate) fn stickiness(&self) -> f64 {
        self.log_weights.len() as f64 / total(&self.weights(1.0))
    }

    /// Whether independent draws will mix well: their weights are even, or at least bounded.
    pub(crate) fn is_good(&self) -> bool {
        let (efficiency, stickiness) = (self.efficiency(), self.stickiness());
        // A short trial can't tell bounded weights from those with a long tail.
        let is_bounded = stickiness * efficiency < 4.0 && self.len() >= 2048;
        // The largest weight grows with the number of draws, even under a good fit.
        let most = (0.5 * (self.len() as f64).sqrt()).clamp(25.0, 60.0);
        (efficiency > 0.5 && stickiness < most) || (efficiency > 0.15 && is_bounded)
    }

    /// Whether the density was zero at more draws than its far tails explain.
    pub(crate) fn meets_a_wall(&self) -> bool {
        self.log_weights.iter().filter(|weight| weight.is_infinite()).count() > self.len() / 20
    }

    /// The log of the mean weight, which estimates the target's integral.
    pub(crate) fn log_mass(&self) -> f64 {
        self.largest_log_weight() - self.stickiness().ln()
    }

    /// How many nats the weights of most draws span, where the density is positive.
    pub(crate) fn roughness(&self) -> f64 {
        let finite = || self.log_weights.iter().copied().filter(|weight| weight.is_finite());
        quantile(finite(), 0.9) - quantile(finite(), 0.15)
    }

    /// The `count` draws of greatest weight.
    pub(super) fn heaviest(&self, count: usize) -> Vec<Point> {
        let mut order: Vec<usize> = (0..self.log_weights.len()).collect();
        let heavier = |a: &usize, b: &usize| self.log_weights[*b].total_cmp(&self.log_weights[*a]);
        order.select_nth_unstable_by(count, heavier);
        order.truncate(count);
        order.sort_by(heavier);
        order.retain(|&index| self.log_weights[index].is_finite());
        order.into_iter().map(|index| self.point(index)).collect()
    }

    /// Draws picked independently by weight: nearly draws from the target, if the fit is good.
    /// Weights are flattened where few draws would otherwise be picked. Empty if all are zero.
    pub(crate) fn resample(&self, survey: &mut Survey, count: usize) -> Vec<Point> {
        let weights = self.tempered_weights();
        let mut sum = 0.0;
        let running = weights.iter().flat_map(|lanes| lanes.0).map(|weight| {
            sum += weight;
            sum
        });
        let running: Vec<f64> = running.collect();
        let uniforms = std::iter::repeat_with(|| survey.generator.uniform().0).flatten();
        let pick =
            |uniform: f64| self.point(running.partition_point(|&below| below < uniform * sum));
        uniforms.take(if sum > 0.0 { count } else { 0 }).map(pick).collect()
    }

    /// The weights, flattened by as little as leaves a tenth of the possible draws effective.
    fn tempered_weights(&self) -> Vec<Lanes> {
        let wanted =
            0.1 * self.log_weights.iter().filter(|weight| weight.is_finite()).count() as f64;
        let mut power = 1.0;
        loop {
            let weights = self.weights(power);
            if effective_size(&weights) >= wanted || power < 1e-12 {
                return weights;
            }
            power *= if power > 0.05 { 0.7 } else { 0.3 };
        }
    }

    /// The share of the target's mass where it is over `ratio` times as dense as another mixture,
    /// and the draws that fell there, heaviest first.
    pub(super) fn slighted_by(&self, other: &Mixture, ratio: f64) -> (f64, Vec<Point>) {
        let mut scratch = vec![Lanes::ZERO; self.rows.len() / self.log_proposal.len()];
        let blocks = self.rows.chunks(scratch.len()).zip(&self.log_proposal);
        let gaps =
            blocks.flat_map(|(block, own)| (*own - other.log_density(block, &mut scratch)).0);
        let log_mass = self.log_mass();
        let is_slighted =
            |&(index, gap): &(usize, f64)| self.log_weights[index] + gap > log_mass + ratio.ln();
        let mut slighted: Vec<usize> =
            gaps.enumerate().filter(is_slighted).map(|(index, _)| index).collect();
        slighted.sort_by(|&a, &b| self.log_weights[b].total_cmp(&self.log_weights[a]));
        let mass: f64 =
            slighted.iter().map(|&index| (self.log_weights[index] - log_mass).exp()).sum();
        (mass / self.len() as f64, slighted.into_iter().map(|index| self.point(index)).collect())
    }

    /// The mixture after one step of EM on these draws.
    pub(crate) fn refitted(&self) -> Mixture {
        let weights = self.tempered_weights();
        let total_weight = total(&weights);
        if total_weight == 0.0 {
            return self.mixture.clone();
        }
        let old = self.mixture.components();
        let shares: Vec<Share> =
            old.iter().map(|component| self.share(component, &weights)).collect();
        let tail_share = shares.iter().map(|share| share.in_tail).sum::<f64>() / total_weight;
        let spare = (0.01 * old.len() as f64).min(0.2);
        let components = old.iter().zip(shares).map(|(component, share)| {
            // No component is starved, since it may stand for mass that these draws missed.
            let weight = total(&share.weights) / total_weight + spare / old.len() as f64;
            share.refit(component, weight).unwrap_or_else(|| component.clone())
        });
        Mixture::new(components.collect(), tail_share.clamp(TAIL_SHARES.0, TAIL_SHARES.1))
    }

    fn share(&self, component: &Component, weights: &[Lanes]) -> Share {
        let dimension = component.mean.len();
        let mut standard = vec![Lanes::ZERO; self.rows.len()];
        let (mut shared, mut pulls, mut in_tail) = (Vec::new(), Vec::new(), Lanes::ZERO);
        for (block, standard) in standard.chunks_mut(dimension).enumerate() {
            let free = &self.rows[block * dimension..][..dimension];
            let (squares, parts) = vectorised!(|math| {
                let squares = component.standardise(math, free, standard);
                (squares, self.mixture.log_parts(math, component, &squares))
            });
            let [normal, tail] =
                parts.map(|part| (part - self.log_proposal[block]).exp() * weights[block]);
            shared.push(normal + tail);
            pulls.push(normal + tail * (dimension as f64 + 2.0) / (squares + 2.0));
            in_tail += tail;
        }
        Share { standard, weights: shared, pulls, in_tail: total(&[in_tail]) }
    }
}

/// The part of the weighted draws that one component answers for.
struct Share {
    /// The draws in the component's standard coordinates.
    standard: Vec<Lanes>,
    weights: Vec<Lanes>,
    /// The weights, lessened for the far draws that the t part explains.
    pulls: Vec<Lanes>,
    in_tail: f64,
}

impl Share {
    /// Moves a component towards the mean and covariance of its draws, as far as their number bears.
    fn refit(&self, old: &Component, weight: f64) -> Option<Component> {
        let dimension = old.mean.len();
        let (mut sums, mut products) =
            (DVector::zeros(dimension), DMatrix::zeros(dimension, dimension));
        vectorised!(|math| for row in 0..dimension {
            let blocks = self.standard.chunks(dimension).zip(&self.pulls);
            let pulled: Vec<Lanes> = blocks.map(|(block, pull)| block[row] * *pull).collect();
            sums[row] = total(&pulled);
            for column in 0..=row {
                let mut sum = Lanes::ZERO;
                for (pulled, block) in pulled.iter().zip(self.standard.chunks(dimension)) {
                    sum = add_product(math, &sum, pulled, &block[column]);
                }
                products[(row, column)] = total(&[sum]);
            }
        });
        products.fill_upper_triangle_with_lower_triangle();
        let mean = &sums / total(&self.pulls);
        let covariance = (products - &mean * sums.transpose()) / total(&self.weights);

        let (size, d) = (effective_size(&self.weights), dimension as f64);
        let trust = size / (size + d + 0.5 * d * d);
        let blended = covariance * trust + DMatrix::identity(dimension, dimension) * (1.0 - trust);
        let factor = old.factor();
        let mean = &old.mean + &factor * mean * (size / (size + d));
        let new = Component::new(weight, mean, &(factor * blended.cholesky()?.unpack()));
        (new.log_width() + new.mean.sum()).is_finite().then_some(new)
    }
}

fn total(blocks: &[Lanes]) -> f64 {
    blocks.iter().fold(Lanes::ZERO, |sum, block| sum + *block).iter().sum()
}

/// Kish's effective size of a set of weights.
fn effective_size(weights: &[Lanes]) -> f64 {
    let squares = weights.iter().fold(Lanes::ZERO, |sum, block| sum + *block * *block);
    total(weights).powi(2) / total(&[squares]).max(f64::MIN_POSITIVE)
}
