//! Communicating classes and periods: all that follows from which moves are possible.

use rayon::prelude::*;

use crate::lists::Lists;
use crate::region::Region;
use crate::{Chain, Error, Number};

const UNSEEN: u32 = u32::MAX;

/// A largest set of states that can all reach each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Class<'a> {
    /// Its states, in increasing order.
    pub states: &'a [usize],
    /// Whether no move leads out. The states of other classes are transient.
    pub closed: bool,
    /// The greatest common divisor of the lengths of its cycles; `None` for a state that can't be
    /// returned to.
    pub period: Option<usize>,
}

impl<T: Number> Chain<T> {
    /// The communicating classes, in order of their first states.
    pub fn classes(&self) -> impl Iterator<Item = Class<'_>> {
        let classes = self.structure();
        (0..classes.members.len())
            .map(|class| Class {
                states: self.visible(&classes.members[class]),
                closed: classes.is_closed[class],
                period: Some(classes.periods[class]).filter(|&period| period > 0),
            })
            .filter(|class| !class.states.is_empty())
    }

    /// The states that are sooner or later left for good, in increasing order.
    pub fn transient_states(&self) -> &[usize] {
        self.visible(&self.structure().transient)
    }

    /// Whether every state reaches every other.
    pub fn is_irreducible(&self) -> bool {
        self.classes().nth(1).is_none()
    }

    /// Whether some power of the matrix is all positive: the chain is irreducible, with period 1.
    pub fn is_regular(&self) -> bool {
        self.is_irreducible() && self.classes().all(|class| class.period == Some(1))
    }

    /// Whether every state reaches one that is never left.
    pub fn is_absorbing(&self) -> bool {
        self.classes().all(|class| !class.closed || class.states.len() == 1)
    }

    /// The longest of the shortest routes between two states; `None` unless the chain is
    /// irreducible.
    pub fn diameter(&self) -> Result<Option<usize>, Error> {
        if self.has_hub {
            return self.without_hub()?.diameter();
        }
        if !self.is_irreducible() {
            return Ok(None);
        }
        let furthest = |start| {
            self.limits.check()?;
            Ok(Search::new(self.states()).explore(&self.moves.targets, start, self.states()))
        };
        (0..self.states())
            .into_par_iter()
            .map(furthest)
            .try_reduce(|| 0, |a, b| Ok(a.max(b)))
            .map(Some)
    }

    pub(crate) fn structure(&self) -> &Classes {
        self.classes.get_or_init(|| Classes::new(&self.moves.targets, self.has_hub))
    }

    /// An increasing list of states, without the hub.
    pub(crate) fn visible<'a>(&self, states: &'a [usize]) -> &'a [usize] {
        states.strip_suffix(&[self.states()]).unwrap_or(states)
    }

    pub(crate) fn closed_regions(&self) -> impl Iterator<Item = Region<'_, T>> {
        let classes = self.structure();
        classes.closed.iter().map(|&class| Region {
            moves: &self.moves,
            states: &classes.members[class],
            place: &classes.place_in_class,
            depth: &classes.depth,
        })
    }

    pub(crate) fn transient_region(&self) -> Region<'_, T> {
        let classes = self.structure();
        Region {
            moves: &self.moves,
            states: &classes.transient,
            place: &classes.place_in_transient,
            depth: &classes.depth,
        }
    }
}

/// The classes of a chain, hub included.
#[derive(Debug)]
pub(crate) struct Classes {
    pub(crate) members: Lists<usize>,
    pub(crate) is_closed: Vec<bool>,
    /// Zero for a class with no cycle.
    pub(crate) periods: Vec<usize>,
    /// The numbers of the closed classes.
    pub(crate) closed: Vec<usize>,
    pub(crate) transient: Vec<usize>,
    pub(crate) class_of: Vec<u32>,
    /// Steps from the first state of the class. Modulo the period, every move within a class adds
    /// one.
    pub(crate) depth: Vec<u32>,
    place_in_class: Vec<u32>,
    place_in_transient: Vec<u32>,
}

impl Classes {
    fn new(rows: &Lists<u32>, has_hub: bool) -> Self {
        let states = rows.len();
        // Most chains are irreducible, and showing so is several times quicker than a depth-first
        // search.
        let mut search = Search::new(states);
        let reaches_all = || {
            search.explore(rows, 0, states);
            !search.is_open.contains(&true)
        };
        let irreducible = rayon::join(reaches_all, || all_soon_reach_first(rows)) == (true, true);
        let class_of = if irreducible { vec![0; states] } else { strong_components(rows) };
        let count = class_of.iter().max().map_or(0, |&last| last as usize + 1);
        let members = Lists::gather(
            count,
            class_of.iter().enumerate().map(|(state, &class)| (class as usize, state)),
        );

        let mut is_closed = vec![true; count];
        if !irreducible {
            search.is_open.fill(false);
            for (class, is_closed) in is_closed.iter_mut().enumerate() {
                let inside = |state: usize| class_of[state] as usize == class;
                *is_closed = members[class]
                    .iter()
                    .all(|&from| rows[from].iter().all(|to| inside(*to as usize)));
                members[class].iter().for_each(|&state| search.is_open[state] = true);
                search.explore(rows, members[class][0], members[class].len());
            }
        }
        let depth = search.depth;
        let mut periods: Vec<_> =
            (0..count).map(|class| period(rows, &members[class], &class_of, &depth)).collect();
        if has_hub {
            // A jump can land where it began.
            periods[class_of[states - 1] as usize] = 1;
        }

        let transient: Vec<_> =
            (0..states).filter(|&state| !is_closed[class_of[state] as usize]).collect();
        Self {
            closed: (0..count).filter(|&class| is_closed[class]).collect(),
            place_in_class: places(states, (0..count).map(|class| &members[class])),
            place_in_transient: places(states, [&transient[..]].into_iter()),
            members,
            is_closed,
            periods,
            transient,
            class_of,
            depth,
        }
    }
}

/// Each state's position in the group that holds it.
fn places<'a>(states: usize, groups: impl Iterator<Item = &'a [usize]>) -> Vec<u32> {
    let mut places = vec![UNSEEN; states];
    groups
        .flat_map(|group| group.iter().zip(0..))
        .for_each(|(&state, place)| places[state] = place);
    places
}

/// Breadth-first search.
struct Search {
    /// The states that it may still enter.
    is_open: Vec<bool>,
    depth: Vec<u32>,
    queue: Vec<u32>,
}

impl Search {
    fn new(states: usize) -> Self {
        Self { is_open: vec![true; states], depth: vec![0; states], queue: vec![0; states + 1] }
    }

    /// Finds the depths of open states from `start`, up to `goal` of them. Returns the greatest.
    fn explore(&mut self, rows: &Lists<u32>, start: usize, goal: usize) -> usize {
        let Self { is_open, depth, queue } = self;
        (queue[0], is_open[start], depth[start]) = (start as u32, false, 0);
        let (mut level, mut steps) = (0..1, 0);
        while !level.is_empty() && level.end < goal {
            let mut found = level.end;
            for index in level.clone() {
                // With no branch to mispredict, the cache misses overlap.
                for &to in &rows[queue[index] as usize] {
                    queue[found] = to;
                    found += usize::from(std::mem::take(&mut is_open[to as usize]));
                }
                if found == goal {
                    break;
                }
            }
            (level, steps) = (level.end..found, steps + 1);
            // Taking a level in order of state reads the rows in the order they are stored.
            queue[level.clone()].sort_unstable();
            queue[level.clone()].iter().for_each(|&state| depth[state as usize] = steps);
        }
        steps as usize
    }
}

/// Whether a few sweeps are enough to show that every state reaches state 0.
fn all_soon_reach_first(rows: &Lists<u32>) -> bool {
    const SWEEPS: usize = 12;
    let mut reaches = vec![false; rows.len()];
    reaches[0] = true;
    (0..SWEEPS).any(|_| {
        // At first few moves lead to a marked state, so they are scanned without regard to rows.
        let (mut state, mut next) = (0, 0);
        while let Some(skipped) = rows.items[next..].iter().position(|&to| reaches[to as usize]) {
            while rows.range(state).end <= next + skipped {
                state += 1;
            }
            (reaches[state], next) = (true, rows.range(state).end);
        }
        !reaches.contains(&false)
    })
}

/// Tarjan's algorithm, on a stack of its own. Classes are numbered in order of their first states.
fn strong_components(rows: &Lists<u32>) -> Vec<u32> {
    /// The visit number of a state whose class is known: too large to lower anyone's link.
    const PLACED: u32 = UNSEEN - 1;
    let mut visit = vec![UNSEEN; rows.len()];
    let mut root_of = vec![0; rows.len()];
    let (mut unplaced, mut path) = (Vec::new(), Vec::new());
    for start in 0..rows.len() {
        let mut next = (visit[start] == UNSEEN).then_some(start);
        loop {
            if let Some(state) = next {
                visit[state] = unplaced.len() as u32;
                unplaced.push(state);
                path.push((state, rows[state].iter(), visit[state]));
            }
            let Some((state, targets, link)) = path.last_mut() else { break };
            next = targets.map(|to| *to as usize).find(|&to| {
                *link = visit[to].min(*link);
                visit[to] == UNSEEN
            });
            if next.is_some() {
                continue;
            }
            let (state, link) = (*state, *link);
            path.pop();
            if link == visit[state] {
                unplaced
                    .drain(link as usize..)
                    .for_each(|member| (visit[member], root_of[member]) = (PLACED, state));
            } else if let Some((_, _, parent_link)) = path.last_mut() {
                *parent_link = link.min(*parent_link);
            }
        }
    }
    let mut number = vec![UNSEEN; rows.len()];
    let mut count = 0;
    let renumber = |root: usize| {
        if number[root] == UNSEEN {
            number[root] = count;
            count += 1;
        }
        number[root]
    };
    root_of.into_iter().map(renumber).collect()
}

fn period(rows: &Lists<u32>, members: &[usize], class_of: &[u32], depth: &[u32]) -> usize {
    let mut period = 0;
    for &from in members {
        for &to in rows[from].iter().filter(|&to| class_of[*to as usize] == class_of[from]) {
            let mut slack = depth[from] + 1 - depth[to as usize];
            while slack != 0 {
                (period, slack) = (slack, period % slack);
            }
            if period == 1 {
                return 1;
            }
        }
    }
    period as usize
}
