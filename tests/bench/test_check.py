import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from geonet.networks import checkpoint
from geonet.networks.catalogue import locate
from geonet_bench import results
from geonet_bench.check import find_regressions
from geonet_bench.cli import app
from geonet_bench.results import ErrorRow, RunInfo, SolveRow

SECONDS = {"quick": 0.0002, "middling": 0.02, "slow": 0.3, "slower": 1.0}


def write(folder, l1=0.01, status="ok", slowdown=1, machine=1, pairs=3, host="here", **columns):
    """Save a run in which the solver "quick" has the given error, status and slowdown."""
    folder.mkdir()
    blank = {"suite": "", "plan": "", "started": "", "commit": None, "versions": {}, "hardware": {}}
    results.write_info(folder, RunInfo(**blank, threads=1, seed=0, timeout_s=1, memory_gb=1))
    for solver, seconds in SECONDS.items():
        error, state, factor = (l1, status, slowdown) if solver == "quick" else (0.01, "ok", 1)
        for pair in range(pairs if solver == "quick" else 3):
            name = (solver, "default", "warp", pair, "8x8", "8x8", "accuracy")
            time = seconds * np.resize(factor, 3)[pair] * machine
            timing = {"median_s": time, "fastest_s": time} | (columns if solver == "quick" else {})
            solve = SolveRow(*name, status=state, host=host, **timing)
            results.append_rows(folder, SolveRow, [solve])
            scores = [ErrorRow(*name, t=0.5, l1=error, l1_clipped=0, l2_squared=0)]
            results.append_rows(folder, ErrorRow, scores if error else [])
    return folder


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"l1": 0.0105},
        {"l1": 0.001},
        {"slowdown": 2},
        {"slowdown": [1, 80, 1]},
        {"median_s": 0.02},
        {"slowdown": 80, "waiting": 0.5},
        {"machine": 40, "host": "there"},
    ],
)
def test_noise_improvement_and_a_slower_machine_pass(tmp_path, change):
    assert find_regressions(write(tmp_path / "a", **change), write(tmp_path / "b")) == ([], 12)


@pytest.mark.parametrize(
    ("change", "line"),
    [
        ({"l1": 0.013}, "pair 0, 8x8 -> 8x8, t = 0.5: L1 1.3000%; the baseline has L1 1.0000%"),
        ({"l1": None}, "t = 0.5: missing; the baseline has L1 1.0000%"),
        ({"pairs": 2}, "pair 2, 8x8 -> 8x8: missing; the baseline has status ok"),
        ({"status": "not_converged"}, "status not_converged (); the baseline has ok"),
        ({"slowdown": 3}, "takes 0.6 ms; the baseline, scaled to this machine, has 0.2 ms"),
        ({"slowdown": 3, "machine": 0.5}, "takes 0.3 ms; the baseline, scaled to this machine"),
        ({"slowdown": 3, "fastest_s": None}, "takes 0.6 ms"),
    ],
)
def test_a_regression_fails_and_is_named_with_both_values(tmp_path, change, line):
    folders = write(tmp_path / "a", **change), write(tmp_path / "b")
    result = CliRunner().invoke(app, ["check", str(folders[0]), "--against", str(folders[1])])
    assert result.exit_code == 1
    assert result.output.startswith("quick [default] on ")
    assert line in result.output.splitlines()[0]


def test_rows_that_the_baseline_lacked_data_for_are_not_compared(tmp_path):
    baseline = write(tmp_path / "b", status="unavailable", l1=None)
    assert find_regressions(write(tmp_path / "a", pairs=0), baseline) == ([], 9)


def test_damaged_weights_fail_against_a_refreshed_baseline(bench, tmp_path):
    stored, path = checkpoint.load(locate("lagrangian-2d")), tmp_path / "model.safetensors"
    checkpoint.save(path, stored.model, stored.record)
    suite = """
        [[cases]]
        family = "warp"
        pairs = 2
        solvers = [{ solver = "geonet-operator", settings = { model = "model.safetensors" } }]
    """
    clean, baseline = bench(suite), tmp_path / "baseline"
    refresh = ["baseline", "--suite", str(tmp_path / "suite.toml"), "--out", str(baseline)]
    assert CliRunner().invoke(app, refresh).exit_code == 0
    assert find_regressions(clean.folder, baseline) == ([], 2)

    torch.manual_seed(0)
    for weights in stored.model.parameters():
        weights.data += torch.randn_like(weights)
    checkpoint.save(path, stored.model, stored.record)
    regressions, _ = find_regressions(bench(suite).folder, baseline)
    assert regressions
    assert all(line.startswith("geonet-operator") for line in regressions)
