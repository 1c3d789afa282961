//! The point at which a formula is least or greatest.

use super::description::Description;
use super::grid::Grid;
use super::plot::{Axis, Plot, Series};
use super::show::{File, Show};
use crate::digits;
use crate::file_names::SOLUTION;
use crate::result::{Elements, Optimum, Report, Values};

impl Show for Optimum {
    fn describe(&self, report: &Report) -> Description {
        let end = if self.maximised { "greatest" } else { "least" };
        let proof = if self.optimal { "possible: every state was tried" } else { "found" };
        let mut description =
            Description::new(format!("Value {}, the {end} {proof}", digits::plain(self.value)));
        // Bits are read best as a list of those that are set, however many there are.
        let (bits, others): (Vec<_>, Vec<_>) =
            self.point.0.iter().cloned().partition(|(name, it)| {
                matches!(it, Elements::Many(_)) && report.config["variables"][name]["type"] == "bit"
            });
        for (name, elements) in &bits {
            let set = elements.as_slice().iter().enumerate().filter(|it| *it.1 != 0.0);
            let set = Vec::from_iter(set.map(|(at, _)| self.label(name, at)));
            let text = if set.is_empty() { "none".to_owned() } else { set.join(", ") };
            description.fact(format!("{name} is 1 at"), text);
        }
        for (heading, values) in [("variable", &Values(others)), ("estimate", &self.estimates)] {
            if !values.0.is_empty() {
                let rows = self.elements(values).map(|(name, value)| [name, digits::plain(value)]);
                description.grid(Grid::new("", [heading, "value"], rows));
            }
        }
        description
    }

    fn plots(&self, report: &Report) -> Vec<Plot> {
        best_so_far(&self.history, self.value, report).into_iter().collect()
    }

    fn files<'a>(&'a self, _: &Report) -> Vec<File<'a>> {
        vec![File::csv(SOLUTION, |csv| {
            csv.row(["variable", "value"])?;
            self.elements(&self.point).chain(self.elements(&self.estimates)).try_for_each(
                |(name, value)| {
                    csv.text(&name)?;
                    csv.number(value)?;
                    csv.end_row()
                },
            )
        })]
    }
}

/// The best value against time, up to the last `value` at the end of the run.
pub(super) fn best_so_far(history: &[[f64; 2]], value: f64, report: &Report) -> Option<Plot> {
    let points = [history, &[[report.seconds, value]]].concat();
    let (x, y) = (Axis::log("seconds"), Axis::linear("value"));
    let plot = || Plot::lines("Best value so far", x, y, vec![Series::steps("", &points)]);
    (history.len() > 1).then(plot)
}
