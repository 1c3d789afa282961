"""Stan programs: the time to a usable answer, beside stanli and nutpie.

An answer is usable when every quantity has 1,000 effective draws and the chains agree: by ArviZ
for a peer, and by its own verdict for `mh`, which is timed as a whole process and stops by itself.
A peer's imports and compiling aren't counted. It takes a fixed number of draws, so its sampling is
scaled to the length that would just do. A peer that takes `PATIENCE` times as long as `mh` is
stopped, and counted as if it had finished then. All three favour the peer.

`MH_ONLY` is a regular expression that picks posteriors by name.
"""

import csv
import json
import multiprocessing
import os
import re
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
import nutpie
import stanli
from arviz_stats.base import array_stats
from nutpie.compile_stan import CompiledStanModel

from compare.common import CORES, Row, mh, reference, timed

USABLE_ESS, USABLE_RHAT = 1000, 1.01
DRAWS, WARM_UP = 1000, 1000
PATIENCE = 10


@dataclass(frozen=True)
class Posterior:
    name: str
    program: Path
    data: Path


#: Draws by chain, draw and quantity; and each iteration's leapfrog steps, warm-up included.
Sampled = tuple[np.ndarray, np.ndarray]
#: A compiled model: what samples it, which alone is timed, and what reads the result.
Entry = tuple[Callable[[], Any], Callable[[Any], Sampled]]


def compare(full: bool) -> Iterator[Row]:
    ratios = []
    for posterior in posteriors():
        run = partial(mh, "run", posterior.program, "--data", posterior.data)
        outcome = run("--set", f"run.ess={USABLE_ESS}")
        ours, limit = outcome.wall_seconds, (3 if full else 1) * PATIENCE * outcome.wall_seconds
        times: dict[str, float] = {}
        for name, peer in PEERS.items():
            # One that is slower than the best so far can't change the row.
            times[name] = seconds_to_usable(peer, posterior, min([limit, *times.values()]))
        best = min(times, key=lambda name: times[name])
        is_usable = outcome.result["trusted"] and outcome.result["stopped"] == "precision"
        notes = ["every peer was stopped, or would have been"] * (times[best] >= limit)
        notes += ["`mh` is untrusted"] * (not is_usable)
        theirs = min(times[best], limit)
        ratios += [theirs / ours] * is_usable
        yield Row(posterior.name, "seconds", ours, best, theirs, note="; ".join(notes))
    if ratios:
        work, mean = f"those {len(ratios)} posteriors", statistics.geometric_mean(ratios)
        yield Row(work, "geometric mean of the ratios", mean, "the best of each", 1, True)


def posteriors() -> Iterator[Posterior]:
    for folder in filter(None, map(reference, ["stan", "brms"])):
        with (folder / "posteriors.csv").open(encoding="utf-8") as file:
            for row in csv.DictReader(file):
                if re.search(os.environ.get("MH_ONLY", ""), row["posterior"]):
                    yield Posterior(row["posterior"], folder / row["model"], folder / row["data"])


def seconds_to_usable(
    peer: Callable[[Posterior], Entry], posterior: Posterior, limit: float
) -> float:
    """Infinite if the peer fails, or is still sampling well past the `limit`."""
    ours, theirs = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(
        target=race, args=(peer, posterior, theirs)
    )
    process.start()
    theirs.close()
    try:
        ours.recv()
        # Scaling can shorten a run, though hardly by half.
        if not ours.poll(2 * limit):
            return np.inf
        ours.recv()
        return float(ours.recv())
    except EOFError:
        return np.inf
    finally:
        process.kill()
        process.join()


def race(peer: Callable[[Posterior], Entry], posterior: Posterior, parent: Connection) -> None:
    sample, read = peer(posterior)
    parent.send("compiled")
    output, seconds = timed(sample)
    parent.send("sampled")
    draws, leapfrogs = read(output)
    draws = np.ascontiguousarray(np.moveaxis(draws, 2, 0))
    draws = draws[draws.std(axis=(1, 2)) > 0]
    ess = np.nanmin(array_stats.ess(draws, method="bulk"))
    # R-hat's excess over 1 falls about as the chains' length grows.
    stretch = max(USABLE_ESS / ess, (np.nanmax(array_stats.rhat(draws)) - 1) / (USABLE_RHAT - 1))
    share = leapfrogs[:, -DRAWS:].sum() / leapfrogs.sum()
    parent.send(seconds * (1 - share + share * stretch))


def with_stanli(posterior: Posterior) -> Entry:
    data = json.loads(posterior.data.read_text(encoding="utf-8"))
    model = stanli.Model(stan_file=posterior.program, data=data, fast_math=True)
    plan = {"chains": CORES, "parallel_chains": CORES, "warmup": WARM_UP, "samples": DRAWS}

    def read(fit: Any) -> Sampled:
        return fit.draws()[:, -DRAWS:], fit["n_leapfrog__"].reshape(CORES, -1)

    return partial(model.sample, seed=1, save_warmup=True, refresh=0, **plan), read


def with_nutpie(adaptation: str, posterior: Posterior) -> Entry:
    """It runs on stanli's runtime, which stands in for BridgeStan."""
    data = json.loads(posterior.data.read_text(encoding="utf-8"))
    bridge = stanli.bridgestan_model(stan_file=posterior.program, data=data)
    library = nutpie._lib.StanLibrary(str(bridge.lib_path))
    model = CompiledStanModel(dims={}, _coords={}, code="", data=None, library=library, model=None)
    model = model.with_data(**json.loads(bridge.data))
    plan = {"chains": CORES, "cores": CORES, "draws": DRAWS, "adaptation": adaptation}

    def read(trace: Any) -> Sampled:
        arrays = [np.asarray(variable) for variable in trace.posterior.data_vars.values()]
        draws = np.concatenate([array.reshape(CORES, DRAWS, -1) for array in arrays], axis=2)
        stages = (trace.warmup_sample_stats, trace.sample_stats)
        return draws, np.hstack([stage["n_steps"] for stage in stages])

    return partial(nutpie.sample, model, seed=1, progress_bar=False, **plan), read


PEERS: dict[str, Callable[[Posterior], Entry]] = {
    "nutpie": partial(with_nutpie, "diag"),
    "stanli": with_stanli,
    "nutpie, low rank": partial(with_nutpie, "low_rank"),
}
