"""What every route and network returns: a batch of geodesics on one grid, or a barycenter."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol

from geonet.arrays.kinds import Array, empty
from geonet.arrays.threads import each
from geonet.grids.points import Mover
from geonet.grids.sharpening import Sharpen, resample

Times = tuple[float, ...]
Shape = tuple[int, ...]


class Flow(Protocol):
    """Each result may be NumPy's or a tensor. Positions and velocities are in cells."""

    def frames(self, times: Times, shape: Shape) -> Array:
        """Return new cell masses ``(batch, len(times), *shape)``, each frame >= 0 with mass 1."""

    def residual(self) -> Array:
        """Return an estimate of the frames' L1 error, ``(batch,)``; 0 if exact."""

    def distance(self) -> Array:
        """Return W2 in units of the grid's spacing, ``(batch,)``."""

    def potentials(self) -> Array:
        """Return d(W2^2 / 2) / d(mass) for source and target, ``(batch, 2, *grid.shape)``.

        Where there is mass they add up to |x - y|^2 / 2 along the transport.
        """

    def velocity(self, t: float) -> Array:
        """Return the velocity at the cell centres at time ``t``, ``(batch, ndim, *grid.shape)``."""

    def mover(self, t: float, count: int) -> Mover:
        """Return what takes source points to where they are at ``t``; ``count`` will be asked."""


class Mean(Protocol):
    """A barycenter."""

    @property
    def route(self) -> str: ...

    @property
    def residual(self) -> float:
        """An estimate of the density's L1 error; 0 if exact."""

    def density(self, shape: Shape) -> Array:
        """Return new cell masses, >= 0 and with mass 1."""


class Check(StrEnum):
    """What an answer can fail on."""

    MISFIT = "misfit"
    GAP = "gap"
    GAP_NEAR_ENDS = "gap near the ends"
    DOUBT = "doubt"
    RESIDUAL = "residual"


@dataclass(frozen=True)
class Attempt:
    """A route's answer for some pairs of a batch, which all passed or all failed alike."""

    flow: Flow
    pairs: list[int]
    """Their places in the batch."""
    route: str
    steps: list[int]
    diagnostics: Mapping[str, list[float]] = field(default_factory=dict)
    """The figure for each pair behind each check that was made."""
    failed: Check | None = None


def with_exact_ends(
    masses: Array,
    times: Times,
    shape: Shape,
    draw: Callable[[Times], Array],
    at_once: int,
    sharpen: Sharpen | None = None,
) -> Array:
    """Return frames with the inputs ``masses`` at t = 0 and 1.

    ``draw`` makes the others, ``at_once`` at a time, on as many threads as there is work for.
    """
    frames, ends, runs = empty(masses, (len(masses), len(times), *shape)), None, list[list[int]]()
    for index, t in enumerate(times):
        if not 0 < t < 1:
            ends = resample(masses, shape, sharpen) if ends is None else ends
            frames[:, index] = ends[:, int(t)]
        elif runs and runs[-1][1] == index and index - runs[-1][0] < at_once:
            runs[-1][1] += 1
        else:
            runs.append([index, index + 1])

    def fill(run: list[int]) -> None:
        frames[:, run[0] : run[1]] = draw(times[run[0] : run[1]])

    each(fill, runs, masses)
    return frames


def frames_at_once(cells: int, *factors: int) -> int:
    """Return how many frames have about ``cells`` cells, if each has the product of ``factors``."""
    return max(1, cells // math.prod(factors))
