//! The lane functions and the lane generator, in values a second.

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use mh_lanes::{Generator, Lanes, WIDTH};

fn generator() -> Generator {
    Generator::new(|lane| mh_core::stream(1, lane as u64))
}

fn functions(criterion: &mut Criterion) {
    let arguments = generator().uniform();
    let mut group = criterion.benchmark_group("lanes/function");
    group.throughput(Throughput::Elements(WIDTH as u64));
    group.bench_function("exp", |bench| bench.iter(|| black_box(&arguments).exp()));
    group.bench_function("ln", |bench| bench.iter(|| black_box(&arguments).ln()));
    group.bench_function("ln_1p", |bench| bench.iter(|| black_box(&arguments).ln_1p()));
    group.bench_function("sin_cos", |bench| bench.iter(|| black_box(&arguments).sin_cos()));
    group.bench_function("std_exp", |bench| bench.iter(|| black_box(&arguments).map(f64::exp)));
}

fn random(criterion: &mut Criterion) {
    let (mut generator, mut draws) = (generator(), [Lanes::ZERO; 16]);
    let mut group = criterion.benchmark_group("lanes/random");
    group.throughput(Throughput::Elements((draws.len() * WIDTH) as u64));
    group.bench_function("uniform", |bench| {
        bench.iter(|| generator.fill_uniform(black_box(&mut draws)))
    });
    group.bench_function("normal", |bench| {
        bench.iter(|| generator.fill_normal(black_box(&mut draws)))
    });
}

criterion_group!(benches, functions, random);
criterion_main!(benches);
