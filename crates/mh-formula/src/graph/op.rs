//! The operations that a graph is made of.

use crate::ir::{Binary, Special, Unary};

/// What a node computes from its operands, of type `N`.
///
/// Operands of an element-wise operation have its length, or are scalars that stretch to fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op<N> {
    /// A constant, by its bits.
    Number(u64),
    /// The graph's array of this number.
    Data(usize),
    /// Consecutive integers, from this one.
    Count(i64),
    /// Consecutive coordinates of the point, from this one.
    Variable(usize),
    Unary(Unary, N),
    Binary(Binary, N, N),
    /// A function as the standard library computes it, and so just as a constant would be.
    Standard(Unary, N),
    /// Likewise, rounded once and on its own. No rewrite looks inside it.
    Exact(Binary, N, N),
    /// The second operand where the first isn't zero, and otherwise the third.
    Select(N, N, N),
    /// A special function, or its derivative along one operand. Spare operands are zero.
    Special(Special, Option<u8>, [N; 3]),
    /// A hash of the whole point.
    Seed,
    /// A draw from the distribution in this row of the library's table, given the seed, a number
    /// for each element, and the parameters. Spare operands are zero.
    Draw(usize, [N; 5]),
    Reduce(Reduction, N),
    /// Elements of the first operand, at the positions in the second, counted from 1.
    Gather(N, N),
    /// Each element of the first operand, plus the second, a scalar, times the result before it.
    Scan(Recurrence, N, N),
    /// A matrix times a vector: the sum over the graph's list of predictors of this number.
    Product(usize),
    /// The transpose of that list's matrix, times the operand.
    Transposed(usize, N),
    /// A vector put together from the graph's list of pieces of this number.
    /// They either cover it exactly, or may overlap and are added up.
    Assemble {
        list: usize,
        adds: bool,
    },
}

impl<N> Op<N> {
    pub(crate) fn is_element_wise(&self) -> bool {
        matches!(self, Self::Unary(..) | Self::Binary(..) | Self::Select(..) | Self::Product(_))
            || matches!(
                self,
                Self::Standard(..) | Self::Exact(..) | Self::Special(..) | Self::Draw(..)
            )
    }

    /// The same operation, with no demand on how it is rounded.
    pub(crate) fn loosely(self) -> Self {
        match self {
            Self::Standard(op, x) => Self::Unary(op, x),
            Self::Exact(op, a, b) => Self::Binary(op, a, b),
            Self::Reduce(Reduction::OrderedSum | Reduction::CompensatedSum, x) => {
                Self::Reduce(Reduction::Sum, x)
            }
            _ => self,
        }
    }

    #[inline]
    pub(crate) fn map<M>(self, convert: impl Fn(N) -> M) -> Op<M> {
        match self {
            Self::Number(bits) => Op::Number(bits),
            Self::Data(array) => Op::Data(array),
            Self::Count(first) => Op::Count(first),
            Self::Variable(first) => Op::Variable(first),
            Self::Unary(op, x) => Op::Unary(op, convert(x)),
            Self::Binary(op, a, b) => Op::Binary(op, convert(a), convert(b)),
            Self::Standard(op, x) => Op::Standard(op, convert(x)),
            Self::Exact(op, a, b) => Op::Exact(op, convert(a), convert(b)),
            Self::Product(list) => Op::Product(list),
            Self::Transposed(list, x) => Op::Transposed(list, convert(x)),
            Self::Select(test, a, b) => Op::Select(convert(test), convert(a), convert(b)),
            Self::Special(function, along, x) => Op::Special(function, along, x.map(convert)),
            Self::Seed => Op::Seed,
            Self::Draw(row, x) => Op::Draw(row, x.map(convert)),
            Self::Reduce(op, x) => Op::Reduce(op, convert(x)),
            Self::Gather(source, index) => Op::Gather(convert(source), convert(index)),
            Self::Scan(how, x, carry) => Op::Scan(how, convert(x), convert(carry)),
            Self::Assemble { list, adds } => Op::Assemble { list, adds },
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Recurrence {
    pub(crate) direction: Direction,
    /// Whether each product must be rounded before it is added.
    pub(crate) is_exact: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Direction {
    Forwards,
    Backwards,
}

impl Direction {
    /// Writes `step(value, previous result)` for each of `values` in turn, but for the first.
    #[inline(always)]
    pub(crate) fn accumulate<T: Copy>(self, out: &mut [T], values: &[T], step: impl Fn(T, T) -> T) {
        let last = values.len() - 1;
        let place = |done: usize| if self == Self::Forwards { done } else { last - done };
        let mut result = values[place(0)];
        out[place(0)] = result;
        for done in 1..values.len() {
            result = step(values[place(done)], result);
            out[place(done)] = result;
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reduction {
    Sum,
    /// A sum from the first element to the last, of terms that are each rounded first.
    OrderedSum,
    /// A sum in twice the precision, which is then rounded. It is what a constant sum is, too.
    CompensatedSum,
    Product,
    Max,
}

impl Reduction {
    /// The operation that is folded over the elements, and its identity.
    pub(crate) fn fold(self) -> (Binary, f64) {
        match self {
            Self::Sum | Self::OrderedSum | Self::CompensatedSum => (Binary::Add, 0.0),
            Self::Product => (Binary::Mul, 1.0),
            Self::Max => (Binary::Max, f64::NEG_INFINITY),
        }
    }
}

/// `a + b`, and exactly what rounding took from it, by Knuth's method. An overflow loses nothing.
#[inline(always)]
pub(crate) fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let share = sum - a;
    let lost = (a - (sum - share)) + (b - share);
    (sum, if sum.is_finite() { lost } else { 0.0 })
}
