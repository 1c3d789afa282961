//! The command line, and the config that each quick command stands for.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::{Parser, Subcommand, ValueHint};
use mh_run::{Error, Setting};
use unicode_normalization::UnicodeNormalization;

type Result<T> = std::result::Result<T, Error>;

const OVERVIEW: &str = "\
Examples:
  mh run model.toml --out results
  mh run model.stan --data data.json
  mh integrate 'exp(-x^2)' x=-inf..inf
  mh minimise 'x^2 + 10 * sin(3 * x)' x=-5..5
  mh tsp cities.csv --time 2s

Exit status: 0 trusted, 1 failed, 2 bad input, 3 not to be trusted, 130 interrupted.";

/// Answers questions with Markov chains: expectations, integrals, tours and long-run behaviour.
#[derive(Debug, Parser)]
#[command(name = "mh", version, after_help = OVERVIEW, args_override_self = true)]
pub(crate) struct Args {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) flags: Flags,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Run the experiment that a config file describes, or a Stan program
    #[command(after_help = "Examples:\n  mh run model.toml --out results\n  \
                            mh run model.stan --data data.json\n  \
                            mh run model.toml --sweep sampler.scale=0.5,1,2")]
    Run {
        /// A TOML file with a `kind`, or a .stan file
        #[arg(value_name = "CONFIG.toml")]
        config: PathBuf,
        /// The data: a table, or for a Stan program also JSON
        #[arg(long, value_name = "FILE")]
        data: Option<PathBuf>,
    },
    #[command(flatten)]
    Quick(Quick),
    /// Derive the exact transition matrix of a small discrete sampler, and check it
    #[command(after_help = "Example:\n  mh audit configs/knapsack-value.toml")]
    Audit {
        /// A config whose states are bits or orderings
        #[arg(value_name = "CONFIG.toml")]
        config: PathBuf,
    },
    /// Pool runs of one config that were made with different seeds
    #[command(after_help = "Example:\n  mh merge runs/1 runs/2 runs/3 --out pooled")]
    Merge {
        /// Directories written by `--out`
        #[arg(value_name = "DIR", required = true, value_hint = ValueHint::DirPath)]
        runs: Vec<PathBuf>,
    },
    /// Print the JSON Schema of config files, for editors
    #[command(after_help = "Example:\n  mh schema > mh.schema.json")]
    Schema,
    /// Print a script that completes commands in a shell
    #[command(after_help = "Example:\n  source <(mh completions bash)")]
    Completions {
        /// The shell to write it for
        shell: clap_complete::Shell,
    },
}

/// Commands that need no config file.
#[derive(Debug, Subcommand)]
pub(crate) enum Quick {
    /// Integrate a formula
    #[command(after_help = "Examples:\n  mh integrate 'x * y^2' x=0..1 y=0..pi\n  \
                            mh integrate 'exp(-x^2)' x=-inf..inf --rtol 1e-6")]
    Integrate {
        /// The function to integrate, in quotes
        #[arg(allow_hyphen_values = true)]
        formula: String,
        /// The range of each variable, such as x=0..1 or y=-inf..inf
        #[arg(value_name = "NAME=LOW..HIGH", required = true)]
        ranges: Vec<String>,
        /// Stop when the 95% half-width is within this share of the value [default: 1e-4]
        #[arg(long, value_name = "R")]
        rtol: Option<String>,
        /// Stop when the 95% half-width is within this amount
        #[arg(long, value_name = "A")]
        atol: Option<String>,
    },
    /// Find where a formula is least
    #[command(
        visible_alias = "minimize",
        after_help = "Examples:\n  \
        mh minimise 'x^2 + 10 * sin(3 * x) + y^2' x=-5..5 y=-inf..inf\n  \
        mh minimise 'x + y' x=0..9 y=0..9 --condition 'x * y >= 4'"
    )]
    Minimise(OptimiseArgs),
    /// Find where a formula is greatest
    #[command(
        visible_alias = "maximize",
        after_help = "Example:\n  \
        mh maximise 'x * y' x=0..inf y=0..inf --condition 'x + 2 * y == 10'"
    )]
    Maximise(OptimiseArgs),
    /// Find a short tour through cities
    #[command(after_help = "Examples:\n  mh tsp cities.csv --out route\n  \
                            mh tsp stops.xlsx --open --start Depot --time 5s")]
    Tsp {
        /// A TSPLIB file, a table with `x, y` or `lat, lon`, or a square table of costs
        file: PathBuf,
        /// Find a path that does not return to its start
        #[arg(long)]
        open: bool,
        /// The city to begin at
        #[arg(long, value_name = "NAME")]
        start: Option<String>,
        /// The city to finish at
        #[arg(long, value_name = "NAME")]
        end: Option<String>,
    },
    /// Choose the most valuable items that fit
    #[command(after_help = "Example:\n  mh knapsack items.csv --capacity 50")]
    Knapsack {
        /// A table with `value, weight`, or a benchmark file that states its capacity
        file: PathBuf,
        /// The most that the chosen items may weigh
        #[arg(long, value_name = "W", allow_negative_numbers = true)]
        capacity: Option<String>,
    },
    /// Split a graph in two, cutting as much weight as possible
    #[command(after_help = "Example:\n  mh maxcut edges.csv --time 2s")]
    Maxcut {
        /// A table of `from, to, weight`, or a benchmark file
        file: PathBuf,
    },
    /// Minimise a quadratic function of bits
    #[command(after_help = "Example:\n  mh qubo terms.csv --json")]
    Qubo {
        /// A table of `from, to, weight`, a square matrix, or a .qubo, COO or benchmark file
        file: PathBuf,
        /// The variables are -1 and 1, not 0 and 1
        #[arg(long)]
        spins: bool,
    },
    /// Analyse a finite Markov chain exactly
    #[command(after_help = "Examples:\n  mh chain weather.csv --from Rain --after 7\n  \
                            mh chain visits.txt --layout sequence")]
    Chain(ChainArgs),
}

#[derive(Debug, clap::Args)]
pub(crate) struct OptimiseArgs {
    /// The function, in quotes
    #[arg(allow_hyphen_values = true)]
    formula: String,
    /// The range of each variable, such as x=0..1 or y=-inf..inf
    #[arg(value_name = "NAME=LOW..HIGH", required = true)]
    ranges: Vec<String>,
    /// Keep to the points where this is true; may be repeated
    #[arg(long, value_name = "FORMULA", allow_hyphen_values = true)]
    condition: Vec<String>,
}

#[derive(Debug, clap::Args)]
pub(crate) struct ChainArgs {
    /// A transition matrix, a list of edges, a Matrix Market file or observed sequences
    file: PathBuf,
    /// How to read it: matrix, matrix-by-columns, edges or sequence
    #[arg(long, value_name = "L")]
    layout: Option<String>,
    /// The entries are counts, to be divided by their row's sum
    #[arg(long)]
    counts: bool,
    /// The entries are rates, and time is continuous
    #[arg(long)]
    rates: bool,
    /// The state to start from
    #[arg(long, value_name = "S", allow_negative_numbers = true)]
    from: Option<String>,
    /// Make this state absorbing; may be repeated
    #[arg(long, value_name = "S", allow_negative_numbers = true)]
    to: Vec<String>,
    /// Give the distribution after this many steps, or at this time
    #[arg(long, value_name = "N")]
    after: Option<String>,
    /// Compute in exact fractions
    #[arg(long, conflicts_with = "float")]
    exact: bool,
    /// Compute in floating point only
    #[arg(long)]
    float: bool,
    /// Include the square tables and the spectrum, even for a large chain
    #[arg(long)]
    full: bool,
}

/// Flags that every command shares.
#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Shared options")]
pub(crate) struct Flags {
    /// Print the result as JSON, and nothing else
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// Write result.json, report.html and the result's tables here
    #[arg(long, global = true, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub(crate) out: Option<PathBuf>,
    /// With --out, also write the draws in CmdStan's format, as DIR/stan/*.csv
    #[arg(long, global = true, requires = "out", conflicts_with = "sweep")]
    pub(crate) stan_csv: bool,
    /// The same seed gives the same numbers [default: 1]
    #[arg(long, global = true, value_name = "N")]
    seed: Option<String>,
    /// A budget for the whole command, such as 500ms, 1.5s or 2m
    #[arg(long, global = true)]
    pub(crate) time: Option<String>,
    /// How many threads to use [default: one for each core]
    #[arg(long, global = true, value_name = "N")]
    pub(crate) threads: Option<NonZeroUsize>,
    /// Set any config key, such as run.steps=1e6; may be repeated
    #[arg(long, global = true, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Run once for each value of a key: KEY=a,b,c or KEY=1:10
    #[arg(long, global = true, value_name = "KEY=VALUES")]
    pub(crate) sweep: Option<String>,
    /// Print only warnings and errors
    #[arg(long, short, global = true)]
    pub(crate) quiet: bool,
}

impl Flags {
    /// The config keys that these flags set.
    pub(crate) fn settings(&self) -> Result<Vec<Setting>> {
        let mut settings = Vec::new();
        for assignment in &self.set {
            let (key, value) = assignment.split_once('=').ok_or_else(|| {
                Error::input(format!("`--set {assignment}` has no value"))
                    .remedy("write KEY=VALUE, such as `--set run.steps=1e6`")
            })?;
            settings.push(Setting::typed(key, value));
        }
        settings.extend(typed("run.seed", &self.seed));
        settings.extend(typed("run.time", &self.time));
        Ok(settings)
    }
}

impl Quick {
    /// The config that this command stands for.
    pub(crate) fn settings(&self) -> Result<Vec<Setting>> {
        let (kind, own) = match self {
            Quick::Integrate { formula, ranges, rtol, atol } => {
                let mut own = vec![Some(Setting::new("integrand", formula.as_str()))];
                own.extend(variables(ranges)?.into_iter().map(Some));
                own.extend([typed("run.rtol", rtol), typed("run.atol", atol)]);
                ("integrate", own)
            }
            Quick::Minimise(problem) => ("optimise", problem.settings("minimise")?),
            Quick::Maximise(problem) => ("optimise", problem.settings("maximise")?),
            Quick::Tsp { file, open, start, end } => {
                let ends = [text("start", start), text("end", end)];
                ("tsp", [[path("cities", file)?, switch("open", *open)], ends].concat())
            }
            Quick::Knapsack { file, capacity } => {
                ("knapsack", vec![path("items", file)?, typed("capacity", capacity)])
            }
            Quick::Maxcut { file } => ("maxcut", vec![path("file", file)?]),
            Quick::Qubo { file, spins } => {
                ("qubo", vec![path("file", file)?, switch("spins", *spins)])
            }
            Quick::Chain(chain) => ("chain", chain.settings()?),
        };
        Ok([Setting::new("kind", kind)].into_iter().chain(own.into_iter().flatten()).collect())
    }
}

impl OptimiseArgs {
    fn settings(&self, key: &str) -> Result<Vec<Option<Setting>>> {
        let conditions = Some(self.condition.clone()).filter(|all| !all.is_empty());
        let formula = Setting::new(key, self.formula.as_str());
        let own = [Some(formula), conditions.map(|all| Setting::new("condition", all))];
        Ok(own.into_iter().chain(variables(&self.ranges)?.into_iter().map(Some)).collect())
    }
}

impl ChainArgs {
    fn settings(&self) -> Result<Vec<Option<Setting>>> {
        let to: Vec<String> = self.to.iter().map(|name| composed(name)).collect();
        Ok(vec![
            path("file", &self.file)?,
            text("layout", &self.layout),
            switch("counts", self.counts),
            switch("rates", self.rates),
            text("from", &self.from),
            (!self.to.is_empty()).then(|| Setting::new("to", to)),
            typed("after", &self.after),
            (self.exact || self.float).then(|| Setting::new("exact", self.exact)),
            switch("full", self.full),
        ])
    }
}

fn variables(ranges: &[String]) -> Result<Vec<Setting>> {
    let mut names = Vec::new();
    let mut settings = Vec::new();
    for range in ranges {
        let parts =
            range.split_once('=').and_then(|(name, ends)| Some((name, ends.split_once("..")?)));
        let (name, (low, high)) = parts
            .map(|(name, (low, high))| (name.trim(), (low.trim(), high.trim())))
            .filter(|(name, (low, high))| !(name.is_empty() || low.is_empty() || high.is_empty()))
            .ok_or_else(|| {
                Error::input(format!("`{range}` is not a range"))
                    .remedy("write NAME=LOW..HIGH, such as x=0..1, and put the formula in quotes")
            })?;
        if names.contains(&name) {
            return Err(Error::input(format!("`{name}` has two ranges")).remedy("give it one"));
        }
        names.push(name);
        let key = Setting::quoted(name);
        settings.push(Setting::typed(&format!("variables.{key}.min"), low));
        settings.push(Setting::typed(&format!("variables.{key}.max"), high));
    }
    Ok(settings)
}

fn typed(key: &str, value: &Option<String>) -> Option<Setting> {
    value.as_deref().map(|value| Setting::typed(key, value))
}

fn text(key: &str, value: &Option<String>) -> Option<Setting> {
    value.as_deref().map(|value| Setting::new(key, composed(value)))
}

/// A name with its accents composed, as those in files are.
fn composed(name: &str) -> String {
    name.nfc().collect()
}

fn switch(key: &str, is_on: bool) -> Option<Setting> {
    is_on.then(|| Setting::new(key, true))
}

pub(crate) fn path(key: &str, path: &Path) -> Result<Option<Setting>> {
    let name = path.to_str().ok_or_else(|| {
        Error::input("this file's name is not Unicode").in_file(path).remedy("rename it")
    })?;
    if name.ends_with(".toml") {
        return Err(Error::input("this is a config").in_file(path).remedy("give it to `mh run`"));
    }
    Ok(Some(Setting::new(key, if name == "-" { "/dev/stdin" } else { name })))
}
