//! A config: the keys that every kind shares, and the experiment that the rest describe.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::experiment::Experiment;
use super::keys::Keys;
use super::kind::Kind;
use super::run::RunKeys;
use super::sources::Sources;
use super::values::{Entries, Text};
use crate::error::{Error, Result};

/// A config whose keys are all known, and of the right types.
#[derive(Debug, Serialize)]
pub struct Config {
    #[serde(flatten)]
    pub(crate) common: Common,
    #[serde(flatten)]
    pub(crate) experiment: Experiment,
    #[serde(skip)]
    pub(crate) sources: Sources,
}

/// The keys that every kind has.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Common {
    /// Which experiment this is.
    pub(crate) kind: Option<Kind>,
    /// A heading for the result.
    pub(crate) title: Option<Text>,
    /// Usable names for a table's columns, such as `dose = "Dose (mg)"`.
    pub(crate) columns: Entries<Text>,
    /// The decimal mark of a table's numbers, where the table itself leaves that in doubt.
    pub(crate) decimal: Option<DecimalMark>,
    /// Whether a table's last row is a total to leave out, where its numbers leave that in doubt.
    pub(crate) footer: Option<bool>,
    /// How much work to do.
    pub(crate) run: RunKeys,
}

/// What stands between the whole part of a number and the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub(crate) enum DecimalMark {
    /// As in 1,234.5.
    #[serde(rename = ".")]
    Point,
    /// As in 1.234,5.
    #[serde(rename = ",")]
    Comma,
}

impl Config {
    /// Checks a config's text.
    ///
    /// # Errors
    /// If it isn't TOML, or a key is unknown, missing or of the wrong type.
    pub fn parse(sources: impl Into<Sources>) -> Result<Self> {
        let sources = sources.into();
        let (common, experiment) = read_keys(&sources).map_err(|error| sources.quote(error))?;
        Ok(Self { common, experiment, sources })
    }

    /// Its budget, `run.time`.
    pub fn time(&self) -> Option<Duration> {
        self.common.run.time.map(|time| time.0)
    }

    /// The config as a result records it: with defaults filled in, and absent keys left out.
    pub(crate) fn to_json(&self) -> Value {
        let mut value = serde_json::to_value(self).expect("every key of a config is text");
        drop_nulls(&mut value);
        value
    }
}

fn read_keys(sources: &Sources) -> Result<(Common, Experiment)> {
    let mut keys = Keys::new(sources.parse()?, &RunKeys::NAMES);
    let mut common: Common = keys.take()?;
    let Some(kind) = common.kind else {
        let kinds = Kind::ALL.map(Kind::name).join(", ");
        let error = Error::config("the key `kind` is missing");
        return Err(error.remedy(format!("begin with `kind = \"…\"`, one of {kinds}")));
    };
    let experiment = Experiment::read(kind, keys)?;
    common.run.check()?;
    common.run.fill_defaults(kind);
    Ok((common, experiment))
}

/// Removes every key whose value is null, at any depth.
pub(super) fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(entries) => {
            entries.retain(|_, value| !value.is_null());
            entries.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}
