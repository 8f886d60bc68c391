import numpy as np
import pytest

from geonet.grid import Grid
from geonet_baselines.protocol import Query, Status
from geonet_baselines.registry import load_solver


@pytest.mark.parametrize("name", ["pot-debiased", "ott-barycenter"])
def test_the_barycenter_of_gaussians_lies_at_their_weighted_mean(name, gaussians, l1):
    grid = Grid.unit((24, 24))
    frames = gaussians(grid)
    solve = load_solver(name)(epsilon=4e-3).prepare_barycenter(Query(grid, grid, ()))
    solution = solve(frames[[0, 2, 4]], np.array([0.6, 0.3, 0.1]))
    assert solution.status is Status.OK
    assert l1(solution.masses, frames[1:2]) < 0.01


def test_the_matrix_among_shifted_copies_holds_their_shifts():
    grid, shape = Grid.unit((10, 10)), np.pad([[0.1, 0.2], [0.3, 0.4]], (0, 8))
    copies = np.array([np.roll(shape, shift, (0, 1)) for shift in [(0, 0), (3, 0), (3, 4)]])
    solve = load_solver("pot-exact")().prepare_distances(Query(grid, grid, ()))
    np.testing.assert_allclose(10 * solve(copies).masses, [[0, 3, 5], [3, 0, 4], [5, 4, 0]])
    capped = load_solver("pot-exact")(max_iterations=1).prepare_distances(Query(grid, grid, ()))
    assert capped(copies).status is Status.NOT_CONVERGED
