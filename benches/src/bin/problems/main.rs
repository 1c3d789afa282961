//! Puts random problems with known answers to an `mh` binary, and counts how many it answers, and
//! how many it is trusted on and wrong.
//!
//! The problems are of the kinds that fool samplers: modes, necks and rare events. Each is decided
//! by its set and its number. Methods are developed against one set, and judged by the other.

mod hierarchies;
mod modes;
mod problem;
mod spins;
mod systems;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Instant;

use problem::{Dice, Problem};
use serde_json::Value;

const USAGE: &str = "usage: problems MH [--set development|published] [--count N] [--first N] \
                     [--keep FOLDER] [KIND...]";

type Kind = (&'static str, fn(&mut Dice) -> Problem);

const KINDS: [Kind; 10] = [
    ("mixtures", modes::mixture),
    ("clusters", modes::clusters),
    ("periodic", modes::periodic),
    ("normal-effects", hierarchies::normal),
    ("gamma-effects", hierarchies::gamma),
    ("beta-effects", hierarchies::beta),
    ("systems", systems::system),
    ("rare-costs", systems::cost),
    ("mean-field", spins::mean_field),
    ("lattices", spins::lattice),
];

/// The seed of each set. Once a method has been mended on a published problem, that set gets a new one.
const SETS: [(&str, u64); 2] = [("development", 1), ("published", 3)];

/// An answer is wrong if it is more than this many standard errors from the truth.
const MOST_ERROR: f64 = 4.5;
/// The marks: the greatest share that may be trusted and wrong, and the least that is answered.
const MOST_WRONG: f64 = 0.005;
const LEAST_ANSWERED: f64 = 0.9;

struct Options {
    binary: PathBuf,
    /// The seed of the set.
    set: u64,
    first: u64,
    count: u64,
    /// Where to leave the configs of problems that weren't answered rightly.
    keep: Option<PathBuf>,
    kinds: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Outcome {
    Right,
    Unanswered,
    Wrong,
}

fn main() -> ExitCode {
    let Some(options) = Options::parse(std::env::args().skip(1)) else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    println!("| kind | problems | right | unanswered | trusted and wrong | seconds |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: |");
    let (began, mut all) = (Instant::now(), Vec::new());
    for (place, (name, make)) in (0..).zip(KINDS) {
        if !options.kinds.is_empty() && !options.kinds.iter().any(|kind| kind == name) {
            continue;
        }
        let numbers = options.first..options.first + options.count;
        let numbers = numbers.filter(|number| number % KINDS.len() as u64 == place);
        let attempt =
            |number| options.attempt(name, number, &make(&mut Dice::new(options.set, number)));
        let kind_began = Instant::now();
        match numbers.map(attempt).collect::<std::io::Result<Vec<_>>>() {
            Ok(outcomes) => {
                print_row(name, &outcomes, kind_began);
                all.extend(outcomes);
            }
            Err(error) => {
                eprintln!("can't run {}: {error}", options.binary.display());
                return ExitCode::from(2);
            }
        }
    }
    print_row("all", &all, began);
    let share = |outcome| count(&all, outcome) as f64 / all.len() as f64;
    let is_met = share(Outcome::Wrong) <= MOST_WRONG && share(Outcome::Right) >= LEAST_ANSWERED;
    if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn count(outcomes: &[Outcome], outcome: Outcome) -> usize {
    outcomes.iter().filter(|&&it| it == outcome).count()
}

fn print_row(name: &str, outcomes: &[Outcome], began: Instant) {
    let [right, unanswered, wrong] =
        [Outcome::Right, Outcome::Unanswered, Outcome::Wrong].map(|it| count(outcomes, it));
    let (all, seconds) = (outcomes.len(), began.elapsed().as_secs_f64());
    println!("| {name} | {all} | {right} | {unanswered} | {wrong} | {seconds:.1} |");
}

impl Options {
    fn parse(mut arguments: impl Iterator<Item = String>) -> Option<Self> {
        let binary = arguments.next().filter(|first| !first.starts_with("--"))?.into();
        let mut options =
            Self { binary, set: SETS[0].1, first: 0, count: 1000, keep: None, kinds: Vec::new() };
        while let Some(argument) = arguments.next() {
            match argument.as_str() {
                "--set" => {
                    let name = arguments.next()?;
                    options.set = SETS.iter().find(|set| set.0 == name)?.1;
                }
                "--count" => options.count = arguments.next()?.parse::<u32>().ok()?.into(),
                "--first" => options.first = arguments.next()?.parse::<u32>().ok()?.into(),
                "--keep" => options.keep = Some(arguments.next()?.into()),
                _ if KINDS.iter().any(|kind| kind.0 == argument) => options.kinds.push(argument),
                _ => return None,
            }
        }
        Some(options)
    }

    /// Runs one problem under the default settings, with its number for a seed.
    fn attempt(&self, kind: &str, number: u64, problem: &Problem) -> std::io::Result<Outcome> {
        let Problem { config, truth } = problem;
        let config = format!("# The answer is {truth:e}.\n{config}\n");
        let path = std::env::temp_dir().join(format!("mh-problem-{}.toml", std::process::id()));
        std::fs::write(&path, &config)?;
        let answer = answer(&self.binary, &path, number);
        std::fs::remove_file(&path)?;
        let outcome = match answer? {
            Some((value, se)) if (value - truth).abs() <= MOST_ERROR * se + 1e-7 * truth.abs() => {
                Outcome::Right
            }
            Some(_) => Outcome::Wrong,
            None => Outcome::Unanswered,
        };
        if let Some(folder) = self.keep.as_ref().filter(|_| outcome != Outcome::Right) {
            std::fs::create_dir_all(folder)?;
            std::fs::write(folder.join(format!("{outcome:?}-{kind}-{number}.toml")), config)?;
        }
        Ok(outcome)
    }
}

/// The integral, or the estimate named `answer`, and its standard error, if the result is trusted.
fn answer(binary: &Path, config: &Path, seed: u64) -> std::io::Result<Option<(f64, f64)>> {
    let mut command = Command::new(binary);
    let output =
        command.arg("run").arg(config).args(["--json", "--seed", &seed.to_string()]).output()?;
    let result: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let mut estimates = result["estimates"].as_array().into_iter().flatten();
    let (value, se) = match estimates.find(|estimate| estimate["name"] == "answer") {
        Some(estimate) => (&estimate["mean"], &estimate["se"]),
        None => (&result["value"], &result["se"]),
    };
    Ok(value.as_f64().zip(se.as_f64()).filter(|_| output.status.success()))
}
