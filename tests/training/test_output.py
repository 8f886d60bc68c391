"""A checkpoint belongs to one run, on one set of data."""

import shutil

import numpy as np
import pytest

from geonet.networks import checkpoint
from geonet.training import console
from geonet.training.console import train_at_console
from geonet.training.options import Options


@pytest.fixture
def train(line, tmp_path):
    def train(data="gmm1d", **fields):
        return train_at_console(
            Options(str(data), tmp_path / "model.safetensors", "line", **fields)
        )

    return train


@pytest.fixture
def folder(tmp_path):
    for index, row in enumerate(np.eye(4)):
        np.save(tmp_path / f"{index}.npy", row)
    return tmp_path


def test_a_second_run_is_refused_while_the_first_has_yet_to_save(train, tmp_path, monkeypatch):
    def start_a_rival_then_fit(*arguments):
        monkeypatch.setattr(console, "fit", fit)
        with pytest.raises(ValueError, match="Another run is training"):
            train(steps=3, seed=2)
        fit(*arguments)

    fit = console.fit
    monkeypatch.setattr(console, "fit", start_a_rival_then_fit)
    train(steps=2, seed=1)
    assert checkpoint.read_record(tmp_path / "model.safetensors")["seed"] == 1
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("name", ["0.npy", "new.npy"])
def test_resuming_on_changed_files_is_refused(train, folder, name):
    train(folder, steps=2)
    np.save(folder / name, np.ones(4))
    with pytest.raises(ValueError, match=r"not those that .* was trained on"):
        train(folder, steps=4, resume=True)
    assert checkpoint.read_record(folder / "model.safetensors")["steps"] == 2


def test_resuming_on_the_same_files_in_another_place_goes_on(train, folder, tmp_path_factory):
    train(folder, steps=2)
    train(shutil.copytree(folder, tmp_path_factory.mktemp("copy") / "data"), steps=4, resume=True)
    assert checkpoint.read_record(folder / "model.safetensors")["steps"] == 4


def test_a_checkpoint_that_recorded_no_digest_is_resumed(train, folder):
    train(folder, steps=2)
    saved = checkpoint.load(path := folder / "model.safetensors")
    del saved.record["data_digest"]
    checkpoint.save(path, saved.model, saved.record)
    train(folder, steps=4, resume=True)
    assert checkpoint.read_record(path)["steps"] == 4
