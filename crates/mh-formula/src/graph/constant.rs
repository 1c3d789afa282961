//! The values of constant nodes.
//!
//! An expression in the data is computed a tile of rows at a time, and stored only if a program
//! reads it, so that intermediate results never cost a column's memory.

use std::sync::Arc;

use foldhash::HashMap;
use mh_lanes::BAND;

use super::node::{Graph, Node, reach};
use super::op::{Op, two_sum};
use crate::ir::{Array, Binary};

/// The most rows in a tile, and the most numbers in all the tiles of one pass.
const TILE_ROWS: usize = 512;
const TILE_NUMBERS: usize = 1 << 19;

impl<'g> Node<'g> {
    /// The elements of a constant node.
    pub(crate) fn values(self) -> Array {
        match self.op() {
            Op::Number(bits) => Arc::new(vec![f64::from_bits(bits)]),
            Op::Data(array) => self.graph.arrays.borrow()[array].clone(),
            Op::Reduce(reduction, x) => {
                let (op, identity) = reduction.fold();
                let (mut result, mut lost) = (identity, 0.0);
                self.graph.each_tile(&[x], |_, tile| {
                    for &value in tile[0] {
                        let step = match op {
                            Binary::Add => two_sum(result, value),
                            _ => (op.apply(result, value), 0.0),
                        };
                        (result, lost) = (step.0, lost + step.1);
                    }
                });
                Arc::new(vec![result + lost])
            }
            _ => self.stored().values(),
        }
    }

    /// A constant node as plain data, whose range is exact.
    pub(crate) fn stored(self) -> Self {
        if matches!(self.op(), Op::Number(_) | Op::Data(_)) {
            return self;
        }
        if let Some(&id) = self.graph.stored.borrow().get(&self.id) {
            return self.graph.node(id);
        }
        let mut values = Vec::with_capacity(self.len());
        self.graph.each_tile(&[self], |_, tile| values.extend_from_slice(tile[0]));
        let data = self.graph.data(values);
        self.graph.stored.borrow_mut().insert(self.id, data.id);
        data
    }

    /// The first element of a constant node that passes `test`: its row, from 0, and its value.
    pub(crate) fn position(self, test: impl Fn(f64) -> bool) -> Option<(usize, f64)> {
        let mut found = None;
        self.graph.each_tile(&[self], |start, tile| {
            let rows = || (start..).zip(tile[0].iter().copied());
            found = found.or_else(|| rows().find(|&(_, value)| test(value)));
        });
        found
    }
}

/// How a pass over the rows fills one tile. Operands are earlier tiles, by number.
enum Source {
    Array(Array),
    Gather(Array, usize),
    Computed(Op<usize>),
}

impl Graph {
    /// Some columns side by side. Each [`BAND`] rows lie together, a column after another, and
    /// zeros fill the last band. Every program shares the one copy.
    pub(crate) fn matrix<'g>(&'g self, columns: &[Node<'g>]) -> Array {
        let key: Vec<_> = columns.iter().map(|column| column.id).collect();
        let pack = || {
            let mut matrix = vec![0.0; columns.len() * columns[0].len().next_multiple_of(BAND)];
            self.each_tile(columns, |start, tile| {
                for (at, row) in (start..start + tile[0].len()).enumerate() {
                    let own = &mut matrix[row / BAND * BAND * columns.len() + row % BAND..];
                    own.chunks_mut(BAND).zip(tile).for_each(|(slot, column)| slot[0] = column[at]);
                }
            });
            Arc::new(matrix)
        };
        self.matrices.borrow_mut().entry(key).or_insert_with(pack).clone()
    }

    /// Calls `visit(first_row, tile)` down the rows of constant nodes, with a slice for each.
    ///
    /// Once the watch has stopped, it repeats the last tile that it computed.
    pub(crate) fn each_tile<'g>(
        &'g self,
        nodes: &[Node<'g>],
        mut visit: impl FnMut(usize, &[&[f64]]),
    ) {
        let order = reach(nodes, |node| match node.op() {
            Op::Gather(_, index) => vec![index],
            Op::Reduce(..) => Vec::new(),
            _ => node.operands(),
        });
        let numbers: HashMap<Node, usize> = order.iter().copied().zip(0..).collect();
        let source = |node: &Node<'g>| match node.op() {
            Op::Data(_) => Source::Array(node.values()),
            Op::Reduce(..) => Source::Computed(Op::Number(node.values()[0].to_bits())),
            Op::Gather(source, index) => Source::Gather(source.values(), numbers[&index]),
            op => Source::Computed(op.loosely().map(|operand| numbers[&operand])),
        };
        let sources: Vec<Source> = order.iter().map(source).collect();
        let len = nodes.iter().map(|node| node.len()).max().unwrap_or(1);
        // Tiles that lay a power of two apart would compete for the same lines of the cache.
        let tile_rows = ((TILE_NUMBERS / order.len()).min(TILE_ROWS) | 8).min(len);
        let mut tiles = vec![0.0; tile_rows * order.len()];
        for start in (0..len).step_by(tile_rows) {
            let rows = tile_rows.min(len - start);
            let due = if start > 0 && self.watch.has_stopped() { 0 } else { sources.len() };
            self.watch.spend(rows * due);
            for (number, source) in sources[..due].iter().enumerate() {
                let (earlier, rest) = tiles.split_at_mut(number * tile_rows);
                source.fill(&mut rest[..rows], start, |tile| &earlier[tile * tile_rows..][..rows]);
            }
            let slice = |node| &tiles[numbers[node] * tile_rows..][..rows];
            visit(start, &nodes.iter().map(slice).collect::<Vec<_>>());
        }
    }
}

impl Source {
    fn fill<'a>(&self, out: &mut [f64], start: usize, tile: impl Fn(usize) -> &'a [f64]) {
        fn each(out: &mut [f64], value: impl Fn(usize) -> f64) {
            out.iter_mut().enumerate().for_each(|(row, slot)| *slot = value(row));
        }
        match *self {
            Self::Array(ref values) => out.copy_from_slice(&values[start..][..out.len()]),
            Self::Gather(ref values, index) => {
                each(out, |row| values[tile(index)[row] as usize - 1])
            }
            Self::Computed(op) => match op.map(&tile) {
                Op::Number(bits) => out.fill(f64::from_bits(bits)),
                Op::Count(first) => each(out, |row| (first + (start + row) as i64) as f64),
                Op::Unary(op, x) => each(out, |row| op.apply(x[row])),
                Op::Binary(Binary::Add, a, b) => each(out, |row| a[row] + b[row]),
                Op::Binary(Binary::Mul, a, b) => each(out, |row| a[row] * b[row]),
                Op::Binary(op, a, b) => each(out, |row| op.apply(a[row], b[row])),
                Op::Special(function, along, x) => {
                    each(out, |row| function.apply(along, x.map(|x| x[row])))
                }
                Op::Select(test, a, b) => {
                    each(out, |row| if test[row] == 0.0 { b[row] } else { a[row] })
                }
                _ => unreachable!("other operations are never left in a constant"),
            },
        }
    }
}
