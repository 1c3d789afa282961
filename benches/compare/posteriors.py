"""Public Stan programs: the time to a usable answer, beside stanli and nutpie.

`MH_ONLY` is a regular expression that picks posteriors by name.
"""

import csv
import json
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

from compare.common import Row, reference
from compare.usable import PEERS, Posterior, best_peer, geometric_mean, is_usable, our_run

#: A peer's limit is this many times our time, within these seconds, and never less than our time.
PATIENCE, SHORTEST, LONGEST = 10, 1.0, 10.0
#: Without `--full`, a posterior that takes `mh` longer than this isn't raced.
MOST_SECONDS = 15


def compare(full: bool) -> Iterator[Row]:
    raced = []
    for name, program, data in posteriors():
        time_limit = [] if full else ["--time", f"{MOST_SECONDS}s"]
        outcome = our_run(program, "--data", data, *time_limit)
        ours = outcome.wall_seconds
        if not is_usable(outcome):
            yield Row(name, "seconds", ours, "", 0, note="not raced: `mh` had no usable answer")
            continue
        limit = max(min(PATIENCE * ours, math.inf if full else LONGEST), SHORTEST, ours)
        posterior = Posterior(name, program, json.loads(data.read_text(encoding="utf-8")))
        raced.append(best_peer(posterior, ours, PEERS, limit))
        yield raced[-1]
    if raced:
        yield geometric_mean(f"those {len(raced)} posteriors", raced)


def posteriors() -> Iterator[tuple[str, Path, Path]]:
    for folder in filter(None, map(reference, ["stan", "brms"])):
        with (folder / "posteriors.csv").open(encoding="utf-8") as file:
            for row in csv.DictReader(file):
                if re.search(os.environ.get("MH_ONLY", ""), row["posterior"]):
                    yield row["posterior"], folder / row["model"], folder / row["data"]
