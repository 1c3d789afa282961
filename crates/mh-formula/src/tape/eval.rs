//! The interpreter. Each instruction works on a tile of rows in all lanes, which repays its cost.

use std::cell::RefCell;
use std::ops::Range;

use mh_lanes::{Lanes, Math, WIDTH, row_by_row, vectorised};

use super::instruction::{Instruction, Opcode, Place};
use super::parts::FIRST_OWN;
use super::program::{Loop, Program};
use super::special;
use super::tile::Tile;
use crate::ir::{Binary, Unary};

thread_local! {
    /// The scratch space of whichever program is running. Many chains then take no more memory than one.
    static MEMORY: RefCell<Vec<Lanes>> = const { RefCell::new(Vec::new()) };
}

const ALL_ROWS: Range<usize> = 0..usize::MAX;

/// The slots that some loops work on.
struct Memory<'a> {
    point: &'a [Lanes],
    outputs: &'a mut [Lanes],
    scratch: &'a mut [Lanes],
    /// The number of the scratch space's first slot.
    base: usize,
    /// Slots that are first set to a number.
    constants: &'a [(usize, f64)],
}

impl Program {
    /// Computes `outputs` at [`WIDTH`] points at once, one in each lane.
    ///
    /// A lane's outputs never depend on the other lanes, and any lane may safely hold nonsense.
    /// The thread keeps its scratch space for the next call.
    ///
    /// # Panics
    ///
    /// If their lengths aren't [`Program::inputs`] and [`Program::outputs`].
    pub fn evaluate(&self, point: &[Lanes], outputs: &mut [Lanes]) {
        assert_eq!((point.len(), outputs.len()), (self.inputs, self.outputs));
        self.compute(point, outputs);
        if !self.bounds.is_empty() {
            self.spoil_outside_bounds(point, outputs);
        }
    }

    #[inline(never)]
    fn spoil_outside_bounds(&self, point: &[Lanes], outputs: &mut [Lanes]) {
        vectorised!(|_| {
            let mut strays = Lanes::ZERO;
            for (coordinates, range) in &self.bounds {
                for lanes in &point[coordinates.clone()] {
                    strays += lanes.map(|x| f64::from((x < range.low) | (x > range.high)));
                }
            }
            if strays.any(|count| count > 0.0) {
                let nan = Lanes::splat(f64::NAN);
                outputs.iter_mut().for_each(|output| *output = strays.select(&nan, output));
            }
        });
    }

    #[inline(always)]
    fn compute(&self, point: &[Lanes], outputs: &mut [Lanes]) {
        if let Some(first) = self.echo {
            return vectorised!(
                |_| for (output, value) in outputs.iter_mut().zip(&point[first..]) {
                    *output = *value;
                    row_by_row();
                }
            );
        }
        if self.scratch_of_parts > 0 {
            return self.compute_in_parts(point, outputs);
        }
        MEMORY.with_borrow_mut(|scratch| {
            if scratch.len() < self.scratch {
                scratch.resize(self.scratch, Lanes::ZERO);
            }
            let (base, constants) = (self.inputs + self.outputs, &self.constants[..]);
            self.run(&self.loops, ALL_ROWS, Memory { point, outputs, scratch, base, constants });
        });
    }

    /// To a part, all of the program's memory is as the point is: one slice that it only reads.
    #[inline(never)]
    fn compute_in_parts(&self, point: &[Lanes], outputs: &mut [Lanes]) {
        // While it waits for a part, this thread may run another program.
        let mut memory = MEMORY.take();
        let base = self.inputs + self.outputs;
        memory.resize(memory.len().max(base + self.scratch + self.scratch_of_parts), Lanes::ZERO);
        let (shared, own) = memory.split_at_mut(base + self.scratch);
        shared[..self.inputs].copy_from_slice(point);
        self.constants.iter().for_each(|&(slot, value)| shared[slot] = Lanes::splat(value));
        for loops in self.loops.chunk_by(|a, b| a.parts.is_none() && b.parts.is_none()) {
            if let Some(parts) = &loops[0].parts {
                parts.run(loops[0].rows, (shared, own), |rows, point, scratch| {
                    let (outputs, base, constants) = (&mut [], FIRST_OWN, &[]);
                    self.run(loops, rows, Memory { point, outputs, scratch, base, constants });
                });
            } else {
                let (outputs, scratch) = shared[self.inputs..].split_at_mut(self.outputs);
                self.run(loops, ALL_ROWS, Memory { point, outputs, scratch, base, constants: &[] });
            }
        }
        outputs.copy_from_slice(&shared[self.inputs..base]);
        MEMORY.set(memory);
    }

    #[inline(never)]
    fn run(&self, loops: &[Loop], rows: Range<usize>, memory: Memory<'_>) {
        vectorised!(|math| self.run_with(loops, rows, memory, math));
    }

    #[inline(always)]
    fn run_with(&self, loops: &[Loop], range: Range<usize>, memory: Memory<'_>, math: Math) {
        let Memory { point, outputs, scratch, base, constants } = memory;
        for &(slot, value) in constants {
            scratch[slot - base] = Lanes::splat(value);
        }
        let blank = Tile::of_scalars(self, point, base, math);
        for each in loops {
            let (mut start, start_of_part, end) =
                (range.start, range.start, each.rows.min(range.end));
            while start < end {
                let rows = each.tile_rows.min(end - start);
                for &Instruction { ref opcode, target, extent } in &each.body {
                    let first = target.first as usize;
                    // The commonest instruction, with its tile known to the compiler.
                    if let (Opcode::Combine(terms), 1) = (opcode, each.rows) {
                        let total = Tile { before: scratch, ..blank }.sum_of_terms(terms);
                        match first.checked_sub(base) {
                            Some(slot) => scratch[slot] = total,
                            None => outputs[first - self.inputs] = total,
                        }
                        continue;
                    }
                    let tile = Tile { start, start_of_part, rows, is_scalar: false, ..blank };
                    let (tile, out) = tile.around(outputs, scratch, first, extent as usize);
                    tile.execute(opcode, target, out);
                }
                start += rows;
            }
        }
    }
}

/// Sets each row of `$out` to an expression in one lane of each named operand.
macro_rules! each {
    ($tile:ident, $out:ident, |$($operand:ident),+| $value:expr) => {{
        $(let $operand = $tile.read($operand);)+
        for (row, out) in $out[..$tile.rows].iter_mut().enumerate() {
            $(let $operand = $operand.at(row);)+
            *out = Lanes::from_fn(
                #[inline(always)]
                |lane| {
                    $(let $operand = $operand[lane];)+
                    $value
                },
            );
        }
    }};
}

impl Tile<'_> {
    /// `whole` is all that the instruction may write.
    #[inline(always)]
    fn execute(&self, opcode: &Opcode, target: Place, whole: &mut [Lanes]) {
        let (skipped, places) = self.positions(target);
        let out = &mut whole[skipped..];
        match *opcode {
            Opcode::Combine(ref terms) => self.combine(terms, out),
            Opcode::Add(ref terms) => self.add(terms, out, places),
            Opcode::Clear => out.fill(Lanes::ZERO),
            Opcode::Unary(op, x) => self.unary(op, x, out),
            Opcode::Binary(op, a, b) => self.binary(op, a, b, out),
            Opcode::StandardUnary(op, x) => self.standard(x, x, out, &|x, _| op.apply(x)),
            Opcode::StandardBinary(op, a, b) => self.standard(a, b, out, &|a, b| op.apply(a, b)),
            Opcode::WholePower(base, power) => self.whole_power(base, power, out),
            Opcode::Select(test, a, b) => {
                let (test, a, b) = (self.read(test), self.read(a), self.read(b));
                for (row, out) in out[..self.rows].iter_mut().enumerate() {
                    *out = test.at(row).select(a.at(row), b.at(row));
                }
            }
            Opcode::Special(function, along, x) => self.by_rows(out, &|tile, row| {
                special::by_lane(function, along, x.map(|x| tile.read(x).at(row)))
            }),
            Opcode::Seed => out[0] = special::seed(self.point),
            Opcode::Draw(distribution, ref x) => self.by_rows(out, &|tile, row| {
                special::draw(distribution, std::array::from_fn(|at| *tile.read(x[at]).at(row)))
            }),
            Opcode::Gather(ref slots, index) => self.by_rows(out, &|tile, row| {
                gather_by_lane(tile.vector(slots), tile.read(index).at(row))
            }),
            Opcode::Lookup(ref data, index) => {
                each!(self, out, |index| position(index, data.len())
                    .map_or(f64::NAN, |at| data[at]));
            }
            Opcode::Scatter(index, values) => self.scatter_by_lane(index, values, out),
            Opcode::Total(ref total) => self.total(total, out),
            Opcode::Product(ref matrix, ref slots) => self.product(matrix, slots, out),
            Opcode::Transposed(ref matrix, x) => self.transposed(matrix, x, out),
            Opcode::Fold(reduction, x) => self.fold(reduction, x, out),
            Opcode::Scan(how, ref slots, carry) => {
                special::scan(out, self.vector(slots), how, self.slot(carry.first));
            }
        }
    }

    #[inline(always)]
    fn unary(&self, op: Unary, x: Place, out: &mut [Lanes]) {
        match op {
            Unary::Abs => each!(self, out, |x| x.abs()),
            Unary::Floor => each!(self, out, |x| x.floor()),
            Unary::Sqrt => each!(self, out, |x| x.sqrt()),
            Unary::Shift => each!(self, out, |x| if x.is_finite() { x } else { 0.0 }),
            _ => self.transcendental(op, x, out),
        }
    }

    /// Out of line, since its many constants would crowd the registers of every other instruction.
    /// Such functions take a copy of the tile, so that the caller's can stay in registers.
    #[inline(never)]
    fn transcendental(self, op: Unary, x: Place, out: &mut [Lanes]) {
        vectorised!(|math| match op {
            Unary::Exp => {
                let x = self.read(x);
                for (row, out) in out[..self.rows].iter_mut().enumerate() {
                    math.exp_each(x.at(row), out);
                }
            }
            Unary::Ln => each!(self, out, |x| math.ln(x)),
            Unary::Logistic => each!(self, out, |x| math.logistic(x)),
            _ => self.by_rows(out, &|tile, row| special::unary(op, tile.read(x).at(row))),
        });
    }

    #[inline(always)]
    fn binary(&self, op: Binary, a: Place, b: Place, out: &mut [Lanes]) {
        match op {
            Binary::MaskedMul => each!(self, out, |a, b| Binary::MaskedMul.apply(a, b)),
            Binary::Div => each!(self, out, |a, b| a / b),
            Binary::Min => each!(self, out, |a, b| Binary::Min.apply(a, b)),
            Binary::Max => each!(self, out, |a, b| Binary::Max.apply(a, b)),
            Binary::Less => each!(self, out, |a, b| Binary::Less.apply(a, b)),
            Binary::AtMost => each!(self, out, |a, b| Binary::AtMost.apply(a, b)),
            Binary::Equal => each!(self, out, |a, b| Binary::Equal.apply(a, b)),
            Binary::LogAddExp => self.log_add_exp(a, b, out),
            Binary::Pow => self.by_rows(out, &|tile, row| {
                special::power(tile.read(a).at(row), tile.read(b).at(row))
            }),
            Binary::Add | Binary::Mul => unreachable!("these become terms"),
        }
    }

    #[inline(never)]
    fn log_add_exp(self, a: Place, b: Place, out: &mut [Lanes]) {
        vectorised!(|math| each!(self, out, |a, b| math.log_add_exp(a, b)));
    }

    #[inline(never)]
    fn standard(self, a: Place, b: Place, out: &mut [Lanes], op: &dyn Fn(f64, f64) -> f64) {
        each!(self, out, |a, b| op(a, b));
    }

    /// For functions so slow that a call for each row doesn't matter.
    #[inline(never)]
    fn by_rows(self, out: &mut [Lanes], value: &dyn Fn(&Self, usize) -> Lanes) {
        out[..self.rows].iter_mut().enumerate().for_each(|(row, out)| *out = value(&self, row));
    }

    #[inline(always)]
    fn whole_power(&self, base: Place, power: i32, out: &mut [Lanes]) {
        let (size, bases) = (power.unsigned_abs(), self.read(base));
        for (row, out) in out[..self.rows].iter_mut().enumerate() {
            let base = *bases.at(row);
            let mut result = base;
            for bit in (0..size.ilog2()).rev() {
                result *= result;
                if (size >> bit) & 1 == 1 {
                    result *= base;
                }
            }
            *out = if power < 0 { 1.0 / result } else { result };
        }
    }

    #[inline(never)]
    fn scatter_by_lane(self, index: Place, values: Place, vector: &mut [Lanes]) {
        for row in 0..self.rows {
            let (places, values) = (self.read(index).at(row), self.read(values).at(row));
            for lane in 0..WIDTH {
                if let Some(at) = position(places[lane], vector.len()) {
                    vector[at][lane] += values[lane];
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

fn gather_by_lane(source: &[Lanes], places: &Lanes) -> Lanes {
    Lanes::from_fn(|lane| {
        position(places[lane], source.len()).map_or(f64::NAN, |at| source[at][lane])
    })
}
