//! A formula, from its text to its value and gradient.

#![no_main]

use mh_formula::{Column, Error, Formula, Scope, Variable};

/// Longer vectors are legal, but too slow to try by the thousand.
const LONGEST_EVALUATED: usize = 1000;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Err(error) = evaluate(text) {
        assert!(text.get(error.span.clone()).is_some(), "{error:?} points outside the formula");
    }
});

fn evaluate(text: &str) -> Result<(), Error> {
    let formula = Formula::parse("formula", text)?;
    let mut scope = Scope::new();
    scope.add_column("y", Column::Numbers(vec![1.0, 3.0, 2.0]));
    scope.add_column("z", Column::Numbers((0..40).map(|row| f64::from(row % 3)).collect()));
    scope.declare("x", Variable::real(1));
    scope.declare("v", Variable::real(3));
    scope.declare("b", Variable::whole(3, 0.0, 1.0));
    let point = [0.5, -1.0, 0.0, 2.0, 1.0, 0.0, 1.0];

    let expression = scope.expression(&formula)?;
    if expression.size() == 1 {
        scope.compile_with_gradient(&expression)?.at(&point);
        scope.compile_with_gradient(&scope.log(&expression))?.at(&point);
    } else if expression.size() <= LONGEST_EVALUATED {
        scope.compile(&[expression])?.at(&point);
    }
    Ok(())
}
