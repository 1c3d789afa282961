//! The functions of one number that everything else is written with.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use mh_formula::{Binary, Operation, Special, Unary};

use super::real::Real;

macro_rules! unary {
    ($($method:ident $op:ident,)+) => {$(
        pub(crate) fn $method(self) -> Self {
            self.unary(Unary::$op)
        }
    )+};
}

macro_rules! binary {
    ($($method:ident $op:ident,)+) => {$(
        pub(crate) fn $method(self, other: impl Into<Self>) -> Self {
            self.binary(Binary::$op, other)
        }
    )+};
}

impl Real {
    unary! {
        abs Abs, floor Floor, sqrt Sqrt, exp Exp, exp_m1 ExpM1, ln Ln, ln_1p Ln1p,
        logistic Logistic, sin Sin, cos Cos, lgamma Lgamma,
    }

    binary! {
        pow Pow, min Min, max Max, less Less, at_most AtMost, equal Equal,
        log_add_exp LogAddExp, masking MaskedMul,
    }

    pub(crate) fn special(function: Special, operands: &[Self]) -> Self {
        Self::apply(Operation::Special(function), operands)
    }

    pub(crate) fn square(self) -> Self {
        self.pow(2.0)
    }

    pub(crate) fn greater(self, other: impl Into<Self>) -> Self {
        other.into().less(self)
    }

    /// 1 where it is zero, and otherwise 0.
    pub(crate) fn is_zero(self) -> Self {
        self.equal(0.0)
    }

    /// 0 where it is zero, and otherwise 1.
    pub(crate) fn truth(self) -> Self {
        1.0 - self.is_zero()
    }

    /// The item at this place, counted from 1, which must be in range.
    pub(crate) fn among(self, items: impl Iterator<Item = Self>) -> Self {
        let mut items = (1_usize..).zip(items);
        let first = items.next().map_or(Self::ZERO, |(_, first)| first);
        items.fold(first, |earlier, (place, item)| self.equal(place).select(item, earlier))
    }

    /// `size`, negated where this is negative.
    pub(crate) fn signing(self, size: Self) -> Self {
        self.less(0.0).select(-size, size)
    }

    /// Rounded towards zero.
    pub(crate) fn trunc(self) -> Self {
        self.signing(self.abs().floor())
    }

    /// ln(1 + eˣ).
    pub(crate) fn softplus(self) -> Self {
        self.log_add_exp(0.0)
    }

    pub(crate) fn ln_logistic(self) -> Self {
        -(-self).softplus()
    }

    /// ln(1 − eˣ), by Mächler's two cases.
    pub(crate) fn ln_1m_exp(self) -> Self {
        self.less(-1.0).select((-self.exp()).ln_1p(), (-self.exp_m1()).ln())
    }

    /// ln(eˣ − eʸ).
    pub(crate) fn log_sub_exp(self, other: Self) -> Self {
        let (mut larger, mut smaller) = (self, other);
        // Two tails near 1 have lost their difference to rounding, which their complements keep.
        if let (Self::Traced(_), Some(low), Some(high)) =
            (other, self.other_tail(), other.other_tail())
        {
            let are_near_one = other.greater(-LN_2);
            (larger, smaller) = (are_near_one.select(high, self), are_near_one.select(low, other));
        }
        smaller.equal(f64::NEG_INFINITY).select(larger, larger + (smaller - larger).ln_1m_exp())
    }

    pub(crate) fn tanh(self) -> Self {
        // Past 20 it rounds to 1, and further on the exponential would overflow.
        let growth = (2.0 * self.min(20.0)).exp_m1();
        growth / (growth + 2.0)
    }

    /// The standard normal CDF.
    pub(crate) fn phi(self) -> Self {
        0.5 * (-FRAC_1_SQRT_2 * self).unary(Unary::Erfc)
    }

    /// Its logarithm, far into the lower tail.
    pub(crate) fn ln_phi(self) -> Self {
        (-FRAC_1_SQRT_2 * self).unary(Unary::LnErfc) + 0.5_f64.ln()
    }
}
