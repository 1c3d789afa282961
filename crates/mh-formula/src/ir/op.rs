//! What a node can be.

use super::scalar::{Binary, Unary};
use super::special::Special;

/// What a node computes from its operands.
///
/// Operands of an element-wise operation have its shape, or are scalars that stretch to fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    /// A constant, by its bits.
    Number(u64),
    /// The array of this number.
    Data(usize),
    /// Consecutive integers, from this one.
    Count(i64),
    /// The variable of this number.
    Variable(usize),
    Negate,
    Unary(Unary),
    Binary(Binary),
    Special(Special),
    /// A logarithm, which may be found from the logarithms of its operand's parts.
    Log(Log),
    /// 1 or −1, even where the operand underflows.
    Sign,
    /// 1 where the operand isn't zero, and otherwise 0.
    Truth,
    /// A comparison that protects a computation, and so must see the very values that it uses.
    Guard(Binary),
    /// The second operand where the first isn't zero, and otherwise the third.
    Select,
    /// The log chance of one sequence of trials, given its successes, its length and their chance.
    Trials,
    /// A sum, a product or a maximum over a vector.
    Reduce(Binary),
    /// Elements of the first operand, at the positions in the second, counted from 1.
    Index,
    Join,
    /// Each element of the first operand, plus the second, a scalar, times the result before it.
    Scan,
    /// Constant columns, side by side.
    Matrix,
    /// A matrix times a vector.
    Product,
    /// The sum of all operands but the first. It is −∞ if the first isn't zero, or if any of the
    /// others breaks a rule of a distribution, even where another is NaN.
    Total,
    /// The first operand, which is a function of a distribution. The subject and then the
    /// parameters follow it.
    Factor(Factor),
    /// A draw from the distribution in this row of the library's table. The first operand numbers
    /// the elements, and the parameters follow. Those numbers and the point decide it.
    Draw(usize),
    /// The operand, with something said about it.
    Marked(Mark),
}

impl Op {
    /// Whether the last place of an operand can decide its value.
    pub(crate) fn decides(self) -> bool {
        matches!(self, Self::Unary(Unary::Floor) | Self::Truth | Self::Marked(Mark::AsWritten))
            || matches!(self, Self::Binary(op) if op.is_comparison())
    }
}

/// What a logarithm is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Log {
    Value,
    Size,
    OnePlus,
    OneMinus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Mark {
    /// It was observed, or tells of what was.
    Data,
    /// Its last place matters, as does that of a comparison's operands.
    AsWritten,
    /// It is zero unless a rule is broken, so if it is constant it is worth checking once.
    Rule,
    /// It may well have few distinct values.
    Counts,
    /// Its elements are chances that add up to 1.
    Simplex,
}

/// A use of a distribution.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Factor {
    /// The distribution's row in the library's table, and its name there.
    pub(crate) row: usize,
    pub(crate) name: &'static str,
    pub(crate) statistic: Statistic,
    /// Whether it was written with `~`.
    pub(crate) is_statement: bool,
}

/// A function of a distribution.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Statistic {
    /// `~`, `_logpdf` or `_logpmf`.
    LogDensity,
    /// `_cdf`.
    Cdf,
    /// `_logcdf`.
    LogCdf,
    /// `_logccdf`.
    LogCcdf,
}

/// A vector of one element is a scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Shape {
    Scalar,
    Vector(usize),
    Matrix { rows: usize, columns: usize },
}

impl Shape {
    pub(super) fn of_len(len: usize) -> Self {
        if len == 1 { Self::Scalar } else { Self::Vector(len) }
    }

    pub(super) fn rows(self) -> usize {
        match self {
            Self::Scalar => 1,
            Self::Vector(rows) | Self::Matrix { rows, .. } => rows,
        }
    }
}

/// What every element is. Each type includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Type {
    Bool,
    Integer,
    Real,
}

/// Bounds on every element of a vector, wherever it isn't NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Interval {
    pub(crate) low: f64,
    pub(crate) high: f64,
    /// Whether it holds only integers.
    pub(crate) whole: bool,
}

impl Interval {
    pub(crate) const ANY: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY, whole: false };

    /// The narrowest interval that holds `values`.
    pub(crate) fn around(values: &[f64]) -> Self {
        /// Adding this rounds a smaller number to an integer, far faster than a cast does.
        const ROUNDER: f64 = (1_u64 << 52) as f64;
        let (mut low, mut high, mut whole) = (f64::INFINITY, f64::NEG_INFINITY, true);
        for &value in values {
            if value.is_nan() {
                return Self::ANY;
            }
            low = if value < low { value } else { low };
            high = if value > high { value } else { high };
            let size = value.abs();
            whole = whole && (size + ROUNDER - ROUNDER == size || size >= ROUNDER);
        }
        Self { low, high, whole: whole && low > f64::NEG_INFINITY && high < f64::INFINITY }
    }

    pub(crate) fn union(self, other: Self) -> Self {
        let whole = self.whole && other.whole;
        Self { low: self.low.min(other.low), high: self.high.max(other.high), whole }
    }

    pub(crate) fn is_yes_no(self) -> bool {
        self.whole && self.low >= 0.0 && self.high <= 1.0
    }

    pub(super) fn type_of_elements(self) -> Type {
        match self.whole {
            true if self.is_yes_no() => Type::Bool,
            true => Type::Integer,
            false => Type::Real,
        }
    }
}
