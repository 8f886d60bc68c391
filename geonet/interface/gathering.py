"""Putting together, in the batch's order, what several attempts have found for its pairs."""

from collections.abc import Callable

import numpy as np

from geonet.arrays.kinds import Array, as_double, empty, moved_beside
from geonet.arrays.threads import each
from geonet.routes.flow import Attempt, Flow

Gather = Callable[[Callable[[Flow], Array]], Array]
"""`gathered`, for one batch's attempts and masses."""


@np.errstate(all="ignore")
def gathered(attempts: list[Attempt], masses: Array, member: Callable[[Flow], Array]) -> Array:
    """Return ``member`` of every pair's flow, in float64 and beside the masses."""
    first, *others = attempts
    part = as_double(moved_beside(masses, member(first.flow)))
    if not others:
        return part
    result = empty(masses, (len(masses), *part.shape[1:]))
    result[first.pairs] = part

    def fill(attempt: Attempt) -> None:
        result[attempt.pairs] = as_double(moved_beside(masses, member(attempt.flow)))

    each(fill, others, masses)
    return result


def listed[T](attempts: list[Attempt], values: Callable[[Attempt], list[T]]) -> list[T]:
    """Return one value for every pair, from each attempt's values for its own pairs."""
    found = {k: x for a in attempts for k, x in zip(a.pairs, values(a), strict=True)}
    return [found[k] for k in range(len(found))]
