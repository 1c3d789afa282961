"""Loads draws into ArviZ by the very lines that the docs give, and compares R-hat on them.

Usage: check_arviz.py MH
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import arviz

ROOT = Path(__file__).resolve().parents[1]


def check(mh: str, lines: str, config: str, steps: int, out: Path) -> None:
    command = [mh, "run", str(ROOT / "configs" / config), "--set", f"run.steps={steps}"]
    # With many more, the file would hold superchains.
    command += ["--set", "run.chains=16"]
    done = subprocess.run(
        [*command, "--quiet", "--out", str(out)], capture_output=True, check=False
    )
    if done.returncode not in (0, 3):
        sys.exit(done.stderr.decode())
    names: dict[str, Any] = {}
    exec(lines.replace("out/draws.csv", (out / "draws.csv").as_posix()), names)
    theirs = arviz.rhat(names["posterior"])
    for estimate in json.loads((out / "result.json").read_text(encoding="utf-8"))["estimates"]:
        name, ours = estimate["name"], estimate["rhat"]
        if not abs(float(theirs[name]) - ours) < 1e-6:
            sys.exit(f"{config}: R-hat of {name} is {ours}, but ArviZ gives {float(theirs[name])}")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    manual = (ROOT / "docs/sampling.md").read_text(encoding="utf-8")
    lines = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)[0]
    # The first mixes well and the second is too short to, and both are stored whole.
    for config, steps in [("schools.toml", 151), ("bimodal.toml", 100)]:
        with tempfile.TemporaryDirectory() as out:
            check(sys.argv[1], lines, config, steps, Path(out))
    print("R-hat agrees with ArviZ")


if __name__ == "__main__":
    main()
