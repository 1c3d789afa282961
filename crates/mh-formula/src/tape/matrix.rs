//! A matrix of data times a vector, and its transpose times another.

use mh_lanes::{BAND, Lanes, weighted_sums};

use super::instruction::{MOST_TILE_ROWS, Matrix, Place};
use super::tile::Tile;

/// This many coefficients, and a tile of totals, fit in a first-level cache.
const CACHED_COLUMNS: usize = 64;

impl Tile<'_> {
    #[inline(never)]
    pub(super) fn product(self, matrix: &Matrix, slots: &[u32], out: &mut [Lanes]) {
        let (bands, mut coefficients) = (self.bands(matrix), [[&Lanes::ZERO]; CACHED_COLUMNS]);
        for (panel, slots) in slots.chunks(CACHED_COLUMNS).enumerate() {
            coefficients.iter_mut().zip(slots).for_each(|(it, &slot)| *it = [self.slot(slot)]);
            let columns = |band: usize| {
                let columns = &bands[band * matrix.width + panel * CACHED_COLUMNS..];
                columns.iter().map(|&column| [column])
            };
            weighted_sums(&mut out[..self.rows], panel > 0, &coefficients[..slots.len()], columns);
        }
    }

    #[inline(never)]
    pub(super) fn transposed(self, matrix: &Matrix, x: Place, totals: &mut [Lanes]) {
        let (bands, x, mut rows) =
            (self.bands(matrix), self.read(x), [&Lanes::ZERO; MOST_TILE_ROWS]);
        rows[..self.rows].iter_mut().enumerate().for_each(|(row, it)| *it = x.at(row));
        let rows = &rows.as_chunks::<BAND>().0[..self.rows.div_ceil(BAND)];
        let last = totals.len().saturating_sub(1);
        weighted_sums(totals, true, rows, |group| {
            // Past the last column it is repeated, and those totals are dropped.
            let columns = [0, 1, 2, 3].map(|at| (group * BAND + at).min(last));
            (0..rows.len()).map(
                #[inline(always)]
                move |band| {
                    let column = |at: usize| &bands[band * matrix.width + columns[at]];
                    let [a, b, c, d] = [column(0), column(1), column(2), column(3)];
                    let row = |at: usize| [a[at], b[at], c[at], d[at]];
                    [row(0), row(1), row(2), row(3)]
                },
            )
        });
    }

    /// The columns of the tile's first band, and then of each later one.
    fn bands<'m>(&self, matrix: &'m Matrix) -> &'m [[f64; BAND]] {
        matrix.values[self.start * matrix.width..].as_chunks().0
    }
}
