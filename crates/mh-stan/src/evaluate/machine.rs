//! The state of a running program, and its limits.

use mh_lanes::Generator;

use crate::check::Code;
use crate::error::{ErrorKind, Result, mistake};
use crate::roll::Stop;
use crate::syntax::tree::Name;
use crate::trace::{self, Real};
use crate::value::Value;

/// The most statements in one run of the blocks. They take some seconds.
const MOST_STEPS: u64 = 200_000_000;
/// The caller is asked whether to stop once in this many statements.
const STEPS_BETWEEN_LOOKS: u64 = 1024;
/// The deepest nesting of statements and expressions, through all the calls under way.
const MOST_DEPTH: usize = 10_000;
/// Enough for that depth in an unoptimised build. Only the pages that are touched take memory.
const STACK_BYTES: usize = 256 << 20;

/// Runs `work` on a thread with room for the deepest recursion that is allowed.
pub(crate) fn with_deep_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let thread =
            thread.map_err(|cause| mistake!(Limit, "a thread can't be started: {cause}"))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// The variables of one call of a function, or of the blocks.
#[derive(Clone)]
pub(crate) struct Frame {
    /// Each with the `test` under which it was declared.
    pub(super) variables: Vec<(Value, Real)>,
    /// Where the enclosing `if`s on parameters hold. Both arms of those are run, and what they
    /// assign takes effect only there.
    pub(super) test: Real,
    /// Each `return` that has been met, and where it was reached.
    pub(super) returned: Vec<(Real, Option<Value>)>,
}

impl Frame {
    pub(crate) fn new(variables: usize) -> Self {
        let variables = vec![(Value::Int(Real::ZERO), Real::ONE); variables];
        Self { variables, test: Real::ONE, returned: Vec::new() }
    }
}

/// How a statement ended.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flow {
    Next,
    Break,
    Continue,
    Return,
}

pub(crate) struct Machine<'a> {
    pub(super) code: &'a Code,
    pub(crate) frame: Frame,
    /// The log density so far.
    pub(crate) target: Real,
    pub(super) generator: Generator,
    pub(super) stop: &'a Stop,
    steps: u64,
    depth: usize,
}

impl<'a> Machine<'a> {
    pub(crate) fn new(code: &'a Code, frame: Frame, generator: Generator, stop: &'a Stop) -> Self {
        Self { code, frame, target: Real::ZERO, generator, stop, steps: 0, depth: 0 }
    }

    pub(crate) fn value_of(&self, name: &Name) -> &Value {
        &self.frame.variables[self.code.slot(name)].0
    }

    pub(super) fn bind(&mut self, name: &Name, value: Value) {
        self.frame.variables[self.code.slot(name)] = (value, self.frame.test);
    }

    /// Counts a statement.
    pub(super) fn step(&mut self) -> Result<()> {
        self.steps += 1;
        if !self.steps.is_multiple_of(STEPS_BETWEEN_LOOKS) {
            return Ok(());
        }
        if self.steps > MOST_STEPS {
            return Err(mistake!(
                Limit,
                "this passes the limit of 200 million statements in one run"
            )
            .remedy("see whether a loop or a recursion fails to end"));
        }
        if (self.stop)() { Err(mistake!(Stopped, "it was stopped")) } else { trace::check_room() }
    }

    pub(super) fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MOST_DEPTH {
            return Err(mistake!(Limit, "calls and their parts are nested more than 10,000 deep")
                .remedy("see whether a recursion fails to end, or ends on a parameter's value"));
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    /// Runs what is reached only where `test`, which is 0 or 1, holds. If it fails with a value
    /// out of range, those points are rejected, and there is no result. It also says where the end
    /// was reached, if that is less than where it began.
    pub(super) fn only_where<T>(
        &mut self,
        test: Real,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(Option<T>, Option<Real>)> {
        let (outer, outer_test) = (trace::is_reached(), self.frame.test);
        let reached = outer.select(test, 0.0);
        trace::set_reached(reached);
        self.frame.test = outer_test.select(test, 0.0);
        let result = rejecting(work(self))?;
        let left = Some(trace::is_reached()).filter(|&left| left != reached);
        trace::set_reached(outer);
        self.frame.test = outer_test;
        Ok((result, left))
    }
}

/// Turns a value that is out of range into a rejection of the points that got there.
pub(super) fn rejecting<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(mistake) if mistake.kind() == ErrorKind::Value => {
            trace::forbid(Real::ONE);
            Ok(None)
        }
        result => result.map(Some),
    }
}

/// `yes` where `test` isn't zero, and otherwise `no`.
pub(super) fn choose(test: Real, yes: Value, no: Value) -> Result<Value> {
    let (yes, no) =
        if yes.kind() == no.kind() { (yes, no) } else { (yes.promoted(), no.promoted()) };
    if yes.type_of() != no.type_of() || !yes.has_shape(no.shape()) {
        let (yes, no) = (yes.described(), no.described());
        return Err(mistake!(Unsupported, "a parameter chooses between {yes} and {no}")
            .remedy("give both the same type and sizes"));
    }
    Ok(yes.holding(yes.items().iter().zip(no.items()).map(|(&a, &b)| test.select(a, b)).collect()))
}
