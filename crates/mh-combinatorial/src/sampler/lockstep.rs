//! A block of chains that each make their own move, and have all the results weighed at once.

use mh_core::{Chains, Choices, Generator, Tally, stream};
use mh_lanes::{Lanes, WIDTH};

use super::states::States;
use super::{Model, Sampler};
use crate::moves::{self, Change};
use crate::{Error, Method};

pub(super) struct Lockstep<'a, M: Model> {
    sampler: &'a Sampler<M>,
    states: States<'a, M>,
    log_weights: Lanes,
    generators: Vec<Generator>,
    /// Only for [`Method::Neighbours`].
    neighbours: Neighbours,
    /// The first undefined weight met. The step that meets one is skipped.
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

impl<'a, M: Model> Lockstep<'a, M> {
    pub(super) fn new(
        sampler: &'a Sampler<M>,
        starts: &[Vec<usize>],
        seed: u64,
        first_chain: u64,
    ) -> Result<Self, Error> {
        let mut states = States::new(&sampler.model, starts);
        let log_weights = states.log_weights()?;
        let generators =
            (first_chain..).take(starts.len()).map(|chain| stream(seed, chain)).collect();
        let mut neighbours = Neighbours::default();
        if sampler.method == Method::Neighbours {
            neighbours.swaps = moves::swaps(&sampler.space);
            neighbours.list(&mut states)?;
            neighbours.current = neighbours.proposed.clone();
        }
        Ok(Self { sampler, states, log_weights, generators, neighbours, error: None })
    }

    pub(super) fn into_error(self) -> Option<Error> {
        self.error
    }

    /// Steps every chain, and returns how many accepted.
    fn step(&mut self) -> u64 {
        let Sampler { space, method, .. } = self.sampler;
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
    fn list<M: Model>(&mut self, states: &mut States<M>) -> Result<(), Error> {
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

impl<M: Model> Chains for Lockstep<'_, M> {
    fn chains(&self) -> usize {
        self.states.live()
    }

    fn width(&self) -> usize {
        WIDTH
    }

    fn stride(&self) -> u64 {
        // A step alters two entries at most, so closer records would say nearly the same.
        self.sampler.space.size() as u64 / 4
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
    use mh_core::{Driver, Kernel, Plan};

    use super::super::Table;
    use super::*;

    /// What the audit proves of its kernel holds for the lanes, since they take the same path.
    fn assert_follows_the_audited_kernel<M: Model>(sampler: &Sampler<M>) {
        let driver = Driver::start(&Plan::default());
        let table = Table::new(&sampler.space, &sampler.model, &driver).unwrap().unwrap();
        let kernel = table.kernel(sampler.method, &sampler.model);
        let starts = table.random_states(5, &mut stream(9, 9));
        let mut block = Lockstep::new(sampler, &starts, 1, 0).unwrap();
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
                assert_eq!(block.states.get(lane), position.state, "{}", sampler.method);
            }
        }
    }

    #[test]
    fn lanes_take_the_same_steps_as_the_audited_kernel() {
        let total = |x: &[bool]| (0..8).filter(|&i| x[i]).sum::<usize>();
        for method in [Method::Auto, Method::Flip, Method::Exchange, Method::Gibbs] {
            let sampler = Sampler::bits(8, |x| (total(x) as f64).sin()).unwrap();
            assert_follows_the_audited_kernel(&sampler.condition(|x| total(x) < 15).method(method));
        }
        for method in [Method::Auto, Method::Swap, Method::Neighbours] {
            let sampler = Sampler::permutations(5, |x| 0.3 * (x[0] * x[3]) as f64).unwrap();
            assert_follows_the_audited_kernel(
                &sampler.condition(|x| x[1] < x[2] + 2).method(method),
            );
        }
    }
}
