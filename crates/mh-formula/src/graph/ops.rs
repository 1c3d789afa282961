//! The operations that a graph is made of, and what each means for plain numbers.

/// What a node computes from its operands, of type `N`.
///
/// Operands of an element-wise operation have its length, or are scalars that stretch to fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op<N> {
    /// A constant, by its bits.
    Number(u64),
    /// The graph's array of this number.
    Data(usize),
    /// Consecutive integers, from this one.
    Count(i64),
    /// Consecutive coordinates of the point, from this one.
    Variable(usize),
    Unary(Unary, N),
    Binary(Binary, N, N),
    /// The second operand where the first isn't zero, and otherwise the third.
    Select(N, N, N),
    Reduce(Reduction, N),
    /// Elements of the first operand, at the positions in the second, counted from 1.
    Gather(N, N),
    /// A vector put together from the graph's list of [`Piece`](super::Piece)s of this number.
    /// They either cover it exactly, or may overlap and are added up.
    Assemble {
        list: usize,
        adds: bool,
    },
}

impl<N> Op<N> {
    pub(super) fn map<M>(self, convert: impl Fn(N) -> M) -> Op<M> {
        match self {
            Self::Number(bits) => Op::Number(bits),
            Self::Data(array) => Op::Data(array),
            Self::Count(first) => Op::Count(first),
            Self::Variable(first) => Op::Variable(first),
            Self::Unary(op, x) => Op::Unary(op, convert(x)),
            Self::Binary(op, a, b) => Op::Binary(op, convert(a), convert(b)),
            Self::Select(test, a, b) => Op::Select(convert(test), convert(a), convert(b)),
            Self::Reduce(op, x) => Op::Reduce(op, convert(x)),
            Self::Gather(source, index) => Op::Gather(convert(source), convert(index)),
            Self::Assemble { list, adds } => Op::Assemble { list, adds },
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Unary {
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
    Lgamma,
    Digamma,
}

impl Unary {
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
            Self::Logistic => logistic(x, (-x.abs()).exp()),
            Self::Sin => x.sin(),
            Self::Cos => x.cos(),
            Self::Asin => x.asin(),
            Self::Acos => x.acos(),
            Self::Atan => x.atan(),
            Self::Erf => libm::erf(x),
            Self::Erfc => libm::erfc(x),
            Self::Lgamma => libm::lgamma(x),
            Self::Digamma => digamma(x),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Binary {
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
    #[inline(always)]
    pub(crate) fn apply(self, a: f64, b: f64) -> f64 {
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
            Self::LogAddExp => log_add_exp(a, b),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reduction {
    Sum,
    Product,
    Max,
}

impl Reduction {
    /// The operation that is folded over the elements, and its identity.
    pub(crate) fn fold(self) -> (Binary, f64) {
        match self {
            Self::Sum => (Binary::Add, 0.0),
            Self::Product => (Binary::Mul, 1.0),
            Self::Max => (Binary::Max, f64::NEG_INFINITY),
        }
    }
}

/// 1 / (1 + e⁻ˣ), given `decay`, which is exp(−|x|) and so can't overflow.
#[inline(always)]
pub(crate) fn logistic(x: f64, decay: f64) -> f64 {
    (if x < 0.0 { decay } else { 1.0 }) / (1.0 + decay)
}

/// −|a − b|, but no less than `floor`, which it also is for two equal infinities.
#[inline(always)]
pub(crate) fn log_gap(a: f64, b: f64, floor: f64) -> f64 {
    let gap = -(a - b).abs();
    if gap > floor { gap } else { floor }
}

fn log_add_exp(a: f64, b: f64) -> f64 {
    Binary::Max.apply(a, b) + log_gap(a, b, f64::NEG_INFINITY).exp().ln_1p()
}

/// The derivative of `lgamma`: by reflection, the recurrence, and then the asymptotic series.
fn digamma(mut x: f64) -> f64 {
    use std::f64::consts::PI;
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
