//! A learnt map of the unit cube to itself, which crowds points where the integrand is large.
//!
//! The idea is that of Lepage's VEGAS, one map for each axis. Ours is a smooth spline, because the
//! jumps of a piecewise linear map would cost a lattice rule its fast convergence.

use mh_lanes::{Lanes, WIDTH, vectorised};

const MOST_SMOOTHINGS: usize = 16;

/// One increasing spline for each axis.
#[derive(Clone)]
pub(super) struct Warp {
    axes: Vec<Spline>,
}

/// The weight that fell in each of equal bins along each axis.
pub(super) struct Histogram {
    axes: Vec<Vec<f64>>,
    total: f64,
    total_square: f64,
}

impl Warp {
    /// The warp that moves nothing.
    pub(super) fn identity(dimension: usize) -> Self {
        Self { axes: vec![Spline::through(&[0.0, 1.0]); dimension] }
    }

    /// Moves the points, and returns the log of the Jacobian.
    pub(super) fn apply(&self, cube: &mut [Lanes]) -> Lanes {
        vectorised!(|math| {
            let mut log_jacobian = Lanes::ZERO;
            // A product of so few slopes can't leave a double's range.
            for (splines, coordinates) in self.axes.chunks(8).zip(cube.chunks_mut(8)) {
                let mut jacobian = Lanes::splat(1.0);
                for (spline, coordinate) in splines.iter().zip(coordinates) {
                    jacobian *= spline.apply(coordinate);
                }
                log_jacobian += jacobian.map(
                    #[inline(always)]
                    |slope| math.ln(slope),
                );
            }
            log_jacobian
        })
    }

    /// The warp that gives each of the histogram's bins a share of the points in proportion to its
    /// weight in `histogram`, raised to `power`.
    pub(super) fn refined(&self, histogram: &Histogram, power: f64) -> Self {
        // The relative variance that a piece's weight would show by chance alone.
        let noise =
            histogram.axes[0].len() as f64 * histogram.total_square / histogram.total.powi(2);
        let axes = self.axes.iter().zip(&histogram.axes);
        let refined = axes.map(|(spline, weights)| spline.refined(&shares(weights, noise, power)));
        Self { axes: refined.collect() }
    }
}

impl Histogram {
    /// As many bins as `points` points can fill without their noise adding up over the axes.
    pub(super) fn new(dimension: usize, points: f64) -> Self {
        let bins = ((points / (2.0 * dimension as f64)) as usize).clamp(64, 512);
        Self { axes: vec![vec![0.0; bins]; dimension], total: 0.0, total_square: 0.0 }
    }

    /// Adds points of the cube, as they were before the warp.
    pub(super) fn add(&mut self, cube: &[Lanes], weights: &Lanes) {
        for (bins, coordinate) in self.axes.iter_mut().zip(cube) {
            for (u, weight) in coordinate.iter().zip(weights.iter()) {
                let bin = piece_of(*u, bins.len());
                bins[bin] += weight;
            }
        }
        self.total += weights.iter().sum::<f64>();
        self.total_square += weights.iter().map(|weight| weight * weight).sum::<f64>();
    }
}

/// Turns one axis's weights into shares, relative to an even share, with the noise damped.
fn shares(weights: &[f64], mut noise: f64, power: f64) -> Vec<f64> {
    let bins = weights.len() as f64;
    // A bin that looks empty may only have been unlucky.
    let least = (noise / 2.0).clamp(1e-3, 0.1);
    let mean = weights.iter().sum::<f64>() / bins;
    let mut shares: Vec<f64> = weights.iter().map(|weight| weight / mean).collect();
    for _ in 0..MOST_SMOOTHINGS {
        let smooth = smoothed(&shares);
        let removed: f64 = shares.iter().zip(&smooth).map(|(old, new)| (old - new).powi(2)).sum();
        // Smoothing pure noise removes 3/8 of its variance. Much more than that is detail.
        if removed > noise * bins {
            break;
        }
        (shares, noise) = (smooth, 0.6 * noise);
    }
    shares.iter().map(|share| share.powf(power).max(least)).collect()
}

fn smoothed(values: &[f64]) -> Vec<f64> {
    let mean_around = |bin: usize| {
        let (before, after) = (bin.saturating_sub(1), (bin + 1).min(values.len() - 1));
        (values[before] + 2.0 * values[bin] + values[after]) / 4.0
    };
    (0..values.len()).map(mean_around).collect()
}

#[inline(always)]
fn piece_of(u: f64, pieces: usize) -> usize {
    ((u * pieces as f64) as u32 as usize).min(pieces - 1)
}

/// A rational quadratic spline (Gregory and Delbourgo), increasing and with a continuous slope.
/// Each piece gets the same share of the points.
#[derive(Clone)]
struct Spline {
    pieces: Vec<Piece>,
}

#[derive(Clone, Copy)]
struct Piece {
    start: f64,
    width: f64,
    /// The slopes at the two ends, relative to the piece's mean slope.
    slopes: [f64; 2],
}

impl Spline {
    fn through(knots: &[f64]) -> Self {
        let count = knots.len() - 1;
        // Knots that rounding has merged would leave a piece with no slope.
        let width = |piece: usize| (knots[piece + 1] - knots[piece]).max(1e-30);
        // A harmonic mean favours the narrow neighbour, so a wide piece starts out dense.
        let slope = |own: usize, other: usize| 2.0 * width(other) / (width(own) + width(other));
        let pieces = (0..count).map(|piece| {
            let left = (piece > 0).then(|| slope(piece, piece - 1));
            let right = (piece + 1 < count).then(|| slope(piece, piece + 1));
            let mirror = |inner: Option<f64>| inner.map_or(1.0, |slope| (1.0 / slope).min(8.0));
            let slopes = [left.unwrap_or(mirror(right)), right.unwrap_or(mirror(left))];
            Piece { start: knots[piece], width: width(piece), slopes }
        });
        Self { pieces: pieces.collect() }
    }

    /// Moves each lane, and returns the slopes.
    #[inline(always)]
    fn apply(&self, coordinate: &mut Lanes) -> Lanes {
        let count = self.pieces.len();
        // Looking up apart from computing lets the arithmetic use vector instructions.
        let [mut start, mut width, mut left, mut right, mut along] = [Lanes::ZERO; 5];
        for lane in 0..WIDTH {
            let number = piece_of(coordinate[lane], count);
            let piece = self.pieces[number];
            (start[lane], width[lane]) = (piece.start, piece.width);
            [left[lane], right[lane]] = piece.slopes;
            along[lane] = coordinate[lane] * count as f64 - number as f64;
        }
        let rest = 1.0 - along;
        let both = along * rest;
        let inverse = 1.0 / (1.0 + (left + right - 2.0) * both);
        let moved = start + width * (along * along + left * both) * inverse;
        *coordinate = moved.map(
            #[inline(always)]
            |u| if u < 1.0 { u } else { 1.0_f64.next_down() },
        );
        let slope = right * along * along + 2.0 * both + left * rest * rest;
        width * count as f64 * slope * inverse * inverse
    }

    /// The spline whose pieces hold equal parts of `shares`, which are of equal bins before this one.
    fn refined(&self, shares: &[f64]) -> Self {
        let count = shares.len();
        let each = shares.iter().sum::<f64>() / count as f64;
        let (mut bin, mut before) = (0, 0.0);
        let cut = |knot: usize| {
            let wanted = knot as f64 * each;
            while before + shares[bin] < wanted {
                before += shares[bin];
                bin += 1;
            }
            (bin as f64 + (wanted - before) / shares[bin]) / count as f64
        };
        let mut knots: Vec<f64> = (0..count).map(cut).collect();
        for cuts in knots.chunks_mut(WIDTH) {
            let mut lanes = Lanes::ZERO;
            lanes[..cuts.len()].copy_from_slice(cuts);
            self.apply(&mut lanes);
            cuts.copy_from_slice(&lanes[..cuts.len()]);
        }
        knots.push(1.0);
        Self::through(&knots)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn the_reported_slope_is_the_derivative(
            shares in prop::array::uniform32(0.05..30.0),
            u in 0.001..0.999_f64,
        ) {
            let spline = Warp::identity(1).axes[0].refined(&shares).refined(&shares);
            let step = 1e-8;
            let mut moved = Lanes::from_fn(|lane| u + step * lane as f64);
            let slopes = spline.apply(&mut moved);
            let measured = (moved[2] - moved[0]) / (2.0 * step);
            prop_assert!(moved[0] > 0.0 && moved[2] < 1.0);
            prop_assert!((measured / slopes[1] - 1.0).abs() < 1e-2);
        }
    }
}
