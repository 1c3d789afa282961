//! Populations, on a standard normal number whose masses are known.

use mh_core::population::{Level, Moved, Moves, Path, Population, Replicates, Smc};
use mh_core::rand::RngExt;
use mh_core::{Choices, Driver, Generator, Lanes, Observe, Observer, Plan, Quantity, TargetError};

use crate::{codes, normal, seeded};

/// A random walk on a standard normal base. `bias` is added to the log of its chance of moving.
struct Walk {
    score: fn(f64) -> f64,
    bias: f64,
}

impl Moves for Walk {
    type Tuning = ();

    fn dimension(&self) -> usize {
        1
    }

    fn begin(&self, x: &mut [Lanes], generator: &mut Generator) -> Result<Lanes, TargetError> {
        x[0] = Lanes::from_fn(|_| normal(generator));
        Ok(x[0].map(self.score))
    }

    fn tune(&self, _: Level, _: &Population, _: Option<(&(), f64)>) -> Result<(), TargetError> {
        Ok(())
    }

    fn advance(
        &self,
        level: Level,
        _: &(),
        x: &mut [Lanes],
        generator: &mut Generator,
    ) -> Result<Moved, TargetError> {
        let log = |x: f64| -0.5 * x * x + level.log_factor((self.score)(x));
        for x in x[0].iter_mut() {
            let next = *x + generator.random_range(-0.7..0.7);
            if generator.accept(log(next) - log(*x) + self.bias) {
                *x = next;
            }
        }
        Ok(Moved { scores: x[0].map(self.score), acceptance: 1.0, evaluations: 1 })
    }
}

fn measure(walk: &Walk, path: Path, plan: &Plan) -> Replicates {
    let driver = Driver::start(plan);
    let mut smc = Smc::new(walk, path, &driver);
    (smc.size, smc.most_rounds) = (128, 4);
    smc.measure(&smc.pilot().unwrap(), None, |_| 0.0).unwrap()
}

/// The root mean square of the mass's error, in standard errors, over 12 seeds.
fn error(walk: &Walk, path: Path, log_mass: f64) -> f64 {
    let squared = |seed| {
        let mass = measure(walk, path, &seeded(seed)).mass();
        ((mass.log - log_mass) / mass.relative_se).powi(2)
    };
    ((0..12).map(squared).sum::<f64>() / 12.0).sqrt()
}

#[test]
fn every_path_gives_its_mass_with_a_true_error_bar() {
    // The mass of `exp(-beta (x - 3)² / 2)`, and the chance of passing 4.
    let tempered = |beta: f64| -0.5 * (1.0 + beta).ln() - 4.5 * beta / (1.0 + beta);
    let (peak, tail): (fn(f64) -> f64, _) = (|x| -0.5 * (x - 3.0).powi(2), 3.167_124e-5_f64.ln());
    let cases = [
        (peak, Path::Tempered(1.0), tempered(1.0)),
        (peak, Path::Tempered(30.0), tempered(30.0)),
        (|x| x, Path::Above(4.0), tail),
        (|x| (x.floor() - 4.0).min(0.0), Path::Tempered(f64::INFINITY), tail),
    ];
    for (score, path, log_mass) in cases {
        let error = error(&Walk { score, bias: 0.0 }, path, log_mass);
        assert!((0.35..1.9).contains(&error), "{path:?}: {error}");
    }
    assert!(error(&Walk { score: |x| x, bias: 0.7 }, Path::Above(4.0), tail) > 3.0);
}

#[test]
fn a_pilot_stops_short_of_what_cannot_happen() {
    let (walk, driver) = (Walk { score: |x| -x * x, bias: 0.0 }, Driver::start(&seeded(1)));
    let mut smc = Smc::new(&walk, Path::Above(1.0), &driver);
    (smc.size, smc.least_log_mass) = (128, -40.0);
    let pilot = smc.pilot().unwrap();
    assert!(!pilot.has_arrived && pilot.log_mass < -5.0);
}

#[test]
fn populations_do_not_depend_on_the_threads() {
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            measure(&Walk { score: |x| x, bias: 0.0 }, Path::Above(3.0), &seeded(1)).mass()
        })
    };
    assert_eq!(on(1), on(3));
}

/// The coordinate, but NaN in a lane that the stored draws pass over.
struct Holed([Quantity; 1]);

impl Observe for Holed {
    fn quantities(&self) -> &[Quantity] {
        &self.0
    }

    fn observer<'a>(&self) -> Observer<'a>
    where
        Self: 'a,
    {
        Box::new(|points, rows| {
            rows[0] = points.rows()[0];
            rows[0][1] = f64::NAN;
        })
    }
}

#[test]
fn a_quantity_that_is_undefined_at_any_particle_is_untrusted() {
    let walk = Walk { score: |_| 0.0, bias: 0.0 };
    let driver = Driver::start(&Plan { steps: Some(512), ..seeded(1) });
    let smc = Smc::new(&walk, Path::Tempered(1.0), &driver);
    let run = smc.sample(&Holed([Quantity::derived("x")])).unwrap();
    assert!(run.draws.column(0).iter().all(|draw| draw.is_finite()));
    assert!(run.estimates[0].mean.is_nan());
    assert_eq!(codes(&run), ["undefined"]);
}
