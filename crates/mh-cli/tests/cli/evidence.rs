//! The marginal likelihood, and the keys `prior` and `likelihood`.
//!
//! `mh-model` tests each way to write a term. These are about configs, and larger models.

use std::f64::consts::{PI, TAU};

use serde_json::json;

use crate::harness::{Ran, Scratch, assert_near, estimate, number, run_config};

const X: [f64; 6] = [-1.5, -0.5, 0.0, 1.0, 2.0, 3.5];
const Y: [f64; 6] = [-2.1, 0.3, 0.8, 2.2, 5.1, 7.4];

fn config(terms: &str, variables: &str) -> String {
    let data = format!("define = {{ x = {X:?}, y = {Y:?} }}");
    format!("kind = 'sample'\nevidence = true\n{terms}\n{data}\n[variables]\n{variables}")
}

fn evidence(terms: &str, variables: &str) -> Ran {
    run_config(&config(&format!("log_density = [{terms}]"), variables), &[])
}

#[track_caller]
fn assert_log_evidence(ran: &Ran, truth: f64) {
    let result = ran.trusted();
    let (value, se) = (number(&result["log_evidence"]), number(&result["log_evidence_se"]));
    assert!(se < 1e-3 && (value - truth).abs() < 4.0 * se, "{value} ± {se} for {truth}");
}

fn dot(one: &[f64], other: &[f64]) -> f64 {
    one.iter().zip(other).map(|(a, b)| a * b).sum()
}

#[test]
fn evidence_matches_a_conjugate_regression() {
    let terms = "'precision ~ gamma(2, 1)', 'b ~ normal(0, 2 / sqrt(precision))',
        'y ~ normal(b[1] + b[2]*x, 1 / sqrt(precision))'";
    let ones = [1.0; 6];
    let (first, cross, second) = (6.0 + 0.25, dot(&ones, &X), dot(&X, &X) + 0.25);
    let determinant = first * second - cross * cross;
    let (sum, moment) = (dot(&ones, &Y), dot(&X, &Y));
    let explained =
        (second * sum * sum - 2.0 * cross * sum * moment + first * moment * moment) / determinant;
    let rate = 1.0 + (dot(&Y, &Y) - explained) / 2.0;
    // The gamma's shape goes from 2 to 5, and Γ(5) / Γ(2) is 24.
    let truth = 24.0 / TAU.powi(3) * 0.25 / determinant.sqrt() / rate.powi(5);
    assert_log_evidence(&evidence(terms, "b = { size = 2 }\nprecision = { min = 0 }"), truth.ln());
}

#[test]
fn evidence_allows_for_a_prior_cut_by_a_bound() {
    // With `theta` integrated out, each `y` is normal with variance 1 + tau².
    let marginal = |tau: f64| {
        let variance = 1.0 + tau * tau;
        (-dot(&Y, &Y) / (2.0 * variance)).exp() / (TAU * variance).powi(3)
    };
    // Under a half-Cauchy the angle `atan(tau / 5)` is uniform.
    let at_share = |step| marginal(5.0 * (PI / 2.0 * (f64::from(step) + 0.5) / 1e3).tan());
    let truth = (0..1000).map(at_share).sum::<f64>() / 1e3;
    let terms = "'tau ~ cauchy(0, 5)', 'theta ~ normal(0, tau)', 'y ~ normal(theta, 1)'";
    assert_log_evidence(&evidence(terms, "tau = { min = 0 }\ntheta = { size = 6 }"), truth.ln());
}

#[test]
fn evidence_needs_a_proper_prior_and_data() {
    evidence("'y ~ normal(mu, 1)'", "mu = {}").refused(&["`mu`", "improper"]);
    evidence("'-ln(sigma)', 'y ~ normal(0, sigma)'", "sigma = { min = 0 }").refused(&["improper"]);
    evidence("'mu ~ normal(0, 1)'", "mu = {}").refused(&["data ~"]);
}

#[test]
fn censored_rows_of_a_file_are_likelihood_and_the_prior_is_listed() {
    let scratch = Scratch::new();
    scratch.write("lives.csv", "t,died\n1.5,1\n6,0\n2.5,1\n6,0\n").write(
        "config.toml",
        "kind = 'sample'\nevidence = true\ndata = 'lives.csv'\nvariables.rate.min = 0
         log_density = [
           'rate ~ gamma(2, 4)',
           'sum(if(died, exponential_logpdf(t, rate), exponential_logccdf(t, rate)))',
         ]",
    );
    let run = |flags: &[&str]| scratch.mh(&[&["run", "config.toml"], flags].concat());
    // The gamma's shape goes from 2 to 4, and its rate from 4 to 20.
    let truth = (16.0 * 6.0 / 20.0_f64.powi(4)).ln();
    assert_log_evidence(&run(&["--json", "--out", "1"]), truth);
    assert!(run(&["--seed", "2", "--out", "2"]).exits(0).stdout.contains("rate ~ gamma(2, 4)"));
    let merged = scratch.mh(&["merge", "1", "2", "--json"]);
    assert_log_evidence(&merged, truth);
    assert_eq!(merged.json()["prior_terms"], json!(["rate ~ gamma(2, 4)"]));
}

#[test]
fn a_truncation_is_refused_until_it_is_listed_as_likelihood() {
    let (prior, variables) = ("'rate ~ gamma(2, 100)'", "rate = { min = 0 }");
    let likelihood = "'y + 5 ~ exponential(rate)', '-len(y) * exponential_logccdf(2, rate)'";
    let unclear = format!("{prior}, {likelihood}");
    evidence(&unclear, variables).refused(&["config.toml:3:69", "`likelihood = […]`"]);

    let (shape, rate) = (8.0, 100.0 + Y.iter().map(|y| y + 3.0).sum::<f64>());
    let keys = format!("prior = {prior}\nlikelihood = [{likelihood}]");
    let stated = run_config(&config(&keys, variables), &[]);
    assert_log_evidence(&stated, (1e4 * 5040.0 / rate.powf(shape)).ln());
    assert_near(estimate(&stated.json(), "rate"), shape / rate);

    // Only the evidence needs to know.
    let config = config(&format!("log_density = [{unclear}]"), variables);
    let result = run_config(&config, &["--set", "evidence=false"]).trusted();
    assert_near(estimate(&result, "rate"), shape / rate);
}

#[test]
fn a_density_is_given_in_one_way_only() {
    let run = |keys| run_config(&config(keys, "p = { min = 0, max = 1 }"), &[]);
    run("log_density = '0'\nprior = 'ln(p)'").refused(&["`prior` and `log_density`"]);
    run("density = 'p'\nlikelihood = 'ln(p)'").refused(&["`likelihood` and `density`"]);
    run("density = 'p^2 * (1 - p)'").refused(&["prior or likelihood", "in place of"]);
    run("prior = 'ln(p)'\nlikelihood = ['0', 'ln(q)']").refused(&["config.toml:4:24", "`q`"]);
    assert_log_evidence(&run("likelihood = '2 * ln(p) + ln(1 - p)'"), -(12.0_f64.ln()));
}

#[test]
fn evidence_over_too_many_bits_is_refused_with_a_remedy_that_works() {
    let terms = "prior = 'on ~ bernoulli(0.5)'\nlikelihood = '-0.1 * sum(on)'";
    let config = config(terms, "on = { type = 'bit', size = 21 }");
    run_config(&config, &[]).refused(&["2^20", "sampler.method = \"smc\""]);
    let result = run_config(&config, &["--set", "sampler.method=smc"]).trusted();
    let truth = 21.0 * (0.5 + 0.5 * (-0.1_f64).exp()).ln();
    let (value, se) = (number(&result["log_evidence"]), number(&result["log_evidence_se"]));
    assert!((value - truth).abs() < 4.0 * se, "{value} ± {se} for {truth}");
}
