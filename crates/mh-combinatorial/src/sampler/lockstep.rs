//! A block of chains that each make their own move, and have all the results weighed at once.

use mh_core::{Chains, Choices, Generator, Tally, stream};
use mh_lanes::{Lanes, WIDTH};

use super::problem::Problem;
use super::states::States;
use crate::error::Error;
use crate::method::Method;
use crate::moves::{self, Change};

pub(super) struct Lockstep<'a> {
    problem: &'a Problem<'a>,
    states: States<'a>,
    log_weights: Lanes,
    generators: Vec<Generator>,
    /// Only for [`Method::Neighbours`].
    neighbours: Neighbours,
    /// The first undefined weight or failure of the target, which ends the run.
    error: Option<Error>,
}

#[derive(Default)]
struct Neighbours {
    swaps: Vec<Change>,
    /// For each chain, the swaps that keep its weight positive.
    current: [Vec<Change>; WIDTH],
    /// The same for the state last proposed to it.
    proposed: [Vec<Change>; WIDTH],
}

impl<'a> Lockstep<'a> {
    pub(super) fn new(
        problem: &'a Problem<'a>,
        starts: &[Vec<usize>],
        seed: u64,
        first_chain: u64,
    ) -> Result<Self, Error> {
        let mut states = States::new(problem, starts);
        let log_weights = states.log_weights()?;
        let generators =
            (first_chain..).take(starts.len()).map(|chain| stream(seed, chain)).collect();
        let mut neighbours = Neighbours::default();
        if problem.method == Method::Neighbours {
            neighbours.swaps = moves::swaps(problem.space);
            neighbours.list(&mut states)?;
            neighbours.current = neighbours.proposed.clone();
        }
        Ok(Self { problem, states, log_weights, generators, neighbours, error: None })
    }

    /// Where each chain is.
    pub(super) fn ends(&self) -> Vec<Vec<usize>> {
        self.states.all()
    }

    pub(super) fn into_error(self) -> Option<Error> {
        self.error
    }

    /// Steps every chain, and returns how many accepted.
    fn step(&mut self) -> u64 {
        let Problem { space, method, .. } = self.problem;
        let by_neighbours = *method == Method::Neighbours;
        let mut changes = [None; WIDTH];
        for (lane, generator) in self.generators.iter_mut().enumerate() {
            changes[lane] = if by_neighbours {
                moves::draw_neighbour(&self.neighbours.current[lane], generator)
            } else {
                method.draw(space, |bit| self.states.entry(lane, bit) != 0.0, generator)
            };
            self.states.apply(lane, changes[lane].unwrap_or(Change::Stay));
        }

        let listed = if by_neighbours { self.neighbours.list(&mut self.states) } else { Ok(()) };
        let proposed_weights =
            listed.and_then(|()| self.states.log_weights()).unwrap_or_else(|error| {
                self.error.get_or_insert(error);
                Lanes::splat(f64::NEG_INFINITY)
            });

        let mut accepted = 0;
        for (lane, generator) in self.generators.iter_mut().enumerate() {
            let Some(change) = changes[lane] else { continue };
            let price = proposed_weights[lane] - self.log_weights[lane];
            let (here, there) =
                (&mut self.neighbours.current[lane], &mut self.neighbours.proposed[lane]);
            let offer = if by_neighbours {
                moves::offer_neighbour(change, price, here.len(), there.len())
            } else {
                method.offer(change, price, generator)
            };
            let taken = generator.accept(offer.log_acceptance(1.0));
            accepted += u64::from(taken);
            if taken && offer.change != Change::Stay {
                self.log_weights[lane] = proposed_weights[lane];
                std::mem::swap(here, there);
            } else {
                self.states.apply(lane, change);
            }
        }
        accepted
    }
}

impl Neighbours {
    /// Lists the neighbours of `states` as `proposed`.
    fn list(&mut self, states: &mut States) -> Result<(), Error> {
        self.proposed.iter_mut().for_each(Vec::clear);
        for &swap in &self.swaps {
            let log_weights = states.log_weights_after(swap)?;
            for (list, log_weight) in self.proposed.iter_mut().zip(&log_weights[..states.live()]) {
                if log_weight.is_finite() {
                    list.push(swap);
                }
            }
        }
        Ok(())
    }
}

impl Chains for Lockstep<'_> {
    fn chains(&self) -> usize {
        self.states.live()
    }

    fn width(&self) -> usize {
        WIDTH
    }

    fn stride(&self) -> u64 {
        // A step alters two entries at most, so closer records would say nearly the same.
        self.problem.space.size() as u64 / 4
    }

    fn is_broken(&self) -> bool {
        self.error.is_some()
    }

    fn advance(&mut self, steps: u64, tally: &mut Tally) -> u64 {
        let mut accepted = 0;
        for _ in 0..steps {
            accepted += self.step();
            self.states.record(tally);
        }
        accepted
    }
}

#[cfg(test)]
mod tests {
    use mh_core::{Driver, Kernel, Plan, Target};

    use super::*;
    use crate::sampler::closures::{Closures, Estimates};
    use crate::sampler::table::Table;
    use crate::space::Space;

    /// What the audit proves of its kernel holds for the lanes, since they take the same path.
    fn assert_follows_the_audited_kernel(target: &dyn Target, method: Method) {
        let (space, observed) = (Space::of(target).unwrap(), Estimates::<bool>::none());
        let problem = Problem::new(&space, method, target, &observed);
        let table = Table::new(&problem, &Driver::start(&Plan::default())).unwrap().unwrap();
        let kernel = table.kernel();
        let starts = table.random_states(5, &mut stream(9, 9));
        let mut block = Lockstep::new(&problem, &starts, 1, 0).unwrap();
        let mut chains: Vec<_> = starts
            .into_iter()
            .zip(0..)
            .map(|(start, chain)| (kernel.start(start).unwrap(), stream(1, chain)))
            .collect();
        for _ in 0..500 {
            let steps = chains
                .iter_mut()
                .map(|(position, generator)| u64::from(kernel.step(position, 1.0, generator)));
            assert_eq!(block.step(), steps.sum());
            for (lane, (position, _)) in chains.iter().enumerate() {
                assert_eq!(block.states.get(lane), position.state, "{method}");
            }
        }
    }

    #[test]
    fn lanes_take_the_same_steps_as_the_audited_kernel() {
        let total = |x: &[bool]| (0..8).filter(|&i| x[i]).sum::<usize>();
        let mut bits = Closures::new(8, |x| (total(x) as f64).sin());
        bits.require(|x| total(x) < 15);
        for method in [Method::Auto, Method::Flip, Method::Exchange, Method::Gibbs] {
            assert_follows_the_audited_kernel(&bits, method);
        }
        let mut orderings = Closures::new(5, |x: &[usize]| 0.3 * (x[0] * x[3]) as f64);
        orderings.require(|x| x[1] < x[2] + 2);
        for method in [Method::Auto, Method::Swap, Method::Neighbours] {
            assert_follows_the_audited_kernel(&orderings, method);
        }
    }
}
