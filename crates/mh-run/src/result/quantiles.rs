//! The quantiles that were asked for, beside the usual three.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};

use super::chain::Real;
use super::real;

/// The percentages that every estimate has fields for.
const USUAL: [f64; 3] = [5.0, 50.0, 95.0];

/// Each percentage and its quantile, in increasing order. In JSON they are keys such as `q2.5`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Quantiles(pub Vec<(f64, f64)>);

impl Quantiles {
    /// Those of `draws` at some shares.
    pub(crate) fn of(draws: &[f64], shares: impl IntoIterator<Item = f64>) -> Self {
        let is_defined = !draws.iter().any(|draw| draw.is_nan());
        // Rounding keeps 0.07 from becoming 7.000000000000001%.
        let percent = |share: f64| format!("{:.12e}", 100.0 * share).parse().unwrap_or(f64::NAN);
        let at = |percent: f64| {
            mh_core::quantile(draws.iter().copied().filter(|_| is_defined), percent / 100.0)
        };
        Self::sorted(
            shares.into_iter().map(percent).map(|percent| (percent, at(percent))).collect(),
        )
    }

    fn sorted(mut all: Vec<(f64, f64)>) -> Self {
        all.retain(|(percent, _)| !USUAL.contains(percent));
        all.sort_by(|a, b| a.0.total_cmp(&b.0));
        all.dedup_by_key(|pair| pair.0);
        Self(all)
    }
}

impl Serialize for Quantiles {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(self.0.iter().map(|&(percent, value)| (format!("q{percent}"), Real(value))))
    }
}

impl<'de> Deserialize<'de> for Quantiles {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let entry = |(key, value): (String, Value)| {
            let percent: f64 = key.strip_prefix('q')?.parse().ok()?;
            Some(real::deserialize(value).map(|value| (percent, value)))
        };
        let all = Map::deserialize(source)?.into_iter().filter_map(entry).collect::<Result<_, _>>();
        all.map(Self::sorted).map_err(serde::de::Error::custom)
    }
}
