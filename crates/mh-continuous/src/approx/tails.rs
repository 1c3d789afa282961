//! Looking for mass in the directions where a mixture's own draws seldom go.
//!
//! Among many variables, one may have a much heavier tail than the fit. A sample doesn't show it,
//! and nor does a run: its chains just never get there, and agree on a wrong answer.

use std::f64::consts::TAU;

use nalgebra::{DMatrix, DVector};

use super::evaluator::BatchEvaluator;
use super::importance::ImportanceSample;
use super::mixture::{Component, Mixture};
use crate::error::Error;
use crate::rows::Point;

/// A mixture is blind where the target is this many times denser than it.
pub(super) const BLIND: f64 = 15.0;

/// The share of the target's mass that may lie there. It is small because that mass is far out,
/// and because what is found of it is only its beginning.
pub(super) const MOST_UNSEEN: f64 = 5e-5;

/// The stretch of each tail that is probed, in standard deviations.
const NEAREST: f64 = 3.5;
const FARTHEST: f64 = 7.5;

/// The tails of this many components are probed, and the directions of this many heavy draws.
const COMPONENTS: usize = 4;
const HEAVY_DRAWS: usize = 4;

/// A thin tail is covered by a copy of its component, this much wider that way, with this weight.
const STRETCH: f64 = 3.0;
const COPY_WEIGHT: f64 = 0.1;

/// A fit that is less efficient than this has more wrong with it than a tail or two, and
/// Hamiltonian moves do better if there is a gradient.
const WORTH_MENDING: f64 = 0.7;

/// Adds a few wider components to the mixture of a good sample, while it stays good. Returns whether
/// it is then blind to next to nothing in the directions that are probed.
pub(super) fn cover(
    evaluator: &mut BatchEvaluator,
    sample: &mut ImportanceSample,
) -> Result<bool, Error> {
    let least_efficiency = if evaluator.target.hints().has_gradient { WORTH_MENDING } else { 0.0 };
    while sample.is_good() {
        let Some(wider) = missing_component(evaluator, sample)? else { return Ok(true) };
        let components = [sample.mixture.components(), &[wider]].concat();
        if components.len() > COMPONENTS || sample.efficiency() < least_efficiency {
            break;
        }
        let mixture = Mixture::new(components, sample.mixture.tail_share());
        let mended = ImportanceSample::short(evaluator, mixture)?.lengthened(evaluator)?;
        if !mended.is_good() {
            break;
        }
        *sample = mended;
    }
    Ok(false)
}

/// A component that would cover a tail which is too thin, if there is such a tail.
fn missing_component(
    evaluator: &mut BatchEvaluator,
    sample: &ImportanceSample,
) -> Result<Option<Component>, Error> {
    for component in sample.mixture.components().iter().take(COMPONENTS) {
        let directions = directions(evaluator, sample, component)?;
        let unseen = unseen_mass(evaluator, sample, component, &directions)?;
        let worst = unseen.into_iter().zip(directions).max_by(|a, b| a.0.total_cmp(&b.0));
        if let Some((_, direction)) = worst.filter(|&(mass, _)| mass > MOST_UNSEEN) {
            let factor = component.factor();
            let axes = &factor + &factor * &direction * direction.transpose() * (STRETCH - 1.0);
            return Ok(Some(Component::new(COPY_WEIGHT, component.mean.clone(), &axes)));
        }
    }
    Ok(None)
}

/// Unit vectors in a component's standard coordinates: those along which each variable changes
/// fastest, and those along which the heaviest draws would gain most weight.
fn directions(
    evaluator: &mut BatchEvaluator,
    sample: &ImportanceSample,
    component: &Component,
) -> Result<Vec<DVector<f64>>, Error> {
    let (factor, heavy) = (component.factor(), sample.heaviest(HEAVY_DRAWS));
    let gradients = evaluator.gradients(&heavy, &component.scales())?;
    let gains = heavy.into_iter().zip(gradients).filter_map(|(point, gradients)| {
        let standard = component.standard(&point.into())?;
        Some(factor.tr_mul(&DVector::from_column_slice(&gradients[1..])) + standard)
    });
    let all = factor.row_iter().map(|row| row.transpose()).chain(gains);
    Ok(all.filter(|vector| vector.norm().is_normal()).map(|vector| vector.normalize()).collect())
}

/// The share of the mass that is unseen along each of `directions`.
///
/// Each probe is a draw from the component, moved along a direction to a set distance. Weighting
/// it by the target integrates over a slice of that tail.
fn unseen_mass(
    evaluator: &mut BatchEvaluator,
    sample: &ImportanceSample,
    component: &Component,
    directions: &[DVector<f64>],
) -> Result<Vec<f64>, Error> {
    let slices = (256 / directions.len().max(1)).clamp(2, 8);
    let width = (FARTHEST - NEAREST) / slices as f64;
    let distances = (0..slices).map(|slice| NEAREST + (slice as f64 + 0.5) * width);
    let distances: Vec<f64> = distances.flat_map(|distance| [distance, -distance]).collect();

    let (dimension, count) = (evaluator.dimension(), directions.len() * distances.len());
    let mut standard = DMatrix::from_vec(dimension, count, evaluator.normals(dimension * count));
    let mut log_proposals = Vec::new();
    for (probe, mut draw) in standard.column_iter_mut().enumerate() {
        let direction = &directions[probe / distances.len()];
        draw.axpy(-draw.dot(direction), direction, 1.0);
        let across = 0.5 * (TAU.ln() - draw.norm_squared()) - component.log_width();
        log_proposals.push(across - width.ln());
        draw.axpy(distances[probe % distances.len()], direction, 1.0);
    }
    let offsets = component.factor() * standard;
    let probes: Vec<Point> =
        offsets.column_iter().map(|offset| (offset + &component.mean).data.into()).collect();

    let (log_densities, covers) =
        (evaluator.values(&probes)?, sample.mixture.log_densities(&probes));
    let log_mass = sample.log_mass();
    let unseen = |probe: usize| {
        let log_density = log_densities[probe] - log_mass;
        let is_blind = log_density > covers[probe] + BLIND.ln();
        if is_blind { (log_density - log_proposals[probe]).exp() } else { 0.0 }
    };
    let unseen: Vec<f64> = (0..count).map(unseen).collect();
    Ok(unseen.chunks(distances.len()).map(|tails| tails.iter().sum()).collect())
}
