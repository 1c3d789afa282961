//! What each name means, and whether each statement may stand where it does.
//!
//! Types and sizes are checked later, as the program is run, since only then are the sizes known.

mod calls;
mod checker;
mod meaning;
mod statements;
mod unsupported;

pub(crate) use meaning::{Code, Higher, Spelling};
pub(crate) use statements::check;
