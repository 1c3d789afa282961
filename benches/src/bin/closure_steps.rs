//! Prints the library's steps a second on the two-mode density, given as a plain closure.

use std::time::Instant;

use mh_continuous::{Error, Normal, Plan, Sampler};

fn main() -> Result<(), Error> {
    let bimodal = |point: &[f64]| {
        let (x, y) = (point[0], point[1]);
        -0.5 * (x * x * y * y + x * x + y * y - 8.0 * (x + y))
    };
    let plan = Plan { steps: Some(2_000_000), ..Plan::default() };
    let sampler = Sampler::new(2, bimodal).start([0.0, 0.0]).proposal(Normal::new(2.0)?).plan(plan);
    let began = Instant::now();
    let steps = sampler.run()?.effort.total_steps;
    println!("{}", steps as f64 / began.elapsed().as_secs_f64());
    Ok(())
}
