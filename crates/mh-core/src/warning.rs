//! What a reader should know about a result.

use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// Something to know about a result. Its [`Display`](fmt::Display) says it in plain words.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Warning {
    /// A quantity was NaN, infinite or too large to square at some draws.
    Undefined(Culprit),
    /// A variable never moved.
    NeverMoved(Culprit),
    /// A quantity's mean or variance may not exist, so they are withheld.
    HeavyTails {
        /// The quantity.
        quantity: Culprit,
        /// The Pareto shape of its tails. From 0.5 up there is no variance.
        shape: f64,
        /// Whether its mean was asked for, which makes this fatal. A variable's isn't: its
        /// quantiles describe it.
        is_estimate: bool,
    },
    /// The chains disagree about a quantity.
    ChainsDisagree {
        /// The quantity.
        quantity: Culprit,
        /// Its R-hat.
        rhat: f64,
        /// The most that would have passed.
        limit: f64,
    },
    /// A quantity has too few effective draws for an error bar.
    FewDraws {
        /// The quantity.
        quantity: Culprit,
        /// Its effective sample size.
        ess: f64,
        /// The least that would have passed.
        needed: f64,
    },
    /// A quantity was 0 in every draw. This isn't fatal.
    NeverSeen(Culprit),
    /// The run was stopped after only this many steps of each chain.
    CutShort(u64),
    /// The run ended before there was a draw.
    NoDraws,
    /// The caller's own budget ended before the precision target was met. This isn't fatal.
    BudgetSpent,
    /// The default time limit ended a run that had enough effective draws for most uses, though
    /// fewer than it aimed for. This isn't fatal.
    LessPrecise,
    /// The default time limit, given here, ended before the precision target was met.
    TimeLimit(Duration),
    /// The chains mix so little that more steps wouldn't meet the precision target.
    OutOfReach,
    /// The prices of a [`Kernel`](crate::Kernel)'s moves don't add up to the change in its weight.
    WrongPrice {
        /// A state's log-weight, by adding up the prices of the moves that led there.
        priced: f64,
        /// Its log-weight, computed from scratch.
        weighed: f64,
    },
    /// Something that only one method or problem can meet. See [`Warning::downcast`].
    Specific(Arc<dyn Caveat>),
}

/// The quantity that a warning is most true of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Culprit {
    /// Its name.
    pub name: String,
    /// How many other quantities the warning is true of.
    pub others: usize,
}

/// A warning that belongs to one method or problem. `into` makes a [`Warning`] of it.
pub trait Caveat: Any + fmt::Debug + fmt::Display + Send + Sync {
    /// A stable name for programs to match on.
    fn code(&self) -> &'static str;

    /// Whether it makes the result untrusted.
    fn is_fatal(&self) -> bool;
}

impl Warning {
    /// A stable name for programs to match on, such as `"heavy-tails"`.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Undefined(_) => "undefined",
            Self::NeverMoved(_) => "never-moved",
            Self::HeavyTails { .. } => "heavy-tails",
            Self::ChainsDisagree { .. } => "chains-disagree",
            Self::FewDraws { .. } | Self::CutShort(_) => "few-draws",
            Self::NeverSeen(_) => "never-seen",
            Self::NoDraws => "no-draws",
            Self::BudgetSpent | Self::LessPrecise | Self::TimeLimit(_) | Self::OutOfReach => {
                "time-limit"
            }
            Self::WrongPrice { .. } => "wrong-price",
            Self::Specific(caveat) => caveat.code(),
        }
    }

    /// Whether it makes the result untrusted.
    pub fn is_fatal(&self) -> bool {
        match self {
            Self::NeverSeen(_) | Self::BudgetSpent | Self::LessPrecise => false,
            Self::HeavyTails { is_estimate, .. } => *is_estimate,
            Self::Specific(caveat) => caveat.is_fatal(),
            _ => true,
        }
    }

    /// [`Warning::WrongPrice`], if two log-weights differ by enough to matter, and by more than
    /// the rounding of a long sum of numbers up to the size of `scale`.
    pub fn of_price(priced: f64, weighed: f64, scale: f64) -> Option<Self> {
        let agree = (priced - weighed).abs() <= 1e-3 + 1e-9 * scale.max(priced.abs());
        (!agree).then_some(Self::WrongPrice { priced, weighed })
    }

    /// The [`Caveat`] within, if it is of this type.
    pub fn downcast<C: Caveat>(&self) -> Option<&C> {
        let Self::Specific(caveat) = self else { return None };
        (&**caveat as &dyn Any).downcast_ref()
    }
}

impl<C: Caveat> From<C> for Warning {
    fn from(caveat: C) -> Self {
        Self::Specific(Arc::new(caveat))
    }
}

impl PartialEq for dyn Caveat {
    fn eq(&self, other: &Self) -> bool {
        self.code() == other.code() && self.to_string() == other.to_string()
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Undefined(quantity) => write!(
                out,
                "{quantity} was undefined, infinite, or too extreme to square at some draws. \
                 Check its formula over the whole range of the variables, or rescale it."
            ),
            Self::NeverMoved(quantity) => write!(
                out,
                "{quantity} never moved, so nothing was learnt about it. \
                 Try a smaller proposal scale, or the default method."
            ),
            Self::HeavyTails { quantity, shape, .. } => write!(
                out,
                "{quantity} has tails too heavy for an error bar (Pareto shape {shape:.2}): its \
                 mean or variance may not exist, so the mean is withheld. Use its quantiles, or \
                 estimate its logarithm."
            ),
            Self::ChainsDisagree { quantity, rhat, limit } => write!(
                out,
                "The chains disagree about {quantity} (R-hat {rhat:.3}, above {limit:.2}): they \
                 are too short, or stuck in different places. Run for longer, or try another method."
            ),
            Self::FewDraws { quantity, ess, needed } => write!(
                out,
                "{quantity} has only {ess:.0} effective draws, and an error bar needs {needed}. \
                 Run for longer, or try another method."
            ),
            Self::NeverSeen(quantity) => write!(
                out,
                "{quantity} was 0 in every draw, so it is zero or too rare for this run to measure."
            ),
            Self::CutShort(steps) => write!(
                out,
                "The run was stopped at step {steps} of each chain, too soon to tell whether they \
                 have forgotten their starts. Allow more time."
            ),
            Self::NoDraws => out.write_str(
                "The run ended while still looking for where the density lies. Allow more time.",
            ),
            Self::BudgetSpent => {
                out.write_str("The budget ran out before the precision target was met.")
            }
            Self::LessPrecise => out.write_str(
                "The default time limit ended the run short of its precision target, so its error \
                 bars are wider. Allow more time to narrow them.",
            ),
            Self::TimeLimit(limit) => write!(
                out,
                "The precision target wasn't met within the default limit of {} s.",
                limit.as_secs()
            ),
            Self::OutOfReach => out.write_str(
                "The chains hardly mix, so more steps wouldn't meet the precision target.",
            ),
            Self::WrongPrice { priced, weighed } => write!(
                out,
                "The prices of the moves add up to a log-weight of {priced}, but that \
                 state weighs {weighed}. An audit of a small instance will name the move."
            ),
            Self::Specific(caveat) => fmt::Display::fmt(caveat, out),
        }
    }
}

impl fmt::Display for Culprit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.others {
            0 => write!(out, "`{}`", self.name),
            others => write!(out, "`{}` (like {others} more)", self.name),
        }
    }
}

/// It is written as its code, its message and whether it is fatal.
#[cfg(feature = "serde")]
impl serde::Serialize for Warning {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeStruct;
        let mut fields = serializer.serialize_struct("Warning", 3)?;
        fields.serialize_field("code", self.code())?;
        fields.serialize_field("message", &self.to_string())?;
        fields.serialize_field("fatal", &self.is_fatal())?;
        fields.end()
    }
}
