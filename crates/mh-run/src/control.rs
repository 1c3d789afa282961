//! What a run needs from the world outside it: files, a clock, and a way to be stopped.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use mh_core::Progress;
use mh_io::{Column as FrameColumn, Matrix};

use crate::error::{Error, Result};

/// How to watch a run, and how to stop it.
#[derive(Clone, Default)]
pub struct Control {
    /// Set this from any thread to end the run with the result so far.
    pub interrupt: Arc<AtomicBool>,
    /// Called now and then while the run goes on.
    pub progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    /// When the budget of `run.time` began, if that was before the run itself.
    pub started: Option<Instant>,
}

impl Control {
    /// Whether [`interrupt`](Self::interrupt) has been set.
    pub fn is_interrupted(&self) -> bool {
        self.interrupt.load(Ordering::Relaxed)
    }
}

/// Where the files that a config names come from.
pub trait Files: Sync {
    /// The bytes of a file, or `None` if there is no such file.
    ///
    /// # Errors
    /// If it is there but can't be read.
    fn open(&self, path: &Path) -> Result<Option<Box<dyn Read + Send>>>;

    /// A table in memory that stands for the file of a model's `data`. This is asked first.
    fn frame(&self, _path: &Path) -> Option<&dyn Frame> {
        None
    }

    /// A matrix in memory that stands for the file of a chain, of cities, of a cut or of a QUBO.
    /// This is asked first.
    ///
    /// # Errors
    /// If there is one, but its numbers can't be had.
    fn matrix(&self, _path: &Path) -> Result<Option<Matrix>> {
        Ok(None)
    }
}

/// A table in memory. Its columns may differ in length.
pub trait Frame {
    /// The name of each column.
    fn header(&self) -> Vec<String>;

    /// One column, counted from 0. Only those that formulas name are asked for, and each just once.
    ///
    /// `as_labels` says that it names groups, so that numbers which an `f64` can't keep apart are
    /// better given as labels. A missing number is NaN, and a missing label has the code `u32::MAX`.
    ///
    /// # Errors
    /// If it holds something that is neither numbers nor text.
    fn column(&self, index: usize, as_labels: bool) -> Result<FrameColumn>;
}

/// The file system.
#[derive(Clone, Copy, Debug)]
pub struct Disk;

impl Files for Disk {
    fn open(&self, path: &Path) -> Result<Option<Box<dyn Read + Send>>> {
        let name = path.display();
        if path.is_dir() {
            let error = Error::input(format!("`{name}` is a directory"));
            return Err(error.remedy("name a file inside it"));
        }
        match File::open(path) {
            Ok(file) => Ok(Some(Box::new(file))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Error::input(format!("cannot read `{name}`: {error}"))),
        }
    }
}
