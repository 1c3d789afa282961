//! Hierarchies: effects that are squeezed into a neck as the spread of their prior falls.
//!
//! Chains can't follow them there, and may not show it. So where warm-up finds a neck within reach,
//! the model is written again with its effects [standardised](mh_formula::Scope::standardised).

use mh_core::{Choices, Observe, Streams, Target, quantile};
use mh_formula::{Effect, Expression, Link, Program};

use crate::declaration::Kind;
use crate::error::{Error, ErrorKind, Result};
use crate::model::Model;
use crate::quantities::{Quantities, columns};
use crate::target::Density;

/// The neck begins where the data's information about an effect is less than this times the prior's.
const NECK: f64 = 2.0;
/// A non-centred effect has a neck of its own where it is more than this times.
const REVERSE_NECK: f64 = 25.0;
/// A spread that varies by less than this factor makes no neck.
const LEAST_VARIATION: f64 = 2.0;
/// The step, on the scale of the link and in spreads of the chains, over which curvature is measured.
const NUDGE: f64 = 1e-3;

/// An effect, and the place of its prior among the factors.
pub(crate) struct Governed {
    effect: Effect,
    factor: usize,
}

/// What the rest of the density says of each element of an effect, at some typical points.
#[derive(Default)]
struct Measures {
    information: Vec<f64>,
    pull: Vec<f64>,
    /// The prior's spread times any stretch, at its least and its greatest.
    spreads: Vec<(f64, f64)>,
}

impl Density {
    /// The effects whose spread varies, or is so wide that their mass is piled against a bound.
    pub(crate) fn effects(&self) -> Vec<Governed> {
        let (scope, logs) = (self.domain.scope(), self.logs());
        let tested: Vec<usize> = self.tests.iter().flat_map(|it| scope.variables_in(it)).collect();
        let mut found: Vec<Governed> = Vec::new();
        for factor in (0..logs.len()).filter(|&at| !self.factors[at].subject().is_empty()) {
            let Some(effect) = scope.effect(&logs[factor], &logs) else { continue };
            let variable = &self.domain.variables[effect.variable];
            let range = match effect.link {
                Link::Identity => (f64::NEG_INFINITY, f64::INFINITY),
                Link::Log => (0.0, f64::INFINITY),
                Link::Logit => (0.0, 1.0),
            };
            let is_free = variable.kind == Kind::Real
                && variable.ranges.iter().all(|&own| own == range)
                && !tested.contains(&effect.variable)
                && found.iter().all(|other| other.effect.variable != effect.variable);
            let varies = !scope.variables_in(&effect.spread).is_empty() || effect.stretch.is_some();
            if is_free && (varies || scope.is_piled(&effect)) {
                found.push(Governed { effect, factor });
            }
        }
        found
    }

    /// Refuses a scale whose prior has no finite integral in the neck. However little the likelihood
    /// is there, it is level, so the posterior has none either.
    pub(crate) fn check_necks(&self, effects: &[Governed]) -> Result<()> {
        for (number, scale) in
            self.domain.variables.iter().enumerate().filter(|_| !effects.is_empty())
        {
            let governs = |at: usize| {
                effects.iter().find(|it| it.factor == at && it.effect.variable != number)
            };
            let readers = (0..self.factors.len())
                .filter(|&at| self.factors[at].variables().contains(&number));
            let (own, others): (Vec<usize>, Vec<usize>) =
                readers.partition(|&at| self.factors[at].variables() == [number]);
            let governed: Option<Vec<&Governed>> = others.into_iter().map(governs).collect();
            let Some(governed) = governed.filter(|it| !it.is_empty()) else { continue };
            if scale.len() > 1 || !self.tests.is_empty() {
                continue;
            }
            let logs = Vec::from_iter(own.iter().map(|&at| self.factors[at].log.clone()));
            let prior = self.domain.scope().total(&logs, &[]);
            let shapes =
                governed.iter().flat_map(|it| [it.effect.spread.clone(), it.effect.centre.clone()]);
            let programs = [prior].into_iter().chain(shapes).map(|it| self.domain.compile(&[it]));
            let programs: Vec<Program> = programs.collect::<Result<_>>()?;
            let (min, max) = scale.ranges[0];
            // Two places far towards each end, and the log of the stretch from one to the other.
            let ends = [
                (min == 0.0, [1e-40, 1e-80], -40.0 * std::f64::consts::LN_10),
                (min >= 0.0 && max == f64::INFINITY, [1e40, 1e80], 40.0 * std::f64::consts::LN_10),
                (min == f64::NEG_INFINITY, [-100.0, -200.0], 0.0),
            ];
            for (_, places, log_stretch) in ends.into_iter().filter(|end| end.0) {
                let [near, far] = places.map(|place| {
                    let mut point = vec![0.5; self.dimension()];
                    point[scale.coordinates.start] = place;
                    Vec::from_iter(programs.iter().map(|program| program.at(&point)[0]))
                });
                let closes = |(near, far): (&[f64], &[f64])| {
                    far[0] < 1e-10 * near[0] && (far[1] - near[1]).abs() < 1e-6
                };
                let is_neck = near[1..].chunks(2).zip(far[1..].chunks(2)).all(closes);
                if is_neck && far[0].is_finite() && far[0] + log_stretch > near[0] - 1e-9 {
                    let cause = format!(
                        "the prior of `{}` has infinite mass where the effects that it governs are \
                         all alike. The data can't rule that out, so the posterior is improper",
                        scale.name()
                    );
                    return Err(Error::new(ErrorKind::Improper, cause)
                        .at(scale.part())
                        .remedy("give it a proper prior, such as a half-normal on the scale"));
                }
            }
        }
        Ok(())
    }
}

impl Model {
    /// Whether chains at these `points` are within reach of a neck that the sampler can't find for
    /// itself. It finds those of one scale, if it says that it `has_found` any.
    pub(crate) fn has_neck(
        &self,
        effects: &[Governed],
        points: &[Vec<f64>],
        has_found: bool,
    ) -> bool {
        effects.iter().any(|governed| {
            let Effect { spread, stretch, link, .. } = &governed.effect;
            let is_local = stretch.as_ref().unwrap_or(spread).size() > 1;
            let is_found = has_found && *link == Link::Identity;
            let measures = (is_local || !is_found).then(|| governed.measure(&self.density, points));
            let Some(Measures { information, spreads, .. }) = measures.flatten() else {
                return false;
            };
            let is_neck = |(information, (least, most)): (&f64, &(f64, f64))| {
                *most > LEAST_VARIATION * least
                    && match stretch {
                        None => information * least * least < NECK,
                        Some(_) => information * most * most > REVERSE_NECK,
                    }
            };
            let necks = information.iter().zip(&spreads).filter(|&it| is_neck(it)).count();
            if is_local { necks > 0 } else { 2 * necks > information.len() }
        })
    }

    /// The same model, in which the variable of each effect stands for its standardised form. The
    /// `points`, if there are any, show how much the data say of each.
    pub(crate) fn standardised(&self, effects: &[Governed], points: &[Vec<f64>]) -> Result<Self> {
        let (domain, mut logs) = (&self.density.domain, self.density.logs());
        let mut outputs = self.quantities.outputs.to_vec();
        for original @ Governed { effect, factor } in effects {
            let variable = &domain.variables[effect.variable];
            let (information, pull) = match original.measure(&self.density, points) {
                Some(Measures { information, pull, .. }) => (information, pull),
                None => (vec![0.0; variable.len()], vec![0.0; variable.len()]),
            };
            // Its parameters may read effects that have been rewritten since it was found.
            let scope = domain.scope();
            let Some(mut now) = scope.effect(&logs[*factor], &logs) else { continue };
            now.stretch = now.stretch.filter(|_| effect.stretch.is_some());
            let (value, log_prior) = scope.standardised(&now, information, pull);
            for whole in logs.iter_mut().chain(&mut outputs) {
                *whole = scope.replaced(whole, &variable.expression, &value);
            }
            logs[*factor] = log_prior;
        }
        let factors = logs.into_iter().map(|log| self.density.factor_of(log)).collect();
        let quantities = Quantities::new(domain, self.quantities.quantities().to_vec(), outputs)?;
        Ok(Self { density: Density::new(domain, factors)?, quantities })
    }
}

impl Governed {
    /// Medians over the points, by differences of the gradient along all the elements at once. Each
    /// goes up or down at random, so that their effects on one another cancel (Hutchinson, 1990).
    fn measure(&self, density: &Density, points: &[Vec<f64>]) -> Option<Measures> {
        let Self { effect, factor } = self;
        let (points, scope) = (&points[..points.len().min(64)], density.domain.scope());
        points.first()?;
        let rest = scope.total(&without(&density.logs(), *factor), &[]);
        let rest = scope.compile_with_gradient(&rest).ok()?;
        let stretch = effect.stretch.clone().unwrap_or_else(|| scope.number(1.0));
        let [spread, stretch] =
            [&effect.spread, &stretch].map(|it| scope.compile(std::slice::from_ref(it)));
        let (spread, stretch) = (spread.ok()?, stretch.ok()?);
        let (link, coordinates) =
            (effect.link, density.domain.variables[effect.variable].coordinates());
        let nudge = |at: usize| {
            let [low, high] =
                [0.25, 0.75].map(|share| quantile(points.iter().map(|it| link.of(it[at])), share));
            NUDGE * (high - low).max(f64::EPSILON * high.abs()).max(1e-100)
        };
        let nudges: Vec<f64> = coordinates.clone().map(nudge).collect();
        let mut generator = Streams::Incidental.get(0, 0);
        let mut besides = points.to_vec();
        for beside in &mut besides {
            for (value, &nudge) in beside[coordinates.clone()].iter_mut().zip(&nudges) {
                *value =
                    link.back(link.of(*value) + if generator.coin(0.5) { nudge } else { -nudge });
            }
        }
        let (here, there) = (columns(&rest, points), columns(&rest, &besides));
        let (spreads, stretches) = (columns(&spread, points), columns(&stretch, points));

        let mut measures = Measures::default();
        for (element, at) in coordinates.enumerate() {
            let [spreads, stretches] = [&spreads, &stretches].map(|it| &it[element % it.len()]);
            let found = Vec::from_iter((0..points.len()).map(|point| {
                let (value, beside, stretch) =
                    (points[point][at], besides[point][at], stretches[point]);
                let slope = here[1 + at][point] * link.slope(value);
                let fall = slope - there[1 + at][point] * link.slope(beside);
                let curvature = fall / (link.of(beside) - link.of(value));
                let pull = slope + curvature * link.of(value);
                [curvature / (stretch * stretch), pull / stretch, (spreads[point] * stretch).abs()]
            }));
            let of = |part: usize, share| {
                quantile(found.iter().map(|it| it[part]).filter(|it| it.is_finite()), share)
            };
            let is_informed = of(0, 0.5) > 0.0;
            measures.information.push(if is_informed { of(0, 0.5) } else { 0.0 });
            measures.pull.push(if is_informed { of(1, 0.5) } else { 0.0 });
            measures.spreads.push((of(2, 0.0), of(2, 1.0)));
        }
        Some(measures)
    }

    pub(crate) fn variable(&self) -> usize {
        self.effect.variable
    }
}

fn without(logs: &[Expression], left_out: usize) -> Vec<Expression> {
    [&logs[..left_out], &logs[left_out + 1..]].concat()
}
