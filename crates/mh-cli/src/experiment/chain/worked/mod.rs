//! The result for people, as a worked solution: what kind of chain it is and why, then the tables.

use markov_exact::Class;

use super::answers::{Absorption, Answers};
use super::build::{Problem, Subject};
use super::simulate::Walk;
use super::value::{Row, Rows, Value};
use crate::output::digits::{count, counted, plain, short};
use crate::output::{Grid, Outcome, Plot};

/// Wider tables than this are left to the web page and the JSON.
pub(super) const SHOWN_SQUARE: usize = 12;
/// Longer lists than this show their largest entries.
const SHOWN_LIST: usize = 60;
const SHOWN_LARGEST: usize = 20;

pub(super) fn headline(subject: &Subject) -> String {
    let (chain, states) = (&subject.float, counted(subject.names.len(), "state"));
    match chain.classes().next().and_then(|class| class.period) {
        _ if chain.is_regular() => format!("A regular chain of {states}"),
        Some(period) if chain.is_irreducible() => {
            format!("An irreducible chain of {states}, with period {}", count(period))
        }
        _ if chain.is_absorbing() => format!("An absorbing chain of {states}"),
        _ => format!(
            "A reducible chain of {states}, with {}",
            counted(closed(subject).count(), "closed class")
        ),
    }
}

pub(super) fn describe(
    outcome: &mut Outcome,
    problem: &Problem,
    answers: &Answers,
    walk: Option<&Walk>,
) {
    let mut page = Page { outcome, problem, subject: &problem.chain, answers };
    page.kind();
    page.figures();
    page.start();
    page.tables(walk);
}

/// Adds the pictures for the web page.
pub(super) fn draw(outcome: &mut Outcome, problem: &Problem, answers: &Answers) {
    let Subject { names, float: chain, .. } = &problem.chain;
    let name = |state| names.get(state).into_owned();
    // With damping every row is full, which for a large chain is too much to go through.
    if problem.config.damping.is_none() || chain.states() <= 3000 {
        let row =
            |from| chain.moves_from(from).into_iter().map(move |(to, chance)| (from, to, chance));
        outcome.plot(Plot::chain("Moves", chain.states(), name, (0..chain.states()).flat_map(row)));
    }
    let mut bars = |title: &str, states: &[usize], values: &Row| {
        let shown = shown_places(values, 2 * SHOWN_LARGEST);
        let title = if shown.len() < values.len() {
            format!("{title}: the largest")
        } else {
            title.to_owned()
        };
        outcome.plot(Plot::bars(
            title,
            shown.into_iter().map(|place| (name(states[place]), values[place].float())),
        ));
    };
    let classes = closed(&problem.chain).zip(answers.stationary.iter().flatten());
    for (class, chances) in classes.filter(|(class, _)| class.states.len() > 1).take(4) {
        bars("Stationary distribution", class.states, chances);
    }
    if let Some(absorption) = &answers.absorption {
        bars("Mean steps until absorption", chain.transient_states(), &absorption.time);
    }
}

struct Page<'a> {
    outcome: &'a mut Outcome,
    problem: &'a Problem<'a>,
    subject: &'a Subject,
    answers: &'a Answers,
}

impl Page<'_> {
    fn kind(&mut self) {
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

    fn figures(&mut self) {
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
    fn start(&mut self) {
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

    fn tables(&mut self, walk: Option<&Walk>) {
        let (answers, subject) = (self.answers, self.subject);
        let (all, transient): (Vec<_>, _) =
            ((0..subject.names.len()).collect(), subject.float.transient_states());
        self.square(
            "Chance of moving from the row's state to the column's",
            &all,
            answers.matrix.as_ref(),
        );
        if !subject.float.is_irreducible() {
            self.classes();
        }
        for (number, (part, stationary)) in
            self.problem.parts.iter().zip(&answers.parts).enumerate()
        {
            self.stationary(
                &format!("Stationary distribution of part {} alone", number + 1),
                part,
                stationary.as_ref(),
            );
        }
        self.stationary("Stationary distribution", subject, answers.stationary.as_ref());
        if let Some(absorption) = &answers.absorption {
            self.absorption(absorption);
        }
        self.square(
            "Fundamental matrix: mean visits to the column's state, from the row's",
            transient,
            answers.fundamental.as_ref(),
        );
        if let (Some(rows), Some(steps)) = (&answers.distribution, self.problem.after()) {
            let steps = counted(steps, "step");
            match self.problem.from {
                Some(from) => self.list(
                    &format!("After {steps} from {}", subject.names.get(from)),
                    subject,
                    &all,
                    "chance",
                    &rows[0],
                ),
                None => self.square(
                    &format!("Chance of being in the column's state {steps} after the row's"),
                    &all,
                    Some(rows),
                ),
            }
            if let Some(costs) = answers.cost.after.as_ref().filter(|_| self.problem.from.is_none())
            {
                self.list(
                    &format!("Mean cost of {steps}, by starting state"),
                    subject,
                    &all,
                    "cost",
                    costs,
                );
            }
        }
        if subject.float.is_irreducible() {
            self.square(
                "Mean first passage: steps from the row's state to the column's",
                &all,
                answers.first_passage.as_ref(),
            );
        } else if let Some(times) = &answers.first_passage {
            self.outcome.grid(
                square(
                    subject,
                    "Mean first passage: steps from the row's state to the column's",
                    &all,
                    times,
                )
                .report_only(),
            );
        }
        if let Some(walk) = walk {
            self.visits(walk);
        }
    }

    fn classes(&mut self) {
        let describe = |class: Class| {
            let kind = match (class.closed, class.states.len()) {
                (false, _) => "transient",
                (true, 1) => "absorbing",
                (true, _) => "closed",
            };
            [
                set(self.subject, class.states),
                kind.to_owned(),
                class.period.map_or("–".into(), count),
            ]
        };
        let classes: Vec<_> = self.subject.float.classes().collect();
        let is_short = classes.len() <= SHOWN_LARGEST;
        let grid = Grid::new(
            "Classes of states that reach each other",
            ["states", "kind", "period"],
            classes.into_iter().map(describe),
        );
        self.outcome.grid(if is_short { grid } else { grid.report_only() });
    }

    fn stationary(&mut self, title: &str, subject: &Subject, distributions: Option<&Rows>) {
        let classes = closed(subject).zip(distributions.into_iter().flatten());
        let is_whole = subject.float.is_irreducible();
        for (class, chances) in
            classes.filter(|(class, _)| is_whole || class.states.len() > 1).take(SHOWN_SQUARE)
        {
            let title = if is_whole {
                title.to_owned()
            } else {
                format!("{title} within {}", set(subject, class.states))
            };
            self.list(&title, subject, class.states, "chance", chances);
        }
    }

    fn absorption(&mut self, found: &Absorption) {
        let transient = self.subject.float.transient_states();
        let places = if transient.len() <= SHOWN_LIST { transient.len() } else { SHOWN_LARGEST };
        let mut columns = vec![
            ("mean steps".to_owned(), cells(&found.time[..places])),
            ("variance".to_owned(), cells(&found.time_variance[..places])),
        ];
        columns.extend(
            self.answers
                .cost
                .until_absorption
                .iter()
                .map(|costs| ("mean cost".to_owned(), cells(&costs[..places]))),
        );
        if let Some(chances) = found.probability.as_ref().filter(|chances| chances[0].len() > 1) {
            for (column, class) in closed(self.subject).enumerate().take(SHOWN_SQUARE / 2) {
                let values = chances[..places].iter().map(|row| &row[column]);
                columns
                    .push((format!("ends in {}", set(self.subject, class.states)), cells(values)));
            }
        }
        let header = ["from"].into_iter().chain(columns.iter().map(|(name, _)| name.as_str()));
        let row = |place: usize| {
            [self.subject.names.get(transient[place]).into_owned()]
                .into_iter()
                .chain(columns.iter().map(move |(_, cells)| cells[place].clone()))
        };
        let title = if self.subject.float.is_absorbing() {
            "Until absorption"
        } else {
            "Until a closed class is entered"
        };
        self.outcome.grid(Grid::new(
            some_of(title, "first", places, transient.len()),
            header,
            (0..places).map(row),
        ));
    }

    fn visits(&mut self, walk: &Walk) {
        // The walk's long run is that of the class in which it ended.
        let mut classes = closed(self.subject).zip(self.answers.stationary.iter().flatten());
        let settled = classes.find(|(class, _)| class.states.binary_search(&walk.end).is_ok());
        let shares: Row = walk.visits.iter().map(|&share| Value::Float(share)).collect();
        let places = shown_places(&shares, SHOWN_LIST);
        let row = |&state: &usize| {
            let exact = settled.map_or("–".to_owned(), |(class, chances)| {
                class
                    .states
                    .binary_search(&state)
                    .map_or("0".to_owned(), |place| chances[place].decimal())
            });
            [self.subject.names.get(state).into_owned(), short(walk.visits[state], 4), exact]
        };
        let title = format!(
            "A walk of {} from {}",
            counted(walk.effort.total_steps, "step"),
            self.subject.names.get(walk.start)
        );
        let title = some_of(&title, "largest", places.len(), shares.len());
        self.outcome.grid(Grid::new(
            title,
            ["state", "share of visits", "in the long run"],
            places.iter().map(row),
        ));
    }

    /// One value for each of some states, as a decimal and, where that can be read, as a fraction.
    fn list(
        &mut self,
        title: &str,
        subject: &Subject,
        states: &[usize],
        heading: &str,
        values: &Row,
    ) {
        let places = shown_places(values, SHOWN_LIST);
        let fraction = |&place: &usize| {
            if self.wants_fractions() {
                values[place].fraction()
            } else {
                values[place].short_fraction()
            }
        };
        let fractions: Option<Vec<_>> = places.iter().map(fraction).collect();
        let row = |(line, &place): (usize, &usize)| {
            let exact = fractions.as_ref().map(|fractions| fractions[line].clone());
            [subject.names.get(states[place]).into_owned(), values[place].decimal()]
                .into_iter()
                .chain(exact)
        };
        let header = ["state", heading].into_iter().chain(fractions.as_ref().map(|_| "exactly"));
        self.outcome.grid(Grid::new(
            some_of(title, "largest", places.len(), values.len()),
            header,
            places.iter().enumerate().map(row),
        ));
    }

    fn square(&mut self, title: &str, states: &[usize], rows: Option<&Rows>) {
        if let Some(rows) = rows {
            let grid = square(self.subject, title, states, rows);
            self.outcome.grid(if states.len() <= SHOWN_SQUARE { grid } else { grid.report_only() });
        }
    }

    fn wants_fractions(&self) -> bool {
        self.problem.config.exact == Some(true)
    }

    fn spelled(&self, value: &Value) -> String {
        value.spelled_out(self.wants_fractions())
    }
}

fn square(subject: &Subject, title: &str, states: &[usize], rows: &Rows) -> Grid {
    let width = states.len().min(2 * SHOWN_SQUARE - 1);
    let cells = cells(rows[..width].iter().flat_map(|row| &row[..width]));
    let names = || states[..width].iter().map(|&state| subject.names.get(state).into_owned());
    let lines = names()
        .zip(cells.chunks(width))
        .map(|(name, cells)| [name].into_iter().chain(cells.iter().cloned()));
    Grid::new(
        some_of(title, "first", width, states.len()),
        [String::new()].into_iter().chain(names()),
        lines,
    )
}

/// Fractions if all are short, and otherwise decimals.
fn cells<'a>(values: impl IntoIterator<Item = &'a Value, IntoIter: Clone>) -> Vec<String> {
    let values = values.into_iter();
    values
        .clone()
        .map(Value::short_fraction)
        .collect::<Option<_>>()
        .unwrap_or_else(|| values.map(Value::decimal).collect())
}

/// All the places in a list of up to `most`; in a longer one, those of the largest values, largest first.
fn shown_places(values: &[Value], most: usize) -> Vec<usize> {
    let mut places: Vec<usize> = (0..values.len()).collect();
    if values.len() > most {
        let floats: Vec<f64> = values.iter().map(Value::float).collect();
        let descending = |a: &usize, b: &usize| floats[*b].total_cmp(&floats[*a]).then(a.cmp(b));
        places.select_nth_unstable_by(SHOWN_LARGEST, descending);
        places.truncate(SHOWN_LARGEST);
        places.sort_unstable_by(descending);
    }
    places
}

fn some_of(title: &str, which: &str, shown: usize, all: usize) -> String {
    if shown == all {
        title.to_owned()
    } else {
        format!("{title} (the {which} {shown} of {}; --json has them all)", count(all))
    }
}

fn closed(subject: &Subject) -> impl Iterator<Item = Class<'_>> {
    subject.float.classes().filter(|class| class.closed)
}

/// A state by its name, or several in braces.
fn set(subject: &Subject, states: &[usize]) -> String {
    const SHOWN: usize = 6;
    let names: Vec<_> = states.iter().take(SHOWN).map(|&state| subject.names.get(state)).collect();
    let separator = if names.iter().any(|name| name.contains(',')) { "; " } else { ", " };
    match states.len() {
        1 => names[0].to_string(),
        0..=SHOWN => format!("{{{}}}", names.join(separator)),
        many => format!("{{{} and {} more}}", names[..3].join(separator), count(many - 3)),
    }
}
