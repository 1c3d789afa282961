//! The rows that an instruction is being run on, and where it finds its operands.

use std::ops::Range;

use mh_lanes::{Lanes, Math};

use super::instruction::{MOST_TILE_ROWS, Place, Spread};
use super::program::Program;

/// The positions of a tile's rows in a scalar, and in a vector.
const ALL_THE_FIRST: [u32; MOST_TILE_ROWS] = [0; _];
pub(super) const IN_ORDER: [u32; MOST_TILE_ROWS] = {
    let (mut places, mut row) = ([0; _], 0);
    while row < MOST_TILE_ROWS {
        places[row] = row as u32;
        row += 1;
    }
    places
};

/// Everything that an instruction may read. The point is read where the caller has it.
#[derive(Clone, Copy)]
pub(super) struct Tile<'a> {
    pub(super) program: &'a Program,
    pub(super) point: &'a [Lanes],
    /// The scratch space on either side of the instruction's target, and the slots where they begin.
    pub(super) before: &'a [Lanes],
    pub(super) after: &'a [Lanes],
    pub(super) firsts: [usize; 2],
    /// Its first row, and that of its part of the loop.
    pub(super) start: usize,
    pub(super) start_of_part: usize,
    pub(super) rows: usize,
    /// Promises that every operand is a scalar. It is a constant after inlining.
    pub(super) is_scalar: bool,
    pub(super) math: Math,
}

/// An operand's value in each row of a tile.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    items: &'a [Lanes],
    places: &'a [u32],
}

impl<'a> Rows<'a> {
    #[inline(always)]
    pub(super) fn at(self, row: usize) -> &'a Lanes {
        &self.items[self.places[row] as usize]
    }
}

impl<'a> Tile<'a> {
    /// One row of scalars, with no scratch space yet. That begins at slot `base`.
    #[inline(always)]
    pub(super) fn of_scalars(
        program: &'a Program,
        point: &'a [Lanes],
        base: usize,
        math: Math,
    ) -> Self {
        let (before, after, firsts) = (&[], &[], [base, usize::MAX]);
        let (start, start_of_part) = (0, 0);
        Self {
            program,
            point,
            before,
            after,
            firsts,
            start,
            start_of_part,
            rows: 1,
            is_scalar: true,
            math,
        }
    }

    /// Parts the slots that an instruction writes from those that it may read.
    #[inline(always)]
    pub(super) fn around(
        self,
        outputs: &'a mut [Lanes],
        scratch: &'a mut [Lanes],
        first: usize,
        extent: usize,
    ) -> (Self, &'a mut [Lanes]) {
        let Some(slot) = first.checked_sub(self.firsts[0]) else {
            let out = &mut outputs[first - self.point.len()..][..extent];
            return (Self { before: scratch, ..self }, out);
        };
        let (before, rest) = scratch.split_at_mut(slot);
        let (out, after) = rest.split_at_mut(extent);
        (Self { before, after, firsts: [self.firsts[0], first + extent], ..self }, out)
    }

    /// How far past a place's first slot to look, and the position from there of each row.
    #[inline(always)]
    pub(super) fn positions(&self, place: Place) -> (usize, &'a [u32]) {
        let (skipped, places): (usize, &[u32]) = match place.spread {
            _ if self.is_scalar => (0, &[0]),
            Spread::Scalar => (0, &ALL_THE_FIRST),
            Spread::Register => (0, &IN_ORDER),
            Spread::Held => (self.start, &IN_ORDER),
            Spread::InPart => (self.start - self.start_of_part, &IN_ORDER),
            Spread::Picked(index) => (0, &self.program.indexes[index as usize][self.start..]),
        };
        (skipped, &places[..self.rows])
    }

    #[inline(always)]
    pub(super) fn read(&self, place: Place) -> Rows<'a> {
        let (skipped, places) = self.positions(place);
        Rows { items: self.from(place.first as usize + skipped), places }
    }

    #[inline(always)]
    pub(super) fn slot(&self, slot: u32) -> &'a Lanes {
        &self.from(slot as usize)[0]
    }

    #[inline(always)]
    pub(super) fn vector(&self, slots: &Range<usize>) -> &'a [Lanes] {
        &self.from(slots.start)[..slots.len()]
    }

    /// A slot, and those that lie next after it.
    #[inline(always)]
    fn from(&self, slot: usize) -> &'a [Lanes] {
        let (part, first) = match self.firsts {
            [_, first] if slot >= first => (self.after, first),
            [first, _] if slot >= first => (self.before, first),
            _ => (self.point, 0),
        };
        &part[slot - first..]
    }
}
