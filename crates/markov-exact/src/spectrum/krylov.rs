//! The second eigenvalue of a large chain, from products with vectors alone.

use super::eigenvalue_moduli;
use crate::iterate::scramble;
use crate::lists::Lists;
use crate::number::{add_scaled, dot};
use crate::table::Table;
use crate::{Chain, DMatrix, Error, Moves};

/// The most matrix entries to read before giving up: about a minute's worth.
const MAX_WORK: f64 = 6e10;

/// |λ₂| of a reversible chain, by Lanczos's recurrence on its symmetric form.
///
/// Only the two ends of the spectrum are wanted, and they survive the loss of orthogonality.
pub(super) fn lanczos(chain: &Chain, stationary: &[f64]) -> Result<f64, Error> {
    let mut rows = Lists::with_capacity(chain.moves.count());
    for from in 0..chain.states() {
        let mean = |to, chance: f64| {
            chance.sqrt() * chain.moves.weight(to, from).map_or(0.0, |back| back.sqrt())
        };
        rows.push(chain.moves.row(from).map(|(to, &chance)| (to as u32, mean(to, chance))));
    }
    let symmetric = Chain::unchecked(Moves { rows }, false, chain.limits.clone());
    let operator = Operator::new(&symmetric);
    let top: Vec<_> = stationary.iter().map(|chance| chance.sqrt()).collect();

    let (mut previous, mut current) = (vec![0.0; top.len()], start(top.len()));
    remove(&mut current, &top);
    to_unit(&mut current);
    // Each row of the tridiagonal matrix: its link to the row before, and its diagonal.
    let mut tridiagonal = Vec::new();
    let (mut link, mut estimate, mut next_look) = (0.0, f64::NAN, 16);
    while (tridiagonal.len() * chain.moves.count()) as f64 <= MAX_WORK {
        chain.limits.check()?;
        let mut next = operator.apply(&current);
        add_scaled(&mut next, &-link, &previous);
        tridiagonal.push((link, remove(&mut next, &current)));
        remove(&mut next, &top);
        link = to_unit(&mut next);
        (previous, current) = (current, next);
        if link < 1e-14 || tridiagonal.len() == next_look {
            let earlier = std::mem::replace(&mut estimate, spectral_radius(&tridiagonal));
            if link < 1e-14 || (estimate - earlier).abs() <= 1e-9 * (1.0 - estimate) + 1e-15 {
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

/// |λ₂| of any chain with one limit, by Arnoldi's method on ever higher powers, until two agree.
pub(super) fn arnoldi(chain: &Chain) -> Result<f64, Error> {
    const DIMENSION: usize = 30;
    let operator = Operator::new(chain);
    let mut vector = start(chain.states());
    let (mut estimate, mut power) = (1.0_f64, 1);
    while (2 * power * DIMENSION * chain.moves.count()) as f64 <= MAX_WORK {
        // Dividing by the last estimate keeps high powers in range.
        let scale = estimate;
        let apply = |mut values: Vec<f64>| {
            for _ in 0..power {
                chain.limits.check()?;
                values = operator.apply(&values);
                // Constants are the eigenvectors of 1, so centring takes that eigenvalue out.
                let mean = values.iter().sum::<f64>() / values.len() as f64;
                values.iter_mut().for_each(|value| *value = (*value - mean) / scale);
            }
            Ok(values)
        };
        vector = apply(vector)?;
        if to_unit(&mut vector) < 1e-14 {
            return Ok(0.0);
        }
        let radius = match eigenvalue_moduli(hessenberg(&vector, DIMENSION, apply)?) {
            Err(Error::NotConverged) => None,
            moduli => moduli?.into_iter().reduce(f64::max),
        };
        if let Some(radius) = radius {
            estimate = scale * radius.powf(1.0 / power as f64);
            if estimate < 1e-14
                || power > 1 && (estimate - scale).abs() <= 1e-7 * (1.0 - estimate) + 1e-15
            {
                return Ok(estimate);
            }
        }
        power *= 2;
    }
    Err(Error::NotConverged)
}

/// The operator `apply`, as seen from within the Krylov space of the unit vector `first`.
fn hessenberg(
    first: &[f64],
    dimension: usize,
    apply: impl Fn(Vec<f64>) -> Result<Vec<f64>, Error>,
) -> Result<DMatrix<f64>, Error> {
    let mut matrix = DMatrix::zeros(dimension + 1, dimension);
    let mut basis = vec![first.to_vec()];
    for column in 0..dimension {
        let mut next = apply(basis[column].clone())?;
        // Twice, since one pass leaves rounding along the basis.
        for (row, vector) in basis.iter().enumerate().chain(basis.iter().enumerate()) {
            matrix[(row, column)] += remove(&mut next, vector);
        }
        let length = to_unit(&mut next);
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

    fn apply(&self, values: &[f64]) -> Vec<f64> {
        match self {
            Self::Sparse(chain) => chain.step_back(values),
            Self::Dense(matrix) => {
                let mut product = Table::zeros(values.len(), 1);
                product.all_mut().add_product(matrix.all(), Table::column(values.to_vec()).all());
                product.entries
            }
        }
    }
}

fn start(states: usize) -> Vec<f64> {
    (0..states).map(|state| scramble(state) - 0.5).collect()
}

/// Takes out of `vector` its part along `unit`, and returns how much that was.
fn remove(vector: &mut [f64], unit: &[f64]) -> f64 {
    let part = dot(vector.iter().zip(unit));
    add_scaled(vector, &-part, unit);
    part
}

/// Scales a vector to length 1, and returns the length that it had.
fn to_unit(vector: &mut [f64]) -> f64 {
    let length = vector.iter().map(|value| value * value).sum::<f64>().sqrt();
    vector.iter_mut().for_each(|value| *value /= length);
    length
}
