//! A program, and its loops.

use std::ops::Range;
use std::sync::Arc;

use mh_lanes::Lanes;

use super::instruction::Instruction;
use super::parts::Parts;
use crate::ir::Interval;

/// Compiled formulas, which any number of threads may evaluate at once.
#[derive(Clone, Debug, Default)]
pub struct Program {
    pub(super) inputs: usize,
    pub(super) outputs: usize,
    /// If the outputs are just a run of the point's coordinates, the first of those.
    pub(super) echo: Option<usize>,
    /// How many slots it needs beyond the point and the outputs.
    pub(super) scratch: usize,
    /// How many more the parts of a divided loop need, at the most.
    pub(super) scratch_of_parts: usize,
    /// Slots that start each run at a number.
    pub(super) constants: Vec<(usize, f64)>,
    /// The positions of each operand that is picked, counted from 0.
    pub(super) indexes: Vec<Arc<[u32]>>,
    pub(super) loops: Vec<Loop>,
    /// Coordinates, and the bounds outside which every output is NaN.
    pub(super) bounds: Vec<(Range<usize>, Interval)>,
}

impl Program {
    /// How many coordinates a point has.
    pub fn inputs(&self) -> usize {
        self.inputs
    }

    /// How many numbers it computes at each point.
    pub fn outputs(&self) -> usize {
        self.outputs
    }

    /// Roughly how many arithmetic operations one point takes.
    pub fn cost(&self) -> usize {
        let per_row = |each: &Loop| each.body.iter().map(|step| step.opcode.cost()).sum::<usize>();
        self.loops.iter().map(|each| each.rows * per_row(each)).sum()
    }

    /// The outputs at a single point. [`Program::evaluate`] is far faster for many.
    ///
    /// # Panics
    ///
    /// If the point doesn't have [`Program::inputs`] coordinates.
    pub fn at(&self, point: &[f64]) -> Vec<f64> {
        let point: Vec<Lanes> = point.iter().copied().map(Lanes::splat).collect();
        let mut outputs = vec![Lanes::ZERO; self.outputs];
        self.evaluate(&point, &mut outputs);
        outputs.iter().map(|output| output[0]).collect()
    }

    pub(crate) fn within(self, bounds: Vec<(Range<usize>, Interval)>) -> Self {
        Self { bounds, ..self }
    }
}

/// Instructions that are each run on one tile of rows before any is run on the next.
#[derive(Clone, Debug)]
pub(super) struct Loop {
    pub(super) rows: usize,
    pub(super) tile_rows: usize,
    pub(super) body: Vec<Instruction>,
    pub(super) parts: Option<Parts>,
}
