"""Formulas against SciPy, CMA-ES and HiGHS, and penalty QUBOs against dwave's tabu search.

A peer runs on one thread, and is timed by the processor time that it takes, without imports or
compiling. Our time includes compiling the formula. Every value is recomputed here.
"""

import contextlib
import itertools
import json
import math
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .common import Row, mh, scratch

TOLERANCE = 1e-5
FUNCTION_SECONDS = 5.0
# Instances are drawn from this seed up. The searches were developed on those below it.
FIRST_SEED = 1000


def compare(full: bool) -> Iterator[Row]:
    """`full` takes ten seeds in place of three, and functions of 20 variables too."""
    from threadpoolctl import threadpool_limits

    seeds = range(FIRST_SEED, FIRST_SEED + (10 if full else 3))
    with threadpool_limits(1):
        yield from functions((10, 20, 30) if full else (10, 30), seeds)
        yield from assignments(seeds if full else seeds[:1])
        yield from knapsacks(seeds)
        yield from penalties(seeds)


def config(name: str, text: str, **vectors: Any) -> Path:
    """A config of `kind = "optimise"` that defines these vectors."""
    path = scratch(f"{name}.toml")
    lines = [f"{key} = {json.dumps(np.ravel(values).tolist())}" for key, values in vectors.items()]
    path.write_text("\n".join(['kind = "optimise"', text, "[define]", *lines]))
    return path


def rastrigin(z: Any) -> Any:
    return np.sum(z * z + 10 - 10 * np.cos(2 * np.pi * z))


def ackley(z: Any) -> Any:
    bowl, ripples = np.sqrt(np.mean(z * z)), np.mean(np.cos(2 * np.pi * z))
    return 20 + np.e - 20 * np.exp(-0.2 * bowl) - np.exp(ripples)


def griewank(z: Any) -> Any:
    return 1 + np.sum(z * z) / 4000 - np.prod(np.cos(z / np.sqrt(np.arange(1, len(z) + 1))))


def schwefel(z: Any) -> Any:
    return np.sum(418.9828872724338 - z * np.sin(np.sqrt(np.abs(z))))


def rosenbrock(z: Any) -> Any:
    return np.sum(100 * (z[1:] - z[:-1] ** 2) ** 2 + (1 - z[:-1]) ** 2)


# Each has the least value 0. With it are its formula and the half-width of its usual box.
FUNCTIONS: dict[Callable[[Any], Any], tuple[str, float]] = {
    rastrigin: ("sum(z^2 + 10 - 10 * cos(2 * pi * z))", 5.12),
    ackley: ("20 + e - 20 * exp(-0.2 * sqrt(mean(z^2))) - exp(mean(cos(2 * pi * z)))", 32.768),
    griewank: ("1 + sum(z^2) / 4000 - prod(cos(z / sqrt(1:n)))", 600.0),
    schwefel: ("sum(418.9828872724338 - z * sin(sqrt(abs(z))))", 500.0),
    rosenbrock: ("sum(100 * (z[2:n] - z[1:n-1]^2)^2 + (1 - z[1:n-1])^2)", 5.0),
}


class Finished(Exception):
    """A peer has reached the least value, or run out of time."""


@dataclass(frozen=True)
class Shifted:
    """A function of `x - shift` in a box."""

    function: Callable[[Any], Any]
    shift: Any
    low: Any
    high: Any
    seed: int

    @classmethod
    def draw(cls, function: Callable[[Any], Any], size: int, seed: int) -> "Shifted":
        """Schwefel's function is lower outside its box, so that box moves with it."""
        half = FUNCTIONS[function][1]
        shift = np.random.default_rng(seed).uniform(-0.6 * half, 0.6 * half, size)
        middle = shift * (function is schwefel)
        return cls(function, shift, middle - half, middle + half, seed)

    def ours(self) -> float:
        """The seconds to the least value, or infinity."""
        text = f'minimise = "{FUNCTIONS[self.function][0]}"\n'
        text += 'variables.x = { min = "low", max = "high" }'
        path = config("function", text, shift=self.shift, low=self.low, high=self.high)
        flags = ("--set", "define.z=x - shift", "--set", "define.n=len(shift)", "--seed", self.seed)
        limits = ("--set", f"run.goal={TOLERANCE}", "--time", f"{FUNCTION_SECONDS}s")
        result = mh("run", path, *flags, *limits).result
        value = self.function(np.array(result["point"]["x"]) - self.shift)
        return float(result["seconds"]) if value <= TOLERANCE * (1 + 1e-6) else math.inf

    def theirs(self, peer: Callable[..., None], compiled: Any) -> float:
        """The same for a peer, which is restarted until its time is up."""
        start, seconds = time.process_time(), math.inf

        def watched(values: Any, least: float) -> Any:
            nonlocal seconds
            spent = time.process_time() - start
            if least <= TOLERANCE:
                seconds = spent
            if least <= TOLERANCE or spent > FUNCTION_SECONDS:
                raise Finished
            return values

        def one(x: Any) -> Any:
            return watched(value := compiled[0](x, self.shift), value)

        def many(rows: Any) -> Any:
            values = compiled[1](np.ascontiguousarray(np.atleast_2d(rows)), self.shift)
            return watched(values, values.min())

        generator = np.random.default_rng(self.seed)
        with contextlib.suppress(Finished):
            while True:
                peer(self, one, many, generator)
        return seconds


def dual_annealing(problem: Shifted, one: Any, _: Any, generator: Any) -> None:
    from scipy import optimize

    optimize.dual_annealing(one, optimize.Bounds(problem.low, problem.high), rng=generator)


def differential_evolution(problem: Shifted, _: Any, many: Any, generator: Any) -> None:
    from scipy import optimize

    bounds = optimize.Bounds(problem.low, problem.high)
    options = {"vectorized": True, "updating": "deferred", "maxiter": 10**6, "rng": generator}
    optimize.differential_evolution(lambda columns: many(columns.T), bounds, **options)


def cma_es(problem: Shifted, _: Any, many: Any, generator: Any) -> None:
    import cma

    options = {"bounds": [problem.low, problem.high], "verbose": -9, "verb_log": 0}
    cma.fmin2(
        None,
        lambda: generator.uniform(problem.low, problem.high),
        0.25 * (problem.high - problem.low)[0],
        options | {"seed": int(generator.integers(1, 2**31))},
        parallel_objective=lambda rows: list(many(np.array(rows))),
        restarts=9,
    )


def compile_function(function: Callable[[Any], Any]) -> tuple[Any, Any]:
    """Machine code for the shifted function of one point, and of a point in each row."""
    import numba

    inner = numba.njit(function)
    one = numba.njit(lambda x, shift: inner(x - shift))
    many = numba.njit(lambda rows, shift: np.array([inner(x - shift) for x in rows]))
    one(np.ones(2), np.zeros(2)), many(np.ones((2, 2)), np.zeros(2))
    return one, many


def functions(sizes: tuple[int, ...], seeds: range) -> Iterator[Row]:
    """Against the peer that succeeds most often, or else soonest. A failure counts as the limit."""
    import cma  # noqa: F401
    import scipy.optimize  # noqa: F401

    def score(times: list[float]) -> tuple[int, float]:
        capped = [min(seconds, FUNCTION_SECONDS) for seconds in times]
        return times.count(math.inf), statistics.geometric_mean(capped)

    rows = []
    for function in FUNCTIONS:
        compiled = compile_function(function)
        for size in sizes:
            problems = [Shifted.draw(function, size, seed) for seed in seeds]
            (missed, theirs), peer = min(
                (score([problem.theirs(peer, compiled) for problem in problems]), peer.__name__)
                for peer in (dual_annealing, differential_evolution, cma_es)
            )
            failed, ours = score([problem.ours() for problem in problems])
            note = f"of {len(seeds)} runs, mh missed {failed} and the peer {missed}"
            work = f"{function.__name__.title()}, {size} variables"
            rows.append(Row(work, "seconds to within 1e-5", ours, peer, theirs, note=note))
            yield rows[-1]
    ours = statistics.geometric_mean(row.ours for row in rows)
    theirs = statistics.geometric_mean(row.theirs for row in rows)
    yield Row("all those functions", "geometric mean of seconds", ours, "the best peer", theirs)


def assignment(family: str, size: int, seed: int) -> tuple[Any, Any]:
    """Flows and distances, after Taillard's uniform and clustered instances and Nugent's grids."""
    generator = np.random.default_rng(seed)

    def symmetric(matrix: Any) -> Any:
        return np.triu(matrix, 1) + np.triu(matrix, 1).T

    if family == "uniform":
        flows, distances = generator.integers(0, 100, (2, size, size))
        return symmetric(flows), symmetric(distances)
    if family == "grid":
        places = np.array(divmod(np.arange(size), 5 if size < 50 else 10)).T
        flows = generator.choice([0, 0, 0, 1, 2, 2, 5, 5, 10], (size, size))
        return symmetric(flows), np.abs(places[:, None] - places).sum(axis=2)
    centres = generator.uniform(0, 1000, (size // 10 + 2, 2))
    places = generator.choice(centres, size) + generator.normal(0, 40, (size, 2))
    flows = (10 ** generator.uniform(-4, 4, (size, size))).astype(int) * (
        1 - np.eye(size, dtype=int)
    )
    return flows, np.linalg.norm(places[:, None] - places, axis=2).astype(int)


def our_assignment(flows: Any, distances: Any, *flags: object) -> int:
    """The cost of the answer that `mh` gives."""
    size, table = len(flows), scratch("assignment.csv")
    rows = np.column_stack(
        [*(np.indices((size, size)).reshape(2, -1) + 1), flows.flat, distances.flat]
    )
    np.savetxt(table, rows, "%d", ",", header="i,j,flow,distance", comments="")
    text = f'data = "{table.name}"\nminimise = "sum(flow * distance[{size} * (p[i] - 1) + p[j]])"\n'
    text += f'variables.p = {{ type = "permutation", size = {size} }}'
    places = np.array(mh("run", config("assignment", text), *flags).result["point"]["p"]) - 1
    assert sorted(places) == list(range(size))
    return int((flows * distances[np.ix_(places, places)]).sum())


def their_assignment(flows: Any, distances: Any, method: str, seed: int) -> int:
    """The best cost from random restarts for ten seconds."""
    from scipy.optimize import quadratic_assignment

    options: dict[str, Any] = {"rng": np.random.default_rng(seed)}
    costs, start = [], time.process_time()
    while time.process_time() - start < 10:
        costs.append(quadratic_assignment(1.0 * flows, 1.0 * distances, method, options).fun)
        options |= {"P0": "randomized"} if method == "faq" else {}
    return round(min(costs))


def assignments(seeds: range) -> Iterator[Row]:
    """One second against ten. `2opt` is too slow to be of use past the smallest size."""
    for family, size, seed in itertools.product(
        ("uniform", "grid", "clustered"), (20, 50, 100), seeds
    ):
        problem = assignment(family, size, seed)
        methods = ("faq", "2opt") if size == 20 else ("faq",)
        theirs, method = min((their_assignment(*problem, it, seed), it) for it in methods)
        ours = our_assignment(*problem, "--time", "1s", "--seed", seed)
        work = f"{family} assignment, {size} places"
        yield Row(work, "cost in 1 s (peer: 10 s)", ours, f"quadratic_assignment {method}", theirs)


def knapsack(budgets: int, seed: int) -> tuple[Any, Any, Any]:
    """Chu and Beasley's hard instances of 100 items, whose values follow their weights."""
    generator = np.random.default_rng([budgets, seed])
    weights = generator.integers(1, 1001, (budgets, 100))
    values = (weights.mean(axis=0) + generator.uniform(0, 500, 100)).astype(int)
    return values, weights, (weights.sum(axis=1) * (0.25, 0.5, 0.75)[seed % 3]).astype(int)


def our_knapsack(values: Any, weights: Any, limits: Any, *flags: object) -> int:
    """The value of the answer that `mh` gives."""
    conditions = [f"dot(w{budget}, x) <= {limit}" for budget, limit in enumerate(limits)]
    text = f'maximise = "dot(v, x)"\ncondition = {json.dumps(conditions)}\n'
    text += 'variables.x = { type = "bit", size = "len(v)" }'
    path = config("budgets", text, v=values, **{f"w{at}": row for at, row in enumerate(weights)})
    chosen = np.array(mh("run", path, *flags).result["point"]["x"])
    assert (weights @ chosen <= limits).all()
    return int(values @ chosen)


def their_knapsack(values: Any, weights: Any, limits: Any) -> int:
    """The optimum, as HiGHS proves it."""
    from scipy.optimize import LinearConstraint, milp

    within = LinearConstraint(weights, ub=limits)
    found = milp(
        -values, constraints=within, integrality=1, bounds=(0, 1), options={"mip_rel_gap": 0}
    )
    return round(-found.fun)


def knapsacks(seeds: range) -> Iterator[Row]:
    """The instance of each size on which one second falls furthest short of the optimum."""
    for budgets in (2, 3, 4, 5):
        problems = [knapsack(budgets, seed) for seed in seeds]
        runs = [(our_knapsack(*it, "--time", "1s"), their_knapsack(*it)) for it in problems]
        ours, best = min(runs, key=lambda run: run[0] / run[1])
        exact = sum(ours == best for ours, best in runs)
        note = f"{100 * (1 - ours / best):.3f}% short; {exact} of {len(runs)} were optimal"
        work = f"100 items, {budgets} budgets"
        yield Row(work, "value in 1 s, at worst", ours, "HiGHS's optimum", best, True, note)


def penalised(costs: Any, rows: Any, totals: Any, weight: float) -> Any:
    """The upper triangle of `x'·costs·x + weight × |rows·x − totals|²`, less its constant."""
    matrix = costs + weight * (rows.T @ rows - 2 * np.diag(totals @ rows))
    return np.triu(matrix + matrix.T) - np.diag(np.diag(matrix))


def penalty_qubo(family: str, size: int, seed: int) -> Any:
    """Problems as they are posed to QUBO solvers: with one-hot rows, or with slack bits."""
    generator = np.random.default_rng(seed)
    if family == "knapsack":
        values, weights = generator.integers(1, 50, (2, size))
        limit = int(weights.sum() // 3)
        row = np.append(weights, 2 ** np.arange(limit.bit_length()))
        costs = np.diag(np.pad(-values, (0, len(row) - size)))
        return penalised(costs, row[None], np.array([limit]), values.max())
    same, ones = np.eye(size, dtype=int), np.ones((1, size), dtype=int)
    rows = np.vstack([np.kron(same, ones), np.kron(ones, same)])
    if family == "assignment":
        costs = np.diag(generator.integers(1, 100, size * size))
    else:
        places = generator.uniform(0, 100, (size, 2))
        distances = np.linalg.norm(places[:, None] - places, axis=2).astype(int)
        costs = np.kron(np.roll(same, 1, axis=1), distances)
    return penalised(costs, rows, np.ones(2 * size, dtype=int), costs.max() + 1)


def penalties(seeds: range) -> Iterator[Row]:
    """The mean value over the seeds' instances, in half of the peer's time."""
    import dimod
    from dwave.samplers import TabuSampler

    sizes = {"assignment": (10, 20), "tour": (10, 20), "knapsack": (50, 200)}
    for family, size in ((name, size) for name, own in sizes.items() for size in own):
        runs = []
        for seed in seeds:
            matrix, path = penalty_qubo(family, size, seed), scratch("penalties.csv")
            ends = np.nonzero(matrix)
            terms = np.column_stack([ends[0] + 1, ends[1] + 1, matrix[ends]])
            np.savetxt(path, terms, "%d", ",", header="from,to,weight", comments="")
            model = dimod.BQM(matrix.astype(float), "BINARY")
            theirs = TabuSampler().sample(model, timeout=1000, seed=seed).first.energy
            result = mh("qubo", path, "--time", "0.5s", "--seed", seed).result
            names = result.get("variables") or range(1, len(matrix) + 1)
            bits = {
                int(name) - 1: bit for name, bit in zip(names, result["assignment"], strict=True)
            }
            runs.append((model.energy(bits), theirs))
        lead = statistics.mean(theirs - ours for ours, theirs in runs)
        matched = sum(ours <= theirs for ours, theirs in runs)
        note = f"as low on {matched} of {len(runs)}, and lower by {lead:.3g} on average"
        ours, theirs = (round(statistics.mean(side)) for side in zip(*runs, strict=True))
        work = f"{family} QUBO, {len(matrix)} bits"
        yield Row(work, "value in 0.5 s (peer: 1 s)", ours, "dwave tabu", theirs, note=note)
