import numpy as np
import ot
import pytest

from geonet.grid import Grid
from geonet_baselines.pot.lattice import Lattice, c_transform
from geonet_baselines.protocol import Status, UnsupportedError


def specks(shape, seed):
    """Two densities with empty cells, and masses that span six orders of magnitude."""
    rng = np.random.default_rng(seed)
    ends = 10 ** rng.uniform(-6, 0, (2, *shape)) * (rng.random((2, *shape)) < 0.6)
    return [end / end.sum() for end in ends]


@pytest.mark.parametrize(
    "grid",
    [
        Grid.unit((37, 41)),
        Grid((45, 30), (0.7, 1.9)),
        Grid.unit((11, 13, 10)),
        Grid.unit((1, 900)),
        Grid.unit((900, 1)),
    ],
    ids=str,
)
def test_distance_is_that_of_the_dense_linear_program(grid, prepare):
    source, target = specks(grid.shape, 0)
    points = np.indices(grid.shape).reshape(grid.ndim, -1).T * grid.spacing
    squared = ot.emd2(source.ravel(), target.ravel(), ot.dist(points), numItermax=10**8)
    solution = prepare("pot-multiscale", grid)(source, target)
    assert solution.status is Status.OK
    assert solution.distance == pytest.approx(squared**0.5, rel=1e-7)


@pytest.mark.parametrize("shift", [0, 12])
def test_translated_specks_arrive_unchanged_at_every_quarter(shift, prepare):
    source = np.pad(specks((35, 40), 1)[0], [(0, 13), (0, 0)])
    solution = prepare("pot-multiscale", source.shape)(source, np.roll(source, shift, axis=0))
    for quarter, frame in enumerate(solution.masses):
        assert abs(frame - np.roll(source, quarter * shift // 4, axis=0)).sum() < 1e-9


def test_one_lit_cell_spreads_to_a_whole_grid(prepare):
    source, target = np.zeros((210, 210)), np.full((210, 210), 210.0**-2)
    source[0, 0] = 1
    solution = prepare("pot-multiscale", source.shape)(source, target)
    assert solution.distance**2 == pytest.approx(2 * np.mean((np.arange(210) / 210) ** 2))


@pytest.mark.parametrize("shape", [(9, 14), (5, 6, 7)])
def test_c_transform_is_the_least_over_all_cells_and_offers_that_cell(shape):
    rng = np.random.default_rng(2)
    cells = np.argwhere(rng.random(shape) < 0.4)
    lattice = Lattice(cells, np.ones(len(cells)), rng.uniform(1, 2, len(shape)))
    points, potential = rng.uniform(-3, 15, (50, len(shape))), rng.normal(0, 30, len(cells))
    costs = ot.dist(points, lattice.points) - potential
    least, partners = c_transform(points, lattice, potential)
    np.testing.assert_allclose(least, costs.min(axis=1))
    assert (partners == costs.argmin(axis=1)[:, None]).any(axis=1).all()


def test_a_grid_too_large_for_memory_is_refused(prepare):
    with pytest.raises(UnsupportedError, match=r"over the limit of 3\.221 GB"):
        prepare("pot-multiscale", (1024, 1024))
