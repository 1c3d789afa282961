"""Stored draws, gathered from their elements into their variables' shapes."""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Variable:
    """`values` is chains by draws by the variable's shape; `labels` has a list for each axis."""

    values: NDArray[np.float64]
    labels: list[list[str] | list[int]]


def gather(names: list[str], draws: NDArray[np.float64]) -> dict[str, Variable]:
    """`draws` is chains by draws by the elements that are named, such as `mu` or `z[Leeds]`."""
    elements: dict[str, dict[str, int]] = {}
    variables, whole = {}, set(names)
    for column, name in enumerate(names):
        base, bracket, index = name.partition("[")
        if bracket and index.endswith("]") and base not in whole:
            elements.setdefault(base, {})[index[:-1]] = column
        else:
            elements[name] = {}
            variables[name] = Variable(draws[:, :, column], [])
    return {name: variables.get(name) or shaped(it, draws) for name, it in elements.items()}


def shaped(columns: dict[str, int], draws: NDArray[np.float64]) -> Variable:
    """A grid if the indices count up along each axis, as `[1,2]` does, and otherwise a vector."""
    last = list(columns)[-1].split(",")
    counts = [int(count) for count in last if count.isascii() and count.isdigit()]
    if len(counts) == len(last) and np.prod(counts, dtype=float) == len(columns):
        axes = [list(range(1, count + 1)) for count in counts]
        grid = [",".join(map(str, index)) for index in itertools.product(*axes)]
        if all(index in columns for index in grid) and (len(axes) > 1 or grid == list(columns)):
            picked = np.reshape([columns[index] for index in grid], counts)
            return Variable(draws[:, :, picked], list(axes))
    return Variable(draws[:, :, list(columns.values())], [list(columns)])
