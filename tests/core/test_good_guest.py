"""The library changes nothing in its caller's process, and depends on none of its settings."""

import os
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from textwrap import dedent

import numpy as np
import pytest
import torch

import geonet
from geonet.arrays import buffers, caches
from geonet.networks import catalogue

PAIRS = """
import numpy as np, geonet
def pair(*shape):
    return np.random.default_rng(0).random((2, *shape)) + 3 * np.indices(shape)[:2] / shape[0]
"""


def printed(script, **environment):
    command = [sys.executable, "-W", "error", "-c", PAIRS + dedent(script)]
    return subprocess.check_output(
        command, text=True, env=os.environ | environment, timeout=600
    ).strip()


def test_a_numpy_caller_imports_neither_torch_nor_the_benchmark_s_packages():
    script = """
        import sys
        for method in ("auto", "classical", "operator"):
            for ends in (pair(9, 1), 9 + pair(12, 12), 9 + pair(5, 6, 7), pair(9, 9) ** 20):
                path = geonet.geodesic(*ends, method=method, device="cpu")
                path.frames([0.3]), path.velocity(0), path.distance
                path.transport([0] * ends[0].ndim)
        print({"torch", "ot", "jax", "pandas", "seaborn", "skimage"} & set(sys.modules))
    """
    assert printed(script) == "set()"


def test_public_signatures_can_be_inspected_without_torch():
    script = """
        import inspect, sys
        members = vars(geonet.Geodesic) | vars(geonet.Barycenter) | vars(geonet.ConvergenceError)
        for each in [*map(geonet.__getattr__, geonet.__all__), *members.values()]:
            if inspect.isfunction(each) or inspect.isclass(each):
                inspect.signature(each)
        print(inspect.signature(geonet.distances).return_annotation, "torch" in sys.modules)
    """
    assert printed(script) == "np.ndarray | Tensor False"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_pool_can_solve_after_its_parent_has():
    script = """
        import multiprocessing, warnings
        warnings.filterwarnings("ignore", "This process .* is multi-threaded")  # BLAS's own pool.
        def distance(side):
            return geonet.geodesic(*(20 + pair(side, side))).distance
        expected = [distance(128), distance(512)]
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map_async(distance, [128, 512]).get(300) == expected)
    """
    assert printed(script) == "True"


def test_it_compiles_without_a_writable_cache_folder():
    script = """
        import tempfile
        def refuse(*args, **options):
            raise PermissionError
        tempfile.TemporaryFile = refuse  # With this Numba tests each folder.
        import geonet_baselines.benamou_brenier, geonet.routes.plan.flow, geonet.grids.conjugate
        print(geonet.geodesic([1, 1, 0, 0], [0, 0, 1, 1]).distance)
    """
    assert float(printed(script)) == pytest.approx(2)


def test_results_do_not_depend_on_the_number_of_threads():
    script = """
        import hashlib
        frames = geonet.geodesic(*(20 + pair(400, 400))).frames([0.2, 0.5])
        pairs = np.stack([pair(16, 16) ** k for k in (1, 2, 3, 4)], 1)
        batch = geonet.geodesics(*pairs).frames(0.2)
        print(hashlib.sha256(frames.tobytes() + batch.tobytes()).hexdigest())
    """
    assert printed(script, NUMBA_NUM_THREADS="1") == printed(script, NUMBA_NUM_THREADS="3")


def test_calls_from_several_threads_agree_and_leave_the_threads_as_they_were(gaussians):
    ends = [torch.tensor(end) for end in gaussians(2).ends(300)]
    before = torch.get_num_threads(), threading.active_count()
    expected = geonet.geodesic(*ends).frames([0.3, 0.6])
    with ThreadPoolExecutor(4) as pool:
        for frames in pool.map(lambda _: geonet.geodesic(*ends).frames([0.3, 0.6]), range(8)):
            assert frames.equal(expected)
    assert (torch.get_num_threads(), threading.active_count()) == before


@contextmanager
def default_dtype(dtype):
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


@contextmanager
def coarse_products():
    torch.set_float32_matmul_precision("medium")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision("highest")


SETTINGS = {
    "float64": lambda: default_dtype(torch.float64),
    "bfloat16": lambda: default_dtype(torch.bfloat16),
    "autocast": lambda: torch.autocast("cpu"),
    "products": coarse_products,
    "inference": torch.inference_mode,
    "device": lambda: torch.device("meta"),
    "errors": lambda: np.errstate(all="raise"),
}


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("path", ["compiled", "tensors", "paper-gmm2d", "paper-cifar"])
def test_the_caller_s_settings_change_no_result(gaussians, setting, path, request):
    ends = [torch.tensor(end**12 + 0.1 * end, dtype=torch.float32) for end in gaussians(2).ends(24)]
    options = {"method": "operator", "model": path} if "paper" in path else {}
    if path == "tensors":
        request.getfixturevalue("on_tensors")

    def results():
        found = geonet.geodesic(*ends, **options)
        return (
            found.frames(0.3, (30, 30)),
            found.distance,
            found.velocity(0),
            found.transport([9, 11]),
        )

    caches._entries.clear()
    catalogue._module.cache_clear()
    with SETTINGS[setting]():
        inside = results()
    afterwards = results()
    caches._entries.clear()
    catalogue._module.cache_clear()
    expected = results()
    # A published GeONet is a plain torch module. Its products follow the caller's precision.
    slack = 1e-3 if "paper" in path and setting == "products" else 1e-6
    torch.testing.assert_close(inside, expected, rtol=1e-5, atol=slack)
    torch.testing.assert_close(afterwards, expected, rtol=1e-5, atol=slack)


@pytest.mark.parametrize("mode", [torch.inference_mode, torch.no_grad])
def test_a_distance_first_read_without_gradients_still_has_one_later(gaussians, mode):
    source, target = (torch.tensor(end, requires_grad=True) for end in gaussians(2).ends(16))
    path = geonet.geodesic(source, target)
    with mode():
        assert not path.distance.requires_grad
    path.distance.backward()
    expected = torch.autograd.grad(geonet.geodesic(source, target).distance, source)[0]
    assert expected.any()
    assert source.grad.equal(expected)


def test_caches_stay_within_their_bytes_whatever_sizes_come():
    rng = np.random.default_rng(0)
    geonet.geodesic(*rng.random((2, 10))).frames([0.5], shape=(25,))
    tracemalloc.start()
    try:
        for size in range(20, 3001, 20):
            geonet.geodesic(*rng.random((2, size))).frames([0, 0.5], shape=(size * 5 // 2,))
        kept = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert caches.CAPACITY / 4 < kept < caches.CAPACITY + buffers.CAPACITY


def test_memory_is_reused_only_once_every_view_of_it_has_gone():
    shape, dtype = (2**16,), np.dtype(np.float32)
    array = buffers.allocate(shape, dtype)
    view, address = torch.from_numpy(array.reshape(256, -1)[3:]), array.ctypes.data
    del array
    other = buffers.allocate(shape, dtype)
    assert other.ctypes.data != address
    del view
    assert buffers.allocate(shape, dtype).ctypes.data == address
