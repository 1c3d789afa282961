//! Compiling formulas, and evaluating them and their gradients, in points a second.

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use mh_formula::{Column, Formula, Lanes, Program, Scope, Variable, WIDTH};

const ROWS: u32 = 1000;
const GROUPS: u32 = 50;
const COLUMNS: usize = 100;

/// Each formula's name, the length of its variable `b`, and its text.
const FORMULAS: [(&str, usize, &str); 10] = [
    ("two_modes", 2, "-(b[1]^2*b[2]^2 + b[1]^2 + b[2]^2 - 8*b[1] - 8*b[2]) / 2"),
    ("linear", 3, "y ~ normal(b[1] + b[2]*x, exp(b[3]))"),
    ("logistic", 3, "(y > 0) ~ bernoulli_logit(b[1] + b[2]*x + b[3]*x^2)"),
    ("wide_logistic", COLUMNS, "(y > 0) ~ bernoulli_logit(dot(b, x1..x100))"),
    ("probit", 2, "(y > 0) ~ bernoulli(Phi(b[1] + b[2]*x))"),
    ("negative_binomial", 3, "group ~ neg_binomial_2_log(b[1] + b[2]*x, exp(b[3]))"),
    (
        "grouped_logistic",
        GROUPS as usize + 1,
        "(y > 0) ~ bernoulli_logit(b[1:50][group] + b[51]*x)",
    ),
    ("garch", 3, "y ~ normal(0, sqrt(filter(exp(b[1]) + b[2] * [0, y[1:999]^2], b[3])))"),
    ("mixture", 2, "sum(ln(exp(-(y - b[1])^2) + exp(-(y - b[2])^2)))"),
    ("groups", GROUPS as usize + 2, "y ~ normal(b[1:50][group] + b[51]*x, exp(b[52]))"),
];

/// The programs for a formula's value and for its gradient.
fn compile(len: usize, text: &str) -> [Program; 2] {
    let column = |value: &dyn Fn(u32) -> f64| Column::Numbers((0..ROWS).map(value).collect());
    let mut scope = Scope::new();
    scope.add_column("x", column(&|row| f64::from(row).sin()));
    scope.add_column("y", column(&|row| f64::from(row * row).cos()));
    scope.add_column("group", column(&|row| f64::from(row % GROUPS + 1)));
    for number in (1..).take(if len == COLUMNS { len } else { 0 }) {
        scope.add_column(&format!("x{number}"), column(&|row| f64::from(row * number).sin()));
    }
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
            let mut outputs = vec![Lanes::ZERO; program.outputs()];
            group.bench_function(what, |bench| {
                bench.iter(|| program.evaluate(black_box(&point), &mut outputs))
            });
        }
    }
}

criterion_group!(benches, formulas);
criterion_main!(benches);
