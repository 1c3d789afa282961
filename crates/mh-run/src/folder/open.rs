//! Reading a config, or a result, from its file.

use std::path::Path;

use crate::config::Sources;
use crate::control::Files;
use crate::error::{Error, Result};
use crate::file_names::RESULT;
use crate::input::read_text;
use crate::result::Report;

const LARGEST_CONFIG: usize = 16 << 20;
const LARGEST_RESULT: usize = 512 << 20;

/// The text of the config in a file, in whatever encoding it was saved.
///
/// # Errors
/// If there is no such file, or it isn't text.
pub fn read_config(path: &Path, files: &dyn Files) -> Result<Sources> {
    let missing = || Error::input(format!("there is no file `{}`", path.display()));
    let source = files.open(path)?.ok_or_else(|| missing().remedy("check the name"))?;
    Ok(Sources::from_file(path, &read_text(path, source, LARGEST_CONFIG)?))
}

/// The result in a folder, or in a file of JSON.
///
/// # Errors
/// If there is none, or it lacks a key.
pub fn open(path: &Path, files: &dyn Files) -> Result<Report> {
    let file = if path.is_file() { path.to_owned() } else { path.join(RESULT) };
    let Some(source) = files.open(&file)? else {
        let error = Error::input(format!("there is no {RESULT} in `{}`", path.display()));
        return Err(error.remedy("name the directories that finished runs wrote with `--out`"));
    };
    let report = Report::from_json(&read_text(&file, source, LARGEST_RESULT)?)
        .map_err(|error| error.in_file(&file).remedy("leave it out, or make that run again"))?;
    Ok(Report { origin: Some(file), ..report })
}
