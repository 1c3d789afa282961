//! The JSON result.

use super::answers::Answers;
use super::build::{Problem, Subject};
use super::simulate::Walk;
use super::value::{Form, Rows, Written};
use crate::output::{Json, Outcome};

type Fields = Vec<(&'static str, Json)>;

pub(super) fn add(
    outcome: &mut Outcome,
    problem: &Problem,
    answers: &Answers,
    walk: Option<&Walk>,
) {
    let mut fields = structure(&problem.chain);
    fields.push(("reversible", answers.reversible.into()));
    fields.extend(numbers(problem, answers, Form::Float));
    if problem.is_full() {
        // A whole number, unless it is too large to be one exactly.
        let steps = |steps: f64| if steps < 9e15 { Json::from(steps as u64) } else { steps.into() };
        fields.push(("spectral_gap", answers.spectral_gap.into()));
        fields.push(("mixing_time", answers.mixing_time.map(steps).into()));
        fields.push(("diameter", answers.diameter.into()));
    }
    fields.extend(walk.map(|walk| ("visits", walk.visits.as_slice().into())));
    if let Some(convergence) = answers.convergence {
        fields.extend([
            ("residual", convergence.residual.into()),
            ("sweeps", convergence.sweeps.into()),
        ]);
    }
    if problem.chain.exact.is_some() {
        fields.push(("exact", Json::object(numbers(problem, answers, Form::Exact))));
    }
    for (key, value) in fields {
        outcome.field(key, value);
    }
}

fn structure(subject: &Subject) -> Fields {
    let chain = &subject.float;
    let classes = chain.classes().map(|class| {
        let states = names(subject, class.states.iter().copied());
        Json::object([
            ("states", states),
            ("closed", class.closed.into()),
            ("period", class.period.into()),
        ])
    });
    vec![
        ("states", names(subject, 0..chain.states())),
        ("classes", classes.collect()),
        ("irreducible", chain.is_irreducible().into()),
        ("regular", chain.is_regular().into()),
        ("absorbing", chain.is_absorbing().into()),
    ]
}

/// The keys that come in both forms. An answer that is missing is null among floats, and left out
/// among fractions.
fn numbers(problem: &Problem, answers: &Answers, form: Form) -> Fields {
    let Answers { cost, .. } = answers;
    let (is_full, has_steps) = (problem.is_full(), problem.after().is_some());
    let wanted = |entries: Vec<(&'static str, bool, Option<Json>)>| -> Fields {
        let fill = |value: Option<Json>| value.or((form == Form::Float).then_some(Json::Null));
        entries
            .into_iter()
            .filter(|(_, is_wanted, _)| *is_wanted)
            .filter_map(|(key, _, value)| Some((key, fill(value)?)))
            .collect()
    };
    let absorption = answers.absorption.as_ref().and_then(|found| {
        Some(Json::object(wanted(vec![
            (
                "from",
                true,
                Some(names(&problem.chain, problem.chain.float.transient_states().iter().copied())),
            ),
            ("time", true, Some(found.time.json(form)?)),
            ("time_variance", true, found.time_variance.json(form)),
            ("probability", true, found.probability.json(form)),
            ("fundamental", is_full, answers.fundamental.json(form)),
        ])))
    });
    let (distribution, cost_after) = match problem.from {
        Some(from) => (
            answers.distribution.as_ref().and_then(|rows| rows[0].json(form)),
            cost.after.as_ref().and_then(|costs| costs[from].json(form)),
        ),
        None => (answers.distribution.json(form), cost.after.json(form)),
    };
    let cost = wanted(vec![
        ("until_absorption", true, cost.until_absorption.json(form)),
        ("after", true, cost_after),
        ("per_step", true, cost.per_step.json(form)),
    ]);
    let part = |(part, stationary): (&Subject, &Option<Rows>)| {
        let mut fields = if form == Form::Float { structure(part) } else { Vec::new() };
        fields.extend(wanted(vec![("stationary", true, stationary.json(form))]));
        Json::object(fields)
    };
    wanted(vec![
        ("matrix", problem.is_built && is_full, answers.matrix.json(form)),
        ("stationary", true, answers.stationary.json(form)),
        ("absorption", true, absorption),
        ("distribution", has_steps, distribution),
        ("cost", !problem.costs.is_empty(), Some(Json::object(cost))),
        (
            "parts",
            !problem.parts.is_empty(),
            Some(problem.parts.iter().zip(&answers.parts).map(part).collect()),
        ),
        ("first_passage", is_full, answers.first_passage.json(form)),
        ("kemeny", is_full, answers.kemeny.json(form)),
    ])
}

fn names(subject: &Subject, states: impl Iterator<Item = usize>) -> Json {
    states.map(|state| subject.names.get(state).into_owned()).collect()
}
