//! What a plot shows. Each is thinned as it is made, so a page stays small whatever the input.

/// The most points of a line, and of a scatter plot.
const LINE_POINTS: usize = 400;
const SCATTER_POINTS: usize = 2000;
const MOST_BARS: usize = 40;
/// Cities are named on a tour of no more than this.
const NAMED_CITIES: usize = 150;
/// A chain of more states than this is drawn as a heat map, of no more cells a side than that.
const DIAGRAM_STATES: usize = 10;
const HEAT_MAP_SIDE: usize = 100;

/// A titled picture for the web page.
#[derive(Clone, Debug)]
pub(crate) struct Plot {
    pub(crate) title: String,
    /// Plots of one section stand side by side under its name.
    pub(crate) section: String,
    pub(crate) shape: Shape,
}

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    Lines {
        x: Axis,
        y: Axis,
        series: Vec<Series>,
    },
    Columns {
        x: Axis,
        y: Axis,
        bins: Bins,
    },
    Bars(Vec<(String, f64)>),
    Scatter {
        x: Axis,
        y: Axis,
        points: Vec<[f64; 2]>,
        /// Drawn over the rest, in another colour.
        marked: Vec<[f64; 2]>,
    },
    Tour {
        points: Vec<[f64; 2]>,
        names: Vec<String>,
        is_closed: bool,
    },
    Diagram {
        states: Vec<String>,
        moves: Vec<(usize, usize, f64)>,
    },
    /// `cells` has `side` rows of `side`. `labels` are those of the first state in each.
    HeatMap {
        labels: Vec<String>,
        side: usize,
        cells: Vec<f64>,
    },
}

/// The label and scale of an axis.
#[derive(Clone, Debug)]
pub(crate) struct Axis {
    pub(crate) label: String,
    pub(crate) is_log: bool,
}

/// One line of a plot.
#[derive(Clone, Debug)]
pub(crate) struct Series {
    /// Lines with no name are left out of the legend.
    pub(crate) name: String,
    pub(crate) points: Vec<[f64; 2]>,
    /// `[x, low, high]`, shaded behind the line.
    pub(crate) band: Vec<[f64; 3]>,
    pub(crate) style: Style,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Style {
    Line,
    Steps,
    /// Points that nothing joins.
    Dots,
    /// Right across the plot, at the height of the first point.
    Level,
}

/// Columns of equal width, side by side from `start`.
#[derive(Clone, Debug)]
pub(crate) struct Bins {
    pub(crate) start: f64,
    pub(crate) width: f64,
    pub(crate) heights: Vec<f64>,
}

impl Plot {
    /// Lines on shared axes: a trace, an integral's convergence, length against time.
    pub(crate) fn lines(title: impl ToString, x: Axis, y: Axis, series: Vec<Series>) -> Self {
        Self::new(title, Shape::Lines { x, y, series })
    }

    /// One labelled bar for each of the first few dozen values.
    pub(crate) fn bars(
        title: impl ToString,
        values: impl IntoIterator<Item = (impl ToString, f64)>,
    ) -> Self {
        let kept = values.into_iter().take(MOST_BARS);
        Self::new(
            title,
            Shape::Bars(kept.map(|(label, value)| (label.to_string(), value)).collect()),
        )
    }

    pub(crate) fn scatter(
        title: impl ToString,
        [x, y]: [Axis; 2],
        points: &[[f64; 2]],
        marked: &[[f64; 2]],
    ) -> Self {
        let (points, marked) = (thinned(points, SCATTER_POINTS), thinned(marked, LINE_POINTS));
        Self::new(title, Shape::Scatter { x, y, points, marked })
    }

    /// A route through `points` in the order given, with x to the right, y up and equal scales.
    /// `names` follow the same order, and may be empty.
    pub(crate) fn tour(
        title: impl ToString,
        points: Vec<[f64; 2]>,
        names: impl IntoIterator<Item: ToString>,
        is_closed: bool,
    ) -> Self {
        let named = if points.len() <= NAMED_CITIES { points.len() } else { 0 };
        let names = names.into_iter().take(named).map(|name| name.to_string()).collect();
        Self::new(title, Shape::Tour { points, names, is_closed })
    }

    /// A chain's moves `(from, to, chance)`: a diagram if it has few states, or else a heat map.
    pub(crate) fn chain(
        title: impl ToString,
        states: usize,
        name: impl Fn(usize) -> String,
        moves: impl IntoIterator<Item = (usize, usize, f64)>,
    ) -> Self {
        if states > DIAGRAM_STATES {
            return Self::heat_map(title, states, name, moves);
        }
        let moves = moves.into_iter().filter(|&(_, _, chance)| chance > 0.0).collect();
        Self::new(title, Shape::Diagram { states: (0..states).map(name).collect(), moves })
    }

    /// A square matrix from its entries `(row, column, value)`, added up in blocks if it is large.
    pub(crate) fn heat_map(
        title: impl ToString,
        size: usize,
        name: impl Fn(usize) -> String,
        entries: impl IntoIterator<Item = (usize, usize, f64)>,
    ) -> Self {
        let block = size.div_ceil(HEAT_MAP_SIDE).max(1);
        let side = size.div_ceil(block);
        let mut cells = vec![0.0; side * side];
        for (row, column, value) in entries {
            cells[row / block * side + column / block] += value / block as f64;
        }
        let labels = (0..side).map(|cell| name(cell * block)).collect();
        Self::new(title, Shape::HeatMap { labels, side, cells })
    }

    pub(super) fn new(title: impl ToString, shape: Shape) -> Self {
        Self { title: title.to_string(), section: String::new(), shape }
    }

    pub(super) fn in_section(mut self, section: &str) -> Self {
        section.clone_into(&mut self.section);
        self
    }
}

impl Axis {
    pub(crate) fn linear(label: impl ToString) -> Self {
        Self { label: label.to_string(), is_log: false }
    }

    pub(crate) fn log(label: impl ToString) -> Self {
        Self { label: label.to_string(), is_log: true }
    }
}

impl Series {
    /// Points `[x, y]` joined by straight lines.
    pub(crate) fn line(name: impl ToString, points: &[[f64; 2]]) -> Self {
        let points = thinned(points, LINE_POINTS);
        Self { name: name.to_string(), points, band: Vec::new(), style: Style::Line }
    }

    /// A value that holds until the next point, such as the best found so far.
    pub(crate) fn steps(name: impl ToString, points: &[[f64; 2]]) -> Self {
        Self { style: Style::Steps, ..Self::line(name, points) }
    }

    /// A dashed level, such as a bound.
    pub(crate) fn level(name: impl ToString, y: f64) -> Self {
        Self { style: Style::Level, ..Self::line(name, &[[f64::NAN, y]]) }
    }

    /// Shades the intervals `[x, low, high]` behind the line.
    pub(crate) fn with_band(self, band: &[[f64; 3]]) -> Self {
        Self { band: thinned(band, LINE_POINTS), ..self }
    }
}

impl Bins {
    /// Counts of the values in at most `most` bins. Whole numbers get bins of whole widths.
    pub(super) fn count(values: &[f64], most: usize) -> Option<Self> {
        const RANGE_SAMPLE: usize = 2000;
        let mut sorted = thinned(values, RANGE_SAMPLE);
        let finite = || values.iter().copied().filter(|value| value.is_finite());
        sorted.retain(|value| value.is_finite());
        sorted.extend(finite().reduce(f64::min).into_iter().chain(finite().reduce(f64::max)));
        sorted.sort_unstable_by(f64::total_cmp);
        // A few far-flung draws would squeeze all the rest into one bin.
        let (least, greatest, tail) = (*sorted.first()?, *sorted.last()?, sorted.len() / 100);
        let (near_least, near_greatest) = (sorted[tail], sorted[sorted.len() - 1 - tail]);
        let reach = Some(0.25 * (near_greatest - near_least)).filter(|&reach| reach > 0.0);
        let low = reach.map_or(least, |reach| least.max(near_least - reach));
        let high = reach.map_or(greatest, |reach| greatest.min(near_greatest + reach));
        let (start, width, bins) =
            if high - low < 1e6 && sorted.iter().all(|value| value.fract() == 0.0) {
                let span = high.floor() - low.ceil() + 1.0;
                let width = (span / most as f64).ceil();
                (low.ceil() - 0.5, width, (span / width).ceil() as usize)
            } else if high > low {
                (low, (high - low) * (1.0 + 1e-9) / most as f64, most)
            } else {
                (low - 0.5 * low.abs(), low.abs(), 1)
            };
        let mut heights = vec![0.0; bins];
        for place in
            values.iter().map(|value| (value - start) / width).filter(|&place| place >= 0.0)
        {
            if let Some(height) = heights.get_mut(place as usize) {
                *height += 1.0;
            }
        }
        Some(Self { start, width, heights })
    }
}

/// At most `most` items, evenly spread, the first and last among them.
fn thinned<T: Copy>(items: &[T], most: usize) -> Vec<T> {
    if items.len() <= most {
        return items.to_vec();
    }
    (0..most).map(|index| items[index * (items.len() - 1) / (most - 1)]).collect()
}
