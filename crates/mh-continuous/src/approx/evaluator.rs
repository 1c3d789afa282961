//! Evaluating a density at many points during set-up.

use mh_core::{Batch, Driver, Evaluate, Outputs, Streams, TargetError};
use mh_lanes::{Generator, Lanes, WIDTH};
use rayon::prelude::*;

use super::labels::Shapes;
use crate::differences::central_differences;
use crate::error::Error;
use crate::rows::{Point, pack, point_in};
use crate::transform::{Evaluator, Transformed};

/// Less arithmetic than this is not worth waking another thread for.
const WORK_PER_TASK: usize = 400_000;

/// A costly target is taken no further than this at a time in a coordinate that is a logarithm.
const STRIDE: f64 = 2.0;

/// A target on the whole line, with the clock and the random numbers that exploring it takes.
pub(crate) struct BatchEvaluator<'a> {
    pub(crate) target: Transformed<'a>,
    pub(crate) driver: Driver,
    pub(super) generator: Generator,
    /// Points that may lie on modes, with gaps where a coordinate doesn't matter.
    pub(crate) leads: Vec<Vec<Option<f64>>>,
    /// Those of its variables, if its modes may be relabellings of one another.
    pub(crate) shapes: Shapes,
    /// How many points have been evaluated.
    pub(crate) evaluations: u64,
    /// Roughly how much arithmetic they took.
    pub(super) work: f64,
    /// Whether the log density has been concave wherever that was measured.
    pub(super) is_concave: bool,
}

/// Writes the rows of results for one block of points.
type Task<'t> =
    dyn Fn(&mut Evaluator, Batch<'_>, &mut [Lanes]) -> Result<(), TargetError> + Sync + 't;

impl<'a> BatchEvaluator<'a> {
    pub(crate) fn new(target: Transformed<'a>, driver: &Driver, seed: u64) -> Self {
        let (driver, generator) = (driver.clone(), Streams::Exploration.lanes(seed, 0));
        Self {
            target,
            driver,
            generator,
            leads: Vec::new(),
            shapes: Shapes::default(),
            evaluations: 0,
            work: 0.0,
            is_concave: true,
        }
    }

    pub(crate) fn change_target(&mut self, target: Transformed<'a>) {
        (self.target, self.is_concave) = (target, true);
    }

    pub(crate) fn dimension(&self) -> usize {
        self.target.dimension()
    }

    /// Fails if the run must end. Any loop that can take long without evaluating should ask.
    pub(crate) fn poll(&self) -> Result<(), Error> {
        if self.driver.stopped().is_some() { Err(Error::Stopped) } else { Ok(()) }
    }

    /// The log density at each point.
    pub(crate) fn values(&mut self, points: &[Point]) -> Result<Vec<f64>, Error> {
        let rows: Vec<Lanes> = points.chunks(WIDTH).flat_map(pack).collect();
        let values = self.values_in_lanes(&rows, points.len())?;
        Ok(Lanes::flatten(&values)[..points.len()].to_vec())
    }

    /// The log density followed by its gradient, at each point.
    /// The coordinates' `scales` size the finite differences, should the target have no gradient.
    pub(crate) fn gradients(
        &mut self,
        points: &[Point],
        scales: &[f64],
    ) -> Result<Vec<Point>, Error> {
        if !self.target.hints().has_gradient {
            return self.differences(points, scales);
        }
        self.with_gradients(points, &|evaluator, points, out| {
            evaluator.evaluate(points, Outputs::new(out))
        })
    }

    /// The same by finite differences, whatever the target has.
    pub(crate) fn differences(
        &mut self,
        points: &[Point],
        scales: &[f64],
    ) -> Result<Vec<Point>, Error> {
        self.with_gradients(points, &|evaluator, points, out| {
            let mut log_density =
                |rows: &[Lanes]| evaluator.log_density(Batch::new(rows, points.len()));
            central_differences(&mut log_density, &mut points.rows().to_vec(), scales, out)
        })
    }

    /// Independent standard normal numbers.
    pub(crate) fn normals(&mut self, count: usize) -> Vec<f64> {
        let mut rows = vec![Lanes::ZERO; count.div_ceil(WIDTH)];
        self.generator.fill_normal(&mut rows);
        Lanes::flatten(&rows)[..count].to_vec()
    }

    /// The work that one stage of set-up may take: a fraction of what sampling will, or a few
    /// milliseconds if that is more. A density that may have several modes gets more.
    pub(super) fn allowance(&self) -> f64 {
        let cost = self.target.cost() as f64;
        let extra = if self.is_concave { 0.0 } else { (6000.0 * cost).min(2e10) };
        if self.target.is_costly() { 3000.0 * cost } else { (3000.0 * cost + extra).max(2e8) }
    }

    /// How far a search may move a costly target's coordinate at a time. One that is no logarithm
    /// may about double.
    pub(super) fn stride(&self, coordinate: usize, value: f64) -> f64 {
        if self.target.bounds().is_bounded(coordinate) { STRIDE } else { STRIDE + value.abs() }
    }

    /// The largest multiple of a step that a search may try from a point.
    pub(super) fn reach(&self, point: &[f64], step: &[f64]) -> f64 {
        let coordinates = (0..point.len()).filter(|_| self.target.is_costly());
        coordinates
            .map(|at| self.stride(at, point[at]) / step[at].abs())
            .fold(f64::INFINITY, f64::min)
    }

    /// Keeps the points at which the density is positive.
    pub(super) fn feasible(&mut self, mut points: Vec<Point>) -> Result<Vec<Point>, Error> {
        let mut log_densities = self.values(&points)?.into_iter();
        points.retain(|_| log_densities.next().is_some_and(f64::is_finite));
        Ok(points)
    }

    /// The log density at `count` points, held in consecutive blocks of lanes.
    pub(super) fn values_in_lanes(
        &mut self,
        rows: &[Lanes],
        count: usize,
    ) -> Result<Vec<Lanes>, Error> {
        self.evaluate(rows, count, 1, &|evaluator, points, out| {
            evaluator.evaluate(points, Outputs::new(out))
        })
    }

    fn with_gradients(&mut self, points: &[Point], task: &Task) -> Result<Vec<Point>, Error> {
        let outputs = 1 + self.dimension();
        let rows: Vec<Lanes> = points.chunks(WIDTH).flat_map(pack).collect();
        let values = self.evaluate(&rows, points.len(), outputs, task)?;
        let at =
            |index: usize| point_in(&values[index / WIDTH * outputs..][..outputs], index % WIDTH);
        Ok((0..points.len()).map(at).collect())
    }

    fn evaluate(
        &mut self,
        rows: &[Lanes],
        count: usize,
        outputs: usize,
        task: &Task,
    ) -> Result<Vec<Lanes>, Error> {
        let mut values = vec![Lanes::ZERO; count.div_ceil(WIDTH) * outputs];
        let blocks_per_task = WORK_PER_TASK / (WIDTH * self.target.cost()) + 1;
        let blocks = rows.par_chunks(self.dimension()).zip(values.par_chunks_mut(outputs));
        blocks.enumerate().with_min_len(blocks_per_task).try_for_each_init(
            || self.target.evaluator(),
            |evaluator, (block, (points, values))| {
                self.poll()?;
                Ok::<_, Error>(task(evaluator, Batch::new(points, count - block * WIDTH), values)?)
            },
        )?;
        self.evaluations += count as u64;
        // A gradient costs about three values.
        self.work +=
            (count.next_multiple_of(WIDTH) * outputs.min(3)) as f64 * self.target.cost() as f64;
        Ok(values)
    }
}
