"""Reading tables, against pandas and Polars.

`mh` has no command that only reads, so its model has an unknown name, which is refused once
the data are in memory. Its figure is for the whole process; the peers' leave out their imports.
"""

import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from compare.common import CORES, MH, Row, median_of, scratch, timed

REPEATS = 3
PEERS: dict[str, dict[str, Callable[[Path], object]]] = {
    "csv": {"pandas": pd.read_csv, "Polars": pl.read_csv},
    "xlsx": {"Polars with calamine": pl.read_excel},
}


def compare(full: bool) -> Iterator[Row]:
    sizes = [("csv", 5_000_000), ("xlsx", 100_000)]
    for suffix, rows in sizes + [("csv", 500_000), ("xlsx", 10_000)] * full:
        path = table(rows, suffix)
        ours = median_of(REPEATS, partial(seconds_to_read, path))
        for peer, read in PEERS[suffix].items():
            theirs = median_of(REPEATS, partial(seconds, read, path))
            yield Row(f"read {rows:,} rows of 4 numbers from {suffix}", "s", ours, peer, theirs)


def table(rows: int, suffix: str) -> Path:
    path = scratch(f"table-{rows}.{suffix}")
    if not path.exists():
        numbers = np.random.default_rng(1).normal(0, 100, (rows, 4)).round(4)
        frame = pl.DataFrame(numbers, schema=["a", "b", "c", "d"], orient="row")
        if suffix == "csv":
            frame.write_csv(path)
        else:
            frame.write_excel(path)
    return path


def seconds(read: Callable[[Path], object], path: Path) -> float:
    return timed(partial(read, path))[1]


def seconds_to_read(path: Path) -> float:
    config = scratch("read.toml")
    config.write_text(
        f"kind = 'sample'\ndata = '{path.name}'\nvariables.x = {{}}\n"
        "log_density = ['unknown', 'a ~ normal(x * b + c, d)']\n"
    )
    command = [str(MH), "run", str(config), "--threads", str(CORES)]
    done, elapsed = timed(lambda: subprocess.run(command, capture_output=True, check=False))
    if b"unknown" not in done.stderr:
        raise RuntimeError(f"reading {path} failed:\n{done.stderr.decode()}")
    return elapsed
