//! The walk that makes a node of the graph for each node of the `ir`.

use std::cell::RefCell;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::exact::Mode;
use crate::check::Facts;
use crate::error::Result;
use crate::graph::{Direction, Graph, Id, Node, Op as Flat, Predictor, Recurrence};
use crate::ir::{self, Array, Binary, Interval, Log, Mark, Op, Unary};
use crate::library::Distribution;

/// The logarithm of any number that is neither infinite nor short of digits is within this.
const LARGEST_LOG: f64 = 708.0;

/// A graph, and which of its nodes stands for each of the `ir`'s that has been needed.
#[derive(Default)]
pub(crate) struct Lowering {
    pub(crate) graph: Graph,
    done: RefCell<HashMap<(ir::Id, Mode), Id>>,
}

/// A node of the `ir`, and how it is to be computed.
#[derive(Clone, Copy)]
struct Request<'a> {
    node: ir::Node<'a>,
    mode: Mode,
}

impl Lowering {
    /// It fails only if it is told to stop.
    pub(crate) fn lower(&self, node: ir::Node<'_>) -> Result<Node<'_>> {
        let root = Request::new(node, Mode::Free);
        let (mut due, mut seen, mut pending) = (Vec::new(), HashSet::default(), vec![root]);
        while let Some(request) = pending.pop() {
            if !self.done.borrow().contains_key(&request.key()) && seen.insert(request.key()) {
                let inputs = request.inputs();
                pending.extend(&inputs);
                due.push((request, inputs));
            }
        }
        due.sort_unstable_by_key(|(request, _)| request.key());
        let found = |request: Request| self.graph.node(self.done.borrow()[&request.key()]);
        for (request, inputs) in due {
            let inputs: Vec<Node> = inputs.into_iter().map(found).collect();
            let lowered = request.build(&self.graph, &inputs);
            self.graph.watch.check()?;
            self.done.borrow_mut().insert(request.key(), lowered.id);
        }
        Ok(found(root))
    }

    /// Passes on what was found from constants, unless they were left unfinished.
    fn finished<T>(&self, found: T) -> Result<T> {
        self.graph.watch.check().map(|()| found)
    }
}

impl Facts for Lowering {
    fn range(&self, node: ir::Node<'_>) -> Result<Interval> {
        if node.op() == Op::Matrix {
            let mut ranges = node.operands().into_iter().map(|column| self.range(column));
            return ranges.try_fold(Interval::around(&[]), |all, own| Ok(all.union(own?)));
        }
        Ok(self.lower(node)?.range())
    }

    fn is_constant(&self, node: ir::Node<'_>) -> Result<bool> {
        Ok(self.lower(node)?.is_constant())
    }

    fn values(&self, node: ir::Node<'_>) -> Result<Option<Array>> {
        let values = Some(self.lower(node)?).filter(|it| it.is_constant()).map(Node::values);
        let stretch = |values: Array| match values[..] {
            [value] => Arc::new(vec![value; node.len()]),
            _ => values,
        };
        self.finished(values.map(stretch))
    }

    fn inspect(&self, node: ir::Node<'_>, visit: &mut dyn FnMut(&[f64])) -> Result<()> {
        let node = self.lower(node)?;
        match node.op() {
            Flat::Number(_) | Flat::Data(_) => visit(&node.values()),
            _ if node.is_constant() => self.graph.each_tile(&[node], |_, tile| visit(tile[0])),
            _ => {}
        }
        self.finished(())
    }
}

impl<'a> Request<'a> {
    fn new(node: ir::Node<'a>, mode: Mode) -> Self {
        Self { node, mode: if node.rounding().rounds { mode } else { Mode::Free } }
    }

    fn key(self) -> (ir::Id, Mode) {
        (self.node.id, self.mode)
    }

    /// What must be lowered first: as a rule, the operands.
    fn inputs(self) -> Vec<Self> {
        let (op, mut operands) = (self.node.op(), self.node.operands());
        let mode = match (op.decides(), operands.iter().any(|x| x.rounding().maps_plateau)) {
            (false, _) => self.mode,
            (true, false) => Mode::Written,
            (true, true) => Mode::Standard,
        };
        match op {
            Op::Factor(_) => operands.truncate(1),
            Op::Product => operands = [operands[0].operands(), vec![operands[1]]].concat(),
            Op::Log(_) if mode != Mode::Free => {
                return vec![Self::new(operands[0], mode), Self::new(operands[0], Mode::Free)];
            }
            _ => {}
        }
        operands.into_iter().map(|operand| Self::new(operand, mode)).collect()
    }

    fn build<'g>(self, graph: &'g Graph, x: &[Node<'g>]) -> Node<'g> {
        let Self { node, mode } = self;
        let operand_len = || node.operands()[0].len();
        match node.op() {
            Op::Number(bits) => graph.number(f64::from_bits(bits)),
            Op::Count(first) => graph.count(first, node.len()),
            Op::Data(number) => {
                let (values, range) = node.ir.array(number);
                graph.array(values, range)
            }
            Op::Variable(number) => {
                let variable = &node.ir.variables()[number];
                graph.variable(variable.first, node.len(), variable.range)
            }
            Op::Negate => -x[0],
            Op::Unary(op) => mode.unary(op, x[0]),
            Op::Binary(op) | Op::Guard(op) => mode.binary(op, x[0], x[1]),
            Op::Log(of) if mode == Mode::Free => log(of, x[0]),
            Op::Log(of) => written_log(of, mode, x[0], x[1]),
            Op::Sign => x[0].signed_log().sign,
            Op::Truth => x[0].truth(),
            Op::Special(function) => graph.special(
                function,
                None,
                [0, 1, 2].map(|n| x.get(n).copied().unwrap_or(graph.number(0.0))),
            ),
            Op::Draw(row) => {
                let whole = Distribution(row).is_discrete();
                graph.draw(row, x, Interval { whole, ..Interval::ANY })
            }
            Op::Select => x[0].select(x[1], x[2]),
            Op::Trials => x[0].in_trials(x[1], x[2]),
            Op::Reduce(Binary::Add) => mode.sum(x[0], operand_len(), node.rounding().has_plateau),
            Op::Reduce(Binary::Mul) => mode.product(x[0], operand_len()),
            Op::Reduce(_) => x[0].largest(operand_len()),
            // The same index is the same node, however it was written.
            Op::Index if x[1].is_constant() && x[1].run_start().is_none() => {
                x[0].gather(x[1].stored().as_run())
            }
            Op::Index => x[0].gather(x[1]),
            Op::Join => {
                let lens = node.operands().into_iter().map(ir::Node::len);
                graph.join(&x.iter().copied().zip(lens).collect::<Vec<_>>())
            }
            Op::Scan => {
                let (direction, is_exact) = (Direction::Forwards, mode != Mode::Free);
                x[0].scan(Recurrence { direction, is_exact }, x[1], node.len())
            }
            Op::Product => self.product(graph, x),
            Op::Matrix => unreachable!("a product takes its columns"),
            Op::Total => total(x[0], &x[1..]),
            Op::Marked(Mark::Counts) => x[0].tabulated(),
            Op::Marked(Mark::Rule)
                if x[0].is_constant()
                    && x[0].number().is_none()
                    && x[0].position(|it| it != 0.0).is_none() =>
            {
                graph.number(0.0)
            }
            Op::Marked(_) | Op::Factor(_) => x[0],
        }
    }

    /// `x` is the columns, and then the vector.
    fn product<'g>(self, graph: &'g Graph, x: &[Node<'g>]) -> Node<'g> {
        let (&vector, columns) = x.split_last().expect("it has a vector");
        let predictor = |(place, &column)| Predictor {
            column,
            coefficient: vector.gather(graph.count(place, 1)),
        };
        let predictors: Vec<_> = (1..).zip(columns).map(predictor).collect();
        // Only where ties have a chance is it worth giving up the fused instructions.
        if self.mode != Mode::Free && self.node.rounding().has_plateau {
            return graph.term_by_term(&predictors, self.mode);
        }
        graph.product(&predictors, self.mode)
    }
}

fn log(of: Log, x: Node<'_>) -> Node<'_> {
    match of {
        Log::Value => x.ln(),
        Log::Size => x.signed_log().log,
        Log::OnePlus => x.ln_1p(),
        Log::OneMinus => (1.0 - x).ln(),
    }
}

/// The logarithm of `written`, unless that overflows or underflows: then of `free`, in log space.
fn written_log<'g>(of: Log, mode: Mode, written: Node<'g>, free: Node<'g>) -> Node<'g> {
    let plain = match of {
        Log::Value => mode.unary(Unary::Ln, written),
        Log::Size => mode.unary(Unary::Ln, written.abs()),
        Log::OnePlus => mode.unary(Unary::Ln1p, written),
        Log::OneMinus => mode.unary(Unary::Ln1p, -written),
    };
    if free.is_extreme() {
        plain.abs().less(LARGEST_LOG).select(plain, log(of, free))
    } else {
        plain
    }
}

/// See [`Op::Total`].
fn total<'g>(mut failures: Node<'g>, logs: &[Node<'g>]) -> Node<'g> {
    let mut total = failures.graph.number(0.0);
    for mut log in logs.iter().copied() {
        while let Flat::Select(broken, impossible, possible) = log.op()
            && impossible.is(f64::NEG_INFINITY)
        {
            (failures, log) = (failures + broken.abs(), possible);
        }
        total = total + log;
    }
    failures.select(f64::NEG_INFINITY, total)
}
