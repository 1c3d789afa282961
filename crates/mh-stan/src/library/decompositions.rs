//! QR, and the eigenvalues and eigenvectors of a symmetric matrix.
//!
//! Those are found by Jacobi's rotations. If A = QΛQᵀ, the gradient with respect to A is
//! Q(Λ̄ + F∘QᵀQ̄)Qᵀ, where Fᵢⱼ = 1/(λⱼ − λᵢ) off the diagonal: Giles, "An extended collection of
//! matrix derivative results for forward and reverse mode algorithmic differentiation" (2008).

use std::sync::Arc;

use mh_core::Lanes;
use mh_lanes::{Math, row_by_row, vectorised};

use super::function::{Function, of};
use crate::error::{Result, mistake};
use crate::syntax::tree::Kind;
use crate::trace::{Opaque, Real, call, memo};
use crate::value::{Matrix, Value, elements};

/// Convergence is quadratic, and takes under ten sweeps. Only NaN goes on to this many.
const MOST_SWEEPS: usize = 40;

pub(super) static FUNCTIONS: &[Function] = &[
    of("eigenvalues_sym", 1, |x| {
        Ok(Value::list(Kind::Vector, eigen(&x[0])?.into_iter().take(x[0].shape()[0])))
    }),
    of("eigenvectors_sym", 1, |x| Ok(x[0].holding(eigen(&x[0])?.split_off(x[0].shape()[0])))),
    of("qr_R", 1, |x| Ok(qr(&x[0], false)?.0.into())),
    of("qr_Q", 1, |x| Ok(qr(&x[0], true)?.1.transposed().into())),
    of("qr_thin_R", 1, |x| Ok(thin_r(&x[0])?.into())),
    of("qr_thin_Q", 1, |x| {
        let solved = thin_r(&x[0])?.transposed().solve_lower(&x[0].matrix()?.transposed())?;
        if solved.items.iter().any(|item| item.known().is_some_and(|item| !item.is_finite())) {
            return Err(mistake!(Value, "`qr_thin_Q` needs columns that are linearly independent"));
        }
        Ok(solved.transposed().into())
    }),
];

/// R, with no negative number on its diagonal, and if wanted Qᵀ.
fn qr(value: &Value, wants_q: bool) -> Result<(Matrix<'static>, Matrix<'static>)> {
    let matrix = value.matrix()?;
    let (rows, width) = (matrix.rows, if wants_q { matrix.rows } else { 0 });
    elements(&[rows, width])?;
    let (upper, turned) =
        matrix.reflect(&Matrix::from_fn(rows, width, |i, j| usize::from(i == j).into()))?;
    let signs: Vec<Real> = upper.diagonal().collect();
    let signed = |m: &Matrix<'_>| {
        Matrix::from_fn(rows, m.columns, |i, j| {
            signs.get(i).unwrap_or(&Real::ONE).signing(m[(i, j)])
        })
    };
    Ok((signed(&upper), signed(&turned)))
}

fn thin_r(value: &Value) -> Result<Matrix<'static>> {
    let (upper, _) = qr(value, false)?;
    if upper.rows < upper.columns {
        return Err(value.is_not("a matrix with no more columns than rows"));
    }
    Ok(Matrix::from_fn(upper.columns, upper.columns, |i, j| upper[(i, j)]))
}

/// The eigenvalues in increasing order, and then a matrix with an eigenvector in each column.
fn eigen(value: &Value) -> Result<Vec<Real>> {
    let matrix = value.square()?;
    matrix.require_symmetric()?;
    let size = matrix.rows;
    Ok(memo("eigen", &matrix.items, || {
        call(Arc::new(Eigen(size)), &matrix.items, size + size * size)
    }))
}

/// For matrices of this size.
struct Eigen(usize);

impl Opaque for Eigen {
    fn evaluate(&self, inputs: &[Lanes], outputs: &mut [Lanes], kept: Option<&mut Vec<Lanes>>) {
        let size = self.0;
        // Until the end, each eigenvector is a row.
        let (mut matrix, mut vectors) = (inputs.to_vec(), vec![Lanes::ZERO; size * size]);
        (0..size).for_each(|n| vectors[n * size + n] = Lanes::splat(1.0));
        // What is below the rounding error of the largest entry is as good as zero.
        let larger =
            |most: Lanes, item: &Lanes| Lanes::from_fn(|lane| most[lane].max(item[lane].abs()));
        let negligible = inputs.iter().fold(Lanes::ZERO, larger) * f64::EPSILON;
        for _ in 0..MOST_SWEEPS {
            let pairs = (0..size).flat_map(|q| (0..q).map(move |p| (p, q)));
            if pairs
                .filter(|&pair| self.rotate(&mut matrix, &mut vectors, pair, &negligible))
                .count()
                == 0
            {
                break;
            }
        }
        for lane in 0..Lanes::ZERO.len() {
            let eigenvalue = |n: usize| matrix[n * size + n][lane];
            let mut order: Vec<usize> = (0..size).collect();
            order.sort_by(|&a, &b| eigenvalue(a).total_cmp(&eigenvalue(b)));
            for (j, &from) in order.iter().enumerate() {
                outputs[j][lane] = eigenvalue(from);
                // The sign is arbitrary. Fixing it keeps the vectors continuous almost everywhere.
                let sign = vectors[from * size][lane].signum();
                for i in 0..size {
                    outputs[size + i * size + j][lane] = sign * vectors[from * size + i][lane];
                }
            }
        }
        if let Some(kept) = kept {
            outputs.clone_into(kept);
        }
    }

    fn pull_back(&self, kept: &[Lanes], of_outputs: &[Lanes], of_inputs: &mut [Lanes]) {
        let size = self.0;
        let ((values, vectors), (of_values, of_vectors)) =
            (kept.split_at(size), of_outputs.split_at(size));
        let (along, across) = ((size, 1), (1, size));
        let turned = product(size, (vectors, across), (of_vectors, along));
        // A is symmetric, so only the symmetric part counts. Taking it before dividing keeps
        // eigenvalues that are nearly equal from making large numbers that must cancel.
        let item = |i: usize, j: usize| {
            let (twist, gap) = (turned[i * size + j] - turned[j * size + i], values[j] - values[i]);
            if i == j { of_values[i] } else { gap.select(&(0.5 * twist / gap), &Lanes::ZERO) }
        };
        let middle: Vec<Lanes> = (0..size * size).map(|n| item(n / size, n % size)).collect();
        let left = product(size, (vectors, along), (&middle, along));
        of_inputs.copy_from_slice(&product(size, (&left, along), (vectors, across)));
    }

    fn cost(&self) -> usize {
        60 * self.0.pow(3)
    }
}

/// A matrix, and how far apart its rows and its columns lie.
pub(super) type Strided<'a> = (&'a [Lanes], (usize, usize));

/// Of two square matrices.
pub(super) fn product(
    size: usize,
    (a, a_step): Strided<'_>,
    (b, b_step): Strided<'_>,
) -> Vec<Lanes> {
    let mut product = Vec::with_capacity(size * size);
    vectorised!(|math| for n in 0..size * size {
        let (row, column, mut total) = (n / size * a_step.0, n % size * b_step.1, Lanes::ZERO);
        for k in 0..size {
            total = math.add_product(&total, &a[row + k * a_step.1], &b[k * b_step.0 + column]);
        }
        product.push(total);
    });
    product
}

impl Eigen {
    /// Clears one pair of entries of the lower triangle, in each lane where they matter, and says
    /// whether there was one.
    fn rotate(
        &self,
        matrix: &mut [Lanes],
        vectors: &mut [Lanes],
        (p, q): (usize, usize),
        negligible: &Lanes,
    ) -> bool {
        let at = |i: usize, j: usize| i.max(j) * self.0 + i.min(j);
        let (off, gap) = (matrix[at(p, q)], matrix[at(q, q)] - matrix[at(p, p)]);
        let matters = Lanes::from_fn(|lane| f64::from(off[lane].abs() > negligible[lane]));
        if !matters.any(|matters| matters > 0.0) {
            return false;
        }
        vectorised!(|math| {
            let tangent = (gap / (off * 2.0))
                .map(|it| (1.0 / (it.abs() + (it * it + 1.0).sqrt())).copysign(it));
            let tangent = matters.select(&tangent, &Lanes::ZERO);
            let cosine = tangent.map(|tangent| 1.0 / (1.0 + tangent * tangent).sqrt());
            let sine = tangent * cosine;
            for k in 0..self.0 {
                turn(math, vectors, (p * self.0 + k, q * self.0 + k), &cosine, &sine);
                if k != p && k != q {
                    turn(math, matrix, (at(k, p), at(k, q)), &cosine, &sine);
                }
            }
            matrix[at(p, p)] -= tangent * off;
            matrix[at(q, q)] += tangent * off;
            matrix[at(p, q)] = matters.select(&Lanes::ZERO, &off);
        });
        true
    }
}

#[inline(always)]
fn turn(math: Math, items: &mut [Lanes], (a, b): (usize, usize), cosine: &Lanes, sine: &Lanes) {
    let (first, second) = (items[a], items[b]);
    items[a] = math.add_product(&(*cosine * first), &-*sine, &second);
    items[b] = math.add_product(&(*cosine * second), sine, &first);
    row_by_row();
}
