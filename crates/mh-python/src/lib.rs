//! `mh._native`, on which the Python package in `python/mh` stands. It only converts values, and
//! keeps the interpreter responsive while `mh-run` works.

#![cfg(feature = "extension")]

#[cfg(panic = "abort")]
compile_error!("a panic must not end the interpreter: build with `--profile python`");

mod density;
mod error;
mod held;
mod keys;
mod report;
mod run;
mod watch;

#[pyo3::pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use crate::error::{InputError, NoAnswerError};
    #[pymodule_export]
    use crate::report::{Report, load, merge};
    #[pymodule_export]
    use crate::run::{command, run, run_function};

    #[pymodule_export]
    #[allow(non_upper_case_globals, reason = "it is Python's name")]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
