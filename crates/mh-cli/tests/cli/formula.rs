//! Formulas and data in configs.
