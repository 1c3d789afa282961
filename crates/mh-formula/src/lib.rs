//! Formulas compiled to a vectorised function and its gradient.
