//! Some of a trace's nodes, compiled.
//!
//! An opaque function's outputs are further coordinates to the tape. So the tape that gives its
//! inputs is run first, and the chain rule is applied to it last.

use std::ops::Range;
use std::sync::Arc;

use mh_core::Lanes;
use mh_formula::{Binary, Concavity, Expression, Operation, Program, Scope, Variable};
use mh_lanes::{row_by_row, vectorised};

use super::emit::emit;
use crate::error::{ErrorKind, Mistake, Result};
use crate::trace::{Call, Head, Id, Opaque, Term, Trace};

/// Says whether the caller wants long work given up.
pub(crate) type Stop = Arc<dyn Fn() -> bool + Send + Sync>;

/// Only a density of this many coordinates is searched for modes, and so is read for concavity.
const MOST_READ: usize = 40;

pub(crate) struct Compiled {
    /// How many coordinates a point has, without the outputs of calls.
    pub(crate) dimension: usize,
    /// What the form of a density of few coordinates shows, if it calls nothing opaque.
    pub(crate) concavity: Option<Concavity>,
    stages: Vec<Stage>,
    last: Tapes,
}

/// A call, with the places of its inputs among its stage's, and of its outputs in the point.
type PlacedCall = (Arc<dyn Opaque>, Range<usize>, Range<usize>);

/// Calls that don't depend on each other.
struct Stage {
    calls: Vec<PlacedCall>,
    /// Its gradient is of the inputs times some weights, which follow the point.
    inputs: Tapes,
}

struct Tapes {
    value: Program,
    gradient: Option<Program>,
}

impl Compiled {
    /// There must be some roots, and only one if its gradient is wanted.
    pub(crate) fn new(
        trace: &Trace,
        roots: &[Term],
        wants_gradient: bool,
        stop: &Stop,
    ) -> Result<Self> {
        let of_calls: Vec<usize> = trace.calls.iter().map(|call| call.variable).collect();
        let mut order: Vec<usize> = (0..trace.variables.len()).collect();
        order.sort_by_key(|number| of_calls.binary_search(number).is_ok());
        let (mut coordinates, mut filled) = (vec![0..0; order.len()], 0);
        for &number in &order {
            coordinates[number] = filled..filled + trace.variables[number].len();
            filled = coordinates[number].end;
        }
        let mut concavity = None;
        let mut tapes = |roots: &[Term], scalar: fn(&mut Scope, Expression) -> Expression| {
            let (mut scope, stop) = (Scope::new(), Arc::clone(stop));
            scope.stop_when(move || stop());
            let vector = emit(trace, roots, &order, &mut scope);
            let value = scope.compile(std::slice::from_ref(&vector))?;
            if wants_gradient && trace.calls.is_empty() && filled <= MOST_READ {
                concavity = Some(scope.concavity(std::slice::from_ref(&vector), &[]));
            }
            let scalar = wants_gradient.then(|| scalar(&mut scope, vector));
            let gradient = scalar.map(|scalar| scope.compile_with_gradient(&scalar)).transpose()?;
            Ok::<_, Mistake>(Tapes { value, gradient })
        };
        let stage = |calls: Vec<&Call>| {
            let (mut inputs, mut places) = (Vec::new(), Vec::new());
            for call in calls {
                let own = inputs.len()..inputs.len() + call.inputs.len();
                places.push((Arc::clone(&call.function), own, coordinates[call.variable].clone()));
                inputs.extend(&call.inputs);
            }
            Ok(Stage { calls: places, inputs: tapes(&inputs, weighted)? })
        };
        Ok(Self {
            dimension: of_calls.first().map_or(filled, |&first| coordinates[first].start),
            stages: stages(trace).into_iter().map(stage).collect::<Result<_>>()?,
            last: tapes(roots, |_, only| only)?,
            concavity,
        })
    }

    /// Roughly how many arithmetic operations one point takes.
    pub(crate) fn cost(&self) -> usize {
        let of_calls = |stage: &Stage| stage.calls.iter().map(|call| call.0.cost()).sum::<usize>();
        let of_stages = self.stages.iter().map(|stage| stage.inputs.value.cost() + of_calls(stage));
        self.last.value.cost() + of_stages.sum::<usize>()
    }

    pub(crate) fn listing(&self) -> String {
        let tapes = self.stages.iter().map(|stage| &stage.inputs).chain([&self.last]);
        tapes.map(|tapes| tapes.gradient.as_ref().unwrap_or(&tapes.value).to_string()).collect()
    }

    /// Writes a row for each root.
    pub(crate) fn evaluate(&self, point: &[Lanes], rows: &mut [Lanes]) {
        match self.stages.is_empty() {
            true => self.last.value.evaluate(point, rows),
            false => self.last.value.evaluate(&self.extended(point, None), rows),
        }
    }

    /// Writes the root, and then its gradient.
    pub(crate) fn differentiate(&self, point: &[Lanes], rows: &mut [Lanes]) {
        if self.stages.is_empty() {
            return self.last.gradient().evaluate(point, rows);
        }
        let mut kept = Vec::new();
        let mut point = self.extended(point, Some(&mut kept));
        let width = point.len();
        let mut total = vec![Lanes::ZERO; 1 + width];
        self.last.gradient().evaluate(&point, &mut total);
        for stage in self.stages.iter().rev() {
            point.resize(width + stage.inputs.value.outputs(), Lanes::ZERO);
            for (function, inputs, outputs) in stage.calls.iter().rev() {
                let kept = kept.pop().expect("each call kept something");
                let weights = &mut point[width..][inputs.clone()];
                let of_outputs = &total[1..][outputs.clone()];
                function.pull_back(&kept, of_outputs, weights);
                clear_where_unused(of_outputs, weights);
            }
            let mut share = vec![Lanes::ZERO; 1 + point.len()];
            stage.inputs.gradient().evaluate(&point, &mut share);
            total.iter_mut().zip(share).skip(1).for_each(|(total, share)| *total += share);
        }
        rows.copy_from_slice(&total[..rows.len()]);
    }

    /// The point, followed by the outputs of every call.
    fn extended(&self, point: &[Lanes], mut kept: Option<&mut Vec<Vec<Lanes>>>) -> Vec<Lanes> {
        let mut point = point.to_vec();
        point.resize(self.last.value.inputs(), Lanes::ZERO);
        for stage in &self.stages {
            let mut all = vec![Lanes::ZERO; stage.inputs.value.outputs()];
            stage.inputs.value.evaluate(&point, &mut all);
            for (function, inputs, outputs) in &stage.calls {
                let own = kept.as_mut().map(|kept| kept.push_mut(Vec::new()));
                function.evaluate(&all[inputs.clone()], &mut point[outputs.clone()], own);
            }
        }
        point
    }
}

impl Tapes {
    fn gradient(&self) -> &Program {
        self.gradient.as_ref().expect("it was compiled with its gradient")
    }
}

/// A call in a branch that a point doesn't take may fail there, and its NaN mustn't reach the gradient.
fn clear_where_unused(of_outputs: &[Lanes], of_inputs: &mut [Lanes]) {
    vectorised!(|_| {
        let mut influence = Lanes::ZERO;
        for slope in of_outputs {
            influence += slope.map(f64::abs);
            row_by_row();
        }
        if influence.any(|it| it == 0.0) {
            of_inputs.iter_mut().for_each(|slope| *slope = influence.select(slope, &Lanes::ZERO));
        }
    });
}

/// The sum of a vector times some new coordinates.
fn weighted(scope: &mut Scope, vector: Expression) -> Expression {
    let weights = scope.declare("weights", Variable::real(vector.size()));
    scope
        .reduce(Binary::Add, &scope.apply(Operation::Binary(Binary::MaskedMul), &[weights, vector]))
}

/// The calls, each in the first stage after those that it depends on.
fn stages(trace: &Trace) -> Vec<Vec<&Call>> {
    let (mut stages, mut calls) = (Vec::<Vec<&Call>>::new(), trace.calls.iter().peekable());
    let (mut of_nodes, mut of_variables) = (Vec::new(), vec![0; trace.variables.len()]);
    for node in 0..if trace.calls.is_empty() { 0 } else { trace.len() as Id } {
        let after = |terms: &[Term]| {
            terms.iter().filter_map(|term| Some(of_nodes[term.node? as usize])).fold(0, usize::max)
        };
        while let Some(call) = calls.next_if(|call| trace.begins(call) == node) {
            let stage = after(&call.inputs);
            stages.resize(stages.len().max(stage + 1), Vec::new());
            stages[stage].push(call);
            of_variables[call.variable] = stage + 1;
        }
        of_nodes.push(match trace.head(node) {
            Head::Input(variable) => of_variables[variable as usize],
            _ => after(trace.terms(node)),
        });
    }
    stages
}

impl From<mh_formula::Error> for Mistake {
    fn from(error: mh_formula::Error) -> Self {
        let is_stopped = error.kind == mh_formula::ErrorKind::Stopped;
        let kind = if is_stopped { ErrorKind::Stopped } else { ErrorKind::Limit };
        Self::new(kind, error.message.replace("this formula", "this program"))
    }
}
