//! [`Pass::LogSpace`]: logarithms taken term by term, so that exponentials never overflow or
//! underflow.

use foldhash::HashMap;

use super::pass::Pass;
use crate::graph::{Node, Op, Reduction, reach};
use crate::ir::{Binary, Unary};

/// Past this, a term is so large that a sum which cancels it would lose six digits in log space.
const LARGE_OFFSET: f64 = 1e6;

/// `sign * exp(log)`. The sign is 1 or −1, and the log is NaN wherever the value is.
#[derive(Clone, Copy)]
pub(crate) struct SignedLog<'g> {
    pub(crate) log: Node<'g>,
    pub(crate) sign: Node<'g>,
}

impl<'g> Node<'g> {
    /// The natural logarithm.
    pub(crate) fn ln(self) -> Self {
        if !self.is_extreme() || !self.allows(Pass::LogSpace) {
            return self.plain_ln();
        }
        let SignedLog { log, sign } = self.signed_log();
        sign.less(0.0).masking(log.greater(f64::NEG_INFINITY)).select(f64::NAN, log)
    }

    /// ln(1 + self).
    pub(crate) fn ln_1p(self) -> Self {
        if self.is_extreme() && self.range().low >= 0.0 && self.allows(Pass::LogSpace) {
            self.ln().softplus()
        } else {
            self.unary(Unary::Ln1p)
        }
    }

    /// The logarithm of its absolute value, and its sign.
    pub(crate) fn signed_log(self) -> SignedLog<'g> {
        let operands = |x: Self| if x.expands() { x.op().logged_operands() } else { Vec::new() };
        let mut logs = HashMap::default();
        for node in reach(&[self], operands) {
            let log = if node.expands() {
                node.log_from(|operand| logs[&operand])
            } else {
                node.plain_signed_log()
            };
            logs.insert(node, log);
        }
        logs[&self]
    }

    fn plain_signed_log(self) -> SignedLog<'g> {
        SignedLog { log: self.abs().plain_ln(), sign: self.sign() }
    }

    /// Whether its logarithm is best found from its operands'. For any power that costs no more.
    fn expands(self) -> bool {
        match self.op() {
            _ if !self.allows(Pass::LogSpace) => false,
            Op::Binary(Binary::Pow, ..) => true,
            Op::Binary(Binary::Mul, a, b) if a == b => true,
            _ => self.is_extreme(),
        }
    }

    fn plain_ln(self) -> Self {
        match self.op() {
            Op::Binary(Binary::Add, one, x) if one.is(1.0) && self.allows(Pass::LogSpace) => {
                x.unary(Unary::Ln1p)
            }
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
            Op::Binary(Binary::Add, a, b) => {
                let is_far = |x: Self| x.range().nearest_to_zero().abs() > LARGE_OFFSET;
                let logged = of(a).plus(of(b));
                if of(a).sign == of(b).sign || !(is_far(a) || is_far(b)) {
                    return logged;
                }
                let (fits, plain) = (self.abs().less(f64::INFINITY), self.plain_signed_log());
                (fits.select(plain.log, logged.log), fits.select(plain.sign, logged.sign))
            }
            Op::Binary(extremum, a, b) => (of(a).log.binary(extremum, of(b).log), one),
            Op::Select(test, a, b) => {
                (test.select(of(a).log, of(b).log), test.select(of(a).sign, of(b).sign))
            }
            Op::Reduce(Reduction::Product, x) => {
                (of(x).log.sum(x.len()), of(x).sign.product(x.len()))
            }
            Op::Reduce(_, x) => {
                let shift = of(x).log.largest(x.len()).unary(Unary::Shift);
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
        let shift = self.log.binary(Binary::Max, other.log).unary(Unary::Shift);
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
