//! Picking elements out of vectors and putting vectors together, with [`Pass::Groups`].

use foldhash::HashMap;

use super::pass::Pass;
use crate::graph::{Graph, Node, Op, Piece, Recurrence, Seam};
use crate::ir::Interval;

/// An indexed vector longer than this is recomputed at each index, and never held whole.
const LONGEST_HELD: usize = 10_000;

impl<'g> Node<'g> {
    /// The elements at `index`, counted from 1. A constant index must be within range.
    pub(crate) fn gather(self, index: Self) -> Self {
        let is_identity = index.len() == self.len() && index.run_start() == Some(1);
        if self.is_scalar() || is_identity {
            return self;
        }
        match (self.op(), index.run_start()) {
            (Op::Count(first), Some(start)) => self.graph.count(first + start - 1, index.len()),
            _ if !self.is_constant() && index.groups(self.len()) => {
                self.graph.raw(Op::Gather(self, index))
            }
            (Op::Gather(source, inner), _) if inner.is_constant() && index.is_constant() => {
                source.gather(inner.gather(index))
            }
            (_, Some(start)) if self.is_constant() && index.is_scalar() => {
                self.graph.number(self.values()[start as usize - 1])
            }
            // Stored values would have lost the digits that a logarithm or a complement needs.
            _ if self.is_constant() && !self.is_extreme() => {
                self.graph.raw(Op::Gather(self.stored(), index))
            }
            _ if self.is_constant() => self.graph.raw(Op::Gather(self, index)),
            (Op::Assemble { list, .. }, Some(start)) if self.seam().is_some() => {
                self.run_of_join(&self.graph.pieces(list), start as usize - 1, index.len())
            }
            // Dropping the elements that no row picks leaves groups.
            _ if let Some((picked, groups)) = index.tabulated().grouped() => {
                self.gather(picked).gather(groups)
            }
            (op, _)
                if op.is_element_wise()
                    && self.len() > LONGEST_HELD
                    && index.is_constant()
                    && self.allows(Pass::Rows) =>
            {
                self.recomputed_at(index)
            }
            _ => self.graph.raw(Op::Gather(self, index)),
        }
    }

    /// The same constant, as a run of consecutive integers if it is one.
    pub(crate) fn as_run(self) -> Self {
        let Interval { low, high, whole } = self.range();
        let could_be = whole && high - low + 1.0 == self.len() as f64;
        let run = || self.graph.count(low as i64, self.len());
        if could_be && (self - run()).position(|gap| gap != 0.0).is_none() { run() } else { self }
    }

    /// If it merely repeats a value for each group of rows: those values, and each row's group.
    pub(crate) fn grouped(self) -> Option<(Self, Self)> {
        match self.op() {
            Op::Gather(source, index) if index.groups(source.len()) => Some((source, index)),
            _ => None,
        }
    }

    /// If both have one value for each group of the same rows: those values, and each row's group.
    pub(super) fn grouped_with(self, other: Self) -> Option<(Self, Self, Self)> {
        let (source, index) = self.grouped().or(other.grouped())?;
        Some((self.by_group(index, source.len())?, other.by_group(index, source.len())?, index))
    }

    /// Its value for each of the `groups` groups of `index`, if it has just one.
    fn by_group(self, index: Self, groups: usize) -> Option<Self> {
        match self.op() {
            _ if self.is_scalar() => Some(self),
            Op::Gather(source, own) if own == index && source.len() == groups => Some(source),
            _ => None,
        }
    }

    /// Whether this index is a constant that picks each of `len` elements, and some repeatedly.
    ///
    /// Work can then move from the rows to the groups, with no unused group to spoil it with a NaN.
    pub(super) fn groups(self, len: usize) -> bool {
        self.is_constant()
            && self.len() > len
            && self.allows(Pass::Groups)
            && *self.graph.groupings.borrow_mut().entry((self.id, len)).or_insert_with(|| {
                let mut used = vec![false; len];
                self.values().iter().for_each(|&place| used[place as usize - 1] = true);
                !used.contains(&false)
            })
    }

    /// The same constant, grouped by value, so that a function of it is computed once for each.
    pub(crate) fn tabulated(self) -> Self {
        let Interval { low, high, whole } = self.range();
        let has_few_values = whole && high - low < self.len() as f64 / 2.0;
        if !(self.is_column() && has_few_values && self.allows(Pass::Groups)) {
            return self;
        }
        if let Some(&id) = self.graph.tables.borrow().get(&self.id) {
            return self.graph.node(id);
        }
        let (mut places, mut distinct) = (HashMap::default(), Vec::new());
        let place = |&value: &f64| {
            *places.entry(value.to_bits()).or_insert_with(|| {
                distinct.push(value);
                distinct.len() as f64
            })
        };
        let index = self.graph.data(self.values().iter().map(place).collect());
        let table = self.graph.data(distinct).gather(index);
        self.graph.tables.borrow_mut().insert(self.id, table.id);
        table
    }

    /// Each of its `len` elements, plus the scalar `carry` times the result before.
    pub(crate) fn scan(self, how: Recurrence, carry: Self, len: usize) -> Self {
        let stretched = self.graph.join(&[(self, len)]);
        if len == 1 {
            return self;
        }
        if !(self.is_constant() && carry.is_constant()) {
            return self.graph.raw(Op::Scan(how, stretched, carry));
        }
        let (mut out, carry) = (vec![0.0; len], carry.values()[0]);
        how.direction.accumulate(&mut out, &stretched.values(), |x, before| x + carry * before);
        self.graph.data(out)
    }
}

impl Graph {
    /// The given nodes end to end, each stretched to the length beside it.
    pub(crate) fn join<'g>(&'g self, parts: &[(Node<'g>, usize)]) -> Node<'g> {
        if let [(only, len)] = *parts
            && only.len() == len
        {
            return only;
        }
        if parts.iter().all(|(node, _)| node.is_constant()) {
            let mut values = Vec::new();
            for &(node, len) in parts {
                values.extend(node.values().iter().cycle().take(len));
            }
            return self.data(values);
        }
        let mut filled = 0;
        let piece = |&(values, len)| {
            let places = self.count(filled as i64 + 1, len);
            filled += len;
            Piece { values, places }
        };
        let pieces: Vec<Piece> = parts.iter().map(piece).collect();
        let ranges = parts.iter().map(|(node, _)| node.range());
        self.assemble(
            &pieces,
            filled,
            ranges.reduce(Interval::union),
            Seam::of_join(&pieces, filled),
        )
    }

    /// A vector of `len` zeros, to which each piece is added at its places.
    pub(super) fn scatter<'g>(&'g self, pieces: &[Piece<'g>], len: usize) -> Node<'g> {
        if pieces.iter().any(|piece| !piece.values.is_constant() || !piece.places.is_constant()) {
            return self.assemble(pieces, len, None, None);
        }
        let mut totals = vec![0.0; len];
        for piece in pieces {
            self.each_tile(&[piece.values, piece.places], |_, tile| {
                for (value, &place) in tile[0].iter().zip(tile[1]) {
                    totals[place as usize - 1] += value;
                }
            });
        }
        self.data(totals)
    }
}
