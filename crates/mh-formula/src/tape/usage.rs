//! How a program uses each node, which decides where and when it is computed.

use crate::graph::{Node, Op};
use crate::ir::Unary;

/// By the id of each node.
#[derive(Default)]
pub(super) struct Usage(Vec<Use>);

#[derive(Clone, Copy, Default)]
struct Use {
    /// How many nodes and outputs use it.
    count: u32,
    /// The stage from which it can be read.
    ready: u32,
    /// Whether it is a vector that is indexed or scanned, and so is held whole.
    is_held: bool,
}

impl Usage {
    /// `order` is all that the outputs `roots` need, operands first.
    pub(super) fn new(order: &[Node<'_>], roots: &[Node<'_>]) -> Self {
        let mut uses = vec![Use::default(); order.last().map_or(0, |last| last.id.index() + 1)];
        roots.iter().for_each(|root| uses[root.id.index()].count += 1);
        for node in order {
            match node.op() {
                Op::Gather(source, _) if source.is_constant() => {}
                Op::Gather(source, _) | Op::Scan(_, source, _) => {
                    uses[source.id.index()].is_held = true;
                }
                _ => {}
            }
        }
        for &node in order {
            let own = node.id.index();
            let waits = uses[own].is_held || is_made_whole(node);
            for operand in node.varying_operands() {
                uses[operand.id.index()].count += 1;
                let earliest = uses[operand.id.index()].ready + u32::from(waits);
                uses[own].ready = earliest.max(uses[own].ready);
            }
        }
        Self(uses)
    }

    fn of(&self, node: Node<'_>) -> Use {
        self.0.get(node.id.index()).copied().unwrap_or_default()
    }

    /// The first stage at which all of `nodes` can be read.
    pub(super) fn stage(&self, nodes: &[Node<'_>]) -> u32 {
        nodes.iter().map(|&node| self.of(node).ready).max().unwrap_or(0)
    }

    /// Whether the one instruction that uses `node`, on `len` rows, may as well compute it.
    pub(super) fn is_private(&self, node: Node<'_>, len: usize) -> bool {
        !node.is_constant() && node.len() == len && self.of(node).count == 1
    }

    /// Whether it need exist only a tile at a time.
    pub(super) fn is_transient(&self, node: Node<'_>) -> bool {
        let is_variable = matches!(node.op(), Op::Variable(_));
        !(node.is_scalar() || is_variable || self.of(node).is_held || is_made_whole(node))
    }

    /// The vector and the constant index that `node` picks by, if its elements are read where they
    /// lie. One that is picked from in its turn must be copied, unless it is a run.
    pub(super) fn view<'g>(&self, node: Node<'g>) -> Option<(Node<'g>, Node<'g>)> {
        let Op::Gather(source, index) = node.op() else { return None };
        let is_in_place = index.run_start().is_some() || !self.of(node).is_held;
        (!source.is_constant() && index.is_constant() && is_in_place).then_some((source, index))
    }

    /// The logistic function of `a - b`, if it is computed anyway, as it is for a gradient.
    pub(super) fn share<'g>(&self, a: Node<'g>, b: Node<'g>) -> Option<Node<'g>> {
        let share = (a - b).unary(Unary::Logistic);
        let is_at_hand = self.of(share).count > 0 && self.is_transient(share);
        (is_at_hand && self.stage(&[share]) == self.stage(&[a, b])).then_some(share)
    }
}

/// Whether no element is ready until a whole loop has run.
fn is_made_whole(node: Node<'_>) -> bool {
    matches!(node.op(), Op::Reduce(..) | Op::Assemble { .. } | Op::Scan(..) | Op::Transposed(..))
}
