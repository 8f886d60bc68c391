"""The loader, on random weights saved in the authors' layout and evaluated by their formula."""

import pytest
import torch

from geonet.grid import Grid
from geonet.networks.paper.authors import load_authors

SIZES = {1: ((100, 150), (2, 100)), 2: ((576, 200), (3, 150))}


def random_network(inputs, width):
    shapes = dict.fromkeys(("U", "V", "H_1"), (width, inputs))
    shapes |= {f"Z_{index}": (width, width) for index in range(1, 7)} | {"Z_7": (800, width)}
    weights = {}
    for name, shape in shapes.items():
        weights[f"hidden_{name}.weight"] = torch.randn(shape) * 0.7 / shape[1] ** 0.5
        weights[f"hidden_{name}.bias"] = torch.randn(shape[0]) * 0.1
    return weights


def evaluate(weights, x):
    def layer(name, values):
        return values @ weights[f"hidden_{name}.weight"].T + weights[f"hidden_{name}.bias"]

    u, v, h = (layer(name, x).tanh() for name in ("U", "V", "H_1"))
    for index in range(1, 7):
        z = layer(f"Z_{index}", h).tanh()
        h = (1 - z) * u + z * v
    return layer("Z_7", h)


def release(folder, ndim):
    torch.manual_seed(0)
    branch, trunk = SIZES[ndim]
    (folder / f"gmm{ndim}d").mkdir()
    networks = [random_network(*size) for size in (branch, branch, trunk)]
    for name, weights in zip(("branch0", "branch1", "trunk"), networks, strict=True):
        torch.save(weights, folder / f"gmm{ndim}d" / f"Cty_{name}.pth")
    return networks


def ramps(x, y, side):
    """Two densities on [0, side]^ndim. They are linear, so cell means are central values."""
    return torch.stack([1 + 1.5 * (x / side - 0.5), 1 - (x - side / 2) / (2 * side) + y])


def assert_same_frame(folder, ndim, networks, readings, points, ends):
    branch0, branch1, trunk = networks
    coefficients = evaluate(branch0, readings[0]) * evaluate(branch1, readings[1])
    shape = ends.shape[1:]
    flow = load_authors(folder, ndim).flow(ends[None], Grid.unit(shape))
    cell = {1: 0.1, 2: (5 / 32) ** 2}[ndim]
    torch.testing.assert_close(
        flow.raw_frames((0.25,), shape)[0, 0] / cell,
        evaluate(trunk, points) @ coefficients,
        atol=1e-3,
        rtol=0,
    )


def test_the_1d_network_reads_left_edges_of_a_box_of_10(tmp_path):
    nodes = torch.arange(100) / 10
    x = nodes + 0.05
    points = torch.stack([x, torch.full_like(x, 0.25)], -1)
    readings, ends = ramps(nodes, 0, 10) / 10, ramps(x, 0, 10) / 100
    assert_same_frame(tmp_path, 1, release(tmp_path, 1), readings, points, ends)


def test_the_2d_network_reads_x_along_columns_of_a_box_of_5(tmp_path):
    y, x = torch.meshgrid(*[torch.linspace(0, 5, 24)] * 2, indexing="ij")
    readings = ramps(x, y / 5 - 0.5, 5).flatten(1) / 25
    y, x = torch.meshgrid(*[(torch.arange(32) + 0.5) * 5 / 32] * 2, indexing="ij")
    points = torch.stack([x, y, torch.full_like(x, 0.25)], -1)
    ends = ramps(x, y / 5 - 0.5, 5) / 32**2
    assert_same_frame(tmp_path, 2, release(tmp_path, 2), readings, points, ends)


def test_the_distance_is_refused_without_a_potential(tmp_path):
    release(tmp_path, 1)
    flow = load_authors(tmp_path, 1).flow(torch.full((1, 2, 10), 0.1), Grid.unit((10,)))
    with pytest.raises(ValueError, match="no potential network"):
        flow.distance()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.unlink(), "missing"),
        (lambda path: path.write_bytes(b""), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "damaged"),
        (lambda path: path.write_text("version https://git-lfs.github.com/spec/v1"), "damaged"),
        (lambda path: torch.save(random_network(2, 7), path), "not the authors'"),
        (lambda path: torch.save(torch.nn.Linear(2, 2), path), "not the authors'"),
    ],
)
def test_an_unusable_file_is_refused_by_name(tmp_path, damage, cause):
    release(tmp_path, 1)
    damage(tmp_path / "gmm1d" / "Cty_trunk.pth")
    with pytest.raises(ValueError, match=f"Cty_trunk.pth .*{cause}"):
        load_authors(tmp_path, 1)
