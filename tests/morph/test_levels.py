import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from geonet.morph.levels import round_keeping_total, spill

FRAMES = arrays(float, array_shapes(max_dims=3, max_side=9), elements=st.floats(0, 900))
quick = settings(derandomize=True, max_examples=60, deadline=None)


@quick
@given(FRAMES)
def test_spilling_keeps_as_much_as_the_frame_can_hold(frame):
    spilled = spill(frame, 255)
    assert 0 <= spilled.min() <= spilled.max() <= 255 + 1e-9
    np.testing.assert_allclose(spilled.sum(), min(frame.sum(), 255 * frame.size), rtol=1e-4)


def test_an_overfull_disc_grows_and_leaves_the_far_background_empty():
    radius = np.hypot(*(np.indices((128, 128)) - 64))
    spilled = spill(1.3 * (radius < 20), 1)
    assert spilled[radius < 20].min() == 1
    assert spilled[radius > 32].sum() < 0.01 * spilled.sum()


@quick
@given(FRAMES)
def test_rounding_moves_no_cell_by_more_than_one_and_keeps_the_total(frame):
    rounded = round_keeping_total(frame / 1000)
    assert np.abs(rounded - frame / 1000).max() < 1
    assert abs(rounded.sum() - frame.sum() / 1000) <= 0.5 + 1e-9
