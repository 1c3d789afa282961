//! Notay and Vassilevski's K-cycle: a sweep, a correction from the level below, and a sweep back,
//! with a few such cycles combined by a Krylov method at every level.

use std::iter::zip;

use super::aggregate::{Grouping, members};
use super::level::Level;
use crate::arithmetic::add_scaled;
use crate::eliminate::{Fundamental, Tree};
use crate::error::Error;
use crate::limits::Limits;
use crate::lists::Lists;
use crate::moves::Moves;
use crate::parallel;
use crate::region::{Direction, Region};
use crate::table::Table;

/// A network of no more states than this is eliminated.
pub(super) const COARSEST: usize = 400;
/// How many earlier directions the finest level keeps.
const KEPT: usize = 4;

/// A network's equations at every level.
#[derive(Debug)]
pub(super) struct Hierarchy {
    stages: Vec<Stage>,
    /// `None` if no state is left.
    coarsest: Option<Fundamental<f64>>,
    direction: Direction,
}

#[derive(Debug)]
struct Stage {
    level: Level,
    group_of: Vec<u32>,
    members: Lists<u32>,
    /// How many cycles the level below is given: two, unless that would cost more than this level.
    cycles_below: usize,
}

/// The vectors that one stage works in.
#[derive(Default)]
pub(super) struct Scratch {
    smoothed: Vec<f64>,
    /// For each direction z that is kept, z and its image z − W z, and a weighted product of them.
    directions: Vec<(Vec<f64>, Vec<f64>, f64)>,
}

impl Hierarchy {
    pub(super) fn new(
        mut network: Moves<f64>,
        direction: Direction,
        limits: &Limits,
    ) -> Result<Self, Error> {
        let (mut stages, is_closed) = (Vec::new(), matches!(direction, Direction::Inflow));
        while stages.is_empty() || network.states() > COARSEST {
            limits.check()?;
            let (level, mut grouping) =
                parallel::join(|| Level::new(&network, direction), || Grouping::new(&network));
            if is_closed && grouping.coarse.states() <= COARSEST {
                grouping.put_busiest_last();
            }
            let Grouping { group_of, coarse } = grouping;
            // Only flows that have overflowed or underflowed can't be grouped.
            if coarse.states() == network.states() {
                return Err(Error::NotConverged);
            }
            let cycles_below = if 2 * coarse.count() < network.count() { 2 } else { 1 };
            stages.push(Stage {
                level,
                members: members(&group_of, coarse.states()),
                group_of,
                cycles_below,
            });
            network = coarse;
        }
        // The equations of a closed class leave the scale open, so the last state is held at 0. It
        // takes up all the others' rounding, which only a busy state can afford.
        let solved = network.states().saturating_sub(usize::from(is_closed));
        let coarsest = (solved > 0).then(|| eliminated(&network, solved, limits));
        Ok(Self { stages, coarsest: coarsest.transpose()?, direction })
    }

    /// The flow out of each state.
    pub(super) fn totals(&self) -> &[f64] {
        &self.stages[0].level.totals
    }

    /// Solves x = `residual` + W x, a cycle at a time, for as long as `go_on` says when it is shown
    /// what is left of the residual.
    pub(super) fn solve(
        &self,
        residual: &mut [f64],
        go_on: &mut (dyn FnMut(&[f64]) -> bool + Send),
        limits: &Limits,
    ) -> Result<Vec<f64>, Error> {
        let mut scratch: Vec<_> = self.stages.iter().map(|_| Scratch::default()).collect();
        parallel::in_pool(|| self.combine_cycles(0, residual, go_on, &mut scratch, limits))
    }

    /// Each cycle gives a direction, which is made conjugate to the last few and then followed.
    fn combine_cycles(
        &self,
        depth: usize,
        residual: &mut [f64],
        go_on: &mut dyn FnMut(&[f64]) -> bool,
        scratch: &mut [Scratch],
        limits: &Limits,
    ) -> Result<Vec<f64>, Error> {
        let (level, size) = (&self.stages[depth].level, residual.len());
        let (Scratch { smoothed, directions }, below) =
            scratch.split_first_mut().expect("one for each stage");
        smoothed.resize(size, 0.0);
        let (mut solution, mut cycles) = (vec![0.0; size], 0);
        while go_on(residual) {
            limits.check()?;
            let kept = cycles.min(KEPT);
            if directions.len() == kept {
                directions.push((vec![0.0; size], vec![0.0; size], 0.0));
            } else if cycles > kept {
                directions.rotate_left(1);
            }
            let (earlier, [(direction, image, pivot), ..]) = directions.split_at_mut(kept) else {
                unreachable!("there is room for one more")
            };
            level.sweep_forwards(residual, smoothed, image);
            self.correct(depth, image, smoothed, below, limits)?;
            level.sweep_backwards(residual, smoothed, direction, image);
            for (old, old_image, old_pivot) in &*earlier {
                let overlap = weighted_dot(level, old, image) / old_pivot;
                add_both(level, [(direction, -overlap, old), (image, -overlap, old_image)]);
            }
            *pivot = weighted_dot(level, direction, image);
            let length = weighted_dot(level, direction, residual) / *pivot;
            if !length.is_finite() {
                break;
            }
            add_both(level, [(&mut solution, length, direction), (residual, -length, image)]);
            cycles += 1;
        }
        Ok(solution)
    }

    /// Adds to `values` what the levels below make of their `residual`.
    fn correct(
        &self,
        depth: usize,
        residual: &[f64],
        values: &mut [f64],
        scratch: &mut [Scratch],
        limits: &Limits,
    ) -> Result<(), Error> {
        let Stage { level, group_of, members, cycles_below } = &self.stages[depth];
        let below = self.stages.get(depth + 1);
        let gathered = |group: usize| {
            let flows = members[group]
                .iter()
                .map(|&state| residual[state as usize] * level.totals[state as usize]);
            flows.sum::<f64>() / below.map_or(1.0, |below| below.level.totals[group])
        };
        let mut sources = parallel::tabulate(members.len(), level.block_length / 8, gathered);
        let correction = match (below, &self.coarsest, self.direction) {
            (Some(_), ..) => {
                let mut cycles = 0..*cycles_below;
                self.combine_cycles(
                    depth + 1,
                    &mut sources,
                    &mut |_| cycles.next().is_some(),
                    scratch,
                    limits,
                )?
            }
            (None, None, _) => return Ok(()),
            (None, Some(last), Direction::Inflow) => {
                last.visits(sources[..members.len() - 1].to_vec(), limits)?
            }
            (None, Some(last), Direction::Outflow) => {
                last.total_costs(&Table::column(sources), limits)?.entries
            }
        };
        let blocks = values.chunks_mut(level.block_length).zip(group_of.chunks(level.block_length));
        parallel::for_each(blocks, |(values, groups)| {
            zip(values, groups).for_each(|(value, &group)| {
                *value += correction.get(group as usize).unwrap_or(&0.0)
            });
        });
        Ok(())
    }
}

/// The elimination of the first `count` states of a small network.
pub(super) fn eliminated(
    network: &Moves<f64>,
    count: usize,
    limits: &Limits,
) -> Result<Fundamental<f64>, Error> {
    let states: Vec<_> = (0..count).collect();
    let region = Region::first(network, &states);
    let tree = Tree::plan(&region, limits)?.expect("so few states can be eliminated");
    Fundamental::new(&region, tree, limits)
}

/// Σ aᵢ bᵢ, weighted by the states' flows.
fn weighted_dot(level: &Level, a: &[f64], b: &[f64]) -> f64 {
    let block = |(at, totals): (usize, &[f64])| {
        let (a, b) = (
            &a[at * level.block_length..][..totals.len()],
            &b[at * level.block_length..][..totals.len()],
        );
        let mut lanes = [0.0; 8];
        for ((totals, a), b) in zip(totals.chunks(8), a.chunks(8)).zip(b.chunks(8)) {
            match (totals.first_chunk::<8>(), a.first_chunk::<8>(), b.first_chunk::<8>()) {
                (Some(totals), Some(a), Some(b)) => {
                    lanes = std::array::from_fn(|at| lanes[at] + totals[at] * a[at] * b[at])
                }
                _ => (0..totals.len()).for_each(|at| lanes[at] += totals[at] * a[at] * b[at]),
            }
        }
        lanes.iter().sum::<f64>()
    };
    parallel::map(level.totals.chunks(level.block_length).enumerate(), block).iter().sum()
}

/// Adds multiples of two vectors to two others.
fn add_both(level: &Level, jobs: [(&mut [f64], f64, &[f64]); 2]) {
    for (sums, factor, terms) in jobs {
        let blocks = sums.chunks_mut(level.block_length).zip(terms.chunks(level.block_length));
        parallel::for_each(blocks, |(sums, terms)| add_scaled(sums, &factor, terms));
    }
}
