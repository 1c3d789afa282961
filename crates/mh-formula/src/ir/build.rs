//! The constructors. Their callers have checked that the shapes agree.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::node::{Ir, Node};
use super::op::{Factor, Log, Mark, Op, Shape, Type};
use super::scalar::{Binary, Unary};
use super::special::Special;
use crate::error::MAX_ELEMENTS;

/// A node, or a number that can become one.
pub(crate) trait Operand<'a> {
    fn into_node(self, ir: &'a Ir) -> Node<'a>;
}

impl<'a> Operand<'a> for Node<'a> {
    fn into_node(self, _: &'a Ir) -> Self {
        self
    }
}

impl<'a> Operand<'a> for f64 {
    fn into_node(self, ir: &'a Ir) -> Node<'a> {
        ir.number(self)
    }
}

impl Ir {
    /// The integers from `first`, `len` of them.
    pub(crate) fn count(&self, first: i64, len: usize) -> Node<'_> {
        if len == 1 {
            return self.number(first as f64);
        }
        self.make(Op::Count(first), &[], Shape::Vector(len))
    }

    pub(crate) fn join<'a>(&'a self, parts: &[Node<'a>]) -> Node<'a> {
        if let [only] = *parts {
            return only;
        }
        match parts.iter().map(|part| part.number()).collect() {
            Some(numbers) => self.data(numbers),
            None => self.make(Op::Join, parts, Shape::of_len(parts.iter().map(|x| x.len()).sum())),
        }
    }

    /// The matrix of some constant columns, times a vector with an element for each.
    pub(crate) fn product(&self, columns: &[Node<'_>], vector: Node<'_>) -> Node<'_> {
        let rows = longest(columns);
        let matrix = self.make(Op::Matrix, columns, Shape::Matrix { rows, columns: columns.len() });
        self.make(Op::Product, &[matrix, vector], Shape::of_len(rows))
    }

    /// Adds up nodes, element by element.
    pub(crate) fn add_up<'a>(&'a self, nodes: impl Iterator<Item = Node<'a>>) -> Node<'a> {
        nodes.reduce(Add::add).unwrap_or_else(|| self.number(0.0))
    }

    pub(crate) fn special(&self, function: Special, operands: &[Node<'_>]) -> Node<'_> {
        self.element_wise(Op::Special(function), operands)
    }

    /// See [`Op::Draw`]. No two calls give the same numbers.
    pub(crate) fn draw(&self, row: usize, parameters: &[Node<'_>]) -> Node<'_> {
        let numbers = self.count((self.size() * MAX_ELEMENTS) as i64, longest(parameters));
        self.element_wise(Op::Draw(row), &[&[numbers], parameters].concat())
    }

    /// See [`Op::Total`].
    pub(crate) fn total(&self, failures: Node<'_>, logs: &[Node<'_>]) -> Node<'_> {
        self.element_wise(Op::Total, &[&[failures], logs].concat())
    }

    fn element_wise(&self, op: Op, operands: &[Node<'_>]) -> Node<'_> {
        self.make(op, operands, Shape::of_len(longest(operands)))
    }
}

fn longest(nodes: &[Node<'_>]) -> usize {
    nodes.iter().map(|node| node.len()).max().unwrap_or(1)
}

impl<'a> Node<'a> {
    pub(crate) fn unary(self, op: Unary) -> Self {
        match self.number().and_then(|x| op.fold(x)) {
            Some(value) => self.ir.number(value),
            None => self.ir.element_wise(Op::Unary(op), &[self]),
        }
    }

    pub(crate) fn binary(self, op: Binary, other: impl Operand<'a>) -> Self {
        let other = other.into_node(self.ir);
        match self.number().zip(other.number()).and_then(|(a, b)| op.fold(a, b)) {
            Some(value) => self.ir.number(value),
            None => self.ir.element_wise(Op::Binary(op), &[self, other]),
        }
    }

    pub(crate) fn log(self, of: Log) -> Self {
        self.ir.element_wise(Op::Log(of), &[self])
    }

    pub(crate) fn sign(self) -> Self {
        self.ir.element_wise(Op::Sign, &[self])
    }

    pub(crate) fn truth(self) -> Self {
        if self.type_of_elements() == Type::Bool {
            return self;
        }
        self.ir.element_wise(Op::Truth, &[self])
    }

    /// See [`Op::Guard`].
    pub(crate) fn guard(self, comparison: Binary, other: impl Operand<'a>) -> Self {
        self.ir.element_wise(Op::Guard(comparison), &[self, other.into_node(self.ir)])
    }

    /// `yes` where this node isn't zero, and otherwise `no`.
    pub(crate) fn select(self, yes: impl Operand<'a>, no: impl Operand<'a>) -> Self {
        let (yes, no) = (yes.into_node(self.ir), no.into_node(self.ir));
        if self.number() == Some(0.0) && no.len() >= yes.len() {
            return no;
        }
        self.ir.element_wise(Op::Select, &[self, yes, no])
    }

    /// The log chance of this many successes, in one particular sequence of trials.
    pub(crate) fn in_trials(self, trials: impl Operand<'a>, chance: Self) -> Self {
        self.ir.element_wise(Op::Trials, &[self, trials.into_node(self.ir), chance])
    }

    pub(crate) fn reduce(self, op: Binary) -> Self {
        if self.len() == 1 { self } else { self.ir.make(Op::Reduce(op), &[self], Shape::Scalar) }
    }

    /// The elements at `places`, counted from 1. Constant places must be within range.
    pub(crate) fn index(self, places: Self) -> Self {
        self.ir.make(Op::Index, &[self, places.as_written()], places.shape())
    }

    /// See [`Op::Scan`].
    pub(crate) fn scan(self, carry: impl Operand<'a>) -> Self {
        self.ir.make(Op::Scan, &[self, carry.into_node(self.ir)], self.shape())
    }

    /// Records that this is a function of a distribution, with a subject and then parameters.
    pub(crate) fn factor(self, factor: Factor, arguments: &[Self]) -> Self {
        self.ir.make(Op::Factor(factor), &[&[self], arguments].concat(), self.shape())
    }

    pub(crate) fn marked(self, mark: Mark) -> Self {
        self.ir.make(Op::Marked(mark), &[self], self.shape())
    }

    /// See [`Mark::AsWritten`].
    pub(crate) fn as_written(self) -> Self {
        if self.rounding().rounds { self.marked(Mark::AsWritten) } else { self }
    }

    pub(crate) fn sum(self) -> Self {
        self.reduce(Binary::Add)
    }

    pub(crate) fn ln(self) -> Self {
        self.log(Log::Value)
    }

    pub(crate) fn exp(self) -> Self {
        self.unary(Unary::Exp)
    }

    /// ln(1 + eˣ).
    pub(crate) fn softplus(self) -> Self {
        self.binary(Binary::LogAddExp, 0.0)
    }

    pub(crate) fn lgamma(self) -> Self {
        self.unary(Unary::Lgamma)
    }

    pub(crate) fn abs(self) -> Self {
        self.unary(Unary::Abs)
    }

    pub(crate) fn floor(self) -> Self {
        self.unary(Unary::Floor)
    }

    pub(crate) fn ceil(self) -> Self {
        -(-self).floor()
    }

    pub(crate) fn square(self) -> Self {
        self * self
    }

    /// `self * other`, but zero wherever `self` is.
    pub(crate) fn masking(self, other: Self) -> Self {
        self.binary(Binary::MaskedMul, other)
    }

    pub(crate) fn less(self, other: impl Operand<'a>) -> Self {
        self.binary(Binary::Less, other)
    }

    pub(crate) fn at_most(self, other: impl Operand<'a>) -> Self {
        self.binary(Binary::AtMost, other)
    }

    pub(crate) fn equal(self, other: impl Operand<'a>) -> Self {
        self.binary(Binary::Equal, other)
    }
}

/// Gives a type of node `+`, `-`, `*` and `/`, with its like and with numbers on either side.
macro_rules! operators {
    ($store:ident) => {
        operators!($store, Add add, |a, b| a.binary(Binary::Add, b));
        operators!($store, Sub sub, |a, b| a.binary(Binary::Add, b.neg()));
        operators!($store, Mul mul, |a, b| a.binary(Binary::Mul, b));
        operators!($store, Div div, |a, b| a.binary(Binary::Div, b));
    };
    ($store:ident, $Operator:ident $method:ident, |$a:ident, $b:ident| $body:expr) => {
        impl<'a, T: Operand<'a>> $Operator<T> for Node<'a> {
            type Output = Self;
            fn $method(self, other: T) -> Self {
                let ($a, $b) = (self, other.into_node(self.$store));
                $body
            }
        }

        impl<'a> $Operator<Node<'a>> for f64 {
            type Output = Node<'a>;
            fn $method(self, other: Node<'a>) -> Node<'a> {
                other.$store.number(self).$method(other)
            }
        }
    };
}
pub(crate) use operators;
operators!(ir);

impl Neg for Node<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        match self.number() {
            // Zero has no sign in a formula: `1 / -0` would otherwise surprise.
            Some(value) => self.ir.number(0.0 - value),
            None => self.ir.element_wise(Op::Negate, &[self]),
        }
    }
}
