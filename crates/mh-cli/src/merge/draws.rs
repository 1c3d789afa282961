//! The stored draws of several runs, side by side as further chains.

use mh_core::{Draws, Estimate, weighted_quantiles};

use super::saved::Saved;
use crate::error::Result;
use crate::input::table::Table;
use crate::job::Job;

/// Draws are thinned to about this many numbers in all.
const MOST_NUMBERS: usize = 20_000_000;

/// Reads every run's `draws.csv`, and takes the quantiles of `estimates` from them.
/// Without all of those files there are no draws, and the quantiles are left as they are.
pub(super) fn gather(
    job: &Job,
    runs: &[Saved],
    weights: &[f64],
    estimates: &mut [Estimate],
) -> Result<Option<Draws>> {
    let quantities = estimates.len();
    let most_rows = MOST_NUMBERS / (quantities * runs.len()).max(1);
    let mut stores = Vec::new();
    for run in runs {
        let Some(path) = run.file("draws.csv") else { return Ok(None) };
        let store = Store::read(Table::read_ragged(job.open_path(&path)?)?, quantities)?;
        stores.push(store.thinned((most_rows / store.chains.max(1)).max(1)));
    }
    let per_chain = stores.iter().map(Store::per_chain).min().unwrap_or(0);
    if per_chain == 0 {
        return Ok(None);
    }
    for (quantity, estimate) in estimates.iter_mut().enumerate() {
        let weighted = stores.iter().zip(weights).flat_map(|(store, weight)| {
            let column = &store.columns[quantity];
            column.iter().map(move |&value| (value, weight / column.len() as f64))
        });
        [estimate.q5, estimate.q50, estimate.q95] = weighted_quantiles(weighted);
    }
    let stores: Vec<Store> = stores.into_iter().map(|store| store.thinned(per_chain)).collect();
    let column = |quantity: usize| {
        stores.iter().flat_map(|store| &store.columns[quantity]).copied().collect()
    };
    let chains = stores.iter().map(|store| store.chains).sum();
    Ok(Some(Draws::from_columns(chains, (0..quantities).map(column).collect())))
}

/// One run's draws: a column for each quantity, chain after chain.
struct Store {
    chains: usize,
    columns: Vec<Vec<f64>>,
}

impl Store {
    fn read(mut table: Table, quantities: usize) -> Result<Self> {
        let mut store = Self { chains: 0, columns: vec![Vec::new(); quantities] };
        table.next_row()?;
        while let Some(row) = table.next_row()? {
            store.chains += usize::from(row.text(1) == "1");
            for (quantity, column) in store.columns.iter_mut().enumerate() {
                column.push(row.try_number(2 + quantity).unwrap_or(f64::NAN));
            }
        }
        if store.columns.iter().any(|column| column.len() != store.chains * store.per_chain()) {
            return Err(table.error("these draws are damaged: the chains differ in length"));
        }
        Ok(store)
    }

    fn per_chain(&self) -> usize {
        self.columns.first().and_then(|column| column.len().checked_div(self.chains)).unwrap_or(0)
    }

    /// At most this many draws from each chain, evenly spread.
    fn thinned(&self, most: usize) -> Self {
        let (had, kept) = (self.per_chain(), self.per_chain().min(most));
        let picks = || {
            (0..self.chains)
                .flat_map(|chain| (0..kept).map(move |draw| chain * had + draw * had / kept))
        };
        let columns = self.columns.iter().map(|column| picks().map(|at| column[at]).collect());
        Self { chains: self.chains, columns: columns.collect() }
    }
}
