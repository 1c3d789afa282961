//! Trying every state of a small space.

use mh_core::optimise::{Found, Objective, Relation};
use mh_core::{Batch, Driver, TargetError, parallel};
use mh_lanes::{Lanes, WIDTH};

use crate::space::Space;

/// The states in one thread's task.
const CHUNK: usize = 1 << 12;
/// If the listing takes more of the time limit than this, annealing gets the rest.
const MOST_TIME: f64 = 0.5;

/// The first of the best of a space's `count` states, unless there isn't time to try them all.
pub(super) fn best_of_all(
    objective: &dyn Objective,
    space: &Space,
    count: usize,
    driver: &Driver,
) -> Result<Option<Found>, TargetError> {
    let best_from = |first: usize| {
        let (mut evaluator, relations) = (objective.evaluator(), objective.relations());
        let mut rows = vec![Lanes::ZERO; 1 + relations.len()];
        let (mut state, mut entries) = (space.state(0), vec![Lanes::ZERO; space.size()]);
        let mut best = Found::NOTHING;
        for first in (first..count.min(first + CHUNK)).step_by(WIDTH) {
            if driver.stopped().is_some() || driver.spent() > MOST_TIME {
                return Ok(None);
            }
            for lane in 0..WIDTH {
                space.write_state((first + lane).min(count - 1), &mut state);
                entries
                    .iter_mut()
                    .zip(&state)
                    .for_each(|(row, &it)| row[lane] = f64::from(it as u32));
            }
            let batch = Batch::new(&entries, count - first);
            evaluator(batch, &mut rows)?;
            for lane in 0..batch.len() {
                let gaps = rows[1..].iter().map(|row| row[lane]);
                let violation = Relation::total_violation(relations, gaps);
                best.improve(violation, rows[0][lane], || batch.point(lane).collect());
            }
        }
        Ok(Some(best))
    };
    let chunks = parallel::map((0..count).step_by(CHUNK), best_from).into_iter();
    let bests = chunks.collect::<Result<Option<Vec<Found>>, TargetError>>()?;
    let better = |best: Found, next: Found| if next.rank() < best.rank() { next } else { best };
    Ok(bests.and_then(|bests| bests.into_iter().reduce(better)))
}
