//! The best of several runs of an optimiser.

use std::cmp::Ordering;

use super::runs::Run;
use crate::file_names::{BEST_REPORT, REPORT, SOLUTION, TOUR, TSPLIB_TOUR};
use crate::result::{Amount, Answer, Merged, Warning};

/// The best run's files, and their names in the merged result.
const COPIED: [(&str, &str); 4] =
    [(TOUR, TOUR), (TSPLIB_TOUR, TSPLIB_TOUR), (SOLUTION, SOLUTION), (REPORT, BEST_REPORT)];

pub(super) fn keep(runs: &[Run], merged: &mut Merged) -> (Answer, Vec<Warning>) {
    let best = (runs.iter())
        .min_by(|a, b| b.trusted().cmp(&a.trusted()).then(better_first(&a.answer, &b.answer)))
        .unwrap_or(&runs[0]);
    let mut answer = best.answer.clone();
    runs.iter().for_each(|run| learn(&mut answer, &run.answer));

    let copy = |(old, new)| Some((new, best.file(new).or_else(|| best.file(old))?));
    merged.copies = COPIED.into_iter().filter_map(copy).collect();
    merged.best = Some(best.name());
    (answer, best.warning().into_iter().collect())
}

fn better_first(one: &Answer, other: &Answer) -> Ordering {
    match (one, other) {
        (Answer::Tour(one), Answer::Tour(other)) => one.length.total_cmp(&other.length),
        (Answer::Optimum(one), Answer::Optimum(other)) => {
            let (less, more) = if one.maximised { (other, one) } else { (one, other) };
            less.value.total_cmp(&more.value)
        }
        (Answer::Qubo(one), Answer::Qubo(other)) => one.value.total_cmp(&other.value),
        (Answer::Cut(one), Answer::Cut(other)) => other.value.total_cmp(&one.value),
        (Answer::Knapsack(one), Answer::Knapsack(other)) => other.value.total_cmp(&one.value),
        _ => Ordering::Equal,
    }
}

/// What any run proved holds for the best one too.
fn learn(best: &mut Answer, other: &Answer) {
    match (best, other) {
        (Answer::Tour(best), Answer::Tour(other)) => {
            best.lower_bound =
                best.lower_bound.into_iter().chain(other.lower_bound).reduce(f64::max);
        }
        (Answer::Knapsack(best), Answer::Knapsack(other)) => {
            best.upper_bound =
                std::cmp::min_by(best.upper_bound, other.upper_bound, Amount::total_cmp);
            best.optimal |= other.optimal;
        }
        (Answer::Optimum(best), Answer::Optimum(other)) => best.optimal |= other.optimal,
        (Answer::Cut(best), Answer::Cut(other)) | (Answer::Qubo(best), Answer::Qubo(other)) => {
            best.optimal |= other.optimal;
        }
        _ => {}
    }
}
