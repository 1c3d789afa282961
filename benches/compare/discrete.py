"""Knapsacks against OR-Tools, cuts against dwave-samplers, and an Ising model against numba.

A peer's time leaves out imports, reading and compiling. For knapsacks and the Ising model so does
ours; a cut's budget covers the whole command. Every objective is recomputed here.
"""

import csv
import functools
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .common import ROOT, Row, median_of, mh, reference, timed

SEEDS = range(1, 6)
KNAPSACK_SECONDS = 2.0


def compare(full: bool) -> Iterator[Row]:
    """Every comparison for which the instances are at hand; `full` adds none."""
    yield from ising()
    if folder := reference("knapsack"):
        yield from knapsacks(folder)
    if folder := reference("maxcut"):
        yield from cuts(folder)


def optima(folder: Path) -> list[dict[str, str]]:
    """The instances of a folder, with their best known values."""
    with (folder / "optima.csv").open() as file:
        return list(csv.DictReader(file))


@dataclass(frozen=True)
class Knapsack:
    """An instance with whole values and weights."""

    values: list[int]
    weights: list[int]
    capacity: int

    @classmethod
    def read(cls, path: Path) -> "Knapsack":
        """Either benchmark layout."""
        head, *rows = ([*map(int, line.split())] for line in path.read_text().splitlines())
        items = rows[: head[0]]
        capacity = head[1] if len(head) == 2 else rows[head[0]][0]
        return cls([item[-2] for item in items], [item[-1] for item in items], capacity)

    def value(self, chosen: list[int]) -> int:
        """The value of a set, which must fit."""
        assert sum(self.weights[item] for item in chosen) <= self.capacity
        return sum(self.values[item] for item in chosen)


def knapsacks(folder: Path) -> Iterator[Row]:
    """Time to the optimum on the large classic instances, and shortfall on the hard ones."""
    for entry in optima(folder):
        is_hard = entry["kind"] == "jooken-hard"
        if not is_hard and entry["size"] != "10000":
            continue
        path, best = folder / entry["file"], int(entry["best"])
        knapsack = Knapsack.read(path)
        theirs = list(or_tools(knapsack))
        results = [mh("knapsack", path, "--time", "1s").result for _ in range(1 if is_hard else 5)]
        ours = knapsack.value([item - 1 for item in results[0]["items"]])
        if is_hard:
            method, value, _ = max(theirs, key=lambda run: run[1])
            measure = "short of the optimum, in 1 s (peer: 2 s)"
            yield Row(entry["name"], measure, best - ours, f"OR-Tools {method}", best - value)
        else:
            assert ours == best
            method, _, seconds = min(theirs, key=lambda run: (-run[1], run[2]))
            our_seconds = statistics.median(result["seconds"] for result in results)
            measure = "seconds to the optimum"
            yield Row(entry["name"], measure, our_seconds, f"OR-Tools {method}", seconds)


def or_tools(knapsack: Knapsack) -> Iterator[tuple[str, int, float]]:
    """The name, value and seconds of each method that suits the instance."""
    from ortools.algorithms.python.knapsack_solver import KnapsackSolver, SolverType
    from ortools.sat.python import cp_model

    items = range(len(knapsack.values))
    methods = {"branch and bound": SolverType.KNAPSACK_MULTIDIMENSION_BRANCH_AND_BOUND_SOLVER}
    # The dynamic program ignores the time limit, so it gets only tables that it can fill.
    if knapsack.capacity * len(items) <= 2e9:
        methods["dynamic program"] = SolverType.KNAPSACK_DIVIDE_AND_CONQUER_SOLVER
    for name, method in methods.items():
        solver = KnapsackSolver(method, name)
        start = time.perf_counter()
        solver.init(knapsack.values, [knapsack.weights], [knapsack.capacity])
        solver.set_time_limit(KNAPSACK_SECONDS)
        solver.solve()
        seconds = time.perf_counter() - start
        yield name, knapsack.value([i for i in items if solver.best_solution_contains(i)]), seconds

    model, sat = cp_model.CpModel(), cp_model.CpSolver()
    bits = [model.new_bool_var("") for _ in items]
    model.add(cp_model.LinearExpr.weighted_sum(bits, knapsack.weights) <= knapsack.capacity)
    model.maximize(cp_model.LinearExpr.weighted_sum(bits, knapsack.values))
    sat.parameters.max_time_in_seconds = KNAPSACK_SECONDS
    sat.parameters.num_workers = 2
    status, seconds = timed(lambda: sat.solve(model))
    if status in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        yield "CP-SAT", knapsack.value([i for i in items if sat.value(bits[i])]), seconds


def cuts(folder: Path) -> Iterator[Row]:
    """Our cut in a fifth of the peer's time and in ten seconds, and each large QUBO's record."""
    for entry in optima(folder):
        path, best = folder / entry["file"], float(entry["best"])
        if entry["kind"] == "maxcut":
            yield cut(path, best)
            yield record(path, best)
        elif int(entry["size"]) >= 500:
            yield qubo(path, best)


def read_terms(path: Path) -> tuple[int, Any, Any, Any]:
    """The number of variables, then both ends (from 0) and the weight of every row."""
    numbers = np.array(path.read_text().split(), dtype=np.int64)
    first, second, weights = numbers[2:].reshape(-1, 3).T
    return int(numbers[0]), first - 1, second - 1, weights.astype(float)


def cut(path: Path, best: float) -> Row:
    """The mean shortfall of each annealer on one graph."""
    import dimod
    from dwave.samplers import SimulatedAnnealingSampler

    size, first, second, weights = read_terms(path)
    couplings = (first, second, weights)
    model = dimod.BQM.from_numpy_vectors(np.zeros(size), couplings, 0.0, dimod.SPIN)
    anneal = functools.partial(SimulatedAnnealingSampler().sample, model, beta_range=(0.2, 4))

    def shortfall(assignment: Any) -> float:
        sides = np.array([assignment[vertex] for vertex in range(size)])
        return best - float(weights[sides[first] != sides[second]].sum())

    # The peer takes a number of sweeps, so pilots find how many fill a second.
    pilot = 10_000_000 // size
    set_up = timed(lambda: anneal(num_sweeps=2))[1]
    sweeps = int(pilot * (1 - set_up) / (timed(lambda: anneal(num_sweeps=pilot))[1] - set_up))
    theirs = [shortfall(anneal(num_sweeps=sweeps, seed=seed).first.sample) for seed in SEEDS]
    runs = [mh("maxcut", path, "--time", "0.2s", "--seed", seed).result for seed in SEEDS]
    ours = statistics.mean(shortfall(run["assignment"]) for run in runs)
    measure = "short of the record cut, in 0.2 s (peer: 1 s)"
    return Row(path.stem, measure, ours, "dwave-samplers", statistics.mean(theirs))


def record(path: Path, best: float) -> Row:
    """The median of three seeds' cuts in ten seconds, beside the best that anyone has found."""
    _, first, second, weights = read_terms(path)
    limits = ("--time", "10s", "--set", f"run.goal={best}")
    runs = [mh("maxcut", path, *limits, "--seed", seed).result for seed in SEEDS[:3]]
    sides = [np.array(run["assignment"]) for run in runs]
    values = [round(weights[side[first] != side[second]].sum()) for side in sides]
    each = (
        f"{run['seconds']:.2g} s" if value >= best else f"{100 * (1 - value / best):.3f}% short"
        for run, value in zip(runs, values, strict=True)
    )
    ours = sorted(values)[1]
    return Row(path.stem, "cut in 10 s", ours, "the record", round(best), True, ", ".join(each))


def qubo(path: Path, best: float) -> Row:
    """The median time to the record. The peer restarts with twice the sweeps until it is there."""
    import dimod
    from dwave.samplers import SimulatedAnnealingSampler

    size, first, second, weights = read_terms(path)
    pairs = first != second
    linear = np.bincount(first[~pairs], weights[~pairs], size)
    couplings = (first[pairs], second[pairs], 2 * weights[pairs])
    model = dimod.BQM.from_numpy_vectors(linear, couplings, 0.0, dimod.BINARY)

    def theirs(seed: int) -> float:
        start, sweeps = time.perf_counter(), 100
        sample = SimulatedAnnealingSampler().sample
        while sample(model, num_sweeps=sweeps, seed=seed).first.energy > best and sweeps < 1e5:
            sweeps *= 2
        return time.perf_counter() - start

    def ours(seed: int) -> float:
        result = mh("qubo", path, "--set", f"run.goal={best}", "--seed", seed).result
        assert model.energy(dict(enumerate(result["assignment"]))) <= best
        return float(result["seconds"])

    our_seconds, their_seconds = (statistics.median(map(run, SEEDS)) for run in (ours, theirs))
    return Row(path.stem, "seconds to the record", our_seconds, "dwave-samplers", their_seconds)


def ising() -> Iterator[Row]:
    """A formula on 1,024 bits against a loop written for that one model, on both cores."""
    import numba

    side, chains, sweeps = 32, 64, 1000
    chances = np.exp(-2 * 0.3 * np.arange(-4.0, 5.0))

    @numba.njit(parallel=True)  # type: ignore[untyped-decorator]
    def magnetisations(sweeps: int) -> Any:
        draws = np.zeros((chains, sweeps))
        for chain in numba.prange(chains):
            spins = np.where(np.random.random((side, side)) < 0.5, 1, -1)
            for sweep in range(sweeps):
                for _ in range(side * side):
                    row, column = divmod(int(np.random.random() * side * side), side)
                    field = spins[row - 1, column] + spins[(row + 1) % side, column]
                    field += spins[row, column - 1] + spins[row, (column + 1) % side]
                    if np.random.random() < chances[spins[row, column] * field + 4]:
                        spins[row, column] *= -1
                draws[chain, sweep] = spins.mean()
        return draws

    magnetisations(1)
    steps = chains * sweeps * side * side
    theirs = median_of(3, lambda: steps / timed(lambda: magnetisations(sweeps))[1]) / 1e6
    for method in ("auto", "flip"):
        flags = ("--set", f"sampler.method={method}", "--time", "1s")
        result = mh("run", ROOT / "configs/ising.toml", *flags).result
        ours = result["total_steps"] / result["seconds"] / 1e6
        work = f"32 by 32 Ising formula, {method}"
        yield Row(work, "million steps a second", ours, "numba", theirs, higher_is_better=True)
