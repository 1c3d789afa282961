//! The layout of `result.json`.
//!
//! Format 1 only ever gains keys. Those that version 0.1.0 wrote must be there, and those added
//! since may be missing.

use std::io::{self, BufWriter, Write};

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Error, Map, Value};

use super::effort::Effort;
use super::input::Input;
use super::report::{Answer, Report};
use super::warning::{Warning, are_harmless};

const FORMAT: u64 = 1;

/// The keys in the order in which they are written.
#[derive(Serialize)]
struct Written<'a> {
    format: u64,
    version: &'a str,
    kind: &'a str,
    trusted: bool,
    warnings: &'a [Warning],
    seconds: f64,
    #[serde(flatten)]
    effort: Option<Effort>,
    #[serde(flatten)]
    answer: &'a Answer,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    seeds: &'a [u64],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    files: &'a [String],
    config: &'a Value,
    inputs: &'a [Input],
    /// Last, since the last of them is that of all the text before it.
    #[serde(skip_serializing_if = "Map::is_empty")]
    checksums: Map<String, Value>,
}

/// The keys that every kind has.
#[derive(Deserialize)]
struct Shared {
    version: String,
    kind: String,
    trusted: bool,
    warnings: Vec<Warning>,
    seconds: f64,
    #[serde(default)]
    seeds: Vec<u64>,
    #[serde(default)]
    files: Vec<String>,
    config: Value,
    inputs: Vec<Input>,
    #[serde(default)]
    checksums: Map<String, Value>,
}

impl Report {
    /// Writes it as `result.json` has it.
    ///
    /// # Errors
    /// If `out` fails.
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        // Serialising calls `write` for every token, which is slow through a trait object.
        let mut out = BufWriter::new(out);
        serde_json::to_writer_pretty(&mut out, self)?;
        writeln!(out)?;
        out.flush()
    }

    /// Reads what [`write_json`](Self::write_json) wrote.
    ///
    /// # Errors
    /// If it is no result, or lacks a key.
    pub fn from_json(text: &str) -> crate::error::Result<Self> {
        serde_json::from_str(text)
            .map_err(|error| crate::error::Error::input(format!("this result is damaged: {error}")))
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let checksums = self.checksums.iter().map(|checksum| format!("{checksum:08x}").into());
        let written = Written {
            format: FORMAT,
            version: &self.version,
            kind: self.kind(),
            trusted: self.trusted(),
            warnings: &self.warnings,
            seconds: self.seconds,
            effort: self.effort,
            answer: &self.answer,
            seeds: &self.seeds,
            files: &self.files,
            config: &self.config,
            inputs: &self.inputs,
            checksums: self.files.iter().cloned().zip(checksums).collect(),
        };
        written.serialize(out)
    }
}

impl<'de> Deserialize<'de> for Report {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        read(&Value::deserialize(source)?).map_err(D::Error::custom)
    }
}

fn read(json: &Value) -> Result<Report, Error> {
    if json["format"] != FORMAT {
        return Err(Error::custom(format!("it is not a result of mh in format {FORMAT}")));
    }
    let mut shared = Shared::deserialize(json)?;
    let answer = answer(&shared.kind, json)?;
    let has_effort = Effort::KEYS.iter().any(|key| json.get(key).is_some());
    let needs_effort = needs_effort(&answer, &shared);
    let effort = (has_effort || needs_effort).then(|| Effort::deserialize(json)).transpose()?;
    if let Some(key) = missing_key(&answer, &shared, json) {
        return Err(Error::missing_field(key));
    }
    // Version 0.1.0 didn't say which of its warnings were the fatal ones.
    if !shared.trusted && are_harmless(&shared.warnings) {
        if shared.warnings.is_empty() {
            shared.warnings.push(Warning::note("untrusted-run", "It gives no reason."));
        }
        shared.warnings.iter_mut().for_each(|warning| warning.fatal = true);
    }
    let checksums = checksums(&shared)?;
    let Shared { version, warnings, seconds, seeds, files, config, inputs, .. } = shared;
    let new = Report::new(answer, config, seconds);
    Ok(Report { warnings, effort, inputs, version, seeds, files, checksums, ..new })
}

fn answer(kind: &str, json: &Value) -> Result<Answer, Error> {
    let is_sampled = json["config"].get("target").is_some();
    match kind {
        "sample" => Deserialize::deserialize(json).map(Answer::Sample),
        "knapsack" if is_sampled => Deserialize::deserialize(json).map(Answer::Sample),
        "knapsack" => Deserialize::deserialize(json).map(Answer::Knapsack),
        "integrate" => Deserialize::deserialize(json).map(Answer::Integral),
        "optimise" => Deserialize::deserialize(json).map(Answer::Optimum),
        "tsp" => Deserialize::deserialize(json).map(Answer::Tour),
        "maxcut" => Deserialize::deserialize(json).map(Answer::Cut),
        "qubo" => Deserialize::deserialize(json).map(Answer::Qubo),
        "chain" => Deserialize::deserialize(json).map(Answer::Chain),
        "audit" => Deserialize::deserialize(json).map(Answer::Audit),
        "sweep" => Deserialize::deserialize(json).map(Answer::Sweep),
        _ => Err(Error::custom(format!("there is no kind `{kind}`"))),
    }
}

fn needs_effort(answer: &Answer, shared: &Shared) -> bool {
    match answer {
        // Exact sums lose their `states` on being merged, and a run can be stopped before it begins.
        Answer::Sample(sample) => {
            sample.states.is_none() && shared.seeds.is_empty() && shared.trusted
        }
        Answer::Optimum(_) => true,
        Answer::Tour(_) | Answer::Knapsack(_) | Answer::Cut(_) | Answer::Qubo(_) => true,
        Answer::Integral(_) | Answer::Chain(_) | Answer::Audit(_) | Answer::Sweep(_) => false,
    }
}

/// A key that only some results have, and that this one should.
fn missing_key(answer: &Answer, shared: &Shared, json: &Value) -> Option<&'static str> {
    let needed: &[&str] = match answer {
        _ if !shared.config["run"]["seed"].is_u64() => return Some("config.run.seed"),
        Answer::Sample(_) if shared.config["evidence"] == true && shared.trusted => {
            &["log_evidence", "log_evidence_se"]
        }
        Answer::Integral(integral) if integral.se != 0.0 => &["cubature"],
        Answer::Chain(_) => &["stationary", "absorption", "reversible"],
        _ => &[],
    };
    needed.iter().copied().find(|key| json.get(key).is_none())
}

fn checksums(shared: &Shared) -> Result<Vec<u32>, Error> {
    let checksum = |file: &String| {
        let digits = shared.checksums.get(file).and_then(Value::as_str);
        let checksum = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok());
        checksum.ok_or_else(|| Error::custom(format!("there is no checksum for `{file}`")))
    };
    shared.files.iter().filter(|_| !shared.checksums.is_empty()).map(checksum).collect()
}
