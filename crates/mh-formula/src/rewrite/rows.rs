//! [`Pass::Rows`]: computing an expression on only some of its rows.
//!
//! This is how a sum over a join, or over an `if` on the data, becomes several plain sums.

use foldhash::HashMap;

use super::exact::Mode;
use super::pass::Pass;
use crate::graph::{Node, Op, Piece, Predictor, Seam, reach};

/// Fewer rows than this don't repay a loop of their own.
const FEWEST_ROWS_APART: usize = 32;
/// Taking rows apart copies their expression, so it ends when the graph has this many nodes.
const MOST_NODES: usize = 2_000_000;
/// Joins nested more deeply than this are held whole, which bounds the recursion into them.
const DEEPEST_JOIN: u32 = 16;

impl Seam {
    /// The one nearest to the middle of a join of `len` rows.
    pub(super) fn of_join(pieces: &[Piece<'_>], len: usize) -> Option<Self> {
        let inner = pieces.iter().filter_map(|piece| piece.values.seam()).max();
        let depth = 1 + inner.map_or(0, |inner| inner.depth);
        let rows_before = (pieces.iter().map(Piece::rows))
            .filter(|rows| rows.len() >= FEWEST_ROWS_APART)
            .flat_map(|rows| [rows.start, rows.end])
            .filter(|edge| (1..len).contains(edge))
            .min_by_key(|edge| edge.abs_diff(len / 2))? as u32;
        (depth <= DEEPEST_JOIN).then_some(Self { depth, rows_before })
    }
}

impl Piece<'_> {
    /// The rows that a piece of a join covers, counted from 0.
    fn rows(&self) -> std::ops::Range<usize> {
        let first = self.places.run_start().expect("a join is made of runs") as usize - 1;
        first..first + self.places.len()
    }
}

impl<'g> Node<'g> {
    /// Whether its rows may be taken apart.
    pub(super) fn can_split(self) -> bool {
        self.len() >= FEWEST_ROWS_APART
            && self.allows(Pass::Rows)
            && self.graph.size() < MOST_NODES
            && !self.graph.watch.has_stopped()
    }

    /// If it is computed from long joins, the stretches between their seams, with their lengths.
    pub(super) fn split_at_seams(self) -> Option<Vec<(Self, usize)>> {
        let seam = |node: Self| node.seam().filter(|_| node.can_split());
        seam(self)?;
        let (mut pending, mut parts) = (vec![(self, self.len())], Vec::new());
        while let Some((node, len)) = pending.pop() {
            let Some(before) = seam(node).map(|seam| seam.rows_before as usize) else {
                parts.push((node, len));
                continue;
            };
            for (skipped, len) in [(before, len - before), (0, before)] {
                pending.push((node.recomputed_at(self.graph.count(skipped as i64 + 1, len)), len));
            }
        }
        Some(parts)
    }

    /// The positions at which a constant isn't zero, if there are any.
    pub(super) fn nonzero_rows(self) -> Option<Self> {
        let mut places = Vec::new();
        self.graph.each_tile(&[self], |start, tile| {
            let rows = (start + 1..).zip(tile[0]);
            places.extend(rows.filter(|&(_, &value)| value != 0.0).map(|(row, _)| row as f64));
        });
        (!places.is_empty()).then(|| self.graph.data(places).as_run())
    }

    /// Moves an index from the result of element-wise operations to their inputs.
    pub(super) fn recomputed_at(self, index: Self) -> Self {
        let is_moved = |node: Self| node.op().is_element_wise() && !node.is_scalar();
        let inputs = |node: Self| if is_moved(node) { node.operands() } else { Vec::new() };
        let mut moved: HashMap<Self, Self> = HashMap::default();
        for node in reach(&[self], inputs) {
            let picked = match is_moved(node).then(|| node.op().map(|input| moved[&input])) {
                Some(Op::Unary(op, x)) => x.unary(op),
                Some(Op::Binary(op, a, b)) => a.binary(op, b),
                Some(Op::Standard(op, x)) => x.standard(op),
                Some(Op::Exact(op, a, b)) => a.exact(op, b),
                Some(Op::Product(list)) => {
                    let pick = |it: Predictor<'g>| Predictor { column: moved[&it.column], ..it };
                    let picked: Vec<_> =
                        self.graph.predictors(list).into_iter().map(pick).collect();
                    self.graph.product(&picked, Mode::Free)
                }
                Some(Op::Special(function, along, x)) => self.graph.special(function, along, x),
                Some(Op::Draw(row, x)) => self.graph.draw(row, &x[1..], node.range()),
                Some(Op::Select(test, a, b)) => test.select(a, b),
                _ => node.gather(index),
            };
            moved.insert(node, picked);
        }
        moved[&self]
    }

    /// Some consecutive rows of a join, taken from the pieces that they lie in.
    pub(super) fn run_of_join(self, pieces: &[Piece<'g>], skipped: usize, len: usize) -> Self {
        let overlap = |piece: &Piece<'g>| {
            let own = piece.rows();
            let shared = own.start.max(skipped)..own.end.min(skipped + len);
            let places = || self.graph.count((shared.start - own.start) as i64 + 1, shared.len());
            (!shared.is_empty()).then(|| (piece.values.gather(places()), shared.len()))
        };
        match pieces.iter().filter_map(overlap).collect::<Vec<_>>()[..] {
            [(only, _)] => only,
            ref parts => self.graph.join(parts),
        }
    }
}
