//! A result, as Python sees it.

use std::path::PathBuf;

use mh_continuous::Sampled;
use mh_run::result::chain::{Chain, Structure};
use mh_run::result::{Answer, Draws, Sample};
use mh_run::{Config, Control, Destination, Disk, Pointwise};
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyByteArray, PyType};

use crate::error::{InputError, raised};
use crate::held::Held;
use crate::watch::pool;

/// The most numbers in an array of stationary distributions, which then takes 2 GB.
const MOST_CHANCES: usize = 1 << 28;

/// A result. `mh.Result` wraps it.
#[pyclass(frozen, module = "mh._native")]
pub(crate) struct Report {
    report: mh_run::Report,
    /// What it was made from, for questions that need the model again.
    source: Option<(Config, Held)>,
}

impl Report {
    pub(crate) fn of_run(report: mh_run::Report, config: Config, files: Held) -> Self {
        let is_sample = matches!(report.answer, Answer::Sample(_));
        Self { report, source: is_sample.then_some((config, files)) }
    }
}

impl From<mh_run::Report> for Report {
    fn from(report: mh_run::Report) -> Self {
        Self { report, source: None }
    }
}

/// The number of chains, and the draws as quantities by chains by draws.
type Stored<'py> = Option<(usize, Bound<'py, PyByteArray>)>;
/// A class and the arguments that make a copy, for `pickle`.
type Recipe<'py> = (Bound<'py, PyType>, (Vec<u8>, Stored<'py>));

#[pymethods]
impl Report {
    /// From what `json` and `draws` gave.
    #[new]
    fn new(json: Vec<u8>, draws: Option<(usize, PyBackedBytes)>) -> PyResult<Self> {
        let mut report = mh_run::Report::from_json(&String::from_utf8(json)?).map_err(raised)?;
        if let (Answer::Sample(sample), Some((chains, bytes))) = (&mut report.answer, draws) {
            let (numbers, rows) = (bytes.as_chunks().0, sample.stored_draws.unwrap_or(0));
            let column = |it: &[[u8; 8]]| it.iter().copied().map(f64::from_ne_bytes).collect();
            let columns = numbers.chunks(rows.max(1)).map(column).collect();
            sample.draws = Some(Draws::from_columns(chains, columns));
        }
        Ok(report.into())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Recipe<'py>> {
        Ok((py.get_type::<Self>(), (self.json()?, self.draws(py)?)))
    }

    #[getter]
    fn kind(&self) -> &'static str {
        match self.report.answer {
            Answer::Sample(_) => "sample",
            _ => self.report.kind(),
        }
    }

    #[getter]
    fn trusted(&self) -> bool {
        self.report.trusted()
    }

    /// The messages that say why it isn't trusted.
    #[getter]
    fn faults(&self) -> Vec<&str> {
        let fatal = self.report.warnings.iter().filter(|warning| warning.fatal);
        fatal.map(|warning| warning.message.as_str()).collect()
    }

    fn json(&self) -> PyResult<Vec<u8>> {
        let mut json = Vec::new();
        self.report.write_json(&mut json)?;
        Ok(json)
    }

    fn page(&self, py: Python<'_>) -> PyResult<String> {
        unlocked(py, || mh_run::page(&self.report))
    }

    fn __str__(&self, py: Python<'_>) -> PyResult<String> {
        unlocked(py, || self.report.to_string())
    }

    fn draws<'py>(&self, py: Python<'py>) -> PyResult<Stored<'py>> {
        let Answer::Sample(sample) = &self.report.answer else { return Ok(None) };
        let Some(draws) = &sample.draws else { return Ok(None) };
        let columns: Vec<_> = (0..sample.estimates.len()).map(|it| draws.column(it)).collect();
        Ok(Some((draws.superchains(), doubles(py, &columns)?)))
    }

    /// Those of the sampler's statistics that were kept for each draw, by ArviZ's names.
    fn statistics<'py>(&self, py: Python<'py>) -> PyResult<Vec<(&str, Bound<'py, PyByteArray>)>> {
        let Answer::Sample(Sample { draws: Some(draws), .. }) = &self.report.answer else {
            return Ok(Vec::new());
        };
        let names = [("lp", Sampled::LOG_DENSITY), ("diverging", Sampled::DIVERGED)];
        let kept = names.into_iter().filter_map(|(name, own)| Some((name, draws.unreported(own)?)));
        kept.map(|(name, values)| Ok((name, doubles(py, &[values])?))).collect()
    }

    /// For each term of the likelihood, its values as observations by chains by draws.
    fn log_likelihood<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<Vec<(String, Bound<'py, PyByteArray>)>> {
        let Some((config, files)) = &self.source else {
            return Err(InputError::new_err("only a new run of formulas knows its likelihood"));
        };
        let terms = unlocked(py, || mh_run::log_likelihood(config, files, &self.report))?;
        let bytes = |term: Pointwise| Ok((term.subject, doubles(py, &[&term.values])?));
        terms.map_err(raised)?.into_iter().map(bytes).collect()
    }

    /// The number of a chain's states and, for each closed class, the long-run chance of every state.
    fn stationary<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<Option<(usize, Bound<'py, PyByteArray>)>> {
        let Answer::Chain(chain) = &self.report.answer else { return Ok(None) };
        let (classes, states) =
            (chain.structure.closed_classes().count(), chain.structure.states.len());
        if classes.saturating_mul(states) > MOST_CHANCES {
            return Err(PyMemoryError::new_err(format!(
                "{classes} closed classes of {states} states are too many for one array; `to_dict()` gives each class's own chances"
            )));
        }
        Ok(Some((states, doubles(py, &[&stationary(chain)])?)))
    }

    /// A tour's cities or a knapsack's items, counted from 0.
    fn positions(&self) -> Option<&[usize]> {
        match &self.report.answer {
            Answer::Tour(tour) => tour.positions(),
            Answer::Knapsack(knapsack) => knapsack.positions(),
            _ => None,
        }
    }

    fn save(&self, py: Python<'_>, folder: PathBuf) -> PyResult<()> {
        let mut report = self.report.clone();
        unlocked(py, || Destination::new(&folder, &report.tables())?.write(&mut report))?
            .map_err(raised)
    }
}

/// Opens a stored result.
#[pyfunction]
pub(crate) fn load(path: PathBuf) -> PyResult<Report> {
    mh_run::open(&path, &Disk).map(Report::from).map_err(raised)
}

/// Pools results.
#[pyfunction]
pub(crate) fn merge(py: Python<'_>, reports: Vec<PyRef<'_, Report>>) -> PyResult<Report> {
    let reports: Vec<_> = reports.iter().map(|it| it.report.clone()).collect();
    unlocked(py, || mh_run::merge(&reports, &Control::default()))?.map(Report::from).map_err(raised)
}

fn stationary(chain: &Chain) -> Vec<f64> {
    let Structure { states, irreducible, .. } = &chain.structure;
    let Some(found) = chain.numbers.stationary.get() else {
        return vec![f64::NAN; chain.structure.closed_classes().count() * states.len()];
    };
    if *irreducible {
        return found.iter().flatten().map(|chance| chance.0).collect();
    }
    let mut rows = Vec::new();
    for (class, chances) in chain.structure.closed_classes().zip(found) {
        // A class lists its states in the order of the whole chain's.
        let mut members = class.states.names().zip(chances).peekable();
        let chance = |state| members.next_if(|(name, _)| *name == state).map_or(0.0, |it| it.1.0);
        rows.extend(states.names().map(chance));
    }
    rows
}

fn unlocked<T: Send>(py: Python<'_>, work: impl FnOnce() -> T + Send) -> PyResult<T> {
    let pool = pool()?;
    Ok(py.detach(|| pool.install(work)))
}

/// Bytes for `numpy.frombuffer`.
fn doubles<'py>(py: Python<'py>, parts: &[&[f64]]) -> PyResult<Bound<'py, PyByteArray>> {
    let length = parts.iter().map(|part| size_of_val(*part)).sum();
    PyByteArray::new_with(py, length, |bytes| {
        let places = bytes.as_chunks_mut().0.iter_mut();
        places.zip(parts.iter().copied().flatten()).for_each(|(to, it)| *to = it.to_ne_bytes());
        Ok(())
    })
}
