//! Vector expressions to gates, element by element.

use foldhash::{HashMap, HashSet};

use super::gate::{Gate, Id, Number};
use crate::check::Facts;
use crate::ir::{self, Array, Binary, Ir, Log, Mark, Node, Op, Type, Unary};

/// The most elements and operands that are unrolled, which take about a second and 200 MB.
const MOST_PARTS: usize = 4_000_000;

/// Gates, of which many may be of no use.
pub(super) struct Unrolled {
    pub(super) gates: Vec<Gate>,
    pub(super) tables: Vec<Array>,
    pub(super) outputs: Vec<Id>,
}

/// `None` if there would be too many gates, or an operation has none.
pub(super) fn unroll(ir: &Ir, facts: &dyn Facts, outputs: &[Node<'_>]) -> Option<Unrolled> {
    // Whoever compares an output with zero allows for its rounding.
    let outputs = outputs.iter().map(|&output| match output.op() {
        Op::Marked(Mark::AsWritten) => output.operands()[0],
        _ => output,
    });
    let whole = ir.join(&Vec::from_iter(outputs));
    let nodes = whole.reach(varying_operands);
    let mut exact = HashSet::default();
    for node in nodes.iter().rev() {
        if node.op().decides() || matches!(node.op(), Op::Guard(_)) || exact.contains(&node.id) {
            exact.extend(varying_operands(*node).iter().map(|operand| operand.id));
        }
    }
    let mut builder = Builder { gates: vec![Gate::Input; ir.dimension()], ..Builder::default() };
    for node in nodes.into_iter().filter(|node| node.reads().variables) {
        builder.is_exact = exact.contains(&node.id) && node.type_of_elements() == Type::Real;
        builder.afford(node.len())?;
        let elements = builder.unroll(node, facts)?;
        builder.elements.insert(node.id, elements);
    }
    let outputs = builder.vector(whole, facts)?.into_iter().map(|it| builder.wire(it)).collect();
    Some(Unrolled { gates: builder.gates, tables: builder.tables, outputs })
}

fn varying_operands(node: Node<'_>) -> Vec<Node<'_>> {
    match node.op() {
        _ if !node.reads().variables => Vec::new(),
        Op::Factor(_) => vec![node.operands()[0]],
        _ => node.operands(),
    }
}

/// `scale * gate + shift`. Constant factors and offsets need no gates of their own.
#[derive(Clone, Copy)]
struct Element {
    gate: Id,
    /// It is zero for a constant.
    scale: f64,
    shift: f64,
}

impl Element {
    fn of(gate: Id) -> Self {
        Self { gate, scale: 1.0, shift: 0.0 }
    }

    fn constant(value: f64) -> Self {
        Self { gate: 0, scale: 0.0, shift: value }
    }

    fn value(self) -> Option<f64> {
        (self.scale == 0.0).then_some(self.shift)
    }

    /// The factor must be finite.
    fn times(self, factor: f64) -> Self {
        Self { scale: self.scale * factor, shift: self.shift * factor, ..self }
    }
}

#[derive(Default)]
struct Builder {
    gates: Vec<Gate>,
    ids: HashMap<Gate, Id>,
    tables: Vec<Array>,
    table_numbers: HashMap<ir::Id, usize>,
    elements: HashMap<ir::Id, Vec<Element>>,
    /// Whether the node in hand feeds a decision, and so must be rounded as it was written.
    is_exact: bool,
    parts: usize,
}

impl Builder {
    fn afford(&mut self, parts: usize) -> Option<()> {
        self.parts = self.parts.saturating_add(parts);
        (self.parts <= MOST_PARTS).then_some(())
    }

    fn vector(&mut self, node: Node<'_>, facts: &dyn Facts) -> Option<Vec<Element>> {
        self.afford(node.len() / 4)?;
        if node.reads().variables {
            return self.elements.get(&node.id).cloned();
        }
        Some(facts.values(node).ok()??.iter().copied().map(Element::constant).collect())
    }

    fn unroll(&mut self, node: Node<'_>, facts: &dyn Facts) -> Option<Vec<Element>> {
        let operands = varying_operands(node);
        match node.op() {
            Op::Variable(number) => {
                let first = node.ir.variables()[number].first;
                return Some((first..first + node.len()).map(|at| Element::of(at as Id)).collect());
            }
            Op::Index => return self.index(operands[0], operands[1], facts),
            Op::Product => return self.product(operands[0], operands[1], facts),
            _ => {}
        }
        let vectors = operands.iter().map(|&operand| self.vector(operand, facts));
        let mut vectors: Vec<Vec<Element>> = vectors.collect::<Option<_>>()?;
        Some(match node.op() {
            Op::Factor(_) | Op::Marked(_) => vectors.swap_remove(0),
            Op::Join => vectors.concat(),
            Op::Reduce(Binary::Add) => vec![self.sum(&vectors[0])],
            Op::Reduce(op) => vec![self.tree(op, &vectors[0])],
            Op::Scan => {
                let (carry, mut results) = (vectors[1][0], vectors.swap_remove(0));
                for at in 1..results.len() {
                    let carried = self.binary(Binary::Mul, carry, results[at - 1]);
                    results[at] = self.binary(Binary::Add, results[at], carried);
                }
                results
            }
            op => {
                let element = |row: usize| {
                    let stretched = |vector: &Vec<Element>| vector[row.min(vector.len() - 1)];
                    let operand = |at| vectors.get(at).map_or(Element::constant(0.0), stretched);
                    self.element_wise(op, [0, 1, 2].map(operand))
                };
                (0..node.len()).map(element).collect::<Option<_>>()?
            }
        })
    }

    fn element_wise(&mut self, op: Op, operands @ [x, y, z]: [Element; 3]) -> Option<Element> {
        Some(match op {
            Op::Negate => x.times(-1.0),
            Op::Unary(op) => self.unary(op, x),
            Op::Log(Log::Value) => self.unary(Unary::Ln, x),
            Op::Log(Log::OnePlus) => self.unary(Unary::Ln1p, x),
            Op::Log(Log::OneMinus) => self.unary(Unary::Ln1p, x.times(-1.0)),
            Op::Binary(op) | Op::Guard(op) => self.binary(op, x, y),
            Op::Truth => {
                let is_zero = self.binary(Binary::Equal, x, Element::constant(0.0));
                self.sum(&[Element::constant(1.0), is_zero.times(-1.0)])
            }
            Op::Select if let Some(test) = x.value() => operands[1 + usize::from(test == 0.0)],
            Op::Select => {
                let ids = [x, y, z].map(|operand| self.wire(operand));
                self.gate(Gate::Select(ids))
            }
            Op::Special(function) => {
                let ids = operands.map(|operand| self.wire(operand));
                self.gate(Gate::Special(function, ids))
            }
            _ => return None,
        })
    }

    fn index(&mut self, of: Node<'_>, at: Node<'_>, facts: &dyn Facts) -> Option<Vec<Element>> {
        let places = self.vector(at, facts)?;
        if !of.reads().variables {
            let table = *self.table_numbers.entry(of.id).or_insert(self.tables.len());
            if table == self.tables.len() {
                self.tables.push(facts.values(of).ok()??);
            }
            let look_up = |place| {
                let place = self.wire(place);
                self.gate(Gate::Lookup(table, place))
            };
            return Some(places.into_iter().map(look_up).collect());
        }
        let source = self.vector(of, facts)?;
        let pick = |place: Element| match place.value() {
            Some(place) => source.get((place as usize).checked_sub(1)?).copied(),
            None => {
                self.afford(source.len())?;
                let ids = [place].iter().chain(&source).map(|&it| self.wire(it)).collect();
                Some(self.gate(Gate::Pick(ids)))
            }
        };
        places.into_iter().map(pick).collect()
    }

    fn product(
        &mut self,
        matrix: Node<'_>,
        by: Node<'_>,
        facts: &dyn Facts,
    ) -> Option<Vec<Element>> {
        let vector = self.vector(by, facts)?;
        self.afford(matrix.len() * vector.len())?;
        let columns = matrix.operands().into_iter().map(|column| facts.values(column).ok()?);
        let columns: Vec<Array> = columns.collect::<Option<_>>()?;
        let row = |row: usize| {
            let term = |(column, &element): (&Array, &Element)| {
                self.binary(Binary::Mul, Element::constant(column[row % column.len()]), element)
            };
            let terms: Vec<Element> = columns.iter().zip(&vector).map(term).collect();
            self.sum(&terms)
        };
        Some((0..matrix.len()).map(row).collect())
    }

    fn unary(&mut self, op: Unary, x: Element) -> Element {
        if let Some(x) = x.value() {
            return Element::constant(op.apply(x));
        }
        let id = self.wire(x);
        self.gate(Gate::Unary(op, id))
    }

    fn binary(&mut self, op: Binary, a: Element, b: Element) -> Element {
        let is_factor = |value: f64| value.is_finite() && !self.is_exact;
        match (op, a.value(), b.value()) {
            (_, Some(a), Some(b)) => Element::constant(op.apply(a, b)),
            (Binary::Add, ..) if !self.is_exact => self.sum(&[a, b]),
            (Binary::Mul | Binary::MaskedMul, Some(a), _) if is_factor(a) => b.times(a),
            (Binary::Mul, _, Some(b)) if is_factor(b) => a.times(b),
            (Binary::Div, _, Some(b)) if is_factor(b.recip()) => a.times(b.recip()),
            (Binary::Pow, _, Some(2.0)) => self.binary(Binary::Mul, a, a),
            // Taking its factor outside lets rows of unlike weights share a product's shape.
            (Binary::Mul, None, None) if !self.is_exact && a.shift == 0.0 && a.scale != 1.0 => {
                self.binary(op, Element::of(a.gate), b).times(a.scale)
            }
            _ => {
                let ids = [a, b].map(|operand| self.wire(operand));
                self.gate(Gate::Binary(op, ids))
            }
        }
    }

    fn sum(&mut self, terms: &[Element]) -> Element {
        let shift = terms.iter().fold(0.0, |sum, term| sum + term.shift);
        let varying = || terms.iter().filter(|term| term.value().is_none());
        match (varying().next(), varying().nth(1)) {
            (None, _) => Element::constant(shift),
            (Some(&only), None) => Element { shift, ..only },
            _ => {
                let weighted = varying().map(|term| (term.gate, Number::of(term.scale))).collect();
                Element { shift, ..self.gate(Gate::Sum(Number::of(0.0), weighted)) }
            }
        }
    }

    /// A balanced tree, in which a change passes through few gates.
    fn tree(&mut self, op: Binary, leaves: &[Element]) -> Element {
        if let [only] = leaves {
            return *only;
        }
        let (left, right) = leaves.split_at(leaves.len() / 2);
        let (left, right) = (self.tree(op, left), self.tree(op, right));
        self.binary(op, left, right)
    }

    /// A gate whose value is the element's.
    fn wire(&mut self, Element { gate, scale, shift }: Element) -> Id {
        if (scale, shift) == (1.0, 0.0) {
            return gate;
        }
        let terms = (scale != 0.0).then_some((gate, Number::of(scale))).into_iter().collect();
        self.gate(Gate::Sum(Number::of(shift), terms)).gate
    }

    /// The one gate that is equal to this.
    fn gate(&mut self, gate: Gate) -> Element {
        let new = |gate: &Gate| {
            self.gates.push(gate.clone());
            self.gates.len() as Id - 1
        };
        Element::of(*self.ids.entry(gate).or_insert_with_key(new))
    }
}
