//! Dividing a long loop's rows among threads.
//!
//! A part reads the program's memory, and writes only slots of its own. Their results are then
//! gathered in order. How a loop is divided depends on the program alone, so its outputs are the
//! same on any number of threads.

use std::ops::Range;

use mh_lanes::{Lanes, row_by_row, vectorised};
use rayon::prelude::*;

use super::instruction::{Instruction, Opcode, Place, Spread};

/// The number of a part's first slot, which is past those of any program.
pub(super) const FIRST_OWN: usize = 1 << 30;

const MOST_PARTS: usize = 16;
/// This much arithmetic takes tens of microseconds, which repays waking a thread.
const LEAST_WORK: usize = 16_000;
/// Clearing and gathering a slot costs about this much. With no thread to spare that is all loss,
/// so it may add only one part in so many to a loop.
const GATHERING: usize = 6;
const WORK_PER_GATHERING: usize = 20;

/// How a loop is divided.
#[derive(Clone, Debug)]
pub(super) struct Parts {
    count: usize,
    /// Of each part, though the last may have fewer.
    rows: usize,
    slots: usize,
    first_register: usize,
    results: Vec<Written>,
}

/// Slots of the program's that a loop writes, and those that stand for them in each part.
#[derive(Clone, Debug)]
struct Written {
    shared: usize,
    own: usize,
    /// If every part adds to the whole of it, its length. Otherwise a part writes its own rows.
    whole: Option<usize>,
    /// Whether the slots hold something already, which is added to.
    is_added_to: bool,
}

impl Parts {
    /// There are none if the loop is too short, or writes too much, to be worth dividing.
    pub(super) fn new(
        body: &[Instruction],
        (rows, tile_rows): (usize, usize),
        registers: Range<usize>,
    ) -> Option<Self> {
        let work = rows * body.iter().map(|step| step.opcode.cost()).sum::<usize>();
        if work < 2 * LEAST_WORK {
            return None;
        }
        let mut results: Vec<Written> = Vec::new();
        for step in body.iter().filter(|step| step.target.spread != Spread::Register) {
            let written = Written::by(step)?;
            if !results.iter().any(|other| other.is_at(step.target)) {
                results.push(written);
            }
        }
        let by_rows = rows * results.iter().filter(|it| it.whole.is_none()).count();
        let wholes: usize = results.iter().filter_map(|it| it.whole).sum();
        let affordable = (work / (GATHERING * WORK_PER_GATHERING)).checked_sub(by_rows)?;
        let most = (affordable / wholes.max(1)).min(work / LEAST_WORK).clamp(1, MOST_PARTS);
        let each = rows.div_ceil(most).next_multiple_of(tile_rows);
        let mut slots = registers.len();
        for written in &mut results {
            written.own = slots;
            slots += written.whole.unwrap_or(each);
        }
        let (count, first_register) = (rows.div_ceil(each), registers.start);
        (count > 1).then_some(Self { count, rows: each, slots, first_register, results })
    }

    pub(super) fn count(&self) -> usize {
        self.count
    }

    /// How many slots they take together.
    pub(super) fn slots(&self) -> usize {
        self.count * self.slots
    }

    /// Where a part finds an operand.
    pub(super) fn place(&self, place: Place) -> Place {
        let (own, spread) = match (place.spread, self.written_at(place)) {
            (Spread::Register, _) => (place.first as usize - self.first_register, place.spread),
            (_, None) => return place,
            (Spread::Held, Some(written)) => (written.own, Spread::InPart),
            (spread, Some(written)) => (written.own, spread),
        };
        Place { first: (FIRST_OWN + own) as u32, spread }
    }

    /// An instruction whose operands have been [placed](Self::place), made to write in its part.
    pub(super) fn redirect(&self, step: Instruction) -> Instruction {
        let target = self.place(step.target);
        let extent = if target.spread == Spread::InPart { self.rows as u32 } else { step.extent };
        Instruction { target, extent, ..step }
    }

    /// Has `run(rows, shared, own)` compute each part of a loop of `rows`, and gathers the results.
    pub(super) fn run(
        &self,
        rows: usize,
        (shared, own): (&mut [Lanes], &mut [Lanes]),
        run: impl Fn(Range<usize>, &[Lanes], &mut [Lanes]) + Sync,
    ) {
        let own = &mut own[..self.slots()];
        let rows_of = |part: usize| part * self.rows..rows.min((part + 1) * self.rows);
        let run_part = |(part, own): (usize, &mut [Lanes])| {
            for written in self.results.iter().filter(|it| it.is_added_to || it.whole.is_some()) {
                own[written.own..][..written.whole.unwrap_or(self.rows)].fill(Lanes::ZERO);
            }
            run(rows_of(part), shared, own);
        };
        // A caller that is on no pool may not want one started.
        match rayon::current_thread_index() {
            Some(_) => own.par_chunks_mut(self.slots).enumerate().for_each(run_part),
            None => own.chunks_mut(self.slots).enumerate().for_each(run_part),
        }
        for (part, own) in own.chunks(self.slots).enumerate() {
            for written in &self.results {
                let places = written.whole.map_or(rows_of(part), |len| 0..len);
                let (to, from) = (&mut shared[written.shared..][places], &own[written.own..]);
                if written.is_added_to || (written.whole.is_some() && part > 0) {
                    vectorised!(|_| for (total, addend) in to.iter_mut().zip(from) {
                        row_by_row();
                        *total += *addend;
                    });
                } else {
                    to.copy_from_slice(&from[..to.len()]);
                }
            }
        }
    }

    fn written_at(&self, place: Place) -> Option<&Written> {
        self.results.iter().find(|written| written.is_at(place))
    }
}

impl Written {
    /// There is none if the parts' results wouldn't be a sum, or lie one after another.
    fn by(step: &Instruction) -> Option<Self> {
        let is_added_to =
            matches!(step.opcode, Opcode::Add(_) | Opcode::Scatter(..) | Opcode::Transposed(..));
        let whole = match step.target.spread {
            Spread::Held => None,
            _ if is_added_to || matches!(step.opcode, Opcode::Total(_)) => Some(step.extent),
            _ => return None,
        };
        let (shared, whole) = (step.target.first as usize, whole.map(|len| len as usize));
        Some(Self { shared, own: 0, whole, is_added_to })
    }

    fn is_at(&self, place: Place) -> bool {
        self.shared == place.first as usize
            && self.whole.is_none() == (place.spread == Spread::Held)
    }
}
