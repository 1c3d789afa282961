//! Statements, each against a plainer way of saying the same.

use mh_stan::{Data, Program, Settings};

use crate::common::{assert_close, assert_consistent, compile, point};

const FUNCTIONS: &str = "
    real twice(real x);
    real twice(real x) { return 2 * x; }
    real twice(int x) { return 3 * x; }
    vector twice(vector x) { return 4 * x; }
    int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
    void prior_lp(real x) { x ~ normal(0, 2); }
    real own_lpdf(real y, real m) { return normal_lupdf(y | m, 1); }
    real olden_log(real y, real m) { return normal_log(y, m, 1); }
    real own_lccdf(real y, real m) { return normal_lccdf(y | m, 1); }
    real part_lpmf(array[] int y, int first, int last, vector rate) { return poisson_log_lupmf(y | rate[first:last]); }
    vector shard(vector shared, vector own, data array[] real x, data array[] int k) { return [shared[1] * own[1] * x[1]]'; }
    real early(real x) {
      int count = 1;
      if (x > 0.5) return 1;
      count += 1;
      for (n in 1:count) if (x > -0.4 * n) return n * x;
      return x^2;
    }
    real checked(real x) { if (x > 0) return sqrt(x); reject(\"negative: \", x); }
    void scored_lp(real x) { if (x > 0) return; target += x; }
    real unused(real x) { return lambert_w0(x); }";

#[track_caller]
fn assert_same(model: &str, plainer: &str) {
    let [first, second] = [model, plainer].map(|model| {
        let text = format!("functions {{ {FUNCTIONS} }} parameters {{ real a, b; vector[3] v; }} model {{ {model} }}");
        compile(&text, "{}")
    });
    assert_consistent(&first, model);
    for at in (1..12).map(|number| point(&first, number)) {
        let expected = second.log_density_and_gradient(&at);
        let compared = if expected[0].is_finite() { expected.len() } else { 1 };
        for (&found, &expected) in
            first.log_density_and_gradient(&at).iter().zip(&expected[..compared])
        {
            assert_close(found, expected, 1e-10, model);
        }
    }
}

#[test]
fn loops_run_as_written() {
    assert_same(
        "for (n in 1:9) { if (n == 2) continue; if (n > 3) break; target += v[n]; }",
        "target += v[1] + v[3];",
    );
    assert_same("int n = 1; while (n < 9) { n *= 2; target += n * a; }", "target += 30 * a;");
    assert_same(
        "real t = 0; for (x in [[1, 2], [3, 4]]) t = 10 * t + x; target += t * a;",
        "target += 1324 * a;",
    );
    assert_same(
        "for (x in {v, -2 * v}) target += x[1]; for (n in 3:2) target += 9;",
        "target += -v[1];",
    );
    assert_same(
        "profile(\"all\") { print(\"at \", target()); target += a; } # old comment\n",
        "target += a;",
    );
}

#[test]
fn assignments_reach_the_right_elements() {
    assert_same(
        "vector[3] x = v; x[2:3] = x[1:2]; target += x[3] + 2 * x[2];",
        "target += v[2] + 2 * v[1];",
    );
    assert_same(
        "vector[3] x = v; x[{3, 1}][2] = a; x[2:] .*= v[:2]; target += x;",
        "target += a + v[2] * (v[1] + v[3]);",
    );
    assert_same(
        "array[2] matrix[2, 3] m; m[2][1] = v'; m[2, 2, :] = 2 * v'; m[1] = m[2]; m[:, 1, 2] = {a, b}; target += m[1][:, 2];",
        "target += a + 2 * v[2];",
    );
    assert_same(
        "real x[2, 1] = {{a}, {b}}; vector[3] y[1]; y[1] = v; target += x[2, 1] * y[1, 2];",
        "target += b * v[2];",
    );
}

#[test]
fn the_oldest_spellings_mean_what_they_did() {
    assert_same(
        "real x[2]; x[{1, 2}[1]] <- a + b; x[2]<--a<-0.5; increment_log_prob(x[1] * x[2]);",
        "target += (a + b) * (a > 0.5);",
    );
    assert_same(
        "a ~ olden(b); target += if_else(a > 0, normal_ccdf_log(a, b, 2), binary_log_loss(0, Phi(a)));",
        "a ~ normal(b, 1); target += a > 0 ? normal_lccdf(a | b, 2) : -std_normal_lccdf(a);",
    );
}

#[test]
fn functions_are_chosen_by_their_arguments() {
    assert_same("target += twice(a) + twice(1) + twice(v)[1];", "target += 2 * a + 3 + 4 * v[1];");
    assert_same(
        "target += fibonacci(10) * a; prior_lp(b); a ~ own(b);",
        "target += 55 * a; b ~ normal(0, 2); a ~ normal(b, 1);",
    );
    assert_same(
        "target += reduce_sum(part_lupmf, {1, 0, 4}, 1, v);",
        "{1, 0, 4} ~ poisson(exp(v));",
    );
    assert_same(
        "target += map_rect(shard, [a]', {v, 2 * v}, {{1.0}, {5.0}}, {{0}, {0}});",
        "target += 11 * a * v[1];",
    );
}

#[test]
fn a_branch_on_a_parameter_is_a_choice_between_values() {
    assert_same(
        "real x = b; if (a > 0) x = log(a); else if (b > 0) x *= 3; target += x;",
        "target += a > 0 ? log(a) : b > 0 ? 3 * b : b;",
    );
    assert_same(
        "if (a > 0 && log(a) < -0.5) { int k = 2; v[k] ~ normal(0, a); }",
        "target += a > 0 ? (a < exp(-0.5)) * normal_lpdf(v[2] | 0, a) : 0;",
    );
    assert_same(
        "target += early(a);",
        "target += a > 0.5 ? 1 : a > -0.4 ? a : a > -0.8 ? 2 * a : a^2;",
    );
    assert_same("scored_lp(a); target += b;", "target += fmin(a, 0) + b;");
    assert_same(
        "int count = 0; for (x in v) if (x > 0) count += 1; target += count / 2 * a;",
        "target += ((v[1] > 0) + (v[2] > 0) + (v[3] > 0) > 1) * a;",
    );
}

#[test]
fn a_rejection_rules_out_only_the_points_that_reach_it() {
    let mixture = "target += log_sum_exp(normal_lpdf(1 | 0, a), b);";
    assert_same(mixture, &format!("if (a < 0) reject(\"no scale\"); {mixture}"));
    assert_same(
        "if (a < 0) reject(\"no\"); target += a;",
        "target += a < 0 ? negative_infinity() : a;",
    );
    assert_same(
        "target += b > 0 ? checked(a) : a;",
        "target += b > 0 ? (a > 0 ? sqrt(a) : log(0)) : a;",
    );
}

#[test]
fn truncation_divides_by_what_is_left() {
    let within =
        |test: &str, log: &str| format!("if ({test}) target += {log}; else reject(\"outside\");");
    assert_same(
        "a ~ normal(b, 2) T[-0.5, 0.9];",
        &within(
            "a > -0.5 && a < 0.9",
            "normal_lpdf(a | b, 2) - log(Phi((0.9 - b) / 2) - Phi((-0.5 - b) / 2))",
        ),
    );
    assert_same(
        "v ~ logistic(b, 1) T[, 1];",
        "target += logistic_lpdf(v | b, 1) - 3 * log_inv_logit(1 - b);",
    );
    assert_same(
        "a ~ normal(v, 1) T[-1, ];",
        "target += normal_lpdf(a | v, 1) - sum(log(Phi(v + 1)));",
    );
    assert_same("a ~ own(b) T[-1, ];", "a ~ normal(b, 1) T[-1, ];");
    assert_same(
        "3 ~ poisson(exp(a)) T[1, ];",
        "target += poisson_log_lpmf(3 | a) - log1m_exp(-exp(a));",
    );
    assert_same("1 ~ poisson(exp(a)) T[0, 1];", "target += log_inv_logit(a);");
    assert_same("2 ~ lognormal(a, exp(b)) T[0, positive_infinity()];", "2 ~ lognormal(a, exp(b));");
}

#[test]
fn truncation_keeps_its_digits_far_into_either_tail() {
    for (model, mirrored) in [
        ("0.1 ~ normal(a - 12, 1) T[0, 1];", "-0.1 ~ normal(12 - a, 1) T[-1, 0];"),
        ("0.1 ~ normal(a - 12, 1) T[0, positive_infinity()];", "0.1 ~ normal(a - 12, 1) T[0, ];"),
        (
            "target += log_diff_exp(logistic_lccdf(-51 | a, 1), logistic_lccdf(-50 | a, 1));",
            "target += log_inv_logit_diff(-50 - a, -51 - a);",
        ),
    ] {
        let [found, expected] = [model, mirrored].map(|model| {
            let text = format!("parameters {{ real a; }} model {{ {model} }}");
            compile(&text, "{}").log_density_and_gradient(&[0.3])
        });
        (0..2).for_each(|n| assert_close(found[n], expected[n], 1e-10, model));
    }
}

#[test]
fn included_files_are_read_and_blamed() {
    let mut include = |name: &str, _: &str| match name {
        "data.stan" => Ok((name.to_owned(), "data { real y; }\n#include <model.stan>".to_owned())),
        "model.stan" => {
            Ok((name.to_owned(), "parameters { real m; }\nmodel { y ~ normal(m, -1); }".to_owned()))
        }
        _ => Ok((name.to_owned(), format!("#include {name}"))),
    };
    let program =
        Program::parse_including("main", "#include \"data.stan\"\n", &mut include).unwrap();
    let error = program.compile(&Data::new().number("y", 1.0), Settings::default()).unwrap_err();
    assert!(
        error.to_string().starts_with("model.stan, line 2: `sd` of `normal` must be above 0"),
        "{error}"
    );
    let endless = Program::parse_including("main", "#include itself", &mut include).unwrap_err();
    assert!(endless.message.contains("nested more than 20 deep"), "{endless}");
}

#[test]
fn only_a_scale_that_multiplies_normal_terms_is_plain() {
    let is_plain = |statements: &str| {
        let text = format!(
            "data {{ vector[3] x, y; }} parameters {{ real a, b; real<lower=0> s; }} model {{ {statements} }}"
        );
        compile(&text, r#"{"x": [1, 2, 4], "y": [3, 1, 9]}"#).concavity().unwrap().are_plain_scales
    };
    assert!(is_plain("y ~ normal(a + b * x, s);"));
    assert!(is_plain("s ~ cauchy(0, 2); a ~ normal(0, s); y ~ normal(a + b * x, s);"));
    for several_modes in [
        "y ~ cauchy(a + b * x, s);",
        "y ~ cauchy(s, 1);",
        "y ~ normal(a * b * x, s);",
        "y ~ normal(a * exp(b * x), s);",
        "y ~ normal(a * sin(s * x), 1);",
    ] {
        assert!(!is_plain(several_modes), "{several_modes}");
    }
}
