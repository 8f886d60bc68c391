import shlex
import subprocess
import sys
import time

import pytest
import torch
from typer.testing import CliRunner

from geonet.cli.main import app
from geonet.networks import checkpoint

# The real command, but for saving after every step, so that a kill is likely to meet a write.
EAGER_SAVER = (
    "import geonet.training.loop as loop; loop.SECONDS_BETWEEN_SAVES = 0; "
    "from geonet.cli.main import main; main()"
)


def run(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def weights(path):
    return checkpoint.load(path).model.state_dict()


def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(tmp_path):
    killed, whole = tmp_path / "killed.safetensors", tmp_path / "whole.safetensors"
    words = shlex.split("train --model paper --data mixed-1d --steps 40 --batch 4")
    words += ["--threads", str(torch.get_num_threads())]
    with subprocess.Popen([sys.executable, "-c", EAGER_SAVER, *words, "-o", killed]) as process:
        try:
            while not killed.exists() or checkpoint.read_record(killed)["steps"] < 3:
                assert process.poll() is None
                time.sleep(0.02)
        finally:
            process.kill()
    assert checkpoint.read_record(killed)["steps"] < 40
    run(*words, "-o", killed, "--resume")
    run(*words, "-o", whole)
    torch.testing.assert_close(weights(killed), weights(whole), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("model", "data"),
    [("lagrangian", "mixed-2d"), ("paper", "gmm1d"), ("er", "gmm1d"), ("ge", "gmm1d")],
)
def test_the_recorded_command_trains_the_same_weights_again(tmp_path, model, data):
    first, again = tmp_path / "new" / "first.safetensors", tmp_path / "again.safetensors"
    run(*shlex.split(f"train --model {model} --data {data} --steps 2 --batch 2 --seed 5 -o"), first)
    program, *words, placeholder = shlex.split(checkpoint.read_record(first)["command"])
    assert (program, placeholder) == ("geonet", "FILE")
    run(*words, again)
    torch.testing.assert_close(weights(again), weights(first), rtol=0, atol=0)
