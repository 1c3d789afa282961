//! Finding points inside the range where the integrand is infinite, and how fast it gets so.
//!
//! Sums alone can't settle this. Doubles cut every pole off at some height, so a rule that
//! resolves one well enough converges, even to an integral that doesn't exist.

use mh_lanes::{Lanes, WIDTH};

use super::lattice::Lattice;
use super::task::Task;
use crate::rows::point_in;
use crate::{Density, Evaluator, Unconstrained};

/// A climb that is still rising with steps this short has found a pole.
const SHORTEST_STEP: f64 = 1e-14;

/// The pole is measured in a box of this radius, where nothing else about the integrand shows.
const NEIGHBOURHOOD: f64 = 1e-8;

const MOST_ROUNDS: u64 = 200;

/// A point, in free coordinates, near which the integrand grows without bound.
pub(super) struct Pole {
    pub(super) place: Vec<f64>,
    /// The Pareto shape of the integrand's values nearby. The integral exists if it is below 1.
    pub(super) shape: f64,
}

impl Pole {
    /// The pole that a climb from `free` ends at, if it ends at one.
    pub(super) fn near(task: &Task, free: &[f64]) -> Option<Self> {
        let unconstrained = Unconstrained::new(task.integrand, task.domain.bounds);
        let mut probe = Probe {
            task,
            log_density: unconstrained.log_density(),
            lattice: task.fresh_lattice(),
            points: vec![Lanes::ZERO; free.len()],
        };
        let place = probe.climb(free.to_vec())?;
        let shape = probe.shape_at(&place);
        // Anything steeper is no power law, but a very narrow peak.
        (0.01..50.0).contains(&shape).then_some(Self { place, shape })
    }

    /// Whether `free` is at this pole, as nearly as the fit can tell.
    pub(super) fn is_at(&self, free: &[f64]) -> bool {
        self.place.iter().zip(free).all(|(own, other)| (own - other).abs() < 1e-3 * size(*own))
    }
}

/// The scale of a free coordinate's rounding errors.
pub(super) fn size(free: f64) -> f64 {
    free.abs().max(1.0)
}

struct Probe<'a> {
    task: &'a Task<'a>,
    log_density: Evaluator<'a>,
    lattice: Lattice,
    points: Vec<Lanes>,
}

impl Probe<'_> {
    /// A random search, whose lanes try steps of many lengths. It needs no slopes, and a pole
    /// has none worth following.
    fn climb(&mut self, mut place: Vec<f64>) -> Option<Vec<f64>> {
        let mut height = self.around(&place, &Lanes::ZERO, 0)[0];
        let (mut step, mut step_at_last_rise) = (1e-2, 1e-2);
        for round in 0..MOST_ROUNDS {
            if height == f64::INFINITY || step < SHORTEST_STEP {
                return Some(place);
            }
            if step < 1e-5 * step_at_last_rise || self.task.poll().is_err() {
                return None;
            }
            let steps = Lanes::from_fn(|lane| step * (lane as f64 / 6.0 - 3.0).exp2());
            let heights = self.around(&place, &steps, round);
            let higher = (0..WIDTH).filter(|&lane| heights[lane] > height);
            match higher.max_by(|&one, &other| heights[one].total_cmp(&heights[other])) {
                Some(lane) => {
                    step = steps[lane].min(1.0);
                    if heights[lane] > height + 1e-4 {
                        step_at_last_rise = step;
                    }
                    (place, height) = (point_in(&self.points, lane), heights[lane]);
                }
                None => step /= 16.0,
            }
        }
        None
    }

    /// Compares the value that one nearby point in 128 exceeds with that which one in 16 does.
    fn shape_at(&mut self, place: &[f64]) -> f64 {
        let radius = Lanes::splat(NEIGHBOURHOOD);
        let mut heights: Vec<f64> =
            (0..512).flat_map(|index| self.around(place, &radius, index).0).collect();
        heights.retain(|height| height.is_finite());
        heights.sort_by(|one, other| other.total_cmp(one));
        let exceeded_by =
            |one_in: usize| heights.get(heights.len() / one_in).copied().unwrap_or(0.0);
        (exceeded_by(128) - exceeded_by(16)) / 8.0_f64.ln()
    }

    /// The log density at a point of each lane's box about `place`.
    fn around(&mut self, place: &[f64], radii: &Lanes, index: u64) -> Lanes {
        self.lattice.point(index, &mut self.points);
        for (coordinate, &centre) in self.points.iter_mut().zip(place) {
            *coordinate = (*coordinate * 2.0 - 1.0) * *radii * size(centre) + centre;
        }
        let mut heights = [Lanes::ZERO];
        (self.log_density)(&self.points, WIDTH, &mut heights);
        self.task.count_evaluations(WIDTH as u64);
        heights[0]
    }
}
