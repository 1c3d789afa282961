"""Seeded synthetic data for the larger models: one table of named columns for each."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

Table = dict[str, np.ndarray]
SEED = 20270102


def coin(rng: Generator, log_odds: np.ndarray) -> np.ndarray:
    return (rng.logistic(size=log_odds.shape) < log_odds).astype(int)


def crossed(rng: Generator) -> Table:
    rows = 20_000
    subject, item = rng.integers(300, size=rows), rng.integers(100, size=rows)
    x1, x2 = rng.normal(size=(2, rows)).round(4)
    effects = rng.normal(0, 0.8, 300)[subject] + rng.normal(0, 0.5, 100)[item]
    y = coin(rng, -0.4 + 0.6 * x1 - 0.3 * x2 + effects)
    return {"subject": subject + 1, "item": item + 1, "x1": x1, "x2": x2, "y": y}


def irt(rng: Generator) -> Table:
    person, item = np.divmod(np.arange(500 * 40), 40)
    theta, a, b = rng.normal(size=500), rng.lognormal(0, 0.4, 40), rng.normal(0.2, 1, 40)
    y = coin(rng, a[item] * (theta[person] - b[item]))
    return {"person": person + 1, "item": item + 1, "y": y}


def volatility(rng: Generator) -> Table:
    phi, path = 0.95, 0.25 * rng.normal(size=1000)
    path[0] /= np.sqrt(1 - phi**2)
    for t in range(1, len(path)):
        path[t] += phi * path[t - 1]
    return {"y": rng.normal(0, np.exp((path - 1) / 2)).round(6)}


def horseshoe(rng: Generator) -> Table:
    x = rng.normal(size=(200, 200)).round(4)
    beta = np.zeros(200)
    beta[:10] = np.linspace(0.3, 2, 10) * rng.choice([-1, 1], 10)
    columns = {f"x{k + 1}": column for k, column in enumerate(x.T)}
    return columns | {"y": rng.normal(0.5 + x @ beta).round(6)}


def poisson(rng: Generator) -> Table:
    group = np.repeat(np.arange(5000), 4)
    x = rng.normal(size=len(group)).round(4)
    y = rng.poisson(np.exp(0.3 + 0.4 * x + rng.normal(0, 0.5, 5000)[group]))
    return {"group": group + 1, "x": x, "y": y}


def garch(rng: Generator) -> Table:
    shocks, variance = rng.normal(size=2000), 1.0
    for t in range(len(shocks)):
        shocks[t] *= np.sqrt(variance)
        variance = 0.05 + 0.1 * shocks[t] ** 2 + 0.85 * variance
    return {"y": (0.05 + shocks).round(6)}


MAKERS: dict[str, Callable[[Generator], Table]] = {
    maker.__name__: maker for maker in (crossed, irt, volatility, horseshoe, poisson, garch)
}


def make(model: str) -> Table:
    return MAKERS[model](np.random.default_rng(SEED))


def write_csv(table: Table, path: Path) -> None:
    rows = np.column_stack(list(table.values()))
    np.savetxt(path, rows, fmt="%.10g", delimiter=",", header=",".join(table), comments="")


def as_data(table: Table) -> dict[str, Any]:
    """The table as the peers take it: with its length, and a wide design as one matrix."""
    data: dict[str, Any] = {"N": len(table["y"])}
    design = [column for name, column in table.items() if name.startswith("x")]
    if len(design) > 2:
        return data | {"K": len(design), "X": np.column_stack(design), "y": table["y"]}
    return data | table
