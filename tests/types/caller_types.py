"""What a caller's type checker sees. mypy checks this file, and nothing runs it.

An ignore that is not needed is an error, so each one here marks a mistake that must be caught.
"""

from typing import assert_type

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

import geonet


def numpy_in_gives_numpy_out(array: np.ndarray, picture: NDArray[np.uint8]) -> None:
    path = geonet.geodesic(array, picture, spacing=(1, 0.5), tol=0.01, device="cuda")
    assert_type(path.frames([0, 0.5], shape=(8, 8)), np.ndarray)
    assert_type(path.velocity(0), np.ndarray)
    assert_type(path.transport([[1, 2]]), np.ndarray)
    assert_type(path.warp(picture, 0.5, labels=True), np.ndarray)
    assert_type((path.distance, path.residual), tuple[float, float])
    assert_type((path.steps, path.route), tuple[int, str])
    assert_type(geonet.geodesic([1, 0], [0.5, 0.5]).distance, float)
    mean = geonet.barycenter([array, picture], [1, 2])
    assert_type((mean.density(), mean.distances), tuple[np.ndarray, np.ndarray])
    assert_type(mean.residual, float)
    assert_type(geonet.distances(array), np.ndarray)
    assert_type(geonet.resample(array, 8), np.ndarray)


def tensors_in_give_tensors_out(tensor: Tensor) -> None:
    path = geonet.geodesic(tensor, tensor)
    assert_type(path.frames(tensor), Tensor)
    assert_type((path.distance, path.steps, path.route), tuple[Tensor, int, str])
    mean = geonet.barycenter([tensor, tensor])
    assert_type((mean.density(), mean.residual), tuple[Tensor, Tensor])
    assert_type(geonet.distances(tensor), Tensor)
    assert_type(geonet.resample(tensor, (8, 8)), Tensor)


def one_tensor_is_enough(array: np.ndarray, tensor: Tensor) -> None:
    assert_type(geonet.geodesic(array, tensor).distance, Tensor)
    assert_type(geonet.geodesic(tensor, array).warp(array, 0.5), Tensor)
    assert_type(geonet.geodesic(array, array).warp(tensor, 0.5), Tensor)
    assert_type(geonet.geodesics(array, tensor).distance, Tensor)
    assert_type(geonet.distances(array, tensor), Tensor)


def a_batch_has_a_value_for_each_pair(array: np.ndarray, tensor: Tensor) -> None:
    batch = geonet.geodesics(array, array)
    assert_type((batch.distance, batch.steps), tuple[np.ndarray, np.ndarray])
    assert_type(batch.route, list[str])
    assert_type(geonet.geodesics(tensor, tensor).steps, np.ndarray)


def mistakes_are_caught(array: np.ndarray) -> None:
    geonet.geodesic(array, array, method="exact")  # type: ignore[call-overload]
    geonet.distances(array, tol=0.01)  # type: ignore[call-overload]
    geonet.barycentre(array)  # type: ignore[attr-defined]
