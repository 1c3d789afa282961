//! Each proposal against known answers.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use mh_continuous::lanes::Generator;
use mh_continuous::rand::RngExt;
use mh_continuous::{
    Bounds, BoxStep, Custom, Driver, Error, Family, Function, Gibbs, Lanes, Normal, Plan, Proposal,
    Sampler, Stopped,
};

use crate::{INF, assert_means, errors_away};

fn bimodal(point: &[f64]) -> f64 {
    let (x, y) = (point[0], point[1]);
    -(x * x * y * y + x * x + y * y - 8.0 * x - 8.0 * y) / 2.0
}

fn positive() -> Bounds {
    Bounds::new([(0.0, INF)]).unwrap()
}

fn built_in() -> [Proposal<'static>; 7] {
    [
        Proposal::Auto,
        Proposal::Hamiltonian,
        Proposal::Uniform,
        BoxStep::new(0.4).unwrap().into(),
        BoxStep::tuned().into(),
        Normal::new(0.3).unwrap().into(),
        Normal::tuned().into(),
    ]
}

#[test]
fn every_proposal_keeps_to_bounds_and_order_and_finds_the_means() {
    for proposal in built_in() {
        // The density y on 0 < x < y < 1.
        let log_density = |x: &[f64]| {
            assert!(0.0 <= x[0] && x[0] <= x[1] && x[1] <= 1.0, "called at {x:?}");
            x[1].ln()
        };
        let bounds = Bounds::new([(0.0, 1.0); 2]).unwrap().ordered(0..2).unwrap();
        let run = Sampler::new(2, log_density).bounds(bounds).proposal(proposal).run().unwrap();
        assert_means(&run, &[0.375, 0.75]);
    }
}

#[test]
fn a_closure_is_not_called_for_padding_lanes() {
    let calls = |steps| {
        let calls = AtomicU64::new(0);
        let counted = |x: &[f64]| {
            calls.fetch_add(1, Ordering::Relaxed);
            -x[0] * x[0]
        };
        let plan = Plan { chains: Some(3), warmup: Some(0), steps: Some(steps), ..Plan::default() };
        Sampler::new(1, counted)
            .start([0.0])
            .proposal(Normal::new(1.0).unwrap())
            .plan(plan)
            .run()
            .unwrap();
        calls.into_inner()
    };
    assert_eq!(calls(200) - calls(100), 300);
}

#[test]
fn any_number_of_chains_works() {
    for chains in [1, 3, 16, 33] {
        for proposal in [Proposal::Auto, Proposal::Hamiltonian] {
            let plan = Plan { chains: Some(chains), ..Plan::default() };
            let run = Sampler::new(2, bimodal).proposal(proposal).plan(plan).run().unwrap();
            assert_eq!(run.effort.chains, chains);
            assert_means(&run, &[1.859_965_725_6; 2]);
        }
    }
}

#[test]
fn leaving_out_the_hastings_term_is_caught() {
    let errors = |is_corrected: bool| {
        let rescale = Custom::new(move |from, to, generator| {
            let log_factor: f64 = generator.random_range(-1.0..1.0);
            to[0] = from[0] * log_factor.exp();
            if is_corrected { log_factor } else { 0.0 }
        });
        let gamma = Sampler::new(1, |x| 9.0 * x[0].ln() - x[0]).bounds(positive());
        errors_away(&gamma.proposal(rescale).run().unwrap().estimates[0], 10.0)
    };
    assert!(errors(true) < 4.0);
    assert!(errors(false) > 10.0);
}

/// Its parameters are the mean and the standard deviation.
struct NormalFamily;

impl Family for NormalFamily {
    fn parameters(&self) -> usize {
        2
    }

    fn draw(&self, parameters: &[Lanes], generator: &mut Generator) -> Lanes {
        let mut noise = [Lanes::ZERO];
        generator.fill_normal(&mut noise);
        parameters[0] + parameters[1] * noise[0]
    }

    fn log_density(&self, parameters: &[Lanes], value: &Lanes) -> Lanes {
        ((*value - parameters[0]) / parameters[1]).map(|z| -0.5 * z * z) - parameters[1].ln()
    }
}

#[test]
fn a_conditional_that_depends_on_its_own_variable_is_corrected_and_named() {
    let stated = Function::vector(|x, values| {
        assert!(x[0] >= 0.0, "called at {x:?}");
        values.copy_from_slice(&[1.0 + x[0].sqrt() / 2.0, 1.0 + x[0] / 3.0]);
    });
    let gibbs = Gibbs::new().conditional("rate", 0..1, NormalFamily, stated);
    let gamma = Sampler::new(1, |x| 4.0 * x[0].ln() - 2.0 * x[0]).bounds(positive());
    let run = gamma.proposal(gibbs).run().unwrap();
    assert_means(&run, &[2.5]);
    assert!(run.warnings[0].to_string().contains("`rate`"));
}

#[test]
fn elements_that_depend_on_each_other_are_redrawn_in_turn() {
    let stated =
        Function::vector(|x, values| values.copy_from_slice(&[0.6 * x[1], 0.6 * x[0], 0.8, 0.8]));
    let run = Sampler::new(2, |x| -(x[0] * x[0] - 1.2 * x[0] * x[1] + x[1] * x[1]) / 1.28)
        .proposal(Gibbs::new().conditional("x", 0..2, NormalFamily, stated))
        .estimate("product", |x| x[0] * x[1])
        .run()
        .unwrap();
    assert_eq!(run.effort.acceptance, 1.0);
    assert_means(&run, &[0.6]);
}

#[test]
fn hamiltonian_moves_learn_scales_and_a_wide_direction_in_many_variables() {
    // Independent normals of very different scales, all shifted by a shared one.
    const SIZE: usize = 220;
    let scales: Vec<f64> = (0..SIZE).map(|index| 1.05_f64.powi(index as i32 - 100)).collect();
    let with_gradient = |x: &[f64], gradient: &mut [f64]| {
        let mut total = -0.5 * x[0] * x[0];
        gradient[0] = -x[0];
        for index in 1..SIZE {
            let misfit = x[index] / scales[index] - 7.0 - 5.0 * x[0];
            total -= 0.5 * misfit * misfit;
            gradient[index] = -misfit / scales[index];
            gradient[0] += 5.0 * misfit;
        }
        total
    };
    let run = Sampler::new(SIZE, |x| with_gradient(x, &mut [0.0; SIZE]))
        .gradient(with_gradient)
        .estimate("shared, squared", |x| x[0] * x[0])
        .estimate("widest", |x| x[SIZE - 1] / scales[SIZE - 1])
        .run()
        .unwrap();
    assert_means(&run, &[1.0, 7.0]);
    assert!(run.effort.total_steps < 150_000, "{:?}", run.effort);
}

/// The root mean square error over several seeds, in standard errors.
fn typical_error(sampler: impl Fn() -> Sampler<'static>, truth: f64) -> f64 {
    const SEEDS: u64 = 12;
    let square = |seed| {
        let run = sampler().plan(Plan { seed, ..Plan::default() }).run().unwrap();
        assert!(run.trusted(), "{:?}", run.warnings);
        errors_away(&run.estimates[0], truth).powi(2)
    };
    ((1..=SEEDS).map(square).sum::<f64>() / SEEDS as f64).sqrt()
}

#[test]
fn one_heavy_tail_among_many_normal_variables_is_not_missed() {
    let with_gradient = |x: &[f64], gradient: &mut [f64]| {
        gradient.iter_mut().zip(x).for_each(|(slope, x)| *slope = -x);
        gradient[0] = -7.0 * x[0] / (6.0 + x[0] * x[0]);
        -3.5 * (6.0 + x[0] * x[0]).ln() - 0.5 * x[1..].iter().map(|x| x * x).sum::<f64>()
    };
    let student = || {
        let sampler = Sampler::new(30, move |x| with_gradient(x, &mut [0.0; 30]));
        sampler.gradient(with_gradient).estimate("distance", |x| x[0].abs())
    };
    // Independent draws from a normal fit are typically 2.6 standard errors out.
    assert!(typical_error(student, 0.918_558_7) < 1.7);
}

#[test]
fn funnels_are_straightened_whatever_their_scale_and_spine() {
    // The first coordinate is standard normal. The effects lie about a line with a free slope.
    let funnel = |power: f64, log_kernel: fn(f64) -> f64| {
        Sampler::new(8, move |x| {
            let log_width = power * x[0];
            let misfit = |index: usize| (x[index] - 3.0 - x[1] * index as f64) / log_width.exp();
            let effects = (2..8).map(|index| log_kernel(misfit(index)) - log_width);
            effects.sum::<f64>() - 0.5 * (x[0] * x[0] + x[1] * x[1])
        })
        .estimate("square", |x| x[0] * x[0])
    };
    let (normal, student) = (|z: f64| -0.5 * z * z, |z: f64| -3.0 * (5.0 + z * z).ln());
    for sampler in [funnel(1.0, normal), funnel(-0.5, normal), funnel(1.0, student)] {
        assert_means(&sampler.run().unwrap(), &[1.0]);
    }
}

#[test]
fn a_model_that_is_non_centred_already_is_not_taken_for_a_funnel() {
    // tau ~ exponential(1), z ~ normal(0, 1), y ~ normal(tau * z, 1).
    let with_gradient = |x: &[f64], gradient: &mut [f64]| {
        let (tau, mut total) = (x[0], -x[0]);
        gradient[0] = -1.0;
        for index in 1..x.len() {
            let misfit = 1.6 * (index as f64).sin() - tau * x[index];
            total -= 0.5 * (misfit * misfit + x[index] * x[index]);
            gradient[0] += misfit * x[index];
            gradient[index] = misfit * tau - x[index];
        }
        total
    };
    let ranges = std::iter::once((0.0, INF)).chain([(-INF, INF); 30]);
    let sampler = Sampler::new(31, |x| with_gradient(x, &mut [0.0; 31])).gradient(with_gradient);
    let sampler = sampler.bounds(Bounds::new(ranges).unwrap()).proposal(Proposal::Hamiltonian);
    for seed in 1..=3 {
        let chains = sampler.warm_up(&Driver::start(&Plan { seed, ..Plan::default() })).unwrap();
        // It may be partly centred, which keeps trajectories short. Its opposite would not.
        let strategy = chains.strategy().unwrap();
        assert!(strategy.non_centred <= 1 && strategy.most_leapfrogs <= Some(8), "{strategy}");
    }
}

/// A ridge along x = y², of this width.
fn valley(width: f64) -> Sampler<'static> {
    Sampler::new(2, move |x| -0.5 * ((x[1] - 1.0).powi(2) + ((x[0] - x[1] * x[1]) / width).powi(2)))
}

#[test]
fn a_fit_grows_along_a_curved_ridge() {
    // Hamiltonian moves take forty times as long here.
    let run = valley(0.1).run().unwrap();
    assert_means(&run, &[2.0, 1.0]);
    assert_eq!(run.strategy.unwrap().method, "independent");
}

#[test]
fn a_run_that_diverges_is_tried_again_with_shorter_steps() {
    // Half of these are untrusted at their first try.
    for seed in 1..=6 {
        let sampler = valley(0.25).proposal(Proposal::Hamiltonian);
        assert_means(&sampler.plan(Plan { seed, ..Plan::default() }).run().unwrap(), &[2.0, 1.0]);
    }
}

#[test]
fn a_narrow_mode_beside_a_broad_one_is_found_on_every_seed() {
    let log_density = |x: &[f64]| {
        let term = |(weight, centre, sd): (f64, f64, f64)| {
            let distance = (x[0] - centre).hypot(x[1] - centre) / sd;
            (weight / (sd * sd)).ln() - 0.5 * distance * distance
        };
        let logs = [(0.3, -7.0, 0.5), (0.5, 1.0, 1.5), (0.2, 11.0, 1.0)].map(term);
        logs.into_iter().fold(-INF, f64::max)
    };
    // Without a look around the broad one, about one seed in six misses it.
    for seed in 1..=30 {
        let driver = mh_continuous::Driver::start(&Plan { seed, ..Plan::default() });
        let chains = Sampler::new(2, log_density).warm_up(&driver).unwrap();
        assert!(chains.points().iter().any(|point| point[0] < -5.0), "seed {seed}");
    }
}

#[test]
fn straight_slopes_give_no_false_tops_where_there_is_no_gradient() {
    // Between two bounds, the log density falls in a straight line towards each.
    for seed in 0..40 {
        let rate = 1.0 + seed as f64 / 20.0;
        let bounds = Bounds::new([(10.0, 13.0)]).unwrap();
        let sampler = Sampler::new(1, move |x| -rate * x[0]).bounds(bounds);
        let run = sampler.plan(Plan { seed, ..Plan::default() }).run().unwrap();
        assert_means(&run, &[10.0 + 1.0 / rate - 3.0 / (3.0 * rate).exp_m1()]);
    }
}

#[test]
fn a_neck_with_infinite_mass_is_not_trusted() {
    // Effects about a mean, with a prior on their width that is flat in its logarithm.
    let log_density = |x: &[f64]| {
        let term = |(effect, datum): (&f64, f64)| {
            -0.5 * (((effect - x[1]) / x[0].exp()).powi(2) + (effect - datum).powi(2)) - x[0]
        };
        x[2..].iter().zip([1.0, 2.0, -1.0, 0.5]).map(term).sum::<f64>()
    };
    let plan = Plan { steps: Some(200), ..Plan::default() };
    let run = Sampler::new(6, log_density).plan(plan).run().unwrap();
    assert_eq!((run.trusted(), run.warnings[0].code()), (false, "at-bound"));
}

#[test]
fn walls_on_every_variable_slow_the_chains_only_a_little() {
    let orthant = |x: &[f64]| x.iter().map(|&x| if x > 0.0 { -0.5 * x * x } else { -INF }).sum();
    let plan = Plan { steps: Some(1500), ..Plan::default() };
    let run = Sampler::new(12, orthant).plan(plan).run().unwrap();
    assert_means(&run, &[std::f64::consts::FRAC_2_PI.sqrt(); 12]);
    assert!(run.estimates[0].ess > Some(4000.0), "{:?}", run.estimates[0]);
}

#[test]
fn mass_that_rounds_onto_a_bound_is_not_trusted() {
    let beta = |shape: f64| {
        let sampler = Sampler::new(1, move |x| (shape - 1.0) * (x[0] * (1.0 - x[0])).ln());
        sampler.bounds(Bounds::new([(0.0, 1.0)]).unwrap()).run().unwrap()
    };
    assert_means(&beta(0.4), &[0.5]);
    let run = beta(0.1);
    assert_eq!((run.trusted(), run.warnings[0].code()), (false, "at-bound"));
}

#[test]
fn a_regression_on_many_variables_is_fitted_well_enough_to_draw_from() {
    // Sixty means and the log of their noise, whose mass lies well away from its mode.
    const ROWS: f64 = 1000.0;
    let with_gradient = |x: &[f64], gradient: &mut [f64]| {
        let precision = (-2.0 * x[0]).exp();
        let squares = ROWS - 60.0 + x[1..].iter().map(|x| x * x).sum::<f64>();
        gradient.iter_mut().zip(x).for_each(|(slope, x)| *slope = -precision * x);
        gradient[0] = precision * squares - ROWS;
        -0.5 * precision * squares - ROWS * x[0]
    };
    let gradients = AtomicU64::new(0);
    let run = Sampler::new(61, |x| with_gradient(x, &mut [0.0; 61]))
        .gradient(|x, gradient| {
            gradients.fetch_add(1, Ordering::Relaxed);
            with_gradient(x, gradient)
        })
        .estimate("precision", |x| (-2.0 * x[0]).exp())
        .run()
        .unwrap();
    assert_means(&run, &[1.0]);
    assert!(gradients.into_inner() < 20_000, "it fell back on Hamiltonian moves");
}

#[test]
fn the_numbers_are_the_same_on_any_number_of_threads() {
    for proposal in [|| Proposal::Auto, || Proposal::Hamiltonian, || Normal::tuned().into()] {
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| Sampler::new(2, bimodal).proposal(proposal()).run().unwrap())
        });
        assert_eq!(one.estimates, three.estimates);
        assert_means(&one, &[1.859_965_725_6; 2]);
    }
}

#[test]
fn a_nan_is_refused_unless_it_is_far_out_in_a_tail() {
    for proposal in
        [|| Proposal::Auto, || Proposal::Hamiltonian, || Normal::new(20.0).unwrap().into()]
    {
        let run = |log_density: fn(&[f64]) -> f64| {
            Sampler::new(1, log_density).start([1.0]).proposal(proposal()).run()
        };
        let refusal = run(|x| x[0].ln() - x[0]);
        assert!(
            matches!(&refusal, Err(Error::Undefined { point }) if point[0] < 0.0),
            "{refusal:?}"
        );
        assert_means(
            &run(|x| if x[0] > 12.0 { f64::NAN } else { -0.5 * x[0] * x[0] }).unwrap(),
            &[0.0],
        );
    }
}

#[test]
fn mistakes_are_typed_errors() {
    let normal = || Sampler::new(2, |x| if x[0] < 5.0 { -x[0] * x[0] - x[1] * x[1] } else { -INF });
    let error = |sampler: Sampler| sampler.run().unwrap_err();
    let unit_square = Bounds::new([(0.0, 1.0); 2]).unwrap();
    assert_eq!(Normal::new(0.0), Err(Error::BadScale(0.0)));
    assert_eq!(Bounds::new([(1.0, 1.0)]), Err(Error::EmptyRange { coordinate: 0 }));
    assert_eq!(error(Sampler::new(0, |_| 0.0)), Error::NoVariables);
    assert!(matches!(error(normal().start([0.0])), Error::WrongLength { .. }));
    assert_eq!(error(normal().start([6.0, 1.0])), Error::ZeroAtStart { point: vec![6.0, 1.0] });
    assert_eq!(
        error(normal().bounds(unit_square).start([0.5, 2.0])),
        Error::StartOutOfBounds { coordinate: 1 }
    );
    assert_eq!(error(normal().proposal(Proposal::Uniform)), Error::Unbounded { coordinate: 0 });
    assert_eq!(error(normal().proposal(Gibbs::new())), Error::NoConditional { coordinate: 0 });
    assert_eq!(error(Sampler::new(2, |x| -x[0] * x[0])), Error::Improper { coordinate: 1 });
    assert!(matches!(error(Sampler::new(1, |_| -INF)), Error::NoStart { .. }));
}

#[test]
fn an_interrupt_during_set_up_gives_an_untrusted_run() {
    let plan = Plan { interrupt: Arc::new(AtomicBool::new(true)), ..Plan::default() };
    let run = Sampler::new(2, bimodal).plan(plan).run().unwrap();
    assert_eq!((run.trusted(), run.warnings[0].code()), (false, "no-draws"));
    assert_eq!((run.effort.stopped, run.strategy), (Stopped::Interrupted, None));
}

#[test]
fn an_interrupt_is_heeded_at_every_stage() {
    let funnel = |x: &[f64]| {
        -x[0] * x[0] - x[1..].iter().map(|it| (it / x[0].exp()).powi(2) + x[0]).sum::<f64>()
    };
    let sample = |interrupt_at: u64| {
        let (plan, calls) = (Plan { steps: Some(20), ..Plan::default() }, AtomicU64::new(0));
        let counted = |x: &[f64]| {
            if calls.fetch_add(1, Ordering::Relaxed) == interrupt_at {
                plan.interrupt.store(true, Ordering::Relaxed);
            }
            funnel(x)
        };
        let stopped = Sampler::new(6, counted).plan(plan.clone()).run().unwrap().effort.stopped;
        (stopped, calls.into_inner())
    };
    let (_, all) = sample(u64::MAX);
    for interrupt_at in (0..10).map(|part| all * part / 11) {
        let (stopped, calls) = sample(interrupt_at);
        assert_eq!(stopped, Stopped::Interrupted, "at {interrupt_at} of {all}");
        // Each of two blocks may finish a trajectory, and then take one to warm up and one to keep.
        assert!(calls - interrupt_at < 3 * 64 * 200, "{calls} calls for {interrupt_at}");
    }
}
