//! `--sweep`.

use crate::command::NORMAL;
use crate::harness::{Scratch, assert_near, mh, number, run_config};

#[test]
fn each_value_gets_a_run_and_a_row() {
    let scratch = Scratch::new();
    let result =
        scratch.run(NORMAL, &["--sweep", "define.centre=1:3,max(5, 7)", "--out", "out"]).trusted();
    let runs = result["runs"].as_array().unwrap();
    assert_eq!(runs.len(), 4);
    for (run, centre) in runs.iter().zip([1.0, 2.0, 3.0, 7.0]) {
        assert_near(&run["estimates"][0], centre);
    }
    let table = scratch.read("out/sweep.csv");
    assert!(table.starts_with("define.centre,x,x_se,x_ess,"), "{table}");
    assert_eq!(table.lines().count(), 5);
    assert!(scratch.read("out/report.html").contains("4 runs over define.centre"));
}

#[test]
fn the_table_leads_with_what_the_key_changes() {
    let table = mh(&["run", "three-states.toml", "--sweep", "after=1:2"]).exits(0).stdout.clone();
    assert!(table.contains("after  distribution["), "{table}");
}

#[test]
fn the_exit_status_is_the_worst() {
    let flags = ["--set", "run.chains=4", "--sweep", "run.steps=5,20000"];
    let result = run_config(NORMAL, &flags).untrusted();
    assert_eq!(
        (&result["runs"][0]["trusted"], &result["runs"][1]["trusted"]),
        (&false.into(), &true.into())
    );
}

#[test]
fn the_runs_share_the_time_flag() {
    let result = run_config(NORMAL, &["--sweep", "run.seed=1:4", "--time", "400ms"]).json();
    let first_budget = result["runs"][0]["config"]["run"]["time"].as_str().unwrap();
    assert!(number(&first_budget.trim_end_matches('s').parse().unwrap()) <= 0.1);
}

#[test]
fn a_bad_sweep_is_refused() {
    run_config(NORMAL, &["--sweep", "run.steps=100,many"]).refused(&["not `many`"]);
    run_config(NORMAL, &["--sweep", "run.sed=1:3"]).refused(&["did you mean `seed`?"]);
    run_config(NORMAL, &["--sweep", "define.centre=0:1:0.1"]).refused(&["steps of 1"]);
    run_config(NORMAL, &["--sweep", "run.seed=3:1"]).refused(&["backwards"]);
    run_config(NORMAL, &["--sweep", "run.seed=1:99999999999"]).refused(&["limit of 10000"]);
    run_config(NORMAL, &["--sweep", "define.centre=oops,1"])
        .refused(&["with define.centre = oops"]);
}

#[test]
fn a_value_refused_on_the_way_loses_no_other_run() {
    let scratch = Scratch::new();
    let ran = scratch.run(NORMAL, &["--sweep", "define.centre=1,oops,3", "--out", "out"]);
    assert!(ran.exits(2).stderr.contains("with define.centre = oops"));
    let result = ran.json();
    assert_eq!((&result["trusted"], &result["runs"][1]["trusted"]), (&false.into(), &false.into()));
    assert_near(&result["runs"][0]["estimates"][0], 1.0);
    assert_near(&result["runs"][2]["estimates"][0], 3.0);
    assert_eq!(scratch.read("out/sweep.csv").lines().count(), 4);
}
