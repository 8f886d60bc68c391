"""The networks that a solve may use, and where it uses them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from geonet.arrays.kinds import Array, joined
from geonet.grids.sharpening import Sharpen, resample
from geonet.routes.flow import Shape
from geonet.routes.midpoint.problem import Problem
from geonet.routes.midpoint.route import Start
from geonet.routes.midpoint.traits import Traits, own_traits
from geonet.solve import tolerances


@dataclass(frozen=True, slots=True)
class Networks:
    start: Start | None = None
    sharpen: Sharpen | None = None
    always_start: bool = False
    always_sharpen: bool = False
    """Whether each is used on every input, as one that a caller names is, or only where it pays."""

    def start_for(self, problem: Problem) -> Start | None:
        """Under a learned reconstruction, plain steps are as quick."""
        return self.start if self.always_start or problem.ends.sharpen is None else None

    def reader(self, traits: list[Traits], shape: Shape) -> Sharpen | None:
        """Return the reconstruction for inputs that are solved together; None for the spline."""
        if self.sharpen is None or self.always_sharpen:
            return self.sharpen
        pays = any(tolerances.is_sharp(own, shape) for own in traits)
        return partial(_where_sharp, self.sharpen) if pays else None

    def as_read(self, problem: Problem) -> Iterator[Problem]:
        """Yield the pairs that keep the spline, and those that take the learned reconstruction."""
        shape = problem.crop.whole.shape
        readers = [self.reader([traits], shape) for traits in problem.traits]
        sharp = [k for k, reader in enumerate(readers) if reader]
        if len(sharp) < len(readers):
            yield problem.of([k for k, reader in enumerate(readers) if not reader])
        if sharp and (reader := readers[sharp[0]]):
            yield problem.of(sharp).read_by(reader)

    def resample(self, masses: Array, shape: Shape) -> Array:
        """Return densities of mass 1, ``(count, *sizes)``, on another grid over the same box."""
        if self.sharpen is None or tuple(masses.shape[1:]) == shape:
            return resample(masses, shape, None)
        alone = [masses[k : k + 1] for k in range(len(masses))]
        return joined(
            [resample(x, shape, self.reader(own_traits(x)[1], x.shape[1:])) for x in alone]
        )


def _where_sharp(sharpen: Sharpen, masses: np.ndarray, cuts: int) -> np.ndarray:
    """A smooth partner of a sharp input keeps the spline.

    The change is gradual, so that nearly equal inputs are read alike.
    """
    traits = own_traits(masses[None] / masses.sum(dtype=float))[1][0]
    share = min(2 * tolerances.sharpness(traits) - 1, 1)
    if share == 1:
        return sharpen(masses, cuts)
    smooth = resample(masses.astype(np.float32), tuple(cuts * n for n in masses.shape), None)
    return smooth + share * (sharpen(masses, cuts) - smooth) if share > 0 else smooth
