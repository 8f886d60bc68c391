import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from geonet.cli.main import app
from geonet.data.catalogue import open_source
from geonet_bench.training import training_stream

MODULE = """
import numpy as np

class Still:
    truth, error = "a long simulation", 0.002
    def __init__(self, rng, lengths): pass
    def frame(self, t, shape): return np.full(shape, 1 / np.prod(shape))
    def distance(self): return 0.25

class Density(Still):
    def frame(self, t, shape): return np.ones(shape)

class Flat(Still):
    def frame(self, t, shape): return super().frame(t, shape).ravel()

def arrays(rng, lengths): return np.ones((2, 4, 6))
"""
CASE = "[[cases]]\nfamily = 'own_family:{}'\npairs = 2\nsolvers = ['cross-fade']\n"


@pytest.fixture
def _own_family(tmp_path, monkeypatch):
    (tmp_path / "own_family.py").write_text(MODULE)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    sys.modules.pop("own_family", None)


@pytest.mark.usefixtures("_own_family")
def test_an_outside_family_states_its_own_truth_and_that_truths_error(bench):
    run = bench(CASE.format("Still") + "input = '4x6'")
    assert run.info.truths == {"own_family:Still": "a long simulation"}
    assert run.solves[["true_w2", "reference_error"]].to_numpy().tolist() == [[0.25, 0.002]] * 2
    assert run.errors["l1"].max() < 1e-12


@pytest.mark.usefixtures("_own_family")
@pytest.mark.parametrize(
    ("name", "grid", "complaint"),
    [
        ("Still", "", "has no grid of its own"),
        ("Stil", "input = '4x6'", "own_family:Stil cannot be used.*no attribute 'Stil'"),
        ("Density", "input = '4x6'", "has the total 24"),
        ("Flat", "input = '4x6'", r"has the shape \(24,\)"),
        ("arrays", "input = '4x6'", "no attribute 'distance'"),
    ],
)
def test_a_faulty_family_is_refused_before_anything_runs(bench, tmp_path, name, grid, complaint):
    with pytest.raises(ValueError, match=complaint):
        bench(CASE.format(name) + grid)
    assert not (tmp_path / "out").exists()


def test_a_model_knows_the_folder_that_it_was_trained_on_and_no_other(bench, tmp_path):
    rng = np.random.default_rng(0)
    for name in "seen", "unseen":
        (tmp_path / name).mkdir()
        for number in range(2):
            np.save(tmp_path / name / f"{number}.npy", rng.uniform(1, 2, 16))
    words = ["train", "--data", tmp_path / "seen", "--steps", 1, "-o", tmp_path / "own.safetensors"]
    assert CliRunner().invoke(app, list(map(str, words))).exit_code == 0
    solvers = "solvers = [{ solver = 'geonet-operator', settings.model = 'own.safetensors' }]\n"
    run = bench("".join(f"[[cases]]\nfolder = '{name}'\n{solvers}" for name in ("seen", "unseen")))
    assert [model.families for model in run.info.models.values()] == [["seen/"]]


def test_the_training_stream_gives_the_trainers_batches_and_never_the_scored_split():
    batches = training_stream("gmm1d", batch=3, seed=5)
    for step in range(2):
        expected, _ = open_source("gmm1d").batch("train", 5, step, 3)
        np.testing.assert_array_equal(next(batches), expected)
    with pytest.raises(ValueError, match="'train' or 'validation'"):
        training_stream("gmm1d", batch=3, split="test")
