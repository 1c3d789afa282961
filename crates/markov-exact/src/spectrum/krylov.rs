//! The second eigenvalue of a large chain, from products with vectors alone.
//!
//! Each method is given the matrix as a chain's moves, though its rows need not add up to 1, and
//! `top`, the unit eigenvector of an eigenvalue that is to be passed over.

use nalgebra::{DMatrix, DVector};

use super::dense::eigenvalues;
use super::modulus::{Modulus, Reading};
use crate::arithmetic::scramble;
use crate::chain::Chain;
use crate::error::Error;
use crate::sizes::MAX_DENSE_STATES;
use crate::table::Table;

type Vector = DVector<f64>;

/// The most matrix entries to read before giving up: about a minute's worth.
const MAX_WORK: f64 = 6e10;
/// A product this short is rounding alone: there is no more to the spectrum.
const VANISHED: f64 = 1e-14;

/// The norm of a deliberate error in the matrix: a hundred times what rounding makes.
const NUDGE: f64 = 1e-14;

/// The largest modulus of a symmetric matrix, by Lanczos's recurrence.
///
/// Only the two ends of the spectrum are wanted, and they survive the loss of orthogonality.
pub(super) fn lanczos(chain: &Chain, top: Option<&Vector>) -> Result<f64, Error> {
    let operator = Operator::new(chain);
    let (mut previous, mut current) = (Vector::zeros(chain.states()), start(chain.states(), 0));
    top.map(|top| remove(&mut current, top));
    current.normalize_mut();
    // Each row of the tridiagonal matrix: its link to the row before, and its diagonal.
    let mut tridiagonal = Vec::new();
    let (mut link, mut estimate, mut next_look) = (0.0, f64::NAN, 16);
    while (tridiagonal.len() * chain.moves.count()) as f64 <= MAX_WORK {
        chain.limits.check()?;
        let mut next = operator.apply(&current);
        next.axpy(-link, &previous, 1.0);
        tridiagonal.push((link, remove(&mut next, &current)));
        top.map(|top| remove(&mut next, top));
        link = next.normalize_mut();
        (previous, current) = (current, next);
        if link < VANISHED || tridiagonal.len() == next_look {
            let earlier = std::mem::replace(&mut estimate, spectral_radius(&tridiagonal));
            if link < VANISHED || (estimate - earlier).abs() <= 1e-9 * (1.0 - estimate) + 1e-15 {
                return Ok(estimate);
            }
            next_look += next_look / 2;
        }
    }
    Err(Error::NotConverged)
}

/// The largest modulus, at most 1, among the eigenvalues of a symmetric tridiagonal matrix T: the
/// least `bound` for which both `bound` − T and `bound` + T have only positive pivots.
fn spectral_radius(tridiagonal: &[(f64, f64)]) -> f64 {
    let is_definite = |bound: f64, sign: f64| {
        let next = |pivot: f64, &(link, diagonal): &(f64, f64)| {
            Some(bound + sign * diagonal - link * link / pivot).filter(|&pivot| pivot > 0.0)
        };
        tridiagonal.iter().try_fold(1.0, next).is_some()
    };
    let (mut low, mut high) = (0.0, 1.0);
    for _ in 0..f64::MANTISSA_DIGITS {
        let middle = (low + high) / 2.0;
        if is_definite(middle, 1.0) && is_definite(middle, -1.0) {
            high = middle
        } else {
            low = middle
        }
    }
    high
}

/// The largest modulus of any matrix, by Arnoldi's method on ever higher powers, until two agree.
/// It is sound if it stays put when the matrix is nudged.
///
/// It gives 1 for a modulus so near 1 that squaring the matrix is the quicker way to it.
pub(super) fn arnoldi(
    chain: &Chain,
    top: Option<&Vector>,
    reading: Reading,
) -> Result<Modulus, Error> {
    const DIMENSION: usize = 30;
    const SLOW: f64 = 0.99;
    let (operator, states) = (Operator::new(chain), chain.states());
    let squaring = if states <= MAX_DENSE_STATES { chain.work_of_squaring() } else { MAX_WORK };
    // An error of rank one, whose entries are as large as those of a full one of norm `NUDGE`.
    let (into, out_of) = (start(states, 1).normalize(), start(states, 2) * NUDGE);
    // Advances `vector`, and estimates. Dividing by `scale` keeps high powers in range.
    let estimate_from = |vector: &mut Vector, power: usize, scale: f64, is_nudged: bool| {
        let apply = |mut values: Vector| {
            for _ in 0..power {
                chain.limits.check()?;
                let error = is_nudged.then(|| out_of.dot(&values));
                values = operator.apply(&values);
                error.into_iter().for_each(|error| values.axpy(error, &into, 1.0));
                top.map(|top| remove(&mut values, top));
                values /= scale;
            }
            Ok(values)
        };
        *vector = apply(vector.clone())?;
        if vector.normalize_mut() == 0.0 {
            return Ok(Some(0.0));
        }
        match eigenvalues(hessenberg(vector, DIMENSION, apply)?) {
            Err(Error::NotConverged) => Ok(None),
            found => Ok(Some(scale * found?.0[0].norm_sqr().powf(0.5 / power as f64))),
        }
    };
    let (mut vector, mut estimate, mut power) = (start(states, 0), 1.0_f64, 1);
    // How the latest estimate was made.
    let mut recipe = None;
    while (2 * power * DIMENSION * chain.moves.count()) as f64 <= MAX_WORK {
        let (scale, before) = (estimate, vector.clone());
        if let Some(value) = estimate_from(&mut vector, power, scale, false)? {
            estimate = value;
            let earlier = recipe.replace((before, power, scale));
            // Of two that agree, the earlier takes half as long to make again.
            let agreed = earlier.filter(|_| (value - scale).abs() <= 1e-7 * (1.0 - value) + 1e-15);
            if let Some((mut before, power, scale)) =
                agreed.or_else(|| recipe.take_if(|_| value < VANISHED))
            {
                let nudged = estimate_from(&mut before, power, scale, true)?;
                let agrees = |nudged: f64| (nudged - value).abs() <= reading.allowed_error(value);
                return Ok(Modulus { value, is_sound: nudged.is_some_and(agrees) });
            }
        }
        let work = (power * DIMENSION * chain.moves.count()) as f64;
        if estimate > SLOW && work > 2.0 * squaring {
            return Ok(Modulus { value: 1.0, is_sound: false });
        }
        // Every transient of a matrix has died down after a few times as many steps as it has rows.
        if estimate <= SLOW && power > 4 * states {
            return Ok(Modulus { value: estimate, is_sound: false });
        }
        power *= 2;
    }
    Err(Error::NotConverged)
}

/// The operator `apply`, as seen from within the Krylov space of the unit vector `first`.
fn hessenberg(
    first: &Vector,
    dimension: usize,
    apply: impl Fn(Vector) -> Result<Vector, Error>,
) -> Result<DMatrix<f64>, Error> {
    let mut matrix = DMatrix::zeros(dimension + 1, dimension);
    let mut basis = vec![first.clone()];
    for column in 0..dimension {
        let mut next = apply(basis[column].clone())?;
        // Twice, since one pass leaves rounding along the basis.
        for (row, vector) in basis.iter().enumerate().chain(basis.iter().enumerate()) {
            matrix[(row, column)] += remove(&mut next, vector);
        }
        let length = next.normalize_mut();
        if length <= 1e-12 * matrix.amax() || column + 1 == dimension {
            break;
        }
        matrix[(column + 1, column)] = length;
        basis.push(next);
    }
    Ok(DMatrix::from_fn(basis.len(), basis.len(), |row, column| matrix[(row, column)]))
}

/// A chain's matrix, in whichever form multiplies a vector more quickly.
enum Operator<'a> {
    Dense(Table<f64>),
    Sparse(&'a Chain),
}

impl<'a> Operator<'a> {
    fn new(chain: &'a Chain) -> Self {
        let is_dense = 4 * chain.moves.count() > chain.states().pow(2);
        is_dense.then(|| chain.table().ok()).flatten().map_or(Self::Sparse(chain), Self::Dense)
    }

    fn apply(&self, values: &Vector) -> Vector {
        match self {
            Self::Sparse(chain) => chain.step_back(values.as_slice()).into(),
            Self::Dense(matrix) => {
                let mut product = Table::zeros(values.len(), 1);
                product
                    .all_mut()
                    .add_product(matrix.all(), Table::column(values.as_slice().to_vec()).all());
                product.entries.into()
            }
        }
    }
}

/// One of many vectors with no pattern.
fn start(states: usize, number: usize) -> Vector {
    Vector::from_fn(states, |state, _| scramble(number * states + state) - 0.5)
}

/// Takes out of `vector` its part along `unit`, and returns how much that was.
fn remove(vector: &mut Vector, unit: &Vector) -> f64 {
    let part = vector.dot(unit);
    vector.axpy(-part, unit, 1.0);
    part
}
