//! Simplexes, predictions, and data from JSON or from several files.

use crate::harness::{Scratch, assert_near, estimate, number, run_config};

/// The posterior of `p` is Dirichlet(4, 2, 0.5 + 1), for red, green and blue.
const BALLS: &str = r#"
kind = "sample"
data = "balls.csv"
log_density = ["p ~ dirichlet([1, 1, 0.5])", "colour ~ categorical(p)"]
variables.p = { type = "simplex", size = "colour" }
estimate.next = "categorical_rng(p)"
"#;

fn balls() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("balls.csv", "colour\nred\ngreen\nred\nblue\nred\n");
    scratch
}

#[test]
fn a_simplex_has_its_known_posterior_and_evidence() {
    let result = balls().run(&format!("evidence = true\n{BALLS}"), &[]).trusted();
    for (name, weight) in [("p[red]", 4.0), ("p[green]", 2.0), ("p[blue]", 1.5), ("next", 12.5)] {
        assert_near(estimate(&result, name), weight / 7.5);
    }
    let evidence: f64 = 1.0 * 2.0 * 3.0 * 1.0 * 0.5 / (2.5 * 3.5 * 4.5 * 5.5 * 6.5);
    let gap = number(&result["log_evidence"]) - evidence.ln();
    assert!(gap.abs() < 4.0 * number(&result["log_evidence_se"]));
}

#[test]
fn a_simplex_that_cant_be_is_refused() {
    for (from, to, phrase) in [
        (r#"size = "colour""#, "size = 1", "at least 2"),
        (r#"size = "colour""#, r#"size = "colour", max = 0.5"#, "can't have `min` or `max`"),
        (r#"size = "colour""#, r#"size = "colour", start = [0.5, 0.4, 0.3]"#, "add up to 1"),
        ("[1, 1, 0.5]", "[1, 1]", "3 chances, but 2 weights"),
        ("[1, 1, 0.5]", "[1, 0, 1]", "must be above 0"),
        ("colour ~ categorical(p)", "2 ~ categorical([0.5, 0.6])", "add up to 1"),
        ("colour ~ categorical(p)", "4 ~ categorical(p)", "from 1 to 3"),
        ("colour ~ categorical(p)", "p[1] * normal_rng(0, 1)", "only an estimate"),
        ("categorical_rng(p)", "normal_rng(p, -1)", "must be above 0"),
    ] {
        balls().run(&BALLS.replace(from, to), &[]).refused(&[phrase]);
    }
}

#[test]
fn predictions_are_independent_draws_with_their_known_moments() {
    let config = r#"
        kind = "sample"
        log_density = "m ~ normal(1, 1)"
        variables.m = {}
        define.shared = "normal_rng(m, 2)"
        [estimate]
        square = "normal_rng(m, 2)^2"
        apart = "normal_rng(m, 2) * normal_rng(m, 2)"
        same = "shared * shared"
        rows = "prod(normal_rng(m + 0 * (1:2), 2))"
        count = "poisson_rng(m^2)"
        share = "dirichlet_rng([1, 3])[2]"
        rank = "ordered_logistic_rng(0, logit([0.2, 0.7]))"
    "#;
    let result = run_config(config, &["--threads", "1"]).trusted();
    let truths = [("square", 6.0), ("apart", 2.0), ("same", 6.0), ("rows", 2.0), ("count", 2.0)];
    for (name, truth) in truths.into_iter().chain([("share", 0.75), ("rank", 2.1)]) {
        assert_near(estimate(&result, name), truth);
    }
    assert_eq!(result["estimates"], run_config(config, &["--threads", "3"]).trusted()["estimates"]);
    let discrete = config.replace("m = {}", r#"m = { type = "bit" }"#);
    run_config(&discrete, &[]).refused(&["only beside real variables"]);
}

#[test]
fn json_and_several_tables_give_what_one_definition_does() {
    let scratch = Scratch::new();
    scratch.write("rows.csv", "Yield (t),g\n1,1\n2,2\n6,2\n").write("groups.csv", "u\n0.5\n-1\n");
    let json = r#"{"y": [1, 2, 6], "g": [1, 2, 2], "u": [0.5, -1], "J": 2, "X": [[1, 2], [3, 4]]}"#;
    scratch.write("all.json", json);
    let run = |keys: &str| {
        let model = "log_density = ['a ~ normal(u, 1)', 'y ~ normal(a[g], 1)']";
        scratch.run(&format!("kind = 'sample'\n{model}\nvariables.a.size = 'J'\n{keys}"), &[])
    };
    let by_json = run("data = 'all.json'").trusted();
    assert_near(estimate(&by_json, "a[2]"), 7.0 / 3.0);
    let tables = "define.J = 2\ndata = ['rows.csv', 'groups.csv']\ncolumns.y = 'Yield (t)'";
    assert_eq!(run(tables).trusted()["estimates"], by_json["estimates"]);
    run("data = ['all.json', 'groups.csv']").refused(&["`u` is both in this file"]);
    run("data = 'all.json'\nestimate.x = 'sum(X)'").refused(&["`X` holds lists within a list"]);
}
