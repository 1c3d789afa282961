//! The point at which a formula is least or greatest.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};

use super::real;

/// The best point that was found, which meets every condition.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Optimum {
    /// The formula's value there.
    #[serde(with = "real")]
    pub value: f64,
    /// Each reported variable.
    pub point: Values,
    /// Each estimate, as it is there.
    pub estimates: Values,
    /// The labels of the elements of those vectors that have any.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, Vec<String>>,
    /// Whether every state was tried, so that none is better.
    pub optimal: bool,
    /// Whether the value was to be greatest, and not least.
    pub maximised: bool,
    /// Seconds, and the best value by then.
    #[serde(skip)]
    pub(crate) history: Vec<[f64; 2]>,
}

/// Names with their values, in the config's order. In JSON it is an object.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Values(pub Vec<(String, Elements)>);

/// The value of a variable or an estimate.
#[derive(Clone, Debug, PartialEq)]
pub enum Elements {
    /// A number.
    One(f64),
    /// A vector.
    Many(Vec<f64>),
}

impl Optimum {
    /// Every element of `values`, called as in `x[3]` or `a[Aitkin]`.
    pub(crate) fn elements<'a>(
        &'a self,
        values: &'a Values,
    ) -> impl Iterator<Item = (String, f64)> {
        values.0.iter().flat_map(move |(name, elements)| {
            let element = move |(at, &value): (usize, &f64)| match elements {
                Elements::One(_) => (name.clone(), value),
                Elements::Many(_) => (format!("{name}[{}]", self.label(name, at)), value),
            };
            elements.as_slice().iter().enumerate().map(element)
        })
    }

    /// The label of a vector's element, or else its number from 1.
    pub(crate) fn label(&self, name: &str, at: usize) -> String {
        let label = self.labels.get(name).and_then(|labels| labels.get(at));
        label.map_or_else(|| (at + 1).to_string(), String::clone)
    }
}

impl Values {
    /// The elements of the one with this name.
    pub fn get(&self, name: &str) -> Option<&[f64]> {
        self.0.iter().find(|(own, _)| own == name).map(|(_, elements)| elements.as_slice())
    }
}

impl Elements {
    /// A number is a slice of one.
    pub fn as_slice(&self) -> &[f64] {
        match self {
            Self::One(value) => std::slice::from_ref(value),
            Self::Many(values) => values,
        }
    }
}

/// A whole number is written as one, so that a permutation can serve as an index.
#[derive(Serialize)]
#[serde(untagged)]
enum Written {
    Whole(i64),
    Real(#[serde(serialize_with = "real::serialize")] f64),
    List(Vec<Written>),
}

impl Written {
    fn of(value: f64) -> Self {
        let is_whole = value.fract() == 0.0 && value.abs() < 1e15;
        if is_whole { Self::Whole(value as i64) } else { Self::Real(value) }
    }
}

impl Serialize for Values {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(self.0.iter().map(|(name, elements)| match elements {
            Elements::One(value) => (name, Written::of(*value)),
            Elements::Many(all) => {
                (name, Written::List(all.iter().copied().map(Written::of).collect()))
            }
        }))
    }
}

impl<'de> Deserialize<'de> for Values {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let elements = |value: Value| match value {
            Value::Array(all) => {
                all.iter().map(real::deserialize).collect::<Result<_, _>>().map(Elements::Many)
            }
            value => real::deserialize(&value).map(Elements::One),
        };
        let named =
            Map::deserialize(source)?.into_iter().map(|(name, it)| Ok((name, elements(it)?)));
        named.collect::<serde_json::Result<_>>().map(Self).map_err(serde::de::Error::custom)
    }
}
