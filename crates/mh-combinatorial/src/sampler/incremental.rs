//! A block of chains on a quadratic weight, whose flips are priced from the terms that they touch.
//!
//! Under the Gibbs rule the chains all redraw the same bits, so a step is a few vector
//! instructions. Whatever bits are chosen, each step keeps the target and is decided by the chain's
//! own stream. So the chains' means are uncorrelated, and their spread is a true error bar. Under
//! the Metropolis rule each chooses its own, or chains that met would take every level move together.

use mh_core::{Chains, Generator, Streams, Tally, Warning, log_acceptance};
use mh_lanes::{Lanes, WIDTH, vectorised};

use super::constraint::Total;
use super::problem::{Form, Problem};
use super::states::States;
use crate::error::Error;
use crate::moves::Change;
use crate::quadratic::Quadratic;

pub(super) struct Incremental<'a> {
    problem: &'a Problem<'a>,
    quadratic: &'a Quadratic,
    states: States<'a>,
    totals: Vec<Total<'a>>,
    /// For each chain, what to change. Under the Gibbs rule the first chooses for all.
    choosers: Vec<Generator>,
    /// For each chain, whether to.
    deciders: mh_lanes::Generator,
}

impl<'a> Incremental<'a> {
    pub(super) fn new(
        problem: &'a Problem<'a>,
        form: &'a Form,
        starts: &[Vec<usize>],
        seed: u64,
        first_chain: u64,
    ) -> Self {
        let mut states = States::new(problem, starts);
        let total = |constraint| Total::new(constraint, states.entries_mut());
        let chooser = |chain| Streams::Proposals.get(seed, chain);
        Self {
            problem,
            quadratic: &form.quadratic,
            totals: form.constraints.iter().map(total).collect(),
            states,
            choosers: (first_chain..).take(starts.len()).map(chooser).collect(),
            deciders: Streams::Chains.lanes(seed, first_chain),
        }
    }

    /// Where each chain is.
    pub(super) fn ends(&self) -> Vec<Vec<usize>> {
        self.states.all()
    }

    /// A fault if the form and the target disagree on the way from `start` to any chain's state.
    pub(super) fn mispricing(&mut self, start: &[usize]) -> Result<Option<Warning>, Error> {
        let score = |state: &[usize]| {
            self.quadratic.score(&Vec::from_iter(state.iter().map(|&bit| bit == 1)))
        };
        let at_start = States::new(self.problem, &[start.to_vec()]).log_weights()?[0];
        let (offset, weighed) = (at_start - score(start), self.states.log_weights()?);
        let scale = self.quadratic.magnitude() + at_start.abs();
        Ok((0..self.states.live()).find_map(|lane| {
            Warning::of_price(offset + score(&self.states.get(lane)), weighed[lane], scale)
        }))
    }

    /// Steps every chain, and returns how many accepted: all, unless there was no change to offer.
    fn step_together(&mut self) -> u64 {
        let Problem { space, method, .. } = self.problem;
        let Some(change) = method.draw(space, |_| false, &mut self.choosers[0]) else { return 0 };
        let uniforms = self.deciders.uniform();
        redraw(self.quadratic, &mut self.totals, self.states.entries_mut(), change, &uniforms);
        self.states.live() as u64
    }

    /// Pricing every chain's move before deciding any lets the lookups overlap, with no branch on
    /// a random outcome between them.
    fn step_apart(&mut self) -> u64 {
        let Problem { space, method, .. } = self.problem;
        let bits = self.states.entries_mut();
        let (mut changes, mut prices) = ([Change::Stay; WIDTH], Lanes::splat(f64::NEG_INFINITY));
        for (lane, chooser) in self.choosers.iter_mut().take(WIDTH).enumerate() {
            let bit = |position: usize| bits[position][lane];
            if let Some(change) = method.draw(space, |position| bit(position) != 0.0, chooser) {
                (changes[lane], prices[lane]) = (change, self.quadratic.price(change, bit));
                self.totals.iter_mut().for_each(|total| total.propose(lane, change, bits));
            }
        }
        let log_uniforms = self.deciders.log_uniform();
        let taken = vectorised!(|_| {
            for total in &self.totals {
                total.veto(&mut prices);
            }
            let log_chances = prices.map(|price| log_acceptance(price, 0.0, 1.0));
            let taken = Lanes::from_fn(|lane| f64::from(log_uniforms[lane] < log_chances[lane]));
            for total in &mut self.totals {
                total.settle(&taken);
            }
            taken
        });
        for (lane, change) in changes.into_iter().enumerate() {
            change
                .positions()
                .for_each(|bit| bits[bit][lane] = (bits[bit][lane] - taken[lane]).abs());
        }
        taken.iter().map(|&taken| u64::from(taken != 0.0)).sum()
    }
}

/// Makes the change in each lane with the chance that Gibbs sampling gives it.
fn redraw(
    quadratic: &Quadratic,
    totals: &mut [Total],
    bits: &mut [Lanes],
    change: Change,
    uniforms: &Lanes,
) {
    vectorised!(|math| {
        let mut prices = quadratic.prices(change, bits);
        for total in &mut *totals {
            total.propose_to_all(change, bits);
            total.veto(&mut prices);
        }
        let taken = Lanes::from_fn(
            #[inline(always)]
            |lane| f64::from(uniforms[lane] * (1.0 + math.exp(-prices[lane])) < 1.0),
        );
        for total in totals {
            total.settle(&taken);
        }
        for position in change.positions() {
            bits[position] = (bits[position] - taken).map(f64::abs);
        }
    });
}

impl Chains for Incremental<'_> {
    fn chains(&self) -> usize {
        self.states.live()
    }

    fn width(&self) -> usize {
        WIDTH
    }

    fn stride(&self) -> u64 {
        self.problem.space.size() as u64
    }

    fn advance(&mut self, steps: u64, tally: &mut Tally) -> u64 {
        let mut accepted = 0;
        for _ in 0..steps {
            accepted +=
                if self.problem.redraws() { self.step_together() } else { self.step_apart() };
            self.states.record(tally);
        }
        accepted
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::method::Method;

    /// What the audit proves of the scalar offer holds for the lanes, which take a change with
    /// the same chance.
    #[test]
    fn lanes_redraw_with_the_audited_chance() {
        struct Chance(f64);
        impl mh_core::Choices for Chance {
            fn one_of(&mut self, _: usize) -> usize {
                unreachable!("an offer only tosses a coin")
            }
            fn coin(&mut self, chance: f64) -> bool {
                self.0 = chance;
                true
            }
        }

        let terms =
            [(0, 0, 0.3), (0, 1, -1.7), (1, 2, 2.2), (0, 4, 0.9), (3, 3, -30.0), (4, 3, 12.0)];
        let quadratic = Quadratic::maximising(5, &terms).unwrap();
        let states: Vec<Lanes> =
            (0..5).map(|bit| Lanes::from_fn(|lane| (lane >> bit & 1) as f64)).collect();
        let pairs = (0..5)
            .flat_map(|i| (0..5).filter(move |&j| j != i).map(move |j| Change::FlipBoth(i, j)));
        for change in (0..5).map(Change::Flip).chain(pairs) {
            let chances = Lanes::from_fn(|lane| {
                let mut chance = Chance(f64::NAN);
                Method::Gibbs.offer(
                    change,
                    quadratic.price(change, |bit| states[bit][lane]),
                    &mut chance,
                );
                chance.0
            });
            let mut bits = states.clone();
            redraw(&quadratic, &mut [], &mut bits, change, &(chances * (1.0 + 1e-12)));
            assert_eq!(bits, states);
            redraw(&quadratic, &mut [], &mut bits, change, &(chances * (1.0 - 1e-12)));
            for (bit, (now, before)) in bits.iter().zip(&states).enumerate() {
                let is_flipped = change.positions().any(|position| position == bit);
                assert_eq!(*now, before.map(|set| if is_flipped { 1.0 - set } else { set }));
            }
        }
    }
}
