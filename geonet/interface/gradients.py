"""The derivative of W2 in the inputs, for `Geodesic.distance` and `distances`."""

from functools import partial

import numpy as np

from geonet.arrays.kinds import Array, to_host
from geonet.arrays.threads import each
from geonet.grids.conjugate import completed
from geonet.interface.call import Call
from geonet.interface.gathering import Gather, gathered
from geonet.interface.layout import Layout
from geonet.solve.choice import differences, pairs_at_once, solve
from geonet.solve.tolerances import NO_GRADIENT

CHUNKS_AT_ONCE = 64
"""The gradients of so many chunks of pairs are held before they are added up."""


@np.errstate(all="ignore")
def pair_gradients(gather: Gather, layout: Layout, masses: Array, totals: np.ndarray) -> np.ndarray:
    """Return the derivative of W2 in the inputs as they were given, ``(batch, 2, cells)``.

    By the envelope theorem the potentials are the gradient of W2^2 / 2 in the masses.
    """
    masses, potentials = to_host(masses), to_host(gather(lambda flow: flow.potentials()))
    flat, distance = (len(masses), 2, -1), to_host(gather(lambda flow: flow.distance()))
    gradient = completed(potentials, masses, layout.inner.spacing).reshape(flat)
    gradient -= (gradient * masses.reshape(flat)).sum(2, keepdims=True)
    resolved = np.array(differences(masses)) > NO_GRADIENT
    scales = np.where(resolved, layout.unit / distance, 0)[:, None] / totals
    return gradient * scales[:, :, None]


@np.errstate(all="ignore")
def matrix_gradients(call: Call, weights: np.ndarray) -> list[np.ndarray]:
    """Return the gradient of the weighted sum in each stack. Each pair is solved again for it."""
    masses, layout = call.masses[:, 0], call.layout
    if len(call.counts) == 1:
        weights = np.triu(weights + weights.T, 1)
    places, result = np.flatnonzero(weights), np.zeros((len(masses), layout.inner.cells))
    size = pairs_at_once(masses, layout.inner, max(len(places), 1))

    def of_chunk(first: int) -> tuple[np.ndarray, np.ndarray]:
        rows, columns = np.divmod(places[first : first + size], weights.shape[1])
        pairs = np.stack([rows, columns + len(masses) - weights.shape[1]], 1)
        ends = masses[pairs]
        gather = partial(gathered, solve(ends, layout.inner, None, call.networks), ends)
        gradients = pair_gradients(gather, layout, ends, call.totals[:, 0][pairs])
        return pairs, gradients * weights[rows, columns, None, None]

    firsts = range(0, len(places), size)
    for start in range(0, len(firsts), CHUNKS_AT_ONCE):
        for pairs, gradients in each(of_chunk, firsts[start : start + CHUNKS_AT_ONCE], masses):
            np.add.at(result, pairs, gradients)
    return np.split(result, call.counts[:-1])
