//! The coefficients of formulas on bits: quadratic weights, and linear conditions.

use std::ops::RangeInclusive;

use mh_lanes::{Lanes, WIDTH};

use crate::graph::{Binary, Node, Op};
use crate::{Expression, Scope};

/// Past this the pairs would cost more memory, and a flip more time, than the formula itself.
const MOST_PAIRS: usize = 4_000_000;
/// Every step checks each of them.
const MOST_CONDITIONS: usize = 256;
/// Thousands of whole numbers below this add up without rounding.
const LARGEST_WEIGHT: f64 = 1e11;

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
        let (mut point, mut outputs) = (vec![Lanes::ZERO; bits], vec![Lanes::ZERO; 1 + bits]);
        for first in (0..bits).step_by(WIDTH) {
            let batch = first..bits.min(first + WIDTH);
            batch.clone().for_each(|bit| point[bit][bit - first] = 1.0);
            program.evaluate(&point, &mut outputs);
            point[batch.clone()].fill(Lanes::ZERO);
            let slopes = &outputs[1..];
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

    /// Conditions on bits as the weights of a sum and the totals that it may have, if every one
    /// compares sums with whole weights. A flip then needs only a running total to be checked.
    pub fn linear_conditions(
        &self,
        conditions: &[Expression],
    ) -> Option<Vec<(Vec<f64>, RangeInclusive<f64>)>> {
        let scalars = conditions.iter().map(|each| (each.size() == 1).then(|| self.node(each)));
        let (mut pending, mut found) = (scalars.collect::<Option<Vec<_>>>()?, Vec::new());
        while let Some(condition) = pending.pop() {
            match condition.op() {
                Op::Binary(Binary::Mul, a, b) => pending.extend([a, b]),
                Op::Binary(comparison, a, b) => found.push(self.linear(comparison, a - b)?),
                _ => return None,
            }
            if found.len() + pending.len() > MOST_CONDITIONS {
                return None;
            }
        }
        Some(found)
    }

    /// The comparison of `difference` with zero.
    fn linear(
        &self,
        comparison: Binary,
        difference: Node<'_>,
    ) -> Option<(Vec<f64>, RangeInclusive<f64>)> {
        let Quadratic { constant, linear, pairs } =
            self.quadratic(&Expression::of(difference, 1))?;
        let allowed = match comparison {
            Binary::Less => f64::NEG_INFINITY..=(-constant).next_down(),
            Binary::AtMost => f64::NEG_INFINITY..=-constant,
            Binary::Equal => -constant..=-constant,
            _ => return None,
        };
        let is_exact = |weight: &f64| weight.fract() == 0.0 && weight.abs() < LARGEST_WEIGHT;
        (pairs.is_empty() && linear.iter().all(is_exact)).then_some((linear, allowed))
    }
}
