//! Distributions on the line whose quantiles and densities both have closed forms.

use mh_lanes::{Lanes, Math, WIDTH, vectorised};

/// The slope of the normal distribution's log-odds at zero.
const SLOPE: f64 = 1.6;

/// No draw goes past this, so that its square is finite.
const FARTHEST: f64 = 1e150;

/// A spike spans this many factors of e.
pub(super) const SPIKE_DEPTH: f64 = 32.0;

/// A symmetric distribution. Most have the centre of a standard normal, and are defined by
/// their log-odds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    /// Log-odds `y √(SLOPE² + y²/4)`: within 2% of the normal's, and far cheaper to invert.
    Bell,
    /// Log-odds `asinh(SLOPE y)`, with the tails of Cauchy's distribution.
    Heavy,
    /// The hyperbolic sine of `Heavy`, whose tails outlast every power.
    Vast,
    /// Even in the logarithm of its size, from 1 to `exp(SPIKE_DEPTH)`: a match for any pole.
    Spike,
}

impl Shape {
    /// The values below which these shares of the distribution lie.
    pub(super) fn quantile(self, shares: &Lanes) -> Lanes {
        vectorised!(|math| match self {
            Self::Bell => shares.map(
                #[inline(always)]
                |share| {
                    let odds = math.ln_moderate(share / (1.0 - share));
                    let root = (SLOPE.powi(4) + odds * odds).sqrt();
                    odds * (2.0 / (SLOPE * SLOPE + root)).sqrt()
                },
            ),
            Self::Heavy => shares.map(heavy_quantile),
            Self::Spike => shares.map(
                #[inline(always)]
                |share| sinh(math, SPIKE_DEPTH * (2.0 * share - 1.0)),
            ),
            Self::Vast => shares.map(
                #[inline(always)]
                |share| sinh(math, heavy_quantile(share)),
            ),
        })
    }

    /// The log of the joint density of independent coordinates, at `points * shrink`.
    pub(super) fn log_density(self, points: &[Lanes], shrink: &Lanes) -> Lanes {
        vectorised!(|math| match self {
            Self::Bell => bell_log_density(math, points, shrink),
            Self::Heavy => sum_over(
                points,
                shrink,
                #[inline(always)]
                |size| math.ln_moderate(heavy_density(size)),
            ),
            Self::Vast => sum_over(
                points,
                shrink,
                #[inline(always)]
                |size| {
                    let (angle, cosh) = asinh(math, size);
                    math.ln_moderate(heavy_density(angle) / cosh)
                },
            ),
            Self::Spike => sum_over(
                points,
                shrink,
                #[inline(always)]
                |size| {
                    let (angle, cosh) = asinh(math, size);
                    let inside = -math.ln_moderate(2.0 * SPIKE_DEPTH * cosh);
                    if angle <= SPIKE_DEPTH { inside } else { f64::NEG_INFINITY }
                },
            ),
        })
    }
}

#[inline(always)]
fn sum_over(points: &[Lanes], shrink: &Lanes, term: impl Fn(f64) -> f64 + Copy) -> Lanes {
    let mut total = Lanes::ZERO;
    for coordinate in points {
        for lane in 0..WIDTH {
            total[lane] += term((coordinate[lane] * shrink[lane]).abs().min(FARTHEST));
        }
    }
    total
}

/// Most of a fitted rule's time goes here, so coordinates share each division and logarithm.
#[inline(always)]
fn bell_log_density(math: Math, points: &[Lanes], shrink: &Lanes) -> Lanes {
    let mut total = Lanes::ZERO;
    for group in points.chunks(12) {
        let (mut above, mut below) = (Lanes::splat(1.0), Lanes::splat(1.0));
        for coordinate in group {
            for lane in 0..WIDTH {
                // The cap keeps the products finite, where the density is nil anyway.
                let size = (coordinate[lane] * shrink[lane]).abs().min(1e10);
                let square = SLOPE * SLOPE + size * size / 4.0;
                let root = square.sqrt();
                let spread = 1.0 + math.exp_moderate(-(size * root).min(700.0));
                above[lane] *= 2.0 * square - SLOPE * SLOPE;
                below[lane] *= root * spread * spread;
                total[lane] -= size * root;
            }
        }
        total += (above / below).map(
            #[inline(always)]
            |ratio| math.ln_moderate(ratio),
        );
    }
    total
}

#[inline(always)]
fn heavy_quantile(share: f64) -> f64 {
    (share - 0.5) / (share * (1.0 - share) * SLOPE)
}

#[inline(always)]
fn heavy_density(size: f64) -> f64 {
    let cosh = (1.0 + (SLOPE * size).powi(2)).sqrt();
    SLOPE / (2.0 * cosh * (1.0 + cosh))
}

#[inline(always)]
fn sinh(math: Math, angle: f64) -> f64 {
    let grown = math.exp_moderate(angle.clamp(-340.0, 340.0));
    0.5 * (grown - 1.0 / grown)
}

/// The angle whose hyperbolic sine is `size ≥ 0`, and its hyperbolic cosine.
#[inline(always)]
fn asinh(math: Math, size: f64) -> (f64, f64) {
    let cosh = (1.0 + size * size).sqrt();
    (math.ln_moderate(size + cosh), cosh)
}

/// A stretch along rays from the origin, which gives a bell the tails of a multivariate t.
///
/// It takes the mean square `s` of the coordinates to `(exp(a s) - 1) / (exp(a) - 1)`. With `a` the
/// root of the dimension, the radius spreads over a like range in any dimension.
pub(super) struct Flare {
    rate: f64,
    dimension: f64,
}

impl Flare {
    pub(super) fn new(dimension: usize) -> Self {
        Self { rate: (dimension as f64).sqrt(), dimension: dimension as f64 }
    }

    /// The factor that takes a bell's draws outwards.
    pub(super) fn outwards(&self, draws: &[Lanes]) -> Lanes {
        let square = self.mean_square(draws);
        let flared =
            (square * self.rate).map(|power| power.min(600.0)).exp_m1() / self.rate.exp_m1();
        (flared / square).map(f64::sqrt)
    }

    /// The factor that takes flared draws of this `scale` back, and the log of that map's Jacobian.
    pub(super) fn inwards(&self, draws: &[Lanes], scale: f64) -> (Lanes, Lanes) {
        let (flared, growth) = (self.mean_square(draws) / (scale * scale), self.rate.exp_m1());
        let shrink = (flared * growth).ln_1p() / (flared * self.rate);
        let slope = (flared + 1.0 / growth) * self.rate;
        (shrink.map(f64::sqrt), shrink.ln() * (self.dimension / 2.0 - 1.0) - slope.ln())
    }

    fn mean_square(&self, draws: &[Lanes]) -> Lanes {
        vectorised!(|_| {
            let mut total = Lanes::ZERO;
            for draw in draws {
                total += *draw * *draw;
            }
            (total / self.dimension).map(|square| square.clamp(1e-200, 1e250))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flare_is_undone_with_the_right_jacobian() {
        let flare = Flare::new(3);
        let flared = |radii: Lanes| radii * flare.outwards(&[radii, Lanes::ZERO, Lanes::ZERO]);
        let (radii, step) = (Lanes::from_fn(|lane| 0.1 + lane as f64 / 8.0), 1e-6);
        let (shrink, log_jacobian) =
            flare.inwards(&[Lanes::ZERO, flared(radii) * 2.0, Lanes::ZERO], 2.0);
        let slope = (flared(radii + step) - flared(radii - step)) / (2.0 * step);
        for ratios in
            [shrink * flared(radii) / radii, log_jacobian.exp() * slope / (shrink * shrink)]
        {
            assert!(!ratios.any(|ratio| (ratio - 1.0).abs() > 1e-6));
        }
    }

    #[test]
    fn each_density_is_the_reciprocal_of_its_quantiles_slope() {
        let shares = Lanes::from_fn(|lane| (lane as f64 + 0.3) / 32.0);
        let step = 1e-7;
        for shape in [Shape::Bell, Shape::Heavy, Shape::Vast, Shape::Spike] {
            let rise = shape.quantile(&(shares + step)) - shape.quantile(&(shares - step));
            let density =
                shape.log_density(&[shape.quantile(&shares) * 4.0], &Lanes::splat(0.25)).exp();
            assert!(!(density * rise / (2.0 * step)).any(|product| (product - 1.0).abs() > 1e-6));
        }
    }
}
