//! Sums of products, where most of the time goes. Each term is one pass over the tile.

use mh_lanes::Lanes;

use super::instruction::{Factors, MOST_TILE_ROWS, Term};
use super::tile::{IN_ORDER, Rows, Tile};

/// What is done with a term's value in each row.
trait Sink {
    /// `plus(lane, total)` adds the term to a total.
    fn take(&mut self, row: usize, plus: impl Fn(usize, f64) -> f64);
}

/// Writes a number plus the term.
struct OnNumber<'a>(&'a mut [Lanes], f64);
/// Writes an operand plus the term.
struct OnRows<'a>(&'a mut [Lanes], Rows<'a>);
/// Adds the term to the elements at these positions.
struct InPlace<'a>(&'a mut [Lanes], &'a [u32]);

#[inline(always)]
fn added(total: &Lanes, plus: impl Fn(usize, f64) -> f64) -> Lanes {
    Lanes::from_fn(
        #[inline(always)]
        |lane| plus(lane, total[lane]),
    )
}

impl Sink for OnNumber<'_> {
    #[inline(always)]
    fn take(&mut self, row: usize, plus: impl Fn(usize, f64) -> f64) {
        self.0[row] = added(&Lanes::splat(self.1), plus);
    }
}

impl Sink for OnRows<'_> {
    #[inline(always)]
    fn take(&mut self, row: usize, plus: impl Fn(usize, f64) -> f64) {
        self.0[row] = added(self.1.at(row), plus);
    }
}

impl Sink for InPlace<'_> {
    #[inline(always)]
    fn take(&mut self, row: usize, plus: impl Fn(usize, f64) -> f64) {
        let total = &mut self.0[self.1[row] as usize];
        *total = added(total, plus);
    }
}

/// Adds up all the rows.
impl Sink for Lanes {
    #[inline(always)]
    fn take(&mut self, _: usize, plus: impl Fn(usize, f64) -> f64) {
        *self = added(self, plus);
    }
}

impl Tile<'_> {
    #[inline(always)]
    pub(super) fn combine(&self, terms: &[Term], out: &mut [Lanes]) {
        let out = &mut out[..self.rows];
        // A first term that needs no arithmetic needs no pass of its own.
        let (number, terms) = match terms {
            [first, rest @ ..] if !rest.is_empty() => first.number().map(|it| (it, rest)),
            _ => None,
        }
        .unwrap_or((0.0, terms));
        let rest = match terms {
            [first, second, rest @ ..]
                if number == 0.0
                    && let Some(first) = first.bare() =>
            {
                self.pour(second, &mut OnRows(out, self.read(first)));
                rest
            }
            _ => {
                self.pour(&terms[0], &mut OnNumber(out, number));
                &terms[1..]
            }
        };
        self.add(rest, out, &IN_ORDER);
    }

    #[inline(always)]
    pub(super) fn add(&self, terms: &[Term], out: &mut [Lanes], places: &[u32]) {
        for term in terms {
            self.pour(term, &mut InPlace(out, &places[..self.rows]));
        }
    }

    #[inline(always)]
    pub(super) fn sum_of_terms(&self, terms: &[Term]) -> Lanes {
        let mut total = Lanes::ZERO;
        for term in terms {
            self.pour(term, &mut total);
        }
        total
    }

    /// Gives a term's value in each row to `sink`.
    #[inline(always)]
    fn pour(&self, term: &Term, sink: &mut impl Sink) {
        let weights: &[f64] = match &term.weights {
            Some(weights) if !self.is_scalar => &weights[self.start..][..self.rows],
            _ => &[1.0; MOST_TILE_ROWS][..self.rows],
        };
        let math = self.math;
        macro_rules! each {
            (|$weight:ident, $lane:pat, $total:ident $(, $operand:ident)*| $value:expr) => {{
                $(let $operand = self.read($operand);)*
                for (row, weight) in weights.iter().enumerate() {
                    let $weight = term.scale * weight;
                    $(let $operand = $operand.at(row);)*
                    sink.take(row, #[inline(always)] |$lane, $total| $value);
                }
            }};
        }
        match term.factors {
            Factors::None => each!(|weight, _, total| total + weight),
            Factors::One(x) => each!(|weight, lane, total, x| math.mul_add(weight, x[lane], total)),
            Factors::Two(a, b) => {
                each!(|weight, lane, total, a, b| math.mul_add(weight * a[lane], b[lane], total));
            }
            Factors::Masked(a, b) => each!(|weight, lane, total, a, b| {
                let (a, b) = (a[lane], b[lane]);
                math.mul_add(weight, if a == 0.0 { 0.0 } else { a * b }, total)
            }),
            Factors::Three(slot, a, b) => {
                let factor = self.slot(slot);
                each!(|weight, lane, total, a, b| {
                    math.mul_add(weight * factor[lane], a[lane] * b[lane], total)
                });
            }
        }
    }
}
