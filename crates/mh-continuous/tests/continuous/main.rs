//! The library against known answers, with errors judged in standard errors.

mod integrate;
mod kernels;
mod large;
mod sampling;
mod targets;

use mh_continuous::{Estimate, Run};

const INF: f64 = f64::INFINITY;

fn errors_away(estimate: &Estimate, truth: f64) -> f64 {
    (estimate.mean - truth).abs() / estimate.se
}

#[track_caller]
fn assert_means(run: &Run, truths: &[f64]) {
    assert!(run.trusted(), "{:?}", run.warnings);
    for (estimate, &truth) in run.estimates.iter().zip(truths) {
        assert!(errors_away(estimate, truth) < 4.0, "{estimate:?} is far from {truth}");
    }
}
