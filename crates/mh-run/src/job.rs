//! One run's view of its [`Control`] and [`Files`]: the time that is left, and what has been read.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use mh_core::Plan;

use crate::config::{Config, DecimalMark, Entries, RunKeys, Text};
use crate::control::{Control, Files, Frame};
use crate::error::{Error, Result};
use crate::result::{self, Warning};

/// One run of one experiment.
pub(crate) struct Job<'a> {
    config: &'a Config,
    pub(crate) files: &'a dyn Files,
    control: Control,
    started: Instant,
    computing_since: OnceLock<Instant>,
    notes: Mutex<Notes>,
}

/// What was noticed while reading, for the result to record.
#[derive(Default)]
pub(crate) struct Notes {
    pub(crate) warnings: Vec<Warning>,
    pub(crate) inputs: Vec<result::Input>,
}

impl<'a> Job<'a> {
    pub(crate) fn new(config: &'a Config, files: &'a dyn Files, control: &Control) -> Self {
        let (computing_since, notes) = Default::default();
        let started = control.started.unwrap_or_else(Instant::now);
        Self { config, files, control: control.clone(), started, computing_since, notes }
    }

    /// Whether the config came from a file, to which its paths are then relative.
    pub(crate) fn has_config_file(&self) -> bool {
        self.config.sources.file().is_some()
    }

    /// The table in memory that stands for a file that the config names, if there is one.
    pub(crate) fn frame(&self, name: &Text) -> Option<&'a dyn Frame> {
        self.paths(name).iter().find_map(|path| self.files.frame(path))
    }

    /// Where to look for a file, in order.
    pub(crate) fn paths(&self, name: &Text) -> Vec<PathBuf> {
        let (sources, typed) = (&self.config.sources, PathBuf::from(name.as_str()));
        let beside_config = sources.file().and_then(Path::parent).map(|at| at.join(&typed));
        // A name given to `--set` may also be one that the shell completed.
        let as_typed = (!sources.is_in_file(&name.span())).then_some(typed);
        beside_config.into_iter().chain(as_typed).collect()
    }

    /// The plan for a [`mh_core::Driver`], with whatever time is left.
    ///
    /// Ask for it once the input has been read: the result's `seconds` count from the first call.
    pub(crate) fn plan(&self) -> Plan {
        self.computing_since.get_or_init(Instant::now);
        let mut plan = self.config.common.run.plan();
        plan.time = self.time_left().map(|left| left.max(Duration::from_micros(100)));
        plan.interrupt = Arc::clone(&self.control.interrupt);
        plan.progress = self.control.progress.clone();
        plan
    }

    /// The same, less time to write out an answer that is as large as the input. That takes about
    /// as long as reading it did.
    pub(crate) fn plan_with_time_to_write(&self) -> Plan {
        let (plan, reading) = (self.plan(), self.started.elapsed());
        Plan { time: plan.time.map(|left| left - reading.min(left / 2)), ..plan }
    }

    /// The `[run]` keys as written: for `rtol` and `atol`, and to point at a key in an error.
    pub(crate) fn run_keys(&self) -> &RunKeys {
        &self.config.common.run
    }

    /// Fails if Ctrl-C or the end of `--time` has come. For long work that has no result so far.
    pub(crate) fn check(&self) -> Result<()> {
        let is_over =
            self.control.is_interrupted() || self.time_left().is_some_and(|left| left.is_zero());
        if is_over { Err(self.stopped("before there was a result")) } else { Ok(()) }
    }

    /// The error for work that Ctrl-C or else the clock has ended, `when` it had no result.
    pub(crate) fn stopped(&self, when: &str) -> Error {
        if self.control.is_interrupted() {
            return Error::interrupted();
        }
        Error::no_answer(format!("time ran out {when}")).remedy("allow more with `--time`")
    }

    /// Whether to stop compiling. That may pass over all the data, so it counts as computing.
    pub(crate) fn stop_for_compiling(&self) -> impl Fn() -> bool + Send + Sync + use<> {
        let (Plan { time, interrupt, .. }, started) = (self.plan(), Instant::now());
        move || interrupt.load(Ordering::Relaxed) || time.is_some_and(|it| started.elapsed() >= it)
    }

    fn time_left(&self) -> Option<Duration> {
        self.config.common.run.time.map(|budget| budget.0.saturating_sub(self.started.elapsed()))
    }

    /// Seconds since [`plan`](Self::plan) was first called, or else since the start.
    pub(crate) fn seconds(&self) -> f64 {
        self.computing_since.get().unwrap_or(&self.started).elapsed().as_secs_f64()
    }

    /// A value with every digit as the config has it: `0.50` stays `0.50`.
    pub(crate) fn as_typed<'t>(&'t self, value: &'t Text) -> Cow<'t, str> {
        let literal = self.config.sources.text(value.span());
        if value.number().is_none() || literal.is_empty() || literal.contains(['x', 'o', 'b']) {
            return value.as_str().into();
        }
        literal.trim_start_matches('+').replace('_', "").into()
    }

    /// Adds a warning to the result from anywhere, such as a reader. It leaves the result trusted.
    pub(crate) fn warn(&self, code: &'static str, message: impl Into<String>) {
        let warning = Warning::note(code, message);
        let mut notes = self.notes();
        if !notes.warnings.contains(&warning) {
            notes.warnings.push(warning);
        }
    }

    pub(crate) fn columns(&self) -> &Entries<Text> {
        &self.config.common.columns
    }

    pub(crate) fn decimal_comma(&self) -> Option<bool> {
        self.config.common.decimal.map(|mark| mark == DecimalMark::Comma)
    }

    pub(crate) fn footer(&self) -> Option<bool> {
        self.config.common.footer
    }

    pub(crate) fn note_input(&self, input: result::Input) {
        let inputs = &mut self.notes().inputs;
        inputs.retain(|known| known.file != input.file);
        inputs.push(input);
    }

    pub(crate) fn take_notes(&self) -> Notes {
        std::mem::take(&mut self.notes())
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
