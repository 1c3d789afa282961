//! Logarithms taken term by term, so that exponentials never overflow or underflow.

use foldhash::HashMap;

use super::{Binary, Node, Op, Reduction, Unary, reach};

/// A fixed power up to this is computed as it stands.
const LARGEST_TAME_POWER: f64 = 8.0;
/// So is eˣ − 1, if x can't pass this.
const LARGEST_TAME_EXPONENT: f64 = 50.0;

/// `sign * exp(log)`. The sign is 1 or −1, and the log is NaN wherever the value is.
#[derive(Clone, Copy)]
pub(crate) struct SignedLog<'g> {
    pub(crate) log: Node<'g>,
    pub(crate) sign: Node<'g>,
}

/// See [`Node::is_extreme`].
pub(super) fn is_extreme(op: Op<Node<'_>>) -> bool {
    match op {
        Op::Unary(Unary::Exp | Unary::Logistic | Unary::Erfc, _)
        | Op::Reduce(Reduction::Product, _) => true,
        Op::Unary(Unary::ExpM1, x) => x.range().high > LARGEST_TAME_EXPONENT,
        // Arithmetic on plain numbers is left unfolded only when it leaves the range of a double.
        Op::Binary(_, a, b) if a.number().is_some() && b.number().is_some() => true,
        // Beside a plain number, an underflow does no harm.
        Op::Binary(Binary::Add, a, b) if a.number().is_some() && b.range().is_bounded() => false,
        Op::Binary(Binary::Pow, base, power) => {
            base.is_extreme() || power.number().is_none_or(|power| power.abs() > LARGEST_TAME_POWER)
        }
        _ => logged_operands(op).into_iter().any(Node::is_extreme),
    }
}

/// The operands from whose logarithms an operation's logarithm follows.
fn logged_operands(op: Op<Node<'_>>) -> Vec<Node<'_>> {
    match op {
        Op::Binary(Binary::Add | Binary::Mul | Binary::Div, a, b) | Op::Select(_, a, b) => {
            vec![a, b]
        }
        Op::Binary(Binary::Max | Binary::Min, a, b) if a.range().low.min(b.range().low) >= 0.0 => {
            vec![a, b]
        }
        Op::Unary(Unary::Abs | Unary::Sqrt, x)
        | Op::Binary(Binary::Pow, x, _)
        | Op::Reduce(Reduction::Sum | Reduction::Product, x)
        | Op::Gather(x, _) => vec![x],
        _ => Vec::new(),
    }
}

impl<'g> Node<'g> {
    /// The natural logarithm.
    pub(crate) fn ln(self) -> Self {
        if !self.is_extreme() {
            return self.plain_ln();
        }
        let SignedLog { log, sign } = self.signed_log();
        sign.less(0.0).masking(log.greater(f64::NEG_INFINITY)).select(f64::NAN, log)
    }

    /// ln(1 + self).
    pub(crate) fn ln_1p(self) -> Self {
        if self.is_extreme() && self.range().low >= 0.0 {
            self.ln().softplus()
        } else {
            self.unary(Unary::Ln1p)
        }
    }

    /// The logarithm of the sum of the exponentials of its `len` elements.
    pub(crate) fn log_sum_exp(self, len: usize) -> Self {
        let shift = finite(self.largest(len));
        shift + (self - shift).exp().plain_sum(len).unary(Unary::Ln)
    }

    /// The logarithm of its absolute value, and its sign.
    pub(crate) fn signed_log(self) -> SignedLog<'g> {
        let operands = |x: Self| if x.expands() { logged_operands(x.op()) } else { Vec::new() };
        let mut logs = HashMap::default();
        for node in reach(&[self], operands) {
            let log = if node.expands() {
                node.log_from(|operand| logs[&operand])
            } else {
                SignedLog { log: node.abs().plain_ln(), sign: node.sign() }
            };
            logs.insert(node, log);
        }
        logs[&self]
    }

    /// Whether it is built from an exponential, a high power or a long product, and so may leave
    /// the range of a double at an ordinary point.
    fn is_extreme(self) -> bool {
        self.entry().extreme
    }

    /// Whether its logarithm is best found from its operands'. For any power that costs no more.
    fn expands(self) -> bool {
        match self.op() {
            Op::Binary(Binary::Pow, ..) => true,
            Op::Binary(Binary::Mul, a, b) if a == b => true,
            _ => self.is_extreme(),
        }
    }

    fn plain_ln(self) -> Self {
        match self.op() {
            Op::Binary(Binary::Add, one, x) if one.is(1.0) => x.unary(Unary::Ln1p),
            _ => self.unary(Unary::Ln),
        }
    }

    pub(super) fn sign(self) -> Self {
        let range = self.range();
        if range.low < 0.0 && range.high <= 0.0 {
            return self.graph.number(-1.0);
        }
        self.less(0.0).select(-1.0, 1.0)
    }

    fn log_from(self, of: impl Fn(Self) -> SignedLog<'g>) -> SignedLog<'g> {
        let one = self.graph.number(1.0);
        let (log, sign) = match self.op() {
            Op::Unary(Unary::Exp, x) => (x, one),
            Op::Unary(Unary::ExpM1, x) => {
                let fraction = -(-x.abs()).unary(Unary::ExpM1);
                (x.binary(Binary::Max, 0.0) + fraction.unary(Unary::Ln), x.sign())
            }
            Op::Unary(Unary::Logistic, x) => (-(-x).softplus(), one),
            Op::Unary(Unary::Erfc, x) => (x.unary(Unary::LnErfc), one),
            Op::Unary(Unary::Abs, x) => (of(x).log, one),
            Op::Unary(Unary::Sqrt, x) => return of(x).power(self.graph.number(0.5)),
            Op::Binary(Binary::Pow, base, power) => return of(base).power(power),
            Op::Binary(Binary::Mul, a, b) if a == b => (2.0 * of(a).log, one),
            Op::Binary(Binary::Mul, a, b) => (of(a).log + of(b).log, of(a).sign * of(b).sign),
            Op::Binary(Binary::Div, a, b) => (of(a).log - of(b).log, of(a).sign * of(b).sign),
            Op::Binary(Binary::Add, a, b) => return of(a).plus(of(b)),
            Op::Binary(extremum, a, b) => (of(a).log.binary(extremum, of(b).log), one),
            Op::Select(test, a, b) => {
                (test.select(of(a).log, of(b).log), test.select(of(a).sign, of(b).sign))
            }
            Op::Reduce(Reduction::Product, x) => {
                (of(x).log.sum(x.len()), of(x).sign.product(x.len()))
            }
            Op::Reduce(_, x) => {
                let shift = finite(of(x).log.largest(x.len()));
                return SignedLog::shifted(of(x).over(shift).plain_sum(x.len()), shift);
            }
            Op::Gather(x, index) => (of(x).log.gather(index), of(x).sign.gather(index)),
            _ => unreachable!("no other operation expands"),
        };
        SignedLog { log, sign }
    }
}

impl<'g> SignedLog<'g> {
    fn power(self, power: Node<'g>) -> Self {
        let log = power.masking(self.log);
        if self.sign.is(1.0) || power.number().is_some_and(|power| power % 2.0 == 0.0) {
            return Self { log, sign: power.graph.number(1.0) };
        }
        // A fractional power of a negative number makes the sign NaN, and with it the log.
        let sign = self.sign.binary(Binary::Pow, power);
        Self { log: log + 0.0 * sign, sign }
    }

    fn plus(self, other: Self) -> Self {
        if self.sign == other.sign {
            return Self { log: self.log.binary(Binary::LogAddExp, other.log), ..self };
        }
        let shift = finite(self.log.binary(Binary::Max, other.log));
        Self::shifted(self.over(shift) + other.over(shift), shift)
    }

    /// Its value divided by `exp(shift)`.
    fn over(self, shift: Node<'g>) -> Node<'g> {
        self.sign * (self.log - shift).exp()
    }

    /// `value * exp(shift)`.
    fn shifted(value: Node<'g>, shift: Node<'g>) -> Self {
        Self { log: shift + value.abs().unary(Unary::Ln), sign: value.sign() }
    }
}

/// The node where it is finite, and otherwise zero, so that subtracting it makes no NaN.
pub(super) fn finite(node: Node<'_>) -> Node<'_> {
    node.abs().less(f64::INFINITY).select(node, 0.0)
}
