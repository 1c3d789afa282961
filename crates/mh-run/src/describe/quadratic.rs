//! A cut, or the answer to a QUBO.

use super::description::Description;
use super::optimum::best_so_far;
use super::plot::Plot;
use super::show::{File, Show};
use crate::digits;
use crate::file_names::SOLUTION;
use crate::result::{Answer, Label, Quadratic, Report};

/// This many variables of each side are named.
const MOST_NAMED: usize = 60;

impl Show for Quadratic {
    fn describe(&self, report: &Report) -> Description {
        let (size, value) = (self.assignment.len(), digits::plain(self.value));
        if matches!(report.answer, Answer::Qubo(_)) {
            let variables = digits::counted(size, "variable");
            let mut description =
                Description::new(format!("Value {value}, the least found over {variables}"));
            description.fact("set to 1", members(self, 1));
            return description;
        }
        let nodes = digits::count(size);
        let edges = self.terms.map(|edges| format!(" and {}", digits::counted(edges, "edge")));
        let edges = edges.unwrap_or_default();
        let mut description =
            Description::new(format!("Cut of weight {value} through {nodes} nodes{edges}"));
        description.fact("side 0", members(self, 0)).fact("side 1", members(self, 1));
        description
    }

    fn plots(&self, report: &Report) -> Vec<Plot> {
        best_so_far(&self.history, self.value, report).into_iter().collect()
    }

    fn files<'a>(&'a self, _: &Report) -> Vec<File<'a>> {
        vec![File::csv(SOLUTION, |csv| {
            csv.row(["variable", "assignment"])?;
            self.assignment.iter().enumerate().try_for_each(|(variable, value)| {
                csv.row([Label::of(variable, &self.variables).to_string(), value.to_string()])
            })
        })]
    }
}

fn members(best: &Quadratic, value: i8) -> String {
    let members = (0..best.assignment.len()).filter(|&variable| best.assignment[variable] == value);
    let name = |variable| Label::of(variable, &best.variables).to_string();
    let named: Vec<String> = members.clone().take(MOST_NAMED).map(name).collect();
    match members.count() {
        0 => "none".to_owned(),
        count if count > MOST_NAMED => {
            format!("{}, … ({} in all)", named.join(", "), digits::count(count))
        }
        _ => named.join(", "),
    }
}
