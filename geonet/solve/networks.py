"""The networks that a solve may use, and where it uses them."""

from collections.abc import Iterator
from dataclasses import dataclass

from geonet.arrays.kinds import Array, joined
from geonet.grids.sharpening import Sharpen, resample
from geonet.routes.flow import Shape
from geonet.routes.midpoint.ends import Traits, own_traits
from geonet.routes.midpoint.problem import Problem
from geonet.routes.midpoint.route import Start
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
        """Return the reconstruction for inputs that are to be read alike; None for the spline."""
        pays = self.always_sharpen or any(tolerances.is_sharp(own, shape) for own in traits)
        return self.sharpen if pays else None

    def as_read(self, problem: Problem) -> Iterator[Problem]:
        """Yield the pairs that keep the spline, and those that take the learned reconstruction."""
        shape = problem.crop.whole.shape
        sharp = [k for k, traits in enumerate(problem.traits) if self.reader([traits], shape)]
        if len(sharp) < len(problem.pairs):
            yield problem.of([k for k in range(len(problem.pairs)) if k not in sharp])
        if sharp and self.sharpen:
            yield problem.of(sharp).read_by(self.sharpen)

    def resample(self, masses: Array, shape: Shape) -> Array:
        """Return densities of mass 1, ``(count, *sizes)``, on another grid over the same box."""
        if self.sharpen is None or tuple(masses.shape[1:]) == shape:
            return resample(masses, shape, None)
        alone = [masses[k : k + 1] for k in range(len(masses))]
        return joined(
            [resample(x, shape, self.reader(own_traits(x)[1], x.shape[1:])) for x in alone]
        )
