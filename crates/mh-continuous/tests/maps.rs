//! The map onto the bounds, and the fitted mixture.

use mh_continuous::{Bounds, Closure, Density, Driver, Fit, Lanes, Plan, Unconstrained, WIDTH};
use mh_core::stream;
use mh_lanes::Generator;
use nalgebra::DMatrix;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const INF: f64 = f64::INFINITY;
const SIZE: usize = 4;

fn any_bounds() -> impl Strategy<Value = Bounds> {
    let end = |sign: f64| prop_oneof![Just(sign * INF), (0.5..3.0).prop_map(move |end| sign * end)];
    (prop::collection::vec((end(-1.0), end(1.0)), SIZE), 0..=SIZE, 0..=SIZE)
        .prop_map(|(ranges, from, to)| Bounds::new(ranges).unwrap().ordered(from..to).unwrap())
}

/// The derivative of `function` along one coordinate, by central differences.
fn slope(function: impl Fn(&[f64]) -> f64, point: &[f64], index: usize) -> f64 {
    let [above, below] = [1e-6, -1e-6].map(|nudge| {
        let mut point = point.to_vec();
        point[index] += nudge;
        function(&point)
    });
    (above - below) / 2e-6
}

fn lanes(point: &[f64]) -> Vec<Lanes> {
    point.iter().map(|&value| Lanes::splat(value)).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_map_inverts_and_has_the_stated_jacobian(
        bounds in any_bounds(),
        free in prop::collection::vec(-1.5..0.3, SIZE),
    ) {
        let back = bounds.unconstrain(&bounds.point(&free));
        prop_assert!(back.iter().zip(&free).all(|(back, free)| (back - free).abs() < 1e-9));
        let jacobian = DMatrix::from_fn(SIZE, SIZE, |row, column| {
            slope(|free| bounds.point(free)[row], &free, column)
        });
        let stated = bounds.constrain(&lanes(&free), &mut [Lanes::ZERO; SIZE])[0];
        prop_assert!((jacobian.determinant().abs().ln() - stated).abs() < 1e-6);
    }

    #[test]
    fn slopes_on_the_whole_line_match_finite_differences(
        bounds in any_bounds(),
        free in prop::collection::vec(-2.0..2.0, SIZE),
    ) {
        let log_density = |x: &[f64]| x.iter().map(|x| x.sin()).sum::<f64>();
        let density = Closure::new(SIZE, log_density).with_gradient(|x, slopes| {
            slopes.iter_mut().zip(x).for_each(|(slope, x)| *slope = x.cos());
            log_density(x)
        });
        let target = Unconstrained::new(&density, &bounds);
        let mut stated = [Lanes::ZERO; 1 + SIZE];
        target.gradient().unwrap()(&lanes(&free), 1, &mut stated);
        let value = |free: &[f64]| {
            let mut value = [Lanes::ZERO];
            target.log_density()(&lanes(free), 1, &mut value);
            value[0][0]
        };
        for index in 0..SIZE {
            prop_assert!((slope(value, &free, index) - stated[index + 1][0]).abs() < 1e-5);
        }
    }
}

#[test]
fn a_mixture_draws_from_the_density_that_it_states() {
    // Two normal bumps, whose integral is known, in even and odd dimensions.
    for dimension in [1, 2, 5] {
        let bump =
            |x: &[f64], centre: f64| (-x.iter().map(|x| (x - centre).powi(2)).sum::<f64>()).exp();
        let density = Closure::new(dimension, |x| (bump(x, -3.0) + 2.0 * bump(x, 4.0)).ln());
        let driver = Driver::start(&Plan::default());
        let fit = Fit::new(&density, &Bounds::none(dimension), &[], &driver, 1).unwrap();
        assert_eq!(fit.mixture().components().len(), 2);

        let mixture = fit.mixture().clone().with_tail_share(0.4);
        let mut generator = Generator::new(|lane| stream(1, lane as u64));
        let (mut noise, mut points) = (vec![Lanes::ZERO; dimension], vec![Lanes::ZERO; dimension]);
        let (mut weights, mut value) = (Vec::new(), [Lanes::ZERO]);
        for _ in 0..2000 {
            generator.fill_normal(&mut noise);
            mixture.draw(&noise, &[generator.uniform(), generator.uniform()], &mut points);
            density.log_density()(&points, WIDTH, &mut value);
            weights.extend((value[0] - mixture.log_density(&points, &mut noise)).exp().0);
        }
        let count = weights.len() as f64;
        let mean = weights.iter().sum::<f64>() / count;
        let se = weights.iter().map(|weight| (weight - mean).powi(2)).sum::<f64>().sqrt() / count;
        let truth = 3.0 * std::f64::consts::PI.powf(dimension as f64 / 2.0);
        assert!((mean - truth).abs() < 4.0 * se && se < 0.005 * truth, "{mean} ± {se} for {truth}");
    }
}
