//! Which files a result is written as.

use crate::config::{Config, Experiment};
use crate::describe;
use crate::file_names::{CHAIN_TABLES, DRAWS, SOLUTION, TOUR, TSPLIB_TOUR};
use crate::result::Report;

impl Config {
    /// The files that running this may give, beside `result.json` and `report.html`.
    pub fn tables(&self) -> Vec<&'static str> {
        match &self.experiment {
            Experiment::Knapsack(config) if config.target.is_some() => vec![DRAWS],
            Experiment::Sample { .. } => vec![DRAWS],
            Experiment::Tsp(_) => vec![TOUR, TSPLIB_TOUR],
            Experiment::Optimise { .. }
            | Experiment::Knapsack(_)
            | Experiment::Maxcut(_)
            | Experiment::Qubo(_) => {
                vec![SOLUTION]
            }
            Experiment::Chain(_) => CHAIN_TABLES.into(),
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
