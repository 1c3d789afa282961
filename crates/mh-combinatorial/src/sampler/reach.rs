//! Noticing that chains can't get everywhere, which their own draws may never show.

use mh_core::{Driver, Generator, Run, Warning};

use super::problem::Problem;
use super::states::States;
use crate::doubt::Doubt;
use crate::error::Error;
use crate::method::Method;
use crate::moves::Change;

/// Chains from this many separate starts show by disagreeing that they can't reach each other.
pub(super) const DISPERSED: usize = 16;

/// The most of the time limit that scouts may take.
const SCOUTING_SHARE: f64 = 0.1;
/// The most tries that they make, times the size of a state: a second or two of work.
const SCOUTING_WORK: usize = 50_000_000;
/// A scout is stranded after this many detours that bring it no nearer.
const DETOURS: usize = 24;

/// Sends a scout from each of `others` towards `home`, by the sampler's own moves and through
/// states of positive weight. Returns the start of one that stops getting any nearer.
pub(super) fn stranded(
    problem: &Problem,
    home: &[usize],
    others: &[Vec<usize>],
    generator: &mut Generator,
    driver: &Driver,
) -> Result<Option<Vec<usize>>, Error> {
    let others = &others[..others.len().min(DISPERSED)];
    let is_free = problem.form.is_some_and(|form| form.constraints.is_empty());
    if others.is_empty() || (is_free && problem.method != Method::Exchange) {
        return Ok(None);
    }
    let mut states = States::new(problem, others);
    let mut scouts: Vec<Scout> = others.iter().map(|other| Scout::new(other, home)).collect();
    let deadline = driver.spent() + SCOUTING_SHARE;
    for _ in 0..SCOUTING_WORK / home.len() {
        let all_home = scouts.iter().all(|scout| scout.nearest == 0);
        if all_home || driver.spent() > deadline || driver.stopped().is_some() {
            break;
        }
        let tries: Vec<(Change, isize)> = (scouts.iter().enumerate())
            .map(|(lane, scout)| scout.try_move(problem, &mut states, lane, home, generator))
            .collect();
        let log_weights = states.log_weights()?;
        for (lane, (scout, (change, further))) in scouts.iter_mut().zip(tries).enumerate() {
            if log_weights[lane].is_finite() {
                scout.distance += further;
            } else {
                states.apply(lane, change);
            }
            scout.idle = if scout.distance < scout.nearest { 0 } else { scout.idle + 1 };
            scout.nearest = scout.nearest.min(scout.distance);
            if scout.nearest > 0 && scout.idle > DETOURS * patience(home) {
                return Ok(Some(others[lane].clone()));
            }
        }
    }
    Ok(None)
}

/// Tries enough to hit on the one pair of entries that needs to change, as a rule.
fn patience(home: &[usize]) -> usize {
    200 + 20 * home.len()
}

struct Scout {
    /// How many of its entries differ from home's.
    distance: isize,
    nearest: isize,
    /// Tries since it last came nearer than ever.
    idle: usize,
}

impl Scout {
    fn new(state: &[usize], home: &[usize]) -> Self {
        let distance = state.iter().zip(home).filter(|(a, b)| a != b).count() as isize;
        Self { distance, nearest: distance, idle: 0 }
    }

    /// Makes a move that tends homewards, and says how much further away it leads.
    fn try_move(
        &self,
        problem: &Problem,
        states: &mut States,
        lane: usize,
        home: &[usize],
        generator: &mut Generator,
    ) -> (Change, isize) {
        // Choosing is far cheaper than weighing, so look through many moves for a good one.
        let looks = if self.nearest == 0 { 0 } else { 1 + home.len() / 4 };
        // When it has been held up, it wanders to get round the wall, further each time.
        let wandering = self.idle % patience(home) < 4 * (self.idle / patience(home));
        for _ in 0..looks {
            let is_set = |bit| states.entry(lane, bit) != 0.0;
            let Some(change) = problem.method.draw(problem.space, is_set, generator) else {
                continue;
            };
            let astray = |states: &States| {
                change.positions().filter(|&at| states.entry(lane, at) != home[at] as f64).count()
                    as isize
            };
            let before = astray(states);
            states.apply(lane, change);
            let further = astray(states) - before;
            if wandering || (further <= 0 && before > 0) {
                return (change, further);
            }
            states.apply(lane, change);
        }
        (Change::Stay, 0)
    }
}

/// A fault if every chain that began all set still has more bits set than any that began all clear.
///
/// They are then held in two phases, in shares that owe nothing to those phases' weights, though
/// what is reported may differ too little between them for R-hat to show it.
pub(super) fn held_apart(
    problem: &Problem,
    starts: &[Vec<usize>],
    ends: &[Vec<usize>],
) -> Result<Option<Warning>, Error> {
    /// Chains that mix end in that order by chance once in 12,870 runs, with this many of each.
    const FEWEST: usize = 8;
    let bits = problem.space.bits();
    let count = |state: &[usize]| bits.iter().map(|&bit| state[bit]).sum::<usize>();
    let ends_from = |start_count: usize| -> Vec<&Vec<usize>> {
        let own = starts.iter().zip(ends).filter(|(start, _)| count(start) == start_count);
        own.map(|(_, end)| end).collect()
    };
    let (clear, set) = (ends_from(0), ends_from(bits.len()));
    let are_in_order = || clear.iter().all(|low| set.iter().all(|high| count(low) < count(high)));
    if clear.len().min(set.len()) < FEWEST || !are_in_order() {
        return Ok(None);
    }
    // Phases that are mirror images weigh the same, and R-hat sees whatever tells them apart.
    let mut states: Vec<Vec<usize>> = set[..FEWEST].iter().map(|&end| end.clone()).collect();
    states.extend_from_within(..);
    for image in &mut states[FEWEST..] {
        bits.iter().for_each(|&bit| image[bit] ^= 1);
    }
    let logs = States::new(problem, &states).log_weights()?;
    let is_mirrored = |at: usize| (logs[at] - logs[FEWEST + at]).abs() < 1e-6;
    Ok((!(0..FEWEST).all(is_mirrored)).then(|| Doubt::PhasesApart.into()))
}

/// The fault of a method that can't get from one state to another.
pub(super) fn reducible(method: Method, from: &[usize], to: Vec<usize>) -> Warning {
    Doubt::Reducible { method, from: from.to_vec(), to }.into()
}

/// A fault if a trusted run is further from the exact answer than chance explains.
pub(crate) fn compare(run: &Run, exact: &Run) -> Option<Warning> {
    if !run.trusted() {
        return None;
    }
    let (sampled, exact) =
        run.estimates.iter().zip(&exact.estimates).find(|(sampled, exact)| {
            // A quantity that hardly ever varies has no useful standard error of its own.
            let error = (sampled.high - sampled.low)
                .max(4.0 * exact.sd / 100.0)
                .max(1e-12 * exact.mean.abs());
            (sampled.mean - exact.mean).abs() > 1.5 * error
        })?;
    Some(
        Doubt::Stuck { name: sampled.name.clone(), sampled: sampled.mean, exact: exact.mean }
            .into(),
    )
}
