"""Bring two files to one grid, one set of channels and one unit."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from geonet.files.raster import Raster
from geonet.grids.reconstruction import resample


@dataclass(frozen=True)
class Ends:
    """The two end frames as amounts to move, ``(channel, *shape)`` in float64; 0 is empty.

    ``dtype`` and ``white`` are the deeper input's. ``paper`` is the value that inverted amounts
    were subtracted from, else None. ``notes`` tell the user of every change made to the inputs.
    """

    source: np.ndarray
    target: np.ndarray
    dtype: np.dtype
    white: float | None
    paper: float | None
    notes: tuple[str, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.source.shape[1:]


def match_ends(source: Raster, target: Raster, fit: str | None, invert: bool) -> Ends:
    """Match units, flatten opacity and fit both to one grid; ``fit`` is that of ``--fit``."""
    rasters = (source, target)
    if len(source.shape) != len(target.shape):
        raise ValueError(
            f"the source is {size(source.shape)} and the target {size(target.shape)}; "
            "both need the same number of axes."
        )
    notes = []
    white = max(source.white, target.white) if source.white and target.white else None
    colours = [r.colours * (white / r.white if white and r.white else 1.0) for r in rasters]
    if source.white != target.white:
        notes.append(
            "The 8-bit input was scaled to 16 bits."
            if white
            else "Only one input has a bit depth, so each keeps its own units."
        )
    paper = (white or float(max(c.max() for c in colours))) if invert else None
    channels = max(c.shape[-1] for c in colours)
    amounts = [
        np.moveaxis((c if paper is None else paper - c) * r.opacity(), -1, 0)
        .repeat(channels // c.shape[-1], axis=0)
        .astype(np.float64, order="C", copy=False)
        for c, r in zip(colours, rasters, strict=True)
    ]
    if source.shape != target.shape:
        # Cells of a measurement or a volume have a physical size, which scaling would falsify.
        fit = fit or ("contain" if white and len(source.shape) == 2 else "pad")
        canvas = _canvas(source.shape, target.shape, fit)
        amounts = [_fit(amount, canvas, fit).clip(0, paper or white) for amount in amounts]
        notes.append(
            f"Sizes {size(source.shape)} and {size(target.shape)} were brought to "
            f"{size(canvas)} by --fit {fit}."
        )
    dtype = np.result_type(source.values, target.values)
    dtype = np.dtype(np.float32) if dtype.kind == "b" else dtype
    return Ends(amounts[0], amounts[1], dtype, white, paper, tuple(notes))


def size(shape: tuple[int, ...]) -> str:
    return " x ".join(map(str, shape))


def _canvas(first: tuple[int, ...], second: tuple[int, ...], fit: str) -> tuple[int, ...]:
    if fit in ("crop", "stretch"):
        return max(first, second, key=np.prod)
    return tuple(map(max, first, second))


def _fit(amount: np.ndarray, canvas: tuple[int, ...], fit: str) -> np.ndarray:
    shape = amount.shape[1:]
    ratios = np.divide(canvas, shape)
    if fit == "crop":
        # Most of the margin goes first, or a thin strip would be enlarged to a huge one.
        rough = _trim(amount, np.ceil(np.divide(canvas, ratios.max())).astype(int))
        large = _resize(rough, tuple(round(n * ratios.max()) for n in rough.shape[1:]))
        return _trim(large, canvas)[:, *map(slice, canvas)]
    if fit == "stretch":
        return _resize(amount, canvas)
    if fit == "contain":
        amount = _resize(amount, tuple(round(n * ratios.min()) for n in shape))
    margins = np.subtract(canvas, amount.shape[1:])
    before = margins // 2 if fit == "contain" else 0 * margins
    return np.pad(amount, [(0, 0), *zip(before, margins - before, strict=True)])


def _trim(amount: np.ndarray, least: Iterable[int]) -> np.ndarray:
    """Cut equal margins from both sides of each axis, leaving at least ``least`` cells."""
    margins = [max(n - k, 0) // 2 for n, k in zip(amount.shape[1:], least, strict=True)]
    return amount[:, *(slice(margin, -margin or None) for margin in margins)]


def _resize(amount: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Resample at the same brightness, which is mass per cell rather than mass."""
    if shape == amount.shape[1:]:
        return amount
    masses = resample(amount, shape)
    return masses * (masses.size / amount.size)
