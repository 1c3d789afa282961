//! The keys that are particular to a kind.

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;

use super::keys::Keys;
use super::kind::Kind;
use super::{chain, integrate, knapsack, model, optimise, quadratic, sample, tsp};
use crate::error::Result;

/// A kind's own keys. Those written as formulas also share the keys of a model.
#[derive(Debug, Serialize)]
#[serde(untagged)]
#[allow(clippy::large_enum_variant, reason = "there is one of these in a run")]
pub(crate) enum Experiment {
    Sample {
        #[serde(flatten)]
        config: sample::Config,
        #[serde(flatten)]
        model: model::Config,
    },
    Integrate {
        #[serde(flatten)]
        config: integrate::Config,
        #[serde(flatten)]
        model: model::Config,
    },
    Optimise {
        #[serde(flatten)]
        config: optimise::Config,
        #[serde(flatten)]
        model: model::Config,
    },
    Tsp(tsp::Config),
    Knapsack(knapsack::Config),
    Maxcut(quadratic::Config),
    Qubo(quadratic::Config),
    Chain(chain::Config),
}

impl Experiment {
    pub(super) fn read(kind: Kind, mut keys: Keys) -> Result<Self> {
        Ok(match kind {
            Kind::Sample => Self::Sample { model: keys.take()?, config: keys.finish()? },
            Kind::Integrate => Self::Integrate { model: keys.take()?, config: keys.finish()? },
            Kind::Optimise => Self::Optimise { model: keys.take()?, config: keys.finish()? },
            Kind::Tsp => Self::Tsp(keys.finish()?),
            Kind::Knapsack => Self::Knapsack(keys.finish()?),
            Kind::Maxcut => Self::Maxcut(keys.finish()?),
            Kind::Qubo => Self::Qubo(keys.finish()?),
            Kind::Chain => Self::Chain(keys.finish()?),
        })
    }

    /// The schemas of the structs that share this kind's keys between them.
    pub(super) fn schemas(kind: Kind, generator: &mut SchemaGenerator) -> Vec<Schema> {
        let model = model::Config::json_schema;
        match kind {
            Kind::Sample => vec![sample::Config::json_schema(generator), model(generator)],
            Kind::Integrate => vec![integrate::Config::json_schema(generator), model(generator)],
            Kind::Optimise => vec![optimise::Config::json_schema(generator), model(generator)],
            Kind::Tsp => vec![tsp::Config::json_schema(generator)],
            Kind::Knapsack => vec![knapsack::Config::json_schema(generator)],
            Kind::Maxcut | Kind::Qubo => vec![quadratic::Config::json_schema(generator)],
            Kind::Chain => vec![chain::Config::json_schema(generator)],
        }
    }
}
