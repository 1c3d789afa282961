//! The partition of a graph of moves into communicating classes, with their periods.

use crate::error::Error;
use crate::limits::Limits;
use crate::lists::Lists;
use crate::parallel;
use crate::search::{Search, all_soon_reach_first, strong_components};

/// The classes of a chain, hub included. No move leads to a class with a higher number.
#[derive(Clone, Debug)]
pub(crate) struct Classes {
    pub(crate) members: Lists<usize>,
    pub(crate) class_of: Vec<u32>,
    pub(crate) is_closed: Vec<bool>,
    /// Zero for a class with no cycle.
    pub(crate) periods: Vec<usize>,
    /// All the classes, and the closed ones, in order of their first states.
    pub(crate) in_order: Vec<usize>,
    pub(crate) closed: Vec<usize>,
    pub(crate) transient: Vec<usize>,
    /// Steps from the first state of the class. Modulo the period, every move within a class adds
    /// one.
    pub(crate) depth: Vec<u32>,
    pub(crate) place_in_class: Vec<u32>,
    pub(crate) place_in_transient: Vec<u32>,
}

impl Classes {
    pub(crate) fn new(rows: &Lists<u32>, has_hub: bool, limits: &Limits) -> Result<Self, Error> {
        let states = rows.len();
        // Most chains are irreducible, and showing so is several times quicker than a depth-first
        // search.
        let mut search = Search::new(states);
        let (explored, all_reach_first) = parallel::join(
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
