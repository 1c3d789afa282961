//! Variables, definitions and data, and how mistakes in them are shown.

use serde_json::Value;

use crate::harness::{Ran, Scratch, assert_near, estimate, run_config};

fn sample(keys: &str) -> Ran {
    run_config(&format!("kind = 'sample'\n{keys}"), &[])
}

fn sample_with(data: &str, keys: &str) -> Ran {
    Scratch::new()
        .write("data.csv", data)
        .run(&format!("kind = 'sample'\ndata = 'data.csv'\n{keys}"), &[])
}

fn names(result: &Value) -> Vec<&str> {
    result["estimates"]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| entry["name"].as_str().unwrap())
        .collect()
}

#[test]
fn a_mistake_gets_a_caret_in_the_config() {
    sample("log_density = [\n  '-x^2',\n  'x ~ normal(0, sigm)',\n]\nvariables = { x = {}, sigma = {} }")
        .refused(&["config.toml:4:18", "^^^^", "did you mean `sigma`?"]);
    sample("log_density = '-x^2'\nvariables.x = {}\n[define]\na = 'b + 1'\nb = '2 * a'")
        .refused(&["config.toml:6:10", "a → b → a"]);
    sample("log_density = '-x^2'\nvariables.x.size = 3").refused(&["vector of 3", "sum("]);
}

#[test]
fn levels_name_the_elements_and_unused_columns_may_hold_anything() {
    let result = sample_with(
        "county,Dose (mg),notes\nYork,1,\nBath,5,?\nYork,3,#N/A\n",
        "log_density = 'dose ~ normal(a[county], 1)'
         columns.dose = 'Dose (mg)'
         variables.a.size = 'county'
         define.twice = '2 * a'
         estimate = { twice = 'twice', gap = \"a['Bath'] - a['York']\" }",
    )
    .trusted();
    assert_eq!(names(&result), ["a[York]", "a[Bath]", "twice[York]", "twice[Bath]", "gap"]);
    assert_near(estimate(&result, "twice[York]"), 4.0);
    assert_near(estimate(&result, "gap"), 3.0);
}

#[test]
fn a_header_in_another_letter_case_is_found_and_doubtful_levels_are_pointed_out() {
    let keys = "log_density = 'y ~ normal(a[site], 1)'\nvariables.a.size = 'site'";
    let result = sample_with("SITE,Y\nYork,1\nyork,5\n", keys).trusted();
    assert_near(estimate(&result, "a[york]"), 5.0);
    assert!(result["warnings"].to_string().contains("`York` and `york`"));
    sample_with("n\n1\n2\n", "log_density = '-sum(N * x^2)'\nvariables.x = {}").refused(&["`N`"]);
}

#[test]
fn numbered_groups_can_size_a_variable() {
    let keys = "log_density = 'y ~ normal(a[site], 1)'\nvariables.a.size = 'site'";
    let result = sample_with("site,y\n205,1\n17,5\n205,3\n", keys).trusted();
    assert_eq!(names(&result), ["a[17]", "a[205]"]);
    assert_near(estimate(&result, "a[205]"), 2.0);
}

#[test]
fn a_run_of_columns_is_read_whole() {
    let keys = "log_density = 'y ~ normal(dot(b, x1..x3), 1)'\nvariables.b.size = 3";
    let result = sample_with("y,x1,x2,x3\n4,2,0,0\n5,0,1,0\n6,0,0,-1\n", keys).trusted();
    for (name, truth) in [("b[1]", 2.0), ("b[2]", 5.0), ("b[3]", -6.0)] {
        assert_near(estimate(&result, name), truth);
    }
}

#[test]
fn a_column_may_have_gaps_if_a_formula_tests_for_them() {
    for log_density in
        ["sum(if(is_na(y), 0, normal_logpdf(y, m, 1)))", "y[which(not is_na(y))] ~ normal(m, 1)"]
    {
        for repeats in [1, 20] {
            let data = format!("day,y\n{}", "1,NA\n2,1\n3,\n4,5\n".repeat(repeats));
            let keys = format!("log_density = '{log_density}'\nvariables.m = {{}}");
            assert_near(estimate(&sample_with(&data, &keys).trusted(), "m"), 3.0);
        }
    }
    let (data, keys) = ("day,y\n1,2\n2,NA\n", "log_density = 'y ~ normal(m, 1)'\nvariables.m = {}");
    sample_with(data, keys).refused(&["line 3", "is_na"]);
    sample_with(data, &format!("{keys}\nestimate.gaps = 'sum(is_na(y))'"))
        .refused(&["line 3", "is_na"]);
}

#[test]
fn true_and_false_are_one_and_zero() {
    let keys = "log_density = 'won ~ bernoulli(p)'\nvariables.p = { min = 0, max = 1 }";
    let result = sample_with("won\nFALSE\nTRUE\nTRUE\nTRUE\n", keys).trusted();
    assert_near(estimate(&result, "p"), 2.0 / 3.0);
}

#[test]
fn the_clock_stops_a_formula_that_is_slow_to_compile() {
    let constant = vec!["sin(1:1e7)"; 10_000].join(" + ");
    let config =
        format!("kind = 'sample'\nlog_density = '-x^2 + sum({constant})'\nvariables.x = {{}}");
    assert!(run_config(&config, &["--time", "0.2s"]).exits(3).stderr.contains("time ran out"));
}

#[test]
fn bad_data_are_refused_with_their_place() {
    let keys = "log_density = 'y ~ poisson(rate)'\nvariables.rate.min = 0";
    for cell in ["-1", "2.5", "", "NA", "2O"] {
        sample_with(&format!("day,y\n1,3\n\n2,4\n3,{cell}\n4,1\n"), keys)
            .refused(&["data.csv, line 5, column 2 (`y`)"]);
    }
    sample_with("y,y\n1,2\n", keys).refused(&["two columns", "`y`"]);
    sample_with("y\nyes\nno\n", keys).refused(&["line 2", "y == 'yes'"]);
    sample_with("1,2\n3,4\n", keys).refused(&["no header"]);
    sample_with("Dose (mg),n\n1,2\n", "log_density = 'dose ~ poisson(r)'\nvariables.r.min = 0")
        .refused(&["[columns]", "Dose (mg)"]);
}

#[test]
fn sizes_and_bounds_may_be_arrays_or_formulas() {
    let result = sample(
        "log_density = '0'
         define.n = 2
         [variables]
         x = { min = [0, 10], max = ['2*n', 11] }
         y = { size = 'n', min = 0, max = 'len(x) + 1', ordered = true }
         z = { min = 0, max = 'pi', report = false }",
    )
    .trusted();
    assert_eq!(names(&result), ["x[1]", "x[2]", "y[1]", "y[2]"]);
    for (name, truth) in [("x[1]", 2.0), ("x[2]", 10.5), ("y[1]", 1.0), ("y[2]", 2.0)] {
        assert_near(estimate(&result, name), truth);
    }
}

#[test]
fn bad_variables_are_refused() {
    let cases = [
        ("", "no variables"),
        ("x = { size = 2.5 }", "whole number"),
        ("x = { size = 1e30 }", "a million"),
        ("x = { size = 600000 }\ny = { size = 600000 }", "a million"),
        ("x = { min = 1, max = 0 }", "below its `max`"),
        ("x = { min = 'y' }\ny = {}", "condition"),
        ("x = { min = 'ln(-1)' }", "not a number"),
        ("x = { size = 3, min = [0, 1] }", "2 values"),
        ("x = { min = 0, start = -1 }", "`x` starts at -1"),
        ("x = { ordered = true, start = [2, 1] }", "must increase"),
        ("x = { type = 'bit', start = 2 }", "0 or 1"),
        ("x = { type = 'bit', min = 0 }", "only a real variable"),
        ("x = { type = 'permutation', start = [1, 1] }", "once"),
        ("x = { type = 'permutation' }", "needs a `size`"),
        ("x = {}\ny = { type = 'bit' }", "mixed"),
        ("x = { minimum = 0 }", "`min`"),
        ("'2x' = {}", "as a name"),
        ("x = {}\n[define]\nx = 1", "both"),
        ("x = { report = false }", "nothing to report"),
        ("x = {}\n[estimate]\nx = 'x^2'", "already reported"),
    ];
    for (variables, phrase) in cases {
        sample(&format!("log_density = '0'\n[variables]\n{variables}")).refused(&[phrase]);
    }
}

#[test]
fn the_term_at_fault_is_named_with_the_point() {
    sample("log_density = ['-y^2', 'ln(x) - x']\nvariables = { x = {}, y = {} }").refused(&[
        "config.toml:2:24",
        "NaN",
        "at x = -",
        "min = 0",
    ]);
    sample("log_density = ['-y^2', 'x ~ gamma(2, 1)']\nvariables = { x.start = -1, y = {} }")
        .refused(&["config.toml:2:24", "zero", "x = -1"]);
    sample("density = 'x * exp(-x^2)'\nvariables.x = {}").refused(&["negative", "at x = -"]);
    sample("log_density = '-x^2'\ncondition = 'x > 1'\nvariables.x.start = 0").refused(&[
        "config.toml:3:13",
        "false",
        "x = 0",
    ]);
}

#[test]
fn a_tie_in_a_comparison_keeps_its_chance() {
    let result = sample(
        "log_density = ['demand ~ normal(49, 5)', 'x ~ lognormal(0, 0.5)']
         variables = { demand = {}, x = { size = 3, min = 0 } }
         estimate = { full = 'min(demand, 49) / 49 >= 1', best = '(x / max(x))[1] == 1' }",
    )
    .trusted();
    assert_near(estimate(&result, "full"), 0.5);
    assert_near(estimate(&result, "best"), 1.0 / 3.0);
}

#[test]
fn a_number_picks_the_row_that_is_printed_with_it() {
    let data = "site,y\n0,1\n1,5\n2,9\n";
    let keys = "log_density = 'y ~ normal(a[site], 1)'\nvariables.a.size = 'site'\nestimate.it =";
    assert_near(estimate(&sample_with(data, &format!("{keys} 'a[1]'")).trusted(), "it"), 5.0);
    sample_with(data, &format!("{keys} 'a[3]'")).refused(&["no element labelled 3", "[a][1]"]);
}
