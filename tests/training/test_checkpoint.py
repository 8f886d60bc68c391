import os

import pytest
import torch
from safetensors.torch import save_file

from geonet.networks import catalogue, checkpoint, storage
from geonet.networks.catalogue import load_model
from geonet.networks.kinds import KINDS


@pytest.fixture
def model(line):
    return line.Line(line.LineConfig(widths=(3, 5), depth=2))


@pytest.fixture
def path(tmp_path, model):
    path = tmp_path / "line.safetensors"
    checkpoint.save(path, model, {"steps": 7}, {"0/mean": torch.arange(3.0)})
    return path


def test_a_checkpoint_rebuilds_its_model_record_and_optimiser(path, model):
    random_state = torch.get_rng_state()
    loaded = checkpoint.load(path)
    assert torch.equal(torch.get_rng_state(), random_state)
    assert loaded.model.config == model.config
    torch.testing.assert_close(loaded.model.state_dict(), model.state_dict(), rtol=0, atol=0)
    assert loaded.record == checkpoint.read_record(path) == {"steps": 7}
    assert loaded.optimiser["0/mean"].tolist() == [0, 1, 2]


def test_no_flipped_bit_goes_unnoticed(path):
    good = path.read_bytes()
    for position in range(len(good)):
        path.write_bytes(good[:position] + bytes([good[position] ^ 1]) + good[position + 1 :])
        with pytest.raises(ValueError, match=r"line\.safetensors"):
            checkpoint.load(path)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(b""), "not a safetensors file"),
        (lambda path: path.write_bytes(path.read_bytes()[:-9]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-4] + b"1234"), "checksum"),
        (lambda path: torch.save({"w": torch.ones(2)}, path), "not a safetensors file"),
        (lambda path: save_file({"w": torch.ones(2)}, path), "not a GeONet checkpoint"),
        (lambda path: os.truncate(path, 10**9 + 1), "too large"),
        (lambda path: path.unlink(), "no checkpoint file"),
    ],
    ids=["empty", "cut", "altered", "pickle", "foreign", "huge", "missing"],
)
def test_a_damaged_or_foreign_file_is_refused_with_the_cause(path, spoil, message):
    spoil(path)
    with pytest.raises(ValueError, match=message):
        checkpoint.load(path)


def test_a_newer_format_or_kind_asks_for_an_upgrade(path, model, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delitem(KINDS, "line")
        with pytest.raises(ValueError, match=r"unknown kind 'line'\. Upgrade"):
            checkpoint.load(path)
    with monkeypatch.context() as patch:
        patch.setattr(storage, "VERSION", 2)
        checkpoint.save(path, model, {})
    with pytest.raises(ValueError, match=r"version 2.*Upgrade"):
        checkpoint.load(path)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"widths": (10**12,)}, "far more memory"),
        ({"depth": 10**12}, "far more memory"),
        ({"widths": (4,), "depth": 2}, "does not fit its weights"),
    ],
)
def test_a_configuration_at_odds_with_the_weights_is_refused(path, model, line, fields, message):
    model.config = line.LineConfig(**fields)
    checkpoint.save(path, model, {})
    with pytest.raises(ValueError, match=message):
        checkpoint.load(path)


def test_non_finite_weights_are_neither_written_nor_read(path, model, monkeypatch):
    before = path.read_bytes()
    model.layers[1].bias.data[0] = torch.inf
    with pytest.raises(ValueError, match=r"layers\.1\.bias is not finite"):
        checkpoint.save(path, model, {})
    assert path.read_bytes() == before
    with monkeypatch.context() as patch:
        patch.setattr(storage, "_first_non_finite", lambda tensors: None)
        checkpoint.save(path, model, {})
    with pytest.raises(ValueError, match=r"layers\.1\.bias is not finite"):
        checkpoint.load(path)


def test_a_failed_write_leaves_the_old_file_and_no_draft(path, model, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"disk is full.*line\.safetensors"):
        checkpoint.save(path, model, {"steps": 8})
    assert checkpoint.read_record(path) == {"steps": 7}
    assert list(path.parent.iterdir()) == [path]


def test_a_model_is_cached_until_its_file_changes(path, model):
    first = load_model(path)
    assert load_model(str(path)) is first
    model.layers[0].bias.data.fill_(5)
    checkpoint.save(path, model, {"steps": 7}, {"0/mean": torch.arange(3.0)})
    assert load_model(path).layers[0].bias.tolist() == [5, 5, 5]


def test_a_model_first_loaded_in_inference_mode_still_passes_gradients(path):
    with torch.inference_mode():
        load_model(path)
    ends = torch.rand(1, 2, 5, requires_grad=True)
    load_model(path).errors(ends).backward()
    assert ends.grad.any()


def test_shipped_models_are_found_by_name_and_listed_when_a_name_is_wrong(path, monkeypatch):
    monkeypatch.setattr(catalogue, "WEIGHTS", path.parent)
    assert catalogue.locate("line") == path
    with pytest.raises(ValueError, match=r"'lime' is neither.*shipped models are line\."):
        load_model("lime")
