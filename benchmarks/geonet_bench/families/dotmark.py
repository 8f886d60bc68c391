"""DOTmark (Schrieber, Schuhmacher and Gottschlich, 2017), read from the user's own copy."""

import itertools
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from geonet.data.streams import Split
from geonet.files.reading import read_density
from geonet_bench.families.rough import Bitmaps

HOW_TO_ADD_DOTMARK = "Give --dotmark DIR, the folder that holds a folder for each of its classes."
_SIDE = 128  # its smaller files are mostly other images, not these pooled
_LATTICE = 192  # every cell is lit, which makes a finer linear program slow


@dataclass(frozen=True)
class Dotmark:
    """The two files of each pair. The classes take turns, so any first pairs cover them evenly."""

    folder: Path
    files: tuple[tuple[Path, Path], ...]

    def pair(self, index: int, split: Split) -> Bitmaps:
        """Return a pair. A class has few images, so an unscored pair has its target turned."""
        if index >= len(self.files):
            raise ValueError(
                f"{self.folder} has {len(self.files)} pairs of DOTmark images, too few for this "
                "suite. Use all ten images of each class, or fewer pairs."
            )
        source, target = map(_read_image, self.files[index])
        pixels = source, target if split == "test" else np.rot90(target)
        return Bitmaps(pixels, _LATTICE, self.files[index][0].parent.name)


def open_dotmark(folder: Path) -> Dotmark:
    """List the pairs in ``folder``, or in its ``Data``, where the official archive has them."""
    pattern = f"*/data{_SIDE}_*.csv"
    paths = sorted(folder.glob(pattern)) or sorted(folder.glob(f"Data/{pattern}"))
    classes = [list(found) for _, found in itertools.groupby(paths, lambda path: path.parent)]
    turns = itertools.zip_longest(*map(_pairs_within, classes))
    files = tuple(pair for turn in turns for pair in turn if pair)
    if not files:
        raise ValueError(
            f"{folder} has no class with two DOTmark images, such as "
            f"Shapes/data{_SIDE}_1001.csv. {HOW_TO_ADD_DOTMARK}"
        )
    return Dotmark(folder, files)


def _pairs_within(paths: list[Path]) -> list[tuple[Path, Path]]:
    """Return every pair once, beginning with those that share no image."""
    apart = list(zip(paths[::2], paths[1::2], strict=False))
    return list(dict.fromkeys([*apart, *itertools.combinations(paths, 2)]))


@cache
def _read_image(path: Path) -> np.ndarray:
    advice = "Copy it again from the archive."
    try:
        image = read_density(path)
    except ValueError as error:
        # The reader's own advice may name options that only `geonet morph` has.
        raise ValueError(f"{str(error).partition('. Pass --')[0].rstrip('.')}. {advice}") from error
    if image.shape != (_SIDE, _SIDE) or not image.any():
        raise ValueError(
            f"{path} has the shape {image.shape} and the mass {image.sum():g}, so it is not one of "
            f"DOTmark's {_SIDE} x {_SIDE} images. {advice}"
        )
    return image
