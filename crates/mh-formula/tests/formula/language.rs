//! What formulas mean.

use std::f64::consts::{E, FRAC_PI_2, FRAC_PI_4, LN_2, PI};

use mh_formula::{Column, Formula, Lanes, Prior, Quadratic, Scope, Variable};

use crate::{assert_close, assert_gradient, build, parse, reals, text_column, values};

fn constant(text: &str) -> Vec<f64> {
    Scope::new().constant(&parse(text)).unwrap()
}

#[test]
fn operators_bind_as_in_mathematics() {
    let cases: [(&str, &[f64]); 23] = [
        ("-2^2", &[-4.0]),
        ("2^-2", &[0.25]),
        ("2^3^2", &[512.0]),
        ("2**3 * 2", &[16.0]),
        ("2^-1 * 4", &[2.0]),
        ("8 / 4 / 2 - 1 - 1", &[-1.0]),
        ("2 − 3 × .5e1", &[-13.0]),
        ("1:2+1", &[1.0, 2.0, 3.0]),
        ("-1:1", &[-1.0, 0.0, 1.0]),
        ("1:3 >= 2", &[0.0, 1.0, 1.0]),
        ("3 > 2 > 1", &[1.0]),
        ("0 < 5 < 1", &[0.0]),
        ("not 1 == 2 and 0 or 7", &[1.0]),
        ("1 or 0 and 0", &[1.0]),
        ("[1, 2:3, [4, 5]][2:5][[4, 1]]", &[5.0, 2.0]),
        ("-[1, 2][2]^2", &[-4.0]),
        ("[mod(7, 3), mod(-7, 3), mod(49, 49), floor(-0.5)]", &[1.0, 2.0, 0.0, -1.0]),
        (
            "[sum(1:4), prod(1:4), mean(1:4), min(2:4), max(2:4), len(2:4)]",
            &[10.0, 24.0, 2.5, 2.0, 4.0, 3.0],
        ),
        (
            "[ceil(-1.5), round(2.5), round(-0.7), sign([-2, 0, 3])]",
            &[-1.0, 3.0, -1.0, -1.0, 0.0, 1.0],
        ),
        ("[var([1, 3, 5]), sd([1, 3, 5]), pow(2, 3)]", &[4.0, 2.0, 8.0]),
        ("[cumsum(1:3), filter([4, 0, 1], 0.5)]", &[1.0, 3.0, 6.0, 4.0, 2.0, 2.0]),
        ("which([0, 2, 0, 1])", &[2.0, 4.0]),
        ("[dot(1:3, 4:6), pi, e, -inf]", &[32.0, PI, E, f64::NEG_INFINITY]),
    ];
    for (text, expected) in cases {
        assert_eq!(constant(text), expected, "{text}");
    }
}

#[test]
fn every_function_has_its_value_and_its_gradient() {
    let scope = reals(&[("x", 1)]);
    let x: f64 = 0.3;
    let cases = [
        ("log(x) + log2(x) + 2*log10(x)", x.ln() + x.log2() + 2.0 * x.log10()),
        ("tan(x) + 2*sinh(x)", x.tan() + 2.0 * x.sinh()),
        ("asin(x) + 2*acos(x)", x.asin() + 2.0 * x.acos()),
        ("erf(x) + 2*erfc(x)", 2.0 - 0.328_626_759_459_127_4),
        ("lgamma(x - 0.8)", (2.0 * PI.sqrt()).ln()),
        ("lbeta(x, 1) + 2*lchoose(x, 1) + log1m(x)", (x * (1.0 - x)).ln()),
        ("log_mix(x, x, 0) + log1p_exp(x)", (x * x.exp() + 1.0 - x).ln() + x.exp().ln_1p()),
        ("log_sum_exp(x + [900, 900]) - log_sum_exp(x, x, x)", 900.0 + (2.0_f64 / 3.0).ln()),
        ("logit(x)", (3.0_f64 / 7.0).ln()),
        ("mod(10*x + 0.5, 2)", 1.5),
        ("e^x + x^0.5 + x^-0.5 + x^70 + 2^x", x.exp() + x.sqrt() + x.sqrt().recip() + x.exp2()),
        ("min(x, 1, 2) + max(-1, x, 0)", 0.6),
        ("atan(x / 0.3) + tanh(2000*x)", FRAC_PI_4 + 1.0),
        ("prod([x, x - 0.3, 2]) + asin(1)", FRAC_PI_2),
    ];
    for (text, expected) in cases {
        assert_close(values(&scope, text, &[x])[0], expected, 1e-14, text);
        assert_gradient(&scope, text, &[x]);
    }
}

#[test]
fn lgamma_and_its_slope_hold_at_every_scale() {
    let scope = reals(&[("x", 1)]);
    let program = scope.compile_with_gradient(&build(&scope, "lgamma(x)")).unwrap();
    for x in (-320..320).map(|tenths| 1.26_f64.powi(tenths)).chain([2.0, -2.5, 1e-305, 1e300]) {
        let found = program.at(&[x]);
        assert_close(found[0], libm::lgamma(x), 2e-14, &format!("lgamma({x})"));
        assert_close(
            found[1],
            statrs::function::gamma::digamma(x),
            1e-10,
            &format!("slope at {x}"),
        );
    }
}

#[test]
fn the_error_functions_keep_their_digits_in_both_tails() {
    let scope = reals(&[("x", 1)]);
    let outputs = ["erf(x)", "erfc(x)", "ln(erfc(x))"].map(|text| build(&scope, text));
    let program = scope.compile(&outputs).unwrap();
    for x in (-2600..2600).map(|step| f64::from(step) / 100.0 + 1e-200) {
        let found = program.at(&[x]);
        assert_close(found[0] / libm::erf(x), 1.0, 3e-15, &format!("erf({x})"));
        assert_close(found[1] / libm::erfc(x), 1.0, 3e-15 * (1.0 + x * x), &format!("erfc({x})"));
        assert_close(found[2], libm::erfc(x).ln(), 3e-15, &format!("ln(erfc({x}))"));
    }
    assert_eq!(program.at(&[f64::INFINITY]), [1.0, 0.0, f64::NEG_INFINITY]);
    assert!(program.at(&[f64::NAN]).iter().all(|value| value.is_nan()));
    for text in ["ln(1 - Phi(#))", "ln((1 + erf(-# / sqrt(2))) / 2)", "normal_logccdf(#, 0, 1)"] {
        for argument in ["x", "40"] {
            let text = text.replace('#', argument);
            assert_close(values(&scope, &text, &[40.0])[0], -804.608_442_013_753_8, 1e-14, &text);
            assert_gradient(&scope, &text, &[40.0]);
        }
    }
}

#[test]
fn an_unchosen_side_spoils_neither_value_nor_gradient() {
    let mut scope = reals(&[("x", 1), ("v", 2)]);
    scope.add_column("y", Column::Numbers(vec![0.0, 2.0, -1.0]));
    for text in [
        "if(x > 0, ln(x) * sqrt(x), x^2)",
        "sum(if(v > 0, sqrt(v) / x, v))",
        "sum(if(y > 0, lognormal_logpdf(y, x, 1), x))",
        "if(x > 0, sum(y * exp(sqrt(x * (y + 2)))), x)",
        "sum(sqrt((v - v[1])^2))",
        "sqrt(v)[2]",
        "log_add_exp(lognormal_logpdf(x, v[1], 1), x)",
        "sum(log_add_exp(normal_logpdf(y, v[2], x), normal_logpdf(y, x, v[2])))",
        "max(ln(0 * v[2]), x)",
    ] {
        assert_gradient(&scope, text, &[-1.5, -2.0, 4.0]);
    }
}

#[test]
fn definitions_come_in_any_order_and_hide_columns() {
    let mut scope = reals(&[("sum", 1)]);
    scope.add_column("e", Column::Numbers(vec![1.0, 2.0]));
    scope.add_column("b", Column::Numbers(vec![100.0, 200.0]));
    scope.define("a", parse("b * e"));
    scope.define_list("b", vec![parse("c"), parse("sum")]);
    scope.define("c", parse("10"));
    assert_eq!(values(&scope, "sum(a)", &[3.0]), [16.0]);
}

#[test]
fn text_picks_elements_by_name() {
    let mut scope = Scope::new();
    scope.add_column("home", text_column(&["Ayr", "Bath", "Cork"], &[1.0, 2.0, 3.0, 1.0]));
    scope.add_column("away", text_column(&["Cork", "Bath"], &[1.0, 2.0, 2.0, 1.0]));
    let labels = scope.levels(&parse("home")).unwrap();
    scope.declare("skill", Variable { labels: labels.clone(), ..Variable::real(3) });
    let at = |text| values(&scope, text, &[10.0, 20.0, 30.0]);
    assert_eq!(at("skill[home] - skill[away]"), [-20.0, 0.0, 10.0, -20.0]);
    assert_eq!(at("(2 * skill)['Bath']"), [40.0]);
    assert_eq!(at("home == 'Ayr'"), [1.0, 0.0, 0.0, 1.0]);
    assert_eq!(at("home != away"), [1.0, 0.0, 1.0, 1.0]);
    assert_eq!(build(&scope, "exp(skill) + 1").labels(), labels.as_ref());
    scope.add_column("year", text_column(&["1990", "2000"], &[2.0, 1.0]));
    assert_eq!(scope.constant(&parse("year - 1900")).unwrap(), [100.0, 90.0]);
}

#[test]
fn variables_are_output_in_the_order_asked_for() {
    let scope = reals(&[("a", 1), ("b", 2), ("c", 1)]);
    let cases: [(&[&str], &[f64]); 3] = [
        (&["b", "c"], &[2.0, 3.0, 4.0]),
        (&["a", "c"], &[1.0, 4.0]),
        (&["c", "b"], &[4.0, 2.0, 3.0]),
    ];
    for (names, expected) in cases {
        let outputs: Vec<_> = names.iter().map(|name| build(&scope, name)).collect();
        let mut found = vec![Lanes::ZERO; expected.len()];
        let point = [1.0, 2.0, 3.0, 4.0].map(Lanes::splat);
        scope.compile(&outputs).unwrap().evaluate(&point, &mut found);
        assert_eq!(found.iter().map(|lanes| lanes[0]).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_run_of_columns_follows_the_file() {
    let mut scope = reals(&[("b", 3)]);
    for (name, first) in [("x1", 1.0), ("age", 2.0), ("x3", 3.0), ("x2", 4.0)] {
        scope.add_column(name, Column::Numbers(vec![first, -first]));
    }
    assert_eq!(values(&scope, "dot(b, x1..x3)", &[1.0, 10.0, 100.0]), [321.0, -321.0]);
}

#[test]
fn a_permutation_can_be_an_index() {
    let mut scope = Scope::new();
    scope.declare("order", Variable::whole(3, 1.0, 3.0));
    let at = |text| values(&scope, text, &[3.0, 1.0, 2.0]);
    assert_eq!(at("[10, 20, 30][order]"), [30.0, 10.0, 20.0]);
    assert_eq!(at("order[order]"), [2.0, 3.0, 1.0]);
    assert_eq!(at("(1:9)[(order[1:2] - 1)*3 + order[2:3]]"), [7.0, 2.0]);
    assert_eq!(at("[2^order[1] == 8, 49*order[2]/49 == 1]"), [1.0, 1.0]);
    assert!(at("[10, 20][order]")[0].is_nan());
}

#[test]
fn densities_are_logged_without_underflow() {
    let scope = reals(&[("x", 1)]);
    let cases = [
        ("exp(-1000 - x^2)", -1004.0, 1.0),
        ("-x * exp(-1000) * 10^-400", LN_2 - 1000.0 - 400.0 * 10.0_f64.ln(), -1.0),
        ("exp(-500*x) - 3*exp(-1000)", LN_2 - 1000.0, -1.0),
        ("sum([1, 3] * exp(-[500, 500]*x))", 2.0 * LN_2 - 1000.0, 1.0),
        ("(-x)^2001 / sqrt(exp(2000))", 2001.0 * LN_2 - 1000.0, -1.0),
        ("prod((1:2000 > 0) / x)", -2000.0 * LN_2, 1.0),
        ("if(x > 0, exp(900), 0)", 900.0, 1.0),
        ("(x < 0) * exp(x) + 0 * exp(x)", f64::NEG_INFINITY, 1.0),
        ("1e-30 / (1 - exp(1e-30 * x))", -LN_2, -1.0),
        ("1 / (exp(500*x) - 1)", -1000.0, 1.0),
        ("sinh(-500*x)", 1000.0 - LN_2, -1.0),
        ("1 - inv_logit(400*x)", -800.0, 1.0),
    ];
    for (text, expected_log, expected_sign) in cases {
        let (log, sign) = scope.signed_log(&build(&scope, text));
        let found = scope.compile(&[log, sign]).unwrap().at(&[2.0]);
        assert_close(found[0], expected_log, 1e-14, text);
        assert_eq!(found[1], expected_sign, "{text}");
    }
    for text in ["ln(-exp(x))", "ln((-x)^1.5 * exp(x))", "ln(sqrt(1 - exp(x)))"] {
        assert!(values(&scope, text, &[2.0])[0].is_nan(), "{text}");
    }
    assert_close(values(&scope, "log(1 + exp(500*x))", &[2.0])[0], 1000.0, 1e-15, "softplus");
}

#[test]
fn zero_density_outranks_nan() {
    let scope = reals(&[("x", 1), ("v", 2)]);
    let logs = ["x ~ exponential(1)", "ln(x)", "ln(v[1])"].map(|text| build(&scope, text));
    let conditions = [build(&scope, "v > 0 and v[2] < 5")];
    let outputs =
        [scope.total(&logs, &conditions), scope.all(&conditions), scope.violation(&conditions)];
    let program = scope.compile(&outputs).unwrap();
    assert_eq!(program.at(&[1.0, 1.0, 1.0]), [-1.0, 1.0, 0.0]);
    assert_eq!(program.at(&[-1.0, 1.0, 1.0]), [f64::NEG_INFINITY, 1.0, 0.0]);
    assert_eq!(program.at(&[1.0, -2.0, 6.0]), [f64::NEG_INFINITY, 0.0, 4.0]);
}

#[test]
fn terms_say_what_they_are() {
    let mut scope = reals(&[("mu", 1), ("z", 2)]);
    scope.add_column("y", Column::Numbers(vec![1.0, 2.0]));
    scope.define("shifted", parse("z + 1"));
    let term = |text| scope.term(&parse(text)).unwrap();
    assert_eq!(term("z ~ uniform(-1, 3)").prior, Some(Prior { variable: 1, support: (-1.0, 3.0) }));
    for text in ["z ~ normal(shifted, 1)", "mu ~ normal(y, 1)", "shifted ~ normal(0, 1)", "-mu^2"] {
        assert_eq!(term(text).prior, None, "{text}");
    }
    for text in ["z ~ normal(0, exp(mu))", "sum(normal_logpdf(z, mu, 1))"] {
        assert!(term(text).prior.is_some(), "{text}");
    }
    for text in ["z ~ normal(0, mu)", "z ~ normal(0, max(mu, 0))", "z ~ uniform(0, mu)"] {
        assert_eq!(term(text).prior, None, "{text}");
    }
    assert_eq!(scope.variables_in(&term("y ~ normal(shifted, 1)").log), [1]);
    let conditional = parse("normal(2*mu, y)");
    let (family, parameters) = scope.conditional(&conditional).unwrap();
    assert_eq!(
        (family.name(), scope.compile(&parameters).unwrap().at(&[2.0, 0.0, 0.0])),
        ("normal", vec![4.0, 1.0, 2.0])
    );
}

#[test]
fn yes_no_quantities_are_recognised() {
    let mut scope = reals(&[("x", 1)]);
    scope.declare("bits", Variable::whole(3, 0.0, 1.0));
    for text in [
        "x > 0",
        "not x",
        "x > 0 or x != 3",
        "bits != bits[1]",
        "1 - prod(bits)",
        "max(bits) * (x < 1)",
    ] {
        assert!(scope.is_yes_no(&build(&scope, text)), "{text}");
    }
    for text in ["x", "sum(bits)", "mean(bits)", "inv_logit(x)", "2 * (x > 0)"] {
        assert!(!scope.is_yes_no(&build(&scope, text)), "{text}");
    }
}

#[test]
fn quadratics_in_bits_give_up_their_coefficients() {
    let mut scope = Scope::new();
    scope.declare("x", Variable::whole(40, 0.0, 1.0));
    let quadratic = |text| scope.quadratic(&build(&scope, text));
    let mut linear = vec![0.0; 40];
    (linear[0], linear[1], linear[39]) = (-4.0, 9.0, -2.0);
    assert_eq!(
        quadratic("(2*x[1] - 1) * (2*x[40] - 1) + (3*x[2])^2 + 2*(x[1] == 0)"),
        Some(Quadratic { constant: 3.0, linear, pairs: vec![(0, 39, 4.0)] })
    );
    assert_eq!(quadratic("x ~ bernoulli((1:40) / 50)").unwrap().pairs, []);
    assert_eq!(quadratic("x[1] == x[2]").unwrap().pairs, [(0, 1, 2.0)]);
    assert_eq!(quadratic("x[1] * x[2] * x[3]"), None);
    assert_eq!(quadratic("exp(sum(x))"), None);
}

#[test]
fn large_sparse_quadratics_agree_with_their_formulas() {
    const BITS: usize = 40_000;
    let mut scope = Scope::new();
    scope.declare("x", Variable::whole(BITS, 0.0, 1.0));
    for text in [
        "sum((2*x[1:39999] - 1) * (2*x[2:40000] - 1)) + sum(x[1:39800] == x[201:40000])",
        // The entries of each row add up to nothing.
        "sum((x[1:39999] - x[2:40000])^2)",
        "sum((1:40000) * x * x[1 + ((1:40000) * 7919 - 40000 * floor((1:40000) * 7919 / 40000))])",
        "x[40000] * sum(x[1:2000]) - sum(x)",
    ] {
        let formula = [build(&scope, text)];
        let (form, program) =
            (scope.quadratic(&formula[0]).unwrap(), scope.compile(&formula).unwrap());
        for stride in [3, 1009, 7717] {
            let bits =
                Vec::from_iter((0..BITS).map(|bit| (bit * bit * stride % 10_007 % 2) as f64));
            let linear: f64 = form.linear.iter().zip(&bits).map(|(weight, bit)| weight * bit).sum();
            let pairs: f64 =
                form.pairs.iter().map(|&(i, j, weight)| weight * bits[i] * bits[j]).sum();
            assert_eq!(form.constant + linear + pairs, program.at(&bits)[0], "{text}");
        }
    }
    assert_eq!(scope.quadratic(&build(&scope, "sum(x)^2")), None);
}

#[test]
fn linear_conditions_allow_the_same_bits_as_their_formulas() {
    let mut scope = Scope::new();
    scope.declare("x", Variable::whole(4, 0.0, 1.0));
    for text in ["sum(x) == 2", "1 < dot(x, 1:4) <= 6.5 and x[1] + x[2] >= x[3]", "sum(x) > 2"] {
        let condition = [build(&scope, text)];
        let (rules, program) =
            (scope.linear_conditions(&condition).unwrap(), scope.compile(&condition).unwrap());
        for code in 0..16 {
            let bits = [0, 1, 2, 3].map(|bit| f64::from(code >> bit & 1));
            let total = |weights: &[f64]| weights.iter().zip(bits).map(|(w, bit)| w * bit).sum();
            let holds = rules.iter().all(|(weights, allowed)| allowed.contains(&total(weights)));
            assert_eq!(f64::from(holds), program.at(&bits)[0], "{text} at {bits:?}");
        }
    }
    for text in ["sum(x) != 2", "sum(x) / 3 < 1", "sum(x) < 1 or sum(x) > 3", "sum(x)^2 < 5"] {
        assert_eq!(scope.linear_conditions(&[build(&scope, text)]), None, "{text}");
    }
}

#[test]
fn the_longest_formulas_need_no_deep_stack() {
    let mut scope = reals(&[("x", 1), ("v", 2)]);
    let flat = |term: &str| vec![term; mh_formula::MAX_BYTES / (term.len() + 1) - 2].join("+");
    let gradient = |scope: &Scope, text: &str| {
        let expression = scope.expression(&Formula::parse("long", text).unwrap()).unwrap();
        scope.compile_with_gradient(&expression).unwrap().at(&[1.0, 1.0, 1.0])
    };
    assert_eq!(gradient(&scope, &flat("x*x/x^2*x"))[..2], [104_855.0; 2]);
    assert_eq!(
        gradient(&scope, &format!("sum({})", flat("x^2*v/x^2"))),
        [209_710.0, 0.0, 104_855.0, 104_855.0]
    );
    for link in 0..20_000 {
        scope.define(&format!("d{link}"), parse(&format!("d{} + 1", link + 1)));
    }
    scope.define("d20000", parse("x"));
    assert_eq!(gradient(&scope, "d0")[..2], [20_001.0, 1.0]);
    let nested = format!("{}x{}", "abs(".repeat(200), ")".repeat(200));
    assert_eq!(gradient(&scope, &nested)[..2], [1.0, 1.0]);
}

#[test]
fn a_point_outside_its_bounds_gives_nan_unless_the_caller_vouches_for_them() {
    let mut scope = reals(&[("x", 1)]);
    scope.declare("s", Variable { min: 0.0, ..Variable::real(2) });
    for text in ["s ~ exponential(1)", "x + (s[2] < 0)"] {
        let program = scope.compile_with_gradient(&build(&scope, text)).unwrap();
        assert!(program.at(&[1.0, 1.0, -1.0]).iter().all(|output| output.is_nan()), "{text}");
        assert!(program.at(&[1.0, 1.0, 0.0]).iter().all(|output| output.is_finite()), "{text}");
    }
    assert_eq!(values(&scope, "x", &[1.0, 1.0, -1.0]), [1.0]);
    assert_eq!(scope.variables_in(&build(&scope, "s < 0")), []);
    scope.trust_bounds();
    assert_eq!(values(&scope, "s < 0", &[1.0, 1.0, -1.0]), [0.0; 2]);
}
