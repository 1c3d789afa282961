//! Every distribution against statrs.

use mh_formula::{Column, Scope};
use statrs::distribution::{self as peer, Continuous, Discrete};

use crate::{assert_close, assert_gradient, reals, values};

struct Case {
    name: &'static str,
    parameters: &'static [f64],
    sample: &'static [f64],
    /// Values outside the support.
    outside: &'static [f64],
    expected: fn(f64) -> f64,
}

const fn case(
    name: &'static str,
    parameters: &'static [f64],
    [sample, outside]: [&'static [f64]; 2],
    expected: fn(f64) -> f64,
) -> Case {
    Case { name, parameters, sample, outside, expected }
}

const LINE: [&[f64]; 2] = [&[-30.0, 0.1, 2.0], &[]];
const POSITIVE: [&[f64]; 2] = [&[0.05, 1.0, 25.0], &[-0.1]];
const UNIT: [&[f64]; 2] = [&[0.05, 0.5, 0.9], &[-0.7, 1.6]];
const BITS: [&[f64]; 2] = [&[0.0, 1.0, 1.0], &[-1.0, 0.5, 2.0]];
const COUNTS: [&[f64]; 2] = [&[0.0, 3.0, 12.0], &[-1.0, 2.5]];

const CONTINUOUS: [Case; 8] = [
    case("normal", &[1.0, 2.5], LINE, |x| peer::Normal::new(1.0, 2.5).unwrap().ln_pdf(x)),
    case("cauchy", &[1.0, 2.5], LINE, |x| peer::Cauchy::new(1.0, 2.5).unwrap().ln_pdf(x)),
    case("student_t", &[3.5, 1.0, 2.5], LINE, |x| {
        peer::StudentsT::new(1.0, 2.5, 3.5).unwrap().ln_pdf(x)
    }),
    case("lognormal", &[1.0, 2.5], POSITIVE, |x| peer::LogNormal::new(1.0, 2.5).unwrap().ln_pdf(x)),
    case("exponential", &[2.5], POSITIVE, |x| peer::Exp::new(2.5).unwrap().ln_pdf(x)),
    case("gamma", &[0.7, 2.5], POSITIVE, |x| peer::Gamma::new(0.7, 2.5).unwrap().ln_pdf(x)),
    case("beta", &[0.7, 2.5], UNIT, |x| peer::Beta::new(0.7, 2.5).unwrap().ln_pdf(x)),
    case("uniform", &[-0.5, 1.5], UNIT, |x| peer::Uniform::new(-0.5, 1.5).unwrap().ln_pdf(x)),
];

const DISCRETE: [Case; 5] = [
    case("bernoulli", &[0.3], BITS, |x| peer::Bernoulli::new(0.3).unwrap().ln_pmf(x as u64)),
    case("bernoulli_logit", &[1.5], BITS, |x| {
        peer::Bernoulli::new(1.0 / (1.0 + (-1.5_f64).exp())).unwrap().ln_pmf(x as u64)
    }),
    case("binomial", &[12.0, 0.3], COUNTS, |x| {
        peer::Binomial::new(0.3, 12).unwrap().ln_pmf(x as u64)
    }),
    case("poisson", &[2.5], COUNTS, |x| peer::Poisson::new(2.5).unwrap().ln_pmf(x as u64)),
    case("poisson_log", &[1.5], COUNTS, |x| {
        peer::Poisson::new(1.5_f64.exp()).unwrap().ln_pmf(x as u64)
    }),
];

impl Case {
    /// The variable `p` holds the parameters, and the column `y` holds the sample, repeated.
    fn scope(&self) -> Scope {
        let mut scope = reals(&[("p", self.parameters.len())]);
        scope.add_column("y", Column::Numbers(self.sample.repeat(20)));
        scope.add_column("ones", Column::Numbers(vec![1.0; 60]));
        scope.add_column("group", Column::Numbers([1.0, 2.0].repeat(30)));
        scope
    }

    /// The parameters as text, each made from `pattern`. A number of trials stays a constant.
    fn arguments(&self, pattern: &str) -> String {
        let argument = |at: usize| match (self.name, at) {
            ("binomial", 0) => self.parameters[0].to_string(),
            _ => pattern.replace('#', &format!("p[{}]", at + 1)),
        };
        (0..self.parameters.len()).map(argument).collect::<Vec<_>>().join(", ")
    }
}

#[test]
fn log_densities_agree_element_by_element() {
    for (cases, suffix) in [(&CONTINUOUS[..], "logpdf"), (&DISCRETE[..], "logpmf")] {
        for case in cases {
            let scope = reals(&[("p", case.parameters.len()), ("x", 1)]);
            let text = format!("{}_{suffix}(x, {})", case.name, case.arguments("#"));
            let point = |x: f64| [case.parameters, &[x]].concat();
            for &x in case.sample {
                assert_close(values(&scope, &text, &point(x))[0], (case.expected)(x), 1e-12, &text);
                if suffix == "logpdf" {
                    assert_gradient(&scope, &text, &point(x));
                }
            }
            for &x in case.outside {
                assert_eq!(values(&scope, &text, &point(x)), [f64::NEG_INFINITY], "{text} at {x}");
            }
        }
    }
}

#[test]
fn likelihoods_agree_whether_parameters_are_shared_by_all_rows_by_groups_or_by_none() {
    for case in CONTINUOUS.iter().chain(&DISCRETE) {
        let expected = 20.0 * case.sample.iter().map(|&x| (case.expected)(x)).sum::<f64>();
        for pattern in ["#", "[#, #][group]", "(# * ones)"] {
            let text = format!("y ~ {}({})", case.name, case.arguments(pattern));
            assert_close(values(&case.scope(), &text, case.parameters)[0], expected, 1e-12, &text);
            assert_gradient(&case.scope(), &text, case.parameters);
        }
    }
}

#[test]
fn a_parameter_out_of_range_has_density_zero() {
    let unbounded = ["bernoulli_logit", "poisson_log"];
    for case in CONTINUOUS.iter().chain(&DISCRETE).filter(|case| !unbounded.contains(&case.name)) {
        let mut point = case.parameters.to_vec();
        *point.last_mut().unwrap() = -1.0;
        for pattern in ["#", "[#, #][group]", "(# * ones)"] {
            let text = format!("y ~ {}({})", case.name, case.arguments(pattern));
            assert_eq!(values(&case.scope(), &text, &point), [f64::NEG_INFINITY], "{text}");
        }
    }
}

#[test]
fn the_edges_of_parameter_ranges_are_right() {
    let scope = reals(&[("p", 1)]);
    let cases = [
        ("[0, 0] ~ bernoulli(p)", 0.0, 0.0),
        ("[1, 1] ~ bernoulli(p)", 1.0, 0.0),
        ("[1, 0] ~ bernoulli(p)", 1.0, f64::NEG_INFINITY),
        ("[0, 0] ~ poisson(p)", 0.0, 0.0),
        ("3 ~ binomial(3, p)", 1.0, 0.0),
        ("[0, 1] ~ bernoulli(inv_logit(p * [1, 2]))", 900.0, -900.0),
        ("1 ~ normal(0, p)", 0.0, f64::NEG_INFINITY),
        ("1 ~ normal(0, sqrt(p))", -1.0, f64::NAN),
        ("(1 ~ student_t(p, 0, 1)) - (1 ~ normal(0, 1))", 1e18, 0.0),
    ];
    for (text, p, expected) in cases {
        assert_close(values(&scope, text, &[p])[0], expected, 1e-14, text);
    }
}
