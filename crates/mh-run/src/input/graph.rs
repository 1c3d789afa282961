//! The edges of a graph, or the terms of a QUBO.

pub(crate) use mh_io::{Graph, Meaning};

use super::file::Input;
use crate::error::Result;

pub(crate) fn read(input: Input, meaning: Meaning) -> Result<Graph> {
    input.read_or_take(|source| Graph::read(source, meaning), |it| Graph::from_matrix(it, meaning))
}
