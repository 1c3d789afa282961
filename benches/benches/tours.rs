//! The moves on tours, and the stages of the large-step chain.

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use mh_combinatorial::tsp::{Costs, Metric, Problem, Swap, TwoOpt, random_points};
use mh_core::{Kernel, Plan, stream};

fn uniform(size: usize) -> Problem {
    Problem::closed(Costs::points(Metric::Euclidean, &random_points(size, 1).unwrap()).unwrap())
}

fn moves(criterion: &mut Criterion) {
    fn stepper(kernel: impl Kernel<State = Vec<usize>>, size: usize) -> impl FnMut() -> bool {
        let (mut position, mut generator) =
            (kernel.start((0..size).collect()).unwrap(), stream(1, 0));
        move || kernel.step(black_box(&mut position), 1.0, &mut generator)
    }
    let problem = uniform(1_000);
    let mut swap = stepper(Swap::new(&problem, 0.01), problem.size());
    let mut two_opt = stepper(TwoOpt::new(&problem, 0.01), problem.size());
    let mut group = criterion.benchmark_group("tours/step");
    group.throughput(Throughput::Elements(1));
    group.bench_function("swap", |bencher| bencher.iter(&mut swap));
    group.bench_function("two-opt", |bencher| bencher.iter(&mut two_opt));
}

fn large_step(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("tours/large-step");
    group.sample_size(10);
    // One kick leaves only the bound, the candidates and the first descent.
    for (size, kicks) in [(1_000, 1), (1_000, 1_000), (10_000, 1)] {
        let (problem, plan) = (uniform(size), Plan { steps: Some(kicks), ..Plan::default() });
        let name = format!("{size} cities, {kicks} kicks");
        group.bench_function(name, |bencher| bencher.iter(|| problem.solve(&plan).length));
    }
}

criterion_group!(benches, moves, large_step);
criterion_main!(benches);
