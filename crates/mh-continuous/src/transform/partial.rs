//! The partly non-centred form of several funnels, which allows for what the data say.
//!
//! Take a combination `c` of effects whose prior is normal about 0 with precision `t`, and about
//! which the data give the information `h`. Its spread is in proportion to `r = 1 / √(h + t)`, and its
//! mean to `r²`. Standardising by those is the non-centred form where the data say little, and the
//! centred form where they say much (Papaspiliopoulos, Roberts and Sköld, 2007). Other variables
//! follow `c`, as an intercept must follow the mean of the effects that are added to it.

use mh_lanes::{Lanes, vectorised};
use nalgebra::DMatrix;

use super::map::Transform;
use super::non_centred::Width;
use crate::rows::{Point, combine, point_in, splat};

/// A transform to the centred coordinates, from those in which each contrast keeps one width.
pub(crate) struct Partial {
    groups: Vec<Group>,
    /// A column for each contrast: the weights that measure it, and the direction that changes it
    /// alone. Neither touches any scale.
    measures: Columns,
    directions: Columns,
}

/// The contrasts that one scale governs.
pub(crate) struct Group {
    pub(crate) width: Width,
    pub(crate) contrasts: Vec<Contrast>,
}

/// A combination of effects, in units of its prior's spread at the base width.
pub(crate) struct Contrast {
    /// What it measures at the centre of its prior.
    pub(crate) origin: f64,
    pub(crate) information: f64,
    /// Its mean at the base width, from that origin.
    pub(crate) mean: f64,
}

/// A matrix and its transpose, so that both products read memory in order.
struct Columns {
    matrix: DMatrix<f64>,
    transposed: DMatrix<f64>,
}

impl Transform for Partial {
    fn size(&self) -> usize {
        self.measures.matrix.nrows()
    }

    /// For each contrast: its value, its spread over that at the base, and a change in it.
    fn scratch_size(&self) -> usize {
        3 * self.count()
    }

    fn cost(&self) -> usize {
        self.count() * Self::cost_per_contrast(self.size())
    }

    fn constrain(&self, standard: &[Lanes], centred: &mut [Lanes], scratch: &mut [Lanes]) -> Lanes {
        let log_jacobian = self.shift(standard, centred, scratch, |value, mean, spread| {
            (value - mean + spread * mean) * spread
        });
        self.groups.iter().fold(log_jacobian, |log, group| group.width.cut_off(standard, &log))
    }

    fn unconstrain(&self, centred: &[f64]) -> Point {
        let (centred, mut scratch) = (splat(centred), vec![Lanes::ZERO; self.scratch_size()]);
        let mut standard = centred.clone();
        self.shift(&centred, &mut standard, &mut scratch, |value, mean, spread| {
            value / spread - spread * mean + mean
        });
        point_in(&standard, 0)
    }

    fn pull_back(
        &self,
        standard: &[Lanes],
        _: &[Lanes],
        scratch: &mut [Lanes],
        gradient: &mut [Lanes],
    ) {
        let [values, spreads, pulls] = self.thirds(scratch);
        self.directions.project(gradient, pulls);
        let mut rows = values.iter().zip(&*spreads).zip(pulls.iter_mut());
        for Group { width, contrasts } in &self.groups {
            let precision = (width.log(standard) * -2.0).exp();
            vectorised!(|_| {
                let mut outwards = Lanes::ZERO;
                for (contrast, ((&value, &spread), pull)) in contrasts.iter().zip(&mut rows) {
                    let slope = (value - contrast.mean + spread * (2.0 * contrast.mean)) * spread;
                    let prior_share = precision / (precision + contrast.information);
                    outwards += prior_share * (*pull * slope + 1.0);
                    *pull *= spread - 1.0;
                }
                gradient[width.scale] += outwards * width.power;
            });
        }
        self.measures.add_to(gradient, pulls);
    }

    fn unresolved(&self, standard: &[Lanes], _: &[Lanes]) -> Lanes {
        self.groups.iter().fold(Lanes::ZERO, |sum, group| sum + group.width.is_deep(standard))
    }
}

impl Partial {
    pub(crate) fn new(
        groups: Vec<Group>,
        measures: DMatrix<f64>,
        directions: DMatrix<f64>,
    ) -> Self {
        let columns = |matrix: DMatrix<f64>| Columns { transposed: matrix.transpose(), matrix };
        Self { groups, measures: columns(measures), directions: columns(directions) }
    }

    /// Roughly how many arithmetic operations a contrast takes among so many coordinates.
    pub(crate) fn cost_per_contrast(dimension: usize) -> usize {
        4 * dimension + 40
    }

    /// Copies points, with each contrast `moved(value, mean, spread)`. Returns the sum of the logs of
    /// the spreads.
    #[inline(always)]
    fn shift(
        &self,
        from: &[Lanes],
        to: &mut [Lanes],
        scratch: &mut [Lanes],
        moved: impl Fn(Lanes, f64, Lanes) -> Lanes,
    ) -> Lanes {
        let [values, spreads, changes] = self.thirds(scratch);
        self.measures.project(from, values);
        let mut rows = values.iter_mut().zip(spreads).zip(changes.iter_mut());
        let mut log_spreads = Lanes::ZERO;
        for Group { width, contrasts } in &self.groups {
            let precision = (width.log(from) * -2.0).exp();
            vectorised!(|_| for (contrast, ((value, spread), change)) in
                contrasts.iter().zip(&mut rows)
            {
                let Contrast { origin, information, mean } = *contrast;
                *value -= origin;
                *spread = ((1.0 + information) / (precision + information)).map(f64::sqrt);
                *change = moved(*value, mean, *spread) - *value;
                log_spreads += spread.ln();
            });
        }
        to.copy_from_slice(from);
        self.directions.add_to(to, changes);
        log_spreads
    }

    fn thirds<'s>(&self, scratch: &'s mut [Lanes]) -> [&'s mut [Lanes]; 3] {
        let (first, rest) = scratch.split_at_mut(self.count());
        let (second, third) = rest.split_at_mut(self.count());
        [first, second, third]
    }

    fn count(&self) -> usize {
        self.measures.matrix.ncols()
    }
}

impl Columns {
    /// Writes each column's product with the `rows`.
    fn project(&self, rows: &[Lanes], amounts: &mut [Lanes]) {
        let columns = self.matrix.as_slice().chunks_exact(rows.len());
        vectorised!(|math| for (amount, column) in amounts.iter_mut().zip(columns) {
            *amount = combine(math, column, rows);
        });
    }

    /// Adds each column, times its amount, to the `rows`.
    fn add_to(&self, rows: &mut [Lanes], amounts: &[Lanes]) {
        let shares = self.transposed.as_slice().chunks_exact(amounts.len());
        vectorised!(|math| for (row, shares) in rows.iter_mut().zip(shares) {
            *row += combine(math, shares, amounts);
        });
    }
}
