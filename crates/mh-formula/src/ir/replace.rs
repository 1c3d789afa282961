//! An expression with one of its parts replaced.

use foldhash::HashMap;

use super::node::Node;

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
}
