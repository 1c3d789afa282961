//! `generated quantities`, traced once so that it can be run on many draws at a time.

use mh_core::Lanes;
use mh_lanes::Generator;

use crate::error::{Mistake, Result, Span, mistake};
use crate::evaluate::Machine;
use crate::syntax::tree::Block;
use crate::trace::{self, Real, Replay};

pub(crate) struct Generating {
    /// Its roots are the penalty so far after each of some parts, and then the quantities.
    replay: Replay,
    parts: Vec<Span>,
}

impl Generating {
    /// There is none if a draw decides what can't be traced, such as the turns of a loop. `reported`
    /// makes what the blocks of parameters report from the `len` numbers of a draw.
    pub(crate) fn new(
        machine: &mut Machine<'_>,
        len: usize,
        reported: impl FnOnce(Vec<Real>) -> Vec<Real>,
    ) -> Option<Self> {
        let (mut parts, mut roots) = (Vec::new(), Vec::new());
        let recorded = trace::record(|| {
            trace::record_draws();
            machine.generate(&reported(trace::input(len)), &mut |span| {
                parts.push(span);
                roots.push(trace::penalty().term());
            })
        });
        let ((), trace) = recorded.ok()?;
        roots.extend(machine.report(Block::GeneratedQuantities).map(Real::term));
        Some(Self { replay: Replay::new(trace, roots)?, parts })
    }

    /// What each of at most [`WIDTH`](mh_lanes::WIDTH) draws gives.
    pub(crate) fn run(&self, draws: &[&[f64]], generator: &mut Generator) -> Vec<Result<Vec<f64>>> {
        let input = |at: usize| Lanes::from_fn(|lane| draws[lane.min(draws.len() - 1)][at]);
        let rows = self.replay.run(&input, generator);
        let (penalties, values) = rows.split_at(self.parts.len());
        let of_lane = |lane: usize| match penalties.iter().position(|it| it[lane] != 0.0) {
            Some(part) => Err(failure(self.parts[part])),
            None => Ok(values.iter().map(|row| row[lane]).collect()),
        };
        (0..draws.len()).map(of_lane).collect()
    }
}

fn failure(span: Span) -> Mistake {
    mistake!(Value, "a value here is out of its range, or is rejected").at(span)
}
