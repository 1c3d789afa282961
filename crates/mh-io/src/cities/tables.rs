//! Cities in a table: of coordinates, or of the costs between them.

use super::instance::{
    Cities, CityDetails, Distances, MOST_IN_TABLE, MOST_POINTS, Metric, OtherColumns, blank_table,
};
use crate::error::{Error, Result, count};
use crate::input::Input;
use crate::matrix::{Matrix, not_finite};
use crate::record::Record;
use crate::table::{Row, Rows, Sought, Square};

const LATITUDE: &[&str] = &["lat", "latitude", "lat deg", "latitude deg"];
const LONGITUDE: &[&str] = &["lon", "longitude", "lng", "long", "lon deg", "longitude deg"];
const X: &[&str] = &["x", "x coord", "x coordinate", "coord x", "pos x", "x pos", "easting"];
const Y: &[&str] = &["y", "y coord", "y coordinate", "coord y", "pos y", "y pos", "northing"];
const Z: &[&str] = &["z", "z coord", "z coordinate", "coord z", "pos z", "z pos"];

pub(super) fn read(input: Input) -> Result<(Cities, Record)> {
    let table = Rows::open(input)?.headed(Sought::two_of(&[LATITUDE, LONGITUDE, X, Y]))?;
    let on_earth = [table.has(LATITUDE), table.has(LONGITUDE)];
    // Cities called X and Y make a table of costs look like one of coordinates.
    let on_plane = [X, Y].map(|axis| table.has(axis) && !is_surely_square(&table));
    // Names beside two numbers are coordinates, however few the rows.
    let are_named_points = table.width() == 3 && table.preview().len() > 2 && table.holds_text(0);
    match (on_earth, on_plane) {
        ([true, true], _) => coordinates(table, Metric::GreatCircle),
        (_, [true, true]) => coordinates(table, Metric::Euclidean),
        _ if table.may_be_square() && !are_named_points => cost_table(table),
        ([true, _] | [_, true], _) => coordinates(table, Metric::GreatCircle),
        (_, [true, _] | [_, true]) => coordinates(table, Metric::Euclidean),
        _ => Err(table
            .error("this table has no `x, y` or `lat, lon` columns, and is not square")
            .remedy(
                "head the coordinates `x, y` or `lat, lon`, point to them with \
                 `--set columns.lat=HEADER`, or give a row and a column of costs for each city",
            )),
    }
}

/// Whether the rows repeat the header's labels, or the diagonal is empty.
fn is_surely_square(table: &Rows) -> bool {
    let (rows, width) = (table.preview().len(), table.width());
    let labels = table.header().unwrap_or_default().iter().skip(width.saturating_sub(rows));
    let repeats = table.preview().zip(labels).all(|(row, label)| row.text(0) == label);
    let is_blank = |(city, row): (usize, &Row)| row.try_number(city).is_none_or(|cost| cost == 0.0);
    let is_hollow =
        rows == width && !table.holds_text(0) && table.preview().enumerate().all(is_blank);
    rows > 1 && rows + 1 >= width && (repeats || is_hollow && rows > 2)
}

fn coordinates(mut table: Rows, metric: Metric) -> Result<(Cities, Record)> {
    let is_on_earth = metric == Metric::GreatCircle;
    let axes = if is_on_earth { [LATITUDE, LONGITUDE] } else { [X, Y] };
    let axes = [table.require(axes[0])?, table.require(axes[1])?];
    let height = if is_on_earth { None } else { table.find(Z)?.filter(|&z| !table.holds_text(z)) };
    let name = table.name_column()?.filter(|column| !axes.contains(column));
    table.uses(&Vec::from_iter(axes.into_iter().chain(height)), name.as_slice());
    let kept: Vec<usize> = (0..table.width()).filter(|&at| Some(at) != name).collect();
    let header = table.header().unwrap_or_default();
    let header = kept.iter().map(|&column| header.get(column).cloned().unwrap_or_default());
    let mut others = OtherColumns { header: header.collect(), ..OtherColumns::default() };
    let (mut points, mut names) = (Vec::new(), Vec::new());
    while let Some(row) = table.next_row()? {
        if points.len() == MOST_POINTS {
            return Err(row.row_error(too_many_points()));
        }
        let place = if is_on_earth {
            latitude_and_longitude(row, axes)?
        } else {
            [row.number(axes[0])?, row.number(axes[1])?]
        };
        points.push([place[0], place[1], height.map_or(Ok(0.0), |column| row.number(column))?]);
        if let Some(column) = name {
            let name = row.label(column)?;
            names.push(if name.is_empty() { points.len().to_string() } else { name.to_owned() });
        }
        kept.iter().for_each(|&column| others.cells.push(row.text(column)));
    }
    let places = points.iter().map(|&[x, y, _]| [x, y]).collect();
    let details = CityDetails { names, places, is_on_earth, columns: others };
    let cities =
        Cities { distances: Distances::Points(metric, points), fixed: Vec::new(), details };
    Ok((cities, table.finish()))
}

fn latitude_and_longitude(row: &Row, columns: [usize; 2]) -> Result<[f64; 2]> {
    let latitude = degrees(row, columns[0], ['N', 'S'])?;
    let longitude = degrees(row, columns[1], ['E', 'W'])?;
    let remedy = "give decimal degrees; head any other coordinates `x, y`";
    if latitude.abs() > 90.0 {
        let error =
            row.error(columns[0], format!("the latitude {latitude} is not between -90 and 90"));
        return Err(error.remedy(format!("are latitude and longitude swapped? If not, {remedy}")));
    }
    if longitude.abs() > 360.0 {
        let cause = format!("the longitude {longitude} is not between -360 and 360");
        return Err(row.error(columns[1], cause).remedy(remedy));
    }
    Ok([latitude, longitude])
}

/// A number, or an angle as atlases write it, such as `33.9° S`.
fn degrees(row: &Row, column: usize, [positive, negative]: [char; 2]) -> Result<f64> {
    row.number(column).or_else(|error| {
        let text = row.text(column).to_uppercase().replace(',', ".");
        let digits = text.strip_suffix([positive, negative]).unwrap_or(&text);
        match digits.trim_end_matches([' ', '°']).parse::<f64>() {
            Ok(angle) if angle.is_finite() && !text.ends_with(negative) => Ok(angle),
            Ok(angle) if angle.is_finite() && angle >= 0.0 => Ok(-angle),
            _ => {
                Err(error.remedy(format!("give decimal degrees, such as -12.5 or 12.5 {negative}")))
            }
        }
    })
}

fn cost_table(table: Rows) -> Result<(Cities, Record)> {
    let path = table.path().to_owned();
    let mut square = Square::read(table, MOST_IN_TABLE)?;
    let size = square.size();
    let mut entries = blank_table(size, &path)?;
    while let Some((from, row)) = square.next_row()? {
        for to in (0..size).filter(|&to| to != from) {
            entries[from * size + to] = match row.try_number(to) {
                Some(cost) if cost > f64::NEG_INFINITY => cost,
                _ if row.is_missing(to) => f64::NAN,
                _ => row.number(to)?,
            };
        }
    }
    let (names, mut record) = square.finish();
    Ok((with_costs(entries, size, names, &mut record), record))
}

pub(super) fn from_matrix(matrix: Matrix) -> Result<(Cities, Record)> {
    let (mut record, [rows, width]) = (matrix.record()?, matrix.shape);
    let are_points = width == 2;
    if matrix.places.is_some() || !are_points && rows != width {
        let error = Error::new(format!("these cities have the shape ({rows}, {width})"));
        return Err(error.remedy("give a row of x and y for each, or a dense square of costs"));
    }
    let is_wrong = |&value: &f64| value == f64::NEG_INFINITY || are_points && !value.is_finite();
    if let Some(at) = matrix.values.iter().position(is_wrong) {
        return Err(not_finite(at / width, at % width, matrix.values[at]));
    }
    if !are_points {
        let size = matrix.size(MOST_IN_TABLE)?;
        return Ok((with_costs(matrix.values, size, matrix.labels, &mut record), record));
    }
    if rows > MOST_POINTS {
        return Err(Error::new(too_many_points()));
    }
    let (places, names) = (matrix.values.as_chunks().0.to_vec(), matrix.labels.unwrap_or_default());
    let points = places.iter().map(|&[x, y]| [x, y, 0.0]).collect();
    let (distances, details) = (
        Distances::Points(Metric::Euclidean, points),
        CityDetails { names, places, ..CityDetails::default() },
    );
    Ok((Cities { distances, fixed: Vec::new(), details }, record))
}

fn too_many_points() -> String {
    format!("this table is past the limit of {} cities", count(MOST_POINTS))
}

/// An empty cell, which is NaN, forbids its leg. But a triangle that is all empty mirrors the other.
fn with_costs(
    mut entries: Vec<f64>,
    size: usize,
    names: Option<Vec<String>>,
    record: &mut Record,
) -> Cities {
    let pairs = || (0..size).flat_map(|a| (0..a).map(move |b| [a * size + b, b * size + a]));
    let is_one_triangle = |test: fn(f64) -> bool| {
        let [below, above] = [0, 1].map(|side| pairs().all(|pair| test(entries[pair[side]])));
        below != above
    };
    if is_one_triangle(f64::is_nan) {
        for [below, above] in pairs() {
            let cost = entries[below].min(entries[above]);
            (entries[below], entries[above]) = (cost, cost);
        }
    } else if is_one_triangle(|cost| cost == 0.0) && size > 3 {
        let message = "one triangle of the table is all zeros, so those legs are free; \
                       leave it empty for it to mirror the other";
        record.note("zero-triangle", message);
    }
    entries.iter_mut().filter(|cost| cost.is_nan()).for_each(|cost| *cost = f64::INFINITY);
    entries.iter_mut().step_by(size + 1).for_each(|cost| *cost = 0.0);
    let details = CityDetails { names: names.unwrap_or_default(), ..CityDetails::default() };
    Cities { distances: Distances::Table(entries), fixed: Vec::new(), details }
}
