import csv
import dataclasses
import signal
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from geonet.data.catalogue import open_source
from geonet.networks import checkpoint
from geonet.networks.recipe import Recipe
from geonet.training import loop
from geonet.training.console import train_at_console
from geonet.training.launch import prepare
from geonet.training.optimiser import schedule
from geonet.training.options import Options


@pytest.fixture
def options(line, tmp_path):
    def build(name="model", **fields):
        defaults = {"data": "gmm1d", "model": "line", "output": tmp_path / f"{name}.safetensors"}
        return Options(**defaults | fields)

    return build


def train(options, stop_at=None):
    run = prepare(options, open_source(options.data))
    loop.fit(run, lambda: run.record.steps == stop_at)
    return checkpoint.load(options.output)


def weights(saved):
    return torch.nn.utils.parameters_to_vector(saved.model.parameters())


def test_the_rate_rises_to_its_peak_then_follows_a_cosine():
    recipe = Recipe(None, 1, learning_rate=2.0, warmup=0.2, final_rate=0.1)
    rates = [schedule(recipe, progress) for progress in (0, 0.1, 0.2, 0.6, 1)]
    assert rates == pytest.approx([0, 1, 2, 1.1, 0.2])


def test_training_lowers_the_loss_on_unseen_pairs_and_logs_each_term(options, tmp_path):
    record = train(options(steps=500)).record
    assert record["validation"][-1]["residual"] < record["validation"][0]["residual"] / 100
    assert [row["step"] for row in record["validation"]] == list(range(0, 501, 50))
    assert len(record["history"]) == 250
    with (tmp_path / "model.losses.csv").open() as file:
        last = {name: float(value) for name, value in list(csv.DictReader(file))[-1].items()}
    assert last["step"] == 500
    assert last["loss"] == pytest.approx(last["fit"] + last["jitter"], rel=1e-3)
    assert last["validation_residual"] == record["validation"][-1]["residual"]


@pytest.mark.parametrize("optimizer", ["adamw", "soap"])
def test_a_stopped_and_resumed_run_ends_with_the_same_weights(options, line, optimizer):
    line.recipe = lambda *_: Recipe(line.LineConfig(), 4, 0.1, optimizer=optimizer)
    whole = train(options("whole", data="mixed-1d", steps=40, seed=3))
    assert train(options(data="mixed-1d", steps=40, seed=3), stop_at=17).optimiser
    resumed = train(options(data="mixed-1d", resume=True))
    assert torch.equal(weights(resumed), weights(whole))
    assert resumed.record["validation"] == whole.record["validation"]
    assert not torch.equal(
        weights(train(options("other", data="mixed-1d", steps=40))), weights(whole)
    )


def test_a_finished_run_has_no_optimiser_state_but_continues_on_a_larger_budget(options, capsys):
    first = train(options(steps=20))
    assert not first.optimiser
    assert train_at_console(options(steps=20, resume=True)) == 0
    assert "meets the budget" in capsys.readouterr().out
    record = train(options(steps=60, resume=True)).record
    assert record["steps"] == 60
    assert record["history"][:20] == first.record["history"]
    assert record["validation"][-1]["loss"] < first.record["validation"][-1]["loss"]
    assert record["command"] == (
        "geonet train --model line --data gmm1d --steps 20 -o FILE && "
        "geonet train --model line --data gmm1d --steps 60 -o FILE --resume"
    )


def test_a_time_budget_counts_resumed_runs_and_saves_every_half_minute(options, monkeypatch):
    now, saves = [0.0], []
    clock = SimpleNamespace(monotonic=lambda: now[0], process_time=lambda: now[0])
    monkeypatch.setattr(loop, "time", clock)
    step, save = loop.take_step, loop._save
    monkeypatch.setattr(loop, "take_step", lambda run: now.append(now.pop() + 2) or step(run))
    monkeypatch.setattr(loop, "_save", lambda run: saves.append(run.record.seconds) or save(run))
    train(options(minutes=2), stop_at=20)
    now[0] += 1000
    saved = train(options(resume=True))
    assert (saved.record["steps"], saved.record["seconds"]) == (60, 120)
    assert saves == [0, 30, 40, 40, 70, 100, 120]
    assert not saved.optimiser


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_step_and_saves_it(options, monkeypatch, number):
    step, handler = loop.take_step, signal.getsignal(number)

    def signalled(run):
        if run.record.steps == 4:
            signal.raise_signal(number)
        return step(run)

    monkeypatch.setattr(loop, "take_step", signalled)
    assert train_at_console(options(steps=100)) == 128 + number
    assert checkpoint.read_record(options().output)["steps"] == 5
    assert signal.getsignal(number) is handler


def test_non_finite_steps_are_skipped_and_counted(options):
    saved = train(options(steps=100, settings=("broken_share=0.3",)))
    assert 15 < saved.record["skipped"] < 45
    assert saved.record["history"][-1]["loss"] < saved.record["history"][0]["loss"] / 10


@pytest.mark.parametrize("steps", [5, 500])
def test_a_run_of_nothing_but_non_finite_steps_fails(options, steps):
    with pytest.raises(FloatingPointError, match="diverged"):
        train(options(steps=steps, settings=("broken_share=1",)))


def test_start_begins_from_the_given_weights_and_the_record_has_no_paths(options, tmp_path):
    first = train(options("first", steps=50, settings=("widths=[6]",)))
    (tmp_path / "own").mkdir()
    for size in (5, 6):
        np.save(tmp_path / "own" / f"{size}.npy", np.arange(size))
    start = str(options("first").output)
    asked = options(
        data=str(tmp_path / "own"), model=None, steps=1, learning_rate=1e-6, start=start
    )
    tuned = train(asked)
    torch.testing.assert_close(weights(tuned), weights(first))
    assert "--data DIR --start MODEL" in tuned.record["command"]
    assert tmp_path.name not in str(tuned.record)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"resume": False}, "exists. Add --resume"),
        ({"seed": 1}, "--seed 0, not 1"),
        ({"data": "mixed-1d"}, "--data gmm1d, not mixed-1d"),
        ({"model": "er"}, "--model line, not er"),
        ({"learning_rate": 0.5}, "--learning-rate 0.1, not 0.5"),
        ({"settings": ("noise=1",)}, "would change the model"),
    ],
)
def test_a_checkpoint_is_not_overwritten_by_a_different_run(options, fields, message):
    train(options(steps=2))
    before = options().output.read_bytes()
    with pytest.raises(ValueError, match=message):
        train(dataclasses.replace(options(steps=4, resume=True), **fields))
    assert options().output.read_bytes() == before


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"steps": None}, "needs a budget"),
        ({"steps": 0}, "--steps is 0"),
        ({"minutes": float("nan")}, "--minutes is nan"),
        ({"learning_rate": -1}, "--learning-rate is -1"),
        ({"batch": 10**9}, "batch is too large"),
        ({"model": "unet"}, "unknown model 'unet'.*lagrangian, paper, er, ge"),
        ({"device": "abacus"}, "'abacus' cannot be used"),
        ({"resume": True}, "to resume"),
        ({"settings": ("deep=2",)}, "unknown setting 'deep'; did you mean 'depth'.*depth=1"),
        ({"settings": ("depth",)}, "depth has no value"),
        ({"settings": ("depth=two",)}, "wrong type"),
        ({"settings": ("depth=1.5",)}, "wrong type"),
    ],
)
def test_a_bad_option_is_named_and_nothing_is_written(options, tmp_path, fields, message):
    with pytest.raises(ValueError, match=message):
        train(options(**{"steps": 2} | fields))
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("model", ["lagrangian", "paper"])
def test_a_gpu_run_follows_the_cpu_run(options, model):
    cpu, gpu = (
        train(options(device, model=model, data="gmm2d", steps=3, device=device)).record
        for device in ("cpu", "cuda")
    )
    assert gpu["validation"][-1] == pytest.approx(cpu["validation"][-1], rel=0.05, abs=1e-4)
