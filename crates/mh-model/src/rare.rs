//! Estimates that hold a rare event, as a routine cost does with a large penalty beside it.
//!
//! Chains that never see the event would give the routine part alone, with a small error bar. So a
//! first run finds the comparisons that seldom switch. With `f₀` the estimate, and `fₖ` the same with
//! the first `k` of those held at their usual values,
//!
//! ```text
//! E f₀ = E fₙ + Σₖ E (fₖ₋₁ − fₖ)
//! ```
//!
//! Chains give the first term. Each of the others is 0 unless switch `k` turns, and populations are
//! taken out to where it does.

use std::cell::Cell;
use std::fmt;

use mh_core::population::Replicates;
use mh_core::{Caveat, Driver, Estimate, Observe, Plan, Quantity, Run, Target, Warning};
use mh_formula::{Expression, Switch};

use crate::error::Result;
use crate::leads::brief;
use crate::model::Model;
use crate::quantities::Quantities;
use crate::sampled::Sampled;
use crate::tail::{Errand, RARE, Reached, Tail};

/// Up to this many rare elements of a switch are measured one by one, since they may differ widely
/// in chance and in cost. More are measured together.
const MOST_APART: usize = 8;
/// The half-width wanted of a rare part, as a share of it, unless the chains' own is more. As the
/// chains' precision does, it falls for a costly one: after this much arithmetic.
const RTOL: [f64; 2] = [0.04, 0.1];
const COSTLY: f64 = 5e8;
/// An event is passed over once its chance times its jump is under this share of the standard
/// error. The margin is wide because the jump is known only where the draws are.
const NEGLIGIBLE: f64 = 1e-5;
const LEAST_CHANCE: f64 = 1e-30;

/// A way to sample any model, on any plan.
pub(crate) type Sample<'a> = &'a dyn Fn(&Model, Plan) -> Result<Sampled>;

/// An estimate with its rare switches held, and what each of them adds.
struct Split {
    /// Its place among the model's outputs.
    output: usize,
    routine: Expression,
    parts: Vec<Part>,
}

struct Part {
    /// The ways in which the switch can turn.
    margins: Vec<Expression>,
    /// The estimate before and after it was held.
    values: [Expression; 2],
    /// The most that turning it would change the estimate at any draw.
    jump: f64,
}

impl Model {
    /// Samples it, and adds what the chains don't see of its estimates.
    pub(crate) fn sample_with_rare_events(
        &self,
        plan: &Plan,
        sample: Sample<'_>,
    ) -> Result<Sampled> {
        let (domain, outputs) = (&self.density.domain, &self.quantities.outputs);
        let is_switched = |&output: &usize| {
            let scope = domain.scope();
            let is_exempt = scope.is_yes_no(&outputs[output]) || scope.is_random(&outputs[output]);
            !is_exempt && !scope.switches(&outputs[output]).is_empty()
        };
        let switched: Vec<usize> = (0..outputs.len()).filter(is_switched).collect();
        if switched.is_empty() {
            return sample(self, plan.clone());
        }
        let driver = Driver::start(plan);
        let left = |share: u32| Plan {
            time: plan.time.map(|it| it.saturating_sub(driver.elapsed()) / share),
            ..plan.clone()
        };
        let (draws, is_exact) = self.draws(&brief(&driver), sample)?;
        let tail = Tail { density: &self.density, draws: &draws, driver: &driver };
        let switched = switched.into_iter().filter(|_| !is_exact && !draws.is_empty());
        let mut splits: Vec<Split> =
            switched.map(|it| self.split(it, &tail)).collect::<Result<_>>()?;
        splits.retain(|split| !split.parts.is_empty());
        if splits.is_empty() {
            return sample(self, left(1));
        }

        // Each estimate keeps its draws and quantiles, and its routine part is added at the end.
        let (mut named, mut all) = (self.quantities.quantities().to_vec(), outputs.to_vec());
        for split in &splits {
            for at in self.quantities.elements(split.output) {
                named.push(named[at].clone());
                named[at] = named[at].clone().auxiliary().light_tailed();
            }
            all.push(split.routine.clone());
        }
        let both = Self {
            quantities: Quantities::new(domain, named, all)?,
            density: self.density.clone(),
        };
        let mut sampled = sample(&both, left(2))?;
        let (run, count) = (&mut sampled.run, self.quantities.quantities().len());
        let (mut routines, errands) = (run.estimates.split_off(count).into_iter(), Cell::new(0));
        run.draws = std::mem::take(&mut run.draws).map_columns(|mut columns| {
            columns.truncate(count);
            columns
        });
        for split in &splits {
            let elements = self.quantities.elements(split.output);
            let mut estimates: Vec<Estimate> = routines.by_ref().take(elements.len()).collect();
            let is_own = |name: &str| estimates.iter().any(|estimate| estimate.name == name);
            run.warnings
                .retain(|it| !matches!(it, Warning::NeverSeen(culprit) if is_own(&culprit.name)));
            for part in &split.parts {
                run.warnings.extend(part.add_to(&mut estimates, &tail, &errands)?);
            }
            for (own, whole) in run.estimates[elements].iter_mut().zip(estimates) {
                *own = Estimate { q5: own.q5, q50: own.q50, q95: own.q95, ..whole };
            }
        }
        Ok(sampled)
    }

    /// Points from a short run, and whether that was an exact sum, which misses nothing.
    fn draws(&self, plan: &Plan, sample: Sample<'_>) -> Result<(Vec<Vec<f64>>, bool)> {
        let domain = &self.density.domain;
        let names = domain.variables.iter().flat_map(|variable| variable.element_names());
        let named = names.map(|name| Quantity::discrete(name).auxiliary());
        let mut outputs = Vec::from_iter(domain.variables.iter().map(|it| it.expression.clone()));
        outputs.push(domain.scope().total(&self.density.logs(), &[]));
        let named: Vec<Quantity> = named.chain([Quantity::discrete("the log density")]).collect();
        let dimension = named.len() - 1;
        let probe = Self {
            quantities: Quantities::new(domain, named, outputs)?,
            density: self.density.clone(),
        };
        let Sampled { run: Run { draws, .. }, states, .. } = sample(&probe, plan.clone())?;
        let point = |row: usize| (0..dimension).map(|at| draws.column(at)[row]).collect();
        Ok(((0..draws.chains() * draws.per_chain()).map(point).collect(), states.is_some()))
    }

    fn split(&self, output: usize, tail: &Tail<'_>) -> Result<Split> {
        let domain = &self.density.domain;
        let (mut held, mut parts) = (self.quantities.outputs[output].clone(), Vec::new());
        let switches = domain.scope().switches(&held);
        let mut routine = held.clone();
        // The variables' bounds may show that a test always comes out one way.
        for switch in switches.iter().filter(|it| domain.scope().values(&it.test).is_none()) {
            let share = |column: &Vec<f64>| column.iter().sum::<f64>() / column.len() as f64;
            let shares: Vec<f64> = tail.columns(&switch.test)?.iter().map(share).collect();
            for turned in [true, false] {
                let is_rare = |share: &f64| (if turned { *share } else { 1.0 - share }) < RARE;
                for elements in groups(shares.iter().map(is_rare).collect()) {
                    let hold = |is_on| domain.scope().held(&held, switch, &elements, is_on);
                    let (Some(usual), Some(unusual)) = (hold(!turned), hold(turned)) else {
                        continue;
                    };
                    let next = self.defined(&usual)?;
                    let jump = domain.scope().call("-", &[unusual, usual.clone()])?;
                    let jumps = tail.columns(&jump)?.into_iter().flatten().map(f64::abs);
                    parts.push(Part {
                        margins: self.margins(switch, &elements, turned)?,
                        values: [std::mem::replace(&mut routine, next.clone()), next],
                        jump: jumps.filter(|jump| jump.is_finite()).fold(0.0, f64::max),
                    });
                    held = usual;
                }
            }
        }
        Ok(Split { output, routine, parts })
    }

    /// Holding a switch may undo what it guarded, as in `sqrt(max(x, 0))`. Any value will do there.
    fn defined(&self, value: &Expression) -> Result<Expression> {
        let scope = self.density.domain.scope();
        let size = scope.call("abs", std::slice::from_ref(value))?;
        let is_finite = scope.call("<", &[size, scope.number(f64::INFINITY)])?;
        Ok(scope.call("if", &[is_finite, value.clone(), scope.number(0.0)])?)
    }

    /// The ways in which any of some elements of a switch can turn.
    fn margins(&self, switch: &Switch, elements: &[bool], turned: bool) -> Result<Vec<Expression>> {
        let scope = self.density.domain.scope();
        let places = (1..).zip(elements).filter(|it| *it.1).map(|it| f64::from(it.0)).collect();
        let places = scope.data(places)?;
        let of_elements = |way: Expression| -> Result<Expression> {
            match elements.len() > 1 && way.size() == elements.len() {
                true => Ok(scope.index(&way, &places)?),
                false => Ok(way),
            }
        };
        let mut margins = Vec::new();
        for way in scope.ways(&switch.test, turned) {
            let way = of_elements(way)?;
            match way.size() {
                2..=MOST_APART => {
                    for at in 1..=way.size() {
                        margins.push(scope.index(&way, &scope.number(at as f64))?);
                    }
                }
                _ => margins.push(way),
            }
        }
        Ok(margins)
    }
}

/// The sets of rare elements that are measured together.
fn groups(is_rare: Vec<bool>) -> Vec<Vec<bool>> {
    let rare: Vec<usize> = (0..is_rare.len()).filter(|&at| is_rare[at]).collect();
    if rare.len() > MOST_APART {
        return vec![is_rare];
    }
    rare.into_iter().map(|only| (0..is_rare.len()).map(|at| at == only).collect()).collect()
}

impl Part {
    /// Adds it to each element of an estimate, and says if any of it couldn't be measured.
    fn add_to(
        &self,
        estimates: &mut [Estimate],
        tail: &Tail<'_>,
        errands: &Cell<usize>,
    ) -> Result<Option<Warning>> {
        let (domain, count) = (&tail.density.domain, estimates.len());
        // A move takes about as much as this for each coordinate.
        let cost = (tail.density.hints().cost.unwrap_or(0) + 50 * tail.density.dimension()) as f64;
        let mut fault = None;
        for margin in &self.margins {
            let outputs = self.changes(margin, tail)?;
            let observed =
                Quantities::new(domain, vec![Quantity::discrete("change"); 2 * count], outputs)?;
            let least_se = estimates.iter().map(|it| it.se).fold(f64::INFINITY, f64::min);
            let least_chance = (NEGLIGIBLE * least_se / self.jump).clamp(LEAST_CHANCE, RARE);
            let least_chance =
                if self.jump > 0.0 && !least_chance.is_nan() { least_chance } else { LEAST_CHANCE };
            let shortfall = |so_far: &Replicates| {
                let unit = so_far.mass().log.exp();
                let rtol = RTOL[usize::from(so_far.evaluations() as f64 * cost > COSTLY)];
                let of_element = |(at, estimate): (usize, &Estimate)| {
                    let own = so_far.integral(at);
                    let wanted = (rtol * own.value.abs()).max(2.0 * estimate.se / unit);
                    (own.half_width / wanted).powi(2)
                };
                estimates.iter().enumerate().map(of_element).fold(0.0, f64::max)
            };
            let (number, least_log_chance) =
                (errands.replace(errands.get() + 1), least_chance.ln());
            match tail.reach(&Errand {
                margin,
                observed: &observed,
                least_log_chance,
                shortfall: &shortfall,
                number,
            })? {
                Reached::Event(replicates, _) => {
                    fault = fault.or(replicates.fault().map(Warning::from));
                    (0..count)
                        .for_each(|at| add(&mut estimates[at], &replicates, [at, count + at]));
                }
                // Margins that close in on what can't happen end in ties, near the last digit.
                Reached::Short(log_chance)
                    if log_chance < least_log_chance.max(f64::EPSILON.ln() / 2.0) => {}
                Reached::Short(_) => fault = Some(Unmeasured(estimates[0].name.clone()).into()),
            }
        }
        Ok(fault)
    }

    /// The changes in the estimate and in its square that belong to one way of turning. Where
    /// several ways hold, they share them equally.
    fn changes(&self, margin: &Expression, tail: &Tail<'_>) -> Result<Vec<Expression>> {
        let scope = tail.density.domain.scope();
        let share = scope.share_of(margin, &self.margins);
        let change = |power: f64| {
            let [before, after] =
                self.values.clone().map(|it| scope.call("^", &[it, scope.number(power)]));
            scope.call("*", &[scope.call("-", &[before?, after?])?, share.clone()])
        };
        Ok(vec![change(1.0)?, change(2.0)?])
    }
}

/// Adds a rare part to an estimate, given the quantities that are its change and its square's.
fn add(estimate: &mut Estimate, replicates: &Replicates, [change, of_square]: [usize; 2]) {
    let (unit, own) = (replicates.mass().log.exp(), replicates.integral(change));
    let added = unit * own.value;
    let variance = estimate.sd.powi(2) + unit * replicates.integral(of_square).value
        - added * (2.0 * estimate.mean + added);
    let half_width = (estimate.high - estimate.mean).hypot(unit * own.half_width);
    estimate.mean += added;
    (estimate.se, estimate.sd) = (estimate.se.hypot(unit * own.se), variance.max(0.0).sqrt());
    (estimate.low, estimate.high) = (estimate.mean - half_width, estimate.mean + half_width);
    estimate.ess = Some((estimate.sd / estimate.se).powi(2)).filter(|ess| ess.is_normal());
}

/// The estimate of this name has a rare part that no population reached.
#[derive(Debug)]
struct Unmeasured(String);

impl Caveat for Unmeasured {
    fn code(&self) -> &'static str {
        "rare-event"
    }

    fn is_fatal(&self) -> bool {
        true
    }
}

impl fmt::Display for Unmeasured {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "`{}` has a comparison that hardly ever switches, and would change it by enough to \
             matter, but its chance couldn't be measured. Allow more time, or compare numbers that \
             vary smoothly.",
            self.0
        )
    }
}
