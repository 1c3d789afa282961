//! The draws that a run returns.

use rayon::prelude::*;

use super::estimate::Estimate;
use super::moments::Moments;
use super::ranks::{Ranker, superchains};
use super::store::{Keeping, Store};
use super::tally::Tally;
use crate::choices::Choices;
use crate::quantity::Quantity;
use crate::streams::{Generator, stream};

/// Stored draws: the same number from each chain, in the order that they were made.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Draws {
    chains: usize,
    per_chain: usize,
    columns: Vec<Vec<f64>>,
    /// The names of the last columns, which are those of unreported quantities.
    #[cfg_attr(feature = "serde", serde(skip))]
    unreported: Vec<String>,
    /// Whether the chains agree, and are too short to be judged singly.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(crate) are_short: bool,
}

impl Draws {
    /// Draws made some other way: a column for each quantity, chain after chain.
    ///
    /// # Panics
    /// Unless the columns are of one length, which `chains` divides.
    pub fn from_columns(chains: usize, columns: Vec<Vec<f64>>) -> Self {
        let per_chain = columns.first().map_or(0, |column| column.len() / chains.max(1));
        assert!(columns.iter().all(|column| column.len() == chains * per_chain), "ragged draws");
        Self { chains, per_chain, columns, ..Self::default() }
    }

    /// The same chains, with what `change` makes of their reported columns.
    ///
    /// # Panics
    /// Unless the new columns are of one length, which the number of chains divides.
    #[must_use]
    pub fn map_columns(mut self, change: impl FnOnce(Vec<Vec<f64>>) -> Vec<Vec<f64>>) -> Self {
        let kept = self.columns.split_off(self.columns.len() - self.unreported.len());
        let mut new = Self::from_columns(self.chains, change(self.columns));
        new.are_short = self.are_short;
        if new.per_chain == self.per_chain {
            new.columns.extend(kept);
            new.unreported = self.unreported;
        }
        new
    }

    /// The chains of several runs that report the same quantities, all thinned to the shortest.
    pub fn side_by_side(runs: Vec<Self>) -> Self {
        let per_chain = runs.iter().map(Self::per_chain).min().unwrap_or(0);
        let mut all = Self { per_chain, ..Self::default() };
        for run in runs {
            let rows = run.chains * per_chain;
            let run = run.at_most(rows);
            all.chains += run.chains;
            let columns = run.into_columns();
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

    /// How many chains to tell other tools that there are. Their checks are made for a few long
    /// chains, so many short ones that agree are taken end to end, as four superchains.
    pub fn superchains(&self) -> usize {
        superchains(self.chains).filter(|_| self.are_short).unwrap_or(self.chains)
    }

    /// The draws of the [unreported](Quantity::unreported) quantity with this name.
    pub fn unreported(&self, name: &str) -> Option<&[f64]> {
        let from_end = self.unreported.iter().rev().position(|own| own == name)?;
        Some(&self.columns[self.columns.len() - 1 - from_end])
    }

    /// All the draws of one quantity, chain after chain.
    pub fn column(&self, quantity: usize) -> &[f64] {
        &self.columns[quantity]
    }

    /// Each reported quantity's [`column`](Self::column).
    pub fn into_columns(mut self) -> Vec<Vec<f64>> {
        self.columns.truncate(self.columns.len() - self.unreported.len());
        self.columns
    }

    /// What these draws alone say of each quantity, as a run that made no others would. It comes
    /// with no verdict.
    pub fn estimates(&self, quantities: &[Quantity]) -> Vec<Estimate> {
        let Self { chains, per_chain, .. } = *self;
        if per_chain == 0 {
            return quantities.iter().map(Estimate::unknown).collect();
        }
        let keeping = Keeping::sums_only(chains, quantities.len());
        let mut tally = Tally::new(0..chains, chains, 1, keeping, stream(0, 0));
        for draw in 0..per_chain {
            let columns = self.columns[..quantities.len()].iter();
            let values = columns.flat_map(|column| column[draw..].iter().step_by(per_chain));
            tally.record(&values.copied().collect::<Vec<_>>());
        }
        let moments = Moments::new(&[&tally], quantities);
        let ranker = Ranker::new(chains, per_chain).nested(self.are_short);
        let estimate = |(index, quantity)| {
            Estimate::new(quantity, index, &moments, &ranker.shape(self.column(index)))
        };
        quantities.par_iter().enumerate().map(estimate).collect()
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

    pub(crate) fn new(tallies: &[&Tally], quantities: &[Quantity]) -> Self {
        let stores = tallies.iter().map(|tally| &tally.store).filter(|store| store.chains > 0);
        let per_chain = stores.clone().map(Store::kept).min().unwrap_or(0);
        let chains = stores.clone().map(|store| store.chains).sum();
        let mut generator = stream(0, 0);
        let picked: Vec<(&Store, Vec<usize>)> = stores
            .map(|store| (store, spread_picks(store.rows, per_chain, &mut generator)))
            .collect();
        let column = |quantity: usize| {
            let mut column = Vec::with_capacity(chains * per_chain);
            for (store, rows) in &picked {
                for chain in 0..store.chains {
                    column.extend(rows.iter().map(|&row| store.value(row, quantity, chain)));
                }
            }
            column
        };
        let unreported = quantities.iter().filter(|quantity| !quantity.is_reported);
        Self {
            chains,
            per_chain,
            columns: (0..quantities.len()).into_par_iter().map(column).collect(),
            unreported: unreported.map(|quantity| quantity.name().to_owned()).collect(),
            are_short: false,
        }
    }

    /// Thins to at most `rows` draws in all, dropping chains if there aren't enough for one each.
    pub fn at_most(self, rows: usize) -> Self {
        self.thinned(rows, 1).unwrap_or(self)
    }

    /// At most `rows` draws, unless there are no more than that already. Chains are dropped rather
    /// than cut to under `shortest` draws.
    pub(crate) fn thinned(&self, rows: usize, shortest: usize) -> Option<Self> {
        if self.chains * self.per_chain <= rows {
            return None;
        }
        let chains = self.chains.min(rows / shortest);
        let per_chain = (rows / chains.max(1)).min(self.per_chain);
        let picks = spread_picks(self.per_chain, per_chain, &mut stream(0, 0));
        let thin = |column: &Vec<f64>| {
            let kept = column.chunks(self.per_chain).take(chains);
            kept.flat_map(|chain| picks.iter().map(|&draw| chain[draw])).collect()
        };
        let (columns, unreported) = (self.columns.iter().map(thin), self.unreported.clone());
        Some(Self { chains, per_chain, columns: columns.collect(), unreported, ..*self })
    }
}

/// One index at random from each of `count` near-equal parts of `0..length`.
fn spread_picks(length: usize, count: usize, generator: &mut Generator) -> Vec<usize> {
    let edge = |part: usize| part * length / count;
    (0..count).map(|part| edge(part) + generator.one_of(edge(part + 1) - edge(part))).collect()
}
