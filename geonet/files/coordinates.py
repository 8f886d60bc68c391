"""Put tables whose labels are coordinates, such as wavelengths, on one even grid."""

from dataclasses import replace

import numpy as np

from geonet.files.raster import CellSize, Raster

# Labels are rounded, so they count as even if none is further from its place than this many cells.
_SLACK = 0.02
_MOST_CELLS = 2**22


def on_one_grid(rasters: list[Raster], names: list[str]) -> tuple[list[Raster], list[str]]:
    """Return the rasters with even cells that start at one place, and notes on what changed.

    Those that had coordinates get the common grid's, which are as long as the longest raster.
    """
    if not any(labels is not None for raster in rasters for labels in raster.coordinates):
        return rasters, []
    lengths, axes, notes = [], [], []
    for axis in range(len(rasters[0].shape)):
        labels = [raster.coordinates[axis] if raster.coordinates else None for raster in rasters]
        given = [axis_labels for axis_labels in labels if axis_labels is not None]
        length = _shared_step(given) if given else 1.0
        centres = max(given, key=len) if given else None
        if length is None:
            _check_labels(labels, names)
            cells_beside = max(raster.values.size // raster.shape[axis] for raster in rasters)
            centres = _common_centres(given, _MOST_CELLS // cells_beside, names)
            length = float(centres[1] - centres[0])
            rasters = [
                replace(raster, values=_regridded(raster.values, axis, old, centres))
                for raster, old in zip(rasters, given, strict=True)
            ]
            notes.append(
                f"Axis {axis} was resampled to {len(centres)} even cells from {centres[0]:.8g} to "
                f"{centres[-1]:.8g}, with the values as the heights of a curve."
            )
        lengths.append(length)
        axes.append(centres)
    cell, shared = CellSize(tuple(lengths)), tuple(axes)
    return [
        replace(r, cell=cell, coordinates=shared) if r.coordinates else r for r in rasters
    ], notes


def _shared_step(given: list[np.ndarray]) -> float | None:
    """Return the size of a cell if all labels lie on one even grid from one start, else None."""
    longest = max(given, key=len)
    even, step = np.linspace(longest[0], longest[-1], len(longest), retstep=True)
    agree = all(np.abs(labels - even[: len(labels)]).max() < _SLACK * abs(step) for labels in given)
    return abs(float(step)) if agree else None


def _check_labels(labels: list[np.ndarray | None], names: list[str]) -> None:
    way_out = "or pass --spacing to ignore the labels."
    for name, axis_labels in zip(names, labels, strict=True):
        if axis_labels is None:
            raise ValueError(
                f"{name} has no numeric labels, so it cannot be placed beside a table whose labels "
                f"are uneven or shifted. Add them, {way_out}"
            )
        values, counts = np.unique(axis_labels, return_counts=True)
        if counts.max() > 1:
            raise ValueError(
                f"{name} has the label {values[counts.argmax()]:g} more than once, so its labels "
                f"are no coordinates. Merge those cells, {way_out}"
            )


def _common_centres(given: list[np.ndarray], most: int, names: list[str]) -> np.ndarray:
    """Return an even grid over all labels that is as fine as the closest two of any table."""
    low, high = min(map(np.min, given)), max(map(np.max, given))
    step = min(np.diff(np.sort(labels)).min() for labels in given)
    count = (high - low) / step + 1
    if count > most:
        raise ValueError(
            f"the labels of {' and '.join(names)} run from {low:g} to {high:g} in steps as small "
            f"as {step:g}, which takes too many even cells. Resample the tables, or pass "
            "--spacing to ignore the labels."
        )
    return low + step * np.arange(np.ceil(count - _SLACK))


def _regridded(values: np.ndarray, axis: int, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Return the mean over each new cell of a curve that has ``values`` over the old cells."""
    from scipy.interpolate import PchipInterpolator

    order = np.argsort(old)
    old_faces, new_faces = _faces(old[order]), _faces(new)
    masses = np.moveaxis(values, axis, -1)[..., order] * np.diff(old_faces)
    sums = PchipInterpolator(old_faces, np.insert(masses.cumsum(-1), 0, 0, -1), axis=-1)
    heights = np.diff(sums(new_faces.clip(*old_faces[[0, -1]]))).clip(0) / (new[1] - new[0])
    return np.moveaxis(heights, -1, axis)


def _faces(centres: np.ndarray) -> np.ndarray:
    extended = np.pad(centres, 1, "reflect", reflect_type="odd")
    return (extended[:-1] + extended[1:]) / 2
