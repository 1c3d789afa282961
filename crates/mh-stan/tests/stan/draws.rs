//! `generated quantities`, and its random numbers.

use mh_stan::ErrorKind;

use crate::common::{assert_close, compile};

const DRAWS: u64 = 2000;

/// How many standard errors the mean of a generated expression is from `truth`.
fn distance(expression: &str, truth: f64) -> f64 {
    let text = format!(
        "transformed data {{ matrix[2, 2] S = [[2, 0.6], [0.6, 1]]; vector[3] s = [0.2, 0.5, 0.3]'; }}
         generated quantities {{ real x = {expression}; }}"
    );
    let draws =
        compile(&text, "{}").generate(&(0..DRAWS).map(|n| (n, Vec::new())).collect::<Vec<_>>());
    let gaps: Vec<f64> = draws.into_iter().map(|draw| draw.unwrap()[0] - truth).collect();
    let (total, squares) = (gaps.iter().sum::<f64>(), gaps.iter().map(|it| it * it).sum::<f64>());
    total.abs() / (squares - total * total / DRAWS as f64).sqrt()
}

#[test]
fn draws_have_the_means_that_theory_gives() {
    for (expression, truth) in [
        ("square(std_normal_rng())", 1.0),
        ("normal_rng(s, 2)[2]", 0.5),
        ("neg_binomial_rng(3, 2)", 1.5),
        ("square(neg_binomial_2_rng(3, 1e15) - 3)", 3.0),
        ("beta_proportion_rng(0.3, 4)", 0.3),
        ("square(rayleigh_rng(2))", 8.0),
        ("1 / scaled_inv_chi_square_rng(5, 2)", 0.25),
        ("cos(von_mises_rng(1, 2) - 1)", 0.697_774_657_964),
        ("categorical_rng(s)", 2.1),
        ("categorical_logit_rng(log(s) + 5)", 2.1),
        ("multinomial_rng(s, 10)[3]", 3.0),
        ("square(dirichlet_rng(s)[1])", 0.12),
        ("dirichlet_multinomial_rng(4 * s, 10)[2]", 5.0),
        ("ordered_logistic_rng(0, logit([0.2, 0.7]'))", 2.1),
        ("ordered_probit_rng(1, 1 + inv_Phi([0.2, 0.7]'))", 2.1),
        ("prod(multi_normal_rng([1, 2]', S))", 2.6),
        ("prod(multi_student_t_rng(8, [0, 0], S))", 0.8),
        ("square(lkj_corr_rng(4, 1.5)[3, 4])", 1.0 / 6.0),
        ("square(lkj_corr_cholesky_rng(4, 1.5)[2, 1])", 1.0 / 6.0),
        ("wishart_rng(5, S)[1, 2]", 3.0),
        ("inv_wishart_rng(9, S)[1, 2]", 0.1),
        ("hmm_latent_rng(log([[1, 1], [1, 0]]), [[0.9, 0.1], [0.3, 0.7]], [0.5, 0.5]')[1]", 1.25),
    ] {
        assert!(distance(expression, truth) < 4.0, "{expression}");
    }
    assert!(distance("prod(multi_normal_cholesky_rng([1, 2]', S))", 2.6) > 4.0);
}

#[test]
fn any_control_flow_works_on_a_draw_and_a_failure_spoils_only_its_own() {
    let text = "parameters { vector[2] v; } model { v ~ std_normal(); }
        generated quantities {
          int<upper=3> halvings = 0;
          { real x = sort_desc(abs(v))[1]; while (x > 1) { x /= 2; halvings += 1; } }
        }";
    let draws = compile(text, "{}").generate(&[
        (0, vec![1.0, -7.0]),
        (1, vec![99.0, 0.0]),
        (2, vec![0.5, 2.0]),
    ]);
    assert_eq!((&draws[0], &draws[2]), (&Ok(vec![3.0]), &Ok(vec![1.0])));
    assert_eq!(draws[1].as_ref().unwrap_err().kind, ErrorKind::Value);
}

#[test]
fn the_numbers_of_some_draws_decide_their_random_numbers() {
    let posterior = compile("generated quantities { real x = std_normal_rng(); }", "{}");
    let draws = posterior.generate(&[(5, Vec::new()), (6, Vec::new()), (5, Vec::new())]);
    assert!(draws[0] == draws[2] && draws[0] != draws[1]);
}

/// A `while` on a draw can't be traced, and so makes the block run a statement at a time.
const UNTRACEABLE: &str = "{ real x = v[1]; while (x > 9) x -= 1; }";

#[test]
fn draws_that_are_run_together_give_what_each_gives_alone() {
    let block = "
        int k = 1, steps = 0;
        for (n in 2:3) if (v[n] > v[k]) { k = n; steps += 7 %/% n; }
        matrix[3, 2] M = append_col(v, softmax(v));
        row_vector[2] best = M[k] * log_sum_exp(v) + M[4 - k, 1 + (v[1] > 0)]^2 * prod(v);
        vector[3] e = eigenvalues_sym(M * M' + diag_matrix(v));
        real lp = k > 1 ? student_t_lpdf(v | 3, e[1], exp(max(v))) : poisson_lpmf(k | e[3]^2);
        real<upper=0.8> bounded = v[2];
        if (v[3] < -0.8) reject(\"too low\");";
    let draws: Vec<(u64, Vec<f64>)> = (0..40)
        .map(|n| (n, [1, 2, 3].map(|k| ((n * n + k * n + k) as f64).sin()).to_vec()))
        .collect();
    let [together, alone] = ["", UNTRACEABLE].map(|last| {
        let text =
            format!("parameters {{ vector[3] v; }} generated quantities {{ {block} {last} }}");
        compile(&text, "{}").generate(&draws)
    });
    assert!((10..35).contains(&alone.iter().flatten().count()));
    for (together, alone) in together.into_iter().zip(alone) {
        let line = |error: mh_stan::Error| error.place.unwrap().line();
        match (together.map_err(line), alone.map_err(line)) {
            (Ok(a), Ok(b)) => {
                a.into_iter().zip(b).for_each(|(a, b)| assert_close(a, b, 1e-10, block))
            }
            (together, alone) => assert_eq!(together, alone),
        }
    }
}

#[test]
fn a_failure_by_chance_is_not_drawn_again() {
    let posterior = compile("generated quantities { real<lower=0> x = std_normal_rng(); }", "{}");
    let draws = posterior.generate(&Vec::from_iter((0..DRAWS).map(|n| (n, Vec::new()))));
    let (failures, expected) = (draws.iter().filter(|it| it.is_err()).count(), DRAWS as f64 / 2.0);
    assert!((failures as f64 - expected).abs() < 4.0 * (expected / 2.0).sqrt(), "{failures}");
}
