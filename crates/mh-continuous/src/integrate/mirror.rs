//! Peaks that the search missed, but that mirror ones it found.
//!
//! An integrand with many peaks usually owes them to a symmetry, as when any three of five parts
//! may fail. Random starts then find most of the peaks, and the estimate falls short by the rest.

use mh_core::rand::RngExt;
use mh_core::stream;
use mh_lanes::{Lanes, WIDTH};
use nalgebra::{Dim, Matrix, StorageMut};

use crate::rows::{pack, splat};
use crate::survey::{Point, Survey};
use crate::{Component, Error, Mixture};

const TRIES: usize = 2048;

/// An image counts if it is at most this many nats lower than its original, and the mixture
/// covers it at least this many nats less well.
const MARGIN: f64 = 4.0;

const MOST_PEAKS: usize = 200;

/// Adds the images of peaks, under a swap of two coordinates or a change of one's sign, where the
/// integrand is high and the mixture is not.
pub(super) fn completed(
    survey: &mut Survey,
    mixture: Mixture,
    seed: u64,
) -> Result<Mixture, Error> {
    let originals = mixture.components().to_vec();
    if originals.len() < 2 {
        return Ok(mixture);
    }
    let (dimension, mut generator) = (survey.dimension(), stream(seed, 0));
    let mut pick = |count: usize| generator.random_range(..count);
    let tries = TRIES.min(4 * originals.len() * dimension * dimension);
    let mirrors: Vec<_> =
        (0..tries).map(|_| (pick(originals.len()), [pick(dimension), pick(dimension)])).collect();
    let image = |&(original, axes): &(usize, _)| {
        reflected(originals[original].mean.clone(), axes).data.into()
    };
    let images: Vec<Point> = mirrors.iter().map(image).collect();
    let centres: Vec<Point> = originals.iter().map(|peak| peak.mean.as_slice().to_vec()).collect();
    let (before, after) =
        (heights(survey, &mixture, &centres)?, heights(survey, &mixture, &images)?);

    let (mut mixture, mut scratch) = (mixture, vec![Lanes::ZERO; dimension]);
    for (((original, axes), image), (height, cover)) in mirrors.into_iter().zip(images).zip(after) {
        let gain = height - before[original].0;
        let is_bare = |cover: f64| cover - before[original].1 < gain - MARGIN;
        // An image that was added a moment ago may cover this one.
        if (-MARGIN..f64::INFINITY).contains(&gain)
            && mixture.components().len() < MOST_PEAKS
            && is_bare(cover)
            && is_bare(mixture.log_density(&splat(&image), &mut scratch)[0])
        {
            let factor = reflected(originals[original].factor(), axes);
            let added = Component::new(originals[original].weight, image.into(), &factor);
            mixture = Mixture::new([mixture.components(), &[added]].concat(), mixture.tail_share());
        }
    }
    Ok(mixture)
}

/// The logs of the integrand and of the mixture at each point.
fn heights(
    survey: &mut Survey,
    mixture: &Mixture,
    points: &[Point],
) -> Result<Vec<(f64, f64)>, Error> {
    let mut scratch = vec![Lanes::ZERO; survey.dimension()];
    let covers =
        points.chunks(WIDTH).flat_map(|block| mixture.log_density(&pack(block), &mut scratch).0);
    Ok(survey.values(points)?.into_iter().zip(covers).collect())
}

/// Swaps two rows, or negates one that is named twice.
fn reflected<R: Dim, C: Dim, S: StorageMut<f64, R, C>>(
    mut matrix: Matrix<f64, R, C, S>,
    [one, other]: [usize; 2],
) -> Matrix<f64, R, C, S> {
    if one == other {
        matrix.row_mut(one).neg_mut();
    } else {
        matrix.swap_rows(one, other);
    }
    matrix
}
