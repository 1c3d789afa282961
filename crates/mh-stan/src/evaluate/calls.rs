//! Calls of the program's functions, of Stan's, and of those that take a function.

use super::machine::{Flow, Frame, Machine, choose, rejecting};
use crate::check::Higher;
use crate::error::{Result, mistake};
use crate::syntax::tree::{Expression, Form, Kind, Name};
use crate::trace::{self, Real};
use crate::value::Value;

impl Machine<'_> {
    /// There is no value if the function is `void`.
    pub(super) fn call(&mut self, name: &Name, arguments: &[Expression]) -> Result<Option<Value>> {
        let Some(higher) = self.code.callee(name).higher else {
            let arguments = self.values(arguments)?;
            return self.apply(name, arguments);
        };
        let Form::Variable(function) = &arguments[0].form else { unreachable!("it was checked") };
        let arguments = self.values(&arguments[1..])?;
        match higher {
            Higher::ReduceSum => self.reduce_sum(function, arguments),
            Higher::MapRect => self.map_rect(function, &arguments),
            Higher::Ode { spelling, is_stiff } => {
                self.solve_ode(function, arguments, spelling, is_stiff)
            }
            Higher::Algebra(spelling) => self.solve_algebra(function, arguments, spelling),
            Higher::Integral => self.integrate(function, &arguments),
        }
        .map(Some)
    }

    /// Calls whichever function of this name needs the fewest integers made real.
    pub(super) fn apply(&mut self, name: &Name, arguments: Vec<Value>) -> Result<Option<Value>> {
        let (callee, functions) = (self.code.callee(name), &self.code.tree.functions);
        let pairs = |number: usize| functions[number].arguments.iter().zip(&arguments);
        let fits = |&number: &usize| {
            functions[number].arguments.len() == arguments.len()
                && pairs(number).all(|((wanted, _), given)| given.fits(*wanted))
        };
        let promotions =
            |&number: &usize| pairs(number).filter(|(it, given)| it.0.kind != given.kind()).count();
        match (callee.defined.iter().copied().filter(fits).min_by_key(promotions), callee.builtin) {
            (Some(number), _) => self.enter(number, arguments),
            (None, Some(builtin)) => builtin.call(&arguments, &mut self.generator).map(Some),
            (None, None) => {
                let list = |types: Vec<String>| types.join(", ");
                let given = list(arguments.iter().map(|it| it.type_of().to_string()).collect());
                let wanted = functions[callee.defined[0]].arguments.iter();
                let wanted = list(wanted.map(|it| it.0.to_string()).collect());
                Err(mistake!(Type, "`{}` takes `({wanted})`, but is given `({given})`", name.text))
            }
        }
    }

    /// The value of a function that must have one.
    pub(super) fn result(&mut self, function: &Name, arguments: Vec<Value>) -> Result<Value> {
        let value = self.apply(function, arguments).map_err(|mistake| mistake.at(function.span))?;
        value.ok_or_else(|| mistake!(Type, "`{}` gives no value", function.text).at(function.span))
    }

    fn enter(&mut self, number: usize, arguments: Vec<Value>) -> Result<Option<Value>> {
        let function = &self.code.tree.functions[number];
        let caller = std::mem::replace(&mut self.frame, Frame::new(self.code.locals[number]));
        for ((wanted, name), value) in function.arguments.iter().zip(arguments) {
            self.bind(name, value.with_kind(wanted.kind));
        }
        let reached = trace::is_reached();
        let ending = self.run(function.body.as_ref().expect("only those with a body are called"));
        let returned = std::mem::replace(&mut self.frame, caller).returned;
        // If some points have returned, a failure is only that of the rest.
        let ending = if returned.is_empty() { Some(ending?) } else { rejecting(ending)? };
        trace::set_reached(reached);
        let Some(wanted) = function.returns else { return Ok(None) };
        let name = &function.name;
        let mut values =
            returned.into_iter().rev().filter_map(|(test, value)| Some((test, value?)));
        let last = values.next().filter(|_| ending != Some(Flow::Next)).ok_or_else(|| {
            mistake!(Type, "`{}` can end without returning a value", name.text)
                .remedy("end it with `return` or `reject`")
                .at(name.span)
        })?;
        let value = values.try_fold(last.1, |later, (test, value)| choose(test, value, later))?;
        if !value.fits(wanted) {
            let value = value.described();
            return Err(
                mistake!(Type, "`{}` must return `{wanted}`, not {value}", name.text).at(name.span)
            );
        }
        Ok(Some(value.with_kind(wanted.kind)))
    }

    /// All the terms are one slice. Rolling them into vectors does what threads would.
    fn reduce_sum(&mut self, function: &Name, mut arguments: Vec<Value>) -> Result<Value> {
        if arguments[0].type_of().depth == 0 {
            return Err(arguments[0].is_not("an array"));
        }
        match arguments[0].shape()[0] {
            0 => Ok(Real::ZERO.into()),
            len => {
                arguments.splice(1..2, [Value::count(1), Value::count(len)]);
                self.result(function, arguments)
            }
        }
    }

    fn map_rect(&mut self, function: &Name, arguments: &[Value]) -> Result<Value> {
        let shards = arguments[1..].iter().map(Value::parts).collect::<Result<Vec<_>>>()?;
        if shards.iter().any(|parts| parts.len() != shards[0].len()) {
            return Err(mistake!(Type, "the three arrays of `map_rect` must have the same size"));
        }
        let mut items = Vec::new();
        for shard in 0..shards[0].len() {
            let own = shards.iter().map(|parts| parts[shard].clone());
            let all = [arguments[0].clone()].into_iter().chain(own).collect();
            items.extend(self.result(function, all)?.line()?);
        }
        Ok(Value::list(Kind::Vector, items))
    }
}
