//! The exponential of a matrix, by scaling and squaring: eᴬ = (e^(A/2ˢ))^(2ˢ), where A/2ˢ is so small
//! that Taylor's series serves.
//!
//! Its derivative along E is the corner of the exponential of [[A, E], [0, A]], and the gradient is
//! the derivative at Aᵀ: Higham, "Functions of Matrices" (2008), chapters 3 and 10.

use std::sync::Arc;

use mh_core::Lanes;

use super::decompositions::product;
use super::function::{Function, of};
use crate::error::Result;
use crate::trace::{Opaque, call, memo};
use crate::value::{Matrix, Value};

/// With a norm of at most a half, the terms past this are below the rounding error.
const TERMS: usize = 14;
/// Past this many squarings, no digit would be left.
const MOST_SQUARINGS: f64 = 50.0;

pub(super) static FUNCTIONS: &[Function] = &[
    of("matrix_exp", 1, |x| Ok(exponential(&x[0])?.into())),
    of("matrix_exp_multiply", 2, |x| Ok(exponential(&x[0])?.times(&x[1].matrix()?)?.into())),
    of("scale_matrix_exp_multiply", 3, |x| {
        let scale = x[0].real()?;
        Ok(exponential(&x[1].map(|item| scale * item))?.times(&x[2].matrix()?)?.into())
    }),
];

fn exponential(value: &Value) -> Result<Matrix<'static>> {
    let Matrix { rows, items, .. } = value.square()?;
    let work = || call(Arc::new(Exponential(rows)), &items, items.len());
    Ok(Matrix::of(rows, rows, memo("matrix_exp", &items, work)))
}

/// For matrices of this size.
struct Exponential(usize);

/// A matrix, and its derivative if that is wanted.
type Dual = (Vec<Lanes>, Option<Vec<Lanes>>);

impl Exponential {
    fn times(&self, (a, of_a): &Dual, (b, of_b): &Dual) -> Dual {
        let times = |a, b| product(self.0, (a, (self.0, 1)), (b, (self.0, 1)));
        let slope = of_a.as_ref().zip(of_b.as_ref()).map(|(of_a, of_b)| {
            times(of_a, b).into_iter().zip(times(a, of_b)).map(|(x, y)| x + y).collect()
        });
        (times(a, b), slope)
    }

    fn of(&self, mut matrix: Dual) -> Dual {
        let scale = |(matrix, slope): &mut Dual, by: Lanes| {
            matrix.iter_mut().chain(slope.iter_mut().flatten()).for_each(|item| *item *= by);
        };
        let norm = matrix.0.iter().fold(Lanes::ZERO, |total, item| total + *item * *item);
        let squarings = norm.map(|square| (0.5 * square.log2() + 1.0).ceil().max(0.0));
        let squarings =
            squarings.map(|count| if count > MOST_SQUARINGS { f64::NAN } else { count });
        scale(&mut matrix, squarings.map(|count| (-count).exp2()));
        let mut result = matrix.clone();
        for term in (1..=TERMS).rev() {
            scale(&mut result, Lanes::splat(1.0 / term as f64));
            result.0.iter_mut().step_by(self.0 + 1).for_each(|item| *item += 1.0);
            if term > 1 {
                result = self.times(&matrix, &result);
            }
        }
        for done in 0..squarings.iter().fold(0.0_f64, |most, &count| most.max(count)) as u32 {
            let is_due = squarings.map(|count| f64::from(f64::from(done) < count));
            let square = self.times(&result, &result);
            let new = square.0.iter().chain(square.1.iter().flatten());
            let old = result.0.iter_mut().chain(result.1.iter_mut().flatten());
            old.zip(new).for_each(|(old, new)| *old = is_due.select(new, old));
        }
        result
    }
}

impl Opaque for Exponential {
    fn evaluate(&self, matrix: &[Lanes], outputs: &mut [Lanes], kept: Option<&mut Vec<Lanes>>) {
        outputs.copy_from_slice(&self.of((matrix.to_vec(), None)).0);
        if let Some(transposed) = kept {
            transposed.extend((0..matrix.len()).map(|n| matrix[n % self.0 * self.0 + n / self.0]));
        }
    }

    fn pull_back(&self, transposed: &[Lanes], of_outputs: &[Lanes], of_inputs: &mut [Lanes]) {
        let (_, slope) = self.of((transposed.to_vec(), Some(of_outputs.to_vec())));
        of_inputs.copy_from_slice(&slope.expect("it was asked for"));
    }

    fn cost(&self) -> usize {
        4 * TERMS * self.0.pow(3)
    }
}
