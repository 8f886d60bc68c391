"""The geodesics that a potential u at t = 1/2 describes."""

import math

import numpy as np

from geonet.arrays.kinds import Array, beside, joined, to_host
from geonet.grids.points import Mover, straight_mover
from geonet.grids.support import least_square_distance
from geonet.routes.flow import Shape, Times, frames_at_once, with_exact_ends
from geonet.routes.midpoint.centres import end_potential, velocity_at
from geonet.routes.midpoint.cropping import Crop, pasted
from geonet.routes.midpoint.drawing import Drawing, draw
from geonet.routes.midpoint.ends import Ends, PullBack
from geonet.routes.midpoint.energy import distance_and_doubt
from geonet.routes.midpoint.tracing import velocity_tables

CHECK_TIMES = (0.25, 0.5, 0.75)
NEAR_ENDS = (0.05, 0.95)
CELLS_AT_ONCE = 2**16
ERROR_PER_GAP = 0.4
"""Most of the gap cancels in a frame. What is left is about a tenth on smooth input, and a half on
sharp."""
WRONG_GAP = 0.15
"""From this gap on, the residual tells a caller not to trust the flow."""


class MidpointFlow:
    """``potential`` is ``(batch, 1, *shape)`` on the grid of ``ends``, which ``crop`` places.

    ``masses`` are the inputs as given. The crop's cells are theirs, or equal parts of theirs.
    """

    def __init__(self, masses: Array, crop: Crop, ends: Ends, potential: Array) -> None:
        self.masses, self.crop, self.ends, self.potential = masses, crop, ends, potential
        self.shape = tuple(masses.shape[2:])
        self.cuts = crop.whole.shape[0] // self.shape[0]
        self._velocities = velocity_tables(ends, potential)
        self._distances: list[float] | None = None
        self._checked: Drawing | None = None
        self._source_velocity: tuple[Array, np.ndarray] | None = None

    def of(self, pairs: list[int]) -> MidpointFlow:
        """Return the flow of some of the pairs."""
        if len(pairs) == len(self.masses):
            return self
        ends = self.ends.of(pairs)
        return MidpointFlow(self.masses[pairs], self.crop.of(pairs), ends, self.potential[pairs])

    def _draw(self, times: Times, shape: Shape, fineness: int = 1, table: Array = None) -> Drawing:
        table = self.ends.table if table is None else table
        return draw(table, self._velocities, self.crop, self.ends, times, fineness, shape)

    def _check(self) -> Drawing:
        if self._checked is None:
            self._checked = self._draw(CHECK_TIMES, self.shape)
        return self._checked

    def _unless_lost(self, result: Array, lost: Array) -> Array:
        """Return ``result``, but never one with ``lost`` particles behind a good residual."""
        if lost.any() and (to_host(lost).any(1) & (self.gap() < WRONG_GAP)).any():
            raise RuntimeError(
                f"{int(lost.sum())} particles could not be traced along this flow. Solve again "
                "with a smaller tol."
            )
        return result

    def frames(self, times: Times, shape: Shape) -> Array:
        table, fineness = self.ends.table_for(shape, self.crop.whole)

        def inner_frames(inner: Times) -> Array:
            usual = inner == CHECK_TIMES and shape == self.shape
            drawing = self._check() if usual else self._draw(inner, shape, fineness, table)
            return self._unless_lost(drawing.frames, drawing.lost)

        at_once = frames_at_once(CELLS_AT_ONCE, *self.ends.shape, fineness ** len(shape))
        if shape == self.shape and tuple([t for t in times if 0 < t < 1]) == CHECK_TIMES:
            at_once = len(CHECK_TIMES)
        return with_exact_ends(self.masses, times, shape, inner_frames, at_once, self.ends.sharpen)

    def gap(self) -> np.ndarray:
        """Return the widest gap between the two versions of a frame, at `CHECK_TIMES`."""
        return self._check().widest_gaps()

    def residual(self) -> np.ndarray:
        return ERROR_PER_GAP * self.gap()

    def gap_near_ends(self) -> np.ndarray:
        """Return the gap where thin features are hardest to draw."""
        return self._draw(NEAR_ENDS, self.shape).widest_gaps()

    def doubt(self, pulled: PullBack | None = None) -> list[float]:
        """Return a length by which each distance, or its mean velocity, may be out."""
        pulled = pulled or self.ends.pull_back(self.potential)
        self._distances, doubts = distance_and_doubt(self.ends, self.crop, self.potential, pulled)
        return doubts

    def distance(self) -> np.ndarray:
        if self._distances is None:
            self.doubt()
        distances = np.array(self._distances)
        for k in [k for k, distance in enumerate(self._distances or ()) if distance == 0]:
            # Single precision has lost the difference.
            distances[k] = math.sqrt(
                least_square_distance(to_host(self.masses[k]), self.crop.whole)
            )
        return distances

    def _crop_velocity(self, t: float, width: int) -> tuple[Array, np.ndarray]:
        """Return the velocity in the blocks that the crop reaches, and the first one's index.

        A block is ``width`` of the crop's cells wide. The velocity is in the inputs' cells.
        """
        crop = self.crop
        origins, fractions = np.divmod(crop.origins_at((t,)) / width, 1)
        sizes = tuple((np.array(crop.shape) // width + fractions.any(0)).tolist())
        first = (0.5 - fractions) * width - 0.5
        found = velocity_at(self.ends, self.potential, self._velocities, t, first, width, sizes)
        velocity = self._unless_lost(*found)
        if not crop.is_whole:
            velocity += beside(velocity, crop.travel.reshape(*first.shape, *[1] * len(sizes)))
        return velocity if self.cuts == 1 else velocity / self.cuts, origins.astype(int)

    def velocity(self, t: float) -> Array:
        velocity, origins = self._crop_velocity(t, self.cuts)
        return velocity if self.crop.is_whole else pasted(velocity, origins, self.shape)

    def mover(self, t: float, count: int) -> Mover:
        if self._source_velocity is None:
            self._source_velocity = self._crop_velocity(0.0, 1)
        (velocity, origins), cuts = self._source_velocity, (self.cuts,) * len(self.shape)
        return straight_mover(velocity, self.ends.densities, t, origins, cuts)

    def potentials(self) -> Array:
        crop, sizes, sides = self.crop, tuple(n // self.cuts for n in self.crop.shape), []
        for end in (0, 1):
            side = self._unless_lost(
                *end_potential(
                    self.ends, self.potential, self._velocities, end, crop.travel, self.cuts, sizes
                )
            )
            sides.append(
                side
                if crop.is_whole
                else pasted(side, crop.origins[:, end] // self.cuts, self.shape)
            )
        return joined(sides, 1)
