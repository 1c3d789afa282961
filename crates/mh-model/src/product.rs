//! A model's density times one that is computed by the caller's code.

use std::sync::Arc;

use mh_core::{Batch, Evaluate, Hints, Lanes, Outputs, Support, Target, TargetError};

/// The formulas give the variables and their bounds, and the code gives only values.
pub(crate) struct Product {
    pub(crate) formulas: Arc<dyn Target>,
    pub(crate) code: Arc<dyn Target>,
}

struct Evaluator {
    formulas: Box<dyn Evaluate>,
    code: Box<dyn Evaluate>,
    of_formulas: Vec<Lanes>,
}

impl Target for Product {
    fn dimension(&self) -> usize {
        self.formulas.dimension()
    }

    fn support(&self) -> Vec<Support> {
        self.formulas.support()
    }

    fn evaluator<'a>(&self) -> Box<dyn Evaluate + 'a> {
        let (formulas, code) = (self.formulas.evaluator(), self.code.evaluator());
        Box::new(Evaluator { formulas, code, of_formulas: Vec::new() })
    }

    fn hints(&self) -> Hints {
        let (formulas, code) = (self.formulas.hints(), self.code.hints());
        Hints {
            cost: code.cost.map(|cost| cost.saturating_add(formulas.cost.unwrap_or(0))),
            has_gradient: code.has_gradient && formulas.has_gradient,
            is_vectorised: code.is_vectorised,
        }
    }
}

impl Evaluate for Evaluator {
    fn evaluate(&mut self, points: Batch<'_>, out: Outputs<'_>) -> Result<(), TargetError> {
        out.unsplit(|rows| {
            self.of_formulas.resize(rows.len(), Lanes::ZERO);
            self.formulas.evaluate(points, Outputs::new(&mut self.of_formulas))?;
            self.code.evaluate(points, Outputs::new(rows))?;
            rows.iter_mut().zip(&self.of_formulas).for_each(|(row, other)| *row += *other);
            // The code needn't be defined where a condition fails.
            rows[0] = Lanes::from_fn(|lane| match self.of_formulas[0][lane] {
                f64::NEG_INFINITY => f64::NEG_INFINITY,
                _ => rows[0][lane],
            });
            Ok(())
        })
    }
}
