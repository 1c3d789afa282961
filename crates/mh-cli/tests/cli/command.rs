//! What every command shares: configs, flags, errors, exit statuses and output files.

use std::fs;
use std::process::Stdio;

use crate::harness::{Ran, Scratch, mh, number, run_config};

pub(crate) const NORMAL: &str = "\
kind = \"sample\"
log_density = \"-(x - centre)^2 / 2\"
[variables]
x = {}
[define]
centre = 3
";

#[test]
fn every_command_has_help_with_an_example() {
    let overview = mh(&["--help"]).exits(0).stdout.clone();
    let listed = overview.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands: Vec<_> = listed.map_while(|line| line.split_whitespace().next()).collect();
    assert_eq!(commands.len(), 14);
    for command in commands.into_iter().filter(|&command| command != "help") {
        let help = mh(&[command, "--help"]).exits(0).stdout.clone();
        let (_, example) = help.split_once("Example").expect(command);
        assert!(example.contains(&format!("mh {command}")), "{help}");
    }
}

#[test]
fn completions_know_the_commands_and_flags() {
    for shell in ["bash", "zsh", "fish"] {
        let script = mh(&["completions", shell]).exits(0).stdout.clone();
        assert!(script.contains("knapsack") && script.contains("sweep"));
    }
}

#[test]
fn the_schema_lists_each_kinds_keys() {
    let schema = mh(&["schema"]).exits(0).json();
    let kinds = schema["oneOf"].as_array().unwrap();
    assert_eq!(kinds.len(), 8);
    let sample = &kinds[0]["properties"];
    assert_eq!(sample["kind"]["const"], "sample");
    assert!(sample["run"]["properties"]["seed"]["description"].is_string());
    assert!(sample["variables"].is_object() && sample["log_density"].is_object());
    assert!(sample["cities"].is_null());
}

#[test]
fn a_result_records_its_config_with_defaults() {
    let result = run_config(NORMAL, &[]).trusted();
    assert_eq!((&result["format"], &result["kind"]), (&1.into(), &"sample".into()));
    assert_eq!(result["version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(result["config"]["run"]["seed"], 1);
    assert_eq!(result["config"]["sampler"]["method"], "auto");
    assert_eq!(result["stopped"], "precision");

    let again = run_config(&toml::to_string(&result["config"]).unwrap(), &[]).trusted();
    assert_eq!(again["estimates"], result["estimates"]);
}

#[test]
fn set_overrides_any_key() {
    let flags =
        ["--set", "run.steps=1e3", "--set", "define.centre=2*5", "--set", "title=2020-01-10"];
    let result = run_config(NORMAL, &flags).trusted();
    assert_eq!(result["config"]["run"]["steps"], 1000);
    assert_eq!(result["config"]["title"], "2020-01-10");
    assert_eq!(number(&result["estimates"][0]["mean"]).round(), 10.0);
}

#[test]
fn a_mistake_is_marked_where_it_was_written() {
    let misspelt = run_config(&NORMAL.replace("log_density", "log_densty"), &[]);
    misspelt.refused(&["config.toml:2:1", "^^^^^^^^^^", "did you mean `log_density`?"]);
    run_config(&format!("{NORMAL}[run]\nstep = 5"), &[]).refused(&[":8:1", "`steps`?"]);
    run_config(&format!("seed = 5\n{NORMAL}"), &[]).refused(&["under `[run]`"]);
    run_config("kind = \"smaple\"", &[]).refused(&["did you mean `sample`?"]);
    run_config("title = \"none\"", &[]).refused(&["`kind` is missing", "config.toml"]);
    run_config("kind = \"tsp\nopen = true", &[]).refused(&["not valid TOML", "config.toml:1:"]);
    run_config(NORMAL, &["--set", "run.steps=1.5"]).refused(&["command line", "whole number"]);
    run_config(NORMAL, &["--set", "run.chains=0"]).refused(&["at least 1"]);
    run_config(NORMAL, &["--time", "soon"]).refused(&["such as 200ms"]);
    mh(&["run", "europe.csv"]).refused(&["not a config"]);
    mh(&["tsp", "tsp.toml"]).refused(&["`mh run`"]);
    mh(&["run", "absent.toml"]).refused(&["no file `absent.toml`"]);
}

#[test]
fn a_config_reads_the_same_however_it_was_saved() {
    let scratch = Scratch::new();
    let config = "kind = 'chain'\ntitle = 'Café crème'\nmatrix = [[1]] # one state\nfull = true\n";
    let wide = [0xfeff].into_iter().chain(config.encode_utf16()).flat_map(u16::to_le_bytes);
    let saved: [Vec<u8>; 4] = [
        config.replace('\n', "\r").into(),
        format!("\u{feff}{}", config.replace('\n', "\r\n")).into(),
        config.chars().map(|next| next as u8).collect(),
        wide.collect(),
    ];
    let expected = scratch.run(config, &[]).trusted();
    for bytes in saved {
        let result = scratch.write("c.toml", bytes).mh(&["run", "c.toml", "--json"]).trusted();
        assert_eq!(result["config"], expected["config"]);
    }
    run_config("kind = “tsp”", &[]).refused(&["curly quotes"]);
    run_config("kind = 'tsp'\ncities = \"C:\\my\\stops.csv\"", &[]).refused(&["single quotes"]);
}

#[test]
fn a_caret_allows_for_escapes_and_line_breaks_in_a_formula() {
    let formula = "\"\"\"\n-x^2\\t\\u002b \\\n   1 + oops\"\"\"";
    let config = NORMAL.replace("\"-(x - centre)^2 / 2\"", formula);
    run_config(&config, &[]).refused(&["config.toml:4:8", "|        ^^^^"]);
}

#[test]
fn paths_are_relative_to_the_config_and_columns_can_be_renamed() {
    let scratch = Scratch::new();
    let config = "kind = 'sample'\ndata = 'doses.csv'\nlog_density = 'dose ~ normal(mu, 1)'\n\
                  variables.mu = {}\ncolumns.dose = 'Dose (mg)'";
    scratch.write("study/model.toml", config).write("study/doses.csv", "Dose (mg)\n1,5\n2,5\n");
    let result = scratch.mh(&["run", "study/model.toml", "--json"]).trusted();
    assert_eq!(number(&result["estimates"][0]["mean"]).round(), 2.0);
    let misnamed = scratch.mh(&["run", "study/model.toml", "--set", "columns.dose=Dos (mg)"]);
    misnamed.refused(&["did you mean `Dose (mg)`?"]);
}

#[cfg(unix)]
#[test]
fn a_dash_names_standard_input() {
    let scratch = Scratch::new();
    let table = fs::File::open(scratch.write("t", "x,y\n0,0\n3,4\n").path("t")).unwrap();
    let ran = Ran::from(scratch.command(&["tsp", "-", "--json"]).stdin(table).output().unwrap());
    assert_eq!(number(&ran.trusted()["length"]), 10.0);
}

#[test]
fn quiet_prints_nothing_and_json_prints_only_the_result() {
    let scratch = Scratch::new();
    let quiet = scratch.write("c.toml", NORMAL).mh(&["run", "c.toml", "--quiet"]);
    assert_eq!((quiet.exits(0).stdout.as_str(), quiet.stderr.as_str()), ("", ""));
    let json = scratch.mh(&["run", "c.toml", "--json", "--out", "a/b"]);
    assert_eq!(
        (json.exits(0).stdout.as_str(), json.stderr.as_str()),
        (&*scratch.read("a/b/result.json"), "")
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_standard_output_is_a_failure() {
    let full = fs::File::create("/dev/full").unwrap();
    let failed = Ran::from(Scratch::new().command(&["schema"]).stdout(full).output().unwrap());
    assert!(failed.exits(1).stderr.contains("standard output"));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let scratch = Scratch::new();
    let mut command = scratch.write("c.toml", NORMAL).command(&["run", "c.toml", "--out", "out"]);
    let ran = Ran::from(command.stdout(Stdio::from(writer)).output().unwrap());
    assert_eq!(ran.exits(0).stderr, "");
    assert!(scratch.path("out/result.json").exists());
}

#[test]
fn the_time_budget_covers_reading() {
    let scratch = Scratch::new();
    scratch.write("big.csv", format!("y\n{}", "1.5\n".repeat(600_000)));
    let config =
        "kind = 'sample'\ndata = 'big.csv'\nlog_density = 'y ~ normal(mu, 1)'\nvariables.mu = {}";
    assert!(scratch.run(config, &["--time", "1us"]).exits(3).stderr.contains("time ran out"));
}
