//! The heart of a product of two matrices, one of which has a vector in each lane.
//!
//! A few totals, over a strip of the lanes, stay in registers while their terms go by. The registers
//! are named outright: left to itself, the compiler made one such loop scalar, and seven times slower.

use fearless_simd::prelude::*;

use crate::{Lanes, Level, WIDTH};

/// How many totals [`weighted_sums`] makes at a time.
pub const BAND: usize = 4;

/// Makes each of `totals` a weighted sum of the `rows`, which come `K` at a time. If it `goes_on`,
/// the sum is added to what is there.
///
/// `weights(band)` runs beside `rows`, and gives each row's weight in each total of that [`BAND`].
///
/// ```
/// use mh_lanes::{Lanes, weighted_sums};
///
/// let (x, y, mut totals) = (Lanes::splat(1.0), Lanes::splat(10.0), [Lanes::ZERO; 2]);
/// let weights = [[[1.0, 2.0, 0.0, 0.0]], [[3.0, 4.0, 0.0, 0.0]]];
/// weighted_sums(&mut totals, false, &[[&x], [&y]], |_| weights.into_iter());
/// assert_eq!([totals[0][0], totals[1][0]], [31.0, 42.0]);
/// ```
#[inline(always)]
pub fn weighted_sums<const K: usize, W: Iterator<Item = [[f64; BAND]; K]>>(
    totals: &mut [Lanes],
    goes_on: bool,
    rows: &[[&Lanes; K]],
    weights: impl Fn(usize) -> W,
) {
    fearless_simd::dispatch!(Level::current().0, simd => {
        // Either way, the totals fill half of the registers.
        match has_wide_registers(simd) {
            true => by_strips::<_, 4, K, W>(simd, totals, goes_on, rows, weights),
            false => by_strips::<_, 2, K, W>(simd, totals, goes_on, rows, weights),
        }
    });
}

#[inline(always)]
fn has_wide_registers<S: Simd>(_: S) -> bool {
    S::f64s::LEN == 8
}

/// A strip is `R` registers wide.
#[expect(
    clippy::needless_range_loop,
    reason = "only loops of constant length unroll into registers"
)]
#[inline(always)]
fn by_strips<S: Simd, const R: usize, const K: usize, W: Iterator<Item = [[f64; BAND]; K]>>(
    simd: S,
    totals: &mut [Lanes],
    goes_on: bool,
    rows: &[[&Lanes; K]],
    weights: impl Fn(usize) -> W,
) {
    let size = S::f64s::LEN;
    for (band, totals) in totals.chunks_mut(BAND).enumerate() {
        for strip in (0..WIDTH / (R * size)).map(|strip| strip * R * size) {
            let lanes = |register: usize| strip + register * size..strip + (register + 1) * size;
            let mut sums = [[S::f64s::splat(simd, 0.0); R]; BAND];
            for total in 0..BAND {
                for register in 0..R {
                    if goes_on && let Some(row) = totals.get(total) {
                        sums[total][register] = S::f64s::from_slice(simd, &row.0[lanes(register)]);
                    }
                }
            }
            for (rows, weights) in rows.iter().zip(weights(band)) {
                for at in 0..K {
                    for register in 0..R {
                        let x = S::f64s::from_slice(simd, &rows[at].0[lanes(register)]);
                        for total in 0..BAND {
                            sums[total][register] =
                                x.mul_add(weights[at][total], sums[total][register]);
                        }
                    }
                }
            }
            for total in 0..BAND {
                for register in 0..R {
                    if let Some(row) = totals.get_mut(total) {
                        sums[total][register].store_slice(&mut row.0[lanes(register)]);
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_level_adds_the_same_sums_to_a_ragged_band() {
        let rows = Vec::from_iter((0..6).map(|row| Lanes::from_fn(|lane| (row * lane) as f64)));
        let pairs = Vec::from_iter(rows.chunks(2).map(|pair| [&pair[0], &pair[1]]));
        let weight = |total: usize, row: usize| total as f64 - 3.0 * row as f64;
        let weights = |band: usize| {
            let of = move |row| [0, 1, 2, 3].map(|at| weight(band * BAND + at, row));
            (0..3).map(move |pair| [of(2 * pair), of(2 * pair + 1)])
        };
        for level in Level::available() {
            let mut totals = [Lanes::splat(0.5); 7];
            level.force(|| weighted_sums(&mut totals, true, &pairs, weights));
            for (total, found) in totals.iter().enumerate() {
                let sum =
                    |lane| (0..6).map(|row| weight(total, row) * rows[row][lane]).sum::<f64>();
                assert_eq!(found.0, Lanes::from_fn(|lane| 0.5 + sum(lane)).0, "{level:?}");
            }
        }
    }
}
