//! A density or an objective written in Python, which is called on a batch of points.

use mh_core::{Batch, Evaluate, Hints, Lanes, Outputs, Target, TargetError};
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use std::sync::Arc;

use crate::error::Caught;

/// A call into NumPy takes some tens of microseconds however few its points are, which for each
/// point of a full batch is as long as about this many arithmetic operations.
const COST: usize = 3000;

/// Each function takes the points' bytes, row after row, and how many there are.
#[derive(Clone)]
pub(crate) struct Density {
    pub(crate) log_density: Arc<Py<PyAny>>,
    pub(crate) gradient: Option<Arc<Py<PyAny>>>,
    pub(crate) caught: Caught,
}

impl Target for Density {
    /// The config's variables decide it.
    fn dimension(&self) -> usize {
        0
    }

    fn evaluator<'a>(&self) -> Box<dyn Evaluate + 'a> {
        Box::new(self.clone())
    }

    fn hints(&self) -> Hints {
        let has_gradient = self.gradient.is_some();
        Hints { cost: Some(COST), has_gradient, is_vectorised: true }
    }
}

impl Evaluate for Density {
    fn evaluate(&mut self, points: Batch<'_>, out: Outputs<'_>) -> Result<(), TargetError> {
        if points.is_empty() {
            return Ok(());
        }
        let mut coordinates = Vec::with_capacity(points.len() * points.rows().len());
        for lane in 0..points.len() {
            coordinates.extend(points.point(lane).map(f64::to_ne_bytes));
        }
        let bytes = coordinates.as_flattened();
        let write = |py: Python<'_>, function: &Py<PyAny>, rows: &mut [Lanes]| {
            let values = function.bind(py).call1((PyByteArray::new(py, bytes), points.len()))?;
            let values = PyBuffer::<f64>::get(&values)?.to_vec(py)?;
            for (lane, values) in values.chunks(rows.len()).enumerate() {
                rows.iter_mut().zip(values).for_each(|(row, &value)| row[lane] = value);
            }
            PyResult::Ok(())
        };
        let written = out.unsplit(|rows| {
            let (log_density, gradient) = rows.split_at_mut(1);
            self.caught.call(|py| {
                write(py, &self.log_density, log_density)?;
                let wanted = self.gradient.as_ref().filter(|_| !gradient.is_empty());
                wanted.map_or(Ok(()), |function| write(py, function, gradient))
            })
        });
        written.ok_or_else(|| TargetError::new("the density raised an exception"))
    }
}
