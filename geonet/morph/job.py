"""What a command is asked to do with files, and reading them as it says."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from geonet.files.reading import TEXTS, read_raster, suffix_of
from geonet.files.tables import TableLayout
from geonet.interface.inputs import COORDINATES, LEAST_POINTS
from geonet.morph.keys import KeyFrames, Treatment, key_frames
from geonet.morph.placement import place, shape_text


@dataclass(frozen=True)
class Job:
    """What a morph and a barycenter share; ``solver`` holds keywords of ``geonet.geodesic``."""

    inputs: tuple[Path, ...]
    output: Path
    spacing: tuple[float, ...] | None
    treatment: Treatment
    layout: TableLayout
    solver: dict[str, Any]


def read_keys(job: Job, keep_opacity: bool) -> KeyFrames:
    rasters = [read_raster(path, job.layout, len(job.spacing or ()) == 3) for path in job.inputs]
    for path, raster in zip(job.inputs, rasters, strict=True):
        if suffix_of(path) in (*TEXTS, ".npy") and len(job.spacing or ()) < 2:
            _refuse_points(path, raster.shape)
    rasters, placement, notes = place(rasters, list(map(str, job.inputs)), job.spacing)
    keys = key_frames(rasters, placement, replace(job.treatment, keep_opacity=keep_opacity))
    return replace(keys, notes=(*notes, *keys.notes))


def require_mass(keys: KeyFrames, paths: Sequence[Path]) -> None:
    """Refuse an empty one among inputs that are to be solved together."""
    for path, layer in zip(paths, keys.layers(), strict=True):
        if not layer.any():
            raise ValueError(f"{path} has no mass: {_why_empty(keys)}.")


def _refuse_points(path: Path, shape: tuple[int, ...]) -> None:
    """The library cannot: it sees the inputs resized, and with a spacing for each axis."""
    if len(shape) == 2 and min(shape) in COORDINATES and max(shape) >= LEAST_POINTS:
        raise ValueError(
            f"{path} is {shape_text(shape)}, which looks like a list of points, but an input holds "
            "the mass in each cell of a grid. Bin the lists with numpy.histogramdd over one range "
            "first or, if it is a thin grid, say so with --spacing 1 1."
        )


def _why_empty(keys: KeyFrames) -> str:
    if keys.paper is None:
        return "every cell is zero (black) or transparent. Pass --invert if its shapes are dark"
    return "every cell is white or transparent. Pass --no-invert if its shapes are light"
