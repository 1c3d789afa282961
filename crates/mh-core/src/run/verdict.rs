//! Whether a run can be trusted, and if not, why, in plain words.

use rayon::prelude::*;

use super::outcome::{Effort, Run};
use crate::quantity::{Kind, Quantity};
use crate::stats::{Draws, Estimate, FEWEST_DRAWS, MOST_VALUES, Moments, Ranker, Spread, Tally};
use crate::warning::{Culprit, Warning};

const RHAT_LIMIT: f64 = 1.01;
const LEAST_ESS: f64 = 100.0;
/// A chain needs about this many effective draws to pass R-hat with room to spare. Chains with
/// fewer are compared as superchains, once each has `FEWEST_TO_GROUP`.
const ENOUGH_ALONE: f64 = 150.0;
const FEWEST_TO_GROUP: f64 = 10.0;
/// Other tools want 100 effective draws in each chain, by estimates of their own that are noisy.
const ENOUGH_FOR_OTHERS: f64 = 400.0;
/// More draws of a quantity than this tell R-hat and the tails nothing new. Leaving them unranked
/// bounds the time and memory of a summary, which can't be interrupted.
const MOST_RANKED: usize = 1 << 18;

/// All that is known of a run's quantities.
pub(super) struct Findings {
    each: Vec<Finding>,
    /// In these, a mean that is withheld doesn't count towards the precision target.
    pub(super) moments: Moments,
    draws: Draws,
    rhat_limit: f64,
    /// Whether R-hat compares superchains.
    pub(super) is_nested: bool,
}

struct Finding {
    estimate: Estimate,
    kind: Kind,
    is_auxiliary: bool,
    is_reported: bool,
    /// Whether its mean was asked for.
    is_estimate: bool,
    spread: Spread,
    /// The Pareto shape of its tails, if they are too heavy for a variance.
    heavy_tail: Option<f64>,
}

impl Findings {
    /// `target` is the effective size that the run aims for, if it does.
    pub(super) fn new(tallies: &[&Tally], quantities: &[Quantity], target: Option<f64>) -> Self {
        let mut moments = Moments::new(tallies, quantities);
        let draws = Draws::new(tallies, quantities);
        let most = (MOST_VALUES / quantities.len().max(1)).clamp(4 * FEWEST_DRAWS, MOST_RANKED);
        let thinned = draws.thinned(most, FEWEST_DRAWS);
        let ranked = thinned.as_ref().unwrap_or(&draws);
        let (ess, chains) = (moments.least_ess().unwrap_or(0.0), moments.chains as f64);
        let are_short = ess >= FEWEST_TO_GROUP * chains
            && ess.min(target.unwrap_or(ess)) < ENOUGH_ALONE * chains;
        let ranker = Ranker::new(ranked.chains(), ranked.per_chain()).nested(are_short);
        let each = quantities.par_iter().enumerate().map(|(index, quantity)| {
            let mut shape = ranker.shape(ranked.column(index));
            if thinned.is_some() {
                shape.refine(draws.column(index));
            }
            let mut estimate = Estimate::new(quantity, index, &moments, &shape);
            let (&Quantity { kind, is_auxiliary, is_reported, has_moments, .. }, spread) =
                (quantity, moments.spreads[index]);
            let may_be_heavy = is_reported && !has_moments && spread.ess().is_some();
            let heavy_tail = shape.heavy_tail.filter(|_| may_be_heavy);
            if heavy_tail.is_some() {
                let ess = estimate.rhat.map(|rhat| ranker.ess(rhat));
                estimate = estimate.withheld(ess);
            }
            let is_estimate = quantity.needs_mean && !is_auxiliary;
            Finding { estimate, kind, is_auxiliary, is_reported, is_estimate, spread, heavy_tail }
        });
        let each: Vec<Finding> = each.collect();
        for (counts, found) in moments.counts.iter_mut().zip(&each) {
            *counts &= found.heavy_tail.is_none();
        }
        // Among very many quantities with few stored draws, noise alone passes the usual limit.
        let rhat_limit = RHAT_LIMIT.max(ranker.worst_luck(quantities.len()));
        let is_nested = ranker.is_nested();
        Self { each, rhat_limit, is_nested, moments, draws }
    }

    /// How many times longer well-mixed chains would need to be for R-hat to pass.
    pub(super) fn disagreement(&self) -> f64 {
        let worst = self.compared().filter_map(|found| found.estimate.rhat).fold(1.0, f64::max);
        (worst * worst - 1.0) / (self.rhat_limit * self.rhat_limit - 1.0)
    }

    /// Whether a mean that was asked for may not exist.
    pub(super) fn heavy_tails(&self) -> bool {
        self.judged().any(|found| found.heavy_tail.is_some() && found.is_estimate)
    }

    pub(super) fn any_undefined(&self) -> bool {
        self.judged().any(|found| found.spread == Spread::Undefined)
    }

    pub(super) fn into_run(self, effort: Effort, most_draws: Option<usize>) -> Run {
        let (warnings, agree) = (self.warnings(), self.disagreement() <= 1.0);
        let mut draws = self.draws.at_most(most_draws.unwrap_or(usize::MAX));
        let each = self.moments.least_ess().unwrap_or(0.0) / self.moments.chains as f64;
        draws.are_short = agree && each.min(draws.per_chain() as f64) < ENOUGH_FOR_OTHERS;
        let reported = self.each.into_iter().filter(|found| found.is_reported);
        Run {
            warnings,
            estimates: reported.map(|found| found.estimate).collect(),
            draws,
            batches: self.moments.batches,
            effort,
        }
    }

    fn warnings(&self) -> Vec<Warning> {
        let any = |test: fn(&Finding) -> bool| {
            worst(self.judged(), |found| test(found).then_some(0.0)).map(|(quantity, _)| quantity)
        };
        let limit = self.rhat_limit;
        let high_rhat = |found: &Finding| found.estimate.rhat.filter(|&rhat| rhat > limit);
        let low_ess = |found: &Finding| found.estimate.ess.filter(|&ess| ess < LEAST_ESS);
        let heavy = |is_estimate: bool| {
            let shape = |it: &Finding| it.heavy_tail.filter(|_| it.is_estimate == is_estimate);
            let (quantity, shape) = worst(self.each.iter(), shape)?;
            Some(Warning::HeavyTails { quantity, shape, is_estimate })
        };
        let warnings = [
            any(|found| found.spread == Spread::Undefined).map(Warning::Undefined),
            any(|found| found.spread == Spread::Frozen).map(Warning::NeverMoved),
            heavy(true),
            heavy(false),
            worst(self.compared(), high_rhat).map(|(quantity, rhat)| Warning::ChainsDisagree {
                quantity,
                rhat,
                limit,
            }),
            worst(self.judged(), |found| low_ess(found).map(|ess| -ess)).map(|(quantity, ess)| {
                Warning::FewDraws { quantity, ess: -ess, needed: LEAST_ESS }
            }),
            any(Finding::never_seen).map(Warning::NeverSeen),
        ];
        warnings.into_iter().flatten().collect()
    }

    fn judged(&self) -> impl DoubleEndedIterator<Item = &Finding> + Clone {
        self.compared().filter(|found| found.is_reported)
    }

    /// Those that the chains must agree about.
    fn compared(&self) -> impl DoubleEndedIterator<Item = &Finding> + Clone {
        self.each.iter().filter(|found| !found.is_auxiliary)
    }
}

/// The quantity with the highest `badness`, of those that have any.
fn worst<'a>(
    findings: impl DoubleEndedIterator<Item = &'a Finding> + Clone,
    badness: impl Fn(&Finding) -> Option<f64>,
) -> Option<(Culprit, f64)> {
    let bad = findings.filter_map(|found| Some((&found.estimate.name, badness(found)?)));
    let (name, worst) = bad.clone().rev().max_by(|a, b| a.1.total_cmp(&b.1))?;
    Some((Culprit { name: name.clone(), others: bad.count() - 1 }, worst))
}

impl Finding {
    fn never_seen(&self) -> bool {
        self.spread == Spread::Constant && self.kind != Kind::Discrete && self.estimate.mean == 0.0
    }
}
