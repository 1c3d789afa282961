//! A record of scalar operations.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use mh_core::Lanes;
use mh_formula::{Binary, Distribution, Operation};

/// A node's place in its trace.
pub(crate) type Id = u32;

/// Equal nodes aren't shared. That would make the rows of a loop differ by what their data
/// happen to be, and the `ir` shares equal vectors later.
#[derive(Clone, Default)]
pub(crate) struct Trace {
    /// Each node's head, and where its terms end.
    nodes: Vec<(Head, u32)>,
    terms: Vec<Term>,
    /// The nodes of each variable: a parameter, or the outputs of one of the `calls`.
    pub(crate) variables: Vec<Range<Id>>,
    pub(crate) calls: Vec<Call>,
}

/// What a node makes of its terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Head {
    /// An element of the variable with this number. It has no terms.
    Input(u32),
    Apply(Operation),
    /// A random number, given the distribution's parameters.
    Draw(Distribution),
    /// A sum whose weights are the signs that the program wrote.
    Add,
    /// A sum whose weights may be data. Its first term is a number.
    Linear,
    /// Their product, their maximum, or the logarithm of the sum of their exponentials.
    Fold(Binary),
    /// A vector: each term after the first, plus the first times the result before.
    Scan,
    /// The element of a [`Head::Scan`], its second term, at the place that its first gives.
    Element,
}

/// A number, or a node times a weight. Only in sums is that weight ever other than 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Term {
    pub(crate) number: f64,
    pub(crate) node: Option<Id>,
}

impl Term {
    pub(crate) fn constant(number: f64) -> Self {
        Self { number, node: None }
    }

    pub(crate) fn of(node: Id) -> Self {
        Self { number: 1.0, node: Some(node) }
    }

    pub(crate) fn times(self, factor: f64) -> Self {
        Self { number: self.number * factor, ..self }
    }
}

/// A use of an [`Opaque`] function.
#[derive(Clone)]
pub(crate) struct Call {
    pub(crate) function: Arc<dyn Opaque>,
    pub(crate) inputs: Vec<Term>,
    /// The variable that stands for its outputs.
    pub(crate) variable: usize,
}

/// A function that no fixed arithmetic computes, such as the solution of a differential equation.
pub(crate) trait Opaque: Send + Sync {
    /// Computes `outputs`, or NaN where it can't. If a gradient is wanted, it is given `kept` to
    /// fill with whatever [`pull_back`](Self::pull_back) will need.
    fn evaluate(&self, inputs: &[Lanes], outputs: &mut [Lanes], kept: Option<&mut Vec<Lanes>>);

    /// Turns a gradient with respect to the outputs into one with respect to the inputs.
    fn pull_back(&self, kept: &[Lanes], of_outputs: &[Lanes], of_inputs: &mut [Lanes]);

    /// Roughly how many arithmetic operations one point takes.
    fn cost(&self) -> usize;
}

impl Trace {
    pub(crate) fn len(&self) -> usize {
        self.nodes.len()
    }

    pub(crate) fn head(&self, node: Id) -> Head {
        self.nodes[node as usize].0
    }

    pub(crate) fn terms(&self, node: Id) -> &[Term] {
        let start = node.checked_sub(1).map_or(0, |before| self.nodes[before as usize].1);
        &self.terms[start as usize..self.nodes[node as usize].1 as usize]
    }

    /// The nodes among a node's terms.
    pub(crate) fn operands(&self, node: Id) -> impl Iterator<Item = Id> {
        self.terms(node).iter().filter_map(|term| term.node)
    }

    /// The node at which a call's outputs begin.
    pub(crate) fn begins(&self, call: &Call) -> Id {
        self.variables[call.variable].start
    }

    pub(crate) fn push(&mut self, head: Head, terms: impl IntoIterator<Item = Term>) -> Id {
        self.terms.extend(terms);
        self.nodes.push((head, self.terms.len() as u32));
        self.nodes.len() as Id - 1
    }

    /// Adds a variable, and returns its nodes.
    pub(crate) fn declare(&mut self, len: usize) -> Range<Id> {
        let (first, head) = (self.len() as Id, Head::Input(self.variables.len() as u32));
        (0..len).for_each(|_| _ = self.push(head, []));
        self.variables.push(first..first + len as Id);
        first..first + len as Id
    }
}

/// A trace of this many nodes and terms takes 0.8 GB.
pub(super) const MOST_ENTRIES: usize = 50_000_000;

thread_local! {
    /// The trace that this thread is recording. Keeping it here lets `a * b + c` be written so.
    pub(super) static TRACE: RefCell<Trace> = RefCell::default();
}

pub(super) fn is_full(trace: &Trace) -> bool {
    trace.nodes.len() + trace.terms.len() > MOST_ENTRIES
}
