//! What is integrated.

use mh_lanes::Lanes;

use crate::{Density, Evaluator, Function};

/// A function of either sign, evaluated in lanes. As a [`Density`] it is its absolute value.
///
/// Implement this when the function has vector code of its own.
/// [`Integral::new`](super::Integral::new) takes a plain closure.
pub trait Integrand: Density {
    /// Gives two values: the log of the absolute value, then a number of the function's sign.
    /// By default the function is never negative.
    fn signed(&self) -> Evaluator<'_> {
        let mut log_density = self.log_density();
        Box::new(move |points, active, values| {
            log_density(points, active, &mut values[..1]);
            values[1] = Lanes::ZERO;
        })
    }
}

impl Integrand for crate::Closure<'_> {}

impl Integrand for dyn Density + '_ {}

impl<I: Integrand + ?Sized> Integrand for &I {
    fn signed(&self) -> Evaluator<'_> {
        I::signed(self)
    }
}

/// A plain function that gives the integrand's own value.
pub(super) struct Plain<'a> {
    pub(super) dimension: usize,
    pub(super) function: Function<'a>,
}

impl Density for Plain<'_> {
    fn dimension(&self) -> usize {
        self.dimension
    }

    fn log_density(&self) -> Evaluator<'_> {
        let mut function = self.function.evaluator();
        Box::new(move |points, active, values| {
            function(points, active, values);
            values[0] = values[0].map(f64::abs).ln();
        })
    }

    /// A closure's cost can't be seen, but scalar code is much dearer than lanes.
    fn cost(&self) -> usize {
        100 * self.dimension
    }
}

impl Integrand for Plain<'_> {
    fn signed(&self) -> Evaluator<'_> {
        let mut function = self.function.evaluator();
        Box::new(move |points, active, values| {
            function(points, active, &mut values[1..]);
            values[0] = values[1].map(f64::abs).ln();
        })
    }
}
