//! What can be wrong with a model, and where.

use std::fmt;
use std::ops::Range;

use mh_formula::Cell;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a model couldn't be built or run: a cause, a place and, where there is one, a remedy.
///
/// ```
/// use mh_model::{Model, Part, Real};
///
/// let builder = Model::builder().variable("sigma", Real::new()).statement("-sigm^2")?;
/// let error = builder.build().unwrap_err();
/// let place = error.place().unwrap();
/// assert_eq!((&place.part, &place.span), (&Part::Statement(0), &Some(1..5)));
/// assert_eq!(error.help(), Some("did you mean `sigma`?"));
/// # Ok::<(), mh_model::Error>(())
/// ```
#[derive(Clone, PartialEq)]
pub struct Error(Box<Details>);

#[derive(Clone, PartialEq)]
struct Details {
    kind: ErrorKind,
    message: String,
    help: Option<String>,
    place: Option<Place>,
    cell: Option<Cell>,
}

/// The sorts of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A formula has a mistake of this sort.
    Formula(mh_formula::ErrorKind),
    /// A name, a size, a bound, a start, a column or a setting makes no sense.
    Invalid,
    /// The model has no variables.
    NoVariables,
    /// No variable is reported, and there is no estimate.
    NothingToReport,
    /// The density is zero or infinite at the start, or zero wherever one was looked for.
    NoStart,
    /// The density is negative or NaN somewhere.
    Undefined,
    /// A density or a prior has no finite integral.
    Improper,
    /// The method doesn't suit the variables.
    WrongMethod,
    /// Gibbs sampling has no conditional for a variable.
    NoConditional,
    /// Evidence was asked for, but a factor could be prior or likelihood.
    UnclearRole,
    /// Evidence was asked for, but a bound or a condition that reads data could be either.
    UnclearLimit,
    /// Evidence was asked for, but no factor is a likelihood.
    NoLikelihood,
    /// A sum over every state was asked for, but there are too many.
    TooManyStates,
    /// The model is sound, but no answer could be had.
    NoAnswer,
    /// Time ran out, or the run was interrupted, before there was a result.
    Stopped,
}

/// Where an [`Error`] lies among the things that the model was given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// Which thing.
    pub part: Part,
    /// Which of its formulas, counted from 0. With none, its name or the whole of it is meant.
    pub item: Option<usize>,
    /// Which bytes of that formula, unless all are meant.
    pub span: Option<Range<usize>>,
}

/// One of the things that a model or a run is given. Numbers count from 0, in the order given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    /// A statement, a prior, a likelihood or a density. They are counted together.
    Statement(usize),
    /// A condition.
    Condition(usize),
    /// The variable of this name.
    Variable(String),
    /// A variable's size.
    Size(String),
    /// A variable's lower bounds.
    Min(String),
    /// A variable's upper bounds.
    Max(String),
    /// A variable's start.
    Start(String),
    /// A definition.
    Definition(String),
    /// An estimate.
    Estimate(String),
    /// A column of data.
    Column(String),
    /// The method, or its scale.
    Method,
    /// A variable's conditional distribution.
    Conditional(String),
    /// The formula to minimise or maximise.
    Objective,
    /// The function to integrate.
    Integrand,
    /// The density that an integral's chains sample.
    SampledDensity,
    /// The integral of that density.
    Normaliser,
}

impl Error {
    /// What sort of error it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause alone, in a sentence.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What to do about it.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// Where it lies, unless it is about the model as a whole.
    pub fn place(&self) -> Option<&Place> {
        self.0.place.as_ref()
    }

    /// The datum at fault, if one is.
    pub fn cell(&self) -> Option<&Cell> {
        self.0.cell.as_ref()
    }

    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        let message = message.to_string();
        Self(Box::new(Details { kind, message, help: None, place: None, cell: None }))
    }

    pub(crate) fn invalid(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub(crate) fn stopped() -> Self {
        Self::new(ErrorKind::Stopped, "stopped before there was a result")
    }

    pub(crate) fn remedy(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    pub(crate) fn at(mut self, place: impl Into<Place>) -> Self {
        self.0.place = Some(place.into());
        self
    }

    pub(crate) fn in_cell(mut self, cell: Cell) -> Self {
        self.0.cell = Some(cell);
        self
    }
}

impl From<mh_formula::Error> for Error {
    /// Only the caller knows which formula was in hand, so this has no place yet.
    fn from(error: mh_formula::Error) -> Self {
        let mh_formula::Error { kind, message, help, cell, .. } = error;
        Self(Box::new(Details { kind: ErrorKind::Formula(kind), message, help, place: None, cell }))
    }
}

impl From<Part> for Place {
    fn from(part: Part) -> Self {
        Self { part, item: None, span: None }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { message, help, place, cell, .. } = &*self.0;
        match (cell, place) {
            (Some(Cell { column, row }), _) => write!(out, "row {} of `{column}`: ", row + 1)?,
            (None, Some(place)) => write!(out, "{}: ", place.part)?,
            (None, None) => {}
        }
        out.write_str(message)?;
        help.iter().try_for_each(|help| write!(out, "; {help}"))
    }
}

/// As `Display`, since this is what `main` and `unwrap` show.
impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl std::error::Error for Error {}

impl fmt::Display for Part {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Statement(number) => write!(out, "statement {}", number + 1),
            Self::Condition(number) => write!(out, "condition {}", number + 1),
            Self::Variable(name) => write!(out, "the variable `{name}`"),
            Self::Size(name) => write!(out, "the size of `{name}`"),
            Self::Min(name) => write!(out, "the min of `{name}`"),
            Self::Max(name) => write!(out, "the max of `{name}`"),
            Self::Start(name) => write!(out, "the start of `{name}`"),
            Self::Definition(name) => write!(out, "the definition of `{name}`"),
            Self::Estimate(name) => write!(out, "the estimate `{name}`"),
            Self::Column(name) => write!(out, "the column `{name}`"),
            Self::Method => out.write_str("the method"),
            Self::Conditional(name) => write!(out, "the conditional of `{name}`"),
            Self::Objective => out.write_str("the objective"),
            Self::Integrand => out.write_str("the integrand"),
            Self::SampledDensity => out.write_str("the sampled density"),
            Self::Normaliser => out.write_str("the normaliser"),
        }
    }
}
