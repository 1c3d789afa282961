//! A bounded, evenly spread sample of the draws.

use rand::SeedableRng;
use rayon::prelude::*;

use crate::{Choices, Generator, Tally, stream};

/// Stored draws: the same number from each chain, in the order that they were made.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Draws {
    chains: usize,
    per_chain: usize,
    columns: Vec<Vec<f64>>,
}

impl Draws {
    /// Draws made some other way: a column for each quantity, chain after chain.
    ///
    /// # Panics
    /// Unless the columns are of one length, which `chains` divides.
    pub fn from_columns(chains: usize, columns: Vec<Vec<f64>>) -> Self {
        let per_chain = columns.first().map_or(0, |column| column.len() / chains.max(1));
        assert!(columns.iter().all(|column| column.len() == chains * per_chain), "ragged draws");
        Self { chains, per_chain, columns }
    }

    /// The chains of several runs that report the same quantities, all thinned to the shortest.
    pub fn side_by_side(runs: Vec<Self>) -> Self {
        let per_chain = runs.iter().map(Self::per_chain).min().unwrap_or(0);
        let mut all = Self { per_chain, ..Self::default() };
        for run in runs {
            let rows = run.chains * per_chain;
            let Self { chains, columns, .. } = run.at_most(rows);
            all.chains += chains;
            all.columns.resize(columns.len(), Vec::new());
            all.columns.iter_mut().zip(columns).for_each(|(joined, own)| joined.extend(own));
        }
        all
    }

    /// How many chains there are.
    pub fn chains(&self) -> usize {
        self.chains
    }

    /// How many draws each chain has.
    pub fn per_chain(&self) -> usize {
        self.per_chain
    }

    /// All the draws of one quantity, chain after chain.
    pub fn column(&self, quantity: usize) -> &[f64] {
        &self.columns[quantity]
    }

    /// The draws of one quantity in one chain.
    pub fn chain(&self, quantity: usize, chain: usize) -> &[f64] {
        &self.columns[quantity][chain * self.per_chain..][..self.per_chain]
    }

    /// The correlation between draws of one chain at lags from 0 to `most`, or to half the chain,
    /// about the mean of all chains. A constant has none.
    pub fn autocorrelation(&self, quantity: usize, most: usize) -> Option<Vec<f64>> {
        let values = self.column(quantity);
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        let covariance = |lag: usize| {
            let chains = (0..self.chains).map(|chain| self.chain(quantity, chain));
            let pairs = chains.flat_map(|chain| chain.iter().zip(&chain[lag..]));
            let sum: f64 = pairs.map(|(early, late)| (early - mean) * (late - mean)).sum();
            sum / (self.per_chain - lag) as f64
        };
        let variance = Some(covariance(0)).filter(|variance| variance.is_normal())?;
        Some((0..=most.min(self.per_chain / 2)).map(|lag| covariance(lag) / variance).collect())
    }

    pub(crate) fn new(tallies: &[&Tally], quantities: usize) -> Self {
        let per_chain = tallies.iter().map(|tally| tally.store.kept()).min().unwrap_or(0);
        let chains = tallies.iter().map(|tally| tally.chains).sum();
        let mut generator = stream(0, 0);
        let picks: Vec<Vec<usize>> = tallies
            .iter()
            .map(|tally| spread_picks(tally.store.rows.len(), per_chain, &mut generator))
            .collect();
        let column = |quantity: usize| {
            let mut column = Vec::with_capacity(chains * per_chain);
            for (tally, picks) in tallies.iter().zip(&picks) {
                for slot in quantity * tally.chains..(quantity + 1) * tally.chains {
                    column.extend(picks.iter().map(|&row| tally.store.rows[row][slot]));
                }
            }
            column
        };
        Self { chains, per_chain, columns: (0..quantities).into_par_iter().map(column).collect() }
    }

    /// Thins to at most `rows` draws in all, dropping chains if there aren't enough for one each.
    pub fn at_most(self, rows: usize) -> Self {
        if self.chains * self.per_chain <= rows {
            return self;
        }
        let chains = self.chains.min(rows);
        let per_chain = rows / chains.max(1);
        let picks = spread_picks(self.per_chain, per_chain, &mut stream(0, 0));
        let thin = |column: &Vec<f64>| {
            let kept = column.chunks(self.per_chain).take(chains);
            kept.flat_map(|chain| picks.iter().map(|&draw| chain[draw])).collect()
        };
        Self { chains, per_chain, columns: self.columns.iter().map(thin).collect() }
    }
}

/// One index at random from each of `count` near-equal parts of `0..length`.
fn spread_picks(length: usize, count: usize, generator: &mut Generator) -> Vec<usize> {
    let edge = |part: usize| part * length / count;
    (0..count).map(|part| edge(part) + generator.one_of(edge(part + 1) - edge(part))).collect()
}

/// One block's draws. When it holds twice as many as are wanted, it keeps one of each pair.
#[derive(Debug)]
pub(super) struct Store {
    wanted: usize,
    rows: Vec<Box<[f64]>>,
    picker: Picker,
}

impl Store {
    pub(super) fn new(wanted: usize, generator: &mut Generator) -> Self {
        let mut picker = Picker::new(1, generator);
        if wanted == 0 {
            picker.next = u64::MAX;
        }
        Self { wanted, rows: Vec::new(), picker }
    }

    /// How many of its rows a run would return.
    pub(super) fn kept(&self) -> usize {
        self.rows.len().min(self.wanted)
    }

    #[inline(always)]
    pub(super) fn is_due(&self, record: u64) -> bool {
        record == self.picker.next
    }

    #[cold]
    pub(super) fn push(&mut self, values: &[f64], width: usize, chains: usize) {
        let live: Vec<&[f64]> = values.chunks(width).map(|lanes| &lanes[..chains]).collect();
        self.rows.push(live.concat().into());
        if self.rows.len() / 2 == self.wanted {
            for pair in 0..self.wanted {
                self.rows.swap(pair, 2 * pair + self.picker.generator.one_of(2));
            }
            self.rows.truncate(self.wanted);
            self.picker.spacing *= 2;
        }
        self.picker.pick_in_window(self.rows.len() as u64);
    }
}

/// Picks one index at random from each window. A fixed stride would alias a periodic chain.
#[derive(Debug)]
pub(super) struct Picker {
    spacing: u64,
    next: u64,
    generator: Generator,
}

impl Picker {
    pub(super) fn new(spacing: u64, seeds: &mut Generator) -> Self {
        // The first index is always picked, so that even one step leaves a record.
        Self { spacing, next: 0, generator: Generator::from_rng(seeds) }
    }

    #[inline]
    pub(super) fn spacing(&self) -> u64 {
        self.spacing
    }

    /// Whether `index` is picked. Call it for every index in turn.
    #[inline]
    pub(super) fn take(&mut self, index: u64) -> bool {
        let picked = index == self.next;
        if picked {
            self.pick_in_window(index / self.spacing + 1);
        }
        picked
    }

    fn pick_in_window(&mut self, window: u64) {
        self.next = window * self.spacing + self.generator.one_of(self.spacing as usize) as u64;
    }
}
