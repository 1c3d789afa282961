//! Communicating classes and periods: all that follows from which moves are possible.

use rayon::prelude::*;

use crate::chain::cached;
use crate::limits::Limits;
use crate::lists::Lists;
use crate::region::Region;
use crate::search::{Search, all_soon_reach_first, strong_components};
use crate::{Chain, Error, Number};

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
    /// Finds the classes now, heeding [`Self::with_stop`]. The methods that describe them can't
    /// fail, so they can't be stopped, and at the largest sizes the first takes seconds.
    pub fn classify(&self) -> Result<(), Error> {
        cached(&self.classes, || Classes::new(&self.moves.targets, self.has_hub, &self.limits))
            .map(drop)
    }

    /// The communicating classes, in order of their first states.
    pub fn classes(&self) -> impl Iterator<Item = Class<'_>> {
        let classes = self.structure();
        (classes.in_order.iter())
            .map(|&class| Class {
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
            Search::new(self.states()).explore(
                &self.moves.targets,
                start,
                self.states(),
                &self.limits,
            )
        };
        (0..self.states())
            .into_par_iter()
            .map(furthest)
            .try_reduce(|| 0, |a, b| Ok(a.max(b)))
            .map(Some)
    }

    pub(crate) fn structure(&self) -> &Classes {
        let unstoppable = || Classes::new(&self.moves.targets, self.has_hub, &Limits::default());
        self.classes.get_or_init(|| unstoppable().expect("only a stop can make it fail"))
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

/// The classes of a chain, hub included. No move leads to a class with a higher number.
#[derive(Debug)]
pub(crate) struct Classes {
    pub(crate) members: Lists<usize>,
    pub(crate) class_of: Vec<u32>,
    pub(crate) is_closed: Vec<bool>,
    /// Zero for a class with no cycle.
    periods: Vec<usize>,
    /// All the classes, and the closed ones, in order of their first states.
    in_order: Vec<usize>,
    pub(crate) closed: Vec<usize>,
    pub(crate) transient: Vec<usize>,
    /// Steps from the first state of the class. Modulo the period, every move within a class adds
    /// one.
    pub(crate) depth: Vec<u32>,
    place_in_class: Vec<u32>,
    place_in_transient: Vec<u32>,
}

impl Classes {
    fn new(rows: &Lists<u32>, has_hub: bool, limits: &Limits) -> Result<Self, Error> {
        let states = rows.len();
        // Most chains are irreducible, and showing so is several times quicker than a depth-first
        // search.
        let mut search = Search::new(states);
        let (explored, all_reach_first) = rayon::join(
            || search.explore(rows, 0, states, limits),
            || all_soon_reach_first(rows, limits),
        );
        let irreducible = explored.and(all_reach_first)? && !search.is_open.contains(&true);
        let class_of = if irreducible { vec![0; states] } else { strong_components(rows, limits)? };
        let class = |state: usize| class_of[state] as usize;
        let count = (0..states).map(class).max().map_or(0, |last| last + 1);
        let members = Lists::gather(count, (0..states).map(|state| (class(state), state)));

        let (mut is_closed, mut periods) = (Vec::new(), Vec::new());
        search.is_open.fill(false);
        for (number, members) in (0..count).map(|class| &members[class]).enumerate() {
            limits.check_now_and_then(number)?;
            if count > 1 {
                members.iter().for_each(|&state| search.is_open[state] = true);
                search.explore(rows, members[0], members.len(), limits)?;
            }
            let mut targets = members.iter().flat_map(|&from| &rows[from]);
            is_closed.push(count == 1 || targets.all(|&to| class(to as usize) == number));
            periods.push(period(rows, members, &class_of, &search.depth));
        }
        if has_hub {
            // A jump can land where it began.
            periods[class(states - 1)] = 1;
        }

        let firsts = (0..states).filter(|&state| members[class(state)][0] == state);
        let in_order: Vec<_> = firsts.map(class).collect();
        let transient: Vec<_> = (0..states).filter(|&state| !is_closed[class(state)]).collect();
        Ok(Self {
            closed: in_order.iter().copied().filter(|&class| is_closed[class]).collect(),
            place_in_class: places(states, (0..count).map(|class| &members[class])),
            place_in_transient: places(states, [&transient[..]].into_iter()),
            depth: search.depth,
            members,
            class_of,
            is_closed,
            periods,
            in_order,
            transient,
        })
    }

    /// If the transient states lie on no cycle but their own loops: each of them, after all that
    /// it leads to.
    pub(crate) fn acyclic_order(&self) -> Option<Vec<usize>> {
        let open = (0..self.members.len()).filter(|&class| !self.is_closed[class]);
        let place = |state: usize| self.place_in_transient[state] as usize;
        open.map(|class| (self.members[class].len() == 1).then(|| place(self.members[class][0])))
            .collect()
    }
}

/// Each state's position in the group that holds it.
fn places<'a>(states: usize, groups: impl Iterator<Item = &'a [usize]>) -> Vec<u32> {
    let mut places = vec![u32::MAX; states];
    groups
        .flat_map(|group| group.iter().zip(0..))
        .for_each(|(&state, place)| places[state] = place);
    places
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
