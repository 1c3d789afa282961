//! Runs `mh` in a scratch directory, and checks how it ends.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;

/// Runs `mh` in `configs/`.
pub(crate) fn mh(args: &[&str]) -> Ran {
    command_in(&repository().join("configs"), args).output().unwrap().into()
}

/// Runs a config given as text, with `--json` and these flags.
pub(crate) fn run_config(config: &str, flags: &[&str]) -> Ran {
    Scratch::new().run(config, flags)
}

pub(crate) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The path of a file under `MH_REFERENCE_DATA`.
pub(crate) fn reference(name: &str) -> String {
    format!("{}/{name}", std::env::var("MH_REFERENCE_DATA").expect("MH_REFERENCE_DATA is not set"))
}

/// A number in a result, infinities included.
#[track_caller]
pub(crate) fn number(value: &Value) -> f64 {
    let infinite = || value.as_str()?.parse().ok().filter(|number: &f64| number.is_infinite());
    value.as_f64().or_else(infinite).unwrap_or_else(|| panic!("{value} is not a number"))
}

/// The entry of a result's `estimates` that has this name.
#[track_caller]
pub(crate) fn estimate<'a>(result: &'a Value, name: &str) -> &'a Value {
    let found = result["estimates"].as_array().unwrap().iter().find(|entry| entry["name"] == name);
    found.unwrap_or_else(|| panic!("there is no estimate of {name} in {result:#}"))
}

/// Checks that an estimate's `mean`, or an integral's `value`, is within four standard errors.
#[track_caller]
pub(crate) fn assert_near(estimate: &Value, truth: f64) {
    let value = number(estimate.get("mean").unwrap_or(&estimate["value"]));
    let allowed = 4.0 * number(&estimate["se"]) + 1e-9 * truth.abs();
    assert!((value - truth).abs() <= allowed, "{value} is not within {allowed} of {truth}");
}

/// A directory that lasts for one test.
pub(crate) struct Scratch(TempDir);

impl Scratch {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    #[track_caller]
    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        command_in(self.0.path(), args)
    }

    pub(crate) fn mh(&self, args: &[&str]) -> Ran {
        self.command(args).output().unwrap().into()
    }

    /// Writes `config.toml` and runs it, with `--json` and these flags.
    pub(crate) fn run(&self, config: &str, flags: &[&str]) -> Ran {
        self.write("config.toml", config).mh(&[&["run", "config.toml", "--json"], flags].concat())
    }

    /// Starts a long run, and presses Ctrl-C half a second later.
    #[cfg(unix)]
    pub(crate) fn interrupt(&self, args: &[&str]) -> Ran {
        let child =
            self.command(args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        std::thread::sleep(Duration::from_millis(500));
        let signal = format!("kill -INT {}", child.id());
        assert!(Command::new("sh").args(["-c", &signal]).status().unwrap().success());
        child.wait_with_output().unwrap().into()
    }
}

fn command_in(directory: &Path, args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mh"));
    command.current_dir(directory).args(args);
    command
}

/// A finished command.
#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) status: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    /// Checks the exit status.
    #[track_caller]
    pub(crate) fn exits(&self, status: i32) -> &Self {
        assert_eq!(self.status, Some(status), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// The result printed by `--json`.
    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self:#?}"))
    }

    /// The `--json` result of a run that must be trusted.
    #[track_caller]
    pub(crate) fn trusted(&self) -> Value {
        let result = self.exits(0).json();
        assert_eq!(result["trusted"], true);
        result
    }

    /// The `--json` result of a run that must be untrusted, and say why.
    #[track_caller]
    pub(crate) fn untrusted(&self) -> Value {
        let result = self.exits(3).json();
        assert_eq!(result["trusted"], false);
        assert!(result["warnings"][0]["message"].is_string());
        result
    }

    /// Checks that the input was refused, with a message that holds each of these phrases.
    #[track_caller]
    pub(crate) fn refused(&self, phrases: &[&str]) {
        assert_eq!(self.exits(2).stdout, "");
        for phrase in phrases {
            assert!(self.stderr.contains(phrase), "`{phrase}` is not in:\n{}", self.stderr);
        }
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            status: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}
