//! A dict of keys, as the text of a config.

use std::path::{Path, PathBuf};

use mh_run::{Config, Disk, Setting, Sources};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyInt, PyMapping, PyString};
use toml::Value;

use crate::error::{InputError, raised};

/// Far deeper than any config, so that a list that holds itself is an error.
const DEEPEST: usize = 16;

/// The config at `path` with `keys` laid over it, or else `keys` alone.
pub(crate) fn config(path: Option<&Path>, keys: &Bound<'_, PyAny>) -> PyResult<Config> {
    let sources = match path {
        Some(path) => mh_run::read_config(path, &Disk).map_err(raised)?,
        None => Sources::default(),
    };
    let mut settings = Vec::new();
    for (key, item) in entries(keys)? {
        let key = Setting::quoted(&key);
        // A key at a time, so that the order of variables stands, as does the rest of a file's table.
        let inner = if item.cast::<PyMapping>().is_ok() { entries(&item)? } else { Vec::new() };
        if inner.is_empty() {
            settings.push(Setting::new(&key, value(&item, 1)?));
        }
        for (name, item) in inner {
            settings
                .push(Setting::new(&format!("{key}.{}", Setting::quoted(&name)), value(&item, 2)?));
        }
    }
    Config::parse(sources.with(settings)).map_err(raised)
}

/// Those that aren't `None`, in order.
fn entries<'py>(mapping: &Bound<'py, PyAny>) -> PyResult<Vec<(String, Bound<'py, PyAny>)>> {
    let mut entries = Vec::new();
    for item in mapping.cast::<PyMapping>()?.items()? {
        let (key, item): (Bound<'_, PyAny>, Bound<'py, PyAny>) = item.extract()?;
        if !item.is_none() {
            entries.push((key.str()?.to_string(), item));
        }
    }
    Ok(entries)
}

fn value(item: &Bound<'_, PyAny>, depth: usize) -> PyResult<Value> {
    if depth > DEEPEST {
        return Err(InputError::new_err("these keys are nested too deeply to be a config"));
    }
    Ok(if item.is_instance_of::<PyBool>() {
        Value::Boolean(item.extract()?)
    } else if item.is_instance_of::<PyInt>() {
        // Counts and exact amounts may be text, which has room for every digit.
        item.extract().map_or_else(|_| Value::String(item.to_string()), Value::Integer)
    } else if item.is_instance_of::<PyFloat>() {
        Value::Float(item.extract()?)
    } else if item.is_instance_of::<PyString>()
        || item.hasattr("as_integer_ratio")? && !item.hasattr("tolist")?
    {
        Value::String(item.str()?.to_string())
    } else if let Ok(path) = item.extract::<PathBuf>() {
        Value::String(path.to_string_lossy().into_owned())
    } else if item.cast::<PyMapping>().is_ok() {
        let entry = |(key, item)| Ok((key, value(&item, depth + 1)?));
        Value::Table(entries(item)?.into_iter().map(entry).collect::<PyResult<_>>()?)
    } else if item.hasattr("tolist")? {
        value(&item.call_method0("tolist")?, depth + 1)?
    } else if let Ok(items) = item.try_iter() {
        Value::Array(items.map(|item| value(&item?, depth + 1)).collect::<PyResult<_>>()?)
    } else {
        let kind = item.get_type().name()?;
        return Err(InputError::new_err(format!(
            "a config can't hold a {kind}: give numbers, text, lists and dicts"
        )));
    })
}
