from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "InputError",
    "NoAnswerError",
    "Report",
    "__version__",
    "command",
    "load",
    "merge",
    "run",
    "sample",
]

__version__: str

_Progress = Callable[[str, float], None]
_Density = Callable[[bytearray, int], NDArray[np.float64]]

class InputError(ValueError): ...
class NoAnswerError(RuntimeError): ...

@final
class Report:
    @property
    def kind(self) -> str: ...
    @property
    def trusted(self) -> bool: ...
    @property
    def faults(self) -> list[str]: ...
    def json(self) -> bytes: ...
    def page(self) -> str: ...
    def draws(self) -> tuple[int, bytearray] | None: ...
    def log_likelihood(self) -> list[tuple[str, bytearray]]: ...
    def stationary(self) -> tuple[int, bytearray] | None: ...
    def positions(self) -> list[int] | None: ...
    def save(self, folder: str | PathLike[str]) -> None: ...

def run(
    path: str | PathLike[str] | None,
    keys: Mapping[str, Any],
    held: Mapping[str, Any],
    progress: _Progress,
) -> Report: ...
def sample(
    log_density: _Density,
    gradient: _Density | None,
    keys: Mapping[str, Any],
    progress: _Progress,
) -> Report: ...
def load(path: str | PathLike[str]) -> Report: ...
def merge(reports: Sequence[Report]) -> Report: ...
def command(arguments: Sequence[str]) -> int: ...
