"""The user's own pairs: the files of a folder, taken two by two."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from geonet.data.cells import normalise
from geonet.data.folders import density_files, reduced_shape
from geonet.files.reading import SUFFIXES, read_density
from geonet.grid import Grid
from geonet.grids.reconstruction import resample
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

    def mirrored(self) -> "Files":
        """Return another pair of the same difficulty, to warm up on."""
        return Files(tuple(np.flip(array) for array in self.arrays[::-1]))


def read_pairs(folder: Path, count: int | None = None) -> list[Files]:
    """Return the first ``count`` pairs, with names in natural order: 2 comes before 10."""
    paths = sorted(density_files(folder), key=_natural_order)
    if not paths or len(paths) % 2:
        raise ValueError(
            f"{folder} has {len(paths)} readable files ({', '.join(SUFFIXES)}). They are taken two "
            "by two in the order of their names, so put in a source and a target for each pair."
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
    arrays = [read_density(source), read_density(target)]
    for path, array in zip((source, target), arrays, strict=True):
        if not array.any():
            raise ValueError(f"{path} has no mass: every cell is zero. Replace or remove its pair.")
    if not same_box(arrays[0].shape, arrays[1].shape):
        raise ValueError(
            f"{source} is {arrays[0].shape} and its partner {target.name} is {arrays[1].shape}. "
            "Crop them to the same proportions, or rename the files so that partners are adjacent."
        )
    kept = tuple(_resampled(a / a.max(), reduced_shape(a.shape, _KEPT_SIDE)) for a in arrays)
    return Files(kept, f"{source.name} to {target.name}")


def _natural_order(path: Path) -> list[str]:
    return [
        part.zfill(30) if part.isdigit() else part for part in re.split(r"(\d+)", path.name.lower())
    ]


def _resampled(masses: np.ndarray, shape: Shape) -> np.ndarray:
    return normalise(resample(masses, shape), len(shape))
