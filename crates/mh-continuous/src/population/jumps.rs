//! Proposals that are shaped by a pilot's particles, and so can cross between their modes.

use mh_core::TargetError;
use mh_lanes::{Generator, Lanes, WIDTH};

use crate::kernel::{Kernel, State, StepInfo};
use crate::rows::{Point, pack};
use crate::transform::Bounds;

/// A histogram has about this many of the particles in each bin.
const PER_BIN: usize = 8;

/// A kernel that takes chains between modes, however many other coordinates there are. It goes
/// beside the sampler's own, by [`Sampler::kernel`](crate::Sampler::kernel).
#[derive(Clone, Default)]
pub struct Jumps {
    redraws: Vec<Redraw>,
    mirrors: Vec<Vec<usize>>,
}

impl Jumps {
    /// Redraws each coordinate in `focus` from a histogram of its values at some `points`. Any
    /// that isn't within the `bounds`' dimension is passed over.
    #[must_use]
    pub fn redrawing(mut self, focus: &[usize], points: &[Vec<f64>], bounds: &Bounds) -> Self {
        let points = Vec::from_iter(points.iter().map(|point| bounds.unconstrain(point)));
        let focus = focus.iter().filter(|&&at| at < bounds.dimension());
        self.redraws.extend(focus.filter_map(|&at| Redraw::new(at, &points)));
        self
    }

    /// Offers half of the chains a change of sign in all of these unconstrained coordinates.
    #[must_use]
    pub fn mirroring(mut self, coordinates: Vec<usize>) -> Self {
        self.mirrors.push(coordinates);
        self
    }

    /// Whether it has no move to make.
    pub fn is_empty(&self) -> bool {
        self.redraws.is_empty() && self.mirrors.is_empty()
    }
}

impl Kernel for Jumps {
    fn step(&mut self, chains: &mut State<'_>) -> Result<StepInfo, TargetError> {
        let mut evaluations = 0;
        for redraw in &self.redraws {
            evaluations += redraw.step(chains)?.evaluations;
        }
        for mirror in &self.mirrors {
            if let Some(at) = mirror.iter().find(|&&at| at >= chains.points.len()) {
                return Err(TargetError::new(format!("there is no coordinate {at} to mirror")));
            }
            let negate = |_: &[Lanes], to: &mut [Lanes], generator: &mut Generator| {
                let signs = generator.uniform().map(|coin| 1.0_f64.copysign(coin - 0.5));
                mirror.iter().for_each(|&at| to[at] *= signs);
                Lanes::ZERO
            };
            evaluations += chains.propose(negate)?.evaluations;
        }
        // The run's acceptance is to say whether the chains move within their modes.
        Ok(StepInfo { evaluations, ..StepInfo::default() })
    }
}

/// Differential evolution (ter Braak, 2006): a step along the difference between two particles.
/// The whole difference leads from one mode to the like place in another.
pub(super) struct Differences {
    blocks: Vec<Vec<Lanes>>,
}

impl Differences {
    pub(super) fn new(points: &[Point]) -> Self {
        // Neighbours share ancestors, so they are dealt into different blocks.
        let count = points.len().div_ceil(WIDTH);
        let block = |first| pack(&Vec::from_iter(points.iter().skip(first).step_by(count)));
        Self { blocks: (0..count).map(block).collect() }
    }

    pub(super) fn step(&self, chains: &mut State<'_>) -> Result<StepInfo, TargetError> {
        chains.propose(|from, to, generator| {
            let luck = generator.uniform();
            let pick = |at: usize| &self.blocks[(luck[at] * self.blocks.len() as f64) as usize];
            let [turn, other_turn] = [2, 3].map(|at| (luck[at] * WIDTH as f64) as usize);
            // Modes may be far narrower than the gaps between them, so short steps are tried too.
            let usual = 1.7 / (from.len() as f64).sqrt();
            let sizes = generator.uniform().map(|uniform| match uniform {
                ..0.15 => 1.0,
                _ => usual * (uniform * uniform) * uniform * 1.5,
            });
            for ((to, one), other) in to.iter_mut().zip(pick(0)).zip(pick(1)) {
                let gap = |lane| one[(lane + turn) % WIDTH] - other[(lane + other_turn) % WIDTH];
                *to += sizes * Lanes::from_fn(gap);
            }
            Lanes::ZERO
        })
    }
}

/// A fresh value for one coordinate, from a histogram of the particles' with bins of equal mass.
///
/// The two outer bins are exponential tails. With a hard edge there, a population that a floor
/// pushes against it would close up to a point.
#[derive(Clone)]
pub(super) struct Redraw {
    coordinate: usize,
    /// In increasing order. There are at least two.
    edges: Vec<f64>,
    /// The scale of the tails.
    beyond: f64,
}

impl Redraw {
    /// There is none if the particles all have one value.
    pub(super) fn new(coordinate: usize, points: &[Point]) -> Option<Self> {
        let mut values: Vec<f64> = points.iter().map(|point| point[coordinate]).collect();
        values.sort_unstable_by(f64::total_cmp);
        let (least, greatest) = (*values.first()?, *values.last()?);
        let beyond = (greatest - least) / 4.0;
        let mut edges: Vec<f64> = values.into_iter().step_by(PER_BIN).chain([greatest]).collect();
        edges.dedup();
        (beyond > 0.0 && beyond.is_finite()).then_some(Self { coordinate, edges, beyond })
    }

    pub(super) fn step(&self, chains: &mut State<'_>) -> Result<StepInfo, TargetError> {
        let (edges, last) = (&self.edges, self.edges.len());
        // The density in a bin goes as one over this.
        let width = |bin: usize, value: f64| match bin {
            0 => self.beyond * ((edges[0] - value) / self.beyond).exp(),
            _ if bin == last => self.beyond * ((value - edges[last - 1]) / self.beyond).exp(),
            _ => edges[bin] - edges[bin - 1],
        };
        chains.propose(|from, to, generator| {
            let (places, mut ratios) = (generator.uniform() * (last + 1) as f64, Lanes::ZERO);
            for lane in 0..WIDTH {
                let bin = (places[lane] as usize).min(last);
                let (share, old) = (places[lane] - bin as f64, from[self.coordinate][lane]);
                let new = match bin {
                    0 => edges[0] + self.beyond * share.ln(),
                    _ if bin == last => edges[last - 1] - self.beyond * share.ln(),
                    _ => edges[bin - 1] + share * (edges[bin] - edges[bin - 1]),
                };
                to[self.coordinate][lane] = new;
                ratios[lane] = width(bin, new) / width(edges.partition_point(|&it| it <= old), old);
            }
            ratios.ln()
        })
    }
}
