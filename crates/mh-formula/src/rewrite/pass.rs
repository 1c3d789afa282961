//! The names of the rewrites.

use crate::graph::{Graph, Node};

/// A rewrite that makes programs faster or more accurate. All are on, unless
/// [`Scope::without`](crate::Scope::without) says otherwise.
///
/// None applies to what is compared, rounded down or used as an index, which is computed as written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pass {
    /// Drops `0 +` and `1 *`, gathers the scalar factors of a product, and settles comparisons
    /// that the ranges of their operands decide.
    Algebra,
    /// Multiplies by a reciprocal that is computed less often than a quotient would be.
    Reciprocals,
    /// Computes `1 - Phi(x)`, `exp(x) - 1` and their like without cancellation.
    Complements,
    /// Takes the logarithm of exponentials and products term by term.
    LogSpace,
    /// Finds the chances of both outcomes of a logistic regression from one exponential.
    Logits,
    /// Computes a function of `a[group]` once for each group.
    Groups,
    /// Computes the parts of a join, or the sides of an `if` on the data, on their own rows alone.
    Rows,
    /// Takes out of a sum whatever is the same in every row, or is data alone.
    Sums,
    /// Reduces the rows of a sum of squares to the triangular factor of a QR decomposition.
    Squares,
    /// Computes the rows of a sum that have the same data only once.
    Repeats,
    /// Makes a matrix product of a linear predictor that is written out term by term.
    Matrices,
}

impl Pass {
    /// Every pass.
    pub const ALL: &[Self] = &[
        Self::Algebra,
        Self::Reciprocals,
        Self::Complements,
        Self::LogSpace,
        Self::Logits,
        Self::Groups,
        Self::Rows,
        Self::Sums,
        Self::Squares,
        Self::Repeats,
        Self::Matrices,
    ];

    pub(crate) fn turn_off(self, graph: &mut Graph) {
        graph.passes_off |= 1 << self as u32;
    }
}

impl Node<'_> {
    pub(super) fn allows(self, pass: Pass) -> bool {
        self.graph.passes_off & (1 << pass as u32) == 0
    }
}
