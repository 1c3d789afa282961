//! Targets of many variables, sampled to a first usable answer by many short chains.

use mh_continuous::{Plan, Sampled, Sampler};

use crate::{assert_means, errors_away};

const GROUPS: usize = 400;
/// The variance of each group's one observation, and the mean of their squares.
const NOISE: f64 = 1.0;
const MEAN_SQUARE: f64 = 2.0;

/// `a ~ normal(0, exp(s))` and `y ~ normal(a, 1)`, with a standard normal `s`, which comes first.
fn hierarchy(x: &[f64], gradient: &mut [f64]) -> f64 {
    let precision = (-2.0 * x[0]).exp();
    let mut total = -(GROUPS as f64 + 0.5 * x[0]) * x[0];
    gradient[0] = -(GROUPS as f64 + x[0]);
    for (group, &effect) in x.iter().enumerate().skip(1) {
        let misfit = effect - MEAN_SQUARE.sqrt() * if group % 2 == 0 { 1.0 } else { -1.0 };
        total -= 0.5 * (precision * effect * effect + misfit * misfit / NOISE);
        gradient[group] = -precision * effect - misfit / NOISE;
        gradient[0] += precision * effect * effect;
    }
    total
}

/// The mean of `s`, with the effects integrated out.
fn mean_log_scale() -> f64 {
    let grid = (-3000..1000).map(|index| f64::from(index) / 1000.0);
    let weight = |s: f64| {
        let variance = NOISE + (2.0 * s).exp();
        (-0.5 * (s * s + GROUPS as f64 * (variance.ln() + MEAN_SQUARE / variance - 1.7))).exp()
    };
    grid.clone().map(|s| s * weight(s)).sum::<f64>() / grid.map(weight).sum::<f64>()
}

fn usable(seed: u64) -> Sampled {
    Sampler::new(1 + GROUPS, |x| hierarchy(x, &mut [0.0; 1 + GROUPS]))
        .gradient(hierarchy)
        .cost(4 * GROUPS)
        .estimate("s", |x| x[0])
        .plan(Plan { seed, ess: Some(1000.0), ..Plan::default() })
        .run()
        .unwrap()
}

#[test]
fn a_scale_of_many_effects_is_right_after_few_short_trajectories() {
    let runs: Vec<Sampled> = (1..=6).map(usable).collect();
    let squares = |truth: f64| -> f64 {
        runs.iter().map(|run| errors_away(&run.estimates[0], truth).powi(2)).sum()
    };
    // Chi-squared with 6 degrees passes 24 once in 2,000. A bias of a tenth of the spread shows.
    assert!(squares(mean_log_scale()) < 24.0);
    assert!(squares(mean_log_scale() + 0.1 * runs[0].estimates[0].sd) > 24.0);
    for run in &runs {
        assert!(run.trusted(), "{:?}", run.warnings);
        let leapfrogs = run.strategy.as_ref().unwrap().most_leapfrogs.unwrap();
        assert!(leapfrogs <= 10 && run.effort.total_steps < 64 * 200, "{run}");
    }
}

#[test]
fn a_skewed_concave_density_with_no_gradient_is_drawn_from_its_fit() {
    // The logs of gamma variables of shape 8, whose mean is the digamma function there.
    let run = Sampler::new(20, |x| x.iter().map(|x| 8.0 * x - x.exp()).sum()).run().unwrap();
    assert_means(&run, &[2.015_641_478; 20]);
    assert_eq!(run.strategy.unwrap().method, "independent");
}

#[test]
fn draws_come_as_superchains_with_their_log_density_and_divergences() {
    let run = usable(1);
    assert_eq!((run.estimates.len(), run.draws.chains(), run.draws.superchains()), (1, 64, 4));
    let logs = run.draws.unreported(Sampled::LOG_DENSITY).unwrap();
    assert!(logs.len() == run.draws.column(0).len() && logs.iter().all(|log| *log < 0.0));
    let diverged = run.draws.unreported(Sampled::DIVERGED).unwrap();
    assert_eq!(diverged.iter().sum::<f64>(), run.divergences.unwrap() as f64);
    assert_eq!(run.draws.clone().into_columns().len(), 1);
}
