//! Inputs that Python holds in memory, in place of files.

use std::collections::HashMap;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use mh_run::{Disk, Error, Files, Frame, FrameColumn, Matrix};
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyTuple;

use crate::error::Caught;

/// Each under the name that the config gives it. Any other name is a file's.
#[derive(Default)]
pub(crate) struct Held {
    texts: HashMap<PathBuf, PyBackedBytes>,
    frames: HashMap<PathBuf, HeldFrame>,
    /// Each an `mh._tables.Matrix`, which is copied only when it is asked for.
    matrices: HashMap<PathBuf, Py<PyAny>>,
    caught: Caught,
}

/// An `mh._frames.Frame`.
struct HeldFrame {
    frame: Py<PyAny>,
    header: Vec<String>,
    caught: Caught,
}

impl Held {
    pub(crate) fn new(
        inputs: HashMap<PathBuf, Bound<'_, PyAny>>,
        caught: &Caught,
    ) -> PyResult<Self> {
        let mut held = Self { caught: caught.clone(), ..Self::default() };
        for (name, input) in inputs {
            if let Ok(text) = input.extract() {
                held.texts.insert(name, text);
            } else if input.is_instance_of::<PyTuple>() {
                held.matrices.insert(name, input.unbind());
            } else {
                let (header, caught) = (input.getattr("header")?.extract()?, caught.clone());
                held.frames.insert(name, HeldFrame { frame: input.unbind(), header, caught });
            }
        }
        Ok(held)
    }
}

impl Files for Held {
    fn open(&self, path: &Path) -> Result<Option<Box<dyn Read + Send>>, Error> {
        match self.texts.get(path) {
            Some(text) => Ok(Some(Box::new(Cursor::new(Python::attach(|py| text.clone_ref(py)))))),
            None => Disk.open(path),
        }
    }

    fn frame(&self, path: &Path) -> Option<&dyn Frame> {
        self.frames.get(path).map(|frame| frame as _)
    }

    fn matrix(&self, path: &Path) -> Result<Option<Matrix>, Error> {
        let Some(held) = self.matrices.get(path) else { return Ok(None) };
        let matrix = self.caught.call(|py| matrix(held.bind(py)));
        matrix.map(Some).ok_or_else(|| Error::input("a matrix couldn't be read"))
    }
}

impl Frame for HeldFrame {
    fn header(&self) -> Vec<String> {
        self.header.clone()
    }

    fn column(&self, index: usize, as_labels: bool) -> Result<FrameColumn, Error> {
        let column = self.caught.call(|py| {
            let frame = self.frame.bind(py);
            match !as_labels && frame.call_method1("is_numeric", (index,))?.is_truthy()? {
                true => numbers(frame, index),
                false => labels(frame, index),
            }
        });
        column.ok_or_else(|| Error::input("a column couldn't be read"))
    }
}

fn matrix(matrix: &Bound<'_, PyAny>) -> PyResult<Matrix> {
    let py = matrix.py();
    let (shape, values, places, labels): (_, PyBuffer<f64>, Option<[PyBuffer<u32>; 2]>, _) =
        matrix.extract()?;
    let places =
        places.map(|[rows, columns]| PyResult::Ok([rows.to_vec(py)?, columns.to_vec(py)?]));
    Ok(Matrix { shape, values: values.to_vec(py)?, places: places.transpose()?, labels })
}

fn numbers(frame: &Bound<'_, PyAny>, index: usize) -> PyResult<FrameColumn> {
    let mut numbers = Vec::with_capacity(frame.call_method1("rows", (index,))?.extract()?);
    for block in frame.call_method1("numbers", (index,))?.try_iter()? {
        numbers.extend(PyBuffer::<f64>::get(&block?)?.to_vec(frame.py())?);
    }
    Ok(FrameColumn::Numbers(numbers))
}

fn labels(frame: &Bound<'_, PyAny>, index: usize) -> PyResult<FrameColumn> {
    let (levels, codes): (Vec<String>, PyBuffer<u32>) =
        frame.call_method1("labels", (index,))?.extract()?;
    Ok(FrameColumn::Labels { levels, codes: codes.to_vec(frame.py())? })
}
