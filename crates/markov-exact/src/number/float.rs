//! Doubles, and the matrix product in which elimination spends its time.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::wide::Wide;
use super::{Arithmetic, Number, add_product_by_rows};
use crate::table::{Block, BlockMut, spans};

/// Rows of the product held in registers.
const TILE_ROWS: usize = 6;
/// The depth and width of the piece of the right factor that is kept in the second-level cache.
const PACKED: (usize, usize) = (128, 512);

impl Arithmetic for f64 {
    const EXACT: bool = false;
    const PANEL: usize = 96;
    const TASK_WORK: usize = 1 << 20;

    #[inline]
    fn from_count(count: u64) -> Self {
        count as f64
    }

    #[inline]
    fn to_f64(&self) -> f64 {
        *self
    }

    /// Sums in short runs, so that rounding doesn't pile up over millions of terms.
    #[inline]
    fn sum<'a>(terms: impl Iterator<Item = &'a Self>) -> Self {
        let (total, run, _) =
            terms.fold((0.0, 0.0, 0_u8), |(total, run, length), term| match length {
                u8::MAX => (total + run, *term, 0),
                _ => (total, run + term, length + 1),
            });
        total + run
    }

    #[inline(always)]
    fn vectorised(work: impl FnOnce()) {
        dispatch!(Level::new(), _ => work());
    }

    fn add_block_product(sum: BlockMut<'_, f64>, left: Block<'_, f64>, right: Block<'_, f64>) {
        dispatch!(Level::new(), simd => add_product(simd, sum, left, right));
    }
}

impl Number for f64 {
    type Wide = Wide;

    #[inline]
    fn narrow(wide: &Wide) -> f64 {
        wide.to_f64()
    }

    #[inline]
    fn from_f64(value: f64) -> f64 {
        value
    }
}

#[inline(always)]
fn add_product<S: Simd>(
    simd: S,
    mut sum: BlockMut<'_, f64>,
    left: Block<'_, f64>,
    right: Block<'_, f64>,
) {
    if sum.columns == 1 {
        let column = right.to_table().entries;
        for row in 0..sum.rows {
            sum.row_mut(row)[0] += dot(left.row(row), &column);
        }
    } else if sum.rows < TILE_ROWS || left.columns < 3 {
        add_product_by_rows(sum, left, right);
    } else if S::f64s::LEN == 8 && sum.columns > 16 {
        // Only AVX-512 has the registers for tiles four vectors wide.
        add_product_by_tiles::<S, 4>(simd, sum, left, right);
    } else {
        add_product_by_tiles::<S, 2>(simd, sum, left, right);
    }
}

#[inline(always)]
fn dot(left: &[f64], right: &[f64]) -> f64 {
    let ((left, left_tail), (right, right_tail)) = (left.as_chunks::<8>(), right.as_chunks::<8>());
    let mut lanes = [0.0; 8];
    for (left, right) in left.iter().zip(right) {
        lanes = std::array::from_fn(|lane| lanes[lane] + left[lane] * right[lane]);
    }
    lanes.iter().sum::<f64>() + super::dot(left_tail.iter().zip(right_tail))
}

/// Goto's scheme: pack a piece of `right` into strips one tile wide, and run every row of tiles
/// past it.
#[inline(always)]
fn add_product_by_tiles<S: Simd, const VECTORS: usize>(
    simd: S,
    mut sum: BlockMut<'_, f64>,
    left: Block<'_, f64>,
    right: Block<'_, f64>,
) {
    let width = VECTORS * S::f64s::LEN;
    let mut packed =
        Vec::with_capacity(right.rows.min(PACKED.0) * right.columns.min(PACKED.1).div_ceil(width));
    for inner in spans(left.columns, PACKED.0) {
        for columns in spans(sum.columns, PACKED.1) {
            let strips = spans(columns.len(), width)
                .map(|strip| columns.start + strip.start..columns.start + strip.end);
            packed.clear();
            for strip in strips.clone() {
                for row in inner.clone() {
                    packed.push(load::<S, VECTORS>(simd, &right.row(row)[strip.clone()]));
                }
            }
            for rows in spans(sum.rows, TILE_ROWS) {
                // A short last tile repeats its last row, and drops the copies.
                let mut factors: [&[f64]; TILE_ROWS] = [&[]; TILE_ROWS];
                for (offset, factors) in factors.iter_mut().enumerate() {
                    *factors = &left.row((rows.start + offset).min(rows.end - 1))[inner.clone()];
                }
                for (strip, terms) in strips.clone().zip(packed.chunks_exact(inner.len())) {
                    for row in rows.clone() {
                        prefetch(simd, &sum.row_mut(row)[strip.clone()]);
                    }
                    let tile = multiply_tile(simd, factors, terms);
                    for (row, vectors) in rows.clone().zip(&tile) {
                        add_to::<S, VECTORS>(simd, &mut sum.row_mut(row)[strip.clone()], vectors);
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn multiply_tile<S: Simd, const VECTORS: usize>(
    simd: S,
    mut factors: [&[f64]; TILE_ROWS],
    terms: &[[S::f64s; VECTORS]],
) -> [[S::f64s; VECTORS]; TILE_ROWS] {
    // Equal lengths let the compiler drop the bounds checks below.
    for row in &mut factors {
        *row = &row[..terms.len()];
    }
    let mut tile = [[S::f64s::splat(simd, 0.0); VECTORS]; TILE_ROWS];
    for (inner, terms) in terms.iter().enumerate() {
        for (sums, factors) in tile.iter_mut().zip(factors) {
            let factor = S::f64s::splat(simd, factors[inner]);
            for (sum, term) in sums.iter_mut().zip(terms) {
                *sum = factor.mul_add(*term, *sum);
            }
        }
    }
    tile
}

/// Starts to fetch a tile's row of sums, which then arrives while the tile is being multiplied.
#[inline(always)]
fn prefetch<S: Simd>(simd: S, sums: &[f64]) {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = simd.level().as_avx2() {
        fearless_simd::kernel!(
            #[inline(always)]
            fn fetch(_avx2: Avx2, sums: &[f64]) {
                use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
                for line in sums.as_rchunks::<8>().1 {
                    _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(&line[7]).cast());
                }
            }
        );
        fetch(avx2, sums);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (simd, sums);
}

/// Loads up to a tile's width of values, padded with zeros.
#[inline(always)]
fn load<S: Simd, const VECTORS: usize>(simd: S, values: &[f64]) -> [S::f64s; VECTORS] {
    let mut vectors = [S::f64s::splat(simd, 0.0); VECTORS];
    for (vector, values) in vectors.iter_mut().zip(values.chunks(S::f64s::LEN)) {
        if values.len() == S::f64s::LEN {
            *vector = S::f64s::from_slice(simd, values);
        } else {
            vector.as_mut_slice()[..values.len()].copy_from_slice(values);
        }
    }
    vectors
}

#[inline(always)]
fn add_to<S: Simd, const VECTORS: usize>(simd: S, sums: &mut [f64], vectors: &[S::f64s; VECTORS]) {
    for (sums, vector) in sums.chunks_mut(S::f64s::LEN).zip(vectors) {
        if sums.len() == S::f64s::LEN {
            (S::f64s::from_slice(simd, sums) + *vector).store_slice(sums);
        } else {
            sums.iter_mut().zip(vector.as_slice()).for_each(|(sum, term)| *sum += term);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::table::Table;

    #[test]
    fn products_of_every_shape_match_the_definition() {
        let filled = |rows, columns| {
            Table::from_rows(rows, columns, |i, row: &mut [f64]| {
                row.iter_mut()
                    .enumerate()
                    .for_each(|(j, entry)| *entry = ((7 * i + 3 * j) % 11) as f64);
            })
        };
        for (rows, inner, columns) in
            [(1, 9, 40), (9, 21, 1), (7, 2, 5), (13, 5, 15), (6, 130, 33), (200, 50, 530)]
        {
            let (left, right, mut sum) =
                (filled(rows, inner), filled(inner, columns), filled(rows, columns));
            let expected = sum.to_matrix() + left.to_matrix() * right.to_matrix();
            sum.all_mut().add_product(left.all(), right.all());
            assert_eq!(sum.to_matrix(), expected);
        }
    }
}
