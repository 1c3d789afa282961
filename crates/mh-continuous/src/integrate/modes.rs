//! Where the integrand's mass lies: the modes of the sampler's fit, improved where it is poor.
//!
//! A sampler can fall back on other moves and wander into a mode that it missed. An integral can't.

use mh_core::rand::{Rng, RngExt};
use mh_core::{Driver, Plan};
use nalgebra::{DMatrix, DVector};

use super::cubature::MOST_AXES;
use super::divergence::{Singularity, singularities};
use super::importance::Importance;
use super::problem::{Halt, Problem};
use super::warning::IntegralWarning;
use crate::approx::{BatchEvaluator, Component, Fit, ImportanceSample, Mixture, by_weights};
use crate::error::Error;
use crate::proposal::Proposal;
use crate::rows::Point;
use crate::sampler::Sampler;
use crate::start::off_the_bound;

/// A fit is left alone if this share of its draws are effective.
const GOOD_ENOUGH: f64 = 0.2;

/// Where chains can show a long tail, they are asked unless this share are.
const NEARLY_NORMAL: f64 = 0.6;

/// In more variables than this, EM learns slowly from weighted draws, and chains do better.
const MOST_FOR_EM: usize = 16;

/// A fit from chains is widened along coordinates with more skewness than this, but along only a
/// few, since each wastes some of the points.
const SKEWED: f64 = 0.7;
const MOST_WIDENED: usize = 3;
const SPREADING_STEPS: usize = 64;

/// The draws in each round of EM, and the most rounds.
const BATCH: usize = 1 << 13;
const MOST_ROUNDS: usize = 16;

/// Each point costs a density for every mode, so only this many for each axis are kept.
const MODES_PER_AXIS: usize = 16;

/// With more modes than this, a separable integrand gets no mixture.
const FEW_MODES: usize = 8;

/// How many times separability is tested.
const TRADES: usize = 128;

/// A mode this many times longer than it is wide is a level ridge, cut short only by rounding.
const ENDLESS: f64 = 1e8;

/// The most mirror images that are tried at a time.
const MOST_IMAGES: usize = 4096;

/// An image counts if the integrand there is at most this many nats lower than at its original,
/// and this many higher than any known mode would make it.
const IMAGE_MARGIN: f64 = 4.0;

/// What a search for modes has found.
pub(super) struct Findings {
    /// A mixture on the modes and singular points, if one is worth having.
    pub(super) importance: Option<Importance>,
    pub(super) has_singular_point: bool,
    /// A point of the highest mode, unless profiles through it would be blind to another.
    pub(super) sole_top: Option<Point>,
}

/// Searches for modes and singularities, climbing also from `hints`.
///
/// An integrand that defeats the fit is left to the other estimators, which find out for
/// themselves whether it is undefined or diverges, unless they are `all_lost` too.
pub(super) fn search(
    problem: &Problem,
    mut hints: Vec<Point>,
    all_lost: bool,
) -> Result<Findings, Halt> {
    hints.iter_mut().flatten().for_each(|coordinate| *coordinate = off_the_bound(*coordinate));
    let (bounds, seed) = (problem.domain.bounds, problem.fresh_stream().next_u64());
    let mut evaluator = BatchEvaluator::new(problem.unconstrained.clone(), problem.driver, seed);
    evaluator.leads.clone_from(&problem.leads);
    let fitted = fit(problem, &mut evaluator, hints.clone());
    problem.count_evaluations(evaluator.evaluations);
    problem.poll()?;
    let Modes { mut modes, efficiency, sole_top } = match fitted {
        Err(Error::Improper { .. }) if all_lost => {
            return Err(Halt::Diverges(IntegralWarning::DoesNotFade));
        }
        Err(error @ Error::Target(_)) => return Err(Halt::Failed(error)),
        // VEGAS can still learn each axis's place and scale.
        Err(Error::TooManyVariables { .. }) => {
            let importance = Some(Importance::standard_normal(bounds));
            return Ok(Findings { importance, has_singular_point: false, sole_top: None });
        }
        fitted => fitted.unwrap_or_default(),
    };
    let singular = singularities(problem, &[hints, centres(&modes)].concat())?;
    modes.retain(|mode| !singular.iter().any(|it| it.is_at(mode.mean.as_slice())));
    if singular.is_empty() && modes.iter().any(is_endless) {
        return Err(Halt::Diverges(IntegralWarning::EndlessRidge));
    }
    let points: Vec<_> = singular.iter().filter_map(Singularity::neighbourhood).collect();
    // The worse the fit, the more is left to the heavy tails.
    let tail_share = (0.4 * (1.0 - efficiency)).clamp(0.02, 0.25);
    let is_empty = modes.is_empty() && points.is_empty();
    let importance = (!is_empty).then(|| Importance::new(problem, &modes, tail_share, &points));
    let importance = importance.transpose()?;
    Ok(Findings { importance, has_singular_point: !points.is_empty(), sole_top })
}

#[derive(Default)]
struct Modes {
    /// Heaviest first.
    modes: Vec<Component>,
    /// The effective share of draws from them.
    efficiency: f64,
    sole_top: Option<Point>,
}

fn fit(
    problem: &Problem,
    evaluator: &mut BatchEvaluator,
    hints: Vec<Point>,
) -> Result<Modes, Error> {
    let mut sample = Fit::new(evaluator, hints, false)?.sample;
    let found = centres(sample.mixture.components());
    let sole_top = is_separable(problem, evaluator, &found)?.then(|| found[0].clone());
    // Two modes along each of many axes make more than any mixture can hold.
    if sole_top.is_some() && found.len() > FEW_MODES && problem.dimension() > MOST_AXES {
        return Ok(Modes { sole_top, ..Modes::default() });
    }
    let by_chains = suits_chains(problem, &sample);
    if sample.efficiency() < if by_chains { NEARLY_NORMAL } else { GOOD_ENOUGH } {
        sample = improved(problem, evaluator, sample)?;
    }
    let mut modes = sample.mixture.components().to_vec();
    // Images have images of their own.
    let mut known = 1;
    while modes.len() > known {
        known = modes.len();
        add_mirror_images(problem, evaluator, &mut modes)?;
    }
    modes.sort_by(|one, other| other.weight.total_cmp(&one.weight));
    modes.truncate(MODES_PER_AXIS * problem.dimension());
    Ok(Modes { modes, efficiency: sample.efficiency(), sole_top })
}

/// Whether the integrand acts on `points` as a product of one factor for each axis does: trading
/// coordinates between two of them leaves the product of their values the same.
fn is_separable(
    problem: &Problem,
    evaluator: &mut BatchEvaluator,
    points: &[Point],
) -> Result<bool, Error> {
    let (mut generator, mut quartets) = (problem.fresh_stream(), Vec::new());
    for other in points[1..].iter().cycle().take(TRADES) {
        let mut traded = [points[0].clone(), other.clone()];
        for axis in (0..other.len()).filter(|_| generator.random()) {
            (traded[0][axis], traded[1][axis]) = (other[axis], points[0][axis]);
        }
        quartets.extend([points[0].clone(), other.clone()].into_iter().chain(traded));
    }
    let logs = evaluator.values(&quartets)?;
    Ok(logs.chunks(4).all(|log| (log[0] + log[1] - log[2] - log[3]).abs() < 1.0))
}

fn centres(modes: &[Component]) -> Vec<Point> {
    modes.iter().map(|mode| mode.mean.as_slice().to_vec()).collect()
}

fn is_endless(mode: &Component) -> bool {
    let factor = mode.factor();
    let thinness = |axis: usize| factor.row(axis).amax() / factor[(axis, axis)].abs();
    (0..factor.nrows()).any(|axis| thinness(axis) > ENDLESS)
}

fn improved(
    problem: &Problem,
    evaluator: &mut BatchEvaluator,
    mut best: ImportanceSample,
) -> Result<ImportanceSample, Error> {
    if suits_chains(problem, &best) {
        match from_chains(problem, problem.fresh_stream().next_u64()) {
            Ok(Some((mixture, is_widened))) => {
                let rival = ImportanceSample::new(evaluator, mixture, BATCH)?;
                // A fit that slights a long tail seems efficient, since it seldom draws from there.
                let has_tails = is_widened && best.mixture.components().len() == 1;
                best = if has_tails && rival.efficiency() > 0.01 {
                    rival
                } else {
                    better(best, rival)
                };
            }
            Err(error @ Error::Target(_)) => return Err(error),
            Ok(None) | Err(_) => {}
        }
        return Ok(best);
    }
    // The edge of a condition stops each climb at a different place, though there is one mode.
    let modes = best.mixture.components().len();
    if modes > 1 {
        let single = by_em(evaluator, merged(best.mixture.components()))?;
        best = better(best, single);
    }
    if best.mixture.components().len() == modes { by_em(evaluator, best.mixture) } else { Ok(best) }
}

/// Where a condition cuts off many of the fit's draws, it would stop Hamiltonian chains too.
fn suits_chains(problem: &Problem, sample: &ImportanceSample) -> bool {
    let has_gradient = problem.integrand.hints().has_gradient;
    problem.dimension() > MOST_FOR_EM && has_gradient && !sample.meets_a_wall()
}

/// A rival with one mode may seem efficient only because it has lost the others.
fn better(holder: ImportanceSample, rival: ImportanceSample) -> ImportanceSample {
    let gain = rival.log_mass() - holder.log_mass();
    let is_sound = rival.efficiency() > holder.efficiency().max(0.01);
    if (is_sound && gain > -0.3) || (gain > 1.0 && holder.mixture.components().len() == 1) {
        rival
    } else {
        holder
    }
}

/// One mode with the mean and covariance of Hamiltonian chains' draws, and whether it was widened. In a
/// hierarchical model the mode, where the fit begins, lies far from them.
fn from_chains(problem: &Problem, seed: u64) -> Result<Option<(Mixture, bool)>, Error> {
    let (bounds, dimension) = (problem.domain.bounds, problem.dimension());
    let plan = problem.driver.plan();
    let time = problem.driver.time_left().map(|left| left / 2);
    let driver = Driver::start(&Plan {
        seed,
        time,
        ess: Some(1.0),
        interrupt: plan.interrupt.clone(),
        ..Plan::default()
    });
    let sampler = Sampler::from_target(problem.integrand)
        .within(bounds.clone())
        .proposal(Proposal::Hamiltonian);
    let mut chains = sampler.warm_up(&driver)?;
    // The pilot leaves its chains in the bulk, and they take longer to spread along a tail.
    let spreading = (0..SPREADING_STEPS).take_while(|_| driver.stopped().is_none());
    spreading.for_each(|_| _ = chains.step());
    let mut draws = Vec::new();
    // The noise of a covariance costs efficiency as the square of the dimension over the draws.
    while draws.len() < (2 * dimension.pow(2)).clamp(BATCH, 1 << 15) && driver.stopped().is_none() {
        if chains.step().is_nan() {
            break;
        }
        draws.extend(
            chains.points().iter().map(|point| DVector::from_vec(bounds.unconstrain(point))),
        );
    }
    chains.check()?;
    problem.count_evaluations(draws.len() as u64);
    let count = draws.len() as f64;
    Ok((draws.len() > 2 * dimension).then(|| {
        let mean = draws.iter().sum::<DVector<f64>>() / count;
        draws.iter_mut().for_each(|draw| *draw = (&*draw - &mean) / count.sqrt());
        let extra = widening(&draws);
        let is_widened = !extra.is_empty();
        (single(mean, &[draws, extra].concat()), is_widened)
    }))
}

/// Further axes that double the variance of the most skewed coordinates, given `offsets` whose
/// squares add up to the covariance.
///
/// The log of a hierarchical scale has a long tail towards zero, where the other variables no
/// longer follow it. A normal fit meets that mass too seldom for the error bar to show it.
fn widening(offsets: &[DVector<f64>]) -> Vec<DVector<f64>> {
    let dimension = offsets[0].len();
    let sum = |axis: usize, power: i32| offsets.iter().map(|it| it[axis].powi(power)).sum::<f64>();
    let skew = |axis| (sum(axis, 3) / sum(axis, 2).powf(1.5)).abs() * (offsets.len() as f64).sqrt();
    let mut skewed: Vec<_> = (0..dimension).map(|axis| (axis, skew(axis))).collect();
    skewed.retain(|&(_, skew)| skew > SKEWED);
    skewed.sort_by(|a, b| b.1.total_cmp(&a.1));
    let along = |&(axis, _): &(usize, f64)| {
        DVector::from_fn(dimension, |row, _| if row == axis { sum(axis, 2).sqrt() } else { 0.0 })
    };
    skewed.iter().take(MOST_WIDENED).map(along).collect()
}

/// Refits with larger samples than the sampler takes.
fn by_em(evaluator: &mut BatchEvaluator, mixture: Mixture) -> Result<ImportanceSample, Error> {
    let first = ImportanceSample::new(evaluator, mixture, BATCH)?;
    by_weights(evaluator, first, 2.0 * GOOD_ENOUGH, MOST_ROUNDS)
}

/// One mode with the mean and covariance of them all.
fn merged(modes: &[Component]) -> Mixture {
    let mean: DVector<f64> = modes.iter().map(|mode| &mode.mean * mode.weight).sum();
    let mut axes = Vec::new();
    for mode in modes {
        axes.extend(mode.factor().column_iter().map(|axis| axis * mode.weight.sqrt()));
        axes.push((&mode.mean - &mean) * mode.weight.sqrt());
    }
    single(mean, &axes)
}

/// The mode whose covariance is the sum of the squares of `axes`.
fn single(mean: DVector<f64>, axes: &[DVector<f64>]) -> Mixture {
    Mixture::new(vec![Component::new(1.0, mean, &DMatrix::from_columns(axes))], 0.1)
}

/// Adds the images of modes, under a swap of two coordinates or a change of one's sign, where the
/// integrand is high and no mode is known.
///
/// Many modes are usually owed to a symmetry, as when any three of five parts may fail. Random
/// starts then find most of them, and the estimate would fall short by the rest.
fn add_mirror_images(
    problem: &Problem,
    evaluator: &mut BatchEvaluator,
    modes: &mut Vec<Component>,
) -> Result<(), Error> {
    let (dimension, mut generator) = (problem.dimension(), problem.fresh_stream());
    let mut pick = |count: usize| generator.random_range(..count);
    let tries = MOST_IMAGES.min(4 * modes.len() * dimension * dimension);
    let mirrors: Vec<_> =
        (0..tries).map(|_| (pick(modes.len()), [pick(dimension), pick(dimension)])).collect();
    let images: Vec<Point> =
        mirrors.iter().map(|&(mode, axes)| reflected(modes[mode].mean.as_slice(), axes)).collect();
    let (mut tops, log_densities) =
        (evaluator.values(&centres(modes))?, evaluator.values(&images)?);

    for (((original, axes), image), log_density) in
        mirrors.into_iter().zip(images).zip(log_densities)
    {
        evaluator.poll()?;
        let centre = DVector::from_vec(image);
        let is_apart = |(mode, top): (&Component, &f64)| {
            log_density - top + mode.squared_distance(&centre) / 2.0 > IMAGE_MARGIN
        };
        if (-IMAGE_MARGIN..f64::INFINITY).contains(&(log_density - tops[original]))
            && modes.len() < MODES_PER_AXIS * dimension
            && modes.iter().zip(&tops).all(is_apart)
        {
            let factor = modes[original].factor();
            let columns = factor.as_slice().chunks(dimension).flat_map(|it| reflected(it, axes));
            let factor = DMatrix::from_iterator(dimension, dimension, columns);
            modes.push(Component::new(modes[original].weight, centre, &factor));
            tops.push(log_density);
        }
    }
    Ok(())
}

/// Swaps two coordinates, or negates one that is named twice.
fn reflected(point: &[f64], [one, other]: [usize; 2]) -> Point {
    let mut image = point.to_vec();
    image.swap(one, other);
    if one == other {
        image[one] = -image[one];
    }
    image
}
