//! Choosing the instruction for a node, folding into it the operands that nothing else uses.

use std::ops::Range;

use super::{Index, Kernel, Place, Term, Total};
use crate::graph::{Binary, Node, Op, Reduction, Unary};

/// Powers up to this are found by repeated squaring.
const LARGEST_WHOLE_POWER: f64 = 64.0;

pub(super) struct Chooser<'a, 'g> {
    /// How many nodes and outputs use each node, by its id.
    pub(super) uses: &'a [usize],
    /// Called for each node that the instruction reads, to find where it lies.
    pub(super) place: &'a mut dyn FnMut(Node<'g>) -> Place,
}

impl<'g> Chooser<'_, 'g> {
    /// The kernel that computes `node`.
    pub(super) fn compute(&mut self, node: Node<'g>) -> Kernel {
        match node.op() {
            _ if node.is_constant() => self.copy(node),
            Op::Binary(Binary::Add | Binary::Mul, ..) => Kernel::Combine(self.terms(node)),
            Op::Unary(op, x) => Kernel::Unary(op, (self.place)(x)),
            Op::Binary(Binary::Pow, base, power) if let Some(power) = whole_power(power) => {
                Kernel::WholePower((self.place)(base), power)
            }
            Op::Binary(op, a, b) => Kernel::Binary(op, (self.place)(a), (self.place)(b)),
            Op::Select(test, a, b) => {
                Kernel::Select((self.place)(test), (self.place)(a), (self.place)(b))
            }
            Op::Reduce(Reduction::Sum, x) => Kernel::Total(self.total(x)),
            Op::Reduce(reduction, x) => Kernel::Fold(reduction, (self.place)(x)),
            Op::Gather(source, index) if source.is_constant() => {
                Kernel::Lookup(source.values(), (self.place)(index))
            }
            Op::Gather(source, index) => Kernel::Gather(self.slots(source), self.index(index)),
            _ => unreachable!("variables and assembled vectors aren't computed by one instruction"),
        }
    }

    /// The kernel that puts `len` rows of `node` somewhere else, computing them there if it can.
    pub(super) fn deliver(&mut self, node: Node<'g>, len: usize) -> Kernel {
        let is_element_wise = matches!(node.op(), Op::Unary(..) | Op::Binary(..) | Op::Select(..));
        if is_element_wise && self.is_private(node, len) {
            self.compute(node)
        } else {
            self.copy(node)
        }
    }

    /// The kernel that adds `values` to the vector in `slots`, at `places`.
    pub(super) fn scatter(
        &mut self,
        slots: Range<usize>,
        places: Node<'g>,
        values: Node<'g>,
    ) -> Kernel {
        Kernel::Scatter(slots, self.index(places), (self.place)(values))
    }

    /// The kernel that adds `len` rows of `values` to what is at `target`.
    pub(super) fn add_to(&mut self, target: Place, values: Node<'g>, len: usize) -> Kernel {
        Kernel::Combine(vec![Term::Scaled(1.0, target), self.term(1.0, values, len)])
    }

    fn copy(&mut self, node: Node<'g>) -> Kernel {
        Kernel::Combine(vec![self.plain_term(1.0, node)])
    }

    fn slots(&mut self, vector: Node<'g>) -> Range<usize> {
        let first = (self.place)(vector).slot(0, 0);
        first..first + vector.len()
    }

    fn index(&mut self, index: Node<'g>) -> Index {
        if index.is_constant() {
            Index::Fixed(index.values())
        } else {
            Index::Varying((self.place)(index))
        }
    }

    /// Whether the one instruction that uses `node`, on `len` rows, may as well compute it.
    fn is_private(&self, node: Node<'g>, len: usize) -> bool {
        !node.is_constant() && node.len() == len && self.uses[node.id.index()] == 1
    }

    fn total(&mut self, node: Node<'g>) -> Total {
        match node.op() {
            _ if !self.is_private(node, node.len()) => Total::Term(self.plain_term(1.0, node)),
            Op::Unary(Unary::Ln, x) => Total::Ln((self.place)(x)),
            Op::Unary(Unary::Ln1p, x) => Total::Ln1p((self.place)(x)),
            Op::Binary(Binary::LogAddExp, a, b) => {
                Total::LogAddExp((self.place)(a), (self.place)(b))
            }
            _ => Total::Term(self.term(1.0, node, node.len())),
        }
    }

    /// Flattens a chain of additions, keeping the order, and so the rounding, that was written.
    fn terms(&mut self, root: Node<'g>) -> Vec<Term> {
        let len = root.len();
        let Some(mut link) = self.addition(root) else { return vec![self.product(1.0, root)] };
        let (mut terms, mut scale) = (Vec::new(), 1.0);
        loop {
            let (factor, a, b) = link;
            scale *= factor;
            let continues = |x| {
                let next = self.is_private(x, len).then(|| self.addition(x))??;
                (scale * next.0).is_normal().then_some(next)
            };
            let (next, last) = match continues(a) {
                Some(next) => (Some(next), b),
                None => (continues(b), a),
            };
            terms.push(self.term(scale, last, len));
            let Some(next) = next else {
                terms.push(self.term(scale, b, len));
                terms.reverse();
                return terms;
            };
            link = next;
        }
    }

    /// `node` as `factor * (a + b)`, with a factor so simple that distributing it is exact.
    fn addition(&self, node: Node<'g>) -> Option<(f64, Node<'g>, Node<'g>)> {
        let is_power_of_two = |x: f64| x.is_normal() && x.to_bits() << 12 == 0;
        match node.op() {
            Op::Binary(Binary::Add, a, b) => Some((1.0, a, b)),
            Op::Binary(Binary::Mul, factor, sum) if self.is_private(sum, node.len()) => {
                let factor = factor.number().filter(|&factor| is_power_of_two(factor))?;
                let Op::Binary(Binary::Add, a, b) = sum.op() else { return None };
                Some((factor, a, b))
            }
            _ => None,
        }
    }

    fn term(&mut self, scale: f64, node: Node<'g>, len: usize) -> Term {
        match node.op() {
            Op::Binary(Binary::Mul, ..) if self.is_private(node, len) => self.product(scale, node),
            // A scaled column is seldom worth the memory of a copy.
            Op::Binary(Binary::Mul, factor, data) if node.is_constant() && factor.is(-1.0) => {
                self.plain_term(-scale, data)
            }
            _ => self.plain_term(scale, node),
        }
    }

    fn product(&mut self, scale: f64, node: Node<'g>) -> Term {
        let Op::Binary(Binary::Mul, a, b) = node.op() else { unreachable!("callers have looked") };
        match (a.number().map(|factor| scale * factor), b.op()) {
            (Some(scale), Op::Binary(Binary::Mul, c, d)) if self.is_private(b, node.len()) => {
                self.pair(scale, c, d)
            }
            (Some(scale), _) => self.plain_term(scale, b),
            (None, Op::Binary(Binary::Mul, c, d))
                if a.is_scalar() && !c.is_constant() && self.is_private(b, node.len()) =>
            {
                Term::Triple(scale, (self.place)(a), (self.place)(c), (self.place)(d))
            }
            (None, _) => self.pair(scale, a, b),
        }
    }

    fn pair(&mut self, scale: f64, a: Node<'g>, b: Node<'g>) -> Term {
        let is_column = |x: Node| x.is_constant() && !x.is_scalar();
        match (a, b) {
            (column, x) | (x, column) if is_column(column) => {
                Term::Weighted(scale, column.values(), (self.place)(x))
            }
            _ => Term::Product(scale, (self.place)(a), (self.place)(b)),
        }
    }

    fn plain_term(&mut self, scale: f64, node: Node<'g>) -> Term {
        match (node.is_constant(), node.is_scalar()) {
            (true, true) => Term::Number(scale * node.values()[0]),
            (true, false) => Term::Data(scale, node.values()),
            (false, _) => Term::Scaled(scale, (self.place)(node)),
        }
    }
}

fn whole_power(power: Node<'_>) -> Option<i32> {
    let power = power.number()?;
    (power.fract() == 0.0 && power.abs() <= LARGEST_WHOLE_POWER).then_some(power as i32)
}
