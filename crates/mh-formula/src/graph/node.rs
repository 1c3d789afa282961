//! The store of nodes, in which equal operations on equal operands are one node.

use std::cell::{Ref, RefCell};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::op::Op;
use super::watch::Watch;
use crate::ir::{Array, Interval};

/// Looking a node up takes about as long as this many operations on data.
const WORK_PER_NODE: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Id(u32);

impl Id {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Default)]
pub(crate) struct Graph {
    pub(crate) watch: Watch,
    /// A bit for each rewriting pass that is turned off.
    pub(crate) passes_off: u32,
    entries: RefCell<Vec<Entry>>,
    ids: RefCell<HashMap<(Op<Id>, usize), Id>>,
    pub(super) arrays: RefCell<Vec<Array>>,
    /// The [`Piece`]s of each [`Op::Assemble`], and the [`Predictor`]s of each [`Op::Product`].
    lists: RefCell<Vec<Vec<[Id; 2]>>>,
    /// The plain data that stands for each constant whose values have been needed.
    pub(super) stored: RefCell<HashMap<Id, Id>>,
    /// Answers of [`Graph::matrix`].
    pub(super) matrices: RefCell<HashMap<Vec<Id>, Array>>,
    /// For each constant that has been grouped by value, the result.
    pub(crate) tables: RefCell<HashMap<Id, Id>>,
    /// For an index and a length, whether it picks every element.
    pub(crate) groupings: RefCell<HashMap<(Id, usize), bool>>,
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    op: Op<Id>,
    len: usize,
    range: Interval,
    dependence: Dependence,
    /// See [`Node::is_extreme`].
    extreme: bool,
    /// Present if it is a long join, or is computed element by element from one.
    seam: Option<Seam>,
}

/// The kinds of variable that a node depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Dependence {
    Constant,
    Discrete,
    Real,
}

/// A scalar or a vector in a graph.
///
/// Rewriting may leave a scalar where a vector of equal elements was meant, so callers keep
/// track of the lengths that they intend.
#[derive(Clone, Copy)]
pub(crate) struct Node<'g> {
    pub(crate) graph: &'g Graph,
    pub(crate) id: Id,
}

/// Values, and the positions in an assembled vector where they go, counted from 1.
#[derive(Clone, Copy)]
pub(crate) struct Piece<'g> {
    pub(crate) values: Node<'g>,
    pub(crate) places: Node<'g>,
}

/// A column of data, and what it is multiplied by.
#[derive(Clone, Copy)]
pub(crate) struct Predictor<'g> {
    pub(crate) column: Node<'g>,
    pub(crate) coefficient: Node<'g>,
}

/// A place where a long piece of a join begins or ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Seam {
    /// How deeply joins are nested in the vector.
    pub(crate) depth: u32,
    pub(crate) rows_before: u32,
}

impl Graph {
    pub(crate) fn size(&self) -> usize {
        self.entries.borrow().len()
    }

    pub(crate) fn node(&self, id: Id) -> Node<'_> {
        Node { graph: self, id }
    }

    pub(crate) fn number(&self, value: f64) -> Node<'_> {
        self.leaf(Op::Number(value.to_bits()), 1, Interval::around(&[value]), Dependence::Constant)
    }

    /// The integers from `first`, `len` of them.
    pub(crate) fn count(&self, first: i64, len: usize) -> Node<'_> {
        if len == 1 {
            return self.number(first as f64);
        }
        let range = Interval::around(&[first as f64, first as f64 + (len - 1) as f64]);
        self.leaf(Op::Count(first), len, range, Dependence::Constant)
    }

    pub(crate) fn data(&self, values: Vec<f64>) -> Node<'_> {
        if let [value] = values[..] {
            return self.number(value);
        }
        let range = Interval::around(&values);
        self.array(Arc::new(values), range)
    }

    /// Data of several elements, whose range is known.
    pub(crate) fn array(&self, values: Array, range: Interval) -> Node<'_> {
        let (op, len) = (Op::Data(self.arrays.borrow().len()), values.len());
        self.arrays.borrow_mut().push(values);
        self.leaf(op, len, range, Dependence::Constant)
    }

    pub(crate) fn variable(&self, first: usize, len: usize, range: Interval) -> Node<'_> {
        let dependence = if range.whole { Dependence::Discrete } else { Dependence::Real };
        self.leaf(Op::Variable(first), len, range, dependence)
    }

    /// See [`Op::Draw`]. `range` is the distribution's.
    pub(crate) fn draw<'g>(&'g self, row: usize, x: &[Node<'g>], range: Interval) -> Node<'g> {
        let seed = self.leaf(Op::Seed, 1, Interval::ANY, Dependence::Real);
        let operand = |at: usize| x.get(at).copied().unwrap_or(self.number(0.0));
        let operands = [seed, operand(0), operand(1), operand(2), operand(3)];
        self.leaf(Op::Draw(row, operands.map(|it| it.id)), x[0].len(), range, Dependence::Real)
    }

    fn leaf(&self, op: Op<Id>, len: usize, range: Interval, dependence: Dependence) -> Node<'_> {
        self.intern(op, len, || Entry { op, len, range, dependence, extreme: false, seam: None })
    }

    /// The node for an operation on other nodes, exactly as given.
    pub(crate) fn raw<'g>(&'g self, op: Op<Node<'g>>) -> Node<'g> {
        let operands = self.operands(op);
        let len = match op {
            Op::Reduce(..) => 1,
            Op::Gather(_, index) => index.len(),
            Op::Transposed(list, _) => self.lists.borrow()[list].len(),
            _ => operands.iter().map(|operand| operand.len()).max().unwrap_or(1),
        };
        let key = op.map(|operand| operand.id);
        self.intern(key, len, || Entry {
            op: key,
            len,
            range: self.range_of(op),
            dependence: joint_dependence(&operands),
            extreme: op.is_extreme(),
            seam: operands.iter().filter_map(|x| x.seam()).max().filter(|_| op.is_element_wise()),
        })
    }

    /// The sum of some columns, each times a scalar that varies.
    pub(crate) fn raw_product<'g>(&'g self, predictors: &[Predictor<'g>]) -> Node<'g> {
        self.raw(Op::Product(self.list(predictors.iter().map(|it| [it.column, it.coefficient]))))
    }

    /// Pieces that cover the vector exactly have a known range; without one they are added up.
    pub(crate) fn assemble<'g>(
        &'g self,
        pieces: &[Piece<'g>],
        len: usize,
        range: Option<Interval>,
        seam: Option<Seam>,
    ) -> Node<'g> {
        let list = self.list(pieces.iter().map(|piece| [piece.values, piece.places]));
        let op = Op::Assemble { list, adds: range.is_none() };
        let dependence = joint_dependence(&self.operands(op.map(|id| self.node(id))));
        let range = range.unwrap_or(Interval::ANY);
        self.intern(op, len, || Entry { op, len, range, dependence, extreme: false, seam })
    }

    fn list<'g>(&'g self, pairs: impl Iterator<Item = [Node<'g>; 2]>) -> usize {
        let mut lists = self.lists.borrow_mut();
        lists.push(pairs.map(|pair| pair.map(|node| node.id)).collect());
        lists.len() - 1
    }

    fn intern(&self, op: Op<Id>, len: usize, entry: impl FnOnce() -> Entry) -> Node<'_> {
        self.watch.spend(WORK_PER_NODE);
        let id = *self.ids.borrow_mut().entry((op, len)).or_insert_with(|| {
            let entry = entry();
            let mut entries = self.entries.borrow_mut();
            entries.push(entry);
            Id(entries.len() as u32 - 1)
        });
        self.node(id)
    }

    fn operands<'g>(&'g self, op: Op<Node<'g>>) -> Vec<Node<'g>> {
        match op {
            Op::Number(_) | Op::Data(_) | Op::Count(_) | Op::Variable(_) | Op::Seed => Vec::new(),
            Op::Unary(_, x) | Op::Standard(_, x) | Op::Reduce(_, x) | Op::Transposed(_, x) => {
                vec![x]
            }
            Op::Binary(_, a, b) | Op::Exact(_, a, b) | Op::Gather(a, b) | Op::Scan(_, a, b) => {
                vec![a, b]
            }
            Op::Select(test, a, b) => vec![test, a, b],
            Op::Special(.., operands) => operands.to_vec(),
            Op::Draw(_, operands) => operands.to_vec(),
            Op::Assemble { list, .. } | Op::Product(list) => {
                self.pairs(list, |a, b| [a, b]).into_flattened()
            }
        }
    }

    pub(crate) fn pieces(&self, list: usize) -> Vec<Piece<'_>> {
        self.pairs(list, |values, places| Piece { values, places })
    }

    pub(crate) fn predictors(&self, list: usize) -> Vec<Predictor<'_>> {
        self.pairs(list, |column, coefficient| Predictor { column, coefficient })
    }

    fn pairs<'g, T>(&'g self, list: usize, make: impl Fn(Node<'g>, Node<'g>) -> T) -> Vec<T> {
        let pairs = &self.lists.borrow()[list];
        self.watch.spend(pairs.len());
        pairs.iter().map(|&[a, b]| make(self.node(a), self.node(b))).collect()
    }
}

pub(crate) fn joint_dependence(nodes: &[Node<'_>]) -> Dependence {
    nodes.iter().map(|node| node.entry().dependence).max().unwrap_or(Dependence::Constant)
}

/// Every node that `next` leads to from `roots`, operands before the nodes that use them.
pub(crate) fn reach<'g>(
    roots: &[Node<'g>],
    mut next: impl FnMut(Node<'g>) -> Vec<Node<'g>>,
) -> Vec<Node<'g>> {
    let (mut seen, mut found, mut pending) = (HashSet::default(), Vec::new(), roots.to_vec());
    while let Some(node) = pending.pop() {
        if seen.insert(node.id) {
            node.graph.watch.spend(WORK_PER_NODE);
            found.push(node);
            pending.extend(next(node));
        }
    }
    found.sort_unstable_by_key(|node| node.id);
    found
}

impl<'g> Node<'g> {
    #[inline]
    fn entry(self) -> Ref<'g, Entry> {
        Ref::map(self.graph.entries.borrow(), |entries| &entries[self.id.index()])
    }

    #[inline]
    pub(crate) fn op(self) -> Op<Self> {
        self.entry().op.map(|id| self.graph.node(id))
    }

    pub(crate) fn operands(self) -> Vec<Self> {
        self.graph.operands(self.op())
    }

    /// The operands that depend on the point.
    pub(crate) fn varying_operands(self) -> Vec<Self> {
        let mut operands = self.operands();
        operands.retain(|operand| !operand.is_constant());
        operands
    }

    pub(crate) fn len(self) -> usize {
        self.entry().len
    }

    pub(crate) fn is_scalar(self) -> bool {
        self.len() == 1
    }

    pub(crate) fn is_constant(self) -> bool {
        self.entry().dependence == Dependence::Constant
    }

    /// Whether it is a vector made of data alone.
    pub(crate) fn is_column(self) -> bool {
        self.is_constant() && !self.is_scalar()
    }

    pub(crate) fn range(self) -> Interval {
        self.entry().range
    }

    /// Whether it is built from an exponential, a high power or a long product, and so may leave
    /// the range of a double at an ordinary point.
    pub(crate) fn is_extreme(self) -> bool {
        self.entry().extreme
    }

    pub(crate) fn seam(self) -> Option<Seam> {
        self.entry().seam
    }

    /// The same operation, exactly, on other operands of the same lengths.
    pub(crate) fn with_operands(self, new: impl Fn(Self) -> Self) -> Self {
        let graph = self.graph;
        match self.op() {
            Op::Product(list) => graph.raw_product(&graph.pairs(list, |column, coefficient| {
                Predictor { column: new(column), coefficient: new(coefficient) }
            })),
            Op::Assemble { list, adds } => {
                let piece = |values, places| Piece { values: new(values), places: new(places) };
                let range = (!adds).then(|| self.range());
                graph.assemble(&graph.pairs(list, piece), self.len(), range, self.seam())
            }
            op => graph.raw(op.map(new)),
        }
    }

    /// Its first element, if it is known to be a run of consecutive integers.
    pub(crate) fn run_start(self) -> Option<i64> {
        match self.op() {
            Op::Count(first) => Some(first),
            _ => self.number().map(|first| first as i64),
        }
    }

    /// Its value, if it is a plain number.
    pub(crate) fn number(self) -> Option<f64> {
        let op = self.entry().op;
        match op {
            Op::Number(bits) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    pub(crate) fn is(self, value: f64) -> bool {
        self.number() == Some(value)
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Node<'_> {}

impl Hash for Node<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}
