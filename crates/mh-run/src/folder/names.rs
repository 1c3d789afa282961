//! What the files of a result are called.

use crate::config::{Config, Experiment};
use crate::describe;
use crate::result::Report;

pub(crate) const RESULT: &str = "result.json";
pub(crate) const REPORT: &str = "report.html";

/// The files of a [`Sample`](crate::result::Sample) that is also written in CmdStan's format.
pub const STAN_CSV: [&str; 5] = describe::STAN_CSV;

impl Config {
    /// The files that running this may give, beside `result.json` and `report.html`.
    pub fn tables(&self) -> Vec<&'static str> {
        match &self.experiment {
            Experiment::Knapsack(config) if config.target.is_some() => vec!["draws.csv"],
            Experiment::Sample { .. } => vec!["draws.csv"],
            Experiment::Tsp(_) => vec!["tour.csv", "tour.tour"],
            Experiment::Optimise { .. }
            | Experiment::Knapsack(_)
            | Experiment::Maxcut(_)
            | Experiment::Qubo(_) => {
                vec!["solution.csv"]
            }
            Experiment::Chain(_) => describe::CHAIN_TABLES.into(),
            Experiment::Integrate { .. } => Vec::new(),
        }
    }
}

impl Report {
    /// The files that this is written as, beside `result.json` and `report.html`.
    pub fn tables(&self) -> Vec<&'static str> {
        describe::files(self).iter().map(|file| file.name).collect()
    }
}
