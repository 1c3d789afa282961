//! What an expression keeps of its model, and what each stage makes of it.

use mh_formula::{Column, Distribution, ErrorKind, Role, Scope, Statistic, Variable};

use crate::{build, parse, reals, text_column, values};

fn scope() -> Scope {
    let mut scope = reals(&[("mu", 1), ("b", 2), ("s", 1)]);
    scope.add_column("x", Column::Numbers(vec![0.5, 1.5, -1.0]));
    scope.add_column("y", Column::Numbers(vec![1.5, 2.0, 6.0]));
    scope.add_column("g", Column::Numbers(vec![1.0, 2.0, 1.0]));
    scope.define_list("c", vec![parse("6"), parse("7")]);
    for (name, text) in [("pilot", "2"), ("n", "len(y)"), ("each", "normal_logpdf(y, mu, s)")] {
        scope.define(name, parse(text));
    }
    scope
}

#[test]
fn a_term_is_prior_or_likelihood_by_its_subject() {
    let priors = [
        "mu ~ normal(0, 5)",
        "mu ~ normal(mean(y), sd(y))",
        "b[g] ~ normal(0, s)",
        "b[2] - b[1] ~ normal(0, 1)",
        "sum(normal_logpdf(b, mu, 1)) - ln(s)",
        "normal_logpdf(s, mu, 1) - normal_logccdf(0, mu, 1)",
        "-pilot * mu^2 / 2",
    ];
    let likelihoods = [
        "y ~ normal(mu, s)",
        "pilot ~ normal(mu, 1)",
        "y[1] ~ normal(0, 1)",
        "y[2:3] - mu * y[1:2] ~ normal(0, 1)",
        "sum(exponential_logccdf(c, s))",
        "sum(log_mix(0.9, each, normal_logpdf(y, mu, 5)))",
        "sum(each) - n * normal_logccdf(0, mu, s)",
        "sum(each - ln(Phi(mu / s)))",
    ];
    let unclear = [
        "-n * exponential_logccdf(2, s)",
        "normal_logpdf(pilot, mu, 1)",
        "-sum((y - mu)^2)",
        "-n * ln(s)",
        "sum(ln(b[g]))",
        "sum(each) - mu^2 / 8",
        "sum(each) + normal_logpdf(mu, 0, 1)",
        "(mu ~ normal(0, 1)) - sum((y - mu)^2) / 2",
    ];
    let scope = scope();
    let cases: [(_, &[&str]); 3] =
        [(Role::Prior, &priors), (Role::Likelihood, &likelihoods), (Role::Unclear, &unclear)];
    for (role, texts) in cases {
        for text in texts {
            assert_eq!(scope.role(&build(&scope, text)), role, "{text}");
        }
    }
}

#[test]
fn each_use_of_a_distribution_is_kept_as_a_factor() {
    let scope = scope();
    let factors =
        scope.factors(&build(&scope, "sum(each) + (b ~ cauchy(0, 2)) - 3*logistic_lcdf(1, mu, 1)"));
    let found: Vec<_> = factors
        .iter()
        .map(|it| (it.distribution.name(), it.statistic, it.subject.size(), it.variables.clone()))
        .collect();
    let expected = [
        ("normal", Statistic::LogDensity, 3, vec![0, 2]),
        ("cauchy", Statistic::LogDensity, 2, vec![1]),
        ("logistic", Statistic::LogCdf, 1, vec![0]),
    ];
    assert_eq!(found, expected);
    assert_eq!(scope.summands(&build(&scope, "y ~ normal(mu, s)")).size(), 3);
    assert_eq!(parse("2 * sum(normal_lpdf(ln(y), mu, s))").subject(), Some("ln(y)"));
    assert_eq!(scope.values(&factors[0].subject), Some(vec![1.5, 2.0, 6.0]));
    assert_eq!(scope.compile(&factors[0].arguments).unwrap().at(&[7.0, 0.0, 0.0, 3.0]), [7.0, 3.0]);
}

#[test]
fn each_stage_is_printed() {
    let scope = scope();
    let log = build(&scope, "g ~ poisson_log(mu + dot(b, x..y))");
    let printed = [
        scope.print_ir(&log),
        scope.print_graph(&log).unwrap(),
        scope.compile_with_gradient(&log).unwrap().to_string(),
    ];
    assert_eq!(printed.join("\n"), include_str!("poisson.txt"));
}

#[test]
fn a_matrix_product_and_a_scan_have_adjoints_of_their_own_kind() {
    let scope = scope();
    for (text, forwards, backwards) in [
        ("sum(sin(dot(b, x..y)))", "= matrix2 [", "= matrix2' "),
        ("sum(sin(mu + s*x - b[1]*y + b[2]*x*y))", "= matrix3 [", "= matrix3' "),
        ("sum(sin(filter(mu * y, s)))", "ScanForwards", "ScanBackwards"),
    ] {
        let tape = scope.compile_with_gradient(&build(&scope, text)).unwrap().to_string();
        assert!(tape.contains(forwards) && tape.contains(backwards), "{tape}");
        crate::assert_gradient(&scope, text, &[0.1, 0.2, 0.3, 0.4]);
    }
}

#[test]
fn a_front_end_without_text_builds_the_same_model() -> Result<(), mh_formula::Error> {
    let mut scope = Scope::new();
    let (a, b) = (scope.declare("a", Variable::real(2)), scope.declare("b", Variable::real(2)));
    let columns = [("x", [0.5, 1.5, -1.0]), ("y", [1.5, 2.0, 6.0]), ("g", [1.0, 2.0, 1.0])];
    columns.iter().for_each(|(name, all)| scope.add_column(name, Column::Numbers(all.to_vec())));
    let [x, y, g] = columns.map(|(_, all)| scope.data(all.to_vec()).unwrap());

    let parts = [scope.index(&a, &g)?, scope.matrix_product(&[x, y.clone()], &b)];
    let (mean, sd) = (scope.call("-", &parts)?, scope.call("exp", &[scope.number(1.0)])?);
    let built = scope.statement(Distribution::named("normal").unwrap(), &[y.clone(), mean, sd])?;
    let parsed = build(&scope, "y ~ normal(a[g] - dot(b, x..y), exp(1))");
    let [built, parsed] = [built, parsed].map(|log| {
        (scope.role(&log), scope.compile_with_gradient(&log).unwrap().at(&[0.1, 0.2, 0.3, 0.4]))
    });
    assert_eq!(built, parsed);
    assert_eq!(scope.call("+", &[a.clone(), y.clone()]).unwrap_err().kind, ErrorKind::Shape);
    assert_eq!(scope.index(&a, &y).unwrap_err().kind, ErrorKind::Value);
    Ok(())
}

#[test]
fn a_number_picks_the_element_that_is_shown_with_it() {
    let at = |levels: &[&str], text: &str| {
        let mut scope = Scope::new();
        scope.add_column("site", text_column(levels, &[3.0, 1.0, 2.0]));
        let labels = scope.levels(&parse("site")).unwrap();
        scope.declare("a", Variable { labels, ..Variable::real(3) });
        scope.declare("plain", Variable::real(4));
        scope.expression(&parse(text))?;
        Ok::<_, mh_formula::Error>(values(&scope, text, &[10.0, 20.0, 30.0, 1.0, 2.0, 3.0, 4.0]))
    };
    let cases: [(&[&str], &str, &[f64]); 9] = [
        (&["0", "1", "2"], "[a[0], a[1], (2 * a)[2], a[1:2]]", &[10.0, 20.0, 60.0, 20.0, 30.0]),
        (&["0", "1", "2"], "[a[site], a[site + 0]]", &[30.0, 10.0, 20.0, 30.0, 10.0, 20.0]),
        (&["0", "1", "2"], "[a][1]", &[10.0]),
        (&["3", "1", "2"], "a[1:3]", &[20.0, 30.0, 10.0]),
        (&["2", "other", "5"], "a[2]", &[10.0]),
        (&["1990", "2000", "2010"], "[a[1], a[2010]]", &[10.0, 30.0]),
        (&["Ayr", "Bath", "Cork"], "a[2:3]", &[20.0, 30.0]),
        (&["1", "2", "4"], "plain[site]", &[4.0, 1.0, 2.0]),
        (&["0", "1", "2"], "plain[site]", &[3.0, 1.0, 2.0]),
    ];
    for (levels, text, expected) in cases {
        assert_eq!(at(levels, text), Ok(expected.to_vec()), "{text} with {levels:?}");
    }
    assert!(at(&["1.1", "1.10", "2"], "a[site + 0]").unwrap_err().message.contains("both"));
    for text in ["a[3]", "a[1:3]", "a[1 + (plain[1] > 0)]"] {
        let error = at(&["0", "1", "2"], text).unwrap_err();
        assert!(error.help.unwrap().contains("[a][1]"), "{text}");
    }
}

#[test]
fn the_advice_to_sum_marks_only_the_rows() {
    let mut scope = scope();
    scope.define("whole", mh_formula::Formula::parse("whole", "-mu^2 + each").unwrap());
    for (text, marked) in [
        ("-mu^2/2 - (y - mu)^2/2", "(y - mu)^2/2"),
        ("each + normal_logpdf(mu, 0, 1)", "each"),
        ("-mu^2 + each + ln(x + s)", "each"),
        ("each - ln(x + s) - mu^2", "each - ln(x + s)"),
        ("-(mu^2 + (y - mu)^2) / (2*s^2)", "(y - mu)^2"),
        ("-s * (y - mu)", "-s * (y - mu)"),
    ] {
        assert_eq!(&text[scope.term(&parse(text)).unwrap_err().span], marked);
    }
    let error = scope.term(&parse("2 * whole")).unwrap_err();
    assert_eq!((&*error.origin, error.span), ("whole", 8..12));
    for (text, marked, reduction) in [
        ("exp(-mu^2) * exp(-(y - mu)^2)", "exp(-(y - mu)^2)", "`prod"),
        ("exp(-mu^2 - (y - mu)^2)", "(y - mu)^2", "`sum"),
    ] {
        let error = scope.function(&parse(text)).unwrap_err();
        assert_eq!(&text[error.span], marked);
        assert!(error.help.unwrap().contains(reduction), "{text}");
    }
}

#[test]
fn a_density_with_two_modes_is_not_proved_concave() {
    let scope = scope();
    let is_concave = |text| scope.concavity(&[build(&scope, text)], &[]).breakers.is_empty();
    for text in [
        "ln(mu^2)",
        "ln((mu - 1) * (mu - 2))",
        "ln(prod(b))",
        "-log1p(-2 * exp(mu))",
        "0 ~ bernoulli(exp(-mu^2))",
    ] {
        assert!(!is_concave(text), "{text}");
    }
    for text in [
        "ln(mu^3)",
        "ln(mu * exp(-mu^2))",
        "0 ~ bernoulli(Phi(mu))",
        "0 ~ bernoulli(inv_logit(b)[g])",
        "0 ~ bernoulli_logit(mu * x)",
    ] {
        assert!(is_concave(text), "{text}");
    }
}
