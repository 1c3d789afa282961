//! The formula language, through the crate's public interface.

mod algebra;
mod circuit;
mod distributions;
mod language;
mod mistakes;
mod offsets;
mod parts;
mod passes;
mod plain;
mod random;
mod structure;
mod written;

use mh_formula::{Column, Expression, Formula, Scope, Variable};

fn parse(text: &str) -> Formula {
    Formula::parse("test", text).unwrap_or_else(|error| panic!("{text}: {error}"))
}

fn build(scope: &Scope, text: &str) -> Expression {
    scope.expression(&parse(text)).unwrap_or_else(|error| panic!("{text}: {error}"))
}

/// The elements of a formula at one point.
fn values(scope: &Scope, text: &str, point: &[f64]) -> Vec<f64> {
    scope.compile(&[build(scope, text)]).unwrap().at(point)
}

/// A scope of unbounded real variables, by name and length.
fn reals(variables: &[(&str, usize)]) -> Scope {
    let mut scope = Scope::new();
    for &(name, len) in variables {
        scope.declare(name, Variable::real(len));
    }
    scope
}

fn text_column(levels: &[&str], codes: &[f64]) -> Column {
    Column::Text(levels.iter().map(|&level| level.to_owned()).collect(), codes.to_vec())
}

#[track_caller]
fn assert_close(found: f64, expected: f64, tolerance: f64, context: &str) {
    let agree = found == expected
        || (found.is_nan() && expected.is_nan())
        || (expected.is_finite()
            && (found - expected).abs() <= tolerance * expected.abs().max(1.0));
    assert!(agree, "{context}: {found:e}, not {expected:e}");
}

/// Checks the compiled gradient against central differences of the compiled value.
#[track_caller]
fn assert_gradient(scope: &Scope, text: &str, point: &[f64]) {
    const STEP: f64 = 1e-5;
    let expression = build(scope, text);
    let found = scope.compile_with_gradient(&expression).unwrap().at(point);
    let program = scope.compile(&[expression]).unwrap();
    assert!(found[0].is_finite(), "{text} is {}", found[0]);
    assert_close(found[0], program.at(point)[0], 1e-12, text);
    for coordinate in 0..point.len() {
        let moved = |step: f64| {
            let mut point = point.to_vec();
            point[coordinate] += step;
            program.at(&point)[0]
        };
        let slope = (moved(STEP) - moved(-STEP)) / (2.0 * STEP);
        assert_close(found[1 + coordinate], slope, 2e-6, &format!("slope {coordinate} of {text}"));
    }
}
