//! Each pass, on and off, on random formulas and awkward data.

use mh_formula::{Pass, Scope};

use crate::plain::{self, Data, Dice, Plain, ROWS};
use crate::{assert_close, build};

const FORMULAS: u64 = 1500;

/// For each pass, a formula that it changes and something that the graph then gains or loses.
const WITNESSES: [(Pass, &str, &str); 11] = [
    (Pass::Algebra, "2 * (3 * a)", "Mul 6"),
    (Pass::Reciprocals, "sum(sin(v / a))", "Div 1"),
    (Pass::Complements, "exp(a) - 1", "ExpM1"),
    (Pass::LogSpace, "ln(exp(a) + exp(b))", "LogAddExp"),
    (Pass::Logits, "y > 0 ~ bernoulli_logit(a * x)", "[45] = LogAddExp"),
    (Pass::Groups, "sum(sin(x * exp(v[g])))", "[3] = Exp"),
    (Pass::Rows, "sum(if(x > 0, sin(a * y), b))", "Select"),
    (Pass::Sums, "sum(a * x + b)", "Reduce"),
    (Pass::Squares, "sum((y - a * x)^2)", "[45]"),
    (Pass::Repeats, "sum(sin(v[g] + a * (x > 0)))", "[6] = Sin"),
    (Pass::Matrices, "sum(sin(a * x + b * y))", "Product"),
];

#[test]
fn every_pass_does_its_work_and_can_be_turned_off() {
    assert_eq!(WITNESSES.map(|(pass, ..)| pass), Pass::ALL);
    for (pass, text, sign) in WITNESSES {
        let scope = || plain::scope(&Data::ordinary());
        let [on, off] = [scope(), scope().without(pass)]
            .map(|scope| scope.print_graph(&build(&scope, text)).unwrap());
        assert_ne!(on.contains(sign), off.contains(sign), "{pass:?}:\n{on}\n{off}");
    }
}

/// Calls `check` with random formulas, data and points, and each pass that changes the formula.
fn for_each_change(wrap: &str, check: impl Fn(&Plain, &Data, &[f64], Pass, [Vec<f64>; 2]) -> bool) {
    let mut checked = 0;
    for seed in 0..FORMULAS {
        let mut dice = Dice::new(seed);
        let (data, point) = Data::awkward(&mut dice);
        let len = [1, 1, ROWS][dice.below(3)];
        let formula = Plain::random(&mut dice, len, 2 + seed as usize % 3);
        let text = wrap.replace('#', &formula.text);
        let run = |scope: Scope| {
            let expression = scope.expression(&crate::parse(&text)).ok()?;
            let outputs = scope.compile(std::slice::from_ref(&expression)).unwrap().at(&point);
            Some((scope.print_graph(&expression).unwrap(), outputs))
        };
        // Infinite data are refused as the subject of a distribution.
        let Some((graph, on)) = run(plain::scope(&data)) else { continue };
        for &pass in Pass::ALL {
            if let Some((other, off)) = run(plain::scope(&data).without(pass))
                && other != graph
            {
                checked += u64::from(check(&formula, &data, &point, pass, [on.clone(), off]));
            }
        }
    }
    assert!(checked > FORMULAS / 8, "only {checked} changes were checked");
}

#[test]
fn no_pass_changes_a_value_that_rounding_leaves_alone() {
    for_each_change("#", |formula, data, point, pass, [on, off]| {
        let Some(expected) = formula.reliable(data, point) else { return false };
        for ((on, off), expected) in on.into_iter().zip(off).zip(expected) {
            let context = format!("{} at {point:?}, {} data", formula.text, data.kind);
            assert_close(on, expected, 1e-6, &context);
            // Without these two, the digits that they keep are lost.
            if ![Pass::Complements, Pass::LogSpace].contains(&pass) {
                assert_close(off, on, 1e-6, &format!("without {pass:?}, {context}"));
            }
        }
        true
    });
}

#[test]
fn no_pass_changes_the_last_place_of_what_is_rounded_down() {
    for_each_change("floor(2^400 * (#))", |formula, data, point, pass, [on, off]| {
        // A logarithm is rescued from overflow, and the trials of a distribution are one step.
        if formula.overflows(data, point) || formula.text.contains("bernoulli") {
            return false;
        }
        for (on, off) in on.into_iter().zip(off) {
            let context =
                format!("without {pass:?}, {} at {point:?}, {} data", formula.text, data.kind);
            assert_close(off, on, 0.0, &context);
        }
        true
    });
}
