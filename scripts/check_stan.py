"""Compares the log densities and gradients of Stan programs with stanli's, at random points.

    pip install stanli==0.24.0 numpy
    cargo build --release -p mh-stan --example density
    MH_REFERENCE_DATA=DIR python3 scripts/check_stan.py target/release/examples/density [PATTERN]

Each `DIR/*/posteriors.csv` lists programs, with the columns `posterior`, `model` and `data`.
Log densities may differ by a constant. It fails unless every program agrees to 1e-8.

Stan's own numbers are not always that good, so there are two tighter references:

- Its gradients of some CDFs are approximate, and those of eigenvectors lose digits where
  eigenvalues are close. A slope that differs is compared with differences of its log density.
- Two solvers of an ODE take different steps. The reference is stanli's answer at a tolerance of
  1e-12, and ours must be as near to that as stanli's own is at the program's tolerance.
"""

import csv
import math
import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import stanli

POINTS = 4
TRIES = 2000
TOLERANCE = 1e-8
# Each difference takes eight evaluations, so only this many slopes at a point may differ.
MOST_DIFFERENCED = 50
# The weights of a central difference of the eighth order, and a step that suits it.
WEIGHTS, STEP = (4 / 5, -1 / 5, 4 / 105, -1 / 280), 0.01
ODE = re.compile(r"\bintegrate_ode_(?:rk45|bdf|adams)\s*\(")
TRIVIAL = stanli.Model(stan_code="parameters { real x; } model { target += x; }")
# A smaller difference of two times is noise.
LEAST_MICROSECONDS = 0.1


def reference(model: stanli.Model) -> tuple[np.ndarray, np.ndarray]:
    """Some points of positive density, and at each stanli's log density and gradient."""
    rng = np.random.default_rng(1)
    points, rows = [], []
    for attempt in range(TRIES):
        # The range widens, since some densities are zero all around the origin.
        point = rng.uniform(-1, 1, model.n_unconstrained) * (1 + 2 * attempt / TRIES)
        try:
            row = np.append(*model.log_prob_grad(point))
        except RuntimeError:
            continue
        if np.isfinite(row).all():
            points.append(point)
            rows.append(row)
        if len(points) == POINTS:
            return np.array(points), np.array(rows)
    raise RuntimeError("stanli finds too few points of positive density")


def microseconds(model: stanli.Model, point: np.ndarray) -> float:
    """The best of a few gradients, with the cost of calling from Python."""
    times = []
    for _ in range(20):
        start = time.perf_counter()
        model.log_prob_grad(point)
        times.append(time.perf_counter() - start)
    return 1e6 * min(times)


def fast_microseconds(program: Path, data: Path, point: np.ndarray) -> float:
    """A gradient in stanli's fast mode, less what Python adds to one that does nothing."""
    model = stanli.Model(stan_file=str(program), data=str(data), fast_math=True)
    overhead = microseconds(TRIVIAL, np.zeros(1))
    return max(microseconds(model, point) - overhead, LEAST_MICROSECONDS)


def gaps(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """The differences, relative to the log densities or to each gradient's largest slope."""
    logs = ours[:, :1] - theirs[:, :1]
    logs = (logs - logs[0]) / max(1.0, np.abs(theirs[:, 0]).max())
    scales = np.maximum(1.0, np.abs(theirs[:, 1:]).max(axis=1, keepdims=True))
    return np.nan_to_num(np.abs(np.hstack([logs, (ours - theirs)[:, 1:] / scales])), nan=np.inf)


def difference(model: stanli.Model, point: np.ndarray, coordinate: int) -> float:
    """A slope, from the log density alone."""
    step = STEP * (np.arange(len(point)) == coordinate)
    rises = [
        model.log_prob_grad(point + k * step)[0] - model.log_prob_grad(point - k * step)[0]
        for k in range(1, len(WEIGHTS) + 1)
    ]
    return float(np.dot(WEIGHTS, rises)) / STEP


def tightened(text: str) -> str:
    """A program whose ODEs are solved as finely as they can be."""
    for call in reversed(list(ODE.finditer(text))):
        depth, end, commas = 1, call.end(), []
        while depth := depth + (text[end] in "([{") - (text[end] in ")]}"):
            commas += [end] if text[end] == "," and depth == 1 else []
            end += 1
        text = f"{text[: [*commas, end][6]]}, 1e-12, 1e-12, 1000000{text[end:]}"
    return text


def run(binary: str, program: Path, data: Path, points: np.ndarray) -> tuple[np.ndarray, str]:
    """Our log density and gradient at each point, and what was said of the time they took."""
    lines = "".join(" ".join(map(repr, point.tolist())) + "\n" for point in points)
    ran = subprocess.run([binary, program, data], input=lines, capture_output=True, text=True)
    if ran.returncode != 0:
        raise RuntimeError(ran.stderr.strip())
    return np.array([line.split() for line in ran.stdout.splitlines()], dtype=float), ran.stderr


def compare(binary: str, program: Path, data: Path) -> tuple[float, float, float, float, float]:
    """The discrepancy and its limit, the ms to compile, and each side's microseconds a gradient."""
    model = stanli.Model(stan_file=str(program), data=str(data))
    points, theirs = reference(model)
    ours, times = run(binary, program, data, points)
    allowed = TOLERANCE
    if ODE.search(program.read_text()):
        model = stanli.Model(stan_code=tightened(program.read_text()), data=str(data))
        truth = np.array([np.append(*model.log_prob_grad(point)) for point in points])
        allowed, theirs = max(allowed, float(gaps(theirs, truth).max())), truth
    for point, row, own in zip(points, theirs, gaps(ours, theirs), strict=True):
        for coordinate in np.flatnonzero(own[1:] > allowed)[:MOST_DIFFERENCED]:
            row[1 + coordinate] = difference(model, point, coordinate)
    compiling, gradient = map(float, re.findall(r"in ([\d.]+)", times))
    fast = fast_microseconds(program, data, points[-1])
    return float(gaps(ours, theirs).max()), allowed, compiling, gradient, fast


def main() -> int:
    binary, pattern = sys.argv[1], "".join(sys.argv[2:])
    count, agreed = 0, []
    for listing in sorted(Path(os.environ["MH_REFERENCE_DATA"]).glob("*/posteriors.csv")):
        for row in csv.DictReader(listing.read_text().splitlines()):
            name, program = row["posterior"], listing.parent / row["model"]
            if not re.search(pattern, name):
                continue
            count += 1
            try:
                gap, allowed, compiling, ours, theirs = compare(
                    binary, program, listing.parent / row["data"]
                )
            except RuntimeError as error:
                print(f"FAILED  {name}: {error}", flush=True)
                continue
            agrees = gap <= allowed
            if agrees:
                agreed.append((compiling, math.log(theirs / ours)))
            verdict = "agrees " if agrees else "DIFFERS"
            times = f"{compiling:7.0f} ms {ours:9.2f} us, stanli {theirs:9.2f} us"
            print(f"{verdict} {gap:7.1e} of {allowed:7.1e} {times}  {name}", flush=True)
    print(f"{len(agreed)} of {count} agree.")
    if agreed:
        compile_times, speeds = zip(*agreed, strict=True)
        print(f"Median time to compile: {statistics.median(compile_times):.0f} ms.")
        mean, least = math.exp(statistics.mean(speeds)), math.exp(min(speeds))
        print(f"Speed over stanli's: {mean:.1f} in geometric mean, and at least {least:.2f}.")
    return 0 if 0 < count == len(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
