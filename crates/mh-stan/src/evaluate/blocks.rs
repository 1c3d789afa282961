//! Running the blocks.

use super::machine::Machine;
use crate::data::Data;
use crate::error::{ErrorKind, Mistake, Result, Span};
use crate::syntax::tree::{Block, Declaration, Form, Kind};
use crate::trace::{self, Real};
use crate::value::{Value, places};

impl Machine<'_> {
    /// Checks the data against their declarations, and computes `transformed data`.
    pub(crate) fn load(&mut self, data: &Data) -> Result<()> {
        for declaration in self.code.tree.declarations(Block::Data) {
            let (name, shape) = (&declaration.name, self.shape(declaration)?);
            let value = match self.length_of_table(declaration, data) {
                Some(rows) => Ok(Value::count(rows)),
                None => data.value(&name.text, declaration.kind, shape),
            };
            self.bind(name, value.map_err(|mistake| mistake.at(name.span))?);
            let in_data = |mistake: Mistake| {
                mistake.recast(ErrorKind::Data, |cause| format!("in the data, {cause}"))
            };
            self.check(declaration).map_err(|mistake| in_data(mistake).at(name.span))?;
        }
        self.block(Block::TransformedData, &mut |_| {})
    }

    /// How many rows a table has, if this is an integer that it lacks and that sizes a column.
    fn length_of_table(&self, length: &Declaration, data: &Data) -> Option<usize> {
        let is_wanted = length.kind == Kind::Int && length.sizes.is_empty();
        let is_sized = |column: &Declaration| match &column.sizes[..] {
            [size] => matches!(&size.form, Form::Variable(name) if name.text == length.name.text),
            _ => false,
        };
        let columns = self.code.tree.declarations(Block::Data).filter(|it| is_sized(it));
        let mut lengths = columns.filter_map(|column| data.rows(&column.name.text));
        lengths.next().filter(|_| is_wanted && !data.has(&length.name.text))
    }

    /// Runs the parameters, the transformed parameters and the model, which leaves the log density
    /// in `target`. `coordinates` is asked for each parameter's in turn.
    pub(crate) fn density(
        &mut self,
        coordinates: &mut dyn FnMut(usize) -> Vec<Real>,
    ) -> Result<()> {
        for declaration in self.code.tree.declarations(Block::Parameters) {
            self.parameter(declaration, coordinates).map_err(|it| it.at(declaration.name.span))?;
        }
        self.block(Block::TransformedParameters, &mut |_| {})?;
        self.block(Block::Model, &mut |_| {})
    }

    /// The items of a block's variables, in Stan's order.
    pub(crate) fn report(&self, block: Block) -> impl Iterator<Item = Real> {
        self.code.tree.declarations(block).flat_map(|declaration| {
            let value = self.value_of(&declaration.name);
            places(value.shape()).map(|place| value.items()[place])
        })
    }

    /// Runs `generated quantities`, given what the two blocks of parameters reported.
    pub(crate) fn generate(
        &mut self,
        reported: &[Real],
        after: &mut dyn FnMut(Span),
    ) -> Result<()> {
        let (tree, mut reported) = (&self.code.tree, reported.iter());
        let blocks = [Block::Parameters, Block::TransformedParameters];
        for declaration in blocks.into_iter().flat_map(|block| tree.declarations(block)) {
            let shape = self.shape(declaration)?;
            let mut value = Value::filled(declaration.kind, shape.clone(), Real::ZERO)?;
            let items = value.items_mut();
            places(&shape).zip(&mut reported).for_each(|(place, &it)| items[place] = it);
            self.bind(&declaration.name, value);
        }
        self.block(Block::GeneratedQuantities, after)
    }

    /// A block's constraints are checked once it has ended. `after` is told of each statement and
    /// each check, once it is done.
    fn block(&mut self, block: Block, after: &mut dyn FnMut(Span)) -> Result<()> {
        let tree = &self.code.tree;
        for statement in tree.block(block) {
            self.run(statement)?;
            trace::check_room().map_err(|mistake| mistake.at(statement.span))?;
            after(statement.span);
        }
        for declaration in tree.declarations(block) {
            self.check(declaration).map_err(|mistake| mistake.at(declaration.name.span))?;
            after(declaration.name.span);
        }
        Ok(())
    }
}
