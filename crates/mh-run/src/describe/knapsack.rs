//! A knapsack's contents.

use super::description::Description;
use super::grid::Grid;
use super::plot::{Axis, Plot, Series};
use super::show::{File, Show};
use crate::digits;
use crate::file_names::SOLUTION;
use crate::result::{Knapsack, Label, Packing, Report, Stage};

impl Show for Knapsack {
    fn describe(&self, _: &Report) -> Description {
        let Some(packing) = &self.packing else { return without_the_problem(self) };
        let Packing { value, weight, upper_bound, capacity, gap, chosen, .. } = &**packing;
        let (taken, all) = (digits::count(chosen.len()), digits::counted(packing.size(), "item"));
        let verdict = match self.optimal {
            true => "optimal".to_owned(),
            false => format!("within {}% of optimal", digits::short(100.0 * gap, 2)),
        };
        let finder = match self.found_by {
            Stage::Greedy => "taking items in order of value for weight",
            Stage::Annealing => "annealing",
            Stage::DynamicProgram => "a dynamic program on the items near the margin",
        };
        let mut description = Description::new(format!("Value {value} from {taken} of {all}"));
        description.fact("weight", format!("{weight} of {capacity}"));
        description.fact("upper bound", format!("{upper_bound}, so this is {verdict}"));
        description.fact("found by", finder);
        if !chosen.is_empty() {
            let rows = chosen.iter().map(|&index| row(packing, index));
            description.grid(Grid::new("", ["item", "value", "weight"], rows));
        }
        description
    }

    fn plots(&self, _: &Report) -> Vec<Plot> {
        self.packing.as_deref().map(filling).into_iter().collect()
    }

    fn files<'a>(&'a self, _: &Report) -> Vec<File<'a>> {
        let Some(packing) = &self.packing else { return Vec::new() };
        vec![File::csv(SOLUTION, |csv| {
            csv.row(["item", "value", "weight", "chosen"])?;
            (0..packing.size()).try_for_each(|index| {
                let [name, value, weight] = row(packing, index);
                let is_chosen = u8::from(packing.chosen.binary_search(&index).is_ok());
                csv.row([name, value, weight, is_chosen.to_string()])
            })
        })]
    }
}

/// What can be said from the stored keys alone.
fn without_the_problem(best: &Knapsack) -> Description {
    let taken = digits::counted(best.items.len(), "item");
    let items: Vec<_> = best.items.iter().map(Label::to_string).collect();
    let mut description = Description::new(format!("Value {} from {taken}", best.value));
    description.fact("weight", best.weight).fact("upper bound", best.upper_bound);
    description.fact("items", items.join(", "));
    description
}

fn row(packing: &Packing, index: usize) -> [String; 3] {
    let [value, weight] = packing.item(index);
    [Label::of(index, &packing.names).to_string(), value.to_string(), weight.to_string()]
}

/// The knapsack filling up, with its most worthwhile items first.
fn filling(packing: &Packing) -> Plot {
    let step = |&index: &usize| packing.item(index).map(|amount| amount.to_f64());
    let mut steps: Vec<[f64; 2]> = packing.chosen.iter().map(step).collect();
    steps.sort_by(|a, b| (b[0] / b[1]).total_cmp(&(a[0] / a[1])));
    let mut totals = vec![[0.0; 2]];
    for [value, weight] in steps {
        let [weight_before, value_before] = totals[totals.len() - 1];
        totals.push([weight_before + weight, value_before + value]);
    }
    let series = vec![
        Series::line("chosen items", &totals),
        Series::level("upper bound", packing.upper_bound.to_f64()),
    ];
    let title = "Filling the knapsack, best value for weight first";
    Plot::lines(title, Axis::linear("weight"), Axis::linear("value"), series)
}
