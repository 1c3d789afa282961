"""Markov chain Monte Carlo: sampling, integration, annealing and exact analysis of finite chains.

>>> import mh
>>> fit = mh.sample("y ~ normal(mu, 1)", variables={"mu": {}}, data={"y": [1, 2, 6]})
>>> fit.trusted, round(fit.summary()["mu"]["mean"])
(True, 3)
"""

from mh._native import InputError, NoAnswerError, __version__
from mh._results import (
    Assignment,
    Chain,
    Fit,
    Integral,
    Optimum,
    Packing,
    Result,
    Tour,
    UntrustedWarning,
)
from mh._solve import (
    chain,
    integrate,
    knapsack,
    load,
    maxcut,
    maximise,
    merge,
    minimise,
    qubo,
    run,
    sample,
    tour,
)

__all__ = [
    "Assignment",
    "Chain",
    "Fit",
    "InputError",
    "Integral",
    "NoAnswerError",
    "Optimum",
    "Packing",
    "Result",
    "Tour",
    "UntrustedWarning",
    "__version__",
    "chain",
    "integrate",
    "knapsack",
    "load",
    "maxcut",
    "maximise",
    "merge",
    "minimise",
    "qubo",
    "run",
    "sample",
    "tour",
]
