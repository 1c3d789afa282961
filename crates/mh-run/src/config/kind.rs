//! The kinds of experiment.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Which experiment a config describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    Sample,
    Integrate,
    #[serde(alias = "optimize")]
    Optimise,
    Tsp,
    Knapsack,
    Maxcut,
    Qubo,
    Chain,
}

impl Kind {
    pub(crate) const ALL: [Kind; 8] = [
        Kind::Sample,
        Kind::Integrate,
        Kind::Optimise,
        Kind::Tsp,
        Kind::Knapsack,
        Kind::Maxcut,
        Kind::Qubo,
        Kind::Chain,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Kind::Sample => "sample",
            Kind::Integrate => "integrate",
            Kind::Optimise => "optimise",
            Kind::Tsp => "tsp",
            Kind::Knapsack => "knapsack",
            Kind::Maxcut => "maxcut",
            Kind::Qubo => "qubo",
            Kind::Chain => "chain",
        }
    }
}
