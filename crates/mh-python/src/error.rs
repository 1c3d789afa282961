//! Errors as Python's exceptions.

use std::sync::{Arc, OnceLock};

use mh_run::{Error, ErrorKind};
use pyo3::create_exception;
use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

create_exception!(
    mh,
    InputError,
    PyValueError,
    "Bad input. The message gives the place, the cause and a remedy."
);
create_exception!(
    mh,
    NoAnswerError,
    PyRuntimeError,
    "The input is sound, but no answer could be had, as when time runs out first."
);

pub(crate) fn raised(error: Error) -> PyErr {
    let text = error.to_string();
    let message = text.strip_prefix("error: ").unwrap_or(&text);
    // Keywords are laid over a config as a command line's settings are.
    let message = message.replacen("\n --> the command line\n", "\n --> the arguments\n", 1);
    match error.kind() {
        ErrorKind::BadInput => InputError::new_err(message),
        ErrorKind::NoAnswer => NoAnswerError::new_err(message),
        ErrorKind::Failed => PyOSError::new_err(message),
        ErrorKind::Interrupted => PyKeyboardInterrupt::new_err(message),
    }
}

/// The first exception that the user's own code raised during a run, kept to be raised again whole.
#[derive(Clone, Default)]
pub(crate) struct Caught(Arc<OnceLock<PyErr>>);

impl Caught {
    /// Calls into Python, unless that has failed before. `None` means that the run should end.
    pub(crate) fn call<T>(&self, work: impl FnOnce(Python<'_>) -> PyResult<T>) -> Option<T> {
        if self.0.get().is_some() {
            return None;
        }
        Python::attach(work).map_err(|exception| self.0.set(exception)).ok()
    }

    pub(crate) fn raise(&self, py: Python<'_>) -> PyResult<()> {
        self.0.get().map_or(Ok(()), |exception| Err(exception.clone_ref(py)))
    }
}
