import re
import sys

import numpy as np
import pytest
from PIL import Image, ImageSequence

from geonet.cli.main import main
from geonet.cli.reporting import COMPILING


@pytest.fixture
def geonet(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(words, status=0):
        monkeypatch.setattr(sys, "argv", ["geonet", *words.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        err = err.removeprefix(f"{COMPILING}\n")
        assert (stop.value.code or 0) == status, err
        assert err.count("\n") == (status > 0)
        return err if status else out

    return run


@pytest.fixture
def distance(geonet):
    """Morph into out.npy, and return the distance that the command prints."""
    return lambda words: float(
        re.search(r"distance ([^,]+), residual", geonet(f"morph {words} -o out.npy --frames 3"))[1]
    )


@pytest.fixture
def discs():
    """Two masks of 40 x 60 cells, with a disc of radius 7 that moves by 20 along a row."""
    rows, columns = np.indices((40, 60))
    return {name: np.hypot(rows - 20, columns - at) < 7 for name, at in (("a", 18), ("b", 38))}


@pytest.fixture
def played():
    """Return an animation's frames in RGBA, and their milliseconds."""

    def play(name):
        with Image.open(name) as image:
            shown = [
                (np.array(frame.convert("RGBA"), int), frame.info["duration"])
                for frame in ImageSequence.Iterator(image)
            ]
        return np.array([frame for frame, _ in shown]), [duration for _, duration in shown]

    return play
