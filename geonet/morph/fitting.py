"""Bring inputs of several sizes to one, and that to the size asked for."""

from collections.abc import Iterable

import numpy as np

from geonet.grids.reconstruction import resample
from geonet.morph.background import has_empty_border
from geonet.morph.placement import shape_text

Shape = tuple[int, ...]
MOST_NAMED = 4


def default_fits(amounts: list[np.ndarray], white: float | None) -> list[str]:
    """Return a fit for each of ``(channel, *shape)``. ``white`` is None for measurements."""
    # Cells of a measurement or a volume have a physical size, which scaling would falsify.
    if white is None or amounts[0].ndim != 3:
        return ["pad"] * len(amounts)
    # Margins would show as bars beside a photograph, and cropping would cut a shape.
    return ["contain" if has_empty_border(a.max(axis=0) / white) else "crop" for a in amounts]


def fit_all(
    amounts: list[np.ndarray], fits: list[str], longest: int | None
) -> tuple[list[np.ndarray], np.ndarray, list[str]]:
    """Return amounts of one shape, the factors by which ``longest`` lengthens a cell, and notes."""
    shapes = [amount.shape[1:] for amount in amounts]
    filling = [shape for shape, fit in zip(shapes, fits, strict=True) if fit in ("crop", "stretch")]
    canvas = max(filling, key=np.prod) if filling else tuple(map(max, *shapes, strict=True))
    final = tuple(max(1, round(n * (longest or max(canvas)) / max(canvas))) for n in canvas)
    fitted = [
        _resize(_fit(amount, canvas, fit), final)
        if fit == "pad" or amount.shape[1:] == canvas
        else _fit(amount, final, fit)
        for amount, fit in zip(amounts, fits, strict=True)
    ]
    notes = []
    if used := sorted({fit for shape, fit in zip(shapes, fits, strict=True) if shape != canvas}):
        sizes = list(map(shape_text, dict.fromkeys(shapes)))
        many = len(sizes) > MOST_NAMED
        named = f"{len(sizes)} different sizes" if many else f"Sizes {' and '.join(sizes)}"
        notes.append(f"{named} were brought to {shape_text(canvas)} by --fit {' and '.join(used)}.")
    if final != canvas:
        notes.append(f"Resized from {shape_text(canvas)}; W2 keeps the inputs' units.")
    return fitted, np.divide(canvas, final), notes


def _fit(amount: np.ndarray, canvas: Shape, fit: str) -> np.ndarray:
    shape = amount.shape[1:]
    if shape == canvas:
        return amount
    ratios = np.divide(canvas, shape)
    if fit == "crop":
        # Most of the margin goes first, or a thin strip would be enlarged to a huge one.
        rough = _trim(amount, np.ceil(np.divide(canvas, ratios.max())).astype(int))
        large = _resize(rough, tuple(round(n * ratios.max()) for n in rough.shape[1:]))
        return _trim(large, canvas)[:, *map(slice, canvas)]
    if fit == "stretch":
        return _resize(amount, canvas)
    if fit == "contain":
        amount = _resize(amount, tuple(max(1, round(n * ratios.min())) for n in shape))
    margins = np.subtract(canvas, amount.shape[1:])
    before = margins // 2 if fit == "contain" else 0 * margins
    return np.pad(amount, [(0, 0), *zip(before, margins - before, strict=True)])


def _trim(amount: np.ndarray, least: Iterable[int]) -> np.ndarray:
    """Cut equal margins from both sides of each axis, leaving at least ``least`` cells."""
    margins = [max(n - k, 0) // 2 for n, k in zip(amount.shape[1:], least, strict=True)]
    return amount[:, *(slice(margin, -margin or None) for margin in margins)]


def _resize(amount: np.ndarray, shape: Shape) -> np.ndarray:
    """Resample at the same brightness, which is mass per cell rather than mass."""
    if shape == amount.shape[1:]:
        return amount
    masses = resample(amount, shape)
    return masses * (masses.size / amount.size)
