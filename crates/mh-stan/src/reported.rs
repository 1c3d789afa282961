//! The names of the numbers that a program reports, and those of them that never change.

use crate::error::{Result, mistake};
use crate::evaluate::Machine;
use crate::program::Program;
use crate::syntax::tree::{Block, Kind};
use crate::value::{label, places};

/// Each reported number has its own statistics and stored draws.
const MOST_REPORTED: usize = 1_000_000;

/// An element of a parameter or a transformed parameter that is the same at every point, as those
/// above the diagonal of a Cholesky factor are. It may be infinite, or NaN if it is never assigned.
#[derive(Clone, Debug, PartialEq)]
pub struct Constant {
    /// Its place among all their elements, counted from 0.
    pub place: usize,
    /// Its name, such as `L[1,2]`.
    pub name: String,
    /// Its value.
    pub value: f64,
}

impl Constant {
    /// Puts something for each constant in its place, among something for each quantity.
    pub fn interleave<T>(
        constants: &[Self],
        of_constant: impl Fn(&Self) -> T,
        others: Vec<T>,
    ) -> Vec<T> {
        let (mut all, mut others) = (Vec::new(), others.into_iter());
        for constant in constants {
            all.extend(others.by_ref().take(constant.place - all.len()));
            all.push(of_constant(constant));
        }
        all.extend(others);
        all
    }
}

/// The name and the kind of each number that a block reports.
pub(crate) fn names(
    program: &Program,
    machine: &mut Machine<'_>,
    block: Block,
) -> Result<Vec<(String, Kind)>> {
    let mut names = Vec::new();
    for declaration in program.code.tree.declarations(block) {
        let (name, shape) = (&declaration.name, machine.shape(declaration)?);
        if names.len() + shape.iter().product::<usize>() > MOST_REPORTED {
            return Err(mistake!(
                Limit,
                "`{}` passes the limit of a million numbers",
                block.name()
            )
            .remedy("declare what needn't be reported within `{ }`, or in `model`")
            .at(name.span));
        }
        names.extend(places(&shape).map(|at| (label(&name.text, &shape, at), declaration.kind)));
    }
    Ok(names)
}
