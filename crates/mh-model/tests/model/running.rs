//! Sampling, integrating and auditing.

use std::f64::consts::PI;

use mh_model::{Column, Discrete, ErrorKind, Method, Model, Part, Plan, Real};

use crate::{Outcome, assert_near};

#[test]
fn bounds_reach_every_method() -> Outcome {
    // Without its bound, the mean would be 0.
    let half_normal = Real::new().min(0).max(9);
    let model = Model::builder().variable("x", half_normal).statement("-x^2 / 2")?.build()?;
    let mean = (2.0 / PI).sqrt();
    for method in [
        Method::Auto,
        Method::Hmc,
        Method::Normal(None),
        Method::Box(Some(2.0)),
        Method::Uniform,
        Method::gibbs([("x", "normal(0, 1)")]),
    ] {
        assert_near(&model.sampler().method(method)?.run()?, "x", mean);
    }
    let integral = model.integral().run()?;
    assert!((integral.value - 1.0 / mean).abs() < 4.0 * integral.se + 1e-12);
    Ok(())
}

#[test]
fn a_column_of_numbers_gives_groups_or_a_size() -> Outcome {
    let model = Model::builder()
        .column("site", [205, 17, 205])
        .column("y", [1.0, 5.0, 3.0])
        .variable("a", Real::new().size("site"))
        .statement("y ~ normal(a[site], 1)")?
        .estimate("gap", "a['17'] - a['205']")?
        .build()?;
    let run = model.sampler().run()?;
    assert_near(&run, "a[205]", 2.0);
    assert_near(&run, "gap", 3.0);

    for n in [Column::from([3]), Column::text(["3"])] {
        let model = Model::builder().column("n", n).variable("a", Real::new().size("n")).build()?;
        assert_eq!(model.variables()[0].element_names(), ["a[1]", "a[2]", "a[3]"]);
    }
    Ok(())
}

#[test]
fn a_function_of_either_sign_is_integrated_against_the_density() -> Outcome {
    let model = Model::builder().variable("x", Real::new().min(0)).density("exp(-x)")?.build()?;
    let integral = model.integral_of("1 - x^2")?.rtol(0.02).normaliser(2)?;
    for result in [integral.run()?, integral.sample("exp(-x / 2)", Method::Auto)?] {
        assert!(result.trusted() && (result.value + 1.0).abs() < 4.0 * result.se + 1e-12);
    }
    assert!(integral.sum().is_err());
    Ok(())
}

#[test]
fn discrete_variables_are_summed_sampled_and_audited() -> Outcome {
    let model = Model::builder()
        .variable("x", Discrete::bit().size(4).report(false))
        .statement("x ~ bernoulli(0.25)")?
        .condition("sum(x) > 0")?
        .estimate("count", "sum(x)")?
        .build()?;
    let (mass, mean) = (1.0 - 0.75_f64.powi(4), 256.0 / 175.0);
    assert!((model.integral().sum()?.value - mass).abs() < 1e-14);
    assert!((model.integral_of("-sum(x)")?.sum()?.value + 1.0).abs() < 1e-14);
    assert!(model.integral().run().is_err());

    assert_eq!(model.sampler().run()?.states, Some(15));
    let flips = || model.sampler().method(Method::Flip);
    assert_near(&flips()?.run()?, "count", mean);
    let audited = flips()?.audit()?;
    assert!(audited.audit.passed() && (audited.expectations[0].mean - mean).abs() < 1e-14);
    Ok(())
}

#[test]
fn a_failure_names_the_statement_or_the_variable_at_fault() -> Outcome {
    let two = |second| {
        let builder = Model::builder().variable("x", Real::new()).variable("y", Real::new());
        builder.statement("-x^2")?.statement(second)?.build()
    };
    let fault = |second, method| {
        let error = two(second)?.sampler().method(method).and_then(|it| it.run()).unwrap_err();
        Ok::<_, mh_model::Error>((error.kind(), error.place().unwrap().part.clone()))
    };
    let y = || Part::Variable("y".into());
    assert_eq!(fault("ln(y) - y", Method::Auto)?, (ErrorKind::Undefined, Part::Statement(1)));
    assert_eq!(fault("0", Method::Auto)?, (ErrorKind::Improper, y()));
    assert_eq!(fault("-y^2", Method::Swap)?, (ErrorKind::WrongMethod, Part::Method));
    let gibbs = |text| Method::gibbs([("x", text)]);
    assert_eq!(fault("-y^2", gibbs("normal(0, 1)"))?, (ErrorKind::NoConditional, y()));
    assert_eq!(fault("-y^2", gibbs("poisson(1)"))?.1, Part::Conditional("x".into()));
    Ok(())
}

#[test]
fn the_likelihood_is_given_for_each_observation_at_each_draw() -> Outcome {
    let lifetimes = |rate: Real| {
        Model::builder()
            .column("t", [1.5, 6.0, 2.5])
            .column("died", [true, false, true])
            .variable("unused", Real::new().min(0).max(1).report(false))
            .variable("rate", rate.min(0))
            .statement("rate ~ gamma(2, 4)")?
            .statement("sum(if(died, exponential_logpdf(t, rate), exponential_logccdf(t, rate)))")?
            .statement("4 ~ exponential(rate)")?
            .estimate("life", "1 / rate")?
            .build()
    };
    let plan = || Plan { chains: Some(3), steps: Some(25), ..Plan::default() };
    let model = lifetimes(Real::new())?;
    let run = model.sampler().plan(plan()).run()?;
    let found = model.log_likelihood(&run.estimates, &run.draws)?;
    let shapes: Vec<_> = found.iter().map(|it| (it.subject.as_str(), it.observations)).collect();
    assert_eq!(shapes, [("t", 3), ("4", 1)]);
    let rates = run.draws.column(0);
    let rows = found.iter().flat_map(|it| it.values.chunks(rates.len()));
    for (row, (t, died)) in rows.zip([(1.5, 1.0), (6.0, 0.0), (2.5, 1.0), (4.0, 1.0)]) {
        for (value, rate) in row.iter().zip(rates) {
            assert!((value - (died * rate.ln() - rate * t)).abs() < 1e-12);
        }
    }

    let hidden = lifetimes(Real::new().report(false))?;
    assert!(hidden.log_likelihood(&run.estimates, &run.draws).is_err());
    let run = hidden.sampler().plan(plan()).run()?;
    let error = hidden.log_likelihood(&run.estimates, &run.draws).unwrap_err();
    assert_eq!(error.place().unwrap().part, Part::Variable("rate".into()));
    Ok(())
}

#[test]
fn a_pointwise_likelihood_reads_a_simplex_and_the_variables_after_it() -> Outcome {
    let model = Model::builder()
        .variable("p", Real::new().size(3).simplex())
        .variable("m", Real::new())
        .prior("p ~ dirichlet([2, 2, 2])")?
        .prior("m ~ normal(0, 1)")?
        .likelihood("ln(p[1]) - m^2")?
        .build()?;
    let plan = Plan { chains: Some(3), steps: Some(25), ..Plan::default() };
    let run = model.sampler().plan(plan).run()?;
    let found = &model.log_likelihood(&run.estimates, &run.draws)?[0].values;
    let (chances, means) = (run.draws.column(0), run.draws.column(3));
    assert!(!found.is_empty() && found.len() == means.len());
    for ((value, chance), m) in found.iter().zip(chances).zip(means) {
        assert!((value - (chance.ln() - m * m)).abs() < 1e-9);
    }
    Ok(())
}

#[test]
fn every_continuous_distribution_is_its_own_conditional() -> Outcome {
    for distribution in mh_formula::Distribution::all().filter(|it| !it.is_discrete()) {
        let parameters = ["2", "3", "0.4"][..distribution.parameters()].join(", ");
        let stated = format!("{}({parameters})", distribution.name());
        let start = if distribution.name() == "beta" { 0.5 } else { 2.5 };
        let builder = Model::builder().variable("x", Real::new().start(start));
        let model = builder.statement(&format!("x ~ {stated}"))?.build()?;
        let sampler = model.sampler().method(Method::gibbs([("x", stated.as_str())]))?;
        let run = sampler.plan(Plan { steps: Some(100), ..Plan::default() }).run()?;
        assert_eq!(run.effort.acceptance, 1.0, "{stated}");
    }
    Ok(())
}

/// Where a scale is small its few effects are in a neck, and where it is large the data pin them
/// down, so neither the centred nor the non-centred form will do.
#[test]
fn crossed_effects_with_few_levels_are_sampled_from_neck_to_mouth() -> Outcome {
    let (rows, columns, noise) = ([0.1, -0.2, 0.0, 0.1], [0.9, -0.3, -0.8, 0.2], 0.3);
    let builder = || {
        Model::builder()
            .column("row", Vec::from_iter((0..16).map(|at| 1 + at / 4)))
            .column("column", Vec::from_iter((0..16).map(|at| 1 + at % 4)))
            .column("y", Vec::from_iter((0..16).map(|at| 5.0 + rows[at / 4] + columns[at % 4])))
            .variable("mu", Real::new())
            .variable("a", Real::new().size("row"))
            .variable("b", Real::new().size("column"))
            .variable("sa", Real::new().min(0).max(50))
            .variable("sb", Real::new().min(0).max(50))
            .estimate("log_sa", "ln(sa)")?
            .estimate("log_sb", "ln(sb)")
    };
    // In a balanced design, each margin's three contrasts are all that the data say of its scale.
    let mean_log = |margin: [f64; 4]| {
        let squares: f64 = margin.iter().map(|it| it * it).sum();
        let logs = (0..40_000).map(|step| 50.0_f64.ln() - 5e-4 * (f64::from(step) + 0.5));
        let (mut mass, mut moment) = (0.0, 0.0);
        for log in logs {
            let variance = (2.0 * log).exp() + noise * noise / 4.0;
            let weight = (log - 1.5 * variance.ln() - 0.5 * squares / variance).exp();
            (mass, moment) = (mass + weight, moment + weight * log);
        }
        moment / mass
    };
    for (sa, sb, mean) in
        [("sa", "sb", "a[row] + b[column]"), ("1", "1", "sa * a[row] + sb * b[column]")]
    {
        let model = builder()?
            .statement(&format!("a ~ normal(0, {sa})"))?
            .statement(&format!("b ~ normal(0, {sb})"))?
            .statement(&format!("y ~ normal(mu + {mean}, {noise})"))?;
        let run = model.build()?.sampler().run()?;
        assert_near(&run, "log_sa", mean_log(rows));
        assert_near(&run, "log_sb", mean_log(columns));
        assert_eq!(run.divergences.unwrap_or(0), 0, "{run}");
    }
    Ok(())
}

#[test]
fn a_beta_draw_of_tiny_shapes_is_at_one_end_or_the_other() -> Outcome {
    let model = Model::builder()
        .variable("x", Real::new())
        .statement("x ~ normal(0, 1)")?
        .estimate("share", "beta_rng(1e-4, 3e-4)")?
        .build()?;
    assert_near(&model.sampler().run()?, "share", 0.25);
    Ok(())
}
