use std::sync::Arc;

use mh_core::{Batch, Evaluate, Outputs};
use mh_lanes::Lanes;
use nalgebra::{DMatrix, DVector};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::bounds::Bounds;
use super::non_centred::{Funnel, Width};
use super::partial::{Contrast, Group, Partial};
use super::scaling::{Scale, Scaling};
use super::transformed::Transformed;
use crate::closure::Closure;
use crate::rows::{point_in, splat};

const INF: f64 = f64::INFINITY;
const SIZE: usize = 4;
const WIDTH: Width = Width { scale: 0, power: 0.5, base: 0.2 };

fn any_bounds() -> impl Strategy<Value = Bounds> {
    let end = |sign: f64| prop_oneof![Just(sign * INF), (0.5..3.0).prop_map(move |end| sign * end)];
    (prop::collection::vec((end(-1.0), end(1.0)), SIZE), 0..=SIZE, 0..=SIZE)
        .prop_map(|(ranges, from, to)| Bounds::new(ranges).unwrap().ordered(from..to).unwrap())
}

/// Coordinates 1 and 3 are squeezed towards a line by coordinate 0.
fn funnel() -> Funnel {
    let spine = DMatrix::from_vec(2, 1, vec![0.6, 0.8]);
    let (centre, scores) =
        (DVector::from_vec(vec![0.3, -0.1]), DMatrix::from_vec(2, 1, vec![0.8, -0.6]));
    Funnel {
        size: SIZE,
        width: WIDTH,
        effects: vec![1, 3],
        centre,
        dual: spine.clone(),
        spine,
        scores,
    }
}

/// Coordinate 0 governs coordinates 1 and 3, of which the data speak, and coordinate 2 follows them.
fn partly_centred() -> Partial {
    let contrast = |origin, information, mean| Contrast { origin, information, mean };
    let contrasts = vec![contrast(0.1, 3.0, 0.7), contrast(-0.4, 0.2, -0.3)];
    let measures = DMatrix::from_vec(SIZE, 2, vec![0.0, 0.6, 0.0, 0.8, 0.0, 0.8, 0.0, -0.6]);
    let directions = DMatrix::from_vec(SIZE, 2, vec![0.0, 0.6, -1.5, 0.8, 0.0, 0.8, 0.4, -0.6]);
    Partial::new(vec![Group { width: WIDTH, contrasts }], measures, directions)
}

/// Coordinates 0 and 2 set the widths of the other two.
fn scaling() -> Scaling {
    let scale = |coordinate, total, greatest| Scale { coordinate, total, greatest };
    Scaling {
        centre: vec![0.2, -0.4, -0.3, 0.5],
        scales: vec![scale(0, 0.5, 0.9), scale(2, 0.7, 0.6)],
        effects: vec![1, 3],
        powers: vec![0.9, 0.1, -0.4, 0.6],
    }
}

/// The derivative of `function` along one coordinate, by central differences.
fn partial(function: &dyn Fn(&[f64]) -> f64, point: &[f64], index: usize) -> f64 {
    let [above, below] = [1e-6, -1e-6].map(|nudge| {
        let mut point = point.to_vec();
        point[index] += nudge;
        function(&point)
    });
    (above - below) / 2e-6
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_transform_inverts_and_has_the_stated_jacobian(
        bounds in any_bounds(),
        point in prop::collection::vec(-1.5..0.3, SIZE),
    ) {
        for transform in [bounds.transform(), Arc::new(funnel()), Arc::new(partly_centred()), Arc::new(scaling())] {
            let back = transform.unconstrain(&transform.point(&point));
            prop_assert!(back.iter().zip(&point).all(|(back, own)| (back - own).abs() < 1e-9));
            let jacobian = DMatrix::from_fn(SIZE, SIZE, |row, column| {
                partial(&|point| transform.point(point)[row], &point, column)
            });
            let [mut values, mut scratch] = [SIZE, transform.scratch_size()].map(|size| vec![Lanes::ZERO; size]);
            let stated = transform.constrain(&splat(&point), &mut values, &mut scratch)[0];
            prop_assert!((jacobian.determinant().abs().ln() - stated).abs() < 1e-6);
        }
    }

    #[test]
    fn the_gradient_through_transforms_matches_finite_differences(
        bounds in any_bounds(),
        point in prop::collection::vec(-1.0..1.0, SIZE),
    ) {
        let log_density = |x: &[f64]| x.iter().map(|x| x.sin()).sum::<f64>();
        let density = Closure::new(SIZE, log_density).with_gradient(|x, gradient| {
            gradient.iter_mut().zip(x).for_each(|(partial, x)| *partial = x.cos());
            log_density(x)
        });
        let plain = Transformed::unconstrained(Arc::new(density), &bounds);
        let scaled = plain.through(Arc::new(scaling()));
        let partly = plain.through(Arc::new(partly_centred()));
        for target in [scaled, partly, plain.through(Arc::new(funnel())), plain] {
            let point = &point[..];
            let evaluate = |point: &[f64], outputs: usize| {
                let mut rows = vec![Lanes::ZERO; outputs];
                target.evaluator().evaluate(Batch::new(&splat(point), 1), Outputs::new(&mut rows)).unwrap();
                point_in(&rows, 0)
            };
            for (index, stated) in evaluate(point, 1 + point.len())[1..].iter().enumerate() {
                prop_assert!((partial(&|point| evaluate(point, 1)[0], point, index) - stated).abs() < 1e-5);
            }
        }
    }
}
