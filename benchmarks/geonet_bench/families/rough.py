"""Thin strokes and specks on an empty background, drawn far finer than the solvers see them."""

import string
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from geonet.data.cells import normalise
from geonet.data.mnist import read_mnist
from geonet_bench.families.pair import Pair, Shape

DIGIT_SIDE, TEXT_SIDE, STARS_SIDE = 224, 384, 256  # pixels of the originals
_FONT_SIZE = 108  # pixels: strokes are then about 1.5 cells wide on 64 x 64
_SKY = 30  # of 255; the Hubble deep field's background and its noise lie below this luma


@dataclass(frozen=True, eq=False)
class Bitmaps(Pair):
    """Pictures whose pixels are squares of constant density."""

    pixels: tuple[np.ndarray, ...]
    lattice: int
    variant: str = ""
    truth = "exact linear program"

    def ends(self, shape: Shape) -> np.ndarray:
        masses = np.array(self.pixels, dtype=float)
        rows, columns = map(_overlaps, shape, masses.shape[1:], strict=True)
        return normalise(rows @ masses @ columns.T, 2)


def draw_digits(rng: np.random.Generator, lengths: tuple[float, ...]) -> Bitmaps:
    return scanned(pick_digits(rng, 2))


def pick_digits(rng: np.random.Generator, count: int) -> np.ndarray:
    """Return the ink ``(count, 28, 28)`` of different MNIST digits that no model trains on."""
    return _digits()[rng.choice(len(_digits()), count, replace=False)]


def scanned(digits: np.ndarray) -> Bitmaps:
    """Return the digits enlarged and cut to two levels, with as much ink as they had."""
    scans = []
    for digit in digits:
        large = Image.fromarray(digit / 255).resize((DIGIT_SIDE,) * 2, Image.Resampling.BICUBIC)
        grey = np.asarray(large)
        scans.append(grey > np.quantile(grey, 1 - digit.mean() / 255))
    return Bitmaps(tuple(scans), 2 * DIGIT_SIDE)


def draw_text(rng: np.random.Generator, lengths: tuple[float, ...]) -> Bitmaps:
    """Return two words of three random letters, each turned and placed at random."""
    font, pictures = ImageFont.load_default(_FONT_SIZE), []
    if not isinstance(font, ImageFont.FreeTypeFont):
        raise ValueError("The family text needs a Pillow with FreeType. Install Pillow's wheel.")
    for _ in range(2):
        letters = "".join(rng.choice(list(string.ascii_letters), 3))
        page = Image.new("L", (TEXT_SIDE,) * 2)
        ImageDraw.Draw(page).text((TEXT_SIDE / 2,) * 2, letters, 255, font, anchor="mm")
        page = page.rotate(rng.uniform(-40, 40), Image.Resampling.BILINEAR)
        word = np.asarray(page.crop(page.getbbox()))
        room = TEXT_SIDE - np.array(word.shape)
        before = (room * rng.uniform(0.25, 0.75, 2)).astype(int)
        pictures.append(np.pad(word, np.transpose([before, room - before])))
    return Bitmaps(tuple(pictures), 2 * TEXT_SIDE)


def draw_stars(rng: np.random.Generator, lengths: tuple[float, ...]) -> Bitmaps:
    """Return a crop of each half of the Hubble deep field, so that they share no galaxy."""
    crops = []
    for side in rng.permutation(2):
        half = np.array_split(_deep_field(), 2, axis=1)[side]
        top, left = rng.integers(np.subtract(half.shape, STARS_SIDE) + 1)
        crops.append(half[top : top + STARS_SIDE, left : left + STARS_SIDE])
    return Bitmaps(tuple(crops), 2 * STARS_SIDE)


@cache
def _digits() -> np.ndarray:
    return read_mnist("test")


@cache
def _deep_field() -> np.ndarray:
    path = files("skimage") / "data" / "hubble_deep_field.jpg"
    with path.open("rb") as file, Image.open(file) as image:
        return (np.asarray(image.convert("F")) - _SKY).clip(0)


def _overlaps(cells: int, pixels: int) -> np.ndarray:
    """Return the lengths ``(cells, pixels)`` shared by two divisions of one line, as integers."""
    edges = np.arange(cells + 1)[:, None] * pixels - np.arange(pixels) * cells
    return np.diff(edges.clip(0, cells), axis=0)
