//! A matrix of data times a vector, and its transpose times another.
//!
//! With a vector in each lane these are products of two matrices, and are blocked as those are: a
//! few totals, over a strip of the lanes, stay in registers while their terms go by.

use mh_lanes::{Lanes, Math, WIDTH, vectorised};

use super::instruction::{MOST_TILE_ROWS, Matrix, Place};
use super::tile::Tile;
use crate::graph::BAND;

/// This many coefficients, and a tile of totals, fit in a first-level cache.
const CACHED_COLUMNS: usize = 64;
/// The lanes whose [`BAND`] totals fill half of 16 registers of 256 bits.
const NARROW_STRIP: usize = 8;

/// [`BAND`] totals, over `N` of the lanes.
struct Block<const N: usize>([[f64; N]; BAND]);

impl<const N: usize> Block<N> {
    /// Those of `rows`, if there are enough, and otherwise zeros.
    #[inline(always)]
    fn load(rows: &[Lanes], strip: usize) -> Self {
        let row = |at: usize| rows.get(at).map_or([0.0; N], |row| row.as_chunks().0[strip]);
        Self([row(0), row(1), row(2), row(3)])
    }

    /// This and `add` are written out, since a block that is looped over isn't kept in registers.
    #[inline(always)]
    fn store(self, rows: &mut [Lanes], strip: usize) {
        let mut put = |at: usize, totals| {
            if let Some(row) = rows.get_mut(at) {
                row.as_chunks_mut().0[strip] = totals;
            }
        };
        let [first, second, third, fourth] = self.0;
        put(0, first);
        put(1, second);
        put(2, third);
        put(3, fourth);
    }

    #[inline(always)]
    fn add(&mut self, math: Math, weights: [f64; BAND], x: &Lanes, strip: usize) {
        let x: &[f64; N] = &x.as_chunks().0[strip];
        let [first, second, third, fourth] = &mut self.0;
        add_scaled(math, first, weights[0], x);
        add_scaled(math, second, weights[1], x);
        add_scaled(math, third, weights[2], x);
        add_scaled(math, fourth, weights[3], x);
    }
}

#[inline(always)]
fn add_scaled<const N: usize>(math: Math, totals: &mut [f64; N], weight: f64, x: &[f64; N]) {
    for lane in 0..N {
        totals[lane] = math.mul_add(weight, x[lane], totals[lane]);
    }
}

impl Tile<'_> {
    #[inline(never)]
    pub(super) fn product(self, matrix: &Matrix, slots: &[u32], out: &mut [Lanes]) {
        vectorised!(|math| match math.has_wide_registers() {
            true => self.product_by::<WIDTH>(math, matrix, slots, out),
            false => self.product_by::<NARROW_STRIP>(math, matrix, slots, out),
        });
    }

    #[inline(never)]
    pub(super) fn transposed(self, matrix: &Matrix, x: Place, out: &mut [Lanes]) {
        vectorised!(|math| match math.has_wide_registers() {
            true => self.transposed_by::<WIDTH>(math, matrix, x, out),
            false => self.transposed_by::<NARROW_STRIP>(math, matrix, x, out),
        });
    }

    /// The columns of the tile's first band, and then of each later one.
    #[inline(always)]
    fn bands<'m>(&self, matrix: &'m Matrix) -> &'m [[f64; BAND]] {
        matrix.values[self.start * matrix.width..].as_chunks().0
    }

    #[inline(always)]
    fn product_by<const N: usize>(
        &self,
        math: Math,
        matrix: &Matrix,
        slots: &[u32],
        out: &mut [Lanes],
    ) {
        let (bands, mut coefficients) = (self.bands(matrix), [&Lanes::ZERO; CACHED_COLUMNS]);
        for (panel, slots) in slots.chunks(CACHED_COLUMNS).enumerate() {
            coefficients.iter_mut().zip(slots).for_each(|(it, &slot)| *it = self.slot(slot));
            for (band, out) in out[..self.rows].chunks_mut(BAND).enumerate() {
                let columns = &bands[band * matrix.width + panel * CACHED_COLUMNS..][..slots.len()];
                for strip in 0..WIDTH / N {
                    let mut block = Block::<N>::load(if panel == 0 { &[] } else { out }, strip);
                    for (&weights, coefficient) in columns.iter().zip(&coefficients) {
                        block.add(math, weights, coefficient, strip);
                    }
                    block.store(out, strip);
                }
            }
        }
    }

    #[inline(always)]
    fn transposed_by<const N: usize>(
        &self,
        math: Math,
        matrix: &Matrix,
        x: Place,
        totals: &mut [Lanes],
    ) {
        let (bands, x, mut rows) =
            (self.bands(matrix), self.read(x), [&Lanes::ZERO; MOST_TILE_ROWS]);
        rows[..self.rows].iter_mut().enumerate().for_each(|(row, it)| *it = x.at(row));
        let rows = &rows.as_chunks::<BAND>().0[..self.rows.div_ceil(BAND)];
        for (number, totals) in totals.chunks_mut(BAND).enumerate() {
            // Past the last column it is repeated, and those totals are dropped.
            let columns = [0, 1, 2, 3].map(|at| number * BAND + at.min(totals.len() - 1));
            for strip in 0..WIDTH / N {
                let mut block = Block::<N>::load(totals, strip);
                for (band, rows) in rows.iter().enumerate() {
                    let column = |at: usize| &bands[band * matrix.width + columns[at]];
                    let [a, b, c, d] = [column(0), column(1), column(2), column(3)];
                    for (at, row) in rows.iter().enumerate() {
                        block.add(math, [a[at], b[at], c[at], d[at]], row, strip);
                    }
                }
                block.store(totals, strip);
            }
        }
    }
}
