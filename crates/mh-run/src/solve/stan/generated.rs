//! `generated quantities`, run on the stored draws once sampling is over.

use mh_core::Run;
use mh_formula::WIDTH;
use mh_stan::{ErrorKind, Posterior};
use rayon::prelude::*;

use crate::digits;
use crate::job::Job;
use crate::result::Warning;

/// As many as Stan makes by default.
pub(super) const USUAL_DRAWS: usize = 4000;
/// Fewer than the usual draws are used where they would come to more numbers than this.
const MOST_VALUES: usize = 25_000_000;
/// The clock is looked at after about this many draws, which keep some threads busy.
const DRAWS_IN_A_WAVE: usize = 8 * WIDTH;

type Generated = Result<Vec<f64>, mh_stan::Error>;

/// Adds the generated quantities to a run of `chains` by `per_chain` draws.
pub(super) fn add(
    posterior: &Posterior,
    run: &mut Run,
    size: (usize, usize),
    job: &Job,
) -> Vec<Warning> {
    let (quantities, (chains, per_chain)) = (posterior.generated(), size);
    let (stored, count) = (&run.draws, run.estimates.len());
    // Every chain advances together, so that whatever is done when time runs out is a whole table.
    let length = DRAWS_IN_A_WAVE.div_ceil(chains.max(1));
    let wave = |first: usize| {
        let rows = (first..per_chain.min(first + length))
            .flat_map(|draw| (0..chains).map(move |chain| chain * per_chain + draw));
        let rows: Vec<usize> = rows.collect();
        let draw =
            |&row: &usize| (row as u64, (0..count).map(|at| stored.column(at)[row]).collect());
        let task = |rows: &[usize]| posterior.generate(&Vec::from_iter(rows.iter().map(draw)));
        let results: Vec<Generated> = rows.par_chunks(WIDTH).flat_map(task).collect();
        let was_stopped =
            |it: &Generated| it.as_ref().is_err_and(|it| it.kind == ErrorKind::Stopped);
        Some(results).filter(|results| !results.iter().any(was_stopped))
    };
    let is_due = |first: &usize| *first == 0 || job.check().is_ok();
    let waves = (0..per_chain).step_by(length).take_while(is_due).map_while(wave);
    let results: Vec<Generated> = waves.flatten().collect();
    let rounds: Vec<&[Generated]> = results.chunks(chains.max(1)).collect();
    let rows = || (0..chains).flat_map(|chain| rounds.iter().map(move |round| &round[chain]));
    let column =
        |at: usize| rows().map(|row| row.as_ref().map_or(f64::NAN, |row| row[at])).collect();
    let generated: Vec<Vec<f64>> = (0..quantities.len()).into_par_iter().map(column).collect();
    let failures: Vec<&mh_stan::Error> = rows().filter_map(|row| row.as_ref().err()).collect();
    let warnings = warnings(&failures, chains * rounds.len(), chains * per_chain);
    let done = |column: Vec<f64>| match rounds.len() == per_chain {
        true => column,
        false => column.chunks(per_chain).flat_map(|it| &it[..rounds.len()]).copied().collect(),
    };
    // The generated ones stand alone for a moment, to be judged as the same chains.
    let mut sampled = Vec::new();
    let alone = std::mem::take(&mut run.draws).map_columns(|columns| {
        sampled.extend(columns.into_iter().map(done));
        generated
    });
    run.estimates.extend(alone.estimates(quantities));
    run.draws = alone.map_columns(|generated| sampled.into_iter().chain(generated).collect());
    warnings
}

/// How many draws to run it on, unless a number was asked for.
pub(super) fn usual_draws(posterior: &Posterior) -> usize {
    USUAL_DRAWS.min(MOST_VALUES / posterior.generated().len().max(1))
}

fn warnings(failures: &[&mh_stan::Error], done: usize, wanted: usize) -> Vec<Warning> {
    let [failed, done_text, wanted_text] = [failures.len(), done, wanted].map(digits::count);
    let failure = failures.first().map(|first| {
        let message = format!(
            "`generated quantities` failed on {failed} of {done_text} draws, so what it gives has no \
             mean. The first failure was in {first}."
        );
        Warning::fault("generated-failed", message)
    });
    let shortfall = (done < wanted).then(|| {
        let message = format!(
            "The run ended when `generated quantities` had been run on {done_text} of {wanted_text} \
             draws, and only those are stored. A longer `time` gives more."
        );
        Warning { fatal: done == 0, ..Warning::note("generated-cut-short", message) }
    });
    failure.into_iter().chain(shortfall).collect()
}
