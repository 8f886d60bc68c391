"""`distances`: the matrix of W2 between stacks of densities."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from geonet.arrays.kinds import Array, to_host
from geonet.arrays.threads import each
from geonet.interface.call import SPLINE, Call, Method, ModelName
from geonet.interface.path import Geodesic
from geonet.interface.progress import progress
from geonet.memory import require_memory
from geonet.solve.choice import pairs_at_once, solve
from geonet.solve.distances import Matrix

if TYPE_CHECKING:
    import torch

CHUNKS_AT_ONCE = 64
"""The gradients of so many chunks of pairs are held before they are added up."""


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
    return tensors.differentiated(result, lambda x: _gradients(call, x)) if tensors else result


@np.errstate(all="ignore")
def _gradients(call: Call, weights: np.ndarray) -> list[np.ndarray]:
    """Return the gradient of the weighted sum in each stack. Each pair is solved again for it."""
    masses, layout = call.masses[:, 0], replace(call.layout, tensors=None)
    if len(call.counts) == 1:
        weights = np.triu(weights + weights.T, 1)
    places, result = np.flatnonzero(weights), np.zeros((len(masses), layout.inner.cells))
    size = pairs_at_once(masses, layout.inner, max(len(places), 1))

    def of_chunk(first: int) -> tuple[np.ndarray, np.ndarray]:
        rows, columns = np.divmod(places[first : first + size], weights.shape[1])
        pairs = np.stack([rows, columns + len(masses) - weights.shape[1]], 1)
        attempts = solve(masses[pairs], layout.inner, None, call.networks)
        path = Geodesic(attempts, layout, masses[pairs], call.totals[:, 0][pairs])
        return pairs, to_host(path._gradient()) * weights[rows, columns, None, None]

    firsts = range(0, len(places), size)
    for start in range(0, len(firsts), CHUNKS_AT_ONCE):
        for pairs, gradients in each(of_chunk, firsts[start : start + CHUNKS_AT_ONCE], masses):
            np.add.at(result, pairs, gradients)
    return np.split(result, call.counts[:-1])
