//! The marginal likelihood, in each way that a model may be written.

use std::f64::consts::TAU;

use mh_model::{Builder, Discrete, Error, ErrorKind, Model, Part, Real};

use crate::Outcome;

const Y: [f64; 5] = [1.2, 3.4, 0.7, 2.2, 5.1];
const LINE: (f64, f64) = (-30.0, 30.0);

/// The data, a variable `m`, and definitions that hide a prior and a likelihood.
fn with(m: Real, statements: &[&str]) -> Result<Builder, Error> {
    let builder = Model::builder()
        .column("y", Y)
        .variable("m", m)
        .define("listed", Y)?
        .define("residual", "y - m")?
        .define("each", "normal_logpdf(y, m, 1)")?
        .define("belief", "normal_logpdf(m, 0, 2)")?;
    statements.iter().try_fold(builder, |builder, text| builder.statement(text))
}

fn normal(x: f64, mean: f64, sd: f64) -> f64 {
    (-0.5 * ((x - mean) / sd).powi(2)).exp() / (sd * TAU.sqrt())
}

fn prior(m: f64) -> f64 {
    normal(m, 0.0, 2.0)
}

fn each_datum(density: impl Fn(f64) -> f64) -> f64 {
    Y.map(density).iter().product()
}

fn likelihood(m: f64) -> f64 {
    each_datum(|y| normal(y, m, 1.0))
}

/// The log evidence by the midpoint rule.
fn truth(range: (f64, f64), prior: impl Fn(f64) -> f64, likelihood: impl Fn(f64) -> f64) -> f64 {
    const CELLS: u32 = 30_000;
    let at = |cell| range.0 + (range.1 - range.0) * (f64::from(cell) + 0.5) / f64::from(CELLS);
    let (joint, mass) = (0..CELLS)
        .map(at)
        .fold((0.0, 0.0), |(joint, mass), m| (joint + prior(m) * likelihood(m), mass + prior(m)));
    (joint / mass).ln()
}

#[track_caller]
fn assert_evidence(builder: Result<Builder, Error>, truth: f64) {
    let model = builder.and_then(Builder::build).unwrap();
    let evidence = model.evidence().run().unwrap_or_else(|error| panic!("{error} in {model:?}"));
    let is_near = (evidence.log_value - truth).abs() < 4.0 * evidence.se + 1e-5;
    assert!(evidence.trusted() && evidence.se < 1e-3 && is_near, "{evidence}, {truth}: {model:?}");
}

#[track_caller]
fn refusal(builder: Result<Builder, Error>) -> (ErrorKind, Option<Part>) {
    let error = builder.and_then(Builder::build).unwrap().evidence().run().unwrap_err();
    assert!(error.help().is_some());
    (error.kind(), error.place().map(|place| place.part.clone()))
}

#[test]
fn every_way_to_write_a_prior_and_a_likelihood_gives_the_same() {
    let priors = [
        "m ~ normal(0, 2)",
        "normal_logpdf(m, 0, 2)",
        "belief",
        "7 - m^2 / 8",
        "m / 2 ~ normal(0, 1)",
        "m ~ normal(0, 2 * len(y) / 5)",
    ];
    let likelihoods = [
        "y ~ normal(m, 1)",
        "listed ~ normal(m, 1)",
        "sum(normal_logpdf(y, m, 1))",
        "sum(each)",
        "y - m ~ normal(0, 1)",
        "residual ~ normal(0, 1)",
        "normal_lpdf(y[1], m, 1) + sum(normal_lpdf(y[2:5], m, 1))",
    ];
    let truth = truth(LINE, prior, likelihood);
    for (prior, likelihood) in priors.iter().flat_map(|prior| likelihoods.map(|it| (*prior, it))) {
        assert_evidence(with(Real::new(), &[prior, likelihood]), truth);
    }
}

#[test]
fn censored_mixed_and_single_data_are_likelihood() {
    let lifetimes = ["m ~ gamma(2, 4)", "sum(exponential_logccdf(y, m))", "2 ~ exponential(m)"];
    // The gamma's shape goes from 2 to 3, and its rate grows by all the time that was watched.
    let conjugate = 16.0 * 2.0 / (4.0 + Y.iter().sum::<f64>() + 2.0).powi(3);
    assert_evidence(with(Real::new().min(0), &lifetimes), conjugate.ln());

    let mixture = "sum(log_mix(0.9, each, normal_logpdf(y, m, 5)))";
    let mixed = |m| each_datum(|y| 0.9 * normal(y, m, 1.0) + 0.1 * normal(y, m, 5.0));
    assert_evidence(with(Real::new(), &["belief", mixture]), truth(LINE, prior, mixed));
}

#[test]
fn bounds_and_conditions_cut_the_prior() -> Outcome {
    let terms = ["m ~ normal(0, 2)", "y ~ normal(m, 1)"];
    let cut = truth((2.0, 30.0), prior, likelihood);
    assert_evidence(with(Real::new().min(2), &terms), cut);
    assert_evidence(with(Real::new(), &terms)?.condition("m > 2"), cut);
    let flat = truth((-1.0, 3.0), |_| 1.0, likelihood);
    assert_evidence(with(Real::new().min(-1).max(3), &terms[1..]), flat);
    Ok(())
}

#[test]
fn priors_multiply_and_constants_cancel() {
    let twice = ["m ~ normal(0, 2)", "m ~ normal(0, 2)", "y ~ normal(m, 1)"];
    assert_evidence(with(Real::new(), &twice), truth(LINE, |m| prior(m).powi(2), likelihood));
    let constant = ["m ~ normal(0, 2)", "-3", "y ~ normal(m, 1)"];
    assert_evidence(with(Real::new(), &constant), truth(LINE, prior, likelihood));
}

#[test]
fn an_ordered_prior_is_normalised_over_its_order() {
    // The likelihood is the same under a swap, so ordering the pair changes nothing.
    let terms = ["m ~ normal(0, 1)", "3 ~ normal(sum(m), 1)"];
    let pair = Model::builder().variable("m", Real::new().size(2).ordered());
    let pair = terms.iter().try_fold(pair, |builder, text| builder.statement(text));
    assert_evidence(pair, normal(3.0, 0.0, 3.0_f64.sqrt()).ln());
}

#[test]
fn a_hierarchy_comes_apart_however_its_densities_are_written() -> Outcome {
    // Given the scale `m`, each datum is normal with variance 1 + m².
    let marginal = |m: f64| each_datum(|y| normal(y, 0.0, m.hypot(1.0)));
    let truth = truth((0.0, 30.0), |m| m.powi(4) * (-2.0 * m).exp(), marginal);
    for effects in ["a ~ normal(0, m)", "sum(normal_logpdf(a, 0, m))"] {
        let terms = with(Real::new().min(0), &["m ~ gamma(5, 2)", effects, "y ~ normal(a, 1)"])?;
        assert_evidence(Ok(terms.variable("a", Real::new().size(5))), truth);
    }
    Ok(())
}

#[test]
fn a_term_that_could_be_either_is_refused_until_its_role_is_stated() -> Outcome {
    let by_hand = "-sum((y - m)^2) / 2 - 2.5 * ln(2 * pi)";
    let truncation = "-len(y) * normal_logccdf(0, m, 1)";
    for term in [
        by_hand,
        truncation,
        "belief + sum(each)",
        "sum(each) - m^2 / 8",
        "sum(ln([m^2, 1][1 + (y > 2)]))",
        "normal_logpdf(2, m, 1)",
    ] {
        let model = with(Real::new(), &["m ~ normal(0, 2)", "y[1] ~ normal(m, 1)", term]);
        assert_eq!(refusal(model), (ErrorKind::UnclearRole, Some(Part::Statement(2))), "{term}");
    }
    let product = with(Real::new(), &[])?.density("exp(belief) * prod(exp(each))");
    assert_eq!(refusal(product).0, ErrorKind::UnclearRole);

    let stated = with(Real::new(), &[])?.prior("-m^2 / 8")?.likelihood(by_hand);
    assert_evidence(stated, truth(LINE, prior, likelihood));
    let truncated = with(Real::new().min(0), &[])?
        .prior("m ~ exponential(1)")?
        .likelihood("y ~ exponential(m)")?
        .likelihood("-len(y) * exponential_logccdf(0.5, m)");
    let past_half = |m: f64| each_datum(|y| m * (-m * (y - 0.5)).exp());
    assert_evidence(truncated, truth((0.0, 30.0), |m| (-m).exp(), past_half));
    Ok(())
}

#[test]
fn a_limit_that_reads_data_is_refused_until_its_role_is_stated() -> Outcome {
    let terms = ["m ~ pareto(1, 3)", "y ~ uniform(0, m)"];
    let above_data = || Real::new().min("max(y)");
    let bound = (ErrorKind::UnclearLimit, Some(Part::Min("m".into())));
    assert_eq!(refusal(with(above_data(), &terms)), bound);
    let condition = with(Real::new().min(1), &terms)?.condition("m > y");
    assert_eq!(refusal(condition), (ErrorKind::UnclearLimit, Some(Part::Condition(0))));

    let whole = 3.0 / 8.0 / 5.1_f64.powi(8);
    assert_evidence(with(Real::new().min(1), &terms), whole.ln());
    let cut = with(above_data(), &[])?.prior(terms[0])?.likelihood(terms[1]);
    assert_evidence(cut, (whole * 5.1_f64.powi(3)).ln());
    Ok(())
}

#[test]
fn a_simplex_leaves_stated_roles_stated() -> Outcome {
    let model = Model::builder()
        .column("y", [1, 2, 2])
        .variable("p", Real::new().size(2).simplex())
        .prior("p ~ dirichlet([1, 1])")?
        .likelihood("y ~ categorical(p)")?
        .condition("p[1] < max(y) / 4")?
        .build()?;
    let evidence = model.evidence().run()?;
    assert!((evidence.log_value - (11.0_f64 / 96.0).ln()).abs() < 1e-2, "{evidence}");
    assert_eq!(evidence.prior_terms, ["p ~ dirichlet([1, 1])"]);
    Ok(())
}

#[test]
fn an_improper_prior_and_a_missing_likelihood_are_refused() -> Outcome {
    let flat = (ErrorKind::Improper, Some(Part::Variable("m".into())));
    assert_eq!(refusal(with(Real::new(), &["y ~ normal(m, 1)"])), flat);
    let under_flat = with(Real::new(), &["a ~ normal(m, 1)", "y ~ normal(a, 1)"])?;
    assert_eq!(refusal(Ok(under_flat.variable("a", Real::new()))), flat);
    let jeffreys = with(Real::new().min(0), &["-ln(m)", "y ~ normal(0, m)"]);
    assert_eq!(refusal(jeffreys).0, ErrorKind::Improper);
    let half_line = with(Real::new(), &["y ~ normal(m, 1)"])?.condition("m > 0");
    assert_eq!(refusal(half_line).0, ErrorKind::Improper);
    let ridge = with(Real::new(), &["a - m ~ normal(0, 1)", "y ~ normal(a, 1)"])?;
    assert_eq!(refusal(Ok(ridge.variable("a", Real::new()))).0, ErrorKind::Improper);
    assert_eq!(refusal(with(Real::new(), &["belief"])).0, ErrorKind::NoLikelihood);
    Ok(())
}

#[test]
fn discrete_evidence_is_summed_by_the_same_rules() -> Outcome {
    let bits = |last| {
        Model::builder()
            .column("y", Y)
            .variable("b", Discrete::bit().size(2))
            .condition("sum(b) > 0")?
            .statement("ln(3) * sum(b)")?
            .statement(last)
    };
    let truth = (6.0 * likelihood(1.0) + 9.0 * likelihood(2.0)) / 15.0;
    let evidence = bits("sum(normal_logpdf(y, sum(b), 1))")?.build()?.evidence().run()?;
    assert!((evidence.log_value - truth.ln()).abs() < 1e-12 && evidence.se == 0.0);
    assert_eq!(evidence.prior_terms, ["ln(3) * sum(b)"]);
    assert_eq!(refusal(bits("-sum((y - sum(b))^2)")).0, ErrorKind::UnclearRole);
    assert_eq!(refusal(bits("b[1]")).0, ErrorKind::NoLikelihood);
    Ok(())
}
