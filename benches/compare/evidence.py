"""Evidence against nested sampling and SMC, and a failure chance against subset simulation.

A figure is the seconds to one answer of the stated precision. A peer's imports aren't counted, and
nor is JAX's compiling; the whole of the `mh` process is. Each peer has a process of its own, which
is stopped at a cap, so a ratio may be only a lower bound.
"""

import math
import multiprocessing
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from multiprocessing.queues import SimpleQueue
from typing import Any

import numpy as np

from compare.common import Row, mh, scratch

Array = Any

# The half-width of a 95% interval: of the log evidence, and as a share of the failure chance.
HALF_WIDTH = 0.05
SE = HALF_WIDTH / 1.96
MEMBERS, THRESHOLD, CHANCE = 50, 4.753424, 1e-6


@dataclass(frozen=True)
class Problem:
    """A likelihood under a prior that is uniform on a box."""

    name: str
    low: Array
    high: Array
    # Given NumPy or JAX's NumPy, and points along the last axis.
    log_likelihood: Callable[[Any, Array], Array]
    formula: str
    definitions: str
    truth: float

    def config(self) -> str:
        box = f"size = {len(self.low)}, min = {self.low.tolist()}, max = {self.high.tolist()}"
        return (
            f"kind = 'sample'\nevidence = true\nlikelihood = '{self.formula}'\n"
            f"variables.x = {{ {box} }}\nrun.rtol = {HALF_WIDTH}\n[define]\n{self.definitions}"
        )

    def error(self, result: dict[str, Any]) -> float:
        return float(result["log_evidence"] - self.truth)

    def from_cube(self, cube: Array) -> Array:
        return self.low + (self.high - self.low) * cube


def mixture(size: int) -> Problem:
    """Two normal modes of unlike weights and widths, well inside the box."""

    def log_likelihood(xp: Any, x: Array) -> Array:
        def mode(weight: float, centre: float, sd: float) -> Array:
            height = math.log(weight) - size * math.log(sd * math.sqrt(math.tau))
            return height - xp.sum((x - centre) ** 2, axis=-1) / (2 * sd**2)

        return xp.logaddexp(mode(0.3, -3, 1), mode(0.7, 3, 0.8))

    formula = "log_mix(0.3, sum(normal_logpdf(x, -3, 1)), sum(normal_logpdf(x, 3, 0.8)))"
    box = np.full(size, 10.0)
    name = f"two modes, {size}-d"
    return Problem(name, -box, box, log_likelihood, formula, "", -size * math.log(20))


def periodic() -> Problem:
    """A wave at 40 irregular times: its frequency, among 500 cycles, and two amplitudes."""
    random = np.random.default_rng(1)
    t = random.uniform(0, 1000, 40).round(2)
    y = (3 * np.sin(math.tau * t / 4.23 + 1) + random.normal(size=40)).round(2)
    constant = -20 * math.log(math.tau)

    def log_likelihood(xp: Any, x: Array) -> Array:
        angle = math.tau * x[..., :1] * t
        wave = x[..., 1:2] * xp.sin(angle) + x[..., 2:] * xp.cos(angle)
        return constant - xp.sum((y - wave) ** 2, axis=-1) / 2

    # The amplitudes integrate out, since the box cuts off none of their mass.
    angles = math.tau * np.linspace(0.001, 0.5, 100_000)[:, None] * t
    columns = np.stack([np.sin(angles), np.cos(angles)], axis=1)
    precisions, pulls = columns @ columns.transpose(0, 2, 1), columns @ y
    explained = (pulls * np.linalg.solve(precisions, pulls[..., None])[..., 0]).sum(axis=1)
    logs = constant + (explained - y @ y - np.linalg.slogdet(precisions)[1]) / 2
    truth = float(np.logaddexp.reduce(logs)) + math.log(math.tau / 400 / len(logs))
    formula = "y ~ normal(x[2] * sin(2 * pi * x[1] * t) + x[3] * cos(2 * pi * x[1] * t), 1)"
    low, high = np.array([0.001, -10, -10]), np.array([0.5, 10, 10])
    definitions = f"t = {t.tolist()}\ny = {y.tolist()}"
    return Problem("periodic fit", low, high, log_likelihood, formula, definitions, truth)


# A peer returns its error. `clock(True)` starts its clock afresh, and `clock(False)` stops it.
Clock = Callable[[bool], None]


def nautilus(problem: Problem, clock: Clock) -> float:
    """Its error is about one over the root of its effective size."""
    from nautilus import Sampler

    clock(True)
    likelihood = partial(problem.log_likelihood, np)
    sampler = Sampler(problem.from_cube, likelihood, len(problem.low), vectorized=True, seed=1)
    sampler.run(n_eff=SE**-2)
    return float(sampler.log_z - problem.truth)


def dynesty(problem: Problem, clock: Clock) -> float:
    """Runs are merged until its own error bar is met."""
    from dynesty import NestedSampler, utils

    clock(True)
    random, runs = np.random.default_rng(1), []
    while True:
        likelihood = partial(problem.log_likelihood, np)
        sampler = NestedSampler(likelihood, problem.from_cube, len(problem.low), rstate=random)
        sampler.run_nested(print_progress=False)
        runs.append(sampler.results)
        if sampler.results.logzerr[-1] / math.sqrt(len(runs)) <= SE:
            return float(utils.merge_runs(runs, print_progress=False).logz[-1] - problem.truth)


def blackjax(problem: Problem, clock: Clock) -> float:
    """Adaptive tempering with Hamiltonian moves, scaled by the particles.

    It gives no error bar, so the particles grow until four runs have a small enough root mean
    square error. Only one of those runs is charged to it.
    """
    import blackjax as bj
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    size = len(problem.low)

    def log_prior(u: Array) -> Array:
        return jnp.sum(jax.nn.log_sigmoid(u) + jax.nn.log_sigmoid(-u))

    def log_likelihood(u: Array) -> Array:
        return problem.log_likelihood(jnp, problem.from_cube(jax.nn.sigmoid(u)))

    @jax.jit
    def step(key: Array, state: Any) -> Any:
        slopes = jax.vmap(jax.grad(lambda u: log_prior(u) + state[2] * log_likelihood(u)))
        scales = 0.67 / jnp.median(jnp.abs(slopes(state.particles[:256])), axis=0)
        tuning = {"step_size": 0.7 * size**-0.25, "inverse_mass_matrix": scales**2}
        kernel = bj.hmc.build_kernel()
        smc = bj.adaptive_tempered_smc(
            log_prior,
            log_likelihood,
            lambda *args, **tuned: kernel(*args, **tuned, num_integration_steps=5),
            bj.hmc.init,
            bj.smc.extend_params(tuning),
            bj.smc.resampling.systematic,
            target_ess=0.5,
            num_mcmc_steps=2,
        )
        return smc.step(key, state)

    def run(seed: int, count: int) -> float:
        key, log_evidence = jax.random.key(seed), 0.0
        state = bj.smc.tempered.init(jax.random.logistic(key, (count, size)))
        while state[2] < 1:
            key, own = jax.random.split(key)
            state, info = step(own, state)
            log_evidence += float(info.log_likelihood_increment)
        return log_evidence - problem.truth

    def step_once(count: int) -> tuple[Array, Any]:
        """A first step's state has other types than its start, so each is compiled for."""
        key = jax.random.key(0)
        return key, step(key, bj.smc.tempered.init(jax.random.logistic(key, (count, size))))[0]

    count = 4096
    while True:
        clock(False)
        jax.block_until_ready(step(*step_once(count)))
        errors = []
        for seed in range(4):
            clock(True)
            errors.append(run(seed, count))
            if abs(errors[-1]) > 4 * SE:
                break
        else:
            if statistics.fmean(error**2 for error in errors) <= SE**2:
                return errors[-1]
        count *= 4


def openturns(_: None, clock: Clock) -> float:
    """Its size is set from a small run's coefficient of variation, which isn't charged to it."""
    import openturns as ot

    names = [f"x{at}" for at in range(MEMBERS)]
    load = ot.SymbolicFunction(names, [f"({'+'.join(names)}) / sqrt({MEMBERS})"])
    output = ot.CompositeRandomVector(load, ot.RandomVector(ot.Normal(MEMBERS)))

    def run(blocks: int) -> Any:
        clock(True)
        algorithm = ot.SubsetSampling(ot.ThresholdEvent(output, ot.Greater(), THRESHOLD))
        algorithm.setMaximumOuterSampling(blocks)
        algorithm.setBlockSize(1000)
        algorithm.run()
        return algorithm.getResult()

    blocks = math.ceil(10 * (run(10).getCoefficientOfVariation() / SE) ** 2)
    return float(run(blocks).getProbabilityEstimate() / CHANCE - 1)


def capped(peer: Callable[[Any, Clock], float], problem: Any, cap: float) -> tuple[float, str]:
    """A peer's seconds and a note. It is stopped once a run that it has started reaches the cap."""
    context = multiprocessing.get_context("fork")
    # A plain queue sends by a thread, which a peer that holds the interpreter's lock would delay.
    news: SimpleQueue[float | bool] = context.SimpleQueue()
    child = context.Process(target=lambda: news.put(peer(problem, news.put)))
    child.start()
    began = math.inf
    while time.perf_counter() - began < cap:
        if news.empty():
            if not child.is_alive() and news.empty():
                raise RuntimeError(f"{peer.__name__} failed")
            time.sleep(0.01)
        elif isinstance(error := news.get(), bool):
            began = time.perf_counter() if error else math.inf
        else:
            return time.perf_counter() - began, f"its error {error:+.3f}"
    child.kill()
    return cap, "unfinished, so the ratio is at least this"


def ours(config: str, error: Callable[[dict[str, Any]], float]) -> tuple[float, str]:
    path = scratch("evidence.toml")
    path.write_text(config)
    outcomes = [mh("run", path, "--seed", seed) for seed in range(1, 6)]
    assert all(outcome.result["trusted"] for outcome in outcomes)
    worst = max((error(outcome.result) for outcome in outcomes), key=abs)
    seconds = statistics.median(outcome.wall_seconds for outcome in outcomes)
    return seconds, f"our worst error of five {worst:+.3f}"


def compare(full: bool) -> Iterator[Row]:
    def rows(work: str, own: tuple[float, str], problem: Any, *peers: Any) -> Iterator[Row]:
        cap = 600.0 if full else max(5.0, 15 * own[0])
        for peer in peers:
            seconds, note = capped(peer, problem, cap)
            yield Row(work, "seconds", own[0], peer.__name__, seconds, note=f"{note}; {own[1]}")

    for problem in (mixture(10), mixture(50), periodic()):
        own = ours(problem.config(), problem.error)
        work = f"log evidence to ±{HALF_WIDTH}: {problem.name}"
        yield from rows(work, own, problem, nautilus, dynesty, blackjax)

    config = (
        f"kind = 'integrate'\nlog_integrand = 'x ~ normal(0, 1)'\n"
        f"condition = 'sum(x) / sqrt({MEMBERS}) > {THRESHOLD}'\n"
        f"variables.x = {{ size = {MEMBERS} }}\nrun.rtol = {HALF_WIDTH}"
    )
    own = ours(config, lambda it: it["value"] / CHANCE - 1)
    yield from rows(f"a probability of 1e-6 to 5%, {MEMBERS}-d", own, None, openturns)
