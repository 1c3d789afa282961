"""Regressions on generated data, in log densities a second, against JAX.

`mh` takes random-walk steps, and its time counts compiling, proposing and diagnostics. JAX only
evaluates, already compiled, at as many points as `mh` has chains, shared between the cores.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from compare.common import CORES, Row, median_of, mh, scratch, timed

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_num_cpu_devices", CORES)

CHAINS = 64
#: Steps times rows, for a narrow regression; a wide one takes fewer.
WORK = 2e7


@dataclass(frozen=True)
class Family:
    """A likelihood for the 0 or 1 in `y`, with `eta` for the linear predictor."""

    formula: str
    log_likelihood: Callable[[jax.Array, jax.Array], jax.Array]


FAMILIES = {
    "logistic": Family("bernoulli_logit(eta)", lambda y, eta: -jax.nn.softplus((1 - 2 * y) * eta)),
    "Poisson": Family("poisson_log(eta)", lambda y, eta: y * eta - jnp.exp(eta)),
    "probit": Family(
        "bernoulli(Phi(eta))", lambda y, eta: jax.scipy.special.log_ndtr((2 * y - 1) * eta)
    ),
    "Student's t": Family(
        "student_t(4, eta, 1)", lambda y, eta: -2.5 * jnp.log1p((y - eta) ** 2 / 4)
    ),
}
#: A family, rows and coefficients.
CASES = [(name, 10_000, 5) for name in FAMILIES] + [
    ("logistic", 3_000, 300),
    ("logistic", 200_000, 20),
]


def compare(full: bool) -> Iterator[Row]:
    for name, rows, width in CASES + [("logistic", 1_000_000, 5)] * full:
        random = np.random.default_rng(1)
        x, y = random.normal(size=(rows, width)).round(4), random.uniform(size=rows).round()
        steps = max(32, int(WORK / rows / (1 + width / 30)))
        config = write_config(FAMILIES[name], x, y, steps)
        yield Row(
            f"{name} regression, {rows:,} rows by {width}",
            "log densities a second",
            our_rate(config),
            "JAX",
            jax_rate(FAMILIES[name], x, y, max(2, steps // 20)),
            higher_is_better=True,
        )


def write_config(
    family: Family, x: NDArray[np.float64], y: NDArray[np.float64], steps: int
) -> Path:
    width = x.shape[1]
    header = ",".join(["y", *(f"x{column + 1}" for column in range(width))])
    table = np.column_stack([y, x])
    np.savetxt(scratch("regression.csv"), table, "%g", ",", header=header, comments="")
    config = scratch("regression.toml")
    config.write_text(f"""
        kind = "sample"
        data = "regression.csv"
        log_density = "y ~ {family.formula}"
        define.eta = "dot(b, x1..x{width})"
        variables.b = {{ size = {width}, start = 0 }}
        sampler = {{ method = "normal", scale = 0.001 }}
        run = {{ chains = {CHAINS}, warmup = 0, steps = {steps} }}
    """)
    return config


def our_rate(config: Path) -> float:
    def once() -> float:
        result = mh("run", config).result
        return float(result["total_steps"] / result["seconds"])

    return median_of(3, once)


def jax_rate(family: Family, x: NDArray[np.float64], y: NDArray[np.float64], calls: int) -> float:
    evaluate = jax.pmap(lambda b, x, y: family.log_likelihood(y[:, None], x @ b).sum(axis=0))
    points = np.random.default_rng(2).normal(0, 0.01, (CORES, x.shape[1], CHAINS // CORES))
    arguments = jax.pmap(lambda *arrays: arrays)(
        points, np.stack([x] * CORES), np.stack([y] * CORES)
    )
    evaluate(*arguments).block_until_ready()

    def work() -> None:
        jax.block_until_ready([evaluate(*arguments) for _ in range(calls)])

    return median_of(3, lambda: calls * CHAINS / timed(work)[1])
