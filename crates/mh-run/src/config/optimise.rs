//! The keys of `kind = "optimise"`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::values::{Entries, Text, Texts};

/// The keys of this kind.
#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    /// What is to be least: a formula, or a list that is added up.
    #[serde(alias = "minimize")]
    pub(crate) minimise: Option<Texts>,
    /// What is to be greatest, in place of `minimise`.
    #[serde(alias = "maximize")]
    pub(crate) maximise: Option<Texts>,
    /// Formulas whose values at the best point are wanted.
    pub(crate) estimate: Entries<Text>,
}
