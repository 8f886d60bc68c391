"""What `Geodesic.warp` does: checking the values, and reading them where each cell's mass was."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from geonet.arrays.buffers import allocate
from geonet.arrays.kinds import Array, to_host
from geonet.arrays.threads import spread
from geonet.grids.haze import above_haze, haze_level
from geonet.grids.origins import Departure
from geonet.grids.support import occupancy
from geonet.interface.arguments import checked_flag
from geonet.interface.conversion import as_array
from geonet.interface.gathering import Gather
from geonet.interface.inputs import CHANNELS
from geonet.interface.layout import Layout
from geonet.memory import require_warp_memory

if TYPE_CHECKING:
    from geonet.interface.path import Geodesic


@dataclass(frozen=True)
class Motion:
    """Each pair's frame at time ``t``, its velocity, and its cells that have mass."""

    t: float
    frames: np.ndarray
    velocity: np.ndarray
    occupied: list[np.ndarray]


def warped_frame(path: Geodesic, t: float) -> np.ndarray:
    """Return one pair's frame, flat, as `warp` draws it at ``t``, so that it is drawn only once."""
    return path.warper.motion(t).frames.ravel()


class Warper:
    """Keeps what the next call is likely to need again: each end, and the latest time's motion."""

    def __init__(self, gather: Gather, layout: Layout, masses: Array) -> None:
        self._gather, self._layout, self._masses = gather, layout, masses
        self._departures: dict[int, list[Departure]] = {}
        self._latest: Motion | None = None

    def warp(self, values: ArrayLike, t: float, labels: bool | None, end: int) -> Array:
        """Return ``values`` at the cells of the source (``end`` 0) or target (1), at time ``t``."""
        layout, batch, given = self._layout, len(self._masses), as_array(values, "values")
        shape = _shape_of_one(tuple(given.shape), layout, batch)
        channels = math.prod(shape[layout.grid.ndim :])
        require_warp_memory(batch, layout.inner.shape, channels)
        rows = _on_host(given).reshape(-1, layout.grid.cells, channels)
        labels = _are_labels(rows, labels)
        if rows.dtype.kind == "f" and not np.isfinite(rows).all():
            _require_finite(rows, to_host(self._masses[:, end]))
        if t == end:
            result = np.broadcast_to(rows, (batch, *rows.shape[1:])).copy()
        else:
            result = self._carried(rows, t, labels, end)
        result = result.reshape((batch, *shape) if layout.batched else shape)
        return _like(given, result, layout)

    def _carried(self, rows: np.ndarray, t: float, labels: bool, end: int) -> np.ndarray:
        departures, now = self._departed(end), self.motion(t)
        read = np.require(rows, rows.dtype if labels else np.float64, ["C", "W"])
        result = allocate((len(departures), *rows.shape[1:]), read.dtype)

        def carry(pair: int) -> None:
            stencil = departures[pair].stencil(t - end, now.velocity[pair], now.occupied[pair])
            (stencil.vote if labels else stencil.blend)(read[pair % len(read)], result[pair])

        spread(carry, range(len(result)))
        if not labels and rows.dtype.kind != "f":
            result.round(out=result)
        return result.astype(rows.dtype, copy=False)

    def _departed(self, end: int) -> list[Departure]:
        if end not in self._departures:
            grid, masses = self._layout.inner, to_host(self._masses[:, end])
            pairs = zip(masses, _velocity(self._gather, float(end)), strict=True)
            self._departures[end] = [Departure.of(grid, *pair) for pair in pairs]
        return self._departures[end]

    @cached_property
    def _haze_levels(self) -> list[float]:
        return list(map(haze_level, to_host(self._masses)))

    def motion(self, t: float) -> Motion:
        latest, grid = self._latest, self._layout.inner
        if latest is None or latest.t != t:
            frames = to_host(self._gather(lambda flow: flow.frames((t,), grid.shape)))
            levels = self._haze_levels if 0 < t < 1 else [0.0] * len(frames)
            occupied = list(map(above_haze, frames.reshape(len(frames), -1), levels, strict=True))
            latest = self._latest = Motion(t, frames, _velocity(self._gather, t), occupied)
        return latest


def _velocity(gather: Gather, t: float) -> np.ndarray:
    return to_host(gather(lambda flow: flow.velocity(t))).astype(np.float32)


def _shape_of_one(shape: tuple[int, ...], layout: Layout, batch: int) -> tuple[int, ...]:
    """Return the shape of one pair's values. Values that could be each pair's own are."""
    cells, own = layout.grid.shape, layout.batched and shape[:1] == (batch,)
    for one in [shape[1:], shape] if own else [shape]:
        if cells in (one, one[:-1]) and 0 not in one:
            return one
    first = f", with a first axis of {batch} unless the pairs share them" if layout.batched else ""
    raise ValueError(
        f"values has shape {shape}; it must be the grid's, {cells}, or that with a last axis of "
        f"channels{first}."
    )


def _are_labels(rows: np.ndarray, labels: bool | None) -> bool:
    if labels is None:
        is_picture = rows.dtype == np.uint8 and rows.shape[2] in CHANNELS
        return rows.dtype.kind != "f" and not is_picture
    return checked_flag(labels, "labels")


def _require_finite(rows: np.ndarray, masses: np.ndarray) -> None:
    occupied = np.array([occupancy(pair.ravel()) for pair in masses])
    if count := np.count_nonzero(occupied & ~np.isfinite(rows).all(2)):
        raise ValueError(
            f"values is NaN or infinite in {count} cells that have mass. Give those finite values; "
            "only empty cells may lack one."
        )


def _on_host(values: Array) -> np.ndarray:
    """Return NumPy of the same type, or float32 for a short float that NumPy may lack."""
    if isinstance(values, np.ndarray) or values.is_floating_point():
        return to_host(values)
    return values.numpy(force=True)


def _like(given: Array, result: np.ndarray, layout: Layout) -> Array:
    """Return a tensor if the values were one or, failing that, the inputs."""
    home = layout.tensors and layout.tensors.home
    if isinstance(given, np.ndarray) and not home:
        return result
    import torch

    tensor = torch.from_numpy(result.astype(result.dtype.newbyteorder("="), copy=False))
    return tensor.to(home[0] if home and isinstance(given, np.ndarray) else given)
