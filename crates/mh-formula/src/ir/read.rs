//! What can be read off an expression.

use super::node::Node;
use super::op::{Factor, Mark, Op, Statistic, Type};
use super::scalar::{Binary, Unary};

/// The part of a model that a term of its log density belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Its subject reads variables and no data, or it names neither data nor a distribution.
    Prior,
    /// Its subject reads data, or is a constant before `~`.
    Likelihood,
    /// Nothing says which, or its parts disagree.
    Unclear,
}

impl<'a> Node<'a> {
    /// The variables that it reads, by number.
    pub(crate) fn variables(self) -> Vec<usize> {
        let next = |node: Self| if node.reads().variables { node.operands() } else { Vec::new() };
        let number = |node: Self| match node.op() {
            Op::Variable(number) => Some(number),
            _ => None,
        };
        self.reach(next).into_iter().filter_map(number).collect()
    }

    /// The operands whose rows are its own.
    pub(crate) fn same_rows(self) -> Vec<Self> {
        match self.op() {
            Op::Index | Op::Join | Op::Scan | Op::Reduce(_) => Vec::new(),
            _ => self.operands(),
        }
    }

    pub(crate) fn is_simplex(self) -> bool {
        self.op() == Op::Marked(Mark::Simplex)
    }

    /// The vector that it is the sum of, or else itself.
    pub(crate) fn unsummed(self) -> Self {
        if self.op() == Op::Reduce(Binary::Add) { self.operands()[0] } else { self }
    }

    /// If it is a function of a distribution: that, and its subject and parameters.
    pub(crate) fn as_factor(self) -> Option<(Factor, Vec<Self>)> {
        let Op::Factor(factor) = self.op() else { return None };
        Some((factor, self.operands().split_off(1)))
    }

    /// Its operands as they were written: a distribution's arguments, and not the arithmetic that it
    /// stands for.
    pub(crate) fn written_operands(self) -> Vec<Self> {
        self.as_factor().map_or_else(|| self.operands(), |(_, arguments)| arguments)
    }

    /// If it is the log density of one whole variable, which no parameter reads: that variable's
    /// number, the factor, and its subject and parameters.
    pub(crate) fn as_prior(self) -> Option<(usize, Factor, Vec<Self>)> {
        let each = self.unsummed();
        let (factor, x) = each.as_factor()?;
        let Op::Variable(variable) = x[0].op() else { return None };
        // A variable that is stretched to fit is counted more than once.
        let is_density = factor.statistic == Statistic::LogDensity && each.len() == x[0].len();
        let is_prior = is_density && !x[1..].iter().any(|it| it.variables().contains(&variable));
        is_prior.then_some((variable, factor, x))
    }

    /// Each distinct use of a distribution in it, in the order written.
    pub(crate) fn factors(self) -> Vec<Self> {
        let next = |node: Self| if node.reads().distribution { node.operands() } else { vec![] };
        let mut nodes = self.reach(next);
        nodes.retain(|node| matches!(node.op(), Op::Factor(_)));
        nodes
    }

    pub(crate) fn role(self) -> Role {
        let reads = self.reads();
        // A summand with no distribution has a role of its own, which may be the other one.
        let summands = self.scalar_terms().into_iter().map(Self::reads);
        let mut bare = summands.filter(|it| it.variables && !it.distribution);
        match (reads.prior, reads.likelihood) {
            (true, false) if !bare.any(|it| it.any_data()) => Role::Prior,
            (false, true) if bare.all(|it| it.data) => Role::Likelihood,
            // `sum(ln(p[y]))` is a likelihood, though its data are only an index.
            (false, false) if !reads.any_data() && !reads.distribution => Role::Prior,
            _ => Role::Unclear,
        }
    }

    /// The scalars that it adds up, without their signs and numerical factors.
    fn scalar_terms(self) -> Vec<Self> {
        let parts = |node: Self| match (node.op(), node.operands()) {
            (Op::Binary(Binary::Add) | Op::Negate | Op::Total, parts) => parts,
            (Op::Binary(Binary::Mul | Binary::Div), parts)
                if parts.iter().any(|part| part.number().is_some()) =>
            {
                parts
            }
            _ => Vec::new(),
        };
        let mut nodes = self.reach(parts);
        nodes.retain(|&node| parts(node).is_empty());
        nodes
    }

    /// The two sides of an `and`, which is a `Mul`, or of an `or`, which is a `Max`.
    pub(crate) fn as_logic(self) -> Option<(Binary, Node<'a>, Node<'a>)> {
        match (self.op(), &self.operands()[..]) {
            (Op::Binary(op @ (Binary::Mul | Binary::Max)), &[a, b])
                if self.type_of_elements() == Type::Bool =>
            {
                Some((op, a, b))
            }
            _ => None,
        }
    }

    pub(crate) fn as_comparison(self) -> Option<(Binary, Node<'a>, Node<'a>)> {
        match (self.op(), &self.operands()[..]) {
            (Op::Binary(op), &[a, b]) if op.is_comparison() => Some((op, a, b)),
            _ => None,
        }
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

    /// The parts that read variables, as they were written, and the constants among their operands.
    pub(crate) fn written_parts(self) -> Vec<Self> {
        self.reach(|node| if node.reads().variables { node.written_operands() } else { Vec::new() })
    }
}
