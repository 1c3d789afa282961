//! Many short chains: superchains, warm-up that the run judges for itself, and costly steps.

use mh_core::{Chains, Driver, Plan, Quantity, Run, Stopped, Tally, stream};

use crate::{Autoregression, codes, sample, seeded};

fn usable(seed: u64) -> Plan {
    Plan { ess: Some(Plan::USABLE_ESS), ..seeded(seed) }
}

/// A chain that has had no warm-up from the driver, though it may claim some.
struct Unwarmed {
    chain: Autoregression<fn(f64) -> f64>,
    settled_for: Option<u64>,
    cost: Option<f64>,
}

impl Chains for Unwarmed {
    fn chains(&self) -> usize {
        1
    }

    fn settled_for(&self) -> Option<u64> {
        self.settled_for
    }

    fn cost(&self) -> Option<f64> {
        self.cost
    }

    fn advance(&mut self, steps: u64, tally: &mut Tally) -> u64 {
        self.chain.advance(steps, tally)
    }
}

fn unwarmed(plan: &Plan, x: f64, settled_for: Option<u64>, cost: Option<f64>) -> Run {
    let block = |chain| {
        let (generator, view) = (stream(plan.seed, chain), (|x| x) as fn(f64) -> f64);
        Unwarmed {
            chain: Autoregression { x, correlation: 0.95, generator, view },
            settled_for,
            cost,
        }
    };
    Driver::start(plan).sample(&mut Vec::from_iter((0..64).map(block)), &[Quantity::variable("x")])
}

#[test]
fn a_thousand_effective_draws_are_enough_for_many_chains_to_agree() {
    for seed in 1..=8 {
        let run = sample(&usable(seed), 0.8, Quantity::variable("x"), |_, x| x);
        assert!(run.trusted() && run.estimates[0].ess.unwrap() < 4000.0, "{run}");
        assert_eq!((run.draws.chains(), run.draws.superchains()), (64, 4));
    }
}

#[test]
fn one_stray_chain_is_not_hidden_in_its_superchain() {
    // It leaves over 1,000 effective draws, and four superchains would agree to within 1.01.
    for seed in 1..=8 {
        let plan = Plan { steps: Some(150), ..seeded(seed) };
        let stray = |chain, x| if chain == 9 { x + 1.8 } else { x };
        let run = sample(&plan, 0.0, Quantity::variable("x"), stray);
        assert_eq!((codes(&run), run.draws.superchains()), (vec!["chains-disagree"], 64));
    }
}

#[test]
fn chains_must_agree_about_what_is_not_reported() {
    let hidden = || Quantity::variable("x").unreported();
    let plan = Plan { steps: Some(500), ..seeded(1) };
    let apart = sample(&plan, 0.0, hidden(), |chain, x| x + (chain % 2) as f64);
    assert!(apart.estimates.is_empty() && codes(&apart) == ["chains-disagree"]);
    assert!(sample(&plan, 0.0, hidden(), |_, x| x).trusted());
}

#[test]
fn slow_chains_drop_their_first_steps_unless_their_warm_up_was_long_enough() {
    let bias = |settled_for| {
        let score = |seed| {
            let run = unwarmed(&usable(seed), 3.0, Some(settled_for), None);
            run.estimates[0].mean / run.estimates[0].se
        };
        (1..=16).map(score).sum::<f64>() / 4.0
    };
    assert!(bias(8).abs() < 4.0);
    assert!(bias(10_000) > 4.0);
}

#[test]
fn the_default_precision_falls_with_the_cost_of_a_step() {
    let ess = |plan: &Plan, cost| unwarmed(plan, 0.0, None, Some(cost)).estimates[0].ess.unwrap();
    assert!(ess(&seeded(1), 1e3) >= Plan::DEFAULT_ESS);
    assert!((Plan::USABLE_ESS..5000.0).contains(&ess(&seeded(1), 1e9)));
    assert!(ess(&Plan { ess: Some(8000.0), ..seeded(1) }, 1e9) >= 8000.0);
}

#[test]
fn an_empty_run_leaves_out_what_is_unreported() {
    let quantities = [Quantity::variable("x"), Quantity::variable("hidden").unreported()];
    let run = Run::empty(&quantities, Stopped::Time);
    assert_eq!((run.estimates.len(), run.draws.into_columns().len()), (1, 1));
}
