//! The lines under the headline.

use super::{Page, SHOWN_SQUARE, closed, set};
use crate::output::digits::{count, counted, plain, short};

impl Page<'_> {
    pub(super) fn kind(&mut self) {
        let chain = &self.subject.float;
        let Some(first) = closed(self.subject).next() else { return };
        let name = |state: usize| self.subject.names.get(state);
        let irreducible = match (0..chain.states())
            .find(|state| first.states.binary_search(state).is_err())
        {
            None => "yes: every state reaches every other".to_owned(),
            Some(other) => format!("no: {} never reaches {}", name(first.states[0]), name(other)),
        };
        let regular = match first.period {
            _ if !chain.is_irreducible() => "no: it is not irreducible".to_owned(),
            Some(period @ 2..) => {
                format!("no: every return takes a multiple of {} steps", count(period))
            }
            _ => {
                "yes: it is irreducible with period 1, so some power of its matrix is all positive"
                    .to_owned()
            }
        };
        let ends: Vec<_> = closed(self.subject)
            .filter(|class| class.states.len() == 1)
            .map(|class| class.states[0])
            .collect();
        let absorbing = match closed(self.subject).find(|class| class.states.len() > 1) {
            None => format!(
                "yes: every state reaches one that is never left, namely {}",
                set(self.subject, &ends)
            ),
            Some(_) if ends.is_empty() => "no: every state can be left".to_owned(),
            Some(class) => {
                format!("no: {} reaches no state that is never left", name(class.states[0]))
            }
        };
        self.outcome
            .fact("Irreducible", irreducible)
            .fact("Regular", regular)
            .fact("Absorbing", absorbing);
        let reversible = match (self.answers.reversible, chain.transient_states().first()) {
            (None, _) => return,
            (Some(true), _) => {
                "yes: in the long run each move is made as often as its reverse".to_owned()
            }
            (Some(false), Some(&state)) => {
                format!("no: {} is sooner or later left for good", name(state))
            }
            (Some(false), None) => {
                "no: in the long run some move is made more often than its reverse".to_owned()
            }
        };
        self.outcome.fact("Reversible", reversible);
    }

    pub(super) fn figures(&mut self) {
        let answers = self.answers;
        if let Some(diameter) = answers.diameter {
            self.outcome.fact(
                "Diameter",
                format!("{}, the longest of the shortest routes", counted(diameter, "step")),
            );
        }
        if let (Some(gap), Some(steps)) = (answers.spectral_gap, answers.mixing_time) {
            self.outcome.fact("Spectral gap", short(gap, 7));
            let unit = if steps == 1.0 { "step" } else { "steps" };
            self.outcome.fact(
                "Mixing time",
                format!("{} {unit}, to within 1/4 in total variation", plain(steps)),
            );
        }
        if let Some(kemeny) = &answers.kemeny {
            self.outcome.fact("Kemeny's constant", self.spelled(kemeny));
        }
        for (class, cost) in
            closed(self.subject).zip(answers.cost.per_step.iter().flatten()).take(SHOWN_SQUARE)
        {
            let within = if self.subject.float.is_irreducible() {
                String::new()
            } else {
                format!(", once in {}", set(self.subject, class.states))
            };
            self.outcome
                .fact("Cost per step", format!("{} in the long run{within}", self.spelled(cost)));
        }
        if let Some(convergence) = answers.convergence {
            let (sweeps, residual) =
                (counted(convergence.sweeps, "sweep"), short(convergence.residual, 2));
            self.outcome.fact("Iteration", format!("{sweeps}, leaving a residual of {residual}"));
        }
    }

    /// The answers for the state that the user named.
    pub(super) fn start(&mut self) {
        let Some(from) = self.problem.from else { return };
        let (answers, name) = (self.answers, self.subject.names.get(from));
        if let (Some(absorption), Ok(row)) =
            (&answers.absorption, self.subject.float.transient_states().binary_search(&from))
        {
            self.outcome
                .fact(format!("Mean steps from {name}"), self.spelled(&absorption.time[row]));
            let chances = absorption.probability.iter().flat_map(|chances| &chances[row]);
            for (class, chance) in closed(self.subject)
                .zip(chances)
                .filter(|(_, chance)| chance.float() > 0.0)
                .take(SHOWN_SQUARE)
            {
                self.outcome.fact(
                    format!("Ends in {}", set(self.subject, class.states)),
                    self.spelled(chance),
                );
            }
            if let Some(costs) = &answers.cost.until_absorption {
                self.outcome.fact("Mean cost until then", self.spelled(&costs[row]));
            }
        }
        if let (Some(costs), Some(steps)) = (&answers.cost.after, self.problem.after()) {
            self.outcome.fact(
                format!("Mean cost of {}", counted(steps, "step")),
                self.spelled(&costs[from]),
            );
        }
    }
}
