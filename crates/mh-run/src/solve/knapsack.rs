//! Knapsacks: the best set, or a sample of the sets that fit.

use mh_combinatorial::knapsack::{Amount, Item, Knapsack, Packing, Selection, Stage, Target};
use mh_combinatorial::{Error as Failure, Method, Solution};
use mh_io::{Decimal, Items};

use super::solved::Solved;
use super::{audit, discrete};
use crate::config::Text;
use crate::config::knapsack::{Config, Weighting};
use crate::digits;
use crate::error::{Error, Result};
use crate::input::Input;
use crate::job::Job;
use crate::result::{self, Answer, Label};

pub(super) fn run(config: &Config, job: &Job) -> Result<Solved> {
    let refusal = |failure| config.refusal(failure, job);
    if let Some(target) = config.target()? {
        let method = config.sampler.sampling()?;
        let sampled = Instance::read(config, job)?.knapsack.sample(target, method, &job.plan());
        return Ok(discrete::solved(sampled.map_err(refusal)?).map(Answer::Sample));
    }
    let cooling = config.sampler.plain_annealing()?;
    let instance = Instance::read(config, job)?;
    let solution = match cooling {
        Some(cooling) => instance.knapsack.anneal(cooling, &job.plan()).map_err(refusal)?,
        None => instance.knapsack.optimise(&job.plan()),
    };
    Ok(instance.solved(solution))
}

pub(super) fn audit(config: &Config, job: &Job) -> Result<Solved> {
    let instance = Instance::read(config, job)?;
    let (knapsack, plan) = (&instance.knapsack, job.plan());
    let proof = match config.target()? {
        Some(target) => knapsack.audit(target, config.sampler.sampling()?, &plan),
        None => match config.sampler.plain_annealing()? {
            Some(cooling) => knapsack.audit_annealing(cooling, Method::Flip, &plan),
            None => knapsack.audit_annealing(Default::default(), Method::Auto, &plan),
        },
    };
    let proof = proof.map_err(|failure| config.refusal(failure, job))?;
    let mut expectations = vec![
        ("value".to_owned(), proof.expectation(|set| knapsack.real_value(set.value))),
        ("weight".to_owned(), proof.expectation(|set| knapsack.real_weight(set.weight))),
    ];
    let indices = 0..knapsack.items().len();
    let chance = |index: usize| {
        (format!("chosen[{}]", index + 1), proof.expectation(|set| f64::from(set.chosen[index])))
    };
    expectations.extend(indices.clone().map(chance));
    let name = |set: &Packing| {
        let names: Vec<String> = indices
            .clone()
            .filter(|&index| set.chosen[index])
            .map(|index| Label::of(index, &instance.names).to_string())
            .collect();
        format!("{{{}}}", names.join(", "))
    };
    audit::solved(job, &proof, name, expectations)
}

impl Config {
    fn target(&self) -> Result<Option<Target>> {
        match (self.target.as_ref().map(|key| (key, **key)), &self.beta) {
            (Some((_, Weighting::Boltzmann)), Some(beta)) if beta.is_finite() => {
                Ok(Some(Target::Boltzmann { beta: **beta }))
            }
            (Some((_, Weighting::Boltzmann)), Some(beta)) => {
                Err(beta.error("`beta` must be finite"))
            }
            (Some((key, Weighting::Boltzmann)), None) => {
                Err(key.error("this target needs `beta`").remedy("add one, such as `beta = 0.5`"))
            }
            (_, Some(beta)) => Err(beta
                .error("only the Boltzmann target has a `beta`")
                .remedy("set `target = \"boltzmann\"`, or drop it")),
            (Some((_, Weighting::Uniform)), None) => Ok(Some(Target::Uniform)),
            (Some((_, Weighting::Value)), None) => Ok(Some(Target::Value)),
            (None, None) => Ok(None),
        }
    }

    fn items(&self, job: &Job) -> Result<Items> {
        match (&self.items, &self.values, &self.weights) {
            (Some(file), None, None) => Input::open(job, file)?.read(Items::read),
            (Some(file), ..) => Err(file
                .error("the items are given both in a file and here")
                .remedy("keep `items`, or `values` and `weights`")),
            (None, Some(values), Some(weights)) if values.len() != weights.len() => {
                let cause = format!(
                    "there are {} but {}",
                    digits::counted(values.len(), "value"),
                    digits::counted(weights.len(), "weight")
                );
                Err(weights.error(cause).remedy("give each item one of each"))
            }
            (None, Some(values), Some(weights)) => Ok(Items {
                values: values.iter().map(|value| decimal(value, job)).collect::<Result<_>>()?,
                weights: weights
                    .iter()
                    .map(|weight| amount(weight, "weight", job))
                    .collect::<Result<_>>()?,
                ..Items::default()
            }),
            _ => Err(Error::config("there are no items")
                .remedy("name a table in `items`, or list `values` and `weights`")),
        }
    }

    fn refusal(&self, failure: Failure, job: &Job) -> Error {
        match (failure, &self.target) {
            (Failure::NoStates | Failure::Core(mh_core::Error::NoStates), Some(target)) => target
                .error("no set that fits has any value")
                .remedy("raise the capacity, or choose another target"),
            (failure, _) => discrete::refusal(failure, job),
        }
    }
}

fn decimal(text: &Text, job: &Job) -> Result<Decimal> {
    Decimal::parse(&job.as_typed(text))
        .map_err(|cause| text.error(cause).remedy("write a number such as 12.5"))
}

fn amount(text: &Text, what: &str, job: &Job) -> Result<Decimal> {
    let amount = Some(decimal(text, job)?).filter(|amount| !amount.is_negative());
    amount.ok_or_else(|| {
        text.error(format!("a {what} can't be negative")).remedy("write zero or more")
    })
}

struct Instance {
    knapsack: Knapsack,
    capacity: Decimal,
    /// Empty if the items are numbered from 1.
    names: Vec<String>,
    value_places: i32,
    weight_places: i32,
}

impl Instance {
    fn read(config: &Config, job: &Job) -> Result<Self> {
        let given = config
            .capacity
            .as_ref()
            .map(|capacity| amount(capacity, "capacity", job))
            .transpose()?;
        let Items { values, weights, names, capacity } = config.items(job)?;
        let missing = || {
            Error::config("there is no capacity")
                .remedy("give one with `--capacity`, or `capacity` in a config")
        };
        let capacity = given.or(capacity).ok_or_else(missing)?;

        let (value_places, weight_places) = (Decimal::places(&values), Decimal::places(&weights));
        let units = |number: Decimal, places, what: &str| {
            let too_wide = || {
                let cause = format!(
                    "the {what}s span more than the limit of 31 digits, from {number} down to the finest decimal"
                );
                Error::config(cause).remedy("round them, so that they can be added exactly")
            };
            number
                .units(places)
                .filter(|units| units.abs() <= Knapsack::MAX_AMOUNT)
                .ok_or_else(too_wide)
        };
        let item = |(value, weight)| {
            Ok(Item {
                value: units(value, value_places, "value")?,
                weight: units(weight, weight_places, "weight")?,
            })
        };
        let items = values.into_iter().zip(weights).map(item).collect::<Result<_>>()?;
        // Weights are whole units, so any part of a unit of capacity is of no use.
        let knapsack = Knapsack::new(items, capacity.units(weight_places).unwrap_or(Amount::MAX));
        let knapsack =
            knapsack.map_err(Error::config)?.with_decimal_places(value_places, weight_places);
        Ok(Self { knapsack, capacity, names, value_places, weight_places })
    }

    fn value(&self, units: Amount) -> Decimal {
        Decimal::of_units(units, self.value_places)
    }

    fn weight(&self, units: Amount) -> Decimal {
        Decimal::of_units(units, self.weight_places)
    }

    fn solved(self, Solution { best: solution, effort, .. }: Solution<Selection>) -> Solved {
        let (optimal, short) = (solution.optimal(), solution.upper_bound - solution.value);
        let packing = result::Packing {
            value: self.value(solution.value),
            weight: self.weight(solution.weight),
            upper_bound: self.value(solution.upper_bound),
            capacity: self.capacity,
            gap: short as f64 / solution.upper_bound as f64,
            chosen: solution.items,
            names: self.names,
            places: [self.value_places, self.weight_places],
            problem: self.knapsack,
        };
        let best = result::Knapsack {
            value: packing.value.into(),
            weight: packing.weight.into(),
            items: packing.chosen.iter().map(|&index| Label::of(index, &packing.names)).collect(),
            upper_bound: packing.upper_bound.into(),
            optimal,
            found_by: match solution.found_by {
                Stage::Greedy => result::Stage::Greedy,
                Stage::Annealing => result::Stage::Annealing,
                Stage::DynamicProgram => result::Stage::DynamicProgram,
            },
            packing: Some(packing.into()),
        };
        Solved::new(Answer::Knapsack(best)).effort(effort)
    }
}
