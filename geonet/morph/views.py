"""Flat pictures of frames, for animations, strips and stills."""

import math
from dataclasses import dataclass

import numpy as np

from geonet.morph.frames import to_values
from geonet.morph.keys import KeyFrames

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


def choose_view(keys: KeyFrames, deep: bool) -> View:
    """Keep the inputs' levels where the format can; ``deep`` says that it holds 16 bits."""
    top = 65535 if deep and (keys.white or 0) > 255 else 255
    peak = float(max(amount.max() for amount in keys.amounts))
    white, notes = keys.paper or keys.white, []
    if white is None or (keys.paper is None and white > top and 0 < peak < DIM * white):
        white = peak
        notes.append(f"White stands for {peak:g}; .tif and .npy keep the units.")
    if len(keys.shape) == 1:
        width = keys.shape[0] * math.ceil(PLOT_WIDTH / keys.shape[0])
        return View((PLOT_HEIGHT, width), np.dtype(np.uint8), 1 / white, ())
    shape = list(keys.shape)
    if len(shape) == 3 and shape.pop(_depth_axis(keys)) > 1:
        notes.append("The volume is shown as its maximum along the first axis.")
    return View(tuple(shape), np.min_scalar_type(top), top / white, tuple(notes))


def draw(frame: np.ndarray, keys: KeyFrames, view: View) -> np.ndarray:
    """Return a frame of amounts as a picture ``(*view.shape, channel)``; a bar chart in 1-D."""
    if len(keys.shape) == 1:
        values = to_values(frame, keys, np.dtype(np.float64)) * view.gain
        # A frame between ends of unequal mass can be taller than both, so leave head room.
        heights = 0.8 * PLOT_HEIGHT * values.repeat(view.shape[1] // len(values), axis=0)
        covered = (heights - np.arange(PLOT_HEIGHT)[::-1, None, None]).clip(0, 1)
        return np.rint(255 * covered).astype(np.uint8)
    if keys.opacities:
        return _with_opacity(frame, keys, view)
    flat = frame.max(axis=1 + _depth_axis(keys)) if len(keys.shape) == 3 else frame
    return to_values(flat, keys, view.dtype, view.gain)


def _depth_axis(keys: KeyFrames) -> int:
    """Return the axis to look along: the first, unless the volume is a single slice."""
    return keys.shape.index(1) if 1 in keys.shape else 0


def _with_opacity(frame: np.ndarray, keys: KeyFrames, view: View) -> np.ndarray:
    """Return colours that are not multiplied by the opacity, then the opacity."""
    top, opacity = np.iinfo(view.dtype).max, frame[-1:] / (keys.white or 1)
    alpha = np.rint(top * opacity.clip(0, 1))
    colours = view.gain * frame[:-1] / np.where(alpha > 0, opacity, np.inf)
    colours = colours if keys.paper is None else top - colours
    return np.dstack([*np.rint(colours.clip(0, top)), *alpha]).astype(view.dtype)
