//! What is known of a node's values before any point is seen.

use super::node::{Graph, Node};
use super::op::{Op, Reduction};
use crate::ir::{Binary, Interval, Unary};

impl Graph {
    /// The interval of an operation on other nodes.
    pub(super) fn range_of(&self, op: Op<Node<'_>>) -> Interval {
        match op.loosely() {
            Op::Unary(op, x) => x.range().unary(op),
            Op::Binary(Binary::Mul, a, b) if a == b => {
                let size = a.range().unary(Unary::Abs);
                size.binary(Binary::Mul, size)
            }
            Op::Binary(op, a, b) => a.range().binary(op, b.range()),
            Op::Select(_, a, b) => a.range().union(b.range()),
            Op::Reduce(Reduction::Sum, x) => {
                x.range().binary(Binary::Mul, Interval::around(&[x.len() as f64]))
            }
            Op::Reduce(Reduction::Product, x) => {
                let Interval { low, high, whole } = x.range();
                let high = if low >= 0.0 { high.powf(x.len() as f64) } else { f64::INFINITY };
                Interval { low: if low >= 0.0 { 0.0 } else { f64::NEG_INFINITY }, high, whole }
            }
            Op::Reduce(Reduction::Max, x) | Op::Gather(x, _) => x.range(),
            Op::Scan(_, x, carry) => {
                let Interval { low, whole, .. } = x.range().union(carry.range());
                Interval {
                    low: if low >= 0.0 { 0.0 } else { f64::NEG_INFINITY },
                    whole,
                    ..Interval::ANY
                }
            }
            Op::Product(list) => {
                let predictors = self.predictors(list).into_iter();
                let terms = predictors
                    .map(|it| it.column.range().binary(Binary::Mul, it.coefficient.range()));
                terms.fold(Interval::around(&[0.0]), |sum, term| sum.binary(Binary::Add, term))
            }
            _ => Interval::ANY,
        }
    }
}

impl Interval {
    const YES_NO: Self = Self { low: 0.0, high: 1.0, whole: true };

    const fn real(low: f64, high: f64) -> Self {
        let low = if low.is_nan() { f64::NEG_INFINITY } else { low };
        let high = if high.is_nan() { f64::INFINITY } else { high };
        Self { low, high, whole: false }
    }

    pub(crate) fn is_bounded(self) -> bool {
        self.low.is_finite() && self.high.is_finite()
    }

    pub(crate) fn excludes_zero(self) -> bool {
        self.low > 0.0 || self.high < 0.0
    }

    /// The value in it that is nearest to zero.
    pub(crate) fn nearest_to_zero(self) -> f64 {
        self.low.max(0.0).min(self.high)
    }

    /// The greatest absolute value.
    pub(crate) fn size(self) -> f64 {
        self.high.max(-self.low)
    }

    fn unary(self, op: Unary) -> Self {
        let Self { low, high, whole } = self;
        let rising_from = |least: f64| Self::real(op.apply(low.max(least)), op.apply(high));
        match op {
            Unary::Abs => Self { low: low.max(-high).max(0.0), high: high.max(-low), whole },
            Unary::Floor => Self { low: low.floor(), high: high.floor(), whole: true },
            Unary::Sqrt | Unary::Ln | Unary::Log2 | Unary::Log10 => rising_from(0.0),
            Unary::Ln1p | Unary::Asin => rising_from(-1.0),
            Unary::Exp | Unary::ExpM1 | Unary::Logistic | Unary::Atan | Unary::Erf => {
                rising_from(f64::NEG_INFINITY)
            }
            Unary::Shift => Self::real(low.min(0.0), high.max(0.0)),
            Unary::Sin | Unary::Cos => Self::real(-1.0, 1.0),
            Unary::Acos => Self::real(0.0, std::f64::consts::PI),
            Unary::Erfc => Self::real(0.0, 2.0),
            Unary::LnErfc | Unary::Lgamma | Unary::Digamma => Self::ANY,
        }
    }

    pub(crate) fn binary(self, op: Binary, other: Self) -> Self {
        let whole = self.whole && other.whole;
        let rising = || Self::real(op.apply(self.low, other.low), op.apply(self.high, other.high));
        let corners = |apply: fn(f64, f64) -> f64| {
            let from = |end: f64| [apply(end, other.low), apply(end, other.high)];
            Self::around([from(self.low), from(self.high)].as_flattened())
        };
        match op {
            Binary::Add | Binary::Min | Binary::Max => Self { whole, ..rising() },
            Binary::LogAddExp => rising(),
            Binary::Mul | Binary::MaskedMul => {
                Self { whole, ..corners(|a, b| if a == 0.0 || b == 0.0 { 0.0 } else { a * b }) }
            }
            Binary::Div if self.low >= 0.0 && other.low >= 0.0 => {
                Self::real((self.low / other.high).max(0.0), self.high / other.low.abs())
            }
            Binary::Div if other.excludes_zero() => Self { whole: false, ..corners(|a, b| a / b) },
            Binary::Pow => self.power(other),
            Binary::Div => Self::ANY,
            Binary::Less | Binary::AtMost | Binary::Equal => Self::YES_NO,
        }
    }

    fn power(self, exponent: Self) -> Self {
        let is_fixed = exponent.low == exponent.high;
        let keeps_sign = !is_fixed || exponent.low.rem_euclid(2.0) == 1.0;
        let low = if self.low < 0.0 && keeps_sign { f64::NEG_INFINITY } else { 0.0 };
        Self {
            low,
            high: f64::INFINITY,
            whole: self.whole && exponent.whole && exponent.low >= 0.0,
        }
    }
}
