//! The best that an optimiser found: a tour, a knapsack's contents, or values for bits.
//!
//! Each has the keys that are stored. Just after a run it also has details of the problem, which
//! its tables and plots draw on.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use mh_combinatorial::knapsack;
use mh_io::{CityDetails, Decimal};
use serde::{Deserialize, Serialize};

use super::real;

/// The shortest tour that was found.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tour {
    /// The sum of its legs.
    #[serde(with = "real")]
    pub length: f64,
    /// The cities in order.
    pub tour: Vec<Label>,
    /// No tour is shorter than this.
    #[serde(with = "real::optional")]
    pub lower_bound: Option<f64>,
    #[serde(skip)]
    pub(crate) route: Option<Arc<Route>>,
}

#[derive(Debug)]
pub(crate) struct Route {
    pub(crate) cities: CityDetails,
    /// The cities in order, counted from 0.
    pub(crate) order: Vec<usize>,
    /// The cost of leaving each. An open path has one fewer.
    pub(crate) legs: Vec<f64>,
    pub(crate) is_open: bool,
    /// Seconds, and the best length by then.
    pub(crate) history: Vec<[f64; 2]>,
}

impl Tour {
    /// The cities in order, counted from 0. A result that was stored has only their labels.
    pub fn positions(&self) -> Option<&[usize]> {
        self.route.as_ref().map(|route| &route.order[..])
    }
}

/// The most valuable items found that fit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Knapsack {
    /// What they are worth.
    pub value: Amount,
    /// What they weigh.
    pub weight: Amount,
    /// Which they are.
    pub items: Vec<Label>,
    /// No items that fit are worth more than this.
    pub upper_bound: Amount,
    /// Whether they are proven the best.
    pub optimal: bool,
    /// The stage that found them.
    pub found_by: Stage,
    #[serde(skip)]
    pub(crate) packing: Option<Arc<Packing>>,
}

impl Knapsack {
    /// The items, counted from 0. A result that was stored has only their labels.
    pub fn positions(&self) -> Option<&[usize]> {
        self.packing.as_ref().map(|packing| &packing.chosen[..])
    }
}

/// A stage of solving a knapsack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// Taking items in order of value for weight.
    Greedy,
    /// Annealing.
    Annealing,
    /// A dynamic program on the items near the margin.
    DynamicProgram,
}

/// A knapsack's numbers, with every digit.
#[derive(Debug)]
pub(crate) struct Packing {
    pub(crate) problem: knapsack::Knapsack,
    /// The decimal places of its units of value, and of weight.
    pub(crate) places: [i32; 2],
    /// Empty if the items are numbered from 1.
    pub(crate) names: Vec<String>,
    /// In increasing order, counted from 0.
    pub(crate) chosen: Vec<usize>,
    pub(crate) value: Decimal,
    pub(crate) weight: Decimal,
    pub(crate) upper_bound: Decimal,
    pub(crate) capacity: Decimal,
    /// The share of the upper bound by which the value falls short of it.
    pub(crate) gap: f64,
}

impl Packing {
    /// How many items there were to choose from.
    pub(crate) fn size(&self) -> usize {
        self.problem.items().len()
    }

    /// An item's value and weight.
    pub(crate) fn item(&self, index: usize) -> [Decimal; 2] {
        let knapsack::Item { value, weight } = self.problem.items()[index];
        [Decimal::of_units(value, self.places[0]), Decimal::of_units(weight, self.places[1])]
    }
}

/// The largest cut, or the least value of a QUBO, that was found.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Quadratic {
    /// The weight of the cut, or the value of the function.
    #[serde(with = "real")]
    pub value: f64,
    /// The side or value of each variable.
    pub assignment: Vec<i8>,
    /// Their names, unless they are numbered from 1.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variables: Vec<String>,
    /// Whether it is proven the best.
    pub optimal: bool,
    /// How many edges or terms the problem has.
    #[serde(skip)]
    pub(crate) terms: Option<usize>,
    /// Seconds, and the best value by then.
    #[serde(skip)]
    pub(crate) history: Vec<[f64; 2]>,
}

/// A city or an item, as its file calls it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Label {
    /// Its place, counted from 1.
    Number(usize),
    /// Its name.
    Name(String),
}

impl Label {
    /// The label of place `index`, counted from 0, where `names` may be empty.
    pub(crate) fn of(index: usize, names: &[String]) -> Self {
        names.get(index).map_or(Self::Number(index + 1), |name| Self::Name(name.clone()))
    }
}

impl fmt::Display for Label {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(out),
            Self::Name(name) => name.fmt(out),
        }
    }
}

/// A value or a weight.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Amount {
    /// A whole number, which keeps every digit.
    Whole(u64),
    /// Any other.
    Real(f64),
}

impl Amount {
    /// The nearest double.
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Whole(whole) => whole as f64,
            Self::Real(real) => real,
        }
    }

    pub(crate) fn total_cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Whole(this), Self::Whole(other)) => this.cmp(other),
            _ => self.to_f64().total_cmp(&other.to_f64()),
        }
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Whole(whole) => whole.fmt(out),
            Self::Real(real) => real.fmt(out),
        }
    }
}

impl From<Decimal> for Amount {
    fn from(decimal: Decimal) -> Self {
        decimal.to_string().parse().map_or_else(|_| Self::Real(decimal.to_f64()), Self::Whole)
    }
}
