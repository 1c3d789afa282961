//! Communicating classes and periods: all that follows from which moves are possible.

use crate::arithmetic::Number;
use crate::chain::{Chain, cached};
use crate::error::Error;
use crate::limits::Limits;
use crate::parallel;
use crate::partition::Classes;
use crate::region::Region;
use crate::search::Search;

/// A largest set of states that can all reach each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Class<'a> {
    /// Its states, in increasing order.
    pub states: &'a [usize],
    /// Whether no move leads out. The states of other classes are transient.
    pub closed: bool,
    /// The greatest common divisor of the lengths of its cycles; `None` for a state that can't be
    /// returned to. Nothing is periodic in continuous time, so there it is otherwise 1.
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
                period: match classes.periods[class] {
                    0 if !(self.is_continuous && classes.is_closed[class]) => None,
                    _ if self.is_continuous => Some(1),
                    period => Some(period),
                },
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
    #[inline(never)]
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
        let mut depths = parallel::map(0..self.states(), furthest).into_iter();
        depths.try_fold(0, |most, depth| Ok(depth?.max(most))).map(Some)
    }

    /// Whether every start leads to the same distribution.
    pub(crate) fn has_one_limit(&self) -> bool {
        self.classes().filter(|class| class.closed).map(|class| class.period).eq([Some(1)])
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
