//! The textbook proposals, which are symmetric (Metropolis and others, 1953).

use mh_core::TargetError;
use mh_lanes::{Lanes, row_by_row, vectorised};

use super::state::{State, StepInfo};
use super::step::Kernel;
use crate::error::{Error, check_scale};
use crate::transform::Bounds;

/// A random step from the current point, in all coordinates at once.
#[derive(Clone, Debug)]
pub struct RandomWalk {
    pub(crate) shape: Shape,
    /// One for each coordinate, or one for all.
    pub(crate) scales: Vec<f64>,
}

/// The distribution of a step in one coordinate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Shape {
    Box,
    Normal,
    /// The signed square of a box step, whose size varies widely.
    Squared,
}

impl RandomWalk {
    /// Normal steps, with standard deviation `sd` in each coordinate.
    pub fn normal(sd: f64) -> Result<Self, Error> {
        Ok(Self { shape: Shape::Normal, scales: vec![check_scale(sd)?] })
    }

    #[inline]
    pub(super) fn fill_proposal(&self, chains: &mut State) {
        if self.shape != Shape::Normal {
            chains.generator.fill_uniform(&mut chains.proposal);
        }
        let rows = chains.proposal.iter_mut().zip(&chains.points);
        vectorised!(|math| for ((row, point), &scale) in rows.zip(self.scales.iter().cycle()) {
            row_by_row();
            let step = match self.shape {
                Shape::Normal => *chains.generator.rough_normal(),
                Shape::Box => *row * 2.0 - 1.0,
                Shape::Squared => (*row * 2.0 - 1.0).map(|step| step * step.abs()),
            };
            *row = math.add_scaled(point, scale, &step);
        });
    }
}

impl Kernel for RandomWalk {
    fn step(&mut self, chains: &mut State<'_>) -> Result<StepInfo, TargetError> {
        self.fill_proposal(chains);
        chains.try_proposal(&Lanes::ZERO)
    }
}

/// A fresh uniform point of a box.
#[derive(Clone)]
pub(crate) struct Uniform(Vec<(f64, f64)>);

impl Uniform {
    /// Fails unless the box is finite.
    pub(crate) fn new(bounds: &Bounds) -> Result<Self, Error> {
        match bounds.ranges().position(|(low, high)| (high - low).is_infinite()) {
            Some(coordinate) => Err(Error::Unbounded { coordinate }),
            None => Ok(Self(bounds.ranges().collect())),
        }
    }
}

impl Kernel for Uniform {
    fn step(&mut self, chains: &mut State<'_>) -> Result<StepInfo, TargetError> {
        chains.generator.fill_uniform(&mut chains.proposal);
        vectorised!(|math| for (share, &(low, high)) in chains.proposal.iter_mut().zip(&self.0) {
            row_by_row();
            *share = math.add_scaled(&Lanes::splat(low), high - low, share);
        });
        chains.try_proposal(&Lanes::ZERO)
    }
}
