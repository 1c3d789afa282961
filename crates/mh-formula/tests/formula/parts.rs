//! Loops that are long enough to be divided among threads.

use mh_formula::{Column, Program, Scope};

use crate::{assert_close, build, reals};

/// It ends in a short tile, and a short part.
const ROWS: usize = 20_003;
const GROUPS: usize = 7;

fn x(row: usize) -> f64 {
    (row as f64).sin()
}

fn group(row: usize) -> usize {
    row * row % GROUPS
}

fn scope() -> Scope {
    let mut scope = reals(&[("a", GROUPS), ("b", 2)]);
    let column = |value: fn(usize) -> f64| Column::Numbers((0..ROWS).map(value).collect());
    scope.add_column("x", column(x));
    scope.add_column("w", column(|row| x(row + 1)));
    scope.add_column("g", column(|row| 1.0 + group(row) as f64));
    scope
}

fn point() -> Vec<f64> {
    (0..GROUPS + 2).map(|at| 0.3 * x(at + 1)).collect()
}

fn linear(point: &[f64], row: usize) -> f64 {
    point[group(row)] + point[GROUPS] * x(row) + point[GROUPS + 1] * x(row + 1)
}

/// Its outputs, which must be the same to the bit on any number of threads.
fn outputs(program: &Program) -> Vec<f64> {
    assert!(program.to_string().contains(" parts:"), "{program}");
    let alone = program.at(&point());
    for threads in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        assert_eq!(pool.install(|| program.at(&point())), alone);
    }
    alone
}

#[test]
fn the_parts_of_a_sum_and_its_gradient_add_up() {
    let (scope, point) = (scope(), point());
    let sum = build(&scope, "sum(exp(a[g] + b[1] * x + b[2] * w))");
    let mut expected = vec![0.0; 1 + point.len()];
    for row in 0..ROWS {
        let term = linear(&point, row).exp();
        let slopes =
            [(0, 1.0), (1 + group(row), 1.0), (1 + GROUPS, x(row)), (2 + GROUPS, x(row + 1))];
        slopes.into_iter().for_each(|(at, slope)| expected[at] += slope * term);
    }
    for (found, expected) in
        outputs(&scope.compile_with_gradient(&sum).unwrap()).iter().zip(expected)
    {
        assert_close(*found, expected, 1e-11, "a divided sum");
    }
}

#[test]
fn the_parts_of_a_vector_lie_end_to_end() {
    let (scope, point) = (scope(), point());
    let vector = build(&scope, "sin(sin(sin(a[g] + b[1] * x + b[2] * w)))");
    let found = outputs(&scope.compile(&[vector]).unwrap());
    assert_eq!(found.len(), ROWS);
    for (row, found) in found.into_iter().enumerate() {
        assert_close(found, linear(&point, row).sin().sin().sin(), 1e-12, "a divided vector");
    }
}
