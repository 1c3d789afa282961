//! Recording a trace: its inputs, its operations on many numbers, and the points that it rejects.

use std::cell::RefCell;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use mh_core::Lanes;
use mh_formula::{Binary, Distribution};
use mh_lanes::Generator;

use super::real::Real;
use super::store::{Call, Head, Id, MOST_ENTRIES, Opaque, TRACE, Term, Trace, is_full};
use crate::error::{Result, mistake};

struct Notes {
    /// 1 at the points where the statement in hand is run, and otherwise 0.
    is_reached: Real,
    penalty: Real,
    /// Whether random numbers are left to be drawn when the trace is replayed.
    records_draws: bool,
    /// Each number that has been confined, where, and to what.
    confined: HashSet<(Id, Option<Id>, u64, u64)>,
    memos: HashMap<MemoKey, Vec<Real>>,
}

/// A function's name, and what identifies each of its arguments.
type MemoKey = (&'static str, Vec<(bool, u64)>);

impl Default for Notes {
    fn default() -> Self {
        let (confined, memos) = Default::default();
        Self { is_reached: Real::ONE, penalty: Real::ZERO, records_draws: false, confined, memos }
    }
}

thread_local! {
    static NOTES: RefCell<Notes> = RefCell::default();
}

/// Runs `work` on a fresh trace. One recording may be made within another.
pub(crate) fn record<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, Trace)> {
    let outer = (TRACE.take(), NOTES.take());
    let result = work().and_then(|result| check_room().map(|()| result));
    let (trace, _) = (TRACE.replace(outer.0), NOTES.replace(outer.1));
    Ok((result?, trace))
}

/// −∞ at the points that have been rejected so far, and otherwise 0.
pub(crate) fn penalty() -> Real {
    NOTES.with_borrow(|notes| notes.penalty)
}

pub(crate) fn check_room() -> Result<()> {
    if !TRACE.with_borrow(is_full) {
        return Ok(());
    }
    let millions = MOST_ENTRIES / 1_000_000;
    Err(mistake!(
        Limit,
        "the density passes the limit of {millions} million operations and operands"
    )
    .remedy("use fewer data, or move what needs no parameters to `transformed data`"))
}

/// Some more coordinates of the point.
pub(crate) fn input(len: usize) -> Vec<Real> {
    TRACE.with_borrow_mut(|trace| trace.declare(len)).map(Real::Traced).collect()
}

/// The `len` outputs of a function.
pub(crate) fn call(function: Arc<dyn Opaque>, inputs: &[Real], len: usize) -> Vec<Real> {
    let known: Option<Vec<Lanes>> = inputs.iter().map(|x| x.known().map(Lanes::splat)).collect();
    if let Some(inputs) = known {
        let mut outputs = vec![Lanes::ZERO; len];
        function.evaluate(&inputs, &mut outputs, None);
        return outputs.iter().map(|output| Real::Known(output[0])).collect();
    }
    TRACE.with_borrow_mut(|trace| {
        let inputs = inputs.iter().map(|input| input.term()).collect();
        trace.calls.push(Call { function, inputs, variable: trace.variables.len() });
    });
    input(len)
}

/// Leaves this recording's random numbers to be drawn when it is replayed.
pub(crate) fn record_draws() {
    NOTES.with_borrow_mut(|notes| notes.records_draws = true);
}

/// A random number.
pub(crate) fn draw(
    distribution: Distribution,
    parameters: &[Real],
    generator: &mut Generator,
) -> Real {
    if NOTES.with_borrow(|notes| notes.records_draws) {
        return Real::push(Head::Draw(distribution), parameters.iter().map(|it| it.term()));
    }
    let lanes = |x: &Real| Lanes::splat(x.known().unwrap_or(f64::NAN));
    distribution.draw(&Vec::from_iter(parameters.iter().map(lanes)), generator)[0].into()
}

pub(crate) fn is_reached() -> Real {
    NOTES.with_borrow(|notes| notes.is_reached)
}

pub(crate) fn set_reached(is_reached: Real) {
    NOTES.with_borrow_mut(|notes| notes.is_reached = is_reached);
}

/// Rejects the points that reach this statement, and at which `broken` isn't zero.
pub(crate) fn forbid(broken: Real) {
    let penalty = is_reached().select(broken, 0.0).select(f64::NEG_INFINITY, 0.0);
    NOTES.with_borrow_mut(|notes| notes.penalty += penalty);
}

/// Rejects the points at which `broken` isn't zero. If that is all of them, it says why.
pub(crate) fn require(broken: Real, cause: impl FnOnce() -> String) -> Result<()> {
    match broken {
        Real::Known(0.0) => {}
        Real::Known(_) => return Err(mistake!(Value, "{}", cause())),
        Real::Traced(_) => forbid(broken),
    }
    Ok(())
}

/// Rejects the points at which a number is outside a range. Asking again adds nothing.
pub(crate) fn confine(node: Id, (low, high): (f64, f64)) {
    if (low, high) == (f64::NEG_INFINITY, f64::INFINITY) {
        return;
    }
    let key = (node, is_reached().term().node, high.to_bits(), low.to_bits());
    if NOTES.with_borrow_mut(|notes| notes.confined.insert(key)) {
        let below = (low > f64::NEG_INFINITY).then(|| Real::Traced(node).less(low));
        let above = (high < f64::INFINITY).then(|| Real::Traced(node).greater(high));
        below.into_iter().chain(above).for_each(forbid);
    }
}

/// A costly function, traced only once for each argument. A loop over rows would otherwise
/// factor the same matrix, or add up the same simplex, in every turn.
pub(crate) fn memo(name: &'static str, of: &[Real], work: impl FnOnce() -> Vec<Real>) -> Vec<Real> {
    if of.iter().all(|x| x.known().is_some()) {
        return work();
    }
    let bits = |x: &Real| match *x {
        Real::Known(number) => (true, number.to_bits()),
        Real::Traced(node) => (false, u64::from(node)),
    };
    let key = (name, of.iter().map(bits).collect());
    NOTES.with_borrow(|notes| notes.memos.get(&key).cloned()).unwrap_or_else(|| {
        let result = work();
        NOTES.with_borrow_mut(|notes| notes.memos.insert(key, result.clone()));
        result
    })
}

pub(crate) fn sum(items: impl IntoIterator<Item = Real>) -> Real {
    total(Head::Add, items.into_iter().map(Real::term))
}

/// The sum of products.
pub(crate) fn dot(pairs: impl IntoIterator<Item = (Real, Real)>) -> Real {
    let product = |pair| match pair {
        (Real::Known(weight), x) | (x, Real::Known(weight)) => x.term().times(weight),
        (a, b) => (a * b).term(),
    };
    total(Head::Linear, pairs.into_iter().map(product))
}

fn total(head: Head, terms: impl Iterator<Item = Term>) -> Real {
    let (mut number, mut nodes) = (0.0, Vec::new());
    for term in terms {
        match term.node {
            Some(_) => nodes.push(term),
            None => number += term.number,
        }
    }
    if nodes.is_empty() {
        return Real::Known(number);
    }
    Real::push(head, [Term::constant(number)].into_iter().chain(nodes))
}

/// A product, a maximum or a sum of exponentials, of `identity` and some items.
pub(crate) fn fold(op: Binary, identity: f64, items: impl IntoIterator<Item = Real>) -> Real {
    let (mut number, mut terms) = (identity, Vec::new());
    for item in items {
        match item {
            Real::Known(known) => number = op.apply(number, known),
            Real::Traced(node) => terms.push(Term::of(node)),
        }
    }
    match terms.is_empty() {
        true => Real::Known(number),
        false if number == identity => Real::push(Head::Fold(op), terms),
        false => Real::push(Head::Fold(op), terms).binary(op, number),
    }
}
