//! Models that fool a sampler: modes, necks and rare events, under the default settings.

use serde_json::Value;

use crate::harness::{Ran, Scratch, assert_near, estimate, number, run_config};

/// Samples a model of which `rest` holds the variables and any later tables.
fn sample(log_density: &str, rest: &str) -> Ran {
    run_config(&format!("kind = 'sample'\nlog_density = {log_density}\n[variables]\n{rest}"), &[])
}

fn integrate(top: &str, rest: &str) -> Value {
    run_config(&format!("kind = 'integrate'\n{top}\n[variables]\n{rest}"), &[]).trusted()
}

/// The mean of a value, by the midpoint rule on the logarithm of its density.
fn mean_on_grid(low: f64, high: f64, log_density: impl Fn(f64) -> f64) -> f64 {
    let places = (0..200_000).map(|cell| low + (high - low) * (f64::from(cell) + 0.5) / 2e5);
    let terms: Vec<(f64, f64)> = places.map(|x| (x, log_density(x))).collect();
    let largest = terms.iter().map(|term| term.1).fold(f64::MIN, f64::max);
    let sum =
        |power| terms.iter().map(|(x, log)| x.powi(power) * (log - largest).exp()).sum::<f64>();
    sum(1) / sum(0)
}

#[test]
fn modes_far_from_the_origin_are_found_beside_any_number_of_other_variables() {
    let y = [3120.0, 3121.0, 3119.2, 3205.0, 3206.1, 3204.5];
    let truth =
        mean_on_grid(2000.0, 4400.0, |mu| y.iter().map(|y| -((y - mu) * (y - mu)).ln_1p()).sum());
    for others in [1, 110] {
        let rest =
            format!("mu = {{}}\nz = {{ size = {others}, report = false }}\n[define]\ny = {y:?}");
        let result = sample("['y ~ cauchy(mu, 1)', 'z ~ normal(0, 1)']", &rest).trusted();
        assert_near(estimate(&result, "mu"), truth);
    }
}

#[test]
fn chains_cross_between_modes_beside_more_variables_than_a_fit_takes() {
    let rest = "mu = {}\nz = { size = 210, report = false }\n[define]\ny = [6, 7, 8, 52, 53, 54]";
    let terms = "['y ~ cauchy(mu, 0.5)', 'z ~ normal(0, 1)']";
    assert_near(
        estimate(&sample(terms, &format!("{rest}\n[run]\ness = 1000")).trusted(), "mu"),
        30.0,
    );
}

/// Most climbs end with two clusters under one component, and the best modes are 24 relabellings.
#[test]
fn a_mixture_of_four_has_its_best_mode_in_every_labelling() {
    let program = "
        transformed data {
          vector[300] y;
          for (n in 1:300) y[n] = 60 * floor(n^2 / 22600) + 8 * sin(n);
        }
        parameters { simplex[4] w; vector[4] mu; vector<lower=0>[4] sigma; }
        model {
          mu ~ normal(0, 200);
          sigma ~ lognormal(0, 1);
          for (n in 1:300) {
            vector[4] logs = log(w);
            for (k in 1:4) logs[k] += normal_lpdf(y[n] | mu[k], sigma[k]);
            target += log_sum_exp(logs);
          }
        }";
    let parts = [1, 2, 3, 4].map(|k| format!("ln(w[{k}]) + normal_lpdf(y, mu[{k}], sigma[{k}])"));
    let terms = format!(
        "['mu ~ normal(0, 200)', 'sigma ~ lognormal(0, 1)', 'sum(log_sum_exp({}))']",
        parts.join(", ")
    );
    let rest = "w = { type = 'simplex', size = 4 }\nmu = { size = 4 }\nsigma = { size = 4, min = 0 }\n\
                [define]\nn = '1:300'\ny = '60 * floor(n^2 / 22600) + 8 * sin(n)'\n[run]\ness = 1000";
    let flags = ["run", "four.stan", "--json", "--set", "run.ess=1000"];
    for ran in [Scratch::new().write("four.stan", program).mh(&flags), sample(&terms, rest)] {
        let result = ran.trusted();
        for label in 1..=4 {
            assert_near(estimate(&result, &format!("mu[{label}]")), 90.0);
            assert_near(estimate(&result, &format!("w[{label}]")), 0.25);
        }
    }
}

#[test]
fn loadings_and_scores_change_sign_together() {
    let terms = "['s ~ normal(0, 1)', 'k ~ normal(0, 1)', 'a ~ normal(k[1] * s, 0.7)', \
                 'b ~ normal(k[2] * s, 0.7)']";
    let rest = "k = { size = 2 }\ns = { size = 40, report = false }\n[define]\ni = '1:40'\n\
                a = '2 * cos(i) + sin(5 * i)'\nb = 'sin(11 * i) - 2 * cos(i)'\n[run]\ness = 1000";
    let result = sample(terms, rest).trusted();
    assert_near(estimate(&result, "k[1]"), 0.0);
    assert!(number(&estimate(&result, "k[1]")["sd"]) > 1.0);
}

#[test]
fn a_stan_program_is_searched_for_far_modes() {
    let program = "parameters { real mu; }\n\
                   model { [4000, 4001, 4002, 7000, 7001, 7002] ~ cauchy(mu, 1); }";
    let result = Scratch::new().write("a.stan", program).mh(&["run", "a.stan", "--json"]).trusted();
    assert_near(estimate(&result, "mu"), 5501.0);
}

#[test]
fn a_product_of_columns_may_stand_beside_what_breaks_concavity() {
    let config = "kind = 'sample'\ndata = 'a.csv'\nlog_density = ['b ~ normal(0, 1)', \
                  'y ~ cauchy(dot(b, x1..x2), 1)']\n[variables]\nb = { size = 2 }";
    let scratch = Scratch::new();
    scratch.write("a.csv", "x1,x2,y\n1,0,0\n0,1,0\n1,1,0\n").write("a.toml", config);
    assert_near(estimate(&scratch.mh(&["run", "a.toml", "--json"]).trusted(), "b[1]"), 0.0);
}

#[test]
fn the_frequency_of_a_wave_is_found_among_hundreds_of_aliases() {
    let t = Vec::from_iter((1..=30).map(|row| (f64::from(row * row) * 7.31) % 100.0));
    let y = Vec::from_iter(t.iter().map(|t| 3.0 * (13.7 * t).sin() + (t * 1e3).cos()));
    // The amplitude integrates out.
    let truth = mean_on_grid(1.0, 20.0, |w| {
        let precision = 0.04 + t.iter().map(|t| (w * t).sin().powi(2)).sum::<f64>();
        let pull: f64 = t.iter().zip(&y).map(|(t, y)| y * (w * t).sin()).sum();
        0.5 * (pull * pull / precision - precision.ln())
    });
    let rest = format!("w = {{ min = 1, max = 20 }}\na = {{}}\n[define]\nt = {t:?}\ny = {y:?}");
    let result = sample("['a ~ normal(0, 5)', 'y ~ normal(a * sin(w * t), 1)']", &rest).trusted();
    assert_near(estimate(&result, "w"), truth);
}

#[test]
fn a_period_is_found_among_tens_of_thousands_of_cycles() {
    let terms = "['a ~ normal(0, 3)', 'b ~ normal(0, 3)', \
                 'y ~ normal(a * sin(2 * pi * t / p) + b * cos(2 * pi * t / p), 0.3)']";
    let rest = "p = { min = 0.3, max = 20 }\na = {}\nb = {}\n[define]\n\
                t = '3000 + 3000 * sin((1:50)^2)'\ny = 'sin(2 * pi * t / 0.7312 + 2)'";
    // The posterior's standard deviation is 3e-6, and the nearest alias 1e-4 away.
    let period = number(&estimate(&sample(terms, rest).trusted(), "p")["mean"]);
    assert!((period - 0.7312).abs() < 1e-6, "{period}");
}

#[test]
fn each_branch_of_a_mixture_is_sampled_and_integrated() {
    let mixture = "'log_mix(0.25, sum(normal_logpdf(x, 0, 1)), sum(normal_logpdf(x, 4, 0.3)))'";
    let x = "x = { size = 40, report = false }";
    let result = sample(mixture, &format!("{x}\n[estimate]\nm = 'mean(x)'")).trusted();
    assert_near(estimate(&result, "m"), 3.0);
    assert_near(
        &integrate(&format!("log_integrand = {mixture}"), &format!("{x}\n[run]\nrtol = 0.01")),
        1.0,
    );
    let peaks = "integrand = 'exp(normal_logpdf(x, -40, 2)) + 3 * exp(normal_logpdf(x, 9e4, 5))'";
    assert_near(&integrate(peaks, "x = {}"), 4.0);
    assert_near(&integrate("integrand = '(1 < x < 3) + (400 < x < 401)'", "x = { min = 0 }"), 3.0);
}

#[test]
fn terms_that_diverge_or_cancel_are_integrated_together() {
    assert_near(
        &integrate("integrand = '(exp(-x) - exp(-3 * x)) / x'", "x = { min = 0 }"),
        3_f64.ln(),
    );
}

#[test]
fn mass_nearer_to_an_end_than_doubles_go_is_counted_if_it_is_finite() {
    let x = "x = { min = 2, max = 3 }";
    // A beta function, by Euler's reflection formula.
    let truth = std::f64::consts::PI / (0.1 * std::f64::consts::PI).sin();
    assert_near(&integrate("integrand = '(x - 2)^-0.9 * (3 - x)^-0.1'", x), truth);
    for divergent in ["1 / (3 - x)", "1 / ((3 - x) * (1 - ln(3 - x)))"] {
        let config = format!("kind = 'integrate'\nintegrand = '{divergent}'\n[variables]\n{x}");
        run_config(&format!("{config}\n[run]\nrtol = 0.1"), &[]).exits(3);
    }
}

#[test]
fn the_lobes_of_a_wave_are_not_taken_for_a_host_of_symmetric_modes() {
    let top = "integrand = 'sin(1 + sum(x) / 4) * exp(sum(normal_logpdf(x, 0, 1)))'";
    let result = integrate(top, "x = { size = 12 }\n[run]\nrtol = 0.01");
    assert_near(&result, 1_f64.sin() * (-0.375_f64).exp());
}

/// Each of these fails, on some of its seeds, without a heuristic of the integrator's: mirror images,
/// widening along a long tail, and the steepening of falls towards a pole.
#[test]
#[ignore = "takes long"]
fn integrands_that_no_reading_helps_are_right_on_every_seed() {
    let on_seeds = |seeds: u32, top: &str, rest: &str, truth: f64| {
        let config = format!("kind = 'integrate'\n{top}\n[variables]\n{rest}");
        for seed in 1..=seeds {
            assert_near(&run_config(&config, &["--seed", &seed.to_string()]).trusted(), truth);
        }
    };
    let (p, q) = (6.209_665_3e-3_f64, 1.0 - 6.209_665_3e-3);
    let top = "integrand = 'floor(sum(x > 2.5) / 3) * exp(sum(normal_logpdf(x, 0, 1)))'";
    let three_of_five = p.powi(3) * (10.0 * q * q + 5.0 * p * q + p * p);
    on_seeds(6, top, "x = { size = 5 }\n[run]\nrtol = 0.05", three_of_five);

    let squares: f64 = (1..=20).map(|i| (1.9 * f64::from(7 * i).sin()).powi(2)).sum();
    let of_scale = |tau: f64| {
        let variance = 1.0 + tau * tau;
        (-0.5 * (tau * tau + squares / variance)).exp() / variance.powi(10)
    };
    let sum: f64 = (0..8000).map(|cell| of_scale((f64::from(cell) + 0.5) / 1e3) / 1e3).sum();
    let top =
        "log_integrand = ['tau ~ normal(0, 1)', 'z ~ normal(0, 1)', 'y ~ normal(tau * z, 1)']";
    let rest = "tau = { min = 0 }\nz = { size = 20 }\n[define]\ny = '1.9 * sin(7 * (1:20))'\n\
                [run]\nrtol = 0.01";
    on_seeds(6, top, rest, sum / std::f64::consts::TAU.powf(10.5));

    // Watson's integral.
    let top = "integrand = '1 / (1 - cos(x[1]) * cos(x[2]) * cos(x[3]))'";
    let rest = "x = { size = 3, min = 0, max = 'pi' }\n[run]\nrtol = 0.001";
    on_seeds(8, top, rest, 1.393_203_929_7 * std::f64::consts::PI.powi(3));
}

#[test]
fn populations_sample_reals_bits_and_permutations_and_give_their_evidence() {
    let smc = "[sampler]\nmethod = 'smc'\n[run]\ness = 2000";
    let run = |top: &str, rest: &str| {
        let config = format!("kind = 'sample'\n{top}\n[variables]\n{rest}\n{smc}");
        let result = run_config(&config, &[]).trusted();
        assert_eq!(result["method"], "smc");
        result
    };
    let top = "evidence = true\nlog_density = ['x ~ normal(0, 1)', '3 ~ normal(sum(x), 2)']";
    let reals = run(top, "x = { size = 5 }");
    assert_near(estimate(&reals, "x[1]"), 1.0 / 3.0);
    let truth = -0.5 - 0.5 * (18.0 * std::f64::consts::PI).ln();
    assert!(
        (number(&reals["log_evidence"]) - truth).abs() < 4.0 * number(&reals["log_evidence_se"])
    );

    let bits = "x = { type = 'bit', size = 30, report = false }\n[estimate]\nset = 'sum(x)'";
    assert_near(estimate(&run("log_density = 'x ~ bernoulli(0.1)'", bits), "set"), 3.0);
    let ordering =
        "p = { type = 'permutation', size = 12, report = false }\n[estimate]\nfirst = 'p[1]'";
    let truth = (1..=12).map(|k| f64::from(k * k)).sum::<f64>() / 78.0;
    assert_near(estimate(&run("density = 'p[1]'", ordering), "first"), truth);
}

#[test]
fn the_moves_of_discrete_populations_pass_the_audit() {
    let config = "kind = 'sample'\nlog_density = 'sin(dot(x, 1:3)) + p[1] * x[2] / 2'\n\
                  [variables]\nx = { type = 'bit', size = 3 }\np = { type = 'permutation', size = 3 }\n\
                  [sampler]\nmethod = 'smc'";
    Scratch::new().write("a.toml", config).mh(&["audit", "a.toml", "--json"]).trusted();
}

#[test]
#[ignore = "takes long"]
fn an_ordered_phase_that_no_random_state_reaches_is_weighed() {
    let (mut log_ways, mut terms) = (0.0, Vec::new());
    for up in (0..=100).map(f64::from) {
        let m = up / 50.0 - 1.0;
        terms.push((m, (log_ways + 68.0 * m.powi(3)).exp()));
        log_ways += ((100.0 - up) / (up + 1.0)).ln();
    }
    let truth =
        terms.iter().map(|it| it.0 * it.1).sum::<f64>() / terms.iter().map(|it| it.1).sum::<f64>();
    let rest =
        "x = { type = 'bit', size = 100, report = false }\n[estimate]\nm = 'mean(2 * x - 1)'";
    let result = sample("'68 * mean(2 * x - 1)^3'", rest).trusted();
    assert_near(estimate(&result, "m"), truth);
}

#[test]
fn populations_keep_the_walls_between_the_domains_of_a_ladder() {
    // A row of two spins is a number, and `ends[row]` the weight of the rows up to one like it.
    let (coupling, field, spin) = (1.2, 0.02, |row: usize, at: usize| [-1.0, 1.0][row >> at & 1]);
    let log_total = |field: f64| {
        let own =
            |row| coupling * spin(row, 0) * spin(row, 1) + field * (spin(row, 0) + spin(row, 1));
        let bond = |a, b| coupling * (spin(a, 0) * spin(b, 0) + spin(a, 1) * spin(b, 1));
        let next = |ends: [f64; 4], _| {
            let before = |row| (0..4).map(|last| ends[last] * bond(last, row).exp()).sum::<f64>();
            [0, 1, 2, 3].map(|row| before(row) * own(row).exp())
        };
        (1..20).fold([0, 1, 2, 3].map(|row| own(row).exp()), next).iter().sum::<f64>().ln()
    };
    let truth = (log_total(field + 1e-6) - log_total(field - 1e-6)) / 2e-6 / 40.0;
    let terms = "'1.2 * (sum(s[1:20] * s[21:40]) + sum(s[1:19] * s[2:20] + s[21:39] * s[22:40])) \
                 + 0.02 * sum(s)'";
    let rest = "x = { type = 'bit', size = 40, report = false }\n[define]\ns = '2 * x - 1'\n\
                [estimate]\nm = 'mean(s)'\n[sampler]\nmethod = 'smc'";
    assert_near(estimate(&sample(terms, rest).trusted(), "m"), truth);
}

#[test]
fn light_and_distant_modes_are_found_and_weighed() {
    let y = [[-100.0_f64; 6], [0.0; 6], [70.0; 6]].concat();
    let rest = format!("mu = {{}}\n[define]\ny = {y:?}");
    let log_density = |mu: f64| y.iter().map(|y| -((y - mu) / 0.05).powi(2).ln_1p()).sum::<f64>();
    let result = sample("'y ~ cauchy(mu, 0.05)'", &rest).trusted();
    assert_near(estimate(&result, "mu"), mean_on_grid(-110.0, 110.0, log_density));
}

#[test]
#[ignore = "takes long"]
fn populations_take_the_place_of_chains_among_hundreds_of_modes() {
    let terms = "['sum(log_mix(0.5, normal_logpdf(b, 0, 0.001), normal_logpdf(b, 0, 3)))', \
                 'y ~ normal(b, 1)']";
    let result =
        sample(terms, "b = { size = 9 }\n[define]\ny = '(1:9) / 4'\n[run]\ness = 1000").trusted();
    assert_eq!(result["method"], "smc");
    let (spike, slab) = ((-2.0_f64).exp(), (-0.2_f64).exp() / 10.0_f64.sqrt());
    assert_near(estimate(&result, "b[8]"), 1.8 * slab / (spike + slab));
}

#[test]
fn a_prior_gives_its_variable_its_bounds_and_its_moments() {
    let result = sample("['d ~ uniform(700, 800)', 'f ~ uniform(0.001, 0.002)']", "d = {}\nf = {}");
    assert_near(estimate(&result.trusted(), "d"), 750.0);
    let result = sample("['rate ~ gamma(0.02, 0.02)', '0 ~ poisson(3 * rate)']", "rate = {}");
    assert_near(estimate(&result.trusted(), "rate"), 0.02 / 3.02);
}

#[test]
fn the_neck_of_gamma_effects_is_reached() {
    let y = [8_u32, 14, 9, 17, 11, 12, 6, 15, 10, 13];
    let truth = mean_on_grid(0.0, 5.0, |cv| {
        let shape = cv.powi(-2);
        let of_count = |&y: &u32| {
            let ways: f64 = (0..y).map(|at| ((shape + f64::from(at)) / (shape + 11.0)).ln()).sum();
            ways - shape * (11.0 / shape).ln_1p()
        };
        y.iter().map(of_count).sum::<f64>() - 0.5 * cv * cv
    });
    let terms =
        "['cv ~ normal(0, 1)', 'rate ~ gamma(1 / cv^2, 1 / (11 * cv^2))', 'y ~ poisson(rate)']";
    let rest = format!("cv = {{ min = 0 }}\nrate = {{ size = 10, min = 0 }}\n[define]\ny = {y:?}");
    assert_near(estimate(&sample(terms, &rest).trusted(), "cv"), truth);
}

#[test]
fn a_scale_with_infinite_prior_mass_in_the_neck_is_refused() {
    let rest = "tau = { min = 0 }\na = { size = 5 }\n[define]\ny = [9, -7, 12, -11, 4]";
    let with_prior =
        |prior| sample(&format!("['{prior}', 'a ~ normal(0, tau)', 'y ~ normal(a, 1)']"), rest);
    with_prior("-ln(tau)").refused(&["`tau`", "improper"]);
    with_prior("-ln(tau) / 2").trusted();
}

#[test]
fn a_rare_part_of_an_estimate_is_measured() {
    // The chance that a standard normal number is above 5, and its mean excess over 5.
    let (chance, excess) = (2.866_515_7e-7, 5.346_165_5e-8);
    let rest = "z = {}\n[estimate]\ncost = '10 + z + 1e7 * (z > 5)'\nexcess = 'max(z - 5, 0)'\n\
                safe = 'sqrt(max(z^2, -1))'";
    let result = sample("'z ~ normal(0, 1)'", rest).trusted();
    assert_near(estimate(&result, "cost"), 10.0 + 1e7 * chance);
    assert_near(estimate(&result, "excess"), excess);
    assert_near(estimate(&result, "safe"), (2.0 / std::f64::consts::PI).sqrt());

    let rest = "x = { type = 'bit', size = 25, report = false }\n[estimate]\ncost = '1 + 1e6 * (sum(x) > 1)'";
    let result = sample("'x ~ bernoulli(1e-4)'", rest).trusted();
    let fewer = 0.9999_f64.powi(25) + 25e-4 * 0.9999_f64.powi(24);
    assert_near(estimate(&result, "cost"), 1.0 + 1e6 * (1.0 - fewer));
}

#[test]
fn every_way_in_which_a_system_can_fail_is_counted() {
    let (above_5, above_3) = (2.866_515_7e-7, 1.349_898_0e-3_f64);
    let chance = |failure: &str, size: usize, rtol: f64| {
        let top = format!("log_integrand = 'x ~ normal(0, 1)'\ncondition = '{failure}'");
        integrate(&top, &format!("x = {{ size = {size} }}\n[run]\nrtol = {rtol}"))
    };
    assert_near(&chance("max(x) > 5", 12, 0.1), 12.0 * above_5);
    assert_near(&chance("x[1] > 5 or 1000 * x[2] < -5000", 4, 0.01), 2.0 * above_5);
    assert_near(&chance("sum(x) / sqrt(30) > 5", 30, 0.05), above_5);
    // One margin with two regions, which no one shifted density covers.
    assert_near(&chance("(x[1] - 0.1)^2 > 5.1^2", 4, 0.05), above_5 + 9.964_426e-8);
    let fewer = (1.0 - above_3).powi(6) + 6.0 * above_3 * (1.0 - above_3).powi(5);
    assert_near(&chance("sum(x > 3) >= 2", 6, 0.1), 1.0 - fewer);
    let penalty = integrate(
        "integrand = '1 + 1e4 * (sum(x) < 1)'",
        "x = { size = 8, min = 0, max = 1 }\n[run]\nrtol = 0.003",
    );
    assert_near(&penalty, 1.0 + 1e4 / 40_320.0);
}

#[test]
fn the_report_marks_divergences() {
    // A cliff that no step size can follow.
    let config = "kind = 'sample'\nlog_density = '-sum(x^2) / 2 - 1e6 * (x[1] + x[2] > 1)'\n\
                  variables.x = { size = 2 }\nsampler.method = 'hmc'\nrun.steps = 200";
    let scratch = Scratch::new();
    scratch.write("a.toml", config).mh(&["run", "a.toml", "--out", "out"]);
    let page = scratch.read("out/report.html");
    assert!(page.contains("divergences in orange") && page.contains(">diverged<"));
}

#[test]
fn further_quantiles_are_reported_shown_and_merged() {
    let scratch = Scratch::new();
    let config = "kind = 'sample'\nlog_density = 'x ~ exponential(1)'\n[variables]\nx = {}\n\
                  [run]\nquantiles = [0.975, 0.07, 0.5]";
    scratch.write("a.toml", config);
    let shown = scratch.mh(&["run", "a.toml", "--out", "one"]);
    assert!(
        ["mcse", "7%", "97.5%", "the posterior"]
            .iter()
            .all(|it| shown.exits(0).stdout.contains(it))
    );
    assert!(scratch.read("one/report.html").contains("Every chain"));
    let other = scratch.mh(&["run", "a.toml", "--out", "two", "--seed", "2", "--json"]).trusted();
    for result in [other, scratch.mh(&["merge", "one", "two", "--json"]).trusted()] {
        // From 10,000 draws these have standard errors of 0.003 and 0.06.
        let at = |key: &str| number(&estimate(&result, "x")[key]);
        assert!(
            (at("q7") + 0.93_f64.ln()).abs() < 0.015 && (at("q97.5") - 40_f64.ln()).abs() < 0.3
        );
    }
    run_config(&config.replace("0.07", "7"), &[]).refused(&["between 0 and 1", "0.025"]);
}
