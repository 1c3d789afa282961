//! Mean first passage times between all pairs of states, and what follows from them.

use std::ops::Range;

use nalgebra::DMatrix;

use crate::answers::Passage;
use crate::arithmetic::{Arithmetic, Number, add_scaled, dot};
use crate::chain::Chain;
use crate::eliminate::Front;
use crate::error::Error;
use crate::limits::{Limits, check_dense};
use crate::lists::Lists;
use crate::parallel;
use crate::region::Region;
use crate::table::Table;

/// Times above this may have lost terms to underflow.
const LONGEST: f64 = 1e280;
const ENTRIES_IN_A_TASK: usize = 1 << 14;

impl<T: Number> Chain<T> {
    /// The mean time from each state to each other.
    ///
    /// For one target in a large chain, use [`Self::absorbing_at`] and [`Self::absorption`].
    #[inline(never)]
    pub fn first_passage(&self) -> Result<Passage<T>, Error> {
        if self.has_hub {
            return self.without_hub()?.first_passage();
        }
        let times = self.passage_table()?;
        let kemeny = match self.is_irreducible() {
            true => Some(dot(self.stationary()?[0].chances.iter().zip(&times[0]))),
            false => None,
        };
        let states = self.states();
        let entry = |index: usize| Some(times[index % states][index / states].clone());
        let mut by_columns = parallel::tabulate(states * states, ENTRIES_IN_A_TASK, entry);
        if !self.is_irreducible() {
            let turned = self.moves.entries().map(|(from, to, _)| (to, from as u32));
            let entering = Lists::gather(states, turned);
            let struck =
                parallel::map(by_columns.chunks_mut(states).enumerate(), |(target, column)| {
                    self.limits.check().map(|()| self.strike_out_misses(target, &entering, column))
                });
            struck.into_iter().collect::<Result<(), _>>()?;
        }
        Ok(Passage { times: DMatrix::from_vec(states, states, by_columns), kemeny })
    }

    /// The fundamental matrix Z = (I − P + W)⁻¹ of an irreducible chain, where every row of W is
    /// stationary.
    #[inline(never)]
    pub fn ergodic_fundamental(&self) -> Result<DMatrix<T>, Error> {
        if self.has_hub {
            return self.without_hub()?.ergodic_fundamental();
        }
        if !self.is_irreducible() {
            return Err(Error::Reducible);
        }
        let (times, chances) = (self.passage_table()?, &self.stationary()?[0].chances);
        // Zᵢⱼ = πⱼ (1 + Σₖ πₖ Mₖⱼ − Mᵢⱼ).
        let mut typical = vec![T::one(); self.states()];
        (0..self.states()).for_each(|from| add_scaled(&mut typical, &chances[from], &times[from]));
        let entry =
            |from: usize, to: usize| (typical[to].clone() - &times[from][to]) * &chances[to];
        Ok(DMatrix::from_fn(self.states(), self.states(), entry))
    }

    /// Passage times, right wherever they are finite.
    fn passage_table(&self) -> Result<Table<T>, Error> {
        check_dense(self.states())?;
        if let Some(whole) = self.closed_regions().next().filter(|_| self.is_irreducible()) {
            return within(&whole, &self.limits);
        }
        let mut times = Table::zeros(self.states(), self.states());
        let transient = self.transient_region();
        for region in self.closed_regions() {
            write(&mut times, &within(&region, &self.limits)?, region.states, region.states);
        }
        if transient.len() == 0 {
            return Ok(times);
        }
        // To reach a recurrent state: one step, and the rest of the way if that step enters its
        // class.
        let recurrent: Vec<_> =
            self.closed_regions().flat_map(|class| class.states).copied().collect();
        let costs = Table::from_rows(transient.len(), recurrent.len(), |place, row: &mut [T]| {
            row.fill(T::one());
            for (entry, chance) in self.moves.row(transient.states[place]) {
                if transient.place[entry] as usize >= transient.len() {
                    row.iter_mut()
                        .zip(&recurrent)
                        .for_each(|(cost, &to)| *cost += &(chance.clone() * &times[entry][to]));
                }
            }
        });
        write(&mut times, &self.total_costs(&costs)?.0, transient.states, &recurrent);
        write(&mut times, &within(&transient, &self.limits)?, transient.states, transient.states);
        Ok(times)
    }

    /// Erases the times of states that can get to a closed class without `target` in it, and not by
    /// way of `target`.
    fn strike_out_misses(&self, target: usize, entering: &Lists<u32>, times: &mut [Option<T>]) {
        let elsewhere =
            self.closed_regions().filter(|class| class.states.binary_search(&target).is_err());
        let mut found: Vec<_> = elsewhere.flat_map(|class| class.states).copied().collect();
        found.iter().for_each(|&state| times[state] = None);
        let mut next = 0;
        while next < found.len() && found.len() + 1 < times.len() {
            let sources = entering[found[next]].iter().map(|&from| from as usize);
            found.extend(sources.filter(|&from| from != target && times[from].take().is_some()));
            next += 1;
        }
    }
}

fn write<T: Arithmetic>(whole: &mut Table<T>, part: &Table<T>, rows: &[usize], columns: &[usize]) {
    for (place, &row) in rows.iter().enumerate() {
        columns
            .iter()
            .zip(&part[place])
            .for_each(|(&column, entry)| whole[row][column] = entry.clone());
    }
}

/// The mean time from each state of a region until it reaches each other or leaves.
fn within<T: Number>(region: &Region<'_, T>, limits: &Limits) -> Result<Table<T>, Error> {
    let times = all_pairs(&region.table(), &vec![T::one(); region.len()], limits)?;
    if T::EXACT || times.entries.iter().all(|time| time.to_f64() < LONGEST) {
        return Ok(times);
    }
    Ok(all_pairs(&region.table(), &vec![T::Wide::one(); region.len()], limits)?.map(T::narrow))
}

/// Solves for each half of the targets in the chain watched on that half alone. The halves shrink
/// so quickly that all targets together cost about four times as much as one.
fn all_pairs<T: Arithmetic>(
    moves: &Table<T>,
    durations: &[T],
    limits: &Limits,
) -> Result<Table<T>, Error> {
    let (size, half) = (moves.rows, moves.rows / 2);
    if size == 1 {
        return Ok(Table::zeros(1, 1));
    }
    let first = || towards(0..half, moves, durations, limits);
    let second = || towards(half..size, moves, durations, limits);
    let (first, second) = if size.pow(3) > T::TASK_WORK {
        parallel::join(first, second)
    } else {
        (first(), second())
    };
    let (first, second) = (first?, second?);
    Ok(Table::from_rows(size, size, |from, row| {
        row[..half].clone_from_slice(&first[(from + size - half) % size]);
        row[half..].clone_from_slice(&second[from]);
    }))
}

/// Times to `targets`, in rows rotated so that the targets come last.
fn towards<T: Arithmetic>(
    targets: Range<usize>,
    moves: &Table<T>,
    durations: &[T],
    limits: &Limits,
) -> Result<Table<T>, Error> {
    let (size, shift) = (moves.rows, targets.end % moves.rows);
    let others = size - targets.len();
    let rotated = Table::from_rows(size, size + 1, |from, row| {
        row.clone_from_slice(&moves[(from + shift) % size]);
        row[..size].rotate_left(shift);
    });
    let mut durations = Table::column(durations.to_vec());
    durations.entries.rotate_left(shift);

    let (front, watched) = Front::eliminate(rotated, others, limits)?;
    front.pass_costs_on(&mut durations, limits)?;
    let among_targets = all_pairs(&watched, &durations.entries[others..], limits)?;
    let mut times =
        Table::from_rows(size, targets.len(), |from, row| match from.checked_sub(others) {
            Some(target) => row.clone_from_slice(&among_targets[target]),
            None => row.fill(durations.entries[from].clone()),
        });
    front.collect_costs(&mut times, limits)?;
    Ok(times)
}
