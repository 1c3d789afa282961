//! Climbing to the modes of a density by Newton's method, from many starts in lockstep.

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::curvature::{Expansion, Stencil, expand, stencils_per_task};
use super::evaluator::BatchEvaluator;
use super::laplace::{Laplace, Optimum};
use crate::error::Error;
use crate::matrix::whitening;
use crate::rows::Point;

/// The multiples of a step that are tried at once.
const LADDER: [f64; 8] = [LONGEST, 2.0, 1.0, 0.5, 0.2, 0.05, 0.01, 0.001];
const LONGEST: f64 = 6.0;

/// A climb with fewer nats than this left to gain is as good as at the top.
const NEAR: f64 = 0.005;

/// It goes on to this, where it can, since the floor of a curved valley can look like a top.
const ARRIVED: f64 = 1e-6;

/// Most climbs end within this many steps. With few variables, they may take longer.
const USUAL_STEPS: usize = 24;
const MOST_STEPS: usize = 150;
const GRADIENTS_PER_CLIMB: usize = 2500;

/// Past the usual number of steps, the lowest climbers are dropped until this many are left.
const LAST_CLIMBERS: usize = 4;

/// How many times a ladder is stretched or shrunk before a climber stops.
const MOST_LADDERS: usize = 6;

/// A step of which less than this share was taken came from a curvature that doesn't hold.
const OVERSHOT: f64 = 0.1;

/// How far along each axis the curvature is measured, but for far from a mode.
const NUDGE: f64 = 1e-3;

/// When to give up on a climb.
#[derive(Clone, Copy, Default)]
pub(super) struct Patience {
    /// Once the density hasn't been concave at this many of its steps.
    pub(super) most_bumps: usize,
    /// Whether those that are below the highest peak end when the evaluator's allowance is spent.
    pub(super) has_allowance: bool,
}

/// Climbs from each start. Returns the new optima, and how many climbs met a `known` peak.
pub(super) fn climb(
    evaluator: &mut BatchEvaluator,
    starts: &[Point],
    known: &[Laplace],
    Patience { most_bumps, has_allowance }: Patience,
) -> Result<(Vec<Optimum>, usize), Error> {
    let mut climbers: Vec<Climber> = starts.iter().map(|start| Climber::new(start)).collect();
    let mut optima: Vec<Optimum> = Vec::new();
    let mut highest = known.iter().map(|peak| peak.log_density).fold(f64::NEG_INFINITY, f64::max);
    let mut most_steps =
        (GRADIENTS_PER_CLIMB / evaluator.dimension()).clamp(USUAL_STEPS, MOST_STEPS);
    let work_before = evaluator.work;
    let (mut steps, mut repeats) = (0, 0);
    while !climbers.is_empty() && steps < most_steps {
        aim(evaluator, &mut climbers)?;
        evaluator.is_concave &= climbers.iter().all(|climber| climber.is_concave);
        climbers.retain(|climber| climber.bumps < most_bumps);
        advance(evaluator, &mut climbers)?;
        steps += 1;
        for Climber { optimum, .. } in climbers.extract_if(.., |climber| climber.has_arrived) {
            if optimum.is_smooth {
                highest = highest.max(optimum.log_density);
                // Stragglers are mostly on their slow way to a mode that is already known.
                most_steps = most_steps.min(2 * steps + USUAL_STEPS);
            }
            if !optima.iter().any(|other| other.is_same_as(&optimum)) {
                optima.push(optimum);
            }
        }
        let is_spent = has_allowance && evaluator.work > work_before + evaluator.allowance();
        climbers.retain(|Climber { optimum, .. }| {
            let is_known =
                known.iter().any(|peak| peak.covers(&optimum.point, optimum.log_density));
            repeats += usize::from(is_known);
            !is_known && (!is_spent || optimum.log_density > highest + 1.0)
        });
        // Climbs that go on and on are mostly running down the neck of a funnel together.
        if steps >= USUAL_STEPS {
            climbers.sort_by(|a, b| b.optimum.log_density.total_cmp(&a.optimum.log_density));
            climbers.truncate(LAST_CLIMBERS.max(climbers.len() * 3 / 4));
        }
    }
    let unfinished = climbers.into_iter().map(|climber| climber.optimum);
    optima.extend(unfinished.filter(|optimum| optimum.log_density > highest));
    Ok((optima, repeats))
}

/// Whether the log density is concave at each of `points`, where it curves about as `axes` say.
pub(super) fn is_concave_at(
    evaluator: &mut BatchEvaluator,
    points: &[Point],
    axes: &DMatrix<f64>,
) -> Result<bool, Error> {
    let mut climbers: Vec<Climber> = points.iter().map(|point| Climber::new(point)).collect();
    climbers.iter_mut().for_each(|climber| climber.optimum.axes.clone_from(axes));
    aim(evaluator, &mut climbers)?;
    Ok(climbers.iter().all(|climber| climber.is_concave))
}

impl Optimum {
    fn is_same_as(&self, other: &Self) -> bool {
        let is_near = || {
            let standard = self.axes.clone().lu().solve(&(&other.point - &self.point));
            standard.is_some_and(|standard| standard.norm() < 0.5)
        };
        self.is_smooth
            && other.is_smooth
            && (self.log_density - other.log_density).abs() < 0.1
            && is_near()
    }
}

/// Gives each climber its next step.
fn aim(evaluator: &mut BatchEvaluator, climbers: &mut [Climber]) -> Result<(), Error> {
    let expansions = expand(evaluator, &Vec::from_iter(climbers.iter().map(Climber::stencil)))?;
    let work = climbers.par_iter_mut().zip(expansions);
    work.with_min_len(stencils_per_task(evaluator.dimension()))
        .try_for_each(|(climber, expansion)| evaluator.poll().map(|()| climber.aim(expansion)))
}

/// Moves each climber to the best rung of a ladder along its step.
fn advance(evaluator: &mut BatchEvaluator, climbers: &mut [Climber]) -> Result<(), Error> {
    let aims = Vec::from_iter(climbers.iter().map(|it| (it.optimum.point.clone(), it.step.norm())));
    let mut searching: Vec<&mut Climber> =
        climbers.iter_mut().filter(|it| !it.has_arrived).collect();
    // A climber has arrived unless it finds a higher rung.
    searching.iter_mut().for_each(|climber| climber.has_arrived = true);
    for _ in 0..MOST_LADDERS {
        if searching.is_empty() {
            break;
        }
        for Climber { optimum, step, .. } in searching.iter_mut().map(|climber| &mut **climber) {
            *step *=
                (evaluator.reach(optimum.point.as_slice(), step.as_slice()) / LONGEST).min(1.0);
        }
        let rungs: Vec<Point> = searching.iter().flat_map(|climber| climber.rungs()).collect();
        let log_densities = evaluator.values(&rungs)?;
        let mut log_densities = log_densities.chunks(LADDER.len());
        searching
            .retain_mut(|climber| !climber.take_best(log_densities.next().unwrap_or_default()));
    }
    if !evaluator.target.hints().has_gradient {
        for (climber, (from, length)) in climbers.iter_mut().zip(aims) {
            let moved = climber.optimum.point.metric_distance(&from);
            if !climber.has_arrived && moved < OVERSHOT * length {
                climber.narrow_to(moved);
            }
        }
    }
    Ok(())
}

struct Climber {
    optimum: Optimum,
    step: DVector<f64>,
    /// How far along each axis the curvature is measured.
    nudge: f64,
    is_concave: bool,
    /// At how many of its steps the density wasn't.
    bumps: usize,
    has_arrived: bool,
}

impl Climber {
    fn new(start: &[f64]) -> Self {
        let point = DVector::from_column_slice(start);
        let axes = DMatrix::from_diagonal(&point.map(|value| 0.01 + 1e-4 * value.abs()));
        let step = DVector::zeros(start.len());
        let optimum = Optimum { point, log_density: f64::NEG_INFINITY, axes, is_smooth: false };
        Self { optimum, step, nudge: NUDGE, is_concave: false, bumps: 0, has_arrived: false }
    }

    /// Along the old axes the curvature is near the identity, however ill-conditioned the density is.
    fn stencil(&self) -> Stencil<'_> {
        Stencil { point: &self.optimum.point, axes: &self.optimum.axes, nudge: self.nudge }
    }

    /// Finds new axes, and Newton's step.
    fn aim(&mut self, Expansion { log_density, slope, curvature }: Expansion) {
        self.optimum.log_density = log_density;
        let (axes, mut standard_step) = (&mut self.optimum.axes, slope);
        self.is_concave = false;
        if let Some((change, is_concave)) = curvature.and_then(whitening) {
            (*axes, standard_step) = (&*axes * &change, change.tr_mul(&standard_step));
            self.is_concave = is_concave;
        }
        self.bumps += usize::from(!self.is_concave);
        self.step = &*axes * &standard_step;
        // Far from a mode the gradients are huge, and a small nudge would be lost in their
        // rounding.
        self.nudge = (1e-6 * standard_step.norm()).max(NUDGE);
        let left_to_gain = 0.5 * standard_step.norm_squared();
        self.optimum.is_smooth = self.is_concave && left_to_gain < NEAR;
        self.has_arrived = left_to_gain < ARRIVED || !self.step.iter().all(|it| it.is_finite());
    }

    /// Axes grow without limit on a straight slope. A stencil along them would straddle the whole
    /// hill, and its values would give a slope that leads nowhere, or pass for a top.
    fn narrow_to(&mut self, length: f64) {
        for mut axis in self.optimum.axes.column_iter_mut() {
            axis *= (length / axis.norm()).min(1.0);
        }
        self.nudge = NUDGE;
    }

    fn rungs(&self) -> [Point; LADDER.len()] {
        LADDER.map(|multiple| (&self.optimum.point + &self.step * multiple).data.into())
    }

    /// Moves to the highest rung. Returns false if a longer or shorter ladder should be tried.
    fn take_best(&mut self, log_densities: &[f64]) -> bool {
        let higher = |&(_, &log_density): &(f64, &f64)| {
            log_density.is_finite() && log_density > self.optimum.log_density
        };
        let best =
            LADDER.into_iter().zip(log_densities).filter(higher).max_by(|a, b| a.1.total_cmp(b.1));
        let Some((multiple, &log_density)) = best else {
            self.step *= 1e-4;
            return !self.has_arrived;
        };
        self.optimum.point += &self.step * multiple;
        // Creeping up to a wall would leave no room to measure the density beside it.
        let is_at_wall =
            multiple < 0.5 && log_densities.iter().any(|log_density| !log_density.is_finite());
        let least_gain = if is_at_wall { NEAR } else { ARRIVED };
        self.has_arrived &= log_density - self.optimum.log_density < least_gain;
        self.optimum.log_density = log_density;
        // Newton's steps are far too short on the side of an exponential.
        self.step *= 4.0 * multiple;
        multiple < LONGEST
    }
}
