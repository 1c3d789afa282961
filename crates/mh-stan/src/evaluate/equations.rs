//! `ode_rk45`, `solve_newton`, `integrate_1d` and their kin. The function that each is given is
//! traced and compiled on its own.

use std::sync::Arc;

use super::machine::Machine;
use crate::check::Spelling;
use crate::error::{Result, mistake};
use crate::solvers::{Equation, Field, Integral, Root, Tolerances};
use crate::syntax::tree::{Kind, Name};
use crate::trace::{self, Opaque, Real};
use crate::value::{Value, elements};

/// A point that needs more steps than this between two times is rejected.
const MOST_STEPS: f64 = 100_000.0;
/// Stan holds the sensitivities to the tolerances too, which makes its steps shorter than the state
/// alone needs. On Lotka and Volterra's equations, this much tightening matches its accuracy.
const TIGHTENING: f64 = 100.0;
/// Tightening stops here, where the rounding of the implicit method begins to show.
const TIGHTEST: f64 = 1e-11;
/// No step can be judged more finely than this.
const LEAST_RELATIVE: f64 = 1e-13;

impl Machine<'_> {
    /// `arguments` are the first state, its time, the times wanted, and the rest as written.
    pub(super) fn solve_ode(
        &mut self,
        function: &Name,
        mut arguments: Vec<Value>,
        spelling: Spelling,
        is_stiff: bool,
    ) -> Result<Value> {
        // Stan's defaults, which are finer for its multistep methods.
        let usual = if is_stiff { 1e-10 } else { 1e-6 };
        let [relative, absolute, steps] =
            settings(&mut arguments, spelling, (6, 3), [usual, usual, MOST_STEPS])?;
        let tighten = |tolerance: f64| (tolerance / TIGHTENING).max(tolerance.min(TIGHTEST));
        let tolerances = Tolerances {
            relative: tighten(relative).max(LEAST_RELATIVE),
            absolute: tighten(absolute),
            // The steps shorten as about the fifth root of the tolerance.
            most_steps: (steps * TIGHTENING.powf(0.2)).min(MOST_STEPS) as usize,
        };
        let (first, times) =
            (arguments[0].clone().promoted(), times(&arguments[1], &arguments[2])?);
        let shape = vec![times.len() - 1, first.line()?.len()];
        if elements(&shape)? == 0 {
            return Err(mistake!(Value, "an ODE needs at least one state and one time"));
        }
        let unknowns = [Real::ZERO.into(), first.clone()];
        let (field, parameters) = self.field(function, &unknowns, &arguments[3..], &first)?;
        let inputs = [first.items(), &parameters].concat();
        let varying = (0..inputs.len()).filter(|&n| inputs[n].known().is_none()).collect();
        let equation = Equation { field, varying, times, tolerances, is_stiff };
        let states = solved(equation, &inputs, shape[0] * shape[1], "the ODE")?;
        Ok(Value::new(first.kind(), shape, states))
    }

    /// `arguments` are the guess, and the rest as written.
    pub(super) fn solve_algebra(
        &mut self,
        function: &Name,
        mut arguments: Vec<Value>,
        spelling: Spelling,
    ) -> Result<Value> {
        let [_, tolerance, steps] = settings(&mut arguments, spelling, (4, 1), [1.0, 1e-6, 200.0])?;
        let guess = &arguments[0];
        if !guess.is(Kind::Vector) || guess.items().is_empty() {
            return Err(guess.is_not("a vector of at least one number"));
        }
        let (field, parameters) = self.field(function, &arguments[..1], &arguments[1..], guess)?;
        let root = Root { field, tolerance, most_steps: steps.min(MOST_STEPS) as usize };
        let inputs = [guess.items(), &parameters].concat();
        Ok(guess.holding(solved(root, &inputs, guess.items().len(), "the equation")?))
    }

    /// `arguments` are the two ends, three for the integrand, and perhaps a tolerance.
    pub(super) fn integrate(&mut self, function: &Name, arguments: &[Value]) -> Result<Value> {
        let tolerance = arguments.get(5).map_or(Ok(f64::EPSILON.sqrt()), Value::number)?;
        let (ends, real) = ([arguments[0].real()?, arguments[1].real()?], Value::from(Real::ZERO));
        let unknowns = [real.clone(), real.clone()];
        let (field, parameters) = self.field(function, &unknowns, &arguments[2..5], &real)?;
        let integral = Integral { field, tolerance: tolerance.max(LEAST_RELATIVE) };
        Ok(solved(integral, &[&ends[..], &parameters].concat(), 1, "the integral")?[0].into())
    }

    /// Compiles a function of values like `unknowns` and then of `shared`, which gives one like
    /// `result`. Its point is those unknowns, and then the parameters that come with it.
    fn field(
        &mut self,
        function: &Name,
        unknowns: &[Value],
        shared: &[Value],
        result: &Value,
    ) -> Result<(Field, Vec<Real>)> {
        let items = shared.iter().flat_map(Value::items).copied();
        let parameters: Vec<Real> = items.filter(|item| item.known().is_none()).collect();
        let (roots, trace) = trace::record(|| {
            let unknown = |value: &Value| value.holding(trace::input(value.items().len()));
            let mut arguments: Vec<Value> = unknowns.iter().map(unknown).collect();
            let mut inputs = trace::input(parameters.len()).into_iter();
            for value in shared {
                let anew = |&item: &Real| item.known().map(Real::Known).or_else(|| inputs.next());
                arguments.push(value.holding(value.items().iter().filter_map(anew).collect()));
            }
            let found = self.result(function, arguments)?;
            if found.shape() != result.shape() {
                return Err(found.is_not(&result.described()).at(function.span));
            }
            Ok(Vec::from_iter(found.items().iter().chain([&trace::penalty()]).map(|it| it.term())))
        })?;
        Ok((Field::new(&trace, &roots, self.stop)?, parameters))
    }
}

/// A solver's outputs. Points at which it fails are rejected.
fn solved(
    solver: impl Opaque + 'static,
    inputs: &[Real],
    len: usize,
    what: &str,
) -> Result<Vec<Real>> {
    let outputs = trace::call(Arc::new(solver), inputs, len);
    let cause = || format!("{what} can't be solved within its tolerances and its steps");
    trace::require(outputs[0].at_most(f64::INFINITY).is_zero(), cause).map(|()| outputs)
}

/// Takes two tolerances and the most steps from among the arguments, if they are there. `places`
/// are where they begin in the old spelling and in the new.
fn settings(
    arguments: &mut Vec<Value>,
    spelling: Spelling,
    (old, new): (usize, usize),
    usual: [f64; 3],
) -> Result<[f64; 3]> {
    let given: Vec<Value> = match spelling {
        Spelling::Old => arguments.split_off(old),
        Spelling::WithTolerances => arguments.drain(new..new + 3).collect(),
        Spelling::Plain => Vec::new(),
    };
    match given.iter().map(Value::number).collect::<Result<Vec<_>>>()?[..] {
        [] => Ok(usual),
        [first, second, steps] if first > 0.0 && second > 0.0 && steps >= 1.0 => {
            Ok([first, second, steps])
        }
        [_, _, _] => {
            Err(mistake!(Value, "a solver's tolerances and its most steps must be above 0"))
        }
        _ => Err(mistake!(Type, "give both tolerances and the most steps, or none of them")),
    }
}

/// The first time, and then those that are wanted.
fn times(first: &Value, wanted: &Value) -> Result<Vec<f64>> {
    let all = [first.real()?].into_iter().chain(wanted.line()?.iter().copied());
    let times: Vec<f64> = all.map(Real::known).collect::<Option<_>>().ok_or_else(|| {
        mistake!(Unsupported, "an ODE's times that depend on a parameter aren't supported")
            .remedy("rescale time, so that the parameter moves into the equation")
    })?;
    if !times.is_sorted() || !times.iter().all(|time| time.is_finite()) {
        return Err(mistake!(
            Value,
            "an ODE's times must be finite, in order, and after the first"
        ));
    }
    Ok(times)
}
