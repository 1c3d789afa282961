//! What a loop does to a tile of rows, and where its operands lie.

use std::ops::Range;

use crate::graph::{Recurrence, Reduction};
use crate::ir::{Array, Binary, Special, Unary};
use crate::library::Distribution;

/// The most rows in a tile. The running products in `totals` would overflow with many more.
pub(super) const MOST_TILE_ROWS: usize = 32;

/// No instruction reads the slots that it writes, except to add to them.
#[derive(Clone, Debug)]
pub(super) struct Instruction {
    pub(super) opcode: Opcode,
    pub(super) target: Place,
    /// How many slots, from the target's first, it may write.
    pub(super) extent: u32,
}

#[derive(Clone, Debug)]
pub(super) enum Opcode {
    /// Terms added up in order: every sum and product.
    Combine(Box<[Term]>),
    /// The same, added to what the target holds.
    Add(Box<[Term]>),
    /// Zeros, for [`Opcode::Add`] and its kin to add to.
    Clear,
    Unary(Unary, Place),
    Binary(Binary, Place, Place),
    /// By the standard library, a lane at a time.
    StandardUnary(Unary, Place),
    StandardBinary(Binary, Place, Place),
    WholePower(Place, i32),
    Select(Place, Place, Place),
    Special(Special, Option<u8>, [Place; 3]),
    Seed,
    Draw(Distribution, Box<[Place]>),
    /// Picks from a vector in these slots, at a position that depends on the point.
    Gather(Range<usize>, Place),
    /// Likewise, from data.
    Lookup(Array, Place),
    /// Adds the second operand into the target, at the positions that the first gives.
    Scatter(Place, Place),
    /// Adds the rows into a scalar. The slot after the target holds the rounding error so far.
    Total(Total),
    /// The columns of a matrix times the scalars in these slots.
    Product(Matrix, Box<[u32]>),
    /// Adds each column of a matrix, times the rows, into an element of the target.
    Transposed(Matrix, Place),
    /// The slot after the target holds the rounding error of a compensated sum.
    Fold(Reduction, Place),
    /// Scans the vector in these slots, with a scalar carry.
    Scan(Recurrence, Range<usize>, Place),
}

impl Opcode {
    /// Its time for one row, in which a multiplication and an addition make 2.
    pub(super) fn cost(&self) -> usize {
        match self {
            Self::Combine(terms) | Self::Add(terms) => 3 * terms.len(),
            Self::Clear => 0,
            Self::Product(matrix, _) | Self::Transposed(matrix, _) => 2 * matrix.width,
            Self::Scan(_, slots, _) => 4 * slots.len(),
            Self::Unary(Unary::Abs | Unary::Floor | Unary::Shift, _) => 4,
            Self::Unary(Unary::Exp | Unary::Ln | Unary::Logistic, _) => 30,
            Self::Total(Total::LogAddExp { share: None, .. }) => 30,
            Self::Unary(..) | Self::Binary(Binary::Pow | Binary::LogAddExp, ..) => 60,
            Self::StandardUnary(..) | Self::StandardBinary(..) => 200,
            Self::Special(..) => 2000,
            Self::Draw(..) => 200,
            _ => 4,
        }
    }
}

/// Columns of data, as [`Graph::matrix`](crate::graph::Graph::matrix) lays them out.
#[derive(Clone, Debug)]
pub(super) struct Matrix {
    pub(super) values: Array,
    pub(super) width: usize,
}

/// A number, times a datum for each row if there are any, times some operands.
#[derive(Clone, Debug)]
pub(super) struct Term {
    pub(super) scale: f64,
    pub(super) weights: Option<Array>,
    pub(super) factors: Factors,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Factors {
    None,
    One(Place),
    Two(Place, Place),
    /// Their product, but zero wherever the first is.
    Masked(Place, Place),
    /// The scalar in this slot, and two more.
    Three(u32, Place, Place),
}

impl Term {
    /// What it multiplies by 1, if it has no other weight.
    #[inline(always)]
    pub(super) fn bare(&self) -> Option<Place> {
        match self.factors {
            Factors::One(x) if self.scale == 1.0 && self.weights.is_none() => Some(x),
            _ => None,
        }
    }

    #[inline(always)]
    pub(super) fn number(&self) -> Option<f64> {
        (matches!(self.factors, Factors::None) && self.weights.is_none()).then_some(self.scale)
    }
}

/// What is summed over the rows.
#[derive(Clone, Debug)]
pub(super) enum Total {
    Term(Term),
    Ln(Place),
    Ln1p(Place),
    /// If the logistic function of `a - b` is at hand, it saves an exponential.
    LogAddExp {
        a: Place,
        b: Place,
        share: Option<Place>,
    },
}

/// Where the rows of an operand lie in memory.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Place {
    pub(super) first: u32,
    pub(super) spread: Spread,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Spread {
    /// One slot serves every row.
    #[default]
    Scalar,
    /// A slot for each row of a tile.
    Register,
    /// A slot for each row.
    Held,
    /// A slot for each row of one part of a loop.
    InPart,
    /// The elements of a vector that is held, at the program's positions of this number.
    Picked(u32),
}

impl Place {
    /// A scalar, or a vector that is held whole.
    pub(super) fn held(first: usize, len: usize) -> Self {
        Self { first: first as u32, spread: if len > 1 { Spread::Held } else { Spread::Scalar } }
    }
}
