"""Six larger models: the time to a usable answer, beside stanli, nutpie and NumPyro.

`mh` runs each as formulas, and the peers as a Stan program or in NumPyro. `MH_ONLY` is a regular
expression that picks models by name.
"""

import os
import re
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from compare import large_tables
from compare.common import CORES, Row, scratch
from compare.usable import (
    PEERS,
    WARM_UP,
    Entry,
    Posterior,
    Sampled,
    best_peer,
    geometric_mean,
    is_usable,
    our_run,
    side_by_side,
)

MODELS = Path(__file__).parent / "models/large"
IN_NUMPYRO = {"garch", "horseshoe", "volatility"}
#: With fewer, NumPyro's R-hat is noisy enough to count against it.
NUMPYRO_DRAWS = 3000
#: The usual advice for a horseshoe. The other models keep the peers' default.
ACCEPTANCE = {"horseshoe": 0.95}
#: A peer's limit, in seconds.
LIMIT = 30.0


def compare(full: bool) -> Iterator[Row]:
    rows = []
    for name in filter(partial(re.search, os.environ.get("MH_ONLY", "")), large_tables.MAKERS):
        table = large_tables.make(name)
        large_tables.write_csv(table, scratch(f"{name}.csv"))
        outcome = our_run(shutil.copy(MODELS / f"{name}.toml", scratch(f"{name}.toml")))
        if not is_usable(outcome):
            raise RuntimeError(f"`mh` had no usable answer for {name}")
        data, ours = large_tables.as_data(table), outcome.wall_seconds
        posterior = Posterior(name, MODELS / f"{name}.stan", data, ACCEPTANCE.get(name, 0.8))
        peers = ({"NumPyro": with_numpyro} if name in IN_NUMPYRO else {}) | PEERS
        rows.append(best_peer(posterior, ours, peers, (5 if full else 1) * LIMIT))
        yield rows[-1]
    yield geometric_mean("those models", rows)


def with_numpyro(posterior: Posterior) -> Entry:
    """NumPyro's NUTS, compiled ahead as one loop, with a thread for each chain."""
    # The chains already fill the cores, so JAX's own threads would only cost time. And JAX doesn't
    # survive a fork, so it is imported only here.
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
    os.environ["JAX_CPU_ENABLE_ASYNC_DISPATCH"] = "0"
    import jax
    import numpy as np
    import numpyro
    from numpyro.infer.hmc import hmc
    from numpyro.infer.util import initialize_model

    from compare import large_numpyro

    numpyro.enable_x64()
    keys = jax.random.split(jax.random.key(1), CORES)
    model = initialize_model(keys, partial(getattr(large_numpyro, posterior.name), posterior.data))
    begin, step = hmc(model.potential_fn)

    def chain(key: Any, start: Any) -> Any:
        def advance(state: Any, _: None) -> Any:
            state = step(state)
            return state, (state.z, state.num_steps)

        state = begin(start, WARM_UP, target_accept_prob=posterior.acceptance, rng_key=key)
        return jax.lax.scan(advance, state, length=WARM_UP + NUMPYRO_DRAWS)[1]

    starts = [{name: z[n] for name, z in model.param_info.z.items()} for n in range(CORES)]
    compiled = jax.jit(chain).lower(keys[0], starts[0]).compile()

    def sample() -> list[Any]:
        with ThreadPoolExecutor(CORES) as pool:
            return list(pool.map(lambda *at: jax.block_until_ready(compiled(*at)), keys, starts))

    def read(chains: list[Any]) -> Sampled:
        points, leapfrogs = jax.tree.map(lambda *parts: np.stack(parts), *chains)
        return side_by_side(points)[:, WARM_UP:], leapfrogs

    return sample, read
