//! The number that programs are run on, and its arithmetic.

use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub};

use mh_formula::{Binary, Operation, Statistic, Unary};

use super::store::{Head, Id, TRACE, Term, is_full};

/// The most operands of an [`Operation`]: a value and four parameters.
const MOST_OPERANDS: usize = 5;

/// Two are equal if they are the same number or the same node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Real {
    Known(f64),
    /// It depends on the parameters.
    Traced(Id),
}

impl Real {
    pub(crate) const ZERO: Self = Self::Known(0.0);
    pub(crate) const ONE: Self = Self::Known(1.0);

    pub(crate) fn known(self) -> Option<f64> {
        match self {
            Self::Known(number) => Some(number),
            Self::Traced(_) => None,
        }
    }

    pub(crate) fn term(self) -> Term {
        match self {
            Self::Known(number) => Term::constant(number),
            Self::Traced(node) => Term::of(node),
        }
    }

    /// A full trace takes no more, and the statement that filled it is refused when it ends.
    pub(super) fn push(head: Head, terms: impl IntoIterator<Item = Term>) -> Self {
        TRACE.with_borrow_mut(|trace| match is_full(trace) {
            true => Self::Traced(0),
            false => Self::Traced(trace.push(head, terms)),
        })
    }

    pub(crate) fn apply(operation: Operation, operands: &[Self]) -> Self {
        let mut numbers = [0.0; MOST_OPERANDS];
        for (number, operand) in numbers.iter_mut().zip(operands) {
            let Self::Known(known) = *operand else {
                return Self::push(Head::Apply(operation), operands.iter().map(|x| x.term()));
            };
            *number = known;
        }
        Self::Known(operation.at(&numbers[..operands.len()]))
    }

    pub(crate) fn unary(self, op: Unary) -> Self {
        Self::apply(Operation::Unary(op), &[self])
    }

    pub(crate) fn binary(self, op: Binary, other: impl Into<Self>) -> Self {
        match (self, other.into()) {
            (Self::Known(a), Self::Known(b)) => Self::Known(op.apply(a, b)),
            (a, b) => Self::push(Head::Apply(Operation::Binary(op)), [a.term(), b.term()]),
        }
    }

    /// `yes` where this isn't zero, and otherwise `no`.
    pub(crate) fn select(self, yes: impl Into<Self>, no: impl Into<Self>) -> Self {
        match (self, yes.into(), no.into()) {
            (Self::Known(0.0), _, no) => no,
            (Self::Known(_), yes, _) => yes,
            (_, yes, no) if yes == no => yes,
            (test, yes, no) => Self::apply(Operation::Select, &[test, yes, no]),
        }
    }

    /// If it is the logarithm of a distribution's tail, or of 1, that of the chance that is left.
    pub(super) fn other_tail(self) -> Option<Self> {
        let Self::Traced(node) = self else {
            return (self == Self::ZERO).then_some(Self::Known(f64::NEG_INFINITY));
        };
        let Head::Apply(Operation::Of(of, tail)) = TRACE.with_borrow(|it| it.head(node)) else {
            return None;
        };
        let other = match tail {
            Statistic::LogCdf => Statistic::LogCcdf,
            Statistic::LogCcdf => Statistic::LogCdf,
            Statistic::LogDensity | Statistic::Cdf => return None,
        };
        let terms = TRACE.with_borrow(|trace| trace.terms(node).to_vec());
        Some(Self::push(Head::Apply(Operation::Of(of, other)), terms))
    }

    fn plus(self, sign: f64, other: Self) -> Self {
        match (self, other) {
            (Self::Known(a), Self::Known(b)) => Self::Known(a + sign * b),
            _ => Self::push(Head::Add, [self.term(), other.term().times(sign)]),
        }
    }
}

impl From<f64> for Real {
    fn from(number: f64) -> Self {
        Self::Known(number)
    }
}

impl From<usize> for Real {
    fn from(count: usize) -> Self {
        Self::Known(count as f64)
    }
}

macro_rules! operator {
    ($Operator:ident $method:ident, |$a:ident, $b:ident| $body:expr) => {
        impl<T: Into<Real>> $Operator<T> for Real {
            type Output = Self;
            fn $method(self, other: T) -> Self {
                let ($a, $b) = (self, other.into());
                $body
            }
        }

        impl $Operator<Real> for f64 {
            type Output = Real;
            fn $method(self, other: Real) -> Real {
                Real::Known(self).$method(other)
            }
        }
    };
}
operator!(Add add, |a, b| a.plus(1.0, b));
operator!(Sub sub, |a, b| a.plus(-1.0, b));
operator!(Mul mul, |a, b| a.binary(Binary::Mul, b));
operator!(Div div, |a, b| a.binary(Binary::Div, b));

impl Neg for Real {
    type Output = Self;
    fn neg(self) -> Self {
        Self::ZERO - self
    }
}

impl<T: Into<Real>> AddAssign<T> for Real {
    fn add_assign(&mut self, other: T) {
        *self = *self + other;
    }
}
