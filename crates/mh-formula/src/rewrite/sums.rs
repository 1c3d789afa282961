//! [`Pass::Sums`]: everything that needn't be done for each row is taken out of a sum.

use super::pass::Pass;
use super::terms::Term;
use crate::graph::{Graph, Node, Op, Piece, Reduction};
use crate::ir::Binary;

/// At most so many nested choices are taken out of a sum. Shared nodes could otherwise multiply
/// without bound.
const MOST_CHOICES: usize = 6;

impl<'g> Node<'g> {
    /// The sum of the `len` elements that it stands for.
    pub(crate) fn sum(self, len: usize) -> Self {
        self.sum_within(len, MOST_CHOICES)
    }

    /// The same, with only a scalar factor taken out.
    pub(super) fn plain_sum(self, len: usize) -> Self {
        let (factor, rest) = self.factored(Self::is_scalar);
        factor * rest.reduce(Reduction::Sum, len)
    }

    pub(crate) fn product(self, len: usize) -> Self {
        self.reduce(Reduction::Product, len)
    }

    pub(crate) fn largest(self, len: usize) -> Self {
        self.reduce(Reduction::Max, len)
    }

    /// A reduction of the `len` elements that it stands for, with no algebra.
    fn reduce(self, reduction: Reduction, len: usize) -> Self {
        let Some(parts) = self.split_at_seams() else {
            return self.reduce_in_order(reduction, len);
        };
        let results = parts.into_iter().map(|(part, len)| part.reduce(reduction, len));
        results.reduce(|a, b| a.binary(reduction.fold().0, b)).expect("it has parts")
    }

    /// The same in one piece, from the first element to the last.
    pub(super) fn reduce_in_order(self, reduction: Reduction, len: usize) -> Self {
        if self.is_scalar() {
            return match reduction {
                Reduction::Product => self.binary(Binary::Pow, len as f64),
                Reduction::Max => self,
                _ => self * len as f64,
            };
        }
        let node = self.graph.raw(Op::Reduce(reduction, self));
        match self.is_constant().then(|| node.values()[0]) {
            // A product that leaves the range of a double may still have a logarithm.
            Some(value) if reduction != Reduction::Product || value.is_normal() => {
                self.graph.number(value)
            }
            _ => node,
        }
    }

    fn sum_within(self, len: usize, choices: usize) -> Self {
        let is_due = self.allows(Pass::Sums) && !self.graph.watch.has_stopped();
        if self.is_scalar() || self.is_constant() || !is_due {
            return self.reduce(Reduction::Sum, len);
        }
        if let Some(parts) = self.split_at_seams() {
            let sums = parts.iter().map(|&(part, len)| part.sum_within(len, choices));
            return self.graph.total(sums);
        }
        let terms = self.terms().into_iter();
        self.graph.total(terms.map(|term| term.factor * term.weighted_sum(len, choices)))
    }

    /// The total of a constant over the rows of each group.
    fn group_totals(self, index: Self, groups: usize) -> Self {
        self.graph.scatter(&[Piece { values: self, places: index }], groups)
    }
}

impl Graph {
    /// Adds up nodes, element by element.
    pub(crate) fn total<'g>(&'g self, nodes: impl Iterator<Item = Node<'g>>) -> Node<'g> {
        nodes.fold(self.number(0.0), |total, node| total + node)
    }
}

impl<'g> Term<'g> {
    /// The sum of `weight * rest` over `len` rows.
    fn weighted_sum(self, len: usize, choices: usize) -> Node<'g> {
        let Self { weight, rest, .. } = self;
        if let Some((source, index)) = rest.grouped() {
            return (weight.group_totals(index, source.len()) * source).plain_sum(source.len());
        }
        let inner = |node: Node<'g>| (weight * node).sum_within(len, choices - 1);
        let where_true = |test: Node<'g>, node: Node<'g>| match test.nonzero_rows() {
            Some(rows) => (weight * node).recomputed_at(rows).sum_within(rows.len(), choices - 1),
            None => node.graph.number(0.0),
        };
        let shorter = match rest.op() {
            _ if rest.is_scalar() => None,
            Op::Binary(Binary::Mul, a, b) if a == b => a.sum_of_squares(weight),
            _ if choices == 0 => None,
            Op::Select(test, yes, no) if test.is_scalar() => {
                Some(test.select(inner(yes), inner(no)))
            }
            Op::Select(test, yes, no) if test.is_constant() && rest.can_split() => {
                Some(where_true(test, yes) + where_true(test.equal(0.0), no))
            }
            // One impossible row makes the whole sum impossible.
            Op::Select(test, yes, no) if yes.is(f64::NEG_INFINITY) && weight.is(1.0) => {
                Some(inner(test.abs()).select(yes, inner(no)))
            }
            Op::Binary(Binary::MaskedMul, mask, x) if mask.is_scalar() => {
                Some(mask.masking(inner(x)))
            }
            Op::Binary(Binary::MaskedMul, mask, x) if mask.is_constant() => {
                let picks_rows = mask.range().is_yes_no() && rest.can_split();
                masked_sum(weight * mask, x, len)
                    .or_else(|| picks_rows.then(|| where_true(mask, x)))
            }
            _ => None,
        };
        let distinct = || {
            let (firsts, groups) = rest.distinct_rows()?;
            let weights = weight.group_totals(groups, firsts.len());
            Some((weights * rest.recomputed_at(firsts)).plain_sum(firsts.len()))
        };
        shorter.or_else(distinct).unwrap_or_else(|| (weight * rest).plain_sum(len))
    }
}

/// The sum of constant counts times logarithms that are linear in the data and in groups.
fn masked_sum<'g>(counts: Node<'g>, logs: Node<'g>, len: usize) -> Option<Node<'g>> {
    let terms = logs.terms();
    let is_linear = |term: &Term| term.rest.is_scalar() || term.rest.grouped().is_some();
    // With both signs, a total of zero wouldn't mean that every count is.
    if !terms.iter().all(is_linear) || counts.position(|count| count < 0.0).is_some() {
        return None;
    }
    let sum = |Term { factor, weight, rest }: Term<'g>| {
        let counts = counts.masking(weight);
        let Some((source, index)) = rest.grouped() else { return counts.sum(len).masking(factor) };
        counts.group_totals(index, source.len()).masking(factor * source).plain_sum(source.len())
    };
    Some(counts.graph.total(terms.into_iter().map(sum)))
}
