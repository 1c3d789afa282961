//! How a variable is declared.

use crate::source::Values;

/// A real number, or a vector of them.
///
/// A size, a bound or a start is a number, a list, or a formula in the data such as `"len(y)"`.
///
/// ```
/// use mh_model::Real;
///
/// let scale = Real::new().min(0.0);
/// let cuts = Real::new().size(4).ordered();
/// let effects = Real::new().size("county").report(false);
/// let corner = Real::new().min([0.0, 10.0]).max("2 * pi + 10");
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Real(Declaration);

/// Bits, or a permutation. A model's variables are all real or all discrete.
#[derive(Clone, Debug)]
#[must_use]
pub struct Discrete(Declaration);

/// A [`Real`] or a [`Discrete`]; either converts into it.
#[derive(Clone, Debug)]
pub struct Declaration {
    pub(crate) kind: Kind,
    pub(crate) size: Option<Values>,
    pub(crate) min: Option<Values>,
    pub(crate) max: Option<Values>,
    pub(crate) start: Option<Values>,
    pub(crate) is_reported: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Real,
    Ordered,
    Simplex,
    Bits,
    Permutation,
}

impl Real {
    /// Any real number.
    pub fn new() -> Self {
        Self(Declaration::of(Kind::Real))
    }

    /// Makes it a vector with this many elements, or with one for each level of the column that is
    /// named. Without it, a list of bounds or starts gives the size.
    pub fn size(self, size: impl Into<Values>) -> Self {
        Self(Declaration { size: Some(size.into()), ..self.0 })
    }

    /// Sets the least value: one for all the elements, or one for each.
    pub fn min(self, min: impl Into<Values>) -> Self {
        Self(Declaration { min: Some(min.into()), ..self.0 })
    }

    /// Sets the greatest value: one for all the elements, or one for each.
    pub fn max(self, max: impl Into<Values>) -> Self {
        Self(Declaration { max: Some(max.into()), ..self.0 })
    }

    /// Makes each element greater than the one before.
    pub fn ordered(self) -> Self {
        Self(Declaration { kind: Kind::Ordered, ..self.0 })
    }

    /// Makes its elements chances that add up to 1. It can then have no bounds.
    ///
    /// Its [coordinates](crate::Variable::coordinates) are not those chances, but one fewer
    /// unbounded numbers from which they are made.
    pub fn simplex(self) -> Self {
        Self(Declaration { kind: Kind::Simplex, ..self.0 })
    }

    /// Sets where every chain begins, and where an integral's search for peaks also climbs from.
    pub fn start(self, start: impl Into<Values>) -> Self {
        Self(Declaration { start: Some(start.into()), ..self.0 })
    }

    /// Sets whether it is among the results and counts towards their precision, as by default.
    pub fn report(self, is_reported: bool) -> Self {
        Self(Declaration { is_reported, ..self.0 })
    }
}

impl Discrete {
    /// 0 or 1; with a [`size`](Self::size), a vector of them.
    pub fn bit() -> Self {
        Self(Declaration::of(Kind::Bits))
    }

    /// The numbers from 1 to its [`size`](Self::size), in any order.
    pub fn permutation() -> Self {
        Self(Declaration::of(Kind::Permutation))
    }

    /// As [`Real::size`].
    pub fn size(self, size: impl Into<Values>) -> Self {
        Self(Declaration { size: Some(size.into()), ..self.0 })
    }

    /// Sets where every chain begins. Variables with no start then begin clear, or in order.
    pub fn start(self, start: impl Into<Values>) -> Self {
        Self(Declaration { start: Some(start.into()), ..self.0 })
    }

    /// As [`Real::report`].
    pub fn report(self, is_reported: bool) -> Self {
        Self(Declaration { is_reported, ..self.0 })
    }
}

impl Declaration {
    fn of(kind: Kind) -> Self {
        Self { kind, size: None, min: None, max: None, start: None, is_reported: true }
    }

    pub(crate) fn is_sized_by(&self, column: &str) -> bool {
        self.size.as_ref().and_then(Values::only) == Some(column)
    }
}

impl Kind {
    pub(crate) fn is_real(self) -> bool {
        matches!(self, Self::Real | Self::Ordered | Self::Simplex)
    }
}

impl Default for Real {
    fn default() -> Self {
        Self::new()
    }
}

impl From<Real> for Declaration {
    fn from(real: Real) -> Self {
        real.0
    }
}

impl From<Discrete> for Declaration {
    fn from(discrete: Discrete) -> Self {
        discrete.0
    }
}
