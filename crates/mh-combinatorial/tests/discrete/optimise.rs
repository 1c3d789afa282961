//! Minimising closures on bits and permutations.

use mh_combinatorial::optimise::{Incremental, Structure, search_with};
use mh_combinatorial::{Plan, Stopped, minimise_bits, minimise_permutation};
use mh_core::optimise::NoOptimum;
use proptest::prelude::*;

use crate::{all_bits, seeded};

fn steps(steps: u64) -> Plan {
    Plan { steps: Some(steps), ..Plan::default() }
}

fn total(numbers: &[i32], bits: &[bool]) -> f64 {
    numbers.iter().zip(bits).filter(|it| *it.1).map(|it| f64::from(*it.0)).sum()
}

/// The least sum of `values` among the sets whose `weights` add up to `wanted`.
fn least_with_weight(values: &[i32], weights: &[i32], wanted: usize) -> f64 {
    let mut least = [vec![0.0], vec![f64::INFINITY; wanted]].concat();
    for (&value, &weight) in values.iter().zip(weights) {
        for sum in (weight as usize..=wanted).rev() {
            least[sum] = least[sum].min(least[sum - weight as usize] + f64::from(value));
        }
    }
    least[wanted]
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn a_small_space_is_searched_whole(
        values in prop::collection::vec(-9..9, 7),
        weights in prop::collection::vec(1..9, 7),
        wanted in 0..30,
    ) {
        let allowed = all_bits(7).filter(|bits| total(&weights, bits) == f64::from(wanted));
        let least = allowed.map(|bits| total(&values, &bits)).reduce(f64::min);
        let minimiser = minimise_bits(7, |x| total(&values, x));
        match minimiser.equal(|x| total(&weights, x), f64::from(wanted)).run() {
            Ok(best) => prop_assert_eq!((best.optimal, Some(best.value)), (true, least)),
            Err(NoOptimum::Infeasible { is_proven, .. }) => prop_assert!(is_proven && least.is_none()),
            Err(other) => prop_assert!(false, "{other}"),
        }
    }

    #[test]
    fn annealing_meets_an_equality_at_the_optimum(
        values in prop::collection::vec(-20..20, 30),
        weights in prop::collection::vec(1..6, 30),
    ) {
        let minimiser = minimise_bits(30, |x| total(&values, x)).equal(|x| total(&weights, x), 25.0);
        let best = minimiser.plan(steps(20_000)).run().unwrap();
        prop_assert_eq!(total(&weights, &best.point), 25.0);
        prop_assert_eq!((best.optimal, best.value), (false, least_with_weight(&values, &weights, 25)));
    }
}

#[test]
fn a_tour_of_a_circle_is_found_and_the_goal_ends_the_search() {
    let leg = |x: &[usize], at: usize| {
        let apart = x[at].abs_diff(x[(at + 1) % 30]);
        apart.min(30 - apart) as f64
    };
    let tour = minimise_permutation(30, |x| (0..30).map(|at| leg(x, at)).sum());
    let best = tour.plan(Plan { goal: Some(30.0), ..Plan::default() }).run().unwrap();
    assert_eq!((best.value, best.effort.stopped), (30.0, Stopped::Goal));
    assert!(best.history.is_sorted_by(|a, b| a.0 <= b.0 && a.1 > b.1));
}

#[test]
fn states_with_no_value_are_passed_over() {
    let count = |x: &[bool]| x.iter().filter(|&&bit| bit).count() as f64;
    let best = minimise_bits(40, |x| (count(x) - 25.0).sqrt()).plan(steps(20_000)).run().unwrap();
    assert_eq!(best.value, 0.0);
    let nowhere = minimise_bits(40, |_| f64::NAN).plan(steps(1000)).run();
    assert!(matches!(nowhere, Err(NoOptimum::Undefined(_))));
}

#[test]
fn a_structure_that_is_wrong_is_found_out() {
    /// It claims that every change is a gain.
    struct Hopeful(f64);
    impl Incremental for Hopeful {
        fn reset(&mut self, _: &[f64], outputs: &mut [f64]) {
            outputs[0] = self.0;
        }
        fn try_change(&mut self, _: &[(usize, f64)], changed: &mut Vec<(usize, f64)>) {
            self.0 -= 1.0;
            changed.push((0, self.0));
        }
        fn settle(&mut self, _: bool) {}
    }
    let (pairs, groups, are_exact) = Default::default();
    let incremental = Box::new(|| Box::new(Hopeful(0.0)) as Box<dyn Incremental>);
    let structure = Structure { incremental, reach: 1, pairs, groups, are_exact };
    let count = minimise_bits(40, |x| total(&[1; 40], x));
    assert_eq!(search_with(&count, Some(&structure), &steps(20_000)).unwrap().value, 0.0);
}
