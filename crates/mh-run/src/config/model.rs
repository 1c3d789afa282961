//! The keys that `sample` and `integrate` share.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::values::{Entries, Text, Texts};

/// The keys that `sample` and `integrate` share.
#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Config {
    /// A table, each column of which is a vector that formulas can name, or JSON in Stan's format.
    /// It may be a list of such files.
    pub(crate) data: Option<Texts>,
    /// The unknowns.
    pub(crate) variables: Entries<Keys>,
    /// Names for formulas, numbers or arrays, in any order.
    pub(crate) define: Entries<Texts>,
    /// Only points where every element of this is true count. It may be a list.
    pub(crate) condition: Option<Texts>,
}

/// One variable. A size, a bound or a start is a number, an array or a constant formula.
#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Variable")]
pub(crate) struct Keys {
    /// What sort of values it takes.
    #[serde(rename = "type")]
    pub(crate) kind: Type,
    /// How many elements it has, or a column that gives it one for each level.
    pub(crate) size: Option<Text>,
    /// The least value of each element.
    pub(crate) min: Option<Texts>,
    /// The greatest value of each element.
    pub(crate) max: Option<Texts>,
    /// Whether its elements increase.
    pub(crate) ordered: bool,
    /// Where every chain begins.
    pub(crate) start: Option<Texts>,
    /// Whether it appears in the results, and counts towards the precision target.
    pub(crate) report: bool,
}

/// The values that a variable takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Type {
    /// Real numbers.
    Real,
    /// Chances that add up to 1.
    Simplex,
    /// 0 or 1.
    Bit,
    /// The numbers from 1 to its size, in any order.
    Permutation,
}

impl Config {
    /// Whether the variables are bits or permutations.
    pub(crate) fn is_discrete(&self) -> bool {
        self.variables.iter().any(|(_, keys)| keys.is_discrete())
    }

    pub(crate) fn conditions(&self) -> &[Text] {
        self.condition.as_deref().unwrap_or_default()
    }
}

impl Keys {
    pub(crate) fn is_discrete(&self) -> bool {
        matches!(self.kind, Type::Bit | Type::Permutation)
    }

    pub(crate) fn is_sized_by(&self, column: &str) -> bool {
        self.size.as_ref().is_some_and(|size| size.as_str().trim() == column)
    }
}

impl Default for Keys {
    fn default() -> Self {
        let (size, min, max, start) = Default::default();
        Self { kind: Type::Real, size, min, max, ordered: false, start, report: true }
    }
}
