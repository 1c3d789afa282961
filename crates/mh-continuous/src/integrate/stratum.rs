//! One integral over the unit cube, and the lattice sums that estimate it.

use std::ops::Range;
use std::sync::Arc;

use mh_lanes::{Lanes, WIDTH, vectorised};
use rayon::prelude::*;

use super::cover::Cover;
use super::lattice::Lattice;
use super::sums::{Sums, Weights};
use super::task::{Halt, Task};
use super::undefined;
use super::warp::{Histogram, Warp};
use crate::Evaluator;

/// A thread is worth waking for about this many arithmetic operations.
const WORK_PER_CHUNK: u64 = 1 << 20;

/// However long a stretch of points is, it is cut into no more chunks than this.
const MOST_CHUNKS: u64 = 256;

/// How the cube is laid over the range.
#[derive(Clone)]
pub(super) enum Chart {
    /// Evenly, over a finite box of this log volume.
    Even(f64),
    /// By the part of a cover that has this number.
    Part(Arc<Cover>, usize),
}

pub(super) struct Stratum {
    chart: Chart,
    warp: Option<Warp>,
    lattice: Lattice,
    /// The part of its rule's points that it would get if all strata were equally smooth.
    pub(super) share: f64,
    /// How many points each lane has summed: zero or a power of two.
    pub(super) points: u64,
    pub(super) sums: Sums,
    /// Where the largest weight was met.
    pub(super) heaviest: Option<Vec<f64>>,
}

/// What one stretch of points came to.
struct Chunk {
    sums: Sums,
    heaviest: Option<Vec<f64>>,
    undefined: Vec<Vec<f64>>,
}

impl Stratum {
    pub(super) fn new(task: &Task, chart: Chart, share: f64) -> Self {
        let lattice = task.fresh_lattice();
        Self { chart, warp: None, lattice, share, points: 0, sums: Sums::new(), heaviest: None }
    }

    /// The same integral, to be summed again from the start with new random shifts.
    pub(super) fn afresh(&self, task: &Task) -> Self {
        Self { warp: self.warp.clone(), ..Self::new(task, self.chart.clone(), self.share) }
    }

    /// Whether its integrand may have a hole that too few points have fallen in to show.
    pub(super) fn may_miss_hole(&self) -> bool {
        let points = (self.points * WIDTH as u64) as f64;
        matches!(&self.chart, Chart::Part(cover, part) if cover.hole(*part) * points < 100.0)
    }

    /// The factor that turns a lane's sum into its mean, in units of `exp(log_unit)`.
    pub(super) fn scale(&self, log_unit: f64) -> f64 {
        (self.sums.log_unit - log_unit).exp() / self.points as f64
    }

    pub(super) fn is_warped(&self) -> bool {
        self.warp.is_some()
    }

    /// Roughly how many arithmetic operations one point takes.
    pub(super) fn cost(&self, task: &Task) -> f64 {
        let dimension = task.domain.dimension();
        let chart = match &self.chart {
            Chart::Even(_) => 0,
            Chart::Part(cover, _) => 60 + 50 * cover.shares().count(),
        };
        let warp = if self.warp.is_some() { 60 } else { 0 };
        (40 + task.integrand.cost() + dimension * (10 + chart + warp)) as f64
    }

    /// Sums up to `points` points in each lane. If it is halted, the sums stay as they were.
    pub(super) fn extend(&mut self, task: &Task, points: u64) -> Result<(), Halt> {
        let chunks = self.in_chunks(task, self.points..points, |weigher, indices| {
            let mut chunk = Chunk { sums: self.sums.sequel(), heaviest: None, undefined: vec![] };
            for index in indices {
                let weights = weigher.weigh(index)?;
                if let Some(lane) = chunk.sums.add(&weights) {
                    chunk.heaviest = Some(weigher.point(lane));
                }
            }
            chunk.undefined = std::mem::take(&mut weigher.undefined);
            Ok(chunk)
        })?;
        let mut undefined = Vec::new();
        for chunk in chunks {
            if chunk.sums.log_unit > self.sums.log_unit {
                self.heaviest = chunk.heaviest;
            }
            self.sums.merge(chunk.sums);
            undefined.extend(chunk.undefined);
        }
        self.points = points;
        undefined::excuse(task, &undefined, self.heaviest.as_deref())
    }

    /// Improves the warp from `points` new points in each lane. Returns the share of them that
    /// were effective before the improvement.
    pub(super) fn learn(&mut self, task: &Task, points: u64) -> Result<f64, Halt> {
        self.lattice = task.fresh_lattice();
        let log_sizes = self.in_chunks(task, 0..points, |weigher, indices| {
            indices.map(|index| Ok(weigher.weigh(index)?.log_size)).collect::<Result<Vec<_>, _>>()
        })?;
        let log_sizes = log_sizes.concat();
        let largest = log_sizes.iter().flat_map(|lanes| lanes.0).fold(f64::MIN, f64::max);
        let raised =
            |power: f64| log_sizes.iter().map(move |&size| ((size - largest) * power).exp());
        let effective = |power| effective_count(raised(power));
        let efficiency = effective(1.0) / (points * WIDTH as u64) as f64;
        if efficiency > 0.0 {
            // Squared weights minimise the variance. When a few points hold nearly all of those,
            // a lower power takes a shorter step that more points agree on.
            let enough = (points as f64).min(effective(1e-9) / 2.0);
            let mut powers = std::iter::successors(Some(2.0), |power| Some(power / 2.0)).take(32);
            let power = powers.find(|&power| effective(power) >= enough).unwrap_or(1e-9);

            let dimension = task.domain.dimension();
            let (mut histogram, mut cube) =
                (Histogram::new(dimension, effective(power)), vec![Lanes::ZERO; dimension]);
            for (index, weights) in (0..points).zip(raised(power)) {
                self.lattice.point(index, &mut cube);
                histogram.add(&cube, &weights);
            }
            let warp = self.warp.take().unwrap_or_else(|| Warp::identity(dimension));
            self.warp = Some(warp.refined(&histogram, 1.0 / power.max(1.0)));
        }
        // Points that shaped the warp would be biased under it.
        self.lattice = task.fresh_lattice();
        Ok(efficiency)
    }

    /// Shares `indices` among threads. The cuts depend on the work alone, so the sums do too.
    fn in_chunks<T: Send>(
        &self,
        task: &Task,
        indices: Range<u64>,
        work: impl Fn(&mut Weigher, Range<u64>) -> Result<T, Halt> + Sync,
    ) -> Result<Vec<T>, Halt> {
        let count = indices.end - indices.start;
        let worthwhile = WORK_PER_CHUNK.div_ceil(self.cost(task) as u64 * WIDTH as u64);
        let chunks = (count / worthwhile).clamp(1, MOST_CHUNKS);
        let cut = |chunk: u64| indices.start + count * chunk / chunks;
        let weigher = || Weigher::new(task, self, worthwhile);
        let run = |weigher: &mut Weigher, chunk: u64| work(weigher, cut(chunk)..cut(chunk + 1));
        let done = match chunks {
            1 => vec![run(&mut weigher(), 0)],
            _ => (0..chunks).into_par_iter().map_init(weigher, run).collect(),
        };
        task.count_evaluations(count * WIDTH as u64);
        done.into_iter().collect()
    }
}

/// Kish's effective number of weights, which is zero if they all are.
fn effective_count(weights: impl Iterator<Item = Lanes>) -> f64 {
    let (total, squared) = weights.fold((Lanes::ZERO, Lanes::ZERO), |(total, squared), weight| {
        (total + weight, squared + weight * weight)
    });
    total.iter().sum::<f64>().powi(2) / squared.iter().sum::<f64>().max(f64::MIN_POSITIVE)
}

/// One thread's way from a point's number to its weight.
struct Weigher<'a> {
    task: &'a Task<'a>,
    stratum: &'a Stratum,
    evaluator: Evaluator<'a>,
    cube: Vec<Lanes>,
    free: Vec<Lanes>,
    points: Vec<Lanes>,
    /// Some points where the integrand had no finite value. They weigh nothing.
    undefined: Vec<Vec<f64>>,
    /// The clock is read once in this many points.
    polling: u64,
    until_poll: u64,
}

impl<'a> Weigher<'a> {
    fn new(task: &'a Task<'a>, stratum: &'a Stratum, polling: u64) -> Self {
        let scratch = || vec![Lanes::ZERO; task.domain.dimension()];
        let (cube, free, points) = (scratch(), scratch(), scratch());
        let (evaluator, undefined) = (task.integrand.signed(), Vec::new());
        Self { task, stratum, evaluator, cube, free, points, undefined, polling, until_poll: 0 }
    }

    fn weigh(&mut self, index: u64) -> Result<Weights, Halt> {
        if self.until_poll == 0 {
            self.task.poll()?;
            self.until_poll = self.polling;
        }
        self.until_poll -= 1;

        let mut weights = self.place(index);
        let mut values = [Lanes::ZERO; 2];
        (self.evaluator)(&self.points, WIDTH, &mut values);
        let [log_value, sign] = &values;
        let has_undefined = vectorised!(|_| {
            weights.log_size += *log_value;
            weights.factor *= sign.map(|sign| if sign < 0.0 { -1.0 } else { 1.0 });
            weights.log_size.any(|size| size.is_nan() | (size == f64::INFINITY))
        });
        if has_undefined {
            self.set_aside(&mut weights.log_size);
        }
        Ok(weights)
    }

    /// Writes `self.points`, and returns their weights for an integrand of one.
    fn place(&mut self, index: u64) -> Weights {
        let Stratum { lattice, warp, chart, .. } = self.stratum;
        let factor = lattice.point(index, &mut self.cube);
        let log_slope = warp.as_ref().map_or(Lanes::ZERO, |warp| warp.apply(&mut self.cube));
        match chart {
            Chart::Even(log_volume) => {
                self.task.domain.stretch(&self.cube, &mut self.points);
                Weights { log_size: log_slope + *log_volume, factor, at_rim: Lanes::ZERO }
            }
            Chart::Part(cover, part) => {
                let log_weight = cover.draw(*part, &mut self.cube, &mut self.free);
                let (log_jacobian, at_rim) =
                    self.task.domain.constrain(&self.free, &mut self.points);
                Weights { log_size: log_slope + log_weight + log_jacobian, factor, at_rim }
            }
        }
    }

    fn set_aside(&mut self, log_sizes: &mut Lanes) {
        for lane in 0..WIDTH {
            if log_sizes[lane].is_nan() || log_sizes[lane] == f64::INFINITY {
                log_sizes[lane] = f64::NEG_INFINITY;
                if self.undefined.len() < WIDTH {
                    self.undefined.push(self.point(lane));
                }
            }
        }
    }

    fn point(&self, lane: usize) -> Vec<f64> {
        self.points.iter().map(|coordinate| coordinate[lane]).collect()
    }
}
