//! Checks that error bars are true: runs problems with known answers over many seeds, and prints
//! how often a trusted 95% interval holds the truth and how often a run is untrusted.
//!
//! `calibrate [--seeds N] [WORD...]` runs the cases whose names contain any `WORD`, or all of them.
//! It fails if any case misses its mark.

mod densities;
mod integrals;

use std::process::ExitCode;
use std::time::Instant;

use rayon::prelude::*;

/// A problem with a known answer.
struct Case {
    name: String,
    expect: Expect,
    /// Solves it with one seed.
    run: Box<dyn Fn(u64) -> Verdict + Sync>,
}

/// What one run came to.
#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Holds,
    Misses,
    Untrusted,
}

impl Verdict {
    fn of(trusted: bool, low: f64, high: f64, truth: f64) -> Self {
        match (trusted, (low..=high).contains(&truth)) {
            (false, _) => Self::Untrusted,
            (true, true) => Self::Holds,
            (true, false) => Self::Misses,
        }
    }
}

/// The mark that a case must meet.
#[derive(Clone, Copy, PartialEq)]
enum Expect {
    /// Intervals hold 92% to 98% of the time, and under 2% of runs are untrusted.
    Calibrated,
    /// The same, but intervals may be wider than they need be.
    Conservative,
    /// Runs may be untrusted, but no more than 8% are trusted and miss.
    RightOrUntrusted,
    /// There is no right answer, so no run may be trusted.
    Untrusted,
}

impl Expect {
    fn is_met(self, [holds, misses, untrusted]: [f64; 3]) -> bool {
        let runs = holds + misses + untrusted;
        let coverage = holds / (holds + misses);
        match self {
            Self::Calibrated => (0.92..=0.98).contains(&coverage) && untrusted < 0.02 * runs,
            Self::Conservative => coverage >= 0.92 && untrusted < 0.02 * runs,
            // Where few runs are trusted, a miss or two among them is only chance.
            Self::RightOrUntrusted => misses <= 0.08 * (holds + misses) + 2.0,
            Self::Untrusted => untrusted == runs,
        }
    }
}

fn main() -> ExitCode {
    let mut words: Vec<String> = std::env::args().skip(1).collect();
    let mut seeds = 400;
    if let Some(flag) = words.iter().position(|word| word == "--seeds") {
        let Some(count) = words.get(flag + 1).and_then(|count| count.parse().ok()) else {
            eprintln!("usage: calibrate [--seeds N] [WORD...]");
            return ExitCode::from(2);
        };
        seeds = count;
        words.drain(flag..flag + 2);
    }
    let is_wanted =
        |case: &Case| words.is_empty() || words.iter().any(|word| case.name.contains(word));
    println!("| case, on {seeds} seeds | holds the truth | untrusted | seconds |");
    println!("| --- | ---: | ---: | ---: |");
    let cases = densities::cases().into_iter().chain(integrals::cases());
    let failures = cases.filter(is_wanted).filter(|case| !passes(case, seeds)).count();
    if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Runs a case with seeds from 1 up, and prints its row of a Markdown table.
fn passes(case: &Case, seeds: u64) -> bool {
    let began = Instant::now();
    // Each run has a thread to itself: one that waited on others' work would run out of time.
    let alone = || rayon::ThreadPoolBuilder::new().num_threads(1).build().expect("a thread");
    let threads = rayon::current_num_threads();
    let share = |first: usize| -> Vec<Verdict> {
        alone().install(|| (1..=seeds).skip(first).step_by(threads).map(&case.run).collect())
    };
    let verdicts: Vec<Verdict> = (0..threads).into_par_iter().flat_map_iter(share).collect();
    let counts = [Verdict::Holds, Verdict::Misses, Verdict::Untrusted]
        .map(|kind| verdicts.iter().filter(|&&verdict| verdict == kind).count() as f64);
    let [holds, misses, untrusted] = counts;
    let percent = |part: f64, whole: f64| match whole {
        0.0 => "–".to_owned(),
        _ => format!("{:.1}%", 100.0 * part / whole),
    };
    let is_met = case.expect.is_met(counts);
    println!(
        "| {}{} | {} | {} | {:.1} |",
        case.name,
        if is_met { "" } else { " (FAILED)" },
        percent(holds, holds + misses),
        percent(untrusted, seeds as f64),
        began.elapsed().as_secs_f64(),
    );
    is_met
}
