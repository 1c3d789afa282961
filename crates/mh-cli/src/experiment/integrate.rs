//! Integrals.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::Text;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::output::Outcome;

/// The keys of this kind.
#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    pub(super) integrand: Option<Text>,
}

pub(super) fn run(_config: &Config, _model: &crate::model::Config, _job: &Job) -> Result<Outcome> {
    Err(Error::failure("this kind is not built yet"))
}
