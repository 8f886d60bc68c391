import re

import psutil
import pytest

PLUGINS = """
import os, subprocess, sys, time
from pathlib import Path
import numpy as np

def fade(source, target, times, shape):
    return np.array([(1 - t) * source + t * target for t in times])

def hangs(*job):
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    Path(__file__).with_name("child").write_text(str(child.pid))
    time.sleep(600)

def exits(*job):
    print("goodbye", file=sys.stderr, flush=True)
    os._exit(3)

def nan(*job):
    return fade(*job) * np.nan

def short(*job):
    return fade(*job)[:3]

def segfaults(*job):
    os.kill(os.getpid(), 11)

def raises(*job):
    print("about to look")
    raise KeyError("lost")

def greedy(*job):
    return np.ones(10**8).sum() * fade(*job)

def doubled(source, target, times, shape):
    frames = 2 * fade(source, target, times, shape)
    source[:] = 0
    return frames

def negative(*job):
    return -fade(*job)

def slow_when_large(source, *job):
    time.sleep(600 * (source.size > 8))
    return fade(source, *job)

def threads(*job):
    raise RuntimeError(os.environ["OMP_NUM_THREADS"] + os.environ["PJRT_NPROC"])
"""
CASE = "[[cases]]\nfamily = 'gmm1d'\npairs = 2\nsolvers = ['cross-fade']\n"


@pytest.fixture(autouse=True)
def _plugins(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGINS)


def test_misbehaving_solvers_get_truthful_rows_and_leave_the_others_intact(bench, tmp_path):
    expected = {
        "hangs": ("timeout", "no answer within 2 s"),
        "exits": ("crashed", "exited with status 3; its last output: goodbye"),
        "nan": ("invalid", "500 NaN"),
        "short": ("invalid", "shape (3, 100), not (5, 100)"),
        "raises": ("crashed", "KeyError: 'lost'"),
        "threads": ("crashed", "RuntimeError: 11"),
        "fade": ("ok", ""),
    }
    run = bench(CASE, plugins=[f"mine:{name}" for name in expected], timeout_s=2)
    for name, (status, message) in expected.items():
        rows = run.solves[run.solves["solver"] == name]
        assert list(rows["status"]) == [status] * 2
        assert rows["message"].str.contains(message, regex=False).all()
    errors = run.errors.groupby("solver")["l1"].apply(list)
    assert list(errors.index) == ["cross-fade", "fade"]
    assert errors["fade"] == pytest.approx(errors["cross-fade"], abs=1e-12)
    assert max(errors["fade"]) > 0.01
    child = int((tmp_path / "child").read_text())
    assert not psutil.pid_exists(child) or psutil.Process(child).status() == psutil.STATUS_ZOMBIE


def test_a_crash_keeps_its_traceback_and_output_and_says_where(bench, capsys):
    run = bench(CASE, plugins=["mine:raises", "mine:segfaults", "mine:fade"])
    logs = {path.stem: path for path in run.folder.glob("logs/*.log")}
    assert set(logs) == {"raises", "segfaults"}
    assert logs["raises"].read_text().count("\nabout to look\nTraceback") == 2
    said = capsys.readouterr().err
    for name, path in logs.items():
        assert re.search(rf'mine\.py", line \d+,? in {name}', path.read_text())
        assert said.count(str(path)) == 1


def test_a_solver_past_the_memory_cap_is_stopped(bench):
    solves = bench("memory_gb = 0.4\n" + CASE, plugins=["mine:greedy"]).solves.set_index("solver")
    assert solves.loc["greedy", "message"].str.contains("memory cap of 0.4 GB").all()
    assert solves.loc["cross-fade", "peak_mb"].between(10, 400).all()


def test_output_is_scored_raw_and_inputs_cannot_be_spoiled(bench):
    run = bench(CASE, plugins=["mine:doubled", "mine:negative", "mine:fade"])
    start = run.errors[(run.errors["t"] == 0) & (run.errors["pair"] == 1)].set_index("solver")
    solves = run.solves[run.solves["pair"] == 1].set_index("solver")
    assert start.loc["doubled", ["l1", "l1_clipped"]].tolist() == pytest.approx([1, 0])
    assert start.loc["negative", ["l1", "l1_clipped"]].tolist() == pytest.approx([2, 1])
    assert start.loc["fade", "l1"] == 0
    assert solves.loc["doubled", "mass_error"] == pytest.approx(1)
    assert solves.loc["negative", "negative_mass"] == pytest.approx(1)
    # The error is the density itself, whose square integrates to between these on [0, 10].
    assert 0.1 < start.loc["doubled", "l2_squared"] < 0.57


def test_the_grid_study_gives_up_on_a_solver_after_its_first_timeout(bench):
    case = CASE.replace("pairs = 2", "pairs = 1\nstudy = 'grid'\ninput = [8, 16, 32]")
    solves = bench(case, plugins=["mine:slow_when_large"], timeout_s=1).solves
    slow = solves[solves["solver"] == "slow_when_large"]
    assert list(slow["status"]) == ["ok", "timeout", "timeout"]
    assert slow["message"].iloc[2] == "not run, because it timed out on the smaller grid 16"
    assert (solves[solves["solver"] == "cross-fade"]["status"] == "ok").all()
