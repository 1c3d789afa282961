//! Reverse-mode differentiation, which adds the gradient to the graph as more nodes.

use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LN_10};

use foldhash::HashMap;

use crate::graph::{Direction, Node, Op, Piece, Predictor, Recurrence, Reduction, reach};
use crate::ir::{Binary, Unary};

/// What has reached a node of the derivative of the result with respect to it.
#[derive(Default)]
struct Adjoint<'g> {
    whole: Option<Node<'g>>,
    /// From nodes that picked some of its elements.
    pieces: Vec<Piece<'g>>,
    /// Whether the node may go unused, and so be infinite or NaN while the result is fine.
    optional: bool,
}

impl<'g> Node<'g> {
    /// The derivatives of this scalar with respect to each of `variables`.
    ///
    /// They mean nothing at a point where the scalar is −∞.
    pub(crate) fn gradient(self, variables: &[Self]) -> Vec<Self> {
        let graph = self.graph;
        let seed = Adjoint { whole: Some(graph.number(1.0)), ..Adjoint::default() };
        let mut adjoints = HashMap::from_iter([(self, seed)]);
        let mut found = HashMap::default();
        for node in reach(&[self], Self::varying_operands).into_iter().rev() {
            let Some(Adjoint { whole, pieces, optional }) = adjoints.remove(&node) else {
                continue;
            };
            let scattered = (!pieces.is_empty()).then(|| graph.scatter(&pieces, node.len()));
            let Some(adjoint) = whole.into_iter().chain(scattered).reduce(|a, b| a + b) else {
                // It is part of a shift, and what that is taken from may be −∞.
                for operand in node.varying_operands() {
                    adjoints.entry(operand).or_default().optional = true;
                }
                continue;
            };
            found.insert(node, adjoint);
            Sweep { adjoints: &mut adjoints, node, adjoint, optional }.pass_back();
        }
        let derivative = |variable| found.get(variable).copied().unwrap_or(graph.number(0.0));
        variables.iter().map(derivative).collect()
    }
}

/// One step of the backward sweep: from a node to its operands.
struct Sweep<'a, 'g> {
    adjoints: &'a mut HashMap<Node<'g>, Adjoint<'g>>,
    node: Node<'g>,
    adjoint: Node<'g>,
    optional: bool,
}

impl<'g> Sweep<'_, 'g> {
    fn pass_back(mut self) {
        let Self { node, adjoint, .. } = self;
        match node.op().loosely() {
            Op::Number(_) | Op::Data(_) | Op::Count(_) | Op::Variable(_) => {}
            Op::Unary(Unary::Floor, _) => {}
            Op::Unary(Unary::Shift, x) => self.entry(x).optional = true,
            Op::Unary(op, x) => self.chain(x, || slope(op, x, node)),
            Op::Binary(op, a, b) => self.pass_binary(op, a, b),
            // A finite result is flat in whatever is −∞, so the adjoint is already zero there.
            Op::Select(_, yes, no) if yes.is(f64::NEG_INFINITY) => {
                self.optional |= adjoint.number().is_none();
                self.add(no, adjoint, node.len());
            }
            Op::Select(test, yes, no) => {
                self.optional = true;
                self.add(yes, test.select(adjoint, 0.0), node.len());
                self.add(no, test.select(0.0, adjoint), node.len());
            }
            Op::Special(function, _, operands) => {
                for (along, x) in (0..).zip(operands) {
                    self.chain(x, || node.graph.special(function, Some(along), operands));
                }
            }
            Op::Reduce(Reduction::Product, x) => self.chain(x, || product_of_others(x)),
            Op::Reduce(Reduction::Max, x) => {
                let is_largest = x.equal(node);
                self.chain(x, || is_largest / is_largest.plain_sum(x.len()));
                self.entry(x).optional = true;
            }
            Op::Reduce(_, x) => self.add(x, adjoint, x.len()),
            Op::Gather(source, _) if source.is_constant() => {}
            Op::Gather(source, places) => self.pass_elements(source, places, adjoint),
            Op::Scan(_, x, carry) => self.pass_scan(x, carry),
            Op::Product(list) => self.pass_product(list),
            Op::Standard(..) | Op::Exact(..) => unreachable!("these were taken loosely"),
            Op::Seed | Op::Draw(..) => unreachable!("only an estimate has one"),
            Op::Transposed(..) => unreachable!("only a gradient has one"),
            Op::Assemble { list, .. } => {
                for Piece { values, places } in node.graph.pieces(list) {
                    self.add(values, adjoint.gather(places), places.len());
                }
            }
        }
    }

    fn pass_binary(&mut self, op: Binary, a: Node<'g>, b: Node<'g>) {
        let node = self.node;
        match op {
            Binary::Add => {
                self.add(a, self.adjoint, node.len());
                self.add(b, self.adjoint, node.len());
            }
            Binary::Mul if a == b => self.chain(a, || 2.0 * a),
            Binary::Mul | Binary::MaskedMul => {
                self.chain(a, || b);
                self.chain(b, || a);
            }
            Binary::Div => {
                self.chain(a, || 1.0 / b);
                self.chain(b, || -node * (1.0 / b));
            }
            Binary::Pow => {
                self.chain(a, || b.masking(a.binary(Binary::Pow, b - 1.0)));
                self.chain(b, || node.masking(a.unary(Unary::Ln)));
            }
            Binary::Min | Binary::Max => {
                self.chain(a, || a.equal(node));
                self.chain(b, || 1.0 - a.equal(node));
            }
            Binary::LogAddExp => {
                let share = (a - b).unary(Unary::Logistic);
                self.chain(a, || share);
                // Simplifying this would cost a second exponential.
                self.chain(b, || (-share).verbatim(Binary::Add, node.graph.number(1.0)));
            }
            Binary::Less | Binary::AtMost | Binary::Equal => {}
        }
        let may_ignore =
            matches!(op, Binary::MaskedMul | Binary::Min | Binary::Max | Binary::LogAddExp);
        for operand in [a, b].into_iter().filter(|x| may_ignore && !x.is_constant()) {
            self.entry(operand).optional = true;
        }
    }

    /// Passes back the adjoints of some of a vector's elements.
    fn pass_elements(&mut self, vector: Node<'g>, places: Node<'g>, values: Node<'g>) {
        if places.len() == vector.len() && places.run_start() == Some(1) {
            return self.add(vector, values, vector.len());
        }
        let entry = self.entry(vector);
        entry.pieces.push(Piece { values, places });
        entry.optional |= !places.groups(vector.len());
    }

    /// The adjoint of the coefficients of a matrix is its transpose times the rows' adjoint.
    fn pass_product(&mut self, list: usize) {
        let graph = self.node.graph;
        let predictors = graph.predictors(list);
        let (factor, rows) = self.adjoint.factored(Node::is_scalar);
        // A gap in the data must be masked, where its row goes unused.
        let has_gaps = |it: &Predictor| it.column.position(|x| !x.is_finite()).is_some();
        if rows.is_constant() || (self.optional && predictors.iter().any(has_gaps)) {
            return predictors.iter().for_each(|it| self.chain(it.coefficient, || it.column));
        }
        let totals = graph.raw(Op::Transposed(list, rows));
        let element = |it: &Predictor<'g>| match it.coefficient.op() {
            Op::Gather(vector, place) if !vector.is_constant() => Some((vector, place.number()?)),
            _ => None,
        };
        let vector = |it: &Predictor<'g>| element(it).map(|(vector, _)| vector);
        let mut done = 0;
        // Coefficients that are the elements of one vector pass theirs back to it together.
        for run in predictors.chunk_by(|a, b| vector(a).is_some() && vector(a) == vector(b)) {
            let values = factor * totals.gather(graph.count(done + 1, run.len()));
            done += run.len() as i64;
            let Some(vector) = vector(&run[0]) else {
                self.add(run[0].coefficient, values, 1);
                continue;
            };
            let places = run.iter().filter_map(element).map(|(_, place)| place).collect();
            self.pass_elements(vector, graph.data(places).as_run(), values);
        }
    }

    /// Only gradients scan backwards, so this scan runs forwards.
    fn pass_scan(&mut self, x: Node<'g>, carry: Node<'g>) {
        let (graph, len) = (x.graph, x.len());
        let backwards = Recurrence { direction: Direction::Backwards, is_exact: false };
        let spread = self.adjoint.scan(backwards, carry, len);
        self.add(x, spread, len);
        let later = spread.gather(graph.count(2, len - 1));
        self.add(carry, later.masking(self.node.gather(graph.count(1, len - 1))), len - 1);
    }

    /// Passes back the adjoint times a partial derivative.
    fn chain(&mut self, operand: Node<'g>, partial: impl FnOnce() -> Node<'g>) {
        if !operand.is_constant() {
            let share = if self.optional {
                masked(self.adjoint, partial())
            } else {
                self.adjoint * partial()
            };
            self.add(operand, share, self.node.len());
        }
    }

    /// Adds a share of `len` elements, which a scalar that was stretched receives the sum of.
    fn add(&mut self, operand: Node<'g>, share: Node<'g>, len: usize) {
        if !operand.is_constant() {
            let share = if operand.is_scalar() { share.plain_sum(len) } else { share };
            let whole = &mut self.entry(operand).whole;
            *whole = Some(whole.map_or(share, |earlier| earlier + share));
        }
    }

    fn entry(&mut self, operand: Node<'g>) -> &mut Adjoint<'g> {
        let entry = self.adjoints.entry(operand).or_default();
        entry.optional |= self.optional;
        entry
    }
}

/// `adjoint * partial`, but zero wherever the adjoint is. Scalar factors stay outside the
/// rows, unless they may be what makes the adjoint zero.
fn masked<'g>(adjoint: Node<'g>, partial: Node<'g>) -> Node<'g> {
    if adjoint.is_scalar() {
        return adjoint.masking(partial);
    }
    let (weight, mask) = adjoint.factored(|x| x.number().is_some());
    let (factor, rest) = partial.factored(Node::is_scalar);
    weight * factor.unary(Unary::Shift) * mask.masking(rest)
}

/// The derivative of `op` at `x`, where its value is `value`.
fn slope<'g>(op: Unary, x: Node<'g>, value: Node<'g>) -> Node<'g> {
    let arc = || 1.0 / (1.0 - x.square()).unary(Unary::Sqrt);
    let bell = || FRAC_2_SQRT_PI * (-x.square()).exp();
    match op {
        Unary::Abs => x.sign(),
        // A distance of zero then has a slope of zero, and not NaN.
        Unary::Sqrt => 0.5 * value.select(1.0 / value, 0.0),
        Unary::Exp => value,
        Unary::ExpM1 => x.exp(),
        Unary::Ln => 1.0 / x,
        Unary::Ln1p => 1.0 / (1.0 + x),
        Unary::Log2 => LN_2.recip() / x,
        Unary::Log10 => LN_10.recip() / x,
        Unary::Logistic => value * (1.0 - value),
        Unary::Sin => x.unary(Unary::Cos),
        Unary::Cos => -x.unary(Unary::Sin),
        Unary::Asin => arc(),
        Unary::Acos => -arc(),
        Unary::Atan => 1.0 / (1.0 + x.square()),
        Unary::Erf => bell(),
        Unary::Erfc => -bell(),
        Unary::LnErfc => -FRAC_2_SQRT_PI * (-x.square() - value).exp(),
        Unary::Lgamma => x.unary(Unary::Digamma),
        Unary::Floor | Unary::Shift | Unary::Digamma => {
            unreachable!("two are flat, and no formula names the other")
        }
    }
}

/// For each element, the product of all the others, even when some are zero.
fn product_of_others(x: Node<'_>) -> Node<'_> {
    let is_zero = x.equal(0.0);
    let nonzero = is_zero.select(1.0, x);
    (is_zero.plain_sum(x.len()) - is_zero).select(0.0, nonzero.product(x.len()) / nonzero)
}
