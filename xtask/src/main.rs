//! Development commands. This crate has no dependencies, so that it builds in a moment.

use std::env;
use std::io::{self, Error};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

const USAGE: &str = "\
usage: cargo xtask COMMAND

  run CONFIG.toml... [FLAGS]  mh run in release mode, with --out target/runs/NAME
  ci                          every check that CI makes
  bench [FILTER]              the criterion benchmarks
  calibrate [FLAGS]           how often 95% intervals hold the truth
  compare [AREA...] [--full]  mh beside other tools; PYTHON names the interpreter";

fn main() -> ExitCode {
    let args: Vec<String> = env::args().skip(1).collect();
    let rest = args.get(1..).unwrap_or_default();
    let status = match args.first().map(String::as_str) {
        Some("run") => run(rest),
        Some("ci") => status(Command::new("bash").arg(root().join(".ci/run"))),
        Some("bench") => status(cargo("bench --package mh-benches --").args(rest)),
        Some("calibrate") => {
            status(cargo("run --release --package mh-benches --bin calibrate --").args(rest))
        }
        Some("compare") => compare(rest),
        _ => Err(Error::other(USAGE)),
    };
    ExitCode::from(status.unwrap_or_else(|error| {
        eprintln!("{error}");
        2
    }))
}

/// Runs each config in turn, and gives the worst exit status.
fn run(args: &[String]) -> io::Result<u8> {
    let (configs, flags) = args.split_at(args.iter().take_while(|a| !a.starts_with('-')).count());
    if configs.is_empty() {
        return Err(Error::other(USAGE));
    }
    let mh = build_mh()?;
    let mut statuses = Vec::new();
    for config in configs.iter().map(Path::new) {
        if configs.len() > 1 {
            eprintln!("\n==> {}", config.display());
        }
        let mut command = Command::new(&mh);
        command.arg("run").arg(config).args(flags);
        if !flags.iter().any(|flag| flag.split('=').next() == Some("--out")) {
            let name = config.file_stem().unwrap_or_default();
            command.arg("--out").arg(target().join("runs").join(name));
        }
        statuses.push(status(&mut command)?);
        if statuses.contains(&130) {
            break;
        }
    }
    // No result is worse than an untrusted one.
    Ok([130, 1, 2, 3].into_iter().find(|worst| statuses.contains(worst)).unwrap_or(0))
}

/// Installs the peers in a virtual environment of their own, and runs the comparison there.
fn compare(args: &[String]) -> io::Result<u8> {
    let mh = build_mh()?;
    let (benches, venv) = (root().join("benches"), target().join("peers"));
    let python = venv.join(if cfg!(windows) { "Scripts/python" } else { "bin/python" });
    if !venv.exists() {
        let base = env::var_os("PYTHON").unwrap_or_else(|| "python3".into());
        succeed(Command::new(base).args(["-m", "venv"]).arg(&venv))?;
    }
    let install = ["-m", "pip", "install", "--quiet", "--requirement", "compare/requirements.txt"];
    succeed(Command::new(&python).args(install).current_dir(&benches))?;
    if args.iter().all(|arg| arg.starts_with('-')) || args.iter().any(|arg| arg == "python") {
        succeed(Command::new(&python).args(&install[..4]).arg(root()))?;
    }
    status(
        Command::new(python)
            .args(["-m", "compare"])
            .args(args)
            .env("MH", mh)
            .env("PYTHONPATH", benches),
    )
}

fn build_mh() -> io::Result<PathBuf> {
    succeed(&mut cargo("build --release --package mh-cli"))?;
    Ok(target().join("release/mh"))
}

fn cargo(words: &str) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.args(words.split(' '));
    command
}

fn status(command: &mut Command) -> io::Result<u8> {
    let program = command.get_program().display().to_string();
    let exit = command.status().map_err(|e| Error::other(format!("can't run {program}: {e}")))?;
    // A crash, or death by a signal, counts as a failure outside the input.
    Ok(exit.code().filter(|code| [0, 2, 3, 130].contains(code)).unwrap_or(1) as u8)
}

fn succeed(command: &mut Command) -> io::Result<()> {
    match status(command)? {
        0 => Ok(()),
        _ => Err(Error::other(format!("failed: {command:?}"))),
    }
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

fn target() -> PathBuf {
    let chosen = env::var_os("CARGO_TARGET_DIR").and_then(|path| std::path::absolute(path).ok());
    chosen.unwrap_or_else(|| root().join("target"))
}
