//! A random walk for a lone chain, which would otherwise leave all but one lane idle.

use mh_lanes::{Lanes, WIDTH};

use super::Walk;
use crate::chains::{Move, State};

/// Until a proposal is accepted they all start from the same point, so the lanes price a chain's
/// next proposals at once. The steps then replay them in order, up to the first that was accepted.
pub(crate) struct Lookahead<'a> {
    walk: Walk<'a>,
    /// How many priced steps are yet to be replayed.
    remaining: usize,
    /// The lane and the log density of the last of them, if that one was accepted.
    accepted: Option<(usize, f64)>,
}

impl<'a> Lookahead<'a> {
    pub(crate) fn new(walk: Walk<'a>) -> Self {
        Self { walk, remaining: 0, accepted: None }
    }

    fn price(&mut self, state: &mut State) {
        let log_hastings = self.walk.propose(state);
        let proposed = state.evaluate_lanes(WIDTH);
        let first = state.decide(&proposed, &log_hastings).iter().position(|&taken| taken > 0.0);
        self.remaining = first.map_or(WIDTH, |lane| lane + 1);
        self.accepted = first.map(|lane| (lane, proposed[lane]));
    }
}

impl Move for Lookahead<'_> {
    fn step(&mut self, state: &mut State) -> Lanes {
        if self.remaining == 0 {
            self.price(state);
        }
        self.remaining -= 1;
        match self.accepted {
            Some((lane, log_density)) if self.remaining == 0 => {
                state.gather_at(lane, log_density);
                Lanes::splat(1.0)
            }
            _ => Lanes::ZERO,
        }
    }
}
