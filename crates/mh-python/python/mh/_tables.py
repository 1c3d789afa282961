"""Arrays and frames, as what stands in for a file.

Matrices go as numbers. Whatever needs the headers of a file, or is by nature text or decimals,
goes to the readers of files as text in memory.
"""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mh._frames import floats, is_frame, is_missing, library, text
from mh._native import InputError


class Matrix(NamedTuple):
    """What the extension asks of a matrix. A sparse one has the row and column of each value."""

    shape: tuple[int, ...]
    values: NDArray[np.float64]
    places: list[NDArray[np.uint32]] | None = None
    labels: list[str] | None = None


def matrix(table: Any, labels: Sequence[object] | None = None) -> Matrix | bytes:
    """A dense or sparse matrix, a dict of weights by pair, or a frame with a file's headers."""
    if isinstance(table, Matrix):
        return table
    if isinstance(table, Mapping):
        if labels is not None or not all(isinstance(it, tuple) and len(it) == 2 for it in table):
            raise InputError("a dict must name each entry by a pair, as in `{(0, 1): 2.5}`")
        return rows([("from", "to", "weight"), *((*pair, it) for pair, it in table.items())])
    if is_frame(table) and labels is None:
        if is_labelled_square(table):
            labels = list(table.columns)
        elif has_rows_for_columns(table) or list(table.columns) != list(range(table.shape[1])):
            return frame(table)
    names = None if labels is None else [text(label) for label in labels]
    if library(table) == "scipy":
        # Adding up repeats changes a matrix in place, so one that may have any is copied first.
        by_rows = table.tocsr(copy=not getattr(table, "has_canonical_format", False))
        by_rows.sum_duplicates()
        entries = by_rows.tocoo(copy=False)
        places = [axis.astype(np.uint32) for axis in (entries.row, entries.col)]
        found = Matrix(table.shape, floats(entries.data), places, names)
    else:
        numbers = floats(table)
        found = Matrix(numbers.shape, numbers, None, names)
    if len(found.shape) != 2:
        raise InputError(f"this has the shape {found.shape}, but a matrix has rows and columns")
    return found


def sequences(observed: Any) -> bytes:
    """Observed states: one sequence, a list of them, or a frame with the headers of a file."""
    if is_frame(observed):
        return frame(observed)
    observed = list(observed)
    is_one = all(isinstance(it, str) or not isinstance(it, Iterable) for it in observed)
    subjects = enumerate([observed] if is_one else observed)
    return rows([("id", "state"), *((number, it) for number, states in subjects for it in states)])


def items(values: Any, weights: Any) -> bytes:
    """Values and weights side by side, or a frame that has both."""
    if weights is None and is_frame(values):
        return frame(values)
    if np.ndim(values) != 1 or np.shape(values) != np.shape(weights):
        raise InputError("`values` and `weights` must be lists of one length")
    return rows([("value", "weight"), *zip(values, weights, strict=True)])


def stan_data(data: Any) -> bytes:
    """Numbers and arrays by name, as Stan's JSON."""
    try:
        return json.dumps(dict(data), default=lambda it: np.asarray(it).tolist()).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"a Stan program's data are numbers and arrays by name: {error}") from None


def frame(table: Any) -> bytes:
    if library(table) == "polars":
        return str(table.write_csv()).encode()
    is_labelled = table.index.dtype.kind == "O" or any(table.index.names)
    return str(table.to_csv(index=is_labelled or has_rows_for_columns(table))).encode()


def is_labelled_square(table: Any) -> bool:
    """Whether it is a square of numbers whose rows are labelled as its columns are, in order."""
    is_in_order = list(map(str, getattr(table, "index", ()))) == list(map(str, table.columns))
    # Two columns of numbers are points, to a tour.
    return is_in_order and len(table) > 2 and all(it.kind in "biuf" for it in table.dtypes)


def has_rows_for_columns(table: Any) -> bool:
    index = getattr(table, "index", ())
    return len(index) == len(table.columns) and set(map(str, index)) == set(map(str, table))


def rows(cells: Iterable[Iterable[object]]) -> bytes:
    out = io.StringIO()
    csv.writer(out).writerows(["NA" if is_missing(it) else text(it) for it in row] for row in cells)
    return out.getvalue().encode()
