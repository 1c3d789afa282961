//! A tour as facts, plots and files.

use std::io::{self, Write};

use super::csv::Csv;
use super::description::Description;
use super::grid::Grid;
use super::plot::{Axis, Plot, Series};
use super::show::{File, Show};
use crate::digits;
use crate::file_names::{TOUR, TSPLIB_TOUR};
use crate::result::{Label, Report, Route, Tour};

/// The route names this many cities.
const MOST_NAMED: usize = 200;

impl Show for Tour {
    fn describe(&self, report: &Report) -> Description {
        let is_open = report.config["open"] == true;
        let shape = if is_open { "Path through" } else { "Tour of" };
        let (cities, length) =
            (digits::counted(self.tour.len(), "city"), distance(self, self.length));
        let mut description = Description::new(format!("{shape} {cities}: length {length}"));
        if let Some(bound) = self.lower_bound.filter(|_| self.length.is_finite()) {
            description.fact("lower bound", gap(self, bound));
        }
        description.fact("route", in_words(&self.tour, is_open));
        if let Some(route) = &self.route {
            description.grid(grid(self, route).report_only());
        }
        description
    }

    fn plots(&self, report: &Report) -> Vec<Plot> {
        let Some(route) = &self.route else { return Vec::new() };
        map(self, route).into_iter().chain(progress(self, route, report.seconds)).collect()
    }

    fn files<'a>(&'a self, _: &Report) -> Vec<File<'a>> {
        let Some(route) = &self.route else { return Vec::new() };
        vec![
            File::csv(TOUR, |csv| write_table(csv, self, route)),
            File::new(TSPLIB_TOUR, |out| write_tsplib(out, self, route)),
        ]
    }
}

/// A length, down to the place of the sixth digit of the whole tour's.
fn distance(tour: &Tour, length: f64) -> String {
    let whole = Some(tour.length.abs()).filter(|whole| whole.is_normal());
    let shown = match whole {
        Some(whole) if length.fract() != 0.0 => digits::rounded(length, whole * 1e-4),
        _ => digits::plain(length),
    };
    let is_on_earth = tour.route.as_ref().is_some_and(|route| route.cities.is_on_earth);
    if is_on_earth { shown + " km" } else { shown }
}

fn in_words(tour: &[Label], is_open: bool) -> String {
    let mut names: Vec<_> = tour.iter().take(MOST_NAMED).map(Label::to_string).collect();
    if tour.len() > MOST_NAMED {
        names.push("… (`--out DIR` writes it all)".into());
    } else if !is_open && tour.len() > 1 {
        names.push(names[0].clone());
    }
    names.join(" → ")
}

fn gap(tour: &Tour, bound: f64) -> String {
    let (shown, excess) = (distance(tour, bound), tour.length - bound);
    if excess <= 0.0 {
        format!("{shown}, so this is the best possible")
    } else if excess < bound {
        // Rounding up keeps the claim true.
        let percent = (1e4 * excess / bound).ceil() / 100.0;
        format!("{shown}, so this is within {percent}% of the best possible")
    } else {
        shown
    }
}

/// Each place in the tour, with the cost of the leg that leaves it and the total to that leg's end.
fn stops(route: &Route) -> impl ExactSizeIterator<Item = (usize, f64, f64)> {
    let mut total = 0.0;
    (0..route.order.len()).map(move |place| {
        let leg = route.legs.get(place).copied().unwrap_or(0.0);
        total += leg;
        (place, leg, total)
    })
}

fn grid(tour: &Tour, route: &Route) -> Grid {
    let rows = stops(route).map(|(place, leg, total)| {
        let name = tour.tour[place].to_string();
        [(place + 1).to_string(), name, distance(tour, leg), distance(tour, total)]
    });
    Grid::new("Route", ["order", "name", "leg", "total"], rows)
}

fn write_table(csv: &mut Csv, tour: &Tour, route: &Route) -> io::Result<()> {
    let (own, columns) = (["order", "name", "leg", "total"], &route.cities.columns);
    let distinct = |name: &String| {
        if own.contains(&name.as_str()) { format!("input {name}") } else { name.clone() }
    };
    csv.row(own.map(String::from).into_iter().chain(columns.header.iter().map(distinct)))?;
    for (place, leg, total) in stops(route) {
        csv.number((place + 1) as f64)?;
        match &tour.tour[place] {
            Label::Name(name) => csv.text(name)?,
            Label::Number(number) => csv.number(*number as f64)?,
        }
        csv.number(leg)?;
        csv.number(total)?;
        csv.row(columns.row(route.order[place]))?;
    }
    Ok(())
}

fn write_tsplib(out: &mut dyn Write, tour: &Tour, route: &Route) -> io::Result<()> {
    let shape = if route.is_open { "Open path" } else { "Tour" };
    writeln!(out, "NAME : tour\nCOMMENT : {shape} of length {}\nTYPE : TOUR", tour.length)?;
    writeln!(out, "DIMENSION : {}\nTOUR_SECTION", route.order.len())?;
    route.order.iter().try_for_each(|city| writeln!(out, "{}", city + 1))?;
    writeln!(out, "-1\nEOF")
}

fn map(tour: &Tour, route: &Route) -> Option<Plot> {
    let places = route.order.iter().map(|&city| route.cities.places.get(city).copied());
    let mut points: Vec<[f64; 2]> = places.collect::<Option<_>>()?;
    if route.cities.is_on_earth {
        project(&mut points);
    }
    Some(Plot::tour("The route", points, &tour.tour, !route.is_open))
}

fn progress(tour: &Tour, route: &Route, seconds: f64) -> Option<Plot> {
    let (Tour { length, lower_bound, .. }, history) = (tour, &route.history);
    // The first entry is a rough tour, which would squash all that follows into the axis.
    let searched = history.iter().skip(usize::from(history.len() > 1)).copied();
    let (near, far): (Vec<_>, Vec<_>) = searched
        .filter(|point| point[1].is_finite())
        .partition(|point| point[1] - length <= 0.1 * length.abs());
    let mut points = if near.len() < 3 { [far, near].concat() } else { near };
    points.extend(points.last().map(|last| [seconds, last[1]]));
    let mut series = vec![Series::steps("best length", &points)];
    series.extend(
        lower_bound
            .filter(|bound| bound.is_finite())
            .map(|bound| Series::level("lower bound", bound)),
    );
    let (x, y) = (Axis::log("seconds"), Axis::linear("length"));
    (points.len() > 1).then(|| Plot::lines("Length against time", x, y, series))
}

/// Turns latitudes and longitudes into a flat map, whose edge is in the widest empty band.
fn project(points: &mut [[f64; 2]]) {
    let mut longitudes: Vec<f64> = points.iter().map(|point| point[1].rem_euclid(360.0)).collect();
    longitudes.sort_unstable_by(f64::total_cmp);
    longitudes.push(longitudes[0] + 360.0);
    let widest = longitudes.array_windows().max_by(|[a, b], [c, d]| (b - a).total_cmp(&(d - c)));
    let edge = widest.map_or(180.0, |[west, east]| west.midpoint(*east));
    let middle = points.iter().map(|point| point[0]).sum::<f64>() / points.len() as f64;
    let squeeze = middle.to_radians().cos();
    for point in points {
        *point = [(point[1] - edge).rem_euclid(360.0) * squeeze, point[0]];
    }
}
