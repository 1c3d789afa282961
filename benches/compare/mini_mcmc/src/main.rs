//! Prints mini-mcmc's steps a second on the two-mode density, with normal steps of sd 2.

use std::time::Instant;

use mini_mcmc::core::ChainRunner;
use mini_mcmc::distributions::{Proposal, Target};
use mini_mcmc::metropolis_hastings::MetropolisHastings;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;

const CHAINS: usize = 4;
const STEPS: usize = 4_000_000;

#[derive(Clone)]
struct Bimodal;

impl Target<f64, f64> for Bimodal {
    fn unnorm_logp(&self, point: &[f64]) -> f64 {
        let (x, y) = (point[0], point[1]);
        -0.5 * (x * x * y * y + x * x + y * y - 8.0 * (x + y))
    }
}

/// Faster than the crate's own normal proposal, which computes two densities that cancel.
#[derive(Clone)]
struct Walk(SmallRng);

impl Proposal<f64, f64> for Walk {
    fn sample(&mut self, point: &[f64]) -> Vec<f64> {
        point.iter().map(|x| x + 2.0 * self.0.sample::<f64, _>(StandardNormal)).collect()
    }

    fn logp(&self, _: &[f64], _: &[f64]) -> f64 {
        0.0
    }

    fn set_seed(self, seed: u64) -> Self {
        Self(SmallRng::seed_from_u64(seed))
    }
}

fn main() {
    let walk = Walk(SmallRng::seed_from_u64(0));
    let mut sampler = MetropolisHastings::new(Bimodal, walk, vec![vec![0.0; 2]; CHAINS]).seed(1);
    let began = Instant::now();
    let draws = sampler.run(STEPS, 0).expect("sampling works");
    println!("{}", (CHAINS * STEPS) as f64 / began.elapsed().as_secs_f64());
    std::hint::black_box(draws);
}
