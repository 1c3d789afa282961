//! An importance density on the unconstrained space, made of parts that are integrated apart.

use mh_lanes::{Lanes, vectorised};

use super::pole::{Pole, size};
use super::shape::{Flare, SPIKE_DEPTH, Shape};
use crate::Bounds;
use crate::rows::splat;

/// The share of the part that knows nothing of the fit, and so can meet what the fit missed.
const BLIND_SHARE: f64 = 0.03;

/// The share of all the poles together.
const POLE_SHARE: f64 = 0.3;

/// Where frames overlap, each takes a share in proportion to this power of its density.
const SHARPNESS: f64 = 3.0;

/// A mixture whose parts each integrate a share of the integrand, as in Veach's multiple
/// importance sampling. The shares vary smoothly, and add up to one at every point.
///
/// Between frames they follow a power of the density. Plain proportion would give a broad frame a
/// sliver of a narrow peak that its own points never meet: a bias that no error bar would show.
pub(super) struct Cover {
    frames: Vec<Frame>,
    parts: Vec<Part>,
    /// At each frame's centre, the log density of every frame.
    at_centres: Vec<Vec<f64>>,
}

/// One bump of the integrand.
pub(super) struct Peak {
    /// Its mass, relative to the others.
    pub(super) weight: f64,
    /// The share of its points that go to its heavy-tailed twin.
    pub(super) tail_share: f64,
    pub(super) frame: Frame,
}

/// A centre and axes: `free = mean + factor * standard`.
pub(super) struct Frame {
    pub(super) mean: Vec<f64>,
    /// The rows of a lower triangle, each without its leading zeros and ending on the diagonal.
    pub(super) factor: Vec<Vec<f64>>,
}

struct Part {
    frame: usize,
    share: f64,
    scale: f64,
    shapes: Vec<Shape>,
    flare: Option<Flare>,
    /// The log of `share`, less that of the volume which the frame and scale give a unit cube.
    log_height: f64,
}

impl Cover {
    /// One part, which thins out doubly exponentially towards every end of the range. That tames
    /// singular ends and slow tails alike, as in the rules of Iri, Moriguti and Takasawa.
    pub(super) fn blind(bounds: &Bounds) -> Self {
        Self::around(bounds, Vec::new(), &[])
    }

    /// A bell and a heavy-tailed twin on each weighted peak, a spike on each pole, and some of the
    /// blind part.
    pub(super) fn around(bounds: &Bounds, peaks: Vec<Peak>, poles: &[Pole]) -> Self {
        let dimension = bounds.dimension();
        let ends = bounds.lower().iter().zip(bounds.upper());
        let blind_shapes =
            ends.map(
                |(low, high)| {
                    if low.is_finite() || high.is_finite() { Shape::Heavy } else { Shape::Vast }
                },
            );
        let pole_share = if poles.is_empty() { 0.0 } else { POLE_SHARE };
        let blind_share = match (peaks.is_empty(), poles.is_empty()) {
            (true, _) => 1.0 - pole_share,
            (false, true) => BLIND_SHARE,
            (false, false) => POLE_SHARE,
        };
        let per_weight =
            (1.0 - blind_share - pole_share) / peaks.iter().map(|peak| peak.weight).sum::<f64>();
        let mut cover = Self {
            frames: vec![Frame::standard(dimension)],
            parts: Vec::new(),
            at_centres: Vec::new(),
        };
        cover.add_part(blind_share, 1.0, blind_shapes.collect());

        // A bell wider than the peak makes the weights fade towards the cube's faces, which
        // lattices like. In many dimensions that, or a heavy tail, would waste most points.
        let widening = 1.0 + 1.5 / (dimension as f64).powf(1.5);
        for Peak { weight, tail_share, frame } in peaks {
            let share = weight * per_weight;
            cover.frames.push(frame);
            cover.add_part(share * (1.0 - tail_share), widening, vec![Shape::Bell; dimension]);
            cover.add_part(share * tail_share, widening, vec![Shape::Bell; dimension]).flare =
                Some(Flare::new(dimension));
        }
        for Pole { place, .. } in poles {
            let factor = place.iter().map(|&free| vec![size(free)]).collect();
            cover.frames.push(Frame { mean: place.clone(), factor });
            let shapes = vec![Shape::Spike; dimension];
            cover.add_part(pole_share / poles.len() as f64, 2.0 * (-SPIKE_DEPTH).exp(), shapes);
        }
        let mut standard = vec![Lanes::ZERO; dimension];
        let at_centre = |frame: &Frame| {
            cover.log_densities(&splat(&frame.mean), &mut standard).map(|log| log[0]).collect()
        };
        cover.at_centres = cover.frames.iter().map(at_centre).collect();
        cover
    }

    /// Each part's share of the mixture.
    pub(super) fn shares(&self) -> impl Iterator<Item = f64> {
        self.parts.iter().map(|part| part.share)
    }

    /// Maps `cube` to draws from one part, and returns the log of its share over its density there.
    /// The cube is overwritten.
    pub(super) fn draw(&self, part: usize, cube: &mut [Lanes], free: &mut [Lanes]) -> Lanes {
        let part = &self.parts[part];
        for (coordinate, shape) in cube.iter_mut().zip(&part.shapes) {
            *coordinate = shape.quantile(coordinate);
        }
        let stretch = part.flare.as_ref().map_or(Lanes::splat(1.0), |flare| flare.outwards(cube));
        vectorised!(|_| for coordinate in &mut *cube {
            *coordinate *= stretch * part.scale;
        });
        self.frames[part.frame].place(cube, free);
        part.share.ln() + self.log_weight(part.frame, free, cube)
    }

    /// Roughly the share of a part's points that fall where the narrowest frame within it takes
    /// over. That leaves a hole in the part's integrand. It is one if there is no such frame.
    pub(super) fn hole(&self, part: usize) -> f64 {
        let own = self.parts[part].frame;
        let dimension = self.frames[own].mean.len() as f64;
        // The first frame is the blind one, which is everywhere.
        let edge =
            if own == 0 { f64::NEG_INFINITY } else { self.at_centres[own][own] - dimension - 6.0 };
        let others =
            self.at_centres.iter().enumerate().skip(1).filter(|(_, logs)| logs[own] >= edge);
        others.map(|(other, logs)| (logs[own] - logs[other]).exp()).fold(1.0, f64::min)
    }

    /// The log of a frame's share of the integrand, over the frame's part of the mixture.
    fn log_weight(&self, frame: usize, free: &[Lanes], standard: &mut [Lanes]) -> Lanes {
        let mut own = Lanes::ZERO;
        let sharpened =
            self.log_densities(free, standard).enumerate().map(|(index, log_density)| {
                if index == frame {
                    own = log_density;
                }
                log_density * SHARPNESS
            });
        let total = log_sum(sharpened);
        own * (SHARPNESS - 1.0) - total
    }

    /// The log of each frame's part of the mixture. `standard` is scratch space.
    fn log_densities(&self, free: &[Lanes], standard: &mut [Lanes]) -> impl Iterator<Item = Lanes> {
        self.parts.chunk_by(|one, next| one.frame == next.frame).map(move |parts| {
            self.frames[parts[0].frame].standardise(free, standard);
            log_sum(parts.iter().map(|part| part.log_density(standard)))
        })
    }

    /// Adds a part in the newest frame.
    fn add_part(&mut self, share: f64, scale: f64, shapes: Vec<Shape>) -> &mut Part {
        let frame = self.frames.len() - 1;
        let diagonal = self.frames[frame].factor.iter().filter_map(|row| row.last());
        let log_volume: f64 = diagonal.map(|entry| (entry * scale).abs().ln()).sum();
        self.parts.push_mut(Part {
            frame,
            share,
            scale,
            shapes,
            flare: None,
            log_height: share.ln() - log_volume,
        })
    }
}

impl Part {
    /// The log of its share times its density, at points in its frame's coordinates.
    fn log_density(&self, standard: &[Lanes]) -> Lanes {
        let (shrink, log_jacobian) = match &self.flare {
            Some(flare) => flare.inwards(standard, self.scale),
            None => (Lanes::splat(1.0), Lanes::ZERO),
        };
        let shrink = shrink / self.scale;
        let (mut total, mut rest) = (log_jacobian + self.log_height, standard);
        for alike in self.shapes.chunk_by(Shape::eq) {
            let (coordinates, later) = rest.split_at(alike.len());
            total += alike[0].log_density(coordinates, &shrink);
            rest = later;
        }
        total
    }
}

impl Frame {
    pub(super) fn standard(dimension: usize) -> Self {
        Self { mean: vec![0.0; dimension], factor: vec![vec![1.0]; dimension] }
    }

    fn place(&self, standard: &[Lanes], free: &mut [Lanes]) {
        vectorised!(|_| {
            for (index, row) in self.factor.iter().enumerate() {
                let offset = dot(row, &standard[index + 1 - row.len()..]);
                free[index] = offset + self.mean[index];
            }
        });
    }

    fn standardise(&self, free: &[Lanes], standard: &mut [Lanes]) {
        vectorised!(|_| {
            for (index, row) in self.factor.iter().enumerate() {
                let (before, diagonal) = (&row[..row.len() - 1], row[row.len() - 1]);
                let known = dot(before, &standard[index - before.len()..]);
                standard[index] = (free[index] - self.mean[index] - known) * (1.0 / diagonal);
            }
        });
    }
}

#[inline(always)]
fn dot(row: &[f64], coordinates: &[Lanes]) -> Lanes {
    let mut total = Lanes::ZERO;
    for (entry, coordinate) in row.iter().zip(coordinates) {
        total += *coordinate * *entry;
    }
    total
}

fn log_sum(logs: impl Iterator<Item = Lanes>) -> Lanes {
    logs.reduce(|total, log| total.log_add_exp(&log)).unwrap_or_default()
}
