//! The library against known answers, against its own equations, and floats against fractions.

mod building;
mod extremes;
mod large;
mod properties;

use markov_exact::{Chain, Fraction, Moves, Number, parse_fraction};

/// The chain whose moves are in proportion to these weights.
fn weighted<T: Number>(
    states: usize,
    entries: impl IntoIterator<Item = (usize, usize, T)>,
) -> Chain<T> {
    Chain::from_counts(Moves::from_entries(states, entries).unwrap())
}

fn fractions(text: &str) -> Vec<Fraction> {
    text.split_whitespace().map(|entry| parse_fraction(entry).unwrap()).collect()
}

/// A chain from rows of weights, such as `"1 1; 0 2"`.
fn rows(text: &str) -> Chain<Fraction> {
    let row = |(from, row)| {
        fractions(row).into_iter().enumerate().map(move |(to, weight)| (from, to, weight))
    };
    weighted(text.split(';').count(), text.split(';').enumerate().flat_map(row))
}

#[track_caller]
fn assert_close(found: f64, expected: f64, tolerance: f64) {
    let close = found == expected || (found - expected).abs() <= tolerance * expected.abs();
    assert!(close, "found {found:e}, expected {expected:e}");
}

/// Seeded numbers below `bound`.
fn dice(mut seed: u64) -> impl FnMut(usize) -> usize {
    move |bound| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) as usize % bound
    }
}
