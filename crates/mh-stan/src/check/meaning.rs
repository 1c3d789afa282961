//! A program whose names have been looked up.

use crate::library::Builtin;
use crate::syntax::tree::{Name, Tree};

pub(crate) struct Code {
    pub(crate) tree: Tree,
    /// By the id of each name.
    pub(super) meanings: Vec<Meaning>,
    /// How many variables each function has.
    pub(crate) locals: Vec<usize>,
    /// How many the blocks have, all together.
    pub(crate) globals: usize,
}

#[derive(Clone, Default)]
pub(super) enum Meaning {
    #[default]
    Nothing,
    /// The variable with this number, in its function or among the blocks'.
    Variable(usize),
    Callee(Callee),
    /// A `?:` that is real, even if the side that is taken is an integer.
    RealChoice,
}

/// Everything that a function's name may call. The arguments' types choose among them.
#[derive(Clone, Default)]
pub(crate) struct Callee {
    /// The program's own functions, by number.
    pub(crate) defined: Vec<usize>,
    pub(crate) builtin: Option<Builtin>,
    pub(crate) higher: Option<Higher>,
    /// Whether it is the log density of a discrete distribution.
    pub(crate) is_mass: bool,
}

/// A function whose first argument is a function.
#[derive(Clone, Copy)]
pub(crate) enum Higher {
    ReduceSum,
    MapRect,
    Ode { spelling: Spelling, is_stiff: bool },
    Algebra(Spelling),
    Integral,
}

/// Where a solver takes its tolerances.
#[derive(Clone, Copy)]
pub(crate) enum Spelling {
    /// Last, if at all, as `integrate_ode` and `algebra_solver` do.
    Old,
    Plain,
    WithTolerances,
}

impl Code {
    pub(crate) fn slot(&self, name: &Name) -> usize {
        match self.meanings[name.id] {
            Meaning::Variable(slot) => slot,
            _ => unreachable!("it was checked to be a variable"),
        }
    }

    pub(crate) fn callee(&self, name: &Name) -> &Callee {
        match &self.meanings[name.id] {
            Meaning::Callee(callee) => callee,
            _ => unreachable!("it was checked to be a function"),
        }
    }

    pub(crate) fn is_real_choice(&self, id: usize) -> bool {
        matches!(self.meanings[id], Meaning::RealChoice)
    }
}
