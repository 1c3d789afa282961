//! The coefficients of a formula on bits that is a polynomial of degree two or less.

use mh_lanes::{Lanes, WIDTH};

use crate::{Expression, Scope};

/// Past this the pairs would cost more memory, and a flip more time, than the formula itself.
const MOST_PAIRS: usize = 4_000_000;

/// `constant + Σ linear[i]·x[i] + Σ weight·x[i]·x[j]`, for coordinates that are 0 or 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Quadratic {
    /// The value when every bit is 0.
    pub constant: f64,
    /// What each bit adds by itself.
    pub linear: Vec<f64>,
    /// `(i, j, weight)` with `i < j`, for each pair of bits that interact.
    pub pairs: Vec<(usize, usize, f64)>,
}

impl Scope {
    /// A scalar expression in bits as a [`Quadratic`], if it is written as one and has no
    /// more than four million pairs.
    ///
    /// A flip then costs only as much as the bit has neighbours.
    pub fn quadratic(&self, expression: &Expression) -> Option<Quadratic> {
        self.node(expression).degree().filter(|&degree| degree <= 2)?;
        let program = self.compile_with_gradient(expression).ok()?;
        let bits = program.inputs();
        let origin = program.at(&vec![0.0; bits]);
        let mut found = Quadratic { constant: origin[0], linear: Vec::new(), pairs: Vec::new() };
        // Setting one bit changes another's slope by exactly the weight of their pair.
        let mut evaluator = program.evaluator();
        for first in (0..bits).step_by(WIDTH) {
            let batch = first..bits.min(first + WIDTH);
            evaluator.point_mut().fill(Lanes::ZERO);
            batch.clone().for_each(|bit| evaluator.point_mut()[bit][bit - first] = 1.0);
            let slopes = &evaluator.run()[1..];
            let own = |bit: usize| 0.5 * (origin[1 + bit] + slopes[bit][bit - first]);
            found.linear.extend(batch.clone().map(own));
            for (other, slopes) in slopes.iter().enumerate().skip(first) {
                let pair = |bit: usize| (bit, other, slopes[bit - first] - origin[1 + other]);
                let pairs = (first..batch.end.min(other)).map(pair);
                found.pairs.extend(pairs.filter(|&(.., weight)| weight != 0.0));
            }
            if found.pairs.len() > MOST_PAIRS {
                return None;
            }
        }
        let weights = found.pairs.iter().map(|(.., weight)| weight);
        weights.chain(&found.linear).chain(&origin).all(|x| x.is_finite()).then_some(found)
    }
}
