//! The crate as a user sees it.

mod anneal;
mod audit;
mod error_bars;
mod limits;
mod population;
mod prices;
mod short_chains;
mod stopping;

use mh_core::rand::RngExt;
use mh_core::{Chains, Driver, Generator, Plan, Quantity, Run, Tally, stream};

/// Chains whose truth is known: a standard normal AR(1) process, seen through a function.
struct Autoregression<F> {
    x: f64,
    correlation: f64,
    generator: Generator,
    view: F,
}

impl<F: Fn(f64) -> f64 + Send> Chains for Autoregression<F> {
    fn chains(&self) -> usize {
        1
    }

    fn advance(&mut self, steps: u64, tally: &mut Tally) -> u64 {
        for _ in 0..steps {
            let noise = normal(&mut self.generator) * (1.0 - self.correlation.powi(2)).sqrt();
            self.x = self.correlation * self.x + noise;
            tally.record(&[(self.view)(self.x)]);
        }
        steps
    }
}

fn normal(generator: &mut Generator) -> f64 {
    generator.sample(rand_distr::StandardNormal)
}

/// Samples `view(chain, x)`, with every chain starting three standard deviations out.
fn sample(
    plan: &Plan,
    correlation: f64,
    quantity: Quantity,
    view: impl Fn(u64, f64) -> f64 + Copy + Send,
) -> Run {
    let mut blocks: Vec<_> = (0..plan.chains_or(64) as u64)
        .map(|chain| Autoregression {
            x: 3.0,
            correlation,
            generator: stream(plan.seed, chain),
            view: move |x| view(chain, x),
        })
        .collect();
    let (driver, quantities) = (Driver::start(plan), [quantity]);
    driver.warm_up(&mut blocks, &quantities);
    driver.sample(&mut blocks, &quantities)
}

fn seeded(seed: u64) -> Plan {
    Plan { seed, ..Plan::default() }
}

fn codes(run: &Run) -> Vec<&'static str> {
    run.warnings.iter().map(|warning| warning.code()).collect()
}
