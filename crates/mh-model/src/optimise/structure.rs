//! What the form of a function on bits and permutations lets a search do faster.

use mh_combinatorial::Space;
use mh_combinatorial::optimise::{Incremental, Structure, search, search_with};
use mh_combinatorial::quadratic::{Assignment, Quadratic};
use mh_core::optimise::{NoOptimum, Objective, Optimum, Relation};
use mh_core::{Plan, Solution, Stopped, Support};
use mh_formula::{Circuit, Pairs, Running};

use super::objective::Compiled;

/// The best way that there is to search some discrete variables.
pub(super) enum Form {
    /// A polynomial of degree two in bits, with no condition, and its constant.
    Quadratic(Quadratic, f64),
    Circuit(Circuit, Vec<Pairs>),
    /// Nothing is known, or the states are so few that nothing need be.
    Opaque,
}

impl Form {
    pub(super) fn of(objective: &Compiled<'_>) -> Self {
        let support = objective.support();
        if objective.code.is_some() || Space::on(&support).and_then(|it| it.states()).is_some() {
            return Self::Opaque;
        }
        let scope = objective.domain.scope();
        let is_free = objective.constraints.is_empty() && objective.start().is_empty();
        if is_free
            && support.iter().all(|it| matches!(it, Support::Bits(_)))
            && let Some(form) = scope.quadratic(&objective.value)
        {
            let linear = form.linear.iter().enumerate().map(|(bit, &weight)| (bit, bit, weight));
            let terms = Vec::from_iter(linear.chain(form.pairs));
            if let Ok(problem) = Quadratic::qubo(form.linear.len(), &terms) {
                return Self::Quadratic(problem, form.constant);
            }
        }
        let gaps = objective.constraints.iter().map(|it| it.gap.clone());
        let outputs = Vec::from_iter([objective.value.clone()].into_iter().chain(gaps));
        match (scope.circuit(&outputs), &support[..]) {
            (Some(circuit), [Support::Permutation(_)]) => {
                let (rest, pairs) = circuit.without_pairs();
                Self::Circuit(rest, pairs)
            }
            (Some(circuit), _) => Self::Circuit(circuit, Vec::new()),
            (None, _) => Self::Opaque,
        }
    }

    pub(super) fn search(
        self,
        objective: &Compiled<'_>,
        plan: &Plan,
    ) -> Result<Solution<Optimum>, NoOptimum> {
        match self {
            Self::Quadratic(problem, constant) => {
                let goal = plan.goal.map(|goal| goal - constant);
                let mut found = problem.optimise(&Plan { goal, ..plan.clone() });
                // Its proof is of the coefficients, which were rounded, and not of the formula.
                if found.effort.stopped == Stopped::Optimal {
                    found.effort.stopped = Stopped::Precision;
                }
                let afresh = |Assignment { bits, .. }| {
                    let point = Vec::from_iter(bits.into_iter().map(f64::from));
                    Optimum { value: objective.program.at(&point)[0], point, optimal: false }
                };
                Ok(found.map(afresh, |value| value + constant))
            }
            Self::Circuit(circuit, pairs) => {
                search_with(objective, Some(&structure(objective, &circuit, pairs)), plan)
            }
            Self::Opaque => search(objective, plan),
        }
    }
}

fn structure<'a>(objective: &Compiled, circuit: &'a Circuit, pairs: Vec<Pairs>) -> Structure<'a> {
    let is_bit = |support: &Support| vec![matches!(support, Support::Bits(_)); support.size()];
    let are_bits = Vec::from_iter(objective.support().iter().flat_map(is_bit));
    let equalities = (1..).zip(objective.relations()).filter(|it| *it.1 == Relation::Equal);
    let mut groups = Vec::from_iter(equalities.map(|(output, _)| circuit.summed_inputs(output)));
    groups.retain(|group| group.len() > 1 && group.iter().all(|&position| are_bits[position]));
    let are_exact = objective.constraints.iter().flat_map(|it| vec![it.is_whole; it.gap.size()]);
    Structure {
        incremental: Box::new(|| Box::new(Gates(Running::new(circuit)))),
        reach: circuit.reach(),
        pairs: pairs.into_iter().map(|Pairs { weights, table }| [weights, table]).collect(),
        groups,
        are_exact: are_exact.collect(),
    }
}

struct Gates<'a>(Running<'a>);

impl Incremental for Gates<'_> {
    fn reset(&mut self, state: &[f64], outputs: &mut [f64]) {
        self.0.reset(state, outputs);
    }

    fn try_change(&mut self, edits: &[(usize, f64)], changed: &mut Vec<(usize, f64)>) {
        self.0.try_change(edits, changed);
    }

    fn settle(&mut self, is_kept: bool) {
        self.0.settle(is_kept);
    }
}
