"""The contents of a file, in the file's own units."""

from dataclasses import dataclass

import numpy as np

LUMA = np.array([0.299, 0.587, 0.114])


@dataclass(frozen=True)
class CellSize:
    """The length of a cell along each axis: NaN where a file leaves one axis out."""

    lengths: tuple[float, ...]
    unit: str = ""

    def __str__(self) -> str:
        return f"{' x '.join(f'{length:.6g}' for length in self.lengths)} {self.unit}".strip()


@dataclass(frozen=True)
class Raster:
    """Cells ``values[*shape, channel]`` as stored: grey or RGB, then opacity if there is any."""

    values: np.ndarray
    white: float | None = None
    """The value of full intensity and opacity, such as 255. Measurements have no such limit."""
    cell: CellSize | None = None
    affine: np.ndarray | None = None
    """NIfTI's 4 x 4 map from a cell's index to its place in the scanner."""
    coordinates: tuple[np.ndarray | None, ...] = ()
    """A table's numeric labels along each axis, or None along an axis that has none."""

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
