//! Every vector level of this CPU, against the standard library and `rand_xoshiro`.

use std::f64::consts::FRAC_PI_2;

use mh_lanes::rand_core::{Rng, SeedableRng};
use mh_lanes::{Generator, Lanes, Level, WIDTH, Xoshiro256PlusPlus, vectorised};

fn stream(lane: usize) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(lane as u64)
}

/// Special values, every magnitude, the ranges where the functions bend, and multiples of π/2.
fn arguments() -> Vec<f64> {
    let edges = [0.0, 1.0, 5e-324, 1e-310, 709.78, 709.79, 745.13, 745.14, f64::MAX, f64::INFINITY];
    let mut values = vec![f64::NAN, f64::MIN_POSITIVE, 1.0_f64.next_up(), 1.0_f64.next_down()];
    values.extend(edges.iter().flat_map(|&edge| [edge, -edge]));
    values.extend((0..30_000).map(|quarters| f64::from(quarters) * FRAC_PI_2));
    let mut generator = Generator::new(stream);
    for _ in 0..1000 {
        values.extend(generator.words().map(f64::from_bits));
        for reach in [1e-8, 0.5, 2.0, 40.0, 750.0, 40_000.0] {
            values.extend((generator.uniform() * 2.0 - 1.0).map(|unit| unit * reach).0);
        }
    }
    values
}

fn assert_within_two_ulp(ours: impl Fn(&Lanes) -> Lanes, standard: impl Fn(f64) -> f64) {
    let arguments = arguments();
    for level in Level::available() {
        for chunk in arguments.as_chunks().0 {
            let results = level.force(|| ours(&Lanes(*chunk)));
            for (&x, &result) in chunk.iter().zip(results.iter()) {
                let expected = standard(x);
                let allowed = if expected.is_finite() { 2 } else { 0 };
                let agree = result.to_bits().abs_diff(expected.to_bits()) <= allowed
                    || (result.is_nan() && expected.is_nan());
                assert!(agree, "{level:?} at {x:e}: {result:e}, not {expected:e}");
            }
        }
    }
}

#[test]
fn exponentials_are_within_two_ulp() {
    assert_within_two_ulp(Lanes::exp, f64::exp);
    assert_within_two_ulp(Lanes::exp_m1, f64::exp_m1);
}

#[test]
fn logarithms_are_within_two_ulp() {
    assert_within_two_ulp(Lanes::ln, f64::ln);
    assert_within_two_ulp(Lanes::ln_1p, f64::ln_1p);
}

#[test]
fn sines_and_cosines_are_within_two_ulp() {
    assert_within_two_ulp(|angles| angles.sin_cos().0, f64::sin);
    assert_within_two_ulp(|angles| angles.sin_cos().1, f64::cos);
}

#[test]
fn the_faster_forms_are_as_accurate_on_their_ranges() {
    let exponent = |x: f64| x.clamp(-708.0, 708.0);
    assert_within_two_ulp(
        |lanes| vectorised!(|math| lanes.map(|x| math.exp_moderate(exponent(x)))),
        |x| exponent(x).exp(),
    );
    let normal = |x: f64| if x.is_normal() { x.abs() } else { 1.0 };
    assert_within_two_ulp(
        |lanes| vectorised!(|math| lanes.map(|x| math.ln_moderate(normal(x)))),
        |x| normal(x).ln(),
    );
}

#[test]
fn adding_in_log_space_neither_overflows_nor_loses_infinities() {
    let inf = f64::INFINITY;
    let add = |a, b| Lanes::splat(a).log_add_exp(&Lanes::splat(b))[0];
    assert_eq!(add(1000.0, 1000.0), 1000.0 + 2f64.ln());
    assert!((add(0.0, -100.0) / (-100f64).exp() - 1.0).abs() < 1e-15);
    assert_eq!([add(-inf, -inf), add(-inf, 3.0), add(inf, inf)], [-inf, 3.0, inf]);
    assert!(add(f64::NAN, 0.0).is_nan() && add(0.0, f64::NAN).is_nan());
}

#[test]
fn the_logistic_function_and_its_integral_keep_their_digits_in_both_tails() {
    for x in (-7000..7000).map(|step| f64::from(step) / 9.9) {
        let found = vectorised!(|math| [math.logistic(x), math.log_add_exp(x, 0.0)]);
        let expected = [1.0 / (1.0 + (-x).exp()), x.exp().ln_1p()];
        for (found, expected) in found.into_iter().zip(expected) {
            assert!((found / expected - 1.0).abs() < 1e-15, "at {x}: {found}, not {expected}");
        }
    }
    let limits = vectorised!(|math| [-1e300, f64::INFINITY, f64::NAN].map(|x| math.logistic(x)));
    assert!(limits[..2] == [0.0, 1.0] && limits[2].is_nan());
}

#[test]
fn each_lane_yields_the_words_of_its_stream() {
    for level in Level::available() {
        let mut generator = Generator::new(stream);
        let mut streams: Vec<_> = (0..WIDTH).map(stream).collect();
        for _ in 0..1000 {
            let words = level.force(|| vectorised!(|_| generator.words()));
            assert_eq!(words, std::array::from_fn(|lane| streams[lane].next_u64()));
        }
    }
}

/// How many standard errors the mean of `values` lies from `expected`.
fn z_score(values: impl Iterator<Item = f64>, expected: f64) -> f64 {
    let errors: Vec<f64> = values.map(|value| value - expected).collect();
    errors.iter().sum::<f64>().abs() / errors.iter().map(|error| error * error).sum::<f64>().sqrt()
}

fn looks_standard_normal(draws: &[Lanes]) -> bool {
    let values = || Lanes::flatten(draws).iter().copied();
    let products = draws.windows(2).flat_map(|pair| (pair[0] * pair[1]).0);
    let moments = [(1, 0.0), (2, 1.0), (3, 0.0), (4, 3.0)];
    moments.iter().all(|&(power, moment)| z_score(values().map(|x| x.powi(power)), moment) < 4.0)
        && z_score(values().map(|x| f64::from(x > 3.0)), 0.001_349_898) < 4.0
        && z_score(products, 0.0) < 4.0
}

#[test]
fn normal_draws_have_normal_moments_and_tails() {
    for level in Level::available() {
        let mut draws = vec![Lanes::ZERO; 20_001];
        level.force(|| Generator::new(stream).fill_normal(&mut draws));
        assert!(looks_standard_normal(&draws));
        let stretched: Vec<Lanes> = draws.iter().map(|&draw| draw * 1.01).collect();
        assert!(!looks_standard_normal(&stretched));
    }
}

#[test]
fn rough_normal_draws_are_normal_and_independent() {
    for level in Level::available() {
        let mut generator = Generator::new(stream);
        let draws = level.force(|| Vec::from_iter((0..20_001).map(|_| *generator.rough_normal())));
        assert!(looks_standard_normal(&draws));
        let products = || draws.chunks_exact(2).flat_map(|pair| (pair[0] * pair[1]).0);
        assert!(z_score(products(), 0.0) < 4.0 && z_score(products().map(|x| x * x), 1.0) < 4.0);
    }
}

#[test]
fn coins_fall_as_exact_logarithms_would_have_them() {
    for level in Level::available() {
        let mut generator = Generator::new(stream);
        // Some of these gaps are far too narrow for single precision.
        for gap in [1.0, 1e-4, 3e-5, 1e-6, 1e-12].into_iter().cycle().take(2000) {
            let logs = level.force(|| generator.clone().log_uniform());
            let wins = Lanes::from_fn(|lane| (lane % 2) as f64);
            let chances = logs + (wins * 2.0 - 1.0) * gap;
            assert_eq!(level.force(|| generator.coins(&chances)), wins);
        }
    }
}

#[test]
fn uniform_draws_fill_the_open_interval() {
    let mut draws = vec![Lanes::ZERO; 10_000];
    Generator::new(stream).fill_uniform(&mut draws);
    let values = || draws.iter().flat_map(|lanes| lanes.0);
    assert!(values().all(|x| 0.0 < x && x < 1.0));
    assert!(z_score(values(), 0.5) < 4.0 && z_score(values().map(|x| x * x), 1.0 / 3.0) < 4.0);
    assert_eq!(Generator::new(stream).log_uniform(), draws[0].ln());
}

#[test]
fn normal_numbers_one_at_a_time_are_those_of_a_slice() {
    let mut singly = Generator::new(|lane| Xoshiro256PlusPlus::seed_from_u64(lane as u64));
    let mut slice = [Lanes::ZERO; 5];
    singly.clone().fill_normal(&mut slice);
    assert_eq!([(); 5].map(|()| singly.normal()), slice);
}
