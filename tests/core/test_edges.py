"""Sharp edges and empty margins: where a density ends, and how points there move."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import geonet

methods = pytest.mark.parametrize("method", ["auto", "classical"])


def picture(*shape, seed=0):
    """Return detail at every scale, as a photograph has."""
    rng = np.random.default_rng(seed)
    fields = [width * gaussian_filter(rng.standard_normal(shape), width) for width in (0.6, 2, 5)]
    return np.exp(0.8 * sum(fields))


def placed(shape, *pieces, background=0.0):
    """Return a grid with each ``(values, corner)`` laid in it."""
    masses = np.full(shape, background, float)
    for values, corner in pieces:
        masses[tuple(slice(a, a + n) for a, n in zip(corner, values.shape, strict=True))] += values
    return masses


def rim(corner, side):
    """Return the centres of a square's corner cells, and points all but on its corners."""
    near = np.array([0, -0.45, side - 1, side - 0.55])
    return np.stack(np.meshgrid(*[near] * len(corner)), -1).reshape(-1, len(corner)) + corner


@methods
@pytest.mark.parametrize("background", [0, 1e-9])
@pytest.mark.parametrize(
    ("shape", "side", "corner", "shift"),
    [
        ((64, 64), 16, (8, 8), (32, 24)),
        ((256, 256), 64, (20, 20), (160, 120)),
        ((64, 64), 16, (0, 0), (48, 48)),
        ((32, 32, 32), 8, (2, 3, 20), (20, 12, -16)),
    ],
)
def test_the_corners_of_a_moving_square_move_with_it(
    shape, side, corner, shift, background, method
):
    square = np.ones((side,) * len(shape))
    ends = [
        placed(shape, (square, at), background=background) for at in (corner, np.add(corner, shift))
    ]
    path, points = geonet.geodesic(*ends, method=method), rim(corner, side)
    np.testing.assert_allclose(
        path.transport(points), points + shift, atol=0.6 if background else 1e-3
    )
    for t, end in enumerate(ends):
        assert np.abs(path.velocity(t)[:, end > 0.5].T - shift).max() < 0.6


@methods
@pytest.mark.parametrize("scale", [1, 4])
def test_the_edges_of_two_squares_that_fly_apart_stay_with_them(scale, method):
    side, shape = 12 * scale, (64 * scale, 96 * scale)
    starts, shifts = scale * np.array([[[6, 34], [8, 50]], [[40, -30], [36, 30]]])
    square = np.ones((side, side))
    ends = [placed(shape, *((square, at) for at in starts + t * shifts)) for t in (0, 1)]
    path = geonet.geodesic(*ends, method=method)
    for start, shift in zip(starts, shifts, strict=True):
        points = rim(start, side)
        np.testing.assert_allclose(path.transport(points), points + shift, atol=1.5)


@methods
def test_the_corners_of_a_growing_square_go_to_its_new_corners(method):
    source, target = placed((96, 96), (np.ones((16, 16)), (4, 4))), np.zeros((96, 96))
    target[40:88, 44:92] = 1
    points = rim((4, 4), 16)
    moved = geonet.geodesic(source, target, method=method).transport(points)
    np.testing.assert_allclose(moved, (39.5, 43.5) + 3 * (points - 3.5), atol=1.2)


def test_a_search_for_a_particle_never_gives_up_in_silence(gaussians, monkeypatch):
    path = geonet.geodesic(*gaussians(2).ends(24))
    flow = path._attempts[0].flow
    flow._velocities = [np.full_like(table, np.nan) for table in flow._velocities]
    for ask in (
        lambda: path.frames(0.1),
        lambda: path.velocity(0.2),
        lambda: path.transport([3, 4]),
    ):
        with pytest.raises(RuntimeError, match="could not be traced"):
            ask()
    flow._checked = None
    assert path.residual > 0.5


@methods
@pytest.mark.parametrize("background", [0, 1e-7])
@pytest.mark.parametrize(("side", "shift"), [(128, (80, 60)), (48, (20, 16)), (512, (402, 38))])
def test_a_small_picture_crosses_a_large_grid_unchanged(side, shift, background, method):
    first, middle, last = (
        placed(
            (side, side), (picture(24, 24), (3 + t * np.array(shift) // 2)), background=background
        )
        for t in (0, 1, 2)
    )
    frame = geonet.geodesic(first, last, method=method).frames(0.5)
    assert np.abs(frame - middle / middle.sum()).sum() < 0.02


@methods
@pytest.mark.parametrize("margin", [0, 1, 5])
@pytest.mark.parametrize("shape", [(40,), (32, 32), (100, 90), (12, 14, 16)])
def test_a_picture_moved_by_one_pixel_is_one_pixel_away(shape, margin, method):
    source = np.pad(picture(*shape), [(margin, margin + 1)] * len(shape))
    for axis in range(len(shape)):
        path = geonet.geodesic(source, np.roll(source, 1, axis), method=method)
        assert path.distance == pytest.approx(1, rel=1e-3)


@pytest.mark.parametrize("rows", [(), (5,), (5, 6)])
def test_a_block_beside_a_wall_has_the_same_shape_as_one_beside_empty_cells(rows):
    line = np.broadcast_to([2, 2, 2, 0, 0, 0], (*rows, 6))
    assert geonet.geodesic(line, line[..., ::-1]).distance == pytest.approx(3, abs=1e-6)


def test_two_flat_blocks_on_a_line_have_their_exact_distance():
    path = geonet.geodesic([1, 1, 0, 0, 0, 0, 0, 0], [0, 0, 1, 1, 1, 1, 1, 1])
    assert path.distance == pytest.approx(np.sqrt(4**2 + (6 - 2) ** 2 / 12))


@methods
@pytest.mark.parametrize("shape", [(60, 70), (20, 24, 22)])
def test_empty_margins_change_neither_frames_nor_distance(shape, method):
    small, large = picture(*[n // 4 for n in shape]), picture(*[n // 3 for n in shape], seed=1)
    ends = [placed(shape, (small, (5,) * len(shape))), placed(shape, (large, (8,) * len(shape)))]
    ends = [np.pad(end, 6) for end in ends]
    path = geonet.geodesic(*ends, method=method)
    padded = geonet.geodesic(*(np.pad(end, (7, 30)) for end in ends), method=method)
    np.testing.assert_allclose(padded.frames(0.3), np.pad(path.frames(0.3), (7, 30)), atol=1e-6)
    assert padded.distance == pytest.approx(path.distance)


@methods
@pytest.mark.parametrize("t", [0.03, 0.4])
def test_specks_on_a_shape_s_rim_keep_their_mass_through_a_fraction_of_a_cell(t, method):
    specks = np.zeros((15, 57))
    specks[0, 0], specks[7, 30], specks[-1, -1] = 1, 2, 3
    ends = [placed((37, 101), (specks, corner)) for corner in ((0, 0), (9, 27))]
    columns = geonet.geodesic(*ends, method=method).frames(t).sum(0)
    np.testing.assert_allclose(
        np.add.reduceat(columns, [0, 25, 50]), np.array([1, 2, 3]) / 6, atol=0.01
    )
