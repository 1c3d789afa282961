"""The random walk's steps, with both sides held to AVX2, which is all that most processors have."""

import os
from collections.abc import Iterator
from dataclasses import replace

from compare.common import Row


def compare(full: bool) -> Iterator[Row]:
    # Numba reads these when it is imported.
    os.environ.update(MH_NO_AVX512="1", NUMBA_CPU_NAME="x86-64-v3", NUMBA_CPU_FEATURES="")
    from compare.sampling import formula_steps
    from compare.sampling_peers import numba_walk
    from compare.sampling_targets import targets

    bimodal = next(target for target in targets() if target.name == "bimodal")
    for row in formula_steps("Numba random walk", numba_walk(bimodal)):
        yield replace(row, work=f"{row.work}, AVX2 alone")
