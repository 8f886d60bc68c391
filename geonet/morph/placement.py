"""Find the size of a cell that all inputs share, or refuse those that lie on different grids."""

from dataclasses import dataclass, replace

import numpy as np

from geonet.files.coordinates import on_one_grid
from geonet.files.raster import CellSize, Raster

# Files round a cell's size, so sizes that agree to this share are one.
_SAME_SIZE = 1e-3
# Scans whose cells lie within this share of a cell of each other are on one grid.
_SAME_PLACE = 0.05


@dataclass(frozen=True)
class Placement:
    """Where the cells lie. ``stated`` says that the files gave them a size."""

    cell: CellSize
    affine: np.ndarray | None
    stated: bool
    rulers: tuple[tuple[float, float] | None, ...] = ()
    """Along each axis that tables label, the first cell's label and the step to the next."""

    def labels(self, shape: tuple[int, ...]) -> list[np.ndarray | None]:
        return [
            None if ruler is None else ruler[0] + ruler[1] * np.arange(n)
            for ruler, n in zip(self.rulers or [None] * len(shape), shape, strict=True)
        ]

    def scaled(self, factors: np.ndarray) -> Placement:
        """Return the same box, cut into cells that are ``factors`` times as long."""
        cell = CellSize(tuple((factors * self.cell.lengths).tolist()), self.cell.unit)
        rulers = tuple(
            ruler and (ruler[0] + ruler[1] * (factor - 1) / 2, ruler[1] * factor)
            for ruler, factor in zip(self.rulers, factors.tolist(), strict=False)
        )
        if self.affine is None:
            return replace(self, cell=cell, rulers=rulers)
        to_old_index = np.diag([*(*factors, 1, 1)[:3], 1])
        to_old_index[: len(factors), 3] = (factors - 1) / 2
        return replace(self, cell=cell, rulers=rulers, affine=self.affine @ to_old_index)


def shape_text(shape: tuple[int, ...]) -> str:
    return " x ".join(map(str, shape))


def place(
    rasters: list[Raster], names: list[str], spacing: tuple[float, ...] | None
) -> tuple[list[Raster], Placement, list[str]]:
    """Return the inputs with their axes matched, their placement, and notes for the user."""
    ndim = _shared_ndim(rasters, names, spacing)
    affine = next((raster.affine for raster in rasters if raster.affine is not None), None)
    rasters, notes = (rasters, []) if affine is None else _turned_to(affine, rasters, names)
    if spacing:
        cell = CellSize(spacing * (ndim // len(spacing)))
        if affine is not None:
            affine = affine.copy()
            affine[:, :ndim] *= cell.lengths / np.linalg.norm(affine[:, :ndim], axis=0)
        return rasters, Placement(cell, affine, stated=False), notes

    rasters, regridding = on_one_grid(rasters, names)
    notes += regridding
    stated = []
    for name, raster in zip(names, rasters, strict=True):
        if raster.cell and np.isnan(raster.cell.lengths).any():
            notes.append(
                f"{name} does not state how far apart its slices are, so its cell size is not "
                "used. Give it with --spacing."
            )
        elif raster.cell:
            stated.append((name, raster.cell))
    if not stated:
        return rasters, Placement(CellSize((1.0,) * ndim), affine, stated=False), notes
    first, cell = max(stated, key=lambda entry: bool(entry[1].unit))
    for name, other in stated:
        same = np.allclose(other.lengths, cell.lengths, rtol=_SAME_SIZE, atol=0)
        if not same or other.unit not in ("", cell.unit):
            raise ValueError(
                f"{first} has cells of {cell} and {name} of {other}. Resample them to one grid, "
                "or pass --spacing to treat their cells as equal."
            )
    _check_places(rasters, names, min(cell.lengths))
    if cell != CellSize((1.0,) * ndim):
        notes.append(f"Cells measure {cell}, as {first} states; W2 is in that unit.")
    coordinates = next((raster.coordinates for raster in rasters if raster.coordinates), ())
    rulers = tuple(None if labels is None else _ruler(labels) for labels in coordinates)
    return rasters, Placement(cell, affine, stated=True, rulers=rulers), notes


def _ruler(labels: np.ndarray) -> tuple[float, float]:
    return float(labels[0]), float(labels[-1] - labels[0]) / max(len(labels) - 1, 1)


def _shared_ndim(rasters: list[Raster], names: list[str], spacing: tuple[float, ...] | None) -> int:
    shape = rasters[0].shape
    for name, raster in zip(names, rasters, strict=True):
        if len(raster.shape) != len(shape):
            raise ValueError(
                f"{names[0]} is {shape_text(shape)} and {name} is {shape_text(raster.shape)}; "
                "all inputs need the same number of axes."
            )
    if spacing and len(spacing) not in (1, len(shape)):
        raise ValueError(
            f"--spacing has {len(spacing)} values but the inputs are {shape_text(shape)}. "
            "Give one for each axis."
        )
    return len(shape)


def _turned_to(
    affine: np.ndarray, rasters: list[Raster], names: list[str]
) -> tuple[list[Raster], list[str]]:
    from geonet.files.nifti import reoriented

    turned = [reoriented(raster, affine) for raster in rasters]
    return turned, [
        f"{name} was turned to the first scan's orientation."
        for name, before, after in zip(names, rasters, turned, strict=True)
        if after is not before
    ]


def _check_places(rasters: list[Raster], names: list[str], length: float) -> None:
    scans = [
        (name, raster.affine, raster.shape)
        for name, raster in zip(names, rasters, strict=True)
        if raster.affine is not None
    ]
    for name, affine, shape in scans[1:]:
        # The most that any cell is away from the cell of the same index in the first scan.
        shift = np.abs(affine - scans[0][1]) @ [*(*shape, 0, 0)[:3], 1]
        if shift.max() > _SAME_PLACE * length:
            raise ValueError(
                f"{scans[0][0]} and {name} lie at different places or angles in the scanner. "
                "Resample them to one grid, or pass --spacing to lay one on the other."
            )
