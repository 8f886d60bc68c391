"""Turning what callers pass into arrays and numbers, without importing torch for NumPy's."""

import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from geonet.arrays.kinds import Array
from geonet.interface.hints import Device

if TYPE_CHECKING:
    from geonet.interface.tensors import Tensors


def _is_tensor(value: object) -> bool:
    """A caller who has a tensor has imported torch already."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def as_array(values: Any, name: str) -> Array:
    """Return an array of real numbers, without copying one that is given."""
    if type(values) is np.ndarray and values.dtype.kind in "biuf":
        return values
    listed = isinstance(values, list | tuple) and values and all(map(_is_tensor, values))
    if listed or _is_tensor(values):
        from geonet.interface.tensors import checked_tensor

        return checked_tensor(values, name)
    if isinstance(values, np.ndarray) and np.ma.is_masked(values):
        raise ValueError(f"{name} has masked cells; say what they hold, as in .filled(0).")
    try:
        array = np.asarray(values)
    except (ValueError, RuntimeError) as error:
        raise ValueError(f"{name} is not a rectangular array of numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} holds {array.dtype.name} values; it must hold real numbers.")
    return array


def tensors_of(arrays: tuple[Array, ...], device: Device, cells: int) -> Tensors | None:
    """Return how torch is involved in a call on pairs of ``cells`` in all, if it is."""
    if not any(map(_is_tensor, arrays)) and (device is None or device == "cpu"):
        return None
    from geonet.interface.tensors import Tensors

    return Tensors.of(arrays, device, cells)


def as_numbers(values: Any, name: str) -> tuple[float, ...]:
    if type(values) is float:
        return (values,)
    if type(values) in (list, tuple) and set(map(type, values)) <= {float, int}:
        return tuple(map(float, values))
    array = as_array(values, name)
    if array.ndim > 1:
        raise ValueError(f"{name} must be a number or a flat sequence of numbers.")
    return tuple(map(float, array.reshape(-1).tolist()))
