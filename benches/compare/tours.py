"""Tours, beside LKH (through elkai) and fast-tsp.

Cities are shuffled by the seed, and every tour is scored here. `mh` is timed as a whole process on
two cores, and on one. The peers use one core each, and their imports and parsing are not counted.
"""

import csv
import json
import statistics
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

import fast_tsp
import numpy as np
from elkai import _elkai
from numpy.typing import NDArray

from .common import CORES, MH, Row, mh, reference, scratch, timed

SEEDS = 5
# More at ten seconds would take this area past nine minutes; `--full` runs them all.
SEEDS_AT_TEN_SECONDS = 2
PUBLIC = ["pcb442", "pr1002", "fl1577", "pr2392", "fnl4461", "usa13509"]
# These settings bring LKH to its first tour up to ten times sooner than its defaults do.
LKH_SETTINGS = [
    "RUNS = 1",
    "CANDIDATE_SET_TYPE = DELAUNAY",
    "INITIAL_PERIOD = 100",
    "INITIAL_TOUR_ALGORITHM = GREEDY",
]
# Starting and ending a process is outside the clock that `--time` sets.
START_UP = 0.005
# A child's peak memory starts from its parent's, so a small process has to stand between.
WEIGH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
unit = 1 if sys.platform == "darwin" else 1024
print(time.perf_counter() - start, peak * unit, file=sys.stderr)
"""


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
    for instance in [*generated(), *public()]:
        contest = Contest(instance)
        yield contest.against_first_tour()
        yield from contest.at(0.1, SEEDS)
        yield from contest.at(1, SEEDS)
        if full or instance.optimum:
            yield from contest.at(10, SEEDS if full else SEEDS_AT_TEN_SECONDS)
    for size in [10**4, 10**5, 10**6]:
        yield at_scale(size)


class Contest:
    """One instance, shuffled once for each seed."""

    def __init__(self, instance: Instance) -> None:
        self.name = instance.name
        self.copies = {seed: instance.shuffled(seed) for seed in range(1, SEEDS + 1)}
        for seed, copy in self.copies.items():
            scratch(f"tour-{seed}.tsp").write_text(copy.text())
        self.base = instance.optimum or mh("tsp", scratch("tour-1.tsp")).result["lower_bound"]
        self.measure = "% above the optimum" if instance.optimum else "% above the lower bound"
        runs = [run_lkh(copy, seed, "MAX_TRIALS = 1") for seed, copy in self.copies.items()]
        self.first_tour, self.first_seconds = self.means(runs)

    def against_first_tour(self) -> Row:
        ours, seconds = self.ours(self.first_seconds / 2, SEEDS, CORES)
        alone, _ = self.ours(self.first_seconds / 2, SEEDS, threads=1)
        note = f"mh {seconds:.3f} s, LKH {self.first_seconds:.3f} s; mh on one core: {alone:.3f}%"
        work = f"{self.name}, half LKH's time"
        return Row(work, self.measure, ours, "LKH", self.first_tour, note=note)

    def at(self, budget: float, seeds: int) -> Iterator[Row]:
        ours, _ = self.ours(budget, seeds, CORES)
        copies = list(self.copies.items())[:seeds]
        limits = [f"MAX_TRIALS = {10**7}", f"TOTAL_TIME_LIMIT = {budget}"]
        in_time = copies if budget > self.first_seconds else []
        with ProcessPoolExecutor(CORES) as pool:
            fast = [pool.submit(run_fast_tsp, copy, budget) for _, copy in copies]
            lkh = [pool.submit(run_lkh, copy, seed, *limits) for seed, copy in in_time]
        work, note = f"{self.name}, {budget} s", f"{seeds} seeds" if seeds < SEEDS else ""
        theirs, _ = self.means([run.result() for run in fast])
        yield Row(work, self.measure, ours, "fast-tsp", theirs, note=note)
        if in_time:
            theirs, _ = self.means([run.result() for run in lkh])
        else:
            theirs, note = (
                self.first_tour,
                f"its first tour, which takes {self.first_seconds:.2f} s",
            )
        yield Row(work, self.measure, ours, "LKH", theirs, note=note)

    def ours(self, budget: float, seeds: int, threads: int) -> tuple[float, float]:
        runs = []
        for seed, copy in list(self.copies.items())[:seeds]:
            flags = ["--seed", seed, "--time", f"{budget - START_UP:.4f}"]
            outcome = mh("tsp", scratch(f"tour-{seed}.tsp"), *flags, threads=threads)
            runs.append((copy.length(outcome.result["tour"], first=1), outcome.wall_seconds))
        return self.means(runs)

    def means(self, runs: list[tuple[float, float]]) -> tuple[float, float]:
        """The mean excess in percent and the mean seconds, from each run's length and seconds."""
        length, seconds = map(statistics.mean, zip(*runs, strict=True))
        return float(100 * (length / self.base - 1)), seconds


def run_lkh(instance: Instance, seed: int, *limits: str) -> tuple[float, float]:
    """elkai's public classes take no settings, so this calls the function behind them."""
    parameters = "\n".join([*LKH_SETTINGS, f"SEED = {seed}", *limits, "PROBLEM_FILE = :stdin:", ""])
    problem = instance.text()
    tour, seconds = timed(lambda: _elkai.solve_problem(parameters, problem))
    return instance.length(tour, first=1), seconds


def run_fast_tsp(instance: Instance, budget: float) -> tuple[float, float]:
    """It needs a table of 16-bit distances, and is not charged for building that."""
    x, y = instance.points.T
    scale = min(1.0, 65535 / float(np.hypot(np.ptp(x), np.ptp(y))))
    table = np.empty((len(x), len(x)), np.uint16)
    for city, row in enumerate(table):
        row[:] = np.sqrt((x - x[city]) ** 2 + (y - y[city]) ** 2) * scale + 0.5
    tour, seconds = timed(lambda: fast_tsp.find_tour(table, budget, max_threads=1))
    return instance.length(tour, first=0), seconds


def at_scale(size: int) -> Row:
    """Uniform points with the default settings, against the length that theory expects."""
    path = scratch(f"uniform-{size}.csv")
    points = np.random.default_rng(size).random((size, 2))
    np.savetxt(path, points, fmt="%.9f", delimiter=",", header="x,y", comments="")
    command = [str(MH), "tsp", str(path), "--json", "--threads", str(CORES)]
    done = subprocess.run([sys.executable, "-c", WEIGH, *command], capture_output=True, check=True)
    result, (seconds, peak) = json.loads(done.stdout), map(float, done.stderr.split()[-2:])
    gap = 100 * (result["length"] / result["lower_bound"] - 1)
    note = f"{seconds:.1f} s, {peak / 1e6:.0f} MB; {gap:.2f}% above the lower bound"
    work, expected = f"{size:,} uniform cities", 0.7124 * size**0.5
    return Row(work, "length", result["length"], "0.7124 √n", expected, note=note)


def generated() -> Iterator[Instance]:
    random = np.random.default_rng(1)
    yield Instance("2,000 uniform", random.integers(10**6, size=(2000, 2)).astype(float))
    towns = random.integers(10**6, size=(30, 2))[random.integers(30, size=3000)]
    yield Instance("3,000 clustered", np.round(towns + random.normal(0, 15_000, towns.shape)))
    holes = random.choice(60 * 60, size=1500, replace=False)
    yield Instance("1,500 on a grid", 100.0 * np.column_stack(np.divmod(holes, 60)))


def public() -> Iterator[Instance]:
    if folder := reference("tsplib"):
        with (folder / "optima.csv").open() as table:
            optima = {row["name"]: float(row["best"]) for row in csv.DictReader(table)}
        for name in PUBLIC:
            section = (folder / f"{name}.tsp").read_text().split("NODE_COORD_SECTION")[1]
            numbers = np.array(section.replace("EOF", "").split(), float)
            yield Instance(name, numbers.reshape(-1, 3)[:, 1:], optima[name])
