//! The moves on tours, and the stages of the large-step chain.

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use mh_combinatorial::tsp::{Costs, Metric, Problem, Swap, TwoOpt, random_points};
use mh_core::{Choices, Kernel, Plan, stream};

fn uniform(size: usize) -> Problem {
    Problem::closed(Costs::points(Metric::Euclidean, &random_points(size, 1).unwrap()).unwrap())
}

/// Distances, each lengthened at random by up to a third, as by one-way streets.
fn asymmetric(size: usize) -> Problem {
    let (plane, mut generator) = (uniform(size), stream(1, 0));
    let legs = (0..size * size).map(|leg| plane.costs().leg(leg / size, leg % size));
    let entries = legs.map(|cost| cost * (1.0 + generator.one_of(100) as f64 / 300.0));
    Problem::closed(Costs::table(entries.collect()).unwrap())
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
    // One step leaves only the bound, the candidates and two first tours.
    let cases = [
        ("1,000 cities, set-up", uniform(1_000), 1),
        ("10,000 cities, set-up", uniform(10_000), 1),
        ("1,000 cities, 1,000 steps", uniform(1_000), 1_000),
        ("300 cities, asymmetric, 300 steps", asymmetric(300), 300),
    ];
    for (name, problem, steps) in cases {
        let plan = Plan { steps: Some(steps), ..Plan::default() };
        group.bench_function(name, |bencher| bencher.iter(|| problem.solve(&plan).length));
    }
}

criterion_group!(benches, moves, large_step);
criterion_main!(benches);
