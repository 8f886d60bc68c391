"""The examples of docs/extending.md, run as printed from a directory outside the checkout."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from geonet_bench.results import read_run
from geonet_bench.suite import read_suite

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "extending.md").read_text()


def shell(line, folder):
    program, *arguments = shlex.split(line)
    command = [Path(sys.executable).with_name(program), *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def follow(out, folder):
    """Save the page's files, then run its block of commands that writes ``out``."""
    for name, text in re.findall(r"as `(\S+)`:\n\n```\w+\n(.*?)```", PAGE, re.DOTALL):
        (folder / name).write_text(text)
    (block,) = [block for block in re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL) if out in block]
    for line in block.splitlines():
        result = shell(line, folder)
        assert result.returncode == 0, result.stderr
    assert (folder / out / "report.html").exists()
    return read_run(folder / out)


def test_a_function_in_the_working_directory_joins_a_suite(tmp_path):
    run = follow("slide-results", tmp_path)
    assert set(run.solves[run.solves["family"] != "cifar"]["status"]) == {"ok"}
    middle = run.errors[run.errors["t"] == 0.5].groupby(["family", "solver"])["l1"].mean()
    assert middle["gmm1d", "slide"] < middle["gmm1d", "cross-fade"]


def test_a_class_is_swept_and_can_refuse_a_query(tmp_path):
    solves = follow("power-results", tmp_path).solves.query("solver == 'PowerMean'")
    assert set(solves["setting"]) == {"power=0.5", "power=2.0"}
    statuses = set(zip(solves["output_shape"], solves["status"], strict=True))
    assert statuses == {("32x32", "ok"), ("64x64", "unsupported")}


def test_a_folder_of_pairs_is_a_family_with_references(tmp_path):
    run = follow("blob-results", tmp_path)
    first = run.solves.iloc[0]
    assert (first["family"], first["variant"]) == ("blobs/", "1a.npy to 1b.npy")
    assert first["true_w2"] == pytest.approx((5**2 + 11**2) ** 0.5 / 32, rel=0.01)
    worst = run.errors.groupby("solver")["l1"].max()
    assert worst["geonet-auto"] < 0.02 < 0.5 < worst["cross-fade"]


def test_an_outside_family_is_scored_against_its_own_truth(tmp_path):
    run = follow("rectangle-results", tmp_path)
    assert run.info.truths == {"rectangles:Rectangles": "exact overlaps"}
    exact = run.solves.query("solver == 'pot-multiscale'")
    assert list(exact["w2"]) == pytest.approx(list(exact["true_w2"]), abs=0.01)


def test_the_training_stream_has_the_shape_that_the_manual_says(capsys):
    exec(re.findall(r"as `stream.py`:\n\n```python\n(.*?)```", PAGE, re.DOTALL)[0])
    assert capsys.readouterr().out == "(16, 32, 32)\n" * 3


def test_the_manuals_suite_file_is_valid(tmp_path):
    (text,) = re.findall(r"```toml\n(.*?)```", (DOCS / "benchmark.md").read_text(), re.DOTALL)
    (tmp_path / "suite.toml").write_text(text)
    suite = read_suite(tmp_path / "suite.toml")
    assert len(list(suite.entries(suite.cases[0]))) == 3


@pytest.mark.parametrize(
    "line", ["geonet-bench check absent --against .", "geonet-bench run --sute x"]
)
def test_an_error_is_one_line(tmp_path, line):
    result = shell(line, tmp_path)
    assert result.returncode != 0
    assert result.stderr.startswith("Error: ")
    assert result.stderr.count("\n") == 1


def test_help_imports_no_numerical_library():
    code = "import sys, geonet_bench.cli; sys.exit(bool({'torch', 'numpy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
