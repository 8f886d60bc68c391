"""The Python examples of the README and of the library's pages, run as printed."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import geonet
from geonet.cli.main import app

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def run_examples(page, **names):
    for block in blocks(page, "python"):
        exec(block, names)
    return names


def test_the_readme_s_example_moves_a_square():
    names = run_examples("README.md")
    assert names["path"].distance == pytest.approx(np.hypot(32, 24), abs=0.05)
    assert names["frames"][1, 24:40, 20:36].sum() > 0.98


def test_the_readme_s_table_is_the_published_run_s():
    assert (ROOT / "results/full/headline.md").read_text() in (ROOT / "README.md").read_text()


def test_the_interface_s_examples_give_what_their_comments_say():
    names = run_examples("docs/interface.md")
    assert names["path"].distance == pytest.approx(5, abs=0.01)
    np.testing.assert_allclose(names["moved"], [[14.5, 22]], atol=0.05)
    assert names["batch"].frames([0.5]).shape == (2, 1, 32, 48)
    assert np.unravel_index(names["mean"].density().argmax(), (32, 48)) == (16, 25)
    assert names["matrix"][0, 1] == pytest.approx(5, abs=0.01)
    assert names["weights"].grad.abs().max() > 0


def test_the_training_page_s_first_example_makes_a_usable_model(gaussians, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = shlex.split(blocks("docs/training.md", "sh")[0])[1:]
    assert CliRunner().invoke(app, [*words, "--steps", "2"]).exit_code == 0
    source, target = gaussians(2).ends(32)
    names = run_examples("docs/training.md", geonet=geonet, source=source, target=target)
    assert names["record"]["steps"] == 2
    assert gaussians(2).error(names["path"], 0.5, 32) < 0.05
