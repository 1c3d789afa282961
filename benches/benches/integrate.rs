//! Whole integrals, one for each way of laying points over a range.

use criterion::{Criterion, criterion_group, criterion_main};
use mh_continuous::integrate::Integral;

const LINE: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);

fn integrals(criterion: &mut Criterion) {
    let square = |point: &[f64]| point.iter().map(|x| x * x).sum::<f64>();
    let smooth = |p: &[f64]| {
        p[0] * p[1] * p[2] * (p[0] + 2.0 * p[1] + 3.0 * p[2]).ln() * (p[0] + p[1] + p[2]).sin()
    };
    let integrals = [
        ("smooth on a cube", Integral::new([(0.0, 1.0); 3], smooth).rtol(1e-8)),
        ("smooth in 10-d", Integral::new([(0.0, 1.0); 10], |x| 1.0 / (1.0 + square(x)))),
        ("singular end", Integral::new([(0.0, 1.0)], |x| 1.0 / x[0].sqrt()).rtol(1e-8)),
        ("ball in 5-d", Integral::new([(-1.0, 1.0); 5], |x| f64::from(square(x) < 1.0)).rtol(1e-2)),
        ("normal in 20-d", Integral::from_log([LINE; 20], |x| -square(x) / 2.0).rtol(1e-3)),
        ("product of 20", Integral::new([(0.0, 1.0); 20], |x| x.iter().product()).rtol(1e-3)),
        ("divergent ridge", Integral::from_log([LINE; 2], |x| -(x[0] - x[1]).powi(2))),
    ];
    let mut group = criterion.benchmark_group("integrate");
    for (name, integral) in &integrals {
        group.bench_function(*name, |bencher| bencher.iter(|| integral.run().unwrap().value));
    }
    group.finish();
}

criterion_group!(benches, integrals);
criterion_main!(benches);
