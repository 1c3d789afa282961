//! Whole runs of the sampler on plain closures.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use mh_continuous::{Normal, Plan, Proposal, Sampler};

const CHAINS: usize = 64;
const STEPS: u64 = 20_000;

fn bimodal(point: &[f64]) -> f64 {
    let (x, y) = (point[0], point[1]);
    -0.5 * (x * x * y * y + x * x + y * y - 8.0 * (x + y))
}

/// A normal density in which each coordinate leans on the one before.
fn chain(x: &[f64], slopes: &mut [f64]) -> f64 {
    let mut total = -0.5 * x[0] * x[0];
    slopes[0] = -x[0];
    for index in 1..x.len() {
        let shock = x[index] - 0.9 * x[index - 1];
        total -= shock * shock / 0.38;
        slopes[index] = -shock / 0.19;
        slopes[index - 1] += 0.9 * shock / 0.19;
    }
    total
}

/// Neal's funnel: the first coordinate is the log of the others' variance.
fn funnel(x: &[f64]) -> f64 {
    let precision = (-x[0]).exp();
    -x[0] * x[0] / 18.0
        - 0.5 * x[1..].iter().map(|other| other * other * precision + x[0]).sum::<f64>()
}

fn random_walk(criterion: &mut Criterion) {
    let plan =
        Plan { chains: Some(CHAINS), steps: Some(STEPS), warmup: Some(0), ..Plan::default() };
    let step = Normal::new(2.0).expect("a positive scale");
    let sampler = Sampler::new(2, bimodal).start([0.0, 0.0]).proposal(step).plan(plan);
    let mut group = criterion.benchmark_group("sampler steps");
    group.throughput(Throughput::Elements(CHAINS as u64 * STEPS));
    group.bench_function("bimodal, normal steps", |bencher| bencher.iter(|| sampler.run()));
}

fn default_precision(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("sampler runs");
    group.sample_size(10);
    let sampler = Sampler::new(2, bimodal);
    group.bench_function("bimodal, automatic", |bencher| bencher.iter(|| sampler.run()));
    let sampler = Sampler::new(10, funnel).estimate("log variance", |x| x[0]);
    group.bench_function("funnel, no gradient", |bencher| bencher.iter(|| sampler.run()));
    let sampler = Sampler::new(150, |x| chain(x, &mut [0.0; 150])).gradient(chain);
    group.bench_function("150 correlated, automatic", |bencher| bencher.iter(|| sampler.run()));
    for (name, proposal) in [("automatic", Proposal::Auto), ("Hamiltonian", Proposal::Hamiltonian)]
    {
        let sampler =
            Sampler::new(20, |x| chain(x, &mut [0.0; 20])).gradient(chain).proposal(proposal);
        group.bench_function(format!("20 correlated, {name}"), |bencher| {
            bencher.iter(|| sampler.run())
        });
    }
}

criterion_group!(benches, random_walk, default_precision);
criterion_main!(benches);
