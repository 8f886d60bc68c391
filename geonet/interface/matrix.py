"""`distances`: the matrix of W2 between stacks of densities."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from geonet.interface.call import SPLINE, Call
from geonet.interface.gradients import matrix_gradients
from geonet.interface.hints import (
    Device,
    MatrixOptions,
    Method,
    ModelName,
    TensorLike,
)
from geonet.interface.progress import progress
from geonet.memory import require_memory
from geonet.solve.distances import Matrix

if TYPE_CHECKING:
    from torch import Tensor


@overload
def distances(
    sources: TensorLike, targets: ArrayLike | None = None, **options: Unpack[MatrixOptions]
) -> Tensor: ...
@overload
def distances(
    sources: ArrayLike, targets: TensorLike, **options: Unpack[MatrixOptions]
) -> Tensor: ...
@overload
def distances(
    sources: ArrayLike, targets: ArrayLike | None = None, **options: Unpack[MatrixOptions]
) -> np.ndarray: ...
@np.errstate(all="ignore")
def distances(
    sources: ArrayLike,
    targets: ArrayLike | None = None,
    *,
    method: Method = "auto",
    spacing: ArrayLike | None = None,
    model: ModelName = None,
    device: Device = None,
) -> np.ndarray | Tensor:
    """Return the matrix of W2 from each source to each target.

    It draws no frames, uses every core, and after two seconds shows its progress if standard error
    is a terminal. Besides a copy of the inputs and the result it prepares about four million
    cells of input at a time, so a larger job is done in blocks.

    Entries agree with `Geodesic.distance` to about 1 %, not exactly: every input is read as a
    spline, and strokes that lie two cells apart or more are not cut into sub-cells unless a
    gradient is wanted. On wide noise, whose geodesic keeps its cells whole, they differ by more.

    Args:
        sources: Densities on one grid, ``(count, *shape)``. Each is normalised to mass 1.
        targets: Any number more, on the same grid. By default they are the sources, and the matrix
            is symmetric with a zero diagonal.
        method: ``"auto"``, or ``"classical"`` for no network.
        spacing: As for `geodesic`; the first axis has no width.
        model: As for `geodesic`.
        device: As for `geodesic`.

    Returns:
        ``(len(sources), len(targets))``, in units of ``spacing``. For tensors it is differentiable
        in both inputs.

    Raises:
        ValueError: An input is not a density, the grids differ, an option is bad, or the job is
            over the memory limit.

    Examples:
        >>> geonet.distances(np.eye(5)[[0, 1, 4]]).round(3)
        array([[0., 1., 4.],
               [1., 0., 3.],
               [4., 3., 0.]])
    """
    if method == "operator":
        raise ValueError('distances checks every answer, so method is "auto" or "classical".')
    given = {"sources": sources} | ({} if targets is None else {"targets": targets})
    call = Call.of(given, "stacks", method, spacing, None, model, SPLINE, device, every_pair=True)
    layout, masses, count = call.layout, call.masses[:, 0], call.counts[0]
    rows, columns = masses[:count], None if targets is None else masses[count:]
    require_memory(f"A {count} x {call.counts[-1]} matrix", 16 * count * call.counts[-1])
    tensors = layout.tensors if layout.tensors and layout.tensors.differentiable else None
    pairs = count * (count - 1) // 2 if targets is None else count * call.counts[1]
    with progress("Distances", pairs) as advance:
        matrix = Matrix(rows, columns, layout.inner, call.networks, bool(tensors)).solve(advance)
    matrix *= layout.unit
    result = layout.handed_back(matrix)
    return tensors.differentiated(result, partial(matrix_gradients, call)) if tensors else result
