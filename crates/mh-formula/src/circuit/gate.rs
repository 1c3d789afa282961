//! One scalar operation.

use crate::ir::{Array, Binary, Special, Unary};

/// A gate's place in its list. Its operands always come before it, and the inputs before all.
pub(super) type Id = u32;

/// A number as its bits, so that equal gates can be found by hashing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Number(u64);

impl Number {
    pub(super) fn of(value: f64) -> Self {
        Self(value.to_bits())
    }

    #[inline(always)]
    pub(super) fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Gate {
    Input,
    /// A constant, plus each operand times its weight.
    Sum(Number, Vec<(Id, Number)>),
    Unary(Unary, Id),
    Binary(Binary, [Id; 2]),
    Special(Special, [Id; 3]),
    /// The second operand where the first isn't zero, and otherwise the third.
    Select([Id; 3]),
    /// The element of the table of this number, at a position counted from 1.
    Lookup(usize, Id),
    /// Likewise, the first operand picks among the others.
    Pick(Vec<Id>),
}

impl Gate {
    /// Its value from scratch, given those of the gates before it. An input has none.
    #[inline(always)]
    pub(super) fn value(&self, tables: &[Array], of: impl Fn(Id) -> f64) -> f64 {
        let position = |id: Id| (of(id) as u32 as usize).wrapping_sub(1);
        match self {
            Self::Input => f64::NAN,
            Self::Sum(constant, terms) => {
                terms.iter().fold(constant.get(), |sum, &(id, weight)| sum + weight.get() * of(id))
            }
            Self::Unary(op, x) => op.apply(of(*x)),
            Self::Binary(op, [a, b]) => op.apply(of(*a), of(*b)),
            Self::Special(function, operands) => function.apply(None, operands.map(&of)),
            Self::Select([test, yes, no]) => of(if of(*test) == 0.0 { *no } else { *yes }),
            Self::Lookup(table, at) => tables[*table].get(position(*at)).map_or(f64::NAN, |x| *x),
            Self::Pick(ids) => ids[1..].get(position(ids[0])).map_or(f64::NAN, |&id| of(id)),
        }
    }

    /// Each operand, with its weight if this is a sum, and otherwise with zero.
    pub(super) fn operands(&self) -> impl Iterator<Item = (Id, f64)> {
        let (terms, others): (&[(Id, Number)], &[Id]) = match self {
            Self::Input => (&[], &[]),
            Self::Sum(_, terms) => (terms, &[]),
            Self::Unary(_, id) | Self::Lookup(_, id) => (&[], std::slice::from_ref(id)),
            Self::Binary(_, ids) => (&[], ids),
            Self::Special(_, ids) | Self::Select(ids) => (&[], ids),
            Self::Pick(ids) => (&[], ids),
        };
        let weighted = terms.iter().map(|&(id, weight)| (id, weight.get()));
        weighted.chain(others.iter().map(|&id| (id, 0.0)))
    }

    /// The same operation on other operands.
    pub(super) fn rewired(&self, mut to: impl FnMut(Id) -> Id) -> Self {
        match self {
            Self::Input => Self::Input,
            Self::Sum(constant, terms) => {
                Self::Sum(*constant, terms.iter().map(|&(id, weight)| (to(id), weight)).collect())
            }
            Self::Unary(op, x) => Self::Unary(*op, to(*x)),
            Self::Binary(op, ids) => Self::Binary(*op, ids.map(to)),
            Self::Special(function, ids) => Self::Special(*function, ids.map(to)),
            Self::Select(ids) => Self::Select(ids.map(to)),
            Self::Lookup(table, at) => Self::Lookup(*table, to(*at)),
            Self::Pick(ids) => Self::Pick(ids.iter().copied().map(to).collect()),
        }
    }
}
