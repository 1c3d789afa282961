"""The Python package: what a call costs, and a NumPy density beside emcee."""

import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import arviz
import emcee
import numpy as np

import mh
from compare.common import Row, median_of, timed

Array = Any
#: Takes a point in each row.
Density = Callable[[Array], Array]

#: emcee's tunings, of which the best counts: more walkers spread its cost for each step.
WALKERS = (64, 256)
MOVES = {"stretch": emcee.moves.StretchMove, "differential evolution": emcee.moves.DEMove}


def compare(full: bool) -> Iterator[Row]:
    yield from overheads()
    for name, size, density in densities():
        ours = statistics.median(our_rate(density, size, seed) for seed in range(1, 4))
        rates = {
            f"emcee, {walkers} walkers, {move}": their_rate(density, size, walkers, move, full)
            for walkers in WALKERS
            for move in MOVES
        }
        best = max(rates, key=lambda tuning: rates[tuning])
        note = f"its default move: {max(rates[it] for it in rates if 'stretch' in it):.3g}"
        work = f"{name} in NumPy, {size} variables"
        yield Row(work, "effective draws a second", ours, best, rates[best], True, note)


def overheads() -> Iterator[Row]:
    script = (
        "import numpy, time; t = time.perf_counter(); import mh; print(time.perf_counter() - t)"
    )
    importing = median_of(5, lambda: float(subprocess.check_output([sys.executable, "-c", script])))
    yield Row("import mh, after NumPy", "ms", 1e3 * importing, "the aim", 30)

    def beyond_computing(call: Callable[[], mh.Result]) -> float:
        result, seconds = timed(call)
        return 1e3 * (seconds - float(result.seconds))

    calls: dict[str, Callable[[], mh.Result]] = {
        "integrate": lambda: mh.integrate("exp(-x^2)", x=(0, 1)),
        "sample": lambda: mh.sample("y ~ normal(m, 1)", variables={"m": {}}, data={"y": [1, 2]}),
        "chain": lambda: mh.chain([[0.9, 0.1], [0.5, 0.5]]),
    }
    for name, call in calls.items():
        ours = median_of(51, partial(beyond_computing, call))
        yield Row(f"mh.{name}", "ms beyond its computing", ours, "the aim", 1)


def our_rate(density: Density, size: int, seed: int) -> float:
    """With the default settings. The whole call is timed, and ArviZ judges the stored draws."""
    fit, seconds = timed(lambda: mh.sample(density, dimension=size, seed=seed))
    return least_ess(fit.draws["x"]) / seconds if fit.trusted else 0.0


def their_rate(density: Density, size: int, walkers: int, move: str, full: bool) -> float:
    """The first fifth of the steps is dropped, as warm-up."""
    steps = (1000 + 200 * size) * (4 if full else 1)
    sampler = emcee.EnsembleSampler(walkers, size, density, moves=MOVES[move](), vectorize=True)
    sampler.random_state = np.random.RandomState(1).get_state()
    starts = np.random.default_rng(1).uniform(-1, 1, (walkers, size))
    _, seconds = timed(lambda: sampler.run_mcmc(starts, steps))
    return least_ess(sampler.get_chain(discard=steps // 5).swapaxes(0, 1)) / seconds


def least_ess(draws: Array) -> float:
    return min(float(arviz.ess(draws[..., index])) for index in range(draws.shape[-1]))


def densities() -> Iterator[tuple[str, int, Density]]:
    yield "a banana", 2, lambda x: -0.5 * (x[:, 0] ** 2 + (x[:, 1] - x[:, 0] ** 2) ** 2)
    yield "a line with unknown noise", 3, regression()
    yield "a logistic regression", 6, logistic(6)
    yield "eight schools", 10, eight_schools
    yield "a logistic regression", 20, logistic(20)
    yield "a correlated normal", 20, autoregression


def regression() -> Density:
    random = np.random.default_rng(1)
    x = random.uniform(0, 10, 50)
    y = 4 - x + random.normal(size=50)

    def density(points: Array) -> Array:
        residuals = y - points[:, :1] - points[:, 1:2] * x
        return -len(y) * points[:, 2] - 0.5 * (residuals**2).sum(axis=1) * np.exp(-2 * points[:, 2])

    return density


def logistic(size: int) -> Density:
    random = np.random.default_rng(size)
    predictors = random.normal(size=(size, 200))
    odds = random.normal(0, 0.5, size) @ predictors
    signed = predictors * np.where(random.logistic(size=200) < odds, -1, 1)
    return lambda x: -np.log1p(np.exp(x @ signed)).sum(axis=1) - (x**2).sum(axis=1) / 8


def eight_schools(points: Array) -> Array:
    effect = np.array([28, 8, -3, 7, -1, 1, 18, 12])
    sd = np.array([15, 10, 16, 11, 9, 11, 10, 18])
    z, mu, tau = points[:, :8], points[:, 8:9], np.exp(points[:, 9:])
    squares = (z**2 + ((effect - mu - tau * z) / sd) ** 2).sum(axis=1)
    return points[:, 9] - np.log1p((tau[:, 0] / 5) ** 2) - mu[:, 0] ** 2 / 50 - squares / 2


def autoregression(x: Array, rho: float = 0.9) -> Array:
    squares = ((x[:, 1:] - rho * x[:, :-1]) ** 2).sum(axis=1)
    return -0.5 * (x[:, 0] ** 2 + squares / (1 - rho**2))
