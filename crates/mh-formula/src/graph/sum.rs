//! Sums over rows, with everything that needn't be done for each row taken outside.

use super::{Binary, Node, Op, Piece, Reduction};

/// A sum is split into at most so many terms, and so many nested choices are taken out of it.
/// Shared nodes could otherwise multiply without bound.
const MOST_TERMS: usize = 1000;
const MOST_CHOICES: usize = 4;

/// `factor * weight * rest`, where each may be 1.
#[derive(Clone, Copy)]
pub(super) struct Term<'g> {
    /// The same in every row, or in every row of a group.
    pub(super) factor: Node<'g>,
    /// Made of data alone.
    pub(super) weight: Node<'g>,
    /// A vector that depends on the point.
    pub(super) rest: Node<'g>,
}

impl<'g> Node<'g> {
    /// The sum of the `len` elements that it stands for.
    pub(crate) fn sum(self, len: usize) -> Self {
        self.sum_within(len, MOST_CHOICES)
    }

    /// The same, with only a scalar factor taken out.
    pub(super) fn plain_sum(self, len: usize) -> Self {
        if self.is_scalar() {
            return self * len as f64;
        }
        let (factor, rest) = self.factored(Self::is_scalar);
        factor * rest.reduce(Reduction::Sum)
    }

    fn sum_within(self, len: usize, choices: usize) -> Self {
        if self.is_scalar() {
            return self * len as f64;
        }
        if self.is_constant() {
            return self.reduce(Reduction::Sum);
        }
        let add =
            |total: Self, term: Term<'g>| total + term.factor * term.weighted_sum(len, choices);
        self.terms(Self::is_scalar).into_iter().fold(self.graph.number(0.0), add)
    }

    /// Multiplies it out into terms, as far as it is linear in data and in factors.
    pub(super) fn terms(self, is_factor: impl Fn(Self) -> bool) -> Vec<Term<'g>> {
        let one = self.graph.number(1.0);
        let mut pending = vec![Term { factor: one, weight: one, rest: self }];
        let mut terms = Vec::new();
        while let Some(term) = pending.pop() {
            let Term { factor, weight, rest } = term;
            match rest.op() {
                _ if is_factor(rest) => {
                    terms.push(Term { factor: factor * rest, weight, rest: one })
                }
                Op::Binary(Binary::Mul, a, b) | Op::Binary(Binary::Mul, b, a) if is_factor(a) => {
                    pending.push(Term { factor: factor * a, weight, rest: b });
                }
                _ if rest.is_constant() => {
                    terms.push(Term { factor, weight: weight * rest, rest: one })
                }
                Op::Binary(Binary::Mul, a, b) if a.is_constant() => {
                    pending.push(Term { factor, weight: weight * a, rest: b });
                }
                Op::Binary(Binary::Add, a, b) if terms.len() + pending.len() < MOST_TERMS => {
                    pending.extend([Term { rest: b, ..term }, Term { rest: a, ..term }]);
                }
                _ => terms.push(term),
            }
        }
        terms
    }

    /// The total of a constant over the rows of each group.
    fn group_totals(self, index: Self, groups: usize) -> Self {
        self.graph.scatter(&[Piece { values: self, places: index }], groups)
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
        let shorter = match rest.op() {
            _ if rest.is_scalar() => None,
            Op::Binary(Binary::Mul, a, b) if a == b => a.sum_of_squares(weight),
            _ if choices == 0 => None,
            Op::Select(test, yes, no) if test.is_scalar() => {
                Some(test.select(inner(yes), inner(no)))
            }
            // One impossible row makes the whole sum impossible.
            Op::Select(test, yes, no) if yes.is(f64::NEG_INFINITY) && weight.is(1.0) => {
                Some(inner(test.abs()).select(yes, inner(no)))
            }
            Op::Binary(Binary::MaskedMul, mask, x) if mask.is_scalar() => {
                Some(mask.masking(inner(x)))
            }
            Op::Binary(Binary::MaskedMul, mask, x) if weight.is(1.0) => masked_sum(mask, x, len),
            _ => None,
        };
        shorter.unwrap_or_else(|| (weight * rest).plain_sum(len))
    }
}

/// The sum of counts times logarithms that are the same in all rows, or in each group.
fn masked_sum<'g>(counts: Node<'g>, logs: Node<'g>, len: usize) -> Option<Node<'g>> {
    // With both signs, a total of zero wouldn't mean that every count is.
    if !counts.is_constant() || counts.position(|count| count < 0.0).is_some() {
        return None;
    }
    if logs.is_scalar() {
        return Some(counts.sum(len).masking(logs));
    }
    let (source, index) = logs.grouped()?;
    Some(counts.group_totals(index, source.len()).masking(source).plain_sum(source.len()))
}
