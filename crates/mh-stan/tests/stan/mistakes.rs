//! Whatever is wrong or unsupported is refused, with its place, and nothing panics.

use mh_stan::ErrorKind::{Limit, Name, Stopped, Syntax, Type, Unsupported, Value};
use mh_stan::{Data, MAX_NESTING, Program, Settings};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::common::{compile, refusal, try_compile};

fn with_model(model: &str) -> String {
    format!(
        "functions {{ real endless(real x) {{ return endless(x); }} real partial(int k) {{ if (k > 0) return 1; }} }}
         parameters {{ real a; vector[3] v; }}
         model {{ {model} }}"
    )
}

#[test]
fn a_mistake_has_its_kind_its_place_and_its_cause() {
    for (model, kind, marked, phrase) in [
        ("a ~ normal(0, 1) target += 1;", Syntax, ")", "add `;`"),
        ("1 <- a;", Syntax, "1", "can be assigned to"),
        ("vectr x;", Syntax, "vectr", "did you mean `vector`?"),
        ("target += 1 $ 2;", Syntax, "$", "no meaning"),
        ("break;", Syntax, "break;", "isn't in a loop"),
        ("target += vv;", Name, "vv", "did you mean `v`?"),
        ("a ~ normall(0, 1);", Name, "normall", "did you mean `normal_lpdf`?"),
        ("target += poisson_log(1, a);", Name, "poisson_log", "or `poisson_log_lpmf`"),
        ("a = 1;", Name, "a", "declared in `parameters`"),
        ("real v;", Name, "v", "already declared"),
        ("target += normal_rng(0, 1);", Name, "normal_rng", "`generated quantities`"),
        ("a ~ normal(0);", Type, "normal", "takes 3 argument(s), not 2"),
        ("target += v * v;", Type, "v * v", "use `.*`"),
        ("target += v + v';", Type, "v + v'", "`row_vector[3]`"),
        ("target += v[4];", Type, "v[4]", "the index 4 is outside 1 to 3"),
        ("target += v[1.0];", Type, "1.0", "an integer is needed"),
        ("int k = a;", Type, "int k = a;", "`real` can't be assigned to `int`"),
        ("v ~ normal(v[1:2], 1);", Type, "v ~ normal(v[1:2], 1);", "another has 2"),
        ("a ~ poisson(1);", Type, "a ~ poisson(1);", "of integers"),
        ("target += partial(a);", Type, "partial(a)", "takes `(int)`, but is given `(real)`"),
        ("target += partial(0);", Type, "partial", "without returning"),
        ("a ~ gamma(0, 1);", Value, "a ~ gamma(0, 1);", "`shape` of `gamma` must be above 0"),
        ("target += 1 / 0;", Value, "1 / 0", "divided by zero"),
        ("target += 65536 * 65536;", Value, "65536 * 65536", "too large"),
        ("tuple(real, int) t;", Unsupported, "tuple", "tuples"),
        ("complex z;", Unsupported, "complex", "`complex`"),
        ("target += svd_U([[a]]);", Unsupported, "svd_U", "`svd_U` isn't supported"),
        (
            "target += von_mises_cdf(1 | a, 1);",
            Unsupported,
            "von_mises_cdf",
            "`von_mises_cdf` isn't supported",
        ),
        ("target += v[1:1 + (a > 0)];", Unsupported, "1 + (a > 0)", "depends on a parameter"),
        ("while (a > 0) {}", Unsupported, "a > 0", "`while`"),
        ("for (n in 1:3) if (a > n) break;", Unsupported, "if (a > n) break;", "`break`"),
        ("target += sort_asc(v);", Unsupported, "sort_asc(v)", "sorting"),
        ("target += endless(a);", Limit, "endless(x)", "recursion"),
        ("matrix[100000, 100000] m;", Limit, "m", "50 million"),
    ] {
        let error = refusal(&with_model(model), "{}");
        let place = error.place.clone().unwrap();
        let is_marked = &place.text[place.span] == marked || kind == Limit;
        assert!(
            error.kind == kind && is_marked && error.to_string().contains(phrase),
            "{model}: {error:?}"
        );
    }
}

#[test]
fn a_mistake_in_generated_quantities_is_found_before_any_sampling() {
    let text = with_model("") + "generated quantities { real x = v[4]; }";
    assert!(refusal(&text, "{}").message.contains("outside 1 to 3"));
}

#[test]
fn a_density_that_is_zero_everywhere_is_traced_to_its_statement() {
    let error =
        compile(&with_model("a ~ normal(0, 1);\n-2 ~ lognormal(a, 1);"), "{}").diagnose().unwrap();
    assert_eq!(error.place.unwrap().line(), 4);
    assert_eq!(compile(&with_model("a ~ lognormal(0, 1);"), "{}").diagnose(), None);
}

#[test]
fn nesting_is_limited_but_length_is_not() {
    for (open, close) in
        [("(", ")"), ("-", ""), ("exp(", ")"), ("", "'"), ("a ^ ", ""), ("a ? a : ", "")]
    {
        let model =
            format!("target += {}a{};", open.repeat(MAX_NESTING), close.repeat(MAX_NESTING));
        assert_eq!(refusal(&with_model(&model), "{}").kind, Limit, "{open}");
    }
    assert_eq!(refusal(&with_model(&"{".repeat(100_000)), "{}").kind, Limit);
    let long = format!(
        "{} target += 0{};",
        "if (0) a ~ normal(0, 1); else ".repeat(5000),
        " + a".repeat(5000)
    );
    assert_eq!(compile(&with_model(&long), "{}").log_density_and_gradient(&[0.0; 4])[1], 5000.0);
}

#[test]
fn an_endless_loop_heeds_the_caller() {
    let program = Program::parse("endless", &with_model("while (1) {}")).unwrap();
    assert_eq!(
        program.compile(&Data::new(), Settings::default().stop_when(|| true)).unwrap_err().kind,
        Stopped
    );
}

/// Arguments of many types and sizes, with awkward ones among them.
const ARGUMENTS: [&str; 18] = [
    "0",
    "1",
    "3",
    "-1",
    "0.5",
    "a",
    "v",
    "v'",
    "v[1:0]",
    "(v * v')",
    "diag_matrix(exp(v))",
    "[v', v']",
    "rep_matrix(a, 0, 0)",
    "{1, 2, 3}",
    "{a, 2.5}",
    "{v, v}",
    "rep_array(v, 0)",
    "not_a_number()",
];

/// Every name that is followed by a bracket in the cases of the library's test, and some more.
fn functions() -> Vec<&'static str> {
    let calls = include_str!("expressions.txt").split_inclusive('(');
    let name = |text: &'static str| {
        text.strip_suffix('(')?.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next()
    };
    let mut names: Vec<&str> = calls.filter_map(name).collect();
    names.extend([
        "csr_to_dense_matrix",
        "hmm_hidden_state_prob",
        "hmm_latent_rng",
        "multi_normal_rng",
    ]);
    names.extend(["lkj_corr_rng", "multinomial_rng", "dirichlet_rng", "wishart_rng", "normal_rng"]);
    names.sort_unstable();
    names.dedup();
    names
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_program_runs_or_is_refused_at_a_place_within_it(
        edits in prop::collection::vec((any::<prop::sample::Index>(), any::<prop::sample::Index>(), 0..3), 1..4),
    ) {
        let text = include_str!("setting.stan").replace("EXPRESSION", "a > 0 ? M[k, 2:] * v[{1, 2}] : -u .^ 2 /* é */");
        let mut pieces: Vec<&str> = text.split_inclusive(|c: char| !c.is_alphanumeric()).collect();
        for (here, there, edit) in edits {
            let (here, there) = (here.index(pieces.len()), there.index(pieces.len()));
            match edit {
                0 => _ = pieces.remove(here),
                1 => pieces.insert(here, pieces[there]),
                _ => pieces.swap(here, there),
            }
        }
        if let Err(error) = try_compile(&pieces.concat(), "{}") {
            prop_assert!(error.place.as_ref().is_some_and(|it| it.text.get(it.span.clone()).is_some()), "{error:?}");
        }
    }

    #[test]
    fn any_call_gives_a_value_or_an_error_on_its_line(
        name in prop::sample::select(functions()),
        arguments in prop::collection::vec(prop::sample::select(ARGUMENTS.to_vec()), 6),
    ) {
        for count in 1..=arguments.len() {
            let call = format!("{name}({})", arguments[..count].join(", "));
            let block = match name.ends_with("_rng") {
                true => format!("generated quantities {{ int n = size({call}); }}"),
                false => format!("model {{ target += {call}; }}"),
            };
            if let Err(error) = try_compile(&format!("parameters {{ real a; vector[3] v; }}\n{block}"), "{}") {
                prop_assert_eq!(error.place.map(|place| place.line()), Some(2));
            }
        }
    }

    #[test]
    fn any_text_is_read_as_json_or_refused_at_a_place_within_it(text in r#"\{"a": ?[\[\]{}",:0-9.eé\\ -]{0,20}\}?"#) {
        if let Err(error) = Data::from_json("data.json", &text) {
            prop_assert!(error.place.is_some_and(|place| text.get(place.span).is_some()));
        }
    }
}
