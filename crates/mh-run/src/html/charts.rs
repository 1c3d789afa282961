//! Lines, columns, bars and scatter plots, as SVG.

use std::collections::BTreeMap;
use std::fmt::Write;

use maud::{Markup, html};

use super::axes::{CHARACTER, Frame, WIDTH};
use super::svg::{px, svg};
use crate::describe::{Axis, Bins, Series, Style};
use crate::digits;
use crate::text::{clipped, printable};

const COLOURS: [&str; 4] = ["c0", "c1", "c2", "c3"];
/// The points of a named line are marked if there are no more than this.
const MARKED_POINTS: usize = 30;

pub(super) fn lines(x: &Axis, y: &Axis, series: &[Series]) -> Markup {
    let points = || series.iter().flat_map(|series| &series.points);
    let band_ends =
        series.iter().flat_map(|series| &series.band).flat_map(|&[_, low, high]| [low, high]);
    let frame = Frame::new(
        (x, &mut points().map(|point| point[0])),
        (y, &mut points().map(|point| point[1]).chain(band_ends)),
    );
    let coloured = || series.iter().zip(COLOURS.into_iter().cycle());
    let is_trace = series.len() > 1 && series.iter().all(|series| series.name.is_empty());
    html! {
        (frame.around(html! {
            @for (series, colour) in coloured() { g class=(colour) { (line(&frame, series, is_trace)) } }
        }))
        @if series.len() > 1 && !is_trace {
            p.legend {
                @for (series, colour) in coloured().filter(|(series, _)| !series.name.is_empty()) {
                    span class=(colour) { (printable(&series.name)) }
                }
            }
        }
    }
}

fn line(frame: &Frame, series: &Series, is_trace: bool) -> Markup {
    let placed = series.points.iter().filter_map(|&point| frame.place(point));
    let corners: Vec<[f64; 2]> = match series.style {
        Style::Line => placed.clone().collect(),
        Style::Dots => return html! { path.dots d=(dotted(placed)) {} },
        Style::Level => frame.level(series.points[0][1]).into_iter().flatten().collect(),
        Style::Steps => {
            let steps = placed.clone().zip(placed.clone().skip(1));
            placed
                .clone()
                .take(1)
                .chain(steps.flat_map(|(from, to)| [[to[0], from[1]], to]))
                .collect()
        }
    };
    let band: Vec<_> = (series.band.iter())
        .filter_map(|&[x, low, high]| frame.place([x, low]).zip(frame.place([x, high])))
        .collect();
    let outline = band.iter().map(|ends| ends.0).chain(band.iter().rev().map(|ends| ends.1));
    html! {
        @if band.len() == 1 { path.line d=(joined(outline)) {} }
        @else if !band.is_empty() { path.band d=(joined(outline)) {} }
        path.line.trace[is_trace].level[series.style == Style::Level] d=(joined(corners)) {}
        @if !is_trace && series.points.len() <= MARKED_POINTS { path.dots d=(dotted(placed)) {} }
    }
}

pub(super) fn columns(x: &Axis, y: &Axis, bins: &Bins) -> Markup {
    let edge = |index: usize| bins.start + index as f64 * bins.width;
    let frame = Frame::new(
        (x, &mut [edge(0), edge(bins.heights.len())].into_iter()),
        (y, &mut bins.heights.iter().copied().chain([0.0])),
    );
    let mut path = String::new();
    for (index, &height) in bins.heights.iter().enumerate() {
        let corners = frame.place([edge(index), 0.0]).zip(frame.place([edge(index + 1), height]));
        if let Some(([left, base], [right, top])) = corners {
            let _ =
                write!(path, "M{left} {base}V{top}H{}V{base}", px(right - 0.1 * (right - left)));
        }
    }
    frame.around(html! { path.area d=(path) {} })
}

pub(super) fn scatter(x: &Axis, y: &Axis, points: &[[f64; 2]], marked: &[[f64; 2]]) -> Markup {
    let extent = |axis: usize| {
        // Whole numbers get large spots, which need room around them.
        let room = if points.iter().all(|point| point[axis].fract() == 0.0) { 0.5 } else { 0.0 };
        points.iter().chain(marked).flat_map(move |point| [point[axis] - room, point[axis] + room])
    };
    let frame = Frame::new((x, &mut extent(0)), (y, &mut extent(1)));
    let placed = points.iter().filter_map(|&point| frame.place(point));
    let mut counts: BTreeMap<[i64; 2], usize> = BTreeMap::new();
    for point in placed.clone() {
        *counts.entry(point.map(|pixel| (10.0 * pixel) as i64)).or_default() += 1;
    }
    if 5 * counts.len() > points.len() {
        let marks = marked.iter().filter_map(|&point| frame.place(point));
        return frame.around(html! {
            path.dots.cloud[points.len() > 100] d=(dotted(placed)) {}
            @if !marked.is_empty() { path.dots.c1 d=(dotted(marks)) {} }
        });
    }
    // Discrete draws fall on one another, so each spot's area shows how many it holds.
    let most = counts.values().copied().max().unwrap_or(1) as f64;
    frame.around(html! {
        @for ([x, y], count) in counts {
            @let radius = px(1.5 + 7.0 * (count as f64 / most).sqrt());
            circle.area opacity=".7" cx=(x as f64 / 10.0) cy=(y as f64 / 10.0) r=(radius) {}
        }
    })
}

pub(super) fn bars(bars: &[(String, f64)]) -> Markup {
    const ROW: f64 = 18.0;
    const LONGEST_LABEL: usize = 18;
    let labels: Vec<String> = bars.iter().map(|(label, _)| clipped(label, LONGEST_LABEL)).collect();
    let widest = labels.iter().map(|label| label.chars().count()).max().unwrap_or(0);
    let left = 8.0 + CHARACTER * widest as f64;
    let sizes = bars.iter().map(|(_, value)| value.abs()).filter(|size| size.is_finite());
    let greatest = sizes.fold(f64::MIN_POSITIVE, f64::max);
    let contents = html! {
        @for (row, label) in labels.iter().enumerate() {
            @let value = bars[row].1;
            @let top = 6.0 + ROW * row as f64;
            @let share = if value.is_finite() { value.abs() / greatest } else { 0.0 };
            @let length = px(share * (WIDTH - left - 64.0));
            text.end x=(left - 6.0) y=(top + 11.0) { (label) }
            rect.area.c1[value < 0.0] x=(left) y=(top) width=(length) height=(ROW - 4.0) {}
            text x=(px(left + length + 5.0)) y=(top + 11.0) { (digits::short(value, 4)) }
        }
    };
    svg(WIDTH, 10.0 + ROW * bars.len() as f64, contents)
}

/// A histogram the size of a word.
pub(super) fn sparkline(counts: &[u32]) -> Markup {
    const HEIGHT: u64 = 20;
    let tallest = u64::from(counts.iter().copied().max().unwrap_or(0)).max(1);
    let mut path = format!("M0 {HEIGHT}");
    for &count in counts {
        let _ = write!(path, "V{}h1", HEIGHT - (HEIGHT * u64::from(count)).div_ceil(tallest));
    }
    html! {
        svg viewBox={ "0 0 " (counts.len().max(8)) " " (HEIGHT) } preserveAspectRatio="none" {
            path.area d={ (path) "V" (HEIGHT) } {}
        }
    }
}

/// A path through these points.
fn joined(points: impl IntoIterator<Item = [f64; 2]>) -> String {
    let command = |(index, [x, y]): (usize, [f64; 2])| {
        format!("{}{x} {y}", if index == 0 { 'M' } else { ' ' })
    };
    points.into_iter().enumerate().map(command).collect()
}

/// A path of no length at each point, which a round line cap turns into a dot.
pub(super) fn dotted(points: impl IntoIterator<Item = [f64; 2]>) -> String {
    points.into_iter().map(|[x, y]| format!("M{x} {y}h0")).collect()
}
