//! Declarations: making a variable, a parameter from its free coordinates, and checking constraints.

use super::machine::Machine;
use crate::error::Result;
use crate::library::{breach, constrain, freedom};
use crate::syntax::tree::{Constraint, Declaration, Expression, Kind};
use crate::trace::{Real, require, sum};
use crate::value::{Matrix, Value, elements, label};

impl Machine<'_> {
    pub(crate) fn shape(&mut self, declaration: &Declaration) -> Result<Vec<usize>> {
        let sizes = declaration.sizes.iter().map(|size| self.read(size, Value::size));
        let shape = sizes.collect::<Result<Vec<_>>>()?;
        elements(&shape).map_err(|mistake| mistake.at(declaration.name.span))?;
        Ok(shape)
    }

    /// The shape of a parameter's coordinates, with the last index running fastest.
    pub(crate) fn free_shape(&mut self, declaration: &Declaration) -> Result<Vec<usize>> {
        let mut shape = self.shape(declaration)?;
        let inner = shape.split_off(shape.len() - declaration.kind.rank());
        match declaration.constraint {
            Constraint::Structure(structure) => shape.push(freedom(structure, &inner)?),
            _ => shape.extend(inner.iter().rev()),
        }
        Ok(shape)
    }

    /// Until it is assigned, it holds what Stan's would.
    pub(super) fn declare(&mut self, declaration: &Declaration) -> Result<()> {
        let Declaration { name, kind, value, .. } = declaration;
        let unset = if *kind == Kind::Int { f64::from(i32::MIN) } else { f64::NAN };
        let unset = Value::filled(*kind, self.shape(declaration)?, unset.into())?;
        let value = value.as_ref().map(|value| self.value(value)).transpose()?;
        self.bind(name, unset);
        value.map_or(Ok(()), |value| self.assign(name, &[], None, value))
    }

    /// A bound, an offset or a multiplier, for each item of a variable of this shape.
    fn setting(
        &mut self,
        setting: &Option<Expression>,
        usual: f64,
        shape: &[usize],
    ) -> Result<Vec<Real>> {
        let len = shape.iter().product();
        let Some(setting) = setting else { return Ok(vec![usual.into(); len]) };
        self.read(setting, |value| match shape.ends_with(value.shape()) {
            true => Ok(value.items().iter().copied().cycle().take(len).collect()),
            false => Err(value.is_not("a single number, or one for each element")),
        })
    }

    /// Makes a parameter from some more of the coordinates, and adds its Jacobian to the target.
    pub(super) fn parameter(
        &mut self,
        declaration: &Declaration,
        coordinates: &mut dyn FnMut(usize) -> Vec<Real>,
    ) -> Result<()> {
        let shape = self.shape(declaration)?;
        let (outer, inner) = shape.split_at(shape.len() - declaration.kind.rank());
        let mut plain = || by_rows(coordinates(shape.iter().product()), inner);
        let (items, jacobians): (Vec<Real>, Vec<Real>) = match &declaration.constraint {
            Constraint::None => (plain(), Vec::new()),
            Constraint::Bounds { lower, upper } => {
                let lower = self.setting(lower, f64::NEG_INFINITY, &shape)?;
                let upper = self.setting(upper, f64::INFINITY, &shape)?;
                let all = plain().into_iter().zip(lower.into_iter().zip(upper));
                all.map(|(free, (lower, upper))| bounded(free, lower, upper))
                    .collect::<Result<_>>()?
            }
            Constraint::Affine { offset, multiplier } => {
                let offset = self.setting(offset, 0.0, &shape)?;
                let multiplier = self.setting(multiplier, 1.0, &shape)?;
                let moved = |(free, (offset, multiplier)): (Real, (Real, Real))| {
                    require(multiplier.at_most(0.0), || "a multiplier must be above 0".to_owned())?;
                    Ok((offset + multiplier * free, multiplier.ln()))
                };
                plain()
                    .into_iter()
                    .zip(offset.into_iter().zip(multiplier))
                    .map(moved)
                    .collect::<Result<_>>()?
            }
            &Constraint::Structure(structure) => {
                let (count, len) = (outer.iter().product(), freedom(structure, inner)?);
                let free = coordinates(count * len);
                let each = (0..count).map(|n| constrain(structure, inner, &free[n * len..][..len]));
                let (items, jacobians): (Vec<_>, _) = each.collect::<Result<_>>()?;
                (items.concat(), jacobians)
            }
        };
        self.bind(&declaration.name, Value::new(declaration.kind, shape, items));
        self.add_to_target(sum(jacobians))
    }

    /// Rejects the points at which a variable breaks its constraint.
    pub(super) fn check(&mut self, declaration: &Declaration) -> Result<()> {
        let (value, name) = (self.value_of(&declaration.name).clone(), &declaration.name.text);
        let shape = value.shape();
        match &declaration.constraint {
            Constraint::None | Constraint::Affine { .. } => {}
            Constraint::Bounds { lower, upper } => {
                for (bound, sign, demand) in [(lower, 1.0, "at least"), (upper, -1.0, "at most")] {
                    let bounds = self.setting(bound, -sign * f64::INFINITY, shape)?;
                    for (place, (&item, bound)) in value.items().iter().zip(bounds).enumerate() {
                        let broken = match bound {
                            Real::Known(bound) if bound == -sign * f64::INFINITY => continue,
                            // NaN is within no bound.
                            _ if sign > 0.0 => bound.at_most(item).is_zero(),
                            _ => item.at_most(bound).is_zero(),
                        };
                        require(broken, || {
                            let [item, bound] = [item, bound].map(Value::Real);
                            format!(
                                "`{}` is {item}, but must be {demand} {bound}",
                                label(name, shape, place)
                            )
                        })?;
                    }
                }
            }
            &Constraint::Structure(structure) => {
                let (outer, inner) = shape.split_at(shape.len() - declaration.kind.rank());
                freedom(structure, inner)?;
                let len: usize = inner.iter().product();
                for (place, items) in value.items().chunks(len.max(1)).enumerate() {
                    let (broken, demand) = breach(structure, inner, items)?;
                    require(broken, || {
                        format!("`{}` must be {demand}", label(name, outer, place))
                    })?;
                }
            }
        }
        Ok(())
    }
}

/// Stan gives a matrix its coordinates column by column.
fn by_rows(free: Vec<Real>, inner: &[usize]) -> Vec<Real> {
    let &[rows @ (1..), columns @ (1..)] = inner else { return free };
    let turned = |matrix| Matrix::of(columns, rows, matrix).transposed().items.into_owned();
    free.chunks(rows * columns).flat_map(turned).collect()
}

/// A number between two bounds, and the logarithm of its slope.
fn bounded(free: Real, lower: Real, upper: Real) -> Result<(Real, Real)> {
    Ok(match (lower, upper) {
        (Real::Known(f64::NEG_INFINITY), Real::Known(f64::INFINITY)) => (free, Real::ZERO),
        (_, Real::Known(f64::INFINITY)) => (lower + free.exp(), free),
        (Real::Known(f64::NEG_INFINITY), _) => (upper - free.exp(), free),
        _ => {
            let width = upper - lower;
            require(width.at_most(0.0), || "the lower bound must be below the upper".to_owned())?;
            (lower + width * free.logistic(), width.ln() + free - 2.0 * free.softplus())
        }
    })
}
