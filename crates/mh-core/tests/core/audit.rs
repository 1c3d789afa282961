use mh_core::{Choices, Error, Failure, Finite, Kernel, Metropolis, Proposed, audit, symmetric};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn slope(&n: &usize) -> f64 {
    -(n as f64)
}

/// A walk on a ring of five that prices its moves `markup` times too high.
struct Ring {
    markup: f64,
}

impl Kernel for Ring {
    type State = usize;
    type Move = usize;

    fn log_weight(&self, n: &usize) -> f64 {
        slope(n)
    }

    fn propose(&self, n: &usize, choices: &mut impl Choices) -> Option<Proposed<usize>> {
        let to = (n + [1, 4][choices.one_of(2)]) % 5;
        Some(Proposed::symmetric(to, self.markup * (slope(&to) - slope(n))))
    }

    fn apply(&self, n: &mut usize, to: usize) {
        *n = to;
    }
}

#[test]
fn the_matrix_is_the_one_worked_by_hand() {
    let rows = [vec![(0, 3.0), (1, 2.0), (2, 1.0)], vec![(0, 3.0), (2, 1.0)], vec![(1, 1.0)]];
    let kernel = Finite::new(rows).unwrap().with_target(&[1.0, 2.0, 3.0]).unwrap();
    let found = audit(&kernel, 0..3).unwrap();
    let twelfths = [[8.0, 4.0, 0.0], [2.0, 7.0, 3.0], [0.0, 2.0, 10.0]];
    assert_eq!(found.matrix.iter().map(Vec::len).collect::<Vec<_>>(), [2, 3, 2]);
    for (row, expected) in found.matrix.iter().zip(twelfths) {
        assert!(row.iter().all(|&(to, chance)| (chance - expected[to] / 12.0).abs() < 1e-15));
    }
    assert!(found.passed() && found.period == Some(1));
}

#[test]
fn a_slightly_mispriced_move_is_caught() {
    assert!(audit(&Ring { markup: 1.0 }, 0..5).unwrap().passed());
    let failures = audit(&Ring { markup: 1.000_001 }, 0..5).unwrap().failures;
    assert!(matches!(failures[..], [Failure::Imbalance { from: 4, to: 0, .. }]), "{failures:?}");
}

#[test]
fn a_missing_hastings_term_is_caught_with_its_flows() {
    let lopsided = |&n: &usize, c: &mut dyn Choices| (n + if c.coin(0.75) { 1 } else { 2 }) % 3;
    let failures = audit(&Metropolis::new(|_| 0.0, symmetric(lopsided)), 0..3).unwrap().failures;
    let [Failure::Imbalance { forward, backward, .. }] = failures[..] else {
        panic!("{failures:?}")
    };
    assert!((forward - 0.25).abs() < 1e-15 && (backward - 1.0 / 12.0).abs() < 1e-15);
}

#[test]
fn an_unreachable_state_is_caught() {
    let by_twos = symmetric(|&n: &usize, c: &mut dyn Choices| (n + 2 * c.one_of(3)) % 6);
    let found = audit(&Metropolis::new(slope, by_twos), 0..6).unwrap();
    assert_eq!(found.failures, [Failure::Unreachable { from: 0, to: 1 }]);
    assert!(!found.irreducible());
}

#[test]
fn a_state_missing_from_the_list_is_caught() {
    let failures = audit(&Ring { markup: 1.0 }, 0..4).unwrap().failures;
    assert_eq!(failures, [Failure::Escape { from: 0, to: 4 }]);
}

#[test]
fn a_periodic_chain_passes_and_says_so() {
    let flip = symmetric(|&n: &usize, c: &mut dyn Choices| n ^ (1 << c.one_of(3)));
    let found = audit(&Metropolis::new(|_| 0.0, flip), 0..8).unwrap();
    assert!(found.passed() && found.period == Some(2));
}

#[test]
fn moves_too_unlikely_for_a_double_still_count() {
    let anywhere = symmetric(|_: &usize, c: &mut dyn Choices| c.one_of(4));
    assert!(audit(&Metropolis::new(|n| 1e5 * slope(n), anywhere), 0..4).unwrap().passed());
}

#[test]
fn redrawing_is_followed_only_where_it_fades_fast() {
    let redraw = |again: f64| {
        let propose = move |_: &usize, c: &mut dyn Choices| {
            while c.coin(again) {}
            c.one_of(2)
        };
        audit(&Metropolis::new(slope, symmetric(propose)), 0..2).map(|found| found.passed())
    };
    assert_eq!(redraw(0.5), Ok(true));
    assert_eq!(redraw(0.9), Err(Error::TooManyBranches));
}

#[test]
fn an_endless_list_of_states_is_refused() {
    assert_eq!(audit(&Ring { markup: 1.0 }, 0..).unwrap_err(), Error::TooManyStates);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_proposal_matrix_balances_any_target(
        logs in prop::collection::vec(-40.0..0.0f64, 56), states in 1..8usize,
    ) {
        let numbers: Vec<f64> = logs.iter().map(|log| log.exp()).collect();
        let rows = numbers.chunks(states).take(states).map(|row| row.iter().copied().enumerate());
        let kernel = Finite::new(rows).unwrap().with_target(&numbers[56 - states..]).unwrap();
        let found = audit(&kernel, 0..states).unwrap();
        prop_assert!(found.passed() && found.balance_error < 1e-12);
        for row in &found.matrix {
            prop_assert!((row.iter().map(|entry| entry.1).sum::<f64>() - 1.0).abs() < 1e-13);
        }
    }
}
