"""Which device a job is solved on, and that a GPU's answers are the CPU's."""

import numpy as np
import pytest
import torch

import geonet
from geonet.interface import tensors

SIDE = 24


@pytest.mark.parametrize(("cells", "expected"), [(32**2, "cpu"), (4096 * 32**2, "cuda:1")])
def test_only_a_large_job_stays_on_its_gpu(cells, expected):
    assert tensors.quickest_device(torch.device("cuda:1"), cells) == torch.device(expected)


@pytest.mark.parametrize(
    ("call", "pairs"),
    [
        (lambda x: geonet.geodesic(x[0], x[1]), 1),
        (lambda x: geonet.geodesics(x[:3], x[2:]), 3),
        (geonet.barycenter, 5),
        (lambda x: geonet.distances(x[:2], x[2:]), 6),
    ],
)
def test_a_job_is_as_large_as_the_cells_of_all_its_pairs(call, pairs, monkeypatch):
    asked = []
    monkeypatch.setattr(tensors, "quickest_device", lambda home, cells: asked.append(cells) or home)
    call(torch.eye(7)[:5])
    assert asked == [7 * pairs]


def gradient_of(function):
    def gradient(stack):
        stack.requires_grad_()
        return torch.autograd.grad(function(stack).sum(), stack)[0] * stack.detach()

    return gradient


def published(model):
    return lambda x: geonet.geodesic(x[0], x[1], method="operator", model=model).frames([0.3])


CALLS = {
    "frames": lambda x: geonet.geodesics(x[:2], x[2:]).frames([0.3, 1]),
    "finer frames": lambda x: geonet.geodesic(x[0], x[1]).frames(0.5, shape=(50, 50)),
    "velocity": lambda x: (path := geonet.geodesic(x[0], x[1])).velocity(0.5) * path.frames(0.5),
    "points": lambda x: geonet.geodesic(x[0], x[1]).transport(x.new_tensor([[10, 13], [11, 12]])),
    "warp": lambda x: (path := geonet.geodesic(x[0], x[1])).warp(x[2], 0.5) * path.frames(0.5),
    "gradient": gradient_of(lambda x: geonet.geodesic(x[0], x[1]).distance),
    "barycenter": lambda x: geonet.barycenter(x, x.new_tensor([1, 2, 3, 4])).density(),
    "barycenter's distances": lambda x: geonet.barycenter(x).distances,
    "barycenter of lines": lambda x: geonet.barycenter(x.sum(1)).density(),
    "distances": geonet.distances,
    "gradient of distances": gradient_of(geonet.distances),
    "resample": lambda x: geonet.resample(x[0], (60, 17)),
    **{name: published(name) for name in ("paper-gmm2d", "paper-cifar", "er-cifar", "ge-cifar")},
}


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("least_cells", [0, np.inf], ids=["solved on the GPU", "solved on the CPU"])
@pytest.mark.parametrize("texture", ["smooth", "sharp", "rough"])
@pytest.mark.parametrize("name", CALLS)
def test_inputs_on_a_gpu_get_the_cpus_answer_there(
    gaussians, name, texture, least_cells, monkeypatch
):
    stack = np.array([gaussians(2).frame(t, SIDE) for t in (0, 1)])
    stack = np.concatenate([stack, stack.transpose(0, 2, 1)])
    if texture != "smooth":
        stack = 1.0 * (stack > 0.1 * stack.max())
    if texture == "rough":
        stack *= np.random.default_rng(0).random(stack.shape) < 0.4
    expected = CALLS[name](torch.tensor(stack))
    monkeypatch.setattr(tensors, "LEAST_GPU_CELLS", least_cells)
    found = CALLS[name](torch.tensor(stack, device="cuda"))
    assert found.device.type == "cuda"
    assert (found.cpu() - expected).abs().sum() < 2e-3 * expected.abs().sum()
