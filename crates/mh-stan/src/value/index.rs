//! Indexing, which is the same for arrays, vectors and matrices, and for reading and writing.

use super::tensor::{Value, described, elements};
use crate::error::{Result, mistake};
use crate::syntax::tree::{Kind, Type};
use crate::trace::{Real, forbid};

/// An index that varies is read by choosing among all its values, so they must be this few.
const MOST_CHOICES: usize = 100;

/// The value of one index, counted from 1.
#[derive(Clone, Debug)]
pub(crate) enum Pick {
    One(i64),
    /// From the first to the last, or to the end.
    Run(i64, Option<i64>),
    List(Vec<i64>),
    /// One that depends on a parameter or on a draw.
    Varying(Real),
}

impl Pick {
    pub(crate) const ALL: Self = Self::Run(1, None);

    /// `len` in a row.
    pub(crate) fn run(first: i64, len: usize) -> Self {
        Self::Run(first, Some(first.saturating_add(len as i64) - 1))
    }

    pub(crate) fn is_one(&self) -> bool {
        matches!(self, Self::One(_))
    }

    /// An index as a position from 0 among `size`.
    pub(crate) fn position(index: i64, size: usize) -> Result<usize> {
        if (1..=size as i64).contains(&index) {
            return Ok(index as usize - 1);
        }
        Err(mistake!(Type, "the index {index} is outside 1 to {size}")
            .remedy("check the index, and the size that was declared"))
    }

    fn positions(&self, size: usize) -> Result<Vec<usize>> {
        let position = |index| Self::position(index, size);
        match *self {
            Self::One(index) => Ok(vec![position(index)?]),
            Self::Run(first, last) => (first..=last.unwrap_or(size as i64)).map(position).collect(),
            Self::List(ref indexes) => indexes.iter().copied().map(position).collect(),
            Self::Varying(index) => Ok(vec![position(Value::Int(index).int()?)?]),
        }
    }
}

/// A part of a value.
pub(crate) struct Selection {
    kind: Kind,
    shape: Vec<usize>,
    /// Where each stretch of its items begins in the value's, if there is more than the first.
    starts: Option<Vec<usize>>,
    first: usize,
    /// The length of a stretch.
    len: usize,
}

impl Selection {
    pub(crate) fn of(value: &Value, picks: &[Pick]) -> Result<Self> {
        Self::new(value.kind(), value.shape(), picks)
    }

    fn new(kind: Kind, whole: &[usize], picks: &[Pick]) -> Result<Self> {
        let Some(rest) = whole.get(picks.len()..) else {
            let (value, count) = (described(kind, whole), picks.len());
            return Err(mistake!(Type, "{value} can't take {count} index(es)"));
        };
        let (mut shape, mut first, mut starts) = (Vec::new(), 0, None::<Vec<usize>>);
        for (pick, &size) in picks.iter().zip(whole) {
            if let (&Pick::One(index), None) = (pick, &starts) {
                first = first * size + Pick::position(index, size)?;
                continue;
            }
            let positions = pick.positions(size)?;
            if !pick.is_one() {
                shape.push(positions.len());
                elements(&[&shape, rest].concat())?;
            }
            let within = |start: usize| positions.iter().map(move |at| start * size + at);
            starts = Some(starts.unwrap_or(vec![first]).into_iter().flat_map(within).collect());
        }
        shape.extend(rest);
        let is_gone = |back: usize| matches!(picks.get(whole.len() - back), Some(Pick::One(_)));
        let kind = match kind {
            Kind::Vector | Kind::Row if is_gone(1) => Kind::Real,
            Kind::Matrix => match (is_gone(2), is_gone(1)) {
                (true, true) => Kind::Real,
                (true, false) => Kind::Row,
                (false, true) => Kind::Vector,
                (false, false) => Kind::Matrix,
            },
            kind => kind,
        };
        Ok(Self { kind, shape, starts, first, len: rest.iter().product() })
    }

    /// A part of this part.
    pub(crate) fn narrowed(&self, picks: &[Pick]) -> Result<Self> {
        let (inner, outer) = (Self::new(self.kind, &self.shape, picks)?, self.places());
        let outer: Vec<usize> = outer.collect();
        let starts = Some(inner.places().map(|place| outer[place]).collect());
        Ok(Self { starts, len: 1, ..inner })
    }

    fn places(&self) -> impl Iterator<Item = usize> {
        let starts = self.starts.as_deref().unwrap_or(std::slice::from_ref(&self.first));
        starts.iter().flat_map(|start| start * self.len..(start + 1) * self.len)
    }

    pub(crate) fn read(&self, value: &Value) -> Value {
        let items = value.items();
        if self.shape.is_empty() && self.starts.is_none() {
            return Value::scalar(self.kind, items[self.first]);
        }
        Value::new(self.kind, self.shape.clone(), self.places().map(|place| items[place]).collect())
    }

    /// Puts `part` in its place, at the points where `test` isn't zero.
    pub(crate) fn write(&self, value: &mut Value, part: &Value, test: Real) -> Result<()> {
        let wanted = Type { kind: self.kind, depth: self.shape.len() - self.kind.rank() };
        let are_empty = || self.shape.contains(&0) && part.items().is_empty();
        if !part.fits(wanted) || (!part.has_shape(&self.shape) && !are_empty()) {
            let (own, part) = (described(self.kind, &self.shape), part.described());
            return Err(mistake!(Type, "{part} can't be assigned to {own}")
                .remedy("give both the same type and sizes"));
        }
        let items = value.items_mut();
        for (place, &item) in self.places().zip(part.items()) {
            items[place] = test.select(item, items[place]);
        }
        Ok(())
    }
}

impl Value {
    pub(crate) fn pick(&self, picks: &[Pick]) -> Result<Self> {
        let varying = picks.iter().zip(self.shape()).enumerate().find_map(|(at, it)| match it {
            (&Pick::Varying(index), &size @ 1..=MOST_CHOICES) => Some((at, index, size)),
            _ => None,
        });
        let Some((at, index, size)) = varying else {
            return Ok(Selection::of(self, picks)?.read(self));
        };
        forbid(index.less(1.0) + index.greater(size));
        let choice =
            |index| self.pick(&[&picks[..at], &[Pick::One(index)], &picks[at + 1..]].concat());
        let choices = (1..=size as i64).map(choice).collect::<Result<Vec<_>>>()?;
        let item = |place| index.among(choices.iter().map(|choice| choice.items()[place]));
        Ok(choices[0].holding((0..choices[0].items().len()).map(item).collect()))
    }

    /// What its first index runs over.
    pub(crate) fn parts(&self) -> Result<Vec<Self>> {
        let count = *self.shape().first().ok_or_else(|| self.is_not("an array or a vector"))?;
        (1..=count as i64).map(|index| self.pick(&[Pick::One(index)])).collect()
    }
}
