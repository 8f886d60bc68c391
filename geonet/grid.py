"""A regular grid of cells over a box."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Grid:
    """``shape[k]`` cells of width ``spacing[k]`` along axis ``k``."""

    shape: tuple[int, ...]
    spacing: tuple[float, ...]

    @classmethod
    def unit(cls, shape: tuple[int, ...]) -> Grid:
        """Return square cells in a box whose longest side is 1."""
        return cls(shape, (1 / max(shape),) * len(shape))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def cells(self) -> int:
        return math.prod(self.shape)

    @property
    def lengths(self) -> tuple[float, ...]:
        """The sides of the box."""
        return tuple(n * h for n, h in zip(self.shape, self.spacing, strict=True))

    def with_shape(self, shape: tuple[int, ...]) -> Grid:
        """Return the same box cut into ``shape`` cells."""
        if shape == self.shape:
            return self
        return Grid(shape, tuple(side / n for side, n in zip(self.lengths, shape, strict=True)))
