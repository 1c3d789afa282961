"""Other samplers, each on two cores and tuned for its target.

Their time counts warm-up, but neither imports nor compiling.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import numba
import numpy as np
from threadpoolctl import threadpool_limits

from compare.common import CORES, timed
from compare.sampling_targets import Array, Target

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_num_cpu_devices", CORES)
numba.set_num_threads(CORES)
# Idle BLAS threads would compete with the chains.
threadpool_limits(1, "blas")


@dataclass(frozen=True)
class Sampled:
    #: By chain, draw and coordinate.
    draws: Array
    seconds: float
    steps: int = 0


@dataclass(frozen=True)
class Walk:
    """The size of a random walk. It keeps one step in `thin`, and tunes for `rounds`."""

    chains: int
    draws: int
    thin: int
    rounds: int


NUMBA_WALKS = {
    "bimodal": Walk(8, 500_000, 16, 1),
    "eight_schools": Walk(8, 150_000, 8, 10),
    "kidiq": Walk(8, 300_000, 2, 30),
    "wells": Walk(8, 3000, 4, 6),
    "gauss20": Walk(8, 50_000, 16, 15),
}
BLACKJAX_WALKS = {
    "bimodal": Walk(128, 16_000, 16, 1),
    "eight_schools": Walk(256, 2000, 8, 5),
    "kidiq": Walk(32, 32_000, 2, 30),
    "wells": Walk(64, 1500, 4, 6),
    "gauss20": Walk(256, 1000, 16, 5),
}

#: Takes the chains' points, the factor of a step's covariance and a number of draws. Gives those
#: draws and the acceptance rate.
Advance = Callable[[Array, Array, int], tuple[Array, float]]


def starts(target: Target, chains: int) -> Array:
    return np.random.default_rng(0).uniform(-1, 1, (chains, target.size))


def tuned_walk(target: Target, walk: Walk, advance: Advance, pilot_draws: int) -> Sampled:
    def sample() -> Array:
        points = starts(target, walk.chains)
        factor: Array = (target.step or 0.1) * np.eye(target.size)
        for _ in range(walk.rounds):
            draws, acceptance = advance(points, factor, pilot_draws)
            points = draws[:, -1].copy()
            if target.step is None and acceptance < 0.05:
                factor = factor / 3
            elif target.step is None:
                covariance = np.cov(draws[:, pilot_draws // 2 :].reshape(-1, target.size).T)
                factor = np.linalg.cholesky(covariance * 2.38**2 / target.size)
        return advance(points, factor, walk.draws)[0]

    steps = walk.chains * walk.thin * (walk.draws + walk.rounds * pilot_draws)
    return Sampled(*timed(sample), steps)


def numba_walk(target: Target) -> Sampled:
    """Random-walk Metropolis as a compiled loop, with all the fast maths that keeps NaNs."""
    walk = NUMBA_WALKS[target.name]
    size, thin, step = target.size, walk.thin, target.step or 0.0
    flags = {"nsz", "arcp", "contract", "afn", "reassoc"}
    fast: Any = partial(numba.njit, fastmath=flags, error_model="numpy")
    log_density = fast(target.loop, inline="always")

    @fast
    def chain(generator: Any, start: Array, factor: Array, out: Array) -> int:
        point, proposal, noise = start.copy(), np.empty(size), np.empty(size)
        height, accepted = log_density(point), 0
        for draw in range(len(out)):
            for _ in range(thin):
                for index in range(size):
                    noise[index] = generator.standard_normal()
                for index in range(size):
                    move = step * noise[index]
                    if step == 0.0:
                        for other in range(size):
                            move += factor[index, other] * noise[other]
                    proposal[index] = point[index] + move
                proposed = log_density(proposal)
                if height - proposed < generator.standard_exponential():
                    height, accepted = proposed, accepted + 1
                    for index in range(size):
                        point[index] = proposal[index]
            for index in range(size):
                out[draw, index] = point[index]
        return accepted

    def each_chain(generators: Any, points: Array, factor: Array, out: Array) -> int:
        accepted = 0
        for number in numba.prange(len(points)):
            accepted += chain(generators[np.int64(number)], points[number], factor, out[number])
        return accepted

    in_parallel = numba.njit(each_chain, parallel=True)
    seeds = np.random.SeedSequence(1).spawn(walk.chains)
    generators = numba.typed.List(np.random.Generator(np.random.SFC64(seed)) for seed in seeds)

    def advance(points: Array, factor: Array, draws: int) -> tuple[Array, float]:
        out = np.empty((len(points), draws, size))
        return out, in_parallel(generators, points, factor, out) / (len(points) * draws * thin)

    advance(starts(target, walk.chains), np.eye(size), 1)
    return tuned_walk(target, walk, advance, 200)


def blackjax_walk(target: Target) -> Sampled:
    """Random-walk Metropolis over vectorised chains, with a device for each core."""
    import blackjax

    walk, pilot_draws = BLACKJAX_WALKS[target.name], 50
    seeds = np.random.default_rng(1)

    def on_one_core(draws: int, seed: Array, points: Array, factor: Array) -> Array:
        def move(key: Array, point: Array) -> Array:
            noise = jax.random.normal(key, point.shape)
            return target.step * noise if target.step else factor @ noise

        kernel = blackjax.additive_step_random_walk(partial(target.log_density, jax.numpy), move)

        def step(states: Any, keys: Array) -> Any:
            states, info = jax.vmap(kernel.step)(keys, states)
            return states, info.is_accepted

        def draw(states: Any, key: Array) -> Any:
            keys = jax.random.split(key, (walk.thin, len(points)))
            states, accepted = jax.lax.scan(step, states, keys)
            return states, (states.position, accepted[-1].mean())

        keys = jax.random.split(jax.random.key(seed), draws)
        return jax.lax.scan(draw, jax.vmap(kernel.init)(points), keys)[1]

    def arguments(points: Array, factor: Array) -> tuple[Array, Array, Array]:
        return seeds.integers(2**62, size=CORES), points.reshape(CORES, -1, target.size), factor

    example = arguments(starts(target, walk.chains), np.eye(target.size))
    compiled = {
        draws: jax.pmap(partial(on_one_core, draws), in_axes=(0, 0, None)).lower(*example).compile()
        for draws in (pilot_draws, walk.draws)
    }

    def advance(points: Array, factor: Array, draws: int) -> tuple[Array, float]:
        kept, accepted = map(np.asarray, compiled[draws](*arguments(points, factor)))
        return kept.swapaxes(1, 2).reshape(walk.chains, draws, -1), accepted.mean()

    return tuned_walk(target, walk, advance, pilot_draws)


def nuts_draws(target: Target) -> int:
    return 10_000 if target.name == "wells" else 100_000


def chain_on_each_core(target: Target, chain: Callable[[Array, Array], Array]) -> Sampled:
    arguments = jax.random.split(jax.random.key(1), CORES), starts(target, CORES)
    compiled = jax.pmap(chain).lower(*arguments).compile()
    return Sampled(*timed(lambda: np.asarray(compiled(*arguments))))


def blackjax_nuts(target: Target) -> Sampled:
    import blackjax
    from blackjax.adaptation.base import get_filter_adapt_info_fn

    log_density = partial(target.log_density, jax.numpy)

    def chain(key: Array, point: Array) -> Array:
        warm_up_key, key = jax.random.split(key)
        adaptation = blackjax.window_adaptation(
            blackjax.nuts,
            log_density,
            is_mass_matrix_diagonal=not target.correlated,
            adaptation_info_fn=get_filter_adapt_info_fn(),
        )
        (state, tuned), _ = adaptation.run(warm_up_key, point, min(1000, nuts_draws(target) // 20))
        kernel = blackjax.nuts(log_density, **tuned)

        def step(state: Any, key: Array) -> Any:
            state, _ = kernel.step(key, state)
            return state, state.position

        return jax.lax.scan(step, state, jax.random.split(key, nuts_draws(target)))[1]

    return chain_on_each_core(target, chain)


def numpyro_nuts(target: Target) -> Sampled:
    from numpyro.infer import MCMC, NUTS

    def chain(key: Array, point: Array) -> Array:
        kernel = NUTS(
            potential_fn=lambda point: -target.log_density(jax.numpy, point),
            dense_mass=target.correlated,
        )
        draws = nuts_draws(target)
        mcmc = MCMC(
            kernel, num_warmup=min(1000, draws // 20), num_samples=draws, progress_bar=False
        )
        mcmc.run(key, init_params=point)
        return mcmc.get_samples()

    return chain_on_each_core(target, chain)


def nutpie_nuts(target: Target) -> Sampled:
    import nutpie
    import pymc
    import pytensor.tensor

    with pymc.Model() as model:
        point = pymc.Flat("point", shape=target.size)
        pymc.Potential("density", target.log_density(pytensor.tensor, point))
    sample: Any = partial(
        nutpie.sample,
        nutpie.compile_pymc_model(model),
        draws=nuts_draws(target),
        tune=400,
        chains=CORES,
        cores=CORES,
        seed=1,
        save_warmup=False,
        progress_bar=False,
        adaptation="low_rank" if target.correlated else "diag",
    )
    trace, seconds = timed(sample)
    return Sampled(np.asarray(trace.posterior["point"]), seconds)


PEERS: dict[str, Callable[[Target], Sampled]] = {
    "Numba random walk": numba_walk,
    "BlackJAX random walk": blackjax_walk,
    "BlackJAX NUTS": blackjax_nuts,
    "NumPyro NUTS": numpyro_nuts,
    "nutpie": nutpie_nuts,
}
