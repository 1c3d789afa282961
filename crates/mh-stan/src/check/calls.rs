//! Expressions, and the functions that they call.

use super::checker::Checker;
use super::meaning::{Callee, Higher, Meaning, Spelling};
use super::unsupported::unsupported;
use crate::error::{Mistake, Result, mistake};
use crate::library::Builtin;
use crate::syntax::tree::{Block, Expression, Form, Index, Kind, Name, Operator};

/// The function of this name that takes a function, and its fewest and most arguments.
fn higher(name: &str) -> Option<(Higher, usize, usize)> {
    use Spelling::{Old, Plain, WithTolerances};
    let ode = |spelling| Higher::Ode { spelling, is_stiff: name.contains("_bdf") };
    let (stem, spelling, settings) = match name.strip_suffix("_tol") {
        Some(stem) => (stem, WithTolerances, 3),
        None => (name, Plain, 0),
    };
    Some(match (name, stem) {
        ("reduce_sum" | "reduce_sum_static", _) => (Higher::ReduceSum, 3, usize::MAX),
        ("map_rect", _) => (Higher::MapRect, 5, 5),
        ("integrate_1d", _) => (Higher::Integral, 6, 7),
        ("algebra_solver" | "algebra_solver_newton", _) => (Higher::Algebra(Old), 5, 8),
        (
            "integrate_ode" | "integrate_ode_rk45" | "integrate_ode_bdf" | "integrate_ode_adams",
            _,
        ) => (ode(Old), 7, 10),
        (_, "solve_newton" | "solve_powell") => {
            (Higher::Algebra(spelling), 2 + settings, usize::MAX)
        }
        (_, "ode_rk45" | "ode_ckrk" | "ode_bdf" | "ode_adams") => {
            (ode(spelling), 4 + settings, usize::MAX)
        }
        _ => return None,
    })
}

/// What has replaced a name that Stan 2.33 removed.
fn renamed(name: &str) -> Option<String> {
    let endings =
        [("_ccdf_log", "lccdf"), ("_cdf_log", "lcdf"), ("_log", "lpdf"), ("_log", "lpmf")];
    let current = |(old, new)| Some(format!("{}_{new}", name.strip_suffix(old)?));
    endings.into_iter().filter_map(current).find(|it| Builtin::named(it).is_some())
}

/// Constants are always kept, so the forms that may drop them are the plain ones.
fn normalised(name: &str) -> String {
    name.replace("_lupdf", "_lpdf").replace("_lupmf", "_lpmf")
}

impl Checker<'_> {
    /// Checks an expression, and says whether it holds integers.
    pub(super) fn expression(&mut self, expression: &Expression) -> Result<bool> {
        Ok(match &expression.form {
            Form::Int(_) => true,
            Form::Real(_) => false,
            Form::Variable(name) => self.variable(name)?.is_whole,
            Form::Call(name, arguments) => self.call(name, &name.text, arguments, true)?,
            Form::Negate(operand) | Form::Transpose(operand) => self.expression(operand)?,
            Form::Not(operand) => self.expression(operand).map(|_| true)?,
            Form::Chain(first, rest) => {
                let mut is_whole = self.expression(first)?;
                for (operator, operand) in rest {
                    let is_power = matches!(operator, Operator::Power | Operator::PowerEach);
                    is_whole &= self.expression(operand)? && !is_power;
                    is_whole |= operator.is_logical();
                }
                is_whole
            }
            Form::Choice(id, parts) => {
                let is_whole = !self.expressions(&parts[..])?[1..].contains(&false);
                if !is_whole {
                    self.meanings[*id] = Meaning::RealChoice;
                }
                is_whole
            }
            Form::Indexed(container, indexes) => {
                self.indexes(indexes)?;
                self.expression(container)?
            }
            Form::Array(items) => !self.expressions(items)?.contains(&false),
            Form::Row(items) => self.expressions(items).map(|_| false)?,
        })
    }

    pub(super) fn expressions<'e>(
        &mut self,
        expressions: impl IntoIterator<Item = &'e Expression>,
    ) -> Result<Vec<bool>> {
        expressions.into_iter().map(|expression| self.expression(expression)).collect()
    }

    pub(super) fn indexes(&mut self, indexes: &[Index]) -> Result<()> {
        indexes.iter().try_for_each(|index| match index {
            Index::At(index) => self.expression(index).map(drop),
            Index::Range(first, last) => self.expressions(first.iter().chain(last)).map(drop),
        })
    }

    /// The name of the log density that `~ distribution` means.
    pub(super) fn density_of(&self, distribution: &str) -> String {
        let [mass, density, old] = ["lpmf", "lpdf", "log"].map(|it| format!("{distribution}_{it}"));
        match self.has_function(&mass) {
            true => mass,
            false if !self.has_function(&density) && self.defined.contains_key(old.as_str()) => old,
            false => density,
        }
    }

    fn has_function(&self, name: &str) -> bool {
        self.defined.contains_key(name) || Builtin::named(name).is_some()
    }

    /// Checks a call of `text`, and says whether it gives integers.
    pub(super) fn call(
        &mut self,
        name: &Name,
        text: &str,
        arguments: &[Expression],
        wants_value: bool,
    ) -> Result<bool> {
        if let Some(higher) = higher(text) {
            return self.higher_call(name, higher, arguments).map(|()| false);
        }
        let Some(callee) = self.callee(name, text, Some(arguments.len()))? else {
            return Ok(false);
        };
        let are_whole = self.expressions(arguments)?;
        let returns = || callee.defined.iter().map(|&number| self.tree.functions[number].returns);
        let has_value = callee.builtin.is_some() || returns().any(|returns| returns.is_some());
        let cause = match (wants_value, has_value) {
            (true, false) => "is `void`, and gives no value",
            (false, true) => "gives a value, which is unused here",
            _ => {
                let own = returns().map(|it| it.is_some_and(|it| it.kind == Kind::Int));
                let builtin = callee.builtin.map(|it| it.whole().given(are_whole.into_iter()));
                return Ok(own.chain(builtin).all(|is_whole| is_whole));
            }
        };
        Err(mistake!(Type, "`{text}` {cause}").at(name.span))
    }

    fn higher_call(
        &mut self,
        name: &Name,
        (higher, fewest, most): (Higher, usize, usize),
        arguments: &[Expression],
    ) -> Result<()> {
        if !(fewest..=most).contains(&arguments.len()) {
            return Err(miscount(&name.text, fewest, arguments.len()).at(name.span));
        }
        let function = match &arguments[0].form {
            Form::Variable(it) if self.defined.contains_key(normalised(&it.text).as_str()) => it,
            _ => {
                return Err(mistake!(
                    Name,
                    "`{}` first needs one of the program's functions",
                    name.text
                )
                .remedy("define it in the `functions` block, and give its name alone")
                .at(arguments[0].span));
            }
        };
        self.callee(function, &function.text, None)?;
        self.meanings[name.id] =
            Meaning::Callee(Callee { higher: Some(higher), ..Callee::default() });
        self.expressions(&arguments[1..]).map(drop)
    }

    /// Gives `name` the meaning of the function `text`. There is none if it isn't supported.
    pub(super) fn callee(
        &mut self,
        name: &Name,
        text: &str,
        count: Option<usize>,
    ) -> Result<Option<Callee>> {
        let found = self.lookup(&normalised(text), count).map_err(|it| it.at(name.span))?;
        match found {
            Ok(callee) => {
                self.needs.functions.extend(&callee.defined);
                self.meanings[name.id] = Meaning::Callee(callee.clone());
                Ok(Some(callee))
            }
            Err(refusal) => {
                self.needs.unsupported.get_or_insert(refusal.at(name.span));
                Ok(None)
            }
        }
    }

    /// The inner error is that the function isn't supported.
    fn lookup(&self, text: &str, count: Option<usize>) -> Result<Result<Callee>> {
        if let Some(current) = renamed(text).filter(|_| !self.has_function(text)) {
            let of_own = format!("{text}_lpmf");
            if self.has_function(&of_own) {
                return Err(mistake!(Name, "`{text}` is a distribution, and was once `{current}`")
                    .remedy(format!("write `{current}` or `{of_own}`, whichever is meant")));
            }
            return self.lookup(&current, count);
        }
        let mut defined = self.defined.get(text).cloned().unwrap_or_default();
        let mut builtin = Builtin::named(text);
        let arguments = |number: &usize| self.tree.functions[*number].arguments.len();
        let Some(usual) = defined.first().map(arguments).or(builtin.map(|it| it.arity().0)) else {
            return unsupported(text).map(Err).ok_or_else(|| self.unknown(text));
        };
        if let Some(count) = count {
            defined.retain(|number| arguments(number) == count);
            builtin = builtin.filter(|it| (it.arity().0..=it.arity().1).contains(&count));
            if defined.is_empty() && builtin.is_none() {
                return Err(miscount(text, usual, count));
            }
        }
        for (ending, blocks) in [
            ("_rng", &[Block::TransformedData, Block::GeneratedQuantities][..]),
            ("_lp", &[Block::TransformedParameters, Block::Model]),
        ] {
            if text.ends_with(ending) {
                self.only_in(text, blocks, ending)?;
            }
        }
        Ok(Ok(Callee { defined, builtin, higher: None, is_mass: text.ends_with("_lpmf") }))
    }

    fn unknown(&self, text: &str) -> Mistake {
        if self.tree.functions.iter().any(|function| function.name.text == text) {
            return mistake!(Unsupported, "`{text}` is declared, but has no body")
                .remedy("write it in Stan: functions in C++ aren't supported");
        }
        let builtin = Builtin::names();
        let known = builtin.iter().map(String::as_str).chain(self.defined.keys().copied());
        mistake!(Name, "there is no function `{text}`")
            .remedy("define it in the `functions` block")
            .suggest(text, known)
    }
}

fn miscount(name: &str, usual: usize, given: usize) -> Mistake {
    let mistake = mistake!(Type, "`{name}` takes {usual} argument(s), not {given}");
    match name.ends_with("_lpdf") || name.ends_with("_lpmf") {
        true => mistake.remedy("count the outcome, before `~` or `|`, as the first"),
        false => mistake,
    }
}
