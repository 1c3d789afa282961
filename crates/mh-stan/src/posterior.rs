//! A program with its data: a target to sample, what is reported, and what is generated.

use std::sync::{Arc, OnceLock};

use mh_core::{
    Batch, Evaluate, Hints, Lanes, Observe, Observer, Outputs, Quantity, Streams, Target,
    TargetError,
};
use mh_formula::Concavity;
use mh_lanes::WIDTH;

use crate::data::Data;
use crate::error::{Error, ErrorKind, Result, mistake};
use crate::evaluate::{Frame, Machine, with_deep_stack};
use crate::generated::Generating;
use crate::program::Program;
use crate::reported::{Constant, names};
use crate::roll::{Compiled, Stop};
use crate::syntax::tree::{Block, Kind};
use crate::trace::{self, Real, Term};

/// How many points are tried for one of positive density. Stan tries 100.
const TRIAL_BATCHES: usize = 4;
/// They are drawn from −2 to 2, as Stan's first points are.
const TRIAL_RADIUS: f64 = 2.0;

/// How a [`Program`] is compiled.
#[derive(Clone)]
#[must_use]
pub struct Settings {
    seed: u64,
    stop: Stop,
}

impl Default for Settings {
    fn default() -> Self {
        Self { seed: 1, stop: Arc::new(|| false) }
    }
}

impl Settings {
    /// Sets the seed of the `_rng` functions.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Gives up compiling or generating once `should_stop` returns true.
    pub fn stop_when(self, should_stop: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { stop: Arc::new(should_stop), ..self }
    }
}

/// The density of a program's parameters, given its data. A clone is cheap.
///
/// As a [`Target`] it is a function of Stan's unconstrained coordinates, with their Jacobian and
/// with every constant. It [observes](Observe) the parameters and the transformed parameters, but
/// for their [constant](Constant) elements.
#[derive(Clone)]
pub struct Posterior(Arc<Parts>);

struct Parts {
    program: Program,
    settings: Settings,
    /// The variables, once the data are loaded and transformed.
    loaded: Frame,
    density: Compiled,
    /// Absent if there is nothing to report.
    reported: Option<Compiled>,
    quantities: Vec<Quantity>,
    constants: Vec<Constant>,
    generated: Vec<Quantity>,
    /// It is traced when it is first needed, if it can be.
    generating: OnceLock<Option<Generating>>,
    shapes: Vec<Vec<usize>>,
}

impl Program {
    /// Checks the data, and compiles the density and its gradient.
    pub fn compile(
        &self,
        data: &Data,
        settings: Settings,
    ) -> std::result::Result<Posterior, Error> {
        let parts = with_deep_stack(|| Parts::new(self, data, settings));
        let posterior = Posterior(Arc::new(parts.map_err(|mistake| self.files.place(mistake))?));
        posterior.try_generating().map(|()| posterior)
    }

    /// Stream 0 is that of `transformed data`, and the rest are those of the draws.
    fn machine<'a>(&'a self, frame: Frame, settings: &'a Settings, stream: u64) -> Machine<'a> {
        // Draws are read from the first lane alone.
        let stream = Streams::Generated.get(settings.seed, stream);
        Machine::new(
            &self.code,
            frame,
            mh_lanes::Generator::new(|_| stream.clone()),
            &settings.stop,
        )
    }
}

impl Parts {
    fn new(program: &Program, data: &Data, settings: Settings) -> Result<Self> {
        let mut machine = program.machine(Frame::new(program.code.globals), &settings, 0);
        machine.load(data)?;
        let loaded = machine.frame.clone();
        let mut names = |block| names(program, &mut machine, block);
        let (parameters, transformed) =
            (names(Block::Parameters)?, names(Block::TransformedParameters)?);
        let generated =
            names(Block::GeneratedQuantities)?.into_iter().map(|(name, kind)| match kind {
                Kind::Int => Quantity::discrete(name),
                _ => Quantity::derived(name),
            });
        let (target, trace) = trace::record(|| {
            machine.density(&mut trace::input)?;
            Ok(machine.target + trace::penalty())
        })?;
        let declarations = program.code.tree.declarations(Block::Parameters);
        let shapes = declarations.map(|it| machine.free_shape(it)).collect::<Result<_>>()?;
        let blocks = [Block::Parameters, Block::TransformedParameters];
        let mut reported: Vec<Term> =
            blocks.iter().flat_map(|&it| machine.report(it)).map(Real::term).collect();
        let (count, mut quantities, mut constants) = (parameters.len(), Vec::new(), Vec::new());
        for (place, (name, _)) in parameters.into_iter().chain(transformed).enumerate() {
            match reported[place] {
                Term { node: None, number } => {
                    constants.push(Constant { place, name, value: number })
                }
                _ if place < count => quantities.push(Quantity::variable(name)),
                _ => quantities.push(Quantity::transformed(name)),
            }
        }
        reported.retain(|term| term.node.is_some());
        let compile = |roots: &[Term], wants_gradient| {
            Compiled::new(&trace, roots, wants_gradient, &settings.stop)
        };
        Ok(Self {
            program: program.clone(),
            loaded,
            density: compile(&[target.term()], true)?,
            reported: (!reported.is_empty()).then(|| compile(&reported, false)).transpose()?,
            quantities,
            constants,
            generated: generated.collect(),
            generating: OnceLock::new(),
            shapes,
            settings,
        })
    }

    fn machine(&self, stream: u64) -> Machine<'_> {
        self.program.machine(self.loaded.clone(), &self.settings, stream)
    }

    /// What the blocks of parameters report, given the quantities.
    fn with_constants(&self, quantities: Vec<Real>) -> Vec<Real> {
        Constant::interleave(&self.constants, |it| it.value.into(), quantities)
    }

    fn trace_generated(&self) -> Option<Generating> {
        let (len, reported) = (self.quantities.len(), |inputs| self.with_constants(inputs));
        with_deep_stack(|| Ok(Generating::new(&mut self.machine(0), len, reported))).ok()?
    }

    fn replay(&self, generating: &Generating, draws: &[(u64, Vec<f64>)]) -> Vec<Result<Vec<f64>>> {
        let number = |lane: usize| draws[lane.min(draws.len() - 1)].0;
        let stream = |lane| Streams::Generated.get(self.settings.seed, 1 + number(lane));
        let values: Vec<&[f64]> = draws.iter().map(|draw| &draw.1[..]).collect();
        let mut results = generating.run(&values, &mut mh_lanes::Generator::new(stream));
        // Run on its own, a draw that failed says more of why, unless chance had a part in it.
        if let Some(at) = results.iter().position(Result::is_err)
            && let Err(fuller) = self.generate_in_turn(&draws[at..=at]).remove(0)
        {
            results[at] = Err(fuller);
        }
        results
    }

    /// Runs `generated quantities` a statement at a time, on a draw at a time.
    fn generate_in_turn(&self, draws: &[(u64, Vec<f64>)]) -> Vec<Result<Vec<f64>>> {
        let one = |(number, values): &(u64, Vec<f64>)| {
            let mut machine = self.machine(1 + number);
            let reported = self.with_constants(values.iter().copied().map(Real::Known).collect());
            machine.generate(&reported, &mut |_| {})?;
            Ok(machine.report(Block::GeneratedQuantities).filter_map(Real::known).collect())
        };
        let all = with_deep_stack(|| Ok(draws.iter().map(one).collect()));
        all.unwrap_or_else(|mistake| vec![Err(mistake); draws.len()])
    }
}

impl Posterior {
    /// The log density at a point, and then its gradient.
    ///
    /// # Panics
    ///
    /// If the point doesn't have [`dimension`](Target::dimension) coordinates.
    pub fn log_density_and_gradient(&self, point: &[f64]) -> Vec<f64> {
        let point: Vec<Lanes> = point.iter().copied().map(Lanes::splat).collect();
        let mut rows = vec![Lanes::ZERO; 1 + point.len()];
        self.write(&point, &mut rows);
        rows.iter().map(|row| row[0]).collect()
    }

    /// The log density at a point, by running the program a statement at a time. That is slow, but
    /// where the density is zero it says which statement made it so.
    ///
    /// # Panics
    ///
    /// If the point doesn't have [`dimension`](Target::dimension) coordinates.
    pub fn interpret(&self, point: &[f64]) -> std::result::Result<f64, Error> {
        assert_eq!(point.len(), self.dimension());
        let log = with_deep_stack(|| {
            let (mut machine, mut point) = (self.0.machine(0), point.iter().copied());
            machine.density(&mut |len| point.by_ref().take(len).map(Real::Known).collect())?;
            Ok(machine.target.known().unwrap_or(f64::NAN))
        });
        log.map_err(|mistake| self.0.program.files.place(mistake))
    }

    /// The instructions that compute the gradient. This is for people to read; its form may change.
    pub fn listing(&self) -> String {
        self.0.density.listing()
    }

    /// What the density's form shows of its modes. It is read only if there are at most 40
    /// coordinates, and no differential equation or large matrix to solve.
    pub fn concavity(&self) -> Option<Concavity> {
        self.0.density.concavity.clone()
    }

    /// The shape of each parameter's coordinates, with the last index running fastest. A simplex or
    /// the like counts as a vector of its free coordinates.
    pub fn shapes(&self) -> &[Vec<usize>] {
        &self.0.shapes
    }

    /// Why the density is zero, if it is at all of the points from which Stan might start.
    pub fn diagnose(&self) -> Option<Error> {
        self.interpret(&self.trial_point().err()?).err()
    }

    /// An error at the declaration of the parameter that has this coordinate.
    pub fn blame(&self, coordinate: usize, cause: &str) -> Error {
        let (program, mut end) = (&self.0.program, 0);
        let is_before = |shape: &&Vec<usize>| {
            end += shape.iter().product::<usize>();
            end <= coordinate
        };
        let number = self.shapes().iter().take_while(is_before).count();
        let declaration = program.code.tree.declarations(Block::Parameters).nth(number);
        program.files.place(
            declaration
                .iter()
                .fold(mistake!(Value, "{cause}"), |mistake, it| mistake.at(it.name.span)),
        )
    }

    /// The elements that aren't among its [`quantities`](Observe::quantities), in order.
    pub fn constants(&self) -> &[Constant] {
        &self.0.constants
    }

    /// What `generated quantities` gives for each draw.
    pub fn generated(&self) -> &[Quantity] {
        &self.0.generated
    }

    /// Runs `generated quantities` on some draws, each of which has a number and a value for each of
    /// the [`quantities`](Observe::quantities).
    ///
    /// As a rule it is run on [`WIDTH`] of them at once. Their numbers and the seed decide their
    /// random numbers, so the same draws give the same results if they are given together again.
    pub fn generate(&self, draws: &[(u64, Vec<f64>)]) -> Vec<std::result::Result<Vec<f64>, Error>> {
        let parts = &self.0;
        let all = match parts.generating.get_or_init(|| parts.trace_generated()) {
            Some(generating) => {
                draws.chunks(WIDTH).flat_map(|batch| parts.replay(generating, batch)).collect()
            }
            None => parts.generate_in_turn(draws),
        };
        all.into_iter().map(|it| it.map_err(|mistake| parts.program.files.place(mistake))).collect()
    }

    /// Finds a mistake in `generated quantities` now, and not after all the sampling. A value that is
    /// out of range is let pass, since the point may be far from any draw.
    fn try_generating(&self) -> std::result::Result<(), Error> {
        let is_wanted = !self.0.program.code.tree.block(Block::GeneratedQuantities).is_empty();
        let Some(point) = is_wanted.then(|| self.trial_point().ok()).flatten() else {
            return Ok(());
        };
        let point: Vec<Lanes> = point.into_iter().map(Lanes::splat).collect();
        let mut rows = vec![Lanes::ZERO; self.quantities().len()];
        self.observer()(Batch::full(&point), &mut rows);
        match self.0.generate_in_turn(&[(0, rows.iter().map(|row| row[0]).collect())]).remove(0) {
            Err(mistake) if mistake.kind() != ErrorKind::Value => {
                Err(self.0.program.files.place(mistake))
            }
            _ => Ok(()),
        }
    }

    /// A point of positive density, or else one of those that were tried.
    fn trial_point(&self) -> std::result::Result<Vec<f64>, Vec<f64>> {
        let mut generator = Streams::Starts.lanes(self.0.settings.seed, 0);
        let (mut points, mut log) = (vec![Lanes::ZERO; self.dimension()], [Lanes::ZERO]);
        let point = |points: &[Lanes], lane: usize| points.iter().map(|row| row[lane]).collect();
        for _ in 0..TRIAL_BATCHES {
            points.fill_with(|| (generator.uniform() * 2.0 - 1.0) * TRIAL_RADIUS);
            self.write(&points, &mut log);
            if let Some(lane) = log[0].iter().position(|log| log.is_finite()) {
                return Ok(point(&points, lane));
            }
        }
        Err(point(&points, 0))
    }

    #[inline]
    fn write(&self, points: &[Lanes], rows: &mut [Lanes]) {
        match rows.len() {
            1 => self.0.density.evaluate(points, rows),
            _ => self.0.density.differentiate(points, rows),
        }
        // Stan rejects a point whose density is undefined, or infinite.
        rows[0] = rows[0].map(|log| if log < f64::INFINITY { log } else { f64::NEG_INFINITY });
    }
}

impl Target for Posterior {
    fn dimension(&self) -> usize {
        self.0.density.dimension
    }

    fn evaluator<'a>(&self) -> Box<dyn Evaluate + 'a> {
        Box::new(self.clone())
    }

    fn hints(&self) -> Hints {
        let cost = Some(self.0.density.cost());
        Hints { cost, has_gradient: true, is_vectorised: true }
    }
}

impl Evaluate for Posterior {
    fn evaluate(
        &mut self,
        points: Batch<'_>,
        out: Outputs<'_>,
    ) -> std::result::Result<(), TargetError> {
        out.unsplit(|rows| self.write(points.rows(), rows));
        Ok(())
    }
}

impl Observe for Posterior {
    fn quantities(&self) -> &[Quantity] {
        &self.0.quantities
    }

    fn observer<'a>(&self) -> Observer<'a> {
        let parts = Arc::clone(&self.0);
        Box::new(move |points, rows| {
            parts.reported.iter().for_each(|reported| reported.evaluate(points.rows(), rows));
        })
    }

    fn cost(&self) -> usize {
        self.0.reported.as_ref().map_or(0, Compiled::cost)
    }
}

impl std::fmt::Debug for Posterior {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_tuple("Posterior").field(&self.0.program).finish()
    }
}
