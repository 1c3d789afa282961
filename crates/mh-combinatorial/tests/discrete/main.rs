//! Bits, permutations, knapsacks and cuts, against brute force and the audit.

mod knapsack;
mod optimise;
mod quadratic;
mod sampler;

use mh_combinatorial::{Audit, Estimate, Plan, Run};
use proptest::test_runner::{Config, RngSeed};

/// The same cases on every run.
fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// A plan that is precise enough to show a wrong sampler, and quick.
fn quick() -> Plan {
    Plan { ess: Some(4000.0), ..Plan::default() }
}

fn all_bits(size: usize) -> impl Iterator<Item = Vec<bool>> {
    (0..1_usize << size).map(move |code| (0..size).map(|bit| code >> bit & 1 == 1).collect())
}

#[track_caller]
fn assert_proved<S: std::fmt::Debug>(audit: &Audit<S>) {
    assert!(audit.passed(), "{:?}", audit.failures);
    assert!(audit.balance_error < 1e-12, "{}", audit.balance_error);
}

#[track_caller]
fn assert_near(estimate: &Estimate, truth: f64) {
    let allowed = 4.0 * estimate.se + 1e-10 * truth.abs();
    assert!((estimate.mean - truth).abs() <= allowed, "{estimate:?} is not near {truth}");
}

#[track_caller]
fn assert_faulted(run: &Run, code: &str) {
    let found = run.warnings.iter().any(|warning| warning.is_fatal() && warning.code() == code);
    assert!(found, "no `{code}` in {:?}", run.warnings);
}
