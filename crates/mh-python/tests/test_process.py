"""The package beside the command, the manual, other threads and other processes."""

import doctest
import io
import json
import multiprocessing
import pickle
import re
import signal
import subprocess
import sys
import threading
import time
import tomllib
from pathlib import Path

import pandas as pd
import pytest

import mh

ROOT = Path(__file__).parents[3]
COMMAND = Path(sys.executable).with_name("mh")
NORMAL = {"kind": "sample", "log_density": "-x^2", "variables": {"x": {}}}


def numbers(result):
    return {key: result[key] for key in result if key not in ("seconds", "config", "inputs")}


@pytest.mark.filterwarnings("ignore::mh.UntrustedWarning")
@pytest.mark.parametrize("path", sorted(ROOT.glob("configs/*.toml")), ids=lambda it: it.stem)
def test_a_config_gives_the_same_numbers_as_the_command(path, monkeypatch):
    command = [COMMAND, "run", path, "--json", "--seed", "3", "--set", "run.steps=256"]
    expected = numbers(json.loads(subprocess.run(command, capture_output=True).stdout))
    assert numbers(mh.run(path, seed=3, steps=256).to_dict()) == expected

    monkeypatch.chdir(path.parent)
    config = tomllib.loads(path.read_text(encoding="utf-8"))
    for key in ("data", "cities", "items", "file"):
        if config.get(key, "").endswith(".csv"):
            config[key] = pd.read_csv(config[key], comment="#")
    assert numbers(mh.run(config, seed=3, steps=256).to_dict()) == expected


def test_the_manuals_examples_run(monkeypatch):
    monkeypatch.chdir(ROOT / "configs")
    manual = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    assert examples
    exec("\n".join(examples), {})
    assert doctest.testmod(mh) == (0, 3)


def test_the_command_keeps_its_exit_statuses():
    assert subprocess.run([COMMAND, "run", "absent.toml"], capture_output=True).returncode == 2


def test_other_threads_run_meanwhile():
    worker = threading.Thread(target=mh.run, args=[NORMAL], kwargs={"time": 1})
    worker.start()
    ticks = 0
    while worker.is_alive():
        ticks += 1
        time.sleep(0.01)
    assert ticks > 10


@pytest.mark.parametrize("density", ["-x^2", lambda x: -(x[:, 0] ** 2)])
def test_ctrl_c_raises_keyboard_interrupt(density):
    # A process that was started in the background ignores it otherwise.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        mh.sample(density, variables={"x": {}}, time="1h")


def test_a_long_run_shows_progress_in_a_terminal_and_wipes_it(monkeypatch):
    terminal = io.StringIO()
    monkeypatch.setattr(terminal, "isatty", lambda: True)
    monkeypatch.setattr(sys, "stderr", terminal)
    mh.run(NORMAL, time=1.5)
    assert "%" in terminal.getvalue() and terminal.getvalue().endswith(" \r")


def mean(seed):
    return mh.run(NORMAL, seed=seed).summary()["x"]["mean"]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_can_run_too():
    expected = mean(1)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(mean, [1]).get(timeout=60) == expected


def test_a_result_survives_pickling():
    def copied(result):
        return pickle.loads(pickle.dumps(result))

    fits = [mh.run(NORMAL, seed=seed, method="hmc", steps=200) for seed in (1, 2)]
    copy = copied(copied(fits[0]))
    assert copy.to_dict() == fits[0].to_dict() and (copy.draws["x"] == fits[0].draws["x"]).all()
    assert copy.to_arviz().sample_stats["lp"].equals(fits[0].to_arviz().sample_stats["lp"])
    assert mh.merge(map(copied, fits)).draws["x"].size == 2 * copy.draws["x"].size
    route = mh.tour([[0, 0], [3, 4], [3, 0], [0, 4]])
    assert list(copied(route).tour) == list(route.tour)
    assert list(copied(mh.chain([[0, 1], [1, 0]])).stationary) == [0.5, 0.5]


def test_it_needs_only_numpy():
    script = "import sys, mh; print({'pandas', 'polars', 'scipy', 'arviz'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
