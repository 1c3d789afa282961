//! The JSON Schema of config files, derived from the structs that read them.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::checked::{Common, drop_nulls};
use super::experiment::Experiment;
use super::kind::Kind;

const AMERICAN_KIND: &str = "optimize";

/// The JSON Schema of configs, for editors. It has an alternative for each kind.
pub fn schema() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let mut generator = settings.into_generator();
    let alternatives = Kind::ALL.map(|kind| {
        let (mut properties, mut required) = (Map::new(), vec![json!("kind")]);
        let common = Common::json_schema(&mut generator);
        for part in [common].into_iter().chain(Experiment::schemas(kind, &mut generator)) {
            let part = part.to_value();
            properties.extend(part["properties"].as_object().cloned().unwrap_or_default());
            required.extend(part["required"].as_array().cloned().unwrap_or_default());
        }
        properties.insert("kind".into(), json!({ "const": kind }));
        if kind == Kind::Optimise {
            // A derived schema knows nothing of aliases.
            properties["kind"] = json!({ "enum": [kind, AMERICAN_KIND] });
            for (key, alias) in [("minimise", "minimize"), ("maximise", "maximize")] {
                properties.insert(alias.into(), properties[key].clone());
            }
        }
        json!({
            "title": kind,
            "properties": properties,
            "required": required,
            "additionalProperties": false,
        })
    });
    let kinds = [&Kind::ALL.map(Kind::name)[..], &[AMERICAN_KIND]].concat();
    let mut schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "mh config",
        "type": "object",
        "properties": { "kind": { "description": "Which experiment this is.", "enum": kinds } },
        "required": ["kind"],
        "oneOf": alternatives,
    });
    // TOML has no null, so an editor must not offer one as a default.
    drop_nulls(&mut schema);
    schema
}
