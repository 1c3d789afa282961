//! Which sequential exchanges give a tour, worked out once so that the search only looks it up.
//!
//! Walk the tour away from the first cut. Each later cut has a rank among those made before it,
//! and the exchange reaches it at its nearer or its farther end. Those choices, read as the digits
//! of a number, are the exchange's pattern, and they decide how many loops it leaves.

use std::sync::LazyLock;

/// The most edges that one step of the search cuts.
pub(super) const MOST_CUTS: usize = 5;

/// `LOOPS[cuts][pattern]` is the number of loops left by closing an exchange there.
pub(super) static LOOPS: LazyLock<[Vec<u8>; MOST_CUTS + 1]> = LazyLock::new(|| {
    let mut loops = <[Vec<u8>; MOST_CUTS + 1]>::default();
    tabulate(&mut [0, 0], &mut loops);
    loops
});

/// The pattern after one more cut, when `cuts` have been made.
#[inline]
pub(super) fn extended(pattern: usize, cuts: usize, rank: usize, at_near_end: bool) -> usize {
    (pattern * cuts + rank) * 2 + usize::from(at_near_end)
}

/// Visits every extension of `walk` in the order of their patterns.
///
/// The walk lists the cut edges' ends by their order along the tour, so that ends `2p` and
/// `2p + 1` bound piece `p`. Its first entry stands for the last end of all.
fn tabulate(walk: &mut [usize], loops: &mut [Vec<u8>]) {
    let cuts = walk.len() / 2;
    walk[0] = 2 * cuts - 1;
    loops[cuts].push(count_loops(walk));
    if cuts == MOST_CUTS {
        return;
    }
    for near in (1..2 * cuts).step_by(2) {
        for ends in [[near + 1, near], [near, near + 1]] {
            let shifted = walk.iter().map(|&end| if end >= near { end + 2 } else { end });
            tabulate(&mut Vec::from_iter(shifted.chain(ends)), loops);
        }
    }
}

fn count_loops(walk: &[usize]) -> u8 {
    let mut joined = [0; 2 * MOST_CUTS];
    for index in (1..walk.len()).step_by(2) {
        let (a, b) = (walk[index], walk[(index + 1) % walk.len()]);
        (joined[a], joined[b]) = (b, a);
    }
    let (mut seen, mut loops) = ([false; MOST_CUTS], 0);
    for mut end in 0..walk.len() {
        loops += u8::from(!seen[end / 2]);
        while !std::mem::replace(&mut seen[end / 2], true) {
            end = joined[end ^ 1];
        }
    }
    loops
}
