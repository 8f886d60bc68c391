"""One formula runs compiled for NumPy's arrays, and as it stands on tensors. The two must agree."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import geonet
from geonet.arrays import formulas
from geonet.arrays.banded import Banded, along_each
from geonet.arrays.formulas import Sums
from geonet.arrays.kernels import kernel
from geonet.grid import Grid
from geonet.networks import checkpoint
from geonet.networks.catalogue import locate

DEVICES = [
    "cpu",
    pytest.param(
        "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
    ),
]


def members(path, ndim):
    points = np.random.default_rng(0).uniform(9, 14, (20, ndim))
    return {
        "frames": path.frames([0, 0.03, 0.5]),
        "finer frames": path.frames([0.4, 1], shape=(50,) * ndim),
        "coarser frames": path.frames([0.4], shape=(10,) * ndim),
        "velocity": path.velocity(0.3) * path.frames(0.3),
        "first velocity": path.velocity(0) * path.frames(0),
        "points": path.transport(points, 0.8),
        "distance": path.distance,
        "residual": path.residual + 0.1,
    }


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("method", ["auto", "classical", "operator"])
@pytest.mark.parametrize(
    ("ndim", "side", "margin"), [(1, 24, 0), (2, 24, 0), (2, 24, 50), (2, 80, 0), (3, 20, 0)]
)
def test_every_member_is_the_same_on_both_paths(
    gaussians, ndim, side, margin, method, device, request
):
    source, target = (end + 0.02 * end.mean() * (margin == 0) for end in gaussians(ndim).ends(side))
    ends = np.pad(source, (0, margin)), np.pad(target, (margin, 0))
    found = []
    for compiled in (True, False):
        if not compiled:
            request.getfixturevalue("on_tensors")
        where = "cpu" if compiled else device
        tensors = [torch.tensor(x, device=where, requires_grad=True) for x in ends]
        path = geonet.geodesic(*tensors, method=method, spacing=(1, 1.2, 0.9)[:ndim], device=where)
        assert isinstance(path._masses, np.ndarray) == compiled
        path.distance.backward()
        found.append(members(path, ndim) | {"gradient": tensors[0].grad * tensors[0]})
    for name, expected in found[0].items():
        assert found[1][name].device.type == device
        assert (found[1][name].cpu() - expected).abs().sum() < 5e-4 * expected.abs().sum(), name


@pytest.mark.usefixtures("on_tensors")
def test_a_mixed_batch_of_tensors_gives_what_numpy_does(gaussians):
    near, far = gaussians(2).ends(24)
    dots = np.eye(24 * 24)[[30, 400, 77]].reshape(3, 24, 24)
    batch = np.array([[near, near, dots[0] + dots[1], far], [far, near, dots[2], near]])
    expected, found = geonet.geodesics(*batch), geonet.geodesics(*torch.tensor(batch))
    assert found.route == expected.route
    np.testing.assert_allclose(found.frames([0.4]), expected.frames([0.4]), atol=1e-5)
    np.testing.assert_allclose(
        found.transport([[1, 6]])[1:3], expected.transport([[1, 6]])[1:3], atol=1e-3
    )


@kernel
def functions(cell, values):
    return [formulas.exp(values()), formulas.log(abs(values())), formulas.sigmoid(values())]


def test_the_compiled_exponential_and_logarithm_are_exact_to_single_precision():
    x = np.r_[np.linspace(-80, 80, 1000), np.logspace(-30, 1, 1000)].astype(np.float32)
    exact = [
        np.exp(x.astype(float)),
        np.log(np.abs(x.astype(float))),
        1 / (1 + np.exp(-x.astype(float))),
    ]
    np.testing.assert_allclose(functions((1, len(x)), x[None, None])[0], exact, rtol=1e-5)


@kernel
def shifted(cell, values, numbers, offset):
    return [values(1, offset)], Sums([values(0) * numbers[1] + cell[-1]])


@pytest.mark.parametrize("offset", [(-2, 1), (1, -1), (0, 0)])
@pytest.mark.parametrize("shape", [(1, 1), (3, 17), (400, 50)])
def test_a_kernel_reads_the_nearest_cell_and_shares_a_smaller_batch(shape, offset, kind):
    values, numbers = np.random.default_rng(0).random((2, 2, *shape)), np.arange(8.0).reshape(4, 2)
    found, sums = shifted((4, *shape), kind(values), numbers, offset)
    indices = [(np.arange(n) + k).clip(0, n - 1) for n, k in zip(shape, offset, strict=True)]
    values = values.repeat(2, 0)
    np.testing.assert_array_equal(found[:, 0], values[:, 1, *np.ix_(*indices)])
    expected = values[:, 0].sum((1, 2)) * numbers[:, 1] + shape[0] * np.arange(shape[1]).sum()
    np.testing.assert_allclose(sums[:, 0], expected)


@pytest.mark.parametrize("offset", [(-2, 1), (1, -1)])
def test_a_shifted_read_has_the_right_gradient(offset):
    values = torch.rand(1, 2, 3, 4, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(
        lambda x: shifted((1, 4, 5), x, np.ones((1, 2)), offset)[0], values
    )


@pytest.mark.parametrize("shape", [(1, 1), (5, 37), (40, 3, 300), (700, 900)])
def test_banded_matrices_multiply_as_dense_ones_do(shape, kind):
    rng = np.random.default_rng(0)
    expected = values = rng.standard_normal((2, 1, *shape))
    matrices = []
    for axis, size in enumerate(shape, 2):
        columns = (np.arange(size + 3)[:, None] + rng.integers(-4, 4, 3)).clip(0, size - 1)
        weights, dense = rng.standard_normal(columns.shape), np.zeros((size + 3, size))
        np.add.at(dense, (np.arange(size + 3)[:, None], columns), weights)
        matrices.append(Banded.of(columns, weights, np.float64))
        expected = np.moveaxis(np.tensordot(dense, expected, (1, axis)), 0, axis)
    np.testing.assert_allclose(along_each(tuple(matrices), kind(values)), expected, atol=1e-10)


@pytest.mark.parametrize(("ndim", "side"), [(1, 40), (1, 330), (2, 18), (3, 8)])
def test_training_has_the_same_gradients_on_both_paths(gaussians, ndim, side, request):
    model = checkpoint.load(locate(f"lagrangian-{ndim}d")).model
    near, far = (end + 0.1 * end.mean() for end in gaussians(ndim).ends(side))
    ends, grid = (
        torch.tensor(np.array([[near, far], [far[::-1], near]])).float(),
        Grid.unit(near.shape),
    )

    def gradient():
        loss = model.losses(ends, grid, torch.Generator())["all_stages"]
        return torch.cat([x.flatten() for x in torch.autograd.grad(loss, list(model.parameters()))])

    model.config, model.stages = replace(model.config, stages=2), model.stages[:2]
    compiled = gradient()
    request.getfixturevalue("on_tensors")
    assert (gradient() - compiled).norm() < 0.01 * compiled.norm()


@pytest.mark.parametrize("shape", [(6,), (1, 6), (6, 1, 1)])
def test_a_network_takes_empty_cells_and_axes_of_one_cell(shape, kind):
    source, target = (
        kind(np.reshape(x, shape)) for x in ([0.0, 1, 2, 1, 0, 0], [0.0, 0, 0, 1, 2, 1])
    )
    source = torch.as_tensor(source).requires_grad_()
    path = geonet.geodesic(source, target, method="operator", model=f"lagrangian-{len(shape)}d")
    path.distance.backward()
    assert path.distance.item() == pytest.approx(2, rel=0.02)
    assert source.grad.flatten()[1] > 0 > source.grad.flatten()[3]
    assert (
        path.transport(np.zeros(len(shape), ">f8").squeeze()).shape
        == np.zeros(len(shape)).squeeze().shape
    )
