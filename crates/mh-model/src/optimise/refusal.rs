//! Why there is no optimum, in the model's own words.

use mh_core::optimise::{NoOptimum, Relation};

use super::objective::{Compiled, relations};
use crate::error::{Error, ErrorKind};
use crate::explain::six_digits;

/// A message names no more coordinates or conditions than this.
const MOST_NAMED: usize = 4;

impl Compiled<'_> {
    pub(super) fn refusal(&self, failure: NoOptimum, is_maximum: bool) -> Error {
        let no_answer = |cause: String| Error::new(ErrorKind::NoAnswer, cause);
        match failure {
            NoOptimum::Infeasible { nearest, is_proven } => {
                let (verdict, remedy) = match is_proven {
                    true => ("no state meets every condition", "loosen or drop a condition"),
                    false => (
                        "no point was found that meets every condition",
                        "loosen or drop a condition; if they can all hold, give a `start` or more time",
                    ),
                };
                no_answer(format!("{verdict}; the nearest {}", self.broken_at(&nearest)))
                    .remedy(remedy)
            }
            NoOptimum::Undefined(point) => no_answer(format!(
                "the formula has no finite value at any allowed point that was tried, such as {}",
                self.described(&point)
            ))
            .remedy(match self.domain.is_real() {
                true => "bound the variables to where it is defined, or give a `start` there",
                false => "say where it is defined with a `condition`, or give a `start` there",
            }),
            NoOptimum::Unbounded(point) if !self.domain.is_real() => {
                no_answer(format!("the formula is infinite at {}", self.described(&point)))
                    .remedy("rule that state out with a `condition`")
            }
            NoOptimum::Unbounded(point) => {
                let (end, way) =
                    if is_maximum { ("greatest", "rising") } else { ("least", "falling") };
                let point = self.described(&point);
                no_answer(format!(
                    "the formula has no {end} value: it keeps {way} on the way to {point}"
                ))
                .remedy("keep it from there with a `min`, a `max` or a `condition`")
            }
            NoOptimum::Stopped(_) => Error::stopped(),
            other => Error::invalid(other),
        }
    }

    /// As in ``breaks `x + y >= 3` by 1``, with the worst first.
    fn broken_at(&self, point: &[f64]) -> String {
        let (scope, outputs) = (self.domain.scope(), self.program.at(point));
        let (mut gaps, mut broken) = (outputs[1..].iter().copied(), Vec::new());
        for condition in &self.domain.conditions {
            let relations = relations(&scope.constraints(&condition.test));
            let violation = Relation::total_violation(&relations, gaps.by_ref());
            broken.extend((violation > 0.0).then(|| (violation, condition.source.formula.text())));
        }
        broken.sort_by(|a, b| b.0.total_cmp(&a.0));
        let named = broken.iter().map(|&(violation, text)| match violation {
            f64::INFINITY => format!("`{}`, which is undefined there", clipped(text)),
            _ if violation < f64::MIN_POSITIVE.sqrt() => format!("`{}` by a tie", clipped(text)),
            _ => format!("`{}` by {}", clipped(text), six_digits(violation)),
        });
        match broken.len() {
            0 => "breaks what a variable's type asks of it".to_owned(),
            _ => format!("breaks {}", listed(named)),
        }
    }

    /// As in `x = 1e100, y = 2`, with the largest coordinates first if there are many.
    fn described(&self, point: &[f64]) -> String {
        let (scope, variables) = (self.domain.scope(), self.domain.variables.iter());
        let mut named = Vec::from_iter(variables.flat_map(|it| it.elements_at(point, &scope)));
        if named.len() > MOST_NAMED {
            named.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        }
        listed(named.iter().map(|(name, value)| format!("{name} = {}", six_digits(*value))))
    }
}

fn listed(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = if items.len() > MOST_NAMED { ", …" } else { "" };
    Vec::from_iter(items.take(MOST_NAMED)).join(", ") + more
}

fn clipped(text: &str) -> String {
    const LONGEST: usize = 80;
    let end = text.char_indices().nth(LONGEST).map(|(at, _)| at);
    end.map_or_else(|| text.to_owned(), |end| format!("{}…", &text[..end]))
}
