//! What every search sees: the value plus the constraints' costs, which is called the *merit*.

use mh_core::optimise::{Evaluator, Lagrangian, Objective, Relation, Searcher};
use mh_core::rand::SeedableRng;
use mh_core::{Batch, Generator};
use mh_lanes::{Lanes, WIDTH, vectorised};

use super::region::{Range, clamp};

/// The step of a difference, as a share of the coordinate's size. It is near the cube root of a
/// double's precision, which balances rounding against curvature.
const STEP: f64 = 2e-6;
/// A coordinate near zero is taken to be this share of its scale in size.
pub(super) const LEAST_SIZE: f64 = 1e-3;

pub(super) struct Landscape<'a, 'b> {
    pub(super) searcher: &'a mut Searcher<'b>,
    pub(super) generator: mh_lanes::Generator,
    pub(super) ranges: &'a [Range],
    pub(super) relations: &'a [Relation],
    /// One for each constraint.
    pub(super) costs: Vec<Lagrangian>,
    /// A point that breaks a constraint by more than this has no merit. The value may fall faster
    /// than a cost rises, and would draw a search off for ever.
    pub(super) fences: Vec<f64>,
    /// Whether the value counts. If not, the merit only measures how far a point is from feasible.
    pub(super) has_value: bool,
    /// The share of the budget at which the work in hand must end.
    pub(super) deadline: f64,
    /// The value and the gaps at the points that were evaluated last.
    pub(super) rows: Vec<Lanes>,
    evaluator: Evaluator<'a>,
    /// Only without constraints, which need differences anyway.
    gradient: Option<Evaluator<'a>>,
    points: Vec<Lanes>,
}

impl<'a, 'b> Landscape<'a, 'b> {
    pub(super) fn new(
        objective: &'a dyn Objective,
        ranges: &'a [Range],
        searcher: &'a mut Searcher<'b>,
    ) -> Self {
        let relations = objective.relations();
        Self {
            generator: mh_lanes::Generator::new(|_| Generator::from_rng(&mut searcher.generator)),
            searcher,
            ranges,
            relations,
            costs: relations.iter().map(|&relation| Lagrangian::new(relation, 1.0)).collect(),
            fences: vec![f64::INFINITY; relations.len()],
            has_value: true,
            deadline: 1.0,
            rows: vec![Lanes::ZERO; 1 + relations.len()],
            evaluator: objective.evaluator(),
            gradient: relations.is_empty().then(|| objective.gradient()).flatten(),
            points: vec![Lanes::ZERO; ranges.len()],
        }
    }

    pub(super) fn is_over(&mut self) -> bool {
        self.searcher.is_past(self.deadline)
    }

    /// The merit of the first `len` points, which must be in range. It is +∞ where there is none.
    pub(super) fn merits(&mut self, points: &[Lanes], len: usize) -> Lanes {
        let batch = Batch::new(points, len);
        if let Err(error) = (self.evaluator)(batch, &mut self.rows) {
            self.searcher.fail(error);
            self.rows.fill(Lanes::splat(f64::NAN));
        }
        self.searcher.spend(len as u64);
        let (values, gaps) = (&self.rows[0], &self.rows[1..]);
        let mut merits = if self.has_value { *values } else { Lanes::ZERO };
        let mut violations = Lanes::ZERO;
        vectorised!(
            |_| for ((gaps, cost), &fence) in gaps.iter().zip(&self.costs).zip(&self.fences) {
                let own = gaps.map(
                    #[inline(always)]
                    |gap| cost.relation.violation(gap),
                );
                violations += own;
                merits += gaps.map(
                    #[inline(always)]
                    |gap| cost.cost(gap),
                );
                merits += own.map(|own| if own > fence { f64::INFINITY } else { 0.0 });
            }
        );
        for lane in 0..len {
            self.searcher.offer(violations[lane], values[lane], || batch.point(lane).collect());
        }
        Lanes::from_fn(|lane| {
            if lane < len && merits[lane].is_finite() { merits[lane] } else { f64::INFINITY }
        })
    }

    /// The merit of one point, whose value and gaps are then in the first lane of `rows`.
    pub(super) fn merit(&mut self, point: &[f64]) -> f64 {
        self.best_of(1, |at, _| point[at]).1
    }

    /// The lane and the merit of the best of `len` points, whose coordinates are first put in range.
    #[inline(always)]
    pub(super) fn best_of(
        &mut self,
        len: usize,
        coordinate: impl Fn(usize, usize) -> f64,
    ) -> (usize, f64) {
        let mut points = std::mem::take(&mut self.points);
        vectorised!(
            |_| for (at, (row, &range)) in points.iter_mut().zip(self.ranges).enumerate() {
                mh_lanes::row_by_row();
                *row = Lanes::from_fn(
                    #[inline(always)]
                    |lane| clamp(coordinate(at, lane), range),
                );
            }
        );
        let merits = self.merits(&points, len);
        self.points = points;
        let lane = least(&merits);
        (lane, merits[lane])
    }

    /// One of the points of the last call of [`best_of`](Self::best_of).
    pub(super) fn point(&self, lane: usize) -> Vec<f64> {
        self.points.iter().map(|row| row[lane]).collect()
    }

    /// The value and each gap, in one lane of the last evaluation.
    pub(super) fn outputs(&self, lane: usize) -> Vec<f64> {
        self.rows.iter().map(|row| row[lane]).collect()
    }

    /// The merit's gradient at a point, given the `outputs` there.
    pub(super) fn gradient(&mut self, point: &[f64], outputs: &[f64], scales: &[f64]) -> Vec<f64> {
        if let Some(gradient) = &mut self.gradient {
            self.points.iter_mut().zip(point).for_each(|(row, &value)| *row = Lanes::splat(value));
            let mut rows = vec![Lanes::ZERO; 1 + point.len()];
            let outcome = gradient(Batch::new(&self.points, 1), &mut rows);
            self.searcher.spend(2 * WIDTH as u64);
            // At the tip of a cone there is none, but differences still show the way along a bound.
            if outcome.is_ok() && rows.iter().all(|row| row[0].is_finite()) {
                return rows[1..].iter().map(|row| row[0]).collect();
            }
        }
        let slopes = self.costs.iter().zip(&outputs[1..]).map(|(cost, &gap)| cost.slope(gap));
        let slopes = Vec::from_iter([f64::from(self.has_value)].into_iter().chain(slopes));
        let heeded = Vec::from_iter((0..slopes.len()).filter(|&output| slopes[output] != 0.0));
        let mut gradient = vec![0.0; point.len()];
        self.differences(point, outputs, scales, &heeded, |at, output, derivative| {
            gradient[at] += slopes[output] * derivative;
        });
        gradient
    }

    /// Shows `see` the derivative along each coordinate of each of the `heeded` outputs. Beside a
    /// bound, or where an output is undefined, the difference is taken on one side.
    pub(super) fn differences(
        &mut self,
        point: &[f64],
        outputs: &[f64],
        scales: &[f64],
        heeded: &[usize],
        mut see: impl FnMut(usize, usize, f64),
    ) {
        let mut points = std::mem::take(&mut self.points);
        points.iter_mut().zip(point).for_each(|(row, &value)| *row = Lanes::splat(value));
        for first in (0..point.len()).step_by(WIDTH / 2) {
            if first > 0 && self.searcher.is_past(self.deadline.max(1.0)) {
                break;
            }
            let batch = (first..point.len().min(first + WIDTH / 2)).zip((0..WIDTH).step_by(2));
            for (at, lane) in batch.clone() {
                let step = STEP * point[at].abs().clamp(LEAST_SIZE * scales[at], scales[at]);
                let step = step.max(1e-13 * point[at].abs());
                points[at][lane] = clamp(point[at] + step, self.ranges[at]);
                points[at][lane + 1] = clamp(point[at] - step, self.ranges[at]);
            }
            self.merits(&points, 2 * batch.len());
            for (at, lane) in batch {
                for &output in heeded {
                    let side = |lane: usize| match self.rows[output][lane] {
                        value if value.is_finite() => (points[at][lane], value),
                        _ => (point[at], outputs[output]),
                    };
                    let (above, below) = (side(lane), side(lane + 1));
                    let derivative = (above.1 - below.1) / (above.0 - below.0);
                    see(at, output, if derivative.is_finite() { derivative } else { 0.0 });
                }
                points[at] = Lanes::splat(point[at]);
            }
        }
        self.points = points;
    }

    /// Sets the constraints' costs afresh. To break one by as much as a step of one scale could
    /// costs `firmness / 2` times what such a step could gain.
    ///
    /// Returns what that step could do to the value, and to each gap.
    pub(super) fn calibrate(&mut self, point: &[f64], scales: &[f64], firmness: f64) -> Vec<f64> {
        self.merit(point);
        let (outputs, mut spans) = (self.outputs(0), vec![0.0_f64; self.rows.len()]);
        let all = Vec::from_iter(0..spans.len());
        self.differences(point, &outputs, scales, &all, |at, output, derivative| {
            spans[output] += (derivative * scales[at]).powi(2);
        });
        for (span, output) in spans.iter_mut().zip(&outputs) {
            // A step function has no slope to go by.
            *span =
                [span.sqrt(), output.abs()].into_iter().find(|it| it.is_normal()).unwrap_or(1.0);
        }
        for (at, &relation) in self.relations.iter().enumerate() {
            let (span, violation) = (spans[1 + at], relation.violation(outputs[1 + at]));
            self.costs[at] = Lagrangian::new(relation, firmness * spans[0] / span / span);
            self.fences[at] = 10.0 * span.max(violation);
        }
        spans
    }
}

/// The first lane that holds the least number.
pub(super) fn least(numbers: &Lanes) -> usize {
    (1..WIDTH).fold(0, |best, lane| if numbers[lane] < numbers[best] { lane } else { best })
}
