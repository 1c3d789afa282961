//! `kind = "optimise"`, `mh minimise` and `mh maximise`.

use serde_json::{Value, json};

use crate::harness::{Ran, Scratch, mh, number, run_config};

const ANY: [&str; 2] = ["x=-inf..inf", "y=-inf..inf"];
const SHORT: [&str; 2] = ["--set", "run.steps=30000"];

const PROJECTS: &str = "kind = 'optimize'
    data = 'projects.csv'
    maximize = 'dot(benefit, x)'
    condition = ['dot(cost, x) <= budget', 'sum(x) == 2']
    variables.x = { type = 'bit', size = 'project' }
    define.budget = 9
    estimate.spent = 'dot(cost, x)'";

fn projects() -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write("projects.csv", "project,benefit,cost\nroof,9,5\n=well,7,4\nroad,6,3\ndam,20,8\n");
    scratch
}

fn minimise(formula: &str, ranges: &[&str], conditions: &[&str]) -> Ran {
    let conditions = Vec::from_iter(conditions.iter().flat_map(|text| ["--condition", text]));
    mh(&[&["minimise", formula, "--json"], ranges, &conditions, &SHORT].concat())
}

#[track_caller]
fn assert_least(ran: Ran, least: f64) -> [f64; 2] {
    let result = ran.trusted();
    let value = number(&result["value"]);
    assert!((value - least).abs() <= 1e-8 * least.abs().max(1.0), "{value} is not {least}");
    assert_eq!(result["optimal"], false);
    ["x", "y"].map(|name| result["point"][name].as_f64().unwrap_or(f64::NAN))
}

#[track_caller]
fn assert_no_answer(ran: Ran, phrase: &str) {
    assert!(ran.exits(3).stderr.contains(phrase), "`{phrase}` is not in:\n{}", ran.stderr);
}

fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(number).collect()
}

#[test]
fn a_small_plan_is_proved_and_written() {
    let scratch = projects();
    let result = scratch.run(PROJECTS, &["--out", "out"]).trusted();
    assert_eq!((&result["kind"], &result["optimal"]), (&json!("optimise"), &json!(true)));
    assert_eq!((number(&result["value"]), &result["point"]), (16.0, &json!({ "x": [1, 1, 0, 0] })));
    assert_eq!(result["estimates"], json!({ "spent": 9 }));
    let table = "variable,value\nx[roof],1\nx[=well],1\nx[road],0\nx[dam],0\nspent,9\n";
    assert_eq!(scratch.read("out/solution.csv"), table);
    assert!(scratch.mh(&["run", "config.toml"]).exits(0).stdout.contains("roof, =well"));
}

#[test]
fn a_sweep_goes_on_past_a_budget_that_nothing_meets() {
    let result = projects().run(PROJECTS, &["--sweep", "define.budget=6,7,12"]).untrusted();
    let values = result["runs"].as_array().unwrap().iter().map(|run| run["value"].as_f64());
    assert_eq!(Vec::from_iter(values), [None, Some(13.0), Some(27.0)]);
}

#[test]
fn a_merge_keeps_the_greatest_and_a_report_plots_it_against_time() {
    let scratch = Scratch::new();
    let run = |seed| {
        let flags = ["--set", "run.steps=40", "--seed", seed, "--out", seed, "--json"];
        let command = ["maximise", "sin(9 * x) * cos(7 * y) - x^2", "x=-5..5", "y=-5..5"];
        number(&scratch.mh(&[&command[..], &flags].concat()).trusted()["value"])
    };
    let values = ["1", "2", "3"].map(run);
    let merged = scratch.mh(&["merge", "1", "2", "3", "--json", "--out", "all"]).trusted();
    assert!(values[0] != values[1]);
    assert_eq!(number(&merged["value"]), values.into_iter().fold(f64::MIN, f64::max));
    assert!(scratch.read("all/solution.csv").starts_with("variable,value\nx,"));
    assert!(scratch.read("1/report.html").contains("Best value so far"));
}

#[test]
fn awkward_functions_of_reals_are_minimised() {
    assert_least(minimise("(1 - x)^2 + 100 * (y - x^2)^2", &ANY, &[]), 0.0);
    assert_least(minimise("(1e6 * x - 3)^2 + (y / 1e9 - 2)^2", &ANY, &[]), 0.0);
    assert_least(minimise("abs(x - 1) + 10 * abs(y - x^2)", &ANY, &[]), 0.0);
    assert_least(minimise("x * ln(x) + sqrt(y - 1)", &ANY, &[]), -(-1.0_f64).exp());
    assert_least(minimise("(round(x) - 3.3)^2 + exp(-y)", &ANY, &[]), 0.09);
    assert_eq!(assert_least(minimise("x - y", &["x=0.1..1", "y=0..0.7"], &[]), -0.6), [0.1, 0.7]);
}

#[test]
fn an_optimum_on_a_constraint_meets_it() {
    let [x, y] = assert_least(minimise("x + y", &ANY, &["x^2 + y^2 < 2"]), -2.0);
    assert!(x * x + y * y < 2.0);
    let [x, y] = assert_least(minimise("-x * y", &ANY, &["x + 2 * y == 10"]), -12.5);
    assert!((x + 2.0 * y - 10.0).abs() < 1e-11);
    assert_least(
        minimise("-3 * x - 5 * y", &ANY, &["x <= 4 and y <= 6", "3 * x + 2 * y <= 18"]),
        -36.0,
    );
    assert_least(minimise("x^2 + y^2", &ANY, &["x >= 3 or y <= -2"]), 4.0);
    assert_least(minimise("y^2 - x^3", &ANY, &["x <= 1"]), -1.0);
}

#[test]
fn ordered_variables_stay_in_order() {
    let config = "kind = 'optimise'
        minimise = 'sum((x - [1, 3, 2, 4])^2)'
        variables.x = { size = 4, ordered = true }";
    let result = run_config(config, &SHORT).trusted();
    assert!(numbers(&result["point"]["x"]).is_sorted_by(|a, b| a < b));
    assert!((number(&result["value"]) - 0.5).abs() < 1e-8);
}

#[test]
fn a_simplex_can_reach_its_edge() {
    let config = "kind = 'optimise'
        minimise = 'sum((w - [0.7, 0.5, -0.2])^2)'
        variables.w = { type = 'simplex', size = 3 }";
    let shares = numbers(&run_config(config, &SHORT).trusted()["point"]["w"]);
    assert!(shares.iter().zip([0.6, 0.4, 0.0]).all(|(a, b)| (a - b).abs() < 1e-6), "{shares:?}");
}

#[test]
fn a_problem_with_no_answer_says_why() {
    assert_no_answer(
        minimise("x", &["x=0..1", "y=0..1"], &["y <= 1", "x + y >= 3"]),
        "`x + y >= 3` by 1",
    );
    assert_no_answer(minimise("sqrt(-1 - x^2)", &ANY, &[]), "no finite value");
    assert_no_answer(minimise("-ln(x)", &["x=1..inf"], &[]), "no least value");
    assert_no_answer(minimise("-x - y", &ANY, &["x == 2 * y + 1"]), "no least value");
    assert_no_answer(minimise("tan(x)", &["x=0..3"], &[]), "x = 1.5708");
    assert_no_answer(projects().run(PROJECTS, &["--set", "define.budget=6"]), "no state meets");
    let pole = "kind = 'optimise'\nmaximise = '1 / b'\nvariables.b.type = 'bit'";
    assert_no_answer(run_config(pole, &[]), "infinite at b = 0");
    let nowhere = "kind = 'optimise'
        minimise = 'sqrt(w[1] - 2)'
        variables.w = { type = 'simplex', size = 2 }";
    assert_no_answer(run_config(nowhere, &SHORT), "w[2] = ");
}

#[test]
fn mistakes_are_refused_with_a_remedy() {
    let run =
        |keys: &str| run_config(&format!("kind = 'optimise'\nvariables.x.size = 2\n{keys}"), &[]);
    run("").refused(&["nothing to optimise", "`minimise`"]);
    run("minimise = 'x[1]'\nmaximise = 'x[2]'").refused(&["both given"]);
    run("minimise = 'x^2'").refused(&["one number", "sum(…)", "x^2"]);
    run("minimise = ['x[1]', 'sum(z)']").refused(&["`z`", "sum(z)"]);
    run("minimise = 'y'\nvariables.y = { min = 3, max = 3 }").refused(&["a fixed value"]);
    run("minimise = 'b'\nvariables.b.type = 'bit'").refused(&["can't be mixed", "round(n)"]);
}

#[test]
fn one_hot_conditions_give_an_assignment() {
    // By the rearrangement inequality, the least pairs the greatest with the smallest.
    let line = |k| {
        [
            format!("sum(x[{}:{}]) == 1", 8 * k + 1, 8 * k + 8),
            format!("sum(x[{} + 8 * (0:7)]) == 1", k + 1),
        ]
    };
    let config = format!(
        "kind = 'optimise'
         minimise = 'dot(ceil((1:64) / 8) * (1 + mod(0:63, 8)), x)'
         condition = {:?}
         variables.x = {{ type = 'bit', size = 64 }}",
        Vec::from_iter((0..8).flat_map(line))
    );
    let result = run_config(&config, &["--set", "run.steps=2e5"]).trusted();
    assert_eq!((number(&result["value"]), &result["optimal"]), (120.0, &json!(false)));
}

#[test]
fn a_hidden_layout_is_recovered_whatever_its_symmetry_and_precision() {
    // Flows are the distances themselves, shuffled, so nothing beats the sum of their squares.
    let distance = |a: usize, b: usize, lean: usize| {
        ((a * b + lean * a + 3 * (a + b)) % 11 * usize::from(a != b)) as f64
    };
    for (lean, unit) in [(0, 1.0), (5, 1.0), (5, 0.25)] {
        let cell = |at: usize, by: usize| distance(at / 12 * by % 12, at % 12 * by % 12, lean);
        let [flows, distances] = [5, 1].map(|by| Vec::from_iter((0..144).map(|at| cell(at, by))));
        let config = format!(
            "kind = 'optimise'
             maximise = '{unit} * sum(flow * d[12 * (p[ceil((1:144) / 12)] - 1) + p[1 + mod(0:143, 12)]])'
             variables.p = {{ type = 'permutation', size = 12 }}
             define = {{ flow = {flows:?}, d = {distances:?} }}"
        );
        let most = unit * flows.iter().map(|flow| flow * flow).sum::<f64>();
        assert_eq!(
            number(&run_config(&config, &["--set", "run.steps=2e5"]).trusted()["value"]),
            most
        );
    }
}

#[test]
fn decimals_that_tie_are_judged_as_they_are_written() {
    // In floating point, 0.1 + 0.2 is more than 0.3, and a running total can't be sure of that.
    let config = "kind = 'optimise'
        maximise = 'dot([4, 5, 8, 1 + 0 * (1:27)], x)'
        condition = 'dot([0.1, 0.2, 0.3, 1:27], x) <= 0.3'
        variables.x = { type = 'bit', size = 30 }";
    assert_eq!(number(&run_config(config, &["--set", "run.steps=3e5"]).trusted()["value"]), 8.0);
}

#[test]
fn a_quadratic_in_bits_keeps_its_constant_and_its_sense() {
    let config = "kind = 'optimise'
        maximise = '7 + sum((x[1:40] - x[2:41])^2) + x[1]'
        variables.x = { type = 'bit', size = 41 }";
    let result = run_config(config, &["--set", "run.goal=48"]).trusted();
    assert_eq!((number(&result["value"]), &result["stopped"]), (48.0, &json!("goal")));
}

#[test]
fn threads_change_no_answer() {
    for config in ["seating.toml", "rastrigin.toml"] {
        let run = |threads| {
            let result =
                mh(&["run", config, "--json", "--set", "run.steps=3000", "--threads", threads])
                    .trusted();
            ["value", "point", "estimates", "total_steps"].map(|key| result[key].clone())
        };
        assert_eq!(run("1"), run("3"));
    }
}
