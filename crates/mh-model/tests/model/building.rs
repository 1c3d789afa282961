//! What a model keeps of its parts, and how it refuses bad ones.

use mh_core::{Batch, Lanes, Outputs, Support, Target, Tempering};
use mh_model::{Builder, Column, Discrete, Error, ErrorKind, Model, Part, Place, Real, Role};

use crate::Outcome;

fn hierarchy() -> Result<Model, Error> {
    Model::builder()
        .column("y", [1.0, 5.0, 3.0])
        .column("site", Column::text(["York", "Bath", "York"]))
        .variable("a", Real::new().size("site"))
        .variable("tau", Real::new().min(0))
        .statement("tau ~ exponential(1)")?
        .statement("a ~ normal(0, tau)")?
        .statement("y ~ normal(a[site], 1)")?
        .build()
}

#[test]
fn a_model_lists_its_variables_and_factors() -> Outcome {
    let model = hierarchy()?;
    assert_eq!(model.variables()[0].element_names(), ["a[York]", "a[Bath]"]);
    assert_eq!(model.target().support()[1], Support::Real(vec![(0.0, f64::INFINITY)]));
    let factors = model.factors().iter();
    let found: Vec<_> = factors.map(|it| (it.role(), it.variables().to_vec())).collect();
    let expected = [(Role::Prior, vec![1]), (Role::Prior, vec![0, 1]), (Role::Likelihood, vec![0])];
    assert_eq!(found, expected);
    let effects = &model.factors()[1];
    assert_eq!((effects.distribution(), effects.subject()), (Some("normal"), &[0][..]));
    assert!(model.factors()[2].subject().is_empty());
    Ok(())
}

#[test]
fn tempering_scales_the_likelihood_and_its_gradient_alone() -> Outcome {
    let target = hierarchy()?.target();
    let ([york, bath, tau], beta) = ([1.5, 4.0, 2.0], 0.25);
    let (mut rows, mut prior, mut likelihood) = ([Lanes::ZERO; 4], Lanes::ZERO, Lanes::ZERO);
    let tempering = Tempering {
        beta: &Lanes::splat(beta),
        log_prior: &mut prior,
        log_likelihood: &mut likelihood,
    };
    let out = Outputs { tempering: Some(tempering), ..Outputs::new(&mut rows) };
    target.evaluator().evaluate(Batch::full(&[york, bath, tau].map(Lanes::splat)), out).unwrap();

    let normal =
        |x: f64, sd: f64| -0.5 * (x / sd).powi(2) - (sd * std::f64::consts::TAU.sqrt()).ln();
    let log_prior = -tau + normal(york, tau) + normal(bath, tau);
    let log_likelihood =
        normal(1.0 - york, 1.0) + normal(5.0 - bath, 1.0) + normal(3.0 - york, 1.0);
    for (found, truth) in [
        (prior, log_prior),
        (likelihood, log_likelihood),
        (rows[0], log_prior + beta * log_likelihood),
        (rows[2], -bath / (tau * tau) + beta * (5.0 - bath)),
    ] {
        assert!((found[0] - truth).abs() < 1e-12, "{} for {truth}", found[0]);
    }
    Ok(())
}

#[test]
fn threads_can_share_a_model() -> Outcome {
    let model = Model::builder().variable("x", Real::new()).statement("-x^2")?.build()?;
    let mean = || model.sampler().run().unwrap().estimates[0].mean;
    let means =
        std::thread::scope(|scope| [scope.spawn(mean), scope.spawn(mean)].map(|it| it.join()));
    assert_eq!(means.map(Result::unwrap), [mean(); 2]);
    Ok(())
}

fn with_x() -> Builder {
    Model::builder().variable("x", Real::new())
}

#[track_caller]
fn refusal(builder: Result<Builder, Error>) -> Error {
    builder.and_then(Builder::build).unwrap_err()
}

#[test]
fn a_mistake_is_placed_in_the_formula_that_holds_it() -> Outcome {
    let place = |part, item, span| Some(Place { part, item: Some(item), span: Some(span) });
    let error = refusal(with_x().statement("-x^2")?.prior("x ~ norml(0, 1)"));
    assert_eq!(error.place().cloned(), place(Part::Statement(1), 0, 4..9));
    assert!(
        error.to_string().starts_with("statement 2: ") && error.to_string().contains("`normal`")
    );

    let error = refusal(with_x().define("v", ["1", "2 * w"])?.statement("-sum(v * x^2)"));
    assert_eq!(error.place().cloned(), place(Part::Definition("v".into()), 1, 4..5));

    let error = refusal(Ok(with_x().variable("z", Real::new().max(["1", "x"]))));
    assert_eq!(error.place().cloned(), place(Part::Max("z".into()), 1, 0..1));

    let error = refusal(with_x().condition("x >"));
    assert_eq!(error.kind(), ErrorKind::Formula(mh_formula::ErrorKind::Syntax));
    assert_eq!(error.place().unwrap().part, Part::Condition(0));
    Ok(())
}

#[test]
fn a_bad_datum_is_placed_in_its_cell() {
    let counts = |column: Column| {
        let error = refusal(with_x().column("n", column).statement("n ~ poisson(exp(x))"));
        error.cell().map(|cell| (cell.column.to_string(), cell.row))
    };
    assert_eq!(counts([1, 2, -3].into()), Some(("n".into(), 2)));
    assert_eq!(counts([1.0, f64::NAN].into()), Some(("n".into(), 1)));
    assert_eq!(counts(Column::with_gaps(vec![f64::NAN, 1.0])), Some(("n".into(), 0)));
    assert_eq!(counts(Column::coded(vec!["1".into()], [0, 0, 0, 1])), Some(("n".into(), 3)));
    assert_eq!(counts(Vec::<f64>::new().into()), None);
}

#[test]
fn parts_that_make_no_sense_are_refused() -> Outcome {
    let z = |real: Real| Ok(with_x().variable("z", real));
    let named = |part: fn(String) -> Part, name: &str| part(name.to_owned());
    let cases = [
        (Ok(with_x().variable("x", Real::new())), named(Part::Variable, "x")),
        (Ok(with_x().variable("b", Discrete::bit())), named(Part::Variable, "b")),
        (Ok(with_x().column("y", [1]).column("y", [2])), named(Part::Column, "y")),
        (with_x().define("a", 1)?.define("a", 2), named(Part::Definition, "a")),
        (with_x().define("a", Vec::<f64>::new()), named(Part::Definition, "a")),
        (with_x().estimate("e", "x")?.estimate("e", "x^2"), named(Part::Estimate, "e")),
        (z(Real::new().size(0)), named(Part::Size, "z")),
        (z(Real::new().size([2, 3])), named(Part::Size, "z")),
        (z(Real::new().min(f64::NAN)), named(Part::Min, "z")),
        (z(Real::new().min(f64::INFINITY)), named(Part::Min, "z")),
        (z(Real::new().max(Vec::<f64>::new())), named(Part::Max, "z")),
        (z(Real::new().min(0).start(-1)), named(Part::Start, "z")),
        (z(Real::new().min([5, 0]).max([6, 4]).ordered()), named(Part::Variable, "z")),
    ];
    for (builder, part) in cases {
        let error = refusal(builder);
        assert_eq!((error.kind(), &error.place().unwrap().part), (ErrorKind::Invalid, &part));
    }
    assert_eq!(refusal(Ok(Model::builder())).kind(), ErrorKind::NoVariables);
    Ok(())
}
