//! A mixture fitted to a density, and what it is good for.

use nalgebra::DVector;

use super::climb::is_concave_at;
use super::evaluator::BatchEvaluator;
use super::importance::ImportanceSample;
use super::laplace::Laplace;
use super::mixture::Mixture;
use super::refit::{self, FEW_VARIABLES};
use super::search::Search;
use super::{grow, tails};
use crate::error::Error;
use crate::rows::Point;

/// Components are added to a poor fit in up to this many dimensions.
const MOST_GROWN_VARIABLES: usize = 5;

/// The least weight that a mode begins with, beside 1 for the heaviest. Laplace's estimate of its
/// mass may be far too low, and it needs draws to show that.
const LEAST_WEIGHT: f64 = 0.02;

/// A mode is light if chains would seldom be there, and such modes are distant if they add this share
/// to some coordinate's variance. Were nearer ones never visited, no mean would be out by much.
const DISTANT: f64 = 0.1;
const LIGHT: f64 = 0.01;

/// An approximation to a density, in unconstrained coordinates, that is easy to draw from.
#[derive(Clone, Debug)]
pub(crate) struct Fit {
    pub(crate) sample: ImportanceSample,
    /// The top of each smooth mode, heaviest first.
    pub(crate) modes: Vec<Point>,
    /// Whether the search gave up while it was still finding modes that matter.
    pub(crate) has_unseen_modes: bool,
    /// The share of the mass and the top of each mode that is light and distant.
    pub(crate) light_modes: Vec<(f64, Point)>,
}

impl Fit {
    /// The most coordinates that a fit takes.
    pub(crate) const MOST_VARIABLES: usize = 500;

    /// Fits the evaluator's target, climbing also from `hints`. If it `stays_near` them, it climbs
    /// from nowhere else.
    pub(crate) fn new(
        evaluator: &mut BatchEvaluator,
        hints: Vec<Point>,
        stays_near: bool,
    ) -> Result<Self, Error> {
        match evaluator.dimension() {
            0 => return Err(Error::NoVariables),
            1..=Self::MOST_VARIABLES => {}
            _ => return Err(Error::TooManyVariables { limit: Self::MOST_VARIABLES }),
        }
        let mut search = Search::new(evaluator, hints, stays_near)?;
        let mut sample = mixture_on(evaluator, &search.peaks)?;
        // A draw of outsized weight may lie on the flank of a mode that the climbs missed.
        for _ in 0..3 {
            let has_lead = sample.has_outlier() && evaluator.dimension() <= FEW_VARIABLES;
            if !has_lead || search.explore(evaluator, &sample.heaviest(4))? == 0.0 {
                break;
            }
            sample = mixture_on(evaluator, &search.peaks)?;
        }

        search.peaks.retain(|peak| peak.is_smooth);
        Ok(Self {
            sample,
            light_modes: light_modes(&search.peaks),
            modes: search.peaks.into_iter().map(|peak| peak.top.data.into()).collect(),
            has_unseen_modes: !search.is_complete,
        })
    }

    pub(crate) fn mixture(&self) -> &Mixture {
        &self.sample.mixture
    }

    /// The effective share of a batch of importance-weighted draws: 1 for a perfect fit.
    pub(crate) fn efficiency(&self) -> f64 {
        self.sample.efficiency()
    }

    /// Whether chains can rely on draws from it alone, once any components that it lacks are added.
    pub(crate) fn make_reliable(&mut self, evaluator: &mut BatchEvaluator) -> Result<bool, Error> {
        let mut mended = self.sample.clone();
        let mut is_reliable = tails::cover(evaluator, &mut mended)?;
        if !is_reliable
            && evaluator.dimension() <= MOST_GROWN_VARIABLES
            && let Some(grown) = grow::grown(evaluator, self.sample.clone())?
        {
            (mended, is_reliable) = (grown, true);
        }
        // With no gradient, chains may have to make do with it.
        if is_reliable || !evaluator.target.hints().has_gradient {
            self.sample = mended;
        }
        Ok(is_reliable)
    }

    /// Whether the density has one mode, and is log-concave even at the draws where this fits worst.
    pub(crate) fn seems_concave(&self, evaluator: &mut BatchEvaluator) -> Result<bool, Error> {
        let axes = self.mixture().components()[0].factor();
        Ok(self.modes.len() == 1 && is_concave_at(evaluator, &self.sample.heaviest(8), &axes)?)
    }

    /// Whether it says more about where the mass lies than random points do. One that sits in the
    /// neck of a funnel doesn't.
    pub(crate) fn is_informative(&self) -> bool {
        let dimension = self.mixture().dimension();
        match self.modes.len() {
            // A climb that found no smooth top and no wall may have run down a neck, where a
            // component fits its surroundings well and holds no mass.
            0 => {
                self.efficiency() > 0.05
                    && (dimension <= MOST_GROWN_VARIABLES || self.sample.meets_a_wall())
            }
            // In many dimensions even a useful fit has next to no efficiency.
            1 if dimension > FEW_VARIABLES => {
                self.sample.log_weight_spread()
                    < ImportanceSample::NEARLY_RIGHT + 0.25 * dimension as f64
            }
            1 => self.efficiency() > 0.01,
            _ => true,
        }
    }

    /// Whether its covariance is better than what a few hundred draws of chains would give.
    pub(crate) fn beats_a_pilot(&self) -> bool {
        self.mixture().dimension() > FEW_VARIABLES
            && self.sample.log_weight_spread() < ImportanceSample::NEARLY_RIGHT
    }
}

/// By Laplace's estimates of the `peaks`, heaviest first.
fn light_modes(peaks: &[Laplace]) -> Vec<(f64, Point)> {
    let [heaviest, _, ..] = peaks else { return Vec::new() };
    let masses = Vec::from_iter(peaks.iter().map(|it| (it.log_mass() - heaviest.log_mass()).exp()));
    let total: f64 = masses.iter().sum();
    let scatter = |peak: &Laplace, mass: f64| (&peak.top - &heaviest.top).map(|it| it * it * mass);
    let scatters = Vec::from_iter(peaks.iter().zip(&masses).map(|(it, &mass)| scatter(it, mass)));
    let within = DVector::from_vec(heaviest.component.scales()).map(|sd| sd * sd * total);
    let variances = scatters.iter().fold(within, |sum, it| sum + it);
    let light = Vec::from_iter((0..peaks.len()).filter(|&at| masses[at] < LIGHT * total));
    let theirs = light.iter().fold(variances.scale(0.0), |sum, &at| sum + &scatters[at]);
    let mode = |at: usize| (masses[at] / total, peaks[at].top.as_slice().to_vec());
    let are_distant = theirs.component_div(&variances).max() > DISTANT;
    light.into_iter().filter(|_| are_distant).map(mode).collect()
}

/// The best mixture that can be made from the peaks, with as long a sample as is cheap.
fn mixture_on(
    evaluator: &mut BatchEvaluator,
    peaks: &[Laplace],
) -> Result<ImportanceSample, Error> {
    let components = peaks.iter().map(|peak| {
        let mut component = peak.component.clone();
        component.weight = (peak.log_mass() - peaks[0].log_mass()).exp().max(LEAST_WEIGHT);
        component
    });
    let mixture = Mixture::new(components.collect(), Mixture::LEAST_TAIL_SHARE);
    let mut sample = ImportanceSample::short(evaluator, mixture)?;
    if let [peak] = peaks
        && peak.is_smooth
    {
        sample = refit::by_gradients(evaluator, sample)?;
    }
    let good_enough = sample.good_enough();
    refit::by_weights(evaluator, sample, good_enough, refit::MOST_ROUNDS)?.lengthened(evaluator)
}
