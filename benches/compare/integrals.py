"""Integrals, against vegas and SciPy's `qmc_quad` and `cubature`.

Each peer's effort is raised until its own error bound meets the tolerance, and only that last
attempt is timed. `mh` is charged for all of its search.
"""

import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import gvar
import numpy as np
import vegas
from numpy.typing import NDArray
from scipy.integrate import cubature, qmc_quad
from scipy.stats import qmc

from compare.common import Outcome, Row, median_of, mh, scratch, timed

Floats = NDArray[np.float64]
# An estimate and two standard errors.
Bounded = tuple[float, float]

TEXTBOOK = "x*y*z * log(x + 2*y + 3*z) * sin(x + y + z)"


@dataclass(frozen=True)
class Integral:
    """A function on the unit cube, as a formula in `x` and as NumPy code on rows of coordinates."""

    dimension: int
    formula: str
    function: Callable[[Floats], Floats]
    rtol: float = 0.0
    atol: float = 0.0

    def is_met(self, result: Bounded) -> bool:
        return 0 < result[1] <= max(self.atol, self.rtol * abs(result[0]))


def compare(full: bool) -> Iterator[Row]:
    np.seterr(all="ignore")  # `qmc_quad` tries the corners first.
    yield from textbook()
    yield from genz_families(draws=3 if full else 1)
    yield from few_dimensions()


def textbook() -> Iterator[Row]:
    def function(x: Floats) -> Floats:
        return np.asarray(
            x[0] * x[1] * x[2] * np.log(x[0] + 2 * x[1] + 3 * x[2]) * np.sin(x.sum(0))
        )

    formula = "prod(x) * log(x[1] + 2*x[2] + 3*x[3]) * sin(sum(x))"
    integral, work = Integral(3, formula, function, atol=1e-5), "textbook integral to 1e-5"
    seconds = our_seconds(integral)
    yield Row(work, "computing, s", seconds, "vegas", vegas_seconds(integral))
    yield Row(work, "computing, s", seconds, "qmc_quad", qmc_seconds(integral))
    yield Row(work, "computing, s", seconds, "cubature", cubature_seconds(integral))

    script = (
        "from numpy import log, sin; from scipy.integrate import cubature\n"
        f"f = lambda x, y, z: {TEXTBOOK}\n"
        "print(cubature(lambda p: f(*p.T), [0]*3, [1]*3, rule='gk15', atol=1e-5, rtol=0).estimate)"
    )
    scipy = partial(subprocess.run, [sys.executable, "-c", script], check=True, capture_output=True)
    ours = partial(mh, "integrate", TEXTBOOK, "x=0..1", "y=0..1", "z=0..1", "--atol", 1e-5)
    whole = median_of(9, lambda: ours().wall_seconds)
    yield Row(work, "whole process, s", whole, "cubature", median_of(3, lambda: timed(scipy)[1]))


def genz_families(draws: int) -> Iterator[Row]:
    measure, peer = "computing, s", "the better of vegas and qmc_quad"
    every: list[tuple[float, float]] = []
    for family in DIFFICULTY:
        integrals = [
            genz(family, size, seed, 1e-3) for size in (5, 10, 20) for seed in range(draws)
        ]
        pairs = [(our_seconds(one), best_peer_seconds(one)) for one in integrals]
        every += pairs
        ours, theirs = map(statistics.geometric_mean, zip(*pairs, strict=True))
        yield Row(f"Genz {family}, 5-d to 20-d, to 0.1%", measure, ours, peer, theirs)
    ours, theirs = map(statistics.geometric_mean, zip(*every, strict=True))
    yield Row("all Genz families", measure, ours, peer, theirs, note="geometric mean")


def few_dimensions() -> Iterator[Row]:
    for family, rtol in (("Gaussian", 1e-4), ("Gaussian", 1e-8), ("kinked", 1e-4)):
        for size in (1, 2, 3):
            integral = genz(family, size, 0, rtol)
            work = f"Genz {family}, {size}-d, to {rtol:.0e}"
            yield Row(
                work, "computing, s", our_seconds(integral), "cubature", cubature_seconds(integral)
            )


# What the rates of a family's member add up to.
DIFFICULTY = {
    "oscillatory": 9.0,
    "product peak": 7.25,
    "corner peak": 1.85,
    "Gaussian": 7.03,
    "kinked": 20.4,
    "discontinuous": 4.3,
}


def genz(family: str, size: int, seed: int, rtol: float) -> Integral:
    rates, centres = np.random.default_rng([seed, size]).random((2, size))
    rates *= DIFFICULTY[family] / rates.sum()
    c, w, phase = rates.tolist(), centres.tolist(), 2 * np.pi * centres[0]
    rate, centre = rates[:, None], centres[:, None]
    forms: dict[str, tuple[str, Callable[[Floats], Floats]]] = {
        "oscillatory": (f"cos({phase} + dot({c}, x))", lambda x: np.cos(phase + rates @ x)),
        "product peak": (
            f"prod(1 / ({c}^-2 + (x - {w})^2))",
            lambda x: 1 / (rate**-2 + (x - centre) ** 2).prod(0),
        ),
        "corner peak": (f"(1 + dot({c}, x))^-{size + 1}", lambda x: (1 + rates @ x) ** (-size - 1)),
        "Gaussian": (
            f"exp(-sum(({c} * (x - {w}))^2))",
            lambda x: np.exp(-(rates**2) @ (x - centre) ** 2),
        ),
        "kinked": (f"exp(-dot({c}, abs(x - {w})))", lambda x: np.exp(-rates @ np.abs(x - centre))),
        "discontinuous": (
            f"prod(x[1:2] < {w[:2]}) * exp(dot({c}, x))",
            lambda x: (x[:2] < centre[:2]).all(0) * np.exp(rates @ x),
        ),
    }
    return Integral(size, *forms[family], rtol=rtol)


def our_seconds(integral: Integral) -> float:
    config = scratch("integral.toml")
    config.write_text(
        f"kind = 'integrate'\nintegrand = '{integral.formula}'\n"
        f"variables.x = {{ size = {integral.dimension}, min = 0, max = 1 }}\n"
        f"run = {{ rtol = {integral.rtol}, atol = {integral.atol} }}\n"
    )
    runs: list[Outcome] = [mh("run", config, "--seed", seed) for seed in range(1, 6)]
    # The two forms must be the same function.
    value, bound = by_qmc(integral, 2**10)
    for run in runs:
        assert run.result["trusted"]
        assert abs(run.result["value"] - value) < 5 * (bound + run.result["se"]) + 1e-12
    return float(statistics.median(run.result["seconds"] for run in runs))


def best_peer_seconds(integral: Integral) -> float:
    seconds = qmc_seconds(integral)
    return min(seconds, vegas_seconds(integral, give_up=seconds))


def qmc_seconds(integral: Integral) -> float:
    return least_seconds(integral, by_qmc, [2**power for power in range(6, 23)])


def vegas_seconds(integral: Integral, give_up: float = np.inf) -> float:
    efforts = [int(1000 * 1.4**power) for power in range(30)]
    return least_seconds(integral, by_vegas, efforts, give_up)


def cubature_seconds(integral: Integral) -> float:
    def seconds(rule: str) -> float:
        ends = [0] * integral.dimension, [1] * integral.dimension
        options = {"rule": rule, "rtol": integral.rtol, "atol": integral.atol}
        run = partial(cubature, lambda points: integral.function(points.T), *ends, **options)
        first = timed(run)[1]
        return first if first > 0.3 else median_of(3, lambda: timed(run)[1])

    return min(map(seconds, ["gk15", "genz-malik" if integral.dimension > 1 else "gk21"]))


def least_seconds(
    integral: Integral,
    attempt: Callable[[Integral, int], Bounded],
    efforts: list[int],
    give_up: float = np.inf,
) -> float:
    """The time of the least effort that meets the tolerance, or of one slower than `give_up`."""
    for effort in efforts:
        run = partial(attempt, integral, effort)
        result, seconds = timed(run)
        if integral.is_met(result) or seconds > 2 * give_up:
            break
    return min(seconds, timed(run)[1])


def by_qmc(integral: Integral, points: int) -> Bounded:
    size = integral.dimension

    def function(x: Floats) -> Floats:
        return integral.function(x.reshape(size, -1)).reshape(x.shape[1:])

    result = qmc_quad(
        function, [0] * size, [1] * size, n_points=points, qrng=qmc.Sobol(size, seed=1)
    )
    return result.integral, 2 * result.standard_error


def by_vegas(integral: Integral, evaluations: int) -> Bounded:
    gvar.ranseed(1)
    function = vegas.rbatchintegrand(lambda x: integral.function(np.asarray(x)))
    integrator = vegas.Integrator([[0, 1]] * integral.dimension)
    integrator(function, nitn=4, neval=evaluations // 10)
    result = integrator(function, nitn=2, neval=evaluations)
    return result.mean, 2 * result.sdev
