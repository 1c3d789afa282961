//! An optimum, in a model's own names.

use std::fmt;

use mh_core::optimise::Optimum;
use mh_core::{Batch, Lanes, Observe};

use crate::model::Model;

/// The best point found that meets every condition.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Best {
    /// The formula's value there.
    pub value: f64,
    /// The variables that are reported.
    pub point: Vec<Named>,
    /// The estimates, as they are there.
    pub estimates: Vec<Named>,
    /// Whether every state was tried, so that none is better.
    pub optimal: bool,
}

/// A variable or an estimate at one point.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Named {
    /// What the model calls it.
    pub name: String,
    /// Its elements.
    pub values: Vec<f64>,
    /// Whether it is a vector, as even a variable of `size` 1 is.
    pub is_vector: bool,
    /// A label for each element, or none if they are numbered from 1.
    pub labels: Vec<String>,
}

impl Best {
    pub(super) fn new(model: &Model, Optimum { value, point, optimal }: Optimum) -> Self {
        let quantities = &model.quantities;
        let point = Vec::from_iter(point.into_iter().map(Lanes::splat));
        let mut rows = vec![Lanes::ZERO; quantities.quantities().len()];
        quantities.observer()(Batch::new(&point, 1), &mut rows);
        let mut first = 0;
        let named = quantities.outputs.iter().map(|output| {
            let labels = output.labels().map_or(Vec::new(), |labels| labels.to_vec());
            let own = quantities.quantities()[first].name();
            let subscript = format!("[{}]", labels.first().map_or("1", String::as_str));
            let name = own.strip_suffix(&subscript);
            let values = rows[first..][..output.size()].iter().map(|row| row[0] + 0.0).collect();
            first += output.size();
            Named {
                name: name.unwrap_or(own).to_owned(),
                values,
                is_vector: name.is_some(),
                labels,
            }
        });
        let mut point: Vec<Named> = named.collect();
        let estimates =
            point.split_off(model.variables().iter().filter(|it| it.is_reported).count());
        Self { value, point, estimates, optimal }
    }

    /// The elements of the variable or the estimate with this name.
    pub fn get(&self, name: &str) -> Option<&[f64]> {
        let mut all = self.point.iter().chain(&self.estimates);
        all.find(|named| named.name == name).map(|named| &named.values[..])
    }
}

impl fmt::Display for Best {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let proof = if self.optimal { ", the best possible" } else { "" };
        write!(out, "Value {}{proof}.", self.value)?;
        self.point.iter().chain(&self.estimates).try_for_each(|named| match named.is_vector {
            true => write!(out, "\n{} = {:?}", named.name, named.values),
            false => write!(out, "\n{} = {}", named.name, named.values[0]),
        })
    }
}
