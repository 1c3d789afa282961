//! The ways to start a run.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;

use crate::density::Density;
use crate::error::{Caught, raised};
use crate::held::Held;
use crate::keys::config;
use crate::report::Report;
use crate::watch::{lone_thread, pool, watched};

/// Runs the config at `path` with `keys` laid over it, or else `keys` alone.
#[pyfunction]
pub(crate) fn run(
    py: Python<'_>,
    path: Option<PathBuf>,
    keys: &Bound<'_, PyAny>,
    held: HashMap<PathBuf, Bound<'_, PyAny>>,
    progress: Py<PyAny>,
) -> PyResult<Report> {
    let (config, caught) = (config(path.as_deref(), keys)?, Caught::default());
    let files = Held::new(held, &caught)?;
    let report =
        watched(py, &*pool()?, &progress, |control| mh_run::run(&config, &files, control))?;
    caught.raise(py)?;
    Ok(Report::of_run(report.map_err(raised)?, config, files))
}

/// Samples or optimises a function, as `keys` say, on the variables that they declare.
#[pyfunction]
pub(crate) fn run_function(
    py: Python<'_>,
    function: Py<PyAny>,
    gradient: Option<Py<PyAny>>,
    keys: &Bound<'_, PyAny>,
    progress: Py<PyAny>,
) -> PyResult<Report> {
    let (config, caught) = (config(None, keys)?, Caught::default());
    let (log_density, gradient) = (Arc::new(function), gradient.map(Arc::new));
    let density = Arc::new(Density { log_density, gradient, caught: caught.clone() });
    let solve = match keys.get_item("kind")?.eq("sample")? {
        true => mh_run::sample_target,
        false => mh_run::optimise_target,
    };
    let report =
        watched(py, &lone_thread()?, &progress, |control| solve(&config, density, control))?;
    caught.raise(py)?;
    report.map(Report::from).map_err(raised)
}

/// Carries out a command line, and gives its exit status.
#[pyfunction]
pub(crate) fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| mh_cli::main(arguments))
}
