//! A config's variables, formulas and data, made into an [`mh_model::Model`].

mod blame;
mod build;
mod data;
mod join;
mod sheet;
mod written;

pub(crate) use blame::{Blame, in_stan};
pub(crate) use build::build;
pub(crate) use data::{json, table};
pub(crate) use sheet::Needs;
pub(crate) use written::{Written, method};
