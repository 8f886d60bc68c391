"""Draw the frames of a morph one after another, so that they are never all in memory."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np

from geonet.interface.api import geodesic
from geonet.interface.path import ConvergenceError, Geodesic
from geonet.morph.keys import KeyFrames
from geonet.morph.levels import round_keeping_total, spill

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


def solve(keys: KeyFrames, leg: int, **options: Any) -> Geodesic:
    """Return the geodesic of the channels' sum.

    The sum, unlike luma, weighs blue as much as green, so equal shapes have equal mass.
    """
    source, target = (end.sum(axis=0) for end in keys.ends(leg))
    try:
        return geodesic(source, target, spacing=keys.placement.cell.lengths, **options)
    except ConvergenceError as error:
        raise RuntimeError(
            f"the solve stopped at a residual of {error.residual:.3g}, so its frames may be wrong. "
            "Pass a --tol above that to accept them."
        ) from error


def draw_amounts(
    keys: KeyFrames, paths: list[Geodesic], moments: list[tuple[int, float]]
) -> Iterator[np.ndarray]:
    """Yield the frames ``(channel, *shape)`` of a timeline, with opacity last if it is kept."""
    for leg, group in groupby(moments, key=lambda moment: moment[0]):
        times = [t for _, t in group]
        frames = _between(keys.ends(leg), paths[leg], times)
        for t, frame in zip(times, frames, strict=True):
            if keys.moves_opacity(leg):
                yield np.concatenate([frame[:-1], frame.sum(axis=0)[None] / keys.channels])
            elif keys.opacities:
                faded = (1 - t) * keys.opacities[leg] + t * keys.opacities[leg + 1]
                yield np.concatenate([frame, np.maximum(faded, frame.max(axis=0))])
            else:
                yield frame


def _between(ends: list[np.ndarray], path: Geodesic, times: list[float]) -> Iterator[np.ndarray]:
    """Yield a frame ``(channel, *shape)`` for each time; each channel's total moves linearly.

    A cell's colour is the mix of those that its mass has at the two ends, each weighted by the
    amount that its end contributes.
    """
    per_channel = (-1,) + (1,) * (ends[0].ndim - 1)
    first, last = (_totals(end).reshape(per_channel) for end in ends)
    colours = [np.stack(list(end), axis=-1) for end in ends if len(end) > 1]
    step = max(1, CHUNK_CELLS // ends[0][0].size)
    for start in range(0, len(times), step):
        chunk = times[start : start + step]
        inner = [t for t in chunk if 0 < t < 1]
        inner_masses = iter(np.asarray(path.frames(inner)) if inner else ())
        for t in chunk:
            if t in (0, 1):
                yield ends[int(t)]
                continue
            frame = next(inner_masses)[None].astype(np.float64)
            if colours:
                frame = frame * (
                    (1 - t) * first.sum() * _shares(path.warp(colours[0], t))
                    + t * last.sum() * _shares(path.warp(colours[1], t, from_target=True))
                )
            drawn = _totals(frame).reshape(per_channel)
            yield frame * (((1 - t) * first + t * last) / np.where(drawn > 0, drawn, 1))


def _shares(colours: np.ndarray) -> np.ndarray:
    """Return each channel's share of ``(*shape, channel)``, channels first; 0 where it is black."""
    channels = np.moveaxis(colours, -1, 0).copy()
    return channels / np.maximum(channels.sum(axis=0), np.finfo(float).tiny)


def _totals(frame: np.ndarray) -> np.ndarray:
    return frame.reshape(len(frame), -1).sum(axis=1)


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
