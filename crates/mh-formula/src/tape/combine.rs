//! Sums of products, where most of the time goes.

use mh_lanes::Lanes;

use super::eval::Tile;
use super::{Place, Term};

/// Each term is applied to this many rows at once, which is about what the registers hold.
/// A row at a time, looking at the term would cost more than its arithmetic.
pub(super) const BLOCK: usize = 4;

impl Tile<'_> {
    #[inline(always)]
    pub(super) fn combine(&mut self, terms: &[Term], target: Place) {
        let blocked = self.rows / BLOCK * BLOCK;
        for block in 0..self.rows / BLOCK {
            self.combine_rows::<BLOCK>(terms, target, block * BLOCK);
        }
        for row in blocked..self.rows {
            self.combine_rows::<1>(terms, target, row);
        }
    }

    #[inline(always)]
    pub(super) fn sum_of_term(&self, term: &Term) -> Lanes {
        // Two sums at once hide the latency of each addition.
        let mut pair = [Lanes::ZERO; 2];
        for block in 0..self.rows / 2 {
            self.add_term(&mut pair, term, 2 * block);
        }
        let mut total = [pair[0] + pair[1]];
        if self.rows % 2 == 1 {
            self.add_term(&mut total, term, self.rows - 1);
        }
        total[0]
    }

    #[inline(always)]
    fn combine_rows<const N: usize>(&mut self, terms: &[Term], target: Place, first: usize) {
        let mut totals = [Lanes::ZERO; N];
        for term in terms {
            self.add_term(&mut totals, term, first);
        }
        self.memory[target.slot(self.start, first)..][..N].copy_from_slice(&totals);
    }

    /// Adds a term's values, from row `first` of the tile on, to `totals`.
    #[inline(always)]
    fn add_term<const N: usize>(&self, totals: &mut [Lanes; N], term: &Term, first: usize) {
        let math = self.math;
        // Written out, because the compiler keeps `totals` in registers only if nothing loops over it.
        macro_rules! update {
            (|$row:ident, $total:ident| $value:expr) => { update!($row, $total, $value, 0 1 2 3) };
            ($row:ident, $total:ident, $value:expr, $($number:literal)*) => {{$(
                if let Some(slot) = totals.get_mut($number) {
                    let ($row, $total) = (first + $number, *slot);
                    *slot = $value;
                }
            )*}};
        }
        const { assert!(N <= 4) };
        match *term {
            Term::Number(value) => update!(|_row, total| total + value),
            Term::Data(scale, ref data) => {
                update!(|row, total| total + scale * data[self.start + row])
            }
            Term::Scaled(scale, x) => update!(|row, total| {
                let x = self.get(x, row);
                Lanes::from_fn(|lane| math.mul_add(scale, x[lane], total[lane]))
            }),
            Term::Weighted(scale, ref data, x) => update!(|row, total| {
                let (weight, x) = (scale * data[self.start + row], self.get(x, row));
                Lanes::from_fn(|lane| math.mul_add(weight, x[lane], total[lane]))
            }),
            Term::Product(scale, a, b) => update!(|row, total| {
                let (a, b) = (self.get(a, row), self.get(b, row));
                Lanes::from_fn(|lane| math.mul_add(scale * a[lane], b[lane], total[lane]))
            }),
            Term::Triple(scale, factor, a, b) => {
                let factor = *self.get(factor, 0) * scale;
                update!(|row, total| {
                    let (a, b) = (self.get(a, row), self.get(b, row));
                    Lanes::from_fn(|lane| {
                        math.mul_add(factor[lane], a[lane] * b[lane], total[lane])
                    })
                });
            }
        }
    }
}
