//! What a sampler asks of a distribution, real or discrete: its log density at several points.

mod batch;
mod support;

use std::fmt;
use std::sync::Arc;

use mh_lanes::Lanes;

pub use batch::{Batch, Outputs, Tempering};
pub use support::Support;

use crate::quantity::Quantity;

/// An unnormalised density: a prior times a likelihood, on the values that its variables can take.
///
/// ```
/// use mh_core::{Batch, Evaluate, Lanes, Outputs, Support, Target, TargetError};
///
/// #[derive(Clone)]
/// struct Exponential {
///     rate: f64,
/// }
///
/// impl Target for Exponential {
///     fn dimension(&self) -> usize {
///         1
///     }
///     fn support(&self) -> Vec<Support> {
///         vec![Support::Real(vec![(0.0, f64::INFINITY)])]
///     }
///     fn evaluator<'a>(&self) -> Box<dyn Evaluate + 'a> where Self: 'a {
///         Box::new(self.clone())
///     }
/// }
///
/// impl Evaluate for Exponential {
///     fn evaluate(&mut self, points: Batch<'_>, out: Outputs<'_>) -> Result<(), TargetError> {
///         out.unsplit(|rows| rows[0] = -self.rate * points.rows()[0]);
///         Ok(())
///     }
/// }
///
/// let (point, mut log_density) = ([Lanes::splat(3.0)], [Lanes::ZERO]);
/// let mut evaluator = Exponential { rate: 2.0 }.evaluator();
/// evaluator.evaluate(Batch::new(&point, 1), Outputs::new(&mut log_density))?;
/// assert_eq!(log_density[0][0], -6.0);
/// # Ok::<(), TargetError>(())
/// ```
pub trait Target: Send + Sync {
    /// How many coordinates a point has.
    fn dimension(&self) -> usize;

    /// The values that each variable can take, in the order of the coordinates. No point outside
    /// them is ever evaluated. By default every coordinate is any real number.
    fn support(&self) -> Vec<Support> {
        vec![Support::reals(self.dimension())]
    }

    /// An evaluator for one thread, with its scratch space.
    ///
    /// It doesn't borrow `self`, so that a sampler can own both. Share large parts in an [`Arc`].
    fn evaluator<'a>(&self) -> Box<dyn Evaluate + 'a>
    where
        Self: 'a;

    /// What it costs, and what it can give.
    fn hints(&self) -> Hints {
        Hints::default()
    }
}

/// One thread's means of evaluating a [`Target`].
pub trait Evaluate: Send {
    /// Writes what `out` asks for, at each of `points`. A point's results must not depend on the
    /// other points. The log density is `-inf` where the density is zero.
    ///
    /// # Errors
    /// If the target is broken, which ends the run. A point that is merely impossible is no error.
    fn evaluate(&mut self, points: Batch<'_>, out: Outputs<'_>) -> Result<(), TargetError>;
}

/// What is known of a [`Target`] before it is evaluated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hints {
    /// Roughly how many arithmetic operations one point takes, every data row counted. It sizes
    /// searches and the number of chains. If it is absent, a sampler guesses from the dimension.
    pub cost: Option<usize>,
    /// Whether it can be asked for its gradient.
    pub has_gradient: bool,
    /// Whether a full batch takes no longer than one point, so that spare lanes are free.
    pub is_vectorised: bool,
}

/// The quantities whose means are wanted, as functions of a [`Target`]'s points.
pub trait Observe: Send + Sync {
    /// Their names and kinds.
    fn quantities(&self) -> &[Quantity];

    /// An observer for one thread, with its scratch space. Like an evaluator, it doesn't borrow
    /// `self`.
    fn observer<'a>(&self) -> Observer<'a>
    where
        Self: 'a;

    /// Roughly how many arithmetic operations one point takes, if that is many.
    fn cost(&self) -> usize {
        0
    }
}

/// Called as `observer(points, rows)`, it writes a row for each quantity: NaN where undefined.
pub type Observer<'a> = Box<dyn FnMut(Batch<'_>, &mut [Lanes]) + Send + 'a>;

/// Why a [`Target`] couldn't be evaluated. Two are equal if they say the same.
#[derive(Clone, Debug)]
pub struct TargetError(Arc<dyn std::error::Error + Send + Sync>);

impl TargetError {
    /// Wraps a message, or an error of your own.
    pub fn new(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self(cause.into().into())
    }

    /// What was wrapped, for downcasting.
    pub fn cause(&self) -> &(dyn std::error::Error + Send + Sync + 'static) {
        &*self.0
    }
}

impl fmt::Display for TargetError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl std::error::Error for TargetError {}

impl PartialEq for TargetError {
    fn eq(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }
}

/// Lets a pointer to a target, or to what is observed, stand for it.
macro_rules! forward {
    ($($pointer:ty),*) => {$(
        impl<T: Target + ?Sized> Target for $pointer {
            fn dimension(&self) -> usize {
                T::dimension(self)
            }

            fn support(&self) -> Vec<Support> {
                T::support(self)
            }

            fn evaluator<'a>(&self) -> Box<dyn Evaluate + 'a>
            where
                Self: 'a,
            {
                T::evaluator(self)
            }

            fn hints(&self) -> Hints {
                T::hints(self)
            }
        }

        impl<T: Observe + ?Sized> Observe for $pointer {
            fn quantities(&self) -> &[Quantity] {
                T::quantities(self)
            }

            fn observer<'a>(&self) -> Observer<'a>
            where
                Self: 'a,
            {
                T::observer(self)
            }

            fn cost(&self) -> usize {
                T::cost(self)
            }
        }
    )*};
}

forward!(&T, Box<T>, Arc<T>);
