//! Quasi-random points of the unit cube, randomised independently in each lane.

use mh_core::Generator;
use mh_core::rand::Rng;
use mh_lanes::{Lanes, vectorised};

use super::generator::{SEARCHED, SEARCHED_BITS};

/// The most points that a lane can be given.
pub(super) const MAX_POINTS: u64 = 1 << 32;

/// A rank-1 lattice sequence: for every `m`, its first `2^m` points are a lattice rule.
///
/// Each lane shifts the lattice at random, so the lanes' means are independent and unbiased.
/// The points are then folded by the tent map, which makes a smooth integrand periodic and lets
/// the error fall as the square of the number of points (Hickernell's result).
pub(super) struct Lattice {
    axes: Vec<Axis>,
}

struct Axis {
    multiplier: u32,
    shift: Lanes,
    /// Each lane moves `u` to `u + bend * u * (1 - u)`. Without this, a step in the integrand cuts
    /// the same share of a cell in every lane. When that share is small all lanes miss it, and
    /// agree on a wrong answer.
    bend: Lanes,
}

impl Lattice {
    pub(super) fn new(dimension: usize, mut generator: Generator) -> Self {
        let largest_bend = 0.1 / (dimension as f64).sqrt();
        let axes = (0..dimension).map(|coordinate| {
            // An odd multiple of 2^-52, so that no point lands on a face of the cube.
            let mut uniform = || ((generator.next_u64() >> 12) | 1) as f64 * f64::EPSILON;
            let shift = Lanes::from_fn(|_| uniform());
            let bend = Lanes::from_fn(|_| largest_bend * (2.0 * uniform() - 1.0));
            // Past the search, random bits give a lattice of average quality.
            let random = generator.next_u32() | 1;
            let searched = SEARCHED.get(coordinate);
            let multiplier = searched.map_or(random, |low| low | (random << SEARCHED_BITS));
            Axis { multiplier, shift, bend }
        });
        Self { axes: axes.collect() }
    }

    /// Writes point number `index` of every lane, and returns its weight, which is near one.
    pub(super) fn point(&self, index: u64, cube: &mut [Lanes]) -> Lanes {
        let reversed = (index as u32).reverse_bits();
        vectorised!(|_| {
            let mut weight = Lanes::splat(1.0);
            for (axis, coordinate) in self.axes.iter().zip(cube.iter_mut()) {
                let base = f64::from(reversed.wrapping_mul(axis.multiplier)) / MAX_POINTS as f64;
                let folded = axis.shift.map(
                    #[inline(always)]
                    |shift| (1.0 - 2.0 * (base + shift - 1.0).abs()).abs(),
                );
                let slope = axis.bend * (1.0 - folded);
                *coordinate = folded + slope * folded;
                weight *= 1.0 + slope - axis.bend * folded;
            }
            weight
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use mh_lanes::WIDTH;

    fn means(dimension: usize, points: u64, function: impl Fn(&[Lanes]) -> Lanes) -> Lanes {
        let lattice = Lattice::new(dimension, mh_core::stream(1, 0));
        let mut cube = vec![Lanes::ZERO; dimension];
        let mut total = Lanes::ZERO;
        for index in 0..points {
            let weight = lattice.point(index, &mut cube);
            assert!(cube.iter().all(|lanes| !lanes.any(|u| u <= 0.0 || u >= 1.0)));
            total += weight * function(&cube);
        }
        total / points as f64
    }

    #[test]
    fn the_error_on_a_smooth_function_falls_as_the_square() {
        let exact = (std::f64::consts::E - 1.0).powi(2);
        for points in [1 << 8, 1 << 11, 1 << 14] {
            let errors = means(2, points, |cube| (cube[0] + cube[1]).exp()) - exact;
            assert!(!errors.any(|error| error.abs() > 100.0 / (points * points) as f64));
        }
    }

    #[test]
    fn coordinates_past_the_search_are_spread_evenly() {
        let errors = means(3000, 256, |cube| cube[2998] * cube[2999]) - 0.25;
        assert!((errors.iter().sum::<f64>() / WIDTH as f64).abs() < 0.005);
    }

    #[test]
    fn lanes_differ_on_a_step_that_barely_enters_a_cell() {
        let step = 0.5 + 1e-9;
        let shares = means(1, 1024, |cube| cube[0].map(|u| f64::from(u < step)));
        assert!(shares.any(|share| share > step + 1e-4) && shares.any(|share| share < step - 1e-4));
    }
}
