"""Tours, beside LKH (through elkai) and fast-tsp.

Cities are shuffled by the seed, and every tour is scored here. `mh` is timed as a whole process on
two cores, and on one; the peers use one core, and their imports and parsing are not counted.
"""

import csv
import statistics
from collections.abc import Iterator
from dataclasses import dataclass

import fast_tsp
import numpy as np
from elkai import _elkai
from numpy.typing import NDArray

from .common import Row, mh, reference, scratch, timed

PUBLIC = ["pcb442", "pr1002", "fl1577", "pr2392", "fnl4461", "usa13509"]
# These settings bring LKH to its first tour up to ten times sooner than its defaults do.
LKH_SETTINGS = [
    "RUNS = 1",
    "CANDIDATE_SET_TYPE = DELAUNAY",
    "INITIAL_PERIOD = 100",
    "INITIAL_TOUR_ALGORITHM = GREEDY",
]
# Starting and ending a process is outside the clock that `--time` sets.
START_UP = 0.002


@dataclass(frozen=True)
class Instance:
    """Points with TSPLIB's rounded distances, and a length that no tour beats."""

    name: str
    points: NDArray[np.float64]
    optimum: float | None = None

    def shuffled(self, seed: int) -> "Instance":
        return Instance(self.name, np.random.default_rng(seed).permutation(self.points))

    def text(self) -> str:
        header = f"TYPE : TSP\nDIMENSION : {len(self.points)}\nEDGE_WEIGHT_TYPE : EUC_2D\n"
        rows = (f"{city} {x} {y}\n" for city, (x, y) in enumerate(self.points.tolist(), 1))
        return f"{header}NODE_COORD_SECTION\n{''.join(rows)}"

    def length(self, tour: list[int], first: int) -> float:
        """Score a tour whose cities count from `first`."""
        if sorted(tour) != list(range(first, first + len(self.points))):
            raise RuntimeError(f"a tour of {self.name} does not visit each city once")
        stops = self.points[np.array(tour) - first]
        return float(np.floor(np.hypot(*(stops - np.roll(stops, 1, axis=0)).T) + 0.5).sum())


def compare(full: bool) -> Iterator[Row]:
    for instance in instances():
        seeds = range(1, 6 if full or len(instance.points) < 3000 else 3)
        yield from Contest(instance, seeds).rows([0.1, 1, 10] if full else [0.1], full)
    for size in [10**4, 10**5, 10**6] if full else [10**4, 10**5]:
        yield at_scale(size)


class Contest:
    """One instance, shuffled once for each seed."""

    def __init__(self, instance: Instance, seeds: range) -> None:
        self.name = instance.name
        self.copies = {seed: instance.shuffled(seed) for seed in seeds}
        for seed, copy in self.copies.items():
            scratch(f"tour-{seed}.tsp").write_text(copy.text())
        self.base = instance.optimum or mh("tsp", scratch("tour-1.tsp")).result["lower_bound"]
        self.measure = "% above the optimum" if instance.optimum else "% above the lower bound"

    def rows(self, budgets: list[float], full: bool) -> Iterator[Row]:
        theirs, seconds = self.lkh("MAX_TRIALS = 1")
        ours, wall = self.ours(seconds / 2, threads=2)
        alone, _ = self.ours(seconds / 2, threads=1)
        note = f"mh {wall:.3f} s, LKH {seconds:.3f} s; mh on one core: {alone:.3f}%"
        yield Row(f"{self.name}, half LKH's time", self.measure, ours, "LKH", theirs, note=note)
        for budget in budgets:
            work, (ours, _) = f"{self.name}, {budget} s", self.ours(budget, threads=2)
            yield Row(work, self.measure, ours, "fast-tsp", self.fast_tsp(budget))
            if full and budget > seconds:
                theirs, _ = self.lkh(f"MAX_TRIALS = {10**7}", f"TOTAL_TIME_LIMIT = {budget}")
                yield Row(work, self.measure, ours, "LKH", theirs)

    def excess(self, lengths: list[float]) -> float:
        return float(100 * (statistics.mean(lengths) / self.base - 1))

    def ours(self, budget: float, threads: int) -> tuple[float, float]:
        lengths, seconds = [], []
        for seed, copy in self.copies.items():
            flags = ["--seed", seed, "--time", f"{budget - START_UP:.4f}"]
            outcome = mh("tsp", scratch(f"tour-{seed}.tsp"), *flags, threads=threads)
            lengths.append(copy.length(outcome.result["tour"], first=1))
            seconds.append(outcome.wall_seconds)
        return self.excess(lengths), statistics.mean(seconds)

    def lkh(self, *limits: str) -> tuple[float, float]:
        runs = [run_lkh(copy, f"SEED = {seed}", *limits) for seed, copy in self.copies.items()]
        return self.excess([run[0] for run in runs]), statistics.mean(run[1] for run in runs)

    def fast_tsp(self, budget: float) -> float:
        return self.excess([run_fast_tsp(copy, budget) for copy in self.copies.values()])


def run_lkh(instance: Instance, *settings: str) -> tuple[float, float]:
    """elkai's public classes take no settings, so this calls the function behind them."""
    parameters = "\n".join([*LKH_SETTINGS, *settings, "PROBLEM_FILE = :stdin:", ""])
    problem = instance.text()
    tour, seconds = timed(lambda: _elkai.solve_problem(parameters, problem))
    return instance.length(tour, first=1), seconds


def run_fast_tsp(instance: Instance, budget: float) -> float:
    """It needs a table of 16-bit distances, and is not charged for building that."""
    x, y = instance.points.T
    scale = min(1.0, 65535 / float(np.hypot(np.ptp(x), np.ptp(y))))
    table = np.empty((len(x), len(x)), np.uint16)
    for city, row in enumerate(table):
        row[:] = np.sqrt((x - x[city]) ** 2 + (y - y[city]) ** 2) * scale + 0.5
    return instance.length(fast_tsp.find_tour(table, budget, max_threads=1), first=0)


def at_scale(size: int) -> Row:
    """Uniform points with the default settings, against the length that theory expects."""
    path = scratch(f"uniform-{size}.csv")
    points = np.random.default_rng(size).random((size, 2))
    np.savetxt(path, points, fmt="%.9f", delimiter=",", header="x,y", comments="")
    outcome = mh("tsp", path)
    length, bound = outcome.result["length"], outcome.result["lower_bound"]
    note = f"{outcome.wall_seconds:.1f} s; {100 * (length / bound - 1):.2f}% above the lower bound"
    return Row(
        f"{size:,} uniform cities", "length", length, "0.7124 √n", 0.7124 * size**0.5, note=note
    )


def instances() -> Iterator[Instance]:
    random = np.random.default_rng(1)
    yield Instance("2,000 uniform", random.integers(10**6, size=(2000, 2)).astype(float))
    towns = random.integers(10**6, size=(30, 2))[random.integers(30, size=3000)]
    yield Instance("3,000 clustered", np.round(towns + random.normal(0, 15_000, towns.shape)))
    holes = random.choice(60 * 60, size=1500, replace=False)
    yield Instance("1,500 on a grid", 100.0 * np.column_stack(np.divmod(holes, 60)))
    if folder := reference("tsplib"):
        with (folder / "optima.csv").open() as table:
            optima = {row["name"]: float(row["best"]) for row in csv.DictReader(table)}
        for name in PUBLIC:
            section = (folder / f"{name}.tsp").read_text().split("NODE_COORD_SECTION")[1]
            numbers = np.array(section.replace("EOF", "").split(), float)
            yield Instance(name, numbers.reshape(-1, 3)[:, 1:], optima[name])
