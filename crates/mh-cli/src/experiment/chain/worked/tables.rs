//! The labelled tables.

use markov_exact::Class;

use super::{Page, SHOWN_LARGEST, SHOWN_SQUARE, closed, set, shown_places};
use crate::experiment::chain::answers::Absorption;
use crate::experiment::chain::build::Subject;
use crate::experiment::chain::simulate::Walk;
use crate::experiment::chain::value::{Row, Rows, Value};
use crate::output::Grid;
use crate::output::digits::{count, counted, short};

/// Longer lists than this show only some of their entries.
const SHOWN_LIST: usize = 60;

impl Page<'_> {
    pub(super) fn tables(&mut self, walk: Option<&Walk>) {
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

fn some_of(title: &str, which: &str, shown: usize, all: usize) -> String {
    if shown == all {
        title.to_owned()
    } else {
        format!("{title} (the {which} {shown} of {}; --json has them all)", count(all))
    }
}
