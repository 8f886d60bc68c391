"""Flat pictures of frames, for GIF and PNG."""

import math
from dataclasses import dataclass

import numpy as np

from geonet.morph.ends import Ends
from geonet.morph.frames import to_values

PLOT_HEIGHT = 128
PLOT_WIDTH = 256
# Data from a 12- or 14-bit sensor stays below this share of its 16-bit file's range.
DIM = 1 / 4


@dataclass(frozen=True)
class View:
    """Pictures of ``shape`` and ``dtype``, holding ``gain`` times the frames' values."""

    shape: tuple[int, ...]
    dtype: np.dtype
    gain: float
    notes: tuple[str, ...]


def choose_view(ends: Ends, deep: bool) -> View:
    """Keep the inputs' levels where the format can; ``deep`` says that it holds 16 bits."""
    top = 65535 if deep and ends.white == 65535 else 255
    peak = float(max(ends.source.max(), ends.target.max()))
    white, notes = ends.paper or ends.white, []
    if white is None or (ends.paper is None and white > top and peak < DIM * white):
        white = peak
        notes.append(f"White stands for {peak:g}; .tif and .npy keep the units.")
    if len(ends.shape) == 1:
        width = ends.shape[0] * math.ceil(PLOT_WIDTH / ends.shape[0])
        return View((PLOT_HEIGHT, width), np.dtype(np.uint8), 1 / white, ())
    if len(ends.shape) == 3:
        notes.append("The volume is shown as its maximum along the first axis.")
    return View(ends.shape[-2:], np.min_scalar_type(top), top / white, tuple(notes))


def draw(frame: np.ndarray, ends: Ends, view: View) -> np.ndarray:
    """Return a frame of amounts as a picture ``(*view.shape, channel)``; a bar chart in 1-D."""
    if len(ends.shape) == 1:
        values = to_values(frame, ends, np.dtype(np.float64)) * view.gain
        # A frame between ends of unequal mass can be taller than both, so leave head room.
        heights = 0.8 * PLOT_HEIGHT * values.repeat(view.shape[1] // len(values), axis=0)
        covered = (heights - np.arange(PLOT_HEIGHT)[::-1, None, None]).clip(0, 1)
        return np.rint(255 * covered).astype(np.uint8)
    flat = frame.max(axis=1) if len(ends.shape) == 3 else frame
    return to_values(flat, ends, view.dtype, view.gain)
