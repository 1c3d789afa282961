//! A k-d tree, so that finding a node's neighbours doesn't mean looking at every other node.

use super::units::Node;
use crate::tsp::costs::{Point, bounding_box, farthest, offset, square};
use mh_core::parallel;

const LEAF_SIZE: usize = 8;
/// Below this many points, handing half to another thread costs more than it saves.
const PARALLEL_SIZE: usize = 2048;

/// A set of nodes to search. Those with no coordinates are simply all looked at.
#[derive(Default)]
pub(super) struct Space {
    placed: Vec<(Point, Node)>,
    /// Cell `i` is halved into cells `2i + 1` and `2i + 2`, and all leaves are equally deep.
    cells: Vec<Cell>,
    pub(super) loose: Vec<Node>,
}

/// A box round some of the placed nodes.
#[derive(Clone, Default)]
pub(super) struct Cell {
    pub(super) low: Point,
    pub(super) high: Point,
    start: u32,
    end: u32,
}

/// One search of a [`Space`].
pub(super) trait Visitor {
    /// Whether anything could matter in the cell with this index, whose distance in a straight
    /// line has this square.
    fn wants(&self, index: usize, cell: &Cell, square: f64) -> bool;
    fn meet(&mut self, node: Node);
}

impl Space {
    pub(super) fn new(mut placed: Vec<(Point, Node)>, loose: Vec<Node>) -> Self {
        if placed.is_empty() {
            return Self { loose, ..Self::default() };
        }
        let leaves = placed.len().div_ceil(LEAF_SIZE).next_power_of_two();
        arrange(&mut placed, leaves);
        let mut cells = vec![Cell::default(); 2 * leaves - 1];
        cells[0].end = placed.len() as u32;
        for index in 0..leaves - 1 {
            let Cell { start, end, .. } = cells[index];
            let middle = start + (end - start) / 2;
            cells[2 * index + 1] = Cell { start, end: middle, ..Cell::default() };
            cells[2 * index + 2] = Cell { start: middle, end, ..Cell::default() };
        }
        let mut space = Self { placed, cells, loose };
        let boxes = space.summarise(
            |&(point, _)| [point, point],
            |a, b| bounding_box([&a[0], &a[1], &b[0], &b[1]]),
        );
        for (cell, [low, high]) in space.cells.iter_mut().zip(boxes) {
            (cell.low, cell.high) = (low, high);
        }
        space
    }

    /// Numbers the placed nodes from 0 so that neighbours in space are neighbours in memory, and
    /// gives their points and former numbers.
    pub(super) fn renumber(&mut self) -> (Vec<Point>, Vec<Node>) {
        let former = self.placed.iter().copied().unzip();
        self.placed.iter_mut().zip(0..).for_each(|(member, node)| member.1 = node);
        former
    }

    /// Folds a value over the members of each cell.
    pub(super) fn summarise<T: Copy + Default>(
        &self,
        value: impl Fn(&(Point, Node)) -> T,
        combine: impl Fn(T, T) -> T,
    ) -> Vec<T> {
        let mut all = vec![T::default(); self.cells.len()];
        for index in (0..all.len()).rev() {
            all[index] = match self.leaf(index) {
                Some(members) => members.iter().map(&value).reduce(&combine).unwrap_or_default(),
                None => combine(all[2 * index + 1], all[2 * index + 2]),
            };
        }
        all
    }

    /// Shows the visitor every node that it might want, nearer cells first.
    pub(super) fn search(&self, from: Option<&Point>, visitor: &mut impl Visitor) {
        self.loose.iter().for_each(|&node| visitor.meet(node));
        match from {
            Some(point) if !self.cells.is_empty() => self.descend(0, point, visitor),
            _ => self.placed.iter().for_each(|&(_, node)| visitor.meet(node)),
        }
    }

    fn descend(&self, index: usize, from: &Point, visitor: &mut impl Visitor) {
        if let Some(members) = self.leaf(index) {
            return members.iter().for_each(|&(_, node)| visitor.meet(node));
        }
        for (half, square) in self.halves(index, from) {
            if visitor.wants(half, &self.cells[half], square) {
                self.descend(half, from, visitor);
            }
        }
    }

    /// A rough tour of the placed nodes that costs next to nothing: always the nearer half first.
    pub(super) fn sweep(&self) -> Vec<Node> {
        let Some((first, _)) = self.placed.first() else { return Vec::new() };
        let mut here = *farthest(self.placed.iter().map(|member| &member.0), first);
        let (mut order, mut pending) = (Vec::new(), vec![0]);
        let mut left = Vec::new();
        while let Some(index) = pending.pop() {
            match self.leaf(index) {
                Some(members) => left.extend(members),
                None => pending.extend(self.halves(index, &here).iter().rev().map(|half| half.0)),
            }
            while let Some(next) = nearest(&left, &here) {
                let (point, node) = left.swap_remove(next);
                here = point;
                order.push(node);
            }
        }
        order
    }

    fn leaf(&self, index: usize) -> Option<&[(Point, Node)]> {
        let Cell { start, end, .. } = self.cells[index];
        (2 * index + 1 >= self.cells.len()).then(|| &self.placed[start as usize..end as usize])
    }

    /// The halves of a cell with the squares of their distances, the nearer first.
    #[inline(always)]
    fn halves(&self, index: usize, from: &Point) -> [(usize, f64); 2] {
        let reach = |half: usize| (half, square(self.cells[half].offset(from)));
        let (first, second) = (reach(2 * index + 1), reach(2 * index + 2));
        if first.1 <= second.1 { [first, second] } else { [second, first] }
    }
}

impl Cell {
    /// The offset from a point to the nearest place in this cell.
    #[inline]
    fn offset(&self, from: &Point) -> Point {
        let larger = |a: f64, b: f64| if a > b { a } else { b };
        std::array::from_fn(|i| larger(larger(self.low[i] - from[i], from[i] - self.high[i]), 0.0))
    }
}

/// Halves the points across their widest axis, again and again.
fn arrange(members: &mut [(Point, Node)], leaves: usize) {
    if leaves == 1 {
        return;
    }
    let [low, high] = bounding_box(members.iter().map(|(point, _)| point));
    let width = |axis: usize| high[axis] - low[axis];
    let axis = (1..3).fold(0, |best, axis| if width(axis) > width(best) { axis } else { best });
    let middle = members.len() / 2;
    members.select_nth_unstable_by(middle, |a, b| a.0[axis].total_cmp(&b.0[axis]));
    let (first, second) = members.split_at_mut(middle);
    if middle < PARALLEL_SIZE {
        arrange(first, leaves / 2);
        arrange(second, leaves / 2);
    } else {
        parallel::join(|| arrange(first, leaves / 2), || arrange(second, leaves / 2));
    }
}

fn nearest(members: &[(Point, Node)], to: &Point) -> Option<usize> {
    let reach = |&index: &usize| square(offset(&members[index].0, to));
    // Positive floats are ordered as their bits are.
    (0..members.len()).min_by_key(|index| reach(index).to_bits())
}
