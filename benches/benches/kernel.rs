//! The discrete kernel, the driver, the diagnostics and the audit.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use mh_core::{Choices, Driver, Kernel, Metropolis, Plan, Quantity, audit, stream, symmetric};

const BITS: usize = 14;

/// Bits in a row that like to agree with their neighbours.
fn spins() -> impl Kernel<State = u32> + Sync {
    let disagreements = |&bits: &u32| f64::from((bits ^ (bits >> 1)).count_ones());
    let flip = symmetric(|&bits: &u32, c: &mut dyn Choices| bits ^ (1 << c.one_of(BITS)));
    Metropolis::new(move |bits| -0.7 * disagreements(bits), flip)
}

fn kernel(c: &mut Criterion) {
    let kernel = spins();
    let mut group = c.benchmark_group("kernel");

    let (mut position, mut generator) = (kernel.start(0).unwrap(), stream(1, 0));
    group.throughput(Throughput::Elements(1));
    group.bench_function("step", |b| b.iter(|| kernel.step(&mut position, 1.0, &mut generator)));

    // The long run times the driver; the short one, mostly the diagnostics of its quantities.
    for (name, steps, quantities) in [("walk", 20_000, 1), ("diagnose", 156, 100)] {
        let plan = Plan { steps: Some(steps), warmup: Some(0), ..Plan::default() };
        let quantities = vec![Quantity::derived("bits"); quantities];
        let observe = |&bits: &u32, values: &mut [f64]| values.fill(f64::from(bits));
        group.throughput(Throughput::Elements(64 * steps * quantities.len() as u64));
        group.bench_function(name, |b| {
            b.iter(|| Driver::start(&plan).walk(&kernel, |_| 0, &quantities, observe));
        });
    }

    group.throughput(Throughput::Elements(1 << BITS));
    group.bench_function("audit", |b| b.iter(|| audit(&kernel, 0..1 << BITS)));
}

criterion_group!(benches, kernel);
criterion_main!(benches);
