//! The parts of an expression, and the same expression with one of them replaced.

use foldhash::HashMap;

use super::node::Node;
use super::op::Op;
use super::scalar::{Binary, Unary};

impl<'a> Node<'a> {
    /// The same, with `new` wherever it has `old`. A scalar stretches to fit.
    pub(crate) fn replacing(self, old: Self, new: Self) -> Self {
        let new =
            if new.len() < old.len() { new + self.ir.data(vec![0.0; old.len()]) } else { new };
        // Operands have smaller ids, so nothing below `old` can hold it.
        let next = |node: Self| if node.id > old.id { node.operands() } else { Vec::new() };
        let mut changed = HashMap::from_iter([(old.id, new)]);
        for node in self.reach(next).into_iter().filter(|node| node.id > old.id) {
            let mut operands = node.operands();
            if operands.iter().any(|operand| changed.contains_key(&operand.id)) {
                operands.iter_mut().for_each(|it| *it = *changed.get(&it.id).unwrap_or(it));
                changed.insert(node.id, self.ir.make(node.op(), &operands, node.shape()));
            }
        }
        *changed.get(&self.id).unwrap_or(&self)
    }

    /// Whether it holds a distribution whose subject was observed.
    pub(crate) fn has_likelihood(self) -> bool {
        self.reads().likelihood
    }

    /// If it is the `log_sum_exp` of a vector, that vector. It is built as a shift, which is the
    /// vector's maximum, plus a logarithm.
    pub(crate) fn as_log_sum_exp(self) -> Option<Self> {
        let [shift, log] = self.operands()[..] else { return None };
        let [largest] = shift.operands()[..] else { return None };
        let ops = [self, shift, largest, log].map(Self::op);
        let form = [
            Op::Binary(Binary::Add),
            Op::Unary(Unary::Shift),
            Op::Reduce(Binary::Max),
            Op::Unary(Unary::Ln),
        ];
        (ops == form).then(|| largest.operands()[0])
    }

    /// The parts that read variables, as they were written: a distribution's arguments, and not
    /// the arithmetic that it stands for. Constants among their operands are listed too.
    pub(crate) fn written_parts(self) -> Vec<Self> {
        self.reach(|node| match node.as_factor() {
            _ if !node.reads().variables => Vec::new(),
            Some((_, arguments)) => arguments,
            None => node.operands(),
        })
    }
}
