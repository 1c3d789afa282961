"""The functions that users call. Each builds a config, as the quick commands do."""

import os
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mh import _native, _tables
from mh._frames import Frame, floats, is_frame
from mh._native import InputError
from mh._progress import ProgressLine
from mh._results import (
    KINDS,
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

Path = str | os.PathLike[str]
Function = Callable[[NDArray[np.float64]], ArrayLike]

# Keywords that stand for keys in a config's tables.
TABLES = {
    "run": {"seed", "chains", "warmup", "steps", "time", "draws", "quantiles"}
    | {"ess", "rtol", "atol", "goal"},
    "sampler": {"method", "scale", "conditionals", "temperature", "cooling"},
}
# Keywords that take lists, which are no ranges even if they have two items.
LISTS = {"condition", "log_integrand", "quantiles"}


def sample(
    log_density: str | Sequence[str] | Function | None = None,
    *,
    stan: Path | None = None,
    variables: Mapping[str, Mapping[str, Any]] | None = None,
    data: Any = None,
    dimension: int | None = None,
    gradient: Function | None = None,
    **keys: Any,
) -> Fit:
    """Finds means and quantiles under a density.

    Args:
        log_density: A formula, or a list of them that is added up. Or a function, which takes an
            array with a point in each row and gives the log density of each.
        stan: A Stan program, or its path, in place of `log_density` and `variables`.
        variables: The unknowns, such as `{"mu": {}, "sigma": {"min": 0}}`. For a function, they
            lie side by side in each row.
        data: A pandas or Polars frame, a dict of columns and numbers, or the path of a table.
        dimension: For a function, in place of `variables`: one unbounded vector `x` of this size.
        gradient: For a function: its gradient, with a row for each point.
        **keys: Any other keys of a config, such as `estimate`, `seed`, `ess`, `time` or `method`.
    """
    keys |= {"kind": "sample", "variables": variables, "data": data}
    keys["program"] = stan.encode() if isinstance(stan, str) and "{" in stan else stan
    return cast(Fit, solve_either("log_density", log_density, keys, dimension, gradient))


def minimise(
    objective: str | Sequence[str] | Function,
    *,
    data: Any = None,
    dimension: int | None = None,
    **ranges_and_keys: Any,
) -> Optimum:
    """Finds where a formula or a function is least, as in `minimise("(x - 1)^2", x=(-5, 5))`.

    Args:
        objective: A formula, or a list of them that is added up. Or a function, which takes an
            array with a point in each row and gives the value of each.
        data: As for `sample`.
        dimension: As for `sample`.
        **ranges_and_keys: A tuple `(low, high)` for each variable, or else `variables`; and any
            other keys of a config, such as `condition`, `goal`, `time` or `seed`.
    """
    keys = with_ranges(ranges_and_keys) | {"kind": "optimise", "data": data}
    return cast(Optimum, solve_either("minimise", objective, keys, dimension, None))


def maximise(
    objective: str | Sequence[str] | Function,
    *,
    data: Any = None,
    dimension: int | None = None,
    **ranges_and_keys: Any,
) -> Optimum:
    """Finds where a formula or a function is greatest. The arguments are those of `minimise`."""
    keys = with_ranges(ranges_and_keys) | {"kind": "optimise", "data": data}
    return cast(Optimum, solve_either("maximise", objective, keys, dimension, None))


def integrate(
    integrand: str | None = None,
    *,
    data: Any = None,
    **ranges_and_keys: Any,
) -> Integral:
    """Integrates a formula, as in `integrate("exp(-x^2)", x=(-inf, inf))`.

    Args:
        integrand: The function to integrate.
        data: As for `sample`.
        **ranges_and_keys: A tuple `(low, high)` for each variable, and any other keys of a config,
            such as `rtol`, `seed` or `define`.
    """
    keys = with_ranges(ranges_and_keys) | {"integrand": integrand}
    return cast(Integral, solve(None, keys | {"kind": "integrate", "data": data}))


def tour(
    cities: Any, *, start: int | str | None = None, end: int | str | None = None, **keys: Any
) -> Tour:
    """Finds a short tour.

    Args:
        cities: A row of x and y for each city; a square matrix of costs, of three cities or more;
            a frame with columns such as `name, lat, lon`; or a path.
        start: The first city, by name or by position from 0.
        end: The last city of an open path.
        **keys: Any other keys of a config, such as `open`, `time` or `seed`.
    """
    for key, city in {"start": start, "end": end}.items():
        if not isinstance(city, str | None) and city < 0:
            raise InputError(f"`{key}` is {city}, but must be a name or a position from 0")
        # A config counts from 1, and the sign keeps that number from matching a city's name.
        keys[key] = city if city is None or isinstance(city, str) else f"{city + 1:+}"
    route = solve(None, keys | {"kind": "tsp", "cities": cities})
    return cast(Tour, with_every_row(route, cities))


def knapsack(
    values: Any, weights: Any = None, capacity: float | None = None, **keys: Any
) -> Packing:
    """Chooses the most valuable items that fit.

    Args:
        values: What each item is worth. Or a frame with `value` and `weight` columns, or a path.
        weights: What each item weighs.
        capacity: The most that the chosen items may weigh.
        **keys: Any other keys of a config, such as `time`.
    """
    items = values if is_path(values) else _tables.items(values, weights)
    packing = solve(None, keys | {"kind": "knapsack", "items": items, "capacity": capacity})
    return cast(Packing, with_every_row(packing, values))


def qubo(matrix: Any, **keys: Any) -> Assignment:
    """Minimises x'Qx over bits.

    Args:
        matrix: Q, dense or sparse; a dict by pair; a frame of `from, to, weight`; or a path.
        **keys: Any other keys of a config, such as `spins`, `time` or `goal`.
    """
    return cast(Assignment, solve(None, keys | {"kind": "qubo", "file": matrix}))


def maxcut(weights: Any, **keys: Any) -> Assignment:
    """Splits a graph in two, cutting as much weight as possible.

    Args:
        weights: A symmetric or triangular matrix, dense or sparse; a frame of `from, to, weight`;
            or a path.
        **keys: Any other keys of a config, such as `time` or `goal`.
    """
    return cast(Assignment, solve(None, keys | {"kind": "maxcut", "file": weights}))


def chain(
    matrix: Any, *, states: Sequence[object] | None = None, start: Any = None, **keys: Any
) -> Chain:
    """Analyses a finite Markov chain exactly.

    Args:
        matrix: The probabilities or rates of moving from each row's state, dense or sparse; a
            frame of `from, to, probability`; or a path. With `layout="sequence"`, observed states.
        states: Names for the rows of a matrix. Otherwise they are named from 1.
        start: The config's `from`: the name of a state, or a dict of probabilities.
        **keys: Any other keys of a config, such as `to`, `after`, `counts`, `rates` or `cost`.
    """
    if states is not None:
        matrix = _tables.matrix(matrix, states)
    return cast(Chain, solve(None, {"from": start} | keys | {"kind": "chain", "file": matrix}))


def run(config: Path | Mapping[str, Any], **keys: Any) -> Result:
    """Runs a config of any kind.

    Args:
        config: The path of a TOML file, or a dict of the same keys. Where a key names a file, an
            array or a frame will do.
        **keys: Keys that override the config's, such as `seed` or `data`.
    """
    if isinstance(config, Mapping):
        return solve(None, overlaid(nested(dict(config)), nested(keys)))
    return solve(config, keys)


def load(folder: Path) -> Result:
    """Opens what `Result.save` or `mh --out` wrote. Its draws stay in `draws.csv`."""
    report = _native.load(folder)
    return KINDS.get(report.kind, Result)(report)


def merge(results: Iterable[Result | Path]) -> Result:
    """Pools runs of one config that were made with different seeds."""
    opened = [it if isinstance(it, Result) else load(it) for it in results]
    return judged(_native.merge([result._report for result in opened]))


def solve_either(
    key: str, given: Any, keys: dict[str, Any], dimension: int | None, gradient: Function | None
) -> Result:
    """Solves for formulas or for a function, either of which is `given` in place of `key`."""
    if not callable(given):
        if dimension is not None or gradient is not None:
            raise InputError("`dimension` and `gradient` are for a function: give `variables`")
        return solve(None, keys | {key: given})
    keys = nested(keys)
    if bool(keys.get("variables")) == (dimension is not None) or keys.keys() & {"data", "program"}:
        raise InputError(
            "a function takes one of `dimension` and `variables`, and no `data` or `stan`"
        )
    if dimension is not None:
        keys["variables"] = {"x": {"size": dimension}}
    # The function is added to the config's formula, which an objective must have.
    if keys["kind"] == "optimise":
        keys[key] = 0
    function = batched(given, "objective" if key in keys else key)
    derivatives = None if gradient is None else batched(gradient, "gradient")
    with ProgressLine() as progress:
        return judged(_native.run_function(function, derivatives, keys, progress))


def solve(path: Path | None, keys: dict[str, Any]) -> Result:
    keys, held = nested(keys), {}

    def named(key: str, value: Any, name: str) -> Any:
        if is_path(value):
            return value if path is None else unmistakable(value, path)
        stand_in = hold(key, value, keys)
        name += (
            ".json" if key == "data" and isinstance(stand_in, bytes) and "program" in keys else ""
        )
        held[name] = stand_in
        return name

    for key in ("program", "data", "cities", "items", "file"):
        if key == "data" and is_tables(keys.get(key)):
            check_apart(keys[key])
            keys[key] = [named(key, it, f"<data[{at}]>") for at, it in enumerate(keys[key])]
        elif key in keys:
            keys[key] = named(key, keys[key], f"<{key}>")
    with ProgressLine() as progress:
        return judged(_native.run(path, keys, held, progress))


def unmistakable(file: Path, config: Path) -> Path:
    """A path is looked for beside the config first, where a namesake would hide this file."""
    namesake = os.path.join(os.path.dirname(config), file)
    is_hidden = namesake != os.fspath(file) and os.path.exists(namesake) and os.path.exists(file)
    return os.path.abspath(file) if is_hidden else file


def check_apart(tables: Sequence[object]) -> None:
    """Refuses dicts that share a name, as a list of records does."""
    counts = Counter(name for table in tables if isinstance(table, Mapping) for name in table)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise InputError(
            f"`{repeated[0]}` is in several of the dicts in `data`: give one dict of columns, "
            "or make a data frame of a list of records"
        )


def hold(key: str, value: Any, keys: dict[str, Any]) -> Frame | _tables.Matrix | bytes:
    """What stands in for the file that `key` would name."""
    if isinstance(value, bytes):
        return value
    if key == "data" and "program" in keys and not is_frame(value):
        return _tables.stan_data(value)
    if key == "data":
        if isinstance(value, Mapping):
            numbers = {name: it for name, it in value.items() if is_number(it)}
            keys["define"] = numbers | keys.get("define", {})
            value = {name: it for name, it in value.items() if name not in numbers}
        return Frame(value)
    if key == "items":
        return _tables.items(value, None)
    if keys.get("layout") == "sequence":
        return _tables.sequences(value)
    return _tables.matrix(value)


def with_every_row(result: Result, table: object) -> Result:
    """Positions count the rows that were read, so they fit a frame only if that was all of them."""
    rows = len(cast(Any, table)) if is_frame(table) else 0
    if rows and (read := result.inputs[0]["rows"]) < rows:
        raise InputError(
            f"only {read} of this frame's {rows} rows are data, so positions in it would be "
            "wrong: drop its empty rows, comments and totals"
        )
    return result


def with_ranges(keys: dict[str, Any]) -> dict[str, Any]:
    """The keys, with each range made a variable."""
    ranges = {name: it for name, it in keys.items() if is_range(name, it)}
    variables = {name: {"min": low, "max": high} for name, (low, high) in ranges.items()}
    rest = {name: it for name, it in keys.items() if name not in ranges}
    return rest | {"variables": variables | dict(keys.get("variables") or {})}


def nested(keys: dict[str, Any]) -> dict[str, Any]:
    """The keys that aren't `None`, with each shorthand moved into its table."""
    keys = {key: value for key, value in keys.items() if value is not None}
    for table, names in TABLES.items():
        if moved := {name: keys.pop(name) for name in list(keys) if name in names}:
            keys[table] = {**keys.get(table, {}), **moved}
    return keys


def overlaid(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    both = [key for key in (*TABLES, "define", "estimate") if key in base and key in changes]
    return base | changes | {key: {**base[key], **changes[key]} for key in both}


def judged(report: _native.Report) -> Result:
    if not report.trusted:
        # The warning points at the first caller outside this module.
        depth, frame = 1, sys._getframe()
        while frame.f_globals is globals() and frame.f_back:
            depth, frame = depth + 1, frame.f_back
        warnings.warn(" ".join(report.faults), UntrustedWarning, stacklevel=depth)
    return KINDS.get(report.kind, Result)(report)


def batched(function: Function, name: str) -> Callable[[bytearray, int], NDArray[np.float64]]:
    """A density or its gradient as the extension calls it, with the shape of its result checked."""

    def call(numbers: bytearray, rows: int) -> NDArray[np.float64]:
        points = np.frombuffer(numbers).reshape(rows, -1)
        wanted = points.shape if name == "gradient" else (rows,)
        # The search for modes goes far out, where overflow only means a density of zero.
        with np.errstate(all="ignore"):
            values = floats(function(points))
        if values.shape != wanted and values.squeeze().shape != np.empty(wanted).squeeze().shape:
            raise InputError(
                f"for points of shape {points.shape}, `{name}` gave the shape {values.shape} and "
                f"not {wanted}: it takes a point in each row, so sum with `axis=1`"
            )
        return values.reshape(wanted)

    return call


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def is_tables(value: object) -> bool:
    return isinstance(value, list | tuple) and all(
        is_path(it) or is_frame(it) or isinstance(it, Mapping) for it in value
    )


def is_range(name: str, value: object) -> bool:
    return isinstance(value, tuple | list) and len(value) == 2 and name not in LISTS


def is_number(value: object) -> bool:
    is_array = isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "iuf"
    return isinstance(value, int | float) or is_array and np.shape(cast(Any, value)) == ()
