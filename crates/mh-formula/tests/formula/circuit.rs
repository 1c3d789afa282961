//! Circuits and constraints, against the programs of the same formulas.

use mh_formula::{Binary, Expression, Formula, Running, Scope, Variable};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const SIZE: usize = 8;

const FORMULAS: [&str; 12] = [
    "dot(w, p) - 3 * p[2] + sum(p / 7)",
    "sum(w[p] * max(0, cumsum(w[p]) - 4))",
    "ceil(p / 3) + floor((p - 1) * 49 / 49) + mod(p, 3) + round(p / 2)",
    "max(w * p) - min(p[1:5]) + prod(p[1:3])",
    "p[p] + p[9 - p[1]]",
    "if(p[1] > p[2] or not p[3] == 4, w * p, -p)",
    "sum(ln(p - 2)) + sum(1 / (p - 5))",
    "sd(p * w) + mean((p - mean(p))^2)",
    "filter(w * p, 0.5) + filter(w, p[1] / 8)",
    "sum(1e30 * (p[1:4] == 3)) + sum(w * p)",
    "w[p + 1]",
    "sum(sin(1:56) * abs(p[i]^2 - 2 * p[j])) + p[1] * p[2] * p[3]",
];

fn scope() -> Scope {
    let mut scope = Scope::new();
    scope.declare("p", Variable::whole(SIZE, 1.0, SIZE as f64));
    let definitions = [
        ("w", "[0.5, 1, 2.25, 3, 0.125, 7, 1.5, 4]"),
        ("i", "ceil((1:56) / 7)"),
        ("j", "1 + mod(i + mod(0:55, 7), 8)"),
    ];
    for (name, text) in definitions {
        scope.define(name, Formula::parse(name, text).unwrap());
    }
    scope
}

fn expression(scope: &Scope, text: &str) -> Expression {
    scope.expression(&Formula::parse("test", text).unwrap()).unwrap()
}

fn orderings() -> impl Strategy<Value = Vec<f64>> {
    Just(Vec::from_iter((1..=SIZE).map(|entry| entry as f64))).prop_shuffle()
}

fn agree(a: f64, b: f64) -> bool {
    a == b || (a.is_nan() && b.is_nan()) || (a - b).abs() <= 1e-9 * (1.0 + a.abs())
}

proptest! {
    #![proptest_config(Config {
        cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default()
    })]

    #[test]
    fn a_circuit_follows_changes_that_are_kept_and_undone(
        start in orderings(),
        changes in prop::collection::vec((0..SIZE, 1..SIZE, any::<bool>()), 40),
    ) {
        let scope = scope();
        for text in FORMULAS {
            let outputs = [expression(&scope, text)];
            let (program, circuit) = (scope.compile(&outputs).unwrap(), scope.circuit(&outputs).unwrap());
            let (mut running, mut point) = (Running::new(&circuit), start.clone());
            let mut values = vec![0.0; program.outputs()];
            running.reset(&point, &mut values);
            for &(a, apart, is_kept) in &changes {
                let (b, mut changed) = ((a + apart) % SIZE, Vec::new());
                running.try_change(&[(a, point[b]), (b, point[a])], &mut changed);
                running.settle(is_kept);
                let (mut next, mut after) = (point.clone(), values.clone());
                next.swap(a, b);
                changed.into_iter().for_each(|(output, value)| after[output] = value);
                let truth = program.at(&next);
                prop_assert!(truth.iter().zip(&after).all(|(&a, &b)| agree(a, b)), "{text}: {truth:?}, {after:?}");
                if is_kept {
                    (point, values) = (next, after);
                }
            }
        }
    }

    #[test]
    fn pairs_and_the_rest_add_up_to_the_whole(point in orderings()) {
        let scope = scope();
        let outputs = [expression(&scope, FORMULAS[11])];
        let (rest, pairs) = scope.circuit(&outputs).unwrap().without_pairs();
        prop_assert_eq!(pairs.len(), 1);
        let mut value = [0.0];
        Running::new(&rest).reset(&point, &mut value);
        for (at, weight) in pairs[0].weights.iter().enumerate() {
            let [a, b] = [at / SIZE, at % SIZE].map(|position| point[position] as usize - 1);
            value[0] += weight * pairs[0].table[a * SIZE + b];
        }
        prop_assert!(agree(scope.compile(&outputs).unwrap().at(&point)[0], value[0]));
    }

    #[test]
    fn constraints_hold_just_where_their_condition_does(point in orderings()) {
        let scope = scope();
        let conditions = [
            "p[1] < p[2] and 2 < p[3] <= 7",
            "p[1] / 10 + p[2] / 10 <= 0.7",
            "w[1] * p[1] < 2 or p[2] == 3 or (p[3] > 4 and p[4] > 4)",
            "ceil(p[1:2] / 4) != ceil(p[3:4] / 4)",
            "not p[1] > 4",
            "mod(p[1], 2)",
        ];
        for text in conditions {
            let test = expression(&scope, text);
            let at = |it: &Expression| scope.compile(std::slice::from_ref(it)).unwrap().at(&point);
            let holds = |op: Binary, gap| at(gap).iter().all(|&gap| op.apply(gap, 0.0) == 1.0);
            let parts = scope.constraints(&test);
            let all_hold = parts.iter().all(|part| holds(part.comparison, &part.gap));
            prop_assert_eq!(all_hold, !at(&test).contains(&0.0), "{}", text);
        }
    }
}
