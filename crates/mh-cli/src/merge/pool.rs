//! Estimates and integrals, averaged over runs by the work that each did.
//!
//! Weighting by effort rather than by each run's own error bar keeps a run that happened to
//! miss a tail, and so looks precise, from outvoting the others.

use mh_core::{Estimate, Warning};
use serde_json::Value;

use super::draws;
use super::saved::Saved;
use crate::error::Result;
use crate::job::Job;
use crate::measures::{items, text};
use crate::output::{Outcome, describe_draws, describe_estimates, digits, number};

/// About how often runs that do agree are said not to.
const FALSE_ALARMS: f64 = 1e-3;
const NORMAL_975: f64 = 1.96;

/// A mean, its standard error and its 95% interval.
#[derive(Clone, Copy, Debug)]
struct Interval {
    mean: f64,
    se: f64,
    low: f64,
    high: f64,
}

pub(super) fn estimates(job: &Job, runs: &[Saved]) -> Result<Outcome> {
    let names_of = |run: &Saved| {
        items(&run.result["estimates"]).map(|entry| text(&entry["name"])).collect::<Vec<_>>()
    };
    let names = names_of(&runs[0]);
    if let Some(run) = runs.iter().find(|run| names_of(run) != names) {
        return Err(
            run.error(format!("this run reports other quantities than `{}`", runs[0].name()))
        );
    }
    let mut pool = Pool::new(runs, names.len());
    let mut estimates: Vec<Estimate> = (names.into_iter().enumerate())
        .map(|(index, name)| {
            pool.estimate(
                name,
                &runs.iter().map(|run| &run.result["estimates"][index]).collect::<Vec<_>>(),
            )
        })
        .collect();
    let draws = draws::gather(job, runs, &pool.weights, &mut estimates)?;
    let mut outcome = describe_estimates(job, &estimates);
    if let Some(draws) = draws {
        describe_draws(job, &mut outcome, estimates, draws);
    }
    if runs.iter().all(|run| run.number("log_evidence").is_finite()) {
        let part = |run: &Saved| {
            Interval::normal(run.number("log_evidence"), run.number("log_evidence_se"))
        };
        let Interval { mean, se, .. } =
            pool.mean("the evidence", &runs.iter().map(part).collect::<Vec<_>>());
        outcome.field("log_evidence", mean).field("log_evidence_se", se);
        outcome.fact("log evidence", digits::with_error(mean, se));
    }
    outcome.warnings(pool.warnings());
    Ok(outcome)
}

pub(super) fn integral(job: &Job, runs: &[Saved]) -> Outcome {
    // A value too large or small for a float is pooled in units of the largest.
    let largest = runs.iter().map(|run| run.number("log_abs_value")).fold(f64::NAN, f64::max);
    let log_unit = if largest.is_finite() && largest.abs() > 300.0 { largest } else { 0.0 };
    let part = |run: &Saved| {
        if log_unit == 0.0 {
            return Interval::read(&run.result, "value");
        }
        let size = (run.number("log_abs_value") - log_unit).exp();
        Interval::normal(size.copysign(run.number("value")), size * run.number("relative_se"))
    };
    let mut pool = Pool::new(runs, 1);
    let scaled = pool.mean("the integral", &runs.iter().map(part).collect::<Vec<_>>());
    let log_size = |scaled: f64| scaled.abs().ln() + log_unit;
    let [value, se, low, high] = [scaled.mean, scaled.se, scaled.low, scaled.high].map(|scaled| {
        if log_unit == 0.0 { scaled } else { log_size(scaled).exp().copysign(scaled) }
    });
    let (log_abs_value, relative_se) = (log_size(scaled.mean), scaled.se / scaled.mean.abs());
    let evaluations = runs.iter().map(|run| run.number("evaluations")).sum::<f64>() as u64;

    let mut outcome = Outcome::new(job, format!("Integral {}", digits::with_error(value, se)));
    if log_unit == 0.0 {
        outcome.fact(
            "95% interval",
            format!("{} to {}", digits::rounded(low, se), digits::rounded(high, se)),
        );
    } else {
        outcome.headline(format!(
            "Log of the integral's size {}",
            digits::with_error(log_abs_value, relative_se)
        ));
    }
    outcome.fact("evaluations", digits::count(evaluations));
    outcome.field("value", value).field("se", se).field("low", low).field("high", high);
    outcome.field("log_abs_value", log_abs_value).field("relative_se", relative_se);
    outcome.field("evaluations", evaluations).warnings(pool.warnings());
    outcome
}

/// The runs' weights, and the worst disagreement between them so far.
struct Pool<'a> {
    runs: &'a [Saved],
    weights: Vec<f64>,
    /// A run may stand this many standard errors from the others.
    allowed_distance: f64,
    worst: Option<(f64, String)>,
}

impl<'a> Pool<'a> {
    fn new(runs: &'a [Saved], quantities: usize) -> Self {
        let kept_steps = |run: &Saved| {
            let is_whole = run.result["stopped"] == "steps" && run.result.get("seeds").is_none();
            let steps = run.result["config"]["run"]["steps"].as_f64().filter(|_| is_whole);
            Some(steps? * run.result["chains"].as_f64()?)
        };
        let all_work =
            |run: &Saved| run.number("evaluations").max(run.number("total_steps")).max(1.0);
        let efforts: Option<Vec<f64>> = runs.iter().map(kept_steps).collect();
        let efforts = efforts.unwrap_or_else(|| runs.iter().map(all_work).collect());
        let total: f64 = efforts.iter().sum();
        let comparisons = (runs.len() * quantities.max(1)) as f64;
        Self {
            runs,
            weights: efforts.iter().map(|effort| effort / total).collect(),
            allowed_distance: (2.0 * (comparisons / FALSE_ALARMS).ln()).sqrt(),
            worst: None,
        }
    }

    fn estimate(&mut self, name: String, parts: &[&Value]) -> Estimate {
        let intervals: Vec<_> = parts.iter().map(|part| Interval::read(part, "mean")).collect();
        let Interval { mean, se, low, high } = self.mean(&name, &intervals);
        let each = |key: &'static str| parts.iter().map(move |part| number(&part[key]));
        let spreads = each("sd").zip(each("mean")).map(|(sd, own)| sd.hypot(own - mean));
        let sd = norm(spreads.zip(&self.weights).map(|(spread, weight)| spread * weight.sqrt()));
        let [q5, q50, q95] = ["q5", "q50", "q95"].map(|key| self.average(each(key)));
        let ess = Some((sd / se).powi(2)).filter(|ess| ess.is_normal());
        let rhat = Some(each("rhat").fold(f64::NAN, f64::max)).filter(|rhat| !rhat.is_nan());
        Estimate { name, mean, se, low, high, sd, q5, q50, q95, ess, rhat }
    }

    /// Pools one quantity, and notes any run that stands apart from the others.
    fn mean(&mut self, name: &str, parts: &[Interval]) -> Interval {
        let mean = self.average(parts.iter().map(|part| part.mean));
        let combined = |error: fn(&Interval) -> f64| {
            norm(parts.iter().zip(&self.weights).map(|(part, weight)| weight * error(part)))
        };
        let pooled = Interval {
            mean,
            se: combined(|part| part.se),
            low: mean - combined(|part| part.mean - part.low),
            high: mean + combined(|part| part.high - part.mean),
        };
        let overall = combined(Interval::error);
        for ((part, weight), run) in parts.iter().zip(&self.weights).zip(self.runs) {
            // The variance of a run's distance from a mean that it is part of.
            let others = (overall.powi(2) - (weight * part.error()).powi(2)).max(0.0).sqrt();
            let error = others.hypot((1.0 - weight) * part.error()) + 1e-12 * mean.abs();
            let distance = (part.mean - mean).abs() / error;
            if distance > self.worst.as_ref().map_or(self.allowed_distance, |worst| worst.0) {
                let (run, shown) = (run.name(), digits::short(distance, 2));
                let message = format!(
                    "The runs disagree about {name}: {run} is {shown} standard errors from the \
                     others. Their error bars are too narrow, or they found different modes."
                );
                self.worst = Some((distance, message));
            }
        }
        pooled
    }

    /// The weighted mean, exact when all the values are equal.
    fn average(&self, values: impl Iterator<Item = f64> + Clone) -> f64 {
        let origin = values.clone().next().filter(|first| first.is_finite()).unwrap_or(0.0);
        origin
            + values
                .zip(&self.weights)
                .map(|(value, weight)| weight * (value - origin))
                .sum::<f64>()
    }

    fn warnings(self) -> impl Iterator<Item = Warning> {
        let disagreement = self.worst.map(|(_, message)| Warning::fault("runs-disagree", message));
        disagreement.into_iter().chain(self.runs.iter().filter_map(Saved::warning))
    }
}

impl Interval {
    fn read(entry: &Value, mean_key: &str) -> Self {
        let [mean, se, low, high] = [mean_key, "se", "low", "high"].map(|key| number(&entry[key]));
        Self { mean, se, low, high }
    }

    fn normal(mean: f64, se: f64) -> Self {
        Self { mean, se, low: mean - NORMAL_975 * se, high: mean + NORMAL_975 * se }
    }

    /// A standard error that also allows for few batches, and for events that were never seen.
    fn error(&self) -> f64 {
        (self.high - self.mean).max(self.mean - self.low) / NORMAL_975
    }
}

/// The root of a sum of squares, which does not overflow on the way.
fn norm(parts: impl Iterator<Item = f64>) -> f64 {
    parts.fold(0.0, f64::hypot)
}
