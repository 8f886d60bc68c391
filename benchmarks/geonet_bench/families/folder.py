"""The user's own pairs: the files of a folder, taken two by two."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from geonet.data.cells import normalise
from geonet.data.folders import density_files, reduced_shape, skipped_scans_note
from geonet.files.coordinates import on_one_grid
from geonet.files.raster import Raster
from geonet.files.reading import SUFFIXES, read_raster
from geonet.grid import Grid
from geonet.grids.reconstruction import resample
from geonet.morph.placement import place
from geonet_bench.families.pair import Pair, Shape

# The longest side of what is kept of a file, by dimension.
_KEPT_SIDE = {1: 8192, 2: 512, 3: 128}


@dataclass(frozen=True, eq=False)
class Files(Pair):
    """The smooth, non-negative reconstruction of two arrays of cell masses."""

    arrays: tuple[np.ndarray, ...]
    variant: str = ""

    def ends(self, shape: Shape) -> np.ndarray:
        return np.stack([_resampled(array, shape) for array in self.arrays])

    @property
    def shape(self) -> Shape:
        """The input grid, unless a suite gives another."""
        return reduced_shape(min((array.shape for array in self.arrays), key=max))

    def mirrored(self) -> Files:
        """Return another pair of the same difficulty, to warm up on."""
        return Files(tuple(np.flip(array) for array in self.arrays[::-1]))


def read_pairs(folder: Path, count: int | None = None) -> list[Files]:
    """Return the first ``count`` pairs, with names in natural order: 2 comes before 10."""
    paths = sorted(density_files(folder), key=_natural_order)
    if not paths or len(paths) % 2:
        raise ValueError(
            f"{folder} has {len(paths)} readable files ({', '.join(SUFFIXES)}). They are taken two "
            "by two in the order of their names, so put in a source and a target for each pair. "
            f"{skipped_scans_note(folder)}".rstrip()
        )
    pairs = list(zip(paths[::2], paths[1::2], strict=True))
    return [_read_pair(source, target) for source, target in pairs[:count]]


def same_box(one: Shape, other: Shape) -> bool:
    """Whether two grids have the same proportions, to within a cell of the coarser."""
    cell = 1 / min(max(one), max(other))
    return len(one) == len(other) and np.allclose(
        Grid.unit(one).lengths, Grid.unit(other).lengths, rtol=0, atol=0.99 * cell
    )


def _read_pair(source: Path, target: Path) -> Files:
    try:
        rasters = _read_on_even_cells([source, target])
    except ValueError as error:
        if " --" not in str(error):
            raise
        raise ValueError(f"{error} Only geonet morph has such options; edit the files.") from error
    arrays = [raster.density() for raster in rasters]
    for path, array in zip((source, target), arrays, strict=True):
        if not array.any():
            raise ValueError(f"{path} has no mass: every cell is zero. Replace or remove its pair.")
    shapes = [_in_square_cells(*rasters), _in_square_cells(*rasters[::-1])]
    if not same_box(*shapes):
        raise ValueError(
            f"{source} is {shapes[0]} and its partner {target.name} is {shapes[1]}, in square "
            "cells. Crop them to the same proportions, or rename the files so that partners are "
            "adjacent."
        )
    kept = tuple(
        _resampled(array / array.max(), reduced_shape(shape, _KEPT_SIDE))
        for array, shape in zip(arrays, shapes, strict=True)
    )
    return Files(kept, f"{source.name} to {target.name}")


def _read_on_even_cells(paths: list[Path]) -> list[Raster]:
    """Read a pair. Two files that say where their cells lie are put on one grid, as in a morph."""
    rasters, names = list(map(read_raster, paths)), list(map(str, paths))
    labels = [[axis for axis in raster.coordinates if axis is not None] for raster in rasters]
    labelled = all(labels) and not all(_only_counts(axis) for axes in labels for axis in axes)
    if not (labelled or all(raster.affine is not None for raster in rasters)):
        return [on_one_grid([r], [name])[0][0] for r, name in zip(rasters, names, strict=True)]
    rasters, _, _ = place(rasters, names, None)
    shape = np.max([raster.values.shape for raster in rasters], axis=0)
    return [
        replace(r, values=np.pad(r.values, [(0, n) for n in np.subtract(shape, r.values.shape)]))
        for r in rasters
    ]


def _only_counts(labels: np.ndarray) -> bool:
    """Whether labels are the numbers of rows or columns, from 0 or 1, which state no place."""
    return bool(labels[0] in (0, 1) and (np.diff(labels) == 1).all())


def _in_square_cells(raster: Raster, partner: Raster) -> Shape:
    """Return the grid of square cells over the file's box, as fine as its finest axis.

    A file that states no cell size has its partner's.
    """
    for cell in (raster.cell, partner.cell):
        if cell and len(cell.lengths) == len(raster.shape) and not np.isnan(cell.lengths).any():
            stretches = np.divide(cell.lengths, min(cell.lengths))
            return tuple(round(n) for n in (stretches * raster.shape).tolist())
    return raster.shape


def _natural_order(path: Path) -> list[str]:
    return [
        part.zfill(30) if part.isdigit() else part for part in re.split(r"(\d+)", path.name.lower())
    ]


def _resampled(masses: np.ndarray, shape: Shape) -> np.ndarray:
    return normalise(resample(masses, shape), len(shape))
