//! Which files in a folder are an earlier result's, and whether they have been edited since.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::checksum;
use crate::error::{Error, Result};
use crate::file_names::{RESULT, STAN_CSV};
use crate::result::Report;

pub(super) const NOT_OURS: &str = "which is no part of a result that mh wrote there";

/// The files of the result in `folder`, which a new one may replace or delete.
///
/// # Errors
/// If one of them was edited, or a file that isn't one of them has a name that is `wanted`.
pub(super) fn replaceable(folder: &Path, wanted: &[&str]) -> Result<Vec<PathBuf>> {
    let is_there = |name: &&str| folder.join(name).symlink_metadata().is_ok();
    let listed = listed(&folder.join(RESULT));
    if let Some(name) = wanted.iter().copied().filter(is_there).find(|&n| !listed.contains_key(n)) {
        return Err(refusal(&folder.join(name), NOT_OURS));
    }
    let names: Vec<&str> = listed.keys().map(String::as_str).filter(is_there).collect();
    let is_intact = |name: &str| is_intact(folder, name, listed[name].as_deref());
    match names.iter().find(|name| !is_intact(name).unwrap_or(false)) {
        Some(name) => Err(refusal(&folder.join(name), "which has been changed since mh wrote it")),
        None => Ok(names.iter().map(|name| folder.join(name)).collect()),
    }
}

pub(super) fn refusal(file: &Path, reason: &str) -> Error {
    Error::input(format!("the result would overwrite or delete this file, {reason}"))
        .in_file(file)
        .remedy("move it away, or choose another directory for `--out`")
}

/// The files that a result lists, each with its checksum if it has one.
fn listed(result: &Path) -> BTreeMap<String, Option<String>> {
    #[derive(Deserialize)]
    struct Sealed {
        checksums: BTreeMap<String, Option<String>>,
    }
    // Version 0.1.0 kept no checksums, so there a whole result must vouch for its list.
    let unsealed = || Some(parse::<Report>(result)?.files.into_iter().map(|name| (name, None)));
    let mut listed = match parse::<Sealed>(result) {
        Some(sealed) => sealed.checksums,
        None => unsealed().into_iter().flatten().collect(),
    };
    let is_plain = |name: &str| Path::new(name).file_name().is_some_and(|last| last == name);
    listed.retain(|name, _| is_plain(name) || STAN_CSV.contains(&name.as_str()));
    listed
}

fn parse<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let file = File::open(Some(path).filter(|path| path.is_file())?).ok()?;
    serde_json::from_reader(BufReader::new(file)).ok()
}

fn is_intact(folder: &Path, name: &str, recorded: Option<&str>) -> io::Result<bool> {
    let path = folder.join(name);
    if !fs::symlink_metadata(&path)?.is_file() {
        return Ok(false);
    }
    let Some(recorded) = recorded else { return Ok(true) };
    let found = match name {
        RESULT => checksum::of_result(&path)?,
        _ => Some(checksum::of_file(&path)?),
    };
    Ok(found.is_some_and(|found| u32::from_str_radix(recorded, 16) == Ok(found)))
}
