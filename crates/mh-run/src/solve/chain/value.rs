//! A number in an answer, whichever arithmetic it came from.

use std::iter::zip;

use markov_exact::{Arithmetic, Chain, DMatrix, DVector, Fraction, Number};
use mh_core::parallel;

/// A thread takes this many rows at a time.
const SHARED_ROWS: usize = 100;

#[derive(Clone, Debug)]
pub(super) enum Value {
    Float(f64),
    Exact(Box<Fraction>),
    /// The mean time to something that may never happen.
    Never,
}

pub(super) type Row = Vec<Value>;
pub(super) type Rows = Vec<Row>;

/// The two kinds of arithmetic.
pub(super) trait Entry: Number {
    fn of(exact: &Fraction) -> Self;

    fn value(&self) -> Value;

    /// A chain in floating point and, if it can be, in fractions.
    fn both_ways(chain: Chain<Self>) -> (Chain<f64>, Option<Chain<Fraction>>);

    /// The chain itself, if it is in floating point.
    fn floating(chain: &Chain<Self>) -> Option<&Chain<f64>>;
}

impl Entry for f64 {
    fn of(exact: &Fraction) -> Self {
        Arithmetic::to_f64(exact)
    }

    fn value(&self) -> Value {
        Value::Float(*self)
    }

    fn both_ways(chain: Chain<Self>) -> (Chain<f64>, Option<Chain<Fraction>>) {
        (chain, None)
    }

    fn floating(chain: &Chain<Self>) -> Option<&Chain<f64>> {
        Some(chain)
    }
}

impl Entry for Fraction {
    fn of(exact: &Fraction) -> Self {
        exact.clone()
    }

    fn value(&self) -> Value {
        Value::Exact(Box::new(self.clone()))
    }

    fn both_ways(chain: Chain<Self>) -> (Chain<f64>, Option<Chain<Fraction>>) {
        (chain.to_float(), Some(chain))
    }

    fn floating(_: &Chain<Self>) -> Option<&Chain<f64>> {
        None
    }
}

/// A number for each state: zero, but for those `given`.
pub(super) fn spread<T: Entry>(chain: &Chain<T>, given: &[(usize, Fraction)]) -> Vec<T> {
    let mut values = vec![T::zero(); chain.states()];
    given.iter().for_each(|(state, value)| values[*state] = T::of(value));
    values
}

pub(super) fn row<T: Entry>(vector: &DVector<T>) -> Row {
    vector.as_slice().iter().map(T::value).collect()
}

pub(super) fn rows<T: Sync>(matrix: &DMatrix<T>, value: fn(&T) -> Value) -> Rows {
    let band = |first: usize| {
        let count = SHARED_ROWS.min(matrix.nrows() - first);
        let mut rows: Rows = (0..count).map(|_| Vec::with_capacity(matrix.ncols())).collect();
        // The matrix is stored by columns.
        for column in matrix.as_slice().chunks(matrix.nrows()) {
            zip(&mut rows, &column[first..]).for_each(|(row, entry)| row.push(value(entry)));
        }
        rows
    };
    parallel::map((0..matrix.nrows()).step_by(SHARED_ROWS), band).into_iter().flatten().collect()
}

impl Value {
    pub(super) fn float(&self) -> f64 {
        match self {
            Value::Float(float) => *float,
            Value::Exact(exact) => f64::of(exact),
            Value::Never => f64::INFINITY,
        }
    }

    pub(super) fn fraction(&self) -> Option<String> {
        match self {
            Value::Float(_) => None,
            Value::Exact(exact) => Some(exact.to_string()),
            Value::Never => Some("inf".into()),
        }
    }

    pub(super) fn exact(&self) -> Option<&Fraction> {
        if let Value::Exact(exact) = self { Some(exact) } else { None }
    }
}
