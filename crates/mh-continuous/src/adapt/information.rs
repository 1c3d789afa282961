//! Measuring what the data say of the effects in some funnels, from the curvature at their mouths.

use nalgebra::{DMatrix, DVector};

use crate::approx::BatchEvaluator;
use crate::error::Error;
use crate::matrix::{eigen, whitening};
use crate::rows::Point;
use crate::transform::{Contrast, Funnel, Group, Partial};

/// The curvature takes a gradient along each coordinate, and then a few products of square matrices.
pub(super) const MOST_VARIABLES: usize = 500;
/// A funnel's contrasts may cost as much as the density, or this much if that is more.
const ALWAYS_AFFORDED: usize = 5000;

/// At this log of their width the effects' prior has next to no curvature.
const MOUTH: f64 = 8.0;
/// At how many points the curvature is averaged, and over what share of each coordinate's spread.
const PLACES: usize = 8;
const NUDGE: f64 = 1e-4;
/// Contrasts that come this near to being combinations of others are those of a second scale on the
/// same effects.
const DEPENDENT: f64 = 1e-4;

/// Whether a funnel has few enough effects for each contrast to be treated apart.
pub(super) fn is_affordable(funnel: &Funnel, evaluator: &BatchEvaluator) -> bool {
    let cost = funnel.scores.ncols() * Partial::cost_per_contrast(evaluator.dimension());
    evaluator.dimension() <= MOST_VARIABLES
        && cost <= evaluator.target.target_cost().max(ALWAYS_AFFORDED)
}

/// Whether a funnel can be straightened with some `others`, each leaving the rest as they are.
pub(super) fn is_apart(funnel: &Funnel, others: &[Funnel], spreads: &[f64]) -> bool {
    let governs = |a: &Funnel, b: &Funnel| a.effects.contains(&b.width.scale);
    let mut scores = scores(others.iter().chain([funnel]), spreads);
    scores.column_iter_mut().for_each(|mut column| _ = column.normalize_mut());
    let cholesky = scores.tr_mul(&scores).cholesky();
    !others.iter().any(|other| governs(funnel, other) || governs(other, funnel))
        && cholesky.is_some_and(|it| it.l_dirty().diagonal().min() > DEPENDENT)
}

/// The partly non-centred form of those `funnels` that are affordable, for chains at `points`.
/// There is none if the density isn't smooth and finite at their mouths.
pub(super) fn partial_form(
    evaluator: &mut BatchEvaluator,
    funnels: &[Funnel],
    points: &[Point],
    spreads: &[f64],
) -> Result<Option<Partial>, Error> {
    let (gradient, hessian) = at_mouths(evaluator, funnels, points, spreads)?;
    let scores = scores(funnels, spreads);
    // Of the moves that change one score alone, the one that the data resist least.
    let Some((root, _)) = whitening(hessian + &scores * scores.transpose()) else {
        return Ok(None);
    };
    let whitened = root.tr_mul(&scores);
    let Some(precision) = whitened.tr_mul(&whitened).cholesky().map(|it| it.inverse()) else {
        return Ok(None);
    };
    let moves = root * whitened * &precision;

    let units = DVector::from_column_slice(spreads);
    let middle = mean(points).component_div(&units);
    let (mut groups, mut measures, mut directions) = (Vec::new(), Vec::new(), Vec::new());
    let mut end = 0;
    for funnel in funnels {
        let (first, count) = (end, funnel.scores.ncols());
        end += count;
        if !is_affordable(funnel, evaluator) {
            continue;
        }
        let own = precision.view((first, first), (count, count)).into_owned();
        let Some((axes, precisions)) = eigen(own) else { return Ok(None) };
        let mut centre = DVector::zeros(units.len());
        funnel.effects.iter().zip(&funnel.centre).for_each(|(&at, it)| centre[at] = it / units[at]);
        let mut contrasts = Vec::new();
        for (axis, &precision) in axes.column_iter().zip(&precisions) {
            let measure = scores.columns(first, count) * axis;
            let direction = moves.columns(first, count) * axis;
            let (origin, information) = (measure.dot(&centre), (precision - 1.0).max(0.0));
            let pull = direction.dot(&gradient) + information * (measure.dot(&middle) - origin);
            let mean = if information > 0.0 { pull / precision } else { 0.0 };
            contrasts.push(Contrast { origin, information, mean });
            measures.push(measure.component_div(&units));
            directions.push(direction.component_mul(&units));
        }
        groups.push(Group { width: funnel.width, contrasts });
    }
    let [measures, directions] = [measures, directions].map(|it| DMatrix::from_columns(&it));
    Ok(Some(Partial::new(groups, measures, directions)))
}

/// The mean gradient of the log density and the mean of its negative Hessian, in units of the
/// `spreads`, once the funnels are opened so wide that their priors drop out. No scale takes part.
fn at_mouths(
    evaluator: &mut BatchEvaluator,
    funnels: &[Funnel],
    points: &[Point],
    spreads: &[f64],
) -> Result<(DVector<f64>, DMatrix<f64>), Error> {
    let (mut points, dimension) = (points.to_vec(), spreads.len());
    for Funnel { width, .. } in funnels {
        points.iter_mut().for_each(|it| it[width.scale] = width.base + MOUTH / width.power);
    }
    let nudged = |at: usize| {
        points[..PLACES].iter().cloned().map(move |mut point| {
            point[at] += NUDGE * spreads[at];
            point
        })
    };
    let here = evaluator.gradients(&points, spreads)?;
    let beside = evaluator.gradients(&Vec::from_iter((0..dimension).flat_map(nudged)), spreads)?;
    let units = DVector::from_column_slice(spreads);
    let in_units = |gradients: &[Point]| mean(gradients).remove_row(0).component_mul(&units);
    let base = in_units(&here[..PLACES]);
    let columns = Vec::from_iter(beside.chunks(PLACES).map(|it| (&base - in_units(it)) / NUDGE));
    let mut hessian = DMatrix::from_columns(&columns);
    for scale in funnels.iter().map(|funnel| funnel.width.scale) {
        hessian.fill_row(scale, 0.0);
        hessian.fill_column(scale, 0.0);
        hessian[(scale, scale)] = 1.0;
    }
    Ok((in_units(&here), hessian))
}

/// The funnels' scores side by side, as weights on all the coordinates in units of their `spreads`.
fn scores<'f>(funnels: impl IntoIterator<Item = &'f Funnel>, spreads: &[f64]) -> DMatrix<f64> {
    let mut columns = Vec::new();
    for Funnel { effects, scores, .. } in funnels {
        for weights in scores.column_iter() {
            let mut column = DVector::zeros(spreads.len());
            effects
                .iter()
                .zip(&weights)
                .for_each(|(&at, weight)| column[at] = weight * spreads[at]);
            columns.push(column);
        }
    }
    DMatrix::from_columns(&columns)
}

fn mean(points: &[Point]) -> DVector<f64> {
    DMatrix::from_vec(points[0].len(), points.len(), points.concat()).column_mean()
}
