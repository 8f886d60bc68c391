"""The contents of a file, in the file's own units."""

from dataclasses import dataclass

import numpy as np

LUMA = np.array([0.299, 0.587, 0.114])


@dataclass(frozen=True)
class Raster:
    """Cells ``values[*shape, channel]`` as stored: grey or RGB, then opacity if there is any.

    ``white`` is the value of full intensity and full opacity, such as 255. It is None for
    measurements, which have no such limit.
    """

    values: np.ndarray
    white: float | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape[:-1]

    @property
    def has_alpha(self) -> bool:
        return self.values.shape[-1] in (2, 4)

    @property
    def colours(self) -> np.ndarray:
        """The grey channel or the three colour channels."""
        return self.values[..., :-1] if self.has_alpha else self.values

    def opacity(self) -> np.ndarray:
        """Return ``(*shape, 1)`` in [0, 1]."""
        if self.has_alpha:
            return self.values[..., -1:] / (self.white or 1.0)
        return np.ones((*self.shape, 1))

    def density(self) -> np.ndarray:
        """Return luma times opacity, ``shape`` in float64."""
        colours = self.colours
        luma = colours @ LUMA if colours.shape[-1] == 3 else colours[..., 0].astype(np.float64)
        return luma * self.opacity()[..., 0] if self.has_alpha else luma
