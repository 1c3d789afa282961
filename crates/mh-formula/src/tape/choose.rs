//! Choosing the instruction for a node, folding into it the operands that nothing else uses.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::instruction::{Factors, Matrix, Opcode, Place, Spread, Term, Total};
use super::usage::Usage;
use crate::graph::{Node, Op, Reduction};
use crate::ir::{Binary, Unary};
use crate::library::Distribution;

/// Powers up to this are found by repeated squaring.
const LARGEST_WHOLE_POWER: f64 = 64.0;

/// The constant indexes that a program picks by, and the number of each.
#[derive(Default)]
pub(super) struct Indexes<'g> {
    pub(super) positions: Vec<Arc<[u32]>>,
    numbers: HashMap<Node<'g>, u32>,
}

impl<'g> Indexes<'g> {
    /// The elements at a constant index, of the vector that begins at slot `first`.
    pub(super) fn pick(&mut self, first: u32, index: Node<'g>) -> Place {
        let only = || index.is_scalar().then(|| index.values()[0] as i64);
        if let Some(start) = index.run_start().or_else(only) {
            return Place::held(first as usize + start as usize - 1, index.len());
        }
        let number = *self.numbers.entry(index).or_insert_with(|| {
            self.positions.push(index.values().iter().map(|&place| place as u32 - 1).collect());
            self.positions.len() as u32 - 1
        });
        Place { first, spread: Spread::Picked(number) }
    }
}

pub(super) struct Chooser<'a, 'g> {
    pub(super) usage: &'a Usage,
    pub(super) indexes: &'a mut Indexes<'g>,
    /// Called for each node that the instruction reads, to find where it lies.
    pub(super) home: &'a mut dyn FnMut(Node<'g>) -> Place,
}

impl<'g> Chooser<'_, 'g> {
    /// The opcode that computes `node`.
    pub(super) fn compute(&mut self, node: Node<'g>) -> Opcode {
        match node.op() {
            _ if node.is_constant() => self.copy(node),
            Op::Binary(Binary::Add | Binary::Mul | Binary::MaskedMul, ..) => {
                Opcode::Combine(self.terms(node))
            }
            Op::Exact(Binary::Add | Binary::Mul, ..) => Opcode::Combine(self.exact_terms(node)),
            Op::Exact(op @ (Binary::Pow | Binary::LogAddExp), a, b) => {
                Opcode::StandardBinary(op, self.place(a), self.place(b))
            }
            Op::Standard(op, x) => Opcode::StandardUnary(op, self.place(x)),
            Op::Unary(op, x) => Opcode::Unary(op, self.place(x)),
            Op::Binary(Binary::Pow, base, power) if let Some(power) = whole_power(power) => {
                Opcode::WholePower(self.place(base), power)
            }
            Op::Binary(op, a, b) | Op::Exact(op, a, b) => {
                Opcode::Binary(op, self.place(a), self.place(b))
            }
            Op::Special(function, along, x) => {
                Opcode::Special(function, along, x.map(|x| self.place(x)))
            }
            Op::Select(test, a, b) => {
                Opcode::Select(self.place(test), self.place(a), self.place(b))
            }
            Op::Seed => Opcode::Seed,
            Op::Draw(row, x) => Opcode::Draw(Distribution(row), x.map(|x| self.place(x)).into()),
            Op::Product(list) => {
                let predictors = node.graph.predictors(list);
                let slots = predictors.iter().map(|it| self.place(it.coefficient).first);
                Opcode::Product(matrix(node, list), slots.collect())
            }
            Op::Transposed(list, x) => Opcode::Transposed(matrix(node, list), self.place(x)),
            Op::Reduce(Reduction::Sum, x) => Opcode::Total(self.total(x)),
            Op::Reduce(reduction, x) => Opcode::Fold(reduction, self.place(x)),
            Op::Gather(source, index) if source.is_constant() => {
                Opcode::Lookup(source.values(), self.place(index))
            }
            Op::Gather(source, index) if index.is_constant() => {
                let factors = Factors::One(self.picked(source, index));
                Opcode::Combine([Term { scale: 1.0, weights: None, factors }].into())
            }
            Op::Gather(source, index) => Opcode::Gather(self.slots(source), self.place(index)),
            Op::Scan(how, x, carry) => Opcode::Scan(how, self.slots(x), self.place(carry)),
            _ => unreachable!("variables and assembled vectors aren't computed by one instruction"),
        }
    }

    /// The opcode that puts `len` rows of `node` somewhere else, computing them there if it can.
    pub(super) fn deliver(&mut self, node: Node<'g>, len: usize) -> Opcode {
        if node.op().is_element_wise() && self.usage.is_private(node, len) {
            self.compute(node)
        } else {
            self.copy(node)
        }
    }

    /// Likewise, to add them to what is there.
    pub(super) fn add(&mut self, node: Node<'g>, len: usize) -> Opcode {
        Opcode::Add(match self.usage.is_private(node, len) {
            true => self.terms(node),
            false => [self.plain_term(1.0, node)].into(),
        })
    }

    pub(super) fn place(&mut self, node: Node<'g>) -> Place {
        match self.usage.view(node) {
            Some((source, index)) => self.picked(source, index),
            None => (self.home)(node),
        }
    }

    fn picked(&mut self, source: Node<'g>, index: Node<'g>) -> Place {
        let first = self.place(source).first;
        self.indexes.pick(first, index)
    }

    fn copy(&mut self, node: Node<'g>) -> Opcode {
        Opcode::Combine([self.plain_term(1.0, node)].into())
    }

    fn slots(&mut self, vector: Node<'g>) -> Range<usize> {
        let first = self.place(vector).first as usize;
        first..first + vector.len()
    }

    fn total(&mut self, node: Node<'g>) -> Total {
        match node.op() {
            _ if !self.usage.is_private(node, node.len()) => {
                Total::Term(self.plain_term(1.0, node))
            }
            Op::Unary(Unary::Ln, x) => Total::Ln(self.place(x)),
            Op::Unary(Unary::Ln1p, x) => Total::Ln1p(self.place(x)),
            Op::Binary(Binary::LogAddExp, a, b) => {
                let share = self.usage.share(a, b).map(|share| self.place(share));
                Total::LogAddExp { a: self.place(a), b: self.place(b), share }
            }
            _ => Total::Term(self.product(1.0, node)),
        }
    }

    /// The terms of a sum or a product.
    fn terms(&mut self, root: Node<'g>) -> Box<[Term]> {
        let Some(addends) = self.addends(root) else { return [self.product(1.0, root)].into() };
        let term = |(scale, node)| match self.usage.is_private(node, root.len()) {
            true => self.product(scale, node),
            false => self.plain_term(scale, node),
        };
        let mut terms: Box<[Term]> = addends.into_iter().map(term).collect();
        // The first two can swap without harm, and a plain first term is free.
        if terms[1].bare().is_some() || terms[1].number().is_some() {
            terms.swap(0, 1);
        }
        terms
    }

    /// The terms of exact arithmetic. The first is added to zero, so it may be a product, and the
    /// others are scaled by ±1. Each step is then rounded once, whether or not it is fused.
    fn exact_terms(&mut self, root: Node<'g>) -> Box<[Term]> {
        let usage = self.usage;
        let continues = |x: Node<'g>| {
            matches!(x.op(), Op::Exact(Binary::Add | Binary::Mul, ..))
                && usage.is_private(x, root.len())
        };
        let (mut node, mut terms) = (root, Vec::new());
        let first = loop {
            match node.op() {
                _ if node != root && !continues(node) => break self.signed(node),
                Op::Exact(Binary::Add, a, b) => {
                    let (earlier, last) = if continues(a) { (a, b) } else { (b, a) };
                    terms.push(self.signed(last));
                    node = earlier;
                }
                Op::Exact(_, a, b) | Op::Exact(_, b, a) if let Some(scale) = a.number() => {
                    break self.plain_term(scale, b);
                }
                Op::Exact(_, a, b) | Op::Exact(_, b, a) if a.is_column() => {
                    break Term { weights: Some(a.values()), ..self.plain_term(1.0, b) };
                }
                Op::Exact(_, a, b) => {
                    let factors = Factors::Two(self.place(a), self.place(b));
                    break Term { scale: 1.0, weights: None, factors };
                }
                _ => unreachable!("only exact arithmetic continues"),
            }
        };
        terms.push(first);
        terms.into_iter().rev().collect()
    }

    /// A node as it is, but for its sign.
    fn signed(&mut self, node: Node<'g>) -> Term {
        match node.op() {
            Op::Binary(Binary::Mul, sign, x) if sign.is(-1.0) => self.plain_term(-1.0, x),
            _ => self.plain_term(1.0, node),
        }
    }

    /// Flattens a chain of additions, keeping the order, and so the rounding, that was written.
    fn addends(&self, root: Node<'g>) -> Option<Vec<(f64, Node<'g>)>> {
        let (mut link, mut addends, mut scale) = (self.addition(root)?, Vec::new(), 1.0);
        loop {
            let (factor, a, b) = link;
            scale *= factor;
            let continues = |x| {
                let next = self.usage.is_private(x, root.len()).then(|| self.addition(x))??;
                (scale * next.0).is_normal().then_some(next)
            };
            let (next, last) = match continues(a) {
                Some(next) => (Some(next), b),
                None => (continues(b), a),
            };
            addends.push((scale, last));
            let Some(next) = next else {
                addends.push((scale, b));
                addends.reverse();
                return Some(addends);
            };
            link = next;
        }
    }

    /// `node` as `factor * (a + b)`, with a factor so simple that distributing it is exact.
    fn addition(&self, node: Node<'g>) -> Option<(f64, Node<'g>, Node<'g>)> {
        let is_power_of_two = |x: f64| x.is_normal() && x.to_bits() << 12 == 0;
        match node.op() {
            Op::Binary(Binary::Add, a, b) => Some((1.0, a, b)),
            Op::Binary(Binary::Mul, factor, sum) if self.usage.is_private(sum, node.len()) => {
                let factor = factor.number().filter(|&factor| is_power_of_two(factor))?;
                let Op::Binary(Binary::Add, a, b) = sum.op() else { return None };
                Some((factor, a, b))
            }
            _ => None,
        }
    }

    /// A number times `root`, whose factors are taken apart as far as one term can hold them.
    fn product(&mut self, mut scale: f64, root: Node<'g>) -> Term {
        let usage = self.usage;
        let is_open = |node: Node<'g>| node == root || usage.is_private(node, root.len());
        let is_product = |node: Node<'g>| matches!(node.op(), Op::Binary(Binary::Mul, ..));
        let (mut node, mut weights, mut scalar) = (root, None, None);
        let last = loop {
            let Op::Binary(Binary::Mul, a, b) = node.op() else { break None };
            node = match (a, b) {
                _ if !is_open(node) => break None,
                _ if let Some(number) = a.number().filter(|it| (scale * it).is_normal()) => {
                    scale *= number;
                    b
                }
                (column, x) | (x, column) if column.is_column() && weights.is_none() => {
                    weights = Some(column.values());
                    x
                }
                _ if a.is_scalar() && scalar.is_none() && is_product(b) && is_open(b) => {
                    scalar = Some(a);
                    b
                }
                _ => break Some((a, b)),
            };
        };
        let factors = match (scalar, last, node.op()) {
            (Some(scalar), Some((a, b)), _) => {
                Factors::Three(self.place(scalar).first, self.place(a), self.place(b))
            }
            (None, Some((a, b)), _) => Factors::Two(self.place(a), self.place(b)),
            (Some(scalar), None, _) => Factors::Two(self.place(scalar), self.place(node)),
            (None, None, Op::Binary(Binary::MaskedMul, a, b)) if is_open(node) => {
                Factors::Masked(self.place(a), self.place(b))
            }
            (None, None, _) => Factors::One(self.place(node)),
        };
        Term { scale, weights, factors }
    }

    fn plain_term(&mut self, scale: f64, node: Node<'g>) -> Term {
        let (scale, weights, factors) = match node.op() {
            _ if !node.is_constant() => (scale, None, Factors::One(self.place(node))),
            _ if node.is_scalar() => (scale * node.values()[0], None, Factors::None),
            // A column isn't worth the memory of a copy with the other sign.
            Op::Binary(Binary::Mul, sign, data) if sign.is(-1.0) => {
                (-scale, Some(data.values()), Factors::None)
            }
            _ => (scale, Some(node.values()), Factors::None),
        };
        Term { scale, weights, factors }
    }
}

/// The columns of a list of predictors, in the graph of `node`.
fn matrix(node: Node<'_>, list: usize) -> Matrix {
    let columns: Vec<Node> = node.graph.predictors(list).iter().map(|it| it.column).collect();
    Matrix { values: node.graph.matrix(&columns), width: columns.len() }
}

fn whole_power(power: Node<'_>) -> Option<i32> {
    let power = power.number()?;
    (power.fract() == 0.0 && (1.0..=LARGEST_WHOLE_POWER).contains(&power.abs()))
        .then_some(power as i32)
}
