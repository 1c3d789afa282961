//! One of the program's functions, compiled on its own.

use mh_core::Lanes;
use mh_lanes::vectorised;

use crate::error::Result;
use crate::roll::{Compiled, Stop};
use crate::trace::{Term, Trace};

/// A vector that is a function of a point.
pub(crate) struct Field {
    /// Its elements, and then −∞ if the point is rejected.
    values: Compiled,
    /// Each element, with its gradient.
    elements: Vec<Compiled>,
}

/// A field, with room to evaluate it.
pub(super) struct Probe<'a> {
    field: &'a Field,
    pub(super) point: Vec<Lanes>,
    rows: Vec<Lanes>,
}

impl Field {
    /// `roots` are its elements, and then the trace's penalty.
    pub(crate) fn new(trace: &Trace, roots: &[Term], stop: &Stop) -> Result<Self> {
        let element = |root: &[Term]| Compiled::new(trace, root, true, stop);
        Ok(Self {
            values: Compiled::new(trace, roots, false, stop)?,
            elements: roots[..roots.len() - 1].chunks(1).map(element).collect::<Result<_>>()?,
        })
    }

    pub(super) fn len(&self) -> usize {
        self.elements.len()
    }

    pub(super) fn cost(&self) -> usize {
        self.values.cost()
    }

    /// At a point that ends with `parameters`.
    pub(super) fn probe(&self, parameters: &[Lanes]) -> Probe<'_> {
        let mut point = vec![Lanes::ZERO; self.values.dimension - parameters.len()];
        point.extend(parameters);
        Probe { field: self, rows: vec![Lanes::ZERO; 1 + point.len().max(self.len())], point }
    }
}

impl Probe<'_> {
    /// How many elements the field has.
    pub(super) fn len(&self) -> usize {
        self.field.len()
    }

    /// Writes the elements, which aren't finite where the point is rejected.
    pub(super) fn values(&mut self, out: &mut [Lanes]) {
        let len = self.len();
        self.field.values.evaluate(&self.point, &mut self.rows[..=len]);
        vectorised!(|_| for (out, value) in out.iter_mut().zip(&self.rows[..len]) {
            *out = *value + self.rows[len];
        });
    }

    /// One element's derivative along each coordinate.
    pub(super) fn gradient(&mut self, element: usize) -> &[Lanes] {
        let rows = &mut self.rows[..=self.point.len()];
        self.field.elements[element].differentiate(&self.point, rows);
        &rows[1..]
    }
}
