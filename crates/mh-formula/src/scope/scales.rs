//! Telling whether some variables are only scales, as the noise of a regression is.
//!
//! A density that is concave but for such variables has few modes, which climbs that begin at every
//! scale will find.

use foldhash::{HashMap, HashSet};

use crate::ir::{Binary, Id, Log, Mark, Node, Op, Unary};

/// Whether some variables pass only through plain arithmetic, their own priors and normal densities.
pub(super) fn only_scale(parts: &[Node<'_>], variables: &[usize]) -> bool {
    let mut readers = HashSet::default();
    parts.iter().all(|&part| {
        let inputs = part.written_operands();
        let is_one = matches!(part.op(), Op::Variable(number) if variables.contains(&number));
        if !is_one && !inputs.iter().any(|input| readers.contains(&input.id)) {
            return true;
        }
        readers.insert(part.id);
        match part.op() {
            Op::Factor(factor) => {
                let is_own_prior = matches!(inputs[0].op(), Op::Variable(_))
                    && !inputs[1..].iter().any(|input| input.reads().variables);
                factor.name == "normal" || is_own_prior
            }
            Op::Binary(Binary::Add | Binary::Mul | Binary::Div) | Op::Reduce(Binary::Add) => true,
            Op::Variable(_) | Op::Negate | Op::Index | Op::Join | Op::Marked(_) => true,
            op => matches!(op, Op::Unary(Unary::Sqrt) | Op::Log(Log::Value)),
        }
    })
}

/// How a node depends on the logarithms of some scales.
#[derive(Clone, Copy, PartialEq)]
enum Dependence {
    None,
    /// It is linear in them.
    Linear,
    /// It is a product of powers of the scales, and of anything else.
    Power,
    /// It adds up such terms, or their logarithms.
    Sum,
    Other,
}

/// Whether some variables are the logarithms of scales that only multiply other terms. This reads
/// bare arithmetic, in which no distribution is marked. The last of the `nodes` is the log density.
pub(super) fn are_logs_of_scales(nodes: &[Node<'_>], variables: &[usize]) -> bool {
    let mut known: HashMap<Id, Dependence> = HashMap::default();
    let mut last = Dependence::None;
    for &node in nodes {
        let of = |operand: &Node| *known.get(&operand.id).unwrap_or(&Dependence::None);
        let of: Vec<Dependence> = node.operands().iter().map(of).collect();
        last = match node.op() {
            Op::Variable(number) if variables.contains(&number) => Dependence::Linear,
            Op::Marked(Mark::Rule) => Dependence::None,
            _ if of.iter().all(|&it| it == Dependence::None) => Dependence::None,
            _ if of.contains(&Dependence::Other) => Dependence::Other,
            _ => dependence(node, &of),
        };
        known.insert(node.id, last);
    }
    last != Dependence::Other
}

/// That of a node, given those of its operands.
fn dependence(node: Node<'_>, of: &[Dependence]) -> Dependence {
    use Dependence::{Linear, None, Other, Power, Sum};
    let are_all = |kind| of.iter().all(|&it| it == kind || it == None);
    let is_constant = |at: usize| !node.operands()[at].reads().variables;
    let alike = [Linear, Power].into_iter().find(|&kind| are_all(kind)).unwrap_or(Sum);
    match (node.op(), of) {
        (Op::Negate | Op::Marked(_) | Op::Join, _) | (Op::Index, [_, None]) => alike,
        (Op::Select, [None, ..]) => alike,
        (Op::Binary(Binary::Add) | Op::Reduce(Binary::Add), _) if alike == Linear => Linear,
        (Op::Binary(Binary::Add) | Op::Reduce(Binary::Add), _) => Sum,
        (Op::Binary(Binary::Mul | Binary::MaskedMul | Binary::Div), _) if alike == Power => Power,
        (Op::Binary(Binary::Mul | Binary::MaskedMul | Binary::Div), _) if is_constant(1) => alike,
        (Op::Binary(Binary::Mul | Binary::MaskedMul), _) if is_constant(0) => alike,
        (Op::Binary(Binary::Pow), [Power, None]) if is_constant(1) => Power,
        (Op::Unary(Unary::Sqrt), [Power]) => Power,
        // A scale with an upper bound is a logistic function.
        (Op::Unary(Unary::Exp | Unary::Logistic), [Linear]) => Power,
        (Op::Unary(Unary::Ln) | Op::Log(Log::Value), [Power]) => Linear,
        (Op::Unary(Unary::Ln1p) | Op::Log(Log::OnePlus | Log::OneMinus), [Power]) => Sum,
        (Op::Binary(Binary::LogAddExp), _) if alike == Linear => Sum,
        _ => Other,
    }
}
