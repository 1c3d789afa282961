//! Chances that add up to 1, made from one coordinate fewer by breaking a stick.
//!
//! The kth of K chances takes the share logistic(zₖ − ln(K − k)) of what is left, so that zeros give
//! equal chances. Under a Dirichlet distribution these coordinates are independent. The Jacobian,
//! for the first K − 1 chances, is the product of all K.

use super::store::{Scope, Variable};
use crate::check::{Binding, Expression, Levels};
use crate::ir::Mark;

/// A variable whose elements are positive and add up to 1.
#[derive(Clone, Debug)]
pub struct Simplex {
    /// Its coordinates, which are unbounded.
    pub coordinates: Expression,
    /// What its name stands for.
    pub chances: Expression,
    /// What must be added to a log density of the chances, to make it one of the coordinates.
    pub log_jacobian: Expression,
}

impl Simplex {
    /// The coordinates that give some chances.
    pub fn coordinates_of(chances: &[f64]) -> Vec<f64> {
        let (mut coordinates, mut later) = (Vec::new(), 0.0);
        for (count, &chance) in chances.iter().rev().enumerate() {
            coordinates.extend((count > 0).then(|| (chance / later * count as f64).ln()));
            later += chance;
        }
        coordinates.into_iter().rev().collect()
    }
}

impl Scope {
    /// Declares a simplex of `len` chances, on the next `len − 1` coordinates of the point.
    ///
    /// # Panics
    ///
    /// If it has fewer than two.
    pub fn declare_simplex(&mut self, name: &str, len: usize, labels: Option<Levels>) -> Simplex {
        let (coordinates, ir) = (self.declare(name, Variable::real(len - 1)), &self.ir);
        let log_odds = self.node(&coordinates) - (len as f64 - ir.count(1, len - 1)).ln();
        let (taken, left) = (-(-log_odds).softplus(), (-log_odds.softplus()).scan(1.0));
        let logs = ir.join(&[taken, ir.number(0.0)]) + ir.join(&[ir.number(0.0), left]);
        let chances = Expression { labels, ..Expression::of(logs.exp().marked(Mark::Simplex)) };
        let log_jacobian = Expression::of(logs.sum());
        self.names.declared.insert(name.to_owned(), Binding::Variable(chances.clone()));
        Simplex { coordinates, chances, log_jacobian }
    }
}
