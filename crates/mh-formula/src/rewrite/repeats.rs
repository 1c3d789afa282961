//! [`Pass::Repeats`]: the rows of a sum that read the same data and the same elements are one row
//! with a count, as they would be in a contingency table.

use foldhash::HashMap;

use super::pass::Pass;
use crate::graph::{Node, Op, reach};

/// The search ends at this many distinct rows, which bounds its memory to about 10 MB.
const MOST_DISTINCT: usize = 1 << 18;

impl Node<'_> {
    /// The first row of each kind, and each row's kind, if there are at most half as many kinds as
    /// rows. Fewer repeats wouldn't make up for what the terms of a sum then cease to share.
    pub(super) fn distinct_rows(self) -> Option<(Self, Self)> {
        if !(self.can_split() && self.allows(Pass::Repeats)) {
            return None;
        }
        let most = MOST_DISTINCT.min(self.len() / 2);
        let (mut kinds, mut firsts) = (vec![0_u32; self.len()], Vec::new());
        for key in self.keys()? {
            let mut known: HashMap<(u32, u64), u32> = HashMap::default();
            firsts.clear();
            self.graph.each_tile(&[key], |start, tile| {
                let rows = if known.len() > most { &[] } else { tile[0] };
                for (row, value) in (start..).zip(rows) {
                    kinds[row] = *known.entry((kinds[row], value.to_bits())).or_insert_with(|| {
                        firsts.push(row as f64 + 1.0);
                        firsts.len() as u32
                    });
                }
            });
            if firsts.len() > most {
                return None;
            }
        }
        Some((self.graph.data(firsts), self.graph.data(kinds.into_iter().map(f64::from).collect())))
    }

    /// The columns and indexes that tell its rows apart, unless every row has a value of its own.
    fn keys(self) -> Option<Vec<Self>> {
        // A constant that may underflow is known by its operands, as its logarithm is.
        let is_key = |node: Self| node.is_constant() && !node.is_extreme();
        let is_inner = |node: Self| node.op().is_element_wise() && !is_key(node);
        let operands = |node: Self| match is_inner(node) && !node.is_scalar() {
            true => node.operands(),
            false => Vec::new(),
        };
        let key = |leaf: Self| match leaf.op() {
            _ if is_key(leaf) => Some(leaf),
            Op::Gather(_, index) if index.is_constant() => Some(index),
            _ => None,
        };
        let leaves = reach(&[self], operands).into_iter();
        let leaves = leaves.filter(|&node| !node.is_scalar() && !is_inner(node));
        let mut keys: Vec<Self> = leaves.map(key).collect::<Option<_>>()?;
        // Measurements seldom repeat, and so end the search soonest.
        keys.sort_by_key(|key| key.range().whole);
        Some(keys)
    }
}
