//! Blocks, functions and statements.

use super::lex::Token;
use super::tokens::{MAX_NESTING, Parser};
use super::tree::{
    Action, Block, Expression, Form, Function, Name, Operator, Printed, Statement, Tree, Truncation,
};
use crate::error::{Result, Span, mistake};

const ASSIGNMENTS: [(&str, Option<Operator>); 7] = [
    ("=", None),
    ("+=", Some(Operator::Add)),
    ("-=", Some(Operator::Subtract)),
    ("*=", Some(Operator::Multiply)),
    ("/=", Some(Operator::Divide)),
    (".*=", Some(Operator::MultiplyEach)),
    ("./=", Some(Operator::DivideEach)),
];

pub(crate) fn parse(tokens: Vec<(Token, Span)>) -> Result<Tree> {
    let (mut parser, mut tree) = (Parser::new(tokens), Tree::default());
    if parser.take("functions") {
        parser.expect("{")?;
        while !parser.take("}") {
            tree.functions.push(parser.function()?);
        }
    }
    for (block, name) in Block::ALL {
        if name.split(' ').enumerate().all(|(ahead, word)| parser.text(ahead) == word) {
            name.split(' ').for_each(|_| parser.advance());
            tree.blocks[block as usize] = parser.braced()?;
        }
    }
    if *parser.peek(0) != Token::End {
        return Err(parser.unexpected("a later block or the end of the program").remedy(
            "blocks come in the order `functions`, `data`, `transformed data`, `parameters`, \
             `transformed parameters`, `model`, `generated quantities`",
        ));
    }
    Ok(Tree { names: parser.names, ..tree })
}

impl Parser {
    fn function(&mut self) -> Result<Function> {
        let returns = if self.take("void") { None } else { Some(self.unsized_type()?) };
        let name = self.name()?;
        self.expect("(")?;
        let arguments = self.list(")", Self::argument)?;
        let body = if self.take(";") { None } else { Some(self.statement()?) };
        Ok(Function { name, returns, arguments, body })
    }

    fn braced(&mut self) -> Result<Vec<Statement>> {
        let open = self.span();
        self.expect("{")?;
        let mut statements = Vec::new();
        while !self.take("}") {
            let start = self.span();
            if *self.peek(0) == Token::End {
                return Err(mistake!(Syntax, "this `{{` is never closed")
                    .remedy("add `}`")
                    .at(open));
            }
            // Two words in a row can only be a declaration, perhaps with a misspelt type.
            let is_word = |ahead| matches!(self.peek(ahead), Token::Word(_));
            let has_two_words = is_word(0) && is_word(1) && !self.sees("return");
            if self.sees_type() || (has_two_words && !self.sees("else")) {
                let declarations = self.declarations()?.into_iter();
                let span = self.since(start);
                let declare = |it| Statement { action: Action::Declare(Box::new(it)), span };
                statements.extend(declarations.map(declare));
            } else if !self.take(";") {
                statements.push(self.statement()?);
            }
        }
        Ok(statements)
    }

    fn statement(&mut self) -> Result<Statement> {
        let start = self.span();
        let action = self.nested(Self::action)?;
        Ok(Statement { action, span: self.since(start) })
    }

    fn action(&mut self) -> Result<Action> {
        if self.sees("{") && !self.sees_array() {
            return self.braced().map(Action::Sequence);
        }
        if self.take("if") {
            return self.branches();
        }
        if self.take("for") {
            return self.for_loop();
        }
        if self.take("while") {
            return Ok(Action::While(self.condition()?, self.statement()?.into()));
        }
        if self.sees("profile") && matches!(self.peek(2), Token::Text(_)) {
            (0..3).for_each(|_| self.advance());
            self.expect(")")?;
            return self.braced().map(Action::Sequence);
        }
        let action = self.simple_action()?;
        self.expect(";")?;
        Ok(action)
    }

    /// Whether the next brace opens an array, as in `{1, 2} ~ poisson(rate)`, and not a block.
    fn sees_array(&self) -> bool {
        let mut depth = 0;
        for ahead in 0.. {
            match self.text(ahead) {
                "{" if depth < MAX_NESTING => depth += 1,
                "}" if depth == 1 => return ahead > 1 && self.text(ahead + 1) == "~",
                "}" => depth -= 1,
                ";" | "{" => break,
                _ if *self.peek(ahead) == Token::End => break,
                _ => {}
            }
        }
        false
    }

    /// A statement that ends in a semicolon, without it.
    fn simple_action(&mut self) -> Result<Action> {
        let (first, second) = (self.text(0).to_owned(), self.text(1).to_owned());
        let skip = |parser: &mut Self, tokens| (0..tokens).for_each(|_| parser.advance());
        Ok(match (first.as_str(), second.as_str()) {
            (";", _) => Action::Sequence(Vec::new()),
            _ if self.take("break") => Action::Break,
            _ if self.take("continue") => Action::Continue,
            _ if self.take("return") => Action::Return(self.optional(&[";"])?),
            ("target" | "jacobian", "+=") => {
                skip(self, 2);
                let action = if first == "target" { Action::Target } else { Action::Jacobian };
                action(self.expression()?)
            }
            ("increment_log_prob", "(") => {
                skip(self, 1);
                Action::Target(self.expression()?)
            }
            ("print" | "reject" | "fatal_error", "(") => {
                skip(self, 2);
                let action = if first == "print" { Action::Print } else { Action::Reject };
                action(self.list(")", Self::printed)?)
            }
            _ if self.sees_arrow() => {
                let left = self.bound()?;
                skip(self, 2);
                self.assignment(left, None)?
            }
            _ => {
                let left = self.expression()?;
                self.after_expression(left)?
            }
        })
    }

    /// Whether a name and any indexes are followed by `<-`, which assigned before Stan 2.33. It is
    /// no token of its own, since `x<-1` is elsewhere a comparison.
    fn sees_arrow(&self) -> bool {
        let mut depth = 0;
        for ahead in 1.. {
            match self.text(ahead) {
                "[" => depth += 1,
                text if depth == 0 => return text == "<" && self.text(ahead + 1) == "-",
                "]" => depth -= 1,
                _ if *self.peek(ahead) == Token::End => break,
                _ => {}
            }
        }
        false
    }

    fn assignment(&mut self, left: Expression, operator: Option<Operator>) -> Result<Action> {
        let (mut form, mut indexes) = (left.form, Vec::new());
        while let Form::Indexed(inner, list) = form {
            indexes.insert(0, list);
            form = inner.form;
        }
        let Form::Variable(variable) = form else {
            let mistake = mistake!(Syntax, "only a variable, or a part of one, can be assigned to");
            return Err(mistake.at(left.span));
        };
        Ok(Action::Assign { variable, indexes, operator, value: self.expression()? })
    }

    fn after_expression(&mut self, left: Expression) -> Result<Action> {
        if let Some(&(_, operator)) = ASSIGNMENTS.iter().find(|(symbol, _)| self.sees(symbol)) {
            self.advance();
            return self.assignment(left, operator);
        }
        if self.take("~") {
            let distribution = self.name()?;
            let mut arguments = self.arguments()?;
            arguments.insert(0, left);
            let truncation = self.truncation(&distribution)?.map(Box::new);
            return Ok(Action::Sample { distribution, arguments, truncation });
        }
        match left.form {
            Form::Call(name, arguments) => Ok(Action::Call(name, arguments)),
            _ => Err(self.unexpected("`=` or `~`")),
        }
    }

    fn truncation(&mut self, distribution: &Name) -> Result<Option<Truncation>> {
        if !self.take("T") {
            return Ok(None);
        }
        self.expect("[")?;
        let lower = self.optional(&[","])?;
        self.expect(",")?;
        let upper = self.optional(&["]"])?;
        self.expect("]")?;
        let [lcdf, lccdf] = ["lcdf", "lccdf"].map(|suffix| Name {
            text: format!("{}_{suffix}", distribution.text),
            span: distribution.span,
            id: self.id(),
        });
        Ok(Some(Truncation { lower, upper, lcdf, lccdf }))
    }

    fn printed(&mut self) -> Result<Printed> {
        let Token::Text(text) = self.peek(0).clone() else {
            return self.expression().map(Printed::Value);
        };
        self.advance();
        Ok(Printed::Text(text))
    }

    fn condition(&mut self) -> Result<Expression> {
        self.expect("(")?;
        let condition = self.expression()?;
        self.expect(")")?;
        Ok(condition)
    }

    fn branches(&mut self) -> Result<Action> {
        let mut branches = vec![(self.condition()?, self.statement()?)];
        while self.take("else") {
            if !self.take("if") {
                return Ok(Action::If(branches, Some(self.statement()?.into())));
            }
            branches.push((self.condition()?, self.statement()?));
        }
        Ok(Action::If(branches, None))
    }

    fn for_loop(&mut self) -> Result<Action> {
        self.expect("(")?;
        let variable = self.name()?;
        self.expect("in")?;
        let first = self.expression()?;
        let last = if self.take(":") { Some(self.expression()?) } else { None };
        self.expect(")")?;
        let body = Box::new(self.statement()?);
        Ok(match last {
            Some(last) => Action::For { variable, first, last, body },
            None => Action::ForEach { variable, container: first, body },
        })
    }
}
