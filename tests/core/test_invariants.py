import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

import geonet

quick = settings(max_examples=25, derandomize=True, deadline=None)
TIMES = np.array([0, 0.1, 0.5, 0.75, 1])


@st.composite
def pairs(draw):
    """Smooth, noisy or mostly empty densities on small grids."""
    shape = draw(st.sampled_from([(2,), (40,), (1, 17), (3, 2), (16, 16), (11, 23), (5, 6, 7)]))
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))

    def density():
        field = gaussian_filter(rng.standard_normal(shape), draw(st.sampled_from([0, 1.5, 3])))
        level = np.quantile(field, draw(st.sampled_from([0, 0.5, 0.9])))
        return (
            (field - level).clip(0)
            if draw(st.booleans())
            else np.exp(field / np.abs(field).max() * 2)
        )

    return density() + 1e-30, density() + 1e-30


def assert_same_frames(found, expected):
    """Allow for the grid's own error, which on noise is a few percent."""
    assert np.abs(found - expected).reshape(len(found), -1).sum(1).max() < 0.08


@quick
@given(pairs(), st.sampled_from(["auto", "classical", "operator"]))
def test_frames_are_densities_and_the_ends_are_the_inputs(pair, method):
    frames = geonet.geodesic(*pair, method=method).frames(TIMES)
    assert frames.min() >= 0
    np.testing.assert_allclose(frames.reshape(len(TIMES), -1).sum(1), 1, atol=1e-12)
    np.testing.assert_allclose(frames[[0, -1]], [end / end.sum() for end in pair], atol=1e-14)


@quick
@given(pairs())
def test_swapping_the_inputs_reverses_time(pair):
    forward, backward = geonet.geodesic(*pair), geonet.geodesic(*pair[::-1])
    assert np.abs(backward.frames(1 - TIMES) - forward.frames(TIMES)).sum() < 0.005
    assert backward.distance == pytest.approx(forward.distance, abs=0.01)


@quick
@given(pairs(), st.sampled_from([np.transpose, np.flip]))
def test_flips_and_transposes_carry_over_to_the_frames(pair, turn):
    path, turned = geonet.geodesic(*pair), geonet.geodesic(*map(turn, pair))
    assert_same_frames(turned.frames(TIMES), [turn(frame) for frame in path.frames(TIMES)])
    assert turned.distance == pytest.approx(path.distance, abs=0.1)


@quick
@given(pairs(), st.sampled_from([1e-9, 0.37, 1e12]))
def test_spacing_scales_lengths_and_leaves_frames_alone(pair, spacing):
    path, scaled = geonet.geodesic(*pair), geonet.geodesic(*pair, spacing=spacing)
    np.testing.assert_allclose(scaled.frames(0.4), path.frames(0.4), atol=1e-12)
    np.testing.assert_allclose(scaled.velocity(0.4) / spacing, path.velocity(0.4), atol=1e-6)
    assert scaled.distance == pytest.approx(spacing * path.distance)


@quick
@given(pairs())
def test_the_centre_of_mass_moves_linearly(pair):
    frames = geonet.geodesic(*pair).frames(TIMES).reshape(len(TIMES), -1)
    centres = frames @ np.indices(pair[0].shape).reshape(pair[0].ndim, -1).T
    np.testing.assert_allclose(
        centres, centres[0] + np.outer(TIMES, centres[-1] - centres[0]), atol=0.2
    )


@quick
@given(pairs(), st.sampled_from([0.25, 0.5, 0.8]))
def test_a_frame_lies_its_share_of_the_way_along(pair, t):
    path = geonet.geodesic(*pair)
    part = geonet.geodesic(pair[0], path.frames(t))
    assert part.distance == pytest.approx(t * path.distance, abs=0.4)
