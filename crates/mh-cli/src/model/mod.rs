//! A config's variables, definitions and data, compiled with its formulas.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::Text;

/// The keys that `sample` and `integrate` share.
#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Config {
    pub(crate) data: Option<Text>,
}
