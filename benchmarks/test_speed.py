"""Every interface, on a small and a large input. Run with `nox -s speed`."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import geonet
from geonet.data.catalogue import open_source
from geonet.data.mnist import read_mnist
from geonet.training.launch import prepare
from geonet.training.loop import take_step
from geonet.training.options import Options
from geonet_bench import references
from geonet_bench.families.catalogue import draw
from geonet_bench.report.build import build_report
from geonet_bench.report.solves import load
from hard_inputs import text

TIMES = [0, 0.25, 0.5, 0.75, 1]
RESULTS = Path(__file__).parents[1] / "results"
INPUTS = {
    "line-100": ("product", (100,)),
    "photos-32": ("photos", (32, 32)),
    "photos-256": ("photos", (256, 256)),
    "text-256": ("text", (256, 256)),
    "volume-32": ("product", (32, 32, 32)),
}
inputs = pytest.mark.parametrize("name", INPUTS)


def ends(name, index=0):
    family, shape = INPUTS[name]
    if family == "text":
        return np.stack([text(np.random.default_rng([index, k]), shape) for k in (0, 1)])
    return draw(family, index, shape).ends(shape)


def command(*words):
    program = Path(sys.executable).with_name(words[0])
    subprocess.run([program, *words[1:]], check=True, capture_output=True)


@inputs
@pytest.mark.parametrize("method", ["auto", "classical", "operator"])
def test_geodesic(benchmark, name, method):
    pair = ends(name)
    geonet.geodesic(*pair, method=method)
    benchmark(lambda: geonet.geodesic(*pair, method=method).frames(TIMES))


@pytest.mark.parametrize("pairs", [8, 256])
def test_geodesics(benchmark, pairs):
    batch = np.stack([ends("photos-32", index) for index in range(pairs)], 1)
    benchmark(lambda: geonet.geodesics(*batch).frames(TIMES))


@inputs
def test_sixty_frames(benchmark, name):
    benchmark(geonet.geodesic(*ends(name)).frames, np.linspace(0, 1, 60))


@inputs
def test_finer_frames(benchmark, name):
    pair = ends(name)
    benchmark(geonet.geodesic(*pair).frames, TIMES, tuple(4 * n for n in pair.shape[1:]))


@inputs
def test_velocity(benchmark, name):
    benchmark(geonet.geodesic(*ends(name)).velocity, 0.3)


@inputs
def test_transport_of_a_million_points(benchmark, name):
    pair = ends(name)
    points = np.random.default_rng(0).random((10**6, pair.ndim - 1)) * (pair.shape[-1] - 1)
    benchmark(geonet.geodesic(*pair).transport, points)


@inputs
def test_gradient_of_distance(benchmark, name):
    pair = torch.tensor(ends(name), requires_grad=True)
    benchmark(lambda: geonet.geodesic(*pair).distance.backward())


@inputs
def test_warp_of_three_channels(benchmark, name):
    pair = ends(name)
    benchmark(geonet.geodesic(*pair).warp, np.stack([*pair, pair[0]], -1), 0.3)


@inputs
def test_resample_four_times_finer(benchmark, name):
    source, _ = ends(name)
    benchmark(geonet.resample, source, tuple(4 * n for n in source.shape))


@inputs
def test_barycenter_of_four(benchmark, name):
    stack = np.concatenate([ends(name, index) for index in range(2)])
    geonet.barycenter(stack)
    benchmark(lambda: geonet.barycenter(stack).density())


@inputs
def test_distances_among_eight(benchmark, name):
    stack = np.concatenate([ends(name, index) for index in range(4)])
    geonet.distances(stack)
    benchmark(geonet.distances, stack)


@pytest.mark.parametrize("count", [25, 50, 100, 200])
def test_barycenter_of_handwritten_threes(benchmark, count):
    threes = read_mnist("train")[1400 : 1400 + count]
    benchmark.pedantic(geonet.barycenter, (threes,), rounds=2, warmup_rounds=1)


@pytest.mark.parametrize("data", ["gmm1d", "gmm2d"])
@pytest.mark.parametrize("model", ["lagrangian", "paper", "er", "ge"])
def test_training_step(benchmark, model, data, tmp_path):
    options = Options(data, tmp_path / "model.safetensors", model, steps=10**6)
    benchmark(take_step, prepare(options, open_source(data)))


@pytest.mark.parametrize(("family", "shape"), [("gmm2d", (32, 32)), ("gmm3d", (32, 32, 32))])
def test_building_a_reference(benchmark, family, shape, tmp_path, monkeypatch):
    monkeypatch.setattr(references, "cache_folder", lambda: tmp_path)
    unseen = (((draw(family, index, shape), shape), {}) for index in range(3))
    benchmark.pedantic(references.numerical_truth, setup=lambda: next(unseen), rounds=3)


@pytest.mark.parametrize("side", [64, 512])
def test_morph_command(benchmark, side, tmp_path):
    files = [tmp_path / name for name in ("a.png", "b.png")]
    for file, masses in zip(files, ends("photos-256"), strict=True):
        Image.fromarray(np.uint8(255 * masses / masses.max())).resize((side, side)).save(file)
    benchmark.pedantic(command, ("geonet", "morph", *files, "-o", tmp_path / "out.gif"), rounds=2)


@pytest.mark.parametrize("run", ["baseline", "full"])
def test_report(benchmark, run, tmp_path):
    folder = shutil.copytree(RESULTS / run, tmp_path / run)
    benchmark.pedantic(lambda: build_report(load(folder)), rounds=1)


@pytest.mark.parametrize("program", ["geonet", "geonet-bench"])
def test_help(benchmark, program):
    benchmark(command, program, "--help")
