//! The quantities that a run reports.

/// A named number that is recorded at each step. Its kind decides how it is judged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Quantity {
    name: String,
    pub(crate) kind: Kind,
    pub(crate) is_auxiliary: bool,
    pub(crate) is_reported: bool,
    pub(crate) has_moments: bool,
    /// Whether a run is untrusted if its mean may not exist.
    pub(crate) needs_mean: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Variable,
    Derived,
    Discrete,
    Event,
}

impl Quantity {
    /// A real variable. If it never moves, the run is untrusted.
    pub fn variable(name: impl Into<String>) -> Self {
        Self::new(name.into(), Kind::Variable)
    }

    /// A function of real variables, which may be constant.
    pub fn derived(name: impl Into<String>) -> Self {
        Self::new(name.into(), Kind::Derived)
    }

    /// The same, if it is only another form of them, as a Stan program's transformed parameters are.
    /// As with a variable, its mean may be withheld and the run still be trusted.
    pub fn transformed(name: impl Into<String>) -> Self {
        Self { needs_mean: false, ..Self::derived(name) }
    }

    /// A number with finitely many values, whose mean and variance are sure to exist.
    pub fn discrete(name: impl Into<String>) -> Self {
        Self::new(name.into(), Kind::Discrete)
    }

    /// Something that is 1 when it happens and 0 when not. Even if it never happens, its
    /// interval has a width.
    pub fn event(name: impl Into<String>) -> Self {
        Self::new(name.into(), Kind::Event)
    }

    /// The same, taking no part in the verdict or the precision target, as a prediction doesn't.
    #[must_use]
    pub fn auxiliary(self) -> Self {
        Self { is_auxiliary: true, ..self }
    }

    /// The same, with no estimate and no part in the precision target. Unless it is
    /// [`auxiliary`](Self::auxiliary) the chains must still agree about it, and its draws are
    /// [kept](crate::Draws::unreported). Such quantities come after all the others.
    #[must_use]
    pub fn unreported(self) -> Self {
        Self { is_reported: false, ..self }
    }

    /// The same, known to have a variance however skewed its draws may look.
    #[must_use]
    pub fn light_tailed(self) -> Self {
        Self { has_moments: true, ..self }
    }

    /// What it is called.
    pub fn name(&self) -> &str {
        &self.name
    }

    fn new(name: String, kind: Kind) -> Self {
        let has_moments = matches!(kind, Kind::Discrete | Kind::Event);
        let needs_mean = kind != Kind::Variable;
        Self { name, kind, is_auxiliary: false, is_reported: true, has_moments, needs_mean }
    }
}
