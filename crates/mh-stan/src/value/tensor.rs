//! A value of any of Stan's types, as a shape and a flat list of numbers.

use std::fmt;
use std::sync::Arc;

use crate::error::{Mistake, Result, mistake};
use crate::syntax::tree::{Kind, Type};
use crate::trace::Real;

/// A variable of this many numbers takes 0.8 GB.
const MOST_ELEMENTS: usize = 50_000_000;

/// An integer is held as a real number too, since a comparison of parameters gives one.
#[derive(Clone, Debug)]
pub(crate) enum Value {
    Int(Real),
    Real(Real),
    Many(Arc<Many>),
}

#[derive(Clone, Debug)]
pub(crate) struct Many {
    kind: Kind,
    /// The array's sizes, and then the vector's or the matrix's.
    shape: Vec<usize>,
    /// The last index runs fastest.
    items: Vec<Real>,
}

/// How many numbers a shape holds, if that is within the limit.
pub(crate) fn elements(shape: &[usize]) -> Result<usize> {
    // Even an empty value may be looped over, so its other sizes are bounded too.
    let bound = shape.iter().try_fold(1_usize, |total, &size| total.checked_mul(size.max(1)));
    match bound {
        Some(..=MOST_ELEMENTS) => Ok(shape.iter().product()),
        _ => Err(mistake!(Limit, "the size {shape:?} passes the limit of 50 million numbers")
            .remedy("make it smaller")),
    }
}

/// The places of a shape's items in Stan's order, in which the first index runs fastest.
pub(crate) fn places(shape: &[usize]) -> impl Iterator<Item = usize> {
    (0..shape.iter().product()).map(|mut rest: usize| {
        shape.iter().fold(0, |place, size| {
            let index = rest % size;
            rest /= size;
            place * size + index
        })
    })
}

/// What Stan calls one item of a variable, as in `Omega[1,2]`.
pub(crate) fn label(name: &str, shape: &[usize], mut place: usize) -> String {
    let mut indexes = Vec::new();
    for size in shape.iter().rev() {
        indexes.insert(0, (place % size + 1).to_string());
        place /= size;
    }
    if shape.is_empty() { name.to_owned() } else { format!("{name}[{}]", indexes.join(",")) }
}

impl Value {
    pub(crate) fn new(kind: Kind, shape: Vec<usize>, items: Vec<Real>) -> Self {
        debug_assert_eq!(shape.iter().product::<usize>(), items.len());
        match shape.is_empty() {
            true => Self::scalar(kind, items[0]),
            false => Self::Many(Arc::new(Many { kind, shape, items })),
        }
    }

    /// An integer if `kind` is, and otherwise a real number.
    pub(crate) fn scalar(kind: Kind, number: Real) -> Self {
        if kind == Kind::Int { Self::Int(number) } else { Self::Real(number) }
    }

    pub(crate) fn count(count: usize) -> Self {
        Self::Int(count.into())
    }

    /// A vector, a row vector, or an array of scalars.
    pub(crate) fn list(kind: Kind, items: impl IntoIterator<Item = Real>) -> Self {
        let items: Vec<Real> = items.into_iter().collect();
        Self::new(kind, vec![items.len()], items)
    }

    pub(crate) fn filled(kind: Kind, shape: Vec<usize>, number: Real) -> Result<Self> {
        let items = vec![number; elements(&shape)?];
        Ok(Self::new(kind, shape, items))
    }

    /// An array of values of one shape. It holds integers only if they all do.
    pub(crate) fn array(values: &[Self]) -> Result<Self> {
        let first = values.first().ok_or_else(|| mistake!(Type, "this array has no elements"))?;
        let widest = values.iter().find(|value| value.kind() != Kind::Int).unwrap_or(first);
        let shape = [&[values.len()], first.shape()].concat();
        let mut items = Vec::with_capacity(elements(&shape)?);
        for value in values {
            if !value.fits(widest.type_of()) || !value.has_shape(first.shape()) {
                let (widest, value) = (widest.described(), value.described());
                return Err(mistake!(Type, "an array can't hold both {widest} and {value}"));
            }
            items.extend(value.items());
        }
        Ok(Self::new(widest.kind(), shape, items))
    }

    pub(crate) fn kind(&self) -> Kind {
        match self {
            Self::Int(_) => Kind::Int,
            Self::Real(_) => Kind::Real,
            Self::Many(many) => many.kind,
        }
    }

    pub(crate) fn shape(&self) -> &[usize] {
        if let Self::Many(many) = self { &many.shape } else { &[] }
    }

    /// `==` would call `memcmp`, which on a scalar's empty shape can take 100 ns.
    pub(crate) fn has_shape(&self, shape: &[usize]) -> bool {
        self.shape().iter().eq(shape)
    }

    pub(crate) fn items(&self) -> &[Real] {
        match self {
            Self::Int(number) | Self::Real(number) => std::slice::from_ref(number),
            Self::Many(many) => &many.items,
        }
    }

    pub(crate) fn items_mut(&mut self) -> &mut [Real] {
        match self {
            Self::Int(number) | Self::Real(number) => std::slice::from_mut(number),
            Self::Many(many) => &mut Arc::make_mut(many).items,
        }
    }

    pub(crate) fn type_of(&self) -> Type {
        Type { kind: self.kind(), depth: self.shape().len() - self.kind().rank() }
    }

    /// Whether it is of this kind, and no array.
    pub(crate) fn is(&self, kind: Kind) -> bool {
        self.type_of() == Type { kind, depth: 0 }
    }

    pub(crate) fn is_scalar(&self) -> bool {
        !matches!(self, Self::Many(_))
    }

    /// Whether it may stand where this type is wanted.
    pub(crate) fn fits(&self, wanted: Type) -> bool {
        let own = self.type_of();
        own == wanted || (own.kind == Kind::Int && wanted == Type { kind: Kind::Real, ..own })
    }

    /// The same numbers, as another kind of the same rank.
    pub(crate) fn with_kind(mut self, kind: Kind) -> Self {
        match &mut self {
            Self::Int(number) | Self::Real(number) => return Self::scalar(kind, *number),
            Self::Many(many) if many.kind != kind => Arc::make_mut(many).kind = kind,
            Self::Many(_) => {}
        }
        self
    }

    /// With any integers made real.
    pub(crate) fn promoted(self) -> Self {
        if self.kind() == Kind::Int { self.with_kind(Kind::Real) } else { self }
    }

    /// The same shape, with other numbers.
    pub(crate) fn holding(&self, items: Vec<Real>) -> Self {
        Self::new(self.kind(), self.shape().to_vec(), items)
    }

    pub(crate) fn map(&self, function: impl Fn(Real) -> Real) -> Self {
        match self {
            Self::Int(number) | Self::Real(number) => Self::scalar(self.kind(), function(*number)),
            Self::Many(many) => self.holding(many.items.iter().map(|&x| function(x)).collect()),
        }
    }

    pub(crate) fn real(&self) -> Result<Real> {
        match self {
            Self::Int(number) | Self::Real(number) => Ok(*number),
            Self::Many(_) => Err(self.is_not("a single number")),
        }
    }

    /// A number that doesn't depend on the parameters.
    pub(crate) fn number(&self) -> Result<f64> {
        known(self.real()?)
    }

    pub(crate) fn int(&self) -> Result<i64> {
        match self {
            Self::Int(number) => Ok(known(*number)? as i64),
            _ => Err(self.is_not("an integer")),
        }
    }

    pub(crate) fn size(&self) -> Result<usize> {
        let size = self.int()?;
        usize::try_from(size).map_err(|_| mistake!(Value, "a size can't be {size}"))
    }

    /// An integer, or an array of them.
    pub(crate) fn ints(&self) -> Result<Vec<i64>> {
        if self.kind() != Kind::Int {
            return Err(self.is_not("an integer or an array of them"));
        }
        self.items().iter().map(|&item| Ok(known(item)? as i64)).collect()
    }

    /// The numbers of a vector, a row vector or an array with one dimension.
    pub(crate) fn line(&self) -> Result<&[Real]> {
        match self.shape() {
            [_] => Ok(self.items()),
            _ => Err(self.is_not("a vector, a row vector or an array of numbers")),
        }
    }

    /// A vector or a row vector, or each of an array of them.
    pub(crate) fn lines(&self) -> Result<Vec<&[Real]>> {
        match (self.kind().rank(), self.shape()) {
            (1, [_]) => Ok(vec![self.items()]),
            (1, &[count, len]) => Ok((0..count).map(|n| &self.items()[n * len..][..len]).collect()),
            _ => Err(self.is_not("a vector, or an array of vectors")),
        }
    }

    pub(crate) fn is_not(&self, wanted: &str) -> Mistake {
        mistake!(Type, "{wanted} is needed here, but this is {}", self.described())
    }

    /// Its type and sizes, as a declaration gives them.
    pub(crate) fn described(&self) -> String {
        described(self.kind(), self.shape())
    }
}

pub(super) fn described(kind: Kind, shape: &[usize]) -> String {
    let (outer, inner) = shape.split_at(shape.len() - kind.rank());
    let outer = if outer.is_empty() { String::new() } else { format!("array{outer:?} ") };
    let inner = if inner.is_empty() { String::new() } else { format!("{inner:?}") };
    format!("`{outer}{}{inner}`", kind.name())
}

fn known(number: Real) -> Result<f64> {
    number.known().ok_or_else(|| {
        mistake!(
            Unsupported,
            "an index, a size or a setting that depends on a parameter isn't supported"
        )
        .remedy("choose between the values themselves, with `?:` or `if`")
    })
}

impl From<Real> for Value {
    fn from(number: Real) -> Self {
        Self::Real(number)
    }
}

/// As `print` and `reject` show it.
impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |x: &Real| x.known().map_or_else(|| "?".to_owned(), |x| x.to_string());
        let items = self.items().iter().map(shown).collect::<Vec<_>>().join(",");
        if self.is_scalar() { out.write_str(&items) } else { write!(out, "[{items}]") }
    }
}
