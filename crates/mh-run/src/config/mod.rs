//! Configs: TOML text to checked keys, each of which remembers where it was written.

pub(crate) mod bits;
pub(crate) mod chain;
mod checked;
mod experiment;
pub(crate) mod integrate;
mod keys;
mod kind;
pub(crate) mod knapsack;
pub(crate) mod model;
pub(crate) mod optimise;
pub(crate) mod quadratic;
mod run;
pub(crate) mod sample;
mod schema;
mod sources;
pub(crate) mod tsp;
mod values;

pub use checked::Config;
pub(crate) use checked::DecimalMark;
pub(crate) use experiment::Experiment;
pub(crate) use run::RunKeys;
pub use schema::schema;
pub use sources::{Setting, Sources};
pub(crate) use values::{Entries, Located, Text, Texts};
