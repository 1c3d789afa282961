//! Distributions whose quantiles and densities both have closed forms, so that a lattice can be
//! sent through them smoothly and cheaply.

use mh_lanes::{Lanes, Math, WIDTH, vectorised};

use crate::rows::squared_norm;

/// The slope of the normal distribution's log-odds at zero.
const SLOPE: f64 = 1.6;

/// No draw goes past this, so that its square is finite.
const FARTHEST: f64 = 1e150;

/// How many factors of e `LogUniform` spans.
const DEPTH: f64 = 32.0;

/// A symmetric distribution on the line, of a scale near one.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Distribution {
    /// Log-odds `y √(SLOPE² + y²/4)`: within 2% of the normal's, and far cheaper to invert.
    NearNormal,
    /// Log-odds `asinh(SLOPE y)`, with the tails of Cauchy's distribution.
    NearCauchy,
    /// The hyperbolic sine of `NearCauchy`, whose tails outlast every power.
    SinhCauchy,
    /// Even in the logarithm of its size, up to 1: a match for any power of the distance to zero.
    LogUniform,
}

impl Distribution {
    /// The values below which these shares of the distribution lie.
    pub(super) fn quantile(self, shares: &Lanes) -> Lanes {
        vectorised!(|math| match self {
            Self::NearNormal => shares.map(
                #[inline(always)]
                |share| {
                    let odds = math.ln_moderate(share / (1.0 - share));
                    let root = (SLOPE.powi(4) + odds * odds).sqrt();
                    odds * (2.0 / (SLOPE * SLOPE + root)).sqrt()
                },
            ),
            Self::NearCauchy => shares.map(cauchy_quantile),
            Self::SinhCauchy => shares.map(
                #[inline(always)]
                |share| sinh(math, cauchy_quantile(share)),
            ),
            Self::LogUniform => shares.map(
                #[inline(always)]
                |share| sinh(math, DEPTH * (2.0 * share - 1.0)) / DEPTH.sinh(),
            ),
        })
    }

    /// The log of the joint density of independent coordinates.
    pub(super) fn log_density(self, points: &[Lanes]) -> Lanes {
        vectorised!(|math| match self {
            Self::NearNormal => normal_log_density(math, points),
            Self::NearCauchy => sum_of_logs(math, points, cauchy_density),
            Self::SinhCauchy => sum_of_logs(
                math,
                points,
                #[inline(always)]
                |size| {
                    let cosh = (1.0 + size * size).sqrt();
                    cauchy_density(math.ln_moderate(size + cosh)) / cosh
                },
            ),
            Self::LogUniform => sum_of_logs(
                math,
                points,
                #[inline(always)]
                |size| {
                    let inside = 0.5 / (DEPTH * (DEPTH.sinh().powi(-2) + size * size).sqrt());
                    if size <= 1.0 { inside } else { f64::MIN_POSITIVE }
                },
            ),
        })
    }
}

#[inline(always)]
fn sum_of_logs(math: Math, points: &[Lanes], density: impl Fn(f64) -> f64) -> Lanes {
    let mut total = Lanes::ZERO;
    for coordinate in points {
        for lane in 0..WIDTH {
            total[lane] += math.ln_moderate(density(coordinate[lane].abs().min(FARTHEST)));
        }
    }
    total
}

/// Most of a mixture's time goes here, so coordinates share each division and logarithm.
#[inline(always)]
fn normal_log_density(math: Math, points: &[Lanes]) -> Lanes {
    let mut total = Lanes::ZERO;
    for group in points.chunks(12) {
        let (mut above, mut below) = (Lanes::splat(1.0), Lanes::splat(1.0));
        for coordinate in group {
            for lane in 0..WIDTH {
                // The cap keeps the products finite, where the density is nil anyway.
                let size = coordinate[lane].abs().min(1e10);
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
fn cauchy_quantile(share: f64) -> f64 {
    (share - 0.5) / (share * (1.0 - share) * SLOPE)
}

#[inline(always)]
fn cauchy_density(size: f64) -> f64 {
    let cosh = (1.0 + (SLOPE * size).powi(2)).sqrt();
    SLOPE / (2.0 * cosh * (1.0 + cosh))
}

#[inline(always)]
fn sinh(math: Math, angle: f64) -> f64 {
    let grown = math.exp_moderate(angle.clamp(-340.0, 340.0));
    0.5 * (grown - 1.0 / grown)
}

/// Stretches near-normal draws along rays from the origin, which gives them the tails of a
/// multivariate t without a further coordinate for the radius.
///
/// It takes the mean square `s` of the coordinates to `(exp(a s) - 1) / (exp(a) - 1)`. With `a` the
/// root of the dimension, the radius spreads over a like range in any dimension.
pub(super) fn stretch(draws: &mut [Lanes]) {
    let (square, rate) = (mean_square(draws), (draws.len() as f64).sqrt());
    let stretched = (square * rate).map(|power| power.min(600.0)).exp_m1() / rate.exp_m1();
    scale_squares(draws, &(stretched / square));
}

/// Undoes [`stretch`], and returns the log of the Jacobian of doing so.
pub(super) fn unstretch(draws: &mut [Lanes]) -> Lanes {
    let (stretched, dimension) = (mean_square(draws), draws.len() as f64);
    let (rate, growth) = (dimension.sqrt(), dimension.sqrt().exp_m1());
    let shrink = (stretched * growth).ln_1p() / (stretched * rate);
    scale_squares(draws, &shrink);
    shrink.ln() * (dimension / 2.0 - 1.0) - ((stretched + 1.0 / growth) * rate).ln()
}

fn mean_square(draws: &[Lanes]) -> Lanes {
    vectorised!(|math| {
        (squared_norm(math, draws) / draws.len() as f64).map(|square| square.clamp(1e-200, 1e250))
    })
}

fn scale_squares(draws: &mut [Lanes], factor: &Lanes) {
    vectorised!(|_| {
        let root = factor.map(f64::sqrt);
        for draw in draws {
            mh_lanes::row_by_row();
            *draw *= root;
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stretch_is_undone_with_the_right_jacobian() {
        let stretched = |radii: Lanes| {
            let mut draws = [radii, Lanes::ZERO, Lanes::ZERO];
            stretch(&mut draws);
            draws[0]
        };
        let (radii, step) = (Lanes::from_fn(|lane| 0.1 + lane as f64 / 8.0), 1e-6);
        let mut draws = [Lanes::ZERO, stretched(radii), Lanes::ZERO];
        let jacobian = unstretch(&mut draws).exp();
        let along = (stretched(radii + step) - stretched(radii - step)) / (2.0 * step);
        let across = stretched(radii) / radii;
        for ratios in [draws[1] / radii, jacobian * along * across * across] {
            assert!(!ratios.any(|ratio| (ratio - 1.0).abs() > 1e-6));
        }
    }

    #[test]
    fn each_density_is_the_reciprocal_of_its_quantiles_slope() {
        use Distribution::{LogUniform, NearCauchy, NearNormal, SinhCauchy};
        let (shares, step) = (Lanes::from_fn(|lane| (lane as f64 + 0.3) / 32.0), 1e-7);
        for law in [NearNormal, NearCauchy, SinhCauchy, LogUniform] {
            let rise = law.quantile(&(shares + step)) - law.quantile(&(shares - step));
            let density = law.log_density(&[law.quantile(&shares)]).exp();
            assert!(!(density * rise / (2.0 * step)).any(|product| (product - 1.0).abs() > 1e-6));
        }
    }
}
