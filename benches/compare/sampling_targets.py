"""The densities of `models/`, written for the peers.

Each takes an array module (NumPy, JAX or PyTensor) and one point. A positive scale is sampled as
its logarithm, with the Jacobian.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from compare.common import reference

Array = Any
RHO = 0.9


@dataclass(frozen=True)
class Target:
    name: str
    size: int
    log_density: Callable[[Any, Array], Array]
    #: The same as a scalar loop, which Numba compiles to faster code than it does arrays.
    loop: Callable[[Array], float]
    #: From draws to the quantities that are reported, along the last axis.
    reported: Callable[[Array], Array] = np.asarray
    data: Path | None = None
    #: Whether NUTS does better with a full covariance.
    correlated: bool = True
    #: The size of a random walk's step, where the textbook gives one. Otherwise it is tuned.
    step: float | None = None


def targets() -> list[Target]:
    """All five, or the two that need no data if `MH_REFERENCE_DATA` isn't set."""
    found = [bimodal(), gauss20()]
    for folder, build in [
        ("posteriors/eight_schools", eight_schools),
        ("posteriors/kidiq", kidiq),
        ("wells", wells),
    ]:
        if path := reference(folder):
            found.append(build(path / "data.csv"))
    return found


def columns(path: Path, *names: str) -> list[Array]:
    table = np.genfromtxt(path, delimiter=",", names=True)
    return [np.ascontiguousarray(table[name]) for name in names]


def bimodal() -> Target:
    def loop(point: Array) -> Array:
        x, y = point[0], point[1]
        return -0.5 * (x * x * y * y + x * x + y * y - 8 * (x + y))

    return Target("bimodal", 2, lambda _, point: loop(point), loop, correlated=False, step=2.0)


def gauss20() -> Target:
    def log_density(_: Any, x: Array) -> Array:
        return -0.5 * (x[0] ** 2 + ((x[1:] - RHO * x[:-1]) ** 2).sum() / (1 - RHO**2))

    def loop(x: Array) -> Array:
        squares = 0.0
        for index in range(1, 20):
            squares += (x[index] - RHO * x[index - 1]) ** 2
        return -0.5 * (x[0] ** 2 + squares / (1 - RHO**2))

    return Target("gauss20", 20, log_density, loop)


def eight_schools(data: Path) -> Target:
    effect, sd = columns(data, "y", "sigma")

    def log_density(xp: Any, point: Array) -> Array:
        z, mu, tau = point[:8], point[8], xp.exp(point[9])
        squares = (z**2 + ((effect - mu - tau * z) / sd) ** 2).sum()
        return point[9] - xp.log1p((tau / 5) ** 2) - mu**2 / 50 - squares / 2

    def loop(point: Array) -> Array:
        mu, tau, squares = point[8], math.exp(point[9]), 0.0
        for school in range(8):
            z = point[school]
            squares += z**2 + ((effect[school] - mu - tau * z) / sd[school]) ** 2
        return point[9] - math.log(1 + (tau / 5) ** 2) - mu**2 / 50 - squares / 2

    def reported(draws: Array) -> Array:
        mu, tau = draws[..., 8:9], np.exp(draws[..., 9:])
        return np.concatenate([mu + tau * draws[..., :8], mu, tau], axis=-1)

    return Target("eight_schools", 10, log_density, loop, reported, data, correlated=False)


def kidiq(data: Path) -> Target:
    score, iq = columns(data, "kid_score", "mom_iq")

    def log_density(xp: Any, point: Array) -> Array:
        variance, squares = xp.exp(2 * point[2]), ((score - point[0] - point[1] * iq) ** 2).sum()
        return (1 - len(iq)) * point[2] - xp.log1p(variance / 2.5**2) - squares / (2 * variance)

    def loop(point: Array) -> Array:
        intercept, slope, variance, squares = point[0], point[1], math.exp(2 * point[2]), 0.0
        for row in range(len(iq)):
            squares += (score[row] - intercept - slope * iq[row]) ** 2
        return (1 - len(iq)) * point[2] - math.log(1 + variance / 2.5**2) - squares / (2 * variance)

    def reported(draws: Array) -> Array:
        return np.concatenate([draws[..., :2], np.exp(draws[..., 2:])], axis=-1)

    return Target("kidiq", 3, log_density, loop, reported, data)


def wells(data: Path) -> Target:
    switched, dist, arsenic, assoc, educ = columns(
        data, "switched", "dist", "arsenic", "assoc", "educ"
    )
    far, toxic = (dist - dist.mean()) / 100, arsenic - arsenic.mean()
    predictors = np.array([np.ones_like(far), far, toxic, far * toxic, assoc, educ / 4])
    signed = predictors * (1 - 2 * switched)
    rows = np.ascontiguousarray(signed.T)

    def log_density(xp: Any, point: Array) -> Array:
        return -xp.log(1 + xp.exp(point @ signed)).sum()

    def loop(point: Array) -> Array:
        total = 0.0
        for row in range(len(rows)):
            log_odds = 0.0
            for column in range(6):
                log_odds += rows[row, column] * point[column]
            total -= math.log(1 + math.exp(log_odds))
        return total

    return Target("wells", 6, log_density, loop, data=data)
