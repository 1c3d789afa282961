//! Sorting draws, in time that grows only as their number.

use super::quantiles::quantile;

/// A key has two digits of this many bits, so that the counts of each stay in the first cache.
const BITS: u32 = 11;
const BASE: usize = 1 << BITS;

/// Sorts by a `value` that is never NaN, several times faster than comparisons do.
///
/// Each value gets a whole-number key that never falls as it rises. The keys are sorted by their
/// digits, and then only the few items that share one are compared.
pub(super) fn sort<T: Copy>(items: Vec<T>, value: impl Fn(&T) -> f64) -> Vec<T> {
    let some = || items.iter().step_by(1 + items.len() / 64).map(&value);
    let (centre, width) = (quantile(some(), 0.5), quantile(some(), 0.9) - quantile(some(), 0.1));
    let (centre, per_width) = if width.is_normal() { (centre, 1.0 / width) } else { (0.0, 1.0) };
    let half = (BASE * BASE / 2) as f64 - 1.0;
    let key = |item: &T| {
        let offset = (value(item) - centre) * per_width;
        (half + (half - half / (1.0 + offset.abs())).copysign(offset)) as u32
    };
    let mut keyed: Vec<(u32, u32)> = items.iter().map(key).zip(0..).collect();
    let mut spare = keyed.clone();
    for shift in [0, BITS] {
        let digit = |key: u32| (key >> shift) as usize % BASE;
        let (mut places, mut total) = ([0; BASE], 0_u32);
        keyed.iter().for_each(|&(key, _)| places[digit(key)] += 1);
        for place in &mut places {
            total += std::mem::replace(place, total);
        }
        for &entry in &keyed {
            let place = &mut places[digit(entry.0)];
            spare[*place as usize] = entry;
            *place += 1;
        }
        std::mem::swap(&mut keyed, &mut spare);
    }
    let mut sorted: Vec<T> = keyed.iter().map(|&(_, index)| items[index as usize]).collect();
    let mut at = 1;
    while at < sorted.len() {
        if value(&sorted[at]) < value(&sorted[at - 1]) {
            let shares_key = |other: &usize| keyed[*other].0 == keyed[at].0;
            let first = (0..at).rev().take_while(shares_key).last().unwrap_or(at);
            at = (at..sorted.len()).take_while(shares_key).last().unwrap_or(at);
            sorted[first..=at].sort_unstable_by(|a, b| value(a).total_cmp(&value(b)));
        }
        at += 1;
    }
    sorted
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn it_agrees_with_comparisons_at_any_scale_with_ties_and_infinities() {
        let mut generator = crate::stream(1, 0);
        for case in 0..300 {
            let (length, scale) = (generator.random_range(1..900), 10f64.powi(2 * case - 300));
            let mut draw = || match (generator.random_range(0..40), generator.random::<f64>()) {
                (0, sign) if case % 3 == 0 => f64::INFINITY.copysign(sign - 0.5),
                (1..10, uniform) => (3.0 * uniform).floor(),
                (10..20, uniform) => 1.0 + 1e-13 * uniform,
                (_, uniform) => scale / (uniform - 0.5),
            };
            let mut values: Vec<f64> = (0..length).map(|_| draw()).collect();
            let sorted = sort(values.clone(), |&value| value);
            values.sort_by(f64::total_cmp);
            assert_eq!(sorted, values);
        }
    }
}
