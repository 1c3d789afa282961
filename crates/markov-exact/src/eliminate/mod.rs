//! The fundamental matrix of a region, held as an elimination of all its states.
//!
//! A dense region is one [`Front`]. A sparse one is put in an order that keeps it sparse, and
//! becomes a tree of fronts, each of which hands what is left of it to its parent: the multifrontal
//! method of Duff and Reid.

mod front;
mod order;
mod tree;

use std::ops::Range;

pub(crate) use front::Front;
pub(crate) use tree::Tree;

use crate::arithmetic::{Arithmetic, Number};
use crate::error::Error;
use crate::limits::Limits;
use crate::lists::Lists;
use crate::parallel;
use crate::region::Region;
use crate::table::Table;

/// The limits are looked at once in this many fronts, besides within large ones.
const CHECKED_FRONTS: usize = 256;

/// N = (I − Q)⁻¹ for the moves Q within a region: the mean visits to each state, from each, before
/// leaving.
#[derive(Debug)]
pub(crate) struct Fundamental<T> {
    tree: Tree,
    fronts: Vec<Front<T>>,
}

impl<T: Arithmetic> Fundamental<T> {
    /// The same elimination again, in numbers that can neither overflow nor underflow.
    pub(crate) fn widen(
        self,
        region: &Region<'_, T>,
        limits: &Limits,
    ) -> Result<Fundamental<T::Wide>, Error>
    where
        T: Number,
    {
        drop(self.fronts);
        Fundamental::new(region, self.tree, limits)
    }

    /// Eliminates a region that is sure to be left.
    pub(crate) fn new<N: Number>(
        region: &Region<'_, N>,
        tree: Tree,
        limits: &Limits,
    ) -> Result<Self, Error>
    where
        T: From<N>,
    {
        if region.is_dense() {
            let eliminate = || Front::eliminate(region.table(), region.len(), limits);
            let (front, _) =
                if region.len() > T::PANEL { parallel::in_pool(eliminate)? } else { eliminate()? };
            return Ok(Self { tree, fronts: vec![front] });
        }
        // A move belongs to the front that eliminates either of its ends first.
        let ranked = region.entries().map(|(from, to, chance)| {
            let (from, to) = (tree.rank[from], tree.rank[to]);
            (from.min(to) as usize, (from, to, T::from(chance.clone())))
        });
        let assembly = Assembly { tree: &tree, moves: Lists::gather(region.len(), ranked), limits };
        let fronts = parallel::in_pool(|| assembly.eliminate_all())?;
        Ok(Self { tree, fronts })
    }

    /// N · `costs`: for each column of costs per visit, the mean total from each state until the
    /// region is left.
    pub(crate) fn total_costs(&self, costs: &Table<T>, limits: &Limits) -> Result<Table<T>, Error> {
        self.solve(
            costs,
            &|front, rows| front.pass_costs_on(rows, limits),
            &|front, rows| front.collect_costs(rows, limits),
            limits,
        )
    }

    /// `starts` · N: the mean visits to each state.
    pub(crate) fn visits(&self, starts: Vec<T>, limits: &Limits) -> Result<Vec<T>, Error> {
        let forward = |front: &Front<T>, rows: &mut Table<T>| {
            front.pass_starts_on(&mut rows.entries);
            Ok(())
        };
        let back = |front: &Front<T>, rows: &mut Table<T>| {
            front.collect_visits(&mut rows.entries);
            Ok(())
        };
        Ok(self.solve(&Table::column(starts), &forward, &back, limits)?.entries)
    }

    /// The largest factor by which the elimination has multiplied any chance.
    pub(crate) fn longest_stay(&self) -> f64 {
        self.fronts.iter().map(Front::longest_stay).fold(0.0, f64::max)
    }

    /// Goes up the tree and down again, lending each front the rows of `given` that concern it.
    fn solve(
        &self,
        given: &Table<T>,
        forward: Pass<'_, T>,
        back: Pass<'_, T>,
        limits: &Limits,
    ) -> Result<Table<T>, Error> {
        let mut ranked = given.select(&self.tree.order);
        let up = (0..self.fronts.len()).map(|front| (front, forward));
        for (front, pass) in up.chain((0..self.fronts.len()).rev().map(|front| (front, back))) {
            let ranks = &self.tree.ranks[front];
            let mut rows = ranked.select(ranks);
            pass(&self.fronts[front], &mut rows)?;
            if front % CHECKED_FRONTS == CHECKED_FRONTS - 1 {
                limits.check()?;
                // Along a long chain the answers can grow although every pivot is short.
                rows.entries.iter().try_for_each(|entry| limits.check_digits(entry, 1))?;
            }
            for (row, &rank) in rows.entries.chunks_exact_mut(given.columns).zip(ranks) {
                row.swap_with_slice(&mut ranked[rank as usize]);
            }
        }
        Ok(ranked.select(&self.tree.rank[..given.rows]))
    }
}

type Pass<'a, T> = &'a dyn Fn(&Front<T>, &mut Table<T>) -> Result<(), Error>;

/// Builds and eliminates the fronts of a tree.
struct Assembly<'a, T> {
    tree: &'a Tree,
    /// `(from, to, chance)` in ranks, listed under the lower of the two.
    moves: Lists<(u32, u32, T)>,
    limits: &'a Limits,
}

/// The number of a front, and the chain among its border.
type Remainder<T> = (usize, Table<T>);

impl<T: Arithmetic> Assembly<'_, T> {
    /// Threads take whole subtrees, and then share each of the large fronts above them.
    fn eliminate_all(&self) -> Result<Vec<Front<T>>, Error> {
        let subtrees = self.tree.subtrees(16 * rayon::current_num_threads());
        let eliminate_subtree = |subtree: &Range<usize>| {
            let (mut fronts, mut waiting) = (Vec::new(), Vec::new());
            self.eliminate_run(subtree.clone(), &mut fronts, &mut waiting)
                .map(|()| (fronts, waiting))
        };
        let finished = parallel::map(&subtrees, eliminate_subtree);

        let (mut fronts, mut waiting) = (Vec::with_capacity(self.tree.len()), Vec::new());
        for (subtree, finished) in subtrees.iter().zip(finished) {
            let (its_fronts, its_remainders) = finished?;
            self.eliminate_run(fronts.len()..subtree.start, &mut fronts, &mut waiting)?;
            fronts.extend(its_fronts);
            waiting.extend(its_remainders);
        }
        self.eliminate_run(fronts.len()..self.tree.len(), &mut fronts, &mut waiting)?;
        Ok(fronts)
    }

    /// In postorder, the remainders of a front's children are the last ones `waiting`.
    fn eliminate_run(
        &self,
        run: Range<usize>,
        fronts: &mut Vec<Front<T>>,
        waiting: &mut Vec<Remainder<T>>,
    ) -> Result<(), Error> {
        for index in run {
            if index % CHECKED_FRONTS == 0 {
                self.limits.check()?;
            }
            let node = &self.tree.nodes[index];
            let table = self.assemble(index, waiting.drain(waiting.len() - node.children..));
            let (front, remainder) = Front::eliminate(table, node.pivots, self.limits)?;
            fronts.push(front);
            waiting.push((index, remainder));
        }
        Ok(())
    }

    fn assemble(&self, index: usize, children: impl Iterator<Item = Remainder<T>>) -> Table<T> {
        let ranks = &self.tree.ranks[index];
        // The outside ranks after every state, so it falls in the extra last column.
        let place = |rank: u32| ranks.partition_point(|&other| other < rank);
        let mut table = Table::zeros(ranks.len(), ranks.len() + 1);
        for &pivot in &ranks[..self.tree.nodes[index].pivots] {
            for (from, to, chance) in &self.moves[pivot as usize] {
                table[place(*from)][place(*to)] += chance;
            }
        }
        let mut places = Vec::with_capacity(ranks.len() + 1);
        for (child, remainder) in children {
            places.clear();
            places.extend(
                self.tree.border(child).iter().map(|&rank| place(rank)).chain([ranks.len()]),
            );
            for from in 0..remainder.rows {
                let row = &mut table[places[from]];
                places.iter().zip(&remainder[from]).for_each(|(&to, chance)| row[to] += chance);
            }
        }
        table
    }
}
