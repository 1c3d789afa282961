//! Reductions over the rows of a tile.
//!
//! A sum of logarithms is the logarithm of a running product, which takes one logarithm a tile and
//! not one a row. A lane whose product leaves the safe range takes the slow way instead.

use mh_lanes::{Lanes, WIDTH, vectorised};

use super::instruction::{Place, Total};
use super::tile::{Rows, Tile};
use crate::graph::{Reduction, two_sum};
use crate::ir::Binary;

impl Tile<'_> {
    #[inline(always)]
    pub(super) fn total(&self, total: &Total, out: &mut [Lanes]) {
        let subtotal = match *total {
            Total::Term(ref term) => self.sum_of_terms(std::slice::from_ref(term)),
            Total::Ln(x) => self.sum_of_ln(self.read(x)),
            Total::Ln1p(x) => self.sum_of_ln_1p(self.read(x)),
            Total::LogAddExp { a, b, share: None } => self.sum_of_log_add_exp(a, b),
            Total::LogAddExp { a, b, share: Some(share) } => self.sum_from_shares(a, b, share),
        };
        let [sum, lost] = out else { unreachable!("a sum has two slots") };
        if self.start == 0 {
            (*sum, *lost) = (subtotal, Lanes::ZERO);
            return;
        }
        // Kahan's summation, so that rounding doesn't build up over millions of rows.
        for lane in 0..WIDTH {
            let addend = subtotal[lane] + lost[lane];
            let next = sum[lane] + addend;
            lost[lane] = if next.is_finite() { addend - (next - sum[lane]) } else { 0.0 };
            sum[lane] = next;
        }
    }

    #[inline(always)]
    pub(super) fn fold(&self, reduction: Reduction, x: Place, out: &mut [Lanes]) {
        let x = self.read(x);
        if reduction == Reduction::CompensatedSum {
            return self.compensated_sum(x, out);
        }
        let mut result = if self.start == 0 { Lanes::splat(reduction.fold().1) } else { out[0] };
        for row in 0..self.rows {
            let x = x.at(row);
            result = match reduction {
                Reduction::Max => Lanes::from_fn(|lane| Binary::Max.apply(result[lane], x[lane])),
                Reduction::Product => result * *x,
                Reduction::OrderedSum => result + *x,
                _ => unreachable!("sums are done apart"),
            };
        }
        out[0] = result;
    }

    #[inline(never)]
    fn compensated_sum(self, x: Rows<'_>, out: &mut [Lanes]) {
        vectorised!(|_| {
            let earlier = [out[0], out[1]];
            let [mut sum, mut lost] = if self.start == 0 { [Lanes::ZERO; 2] } else { earlier };
            for row in 0..self.rows {
                let x = x.at(row);
                for lane in 0..WIDTH {
                    let (next, error) = two_sum(sum[lane], x[lane]);
                    (sum[lane], lost[lane]) = (next, lost[lane] + error);
                }
            }
            // Any tile may be the last, so the sum takes in what it can of the error.
            for lane in 0..WIDTH {
                (sum[lane], lost[lane]) = two_sum(sum[lane], lost[lane]);
            }
            out.copy_from_slice(&[sum, lost]);
        });
    }

    #[inline(always)]
    fn sum_of_ln(&self, x: Rows<'_>) -> Lanes {
        let (mut product, mut least) = (Lanes::splat(1.0), Lanes::splat(1.0));
        for row in 0..self.rows {
            product *= *x.at(row);
            least = lesser(&least, &product);
        }
        self.checked(product.ln(), least - f64::MIN_POSITIVE, x, Lanes::ln)
    }

    /// The product is kept less one, so that tiny terms aren't lost.
    #[inline(always)]
    fn sum_of_ln_1p(&self, x: Rows<'_>) -> Lanes {
        let (mut excess, mut least) = (Lanes::ZERO, Lanes::ZERO);
        for row in 0..self.rows {
            let x = x.at(row);
            excess = Lanes::from_fn(|lane| self.math.mul_add(excess[lane], 1.0 + x[lane], x[lane]));
            least = lesser(&least, &excess);
        }
        self.checked(excess.ln_1p(), least + 0.99, x, Lanes::ln_1p)
    }

    /// The product of 1 + exp(−|a − b|) is kept as `1 + excess / divisor`, which needs no division.
    /// Each row multiplies those by less than two million, so 32 rows can't overflow.
    #[inline(never)]
    fn sum_of_log_add_exp(self, a: Place, b: Place) -> Lanes {
        let (a, b) = (self.read(a), self.read(b));
        vectorised!(|math| {
            let (mut larger, mut excess, mut divisor) =
                (Lanes::ZERO, Lanes::ZERO, Lanes::splat(1.0));
            for row in 0..self.rows {
                let (a, b) = (a.at(row), b.at(row));
                for lane in 0..WIDTH {
                    let (small, large) = math.decay(a[lane] - b[lane]);
                    excess[lane] = math.mul_add(excess[lane], small + large, small * divisor[lane]);
                    divisor[lane] *= large;
                    larger[lane] += Binary::Max.apply(a[lane], b[lane]);
                }
            }
            larger + (excess / divisor).ln_1p()
        })
    }

    /// ln(eᵃ + eᵇ) is the larger of the two, less the logarithm of its share of the total.
    #[inline(always)]
    fn sum_from_shares(&self, a: Place, b: Place, share: Place) -> Lanes {
        let (mut larger, mut product) = (Lanes::ZERO, Lanes::splat(1.0));
        // Apart, each loop can keep its total in registers.
        let shares = self.read(share);
        for row in 0..self.rows {
            // Two equal infinities have a share of NaN, which this turns into 1.
            let greater = shares.at(row).map(|share| 0.5 + (share - 0.5).abs());
            product *= lesser(&greater, &Lanes::splat(1.0));
        }
        let (a, b) = (self.read(a), self.read(b));
        for row in 0..self.rows {
            let (a, b) = (a.at(row), b.at(row));
            larger += Lanes::from_fn(|lane| Binary::Max.apply(a[lane], b[lane]));
        }
        larger - product.ln()
    }

    /// `quick` in the lanes where it is finite and `margin` is positive; elsewhere the plain sum.
    #[inline(always)]
    fn checked(&self, quick: Lanes, margin: Lanes, x: Rows<'_>, log: fn(&Lanes) -> Lanes) -> Lanes {
        let safe = Lanes::from_fn(|lane| if margin[lane] > 0.0 { quick[lane] } else { f64::NAN });
        if !safe.any(|value| !value.is_finite()) {
            return safe;
        }
        let mut plain = Lanes::ZERO;
        for row in 0..self.rows {
            plain += log(x.at(row));
        }
        Lanes::from_fn(|lane| if safe[lane].is_finite() { safe[lane] } else { plain[lane] })
    }
}

#[inline(always)]
fn lesser(a: &Lanes, b: &Lanes) -> Lanes {
    Lanes::from_fn(|lane| if a[lane] < b[lane] { a[lane] } else { b[lane] })
}
