"""`distances`: the matrix of W2 between stacks of densities."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from geonet.arrays.kinds import Array
from geonet.interface.call import SPLINE, Call, Method, ModelName
from geonet.interface.gradients import matrix_gradients
from geonet.interface.progress import progress
from geonet.memory import require_memory
from geonet.solve.distances import Matrix

if TYPE_CHECKING:
    import torch


@np.errstate(all="ignore")
def distances(
    sources: Any,
    targets: Any = None,
    *,
    method: Method = "auto",
    spacing: Any = None,
    model: ModelName = None,
    device: "str | torch.device | None" = None,
) -> Array:
    """Return W2 from each source to each target, ``(len(sources), len(targets))``.

    Without ``targets`` it is the symmetric matrix among the sources. For tensors it is
    differentiable in both. A long job shows its progress on a terminal.

    Args:
        sources: Densities on one grid, along the first axis. Each is normalised to mass 1.
        targets: More of them, on the same grid.
        method: ``"auto"``, or ``"classical"`` for no network.
        spacing: As for `geodesic`, and so are ``model`` and ``device``.

    Example:
        >>> distances(np.eye(5)[[0, 1, 4]]).round(3)
        array([[0., 1., 4.],
               [1., 0., 3.],
               [4., 3., 0.]])
    """
    if method == "operator":
        raise ValueError('distances checks every answer, so method is "auto" or "classical".')
    given = {"sources": sources} | ({} if targets is None else {"targets": targets})
    call = Call.of(given, "stacks", method, spacing, None, model, SPLINE, device)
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
