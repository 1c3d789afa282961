//! What it costs to go from one city to another.

use mh_core::Streams;
use mh_core::parallel;
use rand::RngExt;

use super::error::Error;

/// The most cities that may be given by coordinates.
pub const MAX_POINTS: usize = 1_000_000;
/// The most cities that may be given by a table of costs.
pub const MAX_TABLE: usize = 20_000;

/// Larger numbers would overflow when squared.
const LARGEST_NUMBER: f64 = 1e150;
/// The Earth's mean radius in kilometres.
const EARTH_RADIUS: f64 = 6371.0088;
/// TSPLIB's `GEO` distance is defined with this radius and this value of π.
const TSPLIB_RADIUS: f64 = 6378.388;
#[expect(clippy::approx_constant, reason = "the published optima depend on these digits")]
const TSPLIB_PI: f64 = 3.141592;

/// A place in space. Planar cities have a third coordinate of zero.
pub(super) type Point = [f64; 3];

/// The cost of every leg, from coordinates or from a table. Cities count from 0.
#[derive(Clone, Debug)]
pub struct Costs(pub(super) Source);

#[derive(Clone, Debug)]
pub(super) enum Source {
    Points { metric: Metric, points: Vec<Point> },
    Table { size: usize, entries: Vec<f64>, symmetric: bool, extremes: Extremes },
}

impl Costs {
    /// Distances between points of two or three coordinates. No table is ever built from them.
    ///
    /// # Errors
    /// If there are no points or too many, or a coordinate is out of range.
    pub fn points<const D: usize>(metric: Metric, points: &[[f64; D]]) -> Result<Self, Error> {
        const { assert!(D == 2 || D == 3, "a point has two or three coordinates") };
        check_size(points.len(), MAX_POINTS)?;
        let place = |(city, given): (usize, &[f64; D])| {
            if let Some(&value) = given.iter().find(|value| !is_moderate(**value)) {
                return Err(Error::Coordinate { city, value });
            }
            if metric == Metric::GreatCircle && given[0].abs() > 90.0 {
                return Err(Error::Latitude { city, value: given[0] });
            }
            Ok(metric.embed([given[0], given[1], given.get(2).copied().unwrap_or(0.0)]))
        };
        let points = points.iter().enumerate().map(place).collect::<Result<_, _>>()?;
        Ok(Self(Source::Points { metric, points }))
    }

    /// A square table, row after row, of the cost from the row's city to the column's.
    ///
    /// The diagonal is ignored, and infinity forbids a leg. The table need not be symmetric.
    ///
    /// # Errors
    /// If the table is empty, too large or not square, or an entry is out of range.
    pub fn table(mut entries: Vec<f64>) -> Result<Self, Error> {
        let size = entries.len().isqrt();
        if size * size != entries.len() {
            return Err(Error::NotSquare { entries: entries.len() });
        }
        check_size(size, MAX_TABLE)?;
        entries.iter_mut().step_by(size + 1).for_each(|diagonal| *diagonal = 0.0);
        if let Some(at) = entries.iter().position(|&c| !is_moderate(c) && c != f64::INFINITY) {
            return Err(Error::Cost { from: at / size, to: at % size, value: entries[at] });
        }
        let mirrored = |a: usize, b: usize| entries[a * size + b] == entries[b * size + a];
        // Taking a band of rows at a time reads the columns from whole cache lines.
        let bands = parallel::map((0..size).step_by(16), |top| {
            let band = top..size.min(top + 16);
            (0..band.end).all(|b| band.clone().all(|a| mirrored(a, b)))
        });
        let (symmetric, extremes) = (!bands.contains(&false), Extremes::of(&entries, size));
        Ok(Self(Source::Table { size, entries, symmetric, extremes }))
    }

    /// A symmetric table `C + Cᵀ`, where each entry of `C` is a uniform number from 0 to 20, rounded.
    ///
    /// # Errors
    /// If `size` is 0 or too large.
    pub fn random_table(size: usize, seed: u64) -> Result<Self, Error> {
        check_size(size, MAX_TABLE)?;
        let mut generator = Streams::Incidental.get(seed, 0);
        let mut draw = || round_down(20.0 * generator.random::<f64>() + 0.5);
        let mut entries = vec![0.0; size * size];
        for (a, b) in (0..size).flat_map(|a| (0..a).map(move |b| (a, b))) {
            let cost = draw() + draw();
            (entries[a * size + b], entries[b * size + a]) = (cost, cost);
        }
        Self::table(entries)
    }

    /// The number of cities.
    pub fn size(&self) -> usize {
        match &self.0 {
            Source::Points { points, .. } => points.len(),
            Source::Table { size, .. } => *size,
        }
    }

    /// Whether every leg costs the same in both directions.
    pub fn is_symmetric(&self) -> bool {
        !matches!(self.0, Source::Table { symmetric: false, .. })
    }

    /// The cost of going from one city to another; infinite if that leg is forbidden.
    #[inline]
    pub fn leg(&self, from: usize, to: usize) -> f64 {
        match &self.0 {
            Source::Points { .. } if from == to => 0.0,
            Source::Points { metric, points } => metric.between(&points[from], &points[to]),
            Source::Table { size, entries, .. } => entries[from * size + to],
        }
    }

    /// A size that no allowed leg's cost exceeds, except in a table where some are more than
    /// `ratio` times a cheap one. People write 1e30 for "never", and that would drown the rest.
    pub(super) fn ceiling(&self, ratio: f64) -> f64 {
        match &self.0 {
            Source::Points { metric, points } => {
                let [low, high] = bounding_box(points);
                metric.between(&low, &high)
            }
            Source::Table { extremes, .. } => {
                extremes.highest.min(extremes.cheap * ratio).max(-extremes.lowest)
            }
        }
    }

    /// A lower bound for cities with coordinates: the way between two far ones, and back unless the
    /// path is open. On a line, that is the answer.
    pub(super) fn span(&self, is_open: bool) -> Option<f64> {
        let Source::Points { metric, points } = &self.0 else { return None };
        let one = farthest(points, &points[0]);
        let other = farthest(points, one);
        let is_on_grid = || points.as_flattened().iter().all(|value| value.fract() == 0.0);
        let distance = match metric.detour_gain() {
            0.0 => metric.between(one, other),
            // Rounding down can't shorten a whole step along an axis.
            _ if is_on_grid() => Metric::Maximum.between(one, other),
            _ => 0.0,
        };
        Some(if is_open { distance } else { 2.0 * distance })
    }

    /// Whether every allowed leg costs a whole number.
    pub(super) fn is_whole(&self) -> bool {
        match &self.0 {
            Source::Points { metric, .. } => {
                !matches!(metric, Metric::Euclidean | Metric::GreatCircle)
            }
            Source::Table { extremes, .. } => extremes.is_whole,
        }
    }
}

/// What a table's entries are like, noted once because a table can be vast.
#[derive(Clone, Debug)]
pub(super) struct Extremes {
    lowest: f64,
    highest: f64,
    /// The median, over the rows, of the least positive entry.
    cheap: f64,
    is_whole: bool,
    /// Whether any leg is forbidden.
    pub(super) forbids: bool,
}

impl Extremes {
    fn of(entries: &[f64], size: usize) -> Self {
        let none = Self {
            lowest: 0.0,
            highest: 0.0,
            cheap: f64::INFINITY,
            is_whole: true,
            forbids: false,
        };
        let of_row = |row: &[f64]| {
            let start = Self { forbids: row.contains(&f64::INFINITY), ..none };
            row.iter().filter(|cost| cost.is_finite()).fold(start, |so_far, &cost| Self {
                lowest: so_far.lowest.min(cost),
                highest: so_far.highest.max(cost),
                cheap: if cost > 0.0 { so_far.cheap.min(cost) } else { so_far.cheap },
                is_whole: so_far.is_whole && round_down(cost.abs()) == cost.abs(),
                ..so_far
            })
        };
        let mut rows: Vec<Self> = parallel::map(entries.chunks(size), of_row);
        rows.sort_unstable_by(|a, b| a.cheap.total_cmp(&b.cheap));
        Self {
            lowest: rows.iter().map(|row| row.lowest).fold(0.0, f64::min),
            highest: rows.iter().map(|row| row.highest).fold(0.0, f64::max),
            cheap: rows[size / 2].cheap,
            is_whole: rows.iter().all(|row| row.is_whole),
            forbids: rows.iter().any(|row| row.forbids),
        }
    }
}

/// Points drawn uniformly from the unit square.
///
/// # Errors
/// If `size` is 0 or too large.
pub fn random_points(size: usize, seed: u64) -> Result<Vec<[f64; 2]>, Error> {
    check_size(size, MAX_POINTS)?;
    let mut generator = Streams::Incidental.get(seed, 0);
    Ok((0..size).map(|_| [generator.random(), generator.random()]).collect())
}

/// How coordinates give distances. All but the first two are TSPLIB's, and give whole numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    /// The straight-line distance.
    Euclidean,
    /// Kilometres over the Earth, between points given as latitude and longitude in degrees.
    GreatCircle,
    /// `EUC_2D` and `EUC_3D`: the straight-line distance, rounded with halves going up.
    Rounded,
    /// `CEIL_2D`: the straight-line distance, rounded up.
    Ceiling,
    /// `ATT`: the straight-line distance over √10, rounded up.
    PseudoEuclidean,
    /// `GEO`: whole kilometres, between latitudes and longitudes written as degrees.minutes.
    Geographic,
    /// `MAN_2D` and `MAN_3D`: the sum of the distances along the axes, rounded.
    Manhattan,
    /// `MAX_2D` and `MAX_3D`: the greatest distance along an axis, rounded.
    Maximum,
}

impl Metric {
    /// The distance between two points. It never falls as their offset along an axis grows.
    #[inline]
    pub(super) fn between(self, a: &Point, b: &Point) -> f64 {
        let [x, y, z] = offset(a, b);
        let square = square([x, y, z]);
        let angle = || 2.0 * (0.5 * square.sqrt()).min(1.0).asin();
        match self {
            Self::Euclidean => square.sqrt(),
            Self::GreatCircle => EARTH_RADIUS * angle(),
            Self::Rounded => round_down(square.sqrt() + 0.5),
            Self::Ceiling => round_up(square.sqrt()),
            Self::PseudoEuclidean => round_up((square / 10.0).sqrt()),
            Self::Geographic => round_down(TSPLIB_RADIUS * angle() + 1.0),
            Self::Manhattan => round_down(x.abs() + y.abs() + z.abs() + 0.5),
            Self::Maximum => round_down(x.abs().max(y.abs()).max(z.abs()) + 0.5),
        }
    }

    /// No distance is less than this times the straight line, but for rounding.
    pub(super) fn least_stretch(self) -> f64 {
        match self {
            Self::GreatCircle | Self::Geographic => EARTH_RADIUS,
            Self::PseudoEuclidean => 0.1f64.sqrt(),
            Self::Maximum => 3.0f64.sqrt().recip(),
            _ => 1.0,
        }
    }

    /// The most that a tour can gain by a detour through one more city, thanks to rounding.
    pub(super) fn detour_gain(self) -> f64 {
        if matches!(self, Self::Rounded | Self::Manhattan | Self::Maximum) { 1.0 } else { 0.0 }
    }

    /// Puts places on the Earth on the unit sphere, where no longitude is special.
    fn embed(self, point: Point) -> Point {
        let radians = match self {
            Self::GreatCircle => f64::to_radians,
            Self::Geographic => |v: f64| TSPLIB_PI * (v.trunc() + 5.0 * v.fract() / 3.0) / 180.0,
            _ => return point,
        };
        let (latitude, longitude) = (radians(point[0]), radians(point[1]));
        [latitude.cos() * longitude.cos(), latitude.cos() * longitude.sin(), latitude.sin()]
    }
}

/// `floor` of a positive number, without the library call that it costs on a baseline x86-64.
#[inline]
fn round_down(value: f64) -> f64 {
    if value < 1e18 { value as i64 as f64 } else { value }
}

#[inline]
fn round_up(value: f64) -> f64 {
    let down = round_down(value);
    down + f64::from(down < value)
}

/// The lowest and highest corners of the box round some points.
pub(super) fn bounding_box<'a>(points: impl IntoIterator<Item = &'a Point>) -> [Point; 2] {
    let (mut low, mut high) = ([f64::INFINITY; 3], [f64::NEG_INFINITY; 3]);
    for point in points {
        for axis in 0..3 {
            low[axis] = if point[axis] < low[axis] { point[axis] } else { low[axis] };
            high[axis] = if point[axis] > high[axis] { point[axis] } else { high[axis] };
        }
    }
    [low, high]
}

/// The point that is farthest from `from` in a straight line.
pub(super) fn farthest<'a>(
    points: impl IntoIterator<Item = &'a Point>,
    from: &'a Point,
) -> &'a Point {
    // Positive floats are ordered as their bits are.
    let reach = |point: &&Point| square(offset(point, from)).to_bits();
    points.into_iter().max_by_key(reach).unwrap_or(from)
}

#[inline]
pub(super) fn offset(to: &Point, from: &Point) -> Point {
    [to[0] - from[0], to[1] - from[1], to[2] - from[2]]
}

#[inline]
pub(super) fn square([x, y, z]: Point) -> f64 {
    x * x + y * y + z * z
}

fn is_moderate(value: f64) -> bool {
    value.abs() <= LARGEST_NUMBER
}

fn check_size(cities: usize, limit: usize) -> Result<(), Error> {
    match cities {
        0 => Err(Error::NoCities),
        _ if cities > limit => Err(Error::TooManyCities { cities, limit }),
        _ => Ok(()),
    }
}
