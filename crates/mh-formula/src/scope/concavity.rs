//! Proving a log density concave, and so of one mode, by the composition rules of disciplined
//! convex programming (Grant, Boyd and Ye, 2006).
//!
//! Each node has a curvature, and so has its logarithm. The rules miss much that is true, which
//! costs only a search. They take one thing on trust: that a distribution's support is a convex set
//! of points, which fails for `x^2 ~ uniform(1, 4)`.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::scales::only_scale;
use super::store::Scope;
use crate::check::{Expression, Facts};
use crate::ir::{Binary, Id, Log, Mark, Node, Op, Unary};

/// With more variables than this, finding which of them break concavity would take too long.
const MOST_TRIED: usize = 64;

/// What the form of a log density says about its modes.
#[derive(Clone, Debug, PartialEq)]
pub struct Concavity {
    /// A few variables, by number, given which it is concave in the rest. With none, it is concave.
    pub breakers: Vec<usize>,
    /// Whether it takes a sine, a cosine or a floor of a variable, and so may have very many modes.
    pub is_periodic: bool,
    /// Whether the breakers are scales or their logarithms, and only scale other terms or normal
    /// distributions, as in a regression or a normal hierarchy.
    pub are_plain_scales: bool,
    /// The size of its largest constant, which hints at how far from 0 its modes may lie.
    pub reach: f64,
}

impl Scope {
    /// Reads the sum of `logs`, where all the `conditions` hold.
    pub fn concavity(&self, logs: &[Expression], conditions: &[Expression]) -> Concavity {
        let conditions = conditions.iter().map(|test| self.node(test).truth().ln().sum());
        let whole = self.ir.add_up(logs.iter().map(|log| self.node(log)).chain(conditions));
        let parts = whole.written_parts();
        let is_wave = |node: &Node| {
            let is_wave = matches!(node.op(), Op::Unary(Unary::Sin | Unary::Cos | Unary::Floor));
            let stays_put =
                || self.lowering.range(node.operands()[0]).is_ok_and(|it| it.high - it.low < 1.0);
            is_wave && node.reads().variables && !stays_put()
        };
        let breakers = self.breakers(whole);
        let constants = parts.iter().filter(|node| !node.reads().variables && !breakers.is_empty());
        // A matrix has no value of its own: only a product reads it.
        let constants = constants.filter(|node| node.op() != Op::Matrix);
        let ranges = constants.filter_map(|&node| self.lowering.range(node).ok());
        let sizes = ranges.flat_map(|range| [range.low.abs(), range.high.abs()]);
        let reach = sizes.filter(|size| size.is_finite()).fold(1.0, f64::max);
        let are_plain_scales = only_scale(&parts, &breakers);
        Concavity { breakers, is_periodic: parts.iter().any(is_wave), are_plain_scales, reach }
    }

    /// Frees the variables one by one, and holds back each that would break concavity. Scales are
    /// the likeliest to, so they come last, and long vectors first.
    fn breakers(&self, log: Node<'_>) -> Vec<usize> {
        let (variables, mut read) = (self.ir.variables(), log.variables());
        let nodes = log.reach(|it| if it.reads().variables { it.operands() } else { Vec::new() });
        let mut is_free = vec![true; variables.len()];
        if self.is_concave(&nodes, &is_free) {
            return Vec::new();
        }
        if read.len() <= MOST_TRIED {
            let len = |number: usize| self.ir.node(variables[number].id).len();
            read.sort_by_key(|&number| (variables[number].range.low >= 0.0, Reverse(len(number))));
            is_free.fill(false);
            read.retain(|&number| {
                is_free[number] = true;
                is_free[number] = self.is_concave(&nodes, &is_free);
                !is_free[number]
            });
        }
        read.sort_unstable();
        read
    }

    /// Whether the last of `nodes` is concave in the free variables.
    fn is_concave(&self, nodes: &[Node<'_>], is_free: &[bool]) -> bool {
        let mut known: HashMap<Id, Form> = HashMap::default();
        let mut form = Form::CONSTANT;
        for &node in nodes {
            let of = |operand: &Node| *known.get(&operand.id).unwrap_or(&Form::CONSTANT);
            let forms: Vec<Form> = node.operands().iter().map(of).collect();
            form = match node.op() {
                Op::Variable(number) if is_free[number] => Form::of(Bend::AFFINE),
                _ if forms.iter().all(|form| !form.varies) => Form::CONSTANT,
                _ => self.form(node, &forms),
            };
            known.insert(node.id, form);
        }
        form.own.is_concave
    }

    /// The form of a node that varies, given those of its operands.
    fn form(&self, node: Node<'_>, of: &[Form]) -> Form {
        let (operands, [first, last]) = (node.operands(), [of[0], of[of.len() - 1]]);
        let all = of.iter().fold(Bend::AFFINE, |all, form| all.and(form.own));
        let times = |bend: Bend, constant: Node| match self.lowering.range(constant) {
            Ok(range) if range.low >= 0.0 => bend,
            Ok(range) if range.high <= 0.0 => bend.flipped(),
            _ => bend.and(bend.flipped()),
        };
        let convex_if = |is_convex| Form::of(Bend { is_convex, is_concave: false });
        let concave_if = |is_concave| Form::of(Bend { is_convex: false, is_concave });
        let log_concave_if = |is_concave| Form::of(Bend::NONE).with_log(concave_if(is_concave).own);
        let is_affine = all == Bend::AFFINE;
        // Two negative factors make a second stretch on which their product has a logarithm.
        let log_of_product = |log: Bend, factors: &[Node]| {
            let is_signed = |it: &&Node| !self.lowering.range(**it).is_ok_and(|it| it.low >= 0.0);
            let signed =
                if log == Bend::NONE { 0 } else { factors.iter().filter(is_signed).count() };
            Bend {
                is_convex: log.is_convex && signed == 0,
                is_concave: log.is_concave && signed < 2,
            }
        };
        match node.op() {
            Op::Marked(Mark::Rule) => Form { is_rule: true, ..Form::of(Bend::NONE) },
            Op::Binary(Binary::Add) | Op::Reduce(Binary::Add) | Op::Join => {
                Form { is_rule: of.iter().all(|it| it.is_rule || !it.varies), ..Form::of(all) }
            }
            // A distribution's rules only keep to its support.
            Op::Select if first.is_rule => last,
            Op::Select if !first.varies => Form::of(all).with_log(of[1].log.and(last.log)),
            Op::Marked(_) | Op::Factor(_) | Op::Truth => first,
            Op::Index if !last.varies => first,
            Op::Negate => Form::of(first.own.flipped()),
            Op::Product => Form::of(all.and(all.flipped())),
            Op::Scan if !last.varies => Form::of(all.and(all.flipped())),
            Op::Binary(Binary::Mul) if operands[0].id == operands[1].id => convex_if(is_affine),
            Op::Binary(op @ (Binary::Mul | Binary::MaskedMul | Binary::Div)) => {
                let own = match (first.varies, last.varies) {
                    (true, false) => times(first.own, operands[1]),
                    (false, _) if op != Binary::Div => times(last.own, operands[0]),
                    _ => Bend::NONE,
                };
                let other = if op == Binary::Div { last.log.flipped() } else { last.log };
                Form::of(own).with_log(log_of_product(first.log.and(other), &operands))
            }
            Op::Reduce(Binary::Mul) => {
                Form::of(Bend::NONE).with_log(log_of_product(first.log, &[operands[0]; 2]))
            }
            Op::Binary(Binary::Pow) if !last.varies => {
                let is_even = operands[1].number().is_some_and(|it| it > 0.0 && it % 2.0 == 0.0);
                let keeps_sign = operands[1].number().is_some_and(|it| it % 2.0 != 0.0);
                let factors = &[operands[0]; 2][usize::from(keeps_sign)..];
                let log = times(log_of_product(first.log, factors), operands[1]);
                convex_if(is_affine && is_even).with_log(log)
            }
            Op::Unary(Unary::Exp) => convex_if(first.own.is_convex).with_log(first.own),
            Op::Unary(Unary::Abs) => convex_if(is_affine),
            Op::Unary(Unary::ExpM1)
            | Op::Binary(Binary::Max | Binary::LogAddExp)
            | Op::Reduce(Binary::Max) => convex_if(all.is_convex),
            Op::Unary(Unary::Sqrt) | Op::Binary(Binary::Min) => concave_if(all.is_concave),
            Op::Unary(Unary::Ln) | Op::Log(Log::Value) => Form::of(first.log),
            Op::Unary(Unary::Ln1p) | Op::Log(Log::OnePlus) => {
                Form::of(Bend { is_convex: first.log.is_convex, is_concave: first.own.is_concave })
            }
            Op::Log(Log::OneMinus) => concave_if(first.own.is_convex),
            Op::Unary(Unary::Logistic | Unary::Erfc) => log_concave_if(is_affine),
            Op::Trials if !first.varies && !of[1].varies => concave_if(
                last.own == Bend::AFFINE || (last.log.is_concave && is_link(operands[2])),
            ),
            Op::Binary(Binary::Less | Binary::AtMost) => {
                log_concave_if(first.own.is_convex && last.own.is_concave)
            }
            _ => Form::of(Bend::NONE),
        }
    }
}

/// Whether a chance is an `inv_logit` or a `Phi`, so that one less it has the same form.
fn is_link(mut chance: Node<'_>) -> bool {
    while matches!(chance.op(), Op::Index | Op::Marked(_)) {
        chance = chance.operands()[0];
    }
    match (chance.op(), &chance.operands()[..]) {
        (Op::Binary(Binary::Mul), [half, tail]) => {
            half.number() == Some(0.5) && tail.op() == Op::Unary(Unary::Erfc)
        }
        (op, _) => op == Op::Unary(Unary::Logistic),
    }
}

/// What is known of a function's curvature.
#[derive(Clone, Copy, PartialEq)]
struct Bend {
    is_convex: bool,
    is_concave: bool,
}

impl Bend {
    const AFFINE: Self = Self { is_convex: true, is_concave: true };
    const NONE: Self = Self { is_convex: false, is_concave: false };

    fn and(self, other: Self) -> Self {
        let is_convex = self.is_convex && other.is_convex;
        Self { is_convex, is_concave: self.is_concave && other.is_concave }
    }

    fn flipped(self) -> Self {
        Self { is_convex: self.is_concave, is_concave: self.is_convex }
    }
}

/// What is known of a node, as a function of the free variables.
#[derive(Clone, Copy)]
struct Form {
    varies: bool,
    own: Bend,
    log: Bend,
    /// Whether it only counts breaches of a distribution's rules.
    is_rule: bool,
}

impl Form {
    const CONSTANT: Self =
        Self { varies: false, own: Bend::AFFINE, log: Bend::AFFINE, is_rule: false };

    fn of(own: Bend) -> Self {
        Self { varies: true, own, log: Bend { is_convex: false, ..own }, is_rule: false }
    }

    fn with_log(self, log: Bend) -> Self {
        Self { log: Bend { is_concave: log.is_concave || self.log.is_concave, ..log }, ..self }
    }
}
