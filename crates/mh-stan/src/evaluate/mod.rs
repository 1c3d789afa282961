//! Running a program: on data, on traced parameters, or on one draw.

mod blocks;
mod calls;
mod equations;
mod expressions;
mod machine;
mod statements;
mod variables;

pub(crate) use machine::{Frame, Machine, with_deep_stack};
