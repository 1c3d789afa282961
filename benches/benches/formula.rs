//! Compiling formulas, and evaluating them and their gradients, in points a second.

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use mh_formula::{Column, Formula, Lanes, Program, Scope, Variable, WIDTH};

const ROWS: u32 = 1000;
const GROUPS: u32 = 50;

/// Each formula's name, the length of its variable `b`, and its text.
const FORMULAS: [(&str, usize, &str); 5] = [
    ("two_modes", 2, "-(b[1]^2*b[2]^2 + b[1]^2 + b[2]^2 - 8*b[1] - 8*b[2]) / 2"),
    ("linear", 3, "y ~ normal(b[1] + b[2]*x, exp(b[3]))"),
    ("logistic", 3, "(y > 0) ~ bernoulli_logit(b[1] + b[2]*x + b[3]*x^2)"),
    ("mixture", 2, "sum(ln(exp(-(y - b[1])^2) + exp(-(y - b[2])^2)))"),
    ("groups", GROUPS as usize + 2, "y ~ normal(b[1:50][group] + b[51]*x, exp(b[52]))"),
];

/// The programs for a formula's value and for its gradient.
fn compile(len: usize, text: &str) -> [Program; 2] {
    let column = |value: fn(u32) -> f64| Column::Numbers((0..ROWS).map(value).collect());
    let mut scope = Scope::new();
    scope.add_column("x", column(|row| f64::from(row).sin()));
    scope.add_column("y", column(|row| f64::from(row * row).cos()));
    scope.add_column("group", column(|row| f64::from(row % GROUPS + 1)));
    scope.declare("b", Variable::real(len));
    let expression = scope.expression(&Formula::parse("bench", text).unwrap()).unwrap();
    let gradient = scope.compile_with_gradient(&expression);
    [scope.compile(&[expression]).unwrap(), gradient.unwrap()]
}

fn formulas(criterion: &mut Criterion) {
    for (name, len, text) in FORMULAS {
        let mut group = criterion.benchmark_group(format!("formula/{name}"));
        group.bench_function("compile", |bench| bench.iter(|| compile(len, black_box(text))));
        group.throughput(Throughput::Elements(WIDTH as u64));
        let point = vec![Lanes::from_fn(|lane| lane as f64 / 40.0); len];
        for (what, program) in ["value", "gradient"].into_iter().zip(compile(len, text)) {
            let (mut evaluator, mut outputs) =
                (program.evaluator(), vec![Lanes::ZERO; program.outputs()]);
            group.bench_function(what, |bench| {
                bench.iter(|| evaluator.evaluate(black_box(&point), &mut outputs))
            });
        }
    }
}

criterion_group!(benches, formulas);
criterion_main!(benches);
