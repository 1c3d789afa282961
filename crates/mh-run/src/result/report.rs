//! An answer, together with what produced it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::audit::Audit;
use super::chain::Chain;
use super::effort::Effort;
use super::input::Input;
use super::integral::Integral;
use super::measure::Measure;
use super::optimum::{Knapsack, Quadratic, Tour};
use super::point::Optimum;
use super::sample::Sample;
use super::warning::{Warning, are_harmless};

/// A whole result. It serialises as `result.json`, and displays as the command prints it.
#[derive(Clone, Debug)]
pub struct Report {
    /// What was found.
    pub answer: Answer,
    /// Anything that the reader should know.
    pub warnings: Vec<Warning>,
    /// The time spent computing, without reading or writing.
    pub seconds: f64,
    /// The work done, if chains ran.
    pub effort: Option<Effort>,
    /// The config, with its defaults filled in.
    pub config: Value,
    /// The files that were read.
    pub inputs: Vec<Input>,
    /// The version of `mh` that made it.
    pub version: String,
    /// The seeds of the runs that it was merged from, if it was.
    pub seeds: Vec<u64>,
    /// The files that it was written as, if it was.
    pub files: Vec<String>,
    /// The checksums of those, in the same order. Version 0.1.0 kept none.
    pub(crate) checksums: Vec<u32>,
    /// The file that it was read from.
    pub(crate) origin: Option<PathBuf>,
    pub(crate) merged: Merged,
}

/// What was found, for each kind of problem.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
#[allow(clippy::large_enum_variant, reason = "there is one of these in a run")]
pub enum Answer {
    /// Means under a density, or over the sets that fit in a knapsack.
    Sample(Sample),
    /// An integral or a sum.
    Integral(Integral),
    /// The point at which a formula is least or greatest.
    Optimum(Optimum),
    /// A short tour.
    Tour(Tour),
    /// A full knapsack.
    Knapsack(Knapsack),
    /// A large cut.
    Cut(Quadratic),
    /// A low value of a QUBO.
    Qubo(Quadratic),
    /// The analysis of a finite chain.
    Chain(Chain),
    /// The check of a sampler.
    Audit(Audit),
    /// A run for each value of a key.
    Sweep(Sweep),
}

/// A run for each value of a key.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sweep {
    /// The key.
    pub key: String,
    /// Its values.
    pub values: Vec<Value>,
    /// What came of each.
    pub runs: Vec<Attempt>,
    /// The values as they were typed.
    #[serde(skip)]
    pub(crate) typed: Vec<String>,
}

/// One run of a sweep.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
pub enum Attempt {
    /// It gave a result.
    Answered(Box<Report>),
    /// It gave none.
    Unanswered {
        /// Always false.
        trusted: bool,
        /// Why not.
        warnings: Vec<Warning>,
    },
}

/// What a merge has to show beside its answer. It is empty for any other result.
#[derive(Clone, Debug, Default)]
pub(crate) struct Merged {
    pub(crate) runs: Vec<Part>,
    /// The name of the run whose answer was kept, for an optimiser.
    pub(crate) best: Option<String>,
    /// That run's files, under their new names. Those that the answer itself gives aren't copied.
    pub(crate) copies: Vec<(&'static str, PathBuf)>,
}

/// One of the runs of a merge.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub(crate) name: String,
    pub(crate) seeds: Vec<u64>,
    pub(crate) leading: Option<Measure>,
    pub(crate) seconds: f64,
    pub(crate) is_trusted: bool,
}

impl Report {
    /// A new result with no warnings, effort or inputs.
    pub(crate) fn new(answer: Answer, config: Value, seconds: f64) -> Self {
        Self {
            answer,
            warnings: Vec::new(),
            seconds,
            effort: None,
            config,
            inputs: Vec::new(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            seeds: Vec::new(),
            files: Vec::new(),
            checksums: Vec::new(),
            origin: None,
            merged: Merged::default(),
        }
    }

    /// Whether the answer can be believed. If not, a fatal warning says why.
    pub fn trusted(&self) -> bool {
        are_harmless(&self.warnings)
    }

    /// The config's kind, or else `audit` or `sweep`.
    pub fn kind(&self) -> &'static str {
        match self.answer {
            Answer::Sample(_) if self.config["kind"] == "knapsack" => "knapsack",
            Answer::Sample(_) => "sample",
            Answer::Integral(_) => "integrate",
            Answer::Optimum(_) => "optimise",
            Answer::Tour(_) => "tsp",
            Answer::Knapsack(_) => "knapsack",
            Answer::Cut(_) => "maxcut",
            Answer::Qubo(_) => "qubo",
            Answer::Chain(_) => "chain",
            Answer::Audit(_) => "audit",
            Answer::Sweep(_) => "sweep",
        }
    }

    pub(crate) fn title(&self) -> Option<String> {
        let title = self.config.get("title")?;
        Some(title.as_str().map_or_else(|| title.to_string(), str::to_owned))
    }
}

impl Answer {
    /// Its main numbers, the most telling first.
    pub(crate) fn measures(&self) -> Vec<Measure> {
        let exact =
            |name: &str, value: Option<f64>| Measure::exact(name, value.unwrap_or(f64::NAN));
        let mut measures = match self {
            Self::Sample(sample) => {
                let means = sample.estimates.iter().map(|estimate| Measure {
                    ess: estimate.ess.unwrap_or(f64::NAN),
                    ..Measure::estimated(&estimate.name, estimate.mean, estimate.se)
                });
                let evidence = sample.log_evidence.zip(sample.log_evidence_se);
                let evidence =
                    evidence.map(|(log, se)| Measure::estimated("log_evidence", log, se));
                means.chain(evidence).collect()
            }
            Self::Integral(integral) => {
                vec![Measure::estimated("value", integral.value, integral.se)]
            }
            Self::Optimum(best) => {
                let elements = best.elements(&best.estimates).chain(best.elements(&best.point));
                let elements = elements.map(|(name, value)| Measure::exact(name, value));
                [Measure::exact("value", best.value)].into_iter().chain(elements).collect()
            }
            Self::Tour(tour) => {
                vec![Measure::exact("length", tour.length), exact("lower_bound", tour.lower_bound)]
            }
            Self::Knapsack(Knapsack { value, weight, upper_bound, .. }) => {
                [("value", value), ("weight", weight), ("upper_bound", upper_bound)]
                    .map(|(name, amount)| Measure::exact(name, amount.to_f64()))
                    .into()
            }
            Self::Cut(best) | Self::Qubo(best) => vec![Measure::exact("value", best.value)],
            Self::Chain(chain) => chain.measures(),
            Self::Audit(audit) => {
                let means = audit.expectations.iter().map(|it| Measure::exact(&it.name, it.mean));
                let gap = exact("spectral_gap", audit.spectral_gap);
                means.chain([gap, Measure::exact("balance_error", audit.balance_error)]).collect()
            }
            Self::Sweep(_) => Vec::new(),
        };
        measures.retain(|measure| !measure.value.is_nan());
        measures
    }

    /// Frees what the JSON leaves out, such as draws.
    pub(crate) fn drop_details(&mut self) {
        match self {
            Self::Sample(sample) => sample.draws = None,
            Self::Tour(tour) => tour.route = None,
            Self::Knapsack(knapsack) => knapsack.packing = None,
            Self::Chain(chain) => chain.shown = None,
            Self::Audit(audit) => audit.rows = Vec::new(),
            Self::Optimum(best) => best.history = Vec::new(),
            Self::Integral(_) | Self::Cut(_) | Self::Qubo(_) | Self::Sweep(_) => {}
        }
    }
}

impl Attempt {
    /// Its result, if it has one.
    pub fn report(&self) -> Option<&Report> {
        match self {
            Self::Answered(report) => Some(report),
            Self::Unanswered { .. } => None,
        }
    }

    pub(crate) fn warnings(&self) -> &[Warning] {
        match self {
            Self::Answered(report) => &report.warnings,
            Self::Unanswered { warnings, .. } => warnings,
        }
    }
}
