"""Sampling: steps a second, and the worst quantity's effective draws a second."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import arviz
import numpy as np

from compare.common import CORES, ROOT, Row, median_of, mh, scratch
from compare.sampling_peers import PEERS, Sampled
from compare.sampling_targets import Target, targets

HERE = Path(__file__).parent

#: Our effective sizes, chosen so that a run takes no longer than the peers' do.
ESS = {"bimodal": 1e7, "gauss20": 3e6, "eight_schools": 1e6, "kidiq": 1e7, "wells": 1e5}


def compare(full: bool) -> Iterator[Row]:
    ratios = []
    for target in targets():
        # NumPyro is slow to run and never the fastest here.
        names = [name for name in PEERS if full or name != "NumPyro NUTS"]
        rates = {}
        for name in names:
            sampled = PEERS[name](target)
            rates[name] = least_ess(target, sampled) / sampled.seconds
            if (target.name, name) == ("bimodal", "Numba random walk"):
                yield from formula_steps(name, sampled)
        row = effective_draws(target, rates, seeds=40 if full else 3)
        ratios.append(row.ours / row.theirs)
        yield row
    mean = float(np.exp(np.mean(np.log(ratios))))
    yield Row("those targets", "geometric mean of the ratios", mean, "the best of each", 1, True)
    yield closure_steps()


def least_ess(target: Target, sampled: Sampled) -> float:
    values = target.reported(sampled.draws)
    return min(float(arviz.ess(values[..., index])) for index in range(values.shape[-1]))


def effective_draws(target: Target, rates: dict[str, float], seeds: int) -> Row:
    data = ["--set", f"data={target.data}"] if target.data else []

    def run(seed: int, ess: float) -> dict[str, Any]:
        config = HERE / f"models/{target.name}.toml"
        return mh("run", config, "--seed", seed, "--set", f"run.ess={ess}", *data).result

    def rate(result: dict[str, Any]) -> float:
        ess = min(estimate["ess"] for estimate in result["estimates"])
        return float(ess / result["seconds"]) if result["trusted"] else 0.0

    ours = float(np.median([rate(run(seed, ESS[target.name])) for seed in range(1, 4)]))
    # Our own ESS is only as good as our error bars, so hold them against the spread over seeds.
    short = [run(seed, 1e4) for seed in range(1, 10 * seeds + 1)]
    means, errors = (
        np.array([[estimate[key] for estimate in result["estimates"]] for result in short])
        for key in ("mean", "se")
    )
    spread = np.sqrt(np.mean(means.var(axis=0, ddof=1) / np.mean(errors**2, axis=0)))
    best = max(rates, key=lambda name: rates[name])
    others = ", ".join(f"{name} {rate:.2g}" for name, rate in rates.items() if name != best)
    note = (
        f"{np.median([rate(result) for result in short]):.2g} at the default precision, where "
        f"means spread by {spread:.2f} standard errors over {len(short)} seeds; {others}"
    )
    return Row(target.name, "effective draws a second", ours, best, rates[best], True, note)


def formula_steps(peer: str, sampled: Sampled) -> Iterator[Row]:
    def rate(chains: int, steps: float) -> float:
        plan = ["--set", f"run.chains={chains}", "--set", f"run.steps={steps}"]
        result = mh("run", ROOT / "configs/bimodal.toml", *plan).result
        return float(result["total_steps"] / result["seconds"])

    theirs = sampled.steps / sampled.seconds
    ours = median_of(3, lambda: rate(64, 2e6))
    yield Row("bimodal as a formula", "steps a second", ours, peer, theirs, True)
    ours = median_of(3, lambda: rate(1, 5e6))
    yield Row("bimodal as a formula, one chain", "steps a second", ours, peer, theirs / CORES, True)


def closure_steps() -> Row:
    def rate(*arguments: object, **variables: str) -> float:
        command = ["cargo", "run", "--quiet", "--release", *map(str, arguments)]
        environment = os.environ | {"RAYON_NUM_THREADS": str(CORES)} | variables
        return median_of(
            3, lambda: float(subprocess.check_output(command, cwd=ROOT, env=environment))
        )

    ours = rate("--package", "mh-benches", "--bin", "closure_steps")
    manifest = HERE / "mini_mcmc/Cargo.toml"
    places = ["--manifest-path", manifest, "--target-dir", scratch("mini_mcmc")]
    theirs = rate(*places, RUSTFLAGS="-C target-cpu=native")
    return Row("bimodal as a closure", "steps a second", ours, "mini-mcmc", theirs, True)
