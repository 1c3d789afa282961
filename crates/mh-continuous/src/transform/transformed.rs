//! A target, seen through changes of variables.

use std::sync::Arc;

use mh_core::{Batch, Evaluate, Hints, Outputs, Target, TargetError, Tempering};
use mh_lanes::{Lanes, vectorised};

use super::bounds::Bounds;
use super::map::Transform;
use crate::rows::{Point, mask, non_finite};

/// A closure's cost can't be seen. This much for each coordinate is a guess at scalar code.
const GUESSED_COST: usize = 100;

/// A point that costs this much takes far longer than anything that a sampler does with it.
const COSTLY: usize = 5000;

/// The density of the coordinates that chains move in, with the Jacobian.
///
/// Unlike a target it takes any point. One that breaks a bound, isn't finite or overflows on the
/// way has density zero, and never reaches the target.
#[derive(Clone)]
pub(crate) struct Transformed<'a> {
    target: Arc<dyn Target + 'a>,
    hints: Hints,
    bounds: Arc<Bounds>,
    /// The first gives the target's values, and each later one the coordinates of the one before.
    transforms: Vec<Arc<dyn Transform>>,
    effect: Effect,
}

/// What the transforms do to a finite point.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Effect {
    None,
    MayRuleOut,
    Moves,
}

impl<'a> Transformed<'a> {
    /// The target in coordinates that take any real value.
    pub(crate) fn unconstrained(target: Arc<dyn Target + 'a>, bounds: &Bounds) -> Self {
        let is_bounded = (0..bounds.dimension()).any(|index| bounds.is_bounded(index));
        Self {
            hints: target.hints(),
            target,
            bounds: Arc::new(bounds.clone()),
            transforms: vec![bounds.transform()],
            effect: if is_bounded { Effect::Moves } else { Effect::None },
        }
    }

    /// The same target on its variables' own scale.
    pub(crate) fn on_own_scale(&self) -> Self {
        let effect = self.effect.min(Effect::MayRuleOut);
        Self { transforms: vec![self.bounds.confinement()], effect, ..self.clone() }
    }

    /// The same target in the coordinates that `transform` maps to these.
    pub(crate) fn through(&self, transform: Arc<dyn Transform>) -> Self {
        let mut next = Self { effect: Effect::Moves, ..self.clone() };
        next.transforms.push(transform);
        next
    }

    pub(crate) fn without_gradient(&self) -> Self {
        Self { hints: Hints { has_gradient: false, ..self.hints }, ..self.clone() }
    }

    /// How many coordinates a chain has.
    pub(crate) fn dimension(&self) -> usize {
        self.bounds.dimension()
    }

    pub(crate) fn bounds(&self) -> &Bounds {
        &self.bounds
    }

    pub(crate) fn hints(&self) -> Hints {
        self.hints
    }

    /// Roughly how many arithmetic operations one point takes.
    pub(crate) fn cost(&self) -> usize {
        self.target_cost() + self.transforms.iter().map(|it| it.cost()).sum::<usize>()
    }

    /// The same without the transforms.
    pub(crate) fn target_cost(&self) -> usize {
        self.hints.cost.unwrap_or(GUESSED_COST * self.bounds.dimension())
    }

    /// Whether the target has said that every single point is dear, as when it solves an equation.
    pub(crate) fn is_costly(&self) -> bool {
        !self.hints.is_vectorised && self.hints.cost.is_some_and(|cost| cost >= COSTLY)
    }

    /// The target's point that these coordinates stand for.
    pub(crate) fn point(&self, coordinates: &[f64]) -> Point {
        self.transforms.iter().rev().fold(coordinates.to_vec(), |point, it| it.point(&point))
    }

    pub(crate) fn constrainer(&self) -> Constrainer {
        let layer = |transform: &Arc<dyn Transform>| Layer {
            transform: Arc::clone(transform),
            values: vec![Lanes::ZERO; transform.size()],
            scratch: vec![Lanes::ZERO; transform.scratch_size()],
        };
        let layers = self.transforms.iter().map(layer).collect();
        Constrainer { layers, effect: self.effect }
    }

    pub(crate) fn evaluator(&self) -> Evaluator<'a> {
        let (target, constrainer) = (Target::evaluator(&*self.target), self.constrainer());
        Evaluator { target, constrainer }
    }
}

/// One thread's means of taking a chain's coordinates to the target's.
pub(crate) struct Constrainer {
    layers: Vec<Layer>,
    effect: Effect,
}

struct Layer {
    transform: Arc<dyn Transform>,
    values: Vec<Lanes>,
    scratch: Vec<Lanes>,
}

impl Constrainer {
    /// The target's points.
    #[inline]
    pub(crate) fn values<'s>(&'s mut self, coordinates: &'s [Lanes]) -> &'s [Lanes] {
        if !self.moves_points() {
            return coordinates;
        }
        vectorised!(|_| _ = self.constrain(coordinates));
        &self.layers[0].values
    }

    pub(crate) fn moves_points(&self) -> bool {
        self.effect == Effect::Moves
    }

    /// [`Transform::unresolved`] at the bounds, and in the necks of funnels, for the coordinates
    /// that were last given to [`values`](Self::values).
    pub(crate) fn unresolved(&self, coordinates: &[Lanes]) -> [Lanes; 2] {
        let (mut unresolved, mut input) = ([Lanes::ZERO; 2], coordinates);
        for (depth, layer) in self.layers.iter().enumerate().rev() {
            unresolved[depth.min(1)] += layer.transform.unresolved(input, &layer.values);
            input = &layer.values;
        }
        unresolved
    }

    /// Fills every layer's values, and returns the log of the Jacobian.
    #[inline(always)]
    fn constrain(&mut self, coordinates: &[Lanes]) -> Lanes {
        let (mut log_jacobian, mut input) = (Lanes::ZERO, coordinates);
        for Layer { transform, values, scratch } in self.layers.iter_mut().rev() {
            log_jacobian += transform.constrain(input, values, scratch);
            input = values;
        }
        log_jacobian
    }

    fn pull_back(&mut self, coordinates: &[Lanes], gradient: &mut [Lanes]) {
        let mut layers = &mut self.layers[..];
        while let [Layer { transform, values, scratch }, later @ ..] = layers {
            let input = later.first().map_or(coordinates, |layer| &layer.values);
            transform.pull_back(input, values, scratch, gradient);
            layers = later;
        }
    }
}

/// One thread's means of evaluating a [`Transformed`] target.
pub(crate) struct Evaluator<'a> {
    target: Box<dyn Evaluate + 'a>,
    pub(crate) constrainer: Constrainer,
}

impl Evaluator<'_> {
    #[inline]
    pub(crate) fn log_density(&mut self, points: Batch<'_>) -> Result<Lanes, TargetError> {
        let mut log_density = [Lanes::ZERO];
        self.evaluate(points, Outputs::new(&mut log_density))?;
        Ok(log_density[0])
    }

    fn evaluate_through(
        &mut self,
        points: Batch<'_>,
        mut out: Outputs<'_>,
    ) -> Result<(), TargetError> {
        let (log_jacobian, lost, is_any_lost) = vectorised!(|_| {
            let log_jacobian = self.constrainer.constrain(points.rows());
            let lost = non_finite(&self.constrainer.layers[0].values)
                + mask(|lane| log_jacobian[lane] == f64::NEG_INFINITY);
            (log_jacobian, lost, lost.any(|lost| lost > 0.0))
        });
        let values = &mut self.constrainer.layers[0].values;

        // A lane that is lost borrows the point of one that isn't.
        if let Some(sound) = lost[..points.len()].iter().position(|&lost| lost == 0.0) {
            if is_any_lost {
                vectorised!(|_| for row in values.iter_mut() {
                    *row = lost.select(&Lanes::splat(row[sound]), row);
                });
            }
            let tempering = out.tempering.as_mut().map(|it| Tempering {
                beta: it.beta,
                log_prior: it.log_prior,
                log_likelihood: it.log_likelihood,
            });
            let inner = Outputs { rows: out.rows, tempering, sign: out.sign };
            self.target.evaluate(Batch::new(values, points.len()), inner)?;
        }
        if out.rows.len() > 1 {
            self.constrainer.pull_back(points.rows(), &mut out.rows[1..]);
        }
        // The Jacobian belongs to the prior, and is never tempered.
        for log in out.tempering.map(|it| it.log_prior).into_iter().chain([&mut out.rows[0]]) {
            let zero = Lanes::splat(f64::NEG_INFINITY);
            vectorised!(|_| *log = lost.select(&zero, &(*log + log_jacobian)));
        }
        Ok(())
    }
}

impl Evaluate for Evaluator<'_> {
    #[inline(always)]
    fn evaluate(&mut self, points: Batch<'_>, out: Outputs<'_>) -> Result<(), TargetError> {
        if self.constrainer.effect == Effect::None && !non_finite(points.rows()).any(|it| it > 0.0)
        {
            return self.target.evaluate(points, out);
        }
        self.evaluate_through(points, out)
    }
}
