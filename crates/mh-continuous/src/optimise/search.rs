//! The way in, and the turns that one chain's searches take.

use mh_core::optimise::{Found, Minimiser, NoOptimum, Objective, Optimum, Relation, race};
use mh_core::rand::RngExt;
use mh_core::{Choices, Driver, Plan, Solution, Support, quantile};
use mh_lanes::WIDTH;

use super::landscape::{LEAST_SIZE, Landscape, least};
use super::region::{FAR, Range, Region, clamp, is_bounded};
use super::settle::{follow_outwards, restore, settle};
use super::{coordinates, refit};

/// By default a chain does this many arithmetic operations or their equal, about a second's worth.
const DEFAULT_WORK: usize = 4_000_000_000;
/// The equal of drawing one coordinate of a point, and of learning from it.
const COORDINATE_WORK: usize = 40;
/// Whatever they cost, a chain's evaluations for each variable lie between these.
const LEAST_STEPS: usize = 1000;
const MOST_STEPS: usize = 100_000;
/// The share of the budget that is spent before the best point is polished.
const EXPLORING: f64 = 0.9;
/// A population has at most this many blocks of lanes, and rows in all, which take 50 MB.
const MOST_BLOCKS: usize = 128;
const MOST_ROWS: usize = 1 << 16;
/// How firm the constraints' costs are at first, while exploring and while descending.
const SOFT: f64 = 30.0;
const FIRM: f64 = 100.0;

/// Minimises a function of real variables, each within its `(min, max)`. Either may be infinite.
///
/// ```
/// // Many minima, of which the least that is allowed lies on the constraint.
/// let ripples = |x: &[f64]| x.iter().map(|x| x * x - 10.0 * (6.0 * x).cos()).sum();
/// let best = mh_continuous::minimise([(-5.0, 5.0); 3], ripples).at_least(|x| x[0], 0.05).run()?;
/// assert!(best.point[0] >= 0.05 && (best.value - ripples(&[0.05, 0.0, 0.0])).abs() < 1e-9);
/// # Ok::<(), mh_core::optimise::NoOptimum>(())
/// ```
pub fn minimise<'a>(
    ranges: impl IntoIterator<Item = (f64, f64)>,
    function: impl Fn(&[f64]) -> f64 + Sync + 'a,
) -> Minimiser<'a, f64> {
    Minimiser::new(Support::Real(ranges.into_iter().collect()), |value| value, search, function)
}

/// Minimises an objective whose variables are all [`Support::Real`]. A step is one evaluation.
///
/// # Errors
/// If it has other variables or fails, no feasible point with a finite value is found, or it has no
/// least value.
pub fn search(objective: &dyn Objective, plan: &Plan) -> Result<Solution<Optimum>, NoOptimum> {
    let ranges = ranges(objective)?;
    let (size, mut start) = (ranges.len(), objective.start());
    let is_outside =
        |(start, range): (&Option<f64>, &Range)| start.is_some_and(|it| clamp(it, *range) != it);
    if ![0, size].contains(&start.len()) || start.iter().zip(&ranges).any(is_outside) {
        return Err(NoOptimum::Invalid(
            "a start needs a value for each variable, within its bounds",
        ));
    }
    start.resize(size, None);
    let cost = objective.hints().cost.unwrap_or(50 * size) + 10 * objective.relations().len();
    let affordable = DEFAULT_WORK / (cost + COORDINATE_WORK * size);
    let steps = affordable.clamp(LEAST_STEPS * size, MOST_STEPS * size);
    race(&Driver::start(plan), steps as u64, &|searcher| {
        Explorer::new(Landscape::new(objective, &ranges, searcher), &start).run();
    })
}

fn ranges(objective: &dyn Objective) -> Result<Vec<Range>, NoOptimum> {
    let mut ranges = Vec::new();
    for support in objective.support() {
        let Support::Real(own) = support else {
            return Err(NoOptimum::Invalid("every variable must be a real number in a range"));
        };
        ranges.extend(
            own.into_iter().map(|(low, high)| (low.clamp(-FAR, FAR), high.clamp(-FAR, FAR))),
        );
    }
    match ranges.iter().all(|(low, high)| low < high) && !ranges.is_empty() {
        true => Ok(ranges),
        false => Err(NoOptimum::Invalid(
            "there must be variables, each with its min below its max, and within 1e100 of zero",
        )),
    }
}

#[derive(Clone, Copy)]
enum Method {
    Hop,
    Coordinates,
    Refit,
}

struct Explorer<'a, 'b> {
    land: Landscape<'a, 'b>,
    start: &'a [Option<f64>],
    /// The start, or else the point in range that is nearest to zero.
    origin: Vec<f64>,
    /// The size that each coordinate is expected to have.
    units: Vec<f64>,
    /// The size of the value at a random point.
    typical: Option<f64>,
}

impl<'a, 'b> Explorer<'a, 'b> {
    fn new(land: Landscape<'a, 'b>, start: &'a [Option<f64>]) -> Self {
        let origin = |(start, &range): (&Option<f64>, &Range)| clamp(start.unwrap_or(0.0), range);
        let origin: Vec<f64> = start.iter().zip(land.ranges).map(origin).collect();
        let units =
            origin.iter().map(|&value| if value == 0.0 { 1.0 } else { value.abs() }).collect();
        Self { land, start, origin, units, typical: None }
    }

    fn run(&mut self) {
        self.land.deadline = EXPLORING;
        // A descent comes first, since it is all that an easy problem needs.
        let region = self.region(0);
        let drawn = self.draw(&region);
        let first = Vec::from_iter(self.start.iter().zip(drawn).map(|(it, or)| it.unwrap_or(or)));
        let scales = self.scales(&first, &region);
        if !self.land.relations.is_empty() {
            restore(&mut self.land, &mut first.clone(), &scales);
        }
        settle(&mut self.land, first, &scales, FIRM);

        // The method that has had the fewest steps goes next. Chains begin with different ones.
        let mut methods = [Method::Coordinates, Method::Refit, Method::Hop].map(|it| (it, 0, 0));
        methods[..2].rotate_left(self.land.searcher.number % 2);
        let mut followed = f64::INFINITY;
        while !self.land.is_over() {
            if self.land.searcher.best().value < followed {
                follow_outwards(&mut self.land);
                followed = self.land.searcher.best().value;
            }
            let (method, turns, steps) =
                methods.iter_mut().min_by_key(|it| it.2).expect("there are three");
            let before = self.land.searcher.steps();
            self.take_turn(*method, *turns);
            (*turns, *steps) = (*turns + 1, *steps + self.land.searcher.steps() - before);
        }
        self.land.deadline = 1.0;
        self.polish();
    }

    fn take_turn(&mut self, method: Method, turn: usize) {
        let region = self.region(turn);
        // Every second turn is twice as large, and those between begin at the best point.
        let (size, is_local) = (1 << (turn / 2).min(16), turn % 2 == 1);
        let mut point =
            if is_local { self.land.searcher.best().point.clone() } else { self.draw(&region) };
        // No one distance suits every problem, so it is drawn evenly on a log scale.
        let spread = 0.3 * 0.01_f64.powf(self.land.searcher.generator.random());
        if !self.land.relations.is_empty() && !matches!(method, Method::Hop) {
            self.land.calibrate(
                &point,
                &region.widths,
                if is_local { SOFT / spread } else { SOFT },
            );
        }
        match method {
            Method::Hop if is_local => self.kick(&mut point, &region, spread),
            Method::Hop => {}
            Method::Coordinates => {
                coordinates::anneal(&mut self.land, &mut point, &region, 4 * size as u64)
            }
            Method::Refit => {
                let (spread, blocks) = if is_local {
                    (spread, 1)
                } else {
                    (0.3, size.min(MOST_ROWS / point.len()).clamp(1, MOST_BLOCKS))
                };
                point = refit::evolve(&mut self.land, &point, &region, spread, blocks);
            }
        }
        let scales = self.scales(&point, &region);
        let firmness = FIRM * 100.0_f64.powf(self.land.searcher.generator.random());
        settle(&mut self.land, point, &scales, firmness);
    }

    /// Moves some of the coordinates by normal steps.
    fn kick(&mut self, point: &mut [f64], region: &Region, spread: f64) {
        let share = (point.len() as f64).powf(-self.land.searcher.generator.random::<f64>());
        // The fewer that move, the further they go.
        let spread = (spread / share.sqrt()).min(0.5);
        let sure = self.land.searcher.generator.one_of(point.len());
        for (at, value) in point.iter_mut().enumerate() {
            if at == sure || self.land.searcher.generator.coin(share) {
                let step = spread * region.widths[at] * self.land.generator.normal()[0];
                *value = clamp(*value + step, self.land.ranges[at]);
            }
        }
    }

    /// Every second region lies about the best point, and is sized by it.
    fn region(&self, turn: usize) -> Region {
        let best = &self.land.searcher.best().point;
        if turn.is_multiple_of(2) || best.is_empty() {
            return Region::new(self.land.ranges, &self.origin, &self.units, turn / 2);
        }
        let units =
            Vec::from_iter(best.iter().zip(&self.units).map(|(best, unit)| match turn % 4 {
                1 => best.abs().max(LEAST_SIZE * LEAST_SIZE * unit),
                _ => best.abs().max(*unit),
            }));
        Region::new(self.land.ranges, best, &units, 0)
    }

    /// The best of a block of uniform points.
    fn draw(&mut self, region: &Region) -> Vec<f64> {
        let points = region.draw(&mut self.land.generator);
        self.land.fences.fill(f64::INFINITY);
        let (lane, _) = self.land.best_of(WIDTH, |at, lane| points[at][lane]);
        let sizes = self.land.rows[0].iter().map(|value| value.abs()).filter(|it| it.is_finite());
        self.typical = self.typical.or((sizes.clone().count() > 0).then(|| quantile(sizes, 0.5)));
        // The costs are those of an earlier turn, so with constraints any point is as good.
        let defined = least(&self.land.rows[0].map(|value| f64::from(!value.is_finite())));
        self.land.point(if self.land.relations.is_empty() { lane } else { defined })
    }

    fn scales(&self, point: &[f64], region: &Region) -> Vec<f64> {
        let scale = |at: usize| match is_bounded(self.land.ranges[at]) {
            true => region.widths[at],
            false => region.widths[at].max(point[at].abs()),
        };
        (0..point.len()).map(scale).collect()
    }

    /// Descends once more with each coordinate in units of its own size, and then tidies up.
    fn polish(&mut self) {
        let point = self.land.searcher.best().point.clone();
        let widths = self.scales(&point, &self.region(0));
        let size = |(value, width): (&f64, &f64)| value.abs().clamp(1e-9 * width, *width);
        let scales = Vec::from_iter(point.iter().zip(&widths).map(size));
        settle(&mut self.land, point, &scales, FIRM);
        self.land.deadline = f64::INFINITY;
        follow_outwards(&mut self.land);
        if self.land.searcher.best().is_answer() {
            self.round();
            self.check_for_pole(&widths);
        }
    }

    /// Tries the best point with fewer digits, since a kink or a corner is often at round numbers.
    fn round(&mut self) {
        const MOST_DIGITS: usize = 14;
        let point = self.land.searcher.best().point.clone();
        let rounded = |at: usize, digits: usize| {
            let unit = 10.0_f64.powi(digits as i32);
            (point[at] * unit).round() / unit + 0.0
        };
        self.land.best_of(MOST_DIGITS, rounded);
        for lane in (0..MOST_DIGITS).rev() {
            let outputs = self.land.outputs(lane);
            let violation =
                Relation::total_violation(self.land.relations, outputs[1..].iter().copied());
            let point = self.land.point(lane);
            self.land.searcher.prefer(Found { violation, value: outputs[0], point });
        }
    }

    /// Says that there is no least value, if the best is far below a typical one, and yet the
    /// smallest of steps in any direction loses most of it.
    fn check_for_pole(&mut self, scales: &[f64]) {
        const DEEP: f64 = 1e6;
        let Found { value, point, .. } = self.land.searcher.best().clone();
        if value >= -DEEP * self.typical.unwrap_or(f64::INFINITY) {
            return;
        }
        let signs = self.land.generator.uniform();
        self.land.best_of(WIDTH, |at, lane| {
            let step = 1e-10 * point[at].abs().max(LEAST_SIZE * scales[at]);
            point[at] + step.copysign(signs[(at * (1 + lane) + lane) % WIDTH] - 0.5)
        });
        let is_steep = |&beside: &f64| (beside - value).abs() > 0.5 * value.abs();
        // A step may be stopped by a bound, and so go nowhere.
        let mut moved = self.land.rows[0].iter().filter(|&&beside| beside != value).peekable();
        if moved.peek().is_some() && moved.all(|beside| is_steep(beside) || beside.is_nan()) {
            self.land.searcher.offer(0.0, f64::NEG_INFINITY, || point);
        }
    }
}
