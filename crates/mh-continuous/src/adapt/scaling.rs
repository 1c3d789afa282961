//! Finding the coordinates that set the widths of others, from how the curvature changes.
//!
//! Draws would need to outnumber the effects to show it. But nudging every coordinate at once, with
//! random signs, measures the diagonal of the Hessian (Hutchinson, 1990) in one gradient.

use mh_core::TargetError;
use nalgebra::{DMatrix, DVector};

use super::ensemble::Ensemble;
use crate::kernel::Metric;
use crate::transform::{Scale, Scaling};

/// How far, in the metric's scales, gradients are compared.
const NUDGE: f64 = 0.01;
/// A scale matters if a standard deviation of it changes the logs of the widths by this in all.
const LEAST_CHANGE: f64 = 1.5;
const MOST_SCALES: usize = 8;
/// An effect isn't worth its arithmetic if no power of it is this share of its scale's greatest.
const LEAST_SHARE: f64 = 0.05;

/// The change of variables that fixes the widths, if chains of these moments show any to vary.
pub(super) fn find_scaling(
    chains: &mut Ensemble,
    [means, spreads]: [DVector<f64>; 2],
    metric: &Metric,
) -> Result<Option<Scaling>, TargetError> {
    let dimension = means.len();
    let signs = chains.random_signs();
    let mut probe =
        |shift: &DVector<f64>, by: f64| chains.probe(shift, &(&metric.scales * by), &signs);
    let still = DVector::zeros(dimension);
    let (here, ahead, behind) =
        (probe(&still, 0.0)?, probe(&still, NUDGE)?, probe(&still, -NUDGE)?);

    // The second difference of the gradient is the gradient of the Hessian's trace.
    let trace = (ahead.plain + behind.plain - here.plain * 2.0).component_mul(&spreads).abs();
    let mut coordinates: Vec<usize> = (0..dimension).collect();
    coordinates.retain(|&at| trace[at] > 2.0 * LEAST_CHANGE * NUDGE * NUDGE);
    coordinates.sort_by(|&a, &b| trace[b].total_cmp(&trace[a]));
    coordinates.truncate(MOST_SCALES);
    let Some(ridges) = ridges(metric, &coordinates) else { return Ok(None) };

    let curvature = here.signed - ahead.signed;
    let (mut scales, mut columns) = (Vec::new(), Vec::new());
    for (&coordinate, (ridge, freedom)) in coordinates.iter().zip(ridges) {
        // Further than the others allow, any density's curvature would seem to change.
        let spread = spreads[coordinate] * freedom;
        let shift = ridge * (0.5 * spread);
        let moved = probe(&shift, 0.0)?.signed - probe(&shift, NUDGE)?.signed;
        let mut powers = curvature.zip_map(&moved, |before, after| {
            let change = (before / after).ln();
            if before > 0.0 && change.is_finite() { change.clamp(-1.0, 1.0) / spread } else { 0.0 }
        });
        coordinates.iter().for_each(|&at| powers[at] = 0.0);
        if powers.sum().abs() * spread > LEAST_CHANGE {
            scales.push(Scale { coordinate, total: 0.0, greatest: powers.amax() });
            columns.push(powers);
        }
    }
    let matters = |at: &usize| {
        let mut each = scales.iter().zip(&columns);
        each.any(|(scale, powers)| powers[*at].abs() > LEAST_SHARE * scale.greatest)
    };
    let effects: Vec<usize> = (0..dimension).filter(matters).collect();
    for (scale, powers) in scales.iter_mut().zip(&columns) {
        scale.total = effects.iter().map(|&at| powers[at]).sum();
    }
    let powers = effects.iter().flat_map(|&at| columns.iter().map(move |it| it[at])).collect();
    let centre = means.data.into();
    Ok((!effects.is_empty()).then_some(Scaling { centre, scales, effects, powers }))
}

/// For each of the `coordinates`, how all the rest move on average with a unit of it, while the
/// others of them are held still; and the share of its spread that those then leave it.
fn ridges(metric: &Metric, coordinates: &[usize]) -> Option<Vec<(DVector<f64>, f64)>> {
    coordinates.first()?;
    let columns = Vec::from_iter(coordinates.iter().map(|&at| metric.column(at)));
    let covariances = DMatrix::from_columns(&columns);
    let among = covariances.select_rows(coordinates);
    let inverse = among.clone().cholesky()?.inverse();
    let freedom = |at: usize| 1.0 / (among[(at, at)] * inverse[(at, at)]).sqrt();
    Some(
        (0..coordinates.len()).map(|at| (&covariances * inverse.column(at), freedom(at))).collect(),
    )
}
