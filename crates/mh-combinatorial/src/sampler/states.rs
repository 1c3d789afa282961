//! A state in each lane, and the target's view of them.

use mh_core::{Batch, Evaluate, Observer, Outputs, Tally};
use mh_lanes::{Lanes, WIDTH, vectorised};

use super::problem::Problem;
use crate::error::Error;
use crate::moves::Change;
use crate::space::Space;

/// Up to [`WIDTH`] states that are weighed together.
pub(super) struct States<'a> {
    evaluator: Box<dyn Evaluate + 'a>,
    observer: Observer<'a>,
    entries: Vec<Lanes>,
    live: usize,
    values: Vec<Lanes>,
}

impl<'a> States<'a> {
    pub(super) fn new(problem: &Problem<'a>, states: &[Vec<usize>]) -> Self {
        let entry =
            |position: usize| Lanes::from_fn(|lane| states[lane % states.len()][position] as f64);
        Self {
            evaluator: problem.target.evaluator(),
            observer: problem.observed.observer(),
            entries: (0..states[0].len()).map(entry).collect(),
            live: states.len(),
            values: vec![Lanes::ZERO; problem.observed.quantities().len()],
        }
    }

    pub(super) fn live(&self) -> usize {
        self.live
    }

    #[inline]
    pub(super) fn entry(&self, lane: usize, position: usize) -> f64 {
        self.entries[position][lane]
    }

    pub(super) fn entries_mut(&mut self) -> &mut [Lanes] {
        &mut self.entries
    }

    pub(super) fn get(&self, lane: usize) -> Vec<usize> {
        self.entries.iter().map(|entry| entry[lane] as usize).collect()
    }

    pub(super) fn all(&self) -> Vec<Vec<usize>> {
        (0..self.live).map(|lane| self.get(lane)).collect()
    }

    fn set(&mut self, lane: usize, state: &[usize]) {
        for (entry, &value) in self.entries.iter_mut().zip(state) {
            entry[lane] = f64::from(value as u32);
        }
    }

    /// Replaces the states with those of the given numbers, of which there are at most [`WIDTH`].
    pub(super) fn load(&mut self, space: &Space, numbers: impl IntoIterator<Item = usize>) {
        let mut codes = [0; WIDTH];
        self.live = 0;
        for number in numbers {
            codes[self.live] = number as u32;
            self.live += 1;
        }
        if space.permutations().is_empty() {
            vectorised!(|_| for (digit, entry) in self.entries.iter_mut().enumerate() {
                *entry = Lanes::from_fn(|lane| f64::from(codes[lane] >> digit & 1));
            });
            return;
        }
        let mut state = vec![0; space.size()];
        for (lane, &code) in codes[..self.live].iter().enumerate() {
            space.write_state(code as usize, &mut state);
            self.set(lane, &state);
        }
    }

    #[inline]
    pub(super) fn apply(&mut self, lane: usize, change: Change) {
        let entries = &mut self.entries;
        match change {
            Change::Swap(i, j) => {
                (entries[i][lane], entries[j][lane]) = (entries[j][lane], entries[i][lane])
            }
            flips => {
                flips.positions().for_each(|bit| entries[bit][lane] = 1.0 - entries[bit][lane])
            }
        }
    }

    /// The log-weights that the states would have after the same swap in each.
    pub(super) fn log_weights_after(&mut self, swap: Change) -> Result<Lanes, Error> {
        let Change::Swap(i, j) = swap else { unreachable!("only permutations have neighbours") };
        self.entries.swap(i, j);
        let log_weights = self.log_weights();
        self.entries.swap(i, j);
        log_weights
    }

    /// Each live state's log-weight, which is finite or negative infinity.
    pub(super) fn log_weights(&mut self) -> Result<Lanes, Error> {
        let mut rows = [Lanes::splat(f64::NEG_INFINITY)];
        self.evaluator.evaluate(Batch::new(&self.entries, self.live), Outputs::new(&mut rows))?;
        let [log_weights] = rows;
        let undefined = |log_weight: f64| log_weight.is_nan() | (log_weight == f64::INFINITY);
        if log_weights.any(undefined)
            && let Some(lane) = (0..self.live).find(|&lane| undefined(log_weights[lane]))
        {
            return Err(Error::UndefinedWeight(self.get(lane)));
        }
        Ok(log_weights)
    }

    pub(super) fn batch(&self) -> Batch<'_> {
        Batch::new(&self.entries, self.live)
    }

    /// Records the step just taken, if the tally wants it.
    #[inline]
    pub(super) fn record(&mut self, tally: &mut Tally) {
        if tally.wants() {
            let values = Lanes::flatten(self.observe());
            vectorised!(|_| tally.record(values));
        }
    }

    /// The value of each quantity in each lane.
    pub(super) fn observe(&mut self) -> &[Lanes] {
        (self.observer)(Batch::new(&self.entries, self.live), &mut self.values);
        &self.values
    }
}
