"""The types in the public signatures. Those that name torch are lazy, so it is not imported."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypedDict

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    import torch

Method = Literal["auto", "operator", "classical"]
ModelName = str | Path | None
"""A shipped model's name or a checkpoint's path."""
type Device = str | torch.device | None
ShapeLike = int | Sequence[int] | np.ndarray
type TensorLike = torch.Tensor | Sequence[torch.Tensor]
"""What gives tensors out. It is also `ArrayLike`, so its overloads come first."""


class MatrixOptions(TypedDict, total=False):
    """The keywords of `distances`, written once for all its overloads."""

    method: Method
    spacing: ArrayLike | None
    model: ModelName
    device: Device


class Options(MatrixOptions, total=False):
    """The keywords of `geodesic`, `geodesics` and `barycenter`."""

    tol: float | None
    reconstruction: ModelName
