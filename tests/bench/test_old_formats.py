"""A suite file and a result folder of format 1, written by commit 6bf1373. Never regenerate them.

``l1.md`` is the table that the same commit made of that folder.
"""

import csv
import shutil
from pathlib import Path

import pandas as pd
import pytest

from geonet_bench import store
from geonet_bench.check import find_regressions
from geonet_bench.execute import Outcome
from geonet_bench.plan import Options, make_plan
from geonet_bench.report.build import build_report
from geonet_bench.report.solves import load
from geonet_bench.results import FILES, Row, SolveRow, read_info, read_samples, read_table
from geonet_bench.suite import read_suite

OLD = Path(__file__).parent / "format1"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(OLD / "result", tmp_path / "result")


def test_the_suite_file_plans_the_solves_that_it_did_then():
    suite = read_suite(OLD / "suite.toml")
    tasks = make_plan(suite, Options(OLD))
    planned = pd.DataFrame(vars(job.row) for task in tasks for job in task.jobs)
    solved = read_table(OLD / "result", SolveRow)[list(Row.__annotations__)]
    assert planned[solved.columns].to_numpy().tolist() == solved.to_numpy().tolist()
    assert (suite.name, suite.threads, suite.memory_gb, suite.repeat_s) == (
        "format one",
        1,
        3,
        1e-3,
    )
    assert {job.timeout_s for task in tasks for job in task.jobs} == {200, 300}
    assert sum(task.check_reference for task in tasks) == 4


@pytest.mark.parametrize("kind", FILES)
def test_every_stored_cell_is_read(kind):
    table = read_table(OLD / "result", kind)
    with (OLD / "result" / FILES[kind]).open(newline="") as file:
        stored = list(csv.DictReader(file))
    assert len(table) == len(stored) > 0
    for read, row in zip(table.to_dict("records"), stored, strict=True):
        for name, text in row.items():
            if isinstance(read[name], float):
                assert read[name] == pytest.approx(float(text or "nan"), nan_ok=True)
            else:
                assert str(read[name]) == text.removeprefix("'")


def test_the_folder_gives_the_errors_and_frames_that_it_gave_then(folder):
    build_report(load(folder))
    assert (folder / "tables/l1.md").read_text() == (OLD / "l1.md").read_text()
    assert len(read_samples(folder)) == 10
    assert len(list(folder.glob("plots/frames-*.png"))) == 3
    assert find_regressions(folder, OLD / "result") == ([], 15)


def test_a_resumed_folder_takes_rows_with_the_newer_columns(folder):
    before = read_table(folder, SolveRow)
    row = SolveRow(
        "new", "default", "warp", 0, "8x8", "8x8", "accuracy", status="ok", route="steps"
    )
    with store.claim(folder, read_info(folder), True, print) as opened:
        opened.save(Outcome(row))
    after = read_table(folder, SolveRow)
    pd.testing.assert_frame_equal(after[:-1], before, check_like=True)
    assert after["route"].iloc[-1] == "steps"
