//! `--out`: what it may replace, and what it never touches.

use std::fs;
use std::process::Stdio;

use crate::command::NORMAL;
use crate::harness::{Ran, Scratch, number};

#[test]
fn an_input_is_never_overwritten() {
    let scratch = Scratch::new();
    let data = "y\n1\n2\n";
    let config =
        "kind = 'sample'\ndata = 'draws.csv'\nlog_density = 'y ~ normal(mu, 1)'\nvariables.mu = {}";
    scratch.write("draws.csv", data).run(config, &["--out", "."]).refused(&["overwrite"]);
    assert_eq!(scratch.read("draws.csv"), data);
}

#[test]
fn a_new_result_takes_away_only_the_old_results_files() {
    let scratch = Scratch::new();
    scratch.write("out/solution.csv", "mine").run(NORMAL, &["--out", "out"]).trusted();
    assert!(scratch.read("out/draws.csv").starts_with("chain,draw,x\n1,1,"));
    scratch.mh(&["integrate", "x", "x=0..1", "--out", "out"]).exits(0);
    assert_eq!(names_in(&scratch, "out"), ["report.html", "result.json", "solution.csv"]);
}

#[cfg(unix)]
#[test]
fn a_failed_write_leaves_the_earlier_files_whole() {
    let scratch = Scratch::new();
    scratch.run(NORMAL, &["--out", "out"]).trusted();
    let contents = || {
        names_in(&scratch, "out")
            .iter()
            .map(|name| scratch.read(&format!("out/{name}")))
            .collect::<Vec<_>>()
    };
    let before = contents();
    // A cap on file size stands in for a full disk. A few draws fit under it, but not the page.
    let capped = "trap '' XFSZ; ulimit -f 4; exec \"$0\" run config.toml --seed 2 --set run.draws=10 --out out";
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", capped, env!("CARGO_BIN_EXE_mh")]).current_dir(scratch.path(""));
    let failed = Ran::from(shell.output().unwrap());
    assert!(failed.exits(1).stderr.contains("cannot write to `out`"));
    assert!(failed.stdout.contains("Mean of x"));
    assert_eq!(contents(), before);
}

#[test]
fn someone_elses_file_is_refused_before_computing() {
    // Without the refusal, this would take ten minutes.
    let flags = ["--out", "out", "--time", "10m"];
    let listing = r#"{ "files": ["result.json", "draws.csv"] }"#;
    for (name, text) in [("draws.csv", "mine"), ("report.html", ""), ("result.json", listing)] {
        let scratch = Scratch::new();
        let path = format!("out/{name}");
        scratch.write(&path, text).run(NORMAL, &flags).refused(&[&path, "move it away"]);
        assert_eq!(
            (names_in(&scratch, "out"), scratch.read(&path)),
            (vec![name.into()], text.into())
        );
    }
}

#[test]
fn an_edited_file_is_neither_replaced_nor_deleted() {
    type Edit = fn(String) -> String;
    let edits: [(&str, Edit); 5] = [
        ("draws.csv", |text| text + "my note\n"),
        ("report.html", |text| text.replace("Mean of", "Average")),
        ("result.json", |text| text.replace("\"seed\": 1", "\"seed\": 2")),
        ("result.json", |text| text.replacen('{', "{ \"note\": \"mine\",", 1)),
        ("result.json", |text| text.replace("\n  }\n}\n", "\n  },\"note\":1\n}\n")),
    ];
    for (name, edit) in edits {
        let (scratch, path) = (Scratch::new(), format!("out/{name}"));
        scratch.run(NORMAL, &["--out", "out"]).trusted();
        scratch.run(NORMAL, &["--out", "out"]).trusted();
        let edited = edit(scratch.read(&path));
        scratch.write(&path, &edited).run(NORMAL, &["--out", "out"]).refused(&[&path, "changed"]);
        scratch.mh(&["integrate", "x", "x=0..1", "--out", "out"]).refused(&[&path]);
        assert_eq!(scratch.read(&path), edited);
    }
}

#[test]
fn a_result_cannot_claim_files_outside_its_folder() {
    let scratch = Scratch::new();
    let result = fs::read_to_string(crate::stored::fixture("cubature/1/result.json")).unwrap();
    scratch.write("out/result.json", result.replace("\"report.html\"", "\"../notes.txt\""));
    scratch.write("notes.txt", "mine").run(NORMAL, &["--out", "out"]).trusted();
    assert_eq!(scratch.read("notes.txt"), "mine");
}

#[test]
fn an_earlier_results_file_is_not_replaced_while_it_is_an_input() {
    let scratch = Scratch::new();
    scratch.write("c.csv", "x,y\n0,0\n3,4\n3,0\n").mh(&["tsp", "c.csv", "--out", "out"]).exits(0);
    scratch.mh(&["tsp", "out/tour.csv", "--out", "out"]).refused(&["overwrite this input"]);
}

#[cfg(unix)]
#[test]
fn a_file_that_appears_during_the_run_costs_neither_it_nor_the_result() {
    let scratch = Scratch::new();
    let config = "kind = 'sample'\ndata = '/dev/stdin'\nlog_density = 'y ~ normal(mu, 1)'\nvariables.mu = {}";
    let mut command = scratch.write("c.toml", config).command(&["run", "c.toml", "--out", "out"]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // More than a pipe holds, so that the run has begun once this is written.
    let table = format!("y\n{}", "1.5\n".repeat(100_000));
    std::io::Write::write_all(child.stdin.as_mut().unwrap(), table.as_bytes()).unwrap();
    scratch.write("out/draws.csv", "mine");
    let ran = Ran::from(child.wait_with_output().unwrap());
    assert_eq!(scratch.read("out/draws.csv"), "mine");
    let kept = ran.exits(1).stderr.split('`').nth(1).unwrap();
    scratch.mh(&["merge", kept, "--json"]).trusted();
}

#[test]
fn runs_that_share_a_folder_leave_one_whole_result() {
    let scratch = Scratch::new();
    scratch.write("a.toml", NORMAL).write("c.csv", "x,y\n0,0\n3,4\n3,0\n");
    let start = |seed: usize| {
        let kind = if seed.is_multiple_of(3) { ["tsp", "c.csv"] } else { ["run", "a.toml"] };
        let mut command = scratch.command(&kind);
        command.args(["--seed", &seed.to_string(), "--set", "run.draws=64", "--out", "out", "-q"]);
        command.spawn().unwrap()
    };
    let children: Vec<_> = (0..12).map(start).collect();
    assert!(children.into_iter().all(|mut child| child.wait().unwrap().success()));
    let result: serde_json::Value = scratch.read("out/result.json").parse().unwrap();
    let mut listed: Vec<_> = result["files"].as_array().unwrap().iter().collect();
    listed.sort_by_key(|name| name.as_str());
    assert_eq!(listed, names_in(&scratch, "out").iter().collect::<Vec<_>>());
    // This is refused unless every file is as the result recorded it.
    assert_eq!(number(&scratch.run(NORMAL, &["--out", "out"]).trusted()["format"]), 1.0);
}

pub(crate) fn names_in(scratch: &Scratch, directory: &str) -> Vec<String> {
    let entries = fs::read_dir(scratch.path(directory)).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn stan_csv_holds_every_chain_however_many_there_are() {
    let scratch = Scratch::new();
    let flags = ["--out", "out", "--stan-csv", "--set", "run.chains=7", "--set", "run.steps=20"];
    scratch.run(NORMAL, &flags);
    let rows =
        |name: &str| scratch.read(name).lines().filter(|it| !it.starts_with('#')).count() - 1;
    assert_eq!(4 * rows("out/stan/chain-4.csv"), rows("out/draws.csv"));
}

#[test]
fn generated_quantities_need_stored_draws() {
    let scratch = Scratch::new();
    scratch.write("noise.stan", "generated quantities { real z = normal_rng(0, 1); }");
    scratch.mh(&["run", "noise.stan", "--set", "run.draws=0"]).refused(&["stored draws"]);
}

#[test]
fn an_opened_result_is_written_again_with_its_own_files_alone() {
    let scratch = Scratch::new();
    let run = |seed| scratch.run(NORMAL, &["--out", "out", "--seed", seed]).trusted();
    run("1");
    let opened = mh_run::open(&scratch.path("out"), &mh_run::Disk).unwrap();
    let save = |folder: &str| {
        let destination = mh_run::Destination::new(&scratch.path(folder), &opened.tables());
        destination.unwrap().write(&mut opened.clone()).unwrap();
    };
    let contents = || ["out/draws.csv", "out/report.html"].map(|name| scratch.read(name));
    let before = contents();
    save("out");
    assert_eq!(contents(), before);
    run("2");
    save("later");
    assert_eq!(names_in(&scratch, "later"), ["report.html", "result.json"]);
}
