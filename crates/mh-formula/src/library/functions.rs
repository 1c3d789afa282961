//! The operators and the built-in functions.

use super::densities::{ln_beta, ln_choose, standard_normal_cdf};
use super::family::Formula;
use crate::ir::{Binary, Log, Mark, Node, Unary};
use crate::syntax::Infix;

#[derive(Clone, Copy)]
pub(crate) enum Function {
    Basic(Unary),
    /// Element-wise, with so many arguments.
    Composed(usize, Formula),
    /// From a vector to a scalar.
    Reduce(Reducer),
    /// Over one vector, or element-wise over several.
    Fold(Reducer, Binary),
    /// A recurrence down a vector. A second argument, if it takes two, is the carry.
    Scan(usize),
    Dot,
    Which,
}

type Reducer = for<'a> fn(Node<'a>) -> Node<'a>;

const FUNCTIONS: &[(&str, Function)] = {
    use Function::{Basic, Composed, Dot, Fold, Reduce, Scan, Which};
    &[
        ("exp", Basic(Unary::Exp)),
        ("ln", Composed(1, |x| x[0].ln())),
        ("log", Composed(1, |x| x[0].ln())),
        ("log1p", Composed(1, |x| x[0].log(Log::OnePlus))),
        ("log1m", Composed(1, |x| x[0].log(Log::OneMinus))),
        ("log1p_exp", Composed(1, |x| x[0].softplus())),
        ("expm1", Basic(Unary::ExpM1)),
        ("log2", Basic(Unary::Log2)),
        ("log10", Basic(Unary::Log10)),
        ("sqrt", Basic(Unary::Sqrt)),
        ("pow", Composed(2, |x| x[0].binary(Binary::Pow, x[1]))),
        ("sign", Composed(1, |x| (-x[0]).less(0.0) - x[0].less(0.0))),
        ("abs", Basic(Unary::Abs)),
        ("floor", Basic(Unary::Floor)),
        ("ceil", Composed(1, |x| x[0].ceil())),
        // Adding a half first would round twice.
        ("round", Composed(1, |x| x[0].floor() + (x[0].floor() - x[0]).at_most(-0.5))),
        ("mod", Composed(2, |x| (x[0] - x[1] * (x[0] / x[1]).floor()).as_written())),
        ("sin", Basic(Unary::Sin)),
        ("cos", Basic(Unary::Cos)),
        ("tan", Composed(1, |x| x[0].unary(Unary::Sin) / x[0].unary(Unary::Cos))),
        ("asin", Basic(Unary::Asin)),
        ("acos", Basic(Unary::Acos)),
        ("atan", Basic(Unary::Atan)),
        ("sinh", Composed(1, |x| 0.5 * (x[0].unary(Unary::ExpM1) - (-x[0]).unary(Unary::ExpM1)))),
        ("cosh", Composed(1, |x| 0.5 * (x[0].exp() + (-x[0]).exp()))),
        ("tanh", Composed(1, |x| tanh(x[0]))),
        ("erf", Basic(Unary::Erf)),
        ("erfc", Basic(Unary::Erfc)),
        ("lgamma", Basic(Unary::Lgamma)),
        ("lbeta", Composed(2, |x| ln_beta(x[0], x[1]))),
        ("lchoose", Composed(2, |x| ln_choose(x[0], x[1]))),
        ("Phi", Composed(1, |x| standard_normal_cdf(x[0]))),
        ("logit", Composed(1, |x| (x[0] / (1.0 - x[0])).ln())),
        ("inv_logit", Basic(Unary::Logistic)),
        ("log_add_exp", Composed(2, |x| x[0].binary(Binary::LogAddExp, x[1]))),
        ("log_sum_exp", Fold(log_sum_exp, Binary::LogAddExp)),
        ("log_mix", Composed(3, |x| log_mix(x[0], x[1], x[2]))),
        ("is_na", Composed(1, |x| x[0].equal(x[0]).equal(0.0))),
        ("not", Composed(1, |x| x[0].equal(0.0))),
        ("if", Composed(3, |x| x[0].as_written().select(x[1], x[2]))),
        ("sum", Reduce(|x| x.sum())),
        ("prod", Reduce(|x| x.reduce(Binary::Mul))),
        ("mean", Reduce(mean)),
        ("len", Reduce(len)),
        ("var", Reduce(variance)),
        ("sd", Reduce(|x| variance(x).unary(Unary::Sqrt))),
        ("min", Fold(|x| -(-x).reduce(Binary::Max), Binary::Min)),
        ("max", Fold(|x| x.reduce(Binary::Max), Binary::Max)),
        ("dot", Dot),
        ("which", Which),
        ("cumsum", Scan(1)),
        ("filter", Scan(2)),
    ]
};

impl Function {
    pub(crate) fn named(name: &str) -> Option<Self> {
        FUNCTIONS.iter().find(|&&(known, _)| known == name).map(|&(_, function)| function)
    }

    pub(crate) fn names() -> impl Iterator<Item = &'static str> {
        FUNCTIONS.iter().map(|&(name, _)| name)
    }

    /// How many arguments it takes, when it is given so many.
    pub(crate) fn arity(self, given: usize) -> usize {
        match self {
            Self::Basic(_) | Self::Reduce(_) | Self::Which => 1,
            Self::Composed(count, _) | Self::Scan(count) => count,
            Self::Fold(..) => given.max(1),
            Self::Dot => 2,
        }
    }
}

/// An element-wise operator.
pub(crate) fn infix<'a>(infix: Infix, a: Node<'a>, b: Node<'a>) -> Node<'a> {
    match infix {
        Infix::Or => a.truth().binary(Binary::Max, b.truth()),
        Infix::And => a.truth() * b.truth(),
        Infix::Equal => a.equal(b),
        Infix::Unequal => a.equal(b).equal(0.0),
        Infix::Less => a.less(b),
        Infix::AtMost => a.at_most(b),
        Infix::Greater => b.less(a),
        Infix::AtLeast => b.at_most(a),
        Infix::Add => a + b,
        Infix::Subtract => a - b,
        Infix::Multiply => a * b,
        Infix::Divide => a / b,
        Infix::Power => a.binary(Binary::Pow, b),
        Infix::Through => unreachable!("a range isn't element-wise"),
    }
}

fn tanh(x: Node<'_>) -> Node<'_> {
    // Past 20 the answer is 1 to the last place, and far past it the quotient would be ∞ / ∞.
    let growth = (2.0 * x.binary(Binary::Min, 20.0)).unary(Unary::ExpM1);
    growth / (growth + 2.0)
}

fn log_mix<'a>(share: Node<'a>, first: Node<'a>, second: Node<'a>) -> Node<'a> {
    (share.ln() + first).binary(Binary::LogAddExp, share.log(Log::OneMinus) + second)
}

pub(crate) fn log_sum_exp(x: Node<'_>) -> Node<'_> {
    let shift = x.reduce(Binary::Max).unary(Unary::Shift);
    shift + (x - shift).exp().sum().unary(Unary::Ln)
}

/// The same across several operands, element by element. It takes one exponential for each, where
/// adding them in pairs would take two with the gradient.
pub(crate) fn log_sum_exp_across<'a>(x: &[Node<'a>]) -> Node<'a> {
    let shift = x[1..].iter().fold(x[0], |a, &b| a.binary(Binary::Max, b)).unary(Unary::Shift);
    shift + shift.ir.add_up(x.iter().map(|&x| (x - shift).exp())).unary(Unary::Ln)
}

fn len(x: Node<'_>) -> Node<'_> {
    let len = x.ir.number(x.len() as f64);
    if x.reads().data { len.marked(Mark::Data) } else { len }
}

fn mean(x: Node<'_>) -> Node<'_> {
    x.sum() / x.len() as f64
}

fn variance(x: Node<'_>) -> Node<'_> {
    (x - mean(x)).square().sum() / (x.len() - 1) as f64
}
