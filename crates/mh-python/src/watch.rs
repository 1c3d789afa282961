//! Working on another thread, so that the calling one can hear Ctrl-C and show progress.

use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{process, thread};

use mh_run::{Control, Progress};
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use rayon::{ThreadBuilder, ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

const POLL: Duration = Duration::from_millis(50);
/// Shorter runs show no progress.
const FIRST_SHOWN: Duration = Duration::from_millis(400);

/// Does `work` in a `pool`, without the interpreter's lock. An exception from a signal's handler or
/// from `show` stops it.
pub(crate) fn watched<T: Send>(
    py: Python<'_>,
    pool: &ThreadPool,
    show: &Py<PyAny>,
    work: impl FnOnce(&Control) -> T + Send,
) -> PyResult<T> {
    let started = Instant::now();
    let latest = Arc::new(Mutex::new(None));
    let noted = Arc::clone(&latest);
    let note =
        move |progress| *noted.lock().unwrap_or_else(PoisonError::into_inner) = Some(progress);
    let control = Control { progress: Some(Arc::new(note)), ..Control::default() };
    let attend = |py: Python<'_>| {
        py.check_signals()?;
        let latest = *latest.lock().unwrap_or_else(PoisonError::into_inner);
        match latest.filter(|_| started.elapsed() > FIRST_SHOWN) {
            Some(Progress { stage, fraction }) => show.call1(py, (stage, fraction)).map(drop),
            None => Ok(()),
        }
    };
    let mut answer = None;
    py.detach(|| {
        pool.in_place_scope(|scope| {
            let (working, ended) = mpsc::channel::<()>();
            scope.spawn(|_| {
                let _until_done = working;
                answer = Some(work(&control));
            });
            while ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                let stop = |_: &PyErr| control.interrupt.store(true, Ordering::Relaxed);
                Python::attach(attend).inspect_err(stop)?;
            }
            PyResult::Ok(())
        })
    })?;
    Ok(answer.expect("the scope has waited for the work"))
}

/// This process's threads. A forked one, as `multiprocessing` makes, inherits none of them.
pub(crate) fn pool() -> PyResult<Arc<ThreadPool>> {
    static POOL: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);
    let mut kept = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, pool)) = kept.as_ref().filter(|(owner, _)| *owner == process::id()) {
        return Ok(Arc::clone(pool));
    }
    let pool = Arc::new(ThreadPoolBuilder::new().build().map_err(unstarted)?);
    // Dropping an inherited pool would wait on threads that aren't there.
    std::mem::forget(kept.replace((process::id(), Arc::clone(&pool))));
    Ok(pool)
}

/// One thread, for work that calls a Python function. The function may keep scratch space, and
/// handing the interpreter's lock between two threads makes a NumPy density take half as long again.
pub(crate) fn lone_thread() -> PyResult<ThreadPool> {
    // A thread that stays known to the interpreter needn't be introduced at each call of a density,
    // which takes longer than a simple one does.
    let spawn = |worker: ThreadBuilder| {
        let work = || Python::try_attach(|py| py.detach(|| worker.run()));
        thread::Builder::new().spawn(work).map(drop)
    };
    ThreadPoolBuilder::new().num_threads(1).spawn_handler(spawn).build().map_err(unstarted)
}

fn unstarted(error: ThreadPoolBuildError) -> PyErr {
    PyOSError::new_err(error.to_string())
}
