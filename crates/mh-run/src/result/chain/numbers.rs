//! The answers that come as floats, as fractions, and as the two ends of their intervals.

use serde::{Deserialize, Serialize};

use super::finding::{ByStart, Finding};
use super::states::{States, Structure};

/// A chain's answers, in numbers of type `N`. Times count steps, or are in the unit of the rates.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound(deserialize = "N: Deserialize<'de>"))]
pub struct Numbers<N> {
    /// The transition matrix, or the generator.
    #[serde(default, skip_serializing_if = "Finding::is_not_asked")]
    pub matrix: Finding<Vec<Vec<N>>>,
    /// For each closed class, a distribution over its states.
    #[serde(default, skip_serializing_if = "Finding::is_not_asked")]
    pub stationary: Finding<Vec<Vec<N>>>,
    /// What happens until a closed class is entered.
    #[serde(default, skip_serializing_if = "Finding::is_not_asked")]
    pub absorption: Finding<Absorption<N>>,
    /// Where the chain is at the config's `after`.
    #[serde(default, skip_serializing_if = "Finding::is_not_asked")]
    pub distribution: Finding<ByStart<Vec<N>>>,
    /// Mean costs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost<N>>,
    /// What to expect from the config's `from`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start: Option<Start<N>>,
    /// The parts of a joint chain.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Part<N>>,
    /// The mean time from the row's state to the column's.
    #[serde(default, skip_serializing_if = "Finding::is_not_asked")]
    pub first_passage: Finding<Vec<Vec<N>>>,
    /// The mean time to a state drawn from the stationary distribution.
    #[serde(default, skip_serializing_if = "Finding::is_not_asked")]
    pub kemeny: Finding<N>,
}

/// What happens until a closed class is entered, with a row for each transient state.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound(deserialize = "N: Deserialize<'de>"))]
pub struct Absorption<N> {
    /// The transient states.
    pub from: States,
    /// The mean time.
    pub time: Vec<N>,
    /// Its variance.
    pub time_variance: Vec<N>,
    /// The chance of entering each closed class.
    #[serde(default, skip_serializing_if = "Finding::is_not_asked")]
    pub probability: Finding<Vec<Vec<N>>>,
    /// The mean time in each transient state.
    #[serde(default, skip_serializing_if = "Finding::is_not_asked")]
    pub fundamental: Finding<Vec<Vec<N>>>,
}

/// Mean costs.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound(deserialize = "N: Deserialize<'de>"))]
pub struct Cost<N> {
    /// The total from each transient state, until a closed class is entered.
    #[serde(default, skip_serializing_if = "Finding::is_not_asked")]
    pub until_absorption: Finding<Vec<N>>,
    /// The total until the config's `after`.
    #[serde(default, skip_serializing_if = "Finding::is_not_asked")]
    pub after: Finding<ByStart<N>>,
    /// That of a step or a unit of time, in the long run of each closed class.
    #[serde(default, skip_serializing_if = "Finding::is_not_asked")]
    pub per_step: Finding<Vec<N>>,
    /// The discounted total from each state: for ever, or until `after`.
    #[serde(default, skip_serializing_if = "Finding::is_not_asked")]
    pub discounted: Finding<Vec<N>>,
}

/// Means over where the chain starts.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound(deserialize = "N: Deserialize<'de>"))]
pub struct Start<N> {
    /// The states that it may start in.
    pub states: States,
    /// The chance of each.
    pub chances: Vec<N>,
    /// The time until a closed class is entered.
    #[serde(default, skip_serializing_if = "Finding::is_not_asked")]
    pub time: Finding<N>,
    /// The chance of ending in each closed class.
    #[serde(default, skip_serializing_if = "Finding::is_not_asked")]
    pub probability: Finding<Vec<N>>,
    /// The total cost until then.
    #[serde(default, skip_serializing_if = "Finding::is_not_asked")]
    pub cost_until_absorption: Finding<N>,
    /// The discounted total cost.
    #[serde(default, skip_serializing_if = "Finding::is_not_asked")]
    pub discounted_cost: Finding<N>,
}

/// One of the chains that a joint one was made of.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound(deserialize = "N: Deserialize<'de>"))]
pub struct Part<N> {
    /// Its classes, which are given with the floats alone.
    #[serde(flatten)]
    pub structure: Option<Structure>,
    /// For each closed class, a distribution over its states.
    #[serde(default, skip_serializing_if = "Finding::is_not_asked")]
    pub stationary: Finding<Vec<Vec<N>>>,
}

/// Turns numbers of one type into another, always in the same order.
pub(crate) struct Conversion<'a, N, M> {
    /// An answer is left out if any of its numbers gives `None`.
    pub(crate) number: &'a mut dyn FnMut(&N) -> Option<M>,
    /// Whether to leave out all but the numbers that were found.
    pub(crate) is_bare: bool,
}

impl<N, M> Conversion<'_, N, M> {
    pub(crate) fn all(&mut self, from: &Numbers<N>) -> Numbers<M> {
        Numbers {
            matrix: self.found(&from.matrix, |this, rows| this.rows(rows)),
            stationary: self.found(&from.stationary, |this, rows| this.rows(rows)),
            absorption: self.found(&from.absorption, Self::absorption),
            distribution: self.found(&from.distribution, |this, by_start| match by_start {
                ByStart::One(row) => this.row(row).map(ByStart::One),
                ByStart::Each(rows) => this.rows(rows).map(ByStart::Each),
            }),
            cost: from.cost.as_ref().map(|cost| self.cost(cost)),
            start: from.start.as_ref().and_then(|start| self.start(start)),
            parts: from.parts.iter().map(|part| self.part(part)).collect(),
            first_passage: self.found(&from.first_passage, |this, rows| this.rows(rows)),
            kemeny: self.found(&from.kemeny, Self::one),
        }
    }

    fn absorption(&mut self, from: &Absorption<N>) -> Option<Absorption<M>> {
        Some(Absorption {
            time: self.row(&from.time)?,
            time_variance: self.row(&from.time_variance)?,
            probability: self.found(&from.probability, |this, rows| this.rows(rows)),
            fundamental: self.found(&from.fundamental, |this, rows| this.rows(rows)),
            from: from.from.clone(),
        })
    }

    fn cost(&mut self, from: &Cost<N>) -> Cost<M> {
        Cost {
            until_absorption: self.found(&from.until_absorption, |this, row| this.row(row)),
            after: self.found(&from.after, |this, by_start| match by_start {
                ByStart::One(cost) => this.one(cost).map(ByStart::One),
                ByStart::Each(costs) => this.row(costs).map(ByStart::Each),
            }),
            per_step: self.found(&from.per_step, |this, row| this.row(row)),
            discounted: self.found(&from.discounted, |this, row| this.row(row)),
        }
    }

    fn start(&mut self, from: &Start<N>) -> Option<Start<M>> {
        Some(Start {
            states: from.states.clone(),
            chances: self.row(&from.chances)?,
            time: self.found(&from.time, Self::one),
            probability: self.found(&from.probability, |this, row| this.row(row)),
            cost_until_absorption: self.found(&from.cost_until_absorption, Self::one),
            discounted_cost: self.found(&from.discounted_cost, Self::one),
        })
    }

    fn part(&mut self, from: &Part<N>) -> Part<M> {
        let structure = from.structure.as_ref().filter(|_| !self.is_bare).cloned();
        Part { structure, stationary: self.found(&from.stationary, |this, rows| this.rows(rows)) }
    }

    fn found<A, B>(
        &mut self,
        finding: &Finding<A>,
        convert: fn(&mut Self, &A) -> Option<B>,
    ) -> Finding<B> {
        match finding {
            Finding::Found(answer) => {
                convert(self, answer).map_or(Finding::NotAsked, Finding::Found)
            }
            Finding::Missing if !self.is_bare => Finding::Missing,
            Finding::Missing | Finding::NotAsked => Finding::NotAsked,
        }
    }

    fn rows(&mut self, rows: &[Vec<N>]) -> Option<Vec<Vec<M>>> {
        rows.iter().map(|row| self.row(row)).collect()
    }

    fn row(&mut self, row: &[N]) -> Option<Vec<M>> {
        // Collecting into an `Option` would grow the list by doubling.
        let mut converted = Vec::with_capacity(row.len());
        converted.extend(row.iter().map_while(&mut self.number));
        (converted.len() == row.len()).then_some(converted)
    }

    fn one(&mut self, number: &N) -> Option<M> {
        (self.number)(number)
    }
}
