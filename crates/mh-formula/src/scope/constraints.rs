//! Conditions as a search wants them: numbers that say how far each is from holding.

use super::store::Scope;
use crate::check::Expression;
use crate::circuit::Circuit;
use crate::ir::{Binary, Node, Type};

/// Logic that is nested deeper than this is only true or false.
const DEEPEST: usize = 12;
/// The gap of a test that fails by no margin, as a strict comparison of equals does.
const LEAST_GAP: f64 = 1e-9;

/// A part of a condition. It holds just where `comparison` does, between each element of `gap` and 0.
#[derive(Clone, Debug)]
pub struct Constraint {
    /// As a rule, one side of a comparison less the other, rounded as the comparison would be.
    pub gap: Expression,
    /// `Less`, `AtMost` or `Equal`.
    pub comparison: Binary,
    /// Whether the gap is always a whole number.
    pub is_whole: bool,
}

impl Scope {
    /// The parts of a condition, which holds where they all do.
    pub fn constraints(&self, condition: &Expression) -> Vec<Constraint> {
        let sides = |test| match Node::as_logic(test) {
            Some((Binary::Mul, a, b)) => vec![a, b],
            _ => Vec::new(),
        };
        let constraint = |test: Node<'_>| {
            let (gap, comparison) = match test.as_comparison() {
                Some((Binary::Less, a, b)) if is_whole(a - b) => (a - b + 1.0, Binary::AtMost),
                Some((comparison, a, b)) => (a - b, comparison),
                None => (margin(test, DEEPEST), Binary::AtMost),
            };
            Constraint {
                gap: Expression::of(gap.as_written()),
                comparison,
                is_whole: is_whole(gap),
            }
        };
        let parts = self.node(condition).reach(sides).into_iter();
        parts.filter(|&test| sides(test).is_empty()).map(constraint).collect()
    }

    /// How far the conditions are from holding: 0 where they all do, and less the nearer they are.
    pub fn violation(&self, conditions: &[Expression]) -> Expression {
        let each = conditions.iter().map(|test| shortfall(self.node(test), DEEPEST).sum());
        Expression::of(self.ir.add_up(each))
    }

    /// The elements of each expression in turn as a [`Circuit`], unless that would be too large.
    pub fn circuit(&self, outputs: &[Expression]) -> Option<Circuit> {
        let outputs: Vec<Node> = outputs.iter().map(|output| self.node(output)).collect();
        Circuit::new(&self.ir, &self.lowering, &outputs)
    }
}

fn is_whole(node: Node<'_>) -> bool {
    node.type_of_elements() != Type::Real
}

/// Zero or less where a test is true, and otherwise more the further it is from being so.
fn margin(test: Node<'_>, depth: usize) -> Node<'_> {
    match (test.as_logic().filter(|_| depth > 0), test.as_comparison()) {
        (Some((op, a, b)), _) => {
            let combine = if op == Binary::Mul { Binary::Max } else { Binary::Min };
            margin(a, depth - 1).binary(combine, margin(b, depth - 1))
        }
        (_, Some((Binary::AtMost, a, b))) => a - b,
        (_, Some((Binary::Equal, a, b))) => (a - b).abs(),
        (_, Some((_, a, b))) if is_whole(a - b) => a - b + 1.0,
        (_, Some((_, a, b))) => test.select(a - b, (a - b).binary(Binary::Max, LEAST_GAP)),
        _ => test.equal(0.0),
    }
}

/// How far each element of a condition is from being true, looking `depth` operators down.
fn shortfall(condition: Node<'_>, depth: usize) -> Node<'_> {
    let gap = match (condition.as_comparison(), condition.as_logic().filter(|_| depth > 0)) {
        (Some((_, a, b)), _) => (a - b).abs(),
        (_, Some((op, a, b))) => {
            let combine = if op == Binary::Mul { Binary::Add } else { Binary::Min };
            shortfall(a, depth - 1).binary(combine, shortfall(b, depth - 1))
        }
        _ => condition.ir.number(1.0),
    };
    let is_wide = condition.ir.number(LEAST_GAP).guard(Binary::Less, gap);
    condition.as_written().select(0.0, is_wide.select(gap, LEAST_GAP))
}
