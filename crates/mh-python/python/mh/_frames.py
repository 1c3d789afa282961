"""Data frames and dicts, as the columns that formulas name.

A column is converted only if a formula names it, and a block at a time, so that its one copy is
the one that the model keeps.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mh._native import InputError

BLOCK = 1 << 16
MISSING = np.iinfo(np.uint32).max


class Frame:
    """What the extension asks of a table."""

    def __init__(self, data: Any) -> None:
        if isinstance(data, np.ndarray) and data.dtype.names:
            data = {name: data[name] for name in data.dtype.names}
        if not isinstance(data, Mapping) and not is_frame(data):
            raise InputError(
                f"`data` is a {type(data).__name__}: give a data frame, a dict of columns or a path"
            )
        self._data = data
        self._keys = list(data if isinstance(data, Mapping) else data.columns)
        self.header = [str(key) for key in self._keys]

    def is_numeric(self, index: int) -> bool:
        column = self._column(index)
        if library(column) == "polars":
            return bool(column.dtype.is_numeric() or str(column.dtype) == "Boolean")
        if is_categorical(column):
            return False
        if column.dtype.kind == "O":
            return all(isinstance(x, int | float | np.number) for x in column if not is_missing(x))
        return column.dtype.kind in "biuf"

    def rows(self, index: int) -> int:
        return len(self._column(index))

    def numbers(self, index: int) -> Iterator[NDArray[np.float64]]:
        """The column in blocks, with NaN for what is missing."""
        column = self._column(index)
        for start in range(0, len(column), BLOCK):
            yield floats(getattr(column, "iloc", column)[start : start + BLOCK])

    def labels(self, index: int) -> tuple[list[str], NDArray[np.uint32]]:
        """The levels, and the place of each row among them.

        Categories keep their order. Other levels are as in a file: numbers rise, and text is in the
        order in which it is met.
        """
        column = self._column(index)
        if is_categorical(column) and library(column) == "pandas":
            column = getattr(column, "cat", column)
            # Its -1 for a missing one wraps round to `MISSING`.
            codes = np.asarray(column.codes).astype(np.uint32)
            return [text(level) for level in column.categories], codes
        values = column.to_list() if library(column) == "polars" else column.tolist()
        levels = [level for level in dict.fromkeys(values) if not is_missing(level)]
        if is_categorical(column):
            levels = column.dtype.categories.to_list()
        elif self.is_numeric(index):
            levels.sort()
        places = {level: place for place, level in enumerate(levels)}
        codes = np.fromiter((places.get(it, MISSING) for it in values), np.uint32, len(values))
        return [text(level) for level in levels], codes

    def _column(self, index: int) -> Any:
        column = self._data[self._keys[index]]
        if library(column) not in ("pandas", "polars"):
            column = np.asanyarray(column, dtype=None if hasattr(column, "dtype") else object)
        if len(column.shape) != 1:
            raise InputError(
                f"`{self.header[index]}` has the shape {column.shape}, but a column has one "
                "dimension: give each column a name of its own"
            )
        return column


def floats(values: Any) -> NDArray[np.float64]:
    """An array of doubles, with NaN for what is missing or masked."""
    if type(values) is np.ndarray and values.dtype == np.float64 and values.flags.aligned:
        return values
    try:
        if library(values) == "pandas":
            return np.asarray(values.to_numpy(dtype=np.float64, na_value=np.nan))
        if hasattr(values, "filled"):
            return np.asarray(values.astype(np.float64).filled(np.nan))
        if np.iscomplexobj(values):
            raise TypeError("these are complex")
        return np.require(np.asarray(values, dtype=np.float64), requirements="A")
    except (TypeError, ValueError) as error:
        raise InputError(f"expected real numbers: {error}") from error


def library(value: object) -> str:
    """The package that a value's type comes from, found without importing any."""
    homes = (kind.__module__.partition(".")[0] for kind in type(value).__mro__)
    return next((home for home in homes if home in ("pandas", "polars", "scipy")), "")


def is_frame(value: object) -> bool:
    return library(value) in ("pandas", "polars") and len(getattr(value, "shape", ())) == 2


def is_categorical(column: Any) -> bool:
    """Whether it has levels in an order of its own."""
    return str(column.dtype).startswith(("category", "Enum"))


def is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or value != value


def text(label: object) -> str:
    """A label as a file would have it."""
    return str(int(label)) if isinstance(label, float) and label.is_integer() else str(label)
