//! Integrals through the library.

use std::f64::consts::{E, PI, SQRT_2};
use std::sync::atomic::{AtomicU64, Ordering};

use mh_continuous::integrate::{Integral, Integrated, Method, Sampling};
use mh_continuous::{Closure, Error, Plan, Proposal};
use mh_core::Stopped;
use proptest::prelude::*;

const UNIT: (f64, f64) = (0.0, 1.0);
const POSITIVE: (f64, f64) = (0.0, f64::INFINITY);
const LINE: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);

#[track_caller]
fn assert_gives(integral: Integral, truth: f64) {
    let result = integral.run().unwrap();
    assert!(result.trusted(), "{:?}", result.warnings);
    assert!(
        (result.value - truth).abs() <= 4.0 * result.se,
        "{} ± {} for {truth}",
        result.value,
        result.se
    );
}

fn fault(result: &Integrated) -> &str {
    result
        .warnings
        .iter()
        .find(|warning| warning.is_fatal())
        .map_or("none", |warning| warning.code())
}

fn square(point: &[f64]) -> f64 {
    point.iter().map(|x| x * x).sum()
}

fn seeded(seed: u64) -> Plan {
    Plan { seed, ..Plan::default() }
}

#[test]
fn intervals_cover_a_step_wherever_it_falls() {
    let mut misses = [0, 0];
    for seed in 0..200 {
        let step = 0.1 + 0.004 * seed as f64;
        let integral = Integral::new([UNIT; 4], move |x| f64::from(x[0] < step));
        let result = integral.rtol(1e-2).plan(seeded(seed)).run().unwrap();
        misses[0] += u32::from(!(result.low..=result.high).contains(&step));
        // The same count must be able to catch error bars that are half as wide as they should be.
        misses[1] += u32::from((result.value - step).abs() > result.se);
    }
    assert!(misses[0] <= 22 && misses[1] > 22, "{misses:?}");
}

#[test]
fn smooth_integrals_in_few_dimensions_reach_many_digits_with_few_points() {
    for dimension in 1..=3 {
        let integral = Integral::new(vec![UNIT; dimension], |x| x.iter().sum::<f64>().exp());
        let result = integral.rtol(1e-12).run().unwrap();
        assert!(result.trusted() && result.method == Method::Cubature);
        assert!((result.low..=result.high).contains(&(E - 1.0).powi(dimension as i32)));
        assert!(result.evaluations < 100_000);
    }
}

#[test]
fn a_slab_that_passes_between_the_nodes_of_a_grid_is_counted() {
    for seed in 1..=8 {
        let slab = move |x: &[f64]| x[0] + f64::from((x[2] - 0.11 * seed as f64).abs() < 1e-3);
        assert_gives(Integral::new([UNIT; 3], slab).plan(seeded(seed)), 0.502);
    }
}

#[test]
fn a_grid_that_loses_the_tip_of_a_ridge_is_not_believed() {
    let ridge = |x: &[f64]| -(1.0 - x[0]).powi(2) - 1000.0 * (x[1] - x[0] * x[0]).powi(2);
    let result = Integral::from_log([LINE; 2], ridge).rtol(0.05).run().unwrap();
    assert!(!result.trusted() || (result.value - PI / 1000.0_f64.sqrt()).abs() < 4.0 * result.se);
}

#[test]
fn a_spike_on_the_flank_of_a_broad_peak_is_counted() {
    let log_sum = |x: &[f64]| {
        let broad = -square(x);
        let spike = 100.0_f64.ln() - 1e4 * square(&[x[0] - 2.0, x[1] + 0.5]);
        broad.max(spike) + (-(broad - spike).abs()).exp().ln_1p()
    };
    for seed in 1..=10 {
        assert_gives(Integral::from_log([LINE; 2], log_sum).plan(seeded(seed)), 1.01 * PI);
    }
}

#[test]
fn a_peak_at_the_end_of_a_huge_range_is_counted() {
    assert_gives(Integral::new([(0.0, 1e9)], |x| (-x[0]).exp() + 1e-9), 2.0);
}

#[test]
fn a_very_narrow_cusp_is_not_taken_for_a_singularity() {
    let radius = 5.3e-11;
    let orbital = Integral::from_log([LINE; 3], |x| -2.0 * square(x).sqrt() / radius);
    assert_gives(orbital.rtol(1e-2), PI * radius.powi(3));
}

#[test]
fn a_singular_point_in_space_is_integrated() {
    let screened = Integral::new([LINE; 3], |x| (-square(x).sqrt()).exp() / square(x));
    assert_gives(screened.rtol(1e-2), 4.0 * PI);
}

#[test]
fn a_slow_divergence_along_several_axes_at_once_is_untrusted() {
    let corner = Integral::new([UNIT; 2], |x| 1.0 / square(&[x[0], 1.0 - x[1]]));
    let tail = Integral::new([LINE; 4], |x| (1.0 + square(x)).powi(-2));
    for integral in [corner, tail] {
        assert_eq!(fault(&integral.rtol(0.1).run().unwrap()), "diverges");
    }
}

#[test]
fn a_product_of_many_factors_is_fitted_along_its_axes() {
    let log_product = |x: &[f64]| -x.iter().map(|x| x.abs()).sum::<f64>();
    let result = Integral::from_log([LINE; 16], log_product).rtol(1e-3).run().unwrap();
    assert!(result.trusted() && result.method == Method::Product);
    assert!((result.value - 65536.0).abs() < 4.0 * result.se);
}

#[test]
fn profiles_keep_the_mass_beside_a_cliff() {
    let cut = |x: &[f64]| f64::from(x[0] < 0.01 && x[1] < 0.05) * (x[2] + 0.5);
    assert_gives(Integral::new([UNIT; 12], cut).rtol(1e-3), 5e-4);
}

#[test]
fn singular_ends_reach_many_digits() {
    assert_gives(Integral::new([UNIT], |x| x[0].powf(-0.5)).rtol(1e-11), 2.0);
    assert_gives(Integral::new([UNIT], |x| (1.0 - x[0]).ln()).rtol(1e-10), -1.0);
}

#[test]
fn an_end_that_doubles_cannot_resolve_widens_the_error_bar() {
    let result = Integral::new([UNIT], |x| (1.0 - x[0]).powf(-0.5)).rtol(1e-12).run().unwrap();
    assert_eq!(fault(&result), "beyond-precision");
    assert!((result.low..=result.high).contains(&2.0));
}

#[test]
fn a_pole_inside_the_range_is_integrated_if_it_can_be() {
    assert_gives(Integral::new([(-1.0, 2.0)], |x| x[0].abs().powf(-0.5)), 2.0 + 2.0 * SQRT_2);
    let tangent = Integral::new([(0.0, 2.0)], |x| x[0].tan()).rtol(0.1);
    assert_eq!(fault(&tangent.run().unwrap()), "diverges");
}

#[test]
fn a_second_peak_far_away_is_counted() {
    let peaks = |x: &[f64]| -x[0].powi(2).min((x[0] - 300.0).powi(2));
    assert_gives(Integral::from_log([LINE], peaks), 2.0 * PI.sqrt());
}

#[test]
fn every_one_of_many_symmetric_peaks_is_counted() {
    // A peak at each end of each axis.
    let log_peaks = |x: &[f64]| {
        let farthest = x.iter().fold(0.0, |most: f64, x| most.max(x.abs()));
        30.0 * farthest - 450.0 - square(x) / 2.0
    };
    assert_gives(Integral::from_log([LINE; 12], log_peaks).rtol(3e-3), 24.0 * (2.0 * PI).powi(6));
}

#[test]
fn a_narrow_peak_on_a_plain_has_a_true_error_bar() {
    let bump = |x: &[f64]| 1.0 + 1e5 * (-(1e5 * (x[0] - 0.3)).powi(2)).exp();
    for seed in 1..=8 {
        assert_gives(Integral::new([UNIT], bump).plan(seeded(seed)), 1.0 + PI.sqrt());
    }
}

#[test]
fn a_start_leads_to_a_region_that_no_search_would_find() {
    let speck = |x: &[f64]| f64::from(x.iter().all(|x| (x - 0.3).abs() < 1e-6));
    let integral = || Integral::new([UNIT; 2], speck).rtol(1e-2);
    assert_eq!(fault(&integral().run().unwrap()), "all-zero");
    assert_gives(integral().start([0.3, 0.3]), 4e-12);
}

#[test]
fn overflow_where_the_integrand_has_faded_is_harmless() {
    assert_gives(
        Integral::new([POSITIVE], |x| x[0].powi(3) / (x[0].exp() - 1.0)),
        PI.powi(4) / 15.0,
    );
    assert_gives(Integral::new([LINE], |x| x[0].exp() / (1.0 + x[0].exp()).powi(2)), 1.0);
}

#[test]
fn an_undefined_integrand_is_refused_with_a_point() {
    let failure = Integral::new([(-1.0, 1.0)], |x| x[0].sqrt()).run().unwrap_err();
    assert!(matches!(failure, Error::Undefined { point } if point[0] < 0.0));
}

#[test]
fn a_value_beyond_doubles_is_given_by_its_logarithm() {
    let result = Integral::from_log([LINE], |x| 5000.0 - x[0] * x[0]).run().unwrap();
    assert!(result.trusted() && result.value == f64::INFINITY);
    assert!((result.log_abs_value - 5000.0 - PI.sqrt().ln()).abs() < 4.0 * result.relative_se);
}

#[test]
fn a_thousand_coordinates_are_no_obstacle() {
    let mean_square = |x: &[f64]| square(x) / 1000.0;
    assert_gives(Integral::new([UNIT; 1000], mean_square), 1.0 / 3.0);
}

#[test]
fn the_thread_count_changes_nothing() {
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let ball = |x: &[f64]| f64::from(square(x) < 1.0);
        let result =
            pool.install(|| Integral::new([(-1.0, 1.0); 4], ball).rtol(3e-3).run().unwrap());
        (result.value, result.se, result.evaluations)
    };
    assert_eq!(on(1), on(3));
}

#[test]
fn steps_replace_the_target_and_an_interrupt_ends_the_run() {
    let integral =
        |plan| Integral::new([UNIT; 2], |x| x[0] * x[1]).rtol(0.5).plan(plan).run().unwrap();
    let result = integral(Plan { steps: Some(4000), ..Plan::default() });
    assert!(
        result.trusted() && result.stopped == Stopped::Steps && result.evaluations >= 32 * 4000
    );

    let plan = Plan::default();
    plan.interrupt.store(true, Ordering::Relaxed);
    let result = integral(plan);
    assert_eq!((result.stopped, fault(&result)), (Stopped::Interrupted, "no-estimate"));
}

#[test]
fn chains_are_caught_missing_part_of_the_integrand() {
    let sample = |density: fn(&[f64]) -> f64, normaliser: Option<f64>| {
        let density = Closure::new(1, density);
        let sampling = Sampling::new(&density).normaliser(normaliser).proposal(Proposal::Uniform);
        Integral::new([UNIT], |x| x[0] * x[0].exp()).rtol(1e-2).sample(sampling).unwrap()
    };
    for normaliser in [None, Some(E - 1.0)] {
        let result = sample(|x| x[0], normaliser);
        assert!(result.trusted() && (result.value - 1.0).abs() < 4.0 * result.se);
    }
    assert_eq!(fault(&sample(|x| x[0], Some(2.0))), "methods-disagree");
    assert_eq!(fault(&sample(|x| f64::from(x[0] < 0.9).ln(), None)), "methods-disagree");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_normal_peak_is_found_at_any_place_and_scale(mean in -1e4..1e4_f64, log_sd in -9.0..9.0_f64) {
        let log_peak = |x: &[f64]| -((x[0] - mean) / log_sd.exp()).powi(2) - log_sd;
        let result = Integral::from_log([LINE], log_peak).run().unwrap();
        prop_assert!(result.trusted() && (result.value - PI.sqrt()).abs() < 5.0 * result.se);
    }

    #[test]
    fn the_function_is_only_called_inside_its_range(low in -1e3..1e3_f64, width in 1e-3..1e3_f64) {
        let high = low + width;
        let checked = |x: &[f64]| {
            assert!(low < x[0] && x[0] < high);
            ((x[0] - low) / width).ln() / width
        };
        let result = Integral::new([(low, high)], checked).rtol(1e-6).run().unwrap();
        prop_assert!(result.trusted() && (result.value + 1.0).abs() < 5.0 * result.se);
    }
}

#[test]
fn a_tail_that_rounding_cuts_off_is_counted() {
    // The survival function of a log-logistic variable, whose mean is (π/b) / sin(π/b).
    let survival = |x: f64, b: f64| 1.0 - x.powf(b) / (1.0 + x.powf(b));
    let mean = |b: f64| PI / b / (PI / b).sin();
    for b in [1.1, 1.2, 1.3] {
        assert_gives(Integral::new([POSITIVE], |x| survival(x[0], b)), mean(b));
    }
    assert_gives(Integral::new([LINE], |x| survival(x[0].abs(), 1.2)), 2.0 * mean(1.2));
    let in_a_plane = |x: &[f64]| survival(x[0], 1.2) * (-x[1] * x[1]).exp();
    assert_gives(Integral::new([POSITIVE, LINE], in_a_plane).rtol(1e-3), mean(1.2) * PI.sqrt());
    // Here it is the end at zero, and the integral is Γ(0.2) / 0.8.
    let near_zero = |x: &[f64]| (1.0 - (-x[0]).exp()) / x[0].powf(1.8);
    assert_gives(Integral::new([POSITIVE], near_zero), 4.590_843_711_998_8 / 0.8);
    // Its series is the sum of ±1 / ((2k)! (2k - 1.7)).
    let term = |k: u32| 1.0 / (f64::from((1..=2 * k).product::<u32>()) * (f64::from(2 * k) - 1.7));
    let truth = [1, 3, 5].map(|k| term(k) - term(k + 1)).iter().sum();
    assert_gives(Integral::new([UNIT], |x| (1.0 - x[0].cos()) / x[0].powf(2.7)), truth);
}

#[test]
fn a_cut_off_tail_that_is_no_power_widens_the_error_bar() {
    let tilted = |x: &[f64]| (0.8 * x[0]).exp() * (1.0 - 1.0 / (1.0 + (-x[0]).exp()));
    let result = Integral::new([LINE], tilted).run().unwrap();
    assert!((result.low..=result.high).contains(&(PI / (0.8 * PI).sin())), "{result:?}");
    assert_eq!((result.stopped, fault(&result)), (Stopped::GaveUp, "beyond-precision"));
}

#[test]
fn a_true_edge_or_staircase_is_not_extrapolated() {
    let slow = |x: &[f64]| f64::from(x[0] < 1e9) * x[0].powf(-1.1);
    assert_gives(Integral::new([(1.0, f64::INFINITY)], slow), 10.0 * (1.0 - 1e9_f64.powf(-0.1)));
    // Step k ends at 20 / k.
    let stairs = Integral::new([(1.0, f64::INFINITY)], |x| (20.0 / x[0]).floor());
    assert_gives(stairs, (1..=20).map(|k| 20.0 / f64::from(k) - 1.0).sum());
}

#[test]
fn an_integral_that_more_points_cannot_help_says_so() {
    let divergent = Integral::new([UNIT], |x| 1.0 / x[0]);
    let too_fine = Integral::new([UNIT], |x| (1.0 - x[0]).powf(-0.5)).rtol(1e-12);
    for integral in [divergent, too_fine, Integral::new([UNIT], |_| 0.0)] {
        assert_eq!(integral.run().unwrap().stopped, Stopped::GaveUp);
    }
    assert_eq!(Integral::new([UNIT], |x| x[0]).run().unwrap().stopped, Stopped::Precision);
}

#[test]
fn an_interrupt_is_heeded_at_every_stage() {
    let integral = |interrupt_at: u64| {
        let (plan, calls) = (Plan::default(), AtomicU64::new(0));
        let singular = |x: &[f64]| {
            if calls.fetch_add(1, Ordering::Relaxed) == interrupt_at {
                plan.interrupt.store(true, Ordering::Relaxed);
            }
            (-square(x).sqrt()).exp() / square(x)
        };
        let result = Integral::new([LINE; 3], singular).rtol(1e-2).plan(plan.clone()).run();
        (result.unwrap().stopped, calls.into_inner())
    };
    let (_, all) = integral(u64::MAX);
    for interrupt_at in (0..20).map(|part| all * part / 21) {
        let (stopped, calls) = integral(interrupt_at);
        assert_eq!(stopped, Stopped::Interrupted, "at {interrupt_at} of {all}");
        // Each thread finishes its chunk, which is of about a thousand points.
        let allowed = 2000 * rayon::current_num_threads() as u64;
        assert!(calls - interrupt_at < allowed, "{calls} calls for {interrupt_at}");
    }
}

#[test]
fn a_start_is_heeded_beside_a_singular_end() {
    let spiked = |x: &[f64]| (1.0 + x[0]).powf(-0.9) + 1e8 * (-((x[0] - 0.3) * 1e8).powi(2)).exp();
    let truth = 10.0 * 2.0_f64.powf(0.1) + PI.sqrt();
    assert_gives(Integral::new([(-1.0, 1.0)], spiked).start([0.3]), truth);
}
