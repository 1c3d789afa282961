"""The time to a usable answer, for `mh` and for samplers of Stan programs.

An answer is usable when every quantity has 1,000 effective draws and the chains agree: by ArviZ
for a peer, and by its own verdict for `mh`, which is timed as a whole process and stops by itself.
A peer's imports and compiling aren't counted. It takes a fixed number of draws, so its sampling is
scaled to the length that would just do. A peer that runs for twice its limit is stopped, and
counted as if it had finished at the limit. All three favour the peer.
"""

import json
import multiprocessing
import statistics
from collections.abc import Callable, Mapping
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

from compare.common import CORES, Outcome, Row, mh, timed

USABLE_ESS, USABLE_RHAT = 1000, 1.01
DRAWS, WARM_UP = 1000, 1000


@dataclass(frozen=True)
class Posterior:
    name: str
    program: Path
    data: Mapping[str, Any]
    #: The share of proposals that a peer is tuned to accept.
    acceptance: float = 0.8


#: Draws by chain, draw and quantity; and each iteration's leapfrog steps, warm-up included.
Sampled = tuple[np.ndarray, np.ndarray]
#: A compiled model: what samples it, which alone is timed, and what reads the result.
Entry = tuple[Callable[[], Any], Callable[[Any], Sampled]]
Peer = Callable[[Posterior], Entry]


def our_run(*arguments: object) -> Outcome:
    """A run that is over in a blink is repeated, and the median counts."""
    run = partial(mh, "run", *arguments, "--set", f"run.ess={USABLE_ESS}")
    outcomes = [run()]
    if outcomes[0].wall_seconds < 0.3:
        outcomes += [run("--seed", seed) for seed in (2, 3)]
    return sorted(outcomes, key=lambda outcome: outcome.wall_seconds)[len(outcomes) // 2]


def is_usable(outcome: Outcome) -> bool:
    return bool(outcome.result["trusted"] and outcome.result["stopped"] == "precision")


def best_peer(posterior: Posterior, ours: float, peers: Mapping[str, Peer], limit: float) -> Row:
    best, seconds, notes, failures = "", np.inf, [], []
    for name, peer in peers.items():
        # One that is slower than the best so far can't change the row.
        allowed = min(limit, seconds)
        taken = seconds_to_usable(peer, posterior, allowed)
        if taken is None and allowed < seconds:
            best, seconds, notes = name, allowed, ["stopped, so the ratio is at least this"]
        elif taken is not None and taken < seconds:
            best, seconds, notes = name, taken, []
        failures += [f"{name} failed"] * (taken == np.inf)
    note = "; ".join(notes + failures)
    return Row(posterior.name, "seconds to a usable answer", ours, best, seconds, note=note)


def geometric_mean(work: str, rows: list[Row]) -> Row:
    mean = statistics.geometric_mean(row.theirs / row.ours for row in rows)
    return Row(work, "geometric mean of the ratios", mean, "the best of each", 1, True)


def seconds_to_usable(peer: Peer, posterior: Posterior, limit: float) -> float | None:
    """There are none if the peer is stopped, and infinitely many if it fails."""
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
            return None
        ours.recv()
        return float(ours.recv())
    except EOFError:
        return np.inf
    finally:
        process.kill()
        process.join()


def race(peer: Peer, posterior: Posterior, parent: Connection) -> None:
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
    share = leapfrogs[:, -draws.shape[2] :].sum() / leapfrogs.sum()
    parent.send(seconds * (1 - share + share * stretch))


def side_by_side(variables: Mapping[str, Any]) -> np.ndarray:
    arrays = [np.asarray(variable) for variable in variables.values()]
    return np.concatenate([array.reshape(*array.shape[:2], -1) for array in arrays], axis=2)


def with_stanli(posterior: Posterior) -> Entry:
    model = stanli.Model(stan_file=posterior.program, data=posterior.data, fast_math=True)
    plan = {"chains": CORES, "parallel_chains": CORES, "warmup": WARM_UP, "samples": DRAWS}
    tuning = {"seed": 1, "delta": posterior.acceptance}

    def read(fit: Any) -> Sampled:
        return fit.draws()[:, -DRAWS:], fit["n_leapfrog__"].reshape(CORES, -1)

    return partial(model.sample, save_warmup=True, refresh=0, **plan, **tuning), read


def with_nutpie(adaptation: str, posterior: Posterior) -> Entry:
    """It runs on stanli's runtime, which stands in for BridgeStan."""
    bridge = stanli.bridgestan_model(stan_file=posterior.program, data=posterior.data)
    library = nutpie._lib.StanLibrary(str(bridge.lib_path))
    model = CompiledStanModel(dims={}, _coords={}, code="", data=None, library=library, model=None)
    model = model.with_data(**json.loads(bridge.data))
    plan = {"chains": CORES, "cores": CORES, "draws": DRAWS, "progress_bar": False}
    tuning = {"seed": 1, "adaptation": adaptation, "target_accept": posterior.acceptance}

    def read(trace: Any) -> Sampled:
        stages = (trace.warmup_sample_stats, trace.sample_stats)
        leapfrogs = np.hstack([stage["n_steps"] for stage in stages])
        return side_by_side(trace.posterior.data_vars), leapfrogs

    return partial(nutpie.sample, model, **plan, **tuning), read


PEERS: dict[str, Peer] = {
    "nutpie": partial(with_nutpie, "diag"),
    "stanli": with_stanli,
    "nutpie, low rank": partial(with_nutpie, "low_rank"),
}
