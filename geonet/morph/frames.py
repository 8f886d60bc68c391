"""Draw the frames of a morph one after another, so that they are never all in memory."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from geonet.interface.api import geodesic
from geonet.interface.path import ConvergenceError, Geodesic
from geonet.morph.colours import colour_table, shares
from geonet.morph.ends import Ends
from geonet.morph.levels import round_keeping_total, spill

# Small frames cost per call and large ones per cell, so each call draws about this many cells.
CHUNK_CELLS = 2**18


def solve(ends: Ends, spacing: tuple[float, ...], **options: Any) -> Geodesic:
    """Return the geodesic of the channels' sum.

    The sum, unlike luma, weighs blue as much as green, so equal shapes have equal mass.
    """
    try:
        return geodesic(
            ends.source.sum(axis=0), ends.target.sum(axis=0), spacing=spacing, **options
        )
    except ConvergenceError as error:
        raise RuntimeError(
            f"the solve stopped at a residual of {error.residual:.3g}, so its frames may be wrong. "
            "Pass a --tol above that to accept them."
        ) from error


def amounts(
    ends: Ends, path: Geodesic, spacing: tuple[float, ...], count: int
) -> Iterator[np.ndarray]:
    """Yield ``count`` frames ``(channel, *shape)``; each channel's total moves linearly.

    The particle at x at time t, with velocity v, left x - t v and will reach x + (1 - t) v. Its
    colour is the mix of the colours there, each weighted by the amount that its end contributes.
    """
    per_channel = (-1,) + (1,) * len(ends.shape)
    first, last = (_totals(end).reshape(per_channel) for end in (ends.source, ends.target))
    tables = [colour_table(end) for end in (ends.source, ends.target) if len(end) > 1]
    times = np.linspace(0, 1, count)[1:-1].tolist()
    step = max(1, CHUNK_CELLS // ends.source[0].size)
    yield ends.source
    for start in range(0, len(times), step):
        chunk = times[start : start + step]
        for t, masses in zip(chunk, np.asarray(path.frames(chunk)), strict=True):
            frame = masses[None].astype(np.float64)
            if tables:
                velocity = np.asarray(path.velocity(t)) / np.reshape(spacing, per_channel)
                frame = frame * (
                    (1 - t) * first.sum() * shares(tables[0], -t * velocity)
                    + t * last.sum() * shares(tables[1], (1 - t) * velocity)
                )
            drawn = _totals(frame).reshape(per_channel)
            yield frame * (((1 - t) * first + t * last) / np.where(drawn > 0, drawn, 1))
    yield ends.target


def _totals(frame: np.ndarray) -> np.ndarray:
    return frame.reshape(len(frame), -1).sum(axis=1)


def to_values(frame: np.ndarray, ends: Ends, dtype: np.dtype, gain: float = 1.0) -> np.ndarray:
    """Return ``gain`` times a frame of amounts as cells ``(*shape, channel)`` of type ``dtype``."""
    whole = dtype.kind in "ui"
    limit = float(np.iinfo(dtype).max if whole else np.finfo(dtype).max)
    ceiling = limit if ends.paper is None else min(limit, gain * ends.paper)
    channels = []
    for channel in gain * frame:
        channel = spill(channel, ceiling)
        channel = channel if ends.paper is None else ceiling - channel
        channels.append((round_keeping_total(channel) if whole else channel).astype(dtype))
    return np.stack(channels, axis=-1)
