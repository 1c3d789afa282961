//! Named arrays, and how each is fitted to its declaration.

use std::collections::BTreeMap;

use crate::error::{Result, mistake};
use crate::syntax::tree::Kind;
use crate::trace::Real;
use crate::value::{Value, label};

/// Values for a program's `data` block, by name. Those that it doesn't declare are ignored.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Data {
    entries: BTreeMap<String, Entry>,
    /// In the order in which they were given.
    names: Vec<String>,
}

#[derive(Clone, Debug)]
pub(super) enum Entry {
    /// Sizes, and numbers whose last index runs fastest.
    Array(Vec<usize>, Vec<f64>),
    /// A table's, whose length may stand in for an integer that isn't given.
    Column(Vec<f64>),
    /// Something that no declaration can take, and what it is.
    Other(&'static str),
}

impl Data {
    /// No data.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an integer or a real number.
    pub fn number(self, name: &str, value: f64) -> Self {
        self.array(name, &[], [value])
    }

    /// Adds an array, a vector or a matrix. The last index runs fastest.
    ///
    /// # Panics
    ///
    /// If the values don't fill the shape.
    pub fn array(mut self, name: &str, shape: &[usize], values: impl Into<Vec<f64>>) -> Self {
        let values = values.into();
        assert_eq!(
            shape.iter().product::<usize>(),
            values.len(),
            "`{name}` doesn't fill its shape"
        );
        self.insert(name, Entry::Array(shape.to_vec(), values));
        self
    }

    /// Adds a column of a table. An integer that is declared as its size then needn't be given.
    pub fn column(mut self, name: &str, values: impl Into<Vec<f64>>) -> Self {
        self.insert(name, Entry::Column(values.into()));
        self
    }

    /// Says that a name holds text, which is a mistake if the program declares it.
    pub fn text(mut self, name: &str) -> Self {
        self.insert(name, Entry::Other("text"));
        self
    }

    /// Adds all that `other` holds.
    pub fn with(mut self, mut other: Self) -> Self {
        for name in &other.names {
            other.entries.remove(name).into_iter().for_each(|entry| _ = self.insert(name, entry));
        }
        self
    }

    /// The names that it holds, in the order in which they were given.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    /// The number or the list of numbers that has this name, or else what it holds.
    pub fn vector(&self, name: &str) -> std::result::Result<&[f64], &'static str> {
        match self.entries.get(name) {
            Some(Entry::Array(shape, _)) if shape.len() > 1 => Err("lists within a list"),
            Some(Entry::Array(_, values) | Entry::Column(values)) if !values.is_empty() => {
                Ok(values)
            }
            Some(Entry::Other(what)) => Err(what),
            _ => Err("nothing"),
        }
    }

    /// Says whether the name is new.
    pub(super) fn insert(&mut self, name: &str, entry: Entry) -> bool {
        let is_new = self.entries.insert(name.to_owned(), entry).is_none();
        self.names.extend(is_new.then(|| name.to_owned()));
        is_new
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.entries.contains_key(name)
    }

    /// How long a table's column is.
    pub(crate) fn rows(&self, column: &str) -> Option<usize> {
        if let Entry::Column(values) = self.entries.get(column)? {
            Some(values.len())
        } else {
            None
        }
    }

    /// The value of a variable that is declared so.
    pub(crate) fn value(&self, name: &str, kind: Kind, shape: Vec<usize>) -> Result<Value> {
        let len: usize = shape.iter().product();
        let (given, numbers) = match self.entries.get(name) {
            Some(Entry::Array(given, numbers)) => (given.clone(), &numbers[..]),
            Some(Entry::Column(numbers)) => (vec![numbers.len()], &numbers[..]),
            Some(Entry::Other(what)) => {
                return Err(mistake!(Data, "in the data, `{name}` holds {what}")
                    .remedy("give only numbers, and give all the rows of an array one length"));
            }
            None if len == 0 => (Vec::new(), &[][..]),
            None => {
                return Err(mistake!(Data, "the data have no `{name}`")
                    .remedy("add it to them")
                    .suggest(name, self.entries.keys().map(String::as_str)));
            }
        };
        // R writes an array of one as a number, and JSON can't give all the sizes of an empty one.
        if given != shape && !(numbers.len() == len && len <= 1) {
            return Err(mistake!(
                Data,
                "`{name}` is declared with the size {shape:?}, but in the data it has {given:?}"
            )
            .remedy("correct the data, or the number that gives this size"));
        }
        let is_int = |number: &f64| f64::from(*number as i32) == *number;
        if let Some(place) = numbers.iter().position(|it| kind == Kind::Int && !is_int(it)) {
            let (item, number) = (label(name, &shape, place), numbers[place]);
            return Err(mistake!(
                Data,
                "in the data, `{item}` is {number}, but must be an integer"
            )
            .remedy("correct it, or declare it as `real`"));
        }
        Ok(Value::new(kind, shape, numbers.iter().copied().map(Real::Known).collect()))
    }
}
