//! The operations on plain numbers, which every later stage shares.

use std::f64::consts::PI;

/// A function of one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each is named for its function")]
pub enum Unary {
    Abs,
    Floor,
    Sqrt,
    Exp,
    ExpM1,
    Ln,
    Ln1p,
    Log2,
    Log10,
    Logistic,
    Sin,
    Cos,
    Asin,
    Acos,
    Atan,
    Erf,
    Erfc,
    LnErfc,
    Lgamma,
    Digamma,
    /// A finite number itself, and otherwise 0, so that to subtract it makes no NaN. It is only for
    /// what is added back later, and so counts as flat.
    Shift,
}

impl Unary {
    /// Its value at a constant, unless the logarithm or the complement of that would lose digits.
    pub(crate) fn fold(self, x: f64) -> Option<f64> {
        let value = self.apply(x);
        match self {
            Self::Logistic | Self::Erf | Self::Erfc => None,
            Self::Exp if leaves_range(&[x], value) => None,
            _ => Some(value),
        }
    }

    /// Whether every way of computing it gives the same last place.
    pub(crate) fn is_correctly_rounded(self) -> bool {
        matches!(self, Self::Abs | Self::Floor | Self::Sqrt | Self::Shift)
    }

    pub(crate) fn apply(self, x: f64) -> f64 {
        match self {
            Self::Abs => x.abs(),
            Self::Floor => x.floor(),
            Self::Sqrt => x.sqrt(),
            Self::Exp => x.exp(),
            Self::ExpM1 => x.exp_m1(),
            Self::Ln => x.ln(),
            Self::Ln1p => x.ln_1p(),
            Self::Log2 => x.log2(),
            Self::Log10 => x.log10(),
            Self::Logistic => x.min(0.0).exp() / (1.0 + (-x.abs()).exp()),
            Self::Sin => x.sin(),
            Self::Cos => x.cos(),
            Self::Asin => x.asin(),
            Self::Acos => x.acos(),
            Self::Atan => x.atan(),
            Self::Erf => libm::erf(x),
            Self::Erfc => libm::erfc(x),
            Self::LnErfc => ln_erfc(x),
            Self::Lgamma => libm::lgamma(x),
            Self::Digamma => digamma(x),
            Self::Shift if x.is_finite() => x,
            Self::Shift => 0.0,
        }
    }
}

/// A function of two numbers. A comparison gives 1 or 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each is named for its function")]
pub enum Binary {
    Add,
    Mul,
    /// A product that is zero when the first operand is, even if the second is infinite or NaN.
    MaskedMul,
    Div,
    Pow,
    Min,
    Max,
    Less,
    AtMost,
    Equal,
    LogAddExp,
}

impl Binary {
    /// Its value at constants, unless that leaves the range of a double.
    pub(crate) fn fold(self, a: f64, b: f64) -> Option<f64> {
        let value = self.apply(a, b);
        let may_leave = matches!(self, Self::Mul | Self::Div | Self::Pow);
        (!(may_leave && leaves_range(&[a, b], value))).then_some(value)
    }

    pub(crate) fn is_comparison(self) -> bool {
        matches!(self, Self::Less | Self::AtMost | Self::Equal)
    }

    /// Its value at plain numbers.
    #[inline(always)]
    pub fn apply(self, a: f64, b: f64) -> f64 {
        let pick = |test: bool, yes: f64, no: f64| if test { yes } else { no };
        match self {
            Self::Add => a + b,
            Self::Mul => a * b,
            Self::MaskedMul => pick(a == 0.0, 0.0, a * b),
            Self::Div => a / b,
            Self::Pow => a.powf(b),
            // Unlike `f64::min` and `f64::max`, these never hide a NaN.
            Self::Min => pick((a < b) | a.is_nan(), a, b),
            Self::Max => pick((a > b) | a.is_nan(), a, b),
            Self::Less => pick(a < b, 1.0, 0.0),
            Self::AtMost => pick(a <= b, 1.0, 0.0),
            Self::Equal => pick(a == b, 1.0, 0.0),
            // Two equal infinities have a gap of NaN, which `min` passes over.
            Self::LogAddExp => {
                pick((a > b) | a.is_nan(), a, b) + (-(a - b).abs()).exp().min(1.0).ln_1p()
            }
        }
    }
}

/// Whether a result overflowed or underflowed. Such a constant is left unfolded, so that its
/// logarithm can still be taken.
pub(crate) fn leaves_range(arguments: &[f64], result: f64) -> bool {
    arguments.iter().all(|x| x.is_normal()) && !result.is_normal() && !result.is_nan()
}

/// ln erfc(x), by the asymptotic series where erfc(x) nears underflow.
fn ln_erfc(x: f64) -> f64 {
    if x < 25.0 {
        return libm::erfc(x).ln();
    }
    let series =
        [9.0, 7.0, 5.0, 3.0, 1.0].iter().fold(1.0, |rest, odd| 1.0 - odd * rest / (2.0 * x * x));
    (series / (x * PI.sqrt())).ln() - x * x
}

/// The derivative of `lgamma`: by reflection, the recurrence, and then the asymptotic series.
fn digamma(mut x: f64) -> f64 {
    if x < 0.0 {
        return digamma(1.0 - x) - PI / (PI * x).tan();
    }
    let mut shift = 0.0;
    while x < 10.0 {
        shift += x.recip();
        x += 1.0;
    }
    let coefficients = [1.0 / 132.0, -1.0 / 240.0, 1.0 / 252.0, -1.0 / 120.0, 1.0 / 12.0];
    let series =
        coefficients.iter().fold(0.0, |total, coefficient| (total + coefficient) / (x * x));
    x.ln() - 0.5 / x - series - shift
}
