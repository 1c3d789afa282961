//! The chains that tune a kernel, and what they have lately seen.

use std::collections::VecDeque;

use mh_core::{Driver, Streams, TargetError};
use mh_lanes::{Lanes, WIDTH, vectorised};
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::hmc::TunedHmc;
use super::metric::Sample;
use crate::kernel::{Cycle, Hmc, Kernel, State, Trajectory};
use crate::rows::{Point, mask, point_in, sum};
use crate::transform::Transformed;

/// The most numbers of past draws that are kept to learn from, though the latest always are.
const MOST_VALUES: usize = 4_000_000;
/// How far, in a coordinate's scales, gradients are compared to find the curvature.
const NUDGE: f64 = 1e-3;

/// Whole blocks of chains that take each step together.
#[derive(Default)]
pub(super) struct Ensemble<'a> {
    blocks: Vec<Block<'a>>,
}

struct Block<'a> {
    state: State<'a>,
    hmc: Hmc,
    between: Cycle<'a>,
    /// The points and their gradients after the latest steps, oldest first.
    history: VecDeque<[Vec<Lanes>; 2]>,
}

/// What became of one chain's trajectory.
#[derive(Clone, Copy)]
pub(super) struct Outcome {
    pub(super) error: f64,
    pub(super) has_moved: bool,
    pub(super) was_blocked: bool,
    pub(super) has_diverged: bool,
}

/// The mean of the chains' gradients, and that of their gradients times their signs.
pub(super) struct Probed {
    pub(super) plain: DVector<f64>,
    pub(super) signed: DVector<f64>,
}

impl<'a> Ensemble<'a> {
    /// Its streams are numbered from `first`.
    pub(super) fn new(
        target: &Transformed<'a>,
        starts: &[Point],
        settings: &TunedHmc,
        (driver, first): (&Driver, u64),
    ) -> Result<Self, TargetError> {
        let blocks = starts.par_chunks(WIDTH).enumerate().map(|(number, starts)| {
            let state = State::new(
                target,
                starts,
                driver,
                (Streams::Pilots, first + (number * WIDTH) as u64),
            )?;
            let (hmc, between) = (settings.trajectories(), Cycle::new());
            Ok(Block { state, hmc, between, history: VecDeque::new() })
        });
        Ok(Self { blocks: blocks.collect::<Result<_, _>>()? })
    }

    pub(super) fn tune(&mut self, settings: &TunedHmc, leniency: f64) {
        for block in &mut self.blocks {
            block.hmc.leniency = leniency;
            settings.apply(&mut block.hmc);
            block.between = settings.between_trajectories();
        }
    }

    /// Takes a trajectory in every chain, and keeps the last `memory` draws of each.
    pub(super) fn step(
        &mut self,
        step_sizes: &[f64],
        memory: usize,
    ) -> Result<Vec<Outcome>, TargetError> {
        let memory = memory.min(1 + MOST_VALUES / (step_sizes.len() * self.dimension()));
        let blocks = self.blocks.par_iter_mut().zip(step_sizes.par_chunks(WIDTH));
        let outcomes = blocks.map(|(block, step_sizes)| block.step(step_sizes, memory));
        Ok(outcomes.collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// Remembers where the chains are, before they have taken a step.
    pub(super) fn remember(&mut self) -> Result<(), TargetError> {
        self.blocks.par_iter_mut().try_for_each(|block| block.remember(1))
    }

    pub(super) fn log_densities(&self) -> Vec<f64> {
        self.blocks.iter().flat_map(|block| block.state.log_density.0).collect()
    }

    pub(super) fn points(&self) -> Vec<Point> {
        let states = self.blocks.iter().map(|block| &block.state);
        states.flat_map(|it| (0..WIDTH).map(|lane| point_in(&it.points, lane))).collect()
    }

    /// Puts a chain where its `donor` is.
    pub(super) fn restart(&mut self, chain: usize, donor: usize) {
        let from = &self.blocks[donor / WIDTH].state;
        let (point, log) = (point_in(&from.points, donor % WIDTH), from.log_density[donor % WIDTH]);
        let state = &mut self.blocks[chain / WIDTH].state;
        state.points.iter_mut().zip(point).for_each(|(row, value)| row[chain % WIDTH] = value);
        state.log_density[chain % WIDTH] = log;
        state.version += 1;
    }

    /// The remembered draws of some `chains`. Its two halves are of different chains.
    pub(super) fn sample(&self, chains: &[usize]) -> Sample {
        let (steps, dimension) = (self.blocks[0].history.len(), self.dimension());
        let together = if self.blocks.len() > 1 { WIDTH } else { WIDTH / 2 };
        let of_blocks = chains.chunk_by(|a, b| a / together == b / together);
        let histories =
            Vec::from_iter(of_blocks.map(|it| (it, &self.blocks[it[0] / WIDTH].history)));
        let gather = |part: usize| {
            let mut values = Vec::with_capacity(steps * chains.len() * dimension);
            for coordinate in 0..dimension {
                for &(chains, history) in &histories {
                    for row in history.iter().map(|step| &step[part][coordinate]) {
                        match chains.len() {
                            WIDTH => values.extend_from_slice(&row.0),
                            _ => values.extend(chains.iter().map(|chain| row[chain % WIDTH])),
                        }
                    }
                }
            }
            DMatrix::from_vec(steps * chains.len(), dimension, values)
        };
        let (draws, gradients) = rayon::join(|| gather(0), || gather(1));
        Sample::new(draws, gradients)
    }

    /// An orthonormal basis of about `size` directions, in units of `scales`, that holds those in
    /// which the density curves most and least.
    ///
    /// It is a block Krylov space of the Hessian, averaged over the first block's chains if they
    /// are `sound`. That finds a direction among thousands in a few gradients, where draws would
    /// need to be as many as the coordinates.
    pub(super) fn extreme_directions(
        &mut self,
        scales: &DVector<f64>,
        sound: &[usize],
        size: usize,
    ) -> Result<DMatrix<f64>, TargetError> {
        let (dimension, count) = (self.dimension(), self.blocks.len());
        let first = &mut self.blocks[0];
        let mut noise = vec![Lanes::ZERO; (count * dimension).div_ceil(WIDTH)];
        first.state.generator.fill_normal(&mut noise);
        let noise = Lanes::flatten(&noise).chunks_exact(dimension).take(count);
        let mut next: Vec<DVector<f64>> = noise.map(DVector::from_column_slice).collect();
        let base = first.history.pop_back().unwrap_or_default();
        let weights = mask(|lane| sound.contains(&lane));
        let mut basis: Vec<DVector<f64>> = Vec::new();
        loop {
            let known = basis.len();
            for vector in next {
                basis.extend(orthonormal(vector, &basis));
            }
            if basis.len() == known || basis.len() >= size || self.blocks[0].state.must_stop() {
                self.blocks[0].history.push_back(base);
                return Ok(DMatrix::from_fn(dimension, basis.len(), |row, at| basis[at][row]));
            }
            let work = self.blocks.par_iter_mut().zip(&basis[known..]);
            let products = work.map(|(block, it)| block.curvature(&base, &weights, scales, it));
            next = products.collect::<Result<_, _>>()?;
        }
    }

    /// For each block, 1 or −1 at random for each coordinate of each chain.
    pub(super) fn random_signs(&mut self) -> Vec<Vec<Lanes>> {
        let signs = |block: &mut Block| {
            let mut rows = block.state.points.clone();
            block.state.generator.fill_uniform(&mut rows);
            rows.iter_mut().for_each(|row| *row = row.map(|it| 1.0_f64.copysign(it - 0.5)));
            rows
        };
        self.blocks.iter_mut().map(signs).collect()
    }

    /// Gradients at the chains' points plus a `shift`, plus a `nudge` with their own `signs`.
    pub(super) fn probe(
        &mut self,
        shift: &DVector<f64>,
        nudge: &DVector<f64>,
        signs: &[Vec<Lanes>],
    ) -> Result<Probed, TargetError> {
        let count = (self.blocks.len() * WIDTH) as f64;
        let of_block = |(Block { state, hmc, .. }, signs): (&mut Block, &Vec<Lanes>)| {
            vectorised!(|_| for (at, to) in state.proposal.iter_mut().enumerate() {
                *to = state.points[at] + shift[at] + signs[at] * nudge[at];
            });
            let there = hmc.probe(state)?;
            // Beyond a wall the gradient means nothing.
            let share = if there[0].any(|log| !log.is_finite()) { f64::NAN } else { 1.0 / count };
            let rows = there[1..].iter().zip(signs);
            let sums = rows.flat_map(|(row, signs)| [sum(row), sum(&(*row * *signs))]);
            Ok(DMatrix::from_iterator(2, signs.len(), sums) * share)
        };
        let parts = self.blocks.par_iter_mut().zip(signs).map(of_block);
        let total: DMatrix<f64> = parts.collect::<Result<Vec<_>, _>>()?.into_iter().sum();
        Ok(Probed { plain: total.row(0).transpose(), signed: total.row(1).transpose() })
    }

    fn dimension(&self) -> usize {
        self.blocks[0].state.points.len()
    }
}

impl Block<'_> {
    fn step(&mut self, step_sizes: &[f64], memory: usize) -> Result<Vec<Outcome>, TargetError> {
        self.hmc.step_sizes.copy_from_slice(step_sizes);
        let Trajectory { taken, error, blocked, .. } = self.hmc.trajectory(&mut self.state)?;
        self.between.step(&mut self.state)?;
        self.remember(memory)?;
        let outcome = |lane: usize| Outcome {
            error: error[lane],
            has_moved: taken[lane] > 0.0,
            was_blocked: blocked[lane] > 0.0,
            has_diverged: self.state.diverged[lane] > 0.0,
        };
        Ok((0..WIDTH).map(outcome).collect())
    }

    fn remember(&mut self, memory: usize) -> Result<(), TargetError> {
        let forgotten = (self.history.len() + 1).saturating_sub(memory.max(1));
        let mut kept = self.history.drain(..forgotten).next().unwrap_or_default();
        if memory > 0 {
            self.hmc.gradient(&mut self.state)?.clone_into(&mut kept[1]);
            kept[0].clone_from(&self.state.points);
            self.history.push_back(kept);
        }
        Ok(())
    }

    /// A multiple of the Hessian times a `vector`, summed over the lanes of a mask.
    fn curvature(
        &mut self,
        [points, gradients]: &[Vec<Lanes>; 2],
        lanes: &Lanes,
        scales: &DVector<f64>,
        vector: &DVector<f64>,
    ) -> Result<DVector<f64>, TargetError> {
        let offsets = vector.component_mul(scales) * NUDGE;
        let nudged = self.state.proposal.iter_mut().zip(points).zip(offsets.as_slice());
        vectorised!(|_| for ((to, from), &offset) in nudged {
            *to = *from + offset;
        });
        let there = self.hmc.probe(&mut self.state)?;
        let lanes = *lanes * mask(|lane| there[0][lane].is_finite());
        let mut product = scales.clone();
        vectorised!(|_| for ((total, after), before) in
            product.as_mut_slice().iter_mut().zip(&there[1..]).zip(gradients)
        {
            *total *= sum(&lanes.select(&(*before - *after), &Lanes::ZERO));
        });
        Ok(product)
    }
}

/// The unit vector along the part of `vector` that is outside the span of a `basis`, if any is.
fn orthonormal(mut vector: DVector<f64>, basis: &[DVector<f64>]) -> Option<DVector<f64>> {
    // One pass leaves an error in proportion to what it removed.
    for _ in 0..2 {
        let before = vector.norm();
        basis.iter().for_each(|known| vector.axpy(-known.dot(&vector), known, 1.0));
        let left = vector.normalize_mut() / before;
        if left.is_nan() || left < 1e-10 {
            return None;
        }
    }
    Some(vector)
}
