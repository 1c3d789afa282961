//! Swaps in a quadratic assignment problem, each priced by one pass over two rows.
//!
//! With weights `F` and `D[i][j]` the table at the entries in `i` and `j`, swapping `i` and `j` adds
//! `Σₖ (F[i][k] − F[j][k]) (D[j][k] − D[i][k])`, and the same over the columns.

use mh_core::{Generator, log_acceptance};
use mh_lanes::{row_by_row, vectorised};
use rand::RngExt;

use crate::quadratic::{LANES, Real, Row};

/// Sums `Σ weights[i][j] · table[x[i] − 1][x[j] − 1]` at one permutation `x`.
pub(super) trait PairSum {
    /// Moves to a permutation, and gives the total there.
    fn reset(&mut self, state: &[f64]) -> f64;

    /// What swapping the entries at two different positions adds.
    fn price(&self, i: usize, j: usize) -> f64;

    fn swap(&mut self, i: usize, j: usize);

    /// Offers each swap in turn to the accept rule, at most `most` of them, until one is accepted.
    /// Gives how many were offered, and that one.
    fn scan(
        &mut self,
        most: u64,
        beta: f64,
        generator: &mut Generator,
    ) -> (u64, Option<[usize; 2]>);
}

/// The total of some `[weights, table]`, in the precision that it needs.
pub(super) fn pair_sum(size: usize, sums: &[[Vec<f64>; 2]]) -> Box<dyn PairSum> {
    let transposed = |matrix: &[f64]| {
        Vec::from_iter((0..size * size).map(|at| matrix[at % size * size + at / size]))
    };
    let plus = |a: &[f64], b: &[f64]| Vec::from_iter(a.iter().zip(b).map(|(a, b)| a + b));
    // A sum gives one half for its rows and one for its columns, unless a symmetry joins them.
    let halves = |[weights, table]: &[Vec<f64>; 2]| match (transposed(weights), transposed(table)) {
        (turned, mirrored) if mirrored == *table => vec![[plus(weights, &turned), mirrored]],
        (turned, mirrored) if turned == *weights => vec![[turned, plus(table, &mirrored)]],
        (turned, mirrored) => vec![[weights.clone(), table.clone()], [turned, mirrored]],
    };
    let halves = Vec::from_iter(sums.iter().flat_map(halves));
    // Single precision is twice as fast, and loses nothing while all sums are small integers.
    let range = |matrix: &[f64]| {
        let (low, high) =
            matrix.iter().fold((0.0, 0.0), |(low, high), &it| (it.min(low), it.max(high)));
        if matrix.iter().all(|it| it.fract() == 0.0) { high - low } else { f64::INFINITY }
    };
    let largest: f64 = halves.iter().map(|[weights, table]| range(weights) * range(table)).sum();
    match largest * ((size + 2) as f64) < 16e6 {
        true => Box::new(Halves::<f32>::new(size, halves)),
        false => Box::new(Halves::<f64>::new(size, halves)),
    }
}

struct Halves<R> {
    size: usize,
    /// The rows of lanes in a row of a matrix.
    width: usize,
    halves: Vec<Half<R>>,
    /// The swap that a scan offered last.
    cursor: [usize; 2],
}

struct Half<R> {
    weights: Vec<Row<R>>,
    table: Vec<f64>,
    /// The table in the order of the permutation, so that a row is read straight through.
    permuted: Vec<Row<R>>,
}

impl<R: Real> Halves<R> {
    fn new(size: usize, halves: Vec<[Vec<f64>; 2]>) -> Self {
        let half = |[weights, table]: [Vec<f64>; 2]| {
            let weights = padded(size, |i, j| weights[i * size + j]);
            Half { weights, table, permuted: Vec::new() }
        };
        let halves = halves.into_iter().map(half).collect();
        Self { size, width: size.div_ceil(LANES), halves, cursor: [0, 0] }
    }

    #[inline(always)]
    fn pass(&self, i: usize, j: usize) -> f64 {
        let (width, zero) = (self.width, R::of(0.0));
        let (mut sums, mut corners) = (Row([zero; LANES]), zero);
        for Half { weights, permuted, .. } in &self.halves {
            let (f_i, f_j) = (&weights[i * width..][..width], &weights[j * width..][..width]);
            let (d_i, d_j) = (&permuted[i * width..][..width], &permuted[j * width..][..width]);
            for at in 0..width {
                row_by_row();
                let (Row(f_i), Row(f_j), Row(d_i), Row(d_j)) = (f_i[at], f_j[at], d_i[at], d_j[at]);
                sums = Row::from_fn(|k| sums.0[k] + (f_i[k] - f_j[k]) * (d_j[k] - d_i[k]));
            }
            // The pass is wrong about the pair's own terms, by this much.
            corners = corners + cell(f_i, j) * (cell(d_i, j) + cell(d_j, i));
        }
        let Row(s) = sums;
        let four = |k: usize| (s[k] + s[k + 8]) + (s[k + 4] + s[k + 12]);
        (corners + ((four(0) + four(2)) + (four(1) + four(3)))).into()
    }
}

impl<R: Real> PairSum for Halves<R> {
    fn reset(&mut self, state: &[f64]) -> f64 {
        let (size, mut total) = (self.size, 0.0);
        let places = Vec::from_iter(state.iter().map(|&entry| entry as usize - 1));
        for Half { weights, table, permuted } in &mut self.halves {
            *permuted = padded(size, |i, j| table[places[i] * size + places[j]]);
            let cells =
                weights.iter().flat_map(|row| row.0).zip(permuted.iter().flat_map(|row| row.0));
            total += cells.map(|(weight, cell)| 0.5 * weight.into() * cell.into()).sum::<f64>();
        }
        total
    }

    fn price(&self, i: usize, j: usize) -> f64 {
        vectorised!(|_| self.pass(i, j))
    }

    fn swap(&mut self, i: usize, j: usize) {
        let (low, high, width) = (i.min(j), i.max(j), self.width);
        for Half { permuted, .. } in &mut self.halves {
            let (before, after) = permuted.split_at_mut(high * width);
            before[low * width..][..width].swap_with_slice(&mut after[..width]);
            for row in permuted.chunks_exact_mut(width) {
                (row[i / LANES].0[i % LANES], row[j / LANES].0[j % LANES]) =
                    (cell(row, j), cell(row, i));
            }
        }
    }

    // In turn, one row stays in the first-level cache, and no swap waits long (Connolly, 1990).
    fn scan(
        &mut self,
        most: u64,
        beta: f64,
        generator: &mut Generator,
    ) -> (u64, Option<[usize; 2]>) {
        let [mut i, mut j] = self.cursor;
        let outcome = vectorised!(|_| {
            for offered in 1..most + 1 {
                j += 1;
                if j >= i {
                    (i, j) = (if i + 1 == self.size { 1 } else { i + 1 }, 0);
                }
                let log_chance = log_acceptance(-self.pass(i, j), 0.0, beta);
                if is_accepted(log_chance, generator.random()) {
                    return (offered, Some([i, j]));
                }
            }
            (most, None)
        });
        self.cursor = [i, j];
        outcome
    }
}

/// Whether `uniform < exp(log_chance)`. Nearly every swap is refused by a bound that is tight even
/// for slim chances, `exp(x) ≤ (1 − x/16)⁻¹⁶`, so the branch is seldom taken.
#[inline(always)]
fn is_accepted(log_chance: f64, uniform: f64) -> bool {
    #[cold]
    #[inline(never)]
    fn chance(log: f64) -> f64 {
        log.exp()
    }
    let power = (0..4).fold(1.0 - log_chance / 16.0, |power, _| power * power);
    uniform * power < 1.0 && uniform < chance(log_chance)
}

/// A square matrix, each of whose rows is filled up with zeros to a whole number of lanes.
fn padded<R: Real>(size: usize, entry: impl Fn(usize, usize) -> f64) -> Vec<Row<R>> {
    let width = size.div_ceil(LANES);
    let lanes = |at: usize| {
        let (i, first) = (at / width, at % width * LANES);
        Row::from_fn(|k| R::of(if first + k < size { entry(i, first + k) } else { 0.0 }))
    };
    (0..size * width).map(lanes).collect()
}

#[inline(always)]
fn cell<R: Copy>(row: &[Row<R>], column: usize) -> R {
    row[column / LANES].0[column % LANES]
}
