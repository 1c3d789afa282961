//! The coefficients of formulas on bits: quadratic weights, and linear conditions.

use std::cmp::Ordering;
use std::ops::{Range, RangeInclusive};

use mh_lanes::{Lanes, WIDTH};

use super::store::Scope;
use crate::check::{Expression, Facts};
use crate::graph::Watch;
use crate::ir::{Binary, Node};
use crate::tape::Program;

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
        self.lowering.lower(self.node(expression)).ok()?.degree().filter(|&degree| degree <= 2)?;
        let program = self.compile_with_gradient(expression).ok()?;
        let origin = program.at(&vec![0.0; program.inputs()]);
        let (constant, slopes) = (origin[0], &origin[1..]);
        let mut found = Quadratic { constant, linear: slopes.to_vec(), pairs: Vec::new() };
        for (bit, other, weight) in hessian(&program, slopes, &self.lowering.graph.watch)? {
            match bit.cmp(&other) {
                Ordering::Less => found.pairs.push((bit, other, weight)),
                // A bit is its own square.
                Ordering::Equal => found.linear[bit] += 0.5 * weight,
                Ordering::Greater => {}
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
            match (condition.as_logic(), condition.as_comparison()) {
                (Some((Binary::Mul, a, b)), _) => pending.extend([a, b]),
                (_, Some((comparison, a, b))) => found.push(self.linear(comparison, a, b)?),
                _ => return None,
            }
            if found.len() + pending.len() > MOST_CONDITIONS {
                return None;
            }
        }
        Some(found)
    }

    fn linear(
        &self,
        comparison: Binary,
        a: Node<'_>,
        b: Node<'_>,
    ) -> Option<(Vec<f64>, RangeInclusive<f64>)> {
        // Beside whole numbers a constant decides just as its rounding does, and then the
        // difference is exact.
        let is_whole = |side: Node| self.lowering.range(side).is_ok_and(|range| range.whole);
        let difference = match comparison {
            _ if a.reads().variables && !is_whole(a) || b.reads().variables && !is_whole(b) => {
                return None;
            }
            Binary::Less => a.floor() - b.ceil(),
            Binary::AtMost => a.ceil() - b.floor(),
            _ => (is_whole(a) && is_whole(b)).then(|| a - b)?,
        };
        let Quadratic { constant, linear, pairs } = self.quadratic(&Expression::of(difference))?;
        let allowed = match comparison {
            Binary::Less => f64::NEG_INFINITY..=(-constant).next_down(),
            Binary::AtMost => f64::NEG_INFINITY..=-constant,
            _ => -constant..=-constant,
        };
        let is_exact = |weight: &f64| weight.fract() == 0.0 && weight.abs() < LARGEST_WEIGHT;
        (pairs.is_empty() && linear.iter().all(is_exact)).then_some((linear, allowed))
    }
}

/// Neighbouring columns of a Hessian, and the rows in which any of them has an entry.
struct Block {
    columns: Range<usize>,
    /// With the entry itself, if there is one column.
    rows: Vec<(usize, f64)>,
}

/// The entries of a quadratic's Hessian as `(column, row, entry)`, given its `slopes` at zero.
///
/// An evaluation splits a block of columns among the lanes, and blocks that have no row in common
/// share one. So a lattice takes a few dozen evaluations, however large it is.
fn hessian(
    program: &Program,
    slopes: &[f64],
    watch: &Watch,
) -> Option<impl Iterator<Item = (usize, usize, f64)>> {
    let size = slopes.len();
    let (mut point, mut outputs) = (vec![Lanes::ZERO; size], vec![Lanes::ZERO; 1 + size]);
    let rows = (0..size).map(|row| (row, f64::NAN)).collect();
    let mut blocks = vec![Block { columns: 0..size, rows }];
    for width in (0..=size.max(1).ilog(WIDTH)).rev().map(|level| WIDTH.pow(level)) {
        // Setting one bit changes a slope by exactly the entry. Several might cancel; NaNs can't.
        let probe = if width == 1 { 1.0 } else { f64::NAN };
        let (mut finer, mut entries) = (Vec::new(), 0);
        while !blocks.is_empty() {
            let round = take_disjoint(&mut blocks, size);
            for Block { columns, .. } in &round {
                columns.clone().for_each(|at| point[at][(at - columns.start) / width] = probe);
            }
            program.evaluate(&point, &mut outputs);
            for Block { columns, rows } in round {
                point[columns.clone()].fill(Lanes::ZERO);
                for (lane, first) in columns.clone().step_by(width).enumerate() {
                    let changes =
                        rows.iter().map(|&(row, _)| (row, outputs[1 + row][lane] - slopes[row]));
                    let rows = Vec::from_iter(changes.filter(|&(_, change)| change != 0.0));
                    entries += rows.len();
                    if entries > size + 2 * MOST_PAIRS {
                        return None;
                    }
                    let columns = first..columns.end.min(first + width);
                    finer.extend((!rows.is_empty()).then_some(Block { columns, rows }));
                }
            }
            watch.spend(program.cost());
            watch.check().ok()?;
        }
        blocks = finer;
    }
    Some(blocks.into_iter().flat_map(|Block { columns, rows }| {
        rows.into_iter().map(move |(row, entry)| (columns.start, row, entry))
    }))
}

/// Removes blocks, of which no two have a row in common, until no more would fit.
fn take_disjoint(blocks: &mut Vec<Block>, rows: usize) -> Vec<Block> {
    let mut is_taken = vec![false; rows];
    let fits = |block: &mut Block| {
        let is_free = block.rows.iter().all(|&(row, _)| !is_taken[row]);
        if is_free {
            block.rows.iter().for_each(|&(row, _)| is_taken[row] = true);
        }
        is_free
    };
    blocks.extract_if(.., fits).collect()
}
