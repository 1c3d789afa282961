//! The interpreter. Each instruction works on a tile of rows in all lanes, which repays its cost.

use std::ops::Range;

use mh_lanes::{Lanes, Math, WIDTH, row_by_row, vectorised};

use super::{Index, Instruction, Kernel, Place, Program, special};
use crate::graph::{Binary, Unary, logistic};

/// Runs a [`Program`] at [`WIDTH`] points at once, one in each lane.
///
/// A lane's outputs never depend on the other lanes, and any lane may safely hold nonsense.
#[derive(Clone, Debug)]
pub struct Evaluator<'a> {
    program: &'a Program,
    memory: Vec<Lanes>,
}

impl<'a> Evaluator<'a> {
    pub(super) fn new(program: &'a Program) -> Self {
        let mut memory = vec![Lanes::ZERO; program.slots];
        for &(slot, value) in &program.constants {
            memory[slot] = Lanes::splat(value);
        }
        Self { program, memory }
    }

    /// Computes `outputs` at `point`.
    ///
    /// # Panics
    ///
    /// If their lengths aren't [`Program::inputs`] and [`Program::outputs`].
    pub fn evaluate(&mut self, point: &[Lanes], outputs: &mut [Lanes]) {
        assert_eq!((point.len(), outputs.len()), (self.program.inputs, self.program.outputs));
        if let Some(first) = self.program.echo {
            return vectorised!(|_| copy(outputs, &point[first..]));
        }
        self.run_between(point, outputs);
    }

    /// The point that [`Evaluator::run`] reads. It is kept from one run to the next,
    /// but [`Evaluator::evaluate`] may overwrite it.
    pub fn point_mut(&mut self) -> &mut [Lanes] {
        &mut self.memory[..self.program.inputs]
    }

    /// Computes the outputs, with no copying.
    pub fn run(&mut self) -> &[Lanes] {
        self.run_between(&[], &mut []);
        &self.memory[self.program.inputs..][..self.program.outputs]
    }

    /// Copies in and out within the vectorised block: for a short formula, calls are the main cost.
    fn run_between(&mut self, point: &[Lanes], outputs: &mut [Lanes]) {
        let (program, memory) = (self.program, self.memory.as_mut_slice());
        vectorised!(|math| {
            copy(memory, point);
            for slots in &program.cleared {
                memory[slots.clone()].fill(Lanes::ZERO);
            }
            for each in &program.loops {
                let mut start = 0;
                while start < each.rows {
                    let rows = each.tile_rows.min(each.rows - start);
                    for Instruction { kernel, target } in &each.body {
                        match kernel {
                            // The commonest instruction, with its tile known to the compiler.
                            Kernel::Combine(terms) if each.rows == 1 => {
                                Tile { memory, start: 0, rows: 1, math }.combine(terms, *target);
                            }
                            _ => Tile { memory, start, rows, math }.execute(kernel, *target),
                        }
                    }
                    start += rows;
                }
            }
            copy(outputs, &memory[program.inputs..]);
        });
    }
}

/// Copies as many as fit.
#[inline(always)]
fn copy(targets: &mut [Lanes], sources: &[Lanes]) {
    for (target, source) in targets.iter_mut().zip(sources) {
        *target = *source;
        row_by_row();
    }
}

/// The rows that instructions are being run on.
pub(super) struct Tile<'a> {
    pub(super) memory: &'a mut [Lanes],
    pub(super) start: usize,
    pub(super) rows: usize,
    pub(super) math: Math,
}

/// Sets each row of `$target` to an expression in one lane of each named operand.
macro_rules! each {
    ($tile:ident, $target:ident, |$($operand:ident),+| $value:expr) => {
        for row in 0..$tile.rows {
            $(let $operand = $tile.get($operand, row);)+
            let result = Lanes::from_fn(
                #[inline(always)]
                |lane| {
                    $(let $operand = $operand[lane];)+
                    $value
                },
            );
            $tile.set($target, row, result);
        }
    };
}

impl Tile<'_> {
    #[inline(always)]
    pub(super) fn get(&self, place: Place, row: usize) -> &Lanes {
        &self.memory[place.slot(self.start, row)]
    }

    #[inline(always)]
    pub(super) fn set(&mut self, place: Place, row: usize, value: Lanes) {
        self.memory[place.slot(self.start, row)] = value;
    }

    #[inline(always)]
    fn execute(&mut self, kernel: &Kernel, target: Place) {
        match *kernel {
            Kernel::Combine(ref terms) => self.combine(terms, target),
            Kernel::Unary(op, x) => self.unary(op, x, target),
            Kernel::Binary(op, a, b) => self.binary(op, a, b, target),
            Kernel::WholePower(base, power) => self.whole_power(base, power, target),
            // A check on a distribution's parameters nearly always leaves the rows as they are.
            Kernel::Select(test, _, b)
                if b == target
                    && test.row_mask == 0
                    && !self.get(test, 0).any(|test| test != 0.0) => {}
            Kernel::Select(test, a, b) => {
                each!(self, target, |test, a, b| if test == 0.0 { b } else { a })
            }
            Kernel::Gather(ref slots, ref index) => self.gather(slots, index, target),
            Kernel::Lookup(ref data, index) => {
                each!(self, target, |index| position(index, data.len())
                    .map_or(f64::NAN, |at| data[at]));
            }
            Kernel::Scatter(ref slots, ref index, values) => self.scatter(slots, index, values),
            Kernel::Total(ref total) => self.total(total, target),
            Kernel::Fold(reduction, x) => self.fold(reduction, x, target),
        }
    }

    #[inline(always)]
    fn unary(&mut self, op: Unary, x: Place, target: Place) {
        match op {
            Unary::Abs => each!(self, target, |x| x.abs()),
            Unary::Floor => each!(self, target, |x| x.floor()),
            Unary::Sqrt => each!(self, target, |x| x.sqrt()),
            _ => Tile { memory: self.memory, ..*self }.transcendental(op, x, target),
        }
    }

    /// Out of line, since its many constants would crowd the registers of every other instruction.
    #[inline(never)]
    fn transcendental(mut self, op: Unary, x: Place, target: Place) {
        vectorised!(|math| match op {
            Unary::Exp => each!(self, target, |x| math.exp(x)),
            Unary::Ln => each!(self, target, |x| math.ln(x)),
            Unary::Logistic => each!(self, target, |x| logistic(x, math.exp(-x.abs()))),
            _ => {
                for row in 0..self.rows {
                    self.set(target, row, special::unary(op, self.get(x, row)));
                }
            }
        });
    }

    #[inline(always)]
    fn binary(&mut self, op: Binary, a: Place, b: Place, target: Place) {
        match op {
            Binary::MaskedMul => each!(self, target, |a, b| Binary::MaskedMul.apply(a, b)),
            Binary::Div => each!(self, target, |a, b| a / b),
            Binary::Min => each!(self, target, |a, b| Binary::Min.apply(a, b)),
            Binary::Max => each!(self, target, |a, b| Binary::Max.apply(a, b)),
            Binary::Less => each!(self, target, |a, b| Binary::Less.apply(a, b)),
            Binary::AtMost => each!(self, target, |a, b| Binary::AtMost.apply(a, b)),
            Binary::Equal => each!(self, target, |a, b| Binary::Equal.apply(a, b)),
            Binary::Pow | Binary::LogAddExp => {
                let function = if op == Binary::Pow { special::power } else { Lanes::log_add_exp };
                for row in 0..self.rows {
                    self.set(target, row, function(self.get(a, row), self.get(b, row)));
                }
            }
            Binary::Add | Binary::Mul => unreachable!("these become terms"),
        }
    }

    #[inline(always)]
    fn whole_power(&mut self, base: Place, power: i32, target: Place) {
        let size = power.unsigned_abs();
        for row in 0..self.rows {
            let base = *self.get(base, row);
            let mut result = base;
            for bit in (0..size.ilog2()).rev() {
                result *= result;
                if (size >> bit) & 1 == 1 {
                    result *= base;
                }
            }
            self.set(target, row, if power < 0 { 1.0 / result } else { result });
        }
    }

    #[inline(always)]
    fn gather(&mut self, slots: &Range<usize>, index: &Index, target: Place) {
        for row in 0..self.rows {
            let source = &self.memory[slots.clone()];
            let picked = match *index {
                Index::Fixed(ref places) => source[places[self.start + row] as usize - 1],
                Index::Varying(places) => gather_by_lane(source, self.get(places, row)),
            };
            self.set(target, row, picked);
        }
    }

    #[inline(always)]
    fn scatter(&mut self, slots: &Range<usize>, index: &Index, values: Place) {
        for row in 0..self.rows {
            let values = *self.get(values, row);
            match *index {
                Index::Fixed(ref places) => {
                    self.memory[slots.start + places[self.start + row] as usize - 1] += values;
                }
                Index::Varying(places) => {
                    let places = *self.get(places, row);
                    scatter_by_lane(&mut self.memory[slots.clone()], &places, &values);
                }
            }
        }
    }
}

/// An index counted from 1 as one counted from 0, if it lies in a vector of `len` elements.
#[inline(always)]
fn position(index: f64, len: usize) -> Option<usize> {
    Some((index as u32 as usize).wrapping_sub(1)).filter(|&at| at < len)
}

#[inline(never)]
fn gather_by_lane(source: &[Lanes], places: &Lanes) -> Lanes {
    Lanes::from_fn(|lane| {
        position(places[lane], source.len()).map_or(f64::NAN, |at| source[at][lane])
    })
}

#[inline(never)]
fn scatter_by_lane(vector: &mut [Lanes], places: &Lanes, values: &Lanes) {
    for lane in 0..WIDTH {
        if let Some(at) = position(places[lane], vector.len()) {
            vector[at][lane] += values[lane];
        }
    }
}
