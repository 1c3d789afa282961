//! The checks that runs belong together.

use std::collections::HashMap;
use std::mem::discriminant;

use serde_json::Value;

use super::runs::Run;
use crate::error::Result;

/// Keys that may differ: the effort, the heading, and paths, whose files are compared instead.
const INCIDENTAL_KEYS: [&str; 7] = ["run", "title", "program", "data", "cities", "items", "file"];

/// Refuses runs of different problems, and runs that share their random numbers.
pub(super) fn check(runs: &[Run]) -> Result<()> {
    let first = &runs[0];
    let checksums = |run: &Run| run.inputs.iter().map(|it| it.crc32.clone()).collect::<Vec<_>>();
    let mut seen = HashMap::new();
    for run in runs {
        if let Some(key) = differing_key(first, run) {
            let cause =
                format!("this run's config differs from that of `{}` in `{key}`", first.name());
            return Err(run.error(cause).remedy("merge only runs of one config"));
        }
        if checksums(run) != checksums(first) {
            let cause = format!("this run read different data from `{}`", first.name());
            return Err(run.error(cause).remedy("give every run the same copy of the data"));
        }
        for seed in run.seeds() {
            if let Some(earlier) = seen.insert(seed, run.name()) {
                let cause =
                    format!("seed {seed} was also used by `{earlier}`, so this run adds nothing");
                return Err(run.error(cause).remedy("give each run its own `--seed`"));
            }
        }
    }
    Ok(())
}

fn differing_key<'a>(one: &'a Run, other: &'a Run) -> Option<&'a str> {
    let keys = [one, other].into_iter().flat_map(|run| run.config.as_object()).flatten();
    let mut keys = keys.map(|(key, _)| key.as_str()).filter(|key| !INCIDENTAL_KEYS.contains(key));
    let differs = |key: &&str| !mean_the_same(&one.config[key], &other.config[key]);
    let is_other_kind = discriminant(&one.answer) != discriminant(&other.answer);
    keys.find(differs).or(is_other_kind.then_some("kind"))
}

/// A later version records keys that an earlier one lacked, as false or empty where they are unused.
fn mean_the_same(one: &Value, other: &Value) -> bool {
    let is_unused = |value: &Value| match value {
        Value::Bool(is_set) => !is_set,
        Value::Array(items) => items.is_empty(),
        Value::Object(entries) => entries.is_empty(),
        _ => false,
    };
    match (one, other) {
        (Value::Object(these), Value::Object(those)) => {
            these.keys().chain(those.keys()).all(|key| mean_the_same(&one[key], &other[key]))
        }
        (Value::Null, value) | (value, Value::Null) => value.is_null() || is_unused(value),
        _ => one == other,
    }
}
