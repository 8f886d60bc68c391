import csv
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from geonet_bench import results, store
from geonet_bench.results import KEY, SolveRow

CASE = "[[cases]]\nfamily = 'gmm1d'\npairs = 4\nsolvers = ['cross-fade']\n"


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0")))
@example('=HYPERLINK("x")')
@example("NA")
@example("'007\r\n")
def test_any_name_round_trips_and_is_never_a_formula(name):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        row = SolveRow(name, name, name, 0, "100", "100", "accuracy", status="ok", median_s=0.1)
        results.append_rows(folder, SolveRow, [row])
        stored = results.read_table(folder, SolveRow).iloc[0]
        assert stored[KEY].tolist() == [name, name, name, 0, "100", "100"]
        with (folder / "solves.csv").open(newline="", encoding="utf-8") as file:
            assert not list(csv.reader(file))[1][0].startswith(tuple("=+-@\t\r0"))


def test_an_interrupted_run_resumes_without_redoing_or_losing_a_solve(bench, tmp_path, monkeypatch):
    whole = bench(CASE, out="whole")
    append = results.append_rows

    def interrupted(folder, kind, rows):
        if kind is SolveRow and rows and rows[0].pair == 2:
            with (folder / "solves.csv").open("a") as file:
                file.write("cross-fade,defau")
            raise KeyboardInterrupt
        append(folder, kind, rows)

    with monkeypatch.context() as patch:
        patch.setattr(results, "append_rows", interrupted)
        with pytest.raises(KeyboardInterrupt):
            bench(CASE)
    assert not results.read_info(tmp_path / "out").finished
    before = (tmp_path / "out/solves.csv").read_bytes().rpartition(b"\n")[0]
    resumed = bench(CASE, resume=True)
    assert resumed.info.finished
    assert (tmp_path / "out/solves.csv").read_bytes().startswith(before)
    assert list(resumed.solves["pair"]) == [0, 1, 2, 3]
    pd.testing.assert_frame_equal(resumed.errors, whole.errors, check_exact=True)


def test_resuming_with_another_suite_or_seed_is_refused(bench):
    bench(CASE)
    for text, seed in (CASE.replace("4", "5"), 0), (CASE, 1):
        with pytest.raises(ValueError, match="Cannot resume"):
            bench(text, seed=seed, resume=True)


def test_a_second_run_moves_the_first_aside_and_leaves_other_files(bench, tmp_path, capsys):
    first = bench(CASE)
    (tmp_path / "out/notes.txt").write_text("mine")
    second = bench(CASE, seed=1)
    assert "was moved to" in capsys.readouterr().err
    assert results.read_run(tmp_path / "out/earlier/1").errors.equals(first.errors)
    assert not np.allclose(second.errors["l1"], first.errors["l1"])
    assert (tmp_path / "out/notes.txt").read_text() == "mine"


def test_a_folder_with_the_users_own_report_or_a_live_run_is_refused(bench, tmp_path):
    info = bench(CASE).info
    with (
        store.claim(tmp_path / "out", info, True, print),
        pytest.raises(ValueError, match="Another"),
    ):
        bench(CASE)
    (tmp_path / "report.md").write_text("mine")
    with pytest.raises(ValueError, match=r"holds report\.md"):
        bench(CASE, out=".")


def test_a_run_of_another_format_is_refused(tmp_path):
    (tmp_path / "run.json").write_text('{"schema_version": 99}')
    with pytest.raises(ValueError, match="format 99"):
        results.read_run(tmp_path)
