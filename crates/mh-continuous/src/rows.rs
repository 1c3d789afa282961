//! Small operations on points held in lanes, one [`Lanes`] for each coordinate.
//!
//! A *mask* is a `Lanes` that is zero in the lanes left out, and usually one in the rest.
//! The inlined functions belong inside `vectorised!`.

use mh_lanes::{Lanes, Math, WIDTH, row_by_row};

/// The coordinates of one point.
pub(crate) type Point = Vec<f64>;

/// One where `test(lane)` holds, and zero elsewhere.
#[inline(always)]
pub(crate) fn mask(test: impl Fn(usize) -> bool) -> Lanes {
    Lanes::from_fn(
        #[inline(always)]
        |lane| if test(lane) { 1.0 } else { 0.0 },
    )
}

/// Overwrites `target` with `source` in the lanes of `mask`.
#[inline(always)]
pub(crate) fn copy_where(mask: &Lanes, source: &[Lanes], target: &mut [Lanes]) {
    let mask = *mask;
    for (target, source) in target.iter_mut().zip(source) {
        row_by_row();
        let blend = mask.select(source, target);
        // If the compiler knew what the row holds, it would use masked stores, which are slow.
        *std::hint::black_box(target) = blend;
    }
}

/// Overwrites `target` with `source`.
#[inline(always)]
pub(crate) fn copy_rows(source: &[Lanes], target: &mut [Lanes]) {
    for (target, source) in target.iter_mut().zip(source) {
        row_by_row();
        *target = *source;
    }
}

/// The sum of each factor times its row.
#[inline(always)]
pub(crate) fn combine(math: Math, factors: &[f64], rows: &[Lanes]) -> Lanes {
    let mut total = Lanes::ZERO;
    for (&factor, row) in factors.iter().zip(rows) {
        total = math.add_scaled(&total, factor, row);
    }
    total
}

/// The sum of the lanes. It adds by halves, which vectorises.
#[inline(always)]
pub(crate) fn sum(lanes: &Lanes) -> f64 {
    let (mut values, mut width) = (lanes.0, WIDTH);
    while width > 1 {
        width /= 2;
        for lane in 0..width {
            values[lane] += values[lane + width];
        }
    }
    values[0]
}

/// The squared length of each lane's point.
#[inline(always)]
pub(crate) fn squared_norm(math: Math, rows: &[Lanes]) -> Lanes {
    let mut total = Lanes::ZERO;
    for row in rows {
        total = math.add_product(&total, row, row);
    }
    total
}

/// A mask of the lanes with a coordinate that is infinite or NaN.
#[inline(always)]
pub(crate) fn non_finite(rows: &[Lanes]) -> Lanes {
    let mut zero_if_finite = Lanes::ZERO;
    for row in rows {
        row_by_row();
        zero_if_finite += *row * 0.0;
    }
    mask(|lane| zero_if_finite[lane].is_nan())
}

/// The point in one lane.
pub(crate) fn point_in(rows: &[Lanes], lane: usize) -> Vec<f64> {
    rows.iter().map(|row| row[lane]).collect()
}

/// The same point in every lane.
pub(crate) fn splat(point: &[f64]) -> Vec<Lanes> {
    point.iter().map(|&value| Lanes::splat(value)).collect()
}

/// Up to [`WIDTH`] points, one in each lane. The last point also fills the padding.
pub(crate) fn pack(points: &[impl AsRef<[f64]>]) -> Vec<Lanes> {
    debug_assert!((1..=WIDTH).contains(&points.len()));
    let point = |lane: usize| points[lane.min(points.len() - 1)].as_ref();
    (0..point(0).len()).map(|index| Lanes::from_fn(|lane| point(lane)[index])).collect()
}
