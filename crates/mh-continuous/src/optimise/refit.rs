//! A population that is drawn from a normal, which is refitted to its best members: CMA-ES.
//!
//! The updates and their rates are those of Hansen's tutorial (arXiv 1604.00772), with a Cholesky
//! factor in place of the symmetric root (Krause, Arbonès and Igel, 2016). With many variables the
//! covariance is diagonal (Ros and Hansen, 2008). Draws beyond a bound are mirrored back.

use mh_lanes::{Lanes, WIDTH, row_by_row, vectorised};
use nalgebra::{DMatrix, DVector};

use super::landscape::Landscape;
use super::region::{Range, Region, clamp};

/// Past this many variables, a full covariance takes too long to learn.
const MOST_CORRELATED: usize = 100;
/// A population has converged once its merits agree to this share of their size.
const AGREEMENT: f64 = 1e-11;

/// Evolves `blocks` blocks of lanes from a point, with a first `spread` that is a share of the
/// region. Returns the best member of the last generation.
pub(super) fn evolve(
    land: &mut Landscape,
    start: &[f64],
    region: &Region,
    spread: f64,
    blocks: usize,
) -> Vec<f64> {
    let size = start.len();
    let mut normal = Normal::new(start, &region.widths, spread, blocks * WIDTH);
    let [mut whites, mut steps, mut points] = [(); 3].map(|()| vec![Lanes::ZERO; blocks * size]);
    let mut gaps = vec![Lanes::ZERO; blocks * land.costs.len()];
    let (mut best, mut record, mut idle) = (start.to_vec(), f64::INFINITY, 0);
    let patience = 50 + 30 * size / blocks / 8;
    while idle < patience && normal.reach() > 1e-14 {
        land.generator.fill_normal(&mut whites);
        let mut merits = Vec::with_capacity(blocks * WIDTH);
        for block in 0..blocks {
            if land.is_over() {
                return best;
            }
            let rows = block * size..(block + 1) * size;
            normal.colour(&whites[rows.clone()], &mut steps[rows.clone()]);
            normal.place(&steps[rows.clone()], land.ranges, &mut points[rows.clone()]);
            merits.extend(land.merits(&points[rows], WIDTH).0);
            gaps[block * land.costs.len()..][..land.costs.len()].copy_from_slice(&land.rows[1..]);
        }
        let mut order: Vec<usize> = (0..merits.len()).collect();
        order.sort_unstable_by(|&a, &b| merits[a].total_cmp(&merits[b]));
        let (least, middle) = (merits[order[0]], merits[order[merits.len() / 2]]);
        let block = &points[order[0] / WIDTH * size..];
        best.iter_mut().zip(block).for_each(|(value, row)| *value = row[order[0] % WIDTH]);
        (record, idle) = if middle < record { (middle, 0) } else { (record, idle + 1) };
        let highest = merits[order[merits.len() * 7 / 8]];
        let mut weights = vec![Lanes::ZERO; blocks];
        for (&member, &weight) in order.iter().zip(&normal.weights) {
            weights[member / WIDTH][member % WIDTH] = weight;
        }
        if tighten(land, &gaps, &weights) {
            record = record.max(middle);
        } else if highest - least <= AGREEMENT * least.abs() {
            break;
        }
        if !normal.refit(&whites, &steps, &weights) {
            break;
        }
    }
    best
}

/// Learns the multipliers from the best members' gaps. A constraint stiffens if the population is
/// closing in on a point that breaks it. Says whether any did.
fn tighten(land: &mut Landscape, gaps: &[Lanes], weights: &[Lanes]) -> bool {
    let (count, mut is_broken) = (land.costs.len(), false);
    for (at, cost) in land.costs.iter_mut().enumerate() {
        let members = || {
            let blocks = gaps[at..].iter().step_by(count).zip(weights);
            blocks
                .flat_map(|(gaps, weights)| gaps.iter().zip(weights.iter()))
                .filter(|it| *it.1 > 0.0)
        };
        let mean: f64 = members().map(|(gap, weight)| gap * weight).sum();
        let variance: f64 = members().map(|(gap, weight)| (gap - mean).powi(2) * weight).sum();
        cost.learn(mean, 0.1);
        if cost.relation.violation(mean) > variance.sqrt() && cost.stiffness < 1e200 {
            cost.stiffness *= 1.2;
            is_broken = true;
        }
    }
    is_broken
}

/// `mean + sigma × scales × factor × z`, for a standard normal `z`, and what it has learnt so far.
struct Normal<'a> {
    mean: Vec<f64>,
    scales: &'a [f64],
    sigma: f64,
    /// It and its factor have one column if they are diagonal.
    covariance: DMatrix<f64>,
    /// The transpose of the lower Cholesky factor, so that a row of that is read straight through.
    factor: DMatrix<f64>,
    /// Fading sums of the mean's steps: whitened for `sigma`, and as they were for the covariance.
    white_path: DVector<f64>,
    path: DVector<f64>,
    /// For each member of the better half, from the best down.
    weights: Vec<f64>,
    /// Kish's effective number of them.
    parents: f64,
    is_full: bool,
}

impl<'a> Normal<'a> {
    fn new(mean: &[f64], scales: &'a [f64], sigma: f64, members: usize) -> Self {
        let (size, is_full) = (mean.len(), mean.len() <= MOST_CORRELATED);
        let weight = |rank: usize| ((members + 1) as f64 / (2 * rank) as f64).ln();
        let total: f64 = (1..=members / 2).map(weight).sum();
        let weights: Vec<f64> = (1..=members / 2).map(|rank| weight(rank) / total).collect();
        let covariance =
            if is_full { DMatrix::identity(size, size) } else { DMatrix::repeat(size, 1, 1.0) };
        Self {
            mean: mean.to_vec(),
            scales,
            sigma,
            factor: covariance.clone(),
            covariance,
            white_path: DVector::zeros(size),
            path: DVector::zeros(size),
            parents: weights.iter().map(|weight| weight * weight).sum::<f64>().recip(),
            weights,
            is_full,
        }
    }

    /// About the largest standard deviation, as a share of the scale.
    fn reach(&self) -> f64 {
        self.sigma * self.factor.amax()
    }

    /// Multiplies standard normal draws by the factor.
    fn colour(&self, whites: &[Lanes], steps: &mut [Lanes]) {
        let (factor, size) = (self.factor.as_slice(), whites.len());
        vectorised!(|math| for (at, step) in steps.iter_mut().enumerate() {
            let (row, whites) = match self.is_full {
                true => (&factor[at * size..][..=at], whites),
                false => (&factor[at..=at], &whites[at..]),
            };
            let mut sum = Lanes::ZERO;
            for (&entry, white) in row.iter().zip(whites) {
                row_by_row();
                sum = math.add_scaled(&sum, entry, white);
            }
            *step = sum;
        });
    }

    fn place(&self, steps: &[Lanes], ranges: &[Range], points: &mut [Lanes]) {
        vectorised!(|_| for (at, point) in points.iter_mut().enumerate() {
            row_by_row();
            let free = steps[at] * (self.sigma * self.scales[at]) + self.mean[at];
            *point = free.map(
                #[inline(always)]
                |value| mirrored(value, ranges[at]),
            );
        });
    }

    /// Moves towards the members that have weight. Returns false if it has degenerated.
    fn refit(&mut self, whites: &[Lanes], steps: &[Lanes], weights: &[Lanes]) -> bool {
        let (size, parents) = (self.mean.len(), self.parents);
        let n = size as f64;
        let white_rate = (parents + 2.0) / (n + parents + 5.0);
        let damping =
            1.0 + 2.0 * (((parents - 1.0) / (n + 1.0)).sqrt() - 1.0).max(0.0) + white_rate;
        let path_rate = (4.0 + parents / n) / (n + 4.0 + 2.0 * parents / n);
        let haste = if self.is_full { 1.0 } else { (n + 2.0) / 3.0 };
        let rank_one = haste * 2.0 / ((n + 1.3).powi(2) + parents);
        let rank_many =
            haste * 2.0 * (parents - 1.75 + 1.0 / parents) / ((n + 2.0).powi(2) + parents);
        let rank_many = rank_many.min(1.0 - rank_one);

        // The members that have weight, one in each column.
        let chosen =
            Vec::from_iter(Lanes::flatten(weights).iter().enumerate().filter(|it| *it.1 > 0.0));
        let columns = |rows: &[Lanes]| {
            DMatrix::from_fn(size, chosen.len(), |at, column| {
                let (member, weight) = chosen[column];
                weight.sqrt() * rows[member / WIDTH * size + at][member % WIDTH]
            })
        };
        let roots = DVector::from_fn(chosen.len(), |column, _| chosen[column].1.sqrt());
        let steps = columns(steps);
        let (white, step) = (columns(whites) * &roots, &steps * &roots);
        for (at, mean) in self.mean.iter_mut().enumerate() {
            *mean += self.sigma * self.scales[at] * step[at];
        }

        let gain = |rate: f64| (rate * (2.0 - rate) * parents).sqrt();
        self.white_path.axpy(gain(white_rate), &white, 1.0 - white_rate);
        let length = self.white_path.norm() / (n.sqrt() * (1.0 - 0.25 / n + 1.0 / (21.0 * n * n)));
        // While sigma is catching up, the path would stretch the covariance too.
        let is_steady = length < 1.4 + 2.0 / (n + 1.0);
        self.path.axpy(f64::from(is_steady) * gain(path_rate), &step, 1.0 - path_rate);
        self.sigma *= (white_rate / damping * (length - 1.0)).min(1.0).exp();

        let kept = 1.0 - rank_one - rank_many;
        if self.is_full {
            self.covariance.gemm(rank_many, &steps, &steps.transpose(), kept);
            self.covariance.ger(rank_one, &self.path, &self.path, 1.0);
            let Some(cholesky) = self.covariance.clone().cholesky() else { return false };
            self.factor = cholesky.unpack().transpose();
        } else {
            for (at, variance) in self.covariance.iter_mut().enumerate() {
                let learnt =
                    rank_one * self.path[at].powi(2) + rank_many * steps.row(at).norm_squared();
                *variance = kept * *variance + learnt;
            }
            self.factor = self.covariance.map(f64::sqrt);
        }
        self.reach().is_finite()
    }
}

/// A value that is reflected once at each end of its range, and then stops at the end.
#[inline(always)]
fn mirrored(value: f64, (low, high): Range) -> f64 {
    let above = if value < low { 2.0 * low - value } else { value };
    clamp(if above > high { 2.0 * high - above } else { above }, (low, high))
}
