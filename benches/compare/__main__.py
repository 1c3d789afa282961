"""Runs each area in turn, and prints one Markdown table of ratios."""

import argparse
import importlib
import os
import subprocess
import sys

from compare.common import CORES, Row

AREAS = [
    "sampling",
    "avx2",
    "large",
    "posteriors",
    "formulas",
    "integrals",
    "evidence",
    "tours",
    "discrete",
    "optimising",
    "chains",
    "files",
    "python",
]


def main() -> None:
    parser = argparse.ArgumentParser(prog="cargo xtask compare", description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"any of {', '.join(AREAS)}")
    parser.add_argument("--full", action="store_true", help="more seeds, sizes and budgets")
    parser.add_argument("--rows-only", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.areas) - set(AREAS):
        parser.error(f"no such area: {', '.join(unknown)}")

    if options.rows_only:
        for row in importlib.import_module(f"compare.{options.areas[0]}").compare(options.full):
            print(line(row), flush=True)
        return

    give_peers_the_same_cores()
    print("| work | measure | mh | peer | its figure | ratio | note |")
    print("| --- | --- | ---: | --- | ---: | ---: | --- |", flush=True)
    # A process for each area, so that one peer's idle threads never slow another.
    for area in options.areas or AREAS:
        command = [sys.executable, "-m", "compare", area, "--rows-only"]
        subprocess.run(command + ["--full"] * options.full, check=True)


def give_peers_the_same_cores() -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    # These would hold OpenBLAS to an older kernel than the processor allows.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)


def line(row: Row) -> str:
    ratio = figure(row.ratio) if row.ratio else ""
    cells = [row.work, row.measure, figure(row.ours), row.peer, figure(row.theirs), ratio, row.note]
    return f"| {' | '.join(cells)} |"


def figure(value: float) -> str:
    """Three digits, or all of a whole number such as a cut or a tour's length."""
    if 1000 <= abs(value) < 1e6 or (isinstance(value, int) and abs(value) < 1e12):
        return f"{value:,.0f}"
    return f"{value:.3g}".replace("e+0", "e").replace("e-0", "e-")


if __name__ == "__main__":
    main()
