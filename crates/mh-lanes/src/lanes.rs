//! One number for each of several computations that advance together.

use std::ops::{
    Add, AddAssign, Deref, DerefMut, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign,
};

use crate::{Math, vectorised};

/// How many numbers a [`Lanes`] holds, on every CPU.
///
/// It is several vector registers' worth, which hides the latency of each instruction.
pub const WIDTH: usize = 32;

/// [`WIDTH`] numbers, aligned to a cache line, that behave as an array.
///
/// The operators work lane by lane, with another `Lanes` or with a number. They are inlined, so
/// they use the widest instructions only inside [`vectorised!`]; the named functions always do.
#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Lanes(pub [f64; WIDTH]);

impl Lanes {
    /// Zero in every lane.
    pub const ZERO: Self = Self::splat(0.0);

    /// The same value in every lane.
    #[inline(always)]
    pub const fn splat(value: f64) -> Self {
        Self([value; WIDTH])
    }

    /// The value of `function` at each lane's number.
    #[inline(always)]
    pub fn from_fn(mut function: impl FnMut(usize) -> f64) -> Self {
        // `array::from_fn` isn't always inlined, which would cost the caller its vector level.
        let mut lanes = Self::ZERO;
        for lane in 0..WIDTH {
            lanes.0[lane] = function(lane);
        }
        lanes
    }

    /// Applies `function` to each lane.
    #[inline(always)]
    pub fn map(&self, function: impl Fn(f64) -> f64) -> Self {
        Self::from_fn(
            #[inline(always)]
            |lane| function(self.0[lane]),
        )
    }

    /// Whether `test` holds in any lane. It looks at them all, which is faster than stopping early.
    #[inline(always)]
    pub fn any(&self, test: impl Fn(f64) -> bool) -> bool {
        let mut found = false;
        for &value in &self.0 {
            found |= test(value);
        }
        found
    }

    /// `chosen` in the lanes where this isn't zero, and `other` in the rest.
    #[inline(always)]
    pub fn select(&self, chosen: &Self, other: &Self) -> Self {
        Self::from_fn(
            #[inline(always)]
            |lane| {
                // An `if` is compiled to a choice of address for each lane, which can't vectorise.
                let (chosen, other) = (chosen[lane].to_bits(), other[lane].to_bits());
                let all_or_none = u64::from(self[lane] != 0.0).wrapping_neg();
                f64::from_bits(other ^ ((chosen ^ other) & all_or_none))
            },
        )
    }

    /// The numbers of several `Lanes` as one slice, without copying them.
    #[inline(always)]
    pub fn flatten(rows: &[Self]) -> &[f64] {
        bytemuck::cast_slice(rows)
    }

    /// ln(eᵃ + eᵇ) for each lane `a` of this and `b` of `other`, without overflow.
    pub fn log_add_exp(&self, other: &Self) -> Self {
        vectorised!(|math| Self::from_fn(
            #[inline(always)]
            |lane| math.log_add_exp(self[lane], other[lane])
        ))
    }

    /// The sine and cosine of each lane, within 2 ULP.
    pub fn sin_cos(&self) -> (Self, Self) {
        vectorised!(|math| {
            let (mut sines, mut cosines) = (Self::ZERO, Self::ZERO);
            for lane in 0..WIDTH {
                (sines[lane], cosines[lane]) = math.sin_cos(self[lane]);
            }
            let is_far = |angle: f64| angle.abs() > Math::LARGEST_ANGLE;
            if self.any(is_far) {
                for lane in (0..WIDTH).filter(|&lane| is_far(self[lane])) {
                    (sines[lane], cosines[lane]) = self[lane].sin_cos();
                }
            }
            (sines, cosines)
        })
    }
}

impl Math {
    /// Writes [`Math::exp`] of each lane, by the shorter way if none is extreme.
    #[inline(always)]
    pub fn exp_each(self, x: &Lanes, out: &mut Lanes) {
        if x.any(|x| (x.abs() > 708.0) | x.is_nan()) {
            *out = x.exp();
            return;
        }
        for lane in 0..WIDTH {
            out[lane] = self.exp_moderate(x[lane]);
        }
    }

    /// `total + factor * row`, fused where the CPU can.
    #[inline(always)]
    pub fn add_scaled(self, total: &Lanes, factor: f64, row: &Lanes) -> Lanes {
        Lanes::from_fn(
            #[inline(always)]
            |lane| self.mul_add(factor, row[lane], total[lane]),
        )
    }

    /// `total + left * right`, fused where the CPU can.
    #[inline(always)]
    pub fn add_product(self, total: &Lanes, left: &Lanes, right: &Lanes) -> Lanes {
        Lanes::from_fn(
            #[inline(always)]
            |lane| self.mul_add(left[lane], right[lane], total[lane]),
        )
    }
}

macro_rules! functions {
    ($($name:ident),*) => {
        impl Lanes {$(
            #[doc = concat!("[`Math::", stringify!($name), "`] of each lane.")]
            pub fn $name(&self) -> Self {
                vectorised!(|math| self.map(#[inline(always)] |value| math.$name(value)))
            }
        )*}
    };
}
functions!(exp, exp_m1, ln, ln_1p);

macro_rules! operator {
    ($Operator:ident $method:ident, $Assign:ident $assign:ident) => {
        impl $Operator for Lanes {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self::from_fn(|lane| self.0[lane].$method(other.0[lane]))
            }
        }

        impl $Operator<f64> for Lanes {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                self.map(|value| value.$method(other))
            }
        }

        impl $Operator<Lanes> for f64 {
            type Output = Lanes;
            #[inline(always)]
            fn $method(self, other: Lanes) -> Lanes {
                other.map(|value| self.$method(value))
            }
        }

        impl<T> $Assign<T> for Lanes
        where
            Self: $Operator<T, Output = Self>,
        {
            #[inline(always)]
            fn $assign(&mut self, other: T) {
                *self = (*self).$method(other);
            }
        }
    };
}
operator!(Add add, AddAssign add_assign);
operator!(Sub sub, SubAssign sub_assign);
operator!(Mul mul, MulAssign mul_assign);
operator!(Div div, DivAssign div_assign);

impl Neg for Lanes {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        self.map(|value| -value)
    }
}

impl Deref for Lanes {
    type Target = [f64; WIDTH];
    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Lanes {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}
