"""The larger models in NumPyro. Each takes the data of `large_tables.as_data`.

The three with 20,000 rows are left out: on those, JAX's compiled loop grows until memory runs out.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpyro.distributions as dist
from numpyro import factor, sample

Data = dict[str, Any]


def recur(inputs: jax.Array, weight: jax.Array) -> jax.Array:
    """h[t] = inputs[t] + weight * h[t - 1], from zero."""
    return jax.lax.scan(lambda last, new: (new + weight * last,) * 2, 0.0, inputs)[1]


def volatility(data: Data) -> None:
    mu, phi = sample("mu", dist.Normal(0, 5)), sample("phi", dist.Beta(20, 1.5))
    sigma = sample("sigma", dist.HalfNormal(1))
    z = sample("z", dist.Normal().expand([data["N"]]))
    h = mu + sigma * recur(jnp.asarray(z).at[0].divide(jnp.sqrt(1 - phi**2)), phi)
    factor("y", -0.5 * jnp.sum(h + data["y"] ** 2 * jnp.exp(-h)))


def horseshoe(data: Data) -> None:
    alpha, sigma = sample("alpha", dist.Normal(0, 2)), sample("sigma", dist.HalfNormal(2))
    tau = sample("tau", dist.HalfCauchy(0.01))
    scales = tau * sample("lambda", dist.HalfCauchy(1).expand([data["K"]]))
    z = sample("z", dist.Normal().expand([data["K"]]))
    beta = z * scales / jnp.sqrt(1 + scales**2 / 4)
    sample("y", dist.Normal(alpha + jnp.dot(data["X"], beta), sigma), obs=data["y"])


def garch(data: Data) -> None:
    y = data["y"]
    mu, omega = sample("mu", dist.Normal()), sample("omega", dist.HalfNormal(1))
    alpha, share = sample("alpha", dist.Uniform()), sample("share", dist.Uniform())
    news = jnp.append(y.var(ddof=1), omega + alpha * (y[:-1] - mu) ** 2)
    sample("y", dist.Normal(mu, jnp.sqrt(recur(news, share * (1 - alpha)))), obs=y)
