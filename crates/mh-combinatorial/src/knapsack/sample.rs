//! Sampling the sets that fit.

use mh_core::rand::seq::SliceRandom;
use mh_core::{Audit, Choices, Driver, Generator, Plan, Quantity, Run, Warning};

use super::chain::Chain;
use super::{Item, Knapsack, Packing, Target};
use crate::sampler::{self, MAX_CHECKED};
use crate::{Error, Method, Sampled, Sampler, Space};

impl Knapsack {
    /// The most items that can be sampled, since each has an estimate.
    pub const MAX_SAMPLED_ITEMS: usize = 100_000;

    /// Estimates `value`, `weight` and each `chosen[i]`, counting from 1, over the sets that fit.
    ///
    /// [`Method::Auto`] sums them all for up to 20 items.
    ///
    /// # Errors
    /// If the method isn't for bits, `beta` isn't finite, or [`Target::Value`] meets a negative
    /// value or no set with a positive one.
    pub fn sample(&self, target: Target, method: Method, plan: &Plan) -> Result<Sampled, Error> {
        Error::check_size("items to sample", self.items.len(), Self::MAX_SAMPLED_ITEMS)?;
        let driver = Driver::start(plan);
        let chain = Chain::new(self, target, method)?;
        if target == Target::Value && self.worthwhile().next().is_none() {
            return Err(Error::NoStates);
        }
        let listed = if method == Method::Auto { Space::MAX_LISTED } else { MAX_CHECKED };
        let exact = match chain.space.states() {
            Some(count) if count <= listed => self.sum(&chain, &driver)?,
            _ => None,
        };
        if method == Method::Auto
            && let Some(exact) = exact
        {
            return Ok(exact);
        }
        let mut run = self.walk(&chain, target, &driver)?;
        let doubt = self.cut_off(target, method).or_else(|| sampler::compare(&run, &exact?.run));
        run.warnings.splice(..0, doubt);
        Ok(Sampled { run, sum: None })
    }

    /// Checks the exact transition matrix of the chain that [`Knapsack::sample`] runs.
    ///
    /// # Errors
    /// As for [`Knapsack::sample`], or if too many sets fit.
    pub fn audit(
        &self,
        target: Target,
        method: Method,
        plan: &Plan,
    ) -> Result<Audit<Packing>, Error> {
        let chain = Chain::new(self, target, method)?;
        let mut sets = vec![self.pack([])];
        for (index, item) in self.items.iter().enumerate() {
            for set in 0..sets.len() {
                if sets[set].weight + item.weight <= self.capacity {
                    // Each state of an audit holds every item, so many items allow fewer states.
                    if sets.len() > mh_core::MAX_AUDIT_STATES.min(20_000_000 / self.items.len()) {
                        return Err(mh_core::Error::TooManyStates.into());
                    }
                    let mut larger = sets[set].clone();
                    self.toggle(&mut larger, index);
                    sets.push(larger);
                }
            }
        }
        Ok(Driver::start(plan).audit(&chain, sets)?)
    }

    fn sum(&self, chain: &Chain, driver: &Driver) -> Result<Option<Sampled>, Error> {
        let mut sampler = Sampler::bits(self.items.len(), |chosen| chain.weigh(chosen))?
            .estimate("value", |chosen| self.real_value(self.totals(chosen).0))
            .estimate("weight", |chosen| self.real_weight(self.totals(chosen).1));
        for index in 0..self.items.len() {
            sampler = sampler.estimate(chosen_name(index), move |chosen| f64::from(chosen[index]));
        }
        sampler.sum_within(driver)
    }

    fn walk(&self, chain: &Chain, target: Target, driver: &Driver) -> Result<Run, Error> {
        let totals = ["value", "weight"].map(Quantity::discrete);
        let chosen = (0..self.items.len()).map(|index| Quantity::discrete(chosen_name(index)));
        let quantities: Vec<Quantity> = totals.into_iter().chain(chosen).collect();
        let observe = |packing: &Packing, values: &mut [f64]| {
            (values[0], values[1]) =
                (self.real_value(packing.value), self.real_weight(packing.weight));
            values[2..]
                .iter_mut()
                .zip(&packing.chosen)
                .for_each(|(value, &chosen)| *value = f64::from(chosen));
        };
        Ok(driver.walk(
            chain,
            |generator| self.random_set(target, generator),
            &quantities,
            observe,
        )?)
    }

    /// A set that fits and has weight. Starts that differ widely let stuck chains disagree.
    fn random_set(&self, target: Target, generator: &mut Generator) -> Packing {
        let mut order: Vec<usize> = (0..self.items.len()).collect();
        order.shuffle(generator);
        let mut packing = self.pack([]);
        for index in order {
            let Item { value, weight } = self.items[index];
            let wanted = if target == Target::Value && packing.value == 0 {
                value > 0
            } else {
                generator.coin(0.5)
            };
            if wanted && packing.weight + weight <= self.capacity {
                self.toggle(&mut packing, index);
            }
        }
        packing
    }

    /// A fault if `method` can't get between all the sets that have weight.
    ///
    /// Flips can always empty the knapsack and refill it, unless the empty set has no weight.
    /// Then they need every worthwhile item to fit beside the lightest.
    fn cut_off(&self, target: Target, method: Method) -> Option<Warning> {
        let reason = if method == Method::Exchange {
            "Exchanges never alter the number of items".to_owned()
        } else {
            let (lightest, least) = self.worthwhile().min_by_key(|(_, item)| item.weight)?;
            let is_alone = |&(index, item): &(usize, &Item)| {
                index != lightest && item.weight + least.weight > self.capacity
            };
            let (alone, _) = self
                .worthwhile()
                .find(is_alone)
                .filter(|_| target == Target::Value && method != Method::Auto)?;
            format!(
                "Single flips can't get from item {} to item {}, because they don't fit together and the empty set has no value",
                lightest + 1,
                alone + 1
            )
        };
        Some(Warning::fault(
            "reducible",
            format!("{reason}, so the chains see only part of the target. Try the default method."),
        ))
    }

    /// The items that have value and fit alone.
    fn worthwhile(&self) -> impl Iterator<Item = (usize, &Item)> {
        self.items
            .iter()
            .enumerate()
            .filter(|(_, item)| item.value > 0 && item.weight <= self.capacity)
    }
}

fn chosen_name(index: usize) -> String {
    format!("chosen[{}]", index + 1)
}
