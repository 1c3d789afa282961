//! All that the `mh` command does, as a library: a config goes in, and a typed result comes out.
//!
//! ```
//! use mh_run::result::Answer;
//! use mh_run::{Config, Control, Disk};
//!
//! let config = Config::parse(
//!     "kind = 'integrate'
//!      integrand = 'exp(-x^2)'
//!      variables.x = {}",
//! )?;
//! let report = mh_run::run(&config, &Disk, &Control::default())?;
//! println!("{report}");
//!
//! let Answer::Integral(integral) = &report.answer else { unreachable!() };
//! assert!(report.trusted());
//! assert!((integral.value - std::f64::consts::PI.sqrt()).abs() < 1e-4);
//! # Ok::<(), mh_run::Error>(())
//! ```
//!
//! | to | use |
//! | --- | --- |
//! | override a config's keys | [`Sources::with`] |
//! | give it files, a table or a matrix from memory | [`Files`], [`Frame`], [`Matrix`] |
//! | sample a density, or optimise a function, that is code | [`sample_target`], [`optimise_target`] |
//! | watch or stop a run | [`Control`] |
//! | show a result | `Display`, [`page`], or serde for JSON |
//! | store results, and pool them | [`Destination`], [`open`], [`merge`] |

mod config;
mod control;
mod describe;
mod digits;
mod error;
mod excerpt;
mod file_names;
mod folder;
mod html;
mod input;
mod job;
mod merge;
mod model;
pub mod result;
mod solve;
mod sweep;
mod text;

pub use config::{Config, Setting, Sources, schema};
pub use control::{Control, Disk, Files, Frame};
pub use error::{Error, ErrorKind};
pub use file_names::{STAN_CSV, SWEEP_CSV};
pub use folder::{Destination, open, read_config};
pub use html::page;
pub use merge::merge;
pub use mh_core::Progress;
pub use mh_io::{Column as FrameColumn, Matrix};
pub use mh_model::Pointwise;
pub use result::Report;
pub use solve::run::{audit, log_likelihood, optimise_target, run, sample_target};
pub use sweep::sweep;
pub use text::printable;
