//! Chains that advance in lockstep, one in each lane.
//!
//! The inlined methods belong inside `vectorised!`: for a cheap target, a step is only a few
//! hundred instructions.

use std::mem::{swap, take};
use std::ops::AddAssign;
use std::slice::{from_mut, from_ref};

use mh_core::{Batch, Driver, Evaluate, Outputs, Streams, TargetError, Tempering, log_acceptance};
use mh_lanes::{Generator, Lanes, row_by_row, vectorised};

use crate::differences::central_differences;
use crate::rows::{Point, copy_where, mask, pack, point_in, sum};
use crate::transform::{Constrainer, Evaluator, Transformed};
use crate::undefined::harmful_nan;

/// How much arithmetic on one point passes between looks at the clock.
const WORK_PER_POLL: usize = 100_000;

/// What a step did, over all the chains of a block. Those of several steps add up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StepInfo {
    /// How many proposals were made.
    pub proposals: u64,
    /// How many of them were accepted.
    pub accepted: u64,
    /// How many Hamiltonian trajectories diverged.
    pub divergences: u64,
    /// At how many points the target was evaluated.
    pub evaluations: u64,
}

impl StepInfo {
    /// The share of the proposals that were accepted; 0 if there were none.
    pub fn acceptance(&self) -> f64 {
        self.accepted as f64 / self.proposals.max(1) as f64
    }
}

impl AddAssign for StepInfo {
    fn add_assign(&mut self, other: Self) {
        self.proposals += other.proposals;
        self.accepted += other.accepted;
        self.divergences += other.divergences;
        self.evaluations += other.evaluations;
    }
}

/// A block of chains, one in each lane: where they are, their target and their random numbers.
///
/// Points are a row of [`Lanes`] for each coordinate. They are unconstrained, as by
/// [`Bounds::unconstrain`](crate::Bounds::unconstrain), under the automatic and Hamiltonian
/// proposals, and on the variables' own scale under the others.
pub struct State<'a> {
    pub(crate) points: Vec<Lanes>,
    pub(crate) log_density: Lanes,
    pub(crate) proposal: Vec<Lanes>,
    /// A mask of the chains whose last trajectory diverged.
    pub(crate) diverged: Lanes,
    pub(crate) generator: Generator,
    /// The number of the first chain, which with the seed decides the streams.
    pub(crate) first: u64,
    /// It changes whenever the points or their density may have, so a kernel can tell whether
    /// what it remembers of them still holds. It is never 0.
    pub(crate) version: u64,
    pub(crate) driver: Driver,
    chains: usize,
    /// A mask of the lanes that hold those.
    pub(crate) live: Lanes,
    view: View<'a>,
    /// The latest proposal at which the density was NaN.
    undefined: Option<Point>,
}

/// The target as the present kernel sees it.
struct View<'a> {
    evaluator: Evaluator<'a>,
    has_gradient: bool,
    cost: usize,
    /// Absent if it is 1 in every lane.
    beta: Option<Lanes>,
    /// The subsets that the kernel is confined to, each within the one before.
    subsets: Vec<Subset>,
    /// Since they were last reported, and since the last look at the clock.
    evaluations: u64,
    work: usize,
}

/// Some coordinates, and room for the rows of all of them while a kernel sees only those.
#[derive(Clone, Default)]
pub(super) struct Subset {
    coordinates: Vec<usize>,
    points: Vec<Lanes>,
    proposal: Vec<Lanes>,
    gradient: Vec<Lanes>,
}

impl<'a> State<'a> {
    /// How many lanes hold a chain. The rest are padding.
    pub fn chains(&self) -> usize {
        self.chains
    }

    /// Where the chains are.
    pub fn points(&self) -> &[Lanes] {
        &self.points
    }

    /// The log density there, at each lane's [`beta`](Self::beta).
    pub fn log_density(&self) -> &Lanes {
        &self.log_density
    }

    /// The power of the likelihood in each lane's target. It begins as 1.
    pub fn beta(&self) -> Lanes {
        self.view.beta.unwrap_or(Lanes::splat(1.0))
    }

    /// Gives each lane the target `prior * likelihood^beta`. The sampler records the chains as it
    /// finds them after each step, whatever their `beta`.
    ///
    /// # Errors
    /// If the target fails.
    pub fn set_beta(&mut self, beta: Lanes) -> Result<(), TargetError> {
        self.view.beta = beta.any(|beta| beta != 1.0).then_some(beta);
        self.version += 1;
        self.log_density = self.view.log_density(Batch::new(&self.points, self.chains))?;
        Ok(())
    }

    /// Takes a Metropolis–Hastings step in every chain.
    ///
    /// `propose(from, to, generator)` changes `to`, which begins as a copy of `from`, and returns
    /// `ln q(from | to) - ln q(to | from)`. That is zero for a symmetric proposal. A point out of
    /// bounds is a rejection.
    ///
    /// # Errors
    /// If the target fails.
    pub fn propose(
        &mut self,
        propose: impl FnOnce(&[Lanes], &mut [Lanes], &mut Generator) -> Lanes,
    ) -> Result<StepInfo, TargetError> {
        self.proposal.copy_from_slice(&self.points);
        let log_hastings = propose(&self.points, &mut self.proposal, &mut self.generator);
        self.try_proposal(&log_hastings)
    }

    /// A block with a chain at each of `starts`, whose streams are numbered from `first`.
    pub(crate) fn new(
        target: &Transformed<'a>,
        starts: &[Point],
        driver: &Driver,
        (streams, first): (Streams, u64),
    ) -> Result<Self, TargetError> {
        let generator = streams.lanes(driver.plan().seed, first);
        Ok(Self { first, ..Self::of_rows(target, pack(starts), starts.len(), driver, generator)? })
    }

    /// A block with a chain in each of the first lanes of `points`.
    pub(crate) fn of_rows(
        target: &Transformed<'a>,
        points: Vec<Lanes>,
        chains: usize,
        driver: &Driver,
        generator: Generator,
    ) -> Result<Self, TargetError> {
        let mut evaluator = target.evaluator();
        Ok(Self {
            log_density: evaluator.log_density(Batch::new(&points, chains))?,
            proposal: points.clone(),
            points,
            diverged: Lanes::ZERO,
            generator,
            first: 0,
            version: 1,
            driver: driver.clone(),
            chains,
            live: mask(|lane| lane < chains),
            view: View {
                evaluator,
                has_gradient: target.hints().has_gradient,
                cost: target.cost(),
                beta: None,
                subsets: Vec::new(),
                evaluations: 0,
                work: 0,
            },
            undefined: None,
        })
    }

    /// The points, and the means of taking them to the target's, which is free between steps.
    #[inline(always)]
    pub(crate) fn with_constrainer(&mut self) -> (&[Lanes], &mut Constrainer) {
        (&self.points, &mut self.view.evaluator.constrainer)
    }

    pub(crate) fn is_tempered(&self) -> bool {
        self.view.beta.is_some()
    }

    /// Whether the run must end. A step that evaluates many times should ask between them.
    #[inline(always)]
    pub(crate) fn must_stop(&mut self) -> bool {
        self.view.work > WORK_PER_POLL && {
            self.view.work = 0;
            self.driver.stopped().is_some()
        }
    }

    /// Evaluates the proposal, and applies the accept rule to it.
    pub(crate) fn try_proposal(&mut self, log_hastings: &Lanes) -> Result<StepInfo, TargetError> {
        vectorised!(|_| {
            let mut proposed = [Lanes::ZERO];
            self.view.evaluate(Batch::new(&self.proposal, self.chains), &mut proposed)?;
            let taken = self.accept_or_reject(&proposed[0], log_hastings);
            Ok(self.report(&taken))
        })
    }

    /// The log density at the proposal's first `lanes` lanes, which may be more than hold chains.
    #[inline(always)]
    pub(crate) fn evaluate(&mut self, lanes: usize) -> Result<Lanes, TargetError> {
        self.view.log_density(Batch::new(&self.proposal, lanes))
    }

    /// Writes the log density at the proposal, and then its gradient. The coordinates' `scales`
    /// size the finite differences, should the target have no gradient.
    #[inline(always)]
    pub(crate) fn gradient(
        &mut self,
        scales: &[f64],
        out: &mut [Lanes],
    ) -> Result<(), TargetError> {
        let Self { view, proposal, chains, .. } = self;
        if view.has_gradient {
            return view.evaluate(Batch::new(proposal, *chains), out);
        }
        let mut log_density = |rows: &[Lanes]| view.log_density(Batch::new(rows, *chains));
        central_differences(&mut log_density, proposal, scales, out)
    }

    /// Moves the lanes whose proposals pass the accept rule, and returns a mask of them.
    #[inline(always)]
    pub(crate) fn accept_or_reject(&mut self, proposed: &Lanes, log_hastings: &Lanes) -> Lanes {
        let taken = self.decide(proposed, log_hastings);
        copy_where(&taken, &self.proposal, &mut self.points);
        copy_where(&taken, from_ref(proposed), from_mut(&mut self.log_density));
        self.version += 1;
        taken
    }

    /// A mask of the lanes whose proposals pass the accept rule.
    #[inline(always)]
    pub(crate) fn decide(&mut self, proposed: &Lanes, log_hastings: &Lanes) -> Lanes {
        let log_chances = Lanes::from_fn(
            #[inline(always)]
            |lane| {
                // Both densities are tempered already.
                let ratio = proposed[lane] - self.log_density[lane];
                let log_chance = log_acceptance(ratio, log_hastings[lane], 1.0);
                // A chain that landed on a pole would never leave it.
                if proposed[lane] == f64::INFINITY { f64::NEG_INFINITY } else { log_chance }
            },
        );
        let taken = self.generator.coins(&log_chances);
        if proposed.any(f64::is_nan) {
            self.note_undefined(proposed);
        }
        taken
    }

    /// The account of one proposal in each chain, of which those in the mask were taken.
    #[inline(always)]
    pub(crate) fn report(&mut self, taken: &Lanes) -> StepInfo {
        let accepted = sum(&(*taken * self.live)) as u64;
        let evaluations = take(&mut self.view.evaluations);
        StepInfo { proposals: self.chains as u64, accepted, divergences: 0, evaluations }
    }

    /// Moves every lane to the proposal in one of them.
    pub(crate) fn gather_at(&mut self, lane: usize, log_density: f64) {
        vectorised!(|_| for (point, proposal) in self.points.iter_mut().zip(&self.proposal) {
            row_by_row();
            *point = Lanes::splat(proposal[lane]);
        });
        self.log_density = Lanes::splat(log_density);
        self.version += 1;
    }

    /// Remembers a lane of the proposal, which was evaluated last, where `proposed` is NaN.
    #[cold]
    pub(crate) fn note_undefined(&mut self, proposed: &Lanes) {
        if let Some(lane) = proposed[..self.chains].iter().position(|value| value.is_nan()) {
            let whole = self.view.subsets.first().map_or(&self.proposal, |subset| &subset.points);
            self.undefined = Some(point_in(whole, lane));
        }
    }

    /// A proposed point where the density was NaN, unless that was only overflow in a far tail.
    pub(crate) fn harmful_nan(&mut self) -> Result<Option<Point>, TargetError> {
        let Some(undefined) = self.undefined.take() else { return Ok(None) };
        let higher = |a: &usize, b: &usize| self.log_density[*a].total_cmp(&self.log_density[*b]);
        let highest = point_in(&self.points, (0..self.chains).max_by(higher).unwrap_or(0));
        harmful_nan(&mut |points| self.view.log_density(points), &highest, &undefined)
    }

    /// Does `work` on chains that have only the coordinates of `subset`, the others held still.
    pub(super) fn within<R>(
        &mut self,
        subset: &mut Subset,
        work: impl FnOnce(&mut Self) -> R,
    ) -> R {
        gather(&self.points, &subset.coordinates, &mut subset.points);
        self.swap_rows(subset);
        self.view.subsets.push(take(subset));
        let result = work(self);
        *subset = self.view.subsets.pop().unwrap_or_default();
        self.swap_rows(subset);
        scatter(&subset.points, &subset.coordinates, &mut self.points);
        result
    }

    pub(super) fn has_all_coordinates(&self) -> bool {
        self.view.subsets.is_empty()
    }

    fn swap_rows(&mut self, subset: &mut Subset) {
        swap(&mut self.points, &mut subset.points);
        swap(&mut self.proposal, &mut subset.proposal);
        self.version += 1;
    }
}

impl View<'_> {
    #[inline(always)]
    fn log_density(&mut self, points: Batch<'_>) -> Result<Lanes, TargetError> {
        let mut log_density = [Lanes::ZERO];
        self.evaluate(points, &mut log_density)?;
        Ok(log_density[0])
    }

    #[inline(always)]
    fn evaluate(&mut self, points: Batch<'_>, out: &mut [Lanes]) -> Result<(), TargetError> {
        self.evaluations += points.len() as u64;
        self.work = self.work.saturating_add(self.cost);
        if self.beta.is_none() && self.subsets.is_empty() {
            return self.evaluator.evaluate(points, Outputs::new(out));
        }
        evaluate_within(&mut self.evaluator, &mut self.subsets, self.beta.as_ref(), points, out)
    }
}

/// Evaluates points that have only the coordinates of the last of `subsets`.
fn evaluate_within(
    evaluator: &mut Evaluator,
    subsets: &mut [Subset],
    beta: Option<&Lanes>,
    points: Batch<'_>,
    out: &mut [Lanes],
) -> Result<(), TargetError> {
    let Some((subset, outer)) = subsets.split_last_mut() else {
        let [log_prior, log_likelihood] = &mut [Lanes::ZERO; 2];
        let tempering = beta.map(|beta| Tempering { beta, log_prior, log_likelihood });
        return evaluator.evaluate(points, Outputs { tempering, ..Outputs::new(out) });
    };
    scatter(points.rows(), &subset.coordinates, &mut subset.points);
    let whole = Batch::new(&subset.points, points.len());
    if out.len() == 1 {
        return evaluate_within(evaluator, outer, beta, whole, out);
    }
    subset.gradient.resize(1 + subset.points.len(), Lanes::ZERO);
    evaluate_within(evaluator, outer, beta, whole, &mut subset.gradient)?;
    out[0] = subset.gradient[0];
    gather(&subset.gradient[1..], &subset.coordinates, &mut out[1..]);
    Ok(())
}

impl Subset {
    pub(super) fn new(mut coordinates: Vec<usize>) -> Self {
        coordinates.sort_unstable();
        coordinates.dedup();
        let points = vec![Lanes::ZERO; coordinates.len()];
        Self { coordinates, proposal: points.clone(), points, gradient: Vec::new() }
    }

    /// Its highest coordinate.
    pub(super) fn last(&self) -> Option<usize> {
        self.coordinates.last().copied()
    }
}

fn gather(whole: &[Lanes], coordinates: &[usize], part: &mut [Lanes]) {
    part.iter_mut().zip(coordinates).for_each(|(row, &index)| *row = whole[index]);
}

fn scatter(part: &[Lanes], coordinates: &[usize], whole: &mut [Lanes]) {
    part.iter().zip(coordinates).for_each(|(row, &index)| whole[index] = *row);
}
