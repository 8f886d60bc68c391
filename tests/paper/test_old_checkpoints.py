"""``format1/`` holds a small dense model and its answers, both written at commit 6bf1373."""

from pathlib import Path

import numpy as np

import geonet

FOLDER = Path(__file__).parent / "format1"


def test_a_checkpoint_from_before_the_separable_form_gives_the_same_answers():
    saved = np.load(FOLDER / "answers.npz")
    path = geonet.geodesic(*saved["ends"], method="operator", model=FOLDER / "model.safetensors")
    np.testing.assert_allclose(path.frames([0, 0.3, 1]), saved["frames"], atol=1e-6)
    np.testing.assert_allclose(path.velocity(0.3), saved["velocity"], atol=1e-5)
