//! From what `mh-io` reads to the solvers' types. Each reader starts from an [`Input`].

pub(crate) mod chain;
pub(crate) mod cities;
mod file;

pub(crate) use file::{Input, read_text};
