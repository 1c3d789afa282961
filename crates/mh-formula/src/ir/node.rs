//! The store of nodes, and what is worked out about each as it is made.

use std::cell::RefCell;
use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::op::{Interval, Mark, Op, Shape, Type};
use super::scalar::{Binary, Unary};

/// Numbers that the stages share without copying.
pub(crate) type Array = Arc<Vec<f64>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Id(u32);

impl Id {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Default)]
pub(crate) struct Ir {
    entries: RefCell<Vec<Entry>>,
    ids: RefCell<HashMap<Key, Id>>,
    arrays: RefCell<Vec<(Array, Interval)>>,
    /// Answers of [`Ir::places`].
    indexes: RefCell<HashMap<Vec<u32>, Id>>,
    variables: Vec<Variable>,
}

type Key = (Op, Arc<[Id]>, Shape);

/// Some consecutive coordinates of the point.
pub(crate) struct Variable {
    pub(crate) id: Id,
    pub(crate) name: String,
    pub(crate) first: usize,
    pub(crate) range: Interval,
}

struct Entry {
    key: Key,
    type_of_elements: Type,
    reads: Reads,
    rounding: Rounding,
}

/// What an expression mentions.
#[derive(Clone, Copy, Default)]
pub(crate) struct Reads {
    pub(crate) variables: bool,
    /// Data, other than as an index.
    pub(crate) data: bool,
    pub(crate) data_as_index: bool,
    pub(crate) random: bool,
    pub(super) distribution: bool,
    /// A factor whose subject reads variables and no data.
    pub(super) prior: bool,
    /// A factor whose subject reads data, or is a constant before `~`.
    pub(super) likelihood: bool,
}

impl Reads {
    pub(crate) fn any_data(self) -> bool {
        self.data || self.data_as_index
    }
}

/// How the last place of a value comes about.
#[derive(Clone, Copy, Default)]
pub(crate) struct Rounding {
    /// Whether rewriting could change it.
    pub(crate) rounds: bool,
    /// Whether it varies but may be flat over a region, as `min(x, 1)` is, so that ties have a chance.
    pub(crate) has_plateau: bool,
    /// Whether a function such as `exp` is taken of such a value.
    pub(crate) maps_plateau: bool,
}

/// An expression. The arithmetic operators make new ones.
#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    pub(crate) ir: &'a Ir,
    pub(crate) id: Id,
}

impl Ir {
    pub(crate) fn node(&self, id: Id) -> Node<'_> {
        Node { ir: self, id }
    }

    pub(crate) fn size(&self) -> usize {
        self.entries.borrow().len()
    }

    /// In the order of their coordinates.
    pub(crate) fn variables(&self) -> &[Variable] {
        &self.variables
    }

    pub(crate) fn dimension(&self) -> usize {
        self.variables.last().map_or(0, |last| last.first + self.node(last.id).len())
    }

    /// The values of an [`Op::Data`], and their range.
    pub(crate) fn array(&self, number: usize) -> (Array, Interval) {
        self.arrays.borrow()[number].clone()
    }

    pub(crate) fn declare(&mut self, name: &str, len: usize, range: Interval) -> Node<'_> {
        let (op, first) = (Op::Variable(self.variables.len()), self.dimension());
        let id = Id(self.size() as u32);
        self.variables.push(Variable { id, name: name.to_owned(), first, range });
        self.make(op, &[], Shape::of_len(len))
    }

    pub(crate) fn data(&self, values: Vec<f64>) -> Node<'_> {
        if let [value] = values[..] {
            return self.number(value);
        }
        let (op, shape) = (Op::Data(self.arrays.borrow().len()), Shape::of_len(values.len()));
        let range = Interval::around(&values);
        self.arrays.borrow_mut().push((Arc::new(values), range));
        self.make(op, &[], shape)
    }

    /// An index, given from 0. Equal ones are one node, so that rewrites see the same groups in them.
    pub(crate) fn places(&self, places: &[u32]) -> Node<'_> {
        let data = || self.data(places.iter().map(|&place| f64::from(place) + 1.0).collect()).id;
        self.node(*self.indexes.borrow_mut().entry(places.to_vec()).or_insert_with(data))
    }

    pub(crate) fn number(&self, value: f64) -> Node<'_> {
        self.make(Op::Number(value.to_bits()), &[], Shape::Scalar)
    }

    /// The one node for this operation on these operands.
    pub(super) fn make(&self, op: Op, operands: &[Node<'_>], shape: Shape) -> Node<'_> {
        let key = (op, operands.iter().map(|operand| operand.id).collect(), shape);
        let id = match self.ids.borrow_mut().entry(key) {
            Occupied(known) => *known.get(),
            Vacant(place) => {
                let (type_of_elements, reads) = (self.type_of(op, operands), reads(op, operands));
                let is_discrete = reads.variables && type_of_elements != Type::Real;
                let rounding = rounding(op, operands, reads.variables, is_discrete);
                let mut entries = self.entries.borrow_mut();
                entries.push(Entry { key: place.key().clone(), type_of_elements, reads, rounding });
                *place.insert(Id(entries.len() as u32 - 1))
            }
        };
        self.node(id)
    }

    fn type_of(&self, op: Op, operands: &[Node<'_>]) -> Type {
        let widest =
            |nodes: &[Node]| nodes.iter().map(|x| x.type_of_elements()).fold(Type::Bool, Type::max);
        match op {
            Op::Number(bits) => Interval::around(&[f64::from_bits(bits)]).type_of_elements(),
            Op::Data(number) => self.array(number).1.type_of_elements(),
            Op::Variable(number) => self.variables[number].range.type_of_elements(),
            Op::Binary(op) | Op::Guard(op) if op.is_comparison() => Type::Bool,
            Op::Truth => Type::Bool,
            Op::Count(_) | Op::Unary(Unary::Floor) | Op::Sign => Type::Integer,
            Op::Select => widest(&operands[1..]),
            Op::Index | Op::Marked(_) | Op::Unary(Unary::Abs) => widest(&operands[..1]),
            Op::Binary(Binary::Mul | Binary::Min | Binary::Max)
            | Op::Reduce(Binary::Mul | Binary::Max)
            | Op::Join
            | Op::Matrix => widest(operands),
            Op::Binary(Binary::Add) | Op::Reduce(_) | Op::Negate | Op::Scan | Op::Product => {
                widest(operands).max(Type::Integer)
            }
            _ => Type::Real,
        }
    }
}

fn reads(op: Op, operands: &[Node<'_>]) -> Reads {
    let mut all = Reads::default();
    for (position, operand) in operands.iter().enumerate() {
        let own = operand.reads();
        all.variables |= own.variables;
        all.data_as_index |= own.data_as_index;
        all.distribution |= own.distribution;
        all.random |= own.random;
        all.prior |= own.prior;
        all.likelihood |= own.likelihood;
        if op == Op::Index && position == 1 {
            all.data_as_index |= own.data;
        } else {
            all.data |= own.data;
        }
    }
    match op {
        Op::Variable(_) => all.variables = true,
        Op::Draw(_) => (all.variables, all.random) = (true, true),
        Op::Marked(Mark::Data) => all.data = true,
        Op::Factor(factor) => {
            let subject = operands[1].reads();
            all.distribution = true;
            all.prior |= subject.variables && !subject.data;
            all.likelihood |= subject.data || (factor.is_statement && !subject.variables);
        }
        _ => {}
    }
    all
}

fn rounding(op: Op, operands: &[Node<'_>], varies: bool, is_discrete: bool) -> Rounding {
    let any = |flag: fn(Rounding) -> bool| operands.iter().any(|operand| flag(operand.rounding()));
    let chooses =
        matches!(op, Op::Select | Op::Binary(Binary::Min | Binary::Max) | Op::Reduce(Binary::Max));
    let of_plateau = any(|it| it.has_plateau);
    let has_plateau = of_plateau || is_discrete || (varies && chooses);
    let (is_arithmetic, is_function) = match op {
        // It settles how its operands are rounded, whatever is made of it later.
        _ if op.decides() => return Rounding { has_plateau, ..Rounding::default() },
        Op::Binary(Binary::Pow) => (true, operands[1].number() != Some(2.0)),
        Op::Unary(op) => (op != Unary::Abs, !op.is_correctly_rounded()),
        Op::Log(_) | Op::Binary(Binary::LogAddExp) => (true, true),
        Op::Binary(_) | Op::Reduce(_) | Op::Scan | Op::Product => (!chooses, false),
        _ => (false, false),
    };
    Rounding {
        rounds: is_arithmetic || any(|it| it.rounds),
        has_plateau,
        maps_plateau: (is_function && of_plateau) || any(|it| it.maps_plateau),
    }
}

impl Node<'_> {
    fn entry<T>(self, read: impl FnOnce(&Entry) -> T) -> T {
        read(&self.ir.entries.borrow()[self.id.index()])
    }

    pub(crate) fn op(self) -> Op {
        self.entry(|entry| entry.key.0)
    }

    pub(crate) fn operands(self) -> Vec<Self> {
        self.entry(|entry| entry.key.1.iter().map(|&id| self.ir.node(id)).collect())
    }

    pub(super) fn shape(self) -> Shape {
        self.entry(|entry| entry.key.2)
    }

    /// How many elements it has, or rows if it is a matrix.
    pub(crate) fn len(self) -> usize {
        self.shape().rows()
    }

    pub(crate) fn type_of_elements(self) -> Type {
        self.entry(|entry| entry.type_of_elements)
    }

    pub(crate) fn reads(self) -> Reads {
        self.entry(|entry| entry.reads)
    }

    pub(crate) fn rounding(self) -> Rounding {
        self.entry(|entry| entry.rounding)
    }

    /// Its value, if it is a plain number.
    pub(crate) fn number(self) -> Option<f64> {
        match self.op() {
            Op::Number(bits) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    /// Every node that `next` leads to from this one, operands before the nodes that use them.
    pub(crate) fn reach(self, next: impl Fn(Self) -> Vec<Self>) -> Vec<Self> {
        let (mut seen, mut found, mut pending) = (HashSet::default(), Vec::new(), vec![self]);
        while let Some(node) = pending.pop() {
            if seen.insert(node.id) {
                found.push(node);
                pending.extend(next(node));
            }
        }
        found.sort_unstable_by_key(|node| node.id);
        found
    }
}
