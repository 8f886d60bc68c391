"""Draw the frames of a morph one after another, so that they are never all in memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any

import numpy as np

from geonet.interface.api import geodesic
from geonet.interface.path import ConvergenceError, Geodesic
from geonet.interface.warping import warped_frame
from geonet.morph.keys import KeyFrames
from geonet.morph.levels import round_keeping_total, spill
from geonet.morph.mixing import channel_totals, colours_of, painted, with_opacity

# Small frames cost per call and large ones per cell, so each call draws about this many cells.
CHUNK_CELLS = 2**18


def timeline(legs: int, count: int, bounce: bool) -> list[tuple[int, float]]:
    """Return each frame's leg and its time there; leg k runs from input k to the next.

    A leg has ``count`` frames, and shares its first with the leg before. ``bounce`` adds the way
    back, which stops short of the first frame so that a loop does not show it twice.
    """
    times = np.linspace(0, 1, count)[1:].tolist()
    forth = [(0, 0.0), *((leg, t) for leg in range(legs) for t in times)]
    return forth + forth[-2:0:-1] if bounce else forth


def solve(pair: KeyFrames, **options: Any) -> Geodesic:
    """Return the geodesic of the channels' sum.

    The sum, unlike luma, weighs blue as much as green, so equal shapes have equal mass.
    """
    source, target = (end.sum(axis=0) for end in pair.layers())
    with explaining_failure():
        return geodesic(source, target, spacing=pair.placement.cell.lengths, **options)


@contextmanager
def explaining_failure() -> Iterator[None]:
    """Reword a failed solve for someone who has options, and no result to look into."""
    try:
        yield
    except ConvergenceError as error:
        raise RuntimeError(
            f"the solve stopped at a residual of {error.residual:.3g}, so its result may be wrong. "
            "Pass a --tol above that to accept it."
        ) from error


def draw_amounts(
    legs: list[KeyFrames], paths: list[Geodesic], moments: list[tuple[int, float]]
) -> Iterator[np.ndarray]:
    """Yield the frames ``(channel, *shape)`` of a timeline, with opacity last if it is kept."""
    for leg, group in groupby(moments, key=lambda moment: moment[0]):
        times = [t for _, t in group]
        frames = _between(legs[leg].layers(), paths[leg], times)
        for t, frame in zip(times, frames, strict=True):
            yield with_opacity(frame, legs[leg], np.array([1 - t, t]))


def _between(ends: list[np.ndarray], path: Geodesic, times: list[float]) -> Iterator[np.ndarray]:
    """Yield a frame ``(channel, *shape)`` for each time; each channel's total moves linearly."""
    totals, colours = channel_totals(ends), [colours_of(end) for end in ends if len(end) > 1]
    inner = [t for t in times if 0 < t < 1]
    masses = (warped_frame(path, t) for t in inner) if colours else _in_chunks(path, inner, ends[0])
    for t in times:
        if t in (0, 1):
            yield ends[int(t)]
            continue
        carried = (path.warp(own, t, from_target=end == 1) for end, own in enumerate(colours))
        frame = next(masses).reshape(ends[0].shape[1:])
        yield painted(frame, np.array([1 - t, t]), totals, carried)


def _in_chunks(path: Geodesic, times: list[float], end: np.ndarray) -> Iterator[np.ndarray]:
    step = max(1, CHUNK_CELLS // end.size)
    for start in range(0, len(times), step):
        yield from np.asarray(path.frames(times[start : start + step]))


def to_values(frame: np.ndarray, keys: KeyFrames, dtype: np.dtype, gain: float = 1.0) -> np.ndarray:
    """Return ``gain`` times a frame of amounts as cells ``(*shape, channel)`` of type ``dtype``."""
    whole = dtype.kind in "ui"
    limit = float(np.iinfo(dtype).max if whole else np.finfo(dtype).max)
    ceiling = limit if keys.paper is None else min(limit, gain * keys.paper)
    channels = []
    for channel in gain * frame:
        channel = spill(channel, ceiling)
        channel = channel if keys.paper is None else ceiling - channel
        channels.append((round_keeping_total(channel) if whole else channel).astype(dtype))
    return np.stack(channels, axis=-1)
