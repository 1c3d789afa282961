//! Variables, once their sizes, bounds and starts have been worked out and checked.

use std::ops::Range;

use mh_core::Support;
use mh_formula::{Expression, Levels, Scope, Simplex};

use crate::declaration::{Declaration, Kind};
use crate::error::{Error, ErrorKind, Part, Result};
use crate::source::Values;

const MOST_COORDINATES: usize = 1_000_000;

/// One of a model's unknowns.
#[derive(Clone, Debug)]
pub struct Variable {
    pub(crate) name: String,
    pub(crate) kind: Kind,
    pub(crate) coordinates: Range<usize>,
    /// The least and greatest value of each element.
    pub(crate) ranges: Vec<(f64, f64)>,
    pub(crate) start: Option<Vec<f64>>,
    pub(crate) is_reported: bool,
    /// The bound that is worked out from the data, if one is.
    pub(crate) bound_from_data: Option<Part>,
    /// Its coordinates.
    pub(crate) expression: Expression,
    pub(crate) simplex: Option<Simplex>,
    is_vector: bool,
}

impl Variable {
    /// What formulas call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where its elements lie in a point.
    pub fn coordinates(&self) -> Range<usize> {
        self.coordinates.clone()
    }

    /// The values that it can take.
    pub fn support(&self) -> Support {
        match self.kind {
            Kind::Real | Kind::Simplex => Support::Real(self.ranges.clone()),
            Kind::Ordered => Support::Ordered(self.ranges.clone()),
            Kind::Bits => Support::Bits(self.len()),
            Kind::Permutation => Support::Permutation(self.len()),
        }
    }

    /// The names of its coordinates: `mu`, or `theta[1]`, `theta[2]`…, or `a[Aitkin]`… Results use
    /// these too, but for a simplex, whose coordinates are `p.stick[1]` and so on.
    pub fn element_names(&self) -> Vec<String> {
        let ending = if self.simplex.is_some() { ".stick" } else { "" };
        element_names(&format!("{}{ending}", self.name), &self.expression, self.is_vector)
    }

    /// What results call its elements, and their values.
    pub(crate) fn reported(&self) -> (Vec<String>, &Expression) {
        let values = self.simplex.as_ref().map_or(&self.expression, |simplex| &simplex.chances);
        (element_names(&self.name, values, self.is_vector), values)
    }

    /// What results call each of its elements, and that element's value at a point.
    pub(crate) fn elements_at(&self, point: &[f64], scope: &Scope) -> Vec<(String, f64)> {
        let Some(simplex) = &self.simplex else {
            let values = point[self.coordinates()].iter().copied();
            return self.element_names().into_iter().zip(values).collect();
        };
        // Only a run that is being stopped can fail to compile these.
        let program = scope.compile(std::slice::from_ref(&simplex.chances));
        let chances = program.map_or(Vec::new(), |program| program.at(point));
        self.reported().0.into_iter().zip(chances).collect()
    }

    pub(crate) fn len(&self) -> usize {
        self.coordinates.len()
    }

    pub(crate) fn part(&self) -> Part {
        Part::Variable(self.name.clone())
    }

    fn fault_of_start(&self) -> Option<String> {
        let (start, name) = (self.start.as_ref()?, &self.name);
        let is_outside = |(value, (min, max)): (&f64, &(f64, f64))| {
            !(value.is_finite() && min <= value && value <= max)
        };
        let is_permutation = || {
            let mut sorted = start.clone();
            sorted.sort_unstable_by(f64::total_cmp);
            sorted.iter().zip(1..).all(|(&value, place)| value == f64::from(place))
        };
        match self.kind {
            Kind::Bits if start.iter().any(|&bit| bit != 0.0 && bit != 1.0) => {
                Some(format!("each element of `{name}` must start at 0 or 1"))
            }
            Kind::Permutation if !is_permutation() => Some(format!(
                "the start of `{name}` must hold each number from 1 to {} once",
                self.len()
            )),
            Kind::Ordered if !start.is_sorted_by(|a, b| a < b) => {
                Some(format!("`{name}` is ordered, so its start must increase"))
            }
            _ => start.iter().zip(&self.ranges).position(is_outside).map(|at| {
                let (element, value) = (&self.element_names()[at], start[at]);
                let (min, max) = self.ranges[at];
                format!("`{element}` starts at {value}, outside its range from {min} to {max}")
            }),
        }
    }
}

/// `name` alone, or `name[1]`, `name[2]` and so on, with labels for numbers if there are any.
pub(crate) fn element_names(name: &str, expression: &Expression, is_vector: bool) -> Vec<String> {
    match expression.labels() {
        Some(labels) => labels.iter().map(|label| format!("{name}[{label}]")).collect(),
        None if is_vector => (1..=expression.size()).map(|at| format!("{name}[{at}]")).collect(),
        None => vec![name.to_owned()],
    }
}

/// Declares each variable in `scope`, on the coordinates after those of the one before.
pub(crate) fn declare(
    declarations: &[(String, Declaration)],
    scope: &mut Scope,
) -> Result<Vec<Variable>> {
    let Some((_, first)) = declarations.first() else {
        return Err(Error::new(ErrorKind::NoVariables, "there are no variables"));
    };
    let mut variables: Vec<Variable> = Vec::new();
    for (name, declaration) in declarations {
        if declaration.kind.is_real() != first.kind.is_real() {
            return Err(Error::invalid("real and discrete variables can't be mixed")
                .at(Part::Variable(name.clone()))
                .remedy("sum the discrete one out of the density, as with `log_add_exp`"));
        }
        let used = variables.last().map_or(0, |last| last.coordinates.end);
        variables.push(Named { name, declaration }.declare(used, scope)?);
    }
    Ok(variables)
}

struct Named<'a> {
    name: &'a str,
    declaration: &'a Declaration,
}

/// Which of a variable's settings an error is about, given the variable's name.
type Key = fn(String) -> Part;

impl Named<'_> {
    /// Declares the variable, on the coordinates from `first`.
    fn declare(&self, first: usize, scope: &mut Scope) -> Result<Variable> {
        let Declaration { kind, size, start, is_reported, .. } = self.declaration;
        let (len, labels) = self.size(scope)?;
        if len > MOST_COORDINATES - first {
            let cause = "this takes the variables past the limit of a million numbers in all";
            return Err(self.error(if size.is_some() { Part::Size } else { Part::Variable }, cause));
        }
        if *kind == Kind::Simplex {
            return self.simplex(first, len, labels, scope);
        }
        let ranges = self.ranges(len, scope)?;
        let promise = mh_formula::Variable {
            len,
            min: ranges.iter().map(|range| range.0).fold(f64::INFINITY, f64::min),
            max: ranges.iter().map(|range| range.1).fold(f64::NEG_INFINITY, f64::max),
            whole: !kind.is_real(),
            labels,
        };
        let variable = Variable {
            name: self.name.to_owned(),
            kind: *kind,
            coordinates: first..first + len,
            ranges,
            start: self.stretched(Part::Start, start, len, scope)?,
            is_reported: *is_reported,
            bound_from_data: self.bound_from_data(scope)?,
            expression: scope.declare(self.name, promise),
            simplex: None,
            is_vector: size.is_some() || len > 1,
        };
        match variable.fault_of_start() {
            Some(fault) => {
                Err(self.error(Part::Start, fault).remedy("correct it, or leave `start` out"))
            }
            None => Ok(variable),
        }
    }

    fn simplex(
        &self,
        first: usize,
        len: usize,
        labels: Option<Levels>,
        scope: &mut Scope,
    ) -> Result<Variable> {
        /// A start is written to a few digits.
        const TOLERANCE: f64 = 1e-3;
        let Declaration { min, max, start, is_reported, .. } = self.declaration;
        if len < 2 {
            let error = self.error(Part::Variable, "a simplex needs a `size` of at least 2");
            return Err(error.remedy("give it the number of categories, or their column"));
        }
        if min.is_some() || max.is_some() {
            let error = self.error(Part::Variable, "a simplex can't have `min` or `max`");
            return Err(error.remedy("state the limit as a `condition`"));
        }
        let start = self.stretched(Part::Start, start, len, scope)?;
        let is_simplex = |it: &[f64]| {
            it.iter().all(|&chance| chance > 0.0)
                && (it.iter().sum::<f64>() - 1.0).abs() < TOLERANCE
        };
        if !start.as_deref().is_none_or(is_simplex) {
            let cause = format!("the start of `{}` must be above 0, and add up to 1", self.name);
            return Err(self.error(Part::Start, cause).remedy("correct it, or leave `start` out"));
        }
        let simplex = scope.declare_simplex(self.name, len, labels);
        Ok(Variable {
            name: self.name.to_owned(),
            kind: Kind::Simplex,
            coordinates: first..first + len - 1,
            ranges: vec![(f64::NEG_INFINITY, f64::INFINITY); len - 1],
            start: start.as_deref().map(Simplex::coordinates_of),
            is_reported: *is_reported,
            bound_from_data: None,
            expression: simplex.coordinates.clone(),
            simplex: Some(simplex),
            is_vector: true,
        })
    }

    /// The number of elements, which a list of bounds or starts may imply, and their labels.
    fn size(&self, scope: &Scope) -> Result<(usize, Option<Levels>)> {
        let Declaration { kind, size, min, max, start, .. } = self.declaration;
        let Some(size) = size else {
            let mut len = 1;
            for (key, values) in [(Part::Min as Key, min), (Part::Max, max), (Part::Start, start)] {
                if let Some(values) = values {
                    len = len.max(values.constant(&self.part(key), scope)?.len());
                }
            }
            if *kind == Kind::Permutation && len == 1 {
                return Err(self
                    .error(Part::Variable, "a permutation needs a `size`")
                    .remedy("give it one, such as 7 for the orderings of 1 to 7"));
            }
            return Ok((len, None));
        };
        let part = self.part(Part::Size);
        if let [only] = &size.parse(&part)?[..]
            && let Some(levels) = only.ask(scope, Scope::levels)?
        {
            return Ok((levels.len(), Some(levels)));
        }
        match size.constant(&part, scope)?[..] {
            [len] if len >= 1.0 && len.fract() == 0.0 => Ok((len as usize, None)),
            [len] => Err(self
                .error(Part::Size, format!("a size must be a whole number from 1 up, not {len}"))),
            _ => Err(self
                .error(Part::Size, "a size must be one number, but this is a vector")
                .remedy("take its `len(…)` or `max(…)`")),
        }
    }

    fn ranges(&self, len: usize, scope: &Scope) -> Result<Vec<(f64, f64)>> {
        let Declaration { kind, min, max, .. } = self.declaration;
        let (least, greatest) = match kind {
            Kind::Real | Kind::Ordered | Kind::Simplex => (f64::NEG_INFINITY, f64::INFINITY),
            Kind::Bits => (0.0, 1.0),
            Kind::Permutation => (1.0, len as f64),
        };
        let mins = self.stretched(Part::Min, min, len, scope)?.unwrap_or(vec![least; len]);
        let maxes = self.stretched(Part::Max, max, len, scope)?.unwrap_or(vec![greatest; len]);
        let ranges: Vec<(f64, f64)> = mins.into_iter().zip(maxes).collect();
        if kind.is_real()
            && let Some((low, high)) = ranges.iter().find(|(low, high)| low >= high)
        {
            let cause = format!("the range of `{}`, from {low} to {high}, is empty", self.name);
            let error = self.error(if min.is_some() { Part::Min } else { Part::Max }, cause);
            return Err(error.remedy(match low == high {
                true => "its `min` must be below its `max`; make a fixed value a definition",
                false => "its `min` must be below its `max`",
            }));
        }
        let mut floor = f64::NEG_INFINITY;
        let has_room = |&(low, high): &(f64, f64)| {
            floor = floor.max(low);
            floor < high
        };
        if *kind == Kind::Ordered && !ranges.iter().all(has_room) {
            let cause = "these bounds leave no room for increasing values";
            return Err(self.error(Part::Variable, cause));
        }
        Ok(ranges)
    }

    fn bound_from_data(&self, scope: &Scope) -> Result<Option<Part>> {
        let Declaration { min, max, .. } = self.declaration;
        for (key, values) in [(Part::Min as Key, min), (Part::Max, max)] {
            let Some(values) = values else { continue };
            for source in values.parse(&self.part(key))? {
                if scope.reads_data(&source.ask(scope, Scope::expression)?) {
                    return Ok(Some(source.place.part));
                }
            }
        }
        Ok(None)
    }

    /// The values of a setting for each of `len` elements. One value serves for all.
    fn stretched(
        &self,
        key: Key,
        values: &Option<Values>,
        len: usize,
        scope: &Scope,
    ) -> Result<Option<Vec<f64>>> {
        let Some(values) = values else { return Ok(None) };
        let values = values.constant(&self.part(key), scope)?;
        match values.len() {
            1 => Ok(Some(vec![values[0]; len])),
            given if given == len => Ok(Some(values)),
            given => Err(self
                .error(key, format!("this has {given} values, but the variable has {len}"))
                .remedy("give one value for each element, or one for all")),
        }
    }

    fn part(&self, key: Key) -> Part {
        key(self.name.to_owned())
    }

    fn error(&self, key: Key, cause: impl std::fmt::Display) -> Error {
        Error::invalid(cause).at(self.part(key))
    }
}
