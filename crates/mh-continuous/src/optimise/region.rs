//! The finite box that a search draws its points from.

use mh_lanes::{Generator, Lanes};

/// No coordinate is taken further from zero than this.
pub(super) const FAR: f64 = 1e100;
/// How far each region in turn reaches along an unbounded coordinate, in units of its start or 1.
const REACHES: [f64; 8] = [4.0, 40.0, 4.0, 1e3, 0.1, 40.0, 1e6, 1e-3];

/// The least and greatest value of a coordinate.
pub(super) type Range = (f64, f64);

/// Where a coordinate has two bounds, it is those. Searches may go beyond it where it hasn't.
pub(super) struct Region {
    pub(super) lows: Vec<f64>,
    pub(super) widths: Vec<f64>,
}

impl Region {
    /// The region of this number in turn, about `centre`.
    pub(super) fn new(ranges: &[Range], centre: &[f64], units: &[f64], number: usize) -> Self {
        let ends = |((&range, centre), unit): ((&Range, &f64), &f64)| {
            let reach = (unit * REACHES[number % REACHES.len()]).max(1e-6 * centre.abs());
            let (low, high) = match range {
                _ if is_bounded(range) => range,
                (low, high) => (low.max(centre - reach), high.min(centre + reach)),
            };
            (low, high - low)
        };
        let (lows, widths) = ranges.iter().zip(centre).zip(units).map(ends).unzip();
        Self { lows, widths }
    }

    /// A uniform point in each lane.
    pub(super) fn draw(&self, generator: &mut Generator) -> Vec<Lanes> {
        self.lows
            .iter()
            .zip(&self.widths)
            .map(|(&low, &width)| generator.uniform() * width + low)
            .collect()
    }
}

pub(super) fn is_bounded((low, high): Range) -> bool {
    low > -FAR && high < FAR
}

/// The nearest value in a range. NaN goes to its lower end.
#[inline(always)]
pub(super) fn clamp(value: f64, (low, high): Range) -> f64 {
    let raised = if value > low { value } else { low };
    if raised < high { raised } else { high }
}
