"""Making, joining and moving arrays of either kind."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from geonet.arrays.buffers import allocate

type Array = Any
"""A NumPy array or a tensor."""


def to_host(array: Array) -> np.ndarray:
    """Return the values as NumPy, without a copy if they are on the CPU already."""
    if isinstance(array, np.ndarray):
        return array
    # NumPy lacks most of torch's short floating-point types.
    return (array.float() if array.itemsize < 4 else array).numpy(force=True)


def beside(like: Array, values: np.ndarray) -> Array:
    """Return ``values`` as the same kind of array as ``like``, on its device."""
    if isinstance(like, np.ndarray):
        return values
    import torch

    return torch.tensor(
        np.array(values, values.dtype.newbyteorder("="), order="C"), device=like.device
    )


def zeros(like: Array, shape: tuple[int, ...]) -> Array:
    return np.zeros(shape, like.dtype) if isinstance(like, np.ndarray) else like.new_zeros(shape)


def empty(like: Array, shape: tuple[int, ...]) -> Array:
    return allocate(shape, like.dtype) if isinstance(like, np.ndarray) else like.new_empty(shape)


def as_double(array: Array) -> Array:
    return array.astype(np.float64, copy=False) if isinstance(array, np.ndarray) else array.double()


def joined(arrays: Sequence[Array], axis: int = 0) -> Array:
    """Concatenate; a lone array is returned as it is."""
    if len(arrays) == 1:
        return arrays[0]
    if isinstance(arrays[0], np.ndarray):
        return np.concatenate(arrays, axis)
    import torch

    return torch.cat(list(arrays), axis)


def detached(array: Array) -> Array:
    """Return the same values, outside any autograd graph."""
    return array if isinstance(array, np.ndarray) else array.detach()


def without_negatives(array: Array) -> Array:
    """Set the negative values to zero, in place."""
    return np.maximum(array, 0, out=array) if isinstance(array, np.ndarray) else array.relu_()


def marginals(array: Array) -> list[np.ndarray]:
    """Return ``(batch, inputs, size)`` in float64 on the host, for each of the later axes."""
    axes = range(2, array.ndim)
    others = [tuple(j for j in axes if j != k) for k in axes]
    if isinstance(array, np.ndarray):
        return [np.add.reduce(array, summed, np.float64) for summed in others]
    return [to_host(array.double().sum(summed) if summed else array.double()) for summed in others]


def as_single(array: Array) -> Array:
    return array.astype(np.float32, copy=False) if isinstance(array, np.ndarray) else array.float()


def moved_beside(like: Array, array: Array) -> Array:
    """Return an array of either kind as the same kind as ``like``, on its device."""
    if isinstance(like, np.ndarray):
        return to_host(array)
    return beside(like, array) if isinstance(array, np.ndarray) else array.detach().to(like.device)


def scaled(array: Array, factors: Array) -> Array:
    """Return the product, for which ``array`` may be used up. ``factors`` may be NumPy's."""
    if isinstance(array, np.ndarray):
        return np.multiply(array, factors, out=array)
    return array * (beside(array, factors) if isinstance(factors, np.ndarray) else factors)
