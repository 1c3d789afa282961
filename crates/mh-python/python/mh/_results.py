"""What comes back: a class for each kind of answer."""

import html
import json
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mh import _draws, _native

# The keys that hold names or text, in which "inf" is no number.
TEXT_KEYS = {
    "name",
    "states",
    "from",
    "tour",
    "items",
    "variables",
    "labels",
    "exact",
    "config",
    "inputs",
}


class UntrustedWarning(UserWarning):
    """A result can't be believed. The message says why, and what to try."""


class Result:
    """A result. Each key of `result.json` is an attribute, such as `seconds` or `stopped`."""

    def __init__(self, report: _native.Report) -> None:
        self._report = report

    @property
    def trusted(self) -> bool:
        """Whether the answer can be believed. If not, `warnings` says why."""
        return self._report.trusted

    def to_dict(self) -> dict[str, Any]:
        """What `mh --json` prints."""
        return dict(json.loads(self._report.json()))

    def save(self, folder: str | PathLike[str]) -> None:
        """Writes the files that `mh --out` does."""
        self._report.save(folder)

    @cached_property
    def _keys(self) -> dict[str, Any]:
        text = self._report.json()
        return dict(with_infinities(json.loads(text)) if b'inf"' in text else json.loads(text))

    @cached_property
    def _positions(self) -> list[int] | None:
        return self._report.positions()

    @cached_property
    def _statistics(self) -> list[tuple[str, bytearray]]:
        return self._report.statistics()

    def __getstate__(self) -> dict[str, Any]:
        # A report pickles as its JSON and its draws, which lack the other two.
        return {name: getattr(self, name) for name in ("_report", "_positions", "_statistics")}

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_") or key not in self._keys:
            raise AttributeError(f"this result has no `{key}`")
        return self._keys[key]

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._keys})

    def __repr__(self) -> str:
        return str(self._report)

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles out of the notebook's.
        page = html.escape(self._report.page())
        style = "width: 100%; height: 40em; border: 0"
        return f'<iframe sandbox srcdoc="{page}" style="{style}"></iframe>'


class Fit(Result):
    """Means under a density, with the draws that were stored."""

    def summary(self) -> dict[str, dict[str, Any]]:
        """For each quantity: `mean`, `se`, `sd`, `q5`, `q50`, `q95`, `ess`, `rhat` and others.

        `se`, `low` and `high` are the error of the computation; `sd` and the quantiles describe
        the distribution. `pandas.DataFrame(fit.summary()).T` makes a table of it.
        """
        rows = self._keys["estimates"]
        return {row["name"]: {key: row[key] for key in row if key != "name"} for row in rows}

    @property
    def draws(self) -> dict[str, NDArray[np.float64]]:
        """For each variable and estimate, an array of chains by draws by its shape."""
        return {name: variable.values for name, variable in self._variables.items()}

    def log_likelihood(self) -> dict[str, NDArray[np.float64]]:
        """For what each `~` observes, the log density of each observation at each stored draw."""
        if "program" in self.config:
            if "log_lik" not in self.draws:
                raise _native.InputError("the program has no generated quantity `log_lik`")
            return {"log_lik": self.draws["log_lik"]}
        return {name: self._by_draw(it) for name, it in self._report.log_likelihood()}

    def to_arviz(self, *, log_likelihood: bool = False) -> Any:
        """The draws for ArviZ, with labelled dimensions and the sampler's statistics.

        Args:
            log_likelihood: Whether to add the pointwise log likelihood, which `arviz.loo` needs.
        """
        import arviz

        if not self.draws:
            raise _native.InputError("this result has no stored draws")
        dims: dict[str, list[str]] = {}
        coords: dict[str, Any] = {}
        for name, variable in self._variables.items():
            dims[name] = [f"{name}_dim_{axis}" for axis in range(len(variable.labels))]
            coords.update(zip(dims[name], variable.labels, strict=True))
        groups: dict[str, Any] = {"posterior": self.draws}
        statistics = {name: self._by_draw(it)[..., 0] for name, it in self._statistics}
        if statistics:
            groups["sample_stats"] = {
                name: it != 0 if name == "diverging" else it for name, it in statistics.items()
            }
        if log_likelihood:
            groups["log_likelihood"] = self.log_likelihood()
        if arviz.__version__.startswith("0."):
            return arviz.from_dict(**groups, coords=coords, dims=dims)
        return arviz.from_dict(groups, coords=coords, dims=dims)

    def _by_draw(self, numbers: bytearray) -> NDArray[np.float64]:
        """Columns of a number for each stored draw, as chains by draws by columns."""
        shape = next(iter(self.draws.values())).shape[:2]
        return np.moveaxis(np.frombuffer(numbers).reshape(-1, *shape), 0, -1)

    @cached_property
    def _variables(self) -> dict[str, _draws.Variable]:
        if (stored := self._report.draws()) is None:
            return {}
        chains, numbers = stored
        names = [estimate["name"] for estimate in self._keys["estimates"]]
        by_quantity = np.frombuffer(numbers).reshape(len(names), chains, -1)
        return _draws.gather(names, np.moveaxis(by_quantity, 0, -1))


class Integral(Result):
    """An integral, or a sum over every state."""

    value: float
    se: float
    low: float
    high: float
    log_abs_value: float


class Optimum(Result):
    """The best point that was found."""

    value: float
    optimal: bool

    @property
    def point(self) -> dict[str, Any]:
        """For each variable, a number or an array."""
        return with_arrays(self._keys["point"])

    @property
    def estimates(self) -> dict[str, Any]:
        """Each estimate, as it is at that point."""
        return with_arrays(self._keys["estimates"])


class Tour(Result):
    """A short tour. `to_dict()["tour"]` has the cities' names."""

    length: float
    lower_bound: float | None

    @property
    def tour(self) -> NDArray[np.intp]:
        """The cities in order, as positions from 0."""
        return positions(self._positions)


class Packing(Result):
    """The most valuable items found that fit. `to_dict()["items"]` has their names."""

    value: float
    weight: float
    upper_bound: float
    optimal: bool

    @property
    def items(self) -> NDArray[np.intp]:
        """The chosen items, as positions from 0."""
        return positions(self._positions)


class Assignment(Result):
    """The largest cut, or the least value of a QUBO, that was found."""

    value: float
    optimal: bool

    @property
    def assignment(self) -> NDArray[np.int64]:
        """The side or value of each variable."""
        return np.array(self._keys["assignment"], dtype=np.int64)


class Chain(Result):
    """The analysis of a finite chain."""

    states: list[str]

    @property
    def stationary(self) -> NDArray[np.float64]:
        """The long-run probability of every state; a row for each closed class, if several."""
        states, numbers = self._report.stationary() or (1, bytearray())
        rows = np.frombuffer(numbers).reshape(-1, states)
        return rows[0] if len(rows) == 1 else rows


KINDS: dict[str, type[Result]] = {
    "sample": Fit,
    "integrate": Integral,
    "optimise": Optimum,
    "tsp": Tour,
    "knapsack": Packing,
    "maxcut": Assignment,
    "qubo": Assignment,
    "chain": Chain,
}


def positions(found: list[int] | None) -> NDArray[np.intp]:
    if found is None:
        raise ValueError("a stored result has only the names, which `to_dict()` gives")
    return np.array(found, dtype=np.intp)


def with_arrays(values: dict[str, Any]) -> dict[str, Any]:
    return {name: np.array(it) if isinstance(it, list) else it for name, it in values.items()}


def with_infinities(value: Any) -> Any:
    """JSON has them as text."""
    if isinstance(value, dict):
        return {key: it if key in TEXT_KEYS else with_infinities(it) for key, it in value.items()}
    if isinstance(value, list):
        return [with_infinities(item) for item in value]
    return float(value) if value in ("inf", "-inf") else value
