//! Summing a small space, and running chains in a large one.

use mh_core::population::{Path, Smc};
use mh_core::{Audit, Chains, Driver, Plan, Run, Stopped, Streams, Tally, Warning};
use mh_lanes::WIDTH;

use super::incremental::Incremental;
use super::lockstep::Lockstep;
use super::particles::Particles;
use super::problem::{Form, Problem};
use super::reach::{self, DISPERSED};
use super::sampled::Sampled;
use super::states::States;
use super::table::Table;
use super::{start, sum};
use crate::error::Error;
use crate::method::Method;
use crate::space::Space;

/// Enough chains for their spread alone to give the error bar.
const DEFAULT_CHAINS: usize = 2 * WIDTH;

/// Up to this many states, a sampled run is checked against the exact sum.
const MAX_CHECKED: usize = 1 << 16;

/// The most sweeps that a population takes at one level. Particles in different phases keep their
/// scores apart however long they move, so more would mostly be wasted.
const MOST_SWEEPS: usize = 4;

/// Discrete particles have no tuning to learn from each other, so small populations serve. They grow
/// if they disagree.
const PARTICLES: usize = 256;

/// Chains that haven't warmed up in this many sweeps, times the root of a state's size, would take
/// longer than populations, whose number of levels grows as that root.
const PATIENCE: f64 = 50.0;

/// What chains came to.
struct Walked {
    /// There is none if they ran out of patience in warm-up.
    run: Option<Run>,
    /// Where each of them ended.
    ends: Vec<Vec<usize>>,
    /// A fault if a quadratic form proved not to be the target's.
    mispriced: Option<Warning>,
}

impl Problem<'_> {
    /// Sums or samples, from the `given` starts if there are any.
    pub(super) fn solve(&self, given: &[Vec<usize>], driver: &Driver) -> Result<Sampled, Error> {
        if self.is_by_population {
            // This refuses a weight that is undefined, or zero everywhere, as chains would.
            self.starts(&[], None, driver)?;
            return self.by_population(driver);
        }
        let table = if self.is_worth_listing() { Table::new(self, driver)? } else { None };
        let exact = table.as_ref().and_then(|table| sum::sum(table, driver));
        if self.method == Method::Auto
            && let Some(exact) = exact
        {
            return Ok(exact);
        }
        let (starts, cut_off) = self.starts(given, table.as_ref(), driver)?;
        let walk = |patience| match self.form {
            Some(form) => self.walk_incrementally(form, &starts, patience, driver),
            None => self.walk(&starts, patience, driver),
        };
        let plan = driver.plan();
        let is_free =
            self.method == Method::Auto && plan.ess_target().is_some() && plan.warmup.is_none();
        let patience = (PATIENCE * (self.space.size() as f64).powf(1.5)) as u64;
        let mut walked = walk(if is_free { patience } else { u64::MAX })?;
        let was_slow = walked.run.is_none();
        if was_slow {
            // Half of the time is kept for the chains, which may yet be the better.
            let time = driver.time_left().map(|left| left / 2);
            let half = Driver::start(&Plan { time, ess: plan.ess_target(), ..plan.clone() });
            let rescued = walked.mispriced.is_none().then(|| self.rescue(&half)).transpose()?;
            let is_done =
                |it: &Sampled| plan.time.is_some() || it.run.effort.stopped != Stopped::Time;
            if let Some(rescued) = rescued.flatten().filter(is_done) {
                return Ok(rescued);
            }
            walked = walk(u64::MAX)?;
        }
        let Walked { run, ends, mispriced } = walked;
        let mut run = run.expect("chains with no limit go on to sample");
        let apart = reach::held_apart(self, &starts, &ends)?;
        let may_change = self.method == Method::Auto && mispriced.is_none();
        let is_held = !was_slow && (run.is_unmixed() || apart.is_some());
        if may_change
            && is_held
            && let Some(rescued) = self.rescue(driver)?
        {
            return Ok(rescued);
        }
        let doubt = cut_off.or(apart).or_else(|| reach::compare(&run, &exact?.run));
        run.warnings.splice(..0, mispriced.into_iter().chain(doubt));
        Ok(Sampled { run, method: self.moves(), sum: None })
    }

    /// The populations' result, if it is trusted.
    fn rescue(&self, driver: &Driver) -> Result<Option<Sampled>, Error> {
        let rescued = driver.can_try_again().then(|| self.by_population(driver)).transpose()?;
        Ok(rescued.filter(|it| it.run.trusted()))
    }

    fn by_population(&self, driver: &Driver) -> Result<Sampled, Error> {
        let particles = Particles::priced_by(self.form, self.target, driver)?;
        let mut smc = Smc::new(&particles, Path::Tempered(1.0), driver);
        (smc.size, smc.most_rounds) = (PARTICLES, MOST_SWEEPS);
        Ok(Sampled { run: smc.sample(self.observed)?, method: "smc", sum: None })
    }

    /// Whether to sum over every state: as the answer, or as a check on a method that was named.
    pub(crate) fn is_worth_listing(&self) -> bool {
        let most = if self.method == Method::Auto { Space::MAX_LISTED } else { MAX_CHECKED };
        self.space.states().is_some_and(|count| count <= most)
    }

    /// `None` if there are too many states, or the driver stops first.
    pub(crate) fn sum(&self, driver: &Driver) -> Result<Option<Sampled>, Error> {
        Ok(Table::new(self, driver)?.and_then(|table| sum::sum(&table, driver)))
    }

    pub(super) fn audit(&self, driver: &Driver) -> Result<Audit<Vec<usize>>, Error> {
        self.space.states().ok_or(mh_core::Error::TooManyStates)?;
        let table = Table::new(self, driver)?.ok_or_else(|| stopped(driver))?;
        Ok(driver.audit(&table.kernel(), table.support().map(|number| self.space.state(number)))?)
    }

    pub(super) fn check(&self, starts: &[Vec<usize>]) -> Result<(), Error> {
        self.method.check(self.space)?;
        if let Some(Form { quadratic, constraints }) = self.form {
            let sizes = constraints.iter().map(|constraint| constraint.weights.len());
            let bits = self.space.bits().len();
            if sizes.chain([quadratic.size(), self.space.size()]).any(|size| size != bits) {
                let what = "the variables of a quadratic form and its constraints";
                return Err(Error::out_of_range(what, "those of the target, and all bits"));
            }
        }
        if !starts.iter().all(|start| self.space.contains(start)) {
            return Err(Error::MalformedStart);
        }
        for starts in starts.chunks(WIDTH) {
            if States::new(self, starts).log_weights()?[..starts.len()].contains(&-f64::INFINITY) {
                return Err(Error::ImpossibleStart);
            }
        }
        Ok(())
    }

    /// Where each chain begins, and a fault if there are states that it can't get to from there.
    fn starts(
        &self,
        given: &[Vec<usize>],
        table: Option<&Table>,
        driver: &Driver,
    ) -> Result<(Vec<Vec<usize>>, Option<Warning>), Error> {
        let chains = driver.plan().chains_or(DEFAULT_CHAINS);
        let generator = &mut Streams::Starts.get(driver.plan().seed, 0);
        let wanted = chains.max(WIDTH);
        let found = match table {
            Some(table) => table.random_states(wanted, generator),
            None => start::search(self, wanted, generator, driver)?,
        };
        let own = if given.is_empty() { &found } else { given };
        let first = own
            .first()
            .ok_or_else(|| driver.stopped().map_or(Error::NoStartFound, |_| stopped(driver)))?;
        let cut_off = match table {
            Some(table) => table.unreachable_from(first, driver),
            None if given.is_empty() && found.len().min(chains) >= DISPERSED => None,
            None => reach::stranded(self, first, &found, generator, driver)?,
        };
        let fault = cut_off.map(|other| reach::reducible(self.method, first, other));
        Ok((own.iter().cycle().take(chains).cloned().collect(), fault))
    }

    fn walk(&self, starts: &[Vec<usize>], patience: u64, driver: &Driver) -> Result<Walked, Error> {
        let mut blocks =
            blocks(starts, driver, |starts, seed, first| Lockstep::new(self, starts, seed, first))?;
        let run = self.sample(&mut blocks, patience, driver);
        let ends = blocks.iter().flat_map(Lockstep::ends).collect();
        let walked = Walked { run, ends, mispriced: None };
        blocks.into_iter().find_map(Lockstep::into_error).map_or(Ok(walked), Err)
    }

    fn walk_incrementally(
        &self,
        form: &Form,
        starts: &[Vec<usize>],
        patience: u64,
        driver: &Driver,
    ) -> Result<Walked, Error> {
        let mut blocks = blocks(starts, driver, |starts, seed, first| {
            Ok(Incremental::new(self, form, starts, seed, first))
        })?;
        let run = self.sample(&mut blocks, patience, driver);
        let ends = blocks.iter().flat_map(Incremental::ends).collect();
        Ok(Walked { run, ends, mispriced: blocks[0].mispricing(&starts[0])? })
    }

    /// There is no run if warm-up takes more than `patience` steps.
    fn sample(&self, blocks: &mut [impl Chains], patience: u64, driver: &Driver) -> Option<Run> {
        let mut timed =
            Vec::from_iter(blocks.iter_mut().map(|block| Timed { block, left: patience }));
        driver.warm_up(&mut timed, self.observed.quantities());
        (timed[0].left > 0).then(|| driver.sample(blocks, self.observed.quantities()))
    }
}

/// Chains that give up once they have taken so many steps.
struct Timed<'a, C> {
    block: &'a mut C,
    left: u64,
}

impl<C: Chains> Chains for Timed<'_, C> {
    fn chains(&self) -> usize {
        self.block.chains()
    }

    fn width(&self) -> usize {
        self.block.width()
    }

    fn stride(&self) -> u64 {
        self.block.stride()
    }

    fn is_broken(&self) -> bool {
        self.left == 0 || self.block.is_broken()
    }

    fn advance(&mut self, steps: u64, tally: &mut Tally) -> u64 {
        self.left = self.left.saturating_sub(steps);
        self.block.advance(steps, tally)
    }
}

/// Blocks of chains, each made from its starts, the seed and its first chain's number. Once the
/// driver has stopped, no more are made than the one that a result needs.
fn blocks<B>(
    starts: &[Vec<usize>],
    driver: &Driver,
    make: impl Fn(&[Vec<usize>], u64, u64) -> Result<B, Error>,
) -> Result<Vec<B>, Error> {
    let groups = starts.chunks(WIDTH).zip((0..).step_by(WIDTH));
    let in_time = groups.take_while(|&(_, first)| first == 0 || driver.stopped().is_none());
    in_time.map(|(starts, first)| make(starts, driver.plan().seed, first)).collect()
}

/// The error of work that was cut short before it had anything to show.
fn stopped(driver: &Driver) -> Error {
    mh_core::Error::Stopped(driver.stopped().unwrap_or(Stopped::Time)).into()
}
