//! `mh merge`.

use serde_json::Value;

use crate::command::NORMAL;
use crate::harness::{Scratch, assert_near, number};

/// Runs `config` into the directory named after `seed`.
fn task(scratch: &Scratch, config: &str, seed: &str, flags: &[&str]) -> Value {
    scratch.run(config, &[&["--seed", seed, "--out", seed], flags].concat()).trusted()
}

#[test]
fn four_runs_halve_the_error_bar() {
    let scratch = Scratch::new();
    let tasks =
        ["1", "2", "3", "4"].map(|seed| task(&scratch, NORMAL, seed, &["--set", "run.steps=500"]));
    let merged = scratch.mh(&["merge", "1", "2", "3", "4", "--json", "--out", "all"]).trusted();
    let pooled = &merged["estimates"][0];
    let typical_se =
        tasks.iter().map(|task| number(&task["estimates"][0]["se"])).sum::<f64>() / 4.0;
    assert_near(pooled, 3.0);
    assert!((number(&pooled["se"]) / typical_se - 0.5).abs() < 0.02);
    assert!((number(&pooled["sd"]) - 1.0).abs() < 0.03);
    assert!((number(&pooled["q95"]) - 4.645).abs() < 0.06);
    assert_eq!(number(&merged["chains"]), 4.0 * number(&tasks[0]["chains"]));
    let rows =
        |directory: &str| scratch.read(&format!("{directory}/draws.csv")).lines().count() - 1;
    assert_eq!(rows("all"), 4 * rows("1"));
    scratch.mh(&["merge", "all", "3"]).refused(&["seed 3 was also used"]);
}

#[test]
fn runs_count_by_their_effort() {
    let scratch = Scratch::new();
    let short = task(&scratch, NORMAL, "1", &["--set", "run.steps=500"]);
    let long = task(&scratch, NORMAL, "2", &["--set", "run.steps=4500"]);
    let mean = |result: &Value| number(&result["estimates"][0]["mean"]);
    let merged = scratch.mh(&["merge", "1", "2", "--json"]).trusted();
    assert!((mean(&merged) - 0.1 * mean(&short) - 0.9 * mean(&long)).abs() < 1e-12);
}

#[test]
fn runs_that_disagree_are_untrusted() {
    let scratch = Scratch::new();
    task(&scratch, NORMAL, "1", &[]);
    let mut astray = task(&scratch, NORMAL, "2", &[]);
    for key in ["mean", "low", "high"] {
        astray["estimates"][0][key] = (number(&astray["estimates"][0][key]) + 0.2).into();
    }
    scratch.write("2/result.json", astray.to_string());
    let merged = scratch.mh(&["merge", "1", "2", "--json"]).untrusted();
    assert_eq!(merged["warnings"][0]["code"], "runs-disagree");
}

#[test]
fn integrals_pool_even_beyond_the_range_of_floats() {
    let scratch = Scratch::new();
    for shift in [0.0, -2000.0] {
        let config = format!(
            "kind = 'integrate'\nlog_integrand = '{shift} - x^2 - x^4'\nvariables.x = {{}}"
        );
        let tasks =
            ["1", "2"].map(|seed| task(&scratch, &config, seed, &["--set", "run.steps=4096"]));
        let merged = scratch.mh(&["merge", "1", "2", "--json"]).trusted();
        let error = number(&merged["log_abs_value"]) - shift - 1.368_426_855_7f64.ln();
        assert!(error.abs() < 4.0 * number(&merged["relative_se"]) + 1e-9, "{merged:#}");
        assert_eq!(
            number(&merged["evaluations"]),
            tasks.iter().map(|task| number(&task["evaluations"])).sum::<f64>()
        );
    }
}

#[test]
fn repeating_a_cubature_does_not_narrow_its_error_bar() {
    let scratch = Scratch::new();
    let config = "kind = 'integrate'\nintegrand = 'exp(x)'\nvariables.x = { min = 0, max = 1 }";
    let [first, second] = ["1", "2"].map(|seed| task(&scratch, config, seed, &[]));
    let merged = scratch.mh(&["merge", "1", "2", "--json"]).trusted();
    assert_eq!(merged["cubature"], true);
    assert_eq!(number(&merged["se"]), number(&first["se"]).min(number(&second["se"])));
}

#[test]
fn an_optimisers_best_run_is_kept_with_its_files() {
    let scratch = Scratch::new();
    let config = "kind = 'tsp'\nrandom = { size = 30, costs = 'plane', seed = 1 }\n\
                  sampler.method = 'swap'\nrun.steps = 50";
    let tasks = ["1", "2", "3"].map(|seed| (seed, task(&scratch, config, seed, &[])));
    let length = |task: &&(&str, Value)| number(&task.1["length"]);
    let (seed, best) = tasks.iter().min_by(|a, b| length(a).total_cmp(&length(b))).unwrap();
    let merged = scratch.mh(&["merge", "1", "2", "3", "--json", "--out", "all"]).trusted();
    assert_eq!((&merged["length"], &merged["tour"]), (&best["length"], &best["tour"]));
    assert_eq!(scratch.read("all/tour.csv"), scratch.read(&format!("{seed}/tour.csv")));
}

#[test]
fn runs_that_do_not_belong_together_are_refused() {
    let scratch = Scratch::new();
    let config =
        "kind = 'sample'\ndata = 'y.csv'\nlog_density = 'y ~ normal(mu, 1)'\nvariables.mu = {}";
    task(scratch.write("y.csv", "y\n1\n2\n"), config, "1", &[]);
    task(&scratch, config, "2", &["--set", "variables.mu.min=0"]);
    task(scratch.write("y.csv", "y\n1\n3\n"), config, "3", &[]);
    scratch.mh(&["merge", "1", "1"]).refused(&["seed 1"]);
    scratch.mh(&["merge", "1", "2"]).refused(&["differs", "`variables`"]);
    scratch.mh(&["merge", "1", "3"]).refused(&["different data"]);
    scratch.mh(&["merge", "1", "4"]).refused(&["no result.json in `4`"]);
    scratch.mh(&["merge", "1", "--out", "1"]).refused(&["overwrite"]);
    scratch
        .write("5/result.json", "{\"format\": 1,")
        .mh(&["merge", "1", "5"])
        .refused(&["damaged"]);
}

#[test]
fn a_stan_program_is_known_by_its_text_and_not_its_path() {
    let scratch = Scratch::new();
    let run = |program: &str, mean: u32, seed: &str| {
        let text = format!("parameters {{ real x; }} model {{ x ~ normal({mean}, 1); }}");
        let flags = ["--seed", seed, "--out", seed, "--set", "run.steps=200"];
        scratch.write(program, text).mh(&[&["run", program][..], &flags].concat()).exits(0);
    };
    run("model.stan", 3, "1");
    run("copy/model.stan", 3, "2");
    run("model.stan", 4, "3");
    assert_near(&scratch.mh(&["merge", "1", "2", "--json"]).trusted()["estimates"][0], 3.0);
    scratch.mh(&["merge", "1", "3"]).refused(&["different data"]);
}
