"""What every comparison shares: running `mh`, timing, and the rows of the table.

An area is a module with `def compare(full: bool) -> Iterator[Row]`.
"""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

ROOT = Path(__file__).resolve().parents[2]
MH = Path(os.environ.get("MH", ROOT / "target/release/mh"))
CORES = 2


@dataclass(frozen=True)
class Row:
    """One piece of work, measured for `mh` and for one peer."""

    work: str
    measure: str
    ours: float
    peer: str
    theirs: float
    higher_is_better: bool = False
    note: str = ""

    @property
    def ratio(self) -> float | None:
        """How many times better `mh` is, where a ratio means anything."""
        if min(self.ours, self.theirs) <= 0:
            return None
        return self.ours / self.theirs if self.higher_is_better else self.theirs / self.ours


@dataclass(frozen=True)
class Outcome:
    """One whole `mh` process."""

    result: dict[str, Any]
    wall_seconds: float


def mh(*args: object, threads: int = CORES) -> Outcome:
    """Run `mh ARGS --json`. An untrusted result is returned like any other."""
    command = [str(MH), *map(str, args), "--json", "--threads", str(threads)]
    done, seconds = timed(lambda: subprocess.run(command, capture_output=True, check=False))
    if done.returncode not in (0, 3):
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr.decode()}")
    return Outcome(json.loads(done.stdout), seconds)


def timed(work: Callable[[], T]) -> tuple[T, float]:
    """Return what `work` gives, and the seconds that it took."""
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def median_of(repeats: int, measure: Callable[[], float]) -> float:
    """Measure several times, to shed the odd slow run."""
    return statistics.median(measure() for _ in range(repeats))


def reference(folder: str) -> Path | None:
    """A folder of public instances, if `MH_REFERENCE_DATA` points at them."""
    data = os.environ.get("MH_REFERENCE_DATA")
    return Path(data, folder) if data and Path(data, folder).is_dir() else None


def scratch(name: str) -> Path:
    """A path for a generated input, kept between runs."""
    folder = ROOT / "target/compare"
    folder.mkdir(parents=True, exist_ok=True)
    return folder / name
