//! The solvers of a program's equations and integrals, which take as many steps as a point needs.
//!
//! Each is [opaque](crate::trace::Opaque) to the trace. What one lane gives never depends on another.

mod field;
mod linear;
mod newton;
mod ode;
mod quadrature;
mod steps;

pub(crate) use field::Field;
pub(crate) use newton::Root;
pub(crate) use ode::{Equation, Tolerances};
pub(crate) use quadrature::Integral;
