//! Expectations under any weight on bits and permutations.

mod closures;
mod constraint;
mod incremental;
mod lockstep;
mod reach;
mod start;
mod states;
mod sum;
mod table;

use mh_core::{Audit, Driver, Plan, Quantity, Run, Stopped, Warning, stream};
use mh_lanes::{Lanes, WIDTH};

pub use closures::{Closures, Entry};
pub use constraint::Constraint;
use incremental::Incremental;
use lockstep::Lockstep;
pub(crate) use reach::compare;
pub use sum::Sum;
use table::Table;

use crate::quadratic::Quadratic;
use crate::{Error, Method, Space};

/// Enough chains for their spread alone to give the error bar.
const DEFAULT_CHAINS: usize = 2 * WIDTH;

/// Up to this many states, a sampled run is checked against the exact sum.
pub(crate) const MAX_CHECKED: usize = 1 << 16;

/// Chains from this many separate starts show by disagreeing that they can't reach each other.
const DISPERSED: usize = 16;

/// Estimates means under a weight on a [`Space`]. The crate's front page has an example.
pub struct Sampler<M> {
    space: Space,
    model: M,
    method: Method,
    start: Option<Vec<usize>>,
    plan: Plan,
}

/// A weight and some quantities, computed for many states at once.
///
/// `states` holds one [`Lanes`] for each entry. Only the first `live` lanes matter, though the
/// others hold members of the space too.
pub trait Model: Sync {
    /// Working memory for one thread.
    type Scratch: Send;

    /// Makes working memory.
    fn scratch(&self) -> Self::Scratch;

    /// The log of each state's weight: negative infinity where a condition fails.
    fn log_weights(&self, scratch: &mut Self::Scratch, states: &[Lanes], live: usize) -> Lanes;

    /// What is to be estimated.
    fn quantities(&self) -> &[Quantity];

    /// Writes the value of each quantity at each state.
    fn observe(
        &self,
        scratch: &mut Self::Scratch,
        states: &[Lanes],
        live: usize,
        values: &mut [[f64; WIDTH]],
    );

    /// How far each state is from meeting the condition. It guides the search for a start.
    fn violations(&self, _scratch: &mut Self::Scratch, _states: &[Lanes], _live: usize) -> Lanes {
        Lanes::ZERO
    }

    /// The log-weight as a [score](Quadratic::maximising), up to a constant, if it is quadratic in
    /// bits wherever the [`constraints`](Self::constraints) hold. Then a flip is priced from the
    /// terms that it touches alone.
    fn quadratic(&self) -> Option<&Quadratic> {
        None
    }

    /// The whole condition of a [`quadratic`](Self::quadratic) model.
    fn constraints(&self) -> &[Constraint] {
        &[]
    }
}

/// What a [`Sampler`] found.
#[derive(Clone, Debug)]
pub struct Sampled {
    /// The estimates, draws and verdict.
    pub run: Run,
    /// Present if every state was summed. Then no chain ran, the estimates have no error, and the
    /// draws are independent.
    pub sum: Option<Sum>,
}

impl<M: Model> Sampler<M> {
    /// Samples a model of your own.
    ///
    /// # Errors
    /// If the space has no entries.
    pub fn from_model(space: Space, model: M) -> Result<Self, Error> {
        if space.size() == 0 {
            return Err(Error::Empty("entry"));
        }
        Ok(Self { space, model, method: Method::Auto, start: None, plan: Plan::default() })
    }

    /// Chooses how chains move.
    pub fn method(mut self, method: Method) -> Self {
        self.method = method;
        self
    }

    /// Begins every chain at `state`. By default each finds a start of its own.
    pub fn start(mut self, state: Vec<usize>) -> Self {
        self.start = Some(state);
        self
    }

    /// Sets the seed, the amount of work and the time limit.
    pub fn plan(mut self, plan: Plan) -> Self {
        self.plan = plan;
        self
    }

    /// Sums or samples.
    ///
    /// # Errors
    /// If the method or the start doesn't suit the space, no state of positive weight can be
    /// found, or a weight is undefined.
    pub fn run(&self) -> Result<Sampled, Error> {
        self.check()?;
        let driver = Driver::start(&self.plan);
        let wanted = if self.method == Method::Auto { Space::MAX_LISTED } else { MAX_CHECKED };
        let table = match self.space.states() {
            Some(count) if count <= wanted => Table::new(&self.space, &self.model, &driver)?,
            _ => None,
        };
        let exact = table.as_ref().and_then(|table| sum::sum(table, &self.model, &driver));
        if self.method == Method::Auto
            && let Some(exact) = exact
        {
            return Ok(exact);
        }

        let (starts, cut_off) = self.starts(table.as_ref(), &driver)?;
        let mut run = self.walk(&starts, &driver)?;
        let doubt = cut_off.or_else(|| compare(&run, &exact?.run));
        run.warnings.splice(..0, doubt);
        Ok(Sampled { run, sum: None })
    }

    /// Checks the exact transition matrix of the method's moves against the weights. For
    /// [`Method::Auto`] those are the moves that it makes in a large space.
    ///
    /// # Errors
    /// If there are too many states or none, the method doesn't suit them, or a weight is undefined.
    pub fn audit(&self) -> Result<Audit<Vec<usize>>, Error> {
        self.check()?;
        let driver = Driver::start(&self.plan);
        self.space.states().ok_or(mh_core::Error::TooManyStates)?;
        let table =
            Table::new(&self.space, &self.model, &driver)?.ok_or_else(|| stopped(&driver))?;
        let kernel = table.kernel(self.method, &self.model);
        Ok(driver.audit(&kernel, table.support().map(|number| self.space.state(number)))?)
    }

    /// Sums over every state, unless there are too many or the driver stops first.
    ///
    /// # Errors
    /// If no state has weight, or a weight is undefined.
    pub fn sum_within(&self, driver: &Driver) -> Result<Option<Sampled>, Error> {
        let table = Table::new(&self.space, &self.model, driver)?;
        Ok(table.and_then(|table| sum::sum(&table, &self.model, driver)))
    }

    fn check(&self) -> Result<(), Error> {
        self.method.check(&self.space)?;
        let Some(start) = &self.start else { return Ok(()) };
        if !self.space.contains(start) {
            return Err(Error::MalformedStart);
        }
        let mut states = states::States::new(&self.model, std::slice::from_ref(start));
        if states.log_weights()?[0].is_finite() { Ok(()) } else { Err(Error::ImpossibleStart) }
    }

    /// Where each chain begins, and a fault if there are states that it can't get to from there.
    fn starts(
        &self,
        table: Option<&Table>,
        driver: &Driver,
    ) -> Result<(Vec<Vec<usize>>, Option<Warning>), Error> {
        let chains = driver.plan().chains_or(DEFAULT_CHAINS);
        // Counting down from the middle keeps this stream apart from the chains' and the tallies'.
        let generator = &mut stream(driver.plan().seed, u64::MAX / 2);
        let wanted = chains.max(WIDTH);
        let found = match table {
            Some(table) => table.random_states(wanted, generator),
            None => start::search(&self.space, &self.model, wanted, generator, driver)?,
        };
        let own = self.start.as_ref().map_or(&found[..], std::slice::from_ref);
        let first = own
            .first()
            .ok_or_else(|| driver.stopped().map_or(Error::NoStartFound, |_| stopped(driver)))?;
        let cut_off = match table {
            Some(table) => table.unreachable_from(first, self.method),
            None if own.len().min(chains) >= DISPERSED => None,
            None => reach::stranded(self, first, &found, generator, driver)?,
        };
        let fault = cut_off.map(|other| reach::reducible(self.method, first, &other));
        Ok((own.iter().cycle().take(chains).cloned().collect(), fault))
    }

    fn walk(&self, starts: &[Vec<usize>], driver: &Driver) -> Result<Run, Error> {
        let (seed, quantities) = (driver.plan().seed, self.model.quantities());
        let groups = starts.chunks(WIDTH).zip((0..).step_by(WIDTH));
        if let Some(quadratic) = self.model.quadratic() {
            let mut blocks: Vec<_> = groups
                .map(|(starts, first)| Incremental::new(self, quadratic, starts, seed, first))
                .collect();
            driver.warm_up(&mut blocks, quantities);
            return Ok(driver.sample(&mut blocks, quantities));
        }
        let blocks = groups.map(|(starts, first)| Lockstep::new(self, starts, seed, first));
        let mut blocks = blocks.collect::<Result<Vec<_>, _>>()?;
        driver.warm_up(&mut blocks, quantities);
        let run = driver.sample(&mut blocks, quantities);
        blocks.into_iter().find_map(Lockstep::into_error).map_or(Ok(run), Err)
    }
}

/// The error of work that was cut short before it had anything to show.
fn stopped(driver: &Driver) -> Error {
    mh_core::Error::Stopped(driver.stopped().unwrap_or(Stopped::Time)).into()
}
