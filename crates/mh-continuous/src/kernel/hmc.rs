//! Hamiltonian Monte Carlo (Duane and others, 1987; Neal, 2011).
//!
//! A standard normal momentum `p` is drawn, leapfrog steps follow the energy
//! `H = p·p / 2 - ln π(x)`, and their end is accepted with chance `min(1, exp(-ΔH))`. The number of
//! steps varies from one trajectory to the next, but all lanes share it.
//!
//! It is the velocity that is kept, so a step applies the metric once and not twice.

use std::sync::Arc;

use mh_core::TargetError;
use mh_lanes::{Lanes, row_by_row, vectorised};

use super::metric::Metric;
use super::state::{State, StepInfo};
use super::step::Kernel;
use crate::error::{Error, check_scale};
use crate::rows::{copy_where, mask, squared_norm};

/// A trajectory whose energy grows by this much has left the path that it should follow.
const DIVERGENCE: f64 = 1000.0;

/// This share of trajectories take smaller steps, which get into and out of stiff regions.
const CAREFUL_SHARE: f64 = 0.1;

/// How much of a step's kick comes on each side of a gradient: of the odd ones, then the even.
///
/// Leapfrog's are even halves. The two-stage integrator of McLachlan (1995), with the least error, is
/// stable only for steps two thirds as long, but below that its error is many times smaller. Among
/// many variables it is the error that limits the step.
const LEAPFROG: [f64; 2] = [0.5, 0.5];
const TWO_STAGE: [f64; 2] = [1.0 - 2.0 * 0.1932, 2.0 * 0.1932];

/// Hamiltonian moves. Where the target has no gradient, finite differences stand in.
///
/// [`Proposal::Hamiltonian`](crate::Proposal::Hamiltonian) tunes one for all the coordinates.
#[derive(Clone, Debug)]
pub struct Hmc {
    pub(crate) step_sizes: Lanes,
    /// The energy's error is divided by this. Only at 1 is the target left as it is.
    pub(crate) leniency: f64,
    metric: Arc<Metric>,
    /// The most leapfrog steps in a trajectory.
    longest: f64,
    is_two_stage: bool,
    /// The log density and its gradient, at the chains' points and at the proposal.
    here: Vec<Lanes>,
    there: Vec<Lanes>,
    /// The version of the chains that `here` is true of.
    version: u64,
    /// In units of the metric's scales.
    velocity: Vec<Lanes>,
    /// The momentum along each of the metric's directions, and the force.
    momenta: Vec<Lanes>,
    forces: Vec<Lanes>,
    trajectories: u32,
}

/// What became of each lane's trajectory.
pub(crate) struct Trajectory {
    pub(crate) info: StepInfo,
    pub(crate) taken: Lanes,
    /// How much the energy had grown at its end, or before it met a wall, over the leniency.
    pub(crate) error: Lanes,
    /// Whether it met a point of zero density.
    pub(crate) blocked: Lanes,
}

impl Kernel for Hmc {
    fn step(&mut self, chains: &mut State<'_>) -> Result<StepInfo, TargetError> {
        Ok(self.trajectory(chains)?.info)
    }
}

impl Hmc {
    /// Trajectories of up to `most_leapfrogs` steps of `step_size`, with the same scale for every
    /// coordinate.
    pub fn new(step_size: f64, most_leapfrogs: usize) -> Result<Self, Error> {
        let step_sizes = Lanes::splat(check_scale(step_size)?);
        Ok(Self::with_metric(Arc::new(Metric::identity(0)), step_sizes, most_leapfrogs as f64))
    }

    pub(crate) fn with_metric(metric: Arc<Metric>, step_sizes: Lanes, longest: f64) -> Self {
        let mut hmc = Self {
            step_sizes,
            leniency: 1.0,
            metric: Arc::clone(&metric),
            longest,
            is_two_stage: false,
            here: Vec::new(),
            there: Vec::new(),
            version: 0,
            velocity: Vec::new(),
            momenta: Vec::new(),
            forces: Vec::new(),
            trajectories: 0,
        };
        hmc.tune(&metric, longest, false);
        hmc
    }

    /// Changes its settings, and keeps its scratch space.
    pub(crate) fn tune(&mut self, metric: &Arc<Metric>, longest: f64, is_two_stage: bool) {
        (self.metric, self.longest, self.is_two_stage) =
            (Arc::clone(metric), longest, is_two_stage);
        let dimension = metric.scales.len();
        self.velocity.resize(dimension, Lanes::ZERO);
        for rows in [&mut self.here, &mut self.there] {
            rows.resize(1 + dimension, Lanes::ZERO);
        }
        for rows in [&mut self.momenta, &mut self.forces] {
            rows.resize(metric.rank(), Lanes::ZERO);
        }
    }

    /// The gradient at the chains' points, which is evaluated only if something else has moved
    /// them.
    pub(crate) fn gradient(&mut self, chains: &mut State) -> Result<&[Lanes], TargetError> {
        if self.velocity.len() != chains.points.len() {
            self.tune(&Arc::new(Metric::identity(chains.points.len())), self.longest, false);
            self.version = 0;
        }
        if self.version != chains.version {
            chains.proposal.copy_from_slice(&chains.points);
            chains.gradient(self.metric.scales.as_slice(), &mut self.here)?;
            self.version = chains.version;
        }
        Ok(&self.here[1..])
    }

    /// The log density and its gradient at the chains' proposal.
    pub(crate) fn probe(&mut self, chains: &mut State) -> Result<&[Lanes], TargetError> {
        chains.gradient(self.metric.scales.as_slice(), &mut self.there)?;
        Ok(&self.there)
    }

    /// Follows a trajectory from each chain's point, and applies the accept rule to its end.
    pub(crate) fn trajectory(&mut self, chains: &mut State) -> Result<Trajectory, TargetError> {
        self.gradient(chains)?;
        let length = self.next_length();
        let shares = if self.is_two_stage { TWO_STAGE } else { LEAPFROG };
        let luck = chains.generator.uniform();
        chains.generator.fill_normal(&mut self.velocity);
        vectorised!(|math| {
            let step = self.step_sizes * luck.map(|luck| (luck / CAREFUL_SHARE).min(1.0));
            let first_kinetic = squared_norm(math, &self.velocity) * 0.5;
            let first_energy = first_kinetic - chains.log_density;
            chains.proposal.copy_from_slice(&chains.points);
            self.there.copy_from_slice(&self.here);
            self.stretch_noise();
            self.kick(&(step * (0.5 * shares[1])));
            let (mut is_moving, mut blocked) = (chains.live, Lanes::ZERO);
            let (mut kinetic, mut error) = (Lanes::ZERO, Lanes::splat(f64::INFINITY));
            for stage in 0..length {
                self.drift(&(step * is_moving), &mut chains.proposal);
                chains.gradient(self.metric.scales.as_slice(), &mut self.there)?;
                kinetic = self.kick(&(step * shares[stage % 2]));
                let energy_error = kinetic - self.there[0] - first_energy;
                let is_inside = is_moving * mask(|lane| energy_error[lane] < f64::INFINITY);
                error = is_inside.select(&energy_error, &error);
                blocked += is_moving - is_inside;
                is_moving = is_inside * mask(|lane| energy_error[lane] < DIVERGENCE);
                if self.there[0].any(f64::is_nan) {
                    chains.note_undefined(&self.there[0]);
                }
                if chains.must_stop() || !is_moving.any(|is_moving| is_moving > 0.0) {
                    break;
                }
            }
            chains.diverged = chains.live - is_moving - blocked;
            let divergences = chains.diverged.iter().sum::<f64>() as u64;
            let forgiven = error * (1.0 - 1.0 / self.leniency);
            let log_hastings = is_moving
                .select(&(first_kinetic - kinetic + forgiven), &Lanes::splat(f64::NEG_INFINITY));
            let taken = chains.accept_or_reject(&self.there[0], &log_hastings);
            copy_where(&taken, &self.there, &mut self.here);
            self.version = chains.version;
            let info = StepInfo { divergences, ..chains.report(&taken) };
            Ok(Trajectory { info, taken, error: error / self.leniency, blocked })
        })
    }

    /// Lengths spread evenly over most of their range, so that no period of the target resonates.
    fn next_length(&mut self) -> usize {
        self.trajectories = self.trajectories.wrapping_add(1);
        let share = f64::from(self.trajectories.reverse_bits()) / f64::from(u32::MAX);
        let stages = 1 + usize::from(self.is_two_stage);
        stages * ((self.longest * (0.2 + 0.8 * share) / stages as f64).round() as usize).max(1)
    }

    /// Turns standard normal noise into a velocity whose covariance is the metric.
    fn stretch_noise(&mut self) {
        let metric = &*self.metric;
        if metric.rank() == 0 {
            return;
        }
        vectorised!(|math| {
            metric.project(math, &self.velocity, |_| 1.0, &mut self.momenta);
            let along = self.momenta.iter_mut().zip(&mut self.forces);
            for ((momentum, change), variance) in along.zip(&metric.variances) {
                *change = *momentum * (variance.sqrt() - 1.0);
                *momentum /= variance.sqrt();
            }
            for (index, velocity) in self.velocity.iter_mut().enumerate() {
                *velocity = metric.add_along(math, *velocity, index, &self.forces);
            }
        });
    }

    /// Pushes the velocity along the gradient for twice `half` a step. Returns the kinetic energy
    /// after the first half, which is where a step ends.
    fn kick(&mut self, half: &Lanes) -> Lanes {
        let metric = &*self.metric;
        vectorised!(|math| {
            let (gradient, scales) = (&self.there[1..], metric.scales.as_slice());
            let (half, mut squares) = (*half, Lanes::ZERO);
            metric.project(math, gradient, |index| scales[index], &mut self.forces);
            let along = self.momenta.iter_mut().zip(&mut self.forces);
            for ((momentum, force), &variance) in along.zip(&metric.variances) {
                let midway = math.add_product(momentum, &half, force);
                // The loop below counts the velocity's square, which is this times the variance.
                squares =
                    math.add_product(&squares, &midway, &(midway * variance * (1.0 - variance)));
                *momentum = math.add_product(&midway, &half, force);
                *force *= variance - 1.0;
            }
            for (index, (velocity, partial)) in self.velocity.iter_mut().zip(gradient).enumerate() {
                row_by_row();
                let push = metric.add_along(math, *partial * scales[index], index, &self.forces);
                let midway = math.add_product(velocity, &half, &push);
                squares = math.add_product(&squares, &midway, &midway);
                *velocity = math.add_product(&midway, &half, &push);
            }
            squares * 0.5
        })
    }

    /// Moves the points along the velocity. A lane whose step is zero stays where it is.
    fn drift(&self, step: &Lanes, points: &mut [Lanes]) {
        vectorised!(|math| {
            let (step, scales) = (*step, self.metric.scales.as_slice());
            let all_move = !step.any(|size| size == 0.0);
            for ((point, velocity), &scale) in points.iter_mut().zip(&self.velocity).zip(scales) {
                row_by_row();
                let moved = math.add_product(point, &(step * scale), velocity);
                *point = if all_move { moved } else { step.select(&moved, point) };
            }
        });
    }
}
