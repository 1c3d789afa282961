//! Functions and distributions, against Stan's own values.

use crate::common::{assert_close, assert_consistent, compile, point, reported};

#[test]
fn each_function_has_stans_value_and_the_slope_of_that_value() {
    let cases = include_str!("expressions.txt").lines().filter(|line| !line.starts_with('#'));
    for (value, expression) in cases.map(|line| line.split_once("  ").unwrap()) {
        let posterior =
            compile(&include_str!("setting.stan").replace("EXPRESSION", expression), "{}");
        let found = posterior.log_density_and_gradient(&point(&posterior, 1)).pop().unwrap();
        assert_close(found, value.parse().unwrap(), 1e-9, expression);
        assert_consistent(&posterior, expression);
    }
}

#[test]
fn each_spelling_of_an_ode_gives_its_known_solution() {
    let functions = "
        vector spring(real t, vector y, real rate, real unused) { return [y[2], -rate^2 * y[1]]'; }
        real[] old(real t, real[] y, real[] p, real[] x, int[] k) { return {y[2], -p[1]^2 * y[1]}; }";
    for call in [
        "ode_rk45(spring, [start, 0]', 0, {0.5, 2}, exp(log_rate), 3)",
        "ode_rk45_tol(spring, [start, 0]', 0, {0.5, 2}, 1e-9, 1e-9, 1000, exp(log_rate), start)",
        "ode_bdf(spring, [start, 0]', 0, {0.5, 2}, exp(log_rate), 3)",
        "integrate_ode_rk45(old, {start, 0}, 0, {0.5, 2}, {exp(log_rate)}, {0.0}, {0})",
    ] {
        let density = |term: &str| {
            let text = format!(
                "functions {{ {functions} }} parameters {{ real start, log_rate; }} model {{ target += {term}; }}"
            );
            let posterior = compile(&text, "{}");
            assert_close(
                posterior.interpret(&[0.7, 0.3]).unwrap(),
                0.7 * (2.0 * 0.3_f64.exp()).cos(),
                1e-6,
                term,
            );
            posterior.log_density_and_gradient(&[0.7, 0.3])
        };
        let exact = density("start * cos(2 * exp(log_rate))");
        for (found, exact) in density(&format!("{call}[2, 1]")).into_iter().zip(exact) {
            assert_close(found, exact, 1e-6, call);
        }
    }
}

#[test]
fn an_ode_may_begin_where_another_ends_and_is_rejected_if_it_blows_up() {
    let text = "functions { vector f(real t, vector y, real rate) { return rate * square(y); } }
        parameters { real rate; }
        model {
          vector[1] half = ode_rk45_tol(f, [1]', 0, {1}, 1e-9, 1e-9, 1000, rate)[1];
          target += ode_rk45_tol(f, half, 1, {2}, 1e-9, 1e-9, 1000, rate)[1];
        }";
    let posterior = compile(text, "{}");
    let found = posterior.log_density_and_gradient(&[0.25]);
    assert_close(found[0], 2.0, 1e-7, "1 / (1 - 2 rate)");
    assert_close(found[1], 8.0, 1e-7, "its slope");
    assert_eq!(posterior.log_density_and_gradient(&[0.6])[0], f64::NEG_INFINITY);
}

#[test]
fn large_triangles_give_what_running_the_program_gives() {
    let text = "parameters { real a, b; array[2] vector[30] y; }
        model {
          matrix[30, 30] k = add_diag(gp_exp_quad_cov(linspaced_array(30, 0, 9), exp(a), exp(b)), 0.6 + a);
          y ~ multi_normal(rep_vector(b, 30), k);
          target += mdivide_left_spd(k, y[1]) + cholesky_decompose(k) * y[2];
        }";
    let posterior = compile(text, "{}");
    assert_consistent(&posterior, text);
    let indefinite = [vec![-1.0], vec![0.5; 61]].concat();
    assert_eq!(posterior.log_density_and_gradient(&indefinite)[0], f64::NEG_INFINITY);
}

#[test]
fn equal_eigenvalues_leave_the_gradient_right() {
    let text = "parameters { real a, b; }
        model {
          matrix[12, 12] k = add_diag(gp_exp_quad_cov(linspaced_array(12, 0, 1), exp(a), 3 + b), 0.1);
          vector[12] y = eigenvectors_sym(k)' * linspaced_vector(12, -1, 3) .^ 3;
          target += -sum(square(y) ./ eigenvalues_sym(k)) / 100;
        }";
    assert_consistent(&compile(text, "{}"), text);
}

#[test]
fn hidden_states_have_the_chances_that_the_marginal_implies() {
    // The slope of the marginal along an emission's log density is the chance of that state.
    let text = "transformed data { matrix[2, 2] moves = [[0.9, 0.1], [0.3, 0.7]]; vector[2] first = [0.4, 0.6]'; }
        parameters { matrix[2, 3] emissions; }
        transformed parameters { matrix[2, 3] chances = hmm_hidden_state_prob(emissions, moves, first); }
        model { target += hmm_marginal(emissions, moves, first); }";
    let posterior = compile(text, "{}");
    let at = point(&posterior, 1);
    let slopes = posterior.log_density_and_gradient(&at);
    for ((name, chance), slope) in reported(&posterior, &at)[6..].iter().zip(&slopes[1..]) {
        assert_close(*chance, *slope, 1e-12, name);
    }
}

/// A term that calls a solver has the value and the gradient of its closed form.
#[track_caller]
fn assert_solves(functions: &str, term: &str, closed: &str, tolerance: f64) {
    let [solved, closed] = [term, closed].map(|term| {
        let blocks =
            format!("parameters {{ real a; real<lower=0> b; }} model {{ target += {term}; }}");
        compile(&format!("functions {{ {functions} }} {blocks}"), "{}")
    });
    for at in (1..4).map(|number| point(&solved, number)) {
        let expected = closed.log_density_and_gradient(&at);
        assert_close(solved.interpret(&at).unwrap(), expected[0], tolerance, term);
        for (found, expected) in solved.log_density_and_gradient(&at).into_iter().zip(expected) {
            assert_close(found, expected, tolerance, term);
        }
    }
}

#[test]
fn a_stiff_ode_is_solved_under_either_name() {
    let functions = "vector f(real t, vector y, real rate) {
        return [-rate * y[1], 1e9 * rate * (square(y[1]) - y[2]) - 2 * rate * y[2]]';
    }";
    for (solver, tolerance) in [("ode_bdf", 1e-8), ("ode_rk45", 1e-6)] {
        let term = format!("{solver}(f, [a, 3]', 0, {{0.2, 1}}, b)[2, 2]");
        assert_solves(functions, &term, "square(a * exp(-b))", tolerance);
    }
}

#[test]
fn a_root_is_found_from_afar_and_a_missing_one_rejects() {
    let functions = "
        vector f(vector y, real a, real b) { return [atan(y[2] - a), y[1]^3 - b * exp(y[2])]'; }
        vector old(vector y, vector p, real[] x, int[] k) { return square(y) - p; }";
    assert_solves(functions, "solve_newton(f, [1, 4]', a, b)[1]", "cbrt(b * exp(a))", 1e-12);
    let term = "solve_powell_tol(f, [1, 0]', 1e-9, 1e-9, 99, a, b)[2]";
    assert_solves(functions, term, "a", 1e-12);
    assert_solves(functions, "algebra_solver(old, [1]', [b]', {0.0}, {0})", "sqrt(b)", 1e-12);
    let text = format!(
        "functions {{ {functions} }} parameters {{ real a; }}
         model {{ target += algebra_solver(old, [1]', [a]', {{0.0}}, {{0}})[1] > 9; }}"
    );
    assert_eq!(compile(&text, "{}").log_density_and_gradient(&[-1.0])[0], f64::NEG_INFINITY);
}

#[test]
fn an_integral_has_its_closed_form_on_each_kind_of_range() {
    let functions = "
        real bell(real x, real xc, real[] p, real[] r, int[] k) { return exp(-square(x - p[1]) / 2); }
        real pole(real x, real xc, real[] p, real[] r, int[] k) { return (x > 0.5 ? xc : 1 - x)^(p[1] - 1); }";
    for (integrand, rest, closed) in [
        ("bell", "-1, b, {a}", "sqrt(2 * pi()) * (Phi(b - a) - Phi(-1 - a))"),
        ("bell", "b, positive_infinity(), {a}", "sqrt(2 * pi()) * Phi(a - b)"),
        ("bell", "negative_infinity(), b, {a}", "sqrt(2 * pi()) * Phi(b - a)"),
        ("bell", "negative_infinity(), positive_infinity(), {9 * a}", "sqrt(2 * pi())"),
        ("pole", "0, 1, {b}", "1 / b"),
    ] {
        let term = format!("integrate_1d({integrand}, {rest}, {{0.0}}, {{0}})");
        assert_solves(functions, &term, closed, 1e-8);
    }
}

#[test]
fn a_solver_that_fails_in_a_branch_not_taken_leaves_the_gradient_alone() {
    let functions = "
        real level(real x, real xc, real[] p, real[] r, int[] k) { return p[1]; }
        vector root(vector y, real a) { return square(y) - a; }";
    for (call, closed) in [
        ("integrate_1d(level, 0.5, a, {b}, {0.0}, {0})", "(a - 0.5) * b"),
        ("solve_newton(root, [1]', a - 0.5)[1]", "sqrt(a - 0.5)"),
    ] {
        let [call, closed] = [call, closed].map(|it| format!("a > 0.5 ? {it} : a * b"));
        assert_solves(functions, &call, &closed, 1e-8);
    }
}

#[test]
fn the_exponential_of_a_rotation_has_its_closed_form() {
    let (term, closed) = ("matrix_exp([[a, -9 * b], [9 * b, a]])[2, 1]", "exp(a) * sin(9 * b)");
    assert_solves("", term, closed, 1e-12);
}

#[test]
fn the_times_to_both_boundaries_of_a_diffusion_have_a_total_chance_of_1() {
    let functions = "real either(real t, real tc, real[] p, real[] r, int[] k) {
        return exp(wiener_lpdf(t | p[2], 0, 0.3, p[1])) + exp(wiener_lpdf(t | p[2], 0, 0.7, -p[1]));
    }
    real above(real t, real tc, real[] p, real[] r, int[] k) {
        return exp(wiener_lpdf(t | p[2], 0, 0.3, p[1]));
    }";
    let total = |name| format!("integrate_1d({name}, 0, 200, {{a, b}}, {{0.0}}, {{0}})");
    assert_solves(functions, &total("either"), "1", 1e-8);
    assert_solves(functions, &total("above"), "expm1(-0.6 * a * b) / expm1(-2 * a * b)", 1e-8);
}

#[test]
fn the_rarer_discrete_distributions_have_their_chances() {
    for (term, closed) in [
        ("beta_binomial_lccdf(1 | 2, b, 2)", "log(b * (b + 1) / ((b + 2) * (b + 3)))"),
        ("beta_binomial_cdf({0, 1} | 1, b, 2)", "2 / (b + 2)"),
        ("a * hypergeometric_lpmf(1 | 2, 2, 3)", "a * log(0.6)"),
        ("a * discrete_range_lpmf({2, 3} | 0, 4)", "-a * log(25)"),
    ] {
        assert_solves("", term, closed, 1e-12);
    }
}
