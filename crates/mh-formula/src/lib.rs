//! Formulas compiled to a vectorised function and its gradient.
//!
//! A [`Formula`] is parsed text. A [`Scope`] holds the variables, data and definitions that give
//! its names a meaning, and turns it into an [`Expression`]. Expressions compile to a [`Program`],
//! which computes them at [`WIDTH`] points at once.
//!
//! ```
//! use mh_formula::{Column, Formula, Scope, Variable};
//!
//! let mut scope = Scope::new();
//! scope.add_column("y", Column::Numbers(vec![1.0, 2.0, 6.0]));
//! scope.declare("mu", Variable::real(1));
//!
//! let misfit = scope.expression(&Formula::parse("misfit", "sum((y - mu)^2)")?)?;
//! let program = scope.compile_with_gradient(&misfit)?;
//! assert_eq!(program.at(&[2.0]), [17.0, -6.0]);
//! # Ok::<(), mh_formula::Error>(())
//! ```
//!
//! This crate knows no sampler. To sample or integrate a formula, use `mh_model::Model`, where a
//! variable's bounds are given once: those of a [`Variable`] here never reach a sampler.
//!
//! # Stages
//!
//! Each module uses only those above it.
//!
//! | module | its job |
//! | --- | --- |
//! | `syntax` | text to a tree |
//! | `ir` | expressions as written, with shapes, types and each use of a distribution |
//! | `library` | the operators, the functions, and the table of distributions |
//! | `check` | names, shapes, levels and constants checked, on the way from a tree to the `ir` |
//! | `graph` | operations on flat vectors, and the values of constants |
//! | `rewrite` | the `ir` to a graph, through each [`Pass`]; the gradient |
//! | `tape` | a graph to loops over rows, and their interpreter |
//! | `circuit` | the `ir` to scalar gates, of which a change recomputes only those that it touches |
//! | `scope` | the public interface |

#![allow(clippy::mutable_key_type, reason = "a node is hashed by its id, which never changes")]

mod check;
mod circuit;
mod error;
mod graph;
mod ir;
mod library;
mod rewrite;
mod scope;
mod syntax;
mod tape;

pub use check::{Expression, Levels};
pub use circuit::{Circuit, Pairs, Running};
pub use error::{Cell, Error, ErrorKind, MAX_BYTES, MAX_ELEMENTS, MAX_NESTING, nearest_name};
pub use ir::{Binary, Role, Special, Statistic, Unary};
pub use library::Distribution;
pub use mh_lanes::{Lanes, WIDTH};
pub use rewrite::Pass;
pub use scope::{
    Column, Concavity, Constraint, Effect, Factor, Link, Operation, Prior, Quadratic, Scope,
    Simplex, Switch, Term, Variable,
};
pub use syntax::{Formula, is_name};
pub use tape::Program;
