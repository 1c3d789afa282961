//! What a run says that it read, and the keys that settle an ambiguous table.

use serde_json::json;

use crate::harness::{Ran, Scratch};

fn knapsack(file: &str, flags: &[&str]) -> Ran {
    let command = ["knapsack", "kit.csv", "--capacity", "99"];
    Scratch::new().write("kit.csv", file).mh(&[&command, flags].concat())
}

#[test]
fn the_terminal_and_the_result_say_what_was_read() {
    let file = "Our kit\nname,value,weight,colour\ntent,5,2,red\nrope,4,1,blue\nTotal,9,3,\n";
    let line = "2 rows of kit.csv (name, value, weight); left out line 1 (title), line 5 (total)";
    let shown = Vec::from_iter(knapsack(file, &[]).exits(0).stdout.split_whitespace()).join(" ");
    assert!(shown.contains(line), "{shown}");

    let input = &knapsack(file, &["--json"]).trusted()["inputs"][0];
    assert_eq!(
        [&input["rows"], &input["columns"]],
        [&json!(2), &json!(["name", "value", "weight"])]
    );
    assert_eq!(input["left_out"][1], json!({ "first": 5, "last": 5, "reason": "total" }));
}

#[test]
fn each_refusal_names_a_key_that_settles_it() {
    let total = "name,value,weight\nShell,1,1\nBP,2,1\nTotal,7,1\n";
    let grouped = "value;weight\n1.200;1\n950;1\n";
    for (file, setting, value) in [
        (total, "footer=true", 3.0),
        (total, "footer=false", 10.0),
        (grouped, "decimal=,", 2150.0),
        (grouped, "decimal=.", 951.2),
    ] {
        knapsack(file, &[]).refused(&[&format!("--set {setting}")]);
        assert_eq!(knapsack(file, &["--json", "--set", setting]).trusted()["value"], value);
    }
}

#[test]
fn the_user_may_say_which_column_names_the_subject_or_that_none_does() {
    let scratch = Scratch::new();
    scratch.write("panel.csv", "ptnum,state\n1,well\n1,dead\n2,well\n2,dead\n");
    let chain = |flags: &[&str]| {
        scratch.mh(&[&["chain", "panel.csv", "--layout", "sequence", "--json"], flags].concat())
    };
    chain(&[]).refused(&["columns.id='ptnum'"]);
    assert_eq!(chain(&["--set", "columns.id=ptnum"]).trusted()["matrix"][1], json!([0.0, 1.0]));
    assert_eq!(chain(&["--set", "columns.id="]).trusted()["matrix"][1], json!([1.0, 0.0]));
}

#[test]
fn a_file_of_spins_is_solved_in_spins() {
    let scratch = Scratch::new();
    scratch.write("ising.coo", "# vartype=SPIN\n0 0 0.5\n0 1 1.0\n");
    let result = scratch.mh(&["qubo", "ising.coo", "--json"]).trusted();
    assert_eq!([&result["value"], &result["assignment"]], [&json!(-1.5), &json!([-1, 1])]);
}

#[test]
fn a_quoted_line_cannot_start_an_escape_code() {
    let ran = Scratch::new().run("kind = '\u{9b}31m'", &[]);
    ran.refused(&["kind = '\u{fffd}31m'"]);
    assert!(!ran.stderr.contains('\u{9b}'));
}

#[test]
fn the_data_flag_means_the_file_that_the_shell_would() {
    let scratch = Scratch::new();
    let config = "kind = 'integrate'\nintegrand = 'b * sum(y)'\nvariables.b = { type = 'bit' }";
    scratch.write("old/sum.toml", config).write("old/y.csv", "y\n1\n").write("y.csv", "y\n2\n");
    let result = scratch.mh(&["run", "old/sum.toml", "--data", "y.csv", "--json"]).trusted();
    assert_eq!(result["value"], 2.0);
}

#[test]
fn a_table_of_groups_is_matched_by_name_and_never_by_chance() {
    let config = "kind = 'integrate'\ndata = ['rows.csv', 'groups.csv']\n\
                  integrand = 'b * sum(y * u[g])'\nvariables.b = { type = 'bit' }";
    let run = |rows: &str, groups: &str| {
        let scratch = Scratch::new();
        scratch.write("rows.csv", rows).write("groups.csv", groups);
        scratch.run(config, &[])
    };
    let (named, numbered) = ("g,y\nB,1\nA,2\nB,3\n", "g,y\n2,1\n1,2\n2,3\n");
    for (rows, groups) in [
        (named, "g,u\nA,1\nC,5\nB,10\n"),
        (numbered, "g,u\n1,1\n2,10\n"),
        (numbered, "name,u\nA,1\nB,10\n"),
    ] {
        assert!((run(rows, groups).trusted()["value"].as_f64().unwrap() - 42.0).abs() < 1e-12);
    }
    for (rows, groups, cause) in [
        (named, "name,u\nA,1\nB,10\n", "doesn't say which is which"),
        (named, "g,u\nA,1\nb,10\n", "no row whose `g` is B"),
        (numbered, "g,u\n2,10\n1,1\n", "in order if they are numbered"),
    ] {
        assert!(run(rows, groups).exits(2).stderr.contains(cause), "{cause}");
    }
}
