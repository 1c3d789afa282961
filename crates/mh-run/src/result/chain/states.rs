//! States by name, and how they reach each other.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::text::some_of;

/// All that follows from which moves are possible.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Structure {
    /// The states. Lists and tables follow this order.
    pub states: States,
    /// The sets of states that reach each other.
    pub classes: Vec<Class>,
    /// Whether every state reaches every other.
    pub irreducible: bool,
    /// Whether it is irreducible and has no period.
    pub regular: bool,
    /// Whether every state reaches one that is never left.
    pub absorbing: bool,
}

/// A largest set of states that reach each other.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Class {
    /// Its states.
    pub states: States,
    /// Whether no move leads out.
    pub closed: bool,
    /// The greatest common divisor of the lengths of its cycles, if it has any.
    pub period: Option<usize>,
}

/// A list of states' names. They are spelled out only when asked for, since there may be millions.
#[derive(Clone)]
pub struct States {
    name: Arc<dyn Fn(usize) -> String + Send + Sync>,
    numbers: Vec<u32>,
}

impl Structure {
    /// The classes that are never left, in order.
    pub fn closed_classes(&self) -> impl Iterator<Item = &Class> + Clone {
        self.classes.iter().filter(|class| class.closed)
    }
}

impl States {
    pub(crate) fn new(
        count: usize,
        name: impl Fn(usize) -> String + Send + Sync + 'static,
    ) -> Self {
        Self { name: Arc::new(name), numbers: (0..count as u32).collect() }
    }

    /// Those at these places in the list.
    pub(crate) fn select(&self, places: &[usize]) -> Self {
        let numbers = places.iter().map(|&place| self.numbers[place]).collect();
        Self { name: Arc::clone(&self.name), numbers }
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        self.numbers.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.numbers.is_empty()
    }

    /// The name at a place in the list. It is empty past the end.
    pub fn name(&self, place: usize) -> String {
        self.numbers.get(place).map_or(String::new(), |&number| (self.name)(number as usize))
    }

    /// The names, in order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = String> {
        (0..self.len()).map(|place| self.name(place))
    }
}

impl fmt::Display for States {
    /// One state by its name, or the first few of several in braces.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let listed = some_of(self.names(), self.len());
        if self.len() == 1 { out.write_str(&listed) } else { write!(out, "{{{listed}}}") }
    }
}

impl fmt::Debug for States {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_list().entries(self.names()).finish()
    }
}

impl Serialize for States {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(self.names())
    }
}

impl<'de> Deserialize<'de> for States {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let names = Vec::<String>::deserialize(source)?;
        Ok(Self::new(names.len(), move |place| names[place].clone()))
    }
}
